"""Fill gaps from the channels that were observed."""

import numpy as np

# The least noise variance, as a share of a channel's: keeps a noise-free model solvable.
LEAST_NOISE = 1e-10


def fill(block: np.ndarray, mean: np.ndarray, factors: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the block with each NaN replaced by its expected value, given the rest of its row.

    The covariance is ``factors @ factors.T + diag(noise**2)``. A row with nothing observed stays NaN.
    """
    out = np.array(block, dtype=np.float64)
    size = np.hypot(np.hypot.reduce(factors, axis=1), noise)
    spread = np.where(size > 0, np.maximum(noise, np.sqrt(LEAST_NOISE) * size), np.inf)
    gaps = np.isnan(out)
    for pattern in np.unique(gaps[gaps.any(axis=1) & ~gaps.all(axis=1)], axis=0):
        rows, seen = (gaps == pattern).all(axis=1), ~pattern
        white = factors[seen] / spread[seen, None]
        weights = np.linalg.solve(white.T @ white + np.eye(white.shape[1]), white.T)
        scores = (out[np.ix_(rows, seen)] - mean[seen]) / spread[seen] @ weights.T
        out[np.ix_(rows, pattern)] = mean[pattern] + scores @ factors[pattern].T
    return out
