"""PhysioNet's WFDB records, through wfdb. Values are in the header's units, and stay on disk."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError, require
from ...recording import Annotation, ArraySource, Recording, Source
from .channels import held, held_notes, labelled
from .disk import Stamp, blaming, check_whole, parsing
from .options import Request

# What a header names in place of a file or a segment that has no samples.
_NOTHING = "~"


class RecordSource(Source):
    """A record at the rate of its fastest channel. wfdb opens the files anew for each read."""

    order = "F"

    def __init__(self, header: Path, files: list[Path], frames: int, per_frame: list[int]) -> None:
        self.header, self.stamp, self.frame_rows = header, Stamp(files), max(per_frame)
        self.slowness = [self.frame_rows / count for count in per_frame]
        self.shape, self.dtype = (frames * self.frame_rows, len(per_frame)), np.dtype(float)

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        if stop <= start:
            return np.empty((0, self.shape[1]))
        first, skip = divmod(start, self.frame_rows)
        return self.frames(first, -(-stop // self.frame_rows))[skip : skip + stop - start]

    def frames(self, first: int, last: int | None) -> np.ndarray:
        wfdb = require("wfdb", "wfdb")
        with blaming(self.header, "WFDB"):
            channels = wfdb.read_record(self.header, layout="expanded", start=first, stop=last).signals.values
        rows, pairs = max(map(len, channels)), zip(channels, self.slowness, strict=True)
        return np.stack([held(values, rows, slowness) for values, slowness in pairs]).T


def _record_name(header: Path) -> str:
    return str(header.with_suffix(""))


def _beside(header: Path, name: str) -> Path:
    """Return a file that the header names. wfdb would fetch an address, so only plain names get to it."""
    if not re.fullmatch(r"[-\w.]+", name):
        raise InputError(f"{header.name} refers to {name!r}. A record's files must lie in its own folder.")
    if not (file := header.with_name(name)).is_file():
        raise InputError(
            f"{header.name} needs its companion file {name}, which is missing. Put both in one folder."
        )
    return file


def read(path: Path, request: Request) -> Recording:
    request.refuse_choices(path)
    wfdb, header = require("wfdb", "wfdb"), path.parent.resolve() / f"{path.stem}.hea"
    if not header.is_file():
        raise InputError(f"wfdb reads a header only under a lower-case extension. Rename {path.name}.")
    # wfdb opens files with fsspec, which takes what follows two colons for a protocol.
    if "::" in str(header):
        raise InputError(f"wfdb would take the '::' in {header} for an address. Rename the file or folder.")
    with parsing(path, "WFDB"):
        record = wfdb.rdheader(_record_name(header))
        names = (name for name in getattr(record, "seg_name", ()) if name != _NOTHING)
        headers = [_beside(header, f"{name}.hea") for name in dict.fromkeys(names)]
        # The first segment lists every signal.
        segments = [wfdb.rdheader(_record_name(file)) for file in headers] or [record]
        if not record.n_sig:
            raise InputError(f"{header.name} describes a record without signals.")
        names = (name for segment in segments for name in segment.file_name if name != _NOTHING)
        files = [header, *headers, *(_beside(header, name) for name in dict.fromkeys(names))]
        per_frame = [count or 1 for count in segments[0].samps_per_frame]
        on_disk = RecordSource(header, files, record.sig_len or 0, per_frame)
        recording = labelled(_checked(on_disk, segments, files), segments[0].sig_name, _units(path, segments))
        if (marks := header.with_suffix(".atr")).is_file():
            files.append(marks)
            recording = recording.replace(annotations=_annotations(wfdb.read_annotations(marks)))
    return recording.replace(
        sfreq=float(record.fs * on_disk.frame_rows),
        start=record.base_datetime,
        notes=held_notes(recording.channels, on_disk.slowness),
        files=tuple(files),
    )


def _checked(source: RecordSource, segments: list[Any], files: list[Path]) -> Source:
    rows, width = source.shape
    # Format 8 stores differences, which mean nothing without all that came before them.
    if not rows or any("8" in segment.fmt for segment in segments):
        stored = sum(file.stat().st_size for file in files)
        check_whole(source.header, 8 * max(rows * width, stored), "A record of this kind")
        return ArraySource(source.frames(0, None))
    # A file that is cut short fails here and not later.
    source.read(rows - 1, rows)
    return source


def _units(path: Path, segments: list[Any]) -> list[str]:
    if len(segments) == 1:
        return segments[0].units
    found: dict[str, str] = {}
    for segment in filter(lambda segment: segment.sig_len, segments):
        for name, unit in zip(segment.sig_name, segment.units, strict=True):
            if name and found.setdefault(name, unit) != unit:
                raise InputError(
                    f"{path.name} has {name} in both {found[name]} and {unit}. Read its segments one by one."
                )
    return [found.get(name, unit) for name, unit in zip(segments[0].sig_name, segments[0].units, strict=True)]


def _annotations(marks: Any) -> tuple[Annotation, ...]:
    return tuple(
        Annotation(float(sample / marks.fs), 0.0, note.strip("\0 ") or str(code))
        for sample, code, note in zip(marks.sample, marks.symbol, marks.aux_note, strict=True)
    )
