"""A floor or a ceiling that a sensor rests on, such as sunshine at night or humidity in fog."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# A channel rests on an extreme that holds this share of its readings, and at least this many. A Gaussian
# sensor that is rounded to a quarter of its standard deviation puts a tenth as many there.
RESTING_SHARE = 0.005
RESTING_READINGS = 5
# A least reading under this share of the greatest is near zero. Few signals that can pass zero stop so close.
NEAR_ZERO = 0.03


@dataclass(frozen=True, eq=False)
class Bounds:
    """For each channel, the least and the most that an estimate may be: -inf and inf where it is free."""

    low: np.ndarray
    high: np.ndarray

    @staticmethod
    def free(width: int) -> Bounds:
        return Bounds(np.full(width, -np.inf), np.full(width, np.inf))

    @staticmethod
    def of(sample: np.ndarray) -> Bounds:
        """Find the extremes on which the readings pile up, in time × channel with NaN for gaps."""
        channels = np.array(sample.T, dtype=np.float64, order="C")
        counts = np.count_nonzero(~np.isnan(channels), axis=1)
        least = np.maximum(RESTING_SHARE * counts, RESTING_READINGS)
        low, high = np.fmin.reduce(channels, axis=1), np.fmax.reduce(channels, axis=1)

        def rests(extreme: np.ndarray) -> np.ndarray:
            return (np.count_nonzero(channels == extreme[:, None], axis=1) >= least) & (high > low)

        # An amount that comes near zero and is never negative, such as a concentration, has a floor there.
        amount = (low >= 0) & (low < NEAR_ZERO * high) & (counts * RESTING_SHARE >= 1)
        return Bounds(np.select([rests(low), amount], [low, 0], -np.inf), np.where(rests(high), high, np.inf))

    def clip(self, estimates: np.ndarray, readings: np.ndarray | None = None) -> np.ndarray:
        """Return the estimates held within the bounds, or within the ``readings`` beside them that pass one.

        A reading past a bound shows that the bound does not hold there, so its estimate is left free.
        """
        clipped = np.clip(estimates, self.low, self.high)
        if readings is None:
            return clipped
        return np.where((readings < self.low) | (readings > self.high), estimates, clipped)
