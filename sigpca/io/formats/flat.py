"""Flat binary: samples of one stated type with no header, as Open Ephys and SpikeGLX write them."""

from numbers import Integral
from pathlib import Path

import numpy as np

from ...base.errors import InputError, counted
from ...recording import Recording
from .disk import BinarySource
from .options import Request


def read(path: Path, request: Request) -> Recording:
    request._replace(time_axis=None).refuse_choices(path)
    if request.dtype is None or not isinstance(request.n_channels, Integral) or request.n_channels < 1:
        raise InputError(
            "Flat binary needs both dtype= (--dtype), such as int16, and n_channels= (--n-channels), "
            "a whole number from 1."
        )
    dtype, width, size = _sample_type(request.dtype), int(request.n_channels), path.stat().st_size
    rows, over = divmod(size, width * dtype.itemsize)
    if over:
        raise InputError(
            f"{path.name} has {size:,} bytes, which is no whole number of samples of "
            f"{counted(width, 'channel')} of {dtype}. Check dtype= and n_channels=, and that the file has "
            "no header and is not cut short."
        )
    return Recording(BinarySource(path, 0, (rows, width), dtype, by_rows=request.time_axis != 1))


def _sample_type(given: object) -> np.dtype:
    try:
        dtype = np.dtype(given)  # type: ignore[call-overload]
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype.kind not in "iuf":
        raise InputError(
            f"dtype= (--dtype) must be a type of number, such as int16, float32 or '>i2', not {given!r}."
        )
    return dtype
