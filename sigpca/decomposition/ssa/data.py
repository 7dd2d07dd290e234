"""The passes that SSA makes over a recording."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from ...core.ssa.filters import WindowFilter
from ...core.ssa.trajectory import Stretch, cached_pieces, trajectory_gram
from ...recording import Recording
from ...recording.census import take_census
from ...recording.source import as_slice
from ..measure import GapsFound, Tall
from .kernels import TILE_WINDOWS, Gaps

# Up to this many channels, all their cross-products take less time than a census does.
NARROW = 128


def survey(recording: Recording, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return each channel's mean and standard deviation, and the number of gaps."""
    if len(columns) <= NARROW:
        with suppress(GapsFound):
            measured = Tall(recording, columns, center=True)
            return measured.mean, measured.norms / (measured.count - 1) ** 0.5, 0
    census, picked = take_census(recording, columns), as_slice(columns)
    middle, unit, gaps = census.low / 2 + census.high / 2, census.unit, census.gaps.any()

    def sums(block: np.ndarray) -> np.ndarray:
        rows = block[:, picked] - middle
        rows /= unit
        rows = np.nan_to_num(rows, copy=False) if gaps else rows
        return np.array([np.ones(len(rows)) @ rows, np.einsum("ij,ij->j", rows, rows)])

    counts = recording.n_good - census.gaps
    first, second = recording.reduce(sums, add) / counts
    variance = np.maximum(second - first**2, 0) * counts / np.maximum(counts - 1, 1)
    return middle + first * unit, np.sqrt(variance) * unit, int(census.gaps.sum())


@dataclass(frozen=True, eq=False)
class Data:
    """The channels to fit, on a regular grid of time."""

    recording: Recording
    columns: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    #: Each channel's standard deviation in the trajectory matrix.
    weights: np.ndarray

    def completed(self, window: int, model: WindowFilter | None) -> Data:
        """Return this with its gaps estimated from a model, or by straight lines."""
        gaps = Gaps(self.mean, self.spread, window, TILE_WINDOWS * window, model)
        whole = self.recording.transform(gaps, self.columns, margin=gaps.margin)
        return replace(self, recording=whole)

    def excerpts(self, length: int, size: int, window: int) -> list[np.ndarray]:
        """Return a subsample of ``size`` values in pieces of this length, standardised."""
        excerpts = self.recording.excerpts(self.columns, length, size, max(length, 2 * window))
        return [(block - self.mean) / self.spread for _, block in excerpts]

    def gram(self, window: int) -> np.ndarray:
        """Return the trajectory's products, with the largest channel at a standard deviation of 1."""
        picked, mean = as_slice(self.columns), self.mean
        factor = self.weights / self.weights.max() / self.spread

        def of_piece(piece: np.ndarray) -> Stretch:
            rows = piece[:, picked] - mean
            rows *= factor
            return Stretch.of(rows, window)

        def of_block(block: np.ndarray) -> Stretch:
            pieces = cached_pieces((0, len(block)), len(mean), window)
            return reduce(Stretch.merge, (of_piece(block[start:stop]) for start, stop in pieces))

        long = [(start, stop) for start, stop in self.recording.segments if stop - start >= window]
        source = self.recording.source
        return trajectory_gram((source.reduce(of_block, Stretch.merge, [span]) for span in long), window)
