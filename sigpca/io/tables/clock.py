"""The rate, the breaks and the start, from the seconds of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import counted
from ...base.spans import chop, spread
from ...recording import Source
from .dates import DAY

# Up to this many absent rows are a gap in time, which a filter may run across. More are a break.
MOST_ABSENT_ROWS = 10
# Steps within this share of the usual one are even; times rounded to a tenth of a step stay inside it.
EVEN = 0.2
# A stated rate and a measured one agree within this share, as an amplifier's and a computer's clocks do.
SAME_RATE = 0.02
# A computer's stamps and a device's crystal differ by less than this, so the nominal rate is taken.
CLOCK_ERROR = 1e-3
# Seconds. Radio and USB links deliver their packets more often than this.
LONGEST_PACKET = 1.0
#: Rows that show how a column behaves, and rows held at a time.
SAMPLE_ROWS, PIECE_ROWS = 2**12, 2**15


class Pace(NamedTuple):
    sfreq: float | None = None
    breaks: tuple[int, ...] = ()
    even: bool = False
    #: Whether the stamps tell when rows arrived rather than when they were sampled.
    jittery: bool = False
    notes: tuple[str, ...] = ()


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

    @cached_property
    def pace(self) -> Pace:
        return _measure(self)

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.asarray(self.source.read(start, min(stop, self.source.shape[0]))[:, self.column], float)

    def steps(self, start: int, stop: int) -> np.ndarray:
        """Return the seconds from each of these rows to the next."""
        values = self.read(start, stop + 1)
        with np.errstate(invalid="ignore"):
            steps = (values[1:] - values[:-1]) * self.scale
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

    def fitted_times(self, sfreq: float) -> np.ndarray:
        """Return times that step evenly from the first stamp of each unbroken stretch."""
        times = self.times()
        step = np.copysign(1 / sfreq, np.diff(times[:SAMPLE_ROWS]).sum() if not self.pace.breaks else 1)
        for start, stop in pairwise([0, *self.pace.breaks, len(times)]):
            times[start:stop] = times[start] + step * np.arange(stop - start)
        return times

    def start(self) -> datetime | None:
        if self.epoch is None:
            return None
        first = self.read(0, SAMPLE_ROWS)
        try:
            return self.epoch + timedelta(seconds=float(first[np.isfinite(first)][0]) * self.scale)
        except (IndexError, OverflowError):
            return None


class _Habit(NamedTuple):
    """How a clock steps, in seconds."""

    step: float
    #: The least and greatest step between two rows with none absent, and the same for no break.
    ordinary: tuple[float, float]
    unbroken: tuple[float, float]
    even: bool
    jittery: bool


def _is_even(steps: np.ndarray, middle: float) -> bool:
    """Whether most steps are the usual one, or whole numbers of it where rows are absent."""
    counts = steps / middle
    usual = np.abs(counts - 1) <= EVEN
    whole = (np.abs(counts - counts.round()) <= EVEN) & (counts > 0.5)
    # 800 Hz stamped in milliseconds has double steps too, but never strays a whole step from a line.
    rounded = middle <= 0.01 and np.sum(~usual) > 8 and np.ptp(np.cumsum(counts - counts.mean())[:256]) < 1.2
    return bool(usual.mean() >= 0.75 or whole.mean() >= 0.95) and not rounded


def _habit(steps: np.ndarray) -> _Habit:
    """Describe a sample of steps, most of which go forward."""
    middle = float(np.quantile(steps, 0.5, method="lower"))
    brief = steps[np.abs(steps) < max(LONGEST_PACKET, 2 * middle)]
    jumps = brief[brief > brief.sum() / max(len(brief), 1)]
    # In packets, most of the time passes in steps that are few but recur.
    packets = len(jumps) > max(len(steps) / 128, 2) and 2 * middle < brief.mean()
    if even := middle > 0 and not packets and _is_even(steps, middle):
        step, ordinary = middle, (0.7 * middle, 1.4 * middle)
    else:
        longest = 3 * float(np.quantile(jumps if packets else steps[steps > 0], 0.9, method="lower"))
        step, ordinary = float(steps[np.abs(steps) <= longest].mean()), (-longest, longest)
    limit = max((MOST_ABSENT_ROWS + 1.5) * step, ordinary[1])
    # No absent row makes a step short, so short steps show jitter, unless time starts again as in epochs.
    early = step - brief[brief < 0.5 * step]
    advancing = LONGEST_PACKET > brief.mean() > 0.8 * middle
    jittery = advancing and len(early) > max(len(steps) / 200, 2)
    if jittery:
        limit = max(limit, 3 * float(np.quantile(early, 0.9)))
        ordinary = (-limit, limit)
        step = float(steps[np.abs(steps - middle) < 0.3 * middle].mean()) if even else step
    # Uneven steps that all go forward are the rows' own.
    jittery = jittery and bool(even or np.mean(steps <= 0) > 1 / 200)
    least = -limit if advancing else -step / 2 if even else ordinary[0] / 3
    return _Habit(step, ordinary, (least, limit), even, bool(packets or jittery or middle == 0))


def _breaks(steps: np.ndarray, habit: _Habit) -> np.ndarray:
    """Return the steps that jump for good. Where the next rows make up for one, a stamp was only late."""
    jump = (steps < habit.unbroken[0]) | (steps > habit.unbroken[1])
    excess = np.nan_to_num(steps - habit.step)
    undone = np.flatnonzero(jump[:-1] & (np.abs(excess[:-1] + excess[1:]) < habit.step / 2))
    jump[undone] = jump[undone + 1] = False
    lag = np.cumsum(np.where(jump & (excess < 0), 0, excess))
    for row in np.flatnonzero(jump & (excess > 0)):
        queued = int(min(2 * excess[row] / habit.step, SAMPLE_ROWS))
        jump[row] = lag[row] - lag[row : row + queued + 1].min() < 0.6 * excess[row]
    return np.flatnonzero(jump)


def _line_sums(excess: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Return the sums of squares and products of row and lag, about their means in each ordinary run."""
    run = np.append(0, np.cumsum(~ordinary))
    pair = np.array([np.arange(len(run)), np.append(0, np.cumsum(np.where(ordinary, excess, 0)))])
    pair -= np.array([np.bincount(run, values) / np.bincount(run) for values in pair])[:, run]
    return pair @ pair.T


