"""Which columns of numbers are time or a row counter, and so no signal.

A column needs both a fitting name and fitting values, so that a ramp or a rising sensor stays a channel.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from ...base.spans import chop, spread
from ...recording import Source
from .clock import Track
from .dates import DAY
from .headings import Heading
from .store import RowStore

TIME, COUNTER, TEXT, EMPTY = "time", "row counter", "text", "empty"

_SECONDS = {
    unit: scale
    for scale, units in {
        1.0: "s sec secs second seconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1e-6: "us µs μs usec micros microsecond microseconds",
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        60.0: "min mins minute minutes",
        3600.0: "h hr hrs hour hours",
        DAY: "d day days",
    }.items()
    for unit in units.split()
}
_CLOCKS = {"time", "times", "timestamp", "timestamps", "datetime", "date", "yyyymmdd", "elapsed"}
_CLOCKS |= {"zeit", "tiempo", "datum"}
_HINTS = {"t", "ts", "temps", "tempo", "unix", "epoch", "utc", "uptime", "clock", "stamp"}
_COUNTS = {"index", "idx", "record", "row", "counter", "seq", "sequence", "frame", "packet", "scan", "sample"}
_COUNTS |= {"samples", "no", "nr", "num", "number", "n", "i", "id", "count", "step", "obs", "line", "unnamed"}
_GROUPS = {"epoch", "trial", "id", "frame"}
_LABELS = {"condition", "label", "class", "subject", "category"}
# The second "mm" is the minute, as in NOAA's YY MM DD hh mm.
_DATE_PARTS = [
    names.split() for names in ("year yy yyyy", "month mm", "day dd", "hour hh", "minute mm", "second ss")
]
_TELLING_NAMES = _LABELS.union(*_DATE_PARTS)
_UNIX, _SHEET_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30)
# Loggers' usual intervals in seconds. As fractions of a day, they mark a spreadsheet's date numbers.
_INTERVALS = np.array([1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600])
# Rows looked at, in stretches spread over the table, and the fewest that can tell without a name.
SAMPLE_ROWS, STRETCH, FEWEST_ROWS = 4096, 256, 8
#: A first column that rises evenly is compared with this many: if they do too, all are signals.
COMPARED_COLUMNS = 9
# Seconds since 1970, from 1989 to 2096.
UNIX_TIMES = (6e8, 4e9)

Sampler = Callable[[int], tuple[np.ndarray, np.ndarray]]


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


@lru_cache(maxsize=4096)
def _time_name(heading: Heading) -> int:
    """Return 2 for a name that means time, 1 for one that may, and 0 for any other."""
    words, unit = _words(heading.name), heading.unit.partition(" since ")[0].lower()
    if unit and unit not in _SECONDS and unit not in ("ts", "utc"):
        return 0
    if _CLOCKS.intersection(words):
        return 2 if all(word in _CLOCKS or word in _HINTS or word in _SECONDS for word in words) else 1
    if unit in _SECONDS or words == ("x", "value"):  # LabVIEW's name for time.
        return 1
    spelt = any(word in _SECONDS and len(word) > 2 and word != "min" for word in words)
    spelt = spelt or heading.name.lower().startswith(("seconds", "minutes", "hours"))
    return int(spelt or (bool(words) and all(word in _HINTS or word in ("s", "ms", "us") for word in words)))


def _counter_name(heading: Heading, column: int) -> bool:
    words = _words(heading.name)
    unnamed = heading.name in ("#", f"column {column + 1}", "level_0")
    return heading.unit in ("", "RN") and (unnamed or bool((_COUNTS | _GROUPS).intersection(words)))


def may_have_role(heading: Heading, column: int) -> bool:
    """Whether the name alone leaves it open that a column is time or a counter."""
    return (
        bool(_time_name(heading)) or _counter_name(heading, column) or heading.name.lower() in _TELLING_NAMES
    )


def _regular(steps: np.ndarray, within: float) -> bool:
    """Whether nine steps in ten are this near to one forward step."""
    middle = np.median(steps) if len(steps) else 0
    return bool(middle > 0 and np.mean(np.abs(steps - middle) <= within * middle) >= 0.9)


def _rising(steps: np.ndarray) -> bool:
    return bool(steps.any() and np.count_nonzero(steps < 0) <= 0.05 * np.count_nonzero(steps > 0))


def _track(heading: Heading, source: Source, column: int, values: np.ndarray, steps: np.ndarray) -> Track:
    """Work out a time column's unit and zero, from its heading or else from the size of its values."""
    unit, _, since = heading.unit.partition(" since ")
    words = _words(heading.name)
    scale = _SECONDS.get(unit.lower()) or next((_SECONDS[word] for word in words if word in _SECONDS), None)
    track = Track(heading.name, source, column, scale or 1.0)
    if since:
        zero = pd.to_datetime(since, format="ISO8601", errors="coerce")
        return replace(track, epoch=None if zero is pd.NaT else zero.to_pydatetime(warn=False))
    if scale is None and (count := _packed_parts(values)):
        return _composed(track, lambda block: _calendar(*_unpack(block[:, column], count)))
    first = values[0] if len(values) else 0
    for guess in [scale] if scale else [1.0, 1e-3, 1e-6, 1e-9]:
        if UNIX_TIMES[0] < first * guess < UNIX_TIMES[1]:
            return replace(track, scale=guess, epoch=_UNIX)
    if scale is None and 25569 < first < 73050 and len(steps):  # A spreadsheet's days, 1970 to 2099.
        logged = np.isclose(np.median(steps) * DAY, _INTERVALS, rtol=1e-3).any()
        if logged or {"date", "datetime", "datum"}.intersection(words):
            return _composed(track, lambda block: np.round(block[:, column] * DAY, 3), _SHEET_EPOCH)
    return track


