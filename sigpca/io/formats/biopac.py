"""Biopac's AcqKnowledge files, through bioread. They are read whole, in the file's units."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import require
from ...recording import Annotation, ArraySource, Recording
from .channels import held, held_notes, labelled
from .disk import check_whole, logged_errors, parsing
from .options import Request


def read(path: Path, request: Request) -> Recording:
    request.refuse_choices(path)
    bioread = require("bioread", "biopac")
    with parsing(path, "AcqKnowledge"), logged_errors("bioread"):
        if (described := bioread.read_headers(str(path))) is None:
            raise ValueError("it has no valid header")
        rows = max(channel.point_count * channel.frequency_divider for channel in described.channels)
        check_whole(path, 8 * rows * len(described.channels))
        file = bioread.read_file(str(path))
        # The markers follow the samples, so without them the samples are not all there.
        if file.event_markers is None:
            raise ValueError("it ends before its markers")
        step = min(channel.frequency_divider for channel in file.channels)
        rows = max(c.point_count for c in file.channels if c.frequency_divider == step)
        slowness = [channel.frequency_divider / step for channel in file.channels]
        samples = np.empty((rows, len(slowness)), order="F")
        for column, channel in enumerate(file.channels):
            samples[:, column] = held(channel.data, rows, slowness[column])
            channel.free_data()
    names, units = zip(*((channel.name, channel.units) for channel in file.channels), strict=True)
    recording, markers = labelled(ArraySource(samples), names, units), file.event_markers
    joins = {marker.sample_index // step for marker in markers if _starts_segment(marker)}
    return recording.replace(
        sfreq=file.samples_per_second / step,
        start=next((m.date_created_utc for m in markers if _starts_segment(m) and not m.sample_index), None),
        annotations=tuple(
            Annotation(m.sample_index / file.samples_per_second, 0.0, m.text or m.type) for m in markers
        ),
        breaks=tuple(sorted(row for row in joins if 0 < row < rows)),
        notes=held_notes(recording.channels, slowness),
    )


def _starts_segment(marker: Any) -> bool:
    """Say whether recording began again here. Old files have no types of marker."""
    if marker.type_code is None:
        return bool(re.fullmatch(r"Segment \d+", marker.text))
    return marker.type_code == "apnd"
