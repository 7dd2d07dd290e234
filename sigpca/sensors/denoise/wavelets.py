"""Sharpen a steady filter's result where the signal is not steady: at steps, pulses and quiet stretches.

A filter that is the same at all times must pass the frequencies of a step, and so passes their noise
between the steps too. Here each undecimated Haar coefficient gets a Wiener gain of its own, from a pilot
estimate of the signal there (empirical Wiener filtering: Ghael, Sayeed and Baraniuk, 1997). The pilot is the
mean of the steady result and of each sensor's thresholded wavelets (Coifman and Donoho, 1995).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.stft import mirrored
from .rows import CACHED_VALUES
from .shrinkage import firm_gains

# The pilot keeps a coefficient from this many standard deviations, which noise passes 3 times in 1,000.
PILOT_THRESHOLD = 3.0
# Deeper levels than this gain under 0.05 dB on real logs, and double the margin each.
MOST_LEVELS = 8

Levels = list[np.ndarray]


def _analyse(series: np.ndarray, depth: int) -> Levels:
    """Return the differences between the sums of 1, 2, 4, ... adjacent values, and then the last sums."""
    levels = []
    for level in range(depth):
        early, late = series[: -(2**level)], series[2**level :]
        levels.append(early - late)
        series = early + late
    return [*levels, series]


def _synthesise(levels: Levels) -> np.ndarray:
    """Undo ``_analyse``, for all but ``2**depth - 1`` values at each end."""
    depth, series = len(levels) - 1, levels[-1]
    for level in reversed(range(depth)):
        step, cut = 2**level, (len(levels[level]) - len(series)) // 2
        detail = levels[level][cut : cut + len(series)]
        series = series[step:] + series[:-step]
        # Each level doubles the sums and has two copies to average, so the details grow to match.
        change = detail[step:] - detail[:-step]
        change *= 4.0 ** (depth - 1 - level)
        series += change
    series *= 0.25**depth
    return series


@dataclass(frozen=True, eq=False)
class WaveletFilter:
    """Works on data in units of the noise, which is white."""

    #: The levels. A coefficient of the first sums two rows, of the next four, and so on.
    depth: int
    threshold: float
    #: Per channel, from 0 to 1: the weight of this filter's result against the steady one.
    weights: np.ndarray

    @property
    def margin(self) -> int:
        """The rows that ``sharpen`` needs on each side."""
        return 2 * self._reach

    @property
    def _reach(self) -> int:
        return 2**self.depth - 1

    def _pilot(self, noisy: np.ndarray, steady: np.ndarray) -> np.ndarray:
        levels = _analyse(noisy, self.depth)
        for level, detail in enumerate(levels[:-1], 1):
            detail *= firm_gains(detail * detail, self.threshold**2 * 2**level)
        return (_synthesise(levels) + steady[self._reach : -self._reach]) / 2

    def _wiener(self, noisy: np.ndarray, pilot: np.ndarray) -> np.ndarray:
        levels, guides = _analyse(noisy, self.depth), _analyse(pilot, self.depth)
        for level, (detail, guide) in enumerate(zip(levels[:-1], guides[:-1], strict=True), 1):
            guide *= guide
            detail *= guide
            guide += 2**level
            detail /= guide
        return _synthesise([*levels[:-1], guides[-1]])

    def sharpen(self, noisy: np.ndarray, removed: np.ndarray, core: slice) -> None:
        """Correct ``removed[core]``, what the steady filter takes from ``noisy[core]``, in place."""
        columns, reach = np.flatnonzero(self.weights), self._reach
        start, stop = core.start - self.margin, core.stop + self.margin
        # The channels are laid end to end, and what spills from one into the next is cut off.
        seen, lost = (mirrored(part[:, columns], start, stop).T.ravel() for part in (noisy, removed))
        # Every level of a piece is held at once.
        sharp, step = np.zeros_like(seen), CACHED_VALUES // 4
        for low in range(0, len(seen) - 2 * self.margin, step):
            piece = slice(low, low + step + 2 * self.margin)
            pilot = self._pilot(seen[piece], seen[piece] - lost[piece])
            done = self._wiener(seen[piece][reach:-reach], pilot)
            sharp[low + self.margin :][: len(done)] = done
        change = (seen - sharp - lost).reshape(len(columns), -1)[:, self.margin : -self.margin]
        removed[core, columns] += change.T * self.weights[columns].astype(change.dtype)
