"""Clean EEG as it arrives.

Every eighth of a second, the last second is searched as one frame, by the code that cleans recordings. The
frame's window falls quickly at its end, so that only its last quarter of a second is still to be finished.

References
----------
Mauler and Martin (2007). A low delay, variable resolution, perfect reconstruction spectral
analysis-synthesis system for speech enhancement. Proceedings of EUSIPCO.
"""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from ...base.errors import InputError, listing
from ...base.threads import single_blas
from ...core import mains
from ...core.stft import sine_window
from ...io.containers import is_empty
from ...io.matching import Channels
from ...recording.source import floating
from .background import spectra_of
from .pipeline import Pipeline
from .sample import check_size, usual_step


class LiveCleaner:
    """A cleaner at work on a stream. Get one from :meth:`EEGCleaner.live`.

    Blocks are time × channel at the fitted rate and in the fitted unit. An array has all the columns of the
    fitted data, or just the cleaner's ``channels``. A table's columns are matched by name. Arrays come
    out, with the same channels. Joined, they line up with the input row for row, whatever the blocks' sizes.
    """

    def __init__(self, layout: Channels, step: float, with_ecg: Pipeline, without_ecg: Pipeline) -> None:
        self._layout, self._step, self._pipelines = layout, step, (without_ecg, with_ecg)
        self._stream: _Stream | None = None

    def push(self, block: Any) -> np.ndarray:
        """Take the next rows, and return those that are finished. There may be none."""
        names = None
        if not isinstance(block, np.ndarray | list | tuple):
            if is_empty(block):
                return self._stream.waiting[:0].copy() if self._stream else np.zeros((0, self._layout.width))
            recording = self._layout.open(block)
            block, names = recording.data, list(recording.given_names or ()) or None
        values = (
            np.ma.filled(block.astype(float), np.nan) if np.ma.isMaskedArray(block) else np.asarray(block)
        )
        if values.ndim != 2 or values.dtype.kind not in "fiu":
            raise InputError(
                f"A block must be real numbers, time × channel, not {values.dtype} of shape {values.shape}. "
                "Pass a single sample as one row: x[None]."
            )
        stream = self._stream or self._start(values, names)
        if (values.shape[1], names) != (stream.waiting.shape[1], stream.names):
            raise InputError(
                "This block's columns differ from the first block's. Every block needs the same."
            )
        with single_blas():
            out = stream.push(values)
        self._stream = stream
        return out

    def flush(self) -> np.ndarray:
        """Return the rows that are still held back. The next block then starts a new stream."""
        stream, self._stream = self._stream, None
        with single_blas():
            return stream.flush() if stream else np.zeros((0, self._layout.width))

    def _start(self, values: np.ndarray, names: list[str] | None) -> _Stream:
        layout, heart, width = self._layout, self._pipelines[1].heart, values.shape[1]
        ecg = [heart.column] if heart and heart.channel else []
        if names is not None and layout.given_names is not None:
            if missing := [name for name in layout.names if name not in names]:
                raise InputError(f"The block lacks channels that the cleaner needs: {listing(missing)}.")
            columns = [names.index(name) for name in layout.names]
            ecg = [i for i, name in enumerate(names) if heart and name == heart.channel]
        elif width == layout.width:
            columns = layout.columns.tolist()
        elif width == len(layout):
            columns, ecg = list(range(width)), []
        else:
            raise InputError(
                f"The cleaner was fitted on {layout.width} columns, {len(layout)} of them EEG, but the "
                f"block has {width}. Its rows must be time."
            )
        waiting = np.zeros((0, width), floating(values.dtype))
        return _Stream(self._pipelines[bool(ecg)], np.array(columns + ecg), names, waiting, self._step)


