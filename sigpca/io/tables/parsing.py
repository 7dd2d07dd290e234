"""Parse a piece of a table's body with pandas, tidying it first only if it needs that."""

import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import InputError
from .cells import FEW_WORDS, BadCell, Spelling, find_spellings, is_gap, is_number, is_value, to_numbers
from .codes import extremes
from .dates import CELL_TYPE, as_cells, looks_like_time
from .decoding import ERRORS, decode_lines
from .layout import STARTS_WITH_FIGURE, Layout
from .rows import SPACES, Row, join_cells, split_rows
from .table import COUNTER, TIME

# Before pandas 3.1, the default converter dropped the last digits of 0.00000000000012345678.
_EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_TOTALS = re.compile(
    r"(grand )?totals?|sum(me)?|mean|average|avg|median|min(imum)?|max(imum)?|std(ev)?", re.I
)
# Rows of totals are looked for this near the end.
FOOT_LINES = 8
# pandas would turn a piece that has only these into ones and zeros.
_TRUTHS = ("True", "False", "TRUE", "FALSE", "true", "false")
# Words remembered for each column, so that later pieces with them take the fast path.
MOST_WORDS = 100


class BadLine(Exception):
    """A fault in a piece. Its arguments are the line, and either what is wrong or the count of cells."""


@dataclass
class Piece:
    """Parsed rows."""

    #: The rows' text, without the lines that are no rows.
    text: bytes
    #: The columns that may hold numbers, and their least values, greatest values and counts.
    columns: list[np.ndarray]
    ends: np.ndarray
    #: The cells of the date and time columns.
    stamps: dict[int, np.ndarray]
    #: How many lines the piece had, and the line of each row if they are not one to one.
    length: int
    lines: list[int] | None = None
    #: Counts of the lines that were set aside, by kind, and each comment with the row that it stood before.
    set_aside: Counter[str] = field(default_factory=Counter)
    comments: list[tuple[int, str]] = field(default_factory=list)


