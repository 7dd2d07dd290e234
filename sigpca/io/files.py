"""Read and write recordings. The file's extension chooses the format."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from ..base.errors import InputError
from ..recording import Recording
from .atomic import atomic, check_apart, check_target, identity
from .formats import archives, catalogue, options
from .formats.disk import is_small, read_head
from .objects import check_time_axis, from_object, is_path, is_table


def read(
    path: Any,
    channels: Sequence[str] | None = None,
    sfreq: float | None = None,
    missing: Any = None,
    time_axis: int | None = None,
    *,
    variable: str | None = None,
    kinds: Mapping[str, str] | None = None,
    encoding: str | None = None,
    time: str | int | Sequence[str | int] | None = None,
    units: str | Mapping[str, str] | None = None,
    dtype: Any = None,
    n_channels: int | None = None,
) -> Recording:
    """Open a recording. A large file stays on disk and is read block by block.

    Parameters
    ----------
    path : path
        A table, an array file (NPY, NPZ, MAT, HDF5, NetCDF, WAV), an instrument's file (WFDB, XDF, TDMS,
        Biopac, NWB) or an EEG or MEG file (EDF, BDF, BrainVision, EEGLAB, FIF, CNT, EGI, GDF), also in gzip
        or zip. Data already in memory is taken too, to give it the options below.
    channels : list of str, optional
        Keep only these, in this order. Fits use them whatever their labels say.
    sfreq : float, optional
        Samples per second, for a file that does not say.
    missing : number or list of numbers, optional
        Codes that stand for a gap, such as -9999.
    time_axis : {0, 1}, optional
        For a bare array: 0 if its rows are time, 1 if its columns are.
    variable : str, optional
        Which array, group, stream, series or sheet of a file, or which condition of an evoked FIF, if it
        has several.
    kinds : dict, optional
        Channel name to kind ("eeg", "eog", "ecg", "emg", "stim", "misc", "sensor", ...), where the one
        that the file or the label gives is wrong.
    encoding : str, optional
        A text table's encoding, such as "big5", where the one that is detected is wrong.
    time : str, int or list of them, optional
        What tells the time: a table's column, by name or by number from 1, or a variable of an array file.
        "none" if nothing does. A list gives several columns, or the order of the dates ("dmy", "mdy", "ymd").
    units : str or dict, optional
        The unit that the numbers are in, such as "µV": of all analysed channels, or by name. It rescales
        nothing. An entry for the time, such as ``{"t": "ms"}``, gives its unit.
    dtype, n_channels : optional
        Read the file as flat binary: samples of this type, such as "int16" or ">f4", of this many channels
        in turn. With ``time_axis=1``, each channel is stored whole.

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
    channels = [channels] if isinstance(channels, str) else None if channels is None else list(channels)
    request = options.Request(time_axis, variable, sfreq, missing, encoding, time, units, dtype, n_channels)
    request = request._replace(named=tuple(map(str, [*(channels or ()), *(kinds or ())])))
    if not is_path(path):
        recording = _in_memory(path, request).replace(wrapped=False)
        return options.apply(recording, channels, sfreq, missing, kinds)
    file = Path(path).expanduser()
    recording, row = _open(file, request)
    if row.reader == "table":
        # A table takes these while it is parsed.
        sfreq = missing = None
    recording = options.with_units(recording, units, row.converts)
    recording = options.apply(recording, channels, sfreq, missing, kinds)
    return recording.loaded() if recording.source.in_memory or is_small(recording.source) else recording


def _in_memory(x: Any, request: options.Request) -> Recording:
    """Wrap data in memory, with the units that the user states."""
    request.refuse_others(("time",) if is_table(x) else (), f"A {type(x).__name__}")
    units = request.units
    given = {"time": request.time, "units": units, "keep": request.named} if is_table(x) else {}
    recording = from_object(x, request.time_axis, **given)
    if given and isinstance(units, Mapping):
        # The unit of an index or a coordinate is the time's, and has been used.
        axes = {*getattr(getattr(x, "index", None), "names", ()), *getattr(x, "coords", ())}
        units = {name: unit for name, unit in units.items() if name not in axes}
    return options.with_units(recording, units)


def _open(file: Path, request: options.Request) -> tuple[Recording, catalogue.Format]:
    head = read_head(file)
    if name := archives.inner_name(file):
        return _open_packed(file, name, request)
    row = catalogue.identify(file, head, flat=request.dtype is not None or request.n_channels is not None)
    request.refuse_others(row.takes, file.name)
    recording = catalogue.load(row.reader).read(file, request)
    files = dict.fromkeys(Path(part).resolve() for part in dict.fromkeys((*recording.files, file)))
    return recording.replace(path=file, files=tuple(files)), row


