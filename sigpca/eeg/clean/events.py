"""What happened when: from the parts that the cleaner finds to the events that it reports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from ...base.spans import runs
from ...recording import Annotation
from .artifacts import Artifacts
from .bursts import UNEXPLAINED
from .waves import Part, running_mean

#: The labels of what is subtracted, and the switch that each belongs to.
SWITCHES = {
    "blink": "eyes",
    "eye movement": "eyes",
    "muscle": "muscle",
    "electrode": "electrodes",
    "movement": "electrodes",
    "dropout": "electrodes",
}


class Event(Annotation):
    """Something that the cleaner found. It unpacks as ``onset, duration, label``.

    Attributes
    ----------
    onset, duration : float
        In seconds from the first row.
    label : str
        What it is.
    size : float
        Its peak on ``channel``, in that channel's unit, or 0 where there is no signal.
    channel : str or None
        Where it is largest.
    removed : bool
        Whether it was subtracted, and not only marked.
    """

    size: float
    channel: str | None
    removed: bool

    def __new__(
        cls,
        onset: float,
        duration: float,
        label: str,
        size: float = 0,
        channel: str | None = None,
        removed: bool = False,
    ) -> Self:
        event = super().__new__(cls, onset, duration, label)
        event.size, event.channel, event.removed = size, channel, removed
        return event


class Mark(NamedTuple):
    """Some rows of an event, with its peak there and the source channel that has it."""

    label: str
    start: int
    stop: int
    size: float = 0.0
    channel: int = -1

    def moved(self, rows: int) -> Mark:
        return self._replace(start=self.start + rows, stop=self.stop + rows)

    def within(self, low: int, high: int) -> Mark:
        return self._replace(start=max(self.start, low), stop=min(self.stop, high))


def burst_marks(part: Part, start: int, window: np.ndarray, found: Artifacts, sfreq: float) -> Iterator[Mark]:
    """Yield the marks of a burst in the middle half of its frame, which starts at this row."""
    waves, hop = part.waves[:, 0], len(window) // 2
    channel = int(np.argmax(part.loads**2 @ np.einsum("tk,tk->k", waves, waves)))
    wave, middle = waves @ part.loads[channel], slice(hop // 2, hop // 2 + hop)
    envelope = running_mean(wave**2, round(found.gains.moment_seconds * sfreq))
    sizes = np.abs(wave / window)[middle]
    for low, high in runs(envelope[middle] > found.marking.tail**2 * envelope.max()):
        size = float(sizes[low:high].max())
        labels = [part.label]
        if part.label == UNEXPLAINED:
            labels = (
                ["BAD_artifact"]
                if size > found.marking.impossible * found.usual
                else labels * (size > found.notable)
            )
        elif 2 * part.loads.shape[1] > len(part.loads) and size > found.notable:
            labels.append("BAD_burst")
        yield from (
            Mark(label, start + middle.start + low, start + middle.start + high, size, channel)
            for label in labels
        )


def eye_marks(
    series: np.ndarray, labels: Iterable[str], loads: np.ndarray, found: Artifacts
) -> Iterator[Mark]:
    """Yield the marks of the eyes, given their time × map series, which are 1 in a typical event."""
    for label, values, load in zip(labels, series.T, loads.T, strict=True):
        channel = int(np.abs(load).argmax())
        sizes = (values if label == "blink" else np.abs(values)) * abs(load[channel])
        for start, stop in runs(sizes > max(found.marking.tail * abs(load[channel]), found.notable / 2)):
            yield Mark(label, start, stop, float(sizes[start:stop].max()), channel)


def merged(marks: Iterable[Mark], found: Artifacts, sfreq: float) -> list[Mark]:
    """Join the marks of each event, and return the events in order of time."""
    longest_blink, longest_pause = found.marking.longest_blink * sfreq, found.marking.pause * sfreq
    least = dict.fromkeys(("blink", "eye movement"), found.notable)
    least |= dict.fromkeys(("muscle", "electrode", "movement"), found.marking.slight * found.usual)
    events: list[Mark] = []
    for mark in sorted(marks):
        pause = 0 if mark.label == "blink" or mark.label.startswith("BAD_") else longest_pause
        if events and events[-1].label == mark.label and mark.start <= events[-1].stop + pause:
            last = events.pop()
            larger = max(last, mark, key=lambda each: each.size)
            mark = larger._replace(start=last.start, stop=max(last.stop, mark.stop))
        events.append(mark)
    events = [e for e in events if e.size >= least.get(e.label, 0)]
    events = [
        e._replace(label="eye movement") if e.label == "blink" and e.stop - e.start > longest_blink else e
        for e in events
    ]
    # A blink moves the eyeballs too.
    starts, stops = np.array([(e.start, e.stop) for e in events if e.label == "blink"]).reshape(-1, 2).T

    def in_blink(event: Mark) -> bool | np.bool_:
        brief = event.stop - event.start <= longest_blink
        return brief and np.searchsorted(starts, event.stop) > np.searchsorted(
            stops, event.start - longest_pause
        )

    return sorted((e for e in events if e.label != "eye movement" or not in_blink(e)), key=lambda e: e[1:3])
