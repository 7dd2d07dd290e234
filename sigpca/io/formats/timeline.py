"""Annotations as rows: which are bad, and where time breaks."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...base.spans import Span, union
from ...recording import Annotation, Recording
from ...recording.recording import SENSOR

# MNE's and EEGLAB's marks for a join, and BrainVision's for a restart.
_BREAK_LABELS = ("edge", "bad boundary", "boundary", "new segment")
# Padding fills part of the last data record, and no EDF writer makes those longer than this.
_PADDING_SECONDS = 30
# Fewer equal values than this at the end of a file could be chance.
_PADDING_VALUES = 16


def bad_spans(annotations: Iterable[Annotation], sfreq: float, rows: int) -> tuple[Span, ...]:
    """Return the rows under annotations that start with "bad" in any case, in order and merged."""
    spans = [
        (max(round(onset * sfreq), 0), round((onset + duration) * sfreq))
        for onset, duration, label in annotations
        if label[:3].lower() == "bad"
    ]
    return tuple(union(spans, rows))


def breaks(annotations: Iterable[Annotation], sfreq: float, rows: int) -> tuple[int, ...]:
    """Return the rows at which annotations say that two stretches were joined."""
    # EEGLAB puts a boundary half a sample before the row that follows it.
    marked = {int(a.onset * sfreq + 0.75) for a in annotations if a.label.lower().startswith(_BREAK_LABELS)}
    return tuple(sorted(row for row in marked if 0 < row < rows))


def all_annotations(recording: Recording) -> Sequence[Annotation]:
    """Return the annotations, plus one for each break that none marks, for formats with only those."""
    sfreq = recording.sfreq or 1.0
    unmarked = set(recording.breaks).difference(breaks(recording.annotations, sfreq, recording.shape[0]))
    return [
        *recording.annotations,
        *(Annotation(row / sfreq, 0.0, "EDGE boundary") for row in sorted(unmarked)),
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
