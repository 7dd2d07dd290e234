"""Find a table's layout from its first lines: the separator, the header, and where the data starts."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from ...base.errors import InputError, counted
from .cells import is_gap, is_value
from .dates import looks_like_time
from .header import Header, find_header, is_numbering
from .marks import REMARKS
from .rows import SPACES, Row, split_row, split_rows, whole_rows

SEPARATORS = ("\t", ";", "|", ",")
#: Lines searched for the first row of data.
HEAD_LINES = 1200
# Rows and columns that decide the separator, and the cells that decide how each column is spelt.
PROBE_ROWS, PROBE_COLUMNS, SAMPLE_CELLS = 16, 32, 3000
# Ten times the channels of a long fibre-optic array.
MOST_COLUMNS = 100_000
# In a line of a table stored one channel to a line.
MOST_CELLS = 1_000_000
# What a cut at the wrong separator leaves of "1, 2" or of "1,5 123,5".
_MISCUT = re.compile(r".*,|\d+ \d+")
STARTS_WITH_FIGURE = re.compile(r'[\s",;|]*[-+.]?\d')
_NAMES = re.compile(r'(?:[^\W\d]|,)[^"\t;|]*')
# Numbers with decimal points, and dates that begin with their year.
_PLAIN_VALUES = re.compile(r"(?:(?:\d{4}-[-\d:T ]++|-?\d++)(?:\.\d++)?+[-+\deEZ:]*+(?:,|$))++")
_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\bs(?:rate|freq)|\bfs)"
    r"\W{0,3}(?P<before>k?hz)?[\s\"\]):=,;]+"
    r"(?P<rate>\d+(?:[.,]\d+)?)\s*(?P<after>[a-zµ/]*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    separator: str
    #: The cells in a row of data, the fewest that one may have, and the most that may be filled.
    #: They differ where rows end in separators.
    width: int
    needed: int
    used: int
    #: Every row above the data, and the header among them.
    head: tuple[Row, ...]
    header: Header | None
    #: The first rows of data, each ``width`` cells long.
    sample: tuple[Row, ...]
    #: The line at which the data starts, counted from 0.
    start: int
    #: False where rows of data start with a comment marker, as "#1" does.
    comments: bool = True
    #: The rest is what a dialect states: the decimal mark, its name, the rate and the first row's time.
    decimal: str = ""
    dialect: str = ""
    rate: float | None = None
    begun: datetime | None = None
    #: The columns that are no channels, and the one of them that gives the times.
    roles: Mapping[int, str] = field(default_factory=dict)
    clock: int | None = None
    #: A pattern for the lines of a header that recurs, and how those begin that must not change.
    settings: str = ""
    fixed: tuple[str, ...] = ()
    #: A pattern for the rows that tell of an event and are no samples. Its group is the event's label.
    events: str = ""
    #: Gives the breaks, from those lines and the row that each stands before.
    breaks: Callable[["Layout", Sequence[tuple[int, str]]], list[int]] | None = None
    #: Rewrites the rows' text before it is parsed.
    mend: Callable[[bytes], bytes] | None = None

    @property
    def own_header(self) -> bool:
        """Whether the names come from an instrument's header, rather than from a row of the table."""
        return self.header is not None and not self.header.rows

    @property
    def stated_rate(self) -> float | None:
        """The sample rate that a line above the header gives."""
        for row in self.head[: self.header.rows[0]] if self.header and self.header.rows else self.head:
            if (found := _RATE.search(row.text[:400])) and found["after"].lower() in ("", "hz", "khz", "sps"):
                rate, kilo = found["rate"], "k" in f"{found['before']}{found['after']}".lower()
                if not re.fullmatch(r"\d+,\d{3}", rate):
                    return float(rate.replace(",", ".")) * (1000 if kilo else 1) or None
        return None


def _score(lines: Sequence[str], separator: str) -> tuple[int, float, int]:
    """Return the count and share of values in the rows of the width that holds most, and that width."""
    values, cells = Counter[int](), Counter[int]()
    for line in lines:
        row = split_row(line, separator)
        filled = [cell for cell in row.filled[:PROBE_COLUMNS] if not is_gap(cell)]
        values[len(row.cells)] += sum(is_value(cell) and not _MISCUT.fullmatch(cell) for cell in filled)
        cells[len(row.cells)] += len(filled)
    width = max(values, key=values.__getitem__)
    return values[width], values[width] / max(cells[width], 1), width


