"""What is remembered of a text table, so that it can be given back with new numbers in it."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...recording import Recording
from .cells import Spelling, to_numbers
from .decoding import printable
from .headings import Heading, join_label, split_label
from .layout import Layout
from .parsing import read_cells
from .store import TextStore


class Style(NamedTuple):
    """How a table's text is written."""

    separator: str = ","
    decimal: str = "."
    newline: str = "\n"
    encoding: str = "utf-8"
    #: The extension of the file that had it.
    suffix: str = ""


def arrange(where: Mapping[str, int], channels: Sequence[str], width: int) -> dict[int, int | None]:
    """Map a table's columns, in the order to write them, to a recording's, or to None if carried through.

    ``where`` gives the column of each channel that was read. Those that the recording has dropped are left
    out, and the others take its order.
    """
    own = [where[name] for name in channels]
    moved = {place: (own[channel], channel) for channel, place in enumerate(sorted(own))}
    dropped = set(where.values()).difference(own)
    return dict(moved.get(place, (place, None)) for place in range(width) if place not in dropped)


class Cells:
    """The text of a table's rows."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.pieces = layout, TextStore()
        #: The row at which each piece starts, and then the count of rows.
        self.starts = [0]

    def append(self, text: bytes, rows: int) -> None:
        self.pieces.append(text)
        self.starts.append(self.starts[-1] + rows)

    def read(self, start: int, stop: int, columns: Sequence[int]) -> dict[int, np.ndarray]:
        """Return these rows of these columns, which must be in order, as they were written."""
        if not columns:
            return {}
        parts = []
        for index in range(bisect_right(self.starts, start) - 1, bisect_right(self.starts, stop - 1)):
            first, end = self.starts[index : index + 2]
            options: dict[str, Any] = {"dtype": object, "usecols": columns, "nrows": min(stop, end) - first}
            frame = read_cells(self.pieces[index], self.layout, na_filter=False, **options)
            parts.append(frame.to_numpy()[max(start - first, 0) :])
        return dict(zip(columns, np.concatenate(parts).T, strict=True))

    def column(self, column: int, start: int, stop: int) -> np.ndarray:
        return self.read(start, stop, [column])[column]


@dataclass(frozen=True, eq=False)
class TextOrigin:
    style: Style
    layout: Layout
    headings: Sequence[Heading]
    #: The columns that were channels, by the channel's name.
    channels: dict[str, int]
    #: The columns of numbers that are carried through, such as time and counters.
    numbers: dict[int, Spelling]
    text: Cells
    #: Comment lines among the rows, each with the row that it stood before.
    comments: Sequence[tuple[int, str]]
    #: The channels in which a word or a code stood for a gap.
    worded: set[int]
    codes: tuple[float, ...]
    #: The channels that had a unit typed beside each number, which moves to the header.
    dressed: set[int]

    def describes(self, recording: Recording) -> bool:
        return recording.shape[0] == self.text.starts[-1] and all(
            name in self.channels for name in recording.channels
        )

    def arrange(self, recording: Recording) -> dict[int, int | None]:
        return arrange(self.channels, recording.channels, self.layout.width)

    def label(self, column: int) -> str:
        """Return a column's label with its unit, which the header may have had in a row of its own."""
        header = self.layout.header
        if header and not header.units and column not in self.dressed:
            own = header.labels[column]
            if own and self.headings[column].name in (own, split_label(own).name):
                return own
        return join_label(*self.headings[column])

    def restore(self, recording: Recording) -> pd.DataFrame:
        arranged = {
            place: channel
            for place, channel in self.arrange(recording).items()
            if place < self.layout.needed
            or channel is not None
            or (self.layout.header and place < self.layout.used)
        }
        carried = [place for place, channel in arranged.items() if channel is None]
        cells = self.text.read(0, recording.shape[0], carried)
        data = recording.source.load()
        columns = [
            self._typed(place, cells[place]) if channel is None else data[:, channel]
            for place, channel in arranged.items()
        ]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(list(map(self.label, arranged)), axis=1)

    def _typed(self, column: int, cells: np.ndarray) -> np.ndarray | list[str]:
        if column not in self.numbers:
            return [printable(cell.strip()) for cell in cells]
        try:
            return cells.astype(np.int64)
        except (ValueError, OverflowError):
            values = to_numbers(cells, self.numbers[column], strict=False)[0]
        # A DataFrame's column of NaN is a channel without values, which no fit takes.
        return np.full(len(values), None) if np.isnan(values).all() else values
