"""Denoise each row from itself and the rows before it: the steady-state Kalman filter.

The model of time predicts a noisy row with an error e of covariance S. If the noise is white with covariance
R, its best estimate is R S⁻¹ e, so the filter needs no model of the signal apart. The lags of a wide array
are too few to average a slow sensor, so each prediction also leans on that sensor's running means.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.stft import mirrored
from ...core.time import TimeModel
from .outliers import predicted
from .repair import Repair
from .shrinkage import optimal_gains

# The rows that the running means remember.
MEMORIES = (4.0, 16.0, 64.0)
# No more than this many standard deviations are taken for noise.
MOST_NOISE = 3


def running_means(rows: np.ndarray, memories: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Return memory × (1 + row) × channel: the exponential means ``before`` the rows, and after each."""
    from scipy.signal import lfilter

    means = np.empty((len(memories), len(rows) + 1, rows.shape[1]))
    means[:, 0] = before
    for mean, memory in zip(means, memories, strict=True):
        decay = 1 - 1 / memory
        mean[1:] = lfilter([1 - decay], [1, -decay], rows, axis=0, zi=decay * mean[:1])[0]
    return means


def leanings(means: np.ndarray, guess: np.ndarray, memories: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return what a prediction is corrected by: its distance to each running mean, and signs of a step.

    Those are how much more than noise can each mean differs from the next slower one.
    """
    limits = 2 * noise / np.sqrt(2 * memories[:-1, None, None])
    lead = means[:-1] - means[1:]
    return np.concatenate([means - guess, lead - np.clip(lead, -limits, limits)])


@dataclass(frozen=True, eq=False)
class KalmanFilter:
    """What live denoising needs beside the models of time, for data in the engine's units."""

    memories: np.ndarray
    #: The weight of each of the ``leanings``, per channel.
    weights: np.ndarray
    #: For each group of channels: the covariance of the predictions' errors.
    covariances: tuple[np.ndarray, ...]
    #: Per channel: the standard deviation of the part of the noise that the past cannot predict.
    noise: np.ndarray
    #: The rows that the covariances were measured on.
    samples: int
    #: Per channel: the most that is taken from a reading, so that a step is followed.
    most: np.ndarray
    #: For coloured noise, and each group: the matrix that turns its ``summary`` into the rest of its noise.
    drifts: tuple[np.ndarray, ...] = ()


def noise_gain(covariance: np.ndarray, noise: np.ndarray, samples: int) -> np.ndarray:
    """Return R S⁻¹, transposed, allowing for the error in a covariance S of this many rows."""
    powers, axes = np.linalg.eigh(covariance / np.outer(noise, noise))
    lost = 1 - optimal_gains(powers, len(noise) / samples)
    return (axes * lost / noise[:, None]) @ (axes.T * noise)


def summary(rows: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return each row and the running means before it, side by side."""
    return np.hstack([rows, *means])


def _fit_group(
    model: TimeModel, pieces: list[np.ndarray], noise: np.ndarray, removed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one group's weights, covariance and drifts."""
    memories = np.array(MEMORIES)
    pieces = [mirrored(piece, -model.lags, len(piece)) for piece in pieces]
    rows = np.concatenate([piece[model.lags :] for piece in pieces])
    guess = np.concatenate([predicted(model, piece) for piece in pieces])
    means = np.hstack([running_means(piece[model.lags :], memories, piece[0])[:, :-1] for piece in pieces])
    # Each channel's error is regressed on its own leanings.
    error, pull = rows - guess, leanings(means, guess, memories, noise).transpose(2, 0, 1).copy()
    inverse = np.linalg.pinv(pull @ pull.transpose(0, 2, 1), hermitian=True)
    weights = (inverse @ (pull @ error.T[..., None]))[..., 0]
    error -= np.einsum("cm,cmt->tc", weights, pull)
    covariance = error.T @ error / len(error)
    if removed is None:
        return weights.T, covariance, np.empty(0)
    # The best causal estimate of the noise is also the best causal estimate of what is removed offline.
    rest = removed - error @ noise_gain(covariance, noise, len(error))
    return weights.T, covariance, np.linalg.lstsq(summary(rows, means), rest, rcond=None)[0]


def fit_kalman(
    pieces: list[np.ndarray],
    repair: Repair,
    noise: np.ndarray,
    colour: np.ndarray,
    removed: np.ndarray | None,
) -> KalmanFilter:
    """Fit to repaired pieces in the engine's units. For coloured noise, give what is ``removed`` offline."""
    # What the past leaves of coloured noise is the geometric mean of its spectrum (Kolmogorov).
    fresh = noise * np.exp(np.log(colour).mean())
    fits = [
        _fit_group(
            test.model,
            [piece[:, columns] for piece in pieces],
            fresh[columns],
            None if removed is None else removed[:, columns],
        )
        for columns, test in repair
    ]
    weights, covariances, drifts = zip(*fits, strict=True)
    return KalmanFilter(
        memories=np.array(MEMORIES),
        weights=np.hstack(weights),
        covariances=covariances,
        noise=fresh,
        samples=sum(map(len, pieces)),
        most=MOST_NOISE * noise,
        drifts=() if removed is None else drifts,
    )
