"""Which of a table's columns tell the time, in what unit and from what zero.

A column needs both a fitting name and fitting values, so that a ramp or a rising sensor stays a channel.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import InputError, listing
from ...recording import ArraySource
from ..formats.options import Request
from .cells import is_gap
from .clock import SAMPLE_ROWS, Track
from .dates import DAY, SECONDS
from .headings import Heading
from .split_dates import PART_NAMES, Parts, packed_clock, packed_date, packed_digits, plain_name
from .store import computed
from .table import Table

_CLOCKS = {"time", "times", "timestamp", "timestamps", "datetime", "date", "yyyymmdd", "elapsed"}
_CLOCKS |= {"zeit", "tiempo", "datum", "время", "时间", "時間", "時刻"}
_HINTS = {"t", "ts", "temps", "tempo", "unix", "epoch", "utc", "uptime", "timer", "clock", "stamp"}
_UNIX, _SHEET_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30)
# Loggers' usual intervals in seconds. As fractions of a day, they mark a spreadsheet's date numbers.
_INTERVALS = np.array([1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600])
#: The fewest rows that can tell a clock or a counter without a name.
FEWEST_ROWS = 8
#: Seconds since 1970, from 1989 to 2096.
UNIX_TIMES = (6e8, 4e9)


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


@lru_cache(maxsize=4096)
def time_name(heading: Heading) -> int:
    """Return 2 for a name that means time, 1 for one that may, and 0 for any other."""
    words, unit = words_of(heading.name), heading.unit.partition(" since ")[0].lower()
    if unit and unit not in SECONDS and unit not in ("ts", "utc"):
        return 0
    if _CLOCKS.intersection(words):
        return 2 if all(word in _CLOCKS or word in _HINTS or word in SECONDS for word in words) else 1
    spelt = any(word in SECONDS and len(word) > 2 and word != "min" for word in words)
    hinted = bool(words) and all(word in _HINTS or word in ("s", "ms", "us") for word in words)
    return int(unit in SECONDS or spelt or hinted or words == ("x", "value"))


def regular(steps: np.ndarray, within: float) -> bool:
    """Whether nine steps in ten are this near to one forward step."""
    middle = np.median(steps) if len(steps) else 0
    return bool(middle > 0 and np.mean(np.abs(steps - middle) <= within * middle) >= 0.9)


def rising(steps: np.ndarray) -> bool:
    return bool(steps.any() and np.count_nonzero(steps < 0) <= 0.05 * np.count_nonzero(steps > 0))


def unix_scale(value: float) -> float | None:
    """Return the seconds per unit that make a number a Unix time, if any does."""
    return next((s for s in (1.0, 1e-3, 1e-6, 1e-9) if UNIX_TIMES[0] < value * s < UNIX_TIMES[1]), None)


def stands_out(table: Table, column: int) -> bool:
    """Whether none of the first other columns is a ramp too, which would make all of them signals."""
    others = [
        table.sample(other)[1]
        for other in table.numeric[:9]
        if other != column
        and not time_name(table.headings[other])
        and not unix_scale(table.first_row[table.index[other]])
    ]
    ramps = [regular(steps, 0.01) or regular(-steps, 0.01) for steps in others]
    # Without a header, a counter and the time may stand side by side.
    return bool(ramps) and not any(ramps[not table.named and len(ramps) > 2 :])


def _is_time(table: Table, column: int, leading: bool) -> bool:
    heading, first = table.headings[column], float(table.first_row[table.index[column]])
    strength = time_name(heading) if table.named else 0
    if strength == 2:
        return True
    if not table.named and 19e6 < first < 21e6:  # A date such as 20240314, perhaps after a station's number.
        values, steps = table.sample(column)
        if packed_digits(values) and (steps >= 0).all():
            return True
    large = not heading.unit and (
        unix_scale(first) or (first > 19e6 and (strength or (leading and not table.named)))
    )
    if not (strength or large or (leading and not table.named)):
        return False
    values, steps = table.sample(column)
    if large and len(steps) >= FEWEST_ROWS - 1:
        if packed_digits(values) and (steps >= 0).all():
            return True
        # Unix time goes on at one pace, if in packets, and a meter's total does not.
        paces = np.array([np.sort(part)[:-1].mean() for part in np.array_split(steps, 3)])
        steady = np.ptp(paces) < 0.3 * abs(paces.mean()) and np.ptp(values) < values[0] / 2
        if regular(steps, 0.1) or (steady and (np.mean(steps < 0) < 0.1 or not table.named)):
            return True
    if not rising(steps):
        return False
    if heading.name == "T":  # Usually a temperature.
        return bool(heading.unit) or (column == 0 and regular(steps, 0.01))
    if strength:
        return heading.name == "t" or heading.name.lower() in SECONDS or bool(large) or regular(steps, 0.5)
    if table.named or not leading or len(values) < FEWEST_ROWS:
        return False
    # Steps may jitter if they start from zero, as a clock does, or if the jitter never adds up.
    thirds = [np.median(part) for part in np.array_split(steps, 3)]
    ticks = regular(steps, 0.3 if values[0] == 0 else 0.01) and max(thirds) <= 1.02 * min(thirds)
    head = steps[:256]
    straight = regular(steps, 0.3) and np.ptp(np.cumsum(head - head.mean())) < 0.5 * head.mean()
    return bool(ticks or (straight and len(head) > 32)) and stands_out(table, column)


def _number_track(table: Table, column: int, options: Request) -> Track:
    """Work out a time column's unit and zero, from its heading or else from the size of its values."""
    name, unit = table.headings[column]
    if isinstance(options.units, Mapping) and name in options.units:
        unit = options.units[name]
        if unit.partition(" since ")[0].lower() not in SECONDS:
            raise InputError(f"{name} is the time, so its unit is s, ms, us, ns, min, h or d, not {unit!r}.")
    unit, _, since = unit.partition(" since ")
    words, (values, steps) = words_of(name), table.sample(column)
    scale = SECONDS.get(unit.lower()) or next((SECONDS[word] for word in words if word in SECONDS), None)
    track = Track(name, table.numbers, table.index[column], scale or 1.0)
    first, step = (values[0], np.median(steps)) if len(steps) else (0, 0)
    if since:
        zero = pd.to_datetime(since, format="ISO8601", errors="coerce")
        return replace(track, epoch=None if zero is pd.NaT else zero.to_pydatetime(warn=False))
    if scale:
        return replace(track, epoch=_UNIX) if unix_scale(first) == scale else track
    if digits := packed_digits(values):
        return packed_date(track, digits)
    if scale := unix_scale(first):
        return replace(track, scale=scale, epoch=_UNIX)
    logged = np.isclose(step * DAY, _INTERVALS, rtol=1e-3).any() or {"date", "datetime", "datum"} & set(words)
    if logged and 25569 < first < 73050:  # A spreadsheet's days, 1970 to 2099.
        seconds = computed([table.numbers], lambda rows: np.round(rows[:, track.column] * DAY, 3))
        return Track(name, seconds, epoch=_SHEET_EPOCH)
    for scale in (1e-3, 1e-6) if table.rate else ():
        if abs(step * scale * (table.rate or 0) - 1) < 0.3:
            return replace(track, scale=scale)
    return packed_clock(track) or track


