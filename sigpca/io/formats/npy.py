"""NumPy's NPY and NPZ. Nothing is ever unpickled.

An NPY file may hold further arrays after the first, and ``np.load`` reads only the first. Names, rate and
annotations go into a second one, and uneven times into a third.
"""

import math
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from ...base.errors import InputError
from ...recording import Recording
from ..arrays import check_array
from . import metadata
from .assembly import assemble, in_memory
from .disk import BinarySource, check_length, check_whole, parsing
from .options import Request
from .variables import Variable


def read(path: Path, request: Request) -> Recording:
    if path.suffix.lower() == ".npz":
        with parsing(path, "NPZ"):
            return _read_archive(path, request)
    Request(None, request.variable).refuse_choices(path)
    with parsing(path, "NPY"), path.open("rb") as file:
        shape, fortran, dtype = _header(file)
        if dtype.hasobject:
            raise InputError(
                f"{path.name} holds pickled Python objects, which are never loaded. Save an array of numbers."
            )
        offset = file.tell()
        check_length(path, end := offset + math.prod(shape) * dtype.itemsize)
        file.seek(end)
        text = _description(file)
        axis = request.time_axis if len(shape) != 1 else 0
        if text:
            request.refuse_turning(path, axis := metadata.time_axis(text))
        shape = (*shape, 1) if len(shape) == 1 else shape
        axis = check_array(shape, dtype, axis)
        source = BinarySource(path, offset, (shape[axis], shape[1 - axis]), dtype, by_rows=fortran == axis)
        recording = Recording(source, time_axis=axis)
        if text and file.peek(1):
            recording = recording.replace(clock=npy_format.read_array(file).copy)
        return metadata.restore(recording, text) if text else recording


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = npy_format.read_magic(file) == (1, 0)
    header = npy_format.read_array_header_1_0(file) if first else npy_format.read_array_header_2_0(file)
    if min(header[0], default=0) < 0:
        raise ValueError(f"its shape is {header[0]}")
    return header


def _description(file: IO[bytes]) -> str:
    """Return our text from the array that follows the samples, if there is one."""
    position = file.tell()
    if file.read(len(npy_format.MAGIC_PREFIX)) != npy_format.MAGIC_PREFIX:
        return ""
    file.seek(position)
    shape, _, dtype = _header(file)
    text = file.read(dtype.itemsize) if dtype.kind == "S" and not shape else b""
    return text.decode() if text.startswith(f'{{"{metadata.KEY}"'.encode()) else ""


def _read_archive(path: Path, request: Request) -> Recording:
    with zipfile.ZipFile(path) as archive:

        def load(member: str, size: int) -> np.ndarray:
            check_whole(path, size)
            with archive.open(member) as file:
                return npy_format.read_array(file, allow_pickle=False)

        variables = {}
        for member in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(member) as file:
                shape, _, dtype = _header(file)
            size = math.prod(shape) * dtype.itemsize
            variables[member.removesuffix(".npy")] = Variable(shape, dtype, partial(load, member, size))
        return assemble(path, variables, request, partial(in_memory, variables))


def check(recording: Recording, path: Path) -> None:
    """NPY holds any recording."""


def write(recording: Recording, path: Path) -> None:
    # An array that came as channel × time goes back so. In Fortran order, its bytes are the same.
    turned, dtype = recording.time_axis == 1, recording.source.dtype
    shape = tuple(map(int, recording.shape[::-1] if turned else recording.shape))
    header = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": turned, "shape": shape}
    with path.open("wb") as file:
        npy_format.write_array_header_1_0(file, header)
        for _, block in recording.blocks("Writing"):
            file.write(np.ascontiguousarray(block, dtype).data)
        times = metadata.own_times(recording)
        if times is not None or not metadata.is_bare(recording):
            npy_format.write_array(file, np.array(metadata.describe(recording).encode()))
        if times is not None:
            npy_format.write_array(file, times)
