"""What the solver needs to know of the data, measured the cheapest way for its shape."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial, reduce
from operator import iadd
from typing import Any, Literal

import numpy as np

from ..base.errors import InputError, counted
from ..base.spans import chop
from ..base.threads import parallel
from ..core import solver
from ..core.basis import Basis
from ..core.moments import Moments, piece_rows, within
from ..core.projection import Projection
from ..recording import Recording
from ..recording.census import take_census
from ..recording.source import Columns, as_slice
from .sample import Fitted, sample_spans
from .stretches import equal_parts, measure_stretches, moments_in

# The Gram matrix of this many channels takes 2 GB, and its eigenvalues several minutes.
MOST_COMPONENTS = 16_384
# Wide data is held in memory as float64: this is 8 GB.
MOST_WIDE_VALUES = 2**30
# Wide data is worked on in strips of channels, of about this many values, which stay in the cache.
STRIP_VALUES = 2**20
# Sums of squares between these are safe from over- and underflow, in products of two as well.
SAFE_SQUARES = (1e-140, 1e140)
# Wide data's loads lose orthogonality as the square of this share of the first singular value.
ORTHOGONAL_ABOVE = 1e-2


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


def _projected(block: np.ndarray, columns: Columns, projection: Projection) -> Moments:
    rows = piece_rows(block, block.shape[1], 8)
    scores = np.empty((rows, projection.filters.shape[1]))

    def measured(start: int) -> Moments:
        piece = block[start : start + rows, columns]
        projection(piece, scores[: len(piece)])
        return Moments.of(scores[: len(piece)])

    return reduce(Moments.merge, map(measured, range(0, len(block), rows)))


def gram_along(
    recording: Recording,
    columns: np.ndarray,
    mean: np.ndarray,
    divisor: np.ndarray,
    axes: np.ndarray,
    center: bool,
) -> np.ndarray:
    """Return the Gram matrix of a recording's scores on these axes."""
    projection = Projection.of(Basis(mean, divisor, axes, axes), np.dtype(np.float64))
    work = partial(_projected, columns=as_slice(columns), projection=projection)
    return recording.reduce(work, Moments.merge).products(center)


def in_range(squares: np.ndarray, mean: np.ndarray, sample: Callable[[], np.ndarray]) -> bool:
    """Tell whether sums of squares can be trusted, which a zero can only be if the channel is flat."""
    if within(squares, SAFE_SQUARES):
        return True
    flat = (squares == 0) & ((np.abs(mean) > SAFE_SQUARES[0]) | (mean == 0) & ~sample().any(axis=0))
    return bool((flat | (squares > SAFE_SQUARES[0]) & (squares < SAFE_SQUARES[1])).all())


def _safe_unit(recording: Recording, columns: np.ndarray) -> np.ndarray:
    census = take_census(recording, columns)
    if census.gaps.any():
        raise GapsFound
    return census.unit


class FromProducts(WithGram):
    """Measured as channel × channel cross-products, with each channel in its own ``unit``."""

    products: np.ndarray
    repeatable = True

    def gram(self, live: Columns, divisor: np.ndarray) -> np.ndarray:
        weights = (self.unit / divisor)[live]
        return self.products[live][:, live] * weights * weights[:, None]


class Tall(FromProducts):
    """One pass over the blocks, for data with at least as many samples as channels."""

    fitted: Fitted

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, recording: Recording, columns: np.ndarray, center: bool, single: bool = False) -> None:
        self.recording, self.columns, self.means = recording, columns, int(center)
        picked, spans = as_slice(columns), sample_spans(recording)
        if single and recording.source.dtype == np.float32:
            self.precision = 1e-7
        work = partial(Moments.of, columns=picked, single=single)
        moments, runs = recording.source.survey(work, Moments.merge, recording.good_spans, spans)
        self.fitted = Fitted(recording, spans, np.concatenate(runs), recording.source.strided())
        self.products = moments.products(center)
        mean = moments.mean if center else np.zeros(len(columns))
        if not in_range(self.products.diagonal(), mean, lambda: self.fitted.rows[:, picked]):
            self.unit = unit = _safe_unit(recording, columns)
            moments = recording.reduce(partial(moments_in, picked, unit, False), Moments.merge)
            self.products, mean = moments.products(center), moments.mean * unit * center
        self.count, self.mean = moments.count, mean
        self.norms = np.sqrt(self.products.diagonal()) * self.unit

    def blocks(self, count: int) -> list[Moments]:
        work = partial(moments_in, as_slice(self.columns), self.unit, self.precision > 1e-12)
        parts = equal_parts(self.recording.good_spans, count)
        return measure_stretches(self.recording, work, parts, copies=np.ndim(self.unit) > 0)

    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        columns, mean = self.columns[live], self.mean[live]
        return gram_along(self.recording, columns, mean, divisor[live], axes, bool(self.means))


