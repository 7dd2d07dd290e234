"""One recording's cleaning: the signal, and an account of what was taken out of it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.spans import Span, complement
from ..core.summary import Summarised, Summary
from ..io.containers import restore
from ..recording import Annotation, ArraySource, Recording, Source
from .pipeline import Pipeline, Tally

if TYPE_CHECKING:
    from .cleaner import EEGCleaner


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
        The cleaned recording, in the container that went in.
    events : list of (onset, duration, label)
        In seconds from the first row: "blink", "eye movement", "muscle" and "movement" for what was
        removed, and "BAD_burst", "BAD_gap" and "BAD_flat" for what could not be repaired.
    repaired : dict
        Each rebuilt channel, and whether by "splines" or "regression".
    unrepaired : list of str
        Bad channels that could not be rebuilt. They are unchanged, and marked bad in ``signal``.
    removed : dict
        The root mean square of what was taken from each good channel, in the data's unit.
    """

    def __init__(
        self,
        cleaner: EEGCleaner,
        recording: Recording,
        columns: np.ndarray,
        pipeline: Pipeline,
        methods: dict[str, str],
    ) -> None:
        self.cleaner, self.recording, self._columns, self._pipeline = cleaner, recording, columns, pipeline
        self.repaired = {name: method for name, method in methods.items() if method}
        self.unrepaired = [name for name, method in methods.items() if not method]

    def _transform(self, recording: Recording, tallies: dict[int, Tally] | None = None) -> Recording:
        pipeline = replace(self._pipeline, tallies=tallies)
        return recording.transform(pipeline, self._columns, margin=pipeline.margin)

    @cached_property
    def _pass(self) -> tuple[Source | None, list[Tally]]:
        """Clean every row once. The samples are kept only if the input is in memory."""
        tallies: dict[int, Tally] = {}
        cleaned = self._transform(self.recording.replace(source=_Local(self.recording.source)), tallies)
        source = None
        if cleaned.source.in_memory:
            source = _Local(ArraySource(cleaned.source.load()))
        else:
            for _ in cleaned.blocks("Searching"):
                pass
        return source, [tallies[row] for row in sorted(tallies)]

    def _spans(self, label: str) -> list[Span]:
        rows = self.recording.shape[0]
        return complement(
            complement((s for tally in self._pass[1] for s in tally.events.get(label, ())), rows), rows
        )

    @cached_property
    def events(self) -> list[Annotation]:
        sfreq, labels = self.cleaner.sfreq, {label for tally in self._pass[1] for label in tally.events}
        spans = ((span, label) for label in labels for span in self._spans(label))
        return sorted(
            Annotation(start / sfreq, (stop - start) / sfreq, label) for (start, stop), label in spans
        )

    @cached_property
    def removed(self) -> dict[str, float]:
        sources = self._pipeline.sources
        squares = sum((tally.squares for tally in self._pass[1]), np.zeros(len(sources)))
        sizes = np.sqrt(squares / max(self.recording.n_good, 1)) / self._pipeline.scale[sources]
        return {self._pipeline.names[i]: size for i, size in zip(sources, sizes.tolist(), strict=True)}

    @cached_property
    def signal(self) -> Any:
        recording = self.recording
        if recording.source.distributed:
            # A Dask array has no annotations, so nothing need be computed yet.
            return restore(self._transform(recording))
        marks = [event for event in self.events if event.label.startswith("BAD_")]
        spans = [span for label in {mark.label for mark in marks} for span in self._spans(label)]
        rows = recording.shape[0]
        return restore(
            recording.replace(
                source=self._pass[0] or self._transform(recording).source,
                annotations=(*recording.annotations, *marks),
                bad_spans=tuple(complement(complement([*recording.bad_spans, *spans], rows), rows)),
                bads=(*recording.bads, *self.unrepaired),
            )
        )

    def summary(self) -> Summary:
        """Say what was removed from this recording, and what could not be repaired."""
        from .describe import describe_cleaning

        return describe_cleaning(self)
