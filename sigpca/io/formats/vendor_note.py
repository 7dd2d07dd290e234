"""What BrainVision and EEGLAB files have no field for, as one line of JSON in their comments."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ...recording import Recording
from . import timeline

_START = '{"sigpca": 1, '


def note(recording: Recording, labels: Mapping[str, str]) -> str:
    """Return the line. ``labels`` maps annotations as MNE will read them to what they were."""
    start = timeline.utc_start(recording)
    fields = {
        "sigpca": 1,
        "channels": dict(
            zip(recording.channels, zip(recording.kinds, recording.units, strict=True), strict=True)
        ),
        "bads": recording.bads,
        "start": start and start.isoformat(),
        "labels": {stored: label for stored, label in labels.items() if stored != label},
    }
    # A square bracket could be taken for the heading of a section.
    return json.dumps(fields).replace("[Comment]", r"\u005bComment]")


def find(comments: str) -> dict[str, Any]:
    """Return the fields of our line among a file's comments, or nothing."""
    return next((json.loads(line) for line in comments.splitlines() if line.startswith(_START)), {})


def restore_time(x: Any, fields: Mapping[str, Any]) -> None:
    """Give an MNE object the start and the annotations' labels that it was written with."""
    if fields["start"]:
        x.set_meas_date(datetime.fromisoformat(fields["start"]))
    if x.annotations:
        present = set(x.annotations.description.tolist())
        x.annotations.rename({old: new for old, new in fields["labels"].items() if old in present})


def restore_channels(recording: Recording, fields: Mapping[str, Any]) -> Recording:
    """Give a recording the kinds, units and bad marks that it was written with."""
    read = zip(recording.channels, recording.kinds, recording.units, strict=True)
    kinds, units = zip(*(fields["channels"].get(name, meant) for name, *meant in read), strict=True)
    bads = tuple(name for name in fields["bads"] if name in recording.channels)
    return recording.replace(given_kinds=kinds, given_units=units, bads=bads)
