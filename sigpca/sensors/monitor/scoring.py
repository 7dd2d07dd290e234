"""Score blocks of raw rows: the kernels that a check streams its data through."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...decomposition.signals import widened
from ...recording import Window
from ...recording.census import refuse_infinite
from .charts import Directions, Reading, complete
from .normal import Normal
from .rounding import decimal_steps

#: The columns of a check's table. "sensor" numbers the largest contribution to an alarm, from 1.
COLUMNS = ("t2", "q", "score", "alarm", "sensor")
# Standardised values are cut off here, so that their squares stay finite.
LARGEST = 1e100
# Rows are scored in pieces of about this many values. With fewer, the threads wait on each other's calls.
PIECE_VALUES = 2**18
LEAST_PIECE_ROWS = 256


class _Piece(NamedTuple):
    t2: np.ndarray
    q: np.ndarray
    #: The rows, standardised and complete.
    z: np.ndarray
    #: The steady signals, standardised and complete, and what the charts make of them.
    steady: np.ndarray
    reading: Reading
    #: Row × channel: the missing cells, if there are any.
    gaps: np.ndarray | None
    #: Likewise the scores of sensors that are out of range, frozen or silent, or were flat and have moved.
    plain: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Scorer:
    monitor: Normal
    #: Which of the monitor's channels the data has.
    present: np.ndarray
    #: The rows just before the recording's first, with all of the monitor's channels.
    history: np.ndarray

    @cached_property
    def reach(self) -> int:
        """How many earlier rows a verdict needs."""
        return max(self._chart_reach, self.monitor.rests.reach, self.monitor.jumps.reach)

    @property
    def _chart_reach(self) -> int:
        # One more for the step of a drifting sensor.
        return self.monitor.charts.memory.reach + 1

    @property
    def _watched(self) -> Directions:
        return (self.monitor.steady or self.monitor).directions

    def table(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        for piece, skip, target in self._pieces(block, window, out):
            score = piece.reading.heights.max(axis=0)
            if piece.gaps is not None:
                empty = piece.gaps.all(axis=1)
                score[empty] = piece.t2[empty] = piece.q[empty] = np.nan
            if piece.plain is not None:
                plain = piece.plain.max(axis=1)
                score = np.where(plain > 0, np.fmax(score, plain), score)
            with np.errstate(over="ignore"):
                target[:, 1] = piece.q[skip:] * self.monitor.size * self.monitor.size
            target[:, 0], target[:, 2], target[:, 3:] = piece.t2[skip:], score[skip:], 0
            alarms = np.flatnonzero(target[:, 2] > 1)
            if len(alarms):
                target[alarms, 3] = 1
                target[alarms, 4] = self._contributions(piece, alarms + skip).argmax(axis=1) + 1

    def contributions(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        for piece, skip, target in self._pieces(block, window, out):
            target[...] = self._contributions(piece, slice(skip, None))

    def _contributions(self, piece: _Piece, rows: np.ndarray | slice) -> np.ndarray:
        live = self.monitor.spread > 0
        parts = self._watched.t2_parts(piece.steady[rows])
        if piece.gaps is not None:
            parts[piece.gaps[rows][:, live]] = 0
        own = np.zeros((len(parts), len(live)))
        own[:, live] = self.monitor.charts.contributions(piece.reading, rows, parts)
        plain = np.zeros_like(own) if piece.plain is None else piece.plain[rows]
        self._blame(own, plain, piece.z[rows])
        if piece.gaps is not None:
            own[piece.gaps[rows].all(axis=1)] = np.nan
        return np.where(plain.any(axis=1, keepdims=True), np.fmax(own, plain), own)

    def _blame(self, own: np.ndarray, plain: np.ndarray, z: np.ndarray) -> None:
        """Where several sensors are in alarm, give the highest score to the one that best explains the row.

        A fault in one sensor also shows in those tied to it, and their limits may be tighter. But its
        reconstruction-based contribution is always the largest (Alcala and Qin).
        """
        live, precision = np.flatnonzero(self.monitor.spread), self.monitor.directions.precision
        alarmed = (np.maximum(own, plain) > 1)[:, live]
        rows = np.flatnonzero(alarmed.sum(axis=1) > 1)
        explained = np.abs(z[rows] @ precision) / np.sqrt(precision.diagonal())
        cause, highest = live[(explained * alarmed[rows]).argmax(axis=1)], own[rows].argmax(axis=1)
        own[rows, cause], own[rows, highest] = own[rows, highest], own[rows, cause]

    def _pieces(
        self, block: np.ndarray, window: Window, out: np.ndarray
    ) -> Iterator[tuple[_Piece, int, np.ndarray]]:
        """Yield each piece, how many of its rows are only there as history, and its rows of ``out``."""
        step = max(PIECE_VALUES // len(self.present), LEAST_PIECE_ROWS)
        block = widened(block[: window.core.stop], self.present)
        if window.start == 0 and window.core.start < self.reach and len(self.history):
            block = np.concatenate([self.history, block])
        displaced, reach = (
            self.monitor.jumps.displaced(block),
            max(self._chart_reach, self.monitor.rests.reach),
        )
        for first in range(0, len(out), step):
            target, start = out[first : first + step], len(block) - len(out) + first
            rows = slice(max(start - reach, 0), start + len(target))
            count = min(len(target) + self._chart_reach, rows.stop)
            piece = self._score(block[rows], count, None if displaced is None else displaced[rows])
            yield piece, count - len(target), target

    @np.errstate(over="ignore", invalid="ignore")
    def _score(self, earlier: np.ndarray, count: int, displaced: np.ndarray | None) -> _Piece:
        """Score the last ``count`` rows. The others only tell how long a sensor has rested."""
        monitor, rows = self.monitor, earlier[-count:]
        live = slice(None) if monitor.spread.all() else monitor.spread > 0
        centred = np.subtract(rows, monitor.mean, order="F")
        flat = np.flatnonzero(monitor.spread == 0)
        still, z = centred[:, flat], centred[:, live]
        z *= 1 / monitor.spread[live]
        gaps, whole = None, z
        # One sum of squares shows any gap, infinity or overflow.
        if not (np.vdot(z.T, z.T) < LARGEST and np.isfinite(still).all()):
            refuse_infinite(rows, monitor.channels)
            gaps, z = np.isnan(rows), z.clip(-LARGEST, LARGEST)
            whole = complete(z, monitor.directions.precision)
        t2, q = monitor.directions.classic(whole)
        levels = monitor.modes.relative(z)
        if monitor.steady is None:
            unknown, steady, extreme = None if gaps is None else gaps[:, live], whole, t2
        else:
            steady = (monitor.drift.steadied(levels) - monitor.steady.mean) / monitor.steady.spread
            unknown = np.isnan(steady)
            holed = np.flatnonzero(unknown.any(axis=1))
            steady[holed] = complete(steady[holed], self._watched.precision)
            extreme = self._watched.classic(steady)[0]
        reading = monitor.charts.read(self._errors(steady, unknown, rows[:, live]), extreme)

        rested, excess = monitor.rests.too_long(earlier, gaps is not None), monitor.drift.excess(levels)
        plain = None
        if rested is not None or excess is not None or displaced is not None or len(flat):
            plain = (
                np.zeros(rows.shape)
                if rested is None
                else monitor.rule_score * (rested[-count:] & self.present)
            )
            moved = np.abs(still) > monitor.flat_tolerance * np.abs(monitor.mean[flat])
            plain[:, flat] = np.maximum(plain[:, flat], monitor.rule_score * moved)
            if excess is not None:
                plain[:, live] = np.maximum(plain[:, live], excess)
            if displaced is not None:
                jumped = monitor.jumps.sensors
                plain[:, jumped] = np.maximum(plain[:, jumped], monitor.rule_score * displaced[-count:])
        return _Piece(t2, q, whole, steady, reading, gaps, plain)

    def _errors(self, steady: np.ndarray, unknown: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
        """Return each prediction error over its typical size."""
        charts, departures = self.monitor.charts, self._watched.departures(steady)
        if unknown is not None:
            departures[unknown] = 0
        errors = charts.memory.errors(departures, unknown)
        errors *= charts.typical**-0.5
        if len(charts.tight):
            errors[:, charts.tight] /= np.sqrt(1 + self._rounding(rows) / charts.typical[charts.tight])
        return errors

    def _rounding(self, rows: np.ndarray) -> np.ndarray:
        """Return the variance that rounding may have added to the errors of the tightly tied sensors."""
        monitor, tight = self.monitor, self.monitor.charts.tight
        steps = decimal_steps(rows[:, tight], monitor.spread[monitor.spread > 0][tight], monitor.rounding)
        steps /= monitor.modes.spreads[:, tight].min(axis=0)
        if monitor.steady is not None:
            # A drifting sensor's signal draws on several readings, whose errors add up.
            steps *= 2 / monitor.steady.spread[tight]
        return np.square(steps / 2) @ np.square(self._watched.filters[np.ix_(tight, tight)])
