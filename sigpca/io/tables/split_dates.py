"""Dates and times of day written as numbers: packed, as in 202403141800, or spread over columns."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from .clock import SAMPLE_ROWS, Track
from .dates import DAY, calendar
from .store import computed
from .table import Table

_EPOCH = datetime(1970, 1, 1)
_NAMES = {
    "year": "year yr yy yyyy jahr год 年",
    "month": "month mon mo mm monat месяц 月",
    "day": "day dy dd tag день 日",
    "doy": "doy jday yday dayofyear julianday day",
    "hour": "hour hr hh stunde час 时 時",
    "minute": "minute min mn mi mm минута 分",
    "second": "second sec ss sekunde секунда 秒",
    "hhmm": "hhmm hrmn hourminute est cst mst pst hst",
    "hhmmss": "hhmmss",
}
PART_NAMES = frozenset(" ".join(_NAMES.values()).split())
# The ways in which loggers spread a date, and then a time of day, over neighbouring columns.
_DATES = ["year doy month day", "year month day doy", "year month day", "day month year", "month day year"]
_DATES += ["year doy", "year month", "month day"]
_CLOCKS = ["hour minute second", "hour minute", "hhmm second", "hour", "hhmm", "hhmmss"]


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _days(parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the days since 1970, or NaN where the parts make no date."""
    year = parts.get("year", np.array(_EPOCH.year))
    by_number = calendar(year, 1, 1) + parts.get("doy", 1) - 1
    if "month" not in parts:
        return np.where((parts["doy"] >= 1) & (parts["doy"] < 367), by_number, np.nan)
    days = calendar(year, parts["month"], parts.get("day", 1))
    return np.where(days == by_number, days, np.nan) if "doy" in parts else days


