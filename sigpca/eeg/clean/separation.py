"""Blind source separation of slow EEG, by how each source's power changes with time and frequency.

References
----------
Pham and Cardoso (2001). Blind separation of instantaneous mixtures of nonstationary sources. IEEE
Transactions on Signal Processing 49(9).
"""

from __future__ import annotations

import numpy as np

from .background import covariance_of, power

# The eyes are among the largest slow components, so only this many are separated.
MOST_SOURCES = 20
# A source's power is taken as even over this many bins of one frame, and as at least this share of its mean.
CELL_BINS, LEAST_POWER = 4, 0.05
# Sources that differ settle in about 10 steps. Those that do not differ never do, and need not.
STEPS = 16


def separate(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return filters and loads, each channel × source, for bin × frame × channel spectra from 0 Hz up."""
    cells = len(spectra) // CELL_BINS
    # A few huge frames must not choose the components.
    sizes = power(spectra[: 2 * CELL_BINS]).sum(axis=(0, 2))
    spectra = spectra[: cells * CELL_BINS] * np.maximum(sizes / np.quantile(sizes, 0.75), 1)[:, None] ** -0.5
    variances, axes = np.linalg.eigh(covariance_of(spectra[: 2 * CELL_BINS]))
    count = min(int(np.count_nonzero(variances > 1e-6 * variances[-1])), MOST_SOURCES)
    spread, axes = np.sqrt(variances[-count:]), axes[:, -count:]
    white = np.tensordot(spectra, axes / spread, 1)
    # The start contrasts the slowest waves with the faster ones.
    unmixing = np.linalg.eigh(covariance_of(white[2 * CELL_BINS :]))[1]
    scores = np.stack([white.real, white.imag], axis=1).reshape(-1, count) @ unmixing
    for _ in range(STEPS):
        step = _step(scores.reshape(cells, 2 * CELL_BINS, -1, count))
        scores, unmixing = scores @ step, unmixing @ step
    return axes / spread @ unmixing, axes * spread @ np.linalg.inv(unmixing).T


def _step(scores: np.ndarray) -> np.ndarray:
    """Return one quasi-Newton step for band × value × frame × source scores."""
    count = scores.shape[-1]
    powers = np.einsum("bvfs,bvfs->bfs", scores, scores)
    weights = 1 / (powers + LEAST_POWER * powers.mean(axis=1, keepdims=True))
    gradient = (scores * weights[:, None]).reshape(-1, count).T @ scores.reshape(-1, count)
    curvature = weights.reshape(-1, count).T @ powers.reshape(-1, count)
    own = curvature.diagonal()
    # Each pair of sources is a 2 × 2 system, which is nearly singular if the two vary alike.
    determinants = np.maximum(curvature * curvature.T - np.outer(own, own), 0.01 * np.outer(own, own))
    change = (gradient * curvature.T - own[:, None] * gradient.T) / determinants
    np.fill_diagonal(change, 0)
    sizes = np.sqrt(powers.sum(axis=(0, 1)))
    length = np.linalg.norm(change * sizes / sizes[:, None], 2)
    return np.eye(count) - change.T / max(length / 0.7, 1)
