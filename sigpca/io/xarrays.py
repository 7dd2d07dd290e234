"""xarray's DataArray and Dataset to and from a Recording, by way of a table. Dask's values stay lazy."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import InputError, listing
from ..recording import Recording
from ..recording.subsample import SMALL, subsample_rows
from .arrays import check_array
from .frames import from_frame

_TIME_NAMES = ("time", "times", "t", "timestamp", "datetime", "date", "sample", "samples")
# How values were packed in their file, which new values may not fit.
_PACKING = ("dtype", "scale_factor", "add_offset", "_FillValue", "missing_value")


def _time_dimensions(x: Any, chosen: Any) -> list[Hashable]:
    """Return the dimensions that may be time: that of the coordinate chosen, or by dates, or by name."""
    if isinstance(chosen, str) and (chosen in x.coords or chosen in x.dims):
        return list(x[chosen].dims)
    dated = [dim for dim in x.dims if x[dim].dtype.kind in "mM"]
    return dated or [dim for dim in x.dims if str(dim).lower() in _TIME_NAMES]


def _with_values(variable: Any, values: Any) -> Any:
    if variable.chunks and hasattr(values, "rechunk"):
        values = values.rechunk(variable.chunks)
    result = variable.copy(data=values)
    result.encoding = {key: value for key, value in result.encoding.items() if key not in _PACKING}
    return result


@dataclass(frozen=True, eq=False)
class _Table:
    """A DataArray or Dataset, seen as a table whose rows run along the dimension ``time``."""

    given: Any
    time: Hashable
    #: The coordinate that is the table's index, if any.
    coordinate: Hashable | None
    #: Each column's variable in a Dataset, or its label in a DataArray.
    labels: pd.Index

    @classmethod
    def of(cls, x: Any, time: Hashable, labels: Any, chosen: Any) -> "_Table":
        along = [name for name, values in x.coords.items() if values.dims == (time,)]
        ranked = [name for name in along if name == chosen]
        ranked += [name for name in along if x[name].dtype.kind in "mM"]
        ranked += [name for name in along if name == time or str(name).lower() in _TIME_NAMES]
        return cls(x, time, next(iter(ranked), None), pd.Index(labels, tupleize_cols=False))

    @property
    def is_dataset(self) -> bool:
        return hasattr(type(self.given), "data_vars")

    def _matrix(self) -> Any:
        values = self.given.transpose(self.time, ...).data
        return values[:, None] if values.ndim == 1 else values

    def frame(self, places: Any = slice(None), rows: slice = slice(None)) -> pd.DataFrame:
        """Return these columns and rows, without a copy where they are in memory."""
        x, labels = self.given, self.labels[places]
        index = (
            pd.RangeIndex(x.sizes[self.time]) if self.coordinate is None else x[self.coordinate].to_index()
        )
        index = index[rows].rename(self.coordinate) if index.nlevels == 1 else index[rows]
        if self.is_dataset:
            part = x[list(labels)].isel({self.time: rows}, missing_dims="ignore").compute()
            return pd.DataFrame({name: part[name].data for name in labels}, index, copy=False)
        values = np.asarray(self._matrix()[rows, places]) if len(labels) else None
        return pd.DataFrame(values, index, labels, copy=False)

    def channels(self, places: list[int], dtype: np.dtype) -> Any:
        if self.is_dataset:
            return np.stack([self.given[name].data for name in self.labels[places]]).T.astype(dtype)
        return (self._matrix() if len(places) == len(self.labels) else self._matrix()[:, places]).astype(
            dtype
        )

    def read(self, options: dict[str, Any]) -> Recording:
        x = self.given
        holders = [x[name] for name in self.labels] if self.is_dataset else [x] * len(self.labels)
        units = {str(name): part.attrs.get("units") for name, part in zip(self.labels, holders, strict=True)}
        if self.coordinate is not None:
            units[str(self.coordinate)] = x[self.coordinate].attrs.get("units")
        units = {name: str(unit) for name, unit in units.items() if unit}
        stated = options.get("units")
        options = options | {"units": units | (stated if isinstance(stated, dict) else {})}
        if any(part.chunks for part in holders):
            from .dask_frames import from_lazy_table

            start = self.frame(rows=slice(subsample_rows(len(self.labels), SMALL)))
            recording = from_lazy_table(start, self.frame, self.channels, options)
        else:
            recording = from_frame(self.frame(), **options)
        known = tuple(map(units.get, recording.channels, recording.units))
        return recording.replace(given_units=known if any(known) else None, convert=self.restore)

    def restore(self, after: Any) -> Any:
        """Put a result, which is a DataFrame or ``LazyChannels``, into the container."""
        x, lazy = self.given, not isinstance(after, pd.DataFrame)
        if not lazy and not (len(after) == x.sizes[self.time] and after.columns.equals(self.labels)):
            x = self._with_rows(after)
        if not self.is_dataset:
            values = after.values if lazy else after.to_numpy()
            if lazy and len(after.places) < len(self.labels):
                values = self._matrix().astype(values.dtype).copy()
                values[:, list(after.places)] = after.values
            elif not lazy and not values.flags.writeable:
                values = values.copy()
            return _with_values(
                x, values[:, 0] if x.ndim == 1 else values.T if x.dims[1] == self.time else values
            )
        if lazy:
            columns = dict(zip(self.labels[list(after.places)], after.values.T, strict=True))
        else:
            columns = {name: after[name].to_numpy(copy=True) for name in after.columns}
        return x.assign(
            {
                name: _with_values(x[name], values) if name in x else (self.time, values)
                for name, values in columns.items()
            }
        )

    def _with_rows(self, after: pd.DataFrame) -> Any:
        """Return the container with a result's rows: inserted ones, or those of a long table, pivoted."""
        x, before = self.given, self.frame([]).index
        rows = before.get_indexer(after.index) if before.is_unique else np.full(len(after), -1)
        if self.is_dataset:
            x = x.drop_vars(self.labels.difference(after.columns))
        spread = x.assign_coords({self.time: np.arange(len(before))}).reindex({self.time: rows})
        spread = spread.drop_vars(self.time)
        if (name := after.index.name) is None:
            return spread
        return spread.assign_coords(
            {name: (self.time, after.index, x[name].attrs if name in x.coords else {})}
        )


