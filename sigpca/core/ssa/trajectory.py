"""The exact products of the trajectory matrix, from lag products that merge over blocks.

The trajectory matrix has a column for every window of every channel. It is never built.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...base.spans import Span, chop

# Transforms of this many values stay in the cache, which makes them three times as fast.
CACHED_VALUES = 2**16
# A piece is at least this many windows long, so that little of the work goes to its two ends.
PIECE_WINDOWS = 12


def cached_pieces(span: Span, width: int, window: int) -> list[Span]:
    """Cut some rows into the pieces that are quickest to transform."""
    return chop([span], max(CACHED_VALUES // width, PIECE_WINDOWS * window))


def _summed(rows: np.ndarray, lags: int, past: np.ndarray | None = None) -> np.ndarray:
    """Sum over time and channels: ``rows[t] * past[t - lag]``, by default their own past."""
    from scipy import fft

    size = fft.next_fast_len(max(len(rows), len(rows if past is None else past) + lags), real=True)
    spectra = fft.rfft(rows.T, size)
    if past is not None:
        return fft.irfft((spectra * fft.rfft(past.T, size).conj()).sum(axis=0), size)[: lags + 1]
    parts = np.ascontiguousarray(spectra).view(float)
    squares = np.einsum("ij,ij->j", parts, parts)
    return fft.irfft(squares[::2] + squares[1::2], size)[: lags + 1]


@dataclass(frozen=True, eq=False)
class Stretch:
    """What the windows of some consecutive rows need of them."""

    #: From lag 0 to one less than the window, summed over the channels.
    products: np.ndarray
    #: The first and the last rows, as many as there are lags above 0.
    head: np.ndarray
    tail: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, window: int) -> Stretch:
        lags = window - 1
        return cls(_summed(rows, lags), rows[:lags].copy(), rows[-lags:].copy())

    def merge(self, later: Stretch) -> Stretch:
        """Join this to the stretch that follows on from it."""
        lags = len(self.products) - 1
        across = _summed(np.concatenate([np.zeros_like(self.tail), later.head]), lags, self.tail)
        head = np.concatenate([self.head, later.head])[:lags]
        tail = np.concatenate([self.tail, later.tail])[-lags:]
        return Stretch(self.products + later.products + across, head, tail)


def trajectory_gram(stretches: Iterable[Stretch], window: int) -> np.ndarray:
    """Return the window × window products of the trajectory matrix. No stretch is shorter than the window."""
    gram = np.zeros((window, window))
    for stretch in stretches:
        gram[0] += stretch.products - _summed(stretch.tail, window - 1)
        # A step down a diagonal takes in one pair of rows at the stretch's end, and drops one at its start.
        ends = np.hstack([stretch.tail, stretch.head])
        gram[1:, 1:] += ends @ np.hstack([stretch.tail, -stretch.head]).T
    gram[:, 0] = gram[0]
    return sum_along_diagonals(gram)


def sum_along_diagonals(matrix: np.ndarray) -> np.ndarray:
    """Replace each entry, in place, by the sum of its diagonal down to it."""
    for row in range(1, len(matrix)):
        matrix[row, 1:] += matrix[row - 1, :-1]
    return matrix