def _find_separator(probe: Sequence[str]) -> tuple[str, int] | None:
    """Return the separator that gives the most values, and the width of a row."""
    scores = {mark: _score(probe, mark) for mark in SEPARATORS if any(mark in line for line in probe)}
    scores = {mark: score for mark, score in scores.items() if score[0] and score[2] > 1}
    best = max(scores, key=lambda mark: scores[mark][0], default=None)
    count, share, width = scores[best] if best else (0, 0.0, 0)
    if best == "\t" and share == 1:
        # Tabs that pad columns into line come in uneven numbers.
        padded = len({line.count("\t") for line in probe}) > 1 == len({len(line.split()) for line in probe})
        return (
            (SPACES, len(probe[0].split())) if padded and _score(probe, SPACES)[2] != width else (best, width)
        )
    if best and share == 1:
        return best, width
    spaced, spaced_share, spaced_width = _score(probe, SPACES)
    if best and not (spaced >= count and (spaced_share == 1 or (best == "," and spaced_share > share))):
        return best, width
    # Splitting a single column at spaces would cut its text apart.
    return (SPACES if spaced_width > 1 else ",", spaced_width) if spaced else None


def _first_data_row(rows: Sequence[Row], probe: Sequence[Row], width: int) -> int | None:
    def holds_values(column: int) -> bool:
        cells = [row.cells[column] for row in probe if not is_gap(row.cells[column])]
        return bool(cells) and 2 * sum(map(is_value, cells)) >= len(cells)

    columns = list(islice(filter(holds_values, range(width)), 8))
    needed = max((_filled_width(row.cells) for row in probe), default=0)

    def is_data(row: Row) -> bool:
        if row.marker or len(row.cells) < needed or any(row.cells[width:]):
            return False
        cells = [row.cells[column] for column in columns if not is_gap(row.cells[column])]
        return bool(cells) and is_value(cells[0])

    def is_names(row: Row) -> bool:
        names = {cell for cell in row.filled if not is_gap(cell)}
        return not row.marker and len(names) >= max(len(columns), 2) and not any(map(is_value, names))

    first = next((index for index, row in enumerate(rows) if is_data(row)), None)
    if first is not None and not any(is_names(row) and len(row.cells) >= needed for row in rows[:first]):
        # Numbers above the only row of names, such as a date padded with separators, are part of the title.
        for index, row in enumerate(rows[first : first + 8], first):
            if (
                is_names(row)
                and len(row.cells) >= needed
                and not all(r.cells[0] and len(r.filled) >= needed for r in rows[first:index])
            ):
                return next((i for i in range(index, len(rows)) if is_data(rows[i])), first)
    return first


def wrong_width(line: int, found: int, width: int) -> InputError:
    return InputError(
        f"Line {line + 1:,} has {counted(found, 'cell')} where the table has {width:,}. "
        + (
            "If the file was cut short, remove that line; otherwise add an empty cell for each absent value."
            if found < width
            else "Remove the extra cells, or put quotes around a cell that holds the separator."
        )
    )


def find_layout(lines: Sequence[str], separator: str | None = None) -> Layout:
    """Return the layout of the table that starts with these lines.

    Examples
    --------
    >>> layout = find_layout(["Logger 7", "time;a", "s;V", "0;1,5", "1;2,5"])
    >>> layout.separator, layout.header.labels, layout.header.units, layout.start
    (';', ['time', 'a'], ['s', 'V'], 3)
    """
    if not separator and (layout := _plain_csv(lines)):
        return layout
    if lines and (hint := re.fullmatch(r'"?sep=([,;|:\t ])"?\s*', lines[0])):
        separator = hint[1]
    if max(map(max(lines, key=len, default="").count, SEPARATORS)) > MOST_CELLS:
        raise InputError(f"It has a line of over {MOST_CELLS:,} cells. Save it with one sample to a line.")
    records = list(whole_rows(lines)) if '"' in "".join(lines) else lines
    # Where rows start with figures, a legend or a copyright below them is no part of the table.
    figures = list(map(bool, map(STARTS_WITH_FIGURE.match, records[-200:])))
    if 3 * sum(figures) > len(figures):
        records = records[: len(records) - figures[::-1].index(True)]
    for comments in (True, False):
        # The last lines are the furthest from titles and headers.
        recent = (line for line in reversed(records) if re.search(r"\d", line))
        tail = list(
            islice((line for line in recent if not comments or line.lstrip()[0] not in "#%"), PROBE_ROWS)
        )
        found = tail and ((separator, _score(tail, separator)[2]) if separator else _find_separator(tail))
        if found and (layout := _arrange(lines, tail, *found, comments)):
            return layout
    where = f" in its first {len(lines):,} lines" if len(lines) >= HEAD_LINES else ""
    raise InputError(
        f"It has no rows of numbers{where}. "
        "A table needs one row per sample, with cells separated by commas, semicolons, tabs or spaces. "
        "If it is flat binary, give dtype= and n_channels= (--dtype, --n-channels)."
    )


