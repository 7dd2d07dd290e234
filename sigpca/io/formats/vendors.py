"""BrainVision, EEGLAB, Neuroscan CNT, EGI and GDF, through MNE."""

import os
import re
import struct
from collections.abc import Callable
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...base.errors import InputError, MissingExtraError
from ...recording import Recording
from ..mne_log import quiet
from ..mne_objects import from_mne
from . import vendor_note
from .disk import check_length, parsing
from .options import Request

# The header that belongs to a file of samples or markers.
_HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
_SAMPLE_BYTES = {"short": 2, "int": 4, "single": 4}
# Neuroscan's layout: a header, 75 bytes for each channel, then the samples.
_CNT_HEADER, _CNT_CHANNEL = 900, 75
# The header's counts of channels and of samples, and the byte at which the samples end.
_CNT_SIZES = struct.Struct("<370xH492xi18xi")
# From this size on, that byte's number has overflowed, and MNE goes by the count of samples.
_CNT_LARGEST = 2e9


def read(path: Path, request: Request) -> Recording:
    request.refuse_choices(path)
    if header := _HEADERS.get(path.suffix.lower()):
        given, path = path, path.with_suffix(header)
        if not path.is_file():
            raise InputError(f"{given.name} cannot be read without {path.name}. Put both in one folder.")
    name, reader = _READERS[path.suffix.lower()]
    with parsing(path, name), quiet():
        try:
            # Looking for padding reads the last rows, so a file cut short fails here and not later.
            recording = _with_note(reader(path), path)
        except FileNotFoundError as error:
            lost = Path(error.filename).name if error.filename else path.with_suffix(".fdt").name
            raise InputError(
                f"{path.name} needs its companion file {lost}, which is missing. Put both in one folder."
            ) from error
    markers = _markers(path) if name == "BrainVision" else None
    # Its own header first, which need not have the name of the samples.
    samples = (file for file in recording.files if file.suffix.lower() not in (".vhdr", ".vmrk", ".set"))
    recording = recording.replace(files=tuple(filter(Path.exists, [path, markers or path, *samples])))
    if markers and not recording.annotations and not markers.exists():
        note = f"There are no annotations: {markers.name} is missing."
        return recording.replace(notes=(*recording.notes, note))
    return recording


def _with_note(x: Any, path: Path) -> Recording:
    """Wrap what MNE read, with what our own writers left in the file's comments."""
    comments = ""
    if path.suffix == ".vhdr":
        comments = path.read_text("latin-1")
    elif path.suffix.lower() == ".set":
        comments = _eeglab_comments(path)
    if not (fields := vendor_note.find(comments)):
        return from_mne(x, private=True)
    vendor_note.restore_time(x, fields)
    return vendor_note.restore_channels(from_mne(x, private=True), fields)


def _markers(header: Path) -> Path:
    """Return the file of markers that a BrainVision header names or, as MNE does, the one of its own name."""
    named = re.search(rb"(?mi)^MarkerFile=([^\r\n]+)", header.read_bytes())
    path = header.parent / os.fsdecode(named[1].strip()) if named else header
    return path if named and path.is_file() else header.with_suffix(".vmrk")


