"""Make rows fit to filter: the model of time fills their gaps, their stuck stretches and their spikes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.time.line import straight_line
from ...core.time.tiles import tiles
from .outliers import OutlierTest, fill_near

# A sensor that changes in most rows repeats one value this many times only if it is stuck or saturated.
STUCK_ROWS = 32
# A value this many times the noise, such as a fill code of 1e37, would leave no digits if subtracted.
ABSURD = 1e11


def stuck_cells(block: np.ndarray, least: int = STUCK_ROWS) -> np.ndarray | None:
    """Mark the runs of at least this many equal values. Return None if there are none."""
    # Every such run holds two rows of this coarse grid.
    coarse = block[:: least // 4]
    columns = np.flatnonzero((coarse[:-3] == coarse[3:]).any(axis=0))
    if not len(columns):
        return None
    values = block.T[columns]
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = values[:, 1:] != values[:, :-1]
    lengths = np.diff(np.flatnonzero(starts), append=starts.size)
    if lengths.max() < least:
        return None
    stuck = np.zeros(block.shape, bool)
    stuck[:, columns] = np.repeat(lengths >= least, lengths).reshape(values.shape).T
    return stuck


class Repaired(NamedTuple):
    """The cells that were replaced. Each is None where there are none."""

    missing: np.ndarray | None
    spikes: np.ndarray | None
    #: Cells that are no use to the filter, but are returned as they came.
    held: np.ndarray | None


def union(*masks: np.ndarray | None) -> np.ndarray | None:
    """Return the cells in any of these masks, or None if there are none."""
    given = [mask for mask in masks if mask is not None and mask.any()]
    return np.logical_or.reduce(given) if given else None


@dataclass(frozen=True, eq=False)
class Repair:
    """A model of time and its test for spikes, for each group of neighbouring channels."""

    groups: tuple[OutlierTest, ...]
    #: Per channel: whether a run of ``stuck_rows`` equal values is a fault, and whether gaps get a value.
    lively: np.ndarray
    fillable: np.ndarray
    stuck_rows: int
    #: Gaps are filled in tiles of this many rows, with a quarter as many on each side. 0: row by row.
    tile: int

    @property
    def margin(self) -> int:
        """The rows that a call needs on each side, if the rows are in order."""
        return self.stuck_rows + 2 * (self.tile + self.tile // 4) + self.spike_margin

    @property
    def spike_margin(self) -> int:
        return max(test.margin for test in self.groups)

    @property
    def repairs_spikes(self) -> bool:
        return any(np.isfinite(test.limits).any() for test in self.groups)

    @property
    def fills_blank_rows(self) -> bool:
        return any(test.model.lags for test in self.groups)

    def __iter__(self) -> Iterator[tuple[slice, OutlierTest]]:
        start = 0
        for test in self.groups:
            yield slice(start, start := start + len(test.limits)), test

    def filled(self, missing: np.ndarray) -> np.ndarray:
        """Return which of these missing cells get a value."""
        return missing & self.fillable & (self.fills_blank_rows or ~missing.all(axis=1, keepdims=True))

    def _fill(self, white: np.ndarray, holes: np.ndarray, place: int) -> None:
        """Fill the holes in place. The block starts at row ``place`` of its stretch."""
        whole = (0, len(white))
        spans = (
            tiles(whole, (-place, len(white)), self.tile, self.tile // 4) if self.tile else [(whole, whole)]
        )
        for (start, stop), (first, last) in spans:
            first = max(first, 0)
            if not holes[start:stop].any():
                continue
            part, cells = white[first:last].astype(np.float64), holes[first:last]
            for columns, test in self:
                fill_near(test.model, part[:, columns], cells[:, columns])
            if self.tile and (unknown := cells & ~self.filled(cells)).any():
                # These stay missing, and only have to leave their neighbours undisturbed.
                line = straight_line(np.where(unknown, np.nan, part))
                np.copyto(part, line, where=~np.isnan(line))
            np.copyto(white[start:stop], part[start - first : stop - first], where=holes[start:stop])

    def _spikes(self, white: np.ndarray, holes: np.ndarray | None, wanted: slice) -> np.ndarray | None:
        reach = self.spike_margin if holes is None else self.margin
        near, spikes = slice(max(wanted.start - reach, 0), wanted.stop + reach), None
        for columns, test in self:
            cells = test.find(white[near, columns], None if holes is None else holes[near, columns])
            if len(cells[0]):
                spikes = np.zeros(white.shape, bool) if spikes is None else spikes
                spikes[near, columns][cells] = True
        return spikes

    def __call__(self, white: np.ndarray, wanted: slice, place: int = 0) -> Repaired:
        """Repair at least the ``wanted`` rows, in place. The values are near the noise in size, or NaN."""
        missing = absurd = stuck = None
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.vdot(white, white) < ABSURD**2:
                missing, absurd = union(np.isnan(white)), union(np.abs(white) > ABSURD)
        if self.tile and (stuck := stuck_cells(white, self.stuck_rows)) is not None:
            stuck &= self.lively
        if (holes := union(missing, stuck, absurd)) is not None:
            self._fill(white, holes, place)
        if (spikes := self._spikes(white, holes, wanted)) is not None:
            # A spike has spoilt what was filled in beside it.
            self._fill(white, spikes if holes is None else spikes | holes, place)
        if self.repairs_spikes:
            return Repaired(missing, union(spikes, absurd), union(stuck))
        return Repaired(missing, None, union(stuck, absurd))
