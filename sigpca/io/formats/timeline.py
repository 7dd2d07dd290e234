"""Annotations as rows: which are bad, where time breaks, and which channels each is about."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from ...base.spans import Span, union
from ...recording import Annotation, Recording
from ...recording.recording import SENSOR
from .edf_header import SUFFIXES, Signal

#: The channels that an annotation is about. None are named if it is about all.
Scope = tuple[str, ...]

#: MNE's label for a break.
EDGE = "EDGE boundary"

# MNE's and EEGLAB's marks for a join, and BrainVision's for a restart.
_BREAK_LABELS = ("edge", "bad boundary", "boundary", "new segment")
# Padding fills part of the last data record, and no EDF writer makes those longer than this.
_PADDING_SECONDS = 30
# Fewer equal values than this at the end of a file could be chance.
_PADDING_VALUES = 16


@dataclass(frozen=True, eq=False)
class EegOrigin:
    """What EEG files and MNE objects know that a Recording has no field for."""

    #: The annotations as they were read, and the scope of each. No scopes are given where none has one.
    annotations: tuple[Annotation, ...]
    scopes: tuple[Scope, ...]
    #: Each channel's header fields, if the samples came from an EDF or BDF.
    signals: Mapping[str, Signal]


def annotated(
    recording: Recording, annotations: tuple[Annotation, ...], scopes: Sequence[Scope]
) -> Recording:
    """Return the recording with these annotations, their bad spans and breaks, and its padding marked bad."""
    rows, sfreq, notes = recording.shape[0], recording.sfreq or 1.0, recording.notes
    # A mark on some channels only spoils the row if a fit would use one of them.
    named = zip(annotations, scopes, strict=True)
    relevant = (mark for mark, names in named if not names or not set(names) <= recording.unused.keys())
    spans = bad_spans(relevant, sfreq, rows)
    if recording.files and (padded := padding(recording, recording.files[-1].suffix.lower() in SUFFIXES)):
        spans = tuple(union([*spans, (rows - padded, rows)], rows))
        notes += (f"The last {padded:,} samples are padding, and stay out of every fit.",)
    return recording.replace(
        annotations=annotations, bad_spans=spans, breaks=breaks(annotations, sfreq, rows), notes=notes
    )


def scoped(recording: Recording) -> list[tuple[Annotation, Scope]]:
    """Return ``all_annotations`` with their scopes, less those about channels that are gone."""
    known: dict[Annotation, deque[Scope]] = defaultdict(deque)
    if isinstance(recording.origin, EegOrigin):
        for mark, names in zip(recording.origin.annotations, recording.origin.scopes, strict=False):
            known[mark].append(names)
    pairs = []
    for mark in all_annotations(recording):
        names = known[mark].popleft() if known[mark] else ()
        present = tuple(name for name in names if name in recording.channels)
        if present or not names:
            pairs.append((mark, present))
    return pairs


def utc_start(recording: Recording) -> datetime | None:
    """Return the start in UTC. One without a time zone keeps its clock time."""
    start = recording.start
    return start and (start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC))


def is_bad(label: str) -> bool:
    return label[:3].lower() == "bad"


def is_break(label: str) -> bool:
    return label.lower().startswith(_BREAK_LABELS)


def bad_spans(annotations: Iterable[Annotation], sfreq: float, rows: int) -> tuple[Span, ...]:
    """Return the rows under annotations that start with "bad" in any case, in order and merged."""
    spans = [
        (max(round(onset * sfreq), 0), round((onset + duration) * sfreq))
        for onset, duration, label in annotations
        if is_bad(label)
    ]
    return tuple(union(spans, rows))


def breaks(annotations: Iterable[Annotation], sfreq: float, rows: int) -> tuple[int, ...]:
    """Return the rows at which annotations say that two stretches were joined."""
    # EEGLAB puts a boundary half a sample before the row that follows it.
    marked = {int(a.onset * sfreq + 0.75) for a in annotations if is_break(a.label)}
    return tuple(sorted(row for row in marked if 0 < row < rows))


def all_annotations(recording: Recording) -> Sequence[Annotation]:
    """Return the annotations, plus one for each break that none marks, for formats with only those."""
    if not recording.breaks:
        return recording.annotations
    sfreq = recording.sfreq or 1.0
    unmarked = set(recording.breaks).difference(breaks(recording.annotations, sfreq, recording.shape[0]))
    return [
        *recording.annotations,
        *(Annotation(row / sfreq, 0.0, EDGE) for row in sorted(unmarked)),
    ]


def padding(recording: Recording, quantised: bool) -> int:
    """Count the rows of zeros at the end. In a quantised file, zero may be stored as any constant."""
    rows, picks = recording.shape[0], recording.picks
    # Plain sensors come only from our own writer, which pads no zeros, and they may well rest at one value.
    if SENSOR in recording.kinds:
        return 0
    last = recording.source.read(max(rows - 2, 0), rows)[:, picks]
    if len(last) < 2 or (last[0] != last[1]).any() or (not quantised and last.any()):
        return 0
    most = int(min(_PADDING_SECONDS * (recording.sfreq or 1.0) + 1, rows, 4 * recording.source.block_rows))
    moving = np.flatnonzero((recording.source.read(rows - most, rows)[:, picks] != last[1]).any(axis=1))
    count = most - 1 - int(moving[-1]) if len(moving) else 0
    return count if count * len(picks) >= _PADDING_VALUES else 0
