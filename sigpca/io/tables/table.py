"""A table's columns, from a file or a DataFrame, and which the user says are the time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import InputError, listing
from ...base.spans import spread
from ...recording import Source
from .clock import SAMPLE_ROWS, Track
from .dates import ORDERS
from .headings import Heading, split_label
from .stamps import Stamps

#: Why a column is no channel, as ``Recording.left_out`` gives it.
TIME, COUNTER, LABEL, TEXT, EMPTY = "time", "row counter", "label", "text", "empty"


class TimeChoice(NamedTuple):
    #: None leaves it to the reader; an empty list says that no column is time.
    columns: list[int] | None = None
    #: The order of day, month and year, or a format for ``strptime``.
    order: str = ""
    form: str = ""


def choose_time(time: Any, headings: Sequence[Heading]) -> TimeChoice:
    """Understand the ``time=`` option."""
    items = [] if time is None else list(time) if isinstance(time, list | tuple) else [time]
    names = [heading.name for heading in headings]
    columns, choice = [], TimeChoice()
    for item in items:
        name = str(item) if str(item) in names else split_label(str(item)).name
        if name in names and not isinstance(item, int):
            columns.append(names.index(name))
        elif name.isdecimal() and 1 <= int(name) <= len(names):
            columns.append(int(name) - 1)
        elif name.lower() == "none":
            return TimeChoice([])
        elif name.lower() in ORDERS:
            choice = choice._replace(order=name.lower())
        elif "%" in name:
            choice = choice._replace(form=item)
        else:
            raise InputError(
                f"time= (--time) is {item!r}, but the columns are {listing(names, 30)}. Give a name, a "
                'number from 1, "none", or the order of the dates: "dmy", "mdy" or "ymd".'
            )
    return choice._replace(columns=columns or None)


@dataclass
class Table:
    headings: list[Heading]
    #: The columns of numbers, the table's column for each, and those whose type allows a counter.
    numbers: Source
    numeric: list[int]
    integers: Collection[int]
    #: Gives a column's cells as text, from one row to another.
    cells: Callable[[int, int, int], np.ndarray]
    #: The roles that the cells' types or the file's dialect settle.
    roles: dict[int, str]
    choice: TimeChoice
    stamps: Stamps | None = None
    #: A DataFrame's dates and durations, by column. The levels of its index have negative numbers.
    typed: dict[int, Track] = field(default_factory=dict)
    #: Whether there is a header, and the rate that a line above it states.
    named: bool = True
    rate: float | None = None

    @cached_property
    def index(self) -> dict[int, int]:
        """Where each of the table's columns of numbers stands among them."""
        return {column: index for index, column in enumerate(self.numeric)}

    @cached_property
    def _stretches(self) -> list[np.ndarray]:
        return self.numbers.read_spans(spread([(0, self.numbers.shape[0])], SAMPLE_ROWS, SAMPLE_ROWS // 8))

    @cached_property
    def first_row(self) -> list[float]:
        return self._stretches[0][0].tolist()

    def sample(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's values, and their steps, in stretches all over the table."""
        parts = [np.asarray(stretch[:, self.index[column]], float) for stretch in self._stretches]
        parts = [part[np.isfinite(part)] for part in parts]
        return np.concatenate(parts), np.concatenate([part[1:] - part[:-1] for part in parts])
