"""What a fit keeps so that its rank can be judged on first use, even after the data is gone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.rank import Rank, estimate_rank
from ..core.whiten import data_rank
from .sample import Fitted


@dataclass(frozen=True, eq=False)
class Ranks:
    independent: int
    suggestion: Rank


@dataclass(frozen=True, eq=False)
class Evidence:
    #: Of the channels that vary, each divided by ``divisor``. Time × time for wide data.
    gram: np.ndarray
    shape: tuple[int, int]
    precision: float
    sample: Fitted | None
    columns: np.ndarray
    divisor: np.ndarray

    @cached_property
    def suggestion(self) -> Rank:
        runs = [] if self.sample is None else [run / self.divisor for run in self.sample.runs(self.columns)]
        return estimate_rank(self.gram, self.shape, runs, self.precision)

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks(data_rank(self.gram, self.precision), self.suggestion)
