"""Measure data for its Gram matrix, the cheapest way for its shape."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from ..base.errors import InputError, counted
from ..core.basis import Basis
from ..core.moments import Moments, piece_rows
from ..core.projection import Projection
from ..recording import Recording
from ..recording.source import Columns, as_slice
from .measured import GapsFound as GapsFound
from .measured import WithGram, in_range, safe_unit
from .sample import Fitted, sample_spans
from .stretches import equal_parts, measure_stretches, moments_in
from .wide import Wide

# The Gram matrix of this many channels takes 2 GB, and its eigenvalues several minutes.
MOST_COMPONENTS = 16_384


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
            self.unit = unit = safe_unit(recording, columns)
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


def measure(recording: Recording, columns: np.ndarray, center: bool, single: bool = False) -> WithGram:
    """Measure these columns over the good rows. Raises ``GapsFound`` if there are NaN."""
    samples = recording.n_good
    check_size(samples, len(columns))
    if samples < len(columns):
        return Wide(recording, columns, center)
    return Tall(recording, columns, center, single)
