"""A few components of data that is large both ways, from products with the data itself."""

from functools import partial, reduce
from operator import iadd

import numpy as np

from ..base.spans import chop
from ..base.threads import parallel, thread_count, with_single_blas
from ..core import lanczos, solver
from ..core.moments import SINGLE_RANGE, Moments, rough_mean
from ..core.projection import SMALL_MEAN
from ..recording import ArraySource, Recording
from ..recording.source import VIEW_VALUES, Columns, as_slice
from .measured import Measured, in_range
from .sample import Fitted
from .stretches import equal_parts, measure_stretches

# Up to this many channels or samples the Gram matrix is cheap, and the suggested rank is judged from it.
# Very long data keeps it up to twice as many, as a sample of its rows would tell the rank much less well.
MOST_FOR_GRAM = 512
VERY_LONG = 50
# Making the Gram matrix takes as long as multiplying the data by a sixth as many vectors as it has rows.
GRAM_VECTORS = 1 / 6
# Distinct components take up to six passes, over the data or over that matrix.
USUAL_PASSES = 6
# Each piece of rows is used twice while it is in the cache (4 MB), but is long enough for BLAS to be quick.
PIECE_VALUES = 2**19
LEAST_PIECE_ROWS = 64


class NeedsGram(Exception):
    """The spectrum is too flat to iterate on, or the values need more care."""


def _gram_cost(samples: int, channels: int, count: int) -> float:
    """Return the time that the Gram matrix would take, in passes over the data."""
    short, long = sorted((samples, channels))
    return short * GRAM_VECTORS / lanczos.block_width(count) + USUAL_PASSES * short / long


def worth_iterating(recording: Recording, channels: int, count: int) -> bool:
    """Tell whether to try. Files and computed signals are read once, for the Gram matrix."""
    if channels <= MOST_FOR_GRAM or not isinstance(recording.source, ArraySource):
        return False
    short, long = sorted((recording.n_good, channels))
    large = short > MOST_FOR_GRAM * (2 if long >= VERY_LONG * short else 1)
    return large and _gram_cost(short, long, count) >= 1.5 * USUAL_PASSES


class Large(Measured):
    """Each channel's mean and norm. The data is neither copied nor multiplied by itself."""

    fitted: Fitted
    repeatable = True

    @np.errstate(all="ignore")
    def __init__(self, recording: Recording, columns: np.ndarray, center: bool, single: bool) -> None:
        self.fitted, self.count, self.means = Fitted.of(recording), recording.n_good, int(center)
        self.source, self.picked = recording.source, as_slice(columns)
        pieces = chop(recording.good_spans, max(PIECE_VALUES // len(columns), LEAST_PIECE_ROWS))
        teams = thread_count() * -(-self.count * len(columns) // (VIEW_VALUES * thread_count()))
        self.shares = [
            pieces[start:stop] for start, stop in chop([(0, len(pieces))], -(-len(pieces) // teams))
        ]

        self.rows = rows = self.fitted.rows[:: len(self.fitted.rows) // 64 + 1, self.picked].astype(
            np.float64
        )
        shift = rough_mean(rows) if center else None
        sums, squares = reduce(iadd, parallel(partial(self._sums, shift), self.shares))
        offset = sums / self.count * center
        self.mean, squares = offset if shift is None else shift + offset, squares - offset * sums
        if not in_range(squares, self.mean, lambda: rows):
            raise NeedsGram
        self.norms = np.sqrt(squares)
        safe = (squares == 0) | (squares > SINGLE_RANGE[0]) & (squares < SINGLE_RANGE[1])
        single = single and self.source.dtype == np.float32 and bool(safe.all())
        self.dtype: type = np.float32 if single else np.float64
        self.precision = 1e-7 if single else 1e-15
        # A small mean is taken off the products, which saves a copy of every piece.
        small = np.abs(self.mean) <= self.norms * (SMALL_MEAN / self.count**0.5)
        self.shift = None if small.all() else self.mean.astype(self.dtype)

    @np.errstate(all="ignore")
    def _sums(self, shift: np.ndarray | None, pieces: list[tuple[int, int]]) -> np.ndarray:
        totals = np.zeros((2, self.rows.shape[1]))
        for start, stop in chop(pieces, max(PIECE_VALUES // 8 // self.rows.shape[1], LEAST_PIECE_ROWS // 4)):
            piece = self.source.read(start, stop)[:, self.picked]
            piece = piece.astype(np.float64, copy=False) if shift is None else piece - shift
            totals[0] += np.ones(len(piece)) @ piece
            totals[1] += np.einsum("ij,ij->j", piece, piece)
        return totals

    def _product(self, vectors: np.ndarray, pieces: list[tuple[int, int]]) -> np.ndarray:
        """Return these rows' centred cross-products times the vectors, channel × k."""
        rest = self.mean if self.shift is None else self.mean - self.shift
        bias = (rest @ vectors).astype(self.dtype)
        total, sums = np.zeros(vectors.shape), np.zeros(len(bias))
        for start, stop in pieces:
            piece = self.source.read(start, stop)[:, self.picked]
            piece = piece.astype(self.dtype, copy=False) if self.shift is None else piece - self.shift
            scores = piece @ vectors - bias
            total += piece.T @ scores
            sums += scores.sum(axis=0)
        return total - np.outer(rest, sums)

    def blocks(self, count: int) -> list[Moments]:
        recording, work = self.fitted.recording, partial(Moments.of, columns=self.picked)
        return measure_stretches(recording, work, equal_parts(recording.good_spans, count), copies=False)

    def components(self, live: Columns, divisor: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        weights = np.where(self.norms > 0, 1 / divisor, 0)[:, None]

        def times(block: np.ndarray) -> np.ndarray:
            vectors: np.ndarray = np.ascontiguousarray(block.T * weights, self.dtype)
            return (reduce(iadd, parallel(partial(self._product, vectors), self.shares)) * weights).T

        # Iteration goes on while what is left of it is cheaper than the Gram matrix, and fits the space.
        passes = int(2 * _gram_cost(self.count, len(weights), count))
        passes = min(passes, len(weights) // 2 // lanczos.block_width(count))
        rows = (self.rows - self.mean) * weights.T
        found = with_single_blas(solver.axes_by_products, times, rows, count, passes, self.precision)
        if found is None:
            raise NeedsGram
        return found[0], found[1][live]
