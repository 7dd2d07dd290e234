"""Put a log from which some rows are absent on its regular grid of time, so that cycles keep their phase."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...core.time import Grid
from ...recording import Recording, Source
from ...recording.source import floating


class _Rows(Source):
    """Rows of another source, in their order. Row -1 is all NaN."""

    def __init__(self, parent: Source, rows: np.ndarray) -> None:
        self.parent, self.rows = parent, rows
        self.shape, self.dtype = (len(rows), parent.shape[1]), floating(parent.dtype)
        self.order, self.in_memory = parent.order, parent.in_memory

    @property
    def block_rows(self) -> int:
        return self.parent.block_rows

    def read(self, start: int, stop: int) -> np.ndarray:
        out = np.full((stop - start, self.shape[1]), np.nan, self.dtype)
        present = self.rows[start:stop] >= 0
        rows = self.rows[start:stop][present]
        if len(rows):
            out[present] = self.parent.read(int(rows[0]), int(rows[-1]) + 1)[rows - rows[0]]
        return out


def on_grid(recording: Recording) -> tuple[Recording, Callable[[Recording], Recording]]:
    """Return the recording with gaps for its absent rows, and what takes a result back to its own rows."""
    grid = Grid.of(recording.clock, recording.sfreq, recording.breaks)
    if not len(grid.rows):
        return recording, lambda result: result
    steps = grid.steps(0, recording.shape[0])
    rows = np.full(steps[-1] + 1, -1)
    rows[steps] = np.arange(len(steps))
    places = np.append(steps, len(rows))
    regular = recording.replace(
        source=_Rows(recording.source, rows),
        clock=None,
        breaks=tuple(int(places[row]) for row in recording.breaks),
        bad_spans=tuple((int(places[start]), int(places[stop])) for start, stop in recording.bad_spans),
    )
    return regular, lambda result: recording.replace(source=_Rows(result.source, steps))
