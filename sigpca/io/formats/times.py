"""The variable that tells the time in a file of named arrays, with its unit as in the CF conventions."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

from ...base.errors import InputError, listing
from ...recording import ArraySource, Recording
from ..tables.dates import SECONDS
from .options import Request
from .variables import Variable, leaf, plain, text_of

_NAMES = re.compile(r"(coord)?(t|times?|timestamps?|datetime|sec|seconds|(t|time)([nmu]?s|m?sec|seconds))")
# The unit in "time_ms", "Time (s)" or "seconds".
_UNIT_IN_NAME = re.compile(r"(?:[_ (\[]([a-zµ]+)[)\]]?|(m?sec|(?:milli|micro|nano)?seconds))$")
_REAL_CALENDARS = ("", "standard", "gregorian", "proleptic_gregorian")
# Times without a unit are seconds if their step is under this. As milliseconds they would be over 10 kHz.
SECONDS_STEP = 0.1
# MATLAB's serial dates from 1900 to 2100. They are in days, and their steps are as small.
_SERIAL_DATES = (693_962, 767_011)


def _seconds_in(unit: str) -> float | None:
    return SECONDS.get(unit.strip().lower())


def is_named_time(variables: Mapping[str, Variable], name: str) -> bool:
    """Say whether a variable's name, type or unit is that of a time."""
    dates = name in variables and variables[name].dtype.kind == "M"
    return dates or bool(_NAMES.fullmatch(plain(name))) or " since " in text_of(variables, name, "units")


def find(variables: Mapping[str, Variable], near: Iterable[str], request: Request) -> list[str]:
    """Return those of the variables ``near`` that tell the time, or the one that the user names."""
    vectors = [name for name in near if variables[name].is_vector and variables[name].dtype.kind in "fiuM"]
    if request.time is None:
        # A T that rises and falls is a temperature.
        return [
            name
            for name in vectors
            if is_named_time(variables, name) and (plain(name) != "t" or _rises(variables[name]))
        ]
    if request.time == "none":
        return []
    if found := [name for name in vectors if request.time in (name, leaf(name), name.replace("/", "."))]:
        return found[:1]
    raise InputError(f"time= (--time) must be 'none' or one of {listing(vectors, 20)}, not {request.time!r}.")


def _rises(variable: Variable) -> bool:
    values = np.ravel(variable.load())
    return bool((values[1:] >= values[:-1]).all())


def apply(
    recording: Recording, variables: Mapping[str, Variable], names: Iterable[str], request: Request
) -> Recording:
    """Give a recording the first of these times that fits it and whose unit is known."""
    fitting = [name for name in names if variables[name].size == recording.shape[0]]
    if request.time not in (None, "none") and not fitting:
        raise InputError(f"{request.time} cannot be the time: the signal has {recording.shape[0]:,} samples.")
    recording = recording.replace(
        left_out={**recording.left_out, **dict.fromkeys(map(leaf, fitting), "time")}
    )
    for name in fitting:
        values = np.ravel(variables[name].load())
        flag = variables.get(f"{name}@is_datetime64")
        if values.dtype.kind == "M" or (flag and flag.load()):
            values, unit = values.astype("M8[ns]").astype(np.int64), "ns since 1970-01-01"
        else:
            unit = _unit(variables, name, values, request, guess=not (recording.sfreq or request.sfreq))
        unit, _, epoch = unit.partition(" since ")
        if size := _seconds_in(unit):
            if epoch and text_of(variables, name, "calendar").lower() in _REAL_CALENDARS:
                recording = recording.replace(start=_moment(epoch, float(values[0]) * size))
            # Before they are floats, since counts of nanoseconds have more digits than those.
            values = values - values[0] if epoch else values
            notes = (*recording.notes, f"The variable {name} is the time, in {unit}.")
            return with_seconds(recording.replace(notes=notes), name, values.astype(float) * size)
    if fitting and not (recording.sfreq or request.sfreq):
        note = f"The unit of {fitting[0]} is not known. Give it as in --units {leaf(fitting[0])}=ms."
        return recording.replace(notes=(*recording.notes, note))
    return recording


def _unit(
    variables: Mapping[str, Variable], name: str, values: np.ndarray, request: Request, guess: bool
) -> str:
    given = request.units.get(leaf(name)) if isinstance(request.units, Mapping) else None
    if given is not None and not _seconds_in(str(given).partition(" since ")[0]):
        raise InputError(f"{given!r} is not a unit of time. Use ns, us, ms, s, min, h or days.")
    if stated := given or text_of(variables, name, "units", "unit"):
        return stated
    if (found := _UNIT_IN_NAME.search(leaf(name).lower())) and _seconds_in(found[1] or found[2]):
        return found[1] or found[2]
    serial = _SERIAL_DATES[0] < values[0] < _SERIAL_DATES[1]
    small = 0 < values[1] - values[0] < SECONDS_STEP
    return "seconds" if guess and small and not serial else ""


def _moment(epoch: str, seconds: float) -> datetime | None:
    """Return the time this long after a date, which is in UTC unless it says otherwise."""
    import pandas as pd

    try:
        stamp = pd.Timestamp(epoch).to_pydatetime(warn=False)
        # Before the Gregorian calendar, CF counts Julian days.
        if stamp.year <= 1582:
            return None
        return stamp.replace(tzinfo=stamp.tzinfo or UTC) + timedelta(seconds=seconds)
    except (ValueError, OverflowError):
        return None


def with_seconds(recording: Recording, name: str, seconds: np.ndarray) -> Recording:
    """Give a recording the rate and the breaks that these times have."""
    # The rules for a table's time column. They bring pandas, which other array files can do without.
    from ..tables.clock import Track, timing

    time = timing([Track(name, ArraySource(seconds[:, None]))], recording.sfreq)
    return recording.replace(**time | {"start": recording.start, "notes": recording.notes + time["notes"]})
