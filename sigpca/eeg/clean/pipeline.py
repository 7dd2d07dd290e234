"""Run the cleaner's stages on one block of a recording."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...base.spans import complement
from ...base.threads import single_blas
from ...recording import Window
from ...recording.census import refuse_infinite
from . import bursts, eyes, mains
from .frames import Events, Patch, drift_reach, remove_drift, slow_step
from .gaps import bridge, dropouts, gap_reach

# A stretch shorter than this, in seconds, cannot be filtered and is carried through.
SHORTEST_CLEANED = 0.25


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
    #: A row whose mean is under this has that reference.
    balance: float
    #: If given, receives each block's tally under its first row.
    tallies: dict[int, Tally] | None = None

    @property
    def margin(self) -> int:
        sfreq = self.sfreq
        frames = bursts.frames_for(sfreq)
        reach = gap_reach(sfreq) + round(SHORTEST_CLEANED * sfreq)
        reach += mains.frames_for(sfreq).length * bool(self.lines)
        reach += drift_reach(sfreq) * bool(self.eyes or self.bursts)
        reach += eyes.REACH * slow_step(sfreq) * bool(self.eyes)
        return reach + (frames.length + frames.hop) * bool(self.bursts)

    def __call__(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        with single_blas():
            tally = self._clean(block, window, out)
        if self.tallies is not None:
            self.tallies[window.start + window.core.start] = tally

    def _clean(self, block: np.ndarray, window: Window, out: np.ndarray) -> Tally:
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
            if high <= low:
                continue
            if stop - start < SHORTEST_CLEANED * self.sfreq:
                note({"BAD_short": [(start, stop)]}, 0)
                continue
            rebuilt = self.weights @ x[:, low:high]
            change = np.zeros((len(x), high - low))
            for stage, patch, events in self._artifacts(
                x[:, start:stop], window.start + start - window.segment[0]
            ):
                if stage in self.stages:
                    note(events, start)
                    patch.subtract(change, low - start)
            tally.squares += np.einsum("ct,ct->c", change, change)
            self._write(change, rebuilt + self.weights @ change, out[low - core.start : high - core.start].T)
        return tally

    def _artifacts(self, x: np.ndarray, first: int) -> Iterator[tuple[str, Patch, Events]]:
        """Yield what each stage finds in an unbroken stretch, which is used up."""
        for patch in mains.find_hum(self.lines, x, first, self.sfreq) if self.lines else ():
            patch.subtract(x)
            yield "mains", patch, {}
        if self.eyes or self.bursts:
            remove_drift(x, first, self.sfreq)
        for patch, events in self.eyes.find(x, first, self.sfreq) if self.eyes else ():
            patch.subtract(x)
            yield "eyes", patch, events
        if self.bursts:
            for patch, events in self.bursts.find(
                x, first, self.sfreq, [line.nominal for line in self.lines]
            ):
                yield "bursts", patch, events

    def _write(self, change: np.ndarray, rebuilt: np.ndarray, out: np.ndarray) -> None:
        """Add the change to the sources of ``out``, channel × time, and put the rebuilt channels in."""
        if self.averaged is not None:
            targets = self.targets[self.averaged]
            given = np.nan_to_num(out[targets] * self.scale[targets, None])
            total = sum((out[column] * self.scale[column] for column in self.sources), given.sum(axis=0))
            gained = change.sum(axis=0) + (rebuilt[self.averaged] - given).sum(axis=0)
            count = len(change) + len(targets)
            # Beside a gap the total is NaN, and the reference is taken to hold.
            shift = np.where(np.abs(total) >= count * self.balance, 0, gained / count)
            change -= shift
            rebuilt -= shift
        for column, values in zip(self.sources, change, strict=True):
            out[column] += values / self.scale[column]
        out[self.targets] = rebuilt / self.scale[self.targets, None]
