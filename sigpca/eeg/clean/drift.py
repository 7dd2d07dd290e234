"""Offsets and drift: a running median, which unlike a high-pass filter leaves a blink's shape alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.stft import mirrored


@dataclass(frozen=True)
class Drift:
    """The running median of short means. Signals are time × channel."""

    #: Each mean is over this long, which holds whole cycles of both mains frequencies.
    seconds: float = 0.2
    #: The means on each side: 5 s in all, over twice the length of a glance or a pop.
    reach: int = 12

    def step(self, sfreq: float) -> int:
        return max(round(self.seconds * sfreq), 1)

    def margin(self, sfreq: float) -> int:
        return (self.reach + 2) * self.step(sfreq)

    def of(self, x: np.ndarray, sfreq: float, first: int = 0, wanted: slice = slice(None)) -> np.ndarray:
        """Return the drift in the wanted rows of ``x``, which starts at row ``first`` of its stretch."""
        step = self.step(sfreq)
        starts = np.maximum(np.arange(-(first % step), len(x), step), 0)
        means = np.add.reduceat(x, starts) / np.diff(starts, append=len(x))[:, None]
        count, reach = len(means), self.reach
        rows = np.arange(-reach, count + reach)[:, None]
        mirror = mirrored(rows[reach:-reach], -reach, count + reach)
        padded = means[mirror[:, 0]]
        if count > 2:
            # A mirror would bend a steady drift back on itself.
            for end, near in ((rows < 0, means[: 2 * reach]), (rows >= count, means[-2 * reach :])):
                padded += _slope(near) * ((rows - mirror) * end)
        medians = _centres(sliding_window_view(padded, 2 * reach + 1, axis=0))
        # Straight lines join the centres of the cells.
        place = (np.arange(step) + 0.5) / step - 0.5
        weights = np.array([np.maximum(-place, 0), 1 - np.abs(place), np.maximum(place, 0)]).T
        triples = sliding_window_view(np.vstack([medians[:1], medians, medians[-1:]]), 3, axis=0)
        start, stop = (row + first % step for row in wanted.indices(len(x))[:2])
        lines = weights @ triples[start // step : -(stop // -step)].transpose(0, 2, 1)
        return lines.reshape(-1, x.shape[1])[start % step :][: stop - start]

    def ahead(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the drift at the last of these means, and its slope, from the past alone."""
        slope = _slope(means) if len(means) > self.reach else np.zeros(means.shape[1])
        recent = means[-4 * self.reach :]
        return np.median(recent + slope * np.arange(len(recent))[::-1, None], axis=0), slope


def _centres(windows: np.ndarray) -> np.ndarray:
    """Return the robust mean of each of these window × channel × row windows.

    Rows count less the farther they lie from the median. All channels share the weights, so that what is left
    of a source has its scalp map: separate medians would make a smooth map rough.
    """
    middle = windows.shape[2] // 2
    medians = np.sort(windows)[..., middle]
    offsets = windows - medians[..., None]
    distances = np.einsum("wcr,wcr->wr", offsets, offsets)
    usual = np.sort(distances)[:, middle, None] + np.finfo(float).tiny
    weights = (usual / np.maximum(distances, usual)) ** 2
    return medians + np.einsum("wcr,wr->wc", offsets, weights / weights.sum(axis=1, keepdims=True))


def _slope(means: np.ndarray) -> np.ndarray:
    """Return the median slope between rows that are half of the length apart."""
    lag = len(means) // 2
    return np.median(means[lag:] - means[:-lag], axis=0) / lag
