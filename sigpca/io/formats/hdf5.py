"""HDF5, and MATLAB's version 7.3, which is HDF5 with every array transposed."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5t

from ...base.errors import InputError
from ...recording import Recording, Source
from . import metadata
from .disk import Stamp, check_whole, parsing
from .options import Request
from .variables import Variable, assemble

# Channel names and MATLAB's text are loaded to be looked at; anything longer than this is neither.
_TEXT_ITEMS = 2**16
_ATTRIBUTE_KINDS = {h5t.STRING: "S", h5t.FLOAT: "f", h5t.INTEGER: "i", h5t.ENUM: "?", h5t.BITFIELD: "?"}


class DatasetSource(Source):
    """A dataset in a file that is opened anew for each read, so that nothing stays locked."""

    def __init__(self, path: Path, dataset: h5py.Dataset, time_axis: int) -> None:
        self.path, self.name, self.stamp = path.resolve(), dataset.name, Stamp([path])
        self.time_axis = time_axis if dataset.ndim == 2 else 0
        shape = (*dataset.shape, 1)
        self.shape = (shape[self.time_axis], shape[1 - self.time_axis])
        self.dtype, self.order = dataset.dtype.newbyteorder("="), "F" if self.time_axis else "C"
        self.chunk_rows = dataset.chunks[self.time_axis] if dataset.compression else 1

    @property
    def block_rows(self) -> int:
        # Each read unpacks whole chunks, so blocks grow towards them, as far as memory allows.
        return min(max(super().block_rows, 2 * self.chunk_rows), 3 * super().block_rows)

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        try:
            with h5py.File(self.path, "r") as file:
                dataset = file[self.name]
                block = dataset[:, start:stop].T if self.time_axis else dataset[start:stop]
        except OSError as error:
            raise InputError(f"Cannot read the samples of {self.path.name}: {error}.") from error
        return block.reshape(stop - start, self.shape[1]).astype(self.dtype, copy=False)


def read(path: Path, request: Request, matlab: bool = False) -> Recording:
    with parsing(path, "MAT 7.3" if matlab else "HDF5"), h5py.File(path, "r") as file:
        variables = {} if matlab else _attributes("", file)

        def visit(name: str, item: Any) -> None:
            if not matlab:
                variables.update(_attributes(name, item))
            if isinstance(item, h5py.Dataset) and item.shape is not None and not name.startswith("#"):
                variables[name] = (_matlab_variable if matlab else _variable)(path, item)

        def open_source(name: str, time_axis: int) -> Source:
            _check_stored(path, file[name])
            return DatasetSource(path, file[name], 1 - time_axis if matlab else time_axis)

        file.visititems(visit)
        return assemble(path, variables, request, open_source)


def _check_stored(path: Path, dataset: h5py.Dataset) -> None:
    """Refuse a dataset that is declared but not there, which HDF5 would read as zeros."""
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{path.name} only points to samples in other files. Open those instead.")
    if dataset.chunks:
        chunks = np.prod(np.ceil(np.divide(dataset.shape, dataset.chunks)))
        share = dataset.id.get_num_chunks() / chunks
    else:
        share = dataset.id.get_storage_size() / dataset.nbytes
    if share < 1:
        raise InputError(
            f"{path.name} claims {dataset.nbytes:,} bytes of samples, but only {int(100 * share)}% of them "
            "were ever written. It is incomplete or damaged: export it again."
        )


def _load(path: Path, dataset: h5py.Dataset) -> np.ndarray:
    check_whole(path, dataset.nbytes)
    return np.asarray(dataset[()])


def _variable(path: Path, dataset: h5py.Dataset) -> Variable:
    text = h5py.check_string_dtype(dataset.dtype)
    return Variable(dataset.shape, np.dtype("S") if text else dataset.dtype, partial(_load, path, dataset))


def _attributes(owner: str, item: Any) -> dict[str, Variable]:
    def load(key: str) -> np.ndarray:
        return np.asarray(item.attrs[key])

    found = {}
    for key in item.attrs:
        attribute = item.attrs.get_id(key)
        # By its class in the file, since some types of attribute have no counterpart in numpy.
        kind = _ATTRIBUTE_KINDS.get(attribute.get_type().get_class())
        if kind and attribute.shape is not None:
            dtype = np.dtype(kind)
            found[f"{owner}@{key}"] = Variable(attribute.shape, dtype, partial(load, key))
    return found


def _matlab_variable(path: Path, dataset: h5py.Dataset) -> Variable:
    def strings(chars: h5py.Dataset) -> list[str]:
        return ["".join(map(chr, row)) for row in np.atleast_2d(_load(path, chars)).T]

    def is_text(item: Any) -> bool:
        return item.attrs.get("MATLAB_class") in (b"char", "char") and item.size <= _TEXT_ITEMS

    if is_text(dataset):
        return Variable.of(strings(dataset))
    if h5py.check_ref_dtype(dataset.dtype) and dataset.size <= _TEXT_ITEMS:
        cells = [dataset.file[reference] for reference in dataset[()].ravel()]
        if all(isinstance(cell, h5py.Dataset) and is_text(cell) for cell in cells):
            return Variable.of([strings(cell)[0] for cell in cells])
    dtype = np.dtype(complex) if dataset.dtype.names == ("real", "imag") else dataset.dtype
    shape = (0, 0) if dataset.attrs.get("MATLAB_empty") else dataset.shape[::-1]
    return Variable(shape, dtype, lambda: _load(path, dataset).T)


def check(recording: Recording, path: Path) -> None:
    """HDF5 holds any recording."""


def write(recording: Recording, path: Path) -> None:
    with h5py.File(path, "w") as file:
        data = file.create_dataset("data", recording.shape, recording.source.dtype)
        for start, block in recording.blocks("Writing"):
            data[start : start + len(block)] = block
        file[metadata.KEY] = metadata.describe(recording)
        if (times := metadata.own_times(recording)) is not None:
            file["times"] = times
        # The same again in plain form, for other programs.
        data.attrs["dims"] = "time,channel"
        if recording.sfreq:
            data.attrs["sfreq"] = recording.sfreq
        if recording.given_names:
            file["channels"] = recording.channels
