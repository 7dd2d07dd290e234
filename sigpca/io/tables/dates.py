"""Dates and times of day written as text, turned into seconds.

Cells of one shape, such as ``00/00/0000 00:00``, have their digits in the same places. So each shape is
matched once, and its cells are read together.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

#: Room for the longest stamp, with a month's name, nanoseconds and a zone.
CELL_TYPE = "S48"
DAY = 86400.0
#: The seconds in each unit of time.
SECONDS = {
    unit: scale
    for scale, units in {
        1.0: "s sec secs second seconds сек 秒",
        1e-3: "ms msec msecs millis millisec millisecs millisecond milliseconds мс 毫秒 ミリ秒",
        1e-6: "us µs μs usec usecs µsec μsec micros microsec microsecs microsecond microseconds мкс 微秒",
        1e-9: "ns nsec nanos nanosec nanosecs nanosecond nanoseconds",
        60.0: "min mins minute minutes мин 分钟",
        3600.0: "h hr hrs hour hours ч 小时",
        DAY: "d day days",
    }.items()
    for unit in units.split()
}
ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>(?:{'|'.join(_MONTHS)})[a-z]{{0,6}})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_SIGN = r"[^\0-\x7f]{1,3}"  # As in 2024年3月4日.
# The three fields of a date are a, b and c, in the order written. A month's name is always the second.
_DATES = [
    r"(?P<a>0000)(?P<mark>[-/.])(?P<b>00?)(?P=mark)(?P<c>00?)",
    r"(?P<a>00?)(?P<mark>[-/.])(?P<b>00?)(?P=mark)(?P<c>0000)",
    r"(?P<a>00?)(?P<mark>[-/]|\.(?=00))(?P<b>00?)(?P=mark)(?P<c>00)",
    r"(?P<a>0000)(?P<b>00)(?P<c>00)(?=[:T_ ]00)",
    rf"(?P<a>0000){_SIGN}(?P<b>00?){_SIGN}(?P<c>00?){_SIGN}",
    rf"{_WEEKDAY}(?P<a>00?)[-/ ]?{_MONTH}[-/ ]?(?P<c>0000|00)",
    rf"{_WEEKDAY}{_MONTH} (?P<a>00?),? (?P<c>0000)",
]
_ENDING = (
    r"(?:[.,:](?P<fraction>0+))? ?(?:(?P<half>[ap])\.? ?m\.?)? ?"
    r"(?:(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<east>00):?(?P<east_minutes>00)?)?|(?-i:[A-Z]{3,4}))"
)
_CLOCKS = [
    rf"(?P<hour>0{{1,4}}):(?P<minute>00?)(?::(?P<second>00?))?{_ENDING}",
    rf"(?P<hour>00?)[.-](?P<minute>00)[.-](?P<second>00){_ENDING}",
]
_PACKED_CLOCK = rf"(?P<hour>00)(?P<minute>00)(?P<second>00)?{_ENDING}"
_AS_C_PRINTS = rf"{_WEEKDAY}{_MONTH} +(?P<a>00?) {_CLOCKS[0]} (?P<c>0000)"
_STAMPS = [
    *(f"{date}(?:(?:[T_:]|,? +| - ){clock})?" for date in _DATES for clock in (*_CLOCKS, _PACKED_CLOCK)),
    _AS_C_PRINTS,
]
_ZEROS = str.maketrans("123456789", "0" * 9)


@lru_cache(maxsize=1024)
def _match_shape(shape: str, dated: bool) -> re.Match[str] | None:
    if not re.search(r"0[^0]+0", shape):
        return None
    matches = (re.fullmatch(f" *{form} *", shape, re.IGNORECASE) for form in (_STAMPS if dated else _CLOCKS))
    return next(filter(None, matches), None)


def match(cell: str, dated: bool) -> dict[str, str]:
    """Return the shapes of the fields of a date, or of a time of day alone. Nothing if the cell is none."""
    found = _match_shape(cell.translate(_ZEROS), dated) if len(cell) < 48 else None
    return {name: text for name, text in found.groupdict().items() if text} if found else {}


def looks_like_time(cell: str) -> bool:
    return bool(match(cell, dated=False) or match(cell, dated=True))


def possible_orders(date: str) -> list[str]:
    """Return the orders that a date of this shape can have."""
    fields = match(date, dated=True)
    if len(fields["a"]) == 4:
        return ["ymd"]
    if "month" in fields:
        return ["dmy"]
    return list(ORDERS if len(fields["a"]) == len(fields["c"]) == 2 else ORDERS[:2])


def as_cells(texts: Iterable[object]) -> np.ndarray:
    """Return text as the bytes of fixed width that :func:`parse` reads."""
    return np.array([str(text).encode("utf-8", "replace") for text in texts], CELL_TYPE)


def _read_shape(found: re.Match[str], digits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fields = found.groupdict()

    def number(name: str) -> np.ndarray:
        total = np.zeros(len(digits))
        for place in range(*found.span(name)) if fields.get(name) else ():
            total *= 10
            total += digits[:, place]
        return total

    month = _MONTHS.index(fields["month"][:3].lower()) + 1 if fields.get("month") else number("b")
    hour, minute, second = number("hour"), number("minute"), number("second")
    if fields.get("fraction") and not fields["second"]:  # A stopwatch's minutes and seconds, as in 01:02.5.
        hour, minute, second = second, hour, minute
    else:
        minute[minute > 59] = np.nan
    if half := fields.get("half"):
        hour = hour % 12 + 12 * (half in "Pp")
    east = (number("east") * 3600 + number("east_minutes") * 60) * (-1 if fields.get("sign") == "-" else 1)
    fraction = number("fraction") / 10.0 ** len(fields.get("fraction") or "")
    return number("a") * 1e6 + month * 1e4 + number("c"), hour * 3600 + minute * 60 + second - east + fraction


def parse(cells: np.ndarray, dated: bool) -> np.ndarray:
    """Return two rows: each cell's date as the number aabbcccc, and its seconds since midnight, or NaN."""
    codes = np.ascontiguousarray(cells, CELL_TYPE).view(np.uint8).reshape(len(cells), -1)
    # Whole words of eight bytes, without those that no cell reaches.
    words = codes.view(np.uint64)
    codes = words[:, : 1 + sum(bool(word.any()) for word in words.T[1:])].copy().view(np.uint8)
    digits = codes - np.uint8(ord("0"))
    digits *= digits < 10
    shapes = (codes - digits).view(f"S{codes.shape[1]}")[:, 0]
    starts = np.flatnonzero(np.append(True, shapes[1:] != shapes[:-1]))
    distinct, which = np.unique(shapes[starts], return_inverse=True)
    which = np.repeat(which, np.diff(starts, append=len(cells)))
    groups: list[Any] = [slice(None)]
    if len(distinct) > 1:
        groups = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
    parsed = np.full((2, len(cells)), np.nan)
    for shape, rows in zip(distinct.tolist(), groups, strict=True):
        if found := _match_shape(shape.decode("latin_1"), dated):
            parsed[:, rows] = _read_shape(found, digits[rows])
    return parsed


def calendar(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """Return the days since 1970, or NaN where there is no such date. As in POSIX, the year 69 is 1969."""
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))
    valid = (year > 1000) & (year < 3000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("M8[M]")
    days = months.astype("M8[D]").astype(float) + day - 1
    return np.where(valid & (days < (months + 1).astype("M8[D]").astype(float)), days, np.nan)


def days_of(dates: np.ndarray, order: str) -> np.ndarray:
    """Return the days since 1970 of the dates that :func:`parse` gives, read in this order."""
    starts = np.flatnonzero(np.append(True, dates[1:] != dates[:-1]))
    distinct = dates[starts]
    fields = dict(zip(order, (distinct // 1e6, distinct // 1e4 % 100, distinct % 1e4), strict=True))
    return np.repeat(calendar(fields["y"], fields["m"], fields["d"]), np.diff(starts, append=len(dates)))
