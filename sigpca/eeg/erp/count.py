"""Parallel analysis for waveforms whose noise is autocorrelated.

Horn's parallel analysis keeps the components that are larger than those of random data. White random
data is the wrong comparison for EEG: its background is smooth, and neighbouring electrodes share it.
Here the random data is stationary noise with the background's own autocorrelation and number of
independent rows, and its eigenvalues come from a formula instead of a simulation.
"""

import numpy as np

from ...core.rotation import WEAKEST

# More components than any ERP study interprets.
MOST_CANDIDATES = 50
# A component must pass random data's by this factor, which covers the scatter of the largest eigenvalue.
MARGIN = 1.3
# The background and the components are estimated in turn. At first the leading components are taken
# on trust, or they would count as background and hide themselves: one for every 30 rows, at least six.
STEPS, TRUSTING_STEPS = 30, 8
ROWS_PER_TRUSTED, LEAST_TRUSTED = 30, 6
# The kept components must hold this share of each pattern that passed.
HELD = 0.8
# The noise in the grand mean stays under this multiple of its expected size.
MEAN_MARGIN = 3
# Independent rows are counted on this many of the background's strongest cosines: about 64 pairs.
COSINES = 16
# The median of a squared standard normal variable.
MEDIAN_SQUARE = 0.455


def count_components(covariance: np.ndarray, mean: np.ndarray, rows: int, axes: np.ndarray) -> int:
    """Return how many of the principal ``axes`` it takes to hold what stands out from the background.

    That is more than the number of patterns where a drift or an offset outweighs the weakest of them.
    """
    patterns, chance = _standing_out(covariance, rows)
    directions = np.linalg.qr(covariance @ patterns)[0]
    held = np.cumsum((axes.T @ directions) ** 2, axis=0).min(axis=1, initial=1)
    count = max(int((held < HELD).sum()) + 1, patterns.shape[1]) if patterns.size else 0
    return min(max(count, _to_hold_mean(covariance, mean, rows, axes, chance)), axes.shape[1])


def _to_hold_mean(
    covariance: np.ndarray, mean: np.ndarray, rows: int, axes: np.ndarray, chance: float
) -> int:
    """Count the axes that hold the grand mean, if no more than pass the test against white random data.

    In single trials the background dwarfs the response's variance, and only the mean shows the response.
    """
    variances = ((covariance @ axes) * axes).sum(axis=0)
    most = int((variances > covariance.diagonal().mean() * (1 + (len(mean) / rows) ** 0.5) ** 2).sum())
    # Without its constant, as data that was not baseline-corrected has any offset.
    response = mean - mean.mean()
    frame = np.linalg.qr(np.column_stack([np.ones(len(mean)), axes[:, : min(most, MOST_CANDIDATES)]]))[0]
    missed = response @ response - np.cumsum((response @ frame) ** 2)
    enough = missed <= (1 - HELD) * (response @ response) + MEAN_MARGIN * chance
    return int(enough.argmax()) if enough.any() else 0


def _standing_out(covariance: np.ndarray, rows: int) -> tuple[np.ndarray, float]:
    """Return the eigenvectors, time × m, whose variance stationary noise does not account for.

    Also return the sum of squares that the noise is expected to leave in the mean of all rows.
    """
    # Baseline correction adds a constant to each row and makes noise look time-locked, so constants go.
    means = covariance.mean(axis=0)
    level = covariance - means - means[:, None] + means.mean()
    values, vectors = np.linalg.eigh(level)
    count = min(int((values > WEAKEST**2 * covariance.trace()).sum()), MOST_CANDIDATES)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    lags = np.abs(np.subtract.outer(*[np.arange(len(level))] * 2))
    excess = np.zeros(count)
    passed = np.arange(count) < max(rows // ROWS_PER_TRUSTED, LEAST_TRUSTED)
    for step in range(STEPS):
        rest = level - (vectors * excess) @ vectors.T
        noise = np.maximum(((_stationary(rest, lags) @ vectors) * vectors).sum(axis=0), 0)
        if step >= TRUSTING_STEPS:
            # For white noise this is the upper edge of the Marchenko-Pastur law.
            chance = max(rest.trace(), 0) / _independent_rows(rest, rows)
            passed = values > MARGIN * (noise**0.5 + chance**0.5) ** 2
        excess = np.maximum(values - noise, 0) * passed
    return vectors[:, passed], chance


def _stationary(covariance: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Return, up to a constant, the covariance of stationary noise with the same variogram."""
    half = covariance.diagonal() / 2
    sums = np.bincount(lags.ravel(), (half + half[:, None] - covariance).ravel())
    return -(sums / (2 * np.arange(len(half), 0, -1)))[lags]


def _independent_rows(covariance: np.ndarray, rows: int) -> float:
    """Estimate the number of independent rows of stationary noise from its chance correlations.

    Even and odd cosine coefficients are exactly uncorrelated in such noise, by its symmetry in time.
    """
    from scipy.fft import dctn

    cosines = dctn(covariance, norm="ortho")
    variances = cosines.diagonal()
    used = np.argsort(-variances[1:])[:COSINES] + 1
    used = used[variances[used] > 0]
    even, odd = used[used % 2 == 0], used[used % 2 == 1]
    if not len(even) or not len(odd):
        return rows
    squares = cosines[np.ix_(even, odd)] ** 2 / np.outer(variances[even], variances[odd])
    return 1 / max(float(np.median(squares)) / MEDIAN_SQUARE, 1 / rows)
