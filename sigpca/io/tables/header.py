"""Which of the rows above a table's data name its columns, and which give their units."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from .cells import is_gap, is_number, is_value
from .headings import from_text, is_unit, split_label
from .rows import SPACES, Row

# What loggers put under the names besides units: Campbell's field types and processing, and data types.
_DETAIL = re.compile(
    r"[(\[].*[)\]]|-+|ts|rn|smp|avg|min|max|tot|std|wvc|units?|utc|yr|mo|dy|mn"
    r"|(u?int|float)\d*|double|string|[ymdhs:/. -]{5,}",
    re.IGNORECASE,
)


class Header(NamedTuple):
    labels: list[str]
    units: list[str]
    #: Where the rows that have a cell for each column stand among the rows above the data, and their cells.
    rows: list[int]
    cells: list[list[str]]
    names_row: int


def _is_detail(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(is_unit(cell) or _DETAIL.fullmatch(cell[:60])) for cell in filled) >= len(filled)


def _is_data(row: Row, needed: int) -> bool:
    """Whether a row is mostly numbers, or says the same of every column, as "Offline" does."""
    cells = row.filled[:64]
    if len(row.filled) >= needed and (
        all(map(is_gap, cells)) or (len(cells) > 1 == len(set(cells)) and not _is_detail(cells))
    ):
        return True
    return 2 * sum(map(is_value, cells)) > len(cells)


def is_numbering(row: Row, below: Sequence[Row]) -> bool:
    """Whether a first row of numbers names the columns, as pandas' 0, 1, 2 and wavelengths do."""
    if not below:
        return False
    if row.text.startswith('"') and row.text.endswith('"') and '"' not in below[0].text:
        return True
    cells = row.cells[1:] if not row.cells[0] and below[0].cells[0] else row.cells
    if len(cells) < 3 - (cells is not row.cells) or not all(
        re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells
    ):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    if len(steps) > 1 or min(steps) <= 0:
        return False
    fractions = sum(is_number(cell) and not cell.lstrip("-").isdigit() for cell in below[0].cells[:64])
    if (2 * fractions > len(below[0].cells[:64]) and not cells[0].startswith("0")) or (
        fractions and steps == {1}
    ):
        return True
    # Above whole numbers only a longer count from zero tells, and only if the next row is no such count.
    after = [int(cell) for cell in below[0].cells if re.fullmatch(r"-?[0-9]{1,18}", cell)]
    return len(cells) > 3 and cells[:2] == ["0", "1"] and len({b - a for a, b in pairwise(after)}) > 1


def _fit(row: Row, width: int, needed: int, separator: str) -> list[str] | None:
    """Return a row's cells if it has one for each column."""
    forms = [row.cells]
    if row.marker and row.cells and is_unit((row.marker + row.cells[0]).strip()) and row.cells[0]:
        forms = [[row.marker + row.cells[0], *row.cells[1:]]]
    elif row.marker and ((re.search("[:=]", row.text) and row.cells[0]) or row.marker.startswith("`")):
        return None
    if (
        separator == SPACES or (separator == "\t" and len(row.cells) == 1 and "  " in row.text)
    ) and '"' not in row.text:
        # Names with spaces in them: set apart by wider gaps, or followed by a unit in brackets.
        body = row.text[len(row.marker) :].strip()
        forms += [re.split(r"\s{2,}|\t", body), re.split(r"(?<!\s)\s+(?![\s(\[])", body)]
    for cells in forms:
        if len(cells) >= needed and not any(cells[width:]):
            return (cells + [""] * width)[:width]
    # R and pandas may leave out the name of the row labels, and loggers that of a date before its time.
    short = len(row.cells) == needed - 1 > 1 and not row.marker and not re.search("[:=]|, ", row.text)
    return ["", *row.cells, *[""] * (width - needed)] if short and row.text.startswith('"') else None


