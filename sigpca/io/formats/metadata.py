"""What is known about a recording, as JSON text, for formats that have no fields for it."""

import json
from datetime import datetime

import numpy as np

from ...recording import Annotation, Recording

#: The name of the variable that holds the text, and the key that marks the text as ours.
KEY = "sigpca"


def describe(recording: Recording) -> str:
    """Return all but the samples and their times."""
    fields = {
        KEY: 1,
        "channels": recording.given_names,
        "kinds": recording.given_kinds,
        "units": recording.given_units,
        "sfreq": recording.sfreq,
        "start": recording.start and recording.start.isoformat(),
        "bads": recording.bads,
        "bad_spans": recording.bad_spans,
        "breaks": recording.breaks,
        "annotations": recording.annotations,
        "time_axis": recording.time_axis,
    }
    return json.dumps(fields, default=np.generic.item)


def is_bare(recording: Recording) -> bool:
    """Say whether the samples alone read back as this recording, the right way round."""
    rows, width = recording.shape
    return rows >= width and describe(recording) == describe(Recording(recording.source))


def own_times(recording: Recording) -> np.ndarray | None:
    """Return the rows' times where the rate alone does not give them."""
    return np.asarray(recording.times, float) if recording.clock else None


def time_axis(text: str) -> int:
    """Return the axis that was time in the bare array that the recording came from."""
    return int(json.loads(text)["time_axis"])


def restore(recording: Recording, text: str) -> Recording:
    """Return the bare recording with all that ``describe`` kept."""
    fields = json.loads(text)
    names, kinds, units = (fields[key] and tuple(fields[key]) for key in ("channels", "kinds", "units"))
    if any(labels and len(labels) != recording.shape[1] for labels in (names, kinds, units)):
        raise ValueError("its channel labels do not match its samples")
    return recording.replace(
        given_names=names,
        given_kinds=kinds,
        given_units=units,
        sfreq=fields["sfreq"],
        start=fields["start"] and datetime.fromisoformat(fields["start"]),
        bads=tuple(fields["bads"]),
        bad_spans=tuple((start, stop) for start, stop in fields["bad_spans"]),
        breaks=tuple(fields["breaks"]),
        annotations=tuple(Annotation(*mark) for mark in fields["annotations"]),
        time_axis=fields["time_axis"],
    )
