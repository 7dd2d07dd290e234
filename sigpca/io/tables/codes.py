"""Missing-value codes: those the user names, and those that a table seems to use."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...base.errors import InputError, counted, listing
from ...recording import ArraySource, Recording, Source
from ...recording.source import floating

# A code lies this many standard deviations beyond a column's other values. Sensor data seldom leaves a
# gap of even one; AirQualityUCI's −200 lies beyond this in seven of its thirteen columns.
FAR = 3
# A high number that is no row of nines may be a set point or a rail, so it must lie much further out.
FAR_IF_PLAIN = 30
# A column with fewer other values than this is a switch or a train of pulses, whose extremes are data.
FEWEST_LEVELS = 6
_CUSTOMARY = re.compile(r"-9{2,}0+|-?([6-9]?9{3,}(\.9+)?|9+\.9+|3276[78]|65535|214748364[78]|.*e\+[2-9]\d+)")


def given_codes(missing: Any) -> tuple[float, ...] | None:
    """Return the codes in a ``missing=`` option. None, unlike an empty list, means that it was not given."""
    if missing is None:
        return None
    items = [str(item).replace("−", "-").lower() for item in np.ravel(np.array(missing, object))]
    # Words are gaps whether they are named or not.
    numbers = [item for item in items if re.search(r"\d", item)]
    if items and not numbers and "none" not in items:
        return None
    try:
        return tuple(map(float, numbers))
    except ValueError:
        raise InputError(f"missing (--missing) takes numbers, such as -9999, not {missing!r}.") from None


def extremes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Return each column's least value, greatest value and count of numbers, as three rows."""
    found: list[tuple[Any, Any, Any]] = []
    for values in columns:
        if (low := values.min()) == low:
            found.append((low, values.max(), len(values)))
        else:
            found.append((np.fmin.reduce(values), np.fmax.reduce(values), np.count_nonzero(values == values)))
    return np.array(found, float).T


def merge_extremes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array([np.fmin(a[0], b[0]), np.fmax(a[1], b[1]), a[2] + b[2]])


def _outlying(
    source: Source, columns: np.ndarray, code: float, far: float, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return how often the code occurs in each column, and whether it lies far from the other values."""
    hits, count, total, squares, levels = np.zeros((5, len(columns)))
    nearest, centre = np.full(len(columns), np.inf), np.full(len(columns), np.nan)
    with np.errstate(all="ignore"):
        for _, block in source.blocks([(0, source.shape[0])], "Checking"):
            values = block[:, columns]
            hits += (values == code).sum(axis=0)
            values = np.where(values == code, np.nan, values)
            nearest = np.fmin(nearest, np.fmin.reduce(np.abs(values - code), axis=0))
            centre = np.where(np.isnan(centre), np.fmin.reduce(values, axis=0), centre)
            for column in np.flatnonzero(levels < fewest):
                distinct = np.unique(values[:, column])
                levels[column] = max(levels[column], np.isfinite(distinct).sum())
            values -= centre
            count += np.isfinite(values).sum(axis=0)
            total, squares = total + np.nansum(values, axis=0), squares + np.nansum(values**2, axis=0)
        deviation = np.sqrt(squares / count - (total / count) ** 2)
    return hits, (levels >= fewest) & (nearest > far * deviation)


def _suspects(ends: np.ndarray) -> list[tuple[float, bool]]:
    """Return the columns' extremes that may be codes, each with whether it is a customary one.

    Any other must be a whole number that several columns share. Each costs a pass, so only a few are taken.
    """
    values, counts = np.unique(ends[np.isfinite(ends) & (ends != 0)], return_counts=True)
    ranked = []
    for code, count in zip(values.tolist(), counts.tolist(), strict=True):
        customary = abs(code) > 99 and bool(_CUSTOMARY.fullmatch(f"{code:.12g}"))
        if customary or (count > 1 and code % 1 == 0):
            ranked.append((customary, count, code))
    return [(code, customary) for customary, _, code in sorted(ranked, reverse=True)[:4]]


def without_codes(recording: Recording, codes: Sequence[float] | None) -> Recording:
    """Put gaps for the codes in a recording that is in memory, and stop at any that were not named."""
    data = recording.source.load()
    if codes:
        data = np.where(np.isin(data, np.array(codes, floating(data.dtype))), np.nan, data)
    recording = recording.replace(source=ArraySource(data), wrapped=False)
    refuse_codes(recording, extremes(data.T), codes)
    return recording


def refuse_codes(recording: Recording, ends: np.ndarray, known: Sequence[float] | None) -> None:
    """Stop at a value that recurs far outside the columns' others. ``ends`` comes from :func:`extremes`."""
    if known is not None and not known:
        return
    source, names, picks = recording.source, recording.channels, recording.picks
    ends = ends[:2, picks]
    found = {}
    for code, customary in _suspects(ends):
        columns = picks[(ends == code).any(axis=0)]
        distance = FAR if customary or code < 0 else FAR_IF_PLAIN
        hits, far = _outlying(source, columns, code, distance, 2 if customary else FEWEST_LEVELS)
        if far.any() if customary else far.sum() >= 2 and hits[far].sum() >= 3:
            found[code] = (int(hits.sum()), columns[far])
    if found:
        code, (count, columns) = next(iter(found.items()))
        codes = [f"{value:.17g}" if value % 1 == 0 else repr(value) for value in (*(known or ()), *found)]
        keyword = codes[0] if len(codes) == 1 else f"[{', '.join(codes)}]"
        flags = " ".join(f"--missing {value}" for value in codes)
        raise InputError(
            f"The value {code:g} occurs {counted(count, 'time')}, far outside the other values of "
            f"{listing(names[column] for column in columns)}, so it looks like a code for a missing reading. "
            f"To read it as a gap, pass missing={keyword} ({flags})."
            + ("" if known else " If it is data, pass missing=[] (--missing none).")
        )
