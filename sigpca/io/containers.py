"""The way in and out for every public call: any container to a Recording, and back."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..recording import Recording, Source
from .arrays import from_array


@dataclass(frozen=True)
class FileToRead:
    """A path with its options for ``read``: opened only when its turn comes, or on another machine."""

    path: Path
    options: dict[str, Any]

    @staticmethod
    def of(path: Any, **options: Any) -> "FileToRead":
        given = {name: value for name, value in options.items() if value is not None}
        return FileToRead(Path(path), (path.options if isinstance(path, FileToRead) else {}) | given)

    def absolute(self) -> "FileToRead":
        return FileToRead(self.path.expanduser().absolute(), self.options)

    def __fspath__(self) -> str:
        return str(self.path)


def _is(x: Any, module: str, *classes: str) -> bool:
    """Test the type without importing its library: an instance implies that it is loaded."""
    library = sys.modules.get(module)
    return library is not None and isinstance(x, tuple(getattr(library, name, ()) for name in classes))


def is_path(x: Any) -> bool:
    return isinstance(x, str | os.PathLike)


def check_time_axis(time_axis: int | None) -> None:
    if time_axis not in (None, 0, 1):
        raise InputError(f"time_axis must be 0 (rows are time) or 1 (columns are time), not {time_axis!r}.")


def as_recording(x: Any, time_axis: int | None = None, fallback_axis: int | None = None) -> Recording:
    """Wrap any supported input, without copying its samples.

    ``time_axis`` is the user's choice for a bare array. ``fallback_axis`` is a model's: it applies
    to an array in memory that the user gave no axis for, and other input ignores it.
    """
    check_time_axis(time_axis)
    if not isinstance(x, np.ndarray | Recording) and is_path(x):
        from .files import read

        file = FileToRead.of(x, time_axis=time_axis)
        return read(file.path, **file.options)
    if isinstance(x, Recording):
        recording = x
    elif _is(x, "pandas", "DataFrame", "Series"):
        from .frames import from_frame

        recording = from_frame(x)
    elif type(x).__module__ != "numpy" and _is_mne(x):
        from .mne_objects import from_mne

        recording = from_mne(x).replace(wrapped=True)
    elif _is(x, "dask.array", "Array"):
        from .dask_arrays import from_dask

        return from_dask(x, fallback_axis if time_axis is None else time_axis)
    else:
        return from_array(x, fallback_axis if time_axis is None else time_axis)
    if time_axis == 1 and recording.time_axis != 1:
        raise InputError(
            f"time_axis=1 is for bare arrays; a {type(x).__name__} already says which way time runs. "
            "Leave time_axis out (and transpose a DataFrame whose columns are time)."
        )
    return recording


def _is_mne(x: Any) -> bool:
    return any(
        base.__name__ in ("BaseRaw", "BaseEpochs", "Evoked") and base.__module__.startswith("mne.")
        for base in type(x).__mro__
    )


def restore(recording: Recording) -> Any:
    """Return a result in the container that its input came in. A path gives a Recording."""
    if recording.wrapped and recording.origin is not None:
        return recording.origin.restore(recording)
    return recording.loaded() if recording.source.in_memory else recording


def is_many(x: Any) -> bool:
    """Tell a list of recordings from one recording written as a list of rows."""
    if not isinstance(x, list | tuple) or not x:
        return False
    return is_path(x[0]) or isinstance(x[0], Recording) or _is_mne(x[0]) or getattr(x[0], "ndim", 0) == 2


def as_array(source: Source) -> Any:
    """Return new columns, such as scores, as an array. It is a lazy Dask array if the input was one."""
    if source.distributed:
        from .dask_arrays import to_dask

        return to_dask(source)
    return source.load()
