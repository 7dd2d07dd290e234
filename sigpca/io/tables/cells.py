"""What a cell holds: a number in one of its spellings, a date, or a word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from .dates import looks_like_time
from .headings import is_unit

_PLAIN = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_DRESSED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])?(?P<before>[$€£¥<>]?) ?"
    r"(?P<digits>\d(?:[\d.,']| (?=\d{3}(?!\d)))*|[.,]\d+)(?:[eEdD](?P<power>[-+]?\d+))?"
    r"(?P<minus>-)?(?(open)\)) ?(?P<after>[^\d\s].{0,11})?"
)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_GAP = re.compile(
    r"[-?*._–—]*|[-+]?(nan|inf|infinity)|n[./]?a\.?|nat|<na>|null|none|nil|missing|bad|err(or)?|no ?data"
    r"|#(n/a|div/0!|value!|ref!|num!|name\?|null!|#+)|-?1\.#\w+",
    re.IGNORECASE,
)
_ONLY_FIGURES = re.compile(r"[-+\d.,' eE]*\d[-+\d.,' ]*")
_OTHER_MARK = {",": ".", ".": ","}
# More kinds of word than this make a column text; a logger has only a few ways to say "no reading".
FEW_WORDS = 5
# One 12,5 among more than this many cells like 1.234 is a slip, and does not make them thousands.
STRAY_ODDS = 5


class Spelling(NamedTuple):
    """How a column writes its numbers."""

    #: "." or ",", or empty while no cell has had either.
    decimal: str = ""
    #: The unit typed beside each number.
    unit: str = ""


class BadCell(Exception):
    """A cell that must not pass as a gap. Its arguments are the row and what is wrong."""


def _dressed(cell: str) -> re.Match[str] | None:
    if len(cell) > 400:
        return None
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    return _DRESSED.fullmatch(plain.strip().replace("−", "-").replace("–", "-").replace("’", "'"))


def is_gap(cell: str) -> bool:
    """Whether a cell is empty or one of the usual words for a missing value."""
    return bool(_GAP.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether a cell is a number in some spelling, with or without a unit beside it."""
    if _PLAIN.fullmatch(cell):
        return True
    found = _dressed(cell)
    if not found or (found["after"] and not is_unit(found["after"])):
        return False
    return any(_undress(found, mark) is not None for mark in ".,")


def is_value(cell: str) -> bool:
    """Whether a cell belongs in a table's body rather than in its header."""
    return is_number(cell) or looks_like_time(cell)


def _undress(found: re.Match[str], decimal: str) -> float | None:
    digits = found["digits"].replace(" ", "").replace("'", "")
    decimal = decimal or ("," if digits.rfind(",") > digits.rfind(".") else ".")
    group = _OTHER_MARK[decimal]
    whole, _, fraction = digits.partition(decimal)
    if group in whole:
        if not _GROUPED[group].fullmatch(whole):
            return None
        whole = whole.replace(group, "")
    try:
        value = float(f"{whole}.{fraction}e{found['power'] or 0}")
    except ValueError:
        return None
    return -value if found["open"] or found["minus"] or found["sign"] == "-" else value


class _Marks(NamedTuple):
    """Counts of a column's marks that must be decimal and of those that could group thousands."""

    sure: Counter[str]
    unsure: Counter[str]
    unit: str = ""
    #: The mark that groups thousands, going by the column's numbers that have none.
    grouping: str = ""

    def decimal(self) -> str:
        """Return the mark that the cells settle on, if any. A stray cell does not outvote a column."""
        mark = max(".,", key=self.sure.__getitem__)
        if self.sure[mark] * STRAY_ODDS < self.unsure[_OTHER_MARK[mark]] and self.sure[mark]:
            return _OTHER_MARK[mark]
        return mark if self.sure[mark] else ""


