"""Optimal gains for the components of a low-rank signal in white noise, and the error that they leave.

Eigenvalues are those of a covariance in which the noise has variance 1, along the last axis. ``ratio`` is
the number of channels over the number of samples.
"""

import numpy as np

Number = np.ndarray | float


def noise_edge(ratio: Number) -> Number:
    """Return the largest eigenvalue that noise alone gives (Marchenko and Pastur)."""
    return (1 + np.sqrt(ratio)) ** 2


def noise_reach(width: int, samples: Number) -> Number:
    """Return what the largest eigenvalue of noise passes one time in twenty (Tracy and Widom; Johnstone)."""
    scale = (np.sqrt(samples) + np.sqrt(width)) * (samples**-0.5 + width**-0.5) ** (1 / 3)
    return noise_edge(width / samples) + scale / samples


def optimal_gains(values: np.ndarray, ratio: Number) -> np.ndarray:
    """Return the gains with the least squared error (Gavish and Donoho): 0 up to the edge, then towards 1."""
    above = np.maximum(values, noise_edge(ratio))
    root = np.sqrt(np.maximum((1 - (1 + ratio) / above) ** 2 - 4 * ratio / above**2, 0))
    return np.where(values > noise_edge(ratio), root, 0)


def alignment(values: np.ndarray, ratio: Number) -> np.ndarray:
    """Return cos² over sin² of the angle between each estimated load and the true one."""
    above = np.maximum(values, noise_edge(ratio))
    signal = (above - 1 - ratio + above * optimal_gains(above, ratio)) / 2
    return np.maximum(signal**2 - ratio, 0) / (ratio * (signal + 1)) * (values > noise_edge(ratio))


def shrinkage_risk(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Estimate the squared error that ``optimal_gains`` leaves, per row of ``values``, without the truth.

    This is Stein's unbiased estimate for a function of the singular values (Candès, Sing-Long and Trzasko).
    """
    width, samples = values.shape[-1], samples[..., None]
    ratio = width / samples
    gains = optimal_gains(values, ratio)
    kept = gains * values
    steps = values[..., None] - values[..., None, :]
    slopes = (kept[..., None] - kept[..., None, :]) / np.where(steps == 0, np.inf, steps)
    # The slope is infinite at the edge itself, which would make the estimate erratic.
    freedom = np.clip(slopes, 0, 2).sum(axis=-1) + np.maximum(samples - width, 0) * gains + 2 * (gains > 0)
    return (samples * ((1 - gains) ** 2 * values - 1) + 2 * freedom).sum(axis=-1)


def firm_gains(powers: np.ndarray, limit: float) -> np.ndarray:
    """Return gains that rise steeply from 0 to 1 as ``powers`` pass ``limit``, in the same array.

    This is a hard threshold with its corner rounded, so that Stein's estimate of the error holds for it.
    """
    powers *= 1 / limit
    np.minimum(powers, 1e4, out=powers)
    powers *= powers
    powers *= powers
    powers /= powers + 1
    return powers
