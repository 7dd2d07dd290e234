"""A text table as a Recording."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ...base.errors import InputError, counted, listing
from ...recording import Recording
from . import marks
from .body import Body, Pieces
from .cells import BadCell, is_gap, is_signal
from .clock import Track, timing
from .codes import extremes, merge_extremes, refuse_codes
from .decoding import Text, decode_lines, printable
from .headings import Heading, find_headings
from .kinds import find_kinds
from .layout import HEAD_LINES, MOST_COLUMNS, PROBE_ROWS, Layout, find_layout
from .origin import Dialect, TextOrigin
from .parsing import Parser
from .roles import COUNTER, EMPTY, TEXT, TIME, find_roles, with_hours
from .store import TextStore

# Text parsed by one thread at a time: its tokens stay in the cache, and pandas' set-up is a few percent.
PIECE_BYTES = 2**22
# pandas spends as long on setting up a column as on parsing a hundred of its cells.
PIECE_BYTES_PER_COLUMN, LARGEST_PIECE = 2**12, 2**23
HEAD_BYTES = 2**17


def read_head(text: Text, separator: str | None) -> tuple[Layout, bytes]:
    """Return the layout, and the rows of data that were read to find it."""
    head = text.read(HEAD_BYTES)
    while head.count(b"\n") < 2 * PROBE_ROWS and len(head) < LARGEST_PIECE and (more := text.read(len(head))):
        head += more
    lines = head.splitlines(keepends=True)
    try:
        layout = find_layout(decode_lines(b"".join(lines[:HEAD_LINES])), separator)
    except BadCell as error:
        raise InputError(f"On line {error.args[0] + 1:,}, {error.args[1]}. Close or remove it.") from None
    return layout, b"".join(lines[layout.start :])


def read_rows(
    text: Text,
    layout: Layout,
    head: bytes,
    size: int,
    suffix: str,
    sfreq: float | None,
    codes: Sequence[float] | None,
) -> Recording:
    """Read the table whose first rows are ``head``. ``size`` is the file's, for the progress bar."""
    if layout.width > MOST_COLUMNS:
        raise InputError(
            f"It has {layout.width:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "If each row is a channel, pass time_axis=1 (--time-axis 1)."
        )
    try:
        parser = Parser(layout)
    except BadCell as error:
        raise InputError(
            f"{error.args[1]}, and no other cell settles which. "
            "Save it with decimal points and no thousands marks."
        ) from None
    if not parser.numeric:
        raise _no_channels({})
    step = min(max(PIECE_BYTES, PIECE_BYTES_PER_COLUMN * layout.width), LARGEST_PIECE)
    pieces = filter(None, chain([head], text.pieces(step)))
    # With a little to spare, the rows go straight into their final array.
    expected_rows = int(1.05 * (head.count(b"\n") + 1) * size / max(len(head), 1))
    body = Body(parser, Pieces(pieces, 1 + len(range(HEAD_BYTES, size, step))), expected_rows)
    dialect = Dialect(layout.separator, parser.decimal, text.newline, text.encoding, suffix)
    return _assemble(body, dialect, sfreq, codes)


def _no_channels(left_out: dict[str, str]) -> InputError:
    found = (
        f" It has only {listing(f'{name} ({why})' for name, why in left_out.items())}." if left_out else ""
    )
    return InputError(
        f"It has no column of measurements.{found} A table needs one column of numbers per channel."
    )


def _headings(parser: Parser) -> list[Heading]:
    header, width = parser.layout.header, parser.layout.width
    headings = find_headings(header.labels, header.units) if header else find_headings([""] * width)
    # The OpenBCI GUI writes microvolts and does not say so.
    openbci = any("OpenBCI" in row.text for row in parser.layout.head[:2])
    for column, spelling in parser.spellings.items():
        name, unit = headings[column]
        if not unit and (spelling.unit or openbci):
            headings[column] = Heading(name, "µV" if openbci and name.startswith("EXG") else spelling.unit)
    return headings


def _tracks(body: Body, names: Sequence[str], numeric: list[Track], sfreq: float | None) -> list[Track]:
    """Put the date and time columns among the numeric time columns, best first."""
    try:
        if body.date_fault:
            raise InputError(body.date_fault)
        stamps = body.stamps.track(names)
    except InputError as error:
        if sfreq or (numeric and not body.stamps.dated):
            return numeric
        raise InputError(
            f"{error} Write all dates as 2024-03-04, or pass sfreq= (--sfreq) to carry them through unread."
        ) from None
    return numeric if stamps is None else with_hours(stamps, numeric)


def _live(body: Body, roles: Mapping[int, str]) -> np.ndarray:
    """Return where the columns that have no other role stand among the columns of numbers."""
    return np.flatnonzero([column not in roles for column in body.parser.numeric])


