"""The columns that a recording has as a table, whatever it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...recording import Recording
from ..frames import FrameOrigin
from . import marks
from .headings import join_label
from .origin import TextOrigin


class Legend(NamedTuple):
    """The text for each code that a channel holds."""

    channel: int
    texts: Sequence[str]

    def spell(self, block: np.ndarray) -> pd.Series:
        return pd.Series(block[:, self.channel]).map(dict(enumerate(self.texts))).fillna("")


@dataclass(frozen=True)
class Column:
    label: str
    #: The recording's column, or a function that gives the values of the rows from start to stop.
    content: int | Legend | Callable[[int, int], pd.Series]

    def values(self, start: int, block: np.ndarray) -> pd.Series:
        """Return the column's part of the recording's rows in ``block``."""
        if isinstance(self.content, int):
            return pd.Series(block[:, self.content])
        if isinstance(self.content, Legend):
            return self.content.spell(block)
        return self.content(start, start + len(block))


def text_origin(recording: Recording, suffix: str = "") -> TextOrigin | None:
    """Return the table that a recording came from, if a file with this extension can be written as it was."""
    origin = recording.origin
    if not isinstance(origin, TextOrigin) or not origin.describes(recording):
        return None
    # An instrument's own header holds only for the same columns in the same kind of file.
    same = suffix == origin.style.suffix and recording.channels == list(origin.channels)
    return origin if same or not origin.layout.own_header else None


def _rows_of(values: pd.Series) -> Callable[[int, int], pd.Series]:
    return lambda start, stop: values.iloc[start:stop]


def _time_column(recording: Recording) -> Column:
    """Dates for a slow log. Otherwise seconds, with the start in the unit as the CF conventions write it."""

    def seconds(start: int, stop: int) -> pd.Series:
        if recording.clock:
            return pd.Series(recording.times[start:stop])
        return pd.Series(np.arange(start, stop) / (recording.sfreq or 1.0))

    if recording.start is None:
        return Column("time (s)", seconds)
    zero = recording.start - pd.Timedelta(seconds=seconds(0, 1)[0]).to_pytimedelta()
    if (recording.sfreq or 0) <= 1 and not zero.microsecond and not (recording.times.round(6) % 1).any():
        return Column("time", lambda start, stop: zero + pd.to_timedelta(seconds(start, stop).round(), "s"))
    return Column(f"time (s since {zero.isoformat()})", seconds)


def columns_of(recording: Recording) -> Sequence[Column]:
    """Return the columns of a DataFrame as they were, or else time, the channels and any annotations."""
    origin = recording.origin
    if isinstance(origin, FrameOrigin) and origin.describes(recording):
        return [
            Column(label, content if isinstance(content, int) else _rows_of(content))
            for label, content in origin.flat_columns(recording)
        ]
    labels = map(join_label, recording.channels, recording.units)
    columns = [Column(label, channel) for channel, label in enumerate(labels)]
    if recording.sfreq or recording.clock:
        columns.insert(0, _time_column(recording))
    for name, texts in recording.legends.items():
        if name in recording.channels:
            columns.append(Column(f"{name}_name", Legend(recording.channels.index(name), texts)))
    if cells := marks.to_cells(recording):
        notes = pd.Series(cells, dtype=object)
        columns.append(
            Column(marks.LABEL, lambda start, stop: notes.reindex(range(start, stop), fill_value=""))
        )
    return columns


def as_frame(recording: Recording) -> pd.DataFrame:
    """Return the whole table, with text labels and no index, for the formats that are written at once."""
    if origin := text_origin(recording):
        return origin.restore(recording)
    columns, data = columns_of(recording), recording.source.load()
    # Arrow refuses swapped bytes, and true or false would not read back as a channel.
    data = np.asarray(data, np.uint8 if data.dtype.kind == "b" else data.dtype.name)
    values = [column.values(0, data).array for column in columns]
    return pd.DataFrame(dict(enumerate(values))).set_axis([column.label for column in columns], axis=1)
