"""The filters that the cleaner's stages share. Arrays here are channel × time.

Every grid is anchored by ``first``, the row of its unbroken stretch at which an array starts, and every
filter has a finite reach. Results therefore do not depend on where a recording is cut into blocks.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...base.spans import Span

#: Rows by label.
Events = dict[str, list[Span]]

# Blinks and movement lie under half of this rate, in Hz.
SLOW_RATE = 32
# Drift is a running median of means over this many slow samples (1/8 s) ...
DRIFT_STEP = 4
# ... reaching this many steps each way: 2.6 s in all, over twice the longest blink.
DRIFT_REACH = 10
# Work on this many values at a time, which stay in the processor's cache.
CACHED_VALUES = 2**15


class Patch(NamedTuple):
    """An artifact's ``values``, channel × time, from row ``start`` of the array it was found in."""

    start: int
    values: np.ndarray

    def subtract(self, x: np.ndarray, first: int = 0) -> None:
        """Subtract in place from the rows shared with ``x``, which starts at row ``first``."""
        low, high = max(self.start, first), min(self.start + self.values.shape[1], first + x.shape[1])
        if high > low:
            x[:, low - first : high - first] -= self.values[:, low - self.start : high - self.start]


def channel_groups(x: np.ndarray) -> Iterator[slice]:
    """Yield slices of a few channels each, so that temporary arrays stay small."""
    step = max(CACHED_VALUES // x.shape[1], 1)
    return (slice(start, start + step) for start in range(0, len(x), step))


def mirrored(length: int, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of an array extended at both ends, and the row that a mirror shows at each."""
    rows = np.arange(-before, length + after)
    folded = rows % (2 * length)
    return rows, np.minimum(folded, 2 * length - 1 - folded)


@dataclass(frozen=True)
class Frames:
    """Overlapping windows whose squares sum to one: sine windows for ``overlap`` 2, Hann for 3."""

    hop: int
    overlap: int

    @property
    def length(self) -> int:
        return self.hop * self.overlap

    @cached_property
    def window(self) -> np.ndarray:
        shape = np.sin(np.pi * (np.arange(self.length) + 0.5) / self.length) ** (self.overlap - 1)
        return shape * np.sqrt(self.hop / (shape @ shape))

    def padding(self, first: int, rows: int) -> tuple[int, int]:
        """Return the rows to add at each end so that whole frames of the grid cover every row."""
        return self.length - self.hop + first % self.hop, self.length - self.hop + -(first + rows) % self.hop

    def split(self, padded: np.ndarray) -> np.ndarray:
        """Return a view, channel × frame × row."""
        return sliding_window_view(padded, self.length, axis=1)[:, :: self.hop]

    def spectra(self, frames: np.ndarray) -> np.ndarray:
        return np.fft.rfft(frames * self.window)

    def waves(self, spectra: np.ndarray) -> np.ndarray:
        """Return frames that, added up in their places, undo ``spectra``."""
        return np.fft.irfft(spectra, self.length) * self.window


def inner_spectra(x: np.ndarray, frames: Frames, hop: int) -> np.ndarray:
    """Return the spectra, channel × frame × bin, of frames inside ``x``. A short ``x`` is one short frame."""
    if x.shape[1] >= frames.length:
        return frames.spectra(sliding_window_view(x, frames.length, axis=1)[:, ::hop])
    window = np.interp(np.linspace(0, frames.length - 1, x.shape[1]), np.arange(frames.length), frames.window)
    window *= np.sqrt(frames.hop / (window @ window))
    return np.fft.rfft((x - x.mean(axis=1, keepdims=True)) * window, frames.length)[:, None]


def power(z: np.ndarray) -> np.ndarray:
    return z.real**2 + z.imag**2


def flattened(spectra: np.ndarray) -> np.ndarray:
    """Return the real and imaginary parts of all of a channel's values as one row."""
    return np.ascontiguousarray(spectra).reshape(len(spectra), -1).view(np.float64)


def steadied(covariance: np.ndarray, samples: float) -> np.ndarray:
    """Add a little to the diagonal, more for few samples, so that no direction seems silent by chance."""
    variances = covariance.diagonal().real
    share = 1e-4 + 0.02 * len(covariance) / max(samples, 1)
    return covariance + np.diag(share * np.maximum(variances, 1e-3 * np.median(variances)))


def slow_step(sfreq: float) -> int:
    """The rows behind each slow sample."""
    return max(round(sfreq / SLOW_RATE), 1)


def step_means(x: np.ndarray, first: int, step: int) -> np.ndarray:
    """Return the mean of each cell of a grid of ``step`` rows. The cells at the ends may be partial."""
    head = min(-first % step, x.shape[1])
    count = (x.shape[1] - head) // step
    tail = head + count * step
    whole = x[:, head:tail].reshape(len(x), count, step) @ np.full(step, 1 / step)
    ends = [part.mean(axis=1, keepdims=True) if part.size else part for part in (x[:, :head], x[:, tail:])]
    return np.hstack([ends[0], whole, ends[1]])


def stretched(values: np.ndarray, first: int, step: int, rows: int) -> np.ndarray:
    """Undo ``step_means`` by straight lines between the cells' centres."""
    padded = np.hstack([values[:, :1], values, values[:, -1:]])
    place = (np.arange(step) + 0.5) / step - 0.5
    weights = np.array([np.maximum(-place, 0), 1 - np.abs(place), np.maximum(place, 0)])
    triples = np.stack([padded[:, :-2], values, padded[:, 2:]], axis=-1)
    return (triples @ weights).reshape(len(values), -1)[:, first % step :][:, :rows]


def drift_reach(sfreq: float) -> int:
    return (DRIFT_REACH + 2) * DRIFT_STEP * slow_step(sfreq)


def remove_drift(x: np.ndarray, first: int, sfreq: float) -> None:
    """Subtract a running median in place. Unlike a high-pass filter, it leaves a blink's shape alone."""
    step = DRIFT_STEP * slow_step(sfreq)
    means = step_means(x, first, step)
    rows, mirror = mirrored(means.shape[1], DRIFT_REACH, DRIFT_REACH)
    padded = means[:, mirror]
    if means.shape[1] > 1:
        # A mirror would bend a steady drift back on itself.
        for end, near in ((rows < 0, means[:, : 2 * DRIFT_REACH]), (rows > 0, means[:, -2 * DRIFT_REACH :])):
            padded += np.median(np.diff(near), axis=1, keepdims=True) * ((rows - mirror) * end)
    windows = sliding_window_view(padded, 2 * DRIFT_REACH + 1, axis=1)
    for group in channel_groups(x):
        x[group] -= stretched(np.sort(windows[group])[..., DRIFT_REACH], first, step, x.shape[1])


def smoothed(x: np.ndarray, reach: int) -> np.ndarray:
    """Return the mean along the last axis under a Hann window that reaches this far each way."""
    from scipy.ndimage import correlate1d

    window = np.hanning(2 * reach + 3)[1:-1]
    return correlate1d(x, window / window.sum())


def widened(mask: np.ndarray, reach: int) -> np.ndarray:
    """Return the mask with every true run extended by ``reach`` each way."""
    return np.convolve(mask, np.ones(2 * reach + 1))[reach : reach + len(mask)] > 0


def spread_of(x: np.ndarray) -> np.ndarray:
    """Return each row's standard deviation about zero, as its median size implies for Gaussian noise."""
    return 1.4826 * np.median(np.abs(x), axis=-1)