def from_data_array(x: Any, time_axis: int | None, **options: Any) -> Recording:
    """Time is the dimension with dates or a name that says so, and otherwise as in a bare array."""
    if x.ndim not in (1, 2):
        raise InputError(
            f"The DataArray must be time × channel, but its dimensions are {x.dims}. "
            "Select one value of the others, or join them with stack()."
        )
    found = x.dims if x.ndim == 1 else _time_dimensions(x, options.get("time"))
    axis = x.dims.index(found[0]) if len(found) == 1 else time_axis
    axis = check_array(x.shape if x.ndim == 2 else (len(x), 1), x.dtype, axis)
    if x.ndim == 1:
        names = None if x.name is None else [str(x.name)]
    else:
        names = _channel_names(x, x.dims[1 - axis])
    labels = range(1, x.size // x.shape[axis] + 1) if names is None else names
    recording = _Table.of(x, x.dims[axis], list(map(str, labels)), options.get("time")).read(options)
    return recording.replace(given_names=None, time_axis=axis) if names is None else recording


def _channel_names(x: Any, dimension: Hashable) -> list[str] | None:
    """Return the labels of this dimension, or else of a coordinate along it that holds text."""
    along = [values for values in x.coords.values() if values.dims == (dimension,)]
    texts = (values.values for values in along if values.dtype.kind in "USOT")
    labels = x.indexes[dimension] if dimension in x.indexes else next(texts, None)
    return None if labels is None else list(map(_text, labels))


def _text(label: Hashable) -> str:
    if isinstance(label, tuple):
        return " ".join(map(_text, label))
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def from_dataset(x: Any, **options: Any) -> Recording:
    """Wrap a Dataset whose variables along time are a table's columns. Its other variables are kept."""
    found = _time_dimensions(x, options.get("time")) or list(x.dims)
    along = {name: values for name, values in x.data_vars.items() if set(found) & set(values.dims)}
    # The bounds of each time step, as the CF conventions have them, are no channel.
    along = {name: values for name, values in along.items() if values.ndim == 1 or values.dtype.kind in "fiu"}
    if len(found) != 1 or not along or any(values.ndim > 1 for values in along.values()):
        shapes = listing(f"{name} {values.dims}" for name, values in x.data_vars.items())
        raise InputError(
            f"A Dataset needs one variable for each channel, all along time, but this one has "
            f"{shapes or 'none'}. Pass one of its time × channel variables, as in dataset['name']."
        )
    return _Table.of(x, found[0], list(along), options.get("time")).read(options)