def typed_track(values: Any, name: str) -> Track | None:
    """Return the times in a pandas array or index of dates, periods or durations."""
    values = getattr(values, "array", values)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.to_timestamp()
    if values.dtype.kind not in "mM":
        return None
    if not hasattr(values, "asi8"):  # Backed by Arrow.
        values = pd.array(pd.Index(values.to_numpy(object, na_value=pd.NaT).tolist()))
    if not hasattr(values, "asi8") or (absent := values.isna()).all():
        return None
    first, dated = int(absent.argmin()), values.dtype.kind == "M"
    since = (values.asi8 - values.asi8[first] * dated).astype(float)
    since[absent] = np.nan
    epoch = values[first].to_pydatetime(warn=False) if dated else None
    return Track(name, ArraySource(since[:, None]), 0, SECONDS[values.unit], epoch)


def _formatted_track(table: Table, columns: list[int]) -> Track:
    """Read the columns' text, joined by spaces, in the format that the user gives."""
    parts = (table.cells(column, 0, table.numbers.shape[0]) for column in columns)
    texts = [" ".join(cells).strip() for cells in zip(*parts, strict=True)]
    name, form = " and ".join(table.headings[column].name for column in columns), table.choice.form
    try:
        times = pd.to_datetime(texts, format=form, errors="coerce", utc="%z" in form)
    except (ValueError, re.error) as error:
        raise InputError(f"time= (--time) has a format that cannot be used: {error}.") from None
    misfits = [texts[row] for row in np.flatnonzero(times.isna()) if not is_gap(texts[row])]
    if misfits or not (track := typed_track(times, name)):
        raise InputError(f'"{(misfits or texts)[0][:60]}" in {name} does not fit the format {form}.')
    return track


