"""pandas DataFrames and Series to and from a Recording."""

from collections.abc import Hashable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..base.errors import InputError, listing
from ..recording import ArraySource, Recording, Source
from ..recording.source import THREADED_VALUES, as_slice
from .tables.clock import Track, timing
from .tables.frame_columns import ColumnsSource, as_numbers, column_arrays, text_track, typed_track
from .tables.headings import Heading, find_headings
from .tables.kinds import find_kinds
from .tables.origin import TextOrigin, arrange
from .tables.roles import COMPARED_COLUMNS, EMPTY, TEXT, TIME, find_roles, may_have_role, with_hours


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

    def _typed(self, place: int, values: np.ndarray | None, copy: bool) -> pd.Series:
        """Return a column in the type that it had, unless that cannot hold the new values."""
        old = self.arrays[place]
        whole = old.dtype.kind in "iu"
        if values is None or (
            whole and np.array_equal(np.asarray(as_numbers(old, "")), values, equal_nan=True)
        ):
            return pd.Series(old.copy(), dtype=old.dtype, copy=False)
        if isinstance(old, np.ndarray) or old.dtype.kind not in "fiu":
            return pd.Series(values, dtype=old.dtype if old.dtype == np.float32 else None, copy=copy)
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


class _Names(NamedTuple):
    """All that a frame's labels alone tell, which is worked out once for many calls."""

    headings: list[Heading]
    #: The columns that may be time or a counter, going by their names.
    suspects: list[int]


def _is_count(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.name is None and (index.start, index.step) == (0, 1)


def _text(label: Hashable) -> str:
    return " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


@lru_cache(maxsize=16)
def _read_labels(labels: tuple[str, ...]) -> _Names:
    headings = find_headings(labels)
    return _Names(
        headings, [place for place, heading in enumerate(headings) if may_have_role(heading, place)]
    )


@lru_cache(maxsize=16)
def _channels(labels: tuple[str, ...], places: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """Return the names, kinds and units of these columns."""
    headings = [_read_labels(labels).headings[place] for place in places]
    names, units = zip(*headings, strict=True)
    return names, find_kinds(headings), units if any(units) else None


def _index_tracks(index: pd.Index) -> list[Track]:
    if type(index) is pd.RangeIndex and index.name is None:
        return []
    tracks = []
    for level, name in enumerate(index.names):
        values = index.get_level_values(level) if index.nlevels > 1 else index
        if track := typed_track(values, "The index" if name is None else str(name)):
            tracks.append(track)
        elif name is not None and values.dtype.kind in "fiu":
            source = ArraySource(values.to_numpy(float, na_value=np.nan)[:, None])
            tracks += find_roles(find_headings([str(name)]), source, [0], ())[1]
    return tracks


def _source(numbers: Mapping[int, np.ndarray], places: list[int], whole: np.ndarray | None) -> Source:
    if whole is not None and isinstance(columns := as_slice(np.array(places)), slice):
        return ArraySource(whole[:, columns])
    source = ColumnsSource([numbers[place] for place in places])
    return (
        source
        if source.shape[0] * source.shape[1] >= THREADED_VALUES
        else ArraySource(source.read(0, source.shape[0]))
    )


def from_frame(x: pd.DataFrame | pd.Series, sfreq: float | None = None) -> Recording:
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
    headings, suspects = _read_labels(labels)
    arrays, whole = column_arrays(frame)
    tracks = _index_tracks(index)
    fields: dict[str, Any] = {}
    if whole is not None and not suspects and whole.dtype.kind == "f":
        places, source = tuple(range(len(labels))), ArraySource(whole)
    else:
        places, source, fields, tracks = _sort_columns(arrays, whole, headings, suspects, tracks)  # type: ignore[assignment]
    if tracks or sfreq:
        time = timing(tracks, sfreq)
        fields |= time | {"notes": fields.get("notes", ()) + time["notes"]}
    names, kinds, units = _channels(labels, places)
    origin = FrameOrigin(index, columns, frame.attrs, arrays, names, places, series)
    return Recording(source, names, kinds, units, origin=origin, wrapped=True, **fields)


def _sort_columns(
    arrays: Any, whole: np.ndarray | None, headings: list[Heading], suspects: list[int], tracks: list[Track]
) -> tuple[tuple[int, ...], Source, dict[str, Any], list[Track]]:
    """Return the channels' columns and source, the Recording's notes on the others, and the time tracks."""
    numbers, texts, roles = {}, {}, {}
    notes: tuple[str, ...] = ()
    for place, (values, (name, _)) in enumerate(zip(arrays, headings, strict=True)):
        if (column := as_numbers(values, name)) is not None:
            # pandas makes such a column of a separator at the end of each line.
            if name.startswith("Unnamed: ") and np.isnan(column).all():
                roles[place] = EMPTY
            else:
                numbers[place] = column
        elif track := typed_track(values, name):
            roles[place], tracks = TIME, [*tracks, track]
        else:
            roles[place] = "true or false" if values.dtype.kind == "b" else TEXT
            texts[place] = values
    if texts:
        dated, track, notes = text_track(texts, [heading.name for heading in headings])
        roles |= dict.fromkeys(dated, TIME)
        tracks = [*tracks, track] if track else tracks
    counting = 0 in numbers and numbers[0].dtype.kind in "iu" and not tracks
    if places := [place for place in numbers if place in suspects or (counting and place < COMPARED_COLUMNS)]:
        found, numeric = find_roles(headings, _source(numbers, places, whole), places, [0] * counting)
        roles, tracks = roles | found, [*with_hours(tracks[0], numeric), *tracks[1:]] if tracks else numeric
    left_out = {headings[place].name: roles[place] for place in sorted(roles)}
    if not (places := [place for place in numbers if place not in roles]):
        others = listing(f"{name} ({why})" for name, why in left_out.items())
        raise InputError(
            f"The DataFrame has no column of measurements, only {others}. "
            "Convert its channels with pandas.to_numeric."
        )
    return tuple(places), _source(numbers, places, whole), {"left_out": left_out, "notes": notes}, tracks


def to_pandas(recording: Recording) -> pd.DataFrame:
    """Return a table as it was laid out, and any other recording with its seconds as the index."""
    origin = recording.origin
    if isinstance(origin, FrameOrigin) and origin.describes(recording):
        return origin.to_frame(recording, copy=isinstance(recording.source, ArraySource))
    if isinstance(origin, TextOrigin) and origin.describes(recording):
        return origin.restore(recording)
    index = pd.Index(recording.times, name="time") if recording.sfreq or recording.clock else None
    return pd.DataFrame(recording.data, index, recording.channels, copy=True)
