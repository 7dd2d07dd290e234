"""Read and write recordings. The file's extension chooses the format."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ..base.errors import InputError
from ..recording import Recording
from .atomic import atomic, check_target
from .containers import as_recording, check_time_axis, is_path
from .formats import options
from .formats.disk import is_small

# The module in ``formats`` for each extension. Any other file is read as a table.
_MNE = (".vhdr", ".vmrk", ".eeg", ".set", ".fdt", ".cnt", ".raw", ".mff", ".gdf")
_BOTH = {".npy": "npy", ".mat": "mat", ".wav": "wav", ".fif": "fif", ".fif.gz": "fif"}
_BOTH |= dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), "hdf5")
_READERS = _BOTH | dict.fromkeys(_MNE, "vendors") | {".npz": "npy", ".edf": "edf", ".bdf": "edf"}
_WRITERS = _BOTH | {".edf": "edf_writer", ".bdf": "edf_writer"}
# How the files of each extension begin, to tell someone whose file has the wrong one.
_SIGNATURES = {
    rb"\x93NUMPY": (".npy",),
    rb"\x89HDF": (".h5", ".hdf5", ".hdf", ".he5"),
    rb"MATLAB \d\.\d MAT-file": (".mat", ".set"),
    rb"(?s)RIFF....WAVE": (".wav",),
    rb"(?s)0 {7}.{160}(\d\d\.\d\d\.\d\d){2}": (".edf",),
    rb"\xffBIOSEMI": (".bdf",),
    rb"GDF \d\.\d": (".gdf",),
    rb"\0\0\0d\0\0\0\x1f": (".fif",),
}
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet")


def _suffix(path: Path) -> str:
    return ".fif.gz" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()


def _format(table: Mapping[str, str], path: Path) -> ModuleType | None:
    name = table.get(_suffix(path))
    return import_module(f".formats.{name}", __package__) if name else None


def read(
    path: Any,
    channels: Sequence[str] | None = None,
    sfreq: float | None = None,
    missing: Any = None,
    time_axis: int | None = None,
    *,
    variable: str | None = None,
    kinds: Mapping[str, str] | None = None,
) -> Recording:
    """Open a recording. A large file stays on disk and is read block by block.

    Parameters
    ----------
    path : path
        A table, an array file (NPY, NPZ, MAT, HDF5, WAV) or an EEG or MEG file (EDF, BDF, BrainVision,
        EEGLAB, FIF, CNT, EGI, GDF). Data already in memory is taken too, to give it the options below.
    channels : list of str, optional
        Keep only these, in this order. Fits use them whatever their labels say.
    sfreq : float, optional
        Samples per second, for a file that does not say.
    missing : number or list of numbers, optional
        Codes that stand for a gap, such as -9999.
    time_axis : {0, 1}, optional
        For a bare array: 0 if its rows are time, 1 if its columns are.
    variable : str, optional
        Which array of an NPZ, MAT or HDF5 file, or which condition of an evoked FIF, if it has several.
    kinds : dict, optional
        Channel name to kind ("eeg", "eog", "ecg", "emg", "stim", "misc", "sensor", ...), where the one
        that the file or the label gives is wrong.

    Returns
    -------
    Recording
        Time × channel. EEG and MEG files are in SI units.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(pathlib.Path(folder, "x.npy"), np.ones((3, 500)))
    ...     read(pathlib.Path(folder, "x.npy"), sfreq=250, time_axis=1)
    <Recording: 500 samples × 3 channels at 250 Hz>
    """
    if sfreq is not None and not 0 < sfreq < math.inf:
        raise InputError(f"sfreq (--sfreq) must be a positive number of samples per second, not {sfreq}.")
    check_time_axis(time_axis)
    if not is_path(path):
        recording = as_recording(path, time_axis).replace(wrapped=False)
        return options.apply(recording, channels, sfreq, missing, kinds)
    file = _existing(path)
    if reader := _format(_READERS, file):
        recording = reader.read(file, options.Request(time_axis, variable, sfreq))
    else:
        from .tables import read_table

        options.Request(None, variable).refuse_choices(file)
        recording = read_table(file, sfreq=sfreq, missing=missing, time_axis=time_axis)
        sfreq = missing = None
    recording = options.apply(recording.replace(path=file), channels, sfreq, missing, kinds)
    return recording.loaded() if recording.source.in_memory or is_small(recording.source) else recording


def at_rate(x: Any, sfreq: float | None, time_axis: int | None) -> Recording:
    """Wrap any input as ``as_recording`` does, and give it a rate."""
    if sfreq is None:
        return as_recording(x, time_axis)
    wrapped = x.wrapped if isinstance(x, Recording) else not is_path(x)
    return read(x, sfreq=sfreq, time_axis=time_axis).replace(wrapped=wrapped)


def _existing(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    try:
        if file.is_dir() and _suffix(file) == ".mff":
            return file
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give the name of a file in it.")
        with file.open("rb") as stream:
            head = stream.read(256)
    except FileNotFoundError as error:
        raise InputError(f"{file} does not exist. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"Cannot open {file}: {error.strerror}.") from error
    if not head:
        raise InputError(f"{file} is empty. Copy or export it again.")
    for signature, suffixes in _SIGNATURES.items():
        if re.match(signature, head) and _suffix(file) not in suffixes:
            raise InputError(
                f"{file.name} has the wrong extension: its contents are {suffixes[0][1:].upper()}. "
                f"Rename it to {file.with_suffix(suffixes[0]).name}."
            )
    return file


def check_writable(recording: Recording, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Refuse, before any long work, a path or a format that cannot take a signal like this one.

    No samples are read, so gaps that a format cannot hold are found only by :func:`write`.
    """
    target = check_target(path, overwrite)
    if writer := _format(_WRITERS, target):
        writer.check(recording, target)
    elif _suffix(target) in _TABLES:
        from .tables import check_table

        check_table(recording, target)
    else:
        raise InputError(
            f"Cannot write {target.name}: the name must end in .csv, .tsv, .xlsx, .parquet, .npy, .h5, "
            ".mat, .wav, .fif, .edf or .bdf, which chooses the format."
        )


def write(x: Any, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a signal, block by block where the format allows. The file appears whole or not at all.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        The signal, time × channel.
    path : path
        Its extension chooses the format: .csv, .tsv, .npy, .h5, .mat, .wav, .fif, .edf or .bdf. One that
        cannot hold the data is refused, with the name of one that can.
    overwrite : bool
        Whether to replace an existing file.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(read(np.ones((1050, 2)), sfreq=100), pathlib.Path(folder, "x.edf"))
    ...     read(pathlib.Path(folder, "x.edf"))
    <Recording: 1,050 samples × 2 channels at 100 Hz>
    """
    check_target(path, overwrite)
    recording = as_recording(x)
    check_writable(recording, path, overwrite)
    with atomic(path, overwrite) as scratch:
        if writer := _format(_WRITERS, Path(path)):
            writer.write(recording, scratch)
        else:
            from .tables import write_table

            write_table(recording, scratch)
