"""The base of every model, and the one file format that holds them all.

The file is a zip of ``model.json`` and one ``.npy`` per array, so ``numpy.load`` opens it too.
A model is a frozen dataclass; its fields are what is saved, and their type hints are how they are read.
"""

import json
import math
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial, wraps
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, get_args, get_origin, get_type_hints

import numpy as np

from .. import __version__
from ..base.errors import InputError
from ..base.summary import Summarised, Summary
from .atomic import atomic
from .formats.catalogue import check_no_recording

FORMAT_VERSION = 2
HEADER = "model.json"
# What reading a damaged file raises. zipfile's RuntimeError is for a header that claims an unknown method.
_DAMAGE = (zipfile.BadZipFile, RuntimeError, ValueError, KeyError, TypeError, AttributeError, EOFError)


def _with_reading(summary: Callable[[Any], Summary]) -> Callable[[Any], Summary]:
    @wraps(summary)
    def told(model: Any) -> Summary:
        own, read_as = summary(model), getattr(getattr(model, "layout", None), "read_as", "")
        line = f"The fitted table was read as: {read_as}."
        return replace(own, findings=[*own.findings, line]) if read_as and line not in own.findings else own

    return told


class Model(Summarised):
    """Subclass as ``@dataclass(frozen=True, eq=False, repr=False)`` and set ``kind``.

    Fields hold arrays, numbers, strings, tuples, dicts with string keys, other such dataclasses, or
    None. Those whose names start with ``_`` are not saved: they refer to the fitted data.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        # So that no model can forget to say how its table was read.
        if "summary" in vars(cls):
            cls.summary = _with_reading(cls.summary)  # type: ignore[method-assign, assignment]

    def __post_init__(self) -> None:
        _freeze(self)

    def __copy__(self) -> Self:
        # It is immutable, and copying by way of pickling would lose the fitted data.
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Save the model for :func:`sigpca.load`. The file holds no samples and no pickle."""
        check_no_recording(Path(path).expanduser())
        arrays: list[np.ndarray] = []
        state = _encode(self, arrays)
        header = {"format": FORMAT_VERSION, "sigpca": __version__, "kind": self.kind, "model": state}
        with atomic(path, overwrite) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            archive.writestr(HEADER, json.dumps(header))
            for number, array in enumerate(arrays):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def _saved_fields(value: Any) -> list[str]:
    return [field.name for field in fields(value) if not field.name.startswith("_")]


def _freeze(value: Any) -> None:
    for name, item in vars(value).items():
        if type(item) is np.ndarray:
            item.setflags(write=False)
        elif item is not None and name[0] != "_":
            for part in item if type(item) is tuple and item and is_dataclass(item[0]) else (item,):
                if hasattr(part, "__dataclass_fields__"):
                    _freeze(part)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return f"{len(arrays) - 1}.npy"
    if is_dataclass(value):
        return {name: _encode(getattr(value, name), arrays) for name in _saved_fields(value)}
    if isinstance(value, Mapping):
        return {key: _encode(item, arrays) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, hint: Any, archive: zipfile.ZipFile) -> Any:
    arguments = get_args(hint)
    if get_origin(hint) is UnionType:
        (hint,) = (option for option in arguments if option is not NoneType)
        return None if value is None else _decode(value, hint, archive)
    if hint is np.ndarray:
        return value if isinstance(value, np.ndarray) else _read_array(archive, value)
    if isinstance(hint, type) and (is_dataclass(hint) or issubclass(hint, tuple)):
        hints = get_type_hints(hint)
        items = value.items() if is_dataclass(hint) else zip(hints, value, strict=True)
        return hint(**{name: _decode(item, hints[name], archive) for name, item in items})
    if get_origin(hint) is tuple:
        each = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(_decode(item, part, archive) for item, part in zip(value, each, strict=True))
    if get_origin(hint) in (dict, Mapping):
        return {key: _decode(item, arguments[1], archive) for key, item in value.items()}
    if hint in (str, int, float) and not isinstance(value, int | float if hint is float else hint):
        raise TypeError(f"expected {hint.__name__}, found {value!r}")
    return value


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError(f"{name} is cut short")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def read_model(path: str | os.PathLike[str], classes: Mapping[str, str], upgrade: Callable[..., Any]) -> Any:
    """Read a model of one of these kinds, each given as "module:Class", through ``upgrade``."""
    file = Path(path).expanduser()
    try:
        with zipfile.ZipFile(file) as archive:
            # Models are saved uncompressed, so a file that unpacks to more than its size is not one.
            if sum(member.file_size for member in archive.infolist()) > 100 * file.stat().st_size:
                raise ValueError("it claims far more data than it holds")
            header = json.loads(archive.read(HEADER))
            if header["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has model format version {header['format']}, from sigpca {header['sigpca']}; "
                    f"this sigpca reads up to version {FORMAT_VERSION}. Upgrade sigpca."
                )
            state = upgrade(header["kind"], header["model"], header["format"], partial(_read_array, archive))
            return _decode(state, resolve_name(classes[header["kind"]]), archive)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a sigpca model, or is damaged ({error}). Models come from save() or --save-model."
        ) from error
