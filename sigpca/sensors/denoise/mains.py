"""Take mains hum from sensors that may have gaps, fill codes and stuck stretches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core import mains
from ...core.spread import robust_spread
from ...core.time.line import straight_line
from .repair import STUCK_ROWS, stuck_cells

# A value this many spreads from the median is a fill code, and would ring through the frames around it.
WILD = 1e4


@dataclass(frozen=True, eq=False)
class Mains:
    """The lines of hum in ``(x - centre) / size``."""

    lines: tuple[mains.Line, ...]
    sfreq: float
    centre: np.ndarray
    size: np.ndarray
    wild: float = WILD
    stuck_rows: int = STUCK_ROWS
    #: The width of each notch of a live filter, in Hz: hum settles in a third of a second.
    notch_hz: float = 2.0

    @classmethod
    def of(cls, sample: np.ndarray, cuts: np.ndarray, sfreq: float) -> Mains | None:
        """Find the hum in a sample that splits into unbroken pieces at ``cuts``. None if there is none."""
        size = robust_spread(sample, center=True)
        blank = cls(
            (), sfreq, np.nanmedian(sample, axis=0), np.where(size > 0, size, np.nanstd(sample, axis=0))
        )
        pieces = [blank._bridged(piece)[0] for piece in np.split(sample, cuts) if len(piece) > sfreq / 4]
        lines = mains.find_lines(pieces, sfreq) if pieces else ()
        return cls(lines, sfreq, blank.centre, blank.size) if lines else None

    @property
    def margin(self) -> int:
        return mains.margin(self.lines, self.sfreq) + self.stuck_rows

    def _bridged(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows standardised, with lines across the cells that hold no hum, and those cells."""
        with np.errstate(over="ignore"):
            z = (block - self.centre) / self.size
        silent = ~(np.abs(z) < self.wild)
        if (stuck := stuck_cells(block, self.stuck_rows)) is not None:
            silent |= stuck
        return np.nan_to_num(straight_line(np.where(silent, np.nan, z))) if silent.any() else z, silent

    def __call__(self, block: np.ndarray, place: int) -> np.ndarray:
        """Return the block without its hum. It starts at row ``place`` of an unbroken stretch."""
        z, silent = self._bridged(block)
        return block - np.where(silent, 0, mains.hum(self.lines, z, self.sfreq, place) * self.size)