def find_header(
    rows: Sequence[Row], width: int, needed: int, separator: str, numbered: bool = False
) -> tuple[Header | None, int]:
    """Return the header among the rows above the first clear row of data, and the row where data starts."""
    used = [index for index, row in enumerate(rows) if re.search(r"[^-=_:+|\s]", "".join(row.cells))]
    plain = [index for index in used if not rows[index].marker]
    start = len(rows)
    # Rows of numbers under a row of names are data, whatever is wrong with them.
    doubtful = []
    while plain and not numbered and _is_data(rows[plain[-1]], needed):
        doubtful.append(plain.pop())
    if (
        doubtful
        and plain
        and (cells := _fit(rows[plain[-1]], width, needed, separator))
        and _is_full(cells, needed)
    ):
        start = doubtful[-1]
    elif doubtful and all(is_gap(cell) for index in doubtful for cell in rows[index].cells):
        return None, doubtful[-1]
    else:
        plain += doubtful[::-1]
    remarks = [
        index for index in used[-3:] if rows[index].marker and not any(map(is_number, rows[index].cells))
    ]
    for candidates in (plain, remarks if remarks and remarks[-1] == used[-1] else []):
        fitting: dict[int, list[str]] = {}
        for index in reversed(candidates):
            if (cells := _fit(rows[index], width, needed, separator)) is None:
                break
            # An empty line sets a title apart from the names below it.
            if fitting and not rows[index + 1].filled and not all(map(_is_detail, fitting.values())):
                break
            fitting = {index: cells} | fitting
        if header := _choose(fitting, needed):
            # Rows of dashes under the names have a cell for each column too.
            for index in set(range(header.rows[0], start)).difference(used):
                if (
                    rows[index].filled
                    and not rows[index].marker
                    and (cells := _fit(rows[index], width, needed, separator))
                ):
                    header.rows.append(index)
                    header.cells.append(cells)
            return header, start
    return None, start


def _is_full(cells: Sequence[str], needed: int) -> bool:
    return 2 * sum(map(bool, cells)) > needed


def _names_row(rows: Sequence[list[str]], needed: int) -> int:
    """Return the lowest row that is not units or other details under a row of names."""
    counts = [len({cell for cell in row if cell}) for row in rows]

    # Numbers make a row a list of settings, unless it numbers the channels above a row of units.
    numbers_too = len(rows) == 2 and all(map(is_unit, rows[1])) and counts[0] > counts[1]

    def could_name(row: list[str]) -> bool:
        return _is_full(row, needed) and (numbers_too or not any(map(is_value, row))) and ": " not in row[0]

    for index in range(len(rows) - 1, 0, -1):
        own, above = rows[index], rows[index - 1]
        repeats = counts[index - 1] > counts[index] < sum(map(bool, own)) and needed > 2
        detail = _is_detail(own) or not _is_full(own, needed) or repeats
        # Some exports put the units above the names.
        units_above = _is_detail(above) and all(above) and counts[index - 1] < counts[index] - 1
        if units_above or not (detail and any(map(could_name, rows[max(index - 2, 0) : index]))):
            return index
    return 0


def _choose(rows: dict[int, list[str]], needed: int) -> Header | None:
    if not rows:
        return None
    places, cells = list(rows), list(rows.values())
    names = _names_row(cells, needed)
    # One cell at the start of a row of separators is a title.
    if needed > 1 and not any(cells[names][1:]):
        return None
    below = [row for row in cells[names + 1 :] if any(is_unit(c) or split_label(f"x {c}").unit for c in row)]
    # A row of group names just above has a cell for each column too.
    adjacent = names > 0 and places[names - 1] == places[names] - 1
    top = names - (adjacent and "" in cells[names - 1][:needed] and any(cells[names - 1][1:]))
    labels = list(map(from_text, cells[names]))
    return Header(labels, below[0] if below else [], places[top:], cells[top:], places[names])
