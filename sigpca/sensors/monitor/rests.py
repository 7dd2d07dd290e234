"""How long a sensor may hold one value, or give none, before it counts as frozen or silent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A run may be this many times the longest in the baseline. The longest of a second, equal stretch of a real
# log came to 1.9 times that of the first.
LONGER = 2.5
# The rows at which a run of equal values, or of gaps, becomes an alarm at the earliest.
LEAST_FROZEN = 20
LEAST_SILENT = 100
# A sensor that may rest for longer than this is not watched for it: each verdict looks that far back.
MOST_ROWS = 4096


def _lengths(continues: np.ndarray) -> np.ndarray:
    """Return how many rows in a row, up to and with each, are true."""
    rows = np.arange(1, len(continues) + 1, dtype=np.int32)[:, None]
    return rows - np.maximum.accumulate(np.where(continues, 0, rows), axis=0)


def _repeats(x: np.ndarray) -> np.ndarray:
    """Return the length of the run of equal values that each cell ends."""
    return _lengths(np.diff(x, axis=0, prepend=np.nan) == 0) + 1


def _may_repeat(x: np.ndarray, length: int) -> np.ndarray:
    """Return the sensors that could have a run of this length. It would hold two rows of a coarse grid."""
    grid = x[:: length // 2]
    return np.flatnonzero((grid[1:] == grid[:-1]).any(axis=0))


def _limits(longest: np.ndarray, least: int) -> np.ndarray:
    rows = np.maximum(np.ceil(LONGER * longest).astype(int), least)
    return np.where(rows <= MOST_ROWS, rows, 0)


@dataclass(frozen=True, eq=False)
class Rests:
    #: Per sensor: the rows of one value, and of none, that make an alarm. 0 where no number does.
    frozen: np.ndarray
    silent: np.ndarray
    #: 2 × sensor: a floor and a ceiling that it may rest on for any time, as a light meter does. Else NaN.
    bounds: np.ndarray

    @staticmethod
    def of(pieces: Sequence[np.ndarray]) -> Rests:
        """Measure unbroken pieces of a baseline, in the data's units and with their gaps."""
        width = pieces[0].shape[1]
        x = np.concatenate([part for piece in pieces for part in (piece, np.full((1, width), np.inf))])
        longest, bounds = np.zeros(width), np.full((2, width), np.nan)
        columns = _may_repeat(x, int(LEAST_FROZEN / LONGER))
        values = np.where(np.isinf(x[:, columns]), np.nan, x[:, columns])
        runs = _repeats(values)
        for bound, extreme in zip(bounds, (np.fmin.reduce(values), np.fmax.reduce(values)), strict=True):
            rests = (runs * (values == extreme)).max(axis=0) >= LEAST_FROZEN
            bound[columns[rests]] = extreme[rests]
        longest[columns] = (runs * (values != bounds[0, columns]) * (values != bounds[1, columns])).max(
            axis=0
        )
        # A flat sensor has rested all along.
        longest[columns[bounds[0, columns] == bounds[1, columns]]] = MOST_ROWS
        gaps = np.isnan(x)
        silences = _lengths(gaps).max(axis=0) if gaps.any() else np.zeros(width)
        return Rests(_limits(longest, LEAST_FROZEN), _limits(silences, LEAST_SILENT), bounds)

    @property
    def reach(self) -> int:
        """How many earlier rows a verdict needs."""
        return int(max(self.frozen.max(), self.silent.max(), 1)) - 1

    def too_long(self, x: np.ndarray, gappy: bool) -> np.ndarray | None:
        """Return the cells that end too long a run, or None if there are none."""
        columns = _may_repeat(x, LEAST_FROZEN)
        columns = columns[self.frozen[columns] > 0]
        if not len(columns) and not gappy:
            return None
        found = (
            (_lengths(np.isnan(x)) >= self.silent) & (self.silent > 0) if gappy else np.zeros(x.shape, bool)
        )
        values = x[:, columns]
        free = ~np.isclose(values, self.bounds[:, None, columns], rtol=1e-6, atol=0).any(axis=0)
        found[:, columns] |= (_repeats(values) >= self.frozen[columns]) & free
        return found if found.any() else None
