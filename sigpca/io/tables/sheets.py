"""Excel and OpenDocument workbooks. A sheet is read as the text table that it would be saved as."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from pathlib import Path
from typing import IO, Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ...base.errors import InputError, listing
from ...recording import Recording
from ..formats.options import Request
from .reader import read_text

# Excel's own limits for a sheet.
MOST_ROWS, MOST_COLUMNS = 2**20, 2**14
# A sheet is held in memory whole, at about 100 bytes for each cell between its corners.
MOST_CELLS, MOST_BYTES = 10_000_000, 2**29
# A sheet with fewer rows of numbers is taken for notes, if another has more.
FEWEST_ROWS = 5


def _check_size(stream: IO[bytes]) -> None:
    """Refuse a workbook whose sheets would not fit in memory, before any is built."""
    with zipfile.ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if "media/" not in part.filename]
        if (size := sum(part.file_size for part in parts)) > MOST_BYTES:
            raise InputError(f"It unpacks to {size >> 20:,} MB, too much for a workbook. Save it as CSV.")
        for content in (archive.read(part) for part in parts if "worksheets/" in part.filename):
            letters = set(re.findall(rb'c r="([A-Z]{1,3})\d+"[^>/]*>', content)) or {b"A"}
            width = max(sum((code - 64) * 26**i for i, code in enumerate(name[::-1])) for name in letters)
            rows = re.findall(rb'c r="[A-Z]+(\d+)"[^>/]*>', content[-(2**20) :])
            if width * max(map(int, rows), default=0) > MOST_CELLS:
                raise InputError(f"A sheet spans over {MOST_CELLS:,} cells. Save it as CSV.")


def _cell_text(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return value.isoformat() if isinstance(value, date | time) else value


def _sheet_text(rows: list[list[Any]]) -> bytes:
    # Quotes keep what the cells' types tell: text such as "1" or "#" above a row of numbers is a name.
    named = len(rows) > 1 and all(isinstance(value, str) and value for value in rows[0])
    named = named and any(isinstance(value, int | float) for value in rows[1])
    text, cells = io.StringIO(), (map(_cell_text, row) for row in rows[named:])
    csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows[:named])
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    return text.getvalue().encode()


def _find_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[str, list[list[Any]]]:
    """Return the sheet that is asked for, or else the first with a table, or else the largest."""
    if wanted is not None and wanted not in book.sheet_names:
        raise InputError(f"It has no sheet named {wanted}, only {listing(book.sheet_names)}.")
    best: tuple[str, list[list[Any]]] = ("", [])
    for sheet in sorted(book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible):
        if wanted in (None, sheet.name):
            rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
            if sum(any(isinstance(cell, int | float) for cell in row) for row in rows[:2000]) >= FEWEST_ROWS:
                return sheet.name, rows
            best = max(best, (sheet.name, rows), key=lambda pair: sum(map(len, pair[1])))
    return best


def read_workbook(stream: IO[bytes], options: Request) -> Recording:
    try:
        if stream.read(2) == b"PK":
            _check_size(stream)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        name, rows = _find_sheet(book, options.variable)
    except CalamineError as error:
        raise InputError(
            f"It is damaged, protected by a password, or no workbook ({str(error)[:100]}). Save it again."
        ) from error
    text = _sheet_text(rows)
    recording = read_text(io.BytesIO(text), len(text), ".xlsx", options._replace(encoding="utf-8"), "\t")
    if not (others := [other for other in book.sheet_names if other != name]):
        return recording
    note = f"Read from sheet {name}. variable= (--variable) chooses another: {listing(others)}."
    return recording.replace(notes=(note, *recording.notes), read_as=f"sheet {name}; {recording.read_as}")


def check_workbook(rows: int, columns: int) -> None:
    if rows >= MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"A workbook is limited to {MOST_ROWS - 1:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} "
            f"cells, and this table is {rows:,} × {columns:,}. Write .csv or .h5."
        )


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    check_workbook(*frame.shape)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cells(values: Sequence[Any]) -> Iterator[Any]:
        for value in values:
            if isinstance(value, int) or (isinstance(value, float) and value - value == 0):
                yield value
            elif pd.isna(value) is True or str(value) == "":
                yield None
            else:
                # Typed as text, so that "=SUM(A1)" is no formula. Dates too: Excel's have no time zone.
                cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
                cell.data_type = "s"
                yield cell

    # openpyxl leaves its archive open after a failed write, so it writes to memory.
    content = io.BytesIO()
    try:
        sheet.append(list(cells(frame.columns)))
        for row in frame.itertuples(index=False, name=None):
            values = list(cells(row))
            sheet.append(values if any(value is not None for value in values) else ["NaN"] * len(values))
        book.save(content)
    except Exception as error:  # The rows wait in a temporary file, and lxml has its own error for that.
        with suppress(Exception):
            sheet.close()
        raise InputError(f"Cannot write the workbook: {error}. Check that TMPDIR has room.") from None
    path.write_bytes(content.getbuffer())
