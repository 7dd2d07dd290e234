"""Data in memory to a Recording, by one table of containers."""

import os
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import InputError
from ..recording import Recording
from .arrays import from_array


class Container(NamedTuple):
    """A library's classes, and the function in a module here that wraps them."""

    library: str
    classes: tuple[str, ...]
    module: str
    function: str
    #: Whether time may run either way, so that the function takes ``time_axis`` too.
    has_axis: bool = False
    #: Whether its columns get roles as a table's do, so that the function takes ``from_frame``'s options.
    is_table: bool = True


CONTAINERS = (
    Container("pandas", ("DataFrame", "Series"), "frames", "from_frame"),
    Container("mne", ("BaseRaw", "BaseEpochs", "Evoked"), "mne_objects", "from_mne", is_table=False),
    Container("dask", ("Array",), "dask_arrays", "from_dask", has_axis=True, is_table=False),
    Container("dask", ("DataFrame", "Series"), "dask_frames", "from_dask_frame"),
    Container("polars", ("DataFrame", "LazyFrame", "Series"), "arrow_frames", "from_polars"),
    Container("pyarrow", ("Table", "RecordBatch"), "arrow_frames", "from_arrow"),
    Container("xarray", ("DataArray",), "xarrays", "from_data_array", has_axis=True),
    Container("xarray", ("Dataset",), "xarrays", "from_dataset"),
)
_BY_CLASS = {(row.library, name): row for row in CONTAINERS for name in row.classes}
# An object with one of these names its channels. As a bare array it would be matched by position.
_NAMING = ("columns", "column_names", "colnames", "dims", "ch_names", "channel_names", "__dataframe__")


def is_path(x: Any) -> bool:
    return isinstance(x, str | os.PathLike)


def check_time_axis(time_axis: int | None) -> None:
    if time_axis not in (None, 0, 1):
        raise InputError(f"time_axis must be 0 (rows are time) or 1 (columns are time), not {time_axis!r}.")


def container_of(x: Any) -> Container | None:
    """Go by the names of the classes, so that no library is imported."""
    for base in type(x).__mro__:
        if row := _BY_CLASS.get((base.__module__.partition(".")[0], base.__name__)):
            return row
    return None


def is_table(x: Any) -> bool:
    return (row := container_of(x)) is not None and row.is_table


def is_empty(x: Any) -> bool:
    """Tell whether a block has no values. A lazy table, whose length takes work to find, counts as full."""
    sizes = x.sizes.values() if container_of(x) and hasattr(type(x), "sizes") else getattr(x, "shape", ())
    return any(type(size) is int and size == 0 for size in sizes)


def from_object(
    x: Any, time_axis: int | None = None, fallback_axis: int | None = None, **options: Any
) -> Recording:
    """Wrap anything but a path, without copying its samples.

    ``time_axis`` is the user's choice for a bare array. ``fallback_axis`` is a model's: it applies
    to an array that the user gave no axis for, and other input ignores it. ``options`` are for a table.
    """
    check_time_axis(time_axis)
    axis = fallback_axis if time_axis is None else time_axis
    if type(x) is np.ndarray:
        return from_array(x, axis)
    if isinstance(x, Recording):
        recording = x
    elif row := container_of(x):
        wrap = getattr(import_module(f"{__package__}.{row.module}"), row.function)
        if row.has_axis:
            return wrap(x, axis, **options)
        recording = wrap(x, **options)
        recording = recording if recording.wrapped else recording.replace(wrapped=True)
    elif any(hasattr(x, name) for name in _NAMING):
        raise InputError(
            f"A {type(x).__module__.partition('.')[0]} {type(x).__name__} has names that sigpca cannot read. "
            "Convert it to a pandas DataFrame, so that its channels and time are kept."
        )
    else:
        return from_array(x, axis)
    if time_axis == 1 and recording.time_axis != 1:
        raise InputError(
            f"time_axis=1 is for bare arrays; a {type(x).__name__} already says which way time runs. "
            "Leave time_axis out (and transpose a DataFrame whose columns are time)."
        )
    return recording