def _round_rate(step: float, error: float) -> float:
    """Return the shortest rate, or the rate of the shortest step, within this relative error."""
    rate, error = 1 / step, min(max(error, 1e-14), 0.005)
    for digits in range(12):
        if abs((short := float(f"{rate:.{digits}e}")) - rate) <= error * rate and (short >= 1 or not digits):
            return short
        if (
            digits and 100 < rate < 1000 and abs(round(rate) - rate) <= error * rate
        ):  # 256 Hz rather than 3.9 ms.
            return float(round(rate))
        if abs((short := float(f"{step:.{digits}e}")) - step) <= error * step:
            return 1 / short
    return rate


def _measure(track: Track) -> Pace:
    """Fit one slope to all runs of ordinary steps by least squares, holding a piece at a time."""
    count = track.source.shape[0] - 1
    if count < 1:
        return Pace()
    pieces = chop([(0, count)], PIECE_ROWS if track.source.in_memory else track.source.block_rows)
    ends = np.array([(s.min(), s.max(), s.sum()) for s in (track.steps(*piece) for piece in pieces)])
    low, high = float(ends[:, 0].min()), float(ends[:, 1].max())
    if low > 0 and high - low <= 1e-9 * low:  # The usual case: steps differ only by rounding.
        return Pace(_round_rate(float(ends[:, 2].sum()) / count, (high - low) / (low * count)), even=True)
    sample = np.concatenate(
        [track.steps(*span) for span in spread([(0, count)], 4 * SAMPLE_ROWS, SAMPLE_ROWS)]
    )
    sample = sample[np.isfinite(sample)]
    total = float(ends[:, 2].sum())
    if low == 0 and np.mean(sample == 0) > 0.9 and high < min(total / 100, LONGEST_PACKET / 100):
        # An oscilloscope's times have few digits, so they step more coarsely the further they are from zero.
        note = f"{track.name} has too few digits to tell each row's time; a steady clock is fitted."
        return Pace(_round_rate(total / count, high / total), jittery=True, notes=(note,))
    if not sample.any():
        return Pace(notes=(f"{track.name} does not advance, so it gives no rate.",))
    sign = -1 if np.sum(sample < 0) > np.sum(sample > 0) and sample.sum() < 0 else 1
    irregular = Pace(notes=(f"The steps of {track.name} are too irregular to give a rate.",))
    if not (sign * sample > 0).any() or (habit := _habit(sign * sample)).step <= 0:
        return irregular
    breaks: list[int] = []
    sums, squares, used, gaps = np.zeros((2, 2)), 0.0, 0, 0
    for start, stop in pieces:
        steps = sign * track.steps(start, stop)
        ordinary = (steps >= habit.ordinary[0]) & (steps <= habit.ordinary[1])
        found = _breaks(steps, habit)
        ordinary[found] = False
        breaks += (start + 1 + found).tolist()
        gaps += int(np.sum(np.delete(steps, found) > habit.ordinary[1]))
        sums += _line_sums(steps - habit.step, ordinary)
        squares, used = squares + np.sum((steps[ordinary] - habit.step) ** 2), used + int(ordinary.sum())
    step = habit.step + sums[0, 1] / (sums[0, 0] or 1)
    # Stamps that scatter about the line by a third of its own spread are out of order.
    if not used or step <= 0 or len(breaks) > max(count // 4, 2) or 9 * sums[1, 1] > step**2 * sums[0, 0]:
        return irregular
    # Each run is known to about the scatter of its two end stamps.
    error = 3 * (squares / used * (count - used + 1)) ** 0.5 / (used * step)
    if habit.jittery:
        # A few packets fix the line poorly, but the steps within each are the device's own.
        step = habit.step if habit.even and abs(step / habit.step - 1) < 2 * error else step
        error = max(error, CLOCK_ERROR)
    first = min(breaks, default=0) + 1
    notes = {
        f"The stamps of {track.name} are uneven or come in packets; a steady clock is fitted.": habit.jittery,
        f"The steps of {track.name} are uneven; the rate is their mean.": not (habit.even or habit.jittery),
        f"{track.name} jumps in {counted(len(breaks), 'place')}, first at row {first:,}.": breaks,
        f"A few rows are absent in {counted(gaps, 'place')}.": gaps and not habit.jittery,
        f"Some rows have no {track.name}; their times are interpolated.": np.isnan(low),
        f"{track.name} runs backward: the newest row comes first.": sign < 0,
    }
    sfreq = _round_rate(float(step), float(error))
    return Pace(sfreq, tuple(breaks), habit.even, habit.jittery, tuple(filter(notes.get, notes)))


def best_track(tracks: Sequence[Track]) -> Track:
    """Return the first track with even steps, or else the first with a rate."""
    even = (track for track in tracks if track.pace.even)
    return next(even, None) or max(tracks, key=lambda track: bool(track.pace.sfreq))


def timing(
    tracks: Sequence[Track], given: float | None = None, stated: float | None = None
) -> dict[str, Any]:
    """Return a Recording's fields on time.

    A rate ``given`` by the user always holds. One ``stated`` in the file holds if the times agree with it.
    """
    if not tracks:
        notes = (f"The rate of {stated:g} Hz is stated above the table.",) if stated and not given else ()
        return {"sfreq": given or stated, "notes": notes}
    track = best_track(tracks)
    pace, told = track.pace, given or stated
    sfreq, remarks = pace.sfreq, pace.notes
    agree = not (told and sfreq) or abs(sfreq / told - 1) <= (EVEN if pace.jittery else SAME_RATE)
    if not agree:
        used = "given rate is" if given else "times are"
        remarks += (f"{track.name} gives {sfreq:g} Hz, not {told:g} Hz. The {used} used.",)
    if told and (agree or given):
        sfreq = told
    clock: Callable[[], np.ndarray] | None = None
    if sfreq and pace.sfreq and (agree or not given):
        clock = partial(track.fitted_times, sfreq) if pace.jittery else track.times
    start = next(filter(None, (other.start() for other in tracks)), None)
    return {"sfreq": sfreq, "clock": clock, "start": start, "breaks": pace.breaks, "notes": remarks}
