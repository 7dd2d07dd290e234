"""HDF5, and MATLAB's version 7.3, which is HDF5 with every array transposed."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5t

from ...base.errors import InputError
from ...recording import Recording, Source
from . import metadata
from .assembly import assemble
from .disk import check_whole, parsing
from .hdf5_source import DatasetSource
from .options import Request
from .variables import Variable, is_negligible, texts

# Channel names and MATLAB's text are loaded to be looked at; anything longer than this is neither.
_TEXT_ITEMS = 2**16
_ATTRIBUTE_KINDS = {h5t.STRING: "S", h5t.FLOAT: "f", h5t.INTEGER: "i", h5t.ENUM: "?", h5t.BITFIELD: "?"}


def read(path: Path, request: Request) -> Recording:
    with parsing(path, "HDF5"), h5py.File(path, "r") as file:
        return assemble(path, variables_in(path, file), request, partial(open_source, path, file))


def read_matlab(path: Path, request: Request) -> Recording:
    with parsing(path, "MAT 7.3"), h5py.File(path, "r") as file:
        datasets = {name: item for name, item in _items(file).items() if _is_array(item) and name[0] != "#"}
        variables = {name: _matlab_variable(path, dataset) for name, dataset in datasets.items()}
        return assemble(
            path, variables, request, lambda names, axis: open_source(path, file, names, 1 - axis)
        )


def _items(file: h5py.File) -> dict[str, Any]:
    items: dict[str, Any] = {"": file}
    file.visititems(items.__setitem__)
    # Where the file keeps the order in which its variables were made, as NetCDF does, that is the order.
    return {name: items[name] for name in file if name in items} | items


def _is_array(item: Any) -> bool:
    return isinstance(item, h5py.Dataset) and item.shape is not None


def variables_in(path: Path, file: h5py.File) -> dict[str, Variable]:
    return variables_of(path, _items(file))


def variables_of(path: Path, items: Mapping[str, Any]) -> dict[str, Variable]:
    """Return the datasets among these items, and the attributes of all."""
    variables: dict[str, Variable] = {}
    for name, item in items.items():
        variables |= _attributes(name, item)
        if _is_array(item) and not _is_bare_dimension(item):
            variables[name] = _variable(path, item)
    return variables


def _is_bare_dimension(dataset: h5py.Dataset) -> bool:
    return dataset.is_scale and texts(dataset.attrs.get("NAME", ""))[0].startswith("This is a netCDF dim")


def open_source(path: Path, file: h5py.File, names: Sequence[str], time_axis: int) -> Source:
    datasets = [file[name] for name in names]
    for dataset in datasets:
        _check_stored(path, file, dataset)
    axes = [int(np.argmax(d.shape)) if len(names) > 1 or d.ndim == 1 else time_axis for d in datasets]
    return DatasetSource(path, datasets, axes)


def _check_stored(path: Path, file: h5py.File, dataset: h5py.Dataset) -> None:
    """Refuse a dataset that is declared but not there, which HDF5 would read as zeros."""
    if dataset.external or dataset.is_virtual or dataset.file != file:
        raise InputError(f"{path.name} only points to samples in other files. Open those instead.")
    if dataset.chunks:
        chunks = np.prod(np.ceil(np.divide(dataset.shape, dataset.chunks)))
        share = dataset.id.get_num_chunks() / chunks
    else:
        share = dataset.id.get_storage_size() / dataset.nbytes
    # In NetCDF, what was never written reads as the fill value, which is a gap.
    fills = "DIMENSION_LIST" in dataset.attrs and dataset.fillvalue != 0
    if is_negligible(share, 1) if fills else share < 1:
        raise InputError(
            f"{path.name} claims {dataset.nbytes:,} bytes of samples, but only {int(100 * share)}% of them "
            "were ever written. It is incomplete or damaged: export it again."
        )


def _load(path: Path, dataset: h5py.Dataset) -> np.ndarray:
    check_whole(path, dataset.nbytes)
    return np.asarray(dataset[()])


def _variable(path: Path, dataset: h5py.Dataset) -> Variable:
    text = h5py.check_string_dtype(dataset.dtype)
    dims: tuple[str, ...] = ()
    if "DIMENSION_LIST" in dataset.attrs:
        dims = tuple(axis[0].name.lstrip("/") if len(axis) else axis.label for axis in dataset.dims)
    elif dataset.is_scale and dataset.ndim == 1:
        dims = (dataset.name.lstrip("/"),)
    return Variable(
        dataset.shape, np.dtype("S") if text else dataset.dtype, partial(_load, path, dataset), dims
    )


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


class _Forbearing(io.FileIO):
    """A file that keeps its first error for later, since HDF5 cannot close a file once a write has failed."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0

    def check(self) -> None:
        if self.error:
            raise self.error


def write(recording: Recording, path: Path) -> None:
    with _Forbearing(path, "w+") as stream, h5py.File(stream, "w") as file:
        data = file.create_dataset("data", recording.shape, recording.source.dtype)
        for start, block in recording.blocks("Writing"):
            data[start : start + len(block)] = block
            stream.check()
        file[metadata.KEY] = metadata.describe(recording)
        if (times := metadata.own_times(recording)) is not None:
            file["times"] = times
        # The same again in plain form, for other programs.
        data.attrs["dims"] = "time,channel"
        if recording.sfreq:
            data.attrs["sfreq"] = recording.sfreq
        if recording.given_names:
            file["channels"] = recording.channels
    stream.check()
