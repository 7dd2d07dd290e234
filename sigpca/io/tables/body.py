"""Parse a text table's rows, piece by piece and on all cores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError
from ...base.progress import track
from ...base.threads import parallel
from .cells import BadCell
from .codes import merge_extremes
from .layout import wrong_width
from .parsing import BadLine, Parser, Piece
from .store import RowStore, TextStore
from .timestamps import Timestamps

# Comment lines among the rows that are kept for writing; more are only counted.
MOST_COMMENTS = 100_000


@dataclass
class Pieces:
    """Text that is read only as the threads come to need it, and about how many pieces it has."""

    texts: Iterator[bytes]
    count: int

    def __iter__(self) -> Iterator[bytes]:
        return self.texts

    def __len__(self) -> int:
        return self.count


class Body:
    """The numbers, times and text of all rows."""

    def __init__(self, parser: Parser, pieces: Pieces, expected_rows: int) -> None:
        self.parser = parser
        self.stamps = Timestamps({column: parser.samples[column] for column in parser.text})
        parser.wanted = self.stamps.columns
        self.numbers, self.text = RowStore(len(parser.numeric), expected_rows), TextStore()
        self.ends = np.array([[np.nan], [np.nan], [0]]).repeat(len(parser.numeric), axis=1)
        self.starts = [0]
        self.comments: list[tuple[int, str]] = []
        self.set_aside = Counter[str]()
        #: What is wrong with the dates, which matters only if they are to give the rate.
        self.date_fault = ""
        self._line = parser.layout.start
        try:
            for piece in track(parallel(parser.parse, pieces), len(pieces), "Parsing"):
                self._add(piece)
        except BadLine as error:
            line, fault = self._line + error.args[0], error.args[1]
            if isinstance(fault, int):
                raise wrong_width(
                    line, fault, parser.layout.width if fault < parser.layout.needed else parser.layout.used
                ) from None
            raise InputError(f"On line {line + 1:,}, {fault}. Correct it, or leave the cell empty.") from None

    def _add(self, piece: Piece) -> None:
        self.set_aside += piece.set_aside
        kept = piece.comments[: MOST_COMMENTS - len(self.comments)]
        self.comments += [(self.starts[-1] + row, text) for row, text in kept]
        if rows := len(piece.columns[0]):
            try:
                self.stamps.add(piece.stamps)
            except BadCell as error:
                row, fault = error.args
                self.date_fault = (
                    f"On line {self._line + (piece.lines[row] if piece.lines else row) + 1:,}, {fault}."
                )
            self.numbers.append(piece.columns)
            self.ends = merge_extremes(self.ends, piece.ends)
            self.text.append(piece.text)
            self.starts.append(self.starts[-1] + rows)
        self._line += piece.length
