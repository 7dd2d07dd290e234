"""The page's two axes: how tall each channel is drawn, and when each row was recorded."""

from __future__ import annotations

from datetime import UTC
from typing import Any

import numpy as np

from ..base.spans import chop
from ..plot.compare import page_rows
from ..plot.drift import ELECTRODES
from ..plot.envelope import Traces, evenly, middles_and_heights
from ..plot.gains import SPACING, automatic_scale, runs_downward
from ..plot.timeline import Timeline
from ..recording import Recording
from ..recording.recording import BRAIN_KINDS, SENSOR
from ..recording.subsample import SMALL
from .subject import packed, shown_units

# Uneven times are held for this many rows, and interpolated between. More breaks than this are not drawn.
MOST_TIMES = 20_000
# EEG is read with its larger waves reaching into the next rows.
OVERLAP = 1.5


def channel_axis(recording: Recording, columns: np.ndarray) -> dict[str, Any]:
    """Return each channel's name and unit, the amount that fills its row, and its group of one gain."""
    page, rows, pieces = page_rows(recording), [], []
    # The page centres what is in view, so an electrode's drift must not count towards its height.
    kinds = np.array(recording.kinds)[columns]
    drifts = np.isin(kinds, [*ELECTRODES, *BRAIN_KINDS])
    excerpts = recording.excerpts(columns, page, SMALL) or [(0, recording.source.read(0, page)[:, columns])]
    for first, block in excerpts:
        for start, stop in chop([(0, len(block))], page):
            piece = np.where(np.isinf(block[start:stop]), np.nan, block[start:stop].astype(np.float64))
            pieces.append(piece - middles_and_heights(piece)[0] * drifts)
            rows.append(np.arange(first + start, first + stop))
    timeline = Timeline(recording.shape[0])
    traces = Traces(recording, columns, timeline, (0, page), np.concatenate(rows), np.concatenate(pieces))
    scale = automatic_scale(traces, [], [], apart=False)
    units, factors = shown_units(recording, columns)
    # A group that is all flat has no gain to state.
    varying = [group for group, members in scale.members.items() if scale.sizes[members].any()]
    groups = {group: number for number, group in enumerate(varying)}
    return {
        "names": traces.names,
        "units": units,
        "heights": (
            SPACING / scale.gains * factors / np.where(np.isin(kinds, list(ELECTRODES)), OVERLAP, 1)
        ).tolist(),
        "groups": [groups.get(group) for group in scale.groups],
        "unused": [recording.unused.get(name, "") for name in traces.names],
        "firstOnTop": runs_downward(scale, [], []),
    }


def time_axis(recording: Recording) -> dict[str, Any]:
    """Return the seconds of some rows, between which time runs evenly, and the breaks and bad spans."""
    timeline, rows = Timeline.of(recording), recording.shape[0]
    breaks = np.array(recording.breaks if len(recording.breaks) <= MOST_TIMES else (), int)
    knots = np.array([0, rows - 1])
    if timeline.times is not None:
        knots = np.unique(np.concatenate([evenly(np.arange(rows), MOST_TIMES), breaks - 1, breaks]))
    # A log is read by the clock on the wall, and EEG in seconds from its start.
    start = recording.start if SENSOR in recording.kinds else None
    return {
        "rows": rows,
        "page": page_rows(recording),
        "timed": timeline.timed,
        "stacked": timeline.stacked,
        "knots": packed(knots),
        "seconds": packed(timeline.at(knots)),
        "start": start and start.replace(tzinfo=UTC).timestamp(),
        # The page's clock keeps the offset of the start, whatever summer time does later.
        "zone": f"{start:UTC%z}" if start and start.tzinfo else "",
        "breaks": breaks.tolist(),
        "badSpans": np.array(recording.bad_spans, int).tolist(),
    }