def _plain_csv(lines: Sequence[str]) -> Layout | None:
    """Return the layout of the usual table, which needs no search: names, then full rows of plain values."""
    if len(lines) <= PROBE_ROWS or not 0 < (commas := lines[0].count(",")) < MOST_COLUMNS:
        return None
    if not _NAMES.fullmatch(lines[0]):
        return None
    probe = [*lines[1:PROBE_ROWS], *lines[-PROBE_ROWS:]]
    if any(line.count(",") != commas for line in probe) or not _PLAIN_VALUES.fullmatch(",".join(probe)):
        return None
    names, *sample = split_rows(lines[:PROBE_ROWS], ",")
    width = len(names.cells)
    if any(map(is_value, names.cells)) or not (header := find_header([names], width, width, ",")[0]):
        return None
    decimal = "." if "." in probe[0] else ""
    return Layout(",", width, width, width, (names,), header, tuple(sample), 1, decimal=decimal)


def _filled_width(cells: Sequence[str]) -> int:
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1]), 0)


def _arrange(
    lines: Sequence[str], tail: Sequence[str], separator: str, width: int, comments: bool
) -> Layout | None:
    probe = [row for line in tail if len((row := split_row(line, separator)).cells) == width]
    most = max(min(SAMPLE_CELLS // width, 200), 8)
    pending = split_rows(lines, separator, comments)
    rows: list[Row] = []
    first = None
    # Most tables start within a few lines, and splitting wide rows is the main cost here.
    while first is None and (more := list(islice(pending, most + len(rows)))):
        rows += more
        first = _first_data_row(rows, probe, width)
    if first is None:
        return None
    rows += islice(pending, max(first + most - len(rows), 0))
    below = [row for row in rows[first + 1 :] if row.filled and not row.marker]
    numbered = is_numbering(rows[first], below) and not find_header(rows[:first], width, 1, separator)[0]
    first += numbered
    sample = [
        row for row in rows[first:] if row.filled and not row.marker and len(row.cells) == width
    ] or probe
    needed = used = max(_filled_width(row.cells) for row in [*sample, *probe])
    above = rows[:first]
    if any(len(row.cells) == width + 1 and REMARKS.fullmatch(row.cells[-1]) for row in above):
        # Mind Monitor names a column for remarks, and gives it a cell only in rows that have one.
        width = used = width + 1
        sample = [row._replace(cells=[*row.cells, ""]) for row in sample]
    elif (
        above
        and separator == SPACES
        and len(above[-1].cells) == width - 1
        and all(map(looks_like_time, sample[0].cells[:2]))
    ):
        # One name for a date and the time after it.
        above[-1] = above[-1]._replace(cells=["", *above[-1].cells])
    header, start = find_header(above, width, used, separator, numbered)
    if header:
        named = _filled_width(header.labels)
        needed, used = max(needed, named * (used == needed)), max(used, named)
    elif (
        separator == ","
        and start
        and len(rows[start - 1].cells) == 1 == len(rows[start - 1].filled)
        and not rows[start - 1].marker
        and _one_column(sample)
    ):
        return _arrange(lines, tail, ";", 1, comments)
    elif len(sample) == 1 and not all(map(is_value, sample[0].filled)):
        return None  # A header without rows, in whose names there are numbers.
    else:
        used = width
        if start:
            _refuse_misfit(rows[start - 1], rows[start], separator)
    return Layout(
        separator,
        width,
        needed,
        used,
        tuple(above[:start]),
        header,
        tuple(sample),
        rows[start].line,
        comments,
    )


def _refuse_misfit(above: Row, first: Row, separator: str) -> None:
    """Refuse names or numbers just above the data that do not fit it: as a title they would hide a fault."""
    if above.marker or len(above.filled) < 2 or re.search("[:=]", above.text):
        return
    values = list(map(is_value, above.filled))
    if all(values):
        raise wrong_width(above.line, len(above.cells), len(first.cells))
    if separator != SPACES and ", " not in above.text and not any(values):
        raise wrong_width(first.line, len(first.cells), len(above.cells))


def _one_column(sample: Sequence[Row]) -> bool:
    """Whether rows under a single name are one column with decimal commas."""
    return all(re.fullmatch(r"-?\d+,\d+", row.text.strip()) for row in sample)
