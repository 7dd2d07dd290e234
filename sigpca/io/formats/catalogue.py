"""The table of file formats. A new format is a module in this folder and a row here."""

import re
import zipfile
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
# No WFDB header is this long.
_HEADER_BYTES = 2**20
_TABLE = ("time", "encoding")

#: What a file with any other extension is taken for, since instruments name their text as they please.
OTHER_TEXT = Format("text table", (), "table", instead=".csv", takes=_TABLE)

#: What a file is once the user states its type and its number of channels.
FLAT = Format("flat binary", (), "flat", instead=".npy", takes=("dtype", "n_channels"))
WFDB = Format("WFDB", (".hea",), "physionet", instead=".h5", has_parts=True)
#: The module that unpacks a single file, for each extension.
COMPRESSORS = {".gz": "gzip", ".xdfz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
# Formats that have no reader, by how they begin, so that a message can name them.
_FOREIGN = {
    rb"\x80[\x02-\x05].": "a Python pickle, which is never loaded",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|II\*\0": "an image",
    rb"SQLite format 3\0": "an SQLite database",
    rb"ABF[ 2].{0,4}[\0-\x08]": "an Axon ABF file",
    rb"\x02\x27\x91\xc6|\xac\x27\x91\xd6": "an Intan file",
    rb"NEURAL(EV|CD|SG)|BREVENTS|BRSMPGRP": "a Blackrock file",
    rb"######## Neuralynx": "a Neuralynx file",
    rb"MDF {5}\d": "an ASAM MDF file",
    rb"fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]": "compressed audio",
    rb"\x0e\x03\x13\x01": "an HDF4 file",
    rb"ARROW1\0": "an Arrow or Feather file",
}
# Text that is no table. Under a table's own extension, such a line may be a title above one.
_MARKUP = {rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*\n)': "JSON", rb"(?i)\W*<(\?xml|!doctype|html|table)": "XML or HTML"}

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
    Format("NetCDF", (".nc", ".nc4", ".cdf"), "netcdf", None, rb"CDF[\x01\x02\x05]|\x89HDF", ".h5",
           takes=("time",)),
    Format("NWB", (".nwb",), "nwb", None, _HDF5, ".h5"),
    Format("TDMS", (".tdms",), "tdms", None, rb"TDSm...\0", ".h5", takes=("time",)),
    Format("XDF", (".xdf",), "xdf", None, rb"XDF:[\x01\x04\x08]", ".h5"),
    Format("AcqKnowledge", (".acq",), "biopac", instead=".h5"),
    WFDB,
    Format("WAV", (".wav",), "wav", "wav", rb"(RIFF|RIFX|RF64)....WAVE"),
    Format("FIF", (".fif", ".fif.gz"), "fif", "fif", rb"\0\0\0d\0\0\0\x1f", has_parts=True),
    Format("EDF", (".edf",), "edf", "edf_writer", _EDF, converts=True),
    Format("BDF", (".bdf",), "edf", "edf_writer", rb"\xffBIOSEMI", converts=True),
    Format("BrainVision", (".vhdr",), "vendors", "brainvision_writer", None, ".fif", (".eeg", ".vmrk"),
           converts=True, has_parts=True),
    Format("EEGLAB", (".set",), "vendors", "eeglab_writer", _MATLAB, ".fif", (".fdt",),
           converts=True, has_parts=True),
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


def is_own_format(path: Path) -> bool:
    """Say whether a name is that of a recording's main file, in a format other than a table."""
    row = by_name(path)
    return row.reader != "table" and suffix(path) in row.suffixes


def of_input(path: Path) -> Format:
    """Return the format of a file to read. WFDB's samples are known by the header beside them."""
    row, header = by_name(path), path.parent / f"{path.stem}.hea"
    if row.reader == "table" and header.is_file() and header.stat().st_size < _HEADER_BYTES:
        named = (
            line.split()[:1] for line in header.read_text(encoding="utf-8", errors="replace").splitlines()
        )
        return WFDB if [path.name] in named else row
    return row


def identify(path: Path, head: bytes, flat: bool) -> Format:
    """Return the format of a file that begins with these bytes, or refuse one whose name belies them."""
    matching = [row for row in FORMATS if row.signature and re.match(row.signature, head, re.DOTALL)]
    if flat and not matching:
        return FLAT
    named = of_input(path)
    if matching and named not in matching:
        raise InputError(
            f"{path.name} has the wrong extension: its contents are {matching[0].name}. "
            f"Rename it to {path.with_suffix(matching[0].suffixes[0]).name}."
        )
    foreign = _FOREIGN if named.writer else _FOREIGN | _MARKUP
    for signature, what in foreign.items() if named.reader == "table" else ():
        if re.match(signature, head, re.DOTALL):
            raise InputError(
                f"{path.name} is {what}: a format that sigpca does not read. Export its samples as CSV, NPY, "
                "HDF5 or EDF."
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


def check_no_recording(path: Path) -> None:
    """Refuse to save a model over a file that holds a recording, or a part of one."""
    if path.is_file() and of_input(path) is not OTHER_TEXT and not _is_model(path):
        raise InputError(f"{path} holds a recording, which a model never replaces. Choose another name.")


def _is_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()


def with_companions(path: Path) -> list[Path]:
    """Return the files that writing this one may replace."""
    row = by_name(path)
    beside = row.companions if suffix(path) in row.suffixes else ()
    return [path, *map(path.with_suffix, beside)]


def may_be_part(path: Path) -> bool:
    """Say whether a name is one that the parts of a recording get: x.eeg, x-1.fif, x_split-02_meg.fif."""
    row = of_input(path)
    numbered = row.has_parts and re.search(r"-\d+\.|split-\d", path.name)
    return bool(numbered) or (row.has_parts and suffix(path) not in row.suffixes)


def result_name(path: Path, flat: bool = False) -> str:
    """Return the name under which a batch writes this input's result."""
    if suffix(path) in COMPRESSORS:
        path = Path(path.stem)
    return path.stem + ((FLAT if flat else of_input(path)).instead or path.suffix)
