"""The way in and out for every public call: any container to a Recording, and back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..recording import Recording, Source
from .objects import check_time_axis as check_time_axis
from .objects import container_of, from_object
from .objects import is_empty as is_empty
from .objects import is_path as is_path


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


def as_recording(x: Any, time_axis: int | None = None, fallback_axis: int | None = None) -> Recording:
    """Open a path, or wrap any other input as ``from_object`` does."""
    if isinstance(x, np.ndarray | Recording) or not is_path(x):
        return from_object(x, time_axis, fallback_axis)
    from .files import read

    file = FileToRead.of(x, time_axis=time_axis)
    return read(file.path, **file.options)


def restore(recording: Recording) -> Any:
    """Return a result in the container that its input came in. A path gives a Recording."""
    if recording.wrapped and recording.origin is not None:
        result = recording.origin.restore(recording)
        return result if recording.convert is None else recording.convert(result)
    return recording.loaded() if recording.source.in_memory else recording


def is_many(x: Any) -> bool:
    """Tell a list of recordings from one recording written as a list of rows."""
    if not isinstance(x, list | tuple) or not x:
        return False
    first = x[0]
    dimensions = getattr(first, "ndim", None) or len(getattr(first, "shape", (0, 0)))
    is_table = dimensions == 2 and (hasattr(first, "shape") or container_of(first) is not None)
    return is_path(first) or is_table


def one_row(sample: Any, time_axis: int = 0) -> Any:
    """Return one sample of every channel as a block. A Series or a DataArray keeps its names."""
    sample = sample.to_series() if getattr(sample, "indexes", None) else sample
    if hasattr(sample, "infer_objects"):
        return sample.to_frame().T.infer_objects()
    return np.expand_dims(np.asanyarray(sample), time_axis)


def as_array(source: Source) -> Any:
    """Return new columns, such as scores, as an array. It is a lazy Dask array if the input was one."""
    if source.distributed:
        from .dask_arrays import to_dask

        return to_dask(source)
    return source.load()
