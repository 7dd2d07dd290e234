"""The mean products of windows of consecutive rows, with less weight on those that end in a jump."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..lagged import windows
from .model import LEAST_NOISE, TimeModel
from .precision import BATCH_VALUES

# A prediction error this many standard deviations long, or as rare in many channels, starts to lose weight.
HUBER = 2.5


def whole_windows(z: np.ndarray, lags: int) -> np.ndarray:
    """Tell which windows of ``lags + 1`` rows have no gap."""
    gappy = np.concatenate([[0], np.cumsum(np.isnan(z @ np.ones(z.shape[1])))])
    return gappy[lags + 1 :] == gappy[: max(len(z) - lags, 0)]


def _batches(stretches: Sequence[np.ndarray], lags: int) -> Iterator[np.ndarray]:
    """Yield copies of the windows that have no gap."""
    for z in stretches:
        every, rows = windows(z, lags + 1), np.flatnonzero(whole_windows(z, lags))
        step = max(BATCH_VALUES // every.shape[1], 1024)
        for first in range(0, len(rows), step):
            yield every[rows[first : first + step]]


def _huber_weights(batch: np.ndarray, model: TimeModel) -> np.ndarray:
    taps, width = model.precision.taps, len(model.mean)
    white = batch[:, -len(taps) :] @ taps - np.tile(model.mean, model.lags + 1) @ taps
    # Wilson and Hilferty's quantile of chi-squared.
    limit = width * (1 - 2 / (9 * width) + HUBER * np.sqrt(2 / (9 * width))) ** 3
    return np.sqrt(limit / np.maximum(np.einsum("ij,ij->i", white, white), limit))


@dataclass(frozen=True, eq=False)
class Products:
    """The mean row, the mean products of ``count`` windows about it, oldest row first."""

    mean: np.ndarray
    matrix: np.ndarray
    count: int

    @staticmethod
    def of(stretches: Sequence[np.ndarray], lags: int, before: TimeModel | None) -> Products:
        """Measure the windows of ``lags + 1`` rows, with Huber's weights on the errors of a model."""
        width = stretches[0].shape[1]
        size = (lags + 1) * width
        products, sums, total, count = np.zeros((size, size)), np.zeros(size), 0.0, 0
        for batch in _batches(stretches, lags):
            roots = np.ones(len(batch))
            if before is not None:
                roots = np.sqrt(_huber_weights(batch, before))
                lighter = np.flatnonzero(roots < 1)
                batch[lighter] *= roots[lighter, None]
            products += np.dot(batch.T, batch)
            sums += roots @ batch
            total += float(roots @ roots)
            count += len(batch)
        sums /= total
        offset = sums - np.tile(sums[-width:], lags + 1)
        matrix = products / total - np.outer(sums, sums) + np.outer(offset, offset)
        return Products(sums[-width:], matrix + LEAST_NOISE * np.eye(size), count)

    def towards(self, other: Products, step: float) -> Products:
        """Go ``step`` times the way to ``other``, along the path on which products stay positive definite."""
        from scipy.linalg import eigh

        if step == 1:
            return other
        ratios, filters = eigh(other.matrix, self.matrix)
        loads = self.matrix @ filters
        matrix = loads * np.maximum(ratios, 0) ** step @ loads.T
        return replace(other, matrix=matrix + LEAST_NOISE * np.eye(len(matrix)))
