"""Excel workbooks. A sheet is read as the text table that it would be saved as."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from ...base.errors import InputError, listing
from ...recording import Recording
from .text_files import read_text

# Excel's own limits for a sheet.
MOST_ROWS, MOST_COLUMNS = 2**20, 2**14
# openpyxl takes seconds for each million cells, and holds all parts but the sheets as objects.
MOST_CELLS = 10_000_000
MOST_BYTES, MOST_OTHER_BYTES = 2**29, 2**26
_UNREAD = re.compile("media/|pivotCache|calcChain")
# XML of real sheets packs about tenfold. Far more in a large part is a file made to exhaust memory.
MOST_PACKING, SMALL_PART = 100, 2**22
# A sheet with fewer rows of numbers is taken for notes, if another has more.
FEWEST_ROWS = 5
SHEETS_SEARCHED = 10


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if not _UNREAD.search(part.filename)]
        sheets = [part for part in parts if "worksheets/" in part.filename]
        size = sum(part.file_size for part in parts)
        others = size - sum(part.file_size for part in sheets)
        dense = any(part.file_size > max(SMALL_PART, MOST_PACKING * part.compress_size) for part in parts)
        if (
            dense
            or size > MOST_BYTES
            or others > MOST_OTHER_BYTES
            or any(_has_endless_row(archive, part) for part in sheets)
        ):
            raise InputError(
                f"It unpacks to {size >> 20:,} MB, too much for a workbook. Save the sheet as CSV."
            )


def _has_endless_row(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    """Whether a row is far longer than Excel's longest. openpyxl would hold all of it as objects."""
    with archive.open(part) as stream:
        while len(piece := stream.read(SMALL_PART)) == SMALL_PART:
            if not re.search(rb"</(\w{1,20}:)?row>", piece):
                return True
    return False


def _cell_text(value: Any) -> Any:
    if isinstance(value, datetime | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return value


def _sheet_text(sheet: Any) -> tuple[bytes, int]:
    """Return a sheet as tab-separated text, and its count of rows that hold numbers."""
    sheet.reset_dimensions()  # Some programs state a size that is wrong.
    rows, width, numeric, seen = [], 0, 0, 0
    for values in sheet.iter_rows(values_only=True):
        row = [_cell_text(value) for value in values]
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
        seen += len(values)
        width = max(width, len(row))
        numeric += any(isinstance(value, int | float) for value in row)
        if len(rows) > MOST_ROWS or max(len(rows) * width, seen) > MOST_CELLS:
            raise InputError(
                f"Sheet {sheet.title} has over {MOST_CELLS:,} cells or {MOST_ROWS:,} rows. Save it as CSV."
            )
    margin = min(
        (next(i for i, value in enumerate(row) if value is not None) for row in rows if row), default=0
    )
    text = io.StringIO()
    rows = [(row + [None] * (width - len(row)))[margin:] for row in rows]
    # Quotes keep what the cells' types tell: text such as "1" or "#" above a row of numbers is a name.
    named = len(rows) > 1 and all(isinstance(value, str) for value in rows[0])
    named = named and any(isinstance(value, int | float) for value in rows[1])
    csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows[:named])
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows[named:])
    return text.getvalue().encode(), numeric


def _sheets(path: Path) -> tuple[list[str], list[tuple[str, bytes]]]:
    """Return the sheets' names, and the text of those that may hold the table, the likeliest first."""
    _check_archive(path)
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions that openpyxl does not keep.
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        texts: list[tuple[str, bytes]] = []
        for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")[
            :SHEETS_SEARCHED
        ]:
            text, numeric = _sheet_text(sheet)
            if numeric >= FEWEST_ROWS:
                return book.sheetnames, [(sheet.title, text)]
            texts.append((sheet.title, text))
        return book.sheetnames, sorted(texts, key=lambda pair: -pair[1].count(b"\t"))


def read_workbook(
    path: Path, sfreq: float | None, codes: Sequence[float] | None, time_axis: int | None
) -> Recording:
    try:
        names, [(name, text), *_] = _sheets(path)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in the zip, XML or cell layer, each in its own way.
        raise InputError(
            f"It is damaged, protected by a password, or no Excel workbook ({str(error)[:100]}). "
            "Save it again."
        ) from error
    recording = read_text(io.BytesIO(text), ".xlsx", sfreq, codes, time_axis, "\t")
    others = [other for other in names if other != name]
    notes = (
        (f"Read from sheet {name}, the first with a table; not from {listing(others)}.",) if others else ()
    )
    return recording.replace(notes=(*notes, *recording.notes))


def check_workbook(rows: int, columns: int) -> None:
    if rows >= MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"A workbook is limited to {MOST_ROWS - 1:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} "
            f"cells, and this table is {rows:,} × {columns:,}. Write .csv or .h5."
        )


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    check_workbook(*frame.shape)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cells(values: Sequence[Any]) -> Iterator[Any]:
        for value in values:
            if isinstance(value, int) or (isinstance(value, float) and value - value == 0):
                yield value
            elif value is None or value is pd.NA or value != value or value == "":
                yield None
            else:
                # Typed as text, so that "=SUM(A1)" is no formula. Dates too: Excel's have no time zone.
                cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
                cell.data_type = "s"
                yield cell

    sheet.append(list(cells(frame.columns)))
    for row in frame.itertuples(index=False, name=None):
        values = list(cells(row))
        sheet.append(values if any(value is not None for value in values) else ["NaN"] * len(values))
    book.save(path)
