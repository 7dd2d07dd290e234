"""The fitted gap filler, and what it says of itself."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...decomposition.describe import unused_findings
from ...io.containers import restore
from ...io.matching import Channels
from ...io.model import Model
from ...recording import Recording
from .estimates import Estimates
from .filling import Measure, Tiling, measured
from .group import Group, by_channel


def _unless_uninformed(measure: Measure, instead: float, group: Group, found: Estimates) -> np.ndarray:
    return np.where(group.uninformed(found), instead, measure(group, found))


def _ones(group: Group, found: Estimates) -> np.ndarray:
    return np.ones(len(found.gaps.rows))


@dataclass(frozen=True, eq=False, repr=False)
class GapFiller(Model):
    """Fills gaps in recordings with these channels. Get one from :func:`fit_gap_filler`.

    Attributes
    ----------
    explained : ndarray, channel
        The share of each channel's variance that the other channels in its row explain.
    typical_error : ndarray, channel
        The standard error of a lone missing cell, in the data's units.
    period : int or None
        The rows in the season that fills draw on, where one was found.
    n_missing, n_filled : ndarray, channel
        The gaps of the fitted data, and how many of them are filled.
    n_uninformed : ndarray, channel
        How many of those gaps are known no better than by the channel's mean.
    leave_empty : bool
        Whether such cells stay missing.
    n_absent : int
        The time stamps that the fitted data lacks.
    fillable : ndarray of bool, channel
        False for a channel all of whose gaps stayed missing.
    """

    kind: ClassVar[str] = "gap_filler"

    layout: Channels
    groups: tuple[Group, ...]
    tiling: Tiling
    leave_empty: bool
    explained: np.ndarray
    fillable: np.ndarray
    n_samples: int
    n_missing: np.ndarray
    n_filled: np.ndarray
    n_uninformed: np.ndarray
    #: The rows of the fitted data that stay wholly missing.
    n_empty: int
    n_absent: int
    unused: dict[str, str]

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @cached_property
    def typical_error(self) -> np.ndarray:
        errors = [group.models.plain.lone_error * group.error_factors[0] for group in self.groups]
        return by_channel(self.groups, errors)

    @property
    def period(self) -> int | None:
        return next((group.models.season.period for group in self.groups if group.models.season), None)

    def _measured(
        self, recording: Recording, columns: np.ndarray, measure: Measure, empty: float, copy: bool = False
    ) -> Recording:
        """Return a measure of the filled cells, with ``empty`` in those that stay missing."""
        if self.leave_empty:
            measure = partial(_unless_uninformed, measure, empty)
        return measured(recording, columns, self.groups, self.tiling, measure, copy)

    def fill(self, recording: Recording, columns: np.ndarray) -> Recording:
        """Return the recording with gaps filled on demand, given the column of each model channel."""
        return self._measured(recording, columns, Group.values, np.nan, copy=True)

    def apply(self, x: Any) -> Any:
        """Return ``x`` with its gaps filled, in its container. Observed cells are kept bit for bit."""
        return restore(self.fill(*self.layout.match(x, allow_absent=True)))

    def error(self, x: Any) -> Any:
        """Return a signal like ``x``: the standard error of each cell that ``apply`` fills, and 0 elsewhere.

        About 95% of the true values lie within 1.96 standard errors of their fills.

        Examples
        --------
        >>> import numpy as np, sigpca
        >>> x = np.random.default_rng(0).normal(size=(2000, 2)).cumsum(axis=0)
        >>> x[100:121, 0] = np.nan
        >>> error = sigpca.fit_gap_filler(x).error(x)[:, 0]
        >>> bool(error[99] == 0 < error[100] < error[110])
        True
        """
        return restore(self._measured(*self.layout.match(x, allow_absent=True), Group.errors, 0))

    def filled(self, x: Any) -> Any:
        """Return a signal like ``x`` that is 1 in the cells that ``apply`` fills, and 0 elsewhere."""
        marks = self._measured(*self.layout.match(x, allow_absent=True), _ones, 0)
        return restore(marks.replace(given_units=None))

    def findings(self) -> list[str]:
        """Say what is filled in the fitted data, and how much of it is no better than the mean."""
        missing, filled = int(self.n_missing.sum()), int(self.n_filled.sum())
        lines = [
            f"Filled {filled:,} of {counted(missing, 'missing cell')}." if missing else "There are no gaps."
        ]
        if uninformed := int(self.n_uninformed.sum()):
            cells = (
                f"{counted(uninformed, 'cell')} in {listing(np.array(self.channels)[self.n_uninformed > 0])}"
            )
            lines.append(
                f"Left empty, as a fill would be no better than the channel's mean: {cells}."
                if self.leave_empty
                else f"No better than the channel's mean: {cells}. To leave such cells empty, use "
                "leave_empty=True (--leave-empty)."
            )
        if self.n_absent:
            lines.append(
                f"The log lacks {counted(self.n_absent, 'time stamp')}. To add and fill such rows, use "
                "insert_rows=True (--insert-rows)."
            )
        if self.period and missing:
            lines.append(f"The data repeats every {self.period:,} rows, and fills draw on that.")
        return lines

    def summary(self) -> Summary:
        shown = map(display_unit, self.layout.units, self.layout.kinds)
        columns = {
            "Channel": self.channels,
            "Missing": [f"{count:,}" for count in self.n_missing],
            "Filled": [f"{count:,}" for count in self.n_filled],
            "No better than the mean": [f"{count:,}" for count in self.n_uninformed],
            "Explained by the others": [f"{share:.1%}" for share in self.explained],
            "Typical error": [
                f"{error * factor:.3g} {unit}".strip()
                for error, (unit, factor) in zip(self.typical_error, shown, strict=True)
            ],
        }
        rows = list(zip(*columns.values(), strict=True))
        names = (
            "channels n_samples n_missing n_filled n_uninformed n_empty n_absent explained fillable unused"
        )
        return Summary(
            f"Gaps in {counted(self.n_samples, 'sample')} × {counted(len(self.layout), 'channel')}",
            [*self.findings(), *unused_findings(self.unused)],
            [Table("Channels with gaps", list(columns), [rows[i] for i in np.flatnonzero(self.n_missing)])],
            {name: getattr(self, name) for name in [*names.split(), "typical_error", "period"]},
        )
