"""Data with more channels than samples, solved from its time × time Gram matrix."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Literal

import numpy as np

from ..base.errors import InputError
from ..base.spans import chop
from ..base.threads import parallel
from ..core.moments import MOST_OFFSET, rough_mean, within
from ..recording import Recording
from ..recording.source import Columns, as_slice
from .measured import SAFE_SQUARES, WithGram, in_range, safe_unit
from .sample import Fitted

# Wide data is held in memory as float64: this is 8 GB.
MOST_WIDE_VALUES = 2**30
# Wide data is worked on in strips of channels, of about this many values, which stay in the cache.
STRIP_VALUES = 2**20
# Wide data's loads lose orthogonality as the square of this share of the first singular value.
ORTHOGONAL_ABOVE = 1e-2


class Wide(WithGram):
    """The data in strips of channels: a centred copy, or the data itself where its means are small."""

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, recording: Recording, columns: np.ndarray, center: bool) -> None:
        self.count, self.means = recording.n_good, int(center)
        if self.count * len(columns) > MOST_WIDE_VALUES:
            raise InputError(
                f"Data with more channels than samples is fitted in memory, and this would need "
                f"{self.count * len(columns) * 8 / 1e9:.0f} GB. "
                "Check time_axis (--time-axis), or use fewer channels."
            )
        self.fitted = Fitted.of(recording)
        blocks = [block[:, as_slice(columns)] for block in recording.source.read_spans(recording.good_spans)]
        data = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        self.spans = chop([(0, data.shape[1])], max(STRIP_VALUES // self.count, self.count))
        #: The data, as long as the strips are views of it.
        self.uncopied: np.ndarray | None = None
        if self._take_as_it_is(data):
            return
        squares = self._centre(data)
        if not in_range(squares, self.mean, lambda: data):
            self.unit = safe_unit(recording, columns)
            squares = self._centre(data / self.unit)
        self.mean, self.norms = self.mean * self.unit, np.sqrt(squares) * self.unit

    def _take_as_it_is(self, data: np.ndarray) -> bool:
        """Try to do without a copy, by taking the means off the products."""
        usable = data.dtype == np.float64 and data.itemsize in data.strides
        if not usable or rough_mean(data[:: self.count // 32 + 1]) is not None:
            return False
        self.strips = [data[:, start:stop] for start, stop in self.spans]

        @np.errstate(over="ignore", invalid="ignore")
        def totals(strip: np.ndarray) -> np.ndarray:
            return np.array([np.ones(self.count) @ strip, np.einsum("ij,ij->j", strip, strip)])

        sums, squares = np.hstack(list(parallel(totals, self.strips)))
        self.mean = sums * (self.means / self.count)
        squares -= self.mean * sums
        if not within(squares, SAFE_SQUARES) or (self.mean * sums > MOST_OFFSET**2 * squares).any():
            return False
        self.uncopied, self.norms = data, np.sqrt(squares)
        return True

    def _centred(self, matrix: np.ndarray) -> np.ndarray:
        """Take the mean over time off each row, where the strips still have theirs."""
        return matrix if self.uncopied is None else matrix - self.means * matrix.mean(axis=1, keepdims=True)

    def _centre(self, data: np.ndarray) -> np.ndarray:
        self.uncopied = None
        self.mean, squares = np.empty((2, data.shape[1]))
        # One allocation, as the system hands out large ones much faster.
        memory = np.empty(data.size)
        order: Literal["C", "F"] = "F" if data.flags.f_contiguous else "C"
        self.strips = [
            memory[start * self.count : stop * self.count].reshape((self.count, -1), order=order)
            for start, stop in self.spans
        ]

        @np.errstate(over="ignore", invalid="ignore")
        def centre(index: int) -> None:
            strip, part = self.strips[index], slice(*self.spans[index])
            # About the first row first: a flat channel becomes exactly zero, and any large offset goes.
            first = data[0, part].astype(np.float64) * self.means
            np.subtract(data[:, part], first, out=strip)
            rest = np.dot(np.full(self.count, self.means / self.count), strip)
            strip -= rest
            self.mean[part], squares[part] = first + rest, np.einsum("ij,ij->j", strip, strip)

        list(parallel(centre, range(len(self.spans))))
        return squares

    def _total(self, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return reduce(iadd, parallel(work, self.strips))

    def gram(self, live: Columns, divisor: np.ndarray) -> np.ndarray:
        weights = np.where(self.norms > 0, self.unit / divisor, 0)
        self.weight = weights.max()
        if (weights[live] != self.weight).any():
            if self.uncopied is not None:
                self._centre(self.uncopied)
            for strip, (start, stop) in zip(self.strips, self.spans, strict=True):
                strip *= weights[start:stop] / self.weight
        return self._centred(self._centred(self._total(_outer)).T) * self.weight**2

    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        turn = self._centred(axes.T * self.weight)
        return self._total(lambda strip: _outer(turn @ strip))

    def components(self, live: Columns, divisor: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        values, axes = super().components(live, divisor, count)
        turn = self._centred(axes.T * self.weight)
        loads = np.hstack(list(parallel(lambda strip: turn @ strip, self.strips))).T[live]
        if len(values) and values[-1] < ORTHOGONAL_ABOVE * values[0]:
            return values, np.linalg.qr(loads)[0]
        return values, loads / np.linalg.norm(loads, axis=0)


def _outer(strip: np.ndarray) -> np.ndarray:
    # dot would copy a strip that is a view.
    return strip @ strip.T
