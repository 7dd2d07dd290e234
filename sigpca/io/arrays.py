"""Bare and masked numpy arrays to and from a Recording."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..recording import ArraySource, Recording, Source
from ..recording import source as sources
from ..recording.source import floating
from .mapped import LazyArray, MappedOrigin, MappedSource


class UnclearAxisError(InputError):
    """A bare array is wider than tall. A model knows its channels, so it can tell from ``shape``."""

    shape: tuple[int, ...]


@dataclass(frozen=True)
class ArrayOrigin:
    masked: bool = False
    flat: bool = False

    def restore(self, recording: Recording) -> np.ndarray:
        data = recording.source.load()
        data = data[:, 0] if self.flat else data.T if recording.time_axis else data
        return np.ma.MaskedArray(data, np.isnan(data)) if self.masked else data


class MaskedSource(Source):
    """A masked array, read with NaN in its masked cells."""

    in_memory = True

    def __init__(self, array: np.ma.MaskedArray) -> None:
        self.array, self.shape, self.dtype = array, array.shape, floating(array.dtype)

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.ma.filled(self.array[start:stop].astype(self.dtype, copy=False), np.nan)

    def strided(self) -> bytes:
        return ArraySource(self.array).strided()


def check_array(shape: tuple[int, ...], dtype: np.dtype, time_axis: int | None) -> int:
    """Check that an array of this shape and type is a recording, and return its time axis."""
    if dtype.kind == "c":
        raise InputError("The data is complex. Pass its real part, its magnitude, or both parts as channels.")
    if dtype.kind not in "fiub":
        raise InputError(f"The data must be numbers, but its type is {dtype}. Convert it to float first.")
    if len(shape) != 2:
        raise InputError(
            f"The data must be time × channel, but its shape is {shape}. For trials, pass MNE Epochs."
        )
    samples, channels = shape[::-1] if time_axis else shape
    if not channels or not samples:
        raise InputError(f"The data has no {'samples' if channels else 'channels'}: its shape is {shape}.")
    if time_axis is None and channels > samples:
        reading = "one sample" if samples == 1 else f"{samples:,} samples"
        error = UnclearAxisError(
            f"The array is {shape[0]:,} × {shape[1]:,}, with more columns than rows, so its time axis is "
            f"unclear. If each row is a channel, as in raw.get_data(), pass time_axis=1 (--time-axis 1). "
            f"If it is {reading} of {channels:,} channels, pass time_axis=0 (--time-axis 0)."
        )
        error.shape = shape
        raise error
    return time_axis or 0


def from_array(x: Any, time_axis: int | None) -> Recording:
    if type(x) is LazyArray and (streamed := x.streamed(time_axis)) is not None:
        return streamed
    masked = type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray)
    try:
        array = x if masked else np.asarray(x)
    except ValueError as error:
        raise InputError("The data's rows differ in length. Pass one time × channel array.") from error
    if array.dtype.kind == "O" and not array.ndim:
        raise InputError(
            f"Cannot read a signal from a {type(x).__name__}. Pass an array, a DataFrame, "
            "an MNE Raw, Epochs or Evoked, or a file path. Several go in a list."
        )
    flat = array.ndim == 1
    if flat:
        array, time_axis = array[:, None], 0
    axis = check_array(array.shape, array.dtype, time_axis)
    # A copy of a memmap has its class, but no place in a file.
    if isinstance(x, np.memmap) and x.offset is not None and array.size > sources.IN_MEMORY_VALUES:
        mapped = MappedSource(array.T if axis else array)
        return Recording(mapped, time_axis=axis, origin=MappedOrigin(mapped, flat), wrapped=True)
    wrap: Any = MaskedSource if masked else ArraySource
    source = wrap(array.T if axis else array)
    return Recording(source, time_axis=axis, origin=ArrayOrigin(masked, flat), wrapped=True)
