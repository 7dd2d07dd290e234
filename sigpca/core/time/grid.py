"""Where rows lie on the regular grid of time, in a log from which a few are absent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Rows that queue behind a late stamp arrive together, and catch up within this many. A skip never does.
CATCH_UP_ROWS = 16
# Stamps tell of absent rows only if this share of their steps is within a quarter of one step.
EVEN_SHARE = 0.5
# A longer jump is no skip: the stamp is wrong, or the jump is a break.
MOST_SKIPPED = 100


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that follow a skip, in order, and the number of steps that are absent before each."""

    rows: np.ndarray
    absent: np.ndarray

    @staticmethod
    def of(clock: Callable[[], np.ndarray] | None, sfreq: float | None, breaks: Sequence[int] = ()) -> Grid:
        """Find the skips, given a recording's fields of these names. A break is not a skip."""
        none = Grid(np.zeros(0, int), np.zeros(0, int))
        if clock is None or not sfreq:
            return none
        excess = np.abs(np.diff(clock())) * sfreq - 1
        excess[np.asarray(breaks, int) - 1] = 0
        late = np.flatnonzero((excess > 0.5) & (excess < MOST_SKIPPED))
        if not len(late) or np.mean(np.abs(excess) < 0.25) < EVEN_SHARE:
            return none
        after = sliding_window_view(np.pad(excess, (0, CATCH_UP_ROWS)), CATCH_UP_ROWS)[late]
        lasting = np.cumsum(after, axis=1).min(axis=1)
        # A stamp that came early makes the next step long, too.
        lasting += np.minimum(excess[late - 1], 0) * (late > 0)
        absent = np.rint(lasting).astype(int)
        return Grid(late[absent > 0] + 1, absent[absent > 0])

    def steps(self, start: int, stop: int) -> np.ndarray:
        """Return the step of each of these rows, counted from the first."""
        inside = slice(*np.searchsorted(self.rows, [start + 1, stop]))
        strides = np.ones(stop - start, int)
        strides[self.rows[inside] - start] += self.absent[inside]
        return np.cumsum(strides) - 1

    def spread(self, block: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray | slice]:
        """Return the block from row ``start`` with NaN rows at the absent steps, and where its rows went."""
        first, last = np.searchsorted(self.rows, [start + 1, start + len(block)])
        if first >= last:
            return block, slice(None)
        steps = self.steps(start, start + len(block))
        regular = np.full((steps[-1] + 1, block.shape[1]), np.nan)
        regular[steps] = block
        return regular, steps
