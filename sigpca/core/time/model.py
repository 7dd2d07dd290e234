"""A vector autoregression, and what it says of missing and observed cells."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.threads import single_blas
from ..whiten import unexplained
from .conditional import Conditional
from .kalman import Innovations, innovations
from .precision import Precision

# The least variance of a prediction error, as a share of a channel's: keeps a noise-free model solvable.
LEAST_NOISE = 1e-10
# Errors are added up over two to the power of this many rows.
DOUBLINGS = 12


def companion(coefficients: np.ndarray) -> np.ndarray:
    """Return the matrix that moves the last rows, end to end and newest first, on by one."""
    lags, width, _ = coefficients.shape
    step = np.eye(lags * width, k=width)
    step[:, :width] = coefficients.reshape(-1, width)
    return step


@dataclass(frozen=True, eq=False)
class TimeModel:
    """A Gaussian model of a row, given the rows before it.

    With ``z = (x - mean) / scale``, row ``z[t]`` is the sum of ``z[t - lag] @ coefficients[lag - 1]`` and
    an independent error of covariance ``innovation``. The methods take one unbroken stretch of evenly
    spaced rows, time × channel with NaN for gaps, and work in the data's units.
    """

    mean: np.ndarray
    #: Each channel's standard deviation. Zero for a flat one, whose z is zero.
    scale: np.ndarray
    #: Lag × earlier channel × channel. There may be no lags.
    coefficients: np.ndarray
    innovation: np.ndarray
    #: The covariance of as many consecutive rows of z as there are lags, end to end and oldest first.
    start: np.ndarray

    @classmethod
    def without_lags(cls, mean: np.ndarray, factors: np.ndarray, noise: np.ndarray) -> TimeModel:
        """Return the model of independent rows of covariance ``factors @ factors.T + diag(noise**2)``."""
        scale = np.hypot.reduce(np.abs(np.column_stack([factors, noise])), axis=1)
        divisor = np.where(scale > 0, scale, np.inf)
        shared = factors / divisor[:, None]
        own = np.where(scale > 0, np.maximum((noise / divisor) ** 2, LEAST_NOISE), 1)
        no_lags = np.zeros((0, len(mean), len(mean)))
        return cls(mean, scale, no_lags, shared @ shared.T + np.diag(own), np.zeros((0, 0)))

    @property
    def lags(self) -> int:
        return len(self.coefficients)

    @cached_property
    def precision(self) -> Precision:
        return Precision(self.coefficients, self.innovation, self.start)

    @cached_property
    def variance(self) -> np.ndarray:
        """The variance of z about which nothing is known: the fitted rows', or what the errors add up to."""
        if not self.lags:
            return self.innovation.diagonal()
        width, step = len(self.mean), companion(self.coefficients)
        total = np.zeros(step.shape)
        total[:width, :width] = self.innovation
        for _ in range(DOUBLINGS):
            total, step = total + step.T @ total @ step, step @ step
        return np.minimum(total.diagonal()[:width], self.start.diagonal()[-width:])

    @property
    def explained(self) -> np.ndarray:
        """The share of each channel's variance that the others in its row explain."""
        width = len(self.mean)
        covariance = self.start[-width:, -width:] if self.lags else self.innovation
        left = unexplained(*np.linalg.eigh(covariance)) / covariance.diagonal()
        return np.where(self.scale > 0, np.clip(1 - left, 0, 1), 1)

    @property
    def lone_error(self) -> np.ndarray:
        """The standard error of a missing cell that has no other near it, in the data's units."""
        return self.scale / np.sqrt(self.precision.band[self.lags].diagonal())

    def standardise(self, block: np.ndarray) -> np.ndarray:
        """Return z, in float64."""
        z = np.subtract(block, self.mean, order="C")
        z /= np.where(self.scale > 0, self.scale, np.inf)
        return z

    def fill(self, block: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Return a float64 copy with each NaN at its mean given all observed cells, or drawn by ``rng``."""
        gaps = np.isnan(block)
        with single_blas():
            z = Conditional(self.precision, gaps).complete(self.standardise(block), rng)
        return np.where(gaps, z * self.scale + self.mean, block)

    def fill_with_error(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what ``fill`` does, and each cell's standard error: 0 where it was observed."""
        gaps = np.isnan(block)
        with single_blas():
            conditional = Conditional(self.precision, gaps)
            z, error = conditional.complete(self.standardise(block)), np.sqrt(conditional.variances())
        return np.where(gaps, z * self.scale + self.mean, block), error * self.scale

    def leave_one_out(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each observed cell less its mean given all other cells, and the standard deviation of that.

        Both are NaN at a gap. Within the lags of a gap, the filled cells are taken as known. They lean
        towards the cell that is judged, so the ratio of the two then errs on the small side.
        """
        short = max(self.lags - len(block), 0)
        z = np.pad(self.standardise(block), ((0, short), (0, 0)), constant_values=np.nan)
        gaps = np.isnan(z)
        if gaps.any():
            with single_blas():
                z = Conditional(self.precision, gaps).complete(z)
        pull = self.precision.times(z, np.arange(len(block)))
        diagonal = self.precision.diagonal(len(z))[: len(block)]
        diagonal[gaps[: len(block)]] = np.nan
        return pull / diagonal * self.scale, self.scale / np.sqrt(diagonal)

    def innovations(self, block: np.ndarray) -> Innovations:
        """Return the error of predicting each row from those before it. No row depends on a later one."""
        z = self.standardise(block)
        errors, spread, whitened = innovations(
            z, self.precision, self.coefficients, self.innovation, self.start
        )
        return Innovations(errors * self.scale, spread * self.scale, whitened)
