"""Find and repair spikes: cells that neither the other channels nor the rows around them explain."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .shared import Shared

# Gaussian noise passes this many standard deviations in one cell of two million.
THRESHOLD = 5.0
# A cell is compared with these rows, so a spike may be up to three rows long.
NEIGHBOURS = np.array([-3, -2, 2, 3])
# It must also be this many times the median step within this many rows, or the signal is just lively there.
ROUGHNESS = 5.0
REACH = 10
# Spikes are expected in at least this share of cells, so that a model fitted on clean data copes with them.
LEAST_RATE = 0.005
MOST_PER_ROW = 32
# Channels whose evidence is within this share of the best cannot be told apart by the row alone.
NEAR_TIE = 0.8
# Scores up to this many times their usual size are ordinary. Beyond it, errors in the loads grow with them.
ORDINARY = 2.0
# The rows that a spread is measured on.
SPREAD_ROWS = 1024


def _middle(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return these rows less the median of their four neighbours, and how far the middle two are from it."""
    near = rows + NEIGHBOURS[:, None]
    # Beyond an end, the next rows on the other side stand in.
    mirror = rows - (NEIGHBOURS + 2 * np.sign(NEIGHBOURS))[:, None]
    near = np.where((near < 0) | (near >= len(values)), mirror, near)
    a, b, c, d = values[near.clip(0, len(values) - 1)]
    low, high = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    return values[rows] - (low + high) / 2, np.abs(high - low) / 2


def _roughness(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    count = min(2 * REACH, len(values))
    near = (rows - REACH).clip(0, len(values) - count)[:, None] + np.arange(count)
    return np.sort(np.abs(np.diff(values[near, columns[:, None]])))[:, (count - 1) // 2]


@dataclass(frozen=True, eq=False)
class SpikeTest:
    """Limits on ``Shared.surprise``, and how many cells of a row may pass them by chance."""

    limits: np.ndarray
    #: A row with more outliers than this holds an event that the sensors share, and is left alone.
    most: int
    #: Whether the rows are in order of time, so that a spike must also be brief.
    ordered: bool

    @classmethod
    def of(
        cls, shared: Shared, white: np.ndarray, least: np.ndarray, rate: float, ordered: bool
    ) -> SpikeTest:
        """Measure the limits on whitened rows. ``least`` is the smallest spike, and ``rate`` their share."""
        rows = np.arange(0, len(white), -(-len(white) // SPREAD_ROWS))
        own = shared.precision.diagonal()
        if ordered:
            sizes = _middle(shared.surprise(white), rows)[0]
        else:
            sizes = shared.surprise(white[rows])
        # The upper quartile of a Gaussian's size is 1.15 standard deviations; few rows make it uncertain.
        spread = np.sort(np.abs(sizes.T))[:, 3 * len(rows) // 4] / 1.15 * (1 + 2 / len(rows) ** 0.5)
        limits = np.maximum(THRESHOLD * spread * (0.85 if ordered else 1), least * own)
        return cls(limits, 0, ordered).expecting(rate)

    def expecting(self, rate: float) -> SpikeTest:
        """Return the test for spikes in this share of the cells."""
        expected = len(self.limits) * max(rate, LEAST_RATE)
        # Near the point that a Poisson count passes once in a million rows.
        most = int(expected + 5 * expected**0.5 + 3)
        return replace(self, most=min(most, max(len(self.limits) // 3, 1), MOST_PER_ROW))

    def _suspects(self, surprise: np.ndarray) -> np.ndarray:
        if not self.ordered:
            return np.flatnonzero((np.abs(surprise) > self.limits).any(axis=1))
        # A spike stands clear of three of its four neighbours, so of one that is two rows away.
        steps = surprise[2:] - surprise[:-2]
        jumps = (np.abs(steps, out=steps) > self.limits).any(axis=1)
        return np.flatnonzero(np.r_[jumps, False, False] | np.r_[False, False, jumps])

    def events(self, shared: Shared, white: np.ndarray) -> np.ndarray:
        """Return the repaired rows that still hold several outliers: something that the model has not seen."""
        return np.flatnonzero((np.abs(shared.surprise(white)) > self.limits).sum(axis=1) > self.most)

    def repair(self, shared: Shared, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Replace the spikes in whitened rows, in place, and return their rows and columns.

        Each row's outliers are taken one at a time, and solved for together, until none is left.
        """
        found = [np.empty((2, 0), int)]
        if self.ordered and len(white) < 2 * REACH:
            return found[0][0], found[0][1]
        surprise = shared.surprise(white)
        rows = self._suspects(surprise)
        if self.ordered:
            first, slack = _middle(surprise, rows)
            jumps = np.abs(_middle(white, rows)[0]) / np.maximum(self.limits / shared.precision.diagonal(), 1)
        else:
            first, slack = surprise[rows], np.zeros((len(rows), 1))
        weights = shared.precision.diagonal() ** -0.5
        live, left = np.arange(len(rows)), first
        cells, sizes = np.empty((len(rows), 0), int), np.empty((len(rows), 0))
        while len(live):
            excess = np.abs(left) - slack[live]
            evidence = np.abs(left) * weights * (excess > self.limits)
            np.put_along_axis(evidence, cells, 0, axis=1)
            best = evidence.max(axis=1, keepdims=True)
            pick = (jumps[live] * (evidence >= NEAR_TIE * best) if self.ordered else evidence).argmax(axis=1)
            go = best[:, 0] > 0
            if self.ordered:
                size = excess[go, pick[go]]
                go[go] = size > ROUGHNESS * _roughness(surprise, rows[live[go]], pick[go])
            if cells.shape[1]:
                found.append(self._settle(shared, white, rows[live[~go]], cells[~go], sizes[~go]))
            if cells.shape[1] == self.most:
                break
            live, cells = live[go], np.c_[cells[go], pick[go]]
            among = shared.precision[cells[:, :, None], cells[:, None]]
            sizes = np.linalg.solve(among, first[live[:, None], cells][..., None])[..., 0]
            spikes = np.zeros((len(live), len(weights)))
            np.put_along_axis(spikes, cells, sizes, axis=1)
            left = first[live] - shared.surprise(spikes)
        rows, columns = np.concatenate(found, axis=1)
        return rows, columns

    def _settle(
        self, shared: Shared, white: np.ndarray, rows: np.ndarray, cells: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """Take the spikes off rows that they fully explain, unless the row is a large event."""
        mended = white[rows]
        mended[np.arange(len(rows))[:, None], cells] -= sizes
        scores = (mended @ shared.loads) ** 2 / shared.powers
        swell = np.sqrt(scores.sum(axis=1) / max(len(shared.powers), 1)) / ORDINARY
        clear = (np.abs(sizes) * shared.precision.diagonal()[cells] / self.limits[cells]).max(axis=1) > swell
        white[rows[clear]] = mended[clear]
        return np.stack([np.repeat(rows[clear], cells.shape[1]), cells[clear].ravel()])
