"""What a page is about: a recording, a second signal beside it, and what is known of the two."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.summary import Summary
from ..base.units import display_unit
from ..plot.envelope import evenly
from ..plot.pairs import signal_columns
from ..recording import Recording, Source
from ..recording.source import as_slice
from .events import EventList

# MEG with its EEG, or a Neuropixels probe. Of more, the page holds an even choice.
MOST_CHANNELS = 400
# Channels that fits leave alone, but that help to tell what a component or an event is.
WITNESSES = ("eog", "ecg", "emg")


class Joined(Source):
    """Some columns of a recording and then some of a second signal, each times a factor."""

    def __init__(self, *parts: tuple[Source, np.ndarray, np.ndarray | float]) -> None:
        self.parts = parts
        self.shape = (parts[0][0].shape[0], sum(len(columns) for _, columns, _ in parts))
        self.dtype = np.dtype(np.float64)

    @property
    def block_rows(self) -> int:
        # The second signal is the one that is computed, and knows how long its margins are.
        return self.parts[-1][0].block_rows

    def read(self, start: int, stop: int) -> np.ndarray:
        out, first = np.empty((stop - start, self.shape[1])), 0
        for source, columns, factor in self.parts:
            target = out[:, first : first + len(columns)]
            np.multiply(source.read(start, stop)[:, as_slice(columns)], factor, out=target, dtype=np.float64)
            first += len(columns)
        out[np.isinf(out)] = np.nan
        return out


@dataclass(eq=False)
class Subject:
    """A result and its recording, in the terms that the page's scripts know."""

    recording: Recording
    #: The recording's columns that are drawn.
    columns: np.ndarray
    #: Those columns in the units that are shown, and then the scores, or the same columns after a change.
    source: Joined
    summary: Summary
    #: What the scripts need for this kind of result.
    details: dict[str, Any]
    events: EventList
    #: Sentences on what the page does not hold.
    left_out: list[str] = field(default_factory=list)
    #: Is shown every block of ``source`` once, in order, with its first row, and may add events.
    watch: Callable[[int, np.ndarray], None] | None = None


def shown_columns(recording: Recording, used: np.ndarray) -> np.ndarray:
    """Return the columns to draw: a model's, the bad channels among them, and the eyes' and heart's."""
    witnesses = np.flatnonzero(np.isin(recording.kinds, WITNESSES))
    return evenly(np.unique(np.concatenate([used, signal_columns(recording), witnesses])), MOST_CHANNELS)


def shown_units(recording: Recording, columns: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the unit to show each column in, and the factor that takes it there."""
    pairs = [display_unit(recording.units[column], recording.kinds[column]) for column in columns]
    return [unit for unit, _ in pairs], np.array([factor for _, factor in pairs])


def packed(values: ArrayLike, dtype: str = "<f8") -> str:
    """Return an array as the scripts read it: its little-endian bytes in row-major order, in base64."""
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()
