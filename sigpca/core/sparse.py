"""Sparse loads: the best fit to the data that has a given number of nonzero entries.

Loads and scores are fitted in turn. The data enters only through products with its Gram matrix, so a
score is held as its filter and that filter's image, and the cost does not grow with the recording.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .rotation import rough_varimax

# The entries that are kept first shrink by the threshold, as in the lasso, which lets the choice of
# entries move freely. The shrinkage then goes, and leaves a least-squares fit.
SHRINKAGE = (1.0, 0.5, 0.0)
# No kept entry shrinks by more than this share, so that no component vanishes.
MOST_SHRINKAGE = 0.9
# A stage ends when a step changes the residual by less than this share.
SETTLED = 1e-4
MOST_STEPS = 100
# Steps on the loads between two on the scores. They cost little, as they do not touch the data.
LOAD_STEPS = 3
# Another start must lower the residual by this share, so that equal fits go to the simplest structure.
BETTER = 2e-3
# Sums of squares under this share of the total are rounding error.
ROUNDING = 1e-12
# The filters grow with the loads' condition number, and so does the reconstruction's rounding error.
MOST_CONDITION = 1e4


@dataclass(frozen=True, eq=False)
class SparseProblem:
    #: Multiplies channel × k by the Gram matrix.
    times: Callable[[np.ndarray], np.ndarray]
    #: The Gram matrix's diagonal.
    squares: np.ndarray
    #: The leading principal loads, channel × k, and their singular values, none of them zero.
    axes: np.ndarray
    values: np.ndarray
    #: How many entries of the loads are not zero: from k to one less than all.
    entries: int

    @cached_property
    def total(self) -> float:
        return float(self.squares.sum())

    def solve(self) -> np.ndarray:
        """Return independent unit loads, channel × k. The search is local, from a few fixed starts."""
        searches = self._searches()
        best, least = next(searches)
        # No loads leave less than the principal ones do.
        floor = self.total - self.values @ self.values
        while (goal := least * (1 - BETTER) - ROUNDING * self.total) > floor and (
            found := next(searches, None)
        ):
            if found[1] < goal:
                best, least = found
        return best

    def _searches(self) -> Iterator[tuple[np.ndarray, float]]:
        count, plain = len(self.values), SHRINKAGE[-1:]
        # With one entry in each load, shrinking changes no direction.
        plans = [plain] if self.entries == count else [plain, SHRINKAGE]
        yield self._descend(*self._from_mixture(rough_varimax(self.axes * self.values)), plans[-1])
        if self.entries < 2 * count:
            yield self._descend(*self._from_largest_channels(), plain)
        mixture = self._leading_channels()
        for stages in plans:
            yield self._descend(*self._from_mixture(mixture), stages)

    def _from_mixture(self, mixture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores that are these unit mixtures of the principal ones, and their dense loads."""
        factors = self.axes * self.values
        scores = mixture.T @ np.vstack([self.axes / self.values, factors]).T
        return scores, np.linalg.solve(mixture, factors.T)

    def _from_largest_channels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores and loads of components that are each one channel."""
        largest = np.argsort(-self.squares)[: len(self.values), None]
        picks, norms = np.arange(len(self.squares)) == largest, np.sqrt(self.squares[largest])
        filters = picks / norms
        return np.hstack([filters, self.times(filters.T).T]), picks * norms

    def _leading_channels(self) -> np.ndarray:
        """The directions, among the principal scores, of the k channels that best predict the rest."""
        factors = self.axes * self.values
        unexplained = np.maximum(self.squares - (factors**2).sum(axis=1), 0) + ROUNDING * self.total
        left, chosen = factors.copy(), []
        for _ in self.values:
            squares = (left * left).sum(axis=1)
            channel = (((left @ (left.T @ left)) * left).sum(axis=1) / (squares + unexplained)).argmax()
            left -= np.outer(left @ left[channel], left[channel] / squares[channel])
            chosen.append(channel)
        return factors[chosen].T / np.linalg.norm(factors[chosen], axis=1)

    def _descend(
        self, scores: np.ndarray, loads: np.ndarray, stages: tuple[float, ...]
    ) -> tuple[np.ndarray, float]:
        """Return the unit loads and the residual that the search reaches from this start.

        Here a row is a load, or a score of unit norm: its filter, then its products with the channels.
        """
        filters, images = scores[:, : len(self.axes)], scores[:, len(self.axes) :]
        overlap = filters @ images.T
        for shrinkage in stages:
            before = np.inf
            for _ in range(MOST_STEPS):
                loads = self._step_loads(loads, images, overlap, shrinkage)
                cross = loads @ loads.T
                pulls = np.hstack([loads, self.times(loads.T).T])
                if shrinkage:
                    _step_unit_scores(scores, pulls, cross)
                else:
                    # Least squares. Moving each score's size into its load changes no fit.
                    scores[:] = np.linalg.solve(cross + np.diag(ROUNDING * cross.diagonal()), pulls)
                    sizes = np.sqrt(np.abs((filters * images).sum(axis=1, keepdims=True)))
                    scores /= sizes
                    loads, cross = loads * sizes, cross * sizes * sizes.T
                overlap = filters @ images.T
                residual = self.total - 2 * np.vdot(loads, images) + np.vdot(cross, overlap)
                if abs(before - residual) <= SETTLED * residual + ROUNDING * self.total:
                    break
                before = residual
        loads = loads.T / np.linalg.norm(loads, axis=1)
        return loads, residual if np.linalg.cond(loads) < MOST_CONDITION else np.inf

    def _step_loads(
        self, loads: np.ndarray, images: np.ndarray, overlap: np.ndarray, shrinkage: float
    ) -> np.ndarray:
        """Take gradient steps with Nesterov's momentum, each followed by the threshold. Rows are loads."""
        rate = 1 / np.linalg.eigvalsh(overlap)[-1]
        ahead = loads
        for step in range(LOAD_STEPS):
            moved = _threshold(ahead + rate * (images - overlap @ ahead), self.entries, shrinkage)
            ahead, loads = moved + step / (step + 3) * (moved - loads), moved
        return loads


def _step_unit_scores(scores: np.ndarray, pulls: np.ndarray, cross: np.ndarray) -> None:
    """Give each score in turn its best direction. Its length is fixed, or it would undo the shrinkage."""
    width = scores.shape[1] // 2
    others = cross - np.diag(cross.diagonal())
    for index, pull in enumerate(pulls):
        score = pull - others[index] @ scores
        square = score[:width] @ score[width:]
        if square > 0:
            scores[index] = score / square**0.5


def _threshold(loads: np.ndarray, entries: int, shrinkage: float) -> np.ndarray:
    """Keep the largest entries of all the rows together, and in each row one of a channel of its own."""
    size = np.abs(loads)
    ranked = size.copy()
    ranked[np.arange(len(size)), _own_channels(size)] = np.inf
    cut = size.size - entries
    dropped = ranked.ravel().argpartition(cut - 1)[:cut]
    if shrinkage:
        loads -= np.copysign(np.minimum(shrinkage * ranked.flat[dropped[-1]], MOST_SHRINKAGE * size), loads)
    loads.put(dropped, 0)
    return loads


def _own_channels(size: np.ndarray) -> np.ndarray:
    """Give each row a different channel, the largest it can have, so that no two loads can coincide."""
    own = size.argmax(axis=1)
    if len(set(own.tolist())) < len(own):
        free = np.ones(size.shape[1])
        for row in np.argsort(-size.max(axis=1)).tolist():
            if not free[own[row]]:
                own[row] = (size[row] * free + free).argmax()
            free[own[row]] = 0
    return own
