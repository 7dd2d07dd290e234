"""Lines of text split into cells, and cells joined into lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .cells import BadCell, is_gap
from .decoding import LONGEST_CELL_LINES

#: Stands for any run of spaces and tabs.
SPACES = " "
_COMMENT = re.compile(r"\s*(#+|%+|//|```)\s*")


class Row(NamedTuple):
    #: The first of its lines, counted from 0. A quoted cell may hold line breaks.
    line: int
    text: str
    cells: list[str]
    #: The comment marker that it starts with, if any. The cells are what follows.
    marker: str = ""

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


def _marker(line: str, separator: str) -> str:
    found = _COMMENT.match(line)
    if not found or (line[:1] == "#" and is_gap(line.partition(separator)[0]) and line[1:2] != "#"):
        return ""
    # "#" by itself names a column of row numbers.
    if line.startswith(("#,", "#;")) and line[1] == separator and line.strip("#,; "):
        return ""
    return found[0].rstrip("\t")


def whole_rows(lines: Sequence[str]) -> Iterator[str]:
    """Join the lines that a quoted cell spans, before the separator is known."""
    index = 0
    while index < len(lines):
        line, stop = lines[index], index + 1
        if line.count('"') % 2 and line.replace('""', "").rpartition('"')[0][-1:] in ",;|\t ":
            closing = (
                end for end in range(stop, len(lines))[:LONGEST_CELL_LINES] if lines[end].count('"') % 2
            )
            stop = next(closing, index) + 1
        yield "\n".join(lines[index:stop])
        index = stop


def split_rows(lines: Sequence[str], separator: str, comments: bool = True) -> Iterator[Row]:
    """Yield each row with its cells stripped."""
    index = 0
    while index < len(lines):
        text = lines[index]
        marker = _marker(text, separator) if comments else ""
        body, used = text[len(marker) :].strip("\0\x1a"), 1
        if '"' not in body:
            cells = body.split(None if separator == SPACES else separator)
        else:
            rest = [body] if marker else (lines[i] for i in range(index, len(lines)))
            if separator == SPACES:
                rest = (line.replace("\t", " ").strip() for line in rest)
            reader = csv.reader((line + "\n" for line in rest), delimiter=separator, skipinitialspace=True)
            try:
                cells, used = next(reader), reader.line_num
            except csv.Error:
                raise BadCell(index, "a quotation mark opens a cell that never ends") from None
            text = "\n".join(lines[index : index + used])
        yield Row(index, text, list(map(str.strip, cells)), marker)
        index += used


def split_row(text: str, separator: str) -> Row:
    """Split one row, taking no line for a comment."""
    return next(split_rows(text.split("\n"), separator, comments=False))


def quote(cell: str, separator: str, always: bool = False) -> str:
    """Put a cell in quotes if it would otherwise be split, by this reader or by a spreadsheet."""
    needed = (
        separator in cell
        or re.search(r'["\r\n\t;]|^[#%]|,\s*[=+\-@]', cell)
        or (separator == SPACES and not cell)
    )
    return '"' + cell.replace('"', '""') + '"' if always or needed else cell


def join_cells(cells: Iterable[str], separator: str, always: bool = False) -> str:
    return separator.join(quote(cell, separator, always) for cell in cells)
