"""How a recording was understood, in plain words and a table."""

from collections import Counter

import numpy as np

from ..base.errors import counted, listing
from ..base.summary import Summary, Table
from ..base.units import display_unit
from .census import Census
from .recording import Recording


def duration(seconds: float) -> str:
    """Return a length of time in the unit that reads best."""
    for size, unit in ((365.25 * 86_400, "years"), (86_400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def _findings(recording: Recording, gaps: int) -> list[str]:
    rows, rate = recording.shape[0], recording.sfreq
    if rate:
        pace = f"{rate:g} Hz" if rate >= 1 else f"one sample every {duration(1 / rate)}"
        start = f", from {recording.start:%Y-%m-%d %H:%M:%S %Z}".rstrip() if recording.start else ""
        recorded = duration(rows / rate)
        # The times of epochs start again with each, so the rows may last longer than the times span.
        span = np.nanmax(recording.times) - np.nanmin(recording.times) if recording.clock else 0.0
        length = duration(max(span + 1 / rate, rows / rate))
        paused = f" Of that, {recorded} is recorded." if recording.breaks and recorded != length else ""
        lines = [f"Rate: {pace}. Length: {length}{start}.{paused}"]
    else:
        lines = ["Rate: not known. Give it with --sfreq where it matters."]
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(recording.kinds).items())
    lines.append(f"Channels: {kinds}.")
    lines.append(
        f"Gaps: {counted(gaps, 'cell')} ({gaps / np.prod(recording.shape):.1%})." if gaps else "Gaps: none."
    )
    if recording.breaks:
        lines.append(
            f"Time is broken in {counted(len(recording.breaks), 'place')}; filters never run across one."
        )
    if recording.n_good < rows:
        lines.append(f"Bad spans keep {counted(rows - recording.n_good, 'sample')} out of every fit.")
    if recording.annotations:
        labels = Counter(note.label for note in recording.annotations)
        lines.append(f"Annotations: {listing(f'{label} ({count})' for label, count in labels.items())}.")
    return [*lines, *recording.notes]


def describe(recording: Recording) -> Summary:
    census = recording.replace(bad_spans=()).reduce(Census.of, Census.merge)
    good = recording.reduce(Census.of, Census.merge) if 0 < recording.n_good < recording.shape[0] else census
    rows, status = [], {}
    for i, (name, kind) in enumerate(zip(recording.channels, recording.kinds, strict=True)):
        unit, factor = display_unit(recording.units[i], kind)
        empty = census.gaps[i] == recording.shape[0]
        reason = "no values" if empty else "flat" if good.low[i] == good.high[i] else None
        if reason := recording.unused.get(name, reason):
            status[name] = reason
        extremes = ["" if empty else f"{value * factor:.5g}" for value in (census.low[i], census.high[i])]
        rows.append(
            [name, kind, unit, *extremes, f"{census.gaps[i]:,}", f"no: {reason}" if reason else "yes"]
        )
    name = f"{recording.path.name}: " if recording.path else ""
    return Summary(
        f"{name}{counted(recording.shape[0], 'sample')} × {counted(recording.shape[1], 'channel')}",
        _findings(recording, int(census.gaps.sum())),
        [
            Table("Channels", ["Channel", "Kind", "Unit", "Lowest", "Highest", "Gaps", "Fitted"], rows),
            Table("Other columns", ["Column left out", "Reason"], list(recording.left_out.items())),
        ],
        {
            "n_samples": recording.shape[0],
            "sfreq": recording.sfreq,
            "start": recording.start and recording.start.isoformat(),
            "channels": recording.channels,
            "kinds": recording.kinds,
            "units": recording.units,
            "gaps": census.gaps,
            "breaks": recording.breaks,
            "bad_spans": recording.bad_spans,
            "unused": status,
            "left_out": recording.left_out,
            "notes": recording.notes,
        },
    )
