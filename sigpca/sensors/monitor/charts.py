"""The statistics of each row, and the four charts behind the score. Arrays in, arrays out.

The charts are several times as fast on arrays in Fortran order, where each sensor's rows lie together.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.gaps.gaussian import group_gaps, solve_rows


@dataclass(frozen=True, eq=False)
class Directions:
    """Normal operation, in terms of standardised rows ``z`` of the sensors that vary."""

    #: The inverse of the correlation matrix, which gaps are solved by.
    precision: np.ndarray
    #: ``z @ filters`` holds the *departures*: how far each sensor is from what the others imply.
    filters: np.ndarray
    #: ``z * weights`` is the data as the PCA saw it, up to a common factor.
    weights: np.ndarray
    #: The PCA's loads, sensor × k, and the variance of each score.
    loads: np.ndarray
    variances: np.ndarray

    def departures(self, z: np.ndarray) -> np.ndarray:
        return (self.filters.T @ z.T).T

    def classic(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Hotelling's T² and the squared residual Q of each row."""
        squares = np.square(z @ (self.loads * self.weights[:, None]))
        t2 = squares @ (1 / self.variances)
        if self.loads.shape[1] == len(self.loads):
            return t2, np.zeros(len(z))
        return t2, np.maximum(np.square(z) @ self.weights**2 - squares @ np.ones(len(self.variances)), 0)

    def t2_parts(self, z: np.ndarray) -> np.ndarray:
        """Split each row's T² into one square per sensor."""
        return np.square((z * self.weights) @ self.loads / np.sqrt(self.variances) @ self.loads.T)


