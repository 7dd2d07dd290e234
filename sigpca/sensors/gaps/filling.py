"""Run the groups over a recording, in tiles that do not depend on where its blocks are cut."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.threads import single_blas
from ...core.time import Grid
from ...core.time.tiles import tiles
from ...decomposition.signals import widened
from ...io.matching import ABSENT
from ...recording import Recording, Window
from ...recording.census import refuse_infinite
from ...recording.source import as_slice
from .estimates import Estimates
from .group import Group

#: Gives a value for each cell of the estimates' gaps.
Measure = Callable[[Group, Estimates], np.ndarray]


@dataclass(frozen=True)
class Tiling:
    """The rows of a tile, and the rows on each side that it is solved with."""

    length: int
    #: At least this many, and as many past the end of a gap that crosses the tile's edge ...
    context: int
    #: ... but at most this many.
    reach: int

    def needed(self, gaps: np.ndarray, own: slice) -> slice:
        """Return the rows that a tile is solved with, given the gaps of all within its reach."""
        before, after = (
            _rows_to_readings(beyond[:, edge]) + self.context
            for beyond, edge in (
                (gaps[: own.start][::-1], gaps[own.start]),
                (gaps[own.stop :], gaps[own.stop - 1]),
            )
        )
        return slice(max(own.start - before, 0), own.stop + after)


def _rows_to_readings(gaps: np.ndarray) -> int:
    """Return the rows that it takes to meet a reading in each channel that has one."""
    return int(gaps.argmin(axis=0).max()) if gaps.size else 0


@dataclass(frozen=True)
class _Kernel:
    groups: tuple[Group, ...]
    tiling: Tiling
    names: list[str]
    present: np.ndarray
    grid: Grid
    measure: Measure
    #: Whether observed cells are copied. If not, they are zero.
    copy: bool

    def __call__(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        refuse_infinite(block, [self.names[number] for number in np.flatnonzero(self.present)])
        out[...] = block[window.core] if self.copy else 0
        first, length = window.start + window.core.start, self.tiling.length
        parts = tiles((first, first + len(out)), window.segment, length, self.tiling.reach)
        for (start, stop), (low, high) in parts:
            wanted = np.isnan(block[start - window.start : stop - window.start])
            if not wanted.any():
                continue
            around = block[low - window.start : high - window.start]
            tile = start - (start - window.segment[0]) % length - low
            rows = self.tiling.needed(np.isnan(around), slice(tile, min(tile + length, len(around))))
            with single_blas():
                values = self._solved(around[rows], low + rows.start)
            own = slice(start - low - rows.start, stop - low - rows.start)
            np.copyto(out[start - first : stop - first], values[own], where=wanted, casting="same_kind")

    def _solved(self, block: np.ndarray, start: int) -> np.ndarray:
        """Return the measure in the gaps of a block, and anything elsewhere."""
        regular, rows = self.grid.spread(widened(block, self.present), start)
        gappy = np.zeros(len(self.present), bool)
        gappy[self.present] = np.isnan(block).any(axis=0)
        values = np.zeros(regular.shape)
        for group in self.groups:
            if gappy[group.channels].any():
                found = Estimates(group.models, regular[:, as_slice(group.channels)])
                values[found.gaps.rows, group.channels[found.gaps.channels]] = self.measure(group, found)
        return values[rows][:, as_slice(np.flatnonzero(self.present))]


def measured(
    recording: Recording,
    columns: np.ndarray,
    groups: tuple[Group, ...],
    tiling: Tiling,
    measure: Measure,
    copy: bool = False,
) -> Recording:
    """Return the recording with a measure in the gaps of these columns, and zeros or a copy elsewhere."""
    present = columns != ABSENT
    names = [recording.channels[column] for column in columns]
    grid = Grid.of(recording.clock, recording.sfreq, recording.breaks)
    kernel = _Kernel(groups, tiling, names, present, grid, measure, copy)
    margin = tiling.length + tiling.reach
    result = recording.transform(kernel, columns[present], margin=margin, fill=None if copy else 0)
    others = np.setdiff1d(np.arange(recording.shape[1]), columns)
    return result if copy or not len(others) else result.transform(_zeros, others, fill=0)


def _zeros(block: np.ndarray, window: Window, out: np.ndarray) -> None:
    out[...] = 0
