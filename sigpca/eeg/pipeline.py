"""Run the cleaner's stages on one block of a recording."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..core.spans import Span, complement
from ..recording import Window
from ..recording.census import refuse_infinite
from . import bursts, eyes, mains
from .frames import Patch, drift_reach, remove_drift, slow_step
from .gaps import bridge, dropouts, gap_reach

# A stretch shorter than this, in seconds, cannot be filtered and is carried through.
SHORTEST_CLEANED = 0.25

Events = dict[str, list[Span]]


@dataclass
class Tally:
    """What was found in one block: rows by label, and the sum of squares taken from each source channel."""

    events: Events = field(default_factory=lambda: defaultdict(list))
    squares: np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A kernel for ``Recording.transform``. Its columns are the good channels (sources) and the bad ones.

    Every stage sees the data as the ones before it left it, so that switching one off leaves its
    artifact in the result and does not hand it to the next.
    """

    sfreq: float
    stages: tuple[str, ...]
    names: list[str]
    scale: np.ndarray
    sources: np.ndarray
    lines: tuple[mains.Line, ...]
    eyes: eyes.Eyes | None
    bursts: bursts.Bursts | None
    #: The columns to rebuild, and their weights on the sources.
    targets: np.ndarray
    weights: np.ndarray
    #: Under an average reference, which targets are part of it. The result then keeps that reference.
    averaged: np.ndarray | None
    #: If given, receives each block's tally under its first row.
    tallies: dict[int, Tally] | None = None

    @property
    def margin(self) -> int:
        sfreq = self.sfreq
        frames = bursts.frames_for(sfreq)
        reach = gap_reach(sfreq) + round(SHORTEST_CLEANED * sfreq) * (
            not (self.lines or self.eyes or self.bursts)
        )
        reach += mains.frames_for(sfreq).length * bool(self.lines)
        reach += drift_reach(sfreq) * bool(self.eyes or self.bursts)
        reach += eyes.REACH * slow_step(sfreq) * bool(self.eyes)
        return reach + (frames.length + frames.hop) * bool(self.bursts)

    def __call__(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        x = block.T[self.sources].astype(np.float64, order="C", copy=False)
        x *= self.scale[self.sources, None]
        with np.errstate(invalid="ignore"):
            if not np.isfinite(x.sum()):
                refuse_infinite(x.T, [self.names[i] for i in self.sources])
        core, tally = window.core, Tally()
        out[...] = block[core]

        def note(events: Events, offset: int) -> None:
            for label, spans in events.items():
                inside = ((max(a + offset, core.start), min(b + offset, core.stop)) for a, b in spans)
                tally.events[label] += [(a + window.start, b + window.start) for a, b in inside if b > a]

        holes = {"BAD_gap": bridge(x, self.sfreq), "BAD_flat": dropouts(x, self.sfreq)}
        note(holes, 0)
        for start, stop in complement(holes["BAD_gap"] + holes["BAD_flat"], len(block)):
            low, high = max(start, core.start), min(stop, core.stop)
            if high <= low or stop - start < SHORTEST_CLEANED * self.sfreq:
                continue
            rebuilt = self.weights @ x[:, low:high]
            change = np.zeros((len(x), high - low))
            for stage, patches, events in self._artifacts(
                x[:, start:stop], window.start + start - window.segment[0]
            ):
                if stage in self.stages:
                    note(events, start)
                    for patch in patches:
                        patch.subtract(change, low - start)
            tally.squares += np.einsum("ct,ct->c", change, change)
            self._write(change, rebuilt + self.weights @ change, out[low - core.start : high - core.start].T)
        if self.tallies is not None:
            self.tallies[window.start + core.start] = tally

    def _artifacts(self, x: np.ndarray, first: int) -> Iterator[tuple[str, list[Patch], Events]]:
        """Yield what each stage finds in an unbroken stretch, which is used up."""
        if self.lines:
            hum = mains.find_hum(self.lines, x, first, self.sfreq)
            yield "mains", [hum], {}
            hum.subtract(x)
        if self.eyes or self.bursts:
            remove_drift(x, first, self.sfreq)
        if self.eyes:
            patches, events = self.eyes.find(x, first, self.sfreq)
            yield "eyes", patches, events
            for patch in patches:
                patch.subtract(x)
        if self.bursts:
            yield "bursts", *self.bursts.find(x, first, self.sfreq)

    def _write(self, change: np.ndarray, rebuilt: np.ndarray, out: np.ndarray) -> None:
        """Add the change to the sources of ``out``, channel × time, and put the rebuilt channels in."""
        if self.averaged is not None:
            targets = self.targets[self.averaged]
            gained = np.nansum(rebuilt[self.averaged] - out[targets] * self.scale[targets, None], axis=0)
            shift = (change.sum(axis=0) + gained) / (len(change) + len(targets))
            change -= shift
            rebuilt -= shift
        for column, values in zip(self.sources, change, strict=True):
            out[column] += values / self.scale[column]
        out[self.targets] = rebuilt / self.scale[self.targets, None]