def _marks(cells: Sequence[str]) -> _Marks:
    sure, unsure, units = Counter[str](), Counter[str](), Counter[str]()
    marks = set("".join(cells)).difference("0123456789+-eE")
    if not marks:
        return _Marks(sure, unsure)
    if len(marks) == 1 and (mark := marks.pop()) in _GROUPED:
        # The usual column, of plain numbers with one kind of mark, is settled by its first few cells.
        telling = (
            c
            for c in cells
            if mark in c and _PLAIN.fullmatch(c) and not _GROUPED[mark].fullmatch(c.lstrip("+-"))
        )
        if any(telling):
            return _Marks(Counter({mark: "".join(cells).count(mark)}), unsure)
    bare, marked = set[int](), set[int]()
    for cell in cells:
        if not (found := _dressed(cell)) or _undress(found, ".") is _undress(found, ",") is None:
            continue
        units[found["after"] or found["before"].strip("<>")] += 1
        digits = found["digits"]
        last = max(".,", key=digits.rfind)
        if last not in digits:
            bare.update(
                [int(f"{found['sign'] or ''}{digits}")] if len(digits) < 4 and digits.isdigit() else []
            )
        elif digits.count(last) > 1:
            sure[_OTHER_MARK[last]] += 1
        elif _GROUPED[last].fullmatch(digits) and not found["power"]:
            unsure[last] += 1
            marked.add(int(digits.replace(last, "")))
        else:
            sure[last] += 1
    # 987 beside 1,234 shows thousands. A code such as 0, 999 or -200 among three decimals does not.
    hundreds = max((value for value in bare if value < 999), default=0)
    grouped = (
        not sure and len(unsure) == 1 and (min(marked) < 10 * hundreds or (len(bare) > 2 and unsure[","]))
    )
    unit = max(units, key=units.__getitem__, default="")
    return _Marks(sure, unsure, unit if is_unit(unit) else "", next(iter(unsure)) if grouped else "")


def _unsettled(cells: Iterable[str]) -> InputError:
    example = next(cell for cell in cells if "," in cell and is_number(cell))
    return InputError(
        f'"{example}" could have a decimal comma or a thousands comma, and no other cell settles which. '
        "Write the numbers with decimal points and no thousands marks."
    )


def find_spellings(columns: Sequence[Sequence[str]], separator: str) -> list[Spelling]:
    """Decide each column's decimal mark from its own cells or, where they do not tell, from the others'."""
    marks = list(map(_marks, columns))
    table = _Marks(Counter(), Counter())
    for own in marks:
        table.sure.update(own.sure)
        table.unsure.update(own.unsure)
    usual, groupings = table.decimal(), [own.grouping for own in marks]
    if "," in groupings:
        if usual == ",":
            raise _unsettled(columns[groupings.index(",")])
        usual = "."
    elif not usual and separator == "," and set(table.unsure) == {","}:
        raise _unsettled(chain.from_iterable(columns))
    elif not usual and separator == ";":
        usual = "," if table.unsure[","] or "." in groupings else "."
    elif not usual:
        usual = "," if set(table.unsure) == {","} else "."
    return [Spelling(own.decimal() or (usual if own.unsure else ""), own.unit) for own in marks]


def to_numbers(cells: Iterable[object], spelling: Spelling, strict: bool) -> tuple[np.ndarray, set[str]]:
    """Return a column's values, with NaN for gaps, and the words that were read as gaps.

    With ``strict``, a cell of figures that make no number, such as 1.2.3, raises :class:`BadCell`.
    """
    values: list[float] = []
    words = set()
    comma = spelling.decimal == ","
    for cell in map(str, cells):
        try:
            value = float(cell.replace(".", "!").replace(",", ".") if comma else cell)
        except ValueError:
            value = np.nan if cell in words else _respell(cell, spelling)
        if value != value and cell not in words:
            if strict and _ONLY_FIGURES.fullmatch(cell[:400]):
                raise BadCell(
                    len(values), f'"{cell[:40]}" is not a number as the rest of its column writes them'
                )
            words.add(cell)
        values.append(value)
    return np.array(values, float), words - {""}


def _respell(cell: str, spelling: Spelling) -> float:
    found = _dressed(cell)
    # "<0.1" is a limit and no reading, and a number in another unit is not comparable.
    if not found or (found["after"] or found["before"]) not in ("", spelling.unit):
        return np.nan
    value = _undress(found, spelling.decimal)
    return np.nan if value is None else value


def is_signal(numbers: int, rows: int, words: Iterable[str]) -> bool:
    """Whether a column is numbers with gaps, rather than text with a few numbers in it."""
    kinds = sum(not is_gap(word.strip()) for word in words)
    return numbers > 0 and (not kinds or numbers >= rows * (0.1 if kinds <= FEW_WORDS else 0.5))
