"""Make rows fit to filter: fill their gaps and stuck stretches, and repair their spikes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...base.spans import spread
from ...core.gaps import kriging
from ...core.gaps.completion import fit_gaussian
from .factor_model import FactorModel
from .noise_levels import noise_free, rounding_steps
from .spikes import SPIKE_MARGIN, SPREAD_ROWS, SpikeTest

# A sensor that changes in most rows repeats one value this many times only if it is stuck or saturated.
STUCK_ROWS = 32
# Gaps are first filled by a model of about this many rows per channel.
GUESS_ROWS = 32
# If any value lies this many interdecile ranges beyond the deciles (9 sigma), the first model is fitted
# with all clipped to this many (3 sigma). In a short recording, a larger spike would become a factor.
WILD = 3
TAME = 0.67
# A value this many times the noise, such as a fill code of 1e37, would leave no digits if subtracted.
ABSURD = 1e11
# Mending and fitting alternate until no noise level moves by this share.
SETTLED = 0.05
MOST_ROUNDS = 6
# A spike is at least this many of the sensor's rounding steps, and this share of its usual spread.
LEAST_STEPS = 5
LEAST_SHARE = 1e-4


def stuck_cells(block: np.ndarray) -> np.ndarray | None:
    """Mark the runs of at least ``STUCK_ROWS`` equal values. Return None if there are none."""
    # Every such run holds two rows of this coarse grid.
    coarse = block[:: STUCK_ROWS // 4]
    columns = np.flatnonzero((coarse[:-3] == coarse[3:]).any(axis=0))
    if not len(columns):
        return None
    values = block.T[columns]
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = values[:, 1:] != values[:, :-1]
    lengths = np.diff(np.flatnonzero(starts), append=starts.size)
    if lengths.max() < STUCK_ROWS:
        return None
    stuck = np.zeros(block.shape, bool)
    stuck[:, columns] = np.repeat(lengths >= STUCK_ROWS, lengths).reshape(values.shape).T
    return stuck


def _join(values: np.ndarray, empty: np.ndarray) -> None:
    """Draw straight lines, in place, across the empty rows that lie within reach of others."""
    rows, far = np.flatnonzero(empty), len(values) + 2 * kriging.REACH
    known = np.r_[-far, np.flatnonzero(~empty), far]
    ends = known[np.searchsorted(known, rows) - np.array([[1], [0]])]
    distances = np.abs(ends - rows)
    weights = (distances <= kriging.REACH) / distances
    weights /= np.maximum(weights.sum(axis=0), 1 / kriging.REACH)
    values[rows] = 0
    values[rows] = np.einsum("er,erc->rc", weights, values[ends.clip(0, len(values) - 1)])


class Mended(NamedTuple):
    #: Whitened rows without NaN.
    white: np.ndarray
    #: The rows and columns of the spikes.
    spikes: tuple[np.ndarray, np.ndarray]
    #: The cells that were missing, and those that were stuck. None if there were none.
    missing: np.ndarray | None
    stuck: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Mender:
    """A factor model of the rows, and how to use it on gaps and spikes."""

    shared: FactorModel
    spikes: SpikeTest | None
    #: Lag × channel: the autocorrelation of what the other channels do not predict. None for unordered rows.
    persistence: np.ndarray | None
    #: Per channel: whether a long run of one value is a fault.
    lively: np.ndarray

    @property
    def margin(self) -> int:
        """The rows that ``mend`` needs on each side, if rows are ordered."""
        return STUCK_ROWS + 4 * kriging.REACH + SPIKE_MARGIN

    @property
    def memory(self) -> np.ndarray:
        """Per channel: how alike, from one row to the next, is what it alone sees."""
        return np.zeros(len(self.lively)) if self.persistence is None else self.persistence[:1].sum(axis=0)

    def _complete(self, white: np.ndarray, holes: np.ndarray) -> None:
        """Fill the holes from their own rows, then from the rows on each side."""
        white[holes] = np.nan
        empty = np.asarray(holes.all(axis=1))
        if self.persistence is None:
            white[...] = np.nan_to_num(self.shared.gaussian.fill(white), copy=False)
            return
        white[...] = kriging.bridged(white, holes & ~empty[:, None], self.shared.gaussian, self.persistence)
        if empty.any():
            # These rows stay missing, and only have to leave their neighbours undisturbed.
            _join(white, empty)

    def mend(self, block: np.ndarray, check: Callable[[np.ndarray], None] | None = None) -> Mended:
        """Whiten a block and mend it. ``check`` is given a block that may hold inf, to refuse it."""
        missing = absurd = None
        with np.errstate(over="ignore", invalid="ignore"):
            white = self.shared.whitened(block)
            plain = np.vdot(white, white) < ABSURD**2
        if not plain:
            if check is not None:
                check(block)
            missing = np.isnan(white)
            absurd = np.abs(white) > ABSURD if self.spikes else None
        stuck = stuck_cells(block) if self.persistence is not None else None
        if stuck is not None:
            stuck &= self.lively
        masks = [mask for mask in (missing, stuck, absurd) if mask is not None and mask.any()]
        if masks:
            holes = reduce(np.logical_or, masks)
            self._complete(white, holes)
        rows, columns = self.spikes.repair(self.shared, white) if self.spikes else np.empty((2, 0), int)
        if masks and holes[rows].any():
            # A spike has spoilt what was filled in from its row.
            self._complete(white, holes)
            real = ~holes[rows, columns]
            rows, columns = rows[real], columns[real]
        if absurd is not None and absurd.any():
            rows, columns = np.c_[[rows, columns], np.nonzero(absurd)]
        return Mended(white, (rows, columns), missing, stuck)


def _persistence(shared: FactorModel, white: np.ndarray, holes: np.ndarray) -> np.ndarray:
    spans = spread([(0, len(white))], 4 * SPREAD_ROWS, SPREAD_ROWS // 2)
    stretches = [np.where(holes[start:stop], np.nan, white[start:stop]) for start, stop in spans]
    return kriging.fit_persistence(stretches, shared.gaussian)


def _first_guess(sample: np.ndarray, holes: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the sample clipped and filled, each channel's least spike, and whether any cell changed."""
    rows = slice(None, None, -(-len(sample) // SPREAD_ROWS))
    ranked = np.sort(np.where(holes[rows], np.nan, sample[rows]).T)
    counts = (~holes[rows]).sum(axis=0)
    places = np.stack([counts // 10, counts - 1 - counts // 10])
    low, high = np.nan_to_num(ranked[np.arange(len(ranked)), places])
    least = np.maximum(LEAST_STEPS * rounding_steps(sample), LEAST_SHARE * (high - low))
    reach = np.where(high > low, high - low, np.inf)
    guess = sample.copy()
    wild = ((sample < low - WILD * reach) | (sample > high + WILD * reach)).any()
    if wild and not noise_free(sample[~holes.any(axis=1)] if holes.any() else sample):
        np.clip(guess, low - TAME * reach, high + TAME * reach, out=guess)
    if holes.any():
        guess[holes] = np.nan
        some = guess[:: max(len(guess) // (GUESS_ROWS * guess.shape[1] + SPREAD_ROWS), 1)]
        guess = fit_gaussian(guess if np.isnan(some).all(axis=0).any() else some).fill(guess)
        np.copyto(guess, (low + high) / 2, where=np.isnan(guess))
    return guess, least, not np.array_equal(guess, sample)


def fit_mender(
    sample: np.ndarray, lively: np.ndarray, ordered: bool, repair: bool = True
) -> tuple[Mender, Mended]:
    """Fit a model that the sample's own gaps and spikes do not bend, and return the mended sample too.

    Every channel must vary, and have usual values near 1 in size.
    """
    holes = np.isnan(sample)
    stuck = stuck_cells(sample) if ordered else None
    if stuck is not None:
        holes |= stuck & lively
    guess, least, changed = _first_guess(sample, holes)
    unseen = holes.mean(axis=0) if changed else np.zeros(len(least))
    noise, rate = np.zeros(len(least)), 1.0
    for _ in range(MOST_ROUNDS):
        mean = np.ones(len(guess)) @ guess / len(guess)
        guess -= mean
        covariance = guess.T @ guess / (len(guess) - 1)
        # Filled cells hold no noise; expectation-maximisation puts it back.
        covariance[np.diag_indices_from(covariance)] += unseen * noise**2
        shared = FactorModel.of(mean, covariance, len(guess) - 1)
        guess /= shared.noise
        mender = Mender(shared, None, _persistence(shared, guess, holes) if ordered else None, lively)
        if repair:
            spikes = SpikeTest.of(shared, guess, least / shared.noise, mender.memory if ordered else None)
            mender = replace(mender, spikes=spikes.expecting(rate))
        mended = mender.mend(sample)
        cells = mended.spikes
        rate = len(cells[0]) / sample.size
        repaired = np.bincount(cells[1], (guess[cells] - mended.white[cells]) ** 2, len(least)) / len(guess)
        if np.abs(noise / shared.noise - 1).max() < SETTLED or (not changed and repaired.max() < SETTLED):
            break
        guess, noise, changed = mended.white * shared.noise + mean, shared.noise, True
    return replace(mender, spikes=mender.spikes and mender.spikes.expecting(rate)), mended
