"""Find sparse gross errors: cells far from what the rest of their row predicts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .completion import fit_gaussian
from .gaps import Gaussian

# Gaussian noise passes this many standard deviations in one cell of 1.7 million.
THRESHOLD = 5.0
# Levels are read at this quantile of the absolute values, so a fifth of a channel may be gross errors.
QUANTILE = 0.8
_NORMAL_QUANTILE = 1.2816
# A row that needs more than this share of its cells removed has no sparse explanation.
MOST_PER_ROW = 0.4
# Such a row is a glitch if it is at least this share as surprising as white noise of its size. A real
# event, such as a heartbeat, lies mostly along the components and comes far under.
GLITCH_SHARE = 0.3
# While errors still swell the model, its surprises are small; they are scaled up by at most 1 / this.
LEAST_LEVEL = 0.05
MOST_ROUNDS = 12
# Rounds end when under this share of the flags changes.
SETTLED = 0.01


@dataclass(frozen=True, eq=False)
class SpikeFinder:
    """A model of the clean rows, and the usual size of each channel's surprises under it."""

    model: Gaussian
    level: np.ndarray

    @cached_property
    def _together(self) -> float:
        """Cells within this share of a row's worst cannot be mere echoes of it, so they go in one step."""
        white = self.model.white
        if white.precision is None:
            echo = (1 / white.diagonal - 1).max()
        else:
            root = np.sqrt(white.diagonal)
            echo = np.abs(np.triu(white.precision / root / root[:, None], 1)).max()
        return float(min(0.3 + 2 * echo, 1))

    def _sizes(self, block: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        return np.abs(self.model.surprise(block, hidden)) / self.level

    def find(self, block: np.ndarray) -> np.ndarray:
        """Return which cells of a block are gross errors. Each row is judged alone, and may have gaps."""
        gaps = np.isnan(block)
        flat = self.model.size == 0
        flagged = np.zeros(block.shape, bool)
        sizes = self._sizes(block, gaps)
        rows = np.flatnonzero(sizes.max(axis=1) > THRESHOLD)
        if len(rows):
            flagged[rows] = self._judge(block[rows], gaps[rows] | flat, sizes[rows])
        flagged[:, flat] = (block[:, flat] != self.model.mean[flat]) & ~gaps[:, flat]
        return flagged

    def _judge(self, rows: np.ndarray, gaps: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Hide each row's worst cells until the rest agree, then give back those that fit after all."""
        counts = np.count_nonzero(~gaps, axis=1)
        most = np.ceil(MOST_PER_ROW * counts)
        flagged, dense = np.zeros(rows.shape, bool), np.zeros(len(rows), bool)
        active = np.arange(len(rows))
        while len(active):
            worst = sizes[active].max(axis=1, keepdims=True)
            flagged[active] |= (sizes[active] >= self._together * worst) & (sizes[active] > THRESHOLD)
            dense[active] = np.count_nonzero(flagged[active], axis=1) > most[active]
            active = active[~dense[active]]
            sizes[active] = self._sizes(rows[active], gaps[active] | flagged[active])
            active = active[sizes[active].max(axis=1) > THRESHOLD]
        flagged[dense] = False
        # In a row that is restless all over, a cell must stand out from the others too.
        rest = np.maximum(counts - np.count_nonzero(flagged, axis=1), 1)
        restless = np.sqrt((sizes**2).sum(axis=1) / rest).clip(min=1)[:, None]
        given = self.model.whiten(rows, gaps)
        errors = np.abs(given - self.model.whiten(rows, gaps | flagged))
        flagged &= errors * np.sqrt(self.model.white.diagonal) > THRESHOLD * self.level * restless
        given = given[dense]
        as_noise = (given**2 * ~gaps[dense]) @ self.model.white.diagonal
        glitch = (given * self.model.white.pull(given)).sum(axis=1) > GLITCH_SHARE * as_noise
        flagged[dense] = glitch[:, None] & ~gaps[dense]
        return flagged

    def mend(self, block: np.ndarray) -> np.ndarray:
        """Return a copy of the block with gross errors and gaps replaced by their expected values.

        A row of nothing but errors becomes the mean. A row of nothing but gaps stays NaN.
        """
        flagged = self.find(block)
        out = self.model.fill(np.where(flagged, np.nan, block))
        out[flagged.any(axis=1) & np.isnan(out).all(axis=1)] = self.model.mean
        return out


def _typical(sizes: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation from a quantile of its absolute values, NaN aside."""
    ordered = np.sort(sizes.T, axis=1)
    places = (QUANTILE * np.count_nonzero(~np.isnan(ordered), axis=1)).astype(int)
    return np.nan_to_num(ordered[np.arange(len(ordered)), places]) / _NORMAL_QUANTILE


def _tamed(sample: np.ndarray) -> np.ndarray:
    """Return a start for the fit: lone outliers hidden, and rows that are large all over scaled down."""
    counts = np.count_nonzero(~np.isnan(sample), axis=0)
    centre = np.sort(sample.T, axis=1)[np.arange(len(counts)), counts // 2]
    around = sample - centre
    outside = np.abs(around) > THRESHOLD * (typical := _typical(np.abs(around)))
    events = outside.sum(axis=1) > MOST_PER_ROW * sample.shape[1]
    excess = np.fmax.reduce(np.abs(around[events]) / np.where(typical > 0, typical, np.inf), axis=1)
    around[events] *= (THRESHOLD / np.maximum(excess, THRESHOLD))[:, None]
    around[outside & (~events[:, None] | (typical == 0))] = np.nan
    return around + centre


def fit_spikes(sample: np.ndarray) -> SpikeFinder:
    """Fit a finder to a time × channel sample that holds gross errors, and may hold NaN.

    Fitting a model with the flagged cells hidden alternates with flagging them anew.
    """
    sample = np.ascontiguousarray(sample, dtype=np.float64)
    kept = _tamed(sample)
    flagged = np.isnan(kept) & ~np.isnan(sample)
    for _ in range(MOST_ROUNDS):
        model = fit_gaussian(kept)
        hidden = np.isnan(kept)
        level = _typical(np.where(hidden, np.nan, np.abs(model.surprise(kept, hidden))))
        # Most channels must agree that the model is swollen: one that is quiet most of the time is not.
        least = np.clip(np.median(level[model.size > 0]) if model.size.any() else 1, LEAST_LEVEL, 1)
        before, flagged = flagged, SpikeFinder(model, np.maximum(level, least)).find(sample)
        kept = np.where(flagged, np.nan, sample)
        if np.count_nonzero(flagged != before) <= SETTLED * np.count_nonzero(flagged):
            break
    return SpikeFinder(model, np.maximum(level, 1))
