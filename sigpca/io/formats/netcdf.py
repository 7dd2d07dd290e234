"""NetCDF. Version 4 is HDF5, and SciPy reads the classic format. Both stay on disk."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...base.errors import InputError
from ...recording import Recording, Source
from .assembly import assemble
from .disk import Stamp, blaming, check_whole, parsing, read_head
from .options import Request
from .variables import Variable

# What NetCDF leaves in cells that were never written, where a variable has no _FillValue.
_DEFAULT_FILLS = {"i2": -32_767, "u2": 65_535, "i4": -2_147_483_647, "f4": 15 * 2.0**119, "f8": 15 * 2.0**119}


def read(path: Path, request: Request) -> Recording:
    head = read_head(path)
    if head.startswith(b"CDF\x05"):
        raise InputError(f"{path.name} is in NetCDF's CDF-5 format. Convert it with: nccopy -k nc4")
    with parsing(path, "NetCDF"):
        if head.startswith(b"CDF"):
            variables = _completed(_classic_variables(path))
            return assemble(path, variables, request, partial(ClassicSource, path, variables))
        import h5py

        from . import hdf5

        with h5py.File(path, "r") as file:
            variables = _completed(hdf5.variables_in(path, file))
            return assemble(path, variables, request, partial(hdf5.open_source, path, file))


def _completed(variables: dict[str, Variable]) -> dict[str, Variable]:
    """Add the default fill values, and join rows of letters to names."""
    for name, variable in list(variables.items()):
        if "@" in name:
            continue
        if (fill := _DEFAULT_FILLS.get(variable.dtype.str[1:])) and f"{name}@_Unsigned" not in variables:
            variables.setdefault(f"{name}@_FillValue", Variable.of(fill))
        elif variable.dtype.kind == "S" and len(variable.shape) == 2:
            variables[name] = Variable(
                variable.shape[:1], variable.dtype, partial(_words, variable), variable.dims[:1]
            )
    return variables


def _words(letters: Variable) -> np.ndarray:
    return np.array([b"".join(row) for row in letters.load().tolist()])


def _copies(path: Path, places: Sequence[tuple[str, tuple[slice, ...]]]) -> list[np.ndarray]:
    """Map the file, copy these parts of variables, and let it go, so that memory does not fill with it."""
    from scipy.io import netcdf_file

    with netcdf_file(path, mmap=True) as file:
        return [np.array(file.variables[name].data[place]) for name, place in places]


def _classic_variables(path: Path) -> dict[str, Variable]:
    from scipy.io import netcdf_file

    def load(name: str) -> np.ndarray:
        check_whole(path, found[name].size * found[name].dtype.itemsize)
        return _copies(path, [(name, ())])[0]

    with path.open("rb") as stream, netcdf_file(stream, mmap=True) as file:
        # SciPy has no public list of attributes.
        found = {f"@{key}": Variable.of(value) for key, value in file._attributes.items()}
        for name in file.variables:
            shape, dtype = file.variables[name].shape, file.variables[name].data.dtype
            found[name] = Variable(shape, dtype, partial(load, name), file.variables[name].dimensions)
            attributes = file.variables[name]._attributes
            found |= {f"{name}@{key}": Variable.of(value) for key, value in attributes.items()}
    return found


class ClassicSource(Source):
    """One variable, or vectors side by side."""

    def __init__(
        self, path: Path, variables: dict[str, Variable], names: Sequence[str], time_axis: int
    ) -> None:
        self.path, self.stamp = path.resolve(), Stamp([path])
        self.axes = {name: time_axis if len(names) == 1 else variables[name].long_axis for name in names}
        rows = variables[names[0]].shape[self.axes[names[0]]]
        self.shape = (rows, sum(variables[name].size for name in names) // rows)
        self.dtype = np.result_type(*(variables[name].dtype.newbyteorder("=") for name in names))

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        if stop <= start:
            return np.empty((0, self.shape[1]), self.dtype)
        places = [(name, (slice(None),) * axis + (slice(start, stop),)) for name, axis in self.axes.items()]
        with blaming(self.path, "NetCDF"):
            blocks = zip(_copies(self.path, places), self.axes.values(), strict=True)
        columns = [np.moveaxis(block, axis, 0).reshape(stop - start, -1) for block, axis in blocks]
        return np.concatenate(columns, axis=1, dtype=self.dtype)