def _brainvision(path: Path) -> Any:
    if path.suffix != ".vhdr":
        raise InputError(f"MNE reads BrainVision only under a lower-case extension. Rename {path.name}.")
    raw = mne.io.read_raw_brainvision(path)
    header, samples = path.read_bytes(), Path(raw.filenames[0])
    if not re.search(rb"(?mi)^DataFormat=ASCII", header):
        # MNE takes the length from the file's size, so it never notices a missing end.
        frame = len(raw.ch_names) * _SAMPLE_BYTES[raw.orig_format]
        stated = [int(count) for count in re.findall(rb"(?mi)^DataPoints=(\d+)", header)]
        if (markers := _markers(path)).is_file():
            # The last marker of a whole file may lie a little past its end.
            marked = re.findall(rb"(?m)^Mk\d+=[^,]*,[^,]*,(\d+)", markers.read_bytes())
            stated += [int(row) - round(raw.info["sfreq"]) for row in marked]
        check_length(samples, frame * max(1, -(-samples.stat().st_size // frame), *stated))
    return raw


def _eeglab(path: Path) -> Any:
    try:
        # Samples inside the file are read whole in any case, and a second time unless they are kept.
        raw = mne.io.read_raw_eeglab(path, preload=not any(path.parent.glob("*.[fF][dD][tT]")))
    except TypeError as error:
        if "trials" not in str(error):
            raise
        epochs = mne.read_epochs_eeglab(path)
        if (samples := _eeglab_samples(path)).exists():
            epochs.filename = samples
        return epochs
    except OSError as error:
        if "Unknown annotation file format" not in str(error):
            raise
        raise _old_mne(path, "has an upper-case extension") from error
    if (samples := Path(raw.filenames[0])).suffix == ".fdt":
        check_length(samples, 4 * len(raw.ch_names) * int(raw.n_times))
    return raw


def _eeglab_comments(path: Path) -> str:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(path)[0] != 1:
        return ""
    return "\n".join(map(str, loadmat(path, variable_names=["comments"]).get("comments", ())))


def _eeglab_samples(path: Path) -> Path:
    """Return the file that holds an epoched set's samples, which MNE does not tell."""
    from pymatreader import read_mat

    sibling = path.with_suffix(".fdt")
    if all(file == sibling for file in path.parent.glob("*.fdt")):
        return sibling
    fields = read_mat(path, variable_names=["EEG", "data"])
    named = fields.get("EEG", fields).get("data")
    return path.parent / named if isinstance(named, str) and (path.parent / named).exists() else sibling


def _cnt(path: Path) -> Any:
    with path.open("rb") as file:
        header = file.read(_CNT_HEADER)
        if header[:4] in (b"RIFF", b"RF64"):
            _need(path, "antio")
            return mne.io.read_raw_ant(path)
        channels, rows, end = _CNT_SIZES.unpack_from(header)
        start = file.seek(_CNT_HEADER + _CNT_CHANNEL * channels)
        head = np.fromfile(file, "<i4", 2**14)
    if end - start in (2 * rows * channels, 4 * rows * channels):
        return mne.io.read_raw_cnt(path)
    # Many headers have a wrong length, which leaves the samples' width open. Converters have at most
    # 24 bits, and two 16-bit samples read as one nearly always make a larger number than that.
    wide = np.mean(np.abs(head.astype(float)) <= 2**23) > 0.99
    if "recompute_n_samples" in signature(mne.io.read_raw_cnt).parameters:
        recompute = path.stat().st_size < _CNT_LARGEST
        return mne.io.read_raw_cnt(
            path, data_format="int32" if wide else "int16", recompute_n_samples=recompute
        )
    if wide:
        raise _old_mne(path, "has 32-bit samples and a wrong length in its header")
    return mne.io.read_raw_cnt(path)


def _old_mne(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path.name} {cause}, which MNE {mne.__version__} cannot read. Run: pip install -U mne"
    )


def _mff(path: Path) -> Any:
    _need(path, "defusedxml", "mffpy")
    return mne.io.read_raw_egi(path)


def _need(path: Path, *packages: str) -> None:
    if absent := [package for package in packages if not find_spec(package)]:
        raise MissingExtraError(f"MNE needs more to read {path.name}. Run: pip install {' '.join(absent)}")


_READERS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".vhdr": ("BrainVision", _brainvision),
    ".set": ("EEGLAB", _eeglab),
    ".cnt": ("CNT", _cnt),
    ".raw": ("EGI", lambda path: mne.io.read_raw_egi(path)),
    ".mff": ("EGI", _mff),
    ".gdf": ("GDF", lambda path: mne.io.read_raw_gdf(path)),
}
