"""A large ``np.memmap`` as a source, and its results as arrays that are computed when they are used."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..base.errors import InputError
from ..recording import ArraySource, Recording, Source


class MappedSource(Source):
    """An ``np.memmap`` too large for memory. As with a file, its results are computed block by block."""

    def __init__(self, array: np.ndarray) -> None:
        self.mapped = ArraySource(array)
        self.shape, self.dtype, self.order = self.mapped.shape, array.dtype, self.mapped.order

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.mapped.read(start, stop)

    def strided(self) -> bytes:
        return self.mapped.strided()


@dataclass(frozen=True)
class MappedOrigin:
    source: MappedSource
    flat: bool

    def restore(self, recording: Recording) -> "LazyArray":
        return LazyArray(recording, self)


class LazyArray(NDArrayOperatorsMixin):
    """A signal computed from a memory map, in the map's orientation.

    :func:`sigpca.write` and other methods stream it, and a stretch of time is computed alone. Any other
    use computes the whole array once, and from then on it stands for that.
    """

    def __init__(self, recording: Recording, origin: MappedOrigin) -> None:
        self._recording, self._origin, self._seen = recording, origin, origin.source.strided()
        self._whole: np.ndarray | None = None
        shape = recording.shape[::-1] if recording.time_axis else recording.shape
        self.shape = shape[:1] if origin.flat else shape
        self.dtype, self.ndim, self.size = recording.source.dtype, len(self.shape), shape[0] * shape[1]

    def _source(self) -> Source:
        if self._origin.source.strided() != self._seen:
            raise InputError(
                "The memory map was changed before this result was computed from it. "
                "Take np.asarray(result) or write it first."
            )
        return self._recording.source

    def _oriented(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, 0] if self._origin.flat else rows.T if self._recording.time_axis else rows

    def _computed(self) -> np.ndarray:
        if self._whole is None:
            self._whole = self._oriented(self._source().load())
        return self._whole

    def streamed(self, time_axis: int | None) -> Recording | None:
        """Return the signal to read block by block, or None if it is in memory or wanted the other way."""
        if self._whole is not None or time_axis not in (None, self._recording.time_axis):
            return None
        return self._recording.replace(source=self._source())

    def __getitem__(self, key: Any) -> Any:
        keys, axis = list(key) if isinstance(key, tuple) else [key], self._recording.time_axis
        plain = all(isinstance(part, slice | Integral) and not isinstance(part, bool) for part in keys)
        if self._whole is not None or not plain or len(keys) <= axis:
            return self._computed()[key]
        rows = range(self.shape[axis])[keys[axis]]
        if isinstance(rows, int):
            start, stop, keys[axis] = rows, rows + 1, 0
        elif rows.step == 1 and 0 < len(rows) < self.shape[axis]:
            start, stop, keys[axis] = rows.start, rows.stop, slice(None)
        else:
            return self._computed()[key]
        part = self._oriented(self._source().read(start, stop))[tuple(keys)]
        # It is a copy, so a change to it would be lost without a word.
        if isinstance(part, np.ndarray):
            part.flags.writeable = False
        return part

    def __setitem__(self, key: Any, values: Any) -> None:
        self._computed()[key] = values

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return iter(self._computed())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._computed(), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = _arrays(options["out"])
        return getattr(ufunc, method)(*_arrays(inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"An array has no attribute {name!r}.")
        return getattr(self._computed(), name)

    def __reduce__(self) -> Any:
        return np.array, (self._computed(),)

    def __repr__(self) -> str:
        return f"<LazyArray: {' × '.join(f'{size:,}' for size in self.shape)}, {self.dtype}>"


def _arrays(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(np.asarray(value) if isinstance(value, LazyArray) else value for value in values)
