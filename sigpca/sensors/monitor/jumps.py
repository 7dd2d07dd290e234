"""Drift excuses a level beyond the baseline's range only if the sensor drifted there, and did not jump."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .rests import MOST_ROWS

# Readings are cut off this many ranges from the baseline's.
FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Jumps:
    """A jump is a step, from one row to the next, that is larger than the baseline's whole range."""

    #: The drifting sensors, and the least and the most that each read in the baseline.
    sensors: np.ndarray
    low: np.ndarray
    high: np.ndarray
    #: The rows for which a jump is remembered.
    reach: int

    @staticmethod
    def of(x: np.ndarray, sensors: np.ndarray) -> Jumps:
        """Measure a baseline's readings of these sensors, in the data's units."""
        return Jumps(sensors, x.min(axis=0), x.max(axis=0), MOST_ROWS if len(sensors) else 0)

    def displaced(self, rows: np.ndarray) -> np.ndarray | None:
        """Mark, row × sensor, where the jumps so far have left one out of range. None if there is no jump."""
        # A fill code such as 1e37 would leave a rounding error in the sum that is itself a jump.
        room = FARTHEST * (self.high - self.low)
        x = rows[:, self.sensors].clip(self.low - room, self.high + room)
        steps = np.diff(x, axis=0, prepend=np.nan)
        jumps = np.abs(steps) > self.high - self.low
        if not jumps.any():
            return None
        total = np.cumsum(np.where(jumps, steps, 0), axis=0)
        total[self.reach :] -= total[: -self.reach]
        outside = np.where(total > 0, x > self.high, x < self.low)
        return outside & (np.abs(total) > self.high - self.low)
