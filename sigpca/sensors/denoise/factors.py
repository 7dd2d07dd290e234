"""The variance that each channel shares with no other: factor analysis, with no count of factors given."""

import numpy as np

from ...base.threads import parallel, thread_count
from ...core.whiten import ROUNDING, data_rank, unexplained
from .shrinkage import noise_edge

# The levels settle within this many steps of Fisher scoring. More only drive a good sensor's to zero.
STEPS = 5
# Holds still the combinations of levels that the data cannot tell apart.
RIDGE = 0.002
RIDGE_SAMPLES = 10
# References and projectors take away at most this share of the directions. With more, noise is absent.
MOST_CONSTRAINTS = 1 / 7


def constraints(covariance: np.ndarray, samples: float) -> int:
    """Count the directions that a reference, a projector or a duplicate has emptied of noise and signal."""
    width = len(covariance)
    nulls = width - data_rank(covariance) if samples > 2 * width else 0
    return nulls if nulls <= MOST_CONSTRAINTS * width else 0


def scaled(covariances: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return a stack of covariances with each channel divided by the root of its entry in ``variances``."""
    size = np.sqrt(variances)
    return covariances / size[:, :, None] / size[:, None]


def _eigh(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Decompose a stack of symmetric matrices, on all cores if they are large enough to repay that."""
    parts = np.array_split(matrices, min(len(matrices), thread_count()) if matrices.shape[1] >= 32 else 1)
    values, vectors = zip(*parallel(np.linalg.eigh, parts), strict=True)
    return np.concatenate(values), np.concatenate(vectors)


def _upper_bound(covariances: np.ndarray, samples: np.ndarray, nulls: int) -> np.ndarray:
    """Return what regression on the other channels leaves of each, or its variance if samples are few."""
    width = covariances.shape[1]
    total = np.einsum("bii->bi", covariances)
    total = np.maximum(total, ROUNDING**2 * total.max(axis=0))
    if samples.min() < 1.25 * width + 8:
        return total
    values, vectors = _eigh(scaled(covariances, total))
    with np.errstate(divide="ignore"):
        left = unexplained(np.maximum(values[:, nulls:], ROUNDING), vectors[..., nulls:])
    # Two standard errors of slack, so that the bound rarely cuts off a true level.
    slack = samples / (samples - width) * (1 + np.sqrt(8 / (samples - width)))
    return total * np.minimum(slack * left, 1)


def own_variances(covariances: np.ndarray, samples: np.ndarray, nulls: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the variance that each channel shares with no other, and the standard error of its logarithm.

    This is factor analysis of a stack of real covariances, with as many factors as stand clear of the noise.
    It starts above the truth and comes down, since a level set too low turns that noise into a factor.
    """
    width, samples = covariances.shape[1], samples[:, None]
    variances = bound = _upper_bound(covariances, samples, nulls)
    least = ROUNDING * np.einsum("bii->bi", covariances) + ROUNDING * bound
    ridge = RIDGE + RIDGE_SAMPLES / samples[..., None]
    for _ in range(STEPS):
        values, vectors = _eigh(scaled(covariances, variances))
        noise = values < noise_edge(width / samples) * (1 + 2 / np.sqrt(samples))
        noise[:, :nulls], noise[:, nulls] = False, True
        factors = width - nulls - noise.sum(axis=1, keepdims=True)
        values = np.maximum(values, ROUNDING) * noise * samples / np.maximum(samples - factors, 1)
        level = values.sum(axis=1, keepdims=True) / noise.sum(axis=1, keepdims=True)
        projector = (vectors * noise[:, None]) @ vectors.transpose(0, 2, 1)
        seen = np.einsum("bii->bi", projector)
        excess = (vectors**2 @ (values / level)[..., None])[..., 0] - seen
        step = np.linalg.solve(projector**2 + ridge * np.eye(width), excess[..., None])[..., 0]
        before, variances = variances, np.clip(variances * level * np.clip(1 + step, 0.4, 2), least, bound)
        if np.abs(variances / before - 1).max() < 0.03:
            break
    information = projector**2 * np.maximum(samples - factors, 1)[..., None] / 2 + np.eye(width)
    # How far a level lies under its bound rests on the count of factors, which may be wrong.
    return variances, np.hypot(
        np.einsum("bii->bi", np.linalg.inv(information)) ** 0.5, np.log(bound / variances) / 2
    )
