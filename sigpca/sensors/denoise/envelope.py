"""Hold results near the readings, so that none is invented."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.spread import robust_spread
from ...core.time import Bounds
from .noise_levels import MEDIAN_ROWS
from .outliers import nearby

# The true value at a peak may lie this many standard deviations of noise past the highest reading, ...
PEAK_NOISE = 2
# ... but no more than this share of the channel's own standard deviation is allowed for that.
PEAK_SHARE = 0.15
# Slow noise moves the readings near a row together, by up to this many of its standard deviations.
SLOW_NOISE = 4


@dataclass(frozen=True, eq=False)
class Envelope:
    """The range of the readings up to ``reach`` rows away, in the channels' own units."""

    #: Per channel: how far past that range a result may lie, if the fitted data reached that far.
    slack: np.ndarray
    extremes: Bounds
    #: The floors and ceilings that sensors rest on.
    bounds: Bounds
    #: Per channel: whether neighbouring rows are alike. If not, they say nothing of the value under a spike.
    smooth: np.ndarray
    reach: int = 5

    @classmethod
    def of(cls, sample: np.ndarray) -> Envelope:
        """Return the envelope without slack, for a sample with NaN for gaps."""
        low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
        # Most channels reach each extreme once, and need no closer look.
        columns = np.flatnonzero(np.count_nonzero((sample == low) | (sample == high), axis=0) > 2)
        bounds, found = Bounds.free(len(low)), Bounds.of(sample[:, columns])
        bounds.low[columns], bounds.high[columns] = found.low, found.high
        # Independent rows differ by 1.4 times their spread.
        rows = np.arange(1, len(sample), len(sample) // MEDIAN_ROWS + 1)
        smooth = ~(
            robust_spread(sample[rows] - sample[rows - 1]) > 1.2 * robust_spread(sample[rows], center=True)
        )
        return cls(np.zeros(len(low)), Bounds(low, high), bounds, smooth)

    def times(self, unit: np.ndarray) -> Envelope:
        """Return the envelope of the data multiplied by this positive unit."""
        extremes, bounds = (
            Bounds(part.low * unit, part.high * unit) for part in (self.extremes, self.bounds)
        )
        return Envelope(self.slack * unit, extremes, bounds, self.smooth, self.reach)

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite([self.bounds.low, self.bounds.high]).any())

    def hold(
        self,
        result: np.ndarray,
        seen: np.ndarray,
        own: slice,
        centred: slice,
        repaired: np.ndarray | None = None,
    ) -> None:
        """Clip the result for ``seen[own]``, in place, to the readings around the rows ``centred``.

        ``seen`` is NaN at ``repaired`` cells and at gaps. Only floors and ceilings hold the results at gaps.
        """
        low, high = (nearby(seen, self.reach, extreme)[centred] for extreme in (np.fmin, np.fmax))
        outside = (result < low) | (result > high)
        if len(cells := np.flatnonzero(outside)):
            cell = rows, columns = np.divmod(cells, result.shape[1])
            low, high = low[cell], high[cell]
            # Readings that do not change hold no noise to allow for.
            slack = self.slack[columns] * (high > low)
            spike = np.zeros(len(rows), bool) if repaired is None else repaired[cell]
            low = np.maximum(low - slack, np.minimum(low, self.extremes.low[columns]))
            high = np.minimum(high + slack, np.maximum(high, self.extremes.high[columns]))
            free = np.isnan(seen[own][cell]) & ~(spike & self.smooth[columns])
            result[cell] = np.where(free, result[cell], np.clip(result[cell], low, high))
        if self.bounded:
            resting = (seen == self.bounds.low) | (seen == self.bounds.high)
            pairs = np.pad(resting[1:] & resting[:-1], ((1, 1), (0, 0)))
            # Live, where the rows around are the earlier ones, the next row is not yet known.
            resting = pairs[:-1] | (pairs[1:] & (own == centred))
            result[...] = np.where(resting[own], seen[own], self.bounds.clip(result, seen[own]))


def slack_for(noise: np.ndarray, colour: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the slack for channels of this size, with noise of this level and colour."""
    slow = np.sqrt(np.mean(colour**2 - colour.min() ** 2))
    return np.minimum(PEAK_NOISE * noise, PEAK_SHARE * size) + SLOW_NOISE * slow * noise
