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


def rank_by_pivots(covariance: np.ndarray, precision: float = 0) -> int:
    """Return ``data_rank`` of a large matrix from its pivoted Cholesky factor, in a tenth of the time."""
    from scipy.linalg.lapack import dpstrf

    size = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    correlation = covariance / size / size[:, None]
    factor, _, rank, _ = dpstrf(correlation.T, max(ROUNDING, precision) * len(size), overwrite_a=True)
    return _before_gap(factor.diagonal()[:rank] ** 2)


def rank_of_sample(rows: np.ndarray, unit: np.ndarray | float = 1.0, precision: float = 0) -> int:
    """Return the most independent channels that data with these rows can have. It has more channels.

    So few rows show a rank below their own number, duplicates and an average reference, but no other
    dependence. ``unit`` is what each channel was divided by.
    """
    rows = rows - rows.mean(axis=0)
    spanned = data_rank(rows @ rows.T, precision)
    if spanned < len(np.unique(rows @ np.cos(np.arange(rows.shape[1])))) - 1:
        return spanned
    norms = np.linalg.norm(rows, axis=0)
    # Two mixtures of a channel's rows tell it from any other channel.
    marks = np.abs(np.cos(np.outer([1, 2], np.arange(len(rows)))) @ rows)[:, norms > 0] / norms[norms > 0]
    duplicates = marks.shape[1] - np.unique(marks.round(10), axis=1).shape[1]
    weights = np.broadcast_to(unit / np.max(unit), len(norms))
    referenced = np.sum((rows @ weights) ** 2) < QUANTISATION * np.mean((norms * weights) ** 2)
    return len(norms) - duplicates - int(referenced)


def _before_gap(values: np.ndarray) -> int:
    """Count the falling values before the first gap, in their lower half, that leaves only null ones."""
    null = values[1:] < np.minimum(QUANTISATION, values[:-1] / NULL_GAP)
    null[: max((len(values) + 1) // 2 - 1, 0)] = False
    return int(null.argmax()) + 1 if null.any() else len(values)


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


def unexplained_if_independent(correlation: np.ndarray, least: float) -> np.ndarray | None:
    """Return ``unexplained`` in a third of the time, or None if an eigenvalue may be under ``least``."""
    try:
        inverse = np.linalg.inv(correlation)
    except np.linalg.LinAlgError:
        return None
    # No eigenvalue of the inverse passes its largest column sum.
    safe = inverse.diagonal().min() > 0 and np.abs(inverse).sum(axis=0).max() < 1 / least
    return 1 / inverse.diagonal() if safe else None
