"""A cleaner, and a cleaning, in plain words and tables."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...decomposition.describe import unused_findings
from ...recording.describe import duration

if TYPE_CHECKING:
    from .cleaner import EEGCleaner
    from .cleaning import Cleaning

_NOUNS = {
    "blink": "blink",
    "eye movement": "eye movement",
    "muscle": "muscle burst",
    "movement": "movement burst",
}
_CAUSES = {
    "BAD_burst": "too many directions at once",
    "BAD_gap": "missing values",
    "BAD_flat": "no signal",
    "BAD_short": "too short to filter",
}
# Bursts over this share of the time suggest that the fit does not describe the recording.
SUSPECT_SHARE = 0.5


def _sentence(verb: str, parts: list[str], otherwise: str) -> str:
    if not parts:
        return otherwise
    return f"{verb} {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}."


def _hum(cleaner: EEGCleaner) -> list[str]:
    return [f"mains at {listing(f'{hz:g}' for hz in cleaner.mains)} Hz"] if cleaner.mains else []


def _shared(cleaner: EEGCleaner, unused: dict[str, str]) -> tuple[list[str], Table, dict[str, Any]]:
    """Return the findings, table and values that a cleaner and its cleanings have in common."""
    from .cleaner import STAGES

    off = [stage.replace("_", " ") for stage in STAGES if stage not in cleaner.stages]
    findings = [f"Switched off, and left in the data: {listing(off)}."] if off else []
    findings += [
        f"{cleaner.channels[index]} is flat because it is the reference, and stays so."
        for index in cleaner.repairs.channels[~cleaner.repairs.faulty]
    ]
    lines = cleaner.lines if cleaner.mains else ()
    rows = [
        [f"{line.nominal:g} Hz", f"{10 * np.log10(line.height):.1f} dB", str(len(line.reach))]
        for line in lines
    ]
    values = {
        "channels": cleaner.channels,
        "sfreq": cleaner.sfreq,
        "stages": cleaner.stages,
        "mains": cleaner.mains,
        "bad_channels": cleaner.bad_channels,
        "unused": unused,
    }
    table = Table("Mains", ["Mains line", "Height on the worst channel", "Components"], rows)
    return findings + unused_findings(unused), table, values


def describe_cleaner(cleaner: EEGCleaner) -> Summary:
    findings, table, values = _shared(cleaner, cleaner.unused)
    bad, maps = cleaner.bad_channels, cleaner.eye_loads
    parts = _hum(cleaner) + [counted(len(bad), "bad channel")] * bool(bad) + [f"{label}s" for label in maps]
    lines = [_sentence("Found", parts, "Found no mains, bad channels or blinks.")]
    if bad:
        lines.append(f"Bad: {listing((f'{name} ({reason})' for name, reason in bad.items()), len(bad))}.")
    for label, load in maps.items():
        top, layout = int(np.abs(load).argmax()), cleaner.layout
        unit, factor = display_unit(layout.units[top], layout.kinds[top])
        size = f"{abs(load[top]) * factor:.3g} {unit}".strip()
        lines.append(f"A typical {label} is largest at {layout.names[top]}: {size}.")
    if cleaner.bursts:
        lines.append("Bursts of muscle and movement are removed wherever they stand out from the quiet EEG.")
    title = f"EEG cleaner for {counted(len(cleaner.layout), 'channel')} at {cleaner.sfreq:g} Hz"
    return Summary(title, lines + findings, [table], values | {"eye_loads": maps})


def describe_cleaning(cleaning: Cleaning) -> Summary:
    cleaner, recording = cleaning.cleaner, cleaning.recording
    used = {*cleaning.removed, *cleaning.repaired, *cleaning.unrepaired}
    kinds = dict(zip(recording.channels, recording.kinds, strict=True))
    unused = {
        name: recording.unused.get(
            name, "not in the fit" if kind == cleaner.layout.kinds[0] else f"{kind} channel"
        )
        for name, kind in kinds.items()
        if name not in used and (name in recording.unused or name not in cleaner.channels)
    }
    findings, mains, values = _shared(cleaner, unused)
    counts, seconds = (
        Counter(event.label for event in cleaning.events),
        dict.fromkeys([*_NOUNS, *_CAUSES], 0.0),
    )
    for event in cleaning.events:
        seconds[event.label] += event.duration
    length = recording.shape[0] / cleaner.sfreq

    parts = _hum(cleaner) + [counted(counts[label], noun) for label, noun in _NOUNS.items() if counts[label]]
    verdict = _sentence("Removed", parts, "Found nothing to remove.")
    lines = [
        f"{verdict} Repaired {counted(len(cleaning.repaired), 'channel')}." if cleaning.repaired else verdict
    ]
    reasons = cleaning.bad_channels
    if cleaning.repaired:
        each = (f"{name} ({reasons[name]}, by {method})" for name, method in cleaning.repaired.items())
        lines.append(f"Repaired: {listing(each, len(reasons))}. Each lowers the rank by one.")
    if "mean" in cleaning.repaired.values():
        lines.append("The mean is only a rough guess, so those channels are marked bad. Positions do better.")
    if cleaning.unrepaired:
        each = (f"{name} ({reasons[name]})" for name in cleaning.unrepaired)
        lines.append(
            f"Marked bad and unchanged, for lack of electrode positions: {listing(each, len(reasons))}."
        )
    lines += [
        f"Not repaired, and marked {label}: {duration(seconds[label])} ({cause})."
        for label, cause in _CAUSES.items()
        if counts[label]
    ]
    if max(seconds["muscle"], seconds["movement"]) > SUSPECT_SHARE * length:
        lines.append(
            "Most of the recording counts as a burst. If the cleaner comes from another, fit one on this."
        )
    most = max(cleaning.removed, key=cleaning.removed.__getitem__)
    if cleaning.removed[most]:
        unit, factor = display_unit(recording.units[recording.channels.index(most)], kinds[most])
        usual = f"{np.median(list(cleaning.removed.values())) * factor:.3g} {unit}".strip()
        lines.append(f"{most} changed most. The median channel changed by {usual} RMS.")

    rows = [
        [label, f"{counts[label]:,}", duration(time), f"{time / length:.1%}"]
        for label, time in seconds.items()
        if time
    ]
    values |= {
        "bad_channels": cleaning.bad_channels,
        "repaired": cleaning.repaired,
        "unrepaired": cleaning.unrepaired,
        "removed_rms": cleaning.removed,
        "counts": {label: counts[label] for label in seconds},
        "events": [event._asdict() for event in cleaning.events],
    }
    title = f"Cleaned {duration(length)} of {counted(len(used), 'EEG channel')}"
    return Summary(
        title, lines + findings, [Table("Events", ["Event", "Count", "Time", "Share"], rows), mains], values
    )
