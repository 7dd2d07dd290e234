"""Cells that are no readings, and that neither a fit nor a fill should draw on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# A value this many times the range of the middle 80% outside that range is a code, such as 1e37.
CODE_RANGES = 1000
# A spike stands out from the readings on both sides by this many times the size that 90% of steps stay
# under: eight standard deviations of Gaussian steps. Huber's weights deal with less.
SPIKE_STEPS = 5
# In a restless stretch, twice the median of these steps on each side stands for that size.
BESIDE = np.arange(1, 5)
# An excursion of more readings than this is more likely real.
LONGEST_SPIKE = 2
# The quantiles are taken from about this many rows.
QUANTILE_ROWS = 2000


def _deciles(channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last decile of each row, NaN aside."""
    ordered = np.sort(channels)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    low, high = (ordered[np.arange(len(ordered)), place] for place in (last // 10, last - last // 10))
    return low, high


def _spikes(readings: np.ndarray, height: float) -> np.ndarray:
    """Return the readings that jump away and straight back, by this height and far more than those around."""
    steps, found = np.diff(readings), [np.zeros(0, int)]
    jumps = np.flatnonzero(np.abs(steps) > height)
    for length in range(1, LONGEST_SPIKE + 1) if len(jumps) > 1 else ():
        away = jumps[np.isin(jumps + length, jumps)]
        size = np.minimum(np.abs(steps[away]), np.abs(steps[away + length]))
        beside = np.concatenate([-BESIDE, length + BESIDE])
        around = np.median(np.abs(steps.take(away[:, None] + beside, mode="clip")), axis=1)
        # The flank of a broad peak does not come back to where it began.
        returns = 4 * np.abs(readings[away + length + 1] - readings[away]) < size
        spikes = away[returns & (size > 2 * SPIKE_STEPS * around)]
        found += [spikes + 1 + offset for offset in range(length)]
    return np.concatenate(found)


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
