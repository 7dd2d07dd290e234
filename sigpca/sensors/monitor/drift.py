"""Sensors that drift in the baseline. Their level is no evidence of a fault, until it is far out of range."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A sensor drifts if the means of this many equal parts of the baseline hold this share of its variance.
# It has then made under about a dozen independent swings, and the next may go further than any of them.
PARTS = 5
DRIFTING = 0.22
# The others fix a drifting sensor's level if they leave no more than this share of its variance.
TIED = 0.05
# A random walk strays with the square root of time. The range allows for this many rows after the baseline,
# and always for this share of the baseline's range on each side.
HORIZON = 5000
LEAST_ROOM = 0.5


def _drifts(x: np.ndarray) -> np.ndarray:
    means = np.array([part.mean(axis=0) for part in np.array_split(x, PARTS)])
    # Independent rows give the means this share by chance, at about one sensor in a thousand.
    return means.var(axis=0) > max(DRIFTING, 4 * PARTS / len(x)) * x.var(axis=0)


def _ties(x: np.ndarray, sensors: np.ndarray) -> np.ndarray:
    """Return what takes rows to the part of each of these sensors that the others leave."""
    precision = np.linalg.inv(np.atleast_2d(np.cov(x.T)) + 1e-8 * np.eye(x.shape[1]))
    return precision[:, sensors] / precision.diagonal()[sensors]


def _held_by_others(x: np.ndarray, sensors: np.ndarray) -> np.ndarray:
    """Tell which sensors the others predict closely and without drift, in the half of the rows not fitted.

    Any two slow signals seem tied in the rows that the tie was fitted to.
    """
    early, late = np.array_split(x, 2)
    own = np.concatenate([(half - half.mean(axis=0)) @ _ties(half, sensors) for half in (early, late)])
    pairs = ((early, late), (late, early))
    left = np.concatenate([(half - other.mean(axis=0)) @ _ties(other, sensors) for half, other in pairs])
    size = np.square(left).mean(axis=0)
    return (size < TIED * x[:, sensors].var(axis=0)) & (size < 2 * own.var(axis=0) + 1e-8) & ~_drifts(left)


@dataclass(frozen=True, eq=False)
class Drift:
    """What takes rows to signals that hold steady in normal operation, and the range they may drift in."""

    #: The sensors that are taken as random walks, and so judged by their steps.
    walking: np.ndarray
    #: Those that drift with others. ``rows @ ties`` is what the others leave of each.
    tied: np.ndarray
    ties: np.ndarray
    #: Per sensor: the limits of its level.
    low: np.ndarray
    high: np.ndarray

    @staticmethod
    def none(width: int) -> Drift:
        nobody, far = np.zeros(0, int), np.full(width, np.inf)
        return Drift(nobody, nobody, np.zeros((width, 0)), -far, far)

    @staticmethod
    def of(pieces: Sequence[np.ndarray], total: int) -> Drift:
        """Fit to complete pieces, in order of time, of a baseline of ``total`` rows."""
        x = np.concatenate(pieces)
        drifting = np.flatnonzero(_drifts(x))
        centred = x - x.mean(axis=0)
        tied = _held_by_others(centred, drifting) if len(drifting) else np.zeros(0, bool)
        ties = _ties(centred, drifting[tied]) if tied.any() else np.zeros((x.shape[1], 0))
        low, high = x.min(axis=0), x.max(axis=0)
        # A steady trend may go on for as long again.
        time = np.linspace(-1, 1, len(x))
        trend = time @ centred / (np.linalg.norm(time) * np.maximum(np.linalg.norm(centred, axis=0), 1e-300))
        room = max(np.sqrt(HORIZON / total), LEAST_ROOM)
        # Rows are standardised, so a range under 1 is that of a sensor which only tells modes apart.
        span = np.maximum(high - low, 1)
        low, high = (
            low - span * (room + np.minimum(trend, 0) ** 2),
            high + span * (room + np.maximum(trend, 0) ** 2),
        )
        return Drift(drifting[~tied], drifting[tied], ties, low, high)

    def __bool__(self) -> bool:
        return bool(len(self.walking) or len(self.tied))

    def steadied(self, rows: np.ndarray) -> np.ndarray:
        """Return the steady signals. One is NaN where it rests on a gap, or on a row before the first."""
        if not self:
            return rows
        steady = rows.copy("K")
        steady[:, self.walking] = np.diff(rows[:, self.walking], axis=0, prepend=np.nan)
        if len(self.tied):
            steady[:, self.tied] = rows @ self.ties
        return steady

    def excess(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the distance from mid-range over its limit, where that is above 1. None if it nowhere is."""
        if not ((np.fmin.reduce(rows) < self.low) | (np.fmax.reduce(rows) > self.high)).any():
            return None
        outside = (rows < self.low) | (rows > self.high)
        return np.where(outside, np.abs(2 * rows - self.low - self.high) / (self.high - self.low), 0)
