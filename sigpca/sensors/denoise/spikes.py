"""Find and repair spikes: cells that neither the other channels nor the rows around them explain."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .factor_model import FactorModel

# In standard deviations. Gaussian noise never gets this far, and the filter removes what is smaller.
THRESHOLD = 6.0
# A cell is compared with these rows, so a spike may be up to three rows long.
NEIGHBOURS = np.array([-3, -2, 2, 3])
# It must also be this many times the median step within this many rows, or the signal is just lively there.
ROUGHNESS = 5.0
REACH = 10
# Common spikes hide behind their neighbours until those are repaired. Each share passed adds a search.
CROWDED = (0.0025, 0.015, 0.03, 0.04)
#: The rows on each side that a repair depends on.
SPIKE_MARGIN = (1 + len(CROWDED)) * (REACH + 6)
# Spikes are expected in at least this share of cells, so that a model fitted on clean data copes with them.
LEAST_RATE = 0.005
MOST_PER_ROW = 32
# Channels whose evidence is within this share of the best cannot be told apart by the row alone.
NEAR_TIE = 0.8
# The other channels may move this many times their usual amount. Beyond it the row is an event, which
# the model fits less well, and the limits rise with the square of the excess.
ORDINARY = 1.6
# The rows that a spread is measured on.
SPREAD_ROWS = 1024
# The medians take a dozen arrays of this many values, which stay in the cache.
CACHED_VALUES = 2**13


def _neighbours(rows: np.ndarray, length: int) -> np.ndarray:
    near = rows + NEIGHBOURS[:, None]
    # Beyond an end, the next rows on the other side stand in.
    mirror = rows - (NEIGHBOURS + 2 * np.sign(NEIGHBOURS))[:, None]
    return np.where((near < 0) | (near >= length), mirror, near).clip(0, length - 1)


def _jumps(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return these rows less the median of their four neighbours, and how far the middle two are from it."""
    near = _neighbours(rows, len(values))
    jumps, slack = np.empty((2, len(rows), values.shape[1]))
    step = max(CACHED_VALUES // values.shape[1], 1)
    for start in range(0, len(rows), step):
        own = slice(start, start + step)
        a, b, c, d = values.take(near[:, own], axis=0)
        low = np.maximum(np.minimum(a, b), np.minimum(c, d))
        high = np.minimum(np.maximum(a, b), np.maximum(c, d))
        jumps[own], slack[own] = values[rows[own]] - (low + high) / 2, np.abs(high - low) / 2
    return jumps, slack


def _roughness(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    near = (rows - REACH).clip(0, len(values) - 2 * REACH)[:, None] + np.arange(2 * REACH)
    return np.sort(np.abs(np.diff(values[near, columns[:, None]])))[:, REACH - 1]


def _spread(values: np.ndarray) -> np.ndarray:
    """Return a robust standard deviation per column, on the high side where rows are few."""
    # The upper quartile of a Gaussian's size is 1.15 standard deviations.
    return np.sort(np.abs(values.T))[:, 3 * len(values) // 4] / 1.15 * (1 + 2 / len(values) ** 0.5)


@dataclass(frozen=True, eq=False)
class SpikeTest:
    """Limits on ``FactorModel.surprise``, and how many cells of a row may pass them by chance."""

    limits: np.ndarray
    #: A row with more outliers than this holds an event that the sensors share, and is left alone.
    most: int
    #: For rows in order of time, per channel: its usual jump from its neighbours in time, and how much
    #: more is asked of a spike because it has a signal of its own. None for unordered rows.
    usual: np.ndarray | None = None
    caution: np.ndarray | None = None
    #: How many times the rows are searched, at most.
    passes: int = 1

    @classmethod
    def of(
        cls, shared: FactorModel, white: np.ndarray, least: np.ndarray, memory: np.ndarray | None
    ) -> SpikeTest:
        """Measure the limits on whitened rows. ``least`` is the smallest spike; ``memory`` is a Mender's."""
        rows = np.arange(0, len(white), -(-len(white) // SPREAD_ROWS))
        floor = least * shared.precision.diagonal()
        if memory is None:
            return cls(np.maximum(THRESHOLD * _spread(shared.surprise(white[rows])), floor), 0)
        # Real signals have far heavier tails than sensor noise.
        caution = 1 + memory
        # The neighbours' own noise widens the spread by an eighth.
        limits = THRESHOLD / 1.125 * caution * _spread(_jumps(shared.surprise(white), rows)[0])
        usual = np.maximum(
            _spread(_jumps(white, rows)[0]), np.maximum(least / THRESHOLD, np.finfo(float).eps)
        )
        return cls(np.maximum(limits, floor), 0, usual, caution)

    def expecting(self, rate: float) -> SpikeTest:
        """Return the test for spikes in this share of the cells."""
        expected = len(self.limits) * max(rate, LEAST_RATE)
        # Near the point that a Poisson count passes once in a million rows.
        most = int(expected + 5 * expected**0.5 + 3)
        most = min(most, max(len(self.limits) // 3, 1), MOST_PER_ROW)
        passes = 1 if self.usual is None else 1 + sum(rate > share for share in CROWDED)
        return replace(self, most=most, passes=passes)

    def events(self, shared: FactorModel, white: np.ndarray) -> np.ndarray:
        """Return the repaired rows that still hold many outliers: something that the model has not seen."""
        return np.flatnonzero((np.abs(shared.surprise(white)) > self.limits).sum(axis=1) > self.most)

    def _suspects(self, surprise: np.ndarray) -> np.ndarray:
        if self.usual is None:
            return np.flatnonzero((np.abs(surprise) > self.limits).any(axis=1))
        # A spike stands clear of three of its four neighbours, so of one that is two rows away.
        steps = surprise[2:] - surprise[:-2]
        rows, columns = np.divmod(np.flatnonzero(np.abs(steps, out=steps) > self.limits), len(self.limits))
        rows, columns = np.r_[rows, rows + 2], np.r_[columns, columns]
        apart = np.abs(surprise[_neighbours(rows, len(surprise)), columns] - surprise[rows, columns])
        return np.unique(rows[(apart > self.limits[columns]).sum(axis=0) >= 3])

    def _drop_echoes(
        self, shared: FactorModel, surprise: np.ndarray, rows: np.ndarray, gross: np.ndarray
    ) -> None:
        """Take the effect of plain outliers on the other channels out of the surprise, in place.

        Left in, a spike would hide those in the rows around it.
        """
        counts = np.count_nonzero(gross, axis=1)
        sparse = (counts > 0) & (counts <= self.most)
        surprise[rows[sparse]] -= shared.surprise(gross[sparse]) - gross[sparse] * shared.precision.diagonal()

    def repair(self, shared: FactorModel, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Replace the spikes in whitened rows, in place, and return their rows and columns."""
        found = np.empty((2, 0), int)
        for _ in range(self.passes if self.usual is None or len(white) >= 2 * REACH else 0):
            if not (new := self._pass(shared, white)).size:
                break
            found = np.c_[found, new]
        return np.divmod(np.unique(found[0] * len(self.limits) + found[1]), len(self.limits))

    def _pass(self, shared: FactorModel, white: np.ndarray) -> np.ndarray:
        """Take each row's outliers one at a time, and solve for them together, until none is left."""
        surprise = shared.surprise(white)
        rows = self._suspects(surprise)
        first, slack, jumps = surprise[rows], np.zeros((len(rows), 1)), None
        if self.usual is not None:
            jumps, width = _jumps(white, rows)
            self._drop_echoes(
                shared, surprise, rows, jumps * (np.abs(jumps) - width > THRESHOLD * self.usual)
            )
            around, slack = _jumps(surprise, rows)
            first, jumps = first - (surprise[rows] - around), jumps / self.usual
        plain = np.abs(white[rows] / shared.gaussian.size if jumps is None else jumps) > THRESHOLD
        live = np.flatnonzero((np.abs(first) - slack > self.limits).any(axis=1))
        left, cells, sizes = first[live], np.empty((len(live), 0), int), np.empty((len(live), 0))
        found = [np.empty((2, 0), int)]
        while len(live):
            excess = np.abs(left) - slack[live]
            evidence = np.abs(left) * (excess > self.limits) / np.sqrt(shared.precision.diagonal())
            np.put_along_axis(evidence, cells, 0, axis=1)
            # Two spikes in a row can frame an innocent cell, so those that are plain on their own go first.
            evidence *= plain[live] | ~(evidence * plain[live]).any(axis=1, keepdims=True)
            best = evidence.max(axis=1, keepdims=True)
            pick = (
                evidence if jumps is None else np.abs(jumps[live]) * (evidence >= NEAR_TIE * best)
            ).argmax(1)
            go = best[:, 0] > 0
            if self.caution is not None:
                rough = _roughness(surprise, rows[live[go]], pick[go])
                go[go] = excess[go, pick[go]] > ROUGHNESS * self.caution[pick[go]] * rough
            if cells.shape[1]:
                done = live[~go]
                moved = None if jumps is None else jumps[done]
                found.append(self._settle(shared, white, rows[done], cells[~go], sizes[~go], moved))
            if cells.shape[1] == self.most:
                break
            live, cells = live[go], np.c_[cells[go], pick[go]]
            among = shared.precision[cells[:, :, None], cells[:, None]]
            sizes = np.linalg.solve(among, first[live[:, None], cells][..., None])[..., 0]
            spikes = np.zeros((len(live), len(self.limits)))
            np.put_along_axis(spikes, cells, sizes, axis=1)
            left = first[live] - shared.surprise(spikes)
        return np.concatenate(found, axis=1)

    def _settle(
        self,
        shared: FactorModel,
        white: np.ndarray,
        rows: np.ndarray,
        cells: np.ndarray,
        sizes: np.ndarray,
        jumps: np.ndarray | None,
    ) -> np.ndarray:
        """Take the spikes off these rows, unless the other channels witness an event as large."""
        mended = white[rows]
        mended[np.arange(len(rows))[:, None], cells] -= sizes
        if jumps is None:
            # Rows without neighbours have only their scores to show, which stray further by chance.
            moves = ((mended @ shared.loads) ** 2 / shared.powers).sum(axis=1) / max(
                1.5 * len(shared.powers), 1
            )
        else:
            np.put_along_axis(jumps, cells, 0, axis=1)
            # The upper quartile, since a few sensors of a mixed log are always lively.
            moves = (np.sort(np.abs(jumps))[:, 3 * jumps.shape[1] // 4] / 1.15) ** 2
        swell = moves / ORDINARY**2
        clear = (np.abs(sizes) * shared.precision.diagonal()[cells] / self.limits[cells]).max(axis=1) > swell
        white[rows[clear]] = mended[clear]
        return np.stack([np.repeat(rows[clear], cells.shape[1]), cells[clear].ravel()])
