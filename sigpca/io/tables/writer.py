"""Write a recording as a text table, block by block."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
import orjson
import pandas as pd

from ...recording import Recording
from .cells import Spelling, is_number, to_numbers
from .headings import as_text
from .origin import Dialect, TextOrigin
from .output import columns_of
from .rows import SPACES, join_cells, quote, split_rows

# Values turned into text at a time: about 5 MB of it.
STEP_VALUES = 2**18
_SPECIAL = re.compile(r'["\r\n\t;=@#%]|[+-][^\d.]|[+-][\d.]+[^\d.,:\0]')


def choose_dialect(suffix: str, own: Dialect | None) -> Dialect:
    """Keep the table's own dialect as far as the file's extension allows."""
    dialect = own or Dialect("," if suffix == ".csv" else "\t")
    if own is None or suffix == own.suffix:
        return dialect
    if suffix == ".tsv":
        return dialect._replace(separator="\t")
    return (
        dialect._replace(separator=",", decimal=".")
        if suffix == ".csv" and dialect.separator != ";"
        else dialect
    )


def format_numbers(
    block: np.ndarray, dialect: Dialect, gaps: str | np.ndarray, trim: bool = False
) -> list[str]:
    """Return each row as text, with the fewest digits that read back exactly.

    ``gaps`` is the text for NaN, or an array of it shaped like the block. ``trim`` writes 12.0 as 12.
    """
    native = np.dtype(
        block.dtype.name if block.dtype.kind in "iu" or block.dtype.name == "float32" else float
    )
    block = np.ascontiguousarray(block, native)
    # JSON has numbers as tables do, and orjson formats an array six times as fast as pandas.
    content = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)
    if trim:
        content = content.replace(b".0,", b",").replace(b".0]", b"]")
    separator, decimal = dialect.separator, dialect.decimal
    if separator == decimal:
        content = (
            content.replace(b",", b'","').replace(b'","[', b",[").replace(b"[", b'["').replace(b"]", b'"]')
        )
        content = content[2:-2].join((b"[", b"]"))
    if (separator, decimal) != (",", "."):
        content = content.translate(bytes.maketrans(b",.", (separator + decimal).encode()))
    rows = content[2:-2].decode().split(f"]{separator}[")
    if block.dtype.kind == "f" and not (finite := np.isfinite(block)).all():
        odd = block[~finite]
        words = np.where(
            np.isnan(odd), gaps if isinstance(gaps, str) else gaps[~finite], np.where(odd > 0, "inf", "-inf")
        )
        fills = iter(words.tolist())
        for row in np.flatnonzero(~finite.all(axis=1)).tolist():
            first, *rest = rows[row].split('"null"' if separator == decimal else "null")
            rows[row] = first + "".join([next(fills) + part for part in rest])
    return rows


def format_text(cells: Sequence[str], separator: str, quoted: bool = False) -> Sequence[str]:
    """Return cells that read back as they are and that no spreadsheet runs."""
    joined = "\0".join(cells)
    if quoted or separator == SPACES or separator in joined or _SPECIAL.search(joined):
        safe = {cell: quote(as_text(cell), separator, quoted) for cell in set(cells)}
        return [safe[cell] for cell in cells]
    return cells


def format_values(values: pd.Series, dialect: Dialect) -> Sequence[str]:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiu":
        return format_numbers(values.to_numpy()[:, None], dialect, "")
    if values.dtype.kind == "m":
        return format_values(values.dt.total_seconds(), dialect)
    return format_text(values.astype(str).where(values.notna(), "").tolist(), dialect.separator)


def format_labels(labels: Sequence[str], separator: str) -> str:
    # Quotes tell a header of numbers from a row of data.
    return join_cells(map(as_text, labels), separator, any(map(is_number, labels)))


def _steps(recording: Recording) -> Iterator[tuple[int, np.ndarray]]:
    step = max(STEP_VALUES // max(recording.shape[1], 4), 1)
    for start, block in recording.blocks("Writing"):
        for first in range(0, len(block), step):
            yield start + first, block[first : first + step]


def _join(
    channels: Sequence[int | None],
    numbers: Callable[[list[int]], list[str]],
    carried: Iterator[Sequence[str]],
    separator: str,
) -> list[str]:
    """Return the lines of a block, given the channel of each column or None where it is carried through."""
    parts: list[Sequence[str]] = []
    for is_carried, run in groupby(channels, lambda channel: channel is None):
        columns: list[Any] = list(run)
        parts += [next(carried) for _ in columns] if is_carried else [numbers(columns)]
    return list(parts[0] if len(parts) == 1 else map(separator.join, zip(*parts, strict=True)))


def new_lines(recording: Recording, dialect: Dialect) -> Iterator[list[str]]:
    """Yield the lines of a recording that did not come from a text table, a block at a time."""
    columns = columns_of(recording)
    channels = [column.content if isinstance(column.content, int) else None for column in columns]
    # A row of nothing but empty cells would not be read as a row.
    gap = "" if None in channels else "NaN"
    yield [format_labels([column.label for column in columns], dialect.separator)]
    for start, block in _steps(recording):
        carried = (
            format_values(column.content(start, start + len(block)), dialect)
            for column in columns
            if not isinstance(column.content, int)
        )
        yield _join(
            channels,
            lambda run, block=block: format_numbers(block[:, run], dialect, gap),
            carried,
            dialect.separator,
        )  # type: ignore[misc]


def _safe_line(text: str, old: str, new: str) -> str:
    """Return a line of a title or comment, rewritten only if a spreadsheet would run part of it."""
    row = next(split_rows(text.split("\n"), old if old != SPACES else new, comments=False))
    safe = list(map(as_text, row.cells))
    return text if safe == row.cells else join_cells(safe, new)


def _head_lines(origin: TextOrigin, places: list[int], separator: str) -> Iterator[str]:
    layout = origin.layout
    same = separator == layout.separator
    tabular = dict(zip(layout.header.rows, layout.header.cells, strict=True)) if layout.header else {}
    for index, row in enumerate(layout.head):
        if index in tabular and not (same and places == list(range(layout.width))):
            cells = [as_text(tabular[index][place].removeprefix(row.marker)) for place in places]
            yield row.marker + join_cells(cells, separator, row.text.startswith('"'))
        elif same or not row.text.startswith("sep="):
            yield _safe_line(row.text, layout.separator, separator) if row.text[:4] != "sep=" else row.text


def _gap_text(
    cells: Mapping[int, np.ndarray],
    places: list[int],
    block: np.ndarray,
    origin: TextOrigin,
    dialect: Dialect,
    blank: str,
) -> np.ndarray:
    """Return what stood for each gap, so that a code or a word is written back."""
    gaps = np.full(block.shape, blank, object)
    for channel, place in enumerate(places):
        if place in cells and len(rows := np.flatnonzero(np.isnan(block[:, channel]))):
            old = cells[place][rows]
            values, _ = to_numbers(distinct := list(set(old)), Spelling(origin.dialect.decimal), strict=False)
            # A gap that a method made has a number behind it, which must not come back.
            kept = {
                cell: quote(
                    as_text(
                        cell if value != value else cell.replace(origin.dialect.decimal, dialect.decimal)
                    ),
                    dialect.separator,
                )
                for cell, value in zip(distinct, values.tolist(), strict=True)
                if cell and (value != value or value in origin.codes)
            }
            gaps[rows, channel] = [kept.get(cell, blank) for cell in old]
    return gaps


def kept_lines(recording: Recording, origin: TextOrigin, dialect: Dialect) -> Iterator[list[str]]:
    """Yield the lines of the table that a recording came from, with the recording's numbers in them."""
    arranged, separator, layout = origin.arrange(recording), dialect.separator, origin.layout
    places = [origin.channels[name] for name in recording.channels]
    carried = [place for place, channel in arranged.items() if channel is None]
    wanted = sorted({*carried, *origin.worded.intersection(places)})
    blank = "" if separator != SPACES and any(place < layout.needed for place in carried) else "NaN"
    first = layout.sample[0]
    quoted = {place for place in carried if f'"{first.cells[place]}"' in first.text}
    comment_rows = [row for row, _ in origin.comments]
    yield list(_head_lines(origin, list(arranged), separator))
    for start, block in _steps(recording):
        stop = start + len(block)
        cells = origin.cells(start, stop, wanted) if wanted else {}
        gaps = _gap_text(cells, places, block, origin, dialect, blank) if origin.worded else None

        def numbers(run: list[int], block: np.ndarray = block, gaps: np.ndarray | None = gaps) -> list[str]:
            return format_numbers(block[:, run], dialect, blank if gaps is None else gaps[:, run], trim=True)

        if dialect.decimal != origin.dialect.decimal:
            for place in origin.numbers:
                cells[place] = np.array([cell.replace(",", ".") for cell in cells[place]], object)
        texts = (format_text(cells[place].tolist(), separator, place in quoted) for place in carried)
        lines = _join(list(arranged.values()), numbers, texts, separator)
        last = bisect_left(comment_rows, stop + (stop == recording.shape[0]))
        for row, text in reversed(origin.comments[bisect_left(comment_rows, start) : last]):
            lines.insert(row - start, _safe_line(text, layout.separator, separator))
        yield lines


def turned(blocks: Iterator[list[str]], separator: str) -> Iterator[list[str]]:
    """Yield the table with its rows as columns."""
    rows = (row.cells for row in split_rows(list(chain.from_iterable(blocks)), separator))
    for column in zip(*rows, strict=True):
        yield [join_cells(column, separator)]
