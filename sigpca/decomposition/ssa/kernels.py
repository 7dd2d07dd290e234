"""What SSA does to each block of a recording: estimate its gaps, and make signals of components."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.ssa.filters import WindowFilter, interpolate, out_of_reach
from ...core.ssa.trajectory import cached_pieces
from ...core.time.tiles import tiles
from ...recording import Window
from ...recording.census import refuse_infinite

#: Gaps are solved for in tiles of this many windows, with one more on each side.
TILE_WINDOWS = 4


@dataclass(frozen=True, eq=False)
class Gaps:
    """Estimates the gaps of centred rows from some components, or without any by straight lines."""

    mean: np.ndarray
    #: Each channel's standard deviation, or 1 if it is flat.
    spread: np.ndarray
    window: int
    tile: int
    model: WindowFilter | None

    @property
    def margin(self) -> int:
        return self.tile + self.window

    def standardised(self, block: np.ndarray, where: Window, start: int, stop: int) -> np.ndarray:
        """Return the block's rows from ``start`` to ``stop`` standardised, with their gaps estimated."""
        rows = (block[start:stop] - self.mean) / self.spread
        first = where.start
        for own, around in tiles((first + start, first + stop), where.segment, self.tile, self.window):
            part = rows[own[0] - first - start : own[1] - first - start]
            if np.isnan(part).any():
                near = (block[around[0] - first : around[1] - first] - self.mean) / self.spread
                part[...] = self.filled(near)[own[0] - around[0] : own[1] - around[0]]
        return rows

    def filled(self, rows: np.ndarray) -> np.ndarray:
        if self.model is None or len(rows) < self.window:
            return interpolate(rows)
        return self.model.fill(rows)

    def __call__(self, block: np.ndarray, where: Window, out: np.ndarray) -> None:
        out[...] = (
            self.standardised(block, where, where.core.start, where.core.stop) * self.spread + self.mean
        )


@dataclass(frozen=True, eq=False)
class Signal:
    """The kernel for some components, with or without the mean, or for the data minus them."""

    gaps: Gaps
    components: WindowFilter
    with_mean: bool
    subtract: bool
    names: list[str]

    @property
    def margin(self) -> int:
        return self.gaps.margin + self.gaps.window

    def __call__(self, block: np.ndarray, where: Window, out: np.ndarray) -> None:
        whole = bool(np.isfinite(block.sum()))
        if not whole:
            refuse_infinite(block, self.names)
        span = first, _ = where.core.start, where.core.stop
        for start, stop in cached_pieces(span, block.shape[1], self.gaps.window) if whole else [span]:
            self._piece(
                block, where._replace(core=slice(start, stop)), out[start - first : stop - first], whole
            )

    def _piece(self, block: np.ndarray, where: Window, out: np.ndarray, whole: bool) -> None:
        window, core = self.gaps.window, where.core
        start, stop = max(core.start - window, 0), min(core.stop + window, len(block))
        own = slice(core.start - start, core.stop - start)
        if stop - start < window:
            part = self._short(block)[own] * self.gaps.spread
        else:
            sides = where.start + start == where.segment[0], where.start + stop == where.segment[1]
            if whole:
                part = self.components.average(block[start:stop] - self.gaps.mean, *sides)[own]
            else:
                rows = self.gaps.standardised(block, where, start, stop)
                part = self.components.average(rows, *sides)[own] * self.gaps.spread
        if not whole:
            part[out_of_reach(np.isnan(block[start:stop]), window)[own]] = np.nan
        if self.with_mean:
            part += self.gaps.mean
        out[...] = block[core] - part if self.subtract else part

    def _short(self, block: np.ndarray) -> np.ndarray:
        """Treat a stretch that is shorter than the window as the middle of one, with gaps around it."""
        before = (self.gaps.window - len(block)) // 2
        rows = np.full((self.gaps.window, block.shape[1]), np.nan)
        rows[before : before + len(block)] = (block - self.gaps.mean) / self.gaps.spread
        return self.components.average(self.gaps.filled(rows))[before:]