class Wide(WithGram):
    """A centred copy and its time × time Gram matrix, for data with more channels than samples."""

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, recording: Recording, columns: np.ndarray, center: bool) -> None:
        self.count, self.means = recording.n_good, int(center)
        if self.count * len(columns) > MOST_WIDE_VALUES:
            raise InputError(
                f"Data with more channels than samples is fitted in memory, and this would need "
                f"{self.count * len(columns) * 8 / 1e9:.0f} GB. "
                "Check time_axis (--time-axis), or use fewer channels."
            )
        self.fitted = Fitted.of(recording)
        blocks = [block[:, as_slice(columns)] for block in recording.source.read_spans(recording.good_spans)]
        data = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        squares = self._centre(data)
        if not in_range(squares, self.mean, lambda: data):
            self.unit = _safe_unit(recording, columns)
            squares = self._centre(data / self.unit)
        self.mean, self.norms = self.mean * self.unit, np.sqrt(squares) * self.unit

    def _centre(self, data: np.ndarray) -> np.ndarray:
        self.spans = chop([(0, data.shape[1])], max(STRIP_VALUES // self.count, self.count))
        self.mean, squares = np.empty((2, data.shape[1]))
        # One allocation, as the system hands out large ones much faster.
        memory = np.empty(data.size)
        order: Literal["C", "F"] = "F" if data.flags.f_contiguous else "C"
        self.strips = [
            memory[start * self.count : stop * self.count].reshape((self.count, -1), order=order)
            for start, stop in self.spans
        ]

        @np.errstate(over="ignore", invalid="ignore")
        def centre(index: int) -> None:
            strip, part = self.strips[index], slice(*self.spans[index])
            # About the first row first: a flat channel becomes exactly zero, and any large offset goes.
            first = data[0, part].astype(np.float64) * self.means
            np.subtract(data[:, part], first, out=strip)
            rest = np.dot(np.full(self.count, self.means / self.count), strip)
            strip -= rest
            self.mean[part], squares[part] = first + rest, np.einsum("ij,ij->j", strip, strip)

        list(parallel(centre, range(len(self.spans))))
        return squares

    def _total(self, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return reduce(iadd, parallel(work, self.strips))

    def gram(self, live: Columns, divisor: np.ndarray) -> np.ndarray:
        weights = np.where(self.norms > 0, self.unit / divisor, 0)
        self.weight = weights.max()
        if (weights[live] != self.weight).any():
            for strip, (start, stop) in zip(self.strips, self.spans, strict=True):
                strip *= weights[start:stop] / self.weight
        return self._total(_outer) * self.weight**2

    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        turn = axes.T * self.weight
        return self._total(lambda strip: _outer(turn @ strip))

    def components(self, live: Columns, divisor: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        values, axes = super().components(live, divisor, count)
        turn = axes.T * self.weight
        loads = np.hstack(list(parallel(lambda strip: turn @ strip, self.strips))).T[live]
        if len(values) and values[-1] < ORTHOGONAL_ABOVE * values[0]:
            return values, np.linalg.qr(loads)[0]
        return values, loads / np.linalg.norm(loads, axis=0)


def _outer(strip: np.ndarray) -> np.ndarray:
    return np.dot(strip, strip.T)


def check_size(samples: int, channels: int) -> None:
    if min(samples, channels) > MOST_COMPONENTS:
        raise InputError(
            f"The data has {samples:,} samples of {channels:,} channels. One of the two must be at most "
            f"{MOST_COMPONENTS:,}: use fewer channels."
        )


def check_width(samples: int, channels: int, what: str) -> None:
    """Refuse too many channels for a method that always works with their covariance."""
    if channels > MOST_COMPONENTS:
        raise InputError(
            f"The data has {counted(samples, 'sample')} of {channels:,} channels. {what} takes at most "
            f"{MOST_COMPONENTS:,} channels: check time_axis (--time-axis), or use fewer."
        )


def measure(recording: Recording, columns: np.ndarray, center: bool, single: bool = False) -> Measured:
    """Measure these columns over the good rows. Raises ``GapsFound`` if there are NaN."""
    check_size(recording.n_good, len(columns))
    if recording.n_good < len(columns):
        return Wide(recording, columns, center)
    return Tall(recording, columns, center, single)
