"""Which of a table's columns are no signal, and the Recording that the others make."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError, counted, listing
from ...recording import Recording, Source
from ..formats.options import Request
from .clock import Track, best_track, timing
from .headings import Heading
from .kinds import describe_channels
from .split_dates import PART_NAMES, plain_name
from .table import COUNTER, LABEL, TEXT, TIME, Table
from .times import FEWEST_ROWS, find_tracks, rising, stands_out, time_name, unix_scale, words_of

_COUNTS = {"index", "idx", "record", "row", "counter", "seq", "sequence", "frame", "packet", "scan", "sample"}
_COUNTS |= {"samples", "no", "nr", "num", "number", "n", "i", "id", "count", "step", "obs", "line", "unnamed"}
_GROUPS = {"epoch", "trial", "id", "frame"}
_LABELS = {"condition", "label", "labels", "class", "subject", "category", "changepoint"}
# These also name measurements, as in a temperature anomaly, so they need few distinct values.
_VERDICTS = {
    "anomaly",
    "outlier",
    "attack",
    "fault",
    "failure",
    "target",
    "activity",
    "flag",
    "qc",
    "quality",
}
# After the name of another column, these tell of its readings.
_ABOUT_A_READING = {"source", "uncert", "uncertainty"}
_FILLERS = {"is", "id", "code", "type", "number", "normal", "signal", "contact", "data"}
# Tennessee Eastman has 21 faults, and PAMAP2 24 activities.
MOST_CLASSES = 32


class Roles(NamedTuple):
    #: Why each column that is no channel is left out.
    columns: dict[int, str]
    tracks: list[Track]
    #: What keeps the dates from giving a track, if anything.
    fault: str


def _counter_name(heading: Heading, column: int) -> bool:
    unnamed = heading.name in ("#", f"column {column + 1}", "level_0")
    counts = unnamed or not (_COUNTS | _GROUPS).isdisjoint(words_of(heading.name))
    return counts and heading.unit in ("", "RN")


@lru_cache(maxsize=4096)
def _label_name(heading: Heading) -> int:
    """Return 2 for a name that means a label, 1 for one that may, and 0 for any other."""
    words = [word for word in words_of(heading.name) if word not in _FILLERS]
    if heading.unit or not words:
        return 0
    if "".join(words) in _LABELS:
        return 2
    return int(_VERDICTS.issuperset(words) or words[-1] in {"label", "flag", "qc", *_ABOUT_A_READING})


def may_have_role(heading: Heading, column: int) -> bool:
    """Whether the name alone suggests that a column is time, a counter or a label."""
    part = plain_name(heading.name) in PART_NAMES
    return bool(part or time_name(heading) or _label_name(heading) or _counter_name(heading, column))


def _named_role(table: Table, column: int) -> str:
    """Return the role that a column's name suggests, if its values bear that out."""
    heading = table.headings[column]
    name, (values, steps) = heading.name.lower(), table.sample(column)
    if name == "hour" and ((values >= 0) & (values <= 24)).all():
        return TIME
    if name == "year" and rising(steps):
        return "year"
    if time_name(heading) == 2 or not len(steps) or (values % 1).any():
        return ""
    counts = np.mean(steps == 1) >= 0.8 or (name in _GROUPS and (steps >= 0).all())
    if counts and _counter_name(heading, column) and not unix_scale(values[0]):
        return COUNTER
    label, words = _label_name(heading), words_of(heading.name)
    if about := [words[:place] for place, word in enumerate(words) if word in _ABOUT_A_READING]:
        label *= any(words_of(other.name) in about for other in table.headings)
    return LABEL if label == 2 or (label and len(np.unique(values)) <= MOST_CLASSES) else ""


def _counts_rows(table: Table, column: int) -> bool:
    """Whether whole numbers under any name step by one, starting again now and then or not."""
    name, unit = table.headings[column]
    if (
        column not in table.integers
        or unit
        or name.isdigit()
        or unix_scale(table.first_row[table.index[column]])
    ):
        return False
    if table.first_row[table.index[column]] % 1 > 0:
        return False
    steps = table.sample(column)[1]
    return len(steps) >= 2 * FEWEST_ROWS - 1 and np.mean(steps == 1) >= 0.96 and stands_out(table, column)


