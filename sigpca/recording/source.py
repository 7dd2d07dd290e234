"""Where a recording's samples come from: memory, a file, a cluster or another source."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Literal, TypeVar

import numpy as np

from ..base.progress import track
from ..base.spans import Span, chop
from ..base.threads import is_alone, on_one_core, parallel, thread_count
from .stage import Columns, Stage

T = TypeVar("T")

# 8 MB of float64: long enough to hide the cost of a read, short enough for each thread to hold several.
BLOCK_VALUES = 2**20
# The longest block of an array in memory: short enough for Ctrl-C to act within a second.
VIEW_VALUES = 2**25
# A block of this many multiplications takes about 10 ms. With longer ones, a core that is shared with another
# program holds up the rest.
SHARED_WORK = 2**29
# Bytes. numpy asks Linux for pages of this size for arrays of at least two of them.
HUGE_PAGE = 2**21
# Under this many values, starting threads costs more than it saves.
THREADED_VALUES = 2**18
# For a product of over this many multiplications, OpenBLAS would start its own, with the same loss.
BLAS_WAKES = 2**18
# Products with all of an array take under a millisecond up to this many bytes times (shorter side + 24),
# where 24 stands for the cost of reading it. A sleeping thread takes too long to wake for that.
QUICK_WORK = 2**28
# The input values that a stage with margins works on at one time (64 MB), at several times their size.
HELD_VALUES = 2**23
# Dense, fast recordings need more, as their margins alone fill that. Past this, time is spent to save memory.
MOST_HELD_VALUES = 14 * 10**6
# A file of more values than this (128 MB of float64) stays on disk and is read block by block.
IN_MEMORY_VALUES = 2**24


def as_slice(columns: Columns | None) -> Columns:
    """Turn consecutive column numbers into a slice, which indexes without a copy."""
    if columns is None:
        return slice(None)
    if isinstance(columns, slice) or not len(columns):
        return columns
    first, last = int(columns[0]), int(columns[-1])
    consecutive = last - first + 1 == len(columns) and columns.tolist() == list(range(first, last + 1))
    return slice(first, last + 1) if consecutive else columns


def floating(dtype: np.dtype) -> np.dtype:
    """Return the type that results take: float32 for float32, and float64 for all else."""
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64)


def _allocate(shape: tuple[int, int], dtype: np.dtype, order: Literal["C", "F"]) -> np.ndarray:
    """Return an empty array on whole huge pages, if it is of the size where that halves the time to fill it.

    Otherwise its ends lie on small pages, which the system hands out one fault at a time.
    """
    size = shape[0] * shape[1] * dtype.itemsize
    if not 2 * HUGE_PAGE <= size <= 16 * HUGE_PAGE:
        return np.empty(shape, dtype, order=order)
    memory = np.empty(size + 2 * HUGE_PAGE, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % HUGE_PAGE, order=order)


class Source(ABC):
    """Samples that can be read by rows. A subclass sets ``shape`` and ``dtype`` and defines ``read``."""

    shape: tuple[int, int]
    dtype: np.dtype
    #: "F" where each channel's samples lie together, as in MNE and pandas. Results follow it.
    order: Literal["C", "F"] = "C"
    #: Whether the samples are held in memory. Results of such a source are computed at once.
    in_memory: bool = False
    #: Whether the samples are a Dask array's. Results of such a source are lazy Dask arrays.
    distributed: bool = False

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray:
        """Return these rows, time × channel, with NaN for gaps.

        Several threads may call this at once. The result may be a view: never write to it.
        """

    def read_into(self, start: int, stop: int, out: np.ndarray) -> None:
        """Put these rows into ``out``."""
        out[...] = self.read(start, stop)

    def read_spans(self, spans: Sequence[Span]) -> list[np.ndarray]:
        """Read several spans, together where that is cheaper."""
        return [self.read(start, stop) for start, stop in spans]

    def strided(self) -> bytes:
        """Return a few values from every channel and all along the time, if that is cheap."""
        return b""

    def quickly(self, work: Callable[..., T], *arguments: object) -> T:
        """Return ``work(*arguments)``, a few products with these samples, on as few threads as serve."""
        return work(*arguments)

    @property
    def block_rows(self) -> int:
        """The most rows to handle at a time."""
        rows, width = self.shape
        most = max(BLOCK_VALUES // max(width, 1), 16)
        if rows <= most and rows * width < THREADED_VALUES:
            return most
        # An even number of blocks, so that the last round does not leave a thread idle.
        return math.ceil(rows / (2 * math.ceil(rows / (2 * most))))

    def blocks(self, spans: Sequence[Span], label: str = "Reading") -> Iterator[tuple[int, np.ndarray]]:
        """Yield ``(first row, block)`` in order, reading a few blocks ahead."""
        pieces = chop(spans, self.block_rows)
        read = parallel(lambda piece: (piece[0], self.read(*piece)), pieces)
        return iter(track(read, len(pieces), label))

    def reduce(self, work: Callable[[np.ndarray], T], merge: Callable[[T, T], T], spans: Sequence[Span]) -> T:
        """Merge ``work(block)`` over the blocks of these spans, in order of time."""
        # Merging moments costs as much as a few hundred rows, whatever the width.
        return self._reduce(work, merge, chop(spans, max(self.block_rows, min(4 * self.shape[1], 2048))))

    def _reduce(self, work: Callable[[np.ndarray], T], merge: Callable[[T, T], T], pieces: list[Span]) -> T:
        parts = parallel(lambda piece: work(self.read(*piece)), pieces)
        return reduce(merge, track(parts, len(pieces), "Fitting"))

    def survey(
        self,
        work: Callable[[np.ndarray], T],
        merge: Callable[[T, T], T],
        spans: Sequence[Span],
        sample: Sequence[Span],
    ) -> tuple[T, list[np.ndarray]]:
        """Return ``reduce`` of the spans and the rows of ``sample``, in one pass where that is cheaper.

        ``work`` must copy no more than small pieces of its block, which may be long.
        """
        return self.reduce(work, merge, spans), self.read_spans(sample)

    def derived(self, stage: Stage, width: int, dtype: np.dtype) -> Source:
        """Return the source that a stage makes of this one."""
        return Derived(self, stage, width, dtype)

    def load(self) -> np.ndarray:
        """Return all rows as one array."""
        out = _allocate(self.shape, self.dtype, self.order)
        alone = is_alone() and out.size <= BLOCK_VALUES
        pieces = [] if alone else chop([(0, self.shape[0])], self.block_rows)
        if len(pieces) > 1:
            done = parallel(lambda piece: self.read_into(*piece, out[piece[0] : piece[1]]), pieces)
            for _ in track(done, len(pieces), "Computing"):
                pass
        elif out.size * min(self.shape) > BLAS_WAKES:
            on_one_core(self.read_into, 0, len(out), out)
        else:
            self.read_into(0, len(out), out)
        return out


class ArraySource(Source):
    """A time × channel array in memory, referred to and not copied."""

    in_memory = True

    def __init__(self, array: np.ndarray) -> None:
        # LAPACK and SciPy take no type longer than float64, which is what results are in anyway.
        self.array = array = array.astype(np.float64) if array.dtype.char == "g" else array
        self.shape, self.dtype = (array.shape[0], array.shape[1]), array.dtype
        self.order = "F" if abs(array.strides[0]) < abs(array.strides[1]) else "C"
        self.is_small = array.nbytes * (min(self.shape) + 24) <= QUICK_WORK

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.array[start:stop]

    def survey(
        self,
        work: Callable[[np.ndarray], T],
        merge: Callable[[T, T], T],
        spans: Sequence[Span],
        sample: Sequence[Span],
    ) -> tuple[T, list[np.ndarray]]:
        # Views cost no memory, so a few long blocks will do, and save most of the merging.
        if self.is_small and len(spans) == 1:
            return work(self.read(*spans[0])), self.read_spans(sample)
        threads = thread_count()
        blocks = max(self.array.size / VIEW_VALUES, self.array.size * self.shape[1] / SHARED_WORK)
        rows = math.ceil(self.shape[0] / (threads * math.ceil(blocks / threads)))
        return self._reduce(work, merge, chop(spans, max(rows, 4 * self.shape[1]))), self.read_spans(sample)

    def quickly(self, work: Callable[..., T], *arguments: object) -> T:
        alone = self.is_small and self.array.size * min(self.shape) > BLAS_WAKES
        return on_one_core(work, *arguments) if alone else work(*arguments)

    def read_spans(self, spans: Sequence[Span]) -> list[np.ndarray]:
        return [self.array[start:stop] for start, stop in spans]

    def strided(self) -> bytes:
        rows, width = self.shape
        spread = self.array[:: rows // 64 + 1, :: width // 33 + 1]
        return spread.tobytes() + self.array[rows // 3 :: rows // 3 + 1].tobytes()

    def load(self) -> np.ndarray:
        return self.array


class Derived(Source):
    """The result of a stage on another source."""

    def __init__(self, parent: Source, stage: Stage, width: int, dtype: np.dtype) -> None:
        self.parent, self.stage = parent, stage
        self.shape, self.dtype = (parent.shape[0], width), dtype
        self.order, self.in_memory = parent.order, parent.in_memory

    @property
    def block_rows(self) -> int:
        margin, width = self.stage.margin, self.shape[1]
        if not margin:
            return self.parent.block_rows
        # Both margins are computed twice; this keeps that waste under a third, where memory allows.
        wanted = max(self.parent.block_rows, 6 * margin)
        least = min(max(MOST_HELD_VALUES // width - 2 * margin, margin // 2), 2 * margin)
        return min(wanted, max(HELD_VALUES // 2 // width - 2 * margin, least, 1))

    def blocks(self, spans: Sequence[Span], label: str = "Reading") -> Iterator[tuple[int, np.ndarray]]:
        if not self.stage.margin:
            return super().blocks(spans, label)
        # Margins can be seconds long, so only so many blocks are computed together, to keep memory flat.
        pieces = chop(spans, self.block_rows)
        count = max(HELD_VALUES // ((self.block_rows + 2 * self.stage.margin) * self.shape[1]), 1)
        batches = (pieces[first : first + count] for first in range(0, len(pieces), count))
        read = (parallel(lambda piece: (piece[0], self.read(*piece)), batch) for batch in batches)
        return iter(track(chain.from_iterable(read), len(pieces), label))

    def read(self, start: int, stop: int) -> np.ndarray:
        out = np.empty((stop - start, self.shape[1]), self.dtype, order=self.order)
        self.read_into(start, stop, out)
        return out

    def read_into(self, start: int, stop: int, out: np.ndarray) -> None:
        first, last = max(start - self.stage.margin, 0), min(stop + self.stage.margin, self.shape[0])
        self.stage.run(self.parent.read(first, last), first, start, out)
