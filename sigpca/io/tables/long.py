"""Long tables, with a row for each reading of each tag, turned into a column for each tag."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...base.errors import InputError
from .cells import Spelling, to_numbers
from .clock import SAMPLE_ROWS, Track, best_track
from .headings import join_label
from .roles import Roles
from .split_dates import plain_name
from .table import TEXT, Table

# What historians, Home Assistant, InfluxDB and pandas.melt call the columns, the most telling first.
_TAGS = re.compile(
    r"(field|entity|tag|variable|param(eter)?|metric|signal|point|channel|sensor|item|topic|series|key|var"
    r"|measurement|device|node|mote|name)(name|id|path)?"
)
_VALUES = re.compile(
    r"(tag|var|sensor|measured?|num(eric)?)?(value|val|reading)|(mess)?wert|valeur|valor|значение"
)
# A long table is turned in memory: about 2 GB at this many readings, or at four times as many cells.
MOST_READINGS = 2**24


def _named(table: Table, pattern: str | re.Pattern[str]) -> list[int]:
    return [i for i, (name, _) in enumerate(table.headings) if re.fullmatch(pattern, plain_name(name))]


def _distinct(*columns: np.ndarray) -> int:
    return len(pd.MultiIndex.from_arrays(columns).unique())


def _is_tag(table: Table, column: int, track: Track, named: bool, lone: bool) -> bool:
    """Whether a column says which series each row belongs to, rather than labelling the rows of one."""
    # A single column of values may list one tag's readings after another's.
    stacked = lone and (named or bool(track.epoch and (track.pace.breaks or not track.pace.sfreq)))
    rows = min(table.numbers.shape[0], MOST_READINGS if stacked else SAMPLE_ROWS)
    times = track.read(0, rows)
    repeats = len(pd.unique(times)) <= 0.7 * rows
    if not (named or repeats):
        return False
    tags = table.cells(column, 0, rows)
    # InfluxDB's and Home Assistant's exports are long even if they have one series.
    fewest = 1 if table.headings[column].name in ("_field", "entity_id") else 2
    if not fewest <= len(pd.unique(tags)) <= rows / 2 or np.mean(tags == "") > 0.1:
        return False
    mixed = stacked or np.mean(tags[1:] != tags[:-1]) > 0.4
    return bool(mixed and (named or _distinct(times, tags) >= 0.9 * rows))


def _rounds(times: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """Return the row of each reading, given in order of time.

    Where tags have stamps of their own, a row lasts until one of them repeats or the fastest is due again.
    """
    shared = np.cumsum(np.diff(times, prepend=times[0]) > 0)
    if shared[-1] < 1.2 * np.bincount(tags).max():
        return shared
    due = pd.Series(times).groupby(tags).diff().groupby(tags).median().min()
    rows, row, began, seen = [], 0, times[0], set[int]()
    for time, tag in zip(times.tolist(), tags.tolist(), strict=True):
        if tag in seen or time - began > 0.9 * due:
            row, began, seen = row + 1, time, set()
        seen.add(tag)
        rows.append(row)
    return np.array(rows)


def _readings(table: Table, column: int) -> np.ndarray:
    rows = table.numbers.shape[0]
    if column in table.index:
        values = np.array(table.numbers.read(0, rows)[:, table.index[column]], float)
    else:
        values = to_numbers(table.cells(column, 0, rows), Spelling(), strict=False)[0]
    for quality in _named(table, "quality|status"):
        values[pd.Series(table.cells(quality, 0, rows)).str.lower().str.startswith("bad")] = np.nan
    return values


def _widen(
    table: Table, track: Track, tag: int, others: Sequence[int], values: Sequence[int]
) -> pd.DataFrame:
    rows = table.numbers.shape[0]
    if rows > MOST_READINGS:
        raise InputError(f"A table with a row for each reading may have {MOST_READINGS:,}. Split it by time.")
    times, tags = track.times(), table.cells(tag, 0, rows)
    # One field may be measured in several places.
    for column in others:
        if (count := _distinct(times, tags)) < 0.9 * rows:
            longer = table.cells(column, 0, rows) + " " + tags
            tags = longer if _distinct(times, longer) > 1.1 * count else tags
    codes, names = pd.factorize(tags)
    units = [table.cells(column, 0, rows) for column in _named(table, "units?|uom|unitofmeasure(ment)?")]
    firsts = np.unique(codes, return_index=True)[1]
    readings = np.column_stack([_readings(table, column) for column in values])
    long = pd.DataFrame(readings, pd.MultiIndex.from_arrays([times, codes]))
    if long.index.has_duplicates:
        long = long.groupby(level=[0, 1]).mean()
    long = long.sort_index()
    times, codes = (long.index.get_level_values(level).to_numpy() for level in (0, 1))
    row = _rounds(times, codes)
    if (row[-1] + 1) * len(names) * len(values) > 4 * MOST_READINGS:
        raise InputError(f"Its {len(names):,} tags would make too large a table. Export fewer of them.")
    wide = np.full((row[-1] + 1, len(names), len(values)), np.nan)
    wide[row, codes] = long.to_numpy()
    if _named(table, "lastchanged"):  # Home Assistant logs only changes, so a state holds until the next.
        latest = np.zeros(wide.shape[:2], int)
        latest[row, codes] = row
        wide = wide[np.maximum.accumulate(latest), np.arange(len(names))]
    labels = [
        join_label(f"{name} {own}" if values[1:] else name, unit or (units[0][first] if units else ""))
        for name, first in zip(names, firsts, strict=True)
        for own, unit in (table.headings[column] for column in values)
    ]
    seconds = times[np.unique(row, return_index=True)[1]]
    start = track.start()
    index = start + pd.to_timedelta(seconds.round(6), "s") if start else pd.Index(seconds)
    return pd.DataFrame(wide.reshape(len(wide), -1), index.rename("time"), labels)


def pivot(table: Table, roles: Roles) -> tuple[pd.DataFrame, str] | None:
    """Return a long table as a wide one, with a line on how it was turned. None for any other table."""
    text = [column for column, role in roles.columns.items() if role == TEXT]
    named = [column for column in _named(table, _TAGS) if column in text or column in table.integers]
    if not roles.tracks or not (text or named) or table.numbers.shape[0] < 4:
        return None
    values = _named(table, _VALUES) or (_named(table, "state") if _named(table, "entityid") else [])
    track = best_track(roles.tracks) if not roles.tracks[0].epoch else roles.tracks[0]
    named.sort(key=lambda column: _TAGS.pattern.find(plain_name(table.headings[column].name)[:4]))
    candidates = [column for column in dict.fromkeys([*named, *text]) if column not in values]
    for tag in candidates:
        own = values[:1] or [c for c in table.numeric if c not in roles.columns and c != tag]
        if own and _is_tag(table, tag, track, tag in named, lone=len(own) == 1):
            wide = _widen(table, track, tag, [column for column in candidates if column != tag], own)
            return wide, f"a row for each reading, turned by {table.headings[tag].name}"
    return None
