"""What the solver needs to know of the data, however it was measured."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..core import solver
from ..core.moments import Moments, within
from ..recording import Recording
from ..recording.census import take_census
from ..recording.source import Columns
from .sample import Fitted

# Sums of squares between these are safe from over- and underflow, in products of two as well.
SAFE_SQUARES = (1e-140, 1e140)


class GapsFound(Exception):
    """The data has NaN, so it must be completed before it can be measured."""


class Measured(ABC):
    """The data's size, and its components once each channel is divided by ``divisor``."""

    count: int
    #: Per channel: what is taken off (zero without centring), and the norm of what is left.
    mean: np.ndarray
    norms: np.ndarray
    #: How many means were taken off; each costs one degree of freedom.
    means: int
    #: How good the Gram matrix is, relative to its largest eigenvalue.
    precision = 1e-15
    fitted: Fitted | None = None
    #: Short runs of rows, where there is no ``fitted`` to take them from.
    runs: tuple[np.ndarray, ...] = ()
    #: What each channel was divided by, to keep its squares in range.
    unit: Any = 1.0
    #: Where gaps were filled: the cross-products that this lost and were added back, and each channel's gaps.
    lost: np.ndarray | None = None
    gaps: np.ndarray
    #: Whether ``blocks`` works, so that a model should keep this.
    repeatable = False

    def blocks(self, count: int) -> list[Moments]:
        """Measure again, in this many equal stretches of time, with each channel in its ``unit``."""
        raise NotImplementedError

    def prepare(self, live: Columns, divisor: np.ndarray) -> np.ndarray | None:
        """Get ready for ``components``, and return the Gram matrix if that needs one."""
        return None

    @abstractmethod
    def components(self, live: Columns, divisor: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the leading singular values, and their loads on the ``live`` channels."""


class WithGram(Measured):
    """Data whose components come from its Gram matrix."""

    def prepare(self, live: Columns, divisor: np.ndarray) -> np.ndarray:
        self.prepared = self.gram(live, divisor)
        return self.prepared

    def components(self, live: Columns, divisor: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        # Projecting again mends the loss from squaring, but not that of float32 products.
        along = partial(self.along, live, divisor) if self.precision < 1e-12 else None
        return solver.axes(self.prepared, count, along)

    @abstractmethod
    def gram(self, live: Columns, divisor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """Return the Gram matrix of the data projected on some axes of ``gram``, from the data itself."""


def in_range(squares: np.ndarray, mean: np.ndarray, sample: Callable[[], np.ndarray]) -> bool:
    """Tell whether sums of squares can be trusted, which a zero can only be if the channel is flat."""
    if within(squares, SAFE_SQUARES):
        return True
    flat = (squares == 0) & ((np.abs(mean) > SAFE_SQUARES[0]) | (mean == 0) & ~sample().any(axis=0))
    return bool((flat | (squares > SAFE_SQUARES[0]) & (squares < SAFE_SQUARES[1])).all())


def safe_unit(recording: Recording, columns: np.ndarray) -> np.ndarray:
    census = take_census(recording, columns)
    if census.gaps.any():
        raise GapsFound
    return census.unit
