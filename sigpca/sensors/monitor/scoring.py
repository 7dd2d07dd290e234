"""Score blocks of raw rows: the kernels that a check streams its data through."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...decomposition.signals import widened
from ...recording import Window
from ...recording.census import refuse_infinite
from .charts import WINDOW, Reading, complete, repeating

if TYPE_CHECKING:
    from .model import Monitor

#: The columns of a check's table. "sensor" numbers the largest contribution to an alarm, from 1.
COLUMNS = ("t2", "q", "score", "alarm", "sensor")
# A flat sensor has moved once it differs by more than rounding to float32 explains.
FLAT_TOLERANCE = 1e-6
# That, and a restless sensor that sticks, have no size to measure. They get this score, well over the limit.
RULE_SCORE = 10.0
# Standardised values are cut off here, so that their squares stay finite.
LARGEST = 1e100
# Rows are scored in pieces of about this many values: within the cache, yet few calls per thread.
PIECE_VALUES = 2**17
LEAST_PIECE_ROWS = 256


class _Piece(NamedTuple):
    z: np.ndarray
    t2: np.ndarray
    q: np.ndarray
    reading: Reading
    #: Row × channel: the missing cells, if there are any. Likewise those that have moved or stuck.
    gaps: np.ndarray | None
    ruled: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Scorer:
    monitor: Monitor
    #: Which of the monitor's channels the data has.
    present: np.ndarray
    #: The rows just before the recording's first, with all of the monitor's channels.
    history: np.ndarray

    def table(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        for piece, skip, target in self._pieces(block, window, out):
            score = piece.reading.heights.max(axis=0)
            if piece.ruled is not None:
                score = np.maximum(score, RULE_SCORE * piece.ruled.any(axis=1))
            with np.errstate(over="ignore"):
                q = piece.q * self.monitor.size * self.monitor.size
            target[:, 0], target[:, 1], target[:, 2], target[:, 3:] = (
                piece.t2[skip:],
                q[skip:],
                score[skip:],
                0,
            )
            if piece.gaps is not None:
                target[piece.gaps[skip:].all(axis=1), :3] = np.nan
            alarms = np.flatnonzero(target[:, 2] > 1)
            if len(alarms):
                target[alarms, 3] = 1
                target[alarms, 4] = self._contributions(piece, alarms + skip).argmax(axis=1) + 1

    def contributions(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        for piece, skip, target in self._pieces(block, window, out):
            target[...] = self._contributions(piece, slice(skip, None))
            if piece.gaps is not None:
                target[piece.gaps[skip:].all(axis=1)] = np.nan

    def _contributions(self, piece: _Piece, rows: np.ndarray | slice) -> np.ndarray:
        monitor = self.monitor
        parts = monitor.directions.t2_parts(piece.z[rows])
        if piece.gaps is not None:
            parts[piece.gaps[rows][:, monitor.spread > 0]] = 0
        own = monitor.charts.contributions(piece.reading, rows, parts)
        if piece.ruled is None:
            return own
        whole = np.zeros((len(own), len(self.present)))
        whole[:, monitor.spread > 0] = own
        return np.maximum(whole, RULE_SCORE * piece.ruled[rows])

    def _pieces(
        self, block: np.ndarray, window: Window, out: np.ndarray
    ) -> Iterator[tuple[_Piece, int, np.ndarray]]:
        """Yield each piece, how many of its rows are only there as history, and its rows of ``out``."""
        step = max(PIECE_VALUES // len(self.present), LEAST_PIECE_ROWS)
        for first in range(0, len(out), step):
            target, start = out[first : first + step], window.core.start + first
            rows = widened(block[max(start - WINDOW + 1, 0) : start + len(target)], self.present)
            if window.start == 0 and start < WINDOW - 1 and len(self.history):
                rows = np.concatenate([self.history, rows])
            yield self._score(rows), len(rows) - len(target), target

    @np.errstate(over="ignore", invalid="ignore")
    def _score(self, rows: np.ndarray) -> _Piece:
        monitor, directions = self.monitor, self.monitor.directions
        live = slice(None) if monitor.spread.all() else monitor.spread > 0
        centred = np.subtract(rows, monitor.mean, order="C")
        flat = np.flatnonzero(monitor.spread == 0)
        still = centred[:, flat]
        ruled = repeating(rows, WINDOW)
        if ruled is not None or len(flat):
            ruled = np.zeros(rows.shape, bool) if ruled is None else ruled & monitor.restless
            ruled[:, flat] = np.abs(still) > FLAT_TOLERANCE * np.abs(monitor.mean[flat])
        z = centred[:, live]
        z /= monitor.spread[live]
        gaps = None
        # One sum of squares shows any gap, infinity or overflow.
        if not (np.vdot(z, z) < LARGEST and np.isfinite(still).all()):
            refuse_infinite(rows, monitor.channels)
            gaps = np.isnan(rows)
            z = complete(z.clip(-LARGEST, LARGEST), directions.precision)
        energy = z @ directions.filters
        energy *= energy
        energy /= monitor.charts.typical
        if gaps is not None:
            energy[gaps[:, live]] = 0
        t2, q = directions.classic(z)
        return _Piece(z, t2, q, monitor.charts.read(energy, t2), gaps, ruled)
