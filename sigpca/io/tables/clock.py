"""The rate, the breaks and the start, from the seconds of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import counted
from ...base.spans import chop, spread
from ...recording import Source
from .dates import DAY

# One absent row doubles a step, so half-way there separates a break from jitter.
BREAK_STEPS = 1.5
# Up to this many absent rows are a gap in time, which a filter may run across. More are a break.
MOST_ABSENT_ROWS = 10
# Steps within this share of the usual one are even; times rounded to a tenth of a step stay inside it.
EVEN = 0.2
# A stated rate and a measured one agree within this share, as an amplifier's and a computer's clocks do.
SAME_RATE = 0.02
# Rows that queue behind a late stamp arrive together; OpenBCI logs catch up within ten.
CATCH_UP_ROWS = 16
# Rows from which the usual step is taken, and rows held at a time.
SAMPLE_ROWS = 2**12
PIECE_ROWS = 2**15


@dataclass(frozen=True)
class Track:
    """A column that tells the time."""

    name: str
    source: Source
    column: int = 0
    #: Seconds per unit of the column.
    scale: float = 1.0
    #: The moment at which the column is zero, where that is known.
    epoch: datetime | None = None
    #: Whether the column is a time of day, which starts again at midnight.
    daily: bool = False

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.asarray(self.source.read(start, stop)[:, self.column], float)

    def steps(self, start: int, stop: int) -> np.ndarray:
        """Return the seconds from each of these rows to the next."""
        values = self.read(start, min(stop + 1, self.source.shape[0]))
        with np.errstate(invalid="ignore"):
            steps = values[1:] - values[:-1]
        steps = steps if self.scale == 1 else steps * self.scale
        return np.where(steps < -DAY / 2, steps + DAY, steps) if self.daily else steps

    def times(self) -> np.ndarray:
        """Return the seconds of every row: a seconds column's own, or for dates since the first row."""
        pieces = chop([(0, self.source.shape[0])], self.source.block_rows)
        values = np.concatenate([self.read(*piece).copy() for piece in pieces])
        rows = np.flatnonzero(np.isfinite(values))
        known = values[rows]
        if self.daily:
            known[1:] += DAY * np.cumsum(np.diff(known) < -DAY / 2)
        if self.daily or self.epoch:
            known -= known[0]
        known = known / round(1 / self.scale) if self.scale < 1 else known * self.scale
        return known if len(rows) == len(values) else np.interp(np.arange(len(values)), rows, known)

    def start(self) -> datetime | None:
        if self.epoch is None:
            return None
        first = self.read(0, min(self.source.shape[0], 256))
        try:
            return self.epoch + timedelta(seconds=float(first[np.isfinite(first)][0]) * self.scale)
        except (IndexError, OverflowError):
            return None


class Pace(NamedTuple):
    sfreq: float | None = None
    breaks: tuple[int, ...] = ()
    even: bool = False
    notes: tuple[str, ...] = ()


def _round_rate(step: float, doubt: float) -> float:
    """Return the shortest rate, or the rate of the shortest step, that the times allow."""
    rate, doubt = 1 / step, min(max(doubt, 1e-14), 0.005)
    for digits in range(12):
        if abs((short := float(f"{rate:.{digits}e}")) - rate) <= doubt * rate and (short >= 1 or not digits):
            return short
        if abs((short := float(f"{step:.{digits}e}")) - step) <= doubt * step:
            return 1 / short
    return rate


def _exact_rate(steps: np.ndarray) -> float | None:
    """Return the rate of steps that differ only by rounding, which is the usual case and quick to tell."""
    low, high = float(steps.min()), float(steps.max())
    if not (low > 0 and high - low <= 1e-9 * low):
        return None
    return _round_rate(float(steps.sum()) / len(steps), (high - low) / (low * len(steps)))


