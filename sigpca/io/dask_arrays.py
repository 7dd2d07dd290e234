"""Dask arrays to and from a Recording. Fits are a tree of merges, and signals stay lazy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np

from ..base.progress import track
from ..base.spans import Span, split_at
from ..base.threads import on_one_core
from ..recording import ArraySource, Derived, Recording, Source
from ..recording.source import BLOCK_VALUES, floating
from ..recording.stage import Stage
from .arrays import check_array

T = TypeVar("T")

# Chunks of whole rows are kept as given between these sizes in values. Smaller ones drown in the
# scheduler's overhead, and larger ones (256 MB) strain a worker's memory.
CHUNK_VALUES = (2**15, 2**25)
# How many results one task merges.
FAN_IN = 8


def _reduce_chunk(
    job: tuple[Callable[..., T], Callable[[T, T], T]], chunk: np.ndarray, spans: list[Span]
) -> T:
    return on_one_core(lambda: ArraySource(chunk).reduce(*job, spans))


def _merge_parts(job: tuple[Callable[..., T], Callable[[T, T], T]], *parts: T) -> T:
    return reduce(job[1], parts)


def _cut(chunk: np.ndarray, spans: list[Span]) -> list[np.ndarray]:
    return [chunk[start:stop].copy() for start, stop in spans]


def _run_stage(
    chunk: np.ndarray,
    block_id: tuple[int, int],
    *,
    stage: Stage,
    edges: list[int],
    width: int,
    result: np.dtype,
) -> np.ndarray:
    start, stop = edges[block_id[0]], edges[block_id[0] + 1]
    out = np.empty((stop - start, width), result)
    first = max(start - stage.margin, 0)
    rows = Derived(ArraySource(chunk), stage, width, result).block_rows

    def run() -> None:
        for row in range(0, len(out), rows):
            stage.run(chunk, first, start + row, out[row : row + rows])

    on_one_core(run)
    return out


class DaskSource(Source):
    """A time × channel Dask array, in chunks of whole rows."""

    distributed = True

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.edges = [0, *accumulate(array.chunks[0])]

    @property
    def block_rows(self) -> int:
        return int(max(self.array.chunks[0]))

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.asarray(self.array[start:stop].compute())

    def load(self) -> np.ndarray:
        return self.read(0, self.shape[0])

    def blocks(self, spans: Sequence[Span], label: str = "Reading") -> Iterator[tuple[int, np.ndarray]]:
        by_chunk = self._by_chunk(spans)
        for index in track(by_chunk, len(by_chunk), label):
            chunk = ArraySource(self.read(self.edges[index], self.edges[index + 1]))
            for start, block in chunk.blocks(by_chunk[index]):
                yield self.edges[index] + start, block

    def read_spans(self, spans: Sequence[Span]) -> list[np.ndarray]:
        return self._joined(spans, dask.compute(*self._cuts(self._chunks(), spans)))

    def reduce(self, work: Callable[[np.ndarray], T], merge: Callable[[T, T], T], spans: Sequence[Span]) -> T:
        return self.survey(work, merge, spans, [])[0]

    def survey(
        self,
        work: Callable[[np.ndarray], T],
        merge: Callable[[T, T], T],
        spans: Sequence[Span],
        sample: Sequence[Span],
    ) -> tuple[T, list[np.ndarray]]:
        chunks, job = self._chunks(), dask.delayed((work, merge), traverse=False)
        parts = [dask.delayed(_reduce_chunk)(job, chunks[i], own) for i, own in self._by_chunk(spans).items()]
        while len(parts) > 1:
            parts = [
                dask.delayed(_merge_parts)(job, *parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)
            ]
        total, *cuts = dask.compute(parts[0], *self._cuts(chunks, sample))
        return total, self._joined(sample, cuts)

    def derived(self, stage: Stage, width: int, dtype: np.dtype) -> Source:
        array = wide = self.array
        if stage.margin and len(self.edges) > 2:
            if min(array.chunks[0]) < stage.margin:
                count = max(self.shape[0] // max(self.block_rows, stage.margin), 1)
                array = array.rechunk(
                    {0: tuple(np.diff(np.linspace(0, self.shape[0], count + 1, dtype=int)).tolist())}
                )
            depth = stage.margin if array.numblocks[0] > 1 else 0
            wide = da.overlap.overlap(array, {0: depth, 1: 0}, "none", allow_rechunk=False)
        run = partial(
            _run_stage, stage=stage, edges=[0, *accumulate(array.chunks[0])], width=width, result=dtype
        )
        meta = np.empty((0, 0), dtype)
        return DaskSource(wide.map_blocks(run, chunks=(array.chunks[0], (width,)), dtype=dtype, meta=meta))

    def _chunks(self) -> list[Any]:
        return list(self.array.to_delayed()[:, 0])

    def _by_chunk(self, spans: Sequence[Span]) -> dict[int, list[Span]]:
        """Sort spans into the chunks they touch, in each chunk's own rows."""
        found: dict[int, list[Span]] = {}
        for start, stop in split_at(spans, self.edges):
            index = int(np.searchsorted(self.edges, start, "right")) - 1
            found.setdefault(index, []).append((start - self.edges[index], stop - self.edges[index]))
        return found

    def _cuts(self, chunks: list[Any], spans: Sequence[Span]) -> list[Any]:
        return [dask.delayed(_cut)(chunks[index], own) for index, own in self._by_chunk(spans).items()]

    def _joined(self, spans: Sequence[Span], cuts: Sequence[list[np.ndarray]]) -> list[np.ndarray]:
        """Put sorted spans back together from their pieces in each chunk."""
        pieces = (piece for cut in cuts for piece in cut)
        return [np.concatenate([next(pieces) for _ in split_at([span], self.edges)]) for span in spans]


@dataclass(frozen=True)
class DaskOrigin:
    chunks: tuple[tuple[int, ...], ...]

    def restore(self, recording: Recording) -> Any:
        array = to_dask(recording.source)
        return (array.T if recording.time_axis else array).rechunk(self.chunks)


def to_dask(source: Source) -> Any:
    return source.array if isinstance(source, DaskSource) else da.from_array(source.load())


def from_dask(x: Any, time_axis: int | None) -> Recording:
    # This copies the recipe alone, which assignment and compute_chunk_sizes both change in place.
    x = x.copy()
    if np.isnan(x.shape).any():
        x.compute_chunk_sizes()
    axis = check_array(x.shape, x.dtype, time_axis)
    array = x.T if axis else x
    if isinstance(array._meta, np.ma.MaskedArray):
        array = da.ma.filled(array.astype(floating(array.dtype)), np.nan)
    rows, width = array.chunks[0], array.shape[1]
    usable = min(rows) > 0 and CHUNK_VALUES[0] <= max(rows) * width <= CHUNK_VALUES[1]
    array = array.rechunk((rows if usable else max(2 * BLOCK_VALUES // width, 1), width))
    return Recording(DaskSource(array), time_axis=axis, origin=DaskOrigin(x.chunks), wrapped=True)
