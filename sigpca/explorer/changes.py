"""A cleaning, a denoising or a filling of gaps as the subject of a page."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from ..base.spans import runs
from ..base.summary import Summary
from ..eeg.clean import EEGCleaner
from ..eeg.clean.cleaning import Cleaning
from ..io.matching import ABSENT
from ..plot.pairs import Pair, on_demand
from ..recording import Recording, Source
from .axes import channel_axis
from .events import Event, EventList
from .maps import scalp_maps
from .spectra import before_and_after
from .subject import Joined, Subject, packed, shown_columns, shown_units


def cleaning_subject(cleaning: Cleaning) -> Subject:
    recording, cleaner = cleaning.recording, cast("EEGCleaner", cleaning.cleaner)
    used = cleaner.layout.match(recording, allow_absent=True)[1]
    subject = _subject(recording, used, cleaning.signal, cleaning.summary())
    names = dict(zip(used.tolist(), cleaning.channels, strict=True))
    # The cleaner's name for each column that is drawn, if it has one.
    drawn = [names.get(column) for column in subject.columns.tolist()]
    subject.details |= _maps(cleaning, subject.columns, drawn) | {"warnings": cleaning.warnings}

    factors, rate = shown_units(recording, subject.columns)[1], cleaner.sfreq
    places = {name: place for place, name in enumerate(drawn) if name is not None}
    for event in cleaning.events:
        start, stop = round(event.onset * rate), round((event.onset + event.duration) * rate)
        listed = Event(event.size or event.duration, start, stop, event.label, left_in=not event.removed)
        if event.channel is not None and (place := places.get(event.channel)) is not None:
            listed = listed._replace(channels=(place,), size=event.size * factors[place])
        subject.events.add([listed])
    return subject


def model_subject(model: Any, x: Any) -> Subject:
    """Return the subject for a model whose ``apply`` makes a signal, such as a denoiser."""
    recording, used = model.layout.match(x, allow_absent=True)
    lazy = on_demand(recording)
    subject = _subject(recording, used, model.apply(lazy), model.summary())
    spikes = model.repaired(lazy).source if hasattr(model, "repaired") else None
    subject.watch = _Repairs(subject, spikes)
    return subject


def _subject(recording: Recording, used: np.ndarray, after: Any, summary: Summary) -> Subject:
    columns = shown_columns(recording, used[used != ABSENT])
    pair, factors = Pair.matched(recording, columns, after), shown_units(recording, columns)[1]
    source = Joined((recording.source, columns, factors), (pair.second.source, pair.twins, factors))
    changed = np.flatnonzero(np.isin(columns, used))
    spectra = before_and_after(recording, source, np.concatenate([changed, len(columns) + changed]))
    details: dict[str, Any] = {"kind": "change", "spectra": spectra, "names": []}
    return Subject(recording, columns, source, summary, details, EventList(recording))


def _maps(cleaning: Cleaning, columns: np.ndarray, drawn: list[str | None]) -> dict[str, Any]:
    """Return the maps of the sources that were removed, on the good channels among these columns."""
    if not cleaning.maps:
        return {}
    where = {name: row for row, name in enumerate(cleaning.channels) if name not in cleaning.bad_channels}
    rows = np.array([ABSENT if name is None else where.get(name, ABSENT) for name in drawn])
    good = rows != ABSENT
    patterns = np.array([load[rows] * good / (np.abs(load).max() or 1) for load in cleaning.maps.values()])
    heads = scalp_maps(cleaning.recording, columns[good], patterns[:, good])
    return {"names": list(cleaning.maps), "patterns": packed(patterns, "<f4"), "heads": heads}


class _Repairs:
    """Lists the gaps that were filled and the spikes that were replaced, as the blocks go by."""

    def __init__(self, subject: Subject, spikes: Source | None) -> None:
        self.subject, self.spikes = subject, spikes
        self.heights = channel_axis(subject.recording, subject.columns)["heights"]
        #: By label and channel, the runs that reached the end of the last block.
        self.unfinished: dict[tuple[str, int], Event] = {}

    def __call__(self, first: int, block: np.ndarray) -> None:
        before, after = np.hsplit(block, 2)
        stop = first + len(block)
        marks = {"gap filled": np.isnan(before) & ~np.isnan(after)}
        if self.spikes is not None:
            marks["spike"] = self.spikes.read(first, stop)[:, self.subject.columns] == 1
        earlier, finished, self.unfinished = self.unfinished, [], {}
        for label, marked in marks.items():
            for channel in np.flatnonzero(marked.any(axis=0)).tolist():
                changes = np.nan_to_num(np.abs(before[:, channel] - after[:, channel]))
                for low, high in runs(marked[:, channel]):
                    start, size = first + low, float(changes[low:high].max())
                    if low == 0 and (begun := earlier.pop((label, channel), None)):
                        start, size = begun.start, max(size, begun.size)
                    weight = size / self.heights[channel] if label == "spike" else first + high - start
                    event = Event(weight, start, first + high, label, (channel,), size)
                    if event.stop == stop < self.subject.source.shape[0]:
                        self.unfinished[label, channel] = event
                    else:
                        finished.append(event)
        self.subject.events.add(_merged([*finished, *earlier.values()]))


def _merged(events: list[Event]) -> list[Event]:
    """Make one event of what happened in several channels at once, as when a logger was off."""
    merged: dict[tuple[str, int, int], Event] = {}
    for event in sorted(events, reverse=True):
        key = (event.label, event.start, event.stop)
        first = merged.setdefault(key, event)
        if first is not event:
            merged[key] = first._replace(channels=(*first.channels, *event.channels))
    return list(merged.values())
