"""Find sparse gross errors: cells far from what the rest of their row predicts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .gaps import Gaussian
from .gaps.completion import fit_gaussian
from .spread import gaussian_size

# Gaussian noise passes this many standard deviations in one cell of 1.7 million.
THRESHOLD = 5.0
# The start hides more: an innocent cell comes back in the next round, but a missed error can mask itself.
START_THRESHOLD = 3.0
# A row that needs more than this share of its cells removed has no sparse explanation.
MOST_PER_ROW = 0.4
# Such a row is a glitch if it is at least this share as surprising as white noise of its size. A real
# event, such as a heartbeat, lies mostly along the components and comes far under.
GLITCH_SHARE = 0.3
# While errors still swell the model, its surprises are small; they are scaled up by at most 1 / this.
LEAST_LEVEL = 0.05
# A row whose squared Mahalanobis distance is this share of the number of rows makes a direction by itself.
MOST_LEVERAGE = 0.2
# Flags last if this share of them follow another, and lasting flags are sparse up to this share of a channel.
LASTING = 0.7
MOST_LASTING = 0.06
MOST_STARTS = 4
MOST_ROUNDS = 12
# Rounds end when under this share of the flags changes, and no channel's noise falls under this share of
# the last round's.
SETTLED = 0.01
STILL_SWOLLEN = 0.8
# A factor that rests on fewer rows than this is those rows' errors.
LEAST_ROWS = 3


@dataclass(frozen=True, eq=False)
class SpikeFinder:
    """A model of the clean rows, and the usual size of each channel's surprises under it."""

    model: Gaussian
    level: np.ndarray
    threshold: float = THRESHOLD
    most_per_row: float = MOST_PER_ROW
    glitch_share: float = GLITCH_SHARE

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
        """Return how many standard deviations each cell lies from what the rest of its row predicts.

        Hidden cells make that too small, by any factor, so the farthest cell beside them is judged exactly.
        """
        model, rows = self.model, np.flatnonzero(hidden.any(axis=1))
        sizes = np.abs(model.surprise(block, hidden))
        away = np.where(hidden[rows], 0, np.abs(block[rows] - model.mean))
        away /= np.where(model.size > 0, model.size, np.inf)
        far = away.max(axis=1) > self.threshold
        if far.any():
            rows, columns = rows[far], away[far].argmax(axis=1)
            cells, without = (np.arange(len(rows)), columns), hidden[rows]
            without[cells] = True
            given = model.whiten(block[rows], hidden[rows])
            # A cell's pull is its error over that error's variance.
            errors = (given - model.whiten(block[rows], without))[cells]
            sizes[rows, columns] = np.sqrt(np.abs(errors * model.white.pull(given)[cells]))
        return sizes / self.level

    def find(self, block: np.ndarray) -> np.ndarray:
        """Return which cells of a block are gross errors. Each row is judged alone, and may have gaps."""
        gaps = np.isnan(block)
        flat = self.model.size == 0
        flagged = np.zeros(block.shape, bool)
        sizes = self._sizes(block, gaps)
        rows = np.flatnonzero(sizes.max(axis=1) > self.threshold)
        if len(rows):
            flagged[rows] = self._judge(block[rows], gaps[rows] | flat, sizes[rows])
        flat &= np.isfinite(self.level)
        flagged[:, flat] = (block[:, flat] != self.model.mean[flat]) & ~gaps[:, flat]
        return flagged

    def _judge(self, rows: np.ndarray, gaps: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Hide each row's worst cells until the rest agree, then give back those that fit after all."""
        counts = np.count_nonzero(~gaps, axis=1)
        most = np.ceil(self.most_per_row * counts)
        # Several errors in a row can frame an innocent cell, so those that are plain on their own go first.
        flagged = (np.abs(rows - self.model.mean) > self.threshold * self.model.size) & ~gaps
        flagged[np.count_nonzero(flagged, axis=1) > most] = False
        if (plain := flagged.any(axis=1)).any():
            sizes[plain] = self._sizes(rows[plain], gaps[plain] | flagged[plain])
        dense = np.zeros(len(rows), bool)
        active = np.flatnonzero(sizes.max(axis=1) > self.threshold)
        while len(active):
            worst = sizes[active].max(axis=1, keepdims=True)
            flagged[active] |= (sizes[active] >= self._together * worst) & (sizes[active] > self.threshold)
            dense[active] = np.count_nonzero(flagged[active], axis=1) > most[active]
            active = active[~dense[active]]
            sizes[active] = self._sizes(rows[active], gaps[active] | flagged[active])
            active = active[sizes[active].max(axis=1) > self.threshold]
        flagged[dense] = False
        # In a row that is restless all over, a cell must stand out from the others too.
        rest = np.maximum(counts - np.count_nonzero(flagged, axis=1), 1)
        restless = np.sqrt((sizes**2).sum(axis=1) / rest).clip(min=1)[:, None]
        given = self.model.whiten(rows, gaps)
        errors = np.abs(given - self.model.whiten(rows, gaps | flagged))
        flagged &= errors * np.sqrt(self.model.white.diagonal) > self.threshold * self.level * restless
        given = given[dense]
        as_noise = (given**2 * ~gaps[dense]) @ self.model.white.diagonal
        glitch = (given * self.model.white.pull(given)).sum(axis=1) > self.glitch_share * as_noise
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


def _quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """Return these quantiles of each column, NaN aside. This is far quicker than ``np.nanquantile``."""
    ordered = np.sort(values.T, axis=1)
    places = np.outer(shares, np.count_nonzero(~np.isnan(ordered), axis=1)).astype(int)
    return np.nan_to_num(ordered[np.arange(len(ordered)), places])


def _typical(sizes: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation from its absolute values, of which many may be gross.

    The median alone would do, but for channels that rest at one value for half of the time.
    """
    middle, upper = _quantiles(sizes, 0.5, 0.8) / [[gaussian_size(0.5)], [gaussian_size(0.8)]]
    return np.where(middle > 0, np.minimum(upper, 1.5 * middle), upper)


def _tamed(sample: np.ndarray, spared: np.ndarray) -> np.ndarray:
    """Return a start for the fit: lone outliers hidden, and rows that are large all over scaled down."""
    centre = _quantiles(sample, 0.5)
    around = sample - centre
    typical = np.where(spared, np.inf, _typical(np.abs(around)))
    outside = np.abs(around) > START_THRESHOLD * typical
    events = outside.sum(axis=1) > np.maximum(MOST_PER_ROW * (~np.isnan(sample)).sum(axis=1), 1)
    excess = np.fmax.reduce(np.abs(around[events]) / np.where(typical > 0, typical, np.inf), axis=1)
    tamed = sample.copy()
    tamed[events] = centre + around[events] * (THRESHOLD / np.maximum(excess, THRESHOLD))[:, None]
    tamed[outside & (~events[:, None] | (typical == 0))] = np.nan
    return tamed


def _bounded(kept: np.ndarray, finder: SpikeFinder) -> np.ndarray:
    """Keep single rows from shaping the next model.

    Those that are still surprising are scaled towards the mean. One that makes a direction all its own
    surprises nobody, so it is hidden, to be judged by a model that has not seen it.
    """
    model, (count, width) = finder.model, kept.shape
    hidden = np.isnan(kept)
    white = model.whiten(kept, hidden)
    pulls = model.white.pull(white)
    worst = (np.abs(pulls * ~hidden) / (np.sqrt(model.white.diagonal) * finder.level)).max(axis=1)
    rows = np.flatnonzero(worst > THRESHOLD)
    kept[rows] = model.mean + (kept[rows] - model.mean) * (THRESHOLD / 2 / worst[rows, None])
    distances = np.einsum("ij,ij->i", white, pulls)
    kept[distances > width + max(MOST_LEVERAGE * count, THRESHOLD * (THRESHOLD + np.sqrt(2 * width)))] = (
        np.nan
    )
    return kept


def _habitual(flagged: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return the channels whose flags are too many, or too many in long stretches, to be sparse errors."""
    counts = np.count_nonzero(flagged, axis=0)
    lasting = np.count_nonzero(flagged[1:] & flagged[:-1], axis=0) > LASTING * counts + 1
    return counts > np.where(lasting, MOST_LASTING, MOST_PER_ROW) * (~np.isnan(sample)).sum(axis=0)


def _alternate(sample: np.ndarray, spared: np.ndarray) -> tuple[SpikeFinder, np.ndarray]:
    """Fit a model with the flagged cells hidden and flag anew, in turns. Return the finder and the flags."""
    kept, noise = _tamed(sample, spared), np.full(len(spared), np.inf)
    flagged = np.isnan(kept) & ~np.isnan(sample)
    for _ in range(MOST_ROUNDS):
        model, hidden = fit_gaussian(kept, LEAST_ROWS), np.isnan(kept)
        sizes = np.where(hidden, np.nan, np.abs(model.surprise(kept, hidden)))
        level = _typical(sizes)
        if spared.any():
            level[spared] = _quantiles(sizes[:, spared], 1 - SETTLED)[0] / 2
        finder = SpikeFinder(model, np.maximum(level, np.where(spared, 1, LEAST_LEVEL)))
        before, flagged = flagged, finder.find(sample)
        kept = _bounded(np.where(flagged, np.nan, sample), finder)
        changes = np.count_nonzero(np.isnan(kept) != hidden)
        shrank, noise = (model.unexplained < STILL_SWOLLEN * noise).any(), model.unexplained
        settled = not shrank and changes <= SETTLED * np.count_nonzero(flagged) + SETTLED**2 * flagged.size
        if settled or (_habitual(flagged & before, sample) & ~spared).any():
            break
    return SpikeFinder(model, np.maximum(level, 1)), flagged


def fit_spikes(sample: np.ndarray) -> SpikeFinder:
    """Fit a finder to a time × channel sample that holds gross errors, and may hold NaN.

    A channel that departs from the others for long stretches, as a gyroscope does when it is turned, is
    measuring something. It is judged against the size of those departures.
    """
    sample = np.ascontiguousarray(sample, dtype=np.float64)
    spared = np.zeros(sample.shape[1], bool)
    for _ in range(MOST_STARTS):
        finder, flagged = _alternate(sample, spared)
        if not (more := _habitual(flagged, sample) & ~spared).any():
            break
        spared |= more
    return finder