def find_roles(table: Table, options: Request) -> Roles:
    """Sort a table's columns. Those that the user names as time, or asks for, have no other role."""
    roles, chosen = dict(table.roles), table.choice.columns
    free = [c for c in table.numeric if c not in roles and table.headings[c].name not in options.named]
    for column in free if table.named else ():
        if may_have_role(table.headings[column], column) and (role := _named_role(table, column)):
            roles[column] = role
    # Parts of a date may look like counters, but for their neighbours.
    unsettled = [column for column in free if roles.get(column, TIME) in (TIME, "year")]
    first = unsettled[0] if unsettled else -1
    if first == 0 and not table.named and chosen is None and _counts_rows(table, 0):
        # A count from zero is taken for seconds, unless it starts again or something else gives the rate.
        others = find_tracks(table, options, unsettled[1:])
        if table.rate or others[1] or (table.sample(0)[1] < 0).any():
            roles[unsettled.pop(0)] = COUNTER
    times, tracks, fault = find_tracks(table, options, unsettled)
    roles |= {column: TIME for column in times if column >= 0}
    if chosen == []:
        return Roles({c: role for c, role in roles.items() if role != TIME or c not in free}, [], "")
    if table.rate and not chosen:
        tracks = [
            track
            for track in tracks
            if track.epoch or track.daily or track.pace.sfreq != 1 or table.rate == 1
        ]
    if rest := [column for column in table.numeric if column not in roles]:
        roles |= {
            column: COUNTER
            for column in {rest[0], rest[-1]}
            if column in free and _counts_rows(table, column)
        }
        if rest[0] in free and _repeats_time(table, rest[0], tracks):
            roles[rest[0]] = TIME
    return Roles(roles, tracks, fault)


def _repeats_time(table: Table, column: int, tracks: Sequence[Track]) -> bool:
    """Whether a column without a name gives the dates' time of day once more, as decimal hours."""
    if table.named or not tracks or not (start := tracks[0].start()):
        return False
    hours = table.numbers.read(0, min(table.numbers.shape[0], 256))[:, table.index[column]]
    seconds = tracks[0].read(0, len(hours)) * tracks[0].scale
    expected = ((seconds - seconds[0]) / 3600 + start.hour + start.minute / 60 + start.second / 3600) % 24
    return len(hours) >= FEWEST_ROWS and np.ptp(hours) > 0 and np.allclose(hours, expected, atol=0.01)


def channel_columns(table: Table, roles: Roles) -> list[int]:
    if columns := [column for column in table.numeric if column not in roles.columns]:
        return columns
    found = listing(f"{table.headings[column].name} ({why})" for column, why in sorted(roles.columns.items()))
    raise InputError(
        f"It has no column of measurements, only {found}. A table needs one column of numbers per channel."
    )


def to_recording(table: Table, roles: Roles, source: Source, sfreq: float | None) -> Recording:
    """Return the Recording whose samples are ``source``: the table's channels, in their order."""
    headings = [table.headings[column] for column in channel_columns(table, roles)]
    names = tuple(heading.name for heading in headings)
    kinds, units = describe_channels(headings, source)
    time = timing(roles.tracks, sfreq, table.rate)
    left_out = {table.headings[column].name: why for column, why in sorted(roles.columns.items())}
    told = [counted(len(names), "channel")]
    if roles.tracks:
        track = best_track(roles.tracks)
        unit = {1: ", in s", 1e-3: ", in ms", 1e-6: ", in µs"}.get(track.scale, "")
        told.append(f"time column: {track.name}{'' if track.epoch or track.daily else unit}")
    elif unread := [name for name, why in left_out.items() if why == TEXT and time_name(Heading(name))]:
        told.append(f"{unread[0]} is not read as time without its format (time=, --time)")
    rate = time["sfreq"]
    told.append("no rate" if not rate else f"{rate:,.8g} Hz" if rate >= 1 else f"a row every {1 / rate:g} s")
    if others := [f"{name} ({why})" for name, why in left_out.items() if why in (COUNTER, LABEL)]:
        told.append(f"left out {listing(others, 4)}")
    return Recording(
        source,
        names if table.named else None,
        kinds,
        units,
        left_out=left_out,
        read_as="; ".join(told),
        **time,
    )
