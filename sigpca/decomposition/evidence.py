"""What a fit keeps so that its rank can be judged on first use, even after the data is gone."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..base.errors import InputError
from ..core.memory import FRAME_ROWS
from ..core.rank import Rank, estimate_rank
from ..core.whiten import data_rank, rank_by_pivots, rank_of_sample
from .measure import GapsFound, measure
from .sample import RUNS, Fitted

# The eigenvalues of a Gram matrix up to this size take about a tenth of a second ...
SMALL_GRAM = 512
# ... and those of a larger one less than the matrix took, if the data's other side is this many times longer.
LONG_SIDE = 50
#: Beyond that, the rank is estimated from this many rows, in a few hundredths of a second.
SAMPLE_ROWS = 384


@dataclass(frozen=True, eq=False)
class Ranks:
    independent: int
    suggestion: Rank

    @property
    def sampled(self) -> bool:
        return False

    @property
    def exact(self) -> "Ranks":
        return self


@dataclass(frozen=True, eq=False)
class PassingRuns:
    """Short, evenly spread runs of rows that are seen only once, to judge the noise's colour by."""

    #: Each run by the row it starts at, which is a multiple of ``stride``.
    kept: dict[int, np.ndarray] = field(default_factory=dict)
    stride: int = FRAME_ROWS

    def added(self, first: int, rows: np.ndarray) -> "PassingRuns":
        """Return the runs once these rows, numbered from ``first``, have passed."""
        stride, stop = self.stride, first + len(rows)
        while stop > stride * 2 * RUNS:
            stride *= 2
        kept = {start: run for start, run in self.kept.items() if not start % stride}
        for start in range(first - first % stride, stop, stride):
            if start + FRAME_ROWS > first:
                more = rows[max(start - first, 0) : start + FRAME_ROWS - first]
                kept[start] = np.concatenate([kept.get(start, more[:0]), more])
        return PassingRuns(kept, stride)


@dataclass(frozen=True, eq=False)
class Evidence:
    #: Of the channels that vary, each divided by ``divisor``. Time × time for wide data.
    #: None where the fit made none.
    gram: np.ndarray | None
    shape: tuple[int, int]
    precision: float
    sample: Fitted | None
    columns: np.ndarray
    divisor: np.ndarray
    #: Stands in for the sample where the data is gone. Its rows have the channels that vary alone.
    passed: list[np.ndarray] | None = None
    #: Whether only a few components were fitted, so that all the eigenvalues may cost more than the fit.
    partial: bool = False
    centred: bool = True

    @property
    def sampled(self) -> bool:
        """Whether ``suggestion`` and ``independent`` are estimates from a few rows."""
        short, long = sorted(self.shape)
        costly = self.partial and short > SMALL_GRAM and long < LONG_SIDE * short
        return costly or self._whole_gram is None

    @cached_property
    def exact(self) -> "Evidence":
        """The same, judged from all the data however long that takes."""
        return replace(self, partial=False) if self.sampled else self

    @cached_property
    def _whole_gram(self) -> np.ndarray | None:
        """The Gram matrix, made now if the fit made none, unless the data has changed since."""
        if self.gram is None and self.sample is not None:
            with suppress(InputError, GapsFound):
                data = measure(self.sample.unchanged(), self.columns, self.centred)
                return data.prepare(slice(None), self.divisor)
        return self.gram

    def _runs(self) -> list[np.ndarray]:
        runs = self.passed or [] if self.sample is None else self.sample.runs(self.columns)
        if self.sampled:
            share = min(SAMPLE_ROWS / sum(map(len, runs)), 1)
            runs = [run[: math.ceil(share * len(run))] for run in runs]
        return [run / self.divisor for run in runs]

    @cached_property
    def suggestion(self) -> Rank:
        gram = None if self.sampled else self._whole_gram
        runs = [] if gram is not None and len(gram) != self.shape[1] else self._runs()
        return estimate_rank(gram, self.shape, runs, self.precision, self.divisor)

    @cached_property
    def independent(self) -> int:
        gram = self.gram if self.sampled else self._whole_gram
        if gram is None:
            rows = np.concatenate(self._runs())
            return min(rank_of_sample(rows, self.divisor, self.precision), self.shape[0] - 1)
        by_pivots = self.partial and len(gram) > SAMPLE_ROWS
        return (rank_by_pivots if by_pivots else data_rank)(gram, self.precision)
