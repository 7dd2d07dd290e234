"""The statistics of each row, and the four charts behind the score. Arrays in, arrays out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.gaps.gaussian import Group, group_gaps, solve_rows

# Rows in the running mean. On Tennessee Eastman 8 miss twice as many faulty rows; more only delay all-clear.
WINDOW = 20
WEIGHTS = np.arange(1, WINDOW + 1) / (WINDOW * (WINDOW + 1) / 2)
# In that mean a row counts as no worse than four standard deviations, or one spike would sound for long.
MOST_ENERGY = 16.0
# The running mean is a product with this banded matrix, so that BLAS does the work.
_STEP = 32
_BAND = np.array([np.pad(WEIGHTS, (row, _STEP - 1 - row)) for row in range(_STEP)])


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


def complete(z: np.ndarray, precision: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
    """Return the rows with each NaN at its expected value, given the rest of its row.

    With ``noise``, whose rows have covariance ``precision``, the values are drawn at random instead.
    """
    gaps = np.isnan(z)
    z = np.where(gaps, 0, z)
    pull = -z @ precision if noise is None else noise - z @ precision
    groups, empty = group_gaps(gaps), np.flatnonzero(gaps.all(axis=1))
    if noise is not None and len(empty):
        groups.append(Group(empty, np.arange(z.shape[1])[None]))
    for rows, columns in groups:
        cells = rows[:, None], columns
        z[cells] = solve_rows(precision[columns[:, :, None], columns[:, None]], pull[cells])
    return z


def running_mean(energy: np.ndarray) -> np.ndarray:
    """Average each row with those before it, the newest counting most. Before the first stand ones."""
    count, width = energy.shape
    damping = MOST_ENERGY / energy.max(axis=1, initial=MOST_ENERGY)
    padded = np.empty((WINDOW - 1 + count + -count % _STEP, width))
    padded[: WINDOW - 1] = padded[WINDOW - 1 + count :] = 1
    np.multiply(energy, damping[:, None], out=padded[WINDOW - 1 : WINDOW - 1 + count])
    windows = sliding_window_view(padded, _BAND.shape[1], axis=0)[::_STEP].swapaxes(1, 2)
    return (_BAND @ windows).reshape(-1, width)[:count]


def repeating(rows: np.ndarray, length: int) -> np.ndarray | None:
    """Return the cells that end a run of ``length`` equal values, or None if there can be none."""
    # Any such run holds two rows of this coarse grid, which is quick to rule out.
    grid = rows[:: length // 2]
    if len(rows) < length or not (grid[1:] == grid[:-1]).any():
        return None
    changes = np.zeros(rows.shape, np.int32)
    np.cumsum(rows[1:] != rows[:-1], axis=0, out=changes[1:])
    return np.pad(changes[length - 1 :] == changes[: 1 - length], ((length - 1, 0), (0, 0)))


class Reading(NamedTuple):
    """Consecutive rows, with the height of each chart over its limit."""

    #: Row × sensor: the squared departure, and its running mean. Both are 1 on average in normal operation.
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

    #: Per sensor: the mean square of its departure in normal operation.
    typical: np.ndarray
    #: Per sensor: the limit of its energy in one row, and of the running mean of that.
    sudden: np.ndarray
    lasting: np.ndarray
    #: The limit of the running mean over all sensors.
    widespread: float
    #: The limit of T², which sees a move along the main components that no one departure shows.
    extreme: float

    def read(self, energy: np.ndarray, t2: np.ndarray) -> Reading:
        sudden = (energy / self.sudden).max(axis=1)
        recent = running_mean(energy)
        lasting = (recent / self.lasting).max(axis=1)
        overall = recent @ np.full(len(self.typical), 1 / (len(self.typical) * self.widespread))
        return Reading(energy, recent, np.stack([sudden, lasting, overall, t2 / self.extreme]))

    def contributions(self, reading: Reading, rows: np.ndarray | slice, t2_parts: np.ndarray) -> np.ndarray:
        """Return each sensor's own score in these rows. The largest in a row is the row's score."""
        energy, recent = reading.energy[rows], reading.recent[rows]
        own = np.maximum(energy / self.sudden, recent / self.lasting)
        for parts, height in zip((recent, t2_parts), reading.heights[2:, rows], strict=True):
            largest = parts.max(axis=1)
            np.maximum(own, parts * (height / np.where(largest > 0, largest, 1))[:, None], out=own)
        return own
