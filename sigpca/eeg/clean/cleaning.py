"""One recording's cleaning: the signal, and an account of what was taken out of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.progress import track
from ...base.spans import Span, chop, union
from ...base.summary import Summarised, Summary
from ...base.threads import parallel
from ...io.containers import restore
from ...recording import Annotation, ArraySource, Derived, Recording, Source
from ...recording.stage import Stage
from .pipeline import Pipeline, Tally

if TYPE_CHECKING:
    from .cleaner import EEGCleaner

# The input values being cleaned at one time (64 MB). Each takes about four times its size to clean.
HELD_VALUES = 2**23
# Dense, fast recordings need more, as their margins alone fill that. Past this, time is spent to save memory.
MOST_HELD_VALUES = 14 * 10**6


class _Wide(Derived):
    """A stage whose margins are seconds long, so that its blocks must be few to keep memory flat."""

    @property
    def block_rows(self) -> int:
        margin, width = self.stage.margin, self.shape[1]
        least = min(max(MOST_HELD_VALUES // width - 2 * margin, margin // 2), 2 * margin)
        return min(super().block_rows, max(HELD_VALUES // 2 // width - 2 * margin, least))

    def blocks(self, spans: Sequence[Span], label: str = "Reading") -> Iterator[tuple[int, np.ndarray]]:
        pieces = chop(spans, self.block_rows)
        count = max(HELD_VALUES // ((self.block_rows + 2 * self.stage.margin) * self.shape[1]), 1)
        batches = (pieces[i : i + count] for i in range(0, len(pieces), count))
        read = (parallel(lambda piece: (piece[0], self.read(*piece)), batch) for batch in batches)
        return iter(track(chain.from_iterable(read), len(pieces), label))


class _Local(Source):
    """Another source's samples, to be processed here and handed on without a copy."""

    def __init__(self, parent: Source) -> None:
        self.parent, self.shape, self.dtype = parent, parent.shape, parent.dtype
        self.order, self.in_memory = parent.order, parent.in_memory

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.parent.read(start, stop)

    def load(self) -> np.ndarray:
        return self.parent.load()

    def derived(self, stage: Stage, width: int, dtype: np.dtype) -> Source:
        return _Wide(self, stage, width, dtype)


class Cleaning(Summarised):
    """What an :class:`EEGCleaner` made of one recording. Get one from its ``run``.

    Attributes
    ----------
    signal
        The cleaned recording, in the container that went in.
    events : list of (onset, duration, label)
        In seconds from the first row: "blink", "eye movement", "muscle" and "movement" for what was
        removed, and "BAD_burst", "BAD_gap", "BAD_flat" and "BAD_short" for what could not be repaired.
    bad_channels : dict
        Each bad channel and why: those of the fit, and any that is flat in this recording.
    repaired : dict
        Each rebuilt channel, and whether by "splines", "regression" or "mean". The mean of the good channels
        is all that is known of one that was always flat and has no position, so it is marked bad too.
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
        bad: dict[str, tuple[str, str]],
    ) -> None:
        self.cleaner, self.recording, self._columns, self._pipeline = cleaner, recording, columns, pipeline
        self.bad_channels = {name: reason for name, (reason, _) in bad.items()}
        self.repaired = {name: method for name, (_, method) in bad.items() if method}
        self.unrepaired = [name for name in bad if name not in self.repaired]

    def _transform(self, source: Source, tallies: dict[int, Tally] | None = None) -> Recording:
        pipeline = replace(self._pipeline, tallies=tallies)
        return self.recording.replace(source=source).transform(
            pipeline, self._columns, margin=pipeline.margin
        )

    @cached_property
    def _pass(self) -> tuple[Source | None, list[Tally]]:
        """Clean every row once. The samples are kept only if the input is in memory."""
        tallies: dict[int, Tally] = {}
        cleaned = self._transform(_Local(self.recording.source), tallies)
        source = None
        if cleaned.source.in_memory:
            source = _Local(ArraySource(cleaned.source.load()))
        else:
            for _ in cleaned.blocks("Searching"):
                pass
        return source, [tallies[row] for row in sorted(tallies)]

    def _spans(self, label: str) -> list[Span]:
        rows = self.recording.shape[0]
        return union((s for tally in self._pass[1] for s in tally.events.get(label, ())), rows)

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
            return restore(self._transform(recording.source))
        marks = [event for event in self.events if event.label.startswith("BAD_")]
        spans = [span for label in {mark.label for mark in marks} for span in self._spans(label)]
        rows = recording.shape[0]
        guessed = [name for name, method in self.repaired.items() if method == "mean"]
        return restore(
            recording.replace(
                source=self._pass[0] or self._transform(_Local(recording.source)).source,
                annotations=(*recording.annotations, *marks),
                bad_spans=tuple(union([*recording.bad_spans, *spans], rows)),
                bads=(*recording.bads, *self.unrepaired, *guessed),
            )
        )

    def summary(self) -> Summary:
        """Say what was removed from this recording, and what could not be repaired."""
        from .describe import describe_cleaning

        return describe_cleaning(self)
