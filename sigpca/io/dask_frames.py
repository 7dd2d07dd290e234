"""Dask DataFrames to and from a Recording. The channels stay lazy; the other columns are held in memory."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd

from ..recording import Recording
from ..recording.subsample import SMALL, subsample_rows
from .dask_arrays import from_dask, to_dask
from .frames import FrameOrigin, from_frame


class LazyChannels(NamedTuple):
    """A result as a time × channel Dask array, and the table's column for each channel."""

    values: Any
    places: tuple[int, ...]


class _LazyOrigin(FrameOrigin):
    def restore(self, recording: Recording) -> Any:
        return LazyChannels(to_dask(recording.source), self.places)


def from_lazy_table(
    start: pd.DataFrame,
    load: Callable[[list[int]], pd.DataFrame],
    channels: Callable[[list[int], np.dtype], Any],
    options: dict[str, Any],
) -> Recording:
    """Wrap a table whose first rows, ``start``, settle each column's role.

    ``load`` gives the columns at some places as a DataFrame, and ``channels`` as a Dask array.
    """
    head, every = from_frame(start, **options), list(range(start.shape[1]))
    assert isinstance(head.origin, FrameOrigin)
    if not head.origin.labels.equals(start.columns):
        # A long table is pivoted, which takes all of it at once.
        return from_frame(load(every), **options)
    places = list(head.origin.places)
    others = sorted(set(every) - set(places))
    dtype = np.dtype(np.float32 if (start.dtypes.iloc[places] == np.float32).all() else np.float64)
    # The other columns may tell the time. Beside them, zeros that take no memory stand in for the channels.
    held = load(others)
    columns = dict.fromkeys(every, np.broadcast_to(dtype.type(0), len(held)))
    columns |= {place: held.iloc[:, column].array for column, place in enumerate(others)}
    table = pd.DataFrame(columns, copy=False)
    table.index, table.columns = held.index, start.columns
    whole = from_frame(table, **options)
    known = {field.name: getattr(whole.origin, field.name) for field in fields(FrameOrigin)}
    origin = _LazyOrigin(**known)
    origin.names, origin.places = head.origin.names, head.origin.places
    return whole.replace(
        source=from_dask(channels(places, dtype), 0).source,
        given_names=head.given_names,
        given_kinds=head.given_kinds,
        given_units=head.given_units,
        origin=origin,
    )


def _columns(part: pd.DataFrame, places: list[int]) -> pd.DataFrame:
    return part.iloc[:, places].copy()


def _values(part: pd.DataFrame, places: list[int], dtype: np.dtype) -> np.ndarray:
    return part.iloc[:, places].to_numpy(dtype, na_value=np.nan)


def _with_values(part: pd.DataFrame, values: np.ndarray, places: tuple[int, ...]) -> pd.DataFrame:
    part = part.copy(deep=False)
    for place, column in zip(places, values.T, strict=True):
        part.isetitem(place, column)
    return part


def from_dask_frame(x: Any, **options: Any) -> Recording:
    frame = x.to_frame() if x.ndim == 1 else x
    parts = frame.to_delayed()
    lengths = dask.compute(*(dask.delayed(len)(part) for part in parts))
    wanted = subsample_rows(len(frame.columns), SMALL)
    first = parts[: np.searchsorted(np.cumsum(lengths), wanted) + 1]
    start = pd.concat(dask.compute(*(part.head(wanted) for part in first))).head(wanted)

    def load(places: list[int]) -> pd.DataFrame:
        return pd.concat(dask.compute(*map(dask.delayed(partial(_columns, places=places)), parts)))

    def channels(places: list[int], dtype: np.dtype) -> Any:
        to_values = dask.delayed(partial(_values, places=places, dtype=dtype))
        pairs = zip(parts, lengths, strict=True)
        return da.concatenate([da.from_delayed(to_values(p), (n, len(places)), dtype) for p, n in pairs])

    recording = from_lazy_table(start, load, channels, options)
    return recording.replace(convert=partial(_to_dask_frame, x, start[:0].copy(), parts, lengths))


def _to_dask_frame(
    x: Any,
    empty: pd.DataFrame,
    parts: list[Any],
    lengths: tuple[int, ...],
    after: LazyChannels | pd.DataFrame,
) -> Any:
    import dask.dataframe as dd

    if isinstance(after, LazyChannels):
        chunks = after.values.rechunk((lengths, -1)).to_delayed()[:, 0]
        place = dask.delayed(partial(_with_values, places=after.places))
        meta = _with_values(empty, np.empty((0, len(after.places)), after.values.dtype), after.places)
        divisions = x.divisions if x.known_divisions else None
        result = dd.from_delayed(list(map(place, parts, chunks)), meta, divisions)
    else:
        # The result has other rows: inserted ones, or a long table's.
        result = dd.from_pandas(after, len(parts), sort=False)
    return result[result.columns[0]] if x.ndim == 1 else result
