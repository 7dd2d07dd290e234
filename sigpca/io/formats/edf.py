"""Read EDF, EDF+, BDF and BDF+."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import listing
from ...recording import Annotation, ArraySource, Recording
from . import edf_fields, timeline
from .disk import is_small, parsing
from .edf_annotations import read_annotations, with_scopes
from .edf_header import EVENT_BITS, SUFFIXES, TRIGGER_NAMES, Header, Signal, read_header
from .edf_source import Channel, EdfSource, Records
from .options import Request

#: MNE's label for samples that were never recorded.
PADDING = "BAD_ACQ_SKIP"


@dataclass(frozen=True, eq=False)
class EdfOrigin(timeline.EegOrigin):
    """Keeps the header and the records, so that what is written back unchanged keeps its very bits."""

    header: Header
    #: When the first row was recorded, which a file may say without saying the date.
    time_of_day: time
    #: The channels as they were read. Those at another rate can be had from it as they are stored.
    source: EdfSource

    def restore(self, recording: Recording) -> Recording:
        return recording


def read(path: Path, request: Request) -> Recording:
    request.refuse_choices(path)
    with parsing(path, path.suffix[1:].upper()):
        header = read_header(path)
        starts, marks = read_annotations(path, header)
        day = edf_fields.start_date(header)
        start = datetime.combine(day or edf_fields.NO_DATE, edf_fields.start_time(header))
        start += timedelta(seconds=starts[0])
        signals = {name: header.signals[index] for name, index in header.channels.items()}
        meanings = [signal.meaning for signal in signals.values()]

    # A trigger that is faster than the rest does not set the rate.
    rates = [signal.samples for signal in signals.values() if signal.label.lower() not in TRIGGER_NAMES]
    per_record = max(rates or [signal.samples for signal in signals.values()])
    sfreq = per_record / header.record_seconds

    clock = None
    resumed = _resumed(header, starts, sfreq)
    if len(resumed):
        clock = partial(_times, starts - starts[0], per_record, sfreq)
    marks = _by_rows(marks, starts, resumed, header.record_seconds)
    rows, marks = _without_padding(header, marks, header.records * per_record, sfreq)

    channels = [
        Channel(index, gain, header.signals[index].samples != per_record and header.signals[index].is_held)
        for index, (_, _, gain) in zip(header.channels.values(), meanings, strict=True)
    ]
    source = EdfSource(Records(path, header), channels, range(rows), per_record)
    if source.other_rate and is_small(source):
        source.records.keep()
    names = tuple(signals)
    resampled = listing(names[column] for column in source.other_rate)
    pairs = with_scopes(marks, names)
    annotations, scopes = tuple(mark for mark, _ in pairs), tuple(scope for _, scope in pairs)
    recording = Recording(
        ArraySource(source.read(0, rows)) if is_small(source) else source,
        names,
        tuple(kind for kind, _, _ in meanings),
        tuple(unit for _, unit, _ in meanings),
        sfreq,
        clock=clock,
        start=start if day else None,
        bads=tuple(name for name, signal in signals.items() if signal.tag.get("bad")),
        notes=(f"Resampled to {sfreq:g} Hz: {resampled}.",) if resampled else (),
        files=(path,),
        origin=EdfOrigin(annotations, scopes, signals, header, start.timetz(), source),
    )
    return timeline.annotated(recording, annotations, scopes)


def _resumed(header: Header, starts: np.ndarray, sfreq: float) -> np.ndarray:
    """Return the records that follow a pause. Only a file that calls itself discontinuous has any."""
    paused = np.abs(np.diff(starts) - header.record_seconds) > 1 / sfreq
    return np.flatnonzero(paused & header.discontinuous) + 1


def _times(starts: np.ndarray, per_record: int, sfreq: float) -> np.ndarray:
    return (starts[:, None] + np.arange(per_record) / sfreq).ravel()


def _by_rows(
    marks: list[Annotation], starts: np.ndarray, resumed: np.ndarray, seconds: float
) -> list[Annotation]:
    """Move annotations from the file's clock to that of the rows, which stands still in each pause."""
    if not starts[0] and not len(resumed):
        return marks
    firsts = np.r_[0, resumed]
    onsets, durations = np.array([mark[:2] for mark in marks]).reshape(-1, 2).T
    moments = np.array([onsets, onsets + durations])
    stretch = np.maximum(np.searchsorted(starts[firsts], moments, "right") - 1, 0)
    moved = moments - starts[firsts][stretch] + firsts[stretch] * seconds
    begins, ends = np.minimum(moved, np.r_[resumed * seconds, np.inf][stretch])
    # To the nanosecond, which takes the rounding errors of these sums off again.
    onsets, durations = begins.round(9).tolist(), (ends - begins).round(9).tolist()
    joins = [Annotation(record * seconds, 0.0, timeline.EDGE) for record in resumed.tolist()]
    return [*map(Annotation, onsets, durations, (mark.label for mark in marks)), *joins]


def _without_padding(
    header: Header, marks: list[Annotation], rows: int, sfreq: float
) -> tuple[int, list[Annotation]]:
    """Return the rows and annotations, less the padding that our own writer put in the last record."""
    stated = re.search(rf"{edf_fields.TRUE_LENGTH}(\d+)", header.recording)
    length = int(stated[1]) if stated else -1
    # Another program may have cut the file since and kept the field, so the padding's mark must agree.
    others = [mark for mark in marks if mark.label != PADDING or round(mark.onset * sfreq) != length]
    return (min(length, rows), others) if stated and len(others) < len(marks) else (rows, marks)


def signals_of(path: Path) -> Mapping[str, Signal]:
    """Return each channel's header fields if this is an EDF or BDF that can still be read, else nothing."""
    if path.suffix.lower() not in SUFFIXES:
        return {}
    try:
        status = path.stat()
        return _signals(path, status.st_size, status.st_mtime_ns)
    except (OSError, ValueError):
        return {}


@lru_cache(maxsize=16)
def _signals(path: Path, size: int, changed: int) -> Mapping[str, Signal]:
    header = read_header(path)
    return {name: header.signals[index] for name, index in header.channels.items()}


def with_event_codes(recording: Recording) -> Recording:
    """Return BioSemi's Status as MNE reads it: without the amplifier's flags, which spoil its events."""
    signals = recording.origin.signals if isinstance(recording.origin, EdfOrigin) else {}
    columns = [i for i, name in enumerate(recording.channels) if name in signals and signals[name].bits]
    if not columns:
        return recording
    return recording.replace(
        source=recording.derive(partial(_mask, columns), slice(None), recording.shape[1])
    )


def _mask(columns: list[int], block: np.ndarray, window: Any, out: np.ndarray) -> None:
    out[...] = block
    out[:, columns] %= EVENT_BITS + 1
