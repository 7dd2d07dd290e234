"""Clean one block of a recording."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...base.spans import complement
from ...base.threads import single_blas
from ...core import mains, stft
from ...recording import Window
from ...recording.census import refuse_infinite
from ...recording.source import as_slice
from .artifacts import EYES, STEADY_MUSCLE, Artifacts
from .background import frame_length, spectra_of
from .events import SWITCHES, Mark, burst_marks, eye_marks
from .gaps import bridge, dropouts, fills, standstills
from .heart import Heart

_SWITCHES = SWITCHES | {EYES: "eyes", STEADY_MUSCLE: "muscle"}


@dataclass
class Tally:
    """What was found in one block, and for each source channel the sum of squares of what was taken."""

    marks: list[Mark] = field(default_factory=list)
    beats: int = 0
    squares: np.ndarray | float = 0.0
    #: The part of that which is hum.
    hum: np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A kernel for ``Recording.transform``. Its columns are the EEG channels, and then any ECG channel.

    Every source is looked for even if it is switched off, so that no other is blamed for it.
    """

    sfreq: float
    stages: tuple[str, ...]
    names: list[str]
    scale: np.ndarray
    #: The columns of the good channels, and their artifacts.
    sources: np.ndarray
    artifacts: Artifacts
    #: The columns to rebuild, and their weights on the sources.
    targets: np.ndarray
    weights: np.ndarray
    #: Under an average reference, which targets are part of it. The result then keeps that reference.
    averaged: np.ndarray | None
    #: A row whose mean is under this has that reference.
    balance: float
    #: If given, receives each block's tally under its first row.
    tallies: dict[int, Tally] | None = None

    @cached_property
    def heart(self) -> Heart | None:
        return self.artifacts.heart and self.artifacts.heart.at(self.sfreq)

    @property
    def length(self) -> int:
        return frame_length(self.artifacts.background.seconds, self.sfreq)

    @property
    def margin(self) -> int:
        found, timing, sfreq = self.artifacts, self.artifacts.timing, self.sfreq
        holes = (
            timing.longest_fill
            + 2 * timing.shortest_dropout
            + timing.longest_bridge
            + timing.shortest_cleaned
        )
        filters = max(mains.margin(found.lines, sfreq), found.drift.margin(sfreq))
        return round(holes * sfreq) + filters + (self.heart.margin if self.heart else 0) + self.length

    def removes(self, label: str) -> bool:
        return _SWITCHES.get(label) in self.stages

    def inputs(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return new arrays of a block's good channels and its ECG, on the fit's scale."""
        x = np.multiply(
            block[:, as_slice(self.sources)], self.scale[self.sources], dtype=np.float64, order="C"
        )
        with np.errstate(invalid="ignore"):
            if not np.isfinite(x.sum()):
                refuse_infinite(x, [self.names[i] for i in self.sources])
        if self.heart is None or self.heart.channel is None:
            return x, None
        return x, np.nan_to_num(block[:, -1] * np.float64(self.heart.scale), posinf=0, neginf=0)

    def __call__(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        with single_blas():
            tally = self._clean(block, window, out)
        if self.tallies is not None:
            self.tallies[window.start + window.core.start] = tally

    def _clean(self, block: np.ndarray, window: Window, out: np.ndarray) -> Tally:
        (x, ecg), core, tally = self.inputs(block), window.core, Tally()
        timing = self.artifacts.timing
        out[...] = block[core, : len(self.names)]
        marks = [Mark("BAD_gap", *span) for span in bridge(x, timing.longest_bridge * self.sfreq)]
        marks += [Mark("BAD_flat", *s) for s in standstills(x, timing.shortest_dropout * self.sfreq)]
        for start, stop in complement([mark[1:3] for mark in marks], len(block)):
            low, high = max(start, core.start), min(stop, core.stop)
            if high <= low:
                continue
            if stop - start < timing.shortest_cleaned * self.sfreq:
                marks.append(Mark("BAD_short", start, stop))
                continue
            own, rebuilt = Tally(), x[low:high] @ self.weights.T
            first, wanted = window.start + start - window.segment[0], slice(low - start, high - start)
            change = self._change(x[start:stop], None if ecg is None else ecg[start:stop], first, wanted, own)
            marks += [mark.moved(start).within(low, high) for mark in own.marks]
            tally.beats += own.beats
            tally.hum += own.hum
            tally.squares += np.einsum("tc,tc->c", change, change)
            self.write(change, rebuilt, out[low - core.start : high - core.start])
        inside = (mark.within(core.start, core.stop) for mark in marks)
        tally.marks = [mark.moved(window.start) for mark in inside if mark.stop > mark.start]
        return tally

    def fill_dropouts(self, x: np.ndarray, recorded: np.ndarray) -> list[Mark]:
        """Fill in ``x`` the short dropouts of single channels of ``recorded``, and return all marks."""
        least = self.artifacts.timing.shortest_dropout * self.sfreq
        found, marks = dropouts(recorded, least), []
        covariance = self.artifacts.background.bands[0].covariance
        filled = list(fills(x, found, covariance, round(least)))
        for (channel, (start, stop)), values in zip(found, filled, strict=True):
            if values is None or stop - start > self.artifacts.timing.longest_fill * self.sfreq:
                marks.append(Mark("BAD_dropout", start, stop, 0.0, channel))
            else:
                marks.append(Mark("dropout", start, stop, 0.0, channel))
                x[start:stop, channel] = values
        return marks

    def _change(
        self, x: np.ndarray, ecg: np.ndarray | None, first: int, wanted: slice, tally: Tally
    ) -> np.ndarray:
        """Return what to add to the wanted rows of an unbroken stretch, which is used up."""
        found, sfreq = self.artifacts, self.sfreq
        change = np.zeros(x[wanted].shape)
        if "electrodes" in self.stages:
            change -= x[wanted]
            tally.marks += self.fill_dropouts(x, x)
            change += x[wanted]
        # From here on, only the rows that the frames and beats reach are needed.
        near = _widened(wanted, self.length + (self.heart.margin if self.heart else 0), len(x))
        drift, hum = found.drift.of(x, sfreq, first, near), self._hum(x, first, near)
        x, ecg, first = x[near], None if ecg is None else ecg[near], first + near.start
        wanted = slice(wanted.start - near.start, wanted.stop - near.start)
        x -= drift
        if found.eyes and "eyes" in self.stages:
            change -= found.eyes.in_drift(drift[wanted] - found.offsets, found.usual) @ found.eyes.loads.T
        if hum is not None:
            x -= hum
            if "mains" in self.stages:
                change -= hum[wanted]
                tally.hum += np.einsum("tc,tc->c", hum[wanted], hum[wanted])
        del drift, hum
        if self.heart:
            beats = self.heart.beats(x, ecg)
            self.heart.subtract(x, beats)
            if "heart" in self.stages:
                self.heart.subtract(change, beats - wanted.start)
                tally.beats += int(np.count_nonzero((beats >= wanted.start) & (beats < wanted.stop)))
        marks: list[Mark] = []
        self._subtract_parts(x, first, wanted, change, marks)
        tally.marks += [mark.moved(near.start) for mark in marks]
        return change

    def _hum(self, x: np.ndarray, first: int, rows: slice) -> np.ndarray | None:
        if not (lines := self.artifacts.lines):
            return None
        read = _widened(rows, mains.margin(lines, self.sfreq), len(x))
        return mains.hum(lines, x[read], self.sfreq, first + read.start)[
            rows.start - read.start : rows.stop - read.start
        ]

    def _subtract_parts(
        self, x: np.ndarray, first: int, wanted: slice, change: np.ndarray, marks: list[Mark]
    ) -> None:
        """Search the frames that hold the wanted rows. Their grid is tied to the start of the stretch."""
        found, length, hop = self.artifacts, self.length, self.length // 2
        start, stop = (
            wanted.start - (first + wanted.start) % hop - hop,
            wanted.stop + -(first + wanted.stop) % hop + hop,
        )
        window = stft.sine_window(length)
        spectra = spectra_of(stft.mirrored(x, start, stop), length, self.sfreq)
        for part in found.parts(spectra, window, self.sfreq):
            removed, row = self.removes(part.label), start + part.frame * hop
            if removed:
                series = _overlapped(part.waves * window[:, None, None])
                low, high = max(row, wanted.start), min(row + len(series), wanted.stop)
                series = series[low - row : high - row]
                change[low - wanted.start : high - wanted.start] -= series @ part.loads.T
            if part.label == EYES and removed and found.eyes:
                own = eye_marks(series, found.eyes.labels, part.loads, found)
                marks += [mark.moved(low) for mark in own]
            elif part.label not in (EYES, STEADY_MUSCLE) and (removed or part.label not in SWITCHES):
                marks += burst_marks(part, row, window, found, self.sfreq)

    def write(self, change: np.ndarray, rebuilt: np.ndarray, out: np.ndarray) -> None:
        """Add the change to the sources of ``out``, and put in the channels that were rebuilt before it."""
        rebuilt = rebuilt + change @ self.weights.T
        if self.averaged is not None:
            targets = self.targets[self.averaged]
            given = np.nan_to_num(out[:, targets] * self.scale[targets])
            total = out[:, self.sources] @ self.scale[self.sources] + given.sum(axis=1)
            gained = change.sum(axis=1) + (rebuilt[:, self.averaged] - given).sum(axis=1)
            count = change.shape[1] + len(targets)
            # Beside a gap the total is NaN, and the reference is taken to hold.
            shift = np.where(np.abs(total) >= count * self.balance, 0, gained / count)[:, None]
            change -= shift
            rebuilt -= shift
        change /= self.scale[self.sources]
        out[:, as_slice(self.sources)] += change
        out[:, self.targets] = rebuilt / self.scale[self.targets]


def _widened(rows: slice, reach: int, length: int) -> slice:
    return slice(max(rows.start - reach, 0), min(rows.stop + reach, length))


def _overlapped(frames: np.ndarray) -> np.ndarray:
    """Add up row × frame × source frames that overlap by half."""
    hop, count = len(frames) // 2, frames.shape[2]
    series = np.zeros((frames.shape[1] + 1, hop, count))
    series[:-1] = frames[:hop].transpose(1, 0, 2)
    series[1:] += frames[hop:].transpose(1, 0, 2)
    return series.reshape(-1, count)
