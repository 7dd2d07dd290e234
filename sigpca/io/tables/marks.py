"""A recording's annotations as a column of JSON, each in the row where it begins."""

import json
from collections import defaultdict
from collections.abc import Iterable

from ...recording import Annotation, Recording
from ..formats import timeline

LABEL = "annotations"


def to_cells(recording: Recording) -> dict[int, str]:
    """Return the rows that have annotations, each with its list of [onset, duration, label]."""
    rows = defaultdict(list)
    for onset, duration, label in recording.annotations:
        row = min(max(round(onset * (recording.sfreq or 1.0)), 0), recording.shape[0] - 1)
        rows[row].append([float(onset), float(duration), label])
    return {row: json.dumps(marks, ensure_ascii=False) for row, marks in rows.items()}


def from_cells(recording: Recording, cells: Iterable[object]) -> Recording:
    """Return the recording with the annotations in these cells. Any other text leaves it as it is."""
    try:
        marks = tuple(
            Annotation(float(onset), float(duration), str(label))
            for cell in cells
            if isinstance(cell, str) and cell
            for onset, duration, label in json.loads(cell)
        )
        sfreq, rows = recording.sfreq or 1.0, recording.shape[0]
        spans, breaks = timeline.bad_spans(marks, sfreq, rows), timeline.breaks(marks, sfreq, rows)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return recording
    return recording.replace(
        annotations=marks, bad_spans=spans, breaks=tuple(sorted({*recording.breaks, *breaks}))
    )
