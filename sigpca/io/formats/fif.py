"""MNE's FIF: raw, epochs and evoked."""

import gzip
import html
import struct
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np

from ...base.errors import InputError, listing
from ...recording import Recording, Source
from ...recording import source as sources
from ..mne_log import quiet
from ..mne_objects import MneOrigin, from_mne, rebuild
from ..mne_private import SourceRaw
from .disk import check_whole, parsing
from .options import Request
from .si import check_volts

_TAG = struct.Struct(">iIii")
# FIF's codes for the tags around a block, and for the blocks that hold samples.
_BLOCK_START, _BLOCK_END = 104, 105
_RAW, _EPOCHS, _EVOKED = {102, 112, 119}, 373, 104
# FIF's codes for a reference to another file: its block, its role, the next part's role, and its name.
_REFERENCE, _ROLE, _NEXT_FILE, _FILE_NAME = 118, 115, 2, 118
# MNE's codes for the block of annotations, and for their onsets in it.
_ANNOTATIONS, _ONSETS = 3810, 3568
# The samples in each buffer of a raw file: 1 MB, as reading any of them reads them all.
_BUFFER_VALUES = 2**17


def read(path: Path, request: Request) -> Recording:
    with parsing(path, "FIF"), quiet():
        blocks, size, _, annotations = _survey(path)
        request._replace(variable=None if _EVOKED in blocks else request.variable).refuse_choices(path)
        packed = path.suffix.lower() == ".gz"
        if packed or not blocks & _RAW:
            check_whole(path, size)
        if blocks & _RAW:
            # A sample takes two bytes or more, so such a file would be loaded in any case.
            small = size <= 2 * sources.IN_MEMORY_VALUES and _REFERENCE not in blocks
            raw = mne.io.read_raw_fif(path, allow_maxshield="yes", preload=packed or small)
            for part in raw.filenames[1:]:
                _survey(part)
            if annotations > len(raw.annotations):
                _restore_outside(raw, path)
            # MNE writes letters beyond Latin-1 as character references, and does not turn them back.
            escaped = {str(label) for label in raw.annotations.description if "&#" in label}
            raw.annotations.rename({label: html.unescape(label) for label in escaped})
            return from_mne(raw, private=True)
        # Projectors stay as they were saved: applied or not.
        if _EPOCHS in blocks:
            return from_mne(mne.read_epochs(path, proj=False)).replace(files=_parts(path))
        if _EVOKED in blocks:
            return from_mne(
                _condition(path, mne.read_evokeds(path, proj=False, allow_maxshield="yes"), request)
            )
    raise InputError(f"{path.name} is a FIF file without a signal. Give a raw, epochs or evoked file.")


def _restore_outside(raw: Any, path: Path) -> None:
    """Give back the file's annotations that lie outside the data, which MNE drops on reading."""
    stored = mne.read_annotations(path)
    end = raw.first_time + raw.n_times / raw.info["sfreq"]
    outside = (stored.onset + stored.duration < raw.first_time) | (stored.onset > end)
    if outside.any():
        lost = stored[np.flatnonzero(outside)]
        raw.annotations.append(lost.onset, lost.duration, lost.description, lost.ch_names)


class _Survey(NamedTuple):
    #: The kinds of block, the unpacked size, the next part of a split file, and the number of annotations.
    blocks: set[int]
    size: int
    following: str
    annotations: int


def _parts(path: Path) -> tuple[Path, ...]:
    """Return a file of epochs and the later parts that it is split into, which MNE does not tell."""
    parts = [path]
    while (name := _survey(parts[-1]).following) and path.with_name(name) not in parts:
        parts.append(path.with_name(name))
    return tuple(parts)


