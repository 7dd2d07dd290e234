"""Dask DataFrames to and from a Recording. The samples stay lazy; only the time is held in memory."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ..recording import Recording
from ..recording.subsample import SMALL, subsample_rows
from .dask_arrays import from_dask, to_dask
from .frames import from_frame


def _with_values(part: pd.DataFrame, values: np.ndarray, places: list[int]) -> pd.DataFrame:
    part = part.copy(deep=False)
    for place, column in zip(places, values.T, strict=True):
        part.isetitem(place, column)
    return part


def _values(part: pd.DataFrame, places: list[int], dtype: np.dtype) -> np.ndarray:
    return part.iloc[:, places].to_numpy(dtype, na_value=np.nan)


@dataclass(frozen=True)
class DaskFrameOrigin:
    frame: Any
    places: list[int]
    lengths: tuple[int, ...]
    series: bool

    def restore(self, recording: Recording) -> Any:
        array = to_dask(recording.source).rechunk((self.lengths, -1))
        pairs = zip(self.frame.to_delayed(), array.to_delayed()[:, 0], strict=True)
        parts = [dask.delayed(_with_values)(part, values, self.places) for part, values in pairs]
        meta = _with_values(self.frame._meta, np.empty((0, len(self.places)), array.dtype), self.places)
        divisions = self.frame.divisions if self.frame.known_divisions else None
        result = dd.from_delayed(parts, meta, divisions, verify_meta=False)
        return result[result.columns[0]] if self.series else result


def from_dask_frame(x: Any) -> Recording:
    """Wrap a Dask DataFrame or Series. Its first rows settle each column's role."""
    frame = x.to_frame() if x.ndim == 1 else x
    parts = frame.to_delayed()
    lengths = dask.compute(*(dask.delayed(len)(part) for part in parts))
    wanted = subsample_rows(len(frame.columns), SMALL)
    first = parts[: np.searchsorted(np.cumsum(lengths), wanted) + 1]
    start = pd.concat(dask.compute(*(part.head(wanted) for part in first)))
    head = from_frame(start)
    if not set(head.origin.labels) <= set(start.columns):  # type: ignore[union-attr]
        # A long table is pivoted, which takes all of it at once.
        return from_frame(frame.compute()).replace(convert=partial(dd.from_pandas, npartitions=len(parts)))
    places = list(head.origin.places)  # type: ignore[union-attr]
    # The columns that may tell the time are read whole, with one channel to make a recording of them.
    others = [place for place in range(len(frame.columns)) if place not in places]
    whole = from_frame(frame.iloc[:, sorted([*others, places[0]])].compute())
    dtype = np.dtype(np.float32 if (frame.dtypes.iloc[places] == np.float32).all() else np.float64)
    to_values = dask.delayed(partial(_values, places=places, dtype=dtype))
    chunks = [
        dask.array.from_delayed(to_values(part), (rows, len(places)), dtype)
        for part, rows in zip(parts, lengths, strict=True)
    ]
    return whole.replace(
        source=from_dask(dask.array.concatenate(chunks), 0).source,
        given_names=head.given_names,
        given_kinds=head.given_kinds,
        given_units=head.given_units,
        read_as=head.read_as,
        origin=DaskFrameOrigin(frame, places, lengths, x.ndim == 1),
    )
