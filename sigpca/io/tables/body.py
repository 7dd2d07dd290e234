"""Parse a text table's rows, piece by piece and on all cores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError
from ...base.progress import track
from ...base.threads import parallel
from ..formats.options import Request
from .cells import is_gap, is_signal
from .codes import merge_extremes
from .headings import find_headings
from .layout import Layout, wrong_width
from .origin import Cells
from .parsing import BadLine, Parser, Piece
from .stamps import Stamps
from .store import RowStore
from .table import EMPTY, TEXT, Table, choose_time

# Comment lines among the rows that are kept; more are only counted.
MOST_COMMENTS = 100_000


@dataclass
class _Pieces:
    """Text that is read only as the threads come to need it, and about how many pieces it has."""

    texts: Iterator[bytes]
    count: int

    def __iter__(self) -> Iterator[bytes]:
        return self.texts

    def __len__(self) -> int:
        return self.count


class Body:
    """The numbers, times and text of all rows."""

    def __init__(self, layout: Layout, options: Request, expected_rows: int) -> None:
        self.layout, self.parser = layout, Parser(layout)
        parser, header = self.parser, layout.header
        self.headings = (
            find_headings(header.labels, header.units) if header else find_headings([""] * layout.width)
        )
        for column, spelling in parser.spellings.items():
            self.headings[column] = self.headings[column]._replace(
                unit=self.headings[column].unit or spelling.unit
            )
        self.choice = choose_time(options.time, self.headings)
        if layout.roles and self.choice.columns is None:
            self.choice = self.choice._replace(columns=[] if layout.clock is None else [layout.clock])
        samples = {column: parser.samples[column] for column in parser.text}
        self.stamps = Stamps(samples, self.choice.columns, self.choice.order)
        parser.wanted = self.stamps.columns
        self.numbers, self.text = RowStore(len(parser.numeric), expected_rows), Cells(layout)
        self.ends = np.array([[np.nan], [np.nan], [0]]).repeat(len(parser.numeric), axis=1)
        self.comments: list[tuple[int, str]] = []
        self.set_aside = Counter[str]()
        self._line = layout.start

    def read(self, texts: Iterator[bytes], count: int) -> None:
        try:
            for piece in track(parallel(self.parser.parse, _Pieces(texts, count)), count, "Parsing"):
                self._add(piece)
        except BadLine as error:
            layout, line, fault = self.layout, self._line + error.args[0], error.args[1]
            if isinstance(fault, int):
                raise wrong_width(
                    line, fault, layout.width if fault < layout.needed else layout.used
                ) from None
            raise InputError(f"On line {line + 1:,}, {fault}") from None
        if not self.numbers.rows:
            raise InputError("It has no rows of numbers. A table needs one row per sample.")

    def _add(self, piece: Piece) -> None:
        self.set_aside += piece.set_aside
        kept = piece.comments[: MOST_COMMENTS - len(self.comments)]
        self.comments += [(self.numbers.rows + row, text) for row, text in kept]
        if rows := len(piece.columns[0]):
            lines = (
                [self._line + line for line in piece.lines]
                if piece.lines
                else range(self._line, self._line + rows)
            )
            self.stamps.add(piece.stamps, lines)
            self.numbers.append(piece.columns)
            self.ends = merge_extremes(self.ends, piece.ends)
            self.text.append(piece.text, rows)
        self._line += piece.length

    def table(self) -> Table:
        parser, layout = self.parser, self.layout
        roles = dict.fromkeys(parser.text, TEXT)
        for (column, words), count in zip(parser.words.items(), self.ends[2], strict=True):
            if not is_signal(int(count), self.numbers.rows, words):
                roles[column] = EMPTY if column not in parser.wordy and all(map(is_gap, words)) else TEXT
        roles |= {
            column: role for column, role in layout.roles.items() if column not in (self.choice.columns or ())
        }
        return Table(
            self.headings,
            self.numbers.source(),
            parser.numeric,
            parser.spellings,
            self.text.column,
            roles,
            self.choice,
            self.stamps,
            named=layout.header is not None,
            rate=float(f"{layout.rate:.13g}") if layout.rate else layout.stated_rate,
        )