def _usual_step(track: Track) -> tuple[float, float, bool]:
    """Return the usual step, the longest one that is no break, and whether steps are even."""
    spans = spread([(0, track.source.shape[0] - 1)], SAMPLE_ROWS, 512)
    steps = np.concatenate([track.steps(*span) for span in spans])
    steps = np.sort(steps[np.isfinite(steps)])
    if not steps.any():
        return 0.0, 0.0, False
    sign = -1.0 if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0) else 1.0
    steps = steps if sign > 0 else -steps[::-1]
    middle = steps[(len(steps) - 1) // 2]
    if middle > 0 and np.mean(np.abs(steps - middle) <= EVEN * middle) >= 0.75:
        return sign * middle, BREAK_STEPS * middle, True
    # Stamps that arrive in batches, or are coarser than the rows, jump by design: a break lies well beyond.
    forward = steps[steps > 0]
    limit = 3 * forward[(len(forward) - 1) * 9 // 10]
    return sign * steps[np.abs(steps) <= limit].mean(), limit, False


def _forgive_late_stamps(jump: np.ndarray, excess: np.ndarray, step: float) -> None:
    """Unmark the jumps that the next rows make up for: a stamp was late, and no row is absent."""
    undone = np.flatnonzero(jump[:-1] & (np.abs(excess[:-1] + excess[1:]) < step / 2))
    jump[undone] = jump[undone + 1] = False
    late = np.flatnonzero(jump & (excess > 0))
    lag = np.cumsum(np.where((jump & (excess < 0)) | ~np.isfinite(excess), 0, excess))
    later = lag[np.minimum(late[:, None] + np.arange(1, CATCH_UP_ROWS), len(lag) - 1)].min(axis=1)
    jump[late[lag[late] - later > 0.6 * excess[late]]] = False


def measure(track: Track) -> Pace:
    """Find the rate and the breaks in one pass, holding a piece of the column at a time."""
    rows = track.source.shape[0]
    if rows < 2:
        return Pace()
    pieces = chop([(0, rows - 1)], PIECE_ROWS if track.source.in_memory else track.source.block_rows)
    if len(pieces) == 1 and (sfreq := _exact_rate(track.steps(0, rows - 1))):
        return Pace(sfreq, even=True)
    usual, limit, even = _usual_step(track)
    if not usual:
        return Pace(notes=(f"{track.name} does not advance, so it gives no rate.",))
    step, sign = abs(usual), np.sign(usual)
    breaks, count, total, squares, unknown, back, low, high = [], 0, 0.0, 0.0, 0, 0, np.inf, -np.inf
    gaps = 0
    for start, stop in pieces:
        steps = track.steps(start, stop)
        steps = steps if sign > 0 else -steps
        least, most = steps.min(), steps.max()
        if not (least >= 0 and most <= limit):
            jump = (steps > limit) | (steps < (-step / 2 if even else -limit / 3))
            _forgive_late_stamps(jump, steps - step, step)
            gap = jump & (steps > 0) & (steps < (MOST_ABSENT_ROWS + BREAK_STEPS) * step)
            gaps += int(np.count_nonzero(gap))
            breaks.append(start + 1 + np.flatnonzero(jump & ~gap))
            back += int(np.count_nonzero(steps[jump] < 0))
            unknown += int(np.count_nonzero(np.isnan(steps)))
            steps = steps[~jump & ~np.isnan(steps)]
            least, most = steps.min(initial=np.inf), steps.max(initial=-np.inf)
        offsets = steps - step
        count, total, squares = count + len(steps), total + offsets.sum(), squares + np.square(offsets).sum()
        low, high = min(low, least), max(high, most)
    rows_after = np.concatenate(breaks) if breaks else np.empty(0, int)
    if not count or step + total / count <= 0 or len(rows_after) > max(rows // 4, 2) or low < -10 * step:
        return Pace(notes=(f"The steps of {track.name} are too irregular to give a rate.",))
    scatter = max(squares / count - (total / count) ** 2, 0) ** 0.5
    step += total / count
    # Each unbroken stretch is known to about the scatter of its two end stamps.
    sfreq = _round_rate(
        float(step), float(3 * scatter * (len(rows_after) + gaps + 1) ** 0.5 / (count * step))
    )
    notes = []
    if high - low > EVEN * step:
        notes.append(
            f"The steps of {track.name} are uneven, from {low:.3g} to {high:.3g} s; the rate is their mean."
        )
    if len(rows_after):
        backward = f", {back:,} of them backward" if back else ""
        notes.append(
            f"{track.name} jumps in {counted(len(rows_after), 'place')}{backward}, first at row "
            f"{rows_after[0] + 1:,}."
        )
    if gaps:
        notes.append(f"A few rows are absent in {counted(gaps, 'place')}.")
    if unknown:
        notes.append(f"Some rows have no {track.name}; their times are interpolated.")
    if sign < 0:
        notes.append(f"{track.name} runs backward: the newest row comes first.")
    return Pace(sfreq, tuple(rows_after.tolist()), even, tuple(notes))


def timing(
    tracks: Sequence[Track], given: float | None = None, stated: float | None = None
) -> dict[str, Any]:
    """Return a Recording's fields on time, from the first track with even steps, or else with a rate.

    A rate ``given`` by the user always holds. One ``stated`` in the file holds if the times agree with it.
    """
    paces = []
    notes: tuple[str, ...]
    for track in tracks:
        paces.append((measure(track), track))
        if paces[-1][0].even and paces[-1][0].sfreq:
            break
    if not paces:
        notes = (f"The rate of {stated:g} Hz is stated above the table.",) if stated and not given else ()
        return {"sfreq": given or stated, "notes": notes}
    pace, track = max(paces, key=lambda pair: (bool(pair[0].sfreq), pair[0].even))
    sfreq, notes = pace.sfreq, pace.notes
    clock: Callable[[], np.ndarray] | None = track.times if sfreq else None
    if told := given or stated:
        agree = sfreq is None or abs(sfreq / told - 1) <= SAME_RATE
        if not agree:
            used = "given rate is" if given else "times are"
            notes += (f"{track.name} gives {sfreq:g} Hz, not {told:g} Hz. The {used} used.",)
        elif not pace.even and not given:
            notes = tuple(
                note.replace("their mean", f"the {told:g} Hz stated above the table") for note in notes
            )
        if agree or given:
            sfreq = told
            clock = clock if agree and (pace.even or pace.breaks) else None
    start = next(filter(None, (other.start() for other in tracks)), None)
    return {"sfreq": sfreq, "clock": clock, "start": start, "breaks": pace.breaks, "notes": notes}
