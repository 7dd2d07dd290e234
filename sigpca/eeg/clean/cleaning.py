"""One recording's cleaning: the signal, and an account of what was done to it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...base.spans import Span, union
from ...base.summary import Summarised, Summary
from ...io.containers import restore
from ...io.model import Model
from ...recording import Annotation, ArraySource, Recording, Source
from .describe import Done, Fitted, describe_cleaning
from .events import Event, Mark, merged
from .pipeline import Pipeline, Tally


class _Local(Source):
    """Another source's samples, to be processed here and handed on without a copy."""

    def __init__(self, parent: Source) -> None:
        self.parent, self.shape, self.dtype = parent, parent.shape, parent.dtype
        self.order, self.in_memory = parent.order, parent.in_memory

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.parent.read(start, stop)

    def load(self) -> np.ndarray:
        return self.parent.load()


class Cleaning(Summarised):
    """What an :class:`EEGCleaner` made of one recording. Get one from its ``run``.

    Attributes
    ----------
    signal
        The cleaned recording, in the container that went in, with an annotation for each event.
    recording : Recording
        What went in.
    events : list of Event
        Each has ``onset``, ``duration``, ``label``, ``size``, ``channel`` and ``removed``. "blink",
        "eye movement", "muscle", "electrode", "movement" and "dropout" are removed. A "large event" may be
        the brain's, and stays. Labels that start with "BAD_" mark what could not be repaired.
    channels, maps
        The cleaner's channels, and on them the scalp map of each lasting source. See :class:`EEGCleaner`.
    heartbeats : int
        The number of beats found.
    bad_channels : dict
        Each bad channel and why: those of the fit, and any that is flat in this recording.
    repaired : dict
        Each rebuilt channel, and whether by "splines", "regression" or "mean". The mean of the good channels
        is all that is known of one that was always flat and has no position, so it is marked bad too.
    unrepaired : list of str
        Bad channels that were not rebuilt. They are unchanged, and marked bad in ``signal``.
    removed : dict
        The root mean square of what was taken from each good channel, in the data's unit.
    warnings : list of str
        Sentences that ask for a look at the traces: much was changed, or a gross artifact is left.
    """

    def __init__(
        self,
        cleaner: Model,
        fitted: Fitted,
        recording: Recording,
        inputs: np.ndarray,
        pipeline: Pipeline,
        bad: dict[str, tuple[str, str]],
        protected: list[Span],
        mark_only: bool,
    ) -> None:
        self.cleaner, self.recording, self.channels, self.maps = (
            cleaner,
            recording,
            fitted.layout.names,
            fitted.maps,
        )
        self._fitted, self._inputs, self._pipeline = fitted, inputs, pipeline
        self._protected, self._mark_only = protected, mark_only
        self.bad_channels = {name: reason for name, (reason, _) in bad.items()}
        self.repaired = {name: method for name, (_, method) in bad.items() if method and not mark_only}
        self.unrepaired = [name for name in bad if name not in self.repaired]

    def _transform(self, source: Source, tallies: dict[int, Tally] | None = None) -> Source:
        recording, pipeline = self.recording, replace(self._pipeline, tallies=tallies)
        skipped = tuple(union([*recording.bad_spans, *self._protected], recording.shape[0]))
        eeg = self._inputs[: len(pipeline.names)]
        recording = recording.replace(source=source, bad_spans=skipped)
        return recording.transform(pipeline, eeg, inputs=self._inputs, margin=pipeline.margin).source

    @cached_property
    def _pass(self) -> tuple[Source | None, list[Tally]]:
        """Clean every row once. The samples are kept only if the input is in memory."""
        tallies: dict[int, Tally] = {}
        cleaned, kept = self._transform(_Local(self.recording.source), tallies), None
        if cleaned.in_memory and not self._mark_only:
            kept = _Local(ArraySource(cleaned.load()))
        else:
            for _ in cleaned.blocks([(0, cleaned.shape[0])], "Searching"):
                pass
        return kept, [tallies[row] for row in sorted(tallies)]

    @cached_property
    def _marks(self) -> list[Mark]:
        marks = chain.from_iterable(tally.marks for tally in self._pass[1])
        return merged(marks, self._pipeline.artifacts, self._pipeline.sfreq)

    @cached_property
    def events(self) -> list[Event]:
        pipeline, events = self._pipeline, []
        for label, start, stop, size, source in self._marks:
            column = pipeline.sources[source]
            channel = pipeline.names[column] if source >= 0 else None
            removed = pipeline.removes(label) and not self._mark_only
            seconds = (start / pipeline.sfreq, (stop - start) / pipeline.sfreq)
            events.append(Event(*seconds, label, size / float(pipeline.scale[column]), channel, removed))
        return events

    @property
    def heartbeats(self) -> int:
        return sum(tally.beats for tally in self._pass[1])

    def _rms(self, squares: Iterable[np.ndarray | float]) -> np.ndarray:
        total = sum(squares, np.zeros(len(self._pipeline.sources)))
        return np.sqrt(np.maximum(total, 0) / max(self.recording.n_good, 1)) * (not self._mark_only)

    @cached_property
    def removed(self) -> dict[str, float]:
        sources = self._pipeline.sources
        sizes = self._rms(tally.squares for tally in self._pass[1]) / self._pipeline.scale[sources]
        return {self._pipeline.names[i]: size for i, size in zip(sources, sizes.tolist(), strict=True)}

    @cached_property
    def signal(self) -> Any:
        recording = self.recording
        if recording.source.distributed:
            # A Dask array has no annotations, so nothing need be computed yet.
            source = recording.source if self._mark_only else self._transform(recording.source)
            return restore(recording.replace(source=source))
        source = recording.source
        if not self._mark_only:
            source = self._pass[0] or self._transform(_Local(source))
        elif source.in_memory:
            source = _Local(ArraySource(np.array(source.load())))
        spans = [mark[1:3] for mark in self._marks if mark.label.startswith("BAD_")]
        sound = [name for name, method in self.repaired.items() if method != "mean"]
        bads = dict.fromkeys([*recording.bads, *self.bad_channels])
        return restore(
            recording.replace(
                source=source,
                annotations=(*recording.annotations, *(Annotation(*event) for event in self.events)),
                bad_spans=tuple(union([*recording.bad_spans, *spans], recording.shape[0])),
                bads=tuple(name for name in bads if name not in sound),
            )
        )

    @property
    def _done(self) -> Done:
        pipeline = self._pipeline
        return Done(
            recording=self.recording,
            events=self.events,
            heartbeats=self.heartbeats,
            bad_channels=self.bad_channels,
            repaired=self.repaired,
            removed=self.removed,
            change=float(np.median(self._rms(t.squares - t.hum for t in self._pass[1])))
            / pipeline.artifacts.usual,
            protected=sum(stop - start for start, stop in self._protected) / pipeline.sfreq,
            mark_only=self._mark_only,
        )

    @property
    def warnings(self) -> list[str]:
        return self._done.warnings

    def summary(self) -> Summary:
        """Say what was removed from this recording, what was only marked, and what needs a look."""
        return describe_cleaning(self._fitted, self._done)
