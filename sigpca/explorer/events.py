"""The events that a page lists: a bounded number, with the largest of each kind."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from ..recording import Recording

# A blink every other second for an hour.
MOST_EVENTS = 2000
# A longer label is a note, and is cut short.
LONGEST_LABEL = 120


class Event(NamedTuple):
    #: What ranks it among those with its label.
    weight: float
    start: int
    stop: int
    label: str
    #: The places, among those drawn, of the channels that it is in, if that is known.
    channels: tuple[int, ...] = ()
    #: Its peak in the first of them, in the unit that is shown, or 0.
    size: float = 0.0
    #: Whether the method found it, as opposed to an annotation that came with the recording.
    found: bool = True
    #: Whether it was only marked.
    left_in: bool = False


class EventList:
    def __init__(self, recording: Recording) -> None:
        """Start with the recording's own annotations."""
        self.counts: Counter[str] = Counter()
        self._heaps: dict[str, list[Event]] = defaultdict(list)
        rate, rows = recording.sfreq or 1, recording.shape[0]
        for number, (onset, duration, label) in enumerate(recording.annotations):
            start, stop = round(onset * rate), round((onset + duration) * rate)
            if stop >= 0 and start < rows:
                span = max(start, 0), min(max(stop, start + 1, 1), rows)
                self.add([Event(-number, *span, label[:LONGEST_LABEL], found=False)])

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.counts[event.label] += 1
            heap = self._heaps[event.label]
            (heapq.heappush if len(heap) < MOST_EVENTS else heapq.heappushpop)(heap, event)

    def ranked(self) -> list[Event]:
        """Return the largest event of each label, then the second largest of each, and so on."""
        heaps = sorted(self._heaps.values(), key=lambda heap: not heap[0].found)
        rounds = zip_longest(*(sorted(heap, reverse=True) for heap in heaps))
        return list(islice(filter(None, chain.from_iterable(rounds)), MOST_EVENTS))
