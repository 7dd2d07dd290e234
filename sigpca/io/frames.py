"""pandas DataFrames and Series to and from a Recording."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import InputError
from ..recording import ArraySource, Recording, Source
from ..recording.source import THREADED_VALUES, as_slice
from .formats.options import Request
from .tables.clock import Track
from .tables.dates import as_cells
from .tables.frame_columns import ColumnsSource, as_numbers, as_texts, column_arrays, text_sample
from .tables.headings import Heading, find_headings, join_label, split_label
from .tables.kinds import describe_channels
from .tables.long import pivot
from .tables.marks import annotate
from .tables.origin import TextOrigin, arrange
from .tables.roles import Roles, channel_columns, find_roles, may_have_role, to_recording
from .tables.stamps import Stamps
from .tables.table import EMPTY, TEXT, TIME, Table, choose_time
from .tables.times import UNIX_TIMES, time_name, typed_track


@dataclass(eq=False, slots=True)
class FrameOrigin:
    index: pd.Index
    labels: pd.Index
    attrs: dict[Hashable, Any]
    #: Each column's array, and the column of each channel in the order of ``names``.
    arrays: Any
    names: tuple[str, ...]
    places: tuple[int, ...]
    #: The name of the Series, in a tuple, if that is what was given.
    series: tuple[Hashable, ...] = ()

    def describes(self, recording: Recording) -> bool:
        return recording.shape[0] == len(self.index) and set(recording.channels) <= set(self.names)

    def _arrange(self, recording: Recording) -> dict[int, int | None]:
        """Map the frame's columns to the recording's, or to None where they are carried through."""
        where = dict(zip(self.names, self.places, strict=True))
        return arrange(where, recording.channels, len(self.labels))

    def restore(self, recording: Recording) -> pd.DataFrame | pd.Series:
        frame = self.to_frame(recording, copy=isinstance(recording.source, ArraySource))
        return frame.iloc[:, 0].rename(self.series[0]) if self.series else frame

    def to_frame(self, recording: Recording, copy: bool) -> pd.DataFrame:
        data = recording.source.load()
        plain = len(self.places) == len(self.labels) and recording.given_names == self.names
        if plain and all(array.dtype == data.dtype for array in self._distinct()):
            frame = pd.DataFrame(data, self.index, self.labels, copy=copy)
        else:
            arranged = self._arrange(recording)
            columns = {
                place: self._typed(place, data[:, channel] if channel is not None else None, copy)
                for place, channel in arranged.items()
            }
            frame = pd.DataFrame(columns, copy=False)
            frame.index, frame.columns = self.index, self.labels[list(arranged)]
        if self.attrs:
            frame.attrs = deepcopy(self.attrs)
        return frame

    def _distinct(self) -> Any:
        return self.arrays[:1] if isinstance(self.arrays, np.ndarray) else self.arrays

    def _typed(self, place: int, values: np.ndarray | None, copy: bool) -> Any:
        """Return a column in the type that it had, unless that cannot hold the new values."""
        old = self.arrays[place]
        whole = old.dtype.kind in "iu"
        if values is None or (
            whole and np.array_equal(np.asarray(as_numbers(old, "")), values, equal_nan=True)
        ):
            return pd.Series(old.copy(), dtype=old.dtype, copy=False)
        if isinstance(old, np.ndarray) or old.dtype.kind not in "fiu":
            return np.array(values, old.dtype if old.dtype == np.float32 else None, copy=copy or None)
        nullable = pd.Series(pd.arrays.FloatingArray(values.copy(), np.isnan(values)))
        return nullable if whole else nullable.astype(old.dtype)

    def flat_columns(self, recording: Recording) -> Iterator[tuple[str, int | pd.Series]]:
        """Yield each column's label and its channel or values, after any index that says something."""
        for level, name in enumerate(self.index.names if not _is_count(self.index) else ()):
            values = self.index.get_level_values(level)
            label = name if name is not None else "time" if values.dtype.kind in "mM" else "index"
            yield str(label), pd.Series(values.array)
        for place, channel in self._arrange(recording).items():
            yield _text(self.labels[place]), self._typed(place, None, False) if channel is None else channel


