"""A text table as a Recording."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, repeat, takewhile
from typing import IO

import numpy as np

from ...base.errors import InputError, counted, listing
from ...recording import Recording
from ..arrays import check_array
from ..formats.options import Request
from ..frames import from_long
from .body import Body
from .cells import BadCell, is_gap, is_number
from .codes import extremes, merge_extremes, refuse_codes, without_codes
from .decoding import ERRORS, Text, decode_lines, printable
from .dialects import find_dialect
from .headings import Heading
from .layout import HEAD_LINES, MOST_COLUMNS, PROBE_ROWS, Layout, find_layout, wrong_width
from .marks import annotate
from .origin import Style, TextOrigin
from .roles import channel_columns, find_roles, to_recording
from .rows import join_cells, split_rows
from .store import TextStore
from .table import COUNTER, EMPTY, TEXT, TIME

# Text parsed by one thread at a time: its tokens stay in the cache, and pandas' set-up is a few percent.
PIECE_BYTES = 2**22
# pandas spends as long on setting up a column as on parsing a hundred of its cells.
PIECE_BYTES_PER_COLUMN, LARGEST_PIECE = 2**12, 2**23
HEAD_BYTES = 2**17
# A table with a channel to a row is turned in memory, at about 15 bytes for each byte of text.
MOST_TURNED_BYTES = 2**26


def read_text(stream: IO[bytes], size: int, suffix: str, options: Request, separator: str = "") -> Recording:
    """Read a table of about this many bytes, whichever way round it is stored."""
    with closing(Text(stream, options.encoding)) as text:
        layout, head = _read_head(text, separator)
        style = Style(layout.separator, ".", text.newline, text.encoding, suffix)
        if options.time_axis == 1:
            lines = _turned(layout, head + text.read(MOST_TURNED_BYTES))
            upright = options._replace(time_axis=0, encoding="utf-8")
            recording = read_text(io.BytesIO(lines), len(lines), suffix, upright, "\t")
            if isinstance(origin := recording.origin, TextOrigin):
                origin = replace(origin, style=style._replace(decimal=origin.style.decimal))
            return recording.replace(time_axis=1, origin=origin)
        if options.time_axis is None and _is_bare(layout):
            # Only as far as shows that there are more rows than columns.
            while (rows := head.strip().count(b"\n") + 1) < layout.needed:
                if not (more := text.read(len(head))) or len(head) > MOST_TURNED_BYTES:
                    check_array((rows * max(size // len(head), 1), layout.needed), np.dtype(float), None)
                    head += more
                    break
                head += more
        if layout.width > MOST_COLUMNS:
            raise InputError(
                f"It has {layout.width:,} columns, and the limit is {MOST_COLUMNS:,}. "
                "If each row is a channel, pass time_axis=1 (--time-axis 1)."
            )
        step = min(max(PIECE_BYTES, PIECE_BYTES_PER_COLUMN * layout.width), LARGEST_PIECE)
        # With a little to spare, the rows go straight into their final array.
        body = Body(layout, options, int(1.05 * (head.count(b"\n") + 1) * size / max(len(head), 1)))
        if size < step // 4:  # One call of pandas is quicker than two.
            head += text.read(size)
        sizes = _piece_sizes(size - len(head), step)
        texts = map(text.read, chain(sizes, repeat(step)))
        body.read(chain([head] if head else [], takewhile(bool, texts)), 1 + len(sizes))
        return _assemble(body, style._replace(decimal=body.parser.decimal), options, text.ending)


def _piece_sizes(total: int, step: int) -> list[int]:
    """Return sizes that shrink towards the end, so that the threads finish together."""
    sizes = []
    while total > HEAD_BYTES // 2:
        sizes.append(min(max(total // 3, step // 6), step))
        total -= sizes[-1]
    return sizes


def _read_head(text: Text, separator: str) -> tuple[Layout, bytes]:
    """Return the layout, and the rows of data that were read to find it."""
    head = text.read(HEAD_BYTES)
    while head.count(b"\n") < 2 * PROBE_ROWS and len(head) < LARGEST_PIECE and (more := text.read(len(head))):
        head += more
    first = decode_lines(head)[:HEAD_LINES]
    try:
        layout = find_dialect(first) or find_layout(first, separator)
    except BadCell as error:
        raise InputError(f"On line {error.args[0] + 1:,}, {error.args[1]}. Close or remove it.") from None
    return layout, re.split(rb"\r\n?|\n", head, maxsplit=layout.start)[-1] if layout.start else head


def _is_bare(layout: Layout) -> bool:
    """Whether nothing says which way time runs: no header, and no text but perhaps a name for each row."""
    first = layout.sample[0].cells
    named = first[0][:1].isalpha()
    return layout.header is None and all(is_number(cell) or is_gap(cell) for cell in first[named:64])


def _turned(layout: Layout, text: bytes) -> bytes:
    """Return a table's columns as tab-separated rows."""
    if len(text) > MOST_TURNED_BYTES:
        raise InputError(
            f"A table with a channel to a row can have at most {MOST_TURNED_BYTES >> 20} MB. "
            "Save it with a sample to a row, or as NPY or HDF5."
        )
    header, first = layout.header, layout.sample[0].cells[0]
    if header and not (is_number(header.labels[layout.needed - 1]) or first[:1].isalpha()):
        raise InputError(
            "Its header names columns, so its rows are time. Leave time_axis= (--time-axis) out."
        )
    rows = list(header.cells) if header else []
    for row in split_rows(decode_lines(text), layout.separator):
        if row.filled and not row.marker:
            if len(row.cells) < layout.needed or any(row.cells[layout.needed :]):
                raise wrong_width(layout.start + row.line, len(row.cells), layout.needed)
            rows.append(row.cells)
    lines = (join_cells(column, "\t") + "\n" for column in zip(*rows, strict=False))
    return "".join(lines).encode("utf-8", ERRORS)


