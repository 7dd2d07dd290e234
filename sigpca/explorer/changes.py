"""A cleaning, a denoising or a filling of gaps as the subject of a page."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.spans import runs
from ..base.summary import Summary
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
    recording, cleaner = cleaning.recording, cleaning.cleaner
    used = cleaner.layout.match(recording, allow_absent=True)[1]
    subject = _subject(recording, used, cleaning.signal, cleaning.summary())
    subject.details |= _maps(
        recording, subject.columns, cleaner.channels, cleaner.eye_loads, cleaning.bad_channels
    )
    subject.events.add(
        Event(duration, round(onset * cleaner.sfreq), round((onset + duration) * cleaner.sfreq), label)
        for onset, duration, label in cleaning.events
    )
    return subject


def model_subject(model: Any, x: Any) -> Subject:
    """Return the subject for a denoiser or a gap filler."""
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


def _maps(
    recording: Recording, columns: np.ndarray, names: list[str], maps: dict[str, np.ndarray], bad: Any
) -> dict[str, Any]:
    """Return the removed sources' maps on the good columns. Each has a value for each of ``names``."""
    if not maps:
        return {}
    where = {name: row for row, name in enumerate(names) if name not in bad}
    rows = np.array([where.get(recording.channels[column], ABSENT) for column in columns])
    good = rows != ABSENT
    patterns = np.array([load[rows] * good / (np.abs(load).max() or 1) for load in maps.values()])
    heads = scalp_maps(recording, columns[good], patterns[:, good])
    return {"names": list(maps), "patterns": packed(patterns, "<f4"), "heads": heads}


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
        earlier, self.unfinished = self.unfinished, {}
        for label, marked in marks.items():
            for channel in np.flatnonzero(marked.any(axis=0)).tolist():
                changes = np.nan_to_num(np.abs(before[:, channel] - after[:, channel]))
                for low, high in runs(marked[:, channel]):
                    start, size = first + low, float(changes[low:high].max())
                    if low == 0 and (begun := earlier.pop((label, channel), None)):
                        start, size = begun.start, max(size, begun.size)
                    weight = size / self.heights[channel] if label == "spike" else first + high - start
                    event = Event(weight, start, first + high, label, channel, size)
                    if event.stop == stop < self.subject.source.shape[0]:
                        self.unfinished[label, channel] = event
                    else:
                        self.subject.events.add([event])
        self.subject.events.add(earlier.values())
