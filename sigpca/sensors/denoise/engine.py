"""What a denoiser does to one block of the channels that it works on: repair, filter, and hold in range."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.stft import mirrored
from ...core.time import Bounds, Grid
from ...recording import Window
from ...recording.census import refuse_infinite
from .band_filter import BandFilter
from .envelope import Envelope, rest
from .mains import Mains
from .patches import PatchFilter
from .repair import Repair, Repaired, union
from .row_filter import RowFilter
from .rows import cached_pieces
from .wavelets import WaveletFilter


class Regular(NamedTuple):
    """A block with blank rows put in where the clock skips some."""

    block: np.ndarray
    core: slice
    #: The rows of the core that are real.
    real: np.ndarray | slice
    #: The block's first row, counted in its unbroken stretch, and that stretch's length.
    place: int
    length: int

    @classmethod
    def of(cls, block: np.ndarray, window: Window, grid: Grid) -> Regular:
        regular, steps = grid.spread(block, window.start)
        first, last = window.segment
        place, end = (
            row - first + int(grid.absent[slice(*np.searchsorted(grid.rows, [first, row], "right"))].sum())
            for row in (window.start, last - 1)
        )
        if isinstance(steps, slice):
            return cls(regular, window.core, steps, place, end + 1)
        own = steps[window.core]
        return cls(regular, slice(own[0], own[-1] + 1), own - own[0], place, end + 1)


@dataclass(frozen=True, eq=False)
class Engine:
    """One of ``bands``, ``patches`` and ``rows`` filters the data; with none, it is only repaired."""

    names: tuple[str, ...]
    #: The repair and the filters over time work on ``(x - mean) / unit``. The unit is of the noise's size.
    mean: np.ndarray
    unit: np.ndarray
    repair: Repair
    #: The floors and ceilings that the channels rest on, in their own units.
    bounds: Bounds
    envelope: Envelope | None = None
    bands: BandFilter | None = None
    wavelets: WaveletFilter | None = None
    patches: PatchFilter | None = None
    rows: RowFilter | None = None
    mains: Mains | None = None
    #: Blocks within this many units of the mean are filtered in single precision, which is twice as fast.
    single: float = 0.0
    #: The channels that are repaired but not filtered, since nothing tells their signal from noise.
    unfiltered: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def in_time(self) -> bool:
        """Whether a row's result depends on the rows around it."""
        return self.bands is not None or self.patches is not None

    @property
    def margin(self) -> int | None:
        before = 0 if self.mains is None else self.mains.margin
        return before + self._filter_margin + self.repair.margin if self.in_time else before or None

    @property
    def _filter_margin(self) -> int:
        return sum(part.margin for part in (self.bands, self.wavelets, self.patches) if part is not None)

    @property
    def noise(self) -> np.ndarray:
        """Each channel's noise, as a standard deviation in its own unit."""
        return self.unit if self.patches is None else self.unit * self.patches.noise

    @property
    def n_components(self) -> int:
        kept = self.bands.subspace if self.bands else self.rows.loads if self.rows else None
        return len(self.names) * self.in_time if kept is None else kept.shape[1]

    @np.errstate(over="ignore")
    def whitened(self, block: np.ndarray, single: float = 0) -> np.ndarray:
        """Return the rows centred and over the unit: in float32 if none is larger than ``single``."""
        white = np.empty(block.shape, np.float32 if single else np.float64)
        for rows, (mean, unit) in cached_pieces(block, (self.mean, self.unit)):
            np.divide(block[rows] - mean, unit, out=white[rows], casting="same_kind")
            if single and np.fmax.reduce(np.abs(white[rows]), axis=None) > single:
                return self.whitened(block)
        return white

    def _repaired(self, block: np.ndarray, wanted: slice, place: int = 0) -> tuple[np.ndarray, Repaired]:
        white = self.whitened(block, self.single)
        cells = self.repair(white, wanted, place)
        if cells.spikes is not None or cells.held is not None:
            refuse_infinite(block, list(self.names))
        return white, cells

    def denoise(self, block: np.ndarray, window: Window, grid: Grid, out: np.ndarray) -> None:
        """Put the result for ``block[window.core]`` into ``out``."""
        if not self.in_time:
            self.by_rows(self._plain(block, window), out)
            return
        regular, core, picked, place, length = self._regular(block, window, grid)
        wanted = slice(core.start - self._filter_margin, core.stop + self._filter_margin)
        white, cells = self._repaired(regular, wanted, place)
        removed = self.removed(white, core, place, length)
        self._hold(removed, white, core, cells)
        removed[:, self.unfiltered] = 0
        result = out if isinstance(picked, slice) else np.empty(removed.shape, out.dtype)
        for rows, (unit,) in cached_pieces(removed, (self.unit,)):
            np.subtract(regular[core][rows], removed[rows] * unit, out=result[rows], casting="same_kind")
        missing, spikes, held = (None if mask is None else mask[core] for mask in cells)
        if (replaced := union(missing, spikes)) is not None:
            cell = np.divmod(np.flatnonzero(replaced), replaced.shape[1])
            result[cell] = (white[core][cell] - removed[cell]) * self.unit[cell[1]] + self.mean[cell[1]]
        rest(self.bounds, result, self._readings(regular, cells.spikes), core)
        self._restore(result, regular[core], missing, held)
        if result is not out:
            out[...] = result[picked]

    def spikes(self, block: np.ndarray, window: Window, grid: Grid) -> np.ndarray:
        """Mark the cells of ``block[window.core]`` that ``denoise`` replaces as spikes."""
        found = np.zeros(block[window.core].shape, bool)
        if self.in_time:
            regular, core, picked, place, _ = self._regular(block, window, grid)
            cells = self._repaired(regular, core, place)[1]
            if cells.spikes is not None:
                found[...] = (cells.spikes if cells.held is None else cells.spikes & ~cells.held)[core][
                    picked
                ]
        elif len(odd := self._screened(block := self._plain(block, window), np.empty(block.shape))):
            spikes = self._repaired(block[odd], slice(0, len(odd)))[1].spikes
            found[odd] = False if spikes is None else spikes & ~self._on_bounds(block[odd])
        return found

    def _plain(self, block: np.ndarray, window: Window) -> np.ndarray:
        """Return the block's core, without hum."""
        place = window.start - window.segment[0]
        return (block if self.mains is None else self.mains(block, place))[window.core]

    def _regular(self, block: np.ndarray, window: Window, grid: Grid) -> Regular:
        regular = Regular.of(block, window, grid)
        return (
            regular
            if self.mains is None
            else regular._replace(block=self.mains(regular.block, regular.place))
        )

    def removed(self, white: np.ndarray, core: slice, place: int, length: int) -> np.ndarray:
        """Return the noise in ``white[core]``. The rows start at ``place`` in a stretch of this length."""
        if self.patches is not None:
            return self.patches.removed(white, core, place)
        assert self.bands is not None
        reach = 0 if self.wavelets is None else self.wavelets.margin
        wide = slice(max(core.start - reach, 0), min(core.stop + reach, len(white)))
        removed = self.bands.removed(white, wide, place, length)
        if self.wavelets is not None:
            self.wavelets.sharpen(
                white[wide], removed[wide], slice(core.start - wide.start, core.stop - wide.start)
            )
        return removed[core]

    def _readings(self, block: np.ndarray, spikes: np.ndarray | None) -> np.ndarray:
        """Return the block without its spikes, as far as floors and ceilings need that."""
        bounded = np.isfinite([self.bounds.low, self.bounds.high]).any()
        return np.where(spikes, np.nan, block) if bounded and spikes is not None else block

    def _hold(self, removed: np.ndarray, white: np.ndarray, core: slice, cells: Repaired) -> None:
        """Clip what is removed from the core, so that no reading moves to where none near it has been."""
        assert self.envelope is not None
        start, stop = core.start - self.envelope.reach, core.stop + self.envelope.reach
        seen, free = mirrored(white, start, stop), np.zeros(0, int)
        if (unseen := union(*cells)) is not None:
            seen = np.where(mirrored(unseen, start, stop), np.nan, seen)
            bound = False if cells.spikes is None else cells.spikes[core] & self.envelope.smooth
            free = np.flatnonzero(unseen[core] ^ bound)
        before = removed.flat[free]
        self.envelope.hold(removed, white[core], seen)
        removed.flat[free] = before

    def _restore(
        self, result: np.ndarray, block: np.ndarray, missing: np.ndarray | None, held: np.ndarray | None
    ) -> None:
        """Put back the cells that are returned as they came, and the gaps that stay."""
        if held is not None:
            np.copyto(result, block, where=held)
        if missing is not None:
            result[missing & ~self.repair.filled(missing)] = np.nan

    def _screened(self, block: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Filter the plain rows into ``out``, and return the others."""
        if self.rows is not None:
            odd = self.rows.screened(block, out)
            out[:, self.unfiltered] = block[:, self.unfiltered]
            return odd
        out[...] = block
        return np.flatnonzero(~np.isfinite(block).all(axis=1))

    def by_rows(self, block: np.ndarray, out: np.ndarray) -> None:
        """Put the result for rows without hum into ``out``, each from its own row alone."""
        if len(odd := self._screened(block, out)):
            part = block[odd]
            white, (missing, spikes, held) = self._repaired(part, slice(0, len(odd)))
            if (replaced := union(missing, spikes, held)) is not None:
                part = np.where(replaced, white * self.unit + self.mean, part)
            clean = part if self.rows is None else self.rows(part)
            clean[:, self.unfiltered] = part[:, self.unfiltered]
            self._restore(clean, block[odd], missing, held)
            out[odd] = clean
        if np.isfinite([self.bounds.low, self.bounds.high]).any():
            out[...] = np.where(self._on_bounds(block), block, self.bounds.clip(out, block))

    def _on_bounds(self, block: np.ndarray) -> np.ndarray:
        return (block == self.bounds.low) | (block == self.bounds.high)
