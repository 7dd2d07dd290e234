"""Take blocks to scores and back, in cache-sized pieces and straight into the output."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .basis import Basis
from .moments import piece_rows, shifter

# A mean within this many standard deviations of zero costs under a digit if it is taken off afterwards.
SMALL_MEAN = 4


@dataclass(frozen=True, eq=False)
class Projection:
    """``data_weight * x + (scores * gains) @ loads.T * scale + mean_weight * mean``, or the scores alone.

    Truncation, removal and residuals differ only in these weights.
    """

    #: Taken off before multiplying. None where the mean is too small to cost precision.
    shift: np.ndarray | None
    filters: np.ndarray
    #: The scores of what is left of the mean.
    bias: np.ndarray
    #: Scores and a column of ones to data. None to return the scores.
    back: np.ndarray | None
    data_weight: int
    #: Given a piece whose scores are not finite, returns it with its gaps filled, or raises.
    mend: Callable[[np.ndarray], np.ndarray] | None

    @classmethod
    def of(
        cls,
        basis: Basis,
        dtype: np.dtype,
        *,
        gains: np.ndarray | float | None = None,
        data_weight: int = 0,
        mean_weight: int = 0,
        small_mean: bool = False,
        mend: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Projection:
        shift = None if small_mean else basis.mean.astype(dtype)
        filters = basis.filters / basis.scale[:, None]
        bias = (basis.mean if shift is None else basis.mean - shift) @ filters
        back = None
        if gains is not None:
            back = np.empty((len(bias) + 1, len(filters)), dtype)
            back[:-1] = loads = (basis.loads * gains).T * basis.scale
            back[-1] = mean_weight * basis.mean - bias @ loads
        return cls(shift, filters.astype(dtype, copy=False), bias, back, data_weight, mend)

    @np.errstate(invalid="ignore", over="ignore")
    def __call__(self, block: np.ndarray, out: np.ndarray) -> None:
        width, count = self.filters.shape
        copied = self.shift is not None or block.dtype != self.filters.dtype or 4 * count > 3 * width
        # The output is large anyway, so pieces are as long as the cache allows.
        rows = piece_rows(block, width, self.filters.itemsize, copied, pieces=1)
        # BLAS fills a few long columns a third faster than many short rows.
        scores = np.empty((rows, count + 1), self.filters.dtype, order="F")
        scores[:, count] = 1
        shifted = np.asarray if self.shift is None else shifter(block, self.shift, rows, pieces=1)
        for start in range(0, len(block), rows):
            piece, target = block[start : start + rows], out[start : start + rows]
            own = scores[: len(piece)]
            self._score(shifted(piece), own[:, :count])
            # A gap or an inf anywhere in a row reaches all of the row's scores, and so their sum.
            if self.mend is not None and not math.isfinite(own[:, 0].dot(own[:, count])):
                self._score(shifted(self.mend(piece)), own[:, :count])
            if self.back is None:
                np.subtract(own[:, :count], self.bias, out=target, casting="same_kind")
            else:
                np.matmul(own, self.back, out=target)
                if self.data_weight:
                    target += piece

    def _score(self, piece: np.ndarray, out: np.ndarray) -> None:
        np.matmul(piece.astype(out.dtype, copy=False), self.filters, out=out)
