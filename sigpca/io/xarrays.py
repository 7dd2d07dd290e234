"""xarray's DataArray and Dataset to and from a Recording. Values held by Dask stay lazy."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import InputError, listing
from ..recording import Origin, Recording
from .arrays import check_array, from_array
from .frames import from_frame

_TIME_NAMES = ("time", "times", "t", "timestamp", "datetime", "date", "sample", "samples")
# How values were packed in their file, which new values may not fit.
_PACKING = ("dtype", "scale_factor", "add_offset", "_FillValue", "missing_value")


def _time_dimensions(x: Any) -> list[Hashable]:
    dated = [dim for dim in x.dims if x[dim].dtype.kind in "mM"]
    return dated or [dim for dim in x.dims if str(dim).lower() in _TIME_NAMES]


def _index(x: Any, time: Hashable) -> pd.Index:
    """Return the time coordinate, or another along the same dimension that holds dates."""
    along = [x[time]] if time in x.coords else []
    along += [values for values in x.coords.values() if values.dims == (time,) and values.dtype.kind in "mM"]
    if not along:
        return pd.RangeIndex(x.sizes[time])
    chosen = next((values for values in along if values.dtype.kind in "mM"), along[0])
    unit = chosen.attrs.get("units")
    return chosen.to_index().rename(f"{chosen.name} ({unit})" if unit else chosen.name)


def _with_values(variable: Any, values: Any) -> Any:
    result = variable.copy(data=values)
    result.encoding = {key: value for key, value in result.encoding.items() if key not in _PACKING}
    return result


@dataclass(frozen=True)
class _Origin:
    given: Any
    #: The origin of the bare time × channel array.
    bare: Origin
    time: Hashable
    #: A Dataset's variable for each channel.
    variables: tuple[Hashable, ...] = ()

    def restore(self, recording: Recording) -> Any:
        values, x = self.bare.restore(recording), self.given
        if self.variables:
            return x.assign(
                {name: _with_values(x[name], values[:, i]) for i, name in enumerate(self.variables)}
            )
        return _with_values(
            x, values[:, 0] if x.ndim == 1 else values if x.dims[0] == self.time else values.T
        )


def _wrap(x: Any, time: Hashable, values: Any, names: list[str] | None, units: list[Any]) -> Recording:
    """Give a time × channel array what a DataFrame with this index and these labels would have."""
    if hasattr(values, "dask"):
        from .dask_arrays import from_dask

        bare = from_dask(values, 0)
    else:
        bare = from_array(values, 0)
    assert bare.origin is not None
    timed = from_frame(pd.DataFrame({"x": np.broadcast_to(0.0, len(values))}, _index(x, time), copy=False))
    stated = tuple(str(unit or "") for unit in units)
    labels: dict[str, Any] = {
        "given_names": None,
        "given_kinds": None,
        "given_units": stated if any(stated) else None,
    }
    if names is not None:
        named = from_frame(pd.DataFrame(np.zeros((2, len(names))), columns=names))
        if named.shape[1] < len(names):
            raise InputError(
                f"{listing(named.left_out)} cannot be a channel. Make it a coordinate, or drop it."
            )
        labels["given_names"], labels["given_kinds"] = named.given_names, named.given_kinds
        labels["given_units"] = labels["given_units"] or named.given_units
    return timed.replace(source=bare.source, origin=_Origin(x, bare.origin, time), **labels)


def from_data_array(x: Any, time_axis: int | None) -> Recording:
    """Time is the dimension with dates or a name that says so, and otherwise as in a bare array."""
    if x.ndim not in (1, 2):
        raise InputError(
            f"The DataArray must be time × channel, but its dimensions are {x.dims}. "
            "Select one value of the others, or join them with stack()."
        )
    found = x.dims if x.ndim == 1 else _time_dimensions(x)
    time = found[0] if len(found) == 1 else x.dims[check_array(x.shape, x.dtype, time_axis)]
    if x.ndim == 1:
        values, names = x.data[:, None], None if x.name is None else [str(x.name)]
    else:
        (channel,) = set(x.dims) - {time}
        values = x.transpose(time, channel).data
        names = [_text(label) for label in x.indexes[channel]] if channel in x.indexes else None
    return _wrap(x, time, values, names, [x.attrs.get("units")] * values.shape[1])


def _text(label: Hashable) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def from_dataset(x: Any) -> Recording:
    """Wrap a Dataset whose numeric variables along time are the channels. Its other variables are kept."""
    found = _time_dimensions(x) or list(x.dims)
    along = [
        values
        for values in x.data_vars.values()
        if values.dtype.kind in "fiu" and set(found) & set(values.dims)
    ]
    if len(found) != 1 or not along or any(values.ndim > 1 for values in along):
        shapes = listing(f"{name} {values.dims}" for name, values in x.data_vars.items())
        raise InputError(
            f"A Dataset needs one variable for each channel, all along time, but this one has "
            f"{shapes or 'none'}. Pass one of its time × channel variables, as in dataset['name']."
        )
    values = np.stack([variable.data for variable in along]).T
    names = tuple(variable.name for variable in along)
    recording = _wrap(
        x, found[0], values, list(map(str, names)), [variable.attrs.get("units") for variable in along]
    )
    assert isinstance(recording.origin, _Origin)
    return recording.replace(origin=replace(recording.origin, variables=names))