class _AtOnce(io.BytesIO):
    """Gives pandas all of a piece in one read. Each read would wait for the other threads' Python."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read()


def read_cells(text: bytes, layout: Layout, padded: bool = True, **options: Any) -> pd.DataFrame:
    separator, first = layout.separator, text[: text.find(b"\n") + 1 or None].rstrip(b"\r\n")
    if layout.needed < layout.used and first.count(separator.encode()) == layout.width - 2:
        # pandas takes the width from the first row, which lacks its cell for comments.
        text = first + separator.encode() + text[len(first) :]
    return pd.read_csv(
        _AtOnce(text),
        sep=r"\s+" if separator == SPACES else separator,
        header=None,
        skipinitialspace=padded,
        skip_blank_lines=False,
        keep_default_na=False,
        encoding_errors=ERRORS,
        low_memory=False,
        **options,
    )


def _is_word(cell: str) -> bool:
    return not is_value(cell) and not is_gap(cell)


class Parser:
    """Knows from a layout's sample which columns are text, and how the others write their numbers."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        rows = [row.cells for row in layout.sample]
        self.samples = [list(cells) for cells in zip(*rows, strict=True)]
        self.text: list[int] = []
        self.words: dict[int, set[str]] = {}
        self.wordy: set[int] = set()
        for column, cells in enumerate(self.samples):
            odd = [] if self._plain(cells) else [cell for cell in cells if cell and not is_number(cell)]
            words = [cell for cell in odd if not is_gap(cell)]
            if layout.roles.get(column, TIME) not in (TIME, COUNTER):
                self.text.append(column)
                continue
            if words and 2 * len(words) > sum(not is_gap(cell) for cell in cells):
                # A few words may yet give way to numbers, as when a sensor starts offline.
                if len(set(words)) > FEW_WORDS or any(map(looks_like_time, words)):
                    self.text.append(column)
                    continue
                self.wordy.add(column)
            self.words[column] = set()
        self.numeric = list(self.words)
        if not self.numeric:
            raise InputError(
                "It has no column of measurements. A table needs a column of numbers per channel."
            )
        samples = [self.samples[column] for column in self.numeric]
        stated = [Spelling(layout.decimal)] * len(samples)
        spellings = stated if layout.decimal else find_spellings(samples, layout.separator)
        self.spellings = dict(zip(self.numeric, spellings, strict=True))
        self.decimal = "," if any(spelling.decimal == "," for spelling in spellings) else "."
        self._whole = all("".join(cells).isdigit() for cells in samples)
        #: The text columns whose cells are wanted.
        self.wanted: Collection[int] = ()
        # Skipping spaces slows pandas by a sixth. Where the sample has none, any later ones are tidied away.
        self._padded = layout.separator == SPACES or any(
            f"{layout.separator} " in row.text for row in layout.sample
        )
        # Whether rows start with a value, and with a time.
        self._leads, self._dated = is_value(self.samples[0][0]), looks_like_time(self.samples[0][0])
        self._head = {tuple(row.filled) for row in layout.head}

    @staticmethod
    def _plain(cells: list[str]) -> bool:
        try:
            return not np.isnan(
                list(map(float, "\t".join(filter(None, cells)).replace(",", ".").split("\t")))
            ).any()
        except ValueError:
            return False

    def parse(self, text: bytes) -> Piece:
        """Parse whole lines. Raises :class:`BadLine`. Several threads may call this at once."""
        text = self.layout.mend(text) if self.layout.mend else text
        if b"\0" not in text and (piece := self._parse_clean(text)) and not self._has_strays(piece):
            return piece
        lines = decode_lines(text)
        rows, set_aside, comments = self._tidy(lines)
        text = "".join(row.text + "\n" for row in rows).encode("utf-8", ERRORS)
        numbers = [row.line for row in rows]
        try:
            piece = self._parse_clean(text) or self._parse_cells(text, rows)
        except BadCell as error:
            raise BadLine(
                numbers[error.args[0]], f"{error.args[1]}. Correct it, or leave it empty."
            ) from None
        return replace(piece, length=len(lines), lines=numbers, set_aside=set_aside, comments=comments)

    def _parse_clean(self, text: bytes) -> Piece | None:
        """Parse rows in which every cell is a plain number or a known word, or return None."""
        types: dict[int, Any] = dict.fromkeys(self.numeric, np.dtype(float))
        types |= {column: CELL_TYPE if column in self.wanted else "S1" for column in self.text}
        gaps: Any = [""]
        if self.wordy or any(self.words.values()):
            gaps = {c: ["", *words.copy(), *_TRUTHS * (c in self.wordy)] for c, words in self.words.items()}
        try:
            frame = read_cells(
                text,
                self.layout,
                self._padded,
                dtype=types if self.text else np.float64,
                na_values=gaps,
                decimal=self.decimal,
                **_EXACT,
            )
        except (ValueError, TypeError):
            return None
        if frame.shape[1] != self.layout.width:
            return None
        arrays = [cells.to_numpy() for _, cells in frame.items()]
        columns = [arrays[column] for column in self.numeric]
        stamps = {column: np.asarray(arrays[column], CELL_TYPE) for column in self.wanted}
        length = text.count(b"\n") if b'"' in text else len(frame)
        return Piece(text, columns, extremes(columns), stamps, length)

    def _has_strays(self, piece: Piece) -> bool:
        """Whether some lines may be no rows or too short, which pandas pads without a word."""
        layout, counts, rows = self.layout, piece.ends[2], len(piece.columns[0])
        if any(counts[i] for i, column in enumerate(self.numeric) if column >= layout.used):
            return True
        if counts.max(initial=0) < rows and np.isnan(piece.columns).all(axis=0).any():
            return True
        if self.text[:1] == [0] or 0 in self.wordy:
            ending = decode_lines(piece.text[-2000 - 200 * layout.width :])[-FOOT_LINES:]
            firsts = [line.partition(layout.separator)[0].strip('" ') for line in ending]
            if any(_TOTALS.match(cell) or (self._dated and not is_value(cell)) for cell in firsts):
                return True
            if layout.comments and b"#" in piece.text and b"\n#" in b"\n" + piece.text:
                return True
        last = layout.needed - 1
        if last in self.words and counts[self.numeric.index(last)] == rows:
            return False
        codes = np.frombuffer(piece.text, np.uint8)
        if layout.separator == SPACES:
            solid = codes > 32
            return (
                np.count_nonzero(solid[1:] > solid[:-1]) + solid[0] != rows * layout.width
                or b'"' in piece.text
            )
        marks = codes == ord(layout.separator)
        if b'"' in piece.text:
            marks &= ~np.logical_xor.accumulate(codes == ord('"'))
        return np.count_nonzero(marks) != rows * (layout.width - 1)

    def _kind(self, row: Row, last: bool) -> str:
        """Return what a line is if it is no row of data. ``last``: it comes after the last clear row."""
        filled, layout = row.filled, self.layout
        if layout.settings and re.match(layout.settings, row.text):
            if row.text.startswith(layout.fixed) and tuple(filled) not in self._head:
                raise BadLine(
                    row.line, "a block begins with another rate or other channels. Export it alone."
                )
            return "header line"
        if layout.events and re.match(layout.events, row.text):
            return "comment"
        if row.marker:
            labelled = 0 in self.wordy or 0 in self.text
            fits = labelled and len(row.cells) == layout.width and row.marker in ("#", "%")
            if not fits or not any(map(is_value, filled)) or looks_like_time(row.cells[0]):
                return "comment"
        if not filled:
            return "empty row" if layout.width > 1 or not row.text.strip() else ""
        first, misfit = filled[0], not layout.needed <= len(row.cells) <= layout.width
        if tuple(filled) in self._head and not (first[0].isdigit() and self._whole):
            return "repeated header"
        if first[0].isdigit():  # A logger's event has a time and no readings.
            event = misfit and self._dated and filled[1:] and all(re.match(r"\D{4}", c) for c in filled[1:])
            return "comment" if event else ""
        labels = self.samples[0][:1] if 0 in self.wordy else []
        if last and _TOTALS.fullmatch(first.rstrip(":")) and first not in labels and layout.width > 1:
            return "totals row"
        # Words where the rows have a time or a reading, in a line that is not shaped like them.
        if self._leads and _is_word(row.cells[0]) and layout.needed > 1:
            prose = misfit and (last or not any(map(is_value, filled)) or layout.separator == SPACES)
            return "comment" if prose or len(filled) == 1 or (last and self._dated) else ""
        lone = misfit and (len(row.cells) == 1 or layout.separator == SPACES)
        return "comment" if lone and all(map(_is_word, filled)) else ""

    def _foot(self, lines: list[str]) -> tuple[int, int]:
        """Return the line after the last clear row, and the one from which all is a footer."""
        if not self._leads:
            return len(lines) - FOOT_LINES, len(lines)
        foot = len(lines)
        while foot and not STARTS_WITH_FIGURE.match(lines[foot - 1]):
            foot -= 1
        # After an empty line come lines that each start with other words, as a sensor's "Offline" does not.
        firsts = [line.partition(self.layout.separator)[0].strip('" ') for line in lines[foot:]]
        footer = firsts[:1] == [""] and len(set(filter(_is_word, firsts))) > 1
        return foot, foot if footer else len(lines)

    def _tidy(self, lines: list[str]) -> tuple[list[Row], Counter[str], list[tuple[int, str]]]:
        """Return the rows of data at the table's width, and the lines that are something else."""
        layout, (foot, footer) = self.layout, self._foot(lines)
        rows: list[Row] = []
        set_aside, comments = Counter[str](), []
        try:
            for row in split_rows(lines, layout.separator, layout.comments):
                in_footer = row.line >= footer and not layout.settings
                if kind := "footer line" if in_footer else self._kind(row, row.line >= foot):
                    set_aside[kind] += 1
                    if kind in ("comment", "header line", "footer line"):
                        comments.append((len(rows), row.text))
                    continue
                if len(row.cells) < layout.needed or any(row.cells[layout.used :]):
                    raise BadLine(row.line, len(row.cells))
                if len(row.cells) != layout.width or "\0" in row.text or row.marker or '"' in row.text:
                    cells = [row.marker + row.cells[0], *row.cells[1:], *[""] * layout.width][: layout.width]
                    cells = [cell.replace("\0", "?") for cell in cells]
                    row = Row(row.line, join_cells(cells, layout.separator, layout.width == 1), cells)
                rows.append(row)
        except BadCell as error:
            raise BadLine(error.args[0], f"{error.args[1]}. Close or remove it.") from None
        return rows, set_aside, comments

    def _parse_cells(self, text: bytes, rows: list[Row]) -> Piece:
        """Convert cell by cell, and remember the words for the pieces to come."""
        cells = list(zip(*(row.cells for row in rows), strict=True)) or [()] * self.layout.width
        columns = []
        for column in self.numeric:
            strict = column not in self.wordy and any(self.samples[column])
            values, words = to_numbers(cells[column], self.spellings[column], strict)
            self.words[column].update(sorted(words)[: max(MOST_WORDS - len(self.words[column]), 0)])
            columns.append(values)
        stamps = {column: as_cells(cells[column]) for column in self.wanted}
        return Piece(text, columns, extremes(columns if rows else []), stamps, 0)