def _open_packed(
    file: Path, name: PurePosixPath, request: options.Request
) -> tuple[Recording, catalogue.Format]:
    folder = archives.Folder()
    try:
        recording, row = _open(archives.unpack(file, name, folder.path), request)
    except BaseException:
        folder.remove()
        raise
    for user in filter(None, (recording.source, recording.origin)):
        folder.keep_for(user)
    notes = (f"The archive holds {name}.", *recording.notes)
    return recording.replace(path=file, files=(file.resolve(),), notes=notes), row


def result_name(path: Path, flat: bool) -> str:
    """Return the name under which a batch writes this input's result."""
    with suppress(InputError):
        if name := archives.inner_name(path):
            path = Path(name.name if path.suffix.lower() != ".zip" else path.stem + name.suffix)
    return catalogue.result_name(path, flat)


def parts(path: Path) -> tuple[Path, ...]:
    """Return every file of the recording at this path, as far as it can be opened."""
    if not catalogue.of_input(path).has_parts:
        return (path,)
    try:
        return _open(path, options.Request())[0].files
    except InputError:
        # Whoever reads it is told why.
        return tuple(catalogue.with_companions(path))


def without_parts(paths: Sequence[Path]) -> list[Path]:
    """Leave out the files that are read as part of another, such as the later parts of a split FIF."""
    if len(paths) < 2 or not any(map(catalogue.may_be_part, paths)):
        return list(paths)
    covered: set[object] = set()
    kept: dict[int, Path] = {}
    found = [(number, path, parts(path)) for number, path in enumerate(paths)]
    for number, path, files in sorted(found, key=lambda item: -len(item[2])):
        if identity(path) not in covered:
            kept[number] = path
            covered |= set(map(identity, files)) - {identity(path)}
    return [kept[number] for number in sorted(kept)]


def _wrapped(x: Any, time_axis: int | None = None) -> Recording:
    if not is_path(x):
        return from_object(x, time_axis)
    # A FileToRead brings its options.
    return read(x, **getattr(x, "options", {}) | ({} if time_axis is None else {"time_axis": time_axis}))


def at_rate(x: Any, sfreq: float | None, time_axis: int | None) -> Recording:
    """Wrap any input as ``as_recording`` does, and give it a rate."""
    if sfreq is None:
        return _wrapped(x, time_axis)
    wrapped = x.wrapped if isinstance(x, Recording) else not is_path(x)
    return read(x, sfreq=sfreq, time_axis=time_axis).replace(wrapped=wrapped)


def check_writable(recording: Recording, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Refuse, before any long work, a path or a format that cannot take a signal like this one.

    No samples are read, so gaps that a format cannot hold are found only by :func:`write`.
    """
    target = check_target(path, overwrite)
    catalogue.writer(target).check(recording, target)
    for file in catalogue.with_companions(target):
        check_apart(file, _still_needed(recording, target))
        check_target(file, overwrite)


def _still_needed(recording: Recording, target: Path) -> tuple[Path, ...]:
    """Return the files that writing must leave alone. A recording in memory may replace its own, whole."""
    main = recording.files[:1]
    replaces_itself = recording.source.in_memory and identity(target) in map(identity, main)
    return () if replaces_itself else recording.files


def write(x: Any, path: str | os.PathLike[str], overwrite: bool = False, *, anonymize: bool = False) -> None:
    """Write a signal, block by block where the format allows. The file appears whole or not at all.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        The signal, time × channel.
    path : path
        Its extension chooses the format, such as .csv, .npy, .h5, .mat, .wav, .fif or .edf. One that cannot
        hold the data is refused, with the name of one that can.
    overwrite : bool
        Whether to replace an existing file. One that ``x`` is still read from is never replaced.
    anonymize : bool
        Whether to leave out what the input's header says about the person who was recorded.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(read(np.ones((1050, 2)), sfreq=100), pathlib.Path(folder, "x.edf"))
    ...     read(pathlib.Path(folder, "x.edf"))
    <Recording: 1,050 samples × 2 channels at 100 Hz>
    """
    write_apart(x, path, overwrite, anonymize, ())


def write_apart(
    x: Any, path: str | os.PathLike[str], overwrite: bool, anonymize: bool, inputs: Iterable[Path]
) -> None:
    """Write as :func:`write` does, and replace none of ``inputs``, by any file that is written."""
    target = check_target(path, overwrite)
    recording = _wrapped(x)
    needed = [*inputs, *_still_needed(recording, target)]
    if anonymize:
        from .formats.anonymous import anonymized

        recording = anonymized(recording)
    check_writable(recording, target, overwrite)
    with atomic(target, overwrite, needed) as scratch:
        catalogue.writer(target).write(recording, scratch)