def _seconds(parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the seconds since midnight, or NaN where the parts make no time of day."""
    hour, minute, second = (parts.get(name, np.zeros(1)) for name in ("hour", "minute", "second"))
    if "hhmm" in parts:
        hour, minute = divmod(parts["hhmm"], 100)
    if "hhmmss" in parts:
        hour, minute, second = parts["hhmmss"] // 1e4, parts["hhmmss"] // 100 % 100, parts["hhmmss"] % 100
    valid = (hour >= 0) & (hour <= 24) & (minute >= 0) & (minute < 60) & (second >= 0) & (second <= 60)
    return np.where(valid, hour * 3600 + minute * 60 + second, np.nan)


def unpack(stamps: np.ndarray, digits: int) -> np.ndarray:
    """Return the seconds since 1970 of numbers such as 202403141800, which have this many digits."""
    date, clock = divmod(stamps * 10.0 ** (14 - digits), 1e6)
    return calendar(date // 1e4, date // 100 % 100, date % 100) * DAY + _seconds({"hhmmss": clock})


def packed_digits(values: np.ndarray) -> int:
    """Return the digits of numbers that all spell a date, with or without a time of day, and otherwise 0."""
    digits = len(f"{values[0]:.0f}") if len(values) else 0
    if digits not in (8, 10, 12, 14) or not 19 <= values[0] // 10 ** (digits - 2) <= 20:
        return 0
    return 0 if (values % 1).any() or np.isnan(unpack(values, digits)).any() else digits


def packed_date(track: Track, digits: int) -> Track:
    seconds = computed([track.source], lambda rows: unpack(rows[:, track.column], digits))
    return Track(track.name, seconds, epoch=_EPOCH)


def _unsteady(seconds: np.ndarray, within: float = 0.11) -> float:
    """Return the share of steps that are not the usual one. Dates alone may come each month."""
    steps = np.diff(seconds[~np.isnan(seconds)])
    middle = np.median(steps) if len(steps) else 0
    return float(np.mean(np.abs(steps - middle) > within * abs(middle))) if middle else 1.0


class Parts:
    """Finds which of a table's columns are which part of a date or a time of day."""

    def __init__(self, table: Table, columns: Sequence[int]) -> None:
        self.table, self.columns = table, columns
        self.head = np.asarray(table.numbers.read(0, min(table.numbers.shape[0], SAMPLE_ROWS)), float)
        self.names = {column: plain_name(table.headings[column].name) for column in columns}

    def _values(self, rows: np.ndarray, parts: Mapping[str, int]) -> dict[str, np.ndarray]:
        return {part: rows[:, self.table.index[column]] for part, column in parts.items()}

    def _valid(self, results: np.ndarray, parts: Mapping[str, int]) -> bool:
        filled = ~np.isnan(sum(self._values(self.head, parts).values()))
        return bool(filled.any() and not np.isnan(results[filled]).any())

    def _by_name(self, form: str, taken: Sequence[int] = ()) -> dict[str, int]:
        parts: dict[str, int] = {}
        for part in form.split():
            free = (column for column in self.columns if column not in (*taken, *parts.values()))
            if (column := next((c for c in free if self.names[c] in _NAMES[part].split()), None)) is None:
                return {}
            parts[part] = column
        return parts

    def _by_place(self, form: str, first: int) -> dict[str, int]:
        """Return the columns from this one on, unless their names say that they are other parts."""
        columns = [column for column in self.columns if column >= first][: len(form.split())]
        parts = dict(zip(form.split(), columns, strict=False))
        for part, column in parts.items():
            if self.names[column] in PART_NAMES and self.names[column] not in _NAMES[part].split():
                return {}
        return parts if len(parts) == len(form.split()) else {}

    def clock(self, days: np.ndarray, taken: Sequence[int]) -> dict[str, int]:
        """Return the time of day to go with these dates: by name, or the next columns if they keep time."""
        found: list[tuple[float, int, int, dict[str, int]]] = []
        for form in _CLOCKS:
            named = self._by_name(form, taken)
            parts = named or self._by_place(form, max(taken, default=0) + 1)
            if parts and self._valid(seconds := _seconds(self._values(self.head, parts)), parts):
                seconds += days * DAY
                if named or (_unsteady(seconds) < 0.25 and (np.diff(days) == 0).any()):
                    # Under a header, a column of another name is a part only if the times need it.
                    rank = len(parts) if self.table.named and not named else 0
                    found.append((0 if named else _unsteady(seconds, 1e-6), rank, len(found), parts))
        return min(found)[-1] if found else {}

    def date(self) -> dict[str, int]:
        """Return the date's columns: by name or, without names, where a year leads times that step evenly."""
        options = [self._by_name(form) for form in _DATES]
        if unnamed := not any(options) and (not self.table.named or bool(self.table.choice.columns)):
            options = [self._by_place(form, first) for first in self.columns[:3] for form in _DATES[:-2]]
        found = []
        for parts in filter(None, options):
            values = self._values(self.head, parts)
            if not self._valid(days := _days(values), parts):
                continue
            if not unnamed:
                return parts
            if (values["year"] > 1900).all() and not np.any(sum(values.values()) % 1):
                clock = self.clock(days, list(parts.values()))
                found.append((_unsteady(days * DAY + _seconds(self._values(self.head, clock))), days, parts))
        found = [option for option in found if option[0] < 0.25]
        # A day and a month without names are told apart by the shorter log.
        return min(found, key=lambda option: (option[0], np.ptp(option[1])))[2] if found else {}

    def date_track(self, parts: Mapping[str, int]) -> Track:
        seconds = computed([self.table.numbers], lambda rows: _days(self._values(rows, parts)) * DAY)
        return Track(self._name(parts), seconds, epoch=_EPOCH)

    def named_clock(self) -> dict[str, int]:
        return self._by_name("hour minute second") or self._by_name("hour minute")

    def clock_track(self, parts: Mapping[str, int]) -> Track:
        seconds = computed([self.table.numbers], lambda rows: _seconds(self._values(rows, parts)))
        return Track(self._name(parts), seconds, daily=True)

    def _name(self, parts: Mapping[str, int]) -> str:
        return ", ".join(self.table.headings[column].name for column in parts.values())


def packed_clock(track: Track) -> Track | None:
    """Return the times of a column that steps from 1859 to 1900, as only a time of day does."""
    values = track.read(0, SAMPLE_ROWS)
    if _unsteady(values) == 0:
        return None
    for form in ("hhmm", "hhmmss"):
        seconds = _seconds({form: values})
        if not np.isnan(seconds).any() and _unsteady(seconds) < _unsteady(values) / 2:
            source = computed([track.source], lambda rows: _seconds({form: rows[:, track.column]}))  # noqa: B023
            return Track(track.name, source, daily=True)
    return None
