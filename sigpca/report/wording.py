"""Numbers and lists as a paper gives them, for one recording or for many."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

#: A result's summary values together with what ``facts_of`` adds.
Facts = Mapping[str, Any]


def number(value: float) -> str:
    return (
        f"{value:,.0f}" if value >= 1000 or value == round(value) else f"{value:.{4 if value >= 100 else 3}g}"
    )


def joined(items: Iterable[str]) -> str:
    """Return "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def between(values: Iterable[float]) -> str:
    """Return "19 to 64", or the one value."""
    values = list(values)
    return " to ".join(dict.fromkeys([number(min(values)), number(max(values))]))


def amount(values: Sequence[float], unit: str = "") -> str:
    """Return one recording's value, or the median and the range of many."""
    if len(values) == 1:
        return f"{number(values[0])}{unit}"
    if min(values) == max(values):
        return f"{number(values[0])}{unit} in each recording"
    return f"median {number(median(values))}{unit} per recording, range {between(values)}{unit}"


def among(found: Sequence[object]) -> str:
    """Return " in 3 of 12 recordings", or nothing if it holds of all."""
    count = sum(map(bool, found))
    return "" if count == len(found) else f" in {count:,} of {len(found):,} recordings"
