"""A recording's annotations in a table: as comments, or as JSON in the row where each begins."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ...base.spans import chop
from ...recording import Annotation, Recording
from ..formats import timeline
from .decoding import printable
from .table import TEXT, Table

LABEL = "annotations"
#: The names of text columns that tell of events.
REMARKS = re.compile(r"(comment|remark|note|element|event|marker|annotation)s?", re.IGNORECASE)


def to_cells(recording: Recording) -> dict[int, str]:
    """Return the rows that have annotations, each with its list of [onset, duration, label]."""
    rows = defaultdict(list)
    for onset, duration, label in recording.annotations:
        row = min(max(round(onset * (recording.sfreq or 1.0)), 0), recording.shape[0] - 1)
        rows[row].append([float(onset), float(duration), label])
    return {row: json.dumps(marks, ensure_ascii=False) for row, marks in rows.items()}


def _annotations(text: str, onset: float) -> list[Annotation]:
    try:
        return [Annotation(float(at), float(length), str(label)) for at, length, label in json.loads(text)]
    except (ValueError, TypeError, RecursionError):
        # LabChart writes "#* start", or "#2 start" for one channel.
        label = printable(re.sub(r"^\s*(#[*\d]+ |#+|%+|//)", "", text).strip(" \t,;"))
        return [Annotation(onset, 0.0, label)] if label else []


def annotate(recording: Recording, table: Table, comments: Iterable[tuple[int, str]] = ()) -> Recording:
    """Give a recording the annotations in its table's remarks, and in the comments before these rows."""
    sfreq, rows = recording.sfreq or 1.0, recording.shape[0]
    texts = [(row, text) for row, text in comments if row < rows]
    for column, role in table.roles.items():
        if role == TEXT and REMARKS.fullmatch(table.headings[column].name):
            for start, stop in chop([(0, rows)], recording.source.block_rows):
                # A remark that every row repeats marks only where it begins.
                cells = table.cells(column, max(start - 1, 0), stop)
                cells = cells if start else np.append("", cells)
                new = np.flatnonzero((cells[1:] != cells[:-1]) & (cells[1:] != ""))
                texts += [(start + row, cells[row + 1]) for row in new.tolist()]
    found = (mark for row, text in sorted(texts) for mark in _annotations(text, row / sfreq))
    if not (marks := tuple(mark for mark in found if np.isfinite((mark.onset + mark.duration) * sfreq))):
        return recording
    spans, breaks = timeline.bad_spans(marks, sfreq, rows), timeline.breaks(marks, sfreq, rows)
    breaks = tuple(sorted({*recording.breaks, *breaks}))
    return recording.replace(annotations=marks, bad_spans=spans, breaks=breaks)