def _sort_columns(
    body: Body, headings: list[Heading], sfreq: float | None
) -> tuple[dict[int, str], dict[str, Any]]:
    """Return the roles of the columns that are no channels, and the Recording's fields on time."""
    parser, layout = body.parser, body.parser.layout
    roles = dict.fromkeys(parser.text, TEXT) | dict.fromkeys(body.stamps.time_columns, TIME)
    for (column, words), count in zip(parser.words.items(), body.ends[2], strict=True):
        if not is_signal(int(count), body.numbers.rows, words):
            roles[column] = EMPTY if column not in parser.wordy and all(map(is_gap, words)) else TEXT
    live = _live(body, roles)
    tracks: list[Track] = []
    if len(live) and (layout.header or not body.stamps.columns):
        places = [parser.numeric[index] for index in live]
        found, tracks = find_roles(
            headings if layout.header else None, body.numbers.source(live), places, parser.integers
        )
        roles |= found
    tracks = _tracks(body, [heading.name for heading in headings], tracks, sfreq)
    return roles, timing(tracks, sfreq, layout.stated_rate)


def _assemble(
    body: Body, dialect: Dialect, sfreq: float | None, missing: Sequence[float] | None
) -> Recording:
    parser, rows, codes = body.parser, body.numbers.rows, tuple(missing or ())
    if not rows:
        raise _no_channels({})
    headings = _headings(parser)
    roles, time = _sort_columns(body, headings, sfreq)
    live = _live(body, roles)
    if codes and len(live):
        source = body.numbers.source(live, codes)
        body.ends[:, live] = source.reduce(lambda block: extremes(block.T), merge_extremes, [(0, rows)])
        roles |= {parser.numeric[index]: EMPTY for index in live if not body.ends[2, index]}
        live = _live(body, roles)
    left_out = {headings[column].name: roles[column] for column in sorted(roles)}
    if not len(live):
        raise _no_channels(left_out)
    places, ends = [parser.numeric[index] for index in live], body.ends[:, live]
    names, units = zip(*(headings[place] for place in places), strict=True)
    # A bare array is written under the names 1, 2, 3, and comes back bare.
    named = parser.layout.header and names != tuple(map(str, range(1, len(names) + 1)))
    words = set().union(*(parser.words[place] for place in places))
    time["notes"] = (*_layout_notes(body, dialect), *time["notes"], *_gap_notes(rows - ends[2], words, codes))
    recording = Recording(
        body.numbers.source(live, codes),
        names if named else None,
        find_kinds([headings[place] for place in places]) if named else None,
        units if any(units) else None,
        left_out=left_out,
        **time,
    )
    if missing is None or codes:
        refuse_codes(recording.source, recording.channels, recording.picks, ends, codes)
    gappy = (place for place, count in zip(places, ends[2], strict=True) if count < rows)
    worded = frozenset(place for place in gappy if codes or parser.words[place])
    for place, name in zip(places, recording.channels, strict=True):
        headings[place] = headings[place]._replace(name=name)
    if not parser.layout.header:
        # In a DataFrame or a workbook, only its name keeps such a column from becoming a channel.
        for place in (place for place, role in roles.items() if role in (TIME, COUNTER)):
            headings[place] = Heading("time" if roles[place] == TIME else "index")
    origin = TextOrigin(
        dialect=dialect,
        layout=parser.layout,
        headings=headings,
        channels=dict(zip(recording.channels, places, strict=True)),
        numbers={c: spelling for c, spelling in parser.spellings.items() if roles.get(c, TEXT) != TEXT},
        text=body.text if roles or worded else TextStore(),
        starts=body.starts,
        comments=body.comments,
        worded=worded,
        codes=codes,
        dressed=frozenset(place for place in places if parser.spellings[place].unit),
    )
    if left_out.get(marks.LABEL) == TEXT:
        column = [heading.name for heading in headings].index(marks.LABEL)
        pieces = (origin.cells(*span, [column])[column] for span in pairwise(body.starts))
        recording = marks.from_cells(recording, chain.from_iterable(pieces))
    return recording.replace(origin=origin)


def _layout_notes(body: Body, dialect: Dialect) -> Iterator[str]:
    layout = body.parser.layout
    if not dialect.encoding.startswith("utf"):
        yield "The text is read as Western European. If names look wrong, save the file as UTF-8."
    above = sum(bool(row.filled) for row in layout.head) - (len(layout.header.rows) if layout.header else 0)
    if above:
        yield f"{counted(above, 'line')} of titles or comments above the table."
    if layout.header is None:
        yield "The table has no header, so its channels are numbered."
    if body.parser.decimal == ",":
        yield "Commas in numbers are read as decimal marks."
    if body.set_aside:
        yield f"Not read as data: {listing(counted(count, kind) for kind, count in body.set_aside.items())}."


def _gap_notes(gaps: np.ndarray, words: set[str], codes: Sequence[float]) -> Iterator[str]:
    if gaps.any():
        causes = [f'"{printable(word.strip()[:20])}"' for word in sorted(words)] + [
            f"{code:g}" for code in codes
        ]
        held = f": cells that are empty or hold {listing(causes)}" if causes else ", which are empty cells"
        yield f"{counted(int(gaps.sum()), 'gap')} in {counted(int((gaps > 0).sum()), 'channel')}{held}."
