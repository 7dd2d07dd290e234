"""Whitening and generalised PCA, restricted to the directions that the data really spans."""

import numpy as np

# Eigenvalues of a correlation matrix under this share of the largest are rounding error, in float32 too.
ROUNDING = 1e-12
# Saving to 16 bits leaves a null direction up to this variance, where a channel has 1 ...
QUANTISATION = 1e-4
# ... and at least this far under the weakest real direction. Real spectra fall smoothly at their end.
NULL_GAP = 30


def _spanned(covariance: np.ndarray, precision: float = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each channel's size, and the correlation matrix's eigenvalues and vectors that are not null."""
    size = np.sqrt(np.maximum(covariance.diagonal(), 0))
    live = size > 0
    size = np.where(live, size, 1)
    values, vectors = np.linalg.eigh(covariance / size / size[:, None])
    values, vectors = values[::-1], vectors[:, ::-1] * live[:, None]
    rank = int((values > max(ROUNDING, precision) * values[0]).sum())
    # A gap in the upper half parts signal from noise, and noise is real.
    for index in range(max((rank + 1) // 2, 1), rank):
        if values[index] < min(QUANTISATION, values[index - 1] / NULL_GAP):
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
