"""What repeats from one period to the next, such as a day's course.

A period's seasonal part is a weighted sum of the periods around it, on both sides. The weights are those of
its regression on them, so working days draw on working days, and sunny ones on sunny ones. As lags of the
autoregression, the same would widen its band a hundredfold, and could not see a recording's first days.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..lagged import LaggedMoments
from .line import Gaps

# With fewer periods than this, a stretch has too few others to draw on.
LEAST_PERIODS = 4
# Shorter cycles are within reach of the lags.
SHORTEST_PERIOD = 12
# A period raises the channels' mean autocovariance by this many standard errors at each of its first few
# multiples. Noise and random walks then show one in about one case of a hundred.
STANDARD_ERRORS = 2
RECURRENCES = 6


def find_period(stretches: Sequence[np.ndarray], longest: int) -> int | None:
    """Return the rows in the main period of standardised stretches, if their autocorrelation shows one."""
    lags = max(map(len, stretches)) * 2 // 3
    periods = np.arange(SHORTEST_PERIOD, min(longest, max(map(len, stretches)) // LEAST_PERIODS) + 1)
    if not len(periods):
        return None
    moments = reduce(LaggedMoments.merge, (LaggedMoments.of(z, lags) for z in stretches))
    pairs = moments.pairs.sum(axis=1)
    paired = np.flatnonzero(pairs)
    alike = np.interp(np.arange(lags + 1), paired, moments.products.sum(axis=1)[paired] / pairs[paired])
    sums, squares = (np.concatenate([[0], np.cumsum(values)]) for values in (alike, alike**2))
    # How far the autocovariance stands above its mean over a period, at each multiple of each period.
    half, multiples = periods // 2, periods * np.arange(1, Season.near + 1)[:, None]
    known = multiples - half + periods <= lags
    multiples, first = multiples * known, (multiples - half) * known
    level = (sums[first + periods] - sums[first]) / periods
    rise = alike[multiples] - level
    least = rise[:RECURRENCES].min(axis=0, where=known[:RECURRENCES], initial=np.inf)
    # Bartlett's standard error of that, from the lags within half a period and the pairs that gaps leave.
    memory = np.maximum(squares[half] - 2 * level[0] * sums[half] + half * level[0] ** 2, 0)
    chance = np.sqrt(
        2 * memory / sum(map(len, stretches)) + (alike[0] - level[0]) ** 2 / (pairs[periods] + 1)
    )
    least[least <= STANDARD_ERRORS * chance] = 0
    if not least.any():
        return None
    # Multiples of the period rise as high, so take the first that comes near. Its own later multiples then
    # place it to a row, where one broad peak would not.
    shortest = periods[np.argmax(least >= least.max() / 2)]
    near = (periods >= shortest) & (periods <= 1.25 * shortest)
    return int(periods[near][rise[:, near][known[:, near].all(axis=1)].sum(axis=0).argmax()])


@dataclass(frozen=True)
class Season:
    """A period in rows, and how periods are weighed. The defaults suit loads, traffic and weather alike."""

    period: int
    #: A period draws on at least this many on each side.
    near: int = 24
    #: Before the data is seen, periods are half alike, and less so by a factor e over this many ...
    memory: float = 20.0
    #: ... which counts as much as this many cells of each period.
    prior_cells: float = 400.0
    #: Periods are compared after taking this share of the row before off each row, so shape outweighs level.
    whitening: float = 0.4
    #: The seasonal part and the gaps are estimated from each other until this share of the error is left.
    settled: float = 0.03
    most_rounds: int = 10

    def fits(self, rows: int) -> bool:
        return rows >= LEAST_PERIODS * self.period

    def unseen(self, gaps: Gaps) -> np.ndarray:
        """Tell which missing cells have no reading of their channel at that phase in the periods around."""
        seen = self._folded(~gaps.mask)
        return running_sum(seen, self.near // 2).take(gaps.places) < 0.5

    def _folded(self, z: np.ndarray) -> np.ndarray:
        """Return period × cell, with zeros after the end."""
        out = np.zeros((-(-len(z) // self.period) * self.period, z.shape[1]))
        out[: len(z)] = z
        return out.reshape(-1, self.period * z.shape[1])

    def _groups(self, count: int) -> list[tuple[slice, slice]]:
        """Return runs of periods that share one regression, each with the periods that it is on."""
        starts = range(0, count, self.near)
        return [
            (
                slice(start, start + self.near),
                slice(max(start - self.near, 0), min(start + 2 * self.near, count)),
            )
            for start in starts
        ]

    def _alike(self, count: int) -> np.ndarray:
        apart = np.abs(np.arange(count)[:, None] - np.arange(count))
        return (np.exp(-apart / self.memory) + np.eye(count)) / 2

    def regression(self, z: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Weigh the periods of a complete stretch. Return what gives the seasonal part of one like it."""
        from scipy.linalg.lapack import dposv

        steps = z.copy()
        steps[1:] -= self.whitening * z[:-1]
        periods = self._folded(steps)
        groups, alike, weights = self._groups(len(periods)), self._alike(3 * self.near), []
        for own, others in groups:
            products = np.dot(periods[others], periods[others].T)
            size = len(products)
            variance = products.trace() / periods[others].size or 1.0
            products += self.prior_cells * variance * alike[:size, :size]
            # Row i of the inverse, over its diagonal entry, holds the regression of i on all the others.
            chosen = np.eye(size)[own.start - others.start : own.stop - others.start]
            inverse = dposv(products, chosen.T)[1].T
            weights.append(chosen - inverse / (inverse * chosen).sum(axis=1, keepdims=True))

        def seasonal(complete: np.ndarray) -> np.ndarray:
            folded = self._folded(complete)
            parts = [
                np.dot(weight, folded[others]) for weight, (_, others) in zip(weights, groups, strict=True)
            ]
            return np.concatenate(parts).reshape(-1, z.shape[1])[: len(z)]

        return seasonal

    def start(self, z: np.ndarray, gaps: Gaps) -> np.ndarray:
        """Return a first estimate of the seasonal part of a stretch with gaps, from lines across them."""
        filled = self._rough(z, gaps)
        return self.regression(filled)(filled)

    def split(
        self, z: np.ndarray, gaps: Gaps, fill: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the seasonal part and the rest, with no gaps, given what fills the rest."""
        part = self.start(z, gaps)
        rest = fill(z - part)
        # A round leaves about the share of the error that the gaps have of the cells.
        missing, left = len(gaps.rows) / z.size, 1.0
        for number in range(self.most_rounds):
            left *= missing
            if left < self.settled:
                break
            filled = rest + part
            if number < 2:
                seasonal = self.regression(filled)
            part = seasonal(filled)
            rest = fill(z - part)
        return part, rest

    def _rough(self, z: np.ndarray, gaps: Gaps) -> np.ndarray:
        """Return the stretch with each gap given the usual course of the periods around, on a line."""
        half = self.period // 2
        level = running_sum(gaps.bridged(z), half) / running_sum(np.ones((len(z), 1)), half)
        swings, seen = self._folded(np.where(gaps.mask, 0, z - level)), self._folded(~gaps.mask)
        alike, usual = np.tril(self._alike(3 * self.near), -1), np.empty(swings.shape)
        alike += alike.T
        for own, others in self._groups(len(swings)):
            weights = alike[own.start - others.start :, : others.stop - others.start][: len(usual[own])]
            # The prior's own weight keeps a phase that was seldom seen near the level.
            usual[own] = np.dot(weights, swings[others]) / (np.dot(weights, seen[others]) + alike[0, 1] / 2)
        course = usual.reshape(-1, z.shape[1])[: len(z)]
        return gaps.bridged(z - course) + course


def running_sum(values: np.ndarray, rows: int) -> np.ndarray:
    """Return the sum of each row and the ``rows`` on each side of it."""
    from scipy.ndimage import uniform_filter1d

    return uniform_filter1d(values, 2 * rows + 1, 0, float, "constant") * (2 * rows + 1)
