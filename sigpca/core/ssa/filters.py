"""Turn components back into a signal by diagonal averaging, and estimate gaps from them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..time.line import Gaps
from .trajectory import sum_along_diagonals

# Gaps are solved for until the equations hold to this share of their size, or for this many steps.
TOLERANCE = 1e-7
MOST_STEPS = 200


def convolve(rows: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return the columns of ``rows`` through symmetric ``taps``, with zeros beyond both ends."""
    from scipy import fft

    reach = len(taps) // 2
    size = fft.next_fast_len(len(rows) + reach, real=True)
    size = max(size, fft.next_fast_len(len(taps), real=True))
    spectra = fft.rfft(rows.T, size)
    spectra *= fft.rfft(taps, size)
    return fft.irfft(spectra, size, overwrite_x=True)[:, reach : reach + len(rows)].T


@dataclass(frozen=True, eq=False)
class WindowFilter:
    """Projects every window on some vectors, and averages the windows that hold each row.

    Away from a stretch's ends this is a convolution. Within a window of them, it is one matrix product.
    """

    #: Window × k. Orthonormal for a projection; shorter columns shrink their component.
    vectors: np.ndarray

    @cached_property
    def _sums(self) -> np.ndarray:
        return sum_along_diagonals(self.vectors @ self.vectors.T)

    def counts(self, length: int) -> np.ndarray:
        """Return how many windows hold each row of a stretch this long, as a column."""
        window, rows = len(self.vectors), np.arange(1.0, length + 1)
        return np.minimum(np.minimum(rows, rows[::-1]), min(window, length - window + 1))[:, None]

    def total(self, rows: np.ndarray, starts: bool = True, ends: bool = True) -> np.ndarray:
        """Return the sum over windows. It is left wrong near a side where the stretch goes on."""
        lags = len(self.vectors) - 1
        taps = np.concatenate([self._sums[-1], self._sums[-1, -2::-1]])
        total = convolve(rows, taps)
        # The convolution also counts the windows that hang over each end.
        if starts:
            total[:lags] += self._sums[:-1, :-1] @ rows[:lags] - convolve(rows[:lags], taps)
        if ends:
            total[-lags:] -= self._sums[:-1, :-1] @ rows[-lags:]
        return total

    def average(self, rows: np.ndarray, starts: bool = True, ends: bool = True) -> np.ndarray:
        """Return the signal that these components make of a stretch, which is at least a window long."""
        total = self.total(rows, starts, ends)
        total /= self.counts(len(rows))
        return total

    def fill(self, rows: np.ndarray) -> np.ndarray:
        """Return a stretch with each NaN replaced by the value that ``average`` would give it back.

        This is where iterative SSA gap filling ends (Kondrashov and Ghil), reached by conjugate gradients.
        """
        gaps = np.isnan(rows)
        filled = np.where(gaps, 0, rows)
        columns = np.flatnonzero(gaps.any(axis=0))
        if not len(columns):
            return filled
        gaps, counts = gaps[:, columns], self.counts(len(rows))
        left = self.total(filled[:, columns]) * gaps
        values, step = np.zeros(left.shape), left / counts
        size = (left * step).sum(axis=0)
        enough = TOLERANCE**2 * size
        for _ in range(MOST_STEPS):
            open_ = size > enough
            if not open_.any():
                break
            change = (step * counts - self.total(step)) * gaps
            length = np.divide(size, (step * change).sum(axis=0), out=np.zeros(len(size)), where=open_)
            values += length * step
            left -= length * change
            size, before = (left**2 / counts).sum(axis=0), size
            step = left / counts + step * np.divide(size, before, out=np.zeros(len(size)), where=open_)
        filled[:, columns] += values
        return filled

    def bridge(self, rows: np.ndarray) -> np.ndarray:
        """Return a stretch whose gaps hold these components, plus straight lines across what they leave.

        Either alone would give a regular pattern of gaps a line in the spectrum.
        """
        part = self.average(self.fill(rows)) if len(rows) >= len(self.vectors) else 0
        return part + interpolate(rows - part)


def interpolate(rows: np.ndarray) -> np.ndarray:
    """Return centred rows with straight lines across their gaps, and zero where a column has nothing."""
    return Gaps(np.isnan(rows)).bridged(rows)


def out_of_reach(gaps: np.ndarray, window: int) -> np.ndarray:
    """Return the gaps that share no window with an observed value of their column."""
    seen = np.pad(np.cumsum(~gaps, axis=0), ((1, 0), (0, 0)))
    rows = np.arange(len(gaps))
    return seen[np.minimum(rows + window, len(gaps))] == seen[np.maximum(rows - window + 1, 0)]