def _unpack(stamps: np.ndarray, count: int) -> list[np.ndarray]:
    """Split numbers such as 202403141800 into this many parts: year, month, day, hour and so on."""
    return [stamps // 100.0 ** (count - 1), *(stamps // 100.0**i % 100 for i in reversed(range(count - 1)))]


def _packed_parts(stamps: np.ndarray) -> int:
    """Return how many parts of a date and time these numbers spell, or 0 if any of them is no date."""
    if not len(stamps) or not 19e6 < stamps[0] < 21e12 or (stamps % 1).any():
        return 0
    count = len(f"{stamps[0]:.0f}") // 2 - 1
    limits = zip(_unpack(stamps, count), (1900, 1, 1, 0, 0, 0), (2100, 12, 31, 24, 59, 59), strict=False)
    return count * all(low <= part.min() and part.max() <= high for part, low, high in limits)


def _calendar(year: np.ndarray, month: np.ndarray, day: np.ndarray, *clock: np.ndarray) -> np.ndarray:
    months = (year - 1970) * 12 + month - 1
    days = np.nan_to_num(months).clip(-1e5, 1e5).astype("M8[M]").astype("M8[D]").astype(float)
    seconds = (np.where(np.isfinite(months), days, np.nan) + day - 1) * DAY
    return seconds + sum(part * scale for part, scale in zip(clock, (3600, 60, 1), strict=False))


def _composed(
    track: Track, seconds: Callable[[np.ndarray], np.ndarray], epoch: datetime | None = None
) -> Track:
    store = RowStore(1)
    for piece in chop([(0, track.source.shape[0])], track.source.block_rows):
        store.append([seconds(np.asarray(track.source.read(*piece), float))])
    return Track(track.name, store.source(), epoch=epoch or _UNIX.replace(tzinfo=None))


def with_hours(dates: Track, tracks: list[Track]) -> list[Track]:
    """Return the tracks with the dates first, joined to any that counts the hours of each day."""
    rows = dates.source.shape[0]
    days = dates.read(0, min(rows, SAMPLE_ROWS))
    for hours in tracks:
        within = hours.read(0, len(days)) * hours.scale
        if dates.epoch and hours.scale == 3600 and not (days % DAY > 0).any() and not (within > DAY).any():
            store = RowStore(1)
            for piece in chop([(0, rows)], hours.source.block_rows):
                store.append([dates.read(*piece) + hours.read(*piece) * hours.scale])
            return [Track(hours.name, store.source(), epoch=dates.epoch)]
    # Unix time says more than a time of day does.
    return [*tracks, dates] if dates.daily and tracks and tracks[0].epoch else [dates, *tracks]


def _sampler(source: Source) -> Sampler:
    """Return a function that gives a column's values, and their steps, in stretches all over the table."""
    stretches = source.read_spans(spread([(0, source.shape[0])], SAMPLE_ROWS, STRETCH))

    @cache
    def sample(column: int) -> tuple[np.ndarray, np.ndarray]:
        parts = [np.asarray(stretch[:, column], float) for stretch in stretches]
        parts = [part[np.isfinite(part)] for part in parts]
        return np.concatenate(parts), np.concatenate([part[1:] - part[:-1] for part in parts])

    return sample


def find_roles(
    headings: Sequence[Heading] | None, source: Source, places: Sequence[int], integers: Collection[int]
) -> tuple[dict[int, str], list[Track]]:
    """Return the roles of the columns that are no signal, and the time tracks, best first.

    ``places`` gives the table's column for each of the source's; ``headings``, ``integers`` (the columns
    written without a decimal mark) and the result go by the table's columns.
    """
    sample = _sampler(source)
    if headings is None:
        leading = _leading_clocks(sample, len(places)) if places[0] == 0 else 0
        if not leading:
            return {}, []
        track = _track(Heading(f"Column {leading}"), source, leading - 1, *sample(leading - 1))
        return {0: COUNTER, places[leading - 1]: TIME}, [track]
    roles, ranked = {}, []
    if spread_date := _spread_date([headings[place] for place in places], sample):
        columns, seconds = spread_date
        roles = {places[column]: TIME for column in columns}
        ranked.append((2, _composed(Track("The date", source), seconds)))
    for column, place in enumerate(places):
        heading = headings[place]
        if (
            place not in roles
            and may_have_role(heading, place)
            and (role := _role(heading, place, *sample(column)))
        ):
            roles[place] = role
            if role == TIME:
                ranked.append((_time_name(heading), _track(heading, source, column, *sample(column))))
    first = headings[0]
    if not roles and places[0] == 0 and 0 in integers and not first.unit and not first.name.isdigit():
        values, steps = sample(0)
        counts = len(values) >= 2 * FEWEST_ROWS and values[0] in (0, 1) and (steps == 1).all()
        roles = {0: COUNTER} if counts and _leading_clocks(sample, len(places)) else {}
    return roles, [track for _, track in sorted(ranked, key=lambda pair: -pair[0])]


def _spread_date(
    headings: Sequence[Heading], sample: Sampler
) -> tuple[list[int], Callable[[np.ndarray], np.ndarray]] | None:
    """Return the columns of a date that takes several, and the function that gives a block's seconds."""
    names, parts = [heading.name.lower() for heading in headings], list[int]()
    for spellings in _DATE_PARTS:
        if not (found := [i for i, name in enumerate(names) if name in spellings and i not in parts]):
            break
        parts.append(found[0])
    if len(parts) >= 3:
        return parts, lambda block: _calendar(*block[:, parts].T)
    if "date" in names and "time" in names and not headings[time := names.index("time")].unit:
        # 20240314 beside 1830 or 183000.
        days, clocks = sample(date := names.index("date"))[0], sample(time)[0]
        shift = 1e4 if clocks.max(initial=0) <= 2400 else 1e6
        if (
            _packed_parts(days) == 3
            and clocks.any()
            and clocks.max() >= 100
            and (count := _packed_parts(days[0] * shift + clocks))
        ):
            return [date, time], lambda b: _calendar(*_unpack(b[:, date] * shift + b[:, time], count))
    return None


def _role(heading: Heading, place: int, values: np.ndarray, steps: np.ndarray) -> str:
    """Return the role of a column whose name suggests one, or nothing if its values do not bear that out."""
    strength, name = _time_name(heading), heading.name.lower()
    if strength == 2:
        return TIME
    if len(steps) and (values % 1 == 0).all():
        grouped = name in _GROUPS and (steps >= 0).all() and values.max() < UNIX_TIMES[0]
        if (
            _counter_name(heading, place)
            and values.max() < UNIX_TIMES[0]
            and (grouped or np.mean(steps == 1) >= 0.8)
        ):
            return COUNTER
        if name in _LABELS and not heading.unit:
            return "label"
        if name == "year" and _rising(steps):
            return "year"
    if name == "hour" and ((values >= 0) & (values <= 24)).all():
        return TIME
    if not strength or not _rising(steps):
        return ""
    if heading.name == "T":  # Usually a temperature.
        return TIME if heading.unit or (place == 0 and _regular(steps, 0.01)) else ""
    plain = heading.name == "t" or name in _SECONDS or values.min() > UNIX_TIMES[0]
    return TIME if plain or _regular(steps, 0.5) else ""


def _ticks(values: np.ndarray, steps: np.ndarray) -> bool:
    """Whether a column rises at one pace from its first row to its last."""
    if len(values) < FEWEST_ROWS or not _rising(steps):
        return False
    # Jitter and rounding are allowed only from a clock's usual beginnings: zero, or Unix time.
    within = 0.3 if values[0] == 0 or values[0] > UNIX_TIMES[0] else 0.01
    thirds = [np.median(part) for part in np.array_split(steps, 3)]
    return _regular(steps, within) and max(thirds) <= 1.02 * min(thirds)


def _leading_clocks(sample: Sampler, width: int) -> int:
    """Count the columns at the left that tick, as time or a counter and then time, if no other does."""
    if width < 2 or not _ticks(*sample(0)):
        return 0
    leading = 2 if width > 3 and _ticks(*sample(1)) and np.median(sample(0)[1]) == 1 else 1
    others = (sample(column)[1] for column in range(leading, min(width, COMPARED_COLUMNS)))
    return 0 if any(_regular(steps, 0.01) or _regular(-steps, 0.01) for steps in others) else leading
