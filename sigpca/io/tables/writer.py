"""The lines of a text table that holds a recording, block by block."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
import pandas as pd

from ...recording import Recording
from .cells import Spelling, to_numbers
from .formatting import STEP_VALUES, format_labels, format_numbers, format_remark, format_text, format_values
from .headings import as_text, from_text
from .origin import Style, TextOrigin
from .output import columns_of
from .rows import SPACES, join_cells, quote, split_rows


def _steps(recording: Recording) -> Iterator[tuple[int, np.ndarray]]:
    step = max(STEP_VALUES // max(recording.shape[1], 4), 1)
    for start, block in recording.blocks("Writing"):
        for first in range(0, len(block), step):
            yield start + first, block[first : first + step]


def _join(
    channels: Iterable[int | None],
    block: np.ndarray,
    carried: Iterator[Sequence[str]],
    style: Style,
    gaps: str | np.ndarray,
    trim: bool = False,
) -> list[str]:
    """Return the lines of a block, given the channel of each column or None where it is carried through."""
    parts: list[Sequence[str]] = []
    for is_carried, columns in groupby(channels, lambda channel: channel is None):
        run: list[Any] = list(columns)
        if is_carried:
            parts += [next(carried) for _ in run]
        else:
            parts.append(
                format_numbers(block[:, run], style, gaps if isinstance(gaps, str) else gaps[:, run], trim)
            )
    return list(parts[0] if len(parts) == 1 else map(style.separator.join, zip(*parts, strict=True)))


def column_lines(columns: Mapping[str, Any], style: Style) -> Iterator[list[str]]:
    """Yield the lines of a table of equally long columns."""
    series = [pd.Series(values, copy=False) for values in columns.values()]
    step = max(STEP_VALUES // len(series), 1)
    yield [format_labels(list(columns), style.separator)]
    for start in range(0, max(map(len, series)), step):
        parts = [format_values(values.iloc[start : start + step], style) for values in series]
        yield list(map(style.separator.join, zip(*parts, strict=True)))


def new_lines(recording: Recording, style: Style) -> Iterator[list[str]]:
    """Yield the lines of a recording that did not come from a text table."""
    columns = columns_of(recording)
    channels = [column.content if isinstance(column.content, int) else None for column in columns]
    others = [column for column in columns if not isinstance(column.content, int)]
    yield [format_labels([column.label for column in columns], style.separator)]
    for start, block in _steps(recording):
        carried = (format_values(column.values(start, block), style) for column in others)
        # Only a time in every row keeps a row of empty cells from being skipped when it is read.
        yield _join(channels, block, carried, style, "" if recording.sfreq and others else "NaN")


def _head_lines(origin: TextOrigin, places: list[int], separator: str) -> Iterator[str]:
    layout, header = origin.layout, origin.layout.header
    same = separator == layout.separator
    changed = origin.dressed or not same or places != list(range(layout.width))
    tabular = dict(zip(header.rows, header.cells, strict=True)) if header and changed else {}
    for index, row in enumerate(layout.head):
        if header and index in tabular:
            own = {place: origin.label(place) for place in origin.dressed if index == header.names_row}
            cells = (
                own.get(place) or from_text(tabular[index][place].removeprefix(row.marker))
                for place in places
            )
            yield row.marker + join_cells(map(as_text, cells), separator, row.text.startswith('"'))
        elif same or not row.text.startswith("sep="):
            yield format_remark(row.text)


def _gap_text(old: np.ndarray, origin: TextOrigin, style: Style, blank: str) -> list[str]:
    """Return the code or word that stood in each of these cells, which are gaps now."""
    distinct = list(set(old) - {""})
    values, _ = to_numbers(distinct, Spelling(origin.style.decimal), strict=False)
    kept = {}
    for cell, value in zip(distinct, values.tolist(), strict=True):
        # A gap that a method made has a reading behind it, which must not come back.
        if value != value or value in origin.codes:
            text = cell if value != value else cell.replace(origin.style.decimal, style.decimal)
            kept[cell] = quote(as_text(text), style.separator)
    return [kept.get(cell, blank) for cell in old]


def kept_lines(recording: Recording, origin: TextOrigin, style: Style) -> Iterator[list[str]]:
    """Yield the lines of the table that a recording came from, with the recording's numbers in them."""
    arranged, separator, layout = origin.arrange(recording), style.separator, origin.layout
    carried = [place for place, channel in arranged.items() if channel is None]
    worded = {place: channel for place, channel in arranged.items() if place in origin.worded}
    first = layout.sample[0]
    blank = "" if separator != SPACES and any(first.cells[place] for place in carried) else "NaN"
    quoted = {place for place in carried if f'"{first.cells[place]}"' in first.text}
    comment_rows = [row for row, _ in origin.comments]
    yield list(_head_lines(origin, list(arranged), separator))
    for start, block in _steps(recording):
        stop = start + len(block)
        cells = origin.text.read(start, stop, sorted([*carried, *worded]))
        gaps: Any = np.full(block.shape, blank, object) if worded else blank
        for place, channel in worded.items():
            rows = np.isnan(block[:, channel])
            gaps[rows, channel] = _gap_text(cells[place][rows], origin, style, blank)
        if style.decimal != origin.style.decimal:
            for place in origin.numbers:
                cells[place] = np.array([cell.replace(",", ".") for cell in cells[place]], object)
        texts = (format_text(cells[place].tolist(), separator, place in quoted) for place in carried)
        lines = _join(arranged.values(), block, texts, style, gaps, trim=True)
        last = bisect_left(comment_rows, stop + (stop == recording.shape[0]))
        for row, text in reversed(origin.comments[bisect_left(comment_rows, start) : last]):
            lines.insert(row - start, format_remark(text))
        yield lines


def turned(blocks: Iterator[list[str]], separator: str) -> Iterator[list[str]]:
    """Yield the table with its rows as columns."""
    rows = (row.cells for row in split_rows(list(chain.from_iterable(blocks)), separator))
    for column in zip(*rows, strict=True):
        yield [join_cells(column, separator)]
