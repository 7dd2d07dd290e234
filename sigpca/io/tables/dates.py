"""Dates and times of day written as text, turned into seconds."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_DATE = (
    r"\d{4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?|\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d{4}"
    rf"|\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d\.)\d\d|\d\d?[-/ ]{_MONTH}[-/ ]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = re.compile(rf"({_DATE})(?:(?:T|_|,? +)(\d.{{0,40}}))?")
_CLOCK = re.compile(
    r"(?!\d{3,4}[.-])(\d{1,4})(?::(\d\d?)(?::(\d\d?))?|[.-](\d\d)[.-](\d\d))(?:[.,:](\d+))?"
    r" ?(?:([AaPp])\.?[Mm]\.?)? ?(?:(Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?|[A-Z]{3,4})"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?")
_MINUTES = re.compile(rb"(?<![\d:])\d\d?:(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?|(?![.,:\d]))")
#: Room for the longest stamp, with a month's name, nanoseconds and a zone.
CELL_TYPE = "S48"
DAY = 86400.0


def looks_like_time(cell: str) -> bool:
    return bool(_STAMP.fullmatch(cell) or _CLOCK.fullmatch(cell))


def _time_of_day(cell: str) -> float:
    found = _CLOCK.fullmatch(cell.strip())
    if not found:
        return np.nan
    first, minute, second, dot_minute, dot_second, fraction, half, _, sign, hours, minutes = found.groups()
    hour, minute, second = int(first), int(minute or dot_minute), second or dot_second
    if fraction and not second:  # A stopwatch's minutes and seconds, as in 01:02.5.
        hour, minute, second = 0, hour, minute
    elif minute > 59:
        return np.nan
    if half:
        hour = hour % 12 + 12 * (half in "Pp")
    offset = int(f"{sign}1") * (int(hours) * 3600 + int(minutes or 0) * 60) if sign else 0
    return hour * 3600 + minute * 60 - offset + float(f"{second or 0}.{fraction or 0}")


def _times_of_day(cells: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    return np.array([*map(_time_of_day, distinct), np.nan])[codes]


def as_cells(texts: Iterable[object]) -> np.ndarray:
    """Return text as the bytes of fixed width that :class:`Stamps` reads."""
    return np.array([str(text).encode("utf-8", "replace") for text in texts], CELL_TYPE)


def _by_the_hour(cells: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return ``read`` of the cells' text, calling it only where more than the minutes and seconds change."""
    cells = np.ascontiguousarray(cells, CELL_TYPE)
    codes = cells.view(np.uint8).reshape(len(cells), -1)
    rest, within = codes.copy(), np.zeros(len(cells))
    if found := _MINUTES.search(cells[0][:46]):
        places = [place for group in (1, 2, 3) for place in range(*found.span(group))]
        digits = codes[:, places] - np.uint8(ord("0"))
        after = codes[:, places[-1] + 1] - np.uint8(ord("0"))
        # Rows laid out as the first is; the others keep their digits, and are read one by one.
        alike = (digits.max(axis=1) < 10) & (digits[:, 0] < 6) & (after > 9)
        for place in {*range(places[0] - 1, places[-1])}.difference(places):
            alike &= codes[:, place] == codes[0, place]
        if not found[2]:
            alike &= codes[:, places[-1] + 1] == codes[0, places[-1] + 1]
        weights = [600, 60, 10, 1, *(10.0 ** -np.arange(1, len(places) - 3))][: len(places)]
        within = np.where(alike, digits @ np.array(weights, float), 0)
        rest[:, places] = np.where(alike[:, None], np.uint8(ord("0")), codes[:, places])
    words = rest.view(np.uint64)
    new = np.zeros(len(cells), bool)
    new[0] = True
    for column in words.T:
        new[1:] |= column[1:] != column[:-1]
    texts = [cell.decode("utf-8", "replace") for cell in rest[new].view(cells.dtype)[:, 0].tolist()]
    return read(np.array(texts, object))[np.cumsum(new) - 1] + within


def _date_formats(date: str) -> list[str]:
    """Return the formats that a date of this shape can have. With dots, the day comes first."""
    parts, marks = re.findall(r"[^-/., ]+", date), re.findall(r"[-/., ]+", date)
    year = "%Y" if len(parts[2]) == 4 else "%y"
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = [("%Y", "%m", "%d")]
    elif not (parts[0] + parts[1]).isdigit():
        orders = [("%d", "%b", year) if parts[0].isdigit() else ("%b", "%d", year)]
    else:
        orders = [("%d", "%m", year), ("%m", "%d", year)][: 1 if marks[0] == "." else 2]
    return [f"{a}{marks[0]}{b}{marks[1]}{c}" for a, b, c in orders]


