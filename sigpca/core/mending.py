"""Make rows fit to filter: fill their gaps and stuck stretches, and repair their spikes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import gaps
from .shared import Shared
from .spikes import REACH, SPREAD_ROWS, SpikeTest

# A sensor that changes in most rows repeats one value this many times only if it is stuck or saturated.
STUCK_ROWS = 32
# Gaps are bridged from observed rows at most this far away.
BRIDGE_ROWS = 128
# The first model is fitted with values clipped this many interdecile ranges beyond the deciles: 11 sigma.
CLIP_RANGES = 4
# Mending and fitting alternate until no noise level moves by this share.
SETTLED = 0.05
MOST_ROUNDS = 8
# A spike is at least this many of the sensor's smallest steps, and this share of its usual spread.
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


def bridge(values: np.ndarray, holes: np.ndarray, memory: np.ndarray) -> np.ndarray:
    """Return what each hole is expected to hold, given the nearest value on each side of it in its column.

    This is kriging for a process whose correlation from row to row is ``memory``, per column. The results
    are in the order of ``values.T[holes.T]``.
    """
    columns, rows = np.nonzero(holes.T)
    first = np.r_[True, (np.diff(rows) != 1) | (np.diff(columns) != 0)]
    run = np.cumsum(first) - 1
    ends = np.stack([rows[first] - 1, rows[np.r_[first[1:], True]] + 1])[:, run]
    distances = np.abs(ends - rows)
    usable = (ends >= 0) & (ends < len(values)) & (distances <= BRIDGE_ROWS)
    known = np.where(usable, values[ends.clip(0, len(values) - 1), columns], 0)
    links = usable * memory[columns] ** distances
    return (known * links * (1 - links[::-1] ** 2)).sum(axis=0) / (1 - links.prod(axis=0) ** 2)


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

    shared: Shared
    spikes: SpikeTest | None
    #: Per channel: the correlation from row to row of what the others do not predict. None for unordered rows.
    memory: np.ndarray | None
    #: Per channel: whether a long run of one value is a fault.
    lively: np.ndarray

    @property
    def margin(self) -> int:
        """The rows that ``mend`` needs on each side, if rows are ordered."""
        return 2 * BRIDGE_ROWS + STUCK_ROWS + 2 * REACH

    def _fill(self, white: np.ndarray) -> np.ndarray:
        width = white.shape[1]
        return gaps.fill(white, np.zeros(width), self.shared.factors, np.ones(width))

    def _complete(self, white: np.ndarray, holes: np.ndarray) -> None:
        """Fill the holes from their own rows, then from the rows on each side."""
        white[holes] = np.nan
        empty = holes.all(axis=1)
        rows = np.flatnonzero(holes.any(axis=1) & ~empty)
        white[rows] = self._fill(white[rows])
        white[empty] = 0
        if self.memory is None:
            return
        partial = holes & ~empty[:, None]
        columns = np.flatnonzero(partial.any(axis=0) & (self.memory > 0))
        if len(columns):
            precision = self.shared.precision[:, columns]
            own = white @ (precision / self.shared.precision[columns, columns])
            part = white[:, columns]
            part.T[holes[:, columns].T] += bridge(own, holes[:, columns], self.memory[columns])
            white[:, columns] = part
        if empty.any():
            # Straight lines: these rows stay missing, and only have to leave their neighbours undisturbed.
            cells = np.broadcast_to(empty[:, None], white.shape)
            white.T[cells.T] = bridge(white, cells, np.full(white.shape[1], 1 - 1e-7))

    def mend(self, block: np.ndarray) -> Mended:
        """Whiten a block that holds no inf, and mend it."""
        white = self.shared.whitened(block)
        missing = np.isnan(white) if np.isnan(white.max()) else None
        stuck = stuck_cells(block) if self.memory is not None else None
        if stuck is not None:
            stuck &= self.lively
        holes = missing if stuck is None else stuck if missing is None else missing | stuck
        if holes is not None:
            self._complete(white, holes)
        rows, columns = self.spikes.repair(self.shared, white) if self.spikes else (np.empty(0, int),) * 2
        if holes is not None and holes[rows].any():
            # A spike has spoilt what was filled in from its row.
            self._complete(white, holes)
            real = ~holes[rows, columns]
            rows, columns = rows[real], columns[real]
        return Mended(white, (rows, columns), missing, stuck)


def _memory(shared: Shared, white: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Return the correlation of each channel's surprise with the next row's, over a few pairs of rows."""
    rows = np.arange(0, len(white) - 1, -(-len(white) // (2 * SPREAD_ROWS)))
    seen = ~(holes[rows] | holes[rows + 1])
    now, later = shared.surprise(white[rows]) * seen, shared.surprise(white[rows + 1]) * seen
    power = (now**2 + later**2).sum(axis=0) / 2
    memory = (now * later).sum(axis=0) / np.where(power > 0, power, 1)
    # Chance correlation would only add noise, and the bridge must fade before its reach ends.
    return np.where(memory > 4 / len(rows) ** 0.5, np.minimum(memory, np.exp(-3 / BRIDGE_ROWS)), 0)


def _first_guess(sample: np.ndarray, holes: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the sample with wild values clipped and the median in its holes, and each channel's least spike."""
    rows = slice(None, None, -(-len(sample) // SPREAD_ROWS))
    ranked = np.sort(np.where(holes[rows], np.nan, sample[rows]).T)
    counts = np.maximum((~holes[rows]).sum(axis=0), 1)
    places = (np.array([0.1, 0.5, 0.9])[:, None] * counts).astype(int)
    low, median, high = np.nan_to_num(ranked[np.arange(len(ranked)), places])
    steps = np.diff(ranked)
    repeats = (steps == 0).sum(axis=1) > counts / 2
    step = np.where(steps > 0, steps, np.inf).min(axis=1, initial=np.inf)
    least = np.maximum(LEAST_STEPS * np.where(repeats & (step < np.inf), step, 0), LEAST_SHARE * (high - low))
    reach = np.where(high > low, CLIP_RANGES * (high - low), np.inf)
    guess = np.clip(sample, low - reach, high + reach)
    if holes.any():
        np.copyto(guess, median, where=holes)
    return guess, least, not np.array_equal(guess, sample)


def fit_mender(
    sample: np.ndarray, lively: np.ndarray, ordered: bool, repair: bool = True
) -> tuple[Mender, Mended]:
    """Fit a model that the sample's own gaps and spikes do not bend, and return the mended sample too.

    Every channel must vary, and have values near 1 in size.
    """
    holes = np.isnan(sample)
    stuck = stuck_cells(sample) if ordered else None
    if stuck is not None:
        holes |= stuck & lively
    guess, least, changed = _first_guess(sample, holes)
    unseen, rate = holes.mean(axis=0) if changed else np.zeros(len(least)), 1.0
    noise = np.zeros(len(least))
    for _ in range(MOST_ROUNDS):
        mean = guess.mean(axis=0)
        guess -= mean
        covariance = guess.T @ guess / (len(guess) - 1)
        # Filled cells hold no noise; expectation-maximisation puts it back.
        covariance[np.diag_indices_from(covariance)] += unseen * noise**2
        shared = Shared.of(mean, covariance, len(guess) - 1)
        guess /= shared.noise
        spikes = SpikeTest.of(shared, guess, least / shared.noise, rate, ordered) if repair else None
        mender = Mender(shared, spikes, _memory(shared, guess, holes) if ordered else None, lively)
        mended = mender.mend(sample)
        rate = len(mended.spikes[0]) / sample.size
        shift = np.abs(mended.white.var(axis=0) / guess.var(axis=0) - 1).max() if rate and not changed else 0
        moved = np.abs(noise / shared.noise - 1).max()
        if moved < SETTLED or (not changed and shift < SETTLED**2):
            break
        guess, noise, changed = mended.white * shared.noise + mean, shared.noise, True
    if spikes is not None:
        mender = replace(mender, spikes=spikes.expecting(rate))
    return mender, mended
