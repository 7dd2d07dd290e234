"""The named arrays of an NPZ, MAT, HDF5 or NetCDF file. Names are like paths: "group/name@attribute"."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

# Beside a signal, an array with under this share of its length is a setting, such as a list of gains.
_NEGLIGIBLE = 0.1


class Variable(NamedTuple):
    """An array or attribute in a file, not yet read."""

    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], Any]
    #: The name of each axis, where the file has them. A variable of that name is its coordinate.
    dims: tuple[str, ...] = ()

    @classmethod
    def of(cls, value: Any) -> "Variable":
        array = np.asarray(value)
        return cls(array.shape, array.dtype, lambda: array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "fiuc"

    @property
    def is_vector(self) -> bool:
        return self.size > 1 and self.size in self.shape

    @property
    def long_axis(self) -> int:
        return int(np.argmax(self.shape))


def is_negligible(length: float, longest: float) -> bool:
    return length < _NEGLIGIBLE * longest


def leaf(name: str) -> str:
    return re.split("[/@]", name)[-1]


def owner(name: str) -> str:
    """Return the group of a variable, or the variable or group of an attribute."""
    return name[: max(name.rfind("/"), name.rfind("@"), 0)]


def plain(name: str) -> str:
    """Return a name as it is compared: in lower case, without its group or punctuation."""
    return re.sub(r"[^a-z0-9]", "", leaf(name).lower())


def texts(value: Any) -> list[str]:
    items = np.ravel(value).tolist()
    return [
        (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip() for item in items
    ]


def text_of(variables: Mapping[str, Variable], name: str, *keys: str) -> str:
    """Return the first of these attributes that a variable has, or nothing."""
    found = (variables[f"{name}@{key}"] for key in keys if f"{name}@{key}" in variables)
    return next((texts(attribute.load())[0] for attribute in found if attribute.size == 1), "")


def numbers_of(variables: Mapping[str, Variable], name: str, *keys: str) -> list[Any]:
    """Return the numbers in those of these attributes that a variable has, each in its own type."""
    found = (variables[f"{name}@{key}"] for key in keys if f"{name}@{key}" in variables)
    return [number for attribute in found if attribute.numeric for number in np.ravel(attribute.load())]