def _is_count(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.name is None and (index.start, index.step) == (0, 1)


def _text(label: Hashable) -> str:
    return " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


@lru_cache(maxsize=16)
def _read_labels(labels: tuple[str, ...]) -> tuple[list[Heading], tuple[str, ...]]:
    """Return the headings and, if none may be that of a time, a counter or a label, their names."""
    headings = find_headings(labels)
    if any(map(may_have_role, headings, range(len(headings)))):
        return headings, ()
    return headings, tuple(heading.name for heading in headings)


def _source(
    numbers: Mapping[int, np.ndarray], places: list[int], whole: np.ndarray | None, rows: int
) -> Source:
    if whole is not None and isinstance(columns := as_slice(np.array(places)), slice):
        return ArraySource(whole[:, columns])
    if not places:
        return ArraySource(np.empty((rows, 0)))
    source = ColumnsSource([numbers[place] for place in places])
    return (
        source
        if source.shape[0] * source.shape[1] >= THREADED_VALUES
        else ArraySource(source.read(0, source.shape[0]))
    )


def from_frame(
    x: pd.DataFrame | pd.Series,
    sfreq: float | None = None,
    *,
    time: Any = None,
    units: Any = None,
    keep: Collection[str] = (),
) -> Recording:
    """Wrap a DataFrame or Series. Its columns get the roles that a file's do; floats are not copied.

    Examples
    --------
    >>> frame = pd.DataFrame({"time": [0, 0.5, 1], "a (V)": [1.0, 3, 2], "site": ["x", "y", "z"]})
    >>> recording = from_frame(frame)
    >>> recording.channels, recording.units, recording.sfreq, recording.left_out
    (['a'], ['V'], 2.0, {'time': 'time', 'site': 'text'})
    """
    series = (x.name,) if isinstance(x, pd.Series) else ()
    frame = x.to_frame() if series else x
    index, columns = frame.index, frame.columns
    if not len(index) or not len(columns):
        raise InputError(
            f"The DataFrame has no {'rows' if len(columns) else 'columns'}: its shape is {frame.shape}."
        )
    labels = tuple(map(_text if columns.nlevels > 1 else str, columns.tolist()))
    headings, names = _read_labels(labels)
    arrays, whole = column_arrays(frame)
    origin = FrameOrigin(index, columns, frame.attrs, arrays, names, tuple(range(len(labels))), series)
    plain = time is None and _is_count(index)
    if plain and names and whole is not None and whole.dtype.kind == "f" and whole[0].max() < UNIX_TIMES[0]:
        kinds, known_units = describe_channels(headings, source := ArraySource(whole))
        return Recording(source, names, kinds, known_units, sfreq, origin=origin, wrapped=True)
    options = Request(
        sfreq=sfreq, time=None if time in list(index.names) else time, units=units, named=tuple(keep)
    )
    table, numbers = _as_table(index, arrays, whole, headings, options)
    roles = find_roles(table, options)
    if wide := from_long(table, roles, options):
        return wide
    places = channel_columns(table, roles)
    recording = to_recording(table, roles, _source(numbers, places, whole, len(index)), sfreq)
    origin.names, origin.places = tuple(recording.channels), tuple(places)
    notes = (f"{roles.fault} Until then the dates give no rate.",) if roles.fault else ()
    return annotate(recording.replace(origin=origin, wrapped=True, notes=notes + recording.notes), table)


def from_long(table: Table, roles: Roles, options: Request) -> Recording | None:
    """Return a table with a row for each reading as its wide DataFrame is read. None for any other table."""
    if not (turned := pivot(table, roles)):
        return None
    wide, how = turned
    empty, names = wide.isna().all().to_numpy(), [split_label(label).name for label in wide.columns]
    recording = from_frame(wide.loc[:, ~empty], options.sfreq, keep=set(names))
    left_out = dict.fromkeys(wide.columns[empty], TEXT)
    return recording.replace(
        read_as=f"{how}; {recording.read_as}",
        left_out=left_out,
        notes=(f"The table has {how}.", *recording.notes),
    )


def _index_tracks(index: pd.Index, options: Request) -> Iterator[Track]:
    for level, name in enumerate(index.names):
        values = index.get_level_values(level) if index.nlevels > 1 else index
        if track := typed_track(values, "index" if name is None else str(name)):
            yield track
        elif name is not None and time_name((headings := find_headings([str(name)]))[0]):
            table, _ = _as_table(pd.RangeIndex(len(index)), [values.array], None, headings, Request())
            yield from find_roles(table, options).tracks


def _as_table(
    index: pd.Index, arrays: Any, whole: np.ndarray | None, headings: list[Heading], options: Request
) -> tuple[Table, dict[int, np.ndarray]]:
    """Sort the columns by their types. Return the table, and each column of numbers."""
    numbers, roles = {}, {}
    typed = {-1 - level: track for level, track in enumerate(_index_tracks(index, options))}
    for place, (values, (name, _)) in enumerate(zip(arrays, headings, strict=True)):
        if (column := as_numbers(values, name)) is not None:
            # pandas makes such a column of a separator at the end of each line.
            if name.startswith("Unnamed: ") and np.isnan(column).all():
                roles[place] = EMPTY
            else:
                numbers[place] = column
        elif track := typed_track(values, name):
            roles[place], typed[place] = TIME, track
        else:
            roles[place] = "true or false" if values.dtype.kind == "b" else TEXT
    choice = choose_time(options.time, headings)
    samples = {place: text_sample(arrays[place]) for place, role in roles.items() if role == TEXT}
    stamps = Stamps(samples, choice.columns, choice.order)
    stamps.add({place: as_cells(as_texts(arrays[place])) for place in stamps.columns}, range(len(index)))

    def cells(place: int, start: int, stop: int) -> np.ndarray:
        return as_texts(arrays[place][start:stop])

    source = _source(numbers, list(numbers), whole, len(index))
    integers = {place for place, column in numbers.items() if column.dtype.kind in "iu"}
    return Table(headings, source, list(numbers), integers, cells, roles, choice, stamps, typed), numbers


def to_pandas(recording: Recording) -> pd.DataFrame:
    """Return a table as it was laid out, and any other recording with its seconds as the index."""
    origin = recording.origin
    if isinstance(origin, FrameOrigin) and origin.describes(recording):
        return origin.to_frame(recording, copy=isinstance(recording.source, ArraySource))
    if isinstance(origin, TextOrigin) and origin.describes(recording) and not origin.layout.own_header:
        return origin.restore(recording)
    index = pd.Index(recording.times, name="time") if recording.sfreq or recording.clock else None
    labels = recording.channels
    if isinstance(origin, TextOrigin):
        labels = list(map(join_label, labels, recording.units))
    frame = pd.DataFrame(recording.data, index, labels, copy=True)
    for name in filter(recording.legends.__contains__, recording.channels):
        frame[f"{name}_name"] = frame[name].map(dict(enumerate(recording.legends[name]))).fillna("")
    return frame
