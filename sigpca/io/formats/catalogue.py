"""The table of file formats. A new format is a module in this folder and a row here."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ...base.errors import InputError


@dataclass(frozen=True)
class Format:
    """A file format, and the modules that handle it. They are imported on first use."""

    name: str
    #: In lower case. The first is the usual one.
    suffixes: tuple[str, ...]
    #: The module with ``read(path, request)``.
    reader: str
    #: The module with ``check(recording, path)`` and ``write(recording, path)``.
    writer: str | None = None
    #: How its files begin, to tell someone whose file has the wrong extension.
    signature: bytes | None = None
    #: The extension of a batch's results, where that is not the input's own.
    instead: str | None = None
    #: The extensions of the files that lie beside the one that is named, and cannot be written alone.
    companions: tuple[str, ...] = ()
    #: The options of ``read`` that it takes, among those that only some formats do.
    takes: tuple[str, ...] = ()
    #: Whether its reader rescales the stored numbers to SI units.
    converts: bool = False
    #: Whether one recording may lie in several files.
    has_parts: bool = False


def load(module: str) -> ModuleType:
    """Import a format's reader or writer."""
    return import_module(f".{module}", __package__)


_HDF5 = rb"\x89HDF"
_MATLAB = rb"MATLAB \d\.\d MAT-file"
_EDF = rb"0 {7}.{160}(\d\d\.\d\d\.\d\d){2}"
_TABLE = ("time", "encoding")

#: What a file with any other extension is taken for, since instruments name their text as they please.
OTHER_TEXT = Format("text table", (), "table", instead=".csv", takes=_TABLE)

# fmt: off
FORMATS = (
    Format("text table", (".csv", ".tsv", ".txt", ".dat"), "table", "table", takes=_TABLE),
    Format("Excel", (".xlsx",), "table", "table", takes=_TABLE),
    Format("workbook", (".xls", ".xlsm", ".xlsb", ".ods"), "table", instead=".xlsx", takes=_TABLE),
    Format("Parquet", (".parquet", ".pq"), "table", "table", takes=_TABLE),
    Format("NPY", (".npy",), "npy", "npy", rb"\x93NUMPY"),
    Format("NPZ", (".npz",), "npy", instead=".npy", takes=("time",)),
    Format("HDF5", (".h5", ".hdf5", ".hdf", ".he5"), "hdf5", "hdf5", _HDF5, takes=("time",)),
    Format("MAT", (".mat",), "mat", "mat", _MATLAB, takes=("time",)),
    Format("WAV", (".wav",), "wav", "wav", rb"(RIFF|RIFX|RF64)....WAVE"),
    Format("FIF", (".fif", ".fif.gz"), "fif", "fif", rb"\0\0\0d\0\0\0\x1f", has_parts=True),
    Format("EDF", (".edf",), "edf", "edf_writer", _EDF, converts=True),
    Format("BDF", (".bdf",), "edf", "edf_writer", rb"\xffBIOSEMI", converts=True),
    Format("BrainVision", (".vhdr",), "vendors", None, None, ".fif", (".eeg", ".vmrk"),
           converts=True, has_parts=True),
    Format("EEGLAB", (".set",), "vendors", None, _MATLAB, ".fif", (".fdt",), converts=True, has_parts=True),
    Format("CNT", (".cnt",), "vendors", instead=".fif", converts=True),
    Format("EGI", (".raw", ".mff"), "vendors", instead=".fif", converts=True),
    Format("GDF", (".gdf",), "vendors", signature=rb"GDF \d\.\d", instead=".fif", converts=True),
)
# fmt: on

_BY_SUFFIX = {suffix: row for row in FORMATS for suffix in (*row.suffixes, *row.companions)}


def suffix(path: Path) -> str:
    """Return the extension that chooses the format, in lower case."""
    double = "".join(path.suffixes[-2:]).lower()
    return double if double in _BY_SUFFIX else path.suffix.lower()


def by_name(path: Path) -> Format:
    """Return the format that a file's name stands for."""
    return _BY_SUFFIX.get(suffix(path), OTHER_TEXT)


def identify(path: Path, head: bytes) -> Format:
    """Return the format of a file that begins with these bytes, or refuse one whose name belies them."""
    named = by_name(path)
    matching = [row for row in FORMATS if row.signature and re.match(row.signature, head, re.DOTALL)]
    if matching and named not in matching:
        raise InputError(
            f"{path.name} has the wrong extension: its contents are {matching[0].name}. "
            f"Rename it to {path.with_suffix(matching[0].suffixes[0]).name}."
        )
    return named


def writer(path: Path) -> ModuleType:
    """Return the module that writes a file of this name."""
    row = by_name(path)
    if row.writer is None or suffix(path) in row.companions:
        *others, last = (row.suffixes[0] for row in FORMATS if row.writer)
        raise InputError(
            f"Cannot write {path.name}: the name must end in {', '.join(others)} or {last}, "
            "which chooses the format."
        )
    return load(row.writer)


def with_companions(path: Path) -> list[Path]:
    """Return the files that writing this one may replace."""
    row = by_name(path)
    beside = row.companions if suffix(path) in row.suffixes else ()
    return [path, *map(path.with_suffix, beside)]


def may_be_part(path: Path) -> bool:
    """Say whether a name is one that the parts of a recording get: x.eeg, x-1.fif, x_split-02_meg.fif."""
    row = by_name(path)
    numbered = row.has_parts and re.search(r"-\d+\.|split-\d", path.name)
    return bool(numbered) or suffix(path) not in row.suffixes[:1] or suffix(path) == ".dat"


def result_name(path: Path) -> str:
    """Return the name under which a batch writes this input's result."""
    return path.stem + (by_name(path).instead or path.suffix)
