"""Denoise each row from itself and the rows before it: the steady-state Kalman filter.

The model of time predicts a noisy row with an error e of covariance S. If the noise is white with covariance
R, its best estimate is R S⁻¹ e, so the filter needs no model of the signal apart. The lags of a wide array
are too few to average a slow sensor, so each prediction also leans on that sensor's running means.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.time import TimeModel
from .repair import Repair
from .shrinkage import optimal_gains

# The rows that the running means remember.
MEMORIES = (4.0, 16.0, 64.0)


def predicted(model: TimeModel, rows: np.ndarray) -> np.ndarray:
    """Return the model's prediction of each row but the first ``lags``, from the rows before it."""
    z = model.standardise(rows)
    total = np.zeros((len(z) - model.lags, z.shape[1]))
    for lag, matrix in enumerate(model.coefficients, 1):
        total += z[model.lags - lag : len(z) - lag] @ matrix
    return total * model.scale + model.mean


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
    #: No more than this many standard deviations of noise are taken from a reading, so a step is followed.
    most: float = 3.0

    def gain(self, covariance: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the matrix that turns a group's prediction errors into its noise."""
        powers, axes = np.linalg.eigh(covariance / np.outer(noise, noise))
        lost = 1 - optimal_gains(powers, len(noise) / self.samples)
        return (axes * lost / noise[:, None]) @ (axes.T * noise)


def _fit_group(
    model: TimeModel, pieces: list[np.ndarray], memories: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress each channel's prediction error on its running means. Return the weights and what is left."""
    errors, pulls = [], []
    for piece in pieces:
        guess = predicted(model, piece)
        errors.append(piece[model.lags :] - guess)
        pulls.append(
            leanings(running_means(piece, memories, piece[0])[:, model.lags : -1], guess, memories, noise)
        )
    error, pull = np.concatenate(errors), np.concatenate(pulls, axis=1).transpose(2, 0, 1).copy()
    weights = (np.linalg.pinv(pull @ pull.transpose(0, 2, 1), hermitian=True) @ (pull @ error.T[..., None]))[
        ..., 0
    ]
    error -= np.einsum("cm,cmt->tc", weights, pull)
    return weights.T, error.T @ error / len(error)


def fit_kalman(pieces: list[np.ndarray], repair: Repair, noise: np.ndarray) -> KalmanFilter:
    """Fit to repaired pieces in the engine's units, whose noise has this unpredictable part."""
    memories, lags = np.array(MEMORIES), max(test.model.lags for test in repair.groups)
    pieces = [piece for piece in pieces if len(piece) > lags]
    fits = [
        _fit_group(test.model, [piece[:, columns] for piece in pieces], memories, noise[columns])
        for columns, test in repair
    ]
    weights, covariances = zip(*fits, strict=True)
    return KalmanFilter(memories, np.hstack(weights), covariances, noise, sum(map(len, pieces)))
