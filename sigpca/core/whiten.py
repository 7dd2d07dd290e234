"""Whitening and generalised PCA, restricted to the directions that the data really spans."""

from itertools import product

import numpy as np

# Eigenvalues of a correlation matrix under this share of the largest are rounding error, in float32 too.
ROUNDING = 1e-12
# Saving to 16 bits leaves a null direction up to this variance, where a channel has 1 ...
QUANTISATION = 1e-4
# ... and at least this far under the weakest real direction. Real spectra fall smoothly at their end.
NULL_GAP = 30
# A spectrum of this many channels or fewer is too short to fall smoothly, so a gap alone proves nothing.
FEW_CHANNELS = 6


def _cancelling(correlation: np.ndarray, size: np.ndarray, most: float) -> int:
    """Count the independent sums and differences of channels that have at most this variance.

    These are what an average reference, a duplicate and a bipolar channel leave null.
    """
    signs = np.array([row for row in product((0, 1, -1), repeat=len(size)) if any(row)])
    weights = signs * (size / size.max())
    quiet = ((weights @ correlation) * weights).sum(axis=1) <= most * (weights**2).sum(axis=1)
    return int(np.linalg.matrix_rank(signs[quiet])) if quiet.any() else 0


def _spanned(covariance: np.ndarray, precision: float = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each channel's size, and the correlation matrix's eigenvalues and vectors that are not null."""
    size = np.sqrt(np.maximum(covariance.diagonal(), 0))
    live = size > 0
    size = np.where(live, size, 1)
    correlation = covariance / size / size[:, None]
    values, vectors = np.linalg.eigh(correlation)
    values, vectors = values[::-1], vectors[:, ::-1] * live[:, None]
    rank = int((values > max(ROUNDING, precision) * values[0]).sum())
    # Standardised channels have lost the sizes that tell a plain sum, so there the gap must do.
    width = int(live.sum())
    doubt = 0 < width <= FEW_CHANNELS and np.ptp(size[live]) > ROUNDING**0.5 * size[live].max()
    # A gap in the upper half parts signal from noise, and noise is real.
    for index in range(max((rank + 1) // 2, 1), rank):
        if values[index] < min(QUANTISATION, values[index - 1] / NULL_GAP) and not (
            doubt and _cancelling(correlation[live][:, live], size[live], 2 * values[index]) < width - index
        ):
            rank = index
            break
    return size, values[:rank], vectors[:, :rank]


def data_rank(covariance: np.ndarray, precision: float = 0) -> int:
    """Count the independent channels: one less for each flat or duplicate one, or an average reference."""
    return len(_spanned(covariance, precision)[1])


def whitener(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``(filters, loads)``, channel × rank: ``x @ filters`` is white, and ``@ loads.T`` undoes it."""
    size, values, vectors = _spanned(covariance)
    return vectors / np.sqrt(values) / size[:, None], vectors * np.sqrt(values) * size[:, None]


def contrast_axes(covariance: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``(ratios, filters, loads)``, in falling order of variance over variance in the reference.

    Whitening is by both together, so a direction that only the reference lacks comes first, and one
    that both lack is left out. Scores are uncorrelated in both.
    """
    live = (covariance.diagonal() > 0) & (reference.diagonal() > 0)
    weight = np.median(covariance.diagonal()[live] / reference.diagonal()[live]) if live.any() else 1.0
    filters, loads = whitener(covariance + weight * reference)
    shares, turn = np.linalg.eigh(filters.T @ covariance @ filters)
    shares, turn = np.clip(shares[::-1], 0, 1), turn[:, ::-1]
    return weight * shares / np.maximum(1 - shares, ROUNDING), filters @ turn, loads @ turn


def unexplained(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the variance that each channel's regression on the others leaves: 1 / diag(inv(covariance)).

    Give what ``numpy.linalg.eigh`` returns for the covariance, or for a stack of them.
    """
    floored = np.maximum(values, 1e-16 * values.max(axis=-1, keepdims=True))
    return 1 / (np.abs(vectors) ** 2 @ (1 / floored)[..., None])[..., 0]
