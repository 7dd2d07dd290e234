"""Cells that are no readings, and that neither a fit nor a fill should draw on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# A value this many times the range of the middle 80% outside that range is a code, such as 1e37.
CODE_RANGES = 1000
# A spike stands out from the readings on both sides by this many times the size that 90% of steps stay
# under: eight standard deviations of Gaussian steps. Huber's weights deal with less.
SPIKE_STEPS = 5
# In a restless stretch, twice the median of these steps around its own two stands for that size.
AROUND = np.array([-4, -3, -2, -1, 2, 3, 4, 5])
# The quantiles are taken from about this many rows.
QUANTILE_ROWS = 2000


def _deciles(channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last decile of each row, NaN aside."""
    ordered = np.sort(channels)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    low, high = (ordered[np.arange(len(ordered)), place] for place in (last // 10, last - last // 10))
    return low, high


def _spikes(readings: np.ndarray, height: float) -> np.ndarray:
    """Return the readings that stand out from both neighbours, by this height and by the steps around."""
    steps = np.diff(readings)
    jumps = np.flatnonzero(np.abs(steps[:-1]) > height)
    if not len(jumps):
        return jumps
    around = np.median(np.abs(steps.take(jumps[:, None] + AROUND, mode="clip")), axis=1)
    own = np.minimum(np.abs(steps[jumps]), -steps[jumps + 1] * np.sign(steps[jumps]))
    # The flank of a broad peak does not come back to where it began.
    returns = 4 * np.abs(steps[jumps] + steps[jumps + 1]) < own
    return jumps[returns & (own > np.maximum(height, 2 * SPIKE_STEPS * around))] + 1


@dataclass(frozen=True, eq=False)
class Screen:
    """For each channel, the range outside which a value is a code, and the height of a spike."""

    low: np.ndarray
    high: np.ndarray
    spike: np.ndarray

    @staticmethod
    def open(width: int) -> Screen:
        """Return the screen that lets everything through."""
        return Screen(np.full(width, -np.inf), np.full(width, np.inf), np.full(width, np.inf))

    @staticmethod
    def of(channels: np.ndarray) -> Screen:
        """Set the limits, given channel × time. A channel that mostly stands still gets none."""
        stride = channels.shape[1] // QUANTILE_ROWS + 1
        low, high = _deciles(channels[:, ::stride])
        reach = np.where(high > low, CODE_RANGES * (high - low), np.inf)
        step = _deciles(np.abs(np.diff(channels, append=np.nan)[:, ::stride]))[1]
        low, high = np.nan_to_num([low, high])
        return Screen(low - reach, high + reach, np.where(step > 0, SPIKE_STEPS * step, np.inf))

    def apply(self, channels: np.ndarray) -> None:
        """Make gaps of the codes and spikes in channel × time. A jump in several channels at once is real."""
        channels[(channels < self.low[:, None]) | (channels > self.high[:, None])] = np.nan
        spikes = np.zeros(channels.shape, bool)
        for channel, height, marks in zip(channels, self.spike, spikes, strict=True):
            seen = ~np.isnan(channel)
            if len(found := _spikes(channel[seen], height)):
                marks[np.flatnonzero(seen)[found]] = True
        if spikes.any():
            channels[spikes & (4 * spikes.sum(axis=0) <= max(len(channels), 4))] = np.nan