def _joined(dates: Track, clock: Track) -> Track:
    def seconds(days: np.ndarray, times: np.ndarray) -> np.ndarray:
        return days[:, dates.column] * dates.scale + times[:, clock.column] * clock.scale

    name = f"{dates.name}, {clock.name}"
    return Track(name, computed([dates.source, clock.source], seconds), epoch=dates.epoch)


def _is_whole_days(track: Track) -> bool:
    start = track.start()
    return bool(
        start and start.time() == datetime.min.time() and not np.nansum(track.steps(0, SAMPLE_ROWS) % DAY)
    )


def _with_time_of_day(
    table: Table, tracks: dict[tuple[int, ...], Track], columns: tuple[int, ...], free: list[int]
) -> None:
    """Join a track of whole days to the time of day that other columns give, and put it first."""
    dates = tracks[columns]
    parts = Parts(table, free)
    if used := next((key for key, track in tracks.items() if track.daily and track.scale == 1), ()):
        joined = _joined(dates, tracks[used])
    elif clock := parts.clock(dates.read(0, SAMPLE_ROWS) * dates.scale / DAY, columns):
        used, joined = tuple(clock.values()), _joined(dates, parts.clock_track(clock))
    else:
        return
    others = {key: track for key, track in tracks.items() if not set(key) & {*columns, *used}}
    tracks.clear()
    tracks.update({(*columns, *used): joined} | others)


def find_tracks(table: Table, options: Request, free: list[int]) -> tuple[set[int], list[Track], str]:
    """Return the columns that tell the time, their tracks with the best first, and any fault in the dates.

    ``free`` are the columns of numbers that have no other role.
    """
    chosen, stamps, fault = table.choice.columns, table.stamps, ""
    if chosen == []:
        return set(), [], ""
    times = [column for column in free if _is_time(table, column, leading=column == free[0] < 2)]
    found = {*times, *table.typed, *(stamps.found if stamps else ()), *(chosen or ())}
    if table.choice.form:
        named = [column for column, heading in enumerate(table.headings) if time_name(heading)]
        columns = chosen or list(stamps.columns if stamps else ()) or named[:1] or [0]
        return found.union(columns), [_formatted_track(table, columns)], ""
    if chosen:
        times = free = [column for column in chosen if column in table.index and column not in table.roles]
        if unread := set(chosen).difference(free, table.typed, stamps.columns if stamps else ()):
            raise InputError(
                f"{listing(table.headings[column].name for column in unread)} cannot be read as time. "
                'Give its format too, as in time=["when", "%d %B %Y"] (--time when --time "%d %B %Y").'
            )
    tracks: dict[tuple[int, ...], Track]
    tracks = {(column,): track for column, track in table.typed.items() if not chosen or column in chosen}
    if stamps and stamps.columns:
        try:
            name = " and ".join(table.headings[column].name for column in stamps.columns)
            tracks[tuple(stamps.columns)] = stamps.track(name)
        except InputError as error:
            fault = str(error)
    spread = chosen or not table.named or any(plain_name(table.headings[c].name) in PART_NAMES for c in free)
    if date := (parts := Parts(table, free)).date() if spread and free else {}:
        tracks[tuple(date.values())] = parts.date_track(date)
    elif spread and free and not tracks and (clock := parts.named_clock()):
        tracks[tuple(clock.values())] = parts.clock_track(clock)
    times = [column for column in times if not any(column in key for key in tracks)]
    for column in sorted(times, key=lambda column: -time_name(table.headings[column])):
        tracks[column,] = _number_track(table, column, options)
    days = [key for key, track in tracks.items() if _is_whole_days(track)]
    # Without names, each date goes with the columns after it, as UTC and local time do.
    for key in days[:1] if table.named else reversed(days):
        _with_time_of_day(table, tracks, key, free)
    if date and "year" not in date:  # A typical year, which has no start.
        tracks = {key: replace(t, epoch=None) if date["day"] in key else t for key, t in tracks.items()}
    # Unix time says more than a time of day does.
    dated = any(track.epoch for track in tracks.values())
    return found.union(*tracks), sorted(tracks.values(), key=lambda track: dated and track.daily), fault