def complete(z: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the rows with each NaN at its expected value, given the rest of its row."""
    gaps = np.isnan(z)
    z = np.where(gaps, 0, z)
    pull = -z @ precision
    for rows, columns in group_gaps(gaps):
        cells = rows[:, None], columns
        z[cells] = solve_rows(precision[columns[:, :, None], columns[:, None]], pull[cells])
    return z


@dataclass(frozen=True, eq=False)
class Memory:
    """How a row's verdict draws on the rows before it."""

    #: Lag × sensor: each departure's autoregression. There may be no lags.
    coefficients: np.ndarray
    #: Per sensor: a larger departure predicts nothing, or a lasting fault would soon be expected,
    #: and a spike would echo.
    largest: np.ndarray
    #: Per sensor: the size of a prediction error over that of a departure.
    shrink: np.ndarray
    #: The weights of the running mean, oldest first.
    weights: np.ndarray
    #: In that mean a row counts as no worse than this, or one spike would sound for long.
    most_energy: float
    #: How much more a lasting bias counts than noise of the same size.
    bias_weight: float

    @property
    def reach(self) -> int:
        return len(self.coefficients) + len(self.weights) - 1

    def errors(self, departures: np.ndarray, unknown: np.ndarray | None = None) -> np.ndarray:
        """Return the error of predicting each departure from earlier ones. ``unknown`` ones must be 0.

        Where one of those is unknown or too large, a departure is its own error, scaled to the size of one.
        """
        lags, count = len(self.coefficients), len(departures)
        if count <= lags or not lags:
            return departures * self.shrink
        useless = np.abs(departures) > self.largest
        if unknown is not None:
            useless |= unknown
        errors = departures.copy("F")
        blind = np.zeros_like(useless) if unknown is None else unknown.copy("F")
        blind[:lags] = True
        for lag, coefficients in enumerate(self.coefficients, 1):
            errors[lag:] -= departures[:-lag] * coefficients
            blind[lag:] |= useless[:-lag]
        sensors, rows = np.divmod(np.flatnonzero(blind.T), count)
        errors[rows, sensors] = departures[rows, sensors] * self.shrink[sensors]
        return errors

    @cached_property
    def _band(self) -> np.ndarray:
        """What takes two windows of rows to the running means in the second, so that BLAS does the work."""
        size = len(self.weights)
        return np.column_stack([np.pad(self.weights, (row + 1, size - 1 - row)) for row in range(size)])

    def _running_means(self, padded: np.ndarray, band: np.ndarray) -> np.ndarray:
        """Return the means of sensor × row values, whose rows fill pairs of windows. The first has none."""
        size, values = len(self.weights), padded.ravel()
        means = np.empty((len(values) // (2 * size), 2, size))
        means[0, 0] = 0
        # Pairs of windows that do not overlap are the rows of one matrix, with no copy.
        np.matmul(values.reshape(-1, 2 * size), band, out=means[:, 1])
        np.matmul(values[size:-size].reshape(-1, 2 * size), band, out=means[1:, 0])
        return means.reshape(padded.shape)

    def recent(self, errors: np.ndarray, energy: np.ndarray) -> np.ndarray:
        """Return the running mean of the squared errors, ``energy``, plus the bias term."""
        (count, width), size = errors.shape, len(self.weights)
        damping = self.most_energy / energy.max(axis=1, initial=self.most_energy)
        padded, own = (
            np.empty((width, size + count + -(size + count) % (2 * size))),
            slice(size, size + count),
        )
        np.multiply(errors.T, np.sqrt(damping), out=padded[:, own])
        # Before the first row stand the usual values: errors with a mean of 0 and a mean square of 1.
        padded[:, :size] = padded[:, own.stop :] = 0
        total = self._running_means(padded, self._band * self.bias_weight**0.5)
        total *= total
        padded *= padded
        padded[:, :size] = 1
        total += self._running_means(padded, self._band)
        return total[:, own].T


class Reading(NamedTuple):
    """Consecutive rows, with the height of each chart over its limit."""

    #: Row × sensor: the squared prediction error, and its running mean. Both are about 1 in normal operation.
    energy: np.ndarray
    recent: np.ndarray
    #: Chart × row, in the order of ``CHARTS``.
    heights: np.ndarray


#: Each chart's share of the false alarms. The slow ones get little: theirs come in runs, and a baseline
#: holds few independent rows to set their limits by.
CHARTS = {"sudden": 0.7, "lasting": 0.1, "widespread": 0.15, "extreme": 0.05}


@dataclass(frozen=True, eq=False)
class Charts:
    """The limits of the four charts. The score is the highest of them over its limit."""

    memory: Memory
    #: The sensors that are tied to others so tightly that the rounding of each reading counts.
    tight: np.ndarray
    #: Per sensor: the mean square of its prediction error in normal operation.
    typical: np.ndarray
    #: Per sensor: the limit of its energy in one row, and of the running mean of that.
    sudden: np.ndarray
    lasting: np.ndarray
    #: The limit of the running mean over all sensors, and the most that one of them counts for in it.
    widespread: float
    most_each: float
    #: The limit of T², which sees a move along the main components that no one departure shows.
    extreme: float

    def read(self, errors: np.ndarray, t2: np.ndarray) -> Reading:
        """Read the charts, given each prediction error over its typical size."""
        energy = np.square(errors)
        sudden = (energy * (1 / self.sudden)).max(axis=1)
        recent = self.memory.recent(errors, energy)
        lasting = (recent * (1 / self.lasting)).max(axis=1)
        overall = np.minimum(recent, self.most_each) @ np.full(
            len(self.typical), 1 / (len(self.typical) * self.widespread)
        )
        return Reading(energy, recent, np.stack([sudden, lasting, overall, t2 / self.extreme]))

    def contributions(self, reading: Reading, rows: np.ndarray | slice, t2_parts: np.ndarray) -> np.ndarray:
        """Return each sensor's own score in these rows. The largest in a row is the row's score."""
        energy, recent = reading.energy[rows], reading.recent[rows]
        own = np.maximum(energy / self.sudden, recent / self.lasting)
        for parts, height in zip((recent, t2_parts), reading.heights[2:, rows], strict=True):
            largest = parts.max(axis=1)
            np.maximum(own, parts * (height / np.where(largest > 0, largest, 1))[:, None], out=own)
        return own
