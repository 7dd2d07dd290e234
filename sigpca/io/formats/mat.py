"""MATLAB files. Versions up to 7 are read whole; 7.3 is HDF5 and can stay on disk."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from ...base.errors import InputError
from ...recording import Recording
from . import labchart, metadata
from .assembly import assemble, in_memory
from .disk import WHOLE_BYTES, check_whole, parsing
from .options import Request
from .variables import Variable

_ITEM_BYTES = {"single": 4, "int32": 4, "uint32": 4, "int16": 2, "uint16": 2, "int8": 1, "uint8": 1}


def read(path: Path, request: Request) -> Recording:
    with parsing(path, "MAT"), path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            from . import hdf5

            return hdf5.read_matlab(path, request)
        check_whole(path, path.stat().st_size)
        listed = [(shape, kind) for _, shape, kind in scipy.io.whosmat(file) if kind != "sparse"]
        check_whole(path, sum(math.prod(shape) * _ITEM_BYTES.get(kind, 8) for shape, kind in listed))
        contents = {name: value for name, value in scipy.io.loadmat(file).items() if name[:2] != "__"}
        if request.variable is None and contents.keys() >= labchart.SIGNATURE:
            request.refuse_choices(path)
            return labchart.unpack(path, contents)
        variables = dict(pair for name, value in contents.items() for pair in _flatten(name, value))
        return assemble(path, variables, request, partial(in_memory, variables))


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    """Yield the arrays inside structs and cells too. A cell of strings is one list of names."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _flatten(f"{name}/{field}", value[field].item())
    elif value.dtype.names or value.dtype.kind == "O":
        items = value.ravel()
        if all(isinstance(item, np.ndarray) and item.dtype.kind == "U" and item.size == 1 for item in items):
            yield name, Variable.of([item.item() for item in items])
            return
        for index in range(len(items)):
            inner = items[index : index + 1] if value.dtype.names else items[index]
            yield from _flatten(name if len(items) == 1 else f"{name}{{{index + 1}}}", inner)
    else:
        yield name, Variable.of(value)


def check(recording: Recording, path: Path) -> None:
    size = math.prod(recording.shape) * recording.source.dtype.itemsize
    if size >= WHOLE_BYTES:
        raise InputError(
            f"A MAT file holds up to {WHOLE_BYTES / 1e9:.1f} GB, and this signal is {size / 1e9:,.1f} GB. "
            "Write .h5, which MATLAB reads with h5read."
        )


def write(recording: Recording, path: Path) -> None:
    contents = {
        "data": recording.source.load(),
        "sfreq": recording.sfreq,
        "channels": np.array(recording.channels, object) if recording.given_names else None,
        "times": metadata.own_times(recording),
        metadata.KEY: metadata.describe(recording),
    }
    with path.open("wb") as file:
        scipy.io.savemat(file, {name: value for name, value in contents.items() if value is not None})