def _dates(cells: Sequence[str], form: str) -> pd.DatetimeIndex:
    if "%b" in form:
        cells = [re.sub(r"([a-zA-Z]{3})[a-zA-Z]+", r"\1", cell) for cell in cells]
    return pd.to_datetime(pd.Index(cells, dtype=object), format=form, errors="coerce", utc=True, cache=False)


@dataclass(frozen=True)
class Stamps:
    """One way to read a table's dates and times of day."""

    #: The date's column, the time of day's, or both in that order.
    columns: tuple[int, ...]
    #: The date's format; empty for a time of day alone.
    form: str = ""
    #: The first date's midnight, from which the seconds count.
    epoch: datetime | None = None

    def seconds(self, cells: Mapping[int, np.ndarray]) -> np.ndarray:
        """Return the seconds of each row, with NaN where a cell is empty or does not fit."""
        readers = [self._moments, _times_of_day] if self.epoch else [_times_of_day]
        return np.sum(
            [_by_the_hour(cells[column], read) for column, read in zip(self.columns, readers, strict=False)],
            axis=0,
        )

    def _moments(self, cells: np.ndarray) -> np.ndarray:
        assert self.epoch is not None
        zero = self.epoch.replace(tzinfo=UTC)
        seconds = np.full(len(cells), np.nan)
        if self.form == "%Y-%m-%d" and len(cells) and _ISO.fullmatch(str(cells[0])):
            seconds[:] = (_dates(cells, "ISO8601") - zero) / pd.Timedelta(seconds=1)  # type: ignore[arg-type]
        if len(rest := np.flatnonzero(np.isnan(seconds))):
            found = [_STAMP.fullmatch(str(cell).strip()) for cell in cells[rest]]
            codes, dates = pd.factorize(np.array([match[1] if match else "" for match in found], object))
            days = ((_dates(dates, self.form) - zero) / pd.Timedelta(seconds=1)).to_numpy()
            clocks = np.array([(match and match[2]) or "0:0" for match in found], object)
            seconds[rest] = days[codes] + _times_of_day(clocks)
        return seconds


def find_stamps(samples: Mapping[int, Sequence[str]]) -> tuple[list[int], list[Stamps]]:
    """Return the text columns that hold dates or times, and the ways to read the best of them.

    There are two ways where day and month could be either way round.
    """
    dates: dict[int, list[re.Match[str]]] = {}
    clocks: dict[int, list[re.Match[str]]] = {}
    for column, sample in samples.items():
        cells = [cell.strip() for cell in sample if cell.strip()]
        as_dates = [found for cell in cells if (found := _STAMP.fullmatch(cell))]
        as_clocks = [found for cell in cells if (found := _CLOCK.fullmatch(cell))]
        # 18.00.00 has the shape of both; it is a time of day where it cannot be a date or follows one.
        dated = len(as_dates) * 2 > len(cells)
        if len(as_clocks) * 2 > len(cells) and (not dated or dates or not _is_dotted_date(as_dates)):
            clocks[column] = as_clocks
        elif dated:
            dates[column] = as_dates
    columns = sorted([*dates, *clocks])
    if not dates:
        return columns, [Stamps((column,)) for column in list(clocks)[:1]]

    def variety(column: int) -> int:
        return len({found[0] for found in (dates.get(column) or clocks[column])})

    date = max(dates, key=variety)
    example = dates[date][0]
    chosen: tuple[int, ...] = (date,)
    if clocks and not any((found[2] or "").strip("0:.") for found in dates[date]):
        chosen += (min(clocks, key=lambda column: (abs(column - date), column < date)),)
    last = (clocks[chosen[1]][0] if chosen[1:] else None) or _CLOCK.fullmatch(example[2] or "")
    zone = UTC if last and (last[8] or last[9]) else None
    firsts = {form: _dates([example[1]], form)[0] for form in _date_formats(example[1])}
    return columns, [
        Stamps(chosen, form, first.to_pydatetime().replace(tzinfo=zone))
        for form, first in firsts.items()
        if first is not pd.NaT
    ]


def _is_dotted_date(dates: Sequence[re.Match[str]]) -> bool:
    return not _dates([found[1].replace("-", ".") for found in dates], "%d.%m.%y").hasnans