def _survey(path: Path) -> _Survey:
    """Walk the file's tags. Refuse a file cut short, which MNE would accept."""
    blocks, depth, position, seen = set(), 0, 0, set()
    role, next_part, annotations = 0, "", 0
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while position >= 0 and position not in seen:
            seen.add(position)
            file.seek(position)
            if len(header := file.read(_TAG.size + 4)) < _TAG.size:
                break
            kind, _, size, following = _TAG.unpack_from(header)
            if size < 0 or (not position and kind != 100):
                raise ValueError("it does not consist of FIF tags")
            depth += (kind == _BLOCK_START) - (kind == _BLOCK_END)
            if kind == _BLOCK_START:
                blocks.add(int.from_bytes(header[_TAG.size :], "big"))
            elif kind == _ONSETS and _ANNOTATIONS in blocks and not annotations:
                annotations = size // 4
            elif kind == _ROLE:
                role = int.from_bytes(header[_TAG.size :], "big")
            elif kind == _FILE_NAME and role == _NEXT_FILE:
                file.seek(position + _TAG.size)
                next_part = Path(file.read(size).decode("latin-1")).name
            position = following or position + _TAG.size + size
    if depth or not blocks:
        raise InputError(
            f"{path.name} is cut short or damaged: it is truncated inside a block. Copy it again."
        )
    return _Survey(blocks, max(seen), next_part, annotations)


def _condition(path: Path, evokeds: list[Any], request: Request) -> Any:
    names = [evoked.comment or "" for evoked in evokeds]
    if len(set(names)) < len(names):
        names = [f"{name} {number}".strip() for number, name in enumerate(names, 1)]
    if request.variable in names or (request.variable is None and len(names) == 1):
        return evokeds[names.index(request.variable) if request.variable else 0]
    raise InputError(f"Choose a condition of {path.name} with variable= (--variable): {listing(names, 20)}.")


class _InOrder(Source):
    """Serves reads that move forward from ``Recording.blocks``, which works ahead on all cores."""

    def __init__(self, recording: Recording) -> None:
        self.parent, self.coming = recording.source, recording.blocks("Writing")
        self.shape, self.dtype, self.order = self.parent.shape, self.parent.dtype, self.parent.order
        self.held: list[tuple[int, np.ndarray]] = []
        self.first = self.last = 0

    def read(self, start: int, stop: int) -> np.ndarray:
        if start < self.first:
            return self.parent.read(start, stop)
        while self.last < stop:
            self.held.append(next(self.coming))
            self.last += len(self.held[-1][1])
        self.first, self.held = start, [(row, block) for row, block in self.held if row + len(block) > start]
        return np.concatenate([block[max(start - row, 0) : max(stop - row, 0)] for row, block in self.held])


class _Saving(SourceRaw):
    """A Raw without an array of times, which grows with the length. Saving uses just its size and start."""

    @property
    def times(self) -> np.ndarray:
        return np.broadcast_to(0.0, self.n_times)


def check(recording: Recording, path: Path) -> None:
    if not recording.sfreq:
        raise InputError("FIF needs a sampling rate. Read the data with sfreq= (--sfreq), or write .npy.")
    if not path.name.endswith((".fif", ".fif.gz")):
        raise InputError(f"MNE reads and writes FIF only under a lower-case extension. Rename {path.name}.")
    if unfit := [name for name in recording.channels if max(name, default="") > "\xff"]:
        raise InputError(f"FIF cannot hold the letters of {listing(unfit, 3)}. Write .h5 or .npy instead.")
    check_volts(recording, "FIF")


def write(recording: Recording, path: Path) -> None:
    origin, retype = recording.origin, not (recording.wrapped and isinstance(recording.origin, MneOrigin))
    with quiet():
        if isinstance(origin, MneOrigin) and origin.describes(recording) and not origin.is_raw:
            trials = _uncalibrated(rebuild(recording, retype))
            trials.save(path, **{} if isinstance(trials, mne.Evoked) else {"fmt": "double"})
            return
        source = _InOrder(recording)
        raw = _uncalibrated(rebuild(recording.replace(source=source), retype, lazy=True))
        raw.__class__ = _Saving
        # An odd size, since MNE leaves out samples under a BAD_ACQ_SKIP that lines up with the buffers.
        raw.save(
            path, fmt="double", buffer_size_sec=(_BUFFER_VALUES // recording.shape[1] | 1) / raw.info["sfreq"]
        )
        next(source.coming, None)


def _uncalibrated(x: Any) -> Any:
    """FIF divides samples by a calibration that it keeps in float32. With 1 there, they stay exact."""
    for ch, kind in zip(x.info["chs"], x.get_channel_types(), strict=True):
        # Compensation and MaxFilter need the MEG sensors' own, which came from a FIF and so fit float32.
        if kind not in ("mag", "grad", "ref_meg"):
            ch["cal"] = ch["range"] = 1.0
    return x