class _Stream:
    """The state of one stream: a few seconds of the past, and the rows that are not finished."""

    def __init__(
        self,
        pipeline: Pipeline,
        inputs: np.ndarray,
        names: list[str] | None,
        waiting: np.ndarray,
        step: float,
    ) -> None:
        self.pipeline, self.inputs, self.names, self.waiting, self.step = (
            pipeline,
            inputs,
            names,
            waiting,
            step,
        )
        found, sfreq, length = pipeline.artifacts, pipeline.sfreq, pipeline.length
        self.hop = hop = int(found.timing.live_hop * sfreq)
        self.window = np.concatenate(
            [sine_window(2 * (length - hop))[: length - hop], sine_window(2 * hop)[hop:]]
        )
        self.fade = (sine_window(2 * hop) ** 2 / self.window[-2 * hop :])[:, None]
        self.sections = mains.notches(found.lines, sfreq, found.timing.live_notch_hz)
        self.kept = max(
            length, round((found.timing.longest_fill + 2 * found.timing.shortest_dropout) * sfreq)
        )
        #: The past of the good channels and then of any ECG: as recorded, and without hum.
        self.recorded = self.quiet = np.zeros((0, 0))
        self.state, self.means = np.zeros(0), deque[np.ndarray](maxlen=8 * found.drift.reach)
        #: The first half of the last frame's change, which the next frame completes.
        self.carried: np.ndarray | None = None

    def push(self, block: np.ndarray) -> np.ndarray:
        # Bad input is refused before any state changes.
        self.pipeline.inputs(block[:, self.inputs])
        rows = np.concatenate([self.waiting, block], dtype=self.waiting.dtype)
        if self.carried is None and len(rows) >= self.hop:
            eeg = self.inputs[: len(self.pipeline.names)]
            check_size(usual_step(rows[: self.hop, eeg] * self.pipeline.scale), self.step)
            self._advance(rows[: self.hop])
        done = max(len(rows) // self.hop - 1, 0) * self.hop
        out = rows[:done].copy()
        for start in range(0, done, self.hop):
            change, recorded = self._advance(rows[start + self.hop : start + 2 * self.hop])
            eeg = self.inputs[: len(self.pipeline.names)]
            part = out[start : start + self.hop, eeg]
            self.pipeline.write(change, recorded @ self.pipeline.weights.T, part)
            out[start : start + self.hop, eeg] = part
        self.waiting = rows[done:].copy()
        return out

    def flush(self) -> np.ndarray:
        rows = self.waiting
        if not len(rows):
            return rows
        return self.push(np.pad(rows, ((0, 2 * self.hop), (0, 0)), "symmetric")[len(rows) :])[: len(rows)]

    def _take_in(self, rows: np.ndarray) -> None:
        """Add a hop to the past. A gap is filled with the reading before it."""
        from scipy.signal import sosfilt, sosfilt_zi

        x, ecg = self.pipeline.inputs(rows[:, self.inputs])
        x = x if ecg is None else np.column_stack([x, ecg])
        if self.carried is None:
            first = np.nan_to_num(np.fmax.reduce(x)) if np.isnan(x[0]).any() else x[0]
            self.recorded = self.quiet = np.tile(first, (self.kept, 1))
            if len(self.sections):
                self.state = sosfilt_zi(self.sections)[..., None] * first
        if np.isnan(x).any():
            x = np.vstack([self.recorded[-1], x])
            x = np.take_along_axis(x, np.maximum.accumulate(~np.isnan(x) * np.arange(len(x))[:, None]), 0)[1:]
        quiet = x
        if len(self.sections):
            quiet, self.state = sosfilt(self.sections, x, axis=0, zi=self.state)
        self.recorded, self.quiet = (
            np.vstack([self.recorded[self.hop :], x]),
            np.vstack([self.quiet[self.hop :], quiet]),
        )
        self.means.append(quiet.mean(axis=0))

    def _advance(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take in a hop. Return the change to the good channels in the hop before it, and their values."""
        self._take_in(rows)
        pipeline, found, stages = self.pipeline, self.pipeline.artifacts, self.pipeline.stages
        count, length, due = len(pipeline.sources), pipeline.length, slice(-2 * self.hop, -self.hop)
        recorded, x = self.recorded[:, :count], self.quiet[:, :count].copy()
        if "electrodes" in stages and len(self.means) * self.hop >= self.kept:
            pipeline.fill_dropouts(x, recorded)
        change = x[due] - (recorded if "mains" in stages else self.quiet[:, :count])[due]
        level, slope = found.drift.ahead(np.array(self.means)[:, :count])
        x = x[-length:] - level - np.outer(np.arange(-length, 0) / self.hop + 0.5, slope)
        if heart := pipeline.heart:
            beats = heart.beats(x, self.quiet[-length:, count] if heart.channel else None)
            heart.subtract(x, beats)
            if "heart" in stages:
                heart.subtract(change, beats - (length - 2 * self.hop))
        found_now = np.zeros((2 * self.hop, count))
        for part in found.parts(
            spectra_of(x, length, pipeline.sfreq, self.window), self.window, pipeline.sfreq
        ):
            if pipeline.removes(part.label):
                found_now += (part.waves[-2 * self.hop :, 0] * self.fade) @ part.loads.T
        change -= found_now[: self.hop] + (0 if self.carried is None else self.carried)
        self.carried = found_now[self.hop :]
        return change, recorded[due]
