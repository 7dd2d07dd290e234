"""What a fit keeps so that its rank can be judged on first use, even after the data is gone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.rank import Rank, estimate_rank
from ..core.whiten import data_rank
from .sample import MOST_RUNS, RUN_ROWS, Fitted


@dataclass(frozen=True, eq=False)
class Ranks:
    independent: int
    suggestion: Rank


@dataclass(frozen=True, eq=False)
class PassingRuns:
    """Short, evenly spread runs of rows that are seen only once, to judge the noise's colour by."""

    #: Each run by the row it starts at, which is a multiple of ``stride``.
    kept: dict[int, np.ndarray] = field(default_factory=dict)
    stride: int = RUN_ROWS

    def added(self, first: int, rows: np.ndarray) -> "PassingRuns":
        """Return the runs once these rows, numbered from ``first``, have passed."""
        stride, stop = self.stride, first + len(rows)
        while stop > stride * MOST_RUNS:
            stride *= 2
        kept = {start: run for start, run in self.kept.items() if not start % stride}
        for start in range(first - first % stride, stop, stride):
            if start + RUN_ROWS > first:
                more = rows[max(start - first, 0) : start + RUN_ROWS - first]
                kept[start] = np.concatenate([kept.get(start, more[:0]), more])
        return PassingRuns(kept, stride)


@dataclass(frozen=True, eq=False)
class Evidence:
    #: Of the channels that vary, each divided by ``divisor``. Time × time for wide data.
    gram: np.ndarray
    shape: tuple[int, int]
    precision: float
    sample: Fitted | None
    columns: np.ndarray
    divisor: np.ndarray
    #: Stands in for the sample where the data is gone. Its rows have the channels that vary alone.
    passed: list[np.ndarray] | None = None

    @cached_property
    def suggestion(self) -> Rank:
        rows = self.passed or [] if self.sample is None else self.sample.runs(self.columns)
        runs = [run / self.divisor for run in rows]
        return estimate_rank(self.gram, self.shape, runs, self.precision, self.divisor)

    @cached_property
    def independent(self) -> int:
        return data_rank(self.gram, self.precision)
