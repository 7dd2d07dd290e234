"""Hold results near the readings, so that none is invented."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.spread import robust_spread
from ...core.time import Bounds
from .noise_levels import MEDIAN_ROWS
from .rows import cached_pieces, running

# The true value at a peak may lie this many standard deviations of noise past the highest reading, ...
PEAK_NOISE = 2
# ... but no more than this share of the channel's own standard deviation is allowed for that.
PEAK_SHARE = 0.15
# Slow noise moves the readings near a row together, by up to this many of its standard deviations.
SLOW_NOISE = 4


@dataclass(frozen=True, eq=False)
class Envelope:
    """The range of the readings up to ``reach`` rows away, in the engine's units."""

    #: Per channel: how far past that range a result may lie, if the fitted data's ``extremes`` do.
    slack: np.ndarray
    extremes: Bounds
    #: Per channel: whether neighbouring rows are alike. If not, they say nothing of the value under a spike.
    smooth: np.ndarray
    reach: int = 5

    @classmethod
    def of(cls, rows: np.ndarray, unit: np.ndarray, noise: np.ndarray, colour: np.ndarray) -> Envelope:
        """Return the envelope of ``rows / unit``, given rows of variance 1 with this noise."""
        some = np.arange(1, len(rows), len(rows) // MEDIAN_ROWS + 1)
        # Independent rows differ by 1.4 times their spread.
        smooth = robust_spread(rows[some] - rows[some - 1]) <= 1.2 * robust_spread(rows[some], center=True)
        slow = np.sqrt(np.mean(colour**2 - colour.min() ** 2))
        slack = np.minimum(PEAK_NOISE * noise, PEAK_SHARE) + SLOW_NOISE * slow * noise
        return cls(slack / unit, Bounds(rows.min(axis=0) / unit, rows.max(axis=0) / unit), smooth)

    def hold(self, removed: np.ndarray, values: np.ndarray, seen: np.ndarray, ahead: bool = True) -> None:
        """Clip what is ``removed`` from ``values``, in place, so that the rest lies among the readings.

        Those are ``seen``, which has ``reach`` more rows before and ``ahead``, and NaN where there is none.
        """
        extra = self.reach * (1 + ahead)
        constants = (self.slack, self.extremes.low, self.extremes.high)
        for rows, (slack, lowest, highest) in cached_pieces(removed, constants, removed.dtype):
            near = seen[rows.start : rows.stop + extra]
            low, high = (running(near, extra + 1, extreme) for extreme in (np.fmin, np.fmax))
            # Readings that do not change hold no noise to allow for.
            room = slack * (high > low)
            np.maximum(low - room, np.minimum(low, lowest), out=low)
            np.minimum(high + room, np.maximum(high, highest), out=high)
            # A hair less, or rounding could take a result just under a reading of zero.
            np.fmin(removed[rows], (values[rows] - low) * 0.99999, out=removed[rows])
            np.fmax(removed[rows], (values[rows] - high) * 0.99999, out=removed[rows])


def rest(bounds: Bounds, result: np.ndarray, readings: np.ndarray, own: slice, ahead: bool = True) -> None:
    """Hold the result for ``readings[own]`` within floors and ceilings, and on them where the sensor rests.

    It does so if the row before, or the one ``ahead``, is there too.
    """
    for column in np.flatnonzero(np.isfinite(bounds.low) | np.isfinite(bounds.high)):
        one, seen = Bounds(bounds.low[column], bounds.high[column]), readings[:, column]
        on = np.pad((seen == one.low) | (seen == one.high), 1)
        resting = on[1:-1] & (on[:-2] | (on[2:] & ahead))
        result[:, column] = np.where(resting[own], seen[own], one.clip(result[:, column], seen[own]))
