"""A cleaner, and a cleaning, in plain words and tables."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...decomposition.describe import unused_findings
from ...io.matching import Channels
from ...recording import Recording
from ...recording.describe import duration
from .artifacts import Artifacts
from .bursts import UNEXPLAINED
from .events import Event

_SWITCHES = ("mains", "bad_channels", "eyes", "muscle", "heart", "electrodes")
_NOUNS = {
    "blink": "blink",
    "eye movement": "eye movement",
    "muscle": "muscle burst",
    "movement": "movement burst",
    "electrode": "electrode pop",
    "dropout": "dropout",
}
_CAUSES = {
    "BAD_artifact": "too large for a brain, and of no known source",
    "BAD_burst": "too many directions at once",
    "BAD_dropout": "a channel without signal",
    "BAD_gap": "missing values",
    "BAD_flat": "no signal",
    "BAD_short": "too short to filter",
}
# Much was changed if what was removed, hum aside, is this many times the quiet EEG on the median channel, if
# bursts fill this share of the time, or if this share of the channels is bad.
MUCH_CHANGE, MUCH_TIME, MANY_CHANNELS = 1.5, 0.5, 0.2


@dataclass(frozen=True)
class Fitted:
    """What there is to say of a cleaner."""

    layout: Channels
    sfreq: float
    stages: tuple[str, ...]
    artifacts: Artifacts
    maps: dict[str, np.ndarray]
    references: list[str]
    misplaced: bool
    seconds: float

    @property
    def mains(self) -> list[float]:
        return [line.nominal for line in self.artifacts.lines if "mains" in self.stages]

    @property
    def lasting(self) -> list[str]:
        """The sources that have no events, in words."""
        muscle = self.artifacts.muscle if "muscle" in self.stages else None
        hum = [f"mains at {listing(f'{hz:g}' for hz in self.mains)} Hz"] if self.mains else []
        return hum + ([counted(len(muscle.labels), "steady muscle source")] if muscle else [])

    @property
    def findings(self) -> list[str]:
        """What was left out, and what there was too little to go on for."""
        found = self.artifacts
        off = [stage.replace("_", " ") for stage in _SWITCHES if stage not in self.stages]
        lines = [f"Switched off, and left in the data: {listing(off)}."] if off else []
        lines += [f"{name} is flat because it is the reference, and stays so." for name in self.references]
        if self.misplaced:
            lines.append("Neighbouring electrodes are not alike in the data, so check the positions.")
        elif "eyes" in self.stages and not found.cap.sees_eyes:
            cause = "no electrode beside the eyes" if found.cap.placed.any() else "no electrode positions"
            lines.append(
                f"With {cause}, eyes are removed only where an EOG channel or a blink's shape shows them."
            )
        if "electrodes" in self.stages and found.limits.rough(found.cap) > 1.5:
            lines.append(
                "With so few electrodes a tug can look like the brain, so only sudden pops are removed."
            )
        return lines

    @property
    def table(self) -> Table:
        rows = [
            [f"{line.nominal:g} Hz", f"{10 * np.log10(line.height):.1f} dB", str(len(line.reach))]
            for line in self.artifacts.lines
            if self.mains
        ]
        return Table("Mains", ["Mains line", "Height on the worst channel", "Components"], rows)

    @property
    def values(self) -> dict[str, Any]:
        heart = self.artifacts.heart
        return {
            "channels": self.layout.names,
            "sfreq": self.sfreq,
            "stages": self.stages,
            "mains": self.mains,
            "maps": self.maps,
            "ecg_channel": heart and heart.channel,
            "learned_from": self.seconds,
        }


@dataclass(frozen=True)
class Done:
    """What there is to say of a cleaning."""

    recording: Recording
    events: list[Event]
    heartbeats: int
    bad_channels: dict[str, str]
    repaired: dict[str, str]
    removed: dict[str, float]
    #: The median channel's change over its quiet EEG, and the seconds that were protected.
    change: float
    protected: float
    mark_only: bool

    @property
    def length(self) -> float:
        return self.recording.shape[0] / (self.recording.sfreq or 1)

    @cached_property
    def seconds(self) -> dict[str, float]:
        seconds = dict.fromkeys([*_NOUNS, UNEXPLAINED, *_CAUSES], 0.0)
        for event in self.events:
            seconds[event.label] += event.duration
        return seconds

    @property
    def warnings(self) -> list[str]:
        lines, bad = [], len(self.bad_channels)
        if self.change > MUCH_CHANGE:
            lines.append(f"Much was changed: {self.change:.1f} times the quiet EEG, on the median channel.")
        if (
            max(self.seconds[label] for label in ("muscle", "movement", "electrode"))
            > MUCH_TIME * self.length
        ):
            lines.append(
                "Most of the recording has bursts. If the cleaner comes from another, fit one on this."
            )
        if bad > MANY_CHANNELS * (bad + len(self.removed)):
            lines.append(
                f"{bad} of {bad + len(self.removed)} channels are bad, which is too many to rebuild well."
            )
        if gross := [event for event in self.events if event.label == "BAD_artifact"]:
            lines.append(
                f"A gross artifact is left, {counted(len(gross), 'time')}, first at {gross[0].onset:.1f} s."
            )
        return lines


def _sentence(verb: str, parts: list[str], otherwise: str) -> str:
    if not parts:
        return otherwise
    return f"{verb} {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}."


def _size(value: float, channels: Channels | Recording, index: int) -> str:
    unit, factor = display_unit(channels.units[index], channels.kinds[index])
    return f"{abs(value) * factor:.3g} {unit}".strip()


def describe_cleaner(
    fitted: Fitted, bad: dict[str, str], eyes: dict[str, np.ndarray], unused: dict[str, str]
) -> Summary:
    layout, events = (
        fitted.layout,
        [name for name in fitted.maps if name in ("blink", "eye movement", "heartbeat")],
    )
    parts = fitted.lasting + [counted(len(bad), "bad channel")] * bool(bad) + [f"{name}s" for name in events]
    lines = [_sentence("Found", parts, "Found no mains, bad channels, eyes, steady muscle or heartbeat.")]
    if bad:
        lines.append(f"Bad: {listing((f'{name} ({reason})' for name, reason in bad.items()), len(bad))}.")
    for name in events:
        top = int(np.abs(fitted.maps[name]).argmax())
        size = _size(fitted.maps[name][top], layout, top)
        lines.append(f"A typical {name} is largest at {layout.names[top]}: {size}.")
    title = f"EEG cleaner for {counted(len(layout), 'channel')} at {fitted.sfreq:g} Hz"
    values = fitted.values | {"bad_channels": bad, "unused": unused, "eye_loads": eyes}
    return Summary(title, lines + fitted.findings + unused_findings(unused), [fitted.table], values)


def _channel_findings(done: Done) -> list[str]:
    lines, reasons = [], done.bad_channels
    if done.repaired:
        each = (f"{name} ({reasons[name]}, by {method})" for name, method in done.repaired.items())
        lines.append(f"Repaired: {listing(each, len(reasons))}. Each lowers the rank by one.")
    if "mean" in done.repaired.values():
        lines.append("The mean is only a rough guess, so those channels are marked bad. Positions do better.")
    if left := [f"{name} ({reason})" for name, reason in reasons.items() if name not in done.repaired]:
        cause = "" if done.mark_only else ", for lack of electrode positions"
        lines.append(f"Marked bad and unchanged{cause}: {listing(left, len(reasons))}.")
    most = max(done.removed, key=done.removed.__getitem__)
    if done.removed[most]:
        usual = _size(
            np.median(list(done.removed.values())), done.recording, done.recording.channels.index(most)
        )
        lines.append(f"{most} changed most. The median channel changed by {usual} RMS.")
    return lines


def describe_cleaning(fitted: Fitted, done: Done) -> Summary:
    recording, seconds, counts = done.recording, done.seconds, Counter(event.label for event in done.events)
    used, known = {*done.removed, *done.bad_channels}, set(fitted.layout.names)
    unused = {
        name: recording.unused.get(
            name, "not in the fit" if kind == fitted.layout.kinds[0] else f"{kind} channel"
        )
        for name, kind in zip(recording.channels, recording.kinds, strict=True)
        if name not in used and (name in recording.unused or name not in known)
    }
    parts = fitted.lasting + [counted(done.heartbeats, "heartbeat")] * bool(done.heartbeats)
    parts += [counted(counts[label], noun) for label, noun in _NOUNS.items() if counts[label]]
    if fitted.artifacts.eyes and "eyes" in fitted.stages and not counts["blink"] + counts["eye movement"]:
        parts.append("small eye movements")
    verdict = _sentence(
        "Changed nothing, but found" if done.mark_only else "Removed", parts, "Found nothing to remove."
    )
    lines = [f"{verdict} Repaired {counted(len(done.repaired), 'channel')}." if done.repaired else verdict]
    lines += [f"Warning: {warning}" for warning in done.warnings]
    if counts[UNEXPLAINED]:
        lines.append(f"Kept and marked {counted(counts[UNEXPLAINED], UNEXPLAINED)} that may be the brain's.")
    lines += [
        f"Not repaired, and marked {label}: {duration(seconds[label])} ({cause})."
        for label, cause in _CAUSES.items()
        if counts[label]
    ]
    if done.protected:
        lines.append(f"Protected, and unchanged: {duration(done.protected)}.")
    lines += _channel_findings(done) + fitted.findings + unused_findings(unused)
    if recording.read_as:
        lines.append(f"Read as: {recording.read_as}.")
    rows = [
        [label, f"{counts[label]:,}", duration(time), f"{time / done.length:.1%}"]
        for label, time in seconds.items()
        if time
    ]
    values = fitted.values | {
        "bad_channels": done.bad_channels,
        "unused": unused,
        "repaired": done.repaired,
        "unrepaired": [name for name in done.bad_channels if name not in done.repaired],
        "removed_rms": done.removed,
        "counts": {label: counts[label] for label in seconds},
        "heartbeats": done.heartbeats,
        "events": [event._asdict() | vars(event) for event in done.events],
        "change": done.change,
        "protected": done.protected,
        "mark_only": done.mark_only,
        "warnings": done.warnings,
    }
    verb = "Marked" if done.mark_only else "Cleaned"
    title = f"{verb} {duration(done.length)} of {counted(len(used), 'EEG channel')}"
    return Summary(
        title, lines, [Table("Events", ["Event", "Count", "Time", "Share"], rows), fitted.table], values
    )
