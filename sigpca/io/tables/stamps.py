"""A table's text columns of dates and times of day, read block by block into one track."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from ...base.errors import InputError
from .cells import is_gap
from .clock import Track
from .dates import DAY, as_cells, days_of, match, parse, possible_orders
from .store import RowStore, computed


class Stamps:
    """Keeps every order of day, month and year that all rows so far allow."""

    def __init__(
        self, samples: Mapping[int, Sequence[str]], chosen: Sequence[int] | None, order: str
    ) -> None:
        dates: dict[int, list[str]] = {}
        clocks: dict[int, list[str]] = {}
        for column, sample in samples.items():
            cells = [cell for cell in sample if not is_gap(cell)]
            as_dates = [cell for cell in cells if match(cell, dated=True)]
            as_clocks = [cell for cell in cells if match(cell, dated=False)]
            dated = 2 * len(as_dates) > len(cells)
            # 18.00.00 has the shape of both; it is a time of day where it cannot be a date or follows one.
            if 2 * len(as_clocks) > len(cells) and (not dated or dates or not _are_dates(as_dates)):
                clocks[column] = as_clocks
            elif dated:
                dates[column] = as_dates
        #: All columns of dates or times, whether they are read or not.
        self.found = sorted([*dates, *clocks])
        wanted = self.found if chosen is None else chosen
        date = max((c for c in dates if c in wanted), key=lambda c: len(set(dates[c])), default=None)
        beside = sorted((c for c in clocks if c in wanted), key=lambda c: (abs(c - (date or 0)), -c))
        #: The columns that are read, each with whether it has dates.
        self.columns = {} if date is None else {date: True}
        if beside and (date is None or not np.nansum(parse(as_cells(dates[date]), dated=True)[1])):
            self.columns[beside[0]] = False
        self.examples = [(dates | clocks)[column][0] for column in self.columns]
        self.orders = [] if date is None else [order] if order else possible_orders(self.examples[0])
        self.store = RowStore(2)
        #: What is wrong with the cells, which matters only if they are to give the rate.
        self.fault = ""

    def add(self, cells: Mapping[int, np.ndarray], lines: Sequence[int]) -> None:
        """Take the next rows, and the line of each for a message."""
        if self.fault or not self.columns:
            return
        parts = [parse(cells[column], dated) for column, dated in self.columns.items()]
        dates, seconds = np.sum(parts, axis=0)
        blank = np.zeros(len(seconds), bool)
        for row in np.flatnonzero(np.isnan(seconds)):
            blank[row] = any(is_gap(cells[column][row].decode("latin_1").strip()) for column in self.columns)
        readings = {order: days_of(dates, order) + seconds for order in self.orders} or {"": seconds}
        misfits = {order: np.flatnonzero(np.isnan(values) & ~blank) for order, values in readings.items()}
        if all(map(len, misfits.values())):
            row = max(rows[0] for rows in misfits.values())
            cell = b" ".join(cells[column][row] for column in self.columns).decode("utf-8", "replace")
            self.fault = f'On line {lines[row] + 1:,}, "{cell}" does not fit the format of the other times.'
        self.orders = [order for order in self.orders if not len(misfits[order])]
        self.store.append([dates, seconds])

    def track(self, name: str) -> Track:
        """Return the times. Raises InputError if a cell does not fit, or nothing settles the order."""
        if self.fault:
            raise InputError(f'{self.fault} Correct it, or pass the format, as in time="%d/%m/%Y %H:%M".')
        source = self.store.source()
        if not self.orders:
            return Track(name, source, 1, daily=True)
        order = self.orders[0] if len(self.orders) == 1 else self._settle(name)
        first = days_of(parse(as_cells(self.examples[:1]), dated=True)[0], order)[0]
        zoned = {"utc", "sign"} & set(match(self.examples[-1], dated=len(self.examples) == 1))
        epoch = datetime(1970, 1, 1, tzinfo=UTC if zoned else None) + timedelta(first)
        seconds = computed([source], lambda rows: (days_of(rows[:, 0], order) - first) * DAY + rows[:, 1])
        return Track(name, seconds, epoch=epoch)

    def _settle(self, name: str) -> str:
        """Return the order in which the log keeps its direction, and midnight leads to the next day."""
        source = self.store.source()
        ends = []
        for _, block in source.blocks([(0, source.shape[0])], "Checking"):
            rows = block[~np.isnan(block[:, 1])]
            new = np.diff(rows[:, 0], prepend=-1, append=-1) != 0
            ends.append(rows[new[1:] | new[:-1]])
        dates, seconds = np.concatenate(ends).T
        days = {order: days_of(dates, order) for order in self.orders}
        scores = {order: _evidence(np.diff(days[order]), np.diff(seconds)) for order in self.orders}
        if "mdy" in scores and match(self.examples[0], dated=True)["mark"] == ".":
            # With dots the month seldom comes first, so that takes more midnights than any other order has.
            midnights = scores.pop("mdy")[1] * seconds.any()
            if all(midnights > score[1] for score in scores.values()):
                return "mdy"
        best = [order for order, score in scores.items() if score == max(scores.values())]
        if all(np.array_equal(days[order], days[best[0]]) for order in best):
            return best[0]
        raise InputError(
            f'Dates such as "{self.examples[0]}" in column {name} could have the '
            f"{' or the '.join({'d': 'day', 'm': 'month', 'y': 'year'}[order[0]] for order in best)} first, "
            f'and no row settles which. Pass time="{best[0]}" (--time {best[0]}) or time="{best[1]}".'
        )


def _evidence(days: np.ndarray, seconds: np.ndarray) -> tuple[int, int]:
    """Score an order by its steps: first by few turns backward, then by many dates that follow on."""
    days, seconds = days[days != 0], seconds[days != 0]
    turns = min(np.count_nonzero(days > 0), np.count_nonzero(days < 0))
    if seconds.any():
        follows = (np.abs(days) == 1) & (days * seconds < 0)
    else:  # Dates alone may come each day or each month.
        follows = np.isin(np.abs(days), (1, 28, 29, 30, 31))
    return -int(turns), int(np.count_nonzero(follows))


def _are_dates(cells: Sequence[str]) -> bool:
    return not np.isnan(days_of(parse(as_cells(cells), dated=True)[0], "dmy")).any()