def _assemble(body: Body, style: Style, options: Request, ending: bytes) -> Recording:
    parser, layout, codes = body.parser, body.layout, tuple(options.missing or ())
    table = body.table()
    roles = find_roles(table, options)
    if roles.fault and not options.sfreq and (any(body.stamps.columns.values()) or not roles.tracks):
        raise InputError(f"{roles.fault} With sfreq= (--sfreq), the dates are carried through unread.")
    if wide := from_long(table, roles, options):
        return without_codes(wide, options.missing)
    if codes:
        live = np.array([table.index[column] for column in channel_columns(table, roles)])
        source, rows = body.numbers.source(live, codes), body.numbers.rows
        body.ends[:, live] = source.reduce(lambda block: extremes(block.T), merge_extremes, [(0, rows)])
        roles.columns.update({parser.numeric[index]: EMPTY for index in live if not body.ends[2, index]})
    places = channel_columns(table, roles)
    live = np.array([table.index[column] for column in places])
    recording = to_recording(table, roles, body.numbers.source(live, codes), options.sfreq)
    # A bare array is written under the names 1, 2, 3, and comes back bare.
    if recording.channels == list(map(str, range(1, len(places) + 1))):
        recording = recording.replace(given_names=None)
    refuse_codes(recording, body.ends[:, live], options.missing)
    remarks = [line for line in body.comments if not (layout.settings and re.match(layout.settings, line[1]))]
    if layout.events:
        remarks = [(row, re.sub(layout.events, r"\1", text)) for row, text in remarks]
    recording = annotate(recording, table, remarks)
    blocks = layout.breaks(layout, body.comments) if layout.breaks else []
    cut = _cut_short(ending, layout) if layout.needed - 1 in places else ()
    words = set().union(*(parser.words[place] for place in places))
    gap_notes = _gap_notes(recording.shape[0] - body.ends[2, live], words, codes)
    told = (
        layout.dialect and f"{layout.dialect} file",
        recording.read_as,
        "no header" * (not table.named),
        "decimal commas" * (style.decimal == ","),
        f"text in {style.encoding}" * (not style.encoding.startswith("utf")),
        "the last number may be cut short" * len(cut),
    )
    return recording.replace(
        origin=_origin(body, style, roles.columns, dict(zip(recording.channels, places, strict=True)), codes),
        start=recording.start or layout.begun,
        breaks=tuple(sorted({*recording.breaks, *(row for row in blocks if row < recording.shape[0])})),
        notes=(*_layout_notes(body, style), *recording.notes, *gap_notes, *cut),
        read_as="; ".join(filter(None, told)),
    )


def _origin(
    body: Body, style: Style, roles: dict[int, str], channels: dict[str, int], codes: tuple[float, ...]
) -> TextOrigin:
    parser, headings = body.parser, list(body.headings)
    for name, place in channels.items():
        headings[place] = headings[place]._replace(name=name)
    # In a DataFrame or a workbook, only its name keeps such a column from becoming a channel.
    for place, role in roles.items() if not body.layout.header else ():
        headings[place] = Heading({TIME: "time", COUNTER: "index"}.get(role, headings[place].name))
    gappy = {
        place for place, count in zip(parser.numeric, body.ends[2], strict=True) if count < body.numbers.rows
    }
    worded = {place for place in gappy.difference(roles) if codes or parser.words[place]}
    dressed = {place for place in channels.values() if parser.spellings[place].unit}
    numbers = {place: own for place, own in parser.spellings.items() if roles.get(place, TEXT) != TEXT}
    if not (roles or worded):
        body.text.pieces = TextStore()
    return TextOrigin(
        style, body.layout, headings, channels, numbers, body.text, body.comments, worded, codes, dressed
    )


def _cut_short(ending: bytes, layout: Layout) -> tuple[str, ...]:
    """Return a note if the file stops without a line end, in a number shorter than those above it."""
    if ending[-1:].isspace():
        return ()
    cells = [line.rpartition(layout.separator)[2] for line in decode_lines(ending)[-8:]]
    if len(cells[-1]) >= np.median(list(map(len, cells))) or not is_number(cells[-1]):
        return ()
    return (f"The file stops without a line end, so its last number, {cells[-1]}, may have been cut short.",)


def _layout_notes(body: Body, style: Style) -> Iterator[str]:
    layout = body.layout
    if not style.encoding.startswith("utf"):
        yield f"The text is read as {style.encoding}. If names look wrong, give its encoding= (--encoding)."
    above = sum(bool(row.filled) for row in layout.head) - (len(layout.header.rows) if layout.header else 0)
    if above:
        yield f"{counted(above, 'line')} of titles or comments above the table."
    if layout.header is None:
        yield "The table has no header, so its channels are numbered."
    if style.decimal == ",":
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
