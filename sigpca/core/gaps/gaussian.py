"""Fill gaps from the channels that were observed: the conditional mean of a Gaussian."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# The least noise variance, as a share of a channel's: keeps a noise-free model solvable.
LEAST_NOISE = 1e-10
# Rows that share their gaps are solved together once their systems hold this many entries in all;
# under it, a call of their own costs more than it saves.
SHARED_ENTRIES = 2**9
# Systems are built in batches of this many entries (4 MB).
BATCH_VALUES = 2**19
# Up to this many channels, the inverse covariance is worth holding whole.
DENSE_CHANNELS = 256
# A row that breaks a near-exact relation between channels would get a fill of any size. Fills stay within
# this many standard deviations, times those of the largest reading in the row. Gaussian values pass that
# once in 1.7 million.
FARTHEST = 5.0


class Group(NamedTuple):
    """Rows with equally many gaps. ``columns`` says where: one line per row, or one line for them all."""

    rows: np.ndarray
    columns: np.ndarray


def pattern_ids(gaps: np.ndarray) -> np.ndarray:
    """Number the rows of a mask so that equal rows, and no others, get the same number."""
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    if packed.shape[1] > 8:
        keys = packed.view(f"V{packed.shape[1]}")
    else:
        keys = np.zeros((len(gaps), 1), np.uint64)
        keys.view(np.uint8)[:, : packed.shape[1]] = packed
    return np.unique(keys[:, 0], return_inverse=True)[1]


def group_gaps(gaps: np.ndarray) -> list[Group]:
    """Group the rows that have gaps and something observed, so that each group takes one solver call."""
    counts = np.count_nonzero(gaps, axis=1)
    rows = np.flatnonzero((counts > 0) & (counts < gaps.shape[1]))
    if not len(rows):
        return []
    ids = pattern_ids(gaps[rows])
    repeats = np.bincount(ids)[ids]
    shared = (repeats > 1) & (repeats * counts[rows] ** 2 >= SHARED_ENTRIES)
    keys = np.where(shared, -1 - ids, counts[rows])
    order = np.argsort(keys, kind="stable")
    groups = []
    for part in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        own, count = rows[part], counts[rows[part[0]]]
        if shared[part[0]]:
            groups.append(Group(own, np.flatnonzero(gaps[own[0]])[None]))
            continue
        step = max(BATCH_VALUES // count**2, 4)
        for start in range(0, len(own), step):
            batch = own[start : start + step]
            groups.append(Group(batch, np.nonzero(gaps[batch])[1].reshape(len(batch), count)))
    return groups


def solve_rows(systems: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Solve one system per row of ``sides``, or the same one for all."""
    if systems.shape[1] == 1:
        return sides / systems[:, 0]
    if len(systems) == 1:
        return np.linalg.solve(systems[0], sides.T).T
    return np.linalg.solve(systems, sides[:, :, None])[:, :, 0]


class Whitened:
    """A Gaussian in units of each channel's noise, where its covariance is ``W @ W.T + I``."""

    def __init__(self, factors: np.ndarray) -> None:
        width, count = factors.shape
        self.factors, self._gram = factors, factors.T @ factors + np.eye(count)
        dense = width <= max(DENSE_CHANNELS, 2 * count)
        axes, values, _ = np.linalg.svd(factors, full_matrices=dense and count > 0)
        squares = values**2
        #: The inverse covariance is ``precision`` if that is held, and otherwise ``I - basis @ basis.T``.
        self.precision: np.ndarray | None = None
        self.basis = axes[:, : len(squares)] * np.sqrt(squares / (1 + squares))
        self.diagonal = np.maximum(1 - (self.basis**2).sum(axis=1), LEAST_NOISE)
        if dense and count:
            root = axes / np.sqrt(1 + np.pad(squares, (0, width - len(squares))))
            self.precision = root @ root.T
            self.diagonal = self.precision.diagonal()

    def pull(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows times the inverse covariance: each cell's surprise, times ``diagonal``."""
        return rows - rows @ self.basis @ self.basis.T if self.precision is None else rows @ self.precision

    def among(self, columns: np.ndarray) -> np.ndarray:
        """Return the inverse covariance among each line of ``columns``."""
        if self.precision is not None:
            return self.precision.take(columns[:, :, None] * len(self.precision) + columns[:, None])
        part = self.basis[columns]
        return np.eye(columns.shape[1]) - part @ part.transpose(0, 2, 1)

    def _informed(self, columns: np.ndarray) -> np.ndarray:
        """Return the inverse covariance of the scores, given all channels but each line of ``columns``."""
        width, count = self.factors.shape
        if 2 * columns.shape[1] <= width:
            lost = self.factors[columns]
            return self._gram - lost.transpose(0, 2, 1) @ lost
        seen = np.ones((len(columns), width), bool)
        np.put_along_axis(seen, columns, False, axis=1)
        kept = self.factors[np.nonzero(seen)[1].reshape(len(columns), -1)]
        return kept.transpose(0, 2, 1) @ kept + np.eye(count)

    def complete(self, rows: np.ndarray, groups: list[Group]) -> None:
        """Fill the gaps, which must hold zeros, in place. Each system is the smaller of two that serve."""
        count = self.factors.shape[1]
        if not count:
            return
        for own, columns in groups:
            known, lines = rows[own], np.arange(len(own))[:, None]
            if columns.shape[1] <= count:
                values = -solve_rows(self.among(columns), self.pull(known)[lines, columns])
            else:
                scores = solve_rows(self._informed(columns), known @ self.factors)
                values = (scores @ self.factors.T)[lines, columns]
            rows[own[:, None], columns] = values

    def doubt(self, groups: list[Group]) -> np.ndarray:
        """Return the covariance of the errors of the filled values, summed over the rows."""
        width = len(self.factors)
        total = np.zeros(width * width)
        for own, columns in groups:
            errors = np.linalg.inv(self.among(columns)) * (len(own) / len(columns))
            places = columns[:, :, None] * width + columns[:, None]
            total += np.bincount(places.ravel(), errors.ravel(), len(total))
        return total.reshape(width, width)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Rows with this mean and the covariance ``factors @ factors.T + diag(noise**2)``, in the data's units.

    Build one and use it for every block: the work that depends on the model alone is done once.
    """

    mean: np.ndarray
    factors: np.ndarray
    noise: np.ndarray

    @cached_property
    def size(self) -> np.ndarray:
        """Each channel's standard deviation."""
        return np.hypot(np.hypot.reduce(np.abs(self.factors), axis=1, initial=0), self.noise)

    @cached_property
    def unit(self) -> np.ndarray:
        """What ``white`` measures each channel in. Zero for a flat one."""
        return np.maximum(self.noise, np.sqrt(LEAST_NOISE) * self.size)

    @cached_property
    def _divisor(self) -> np.ndarray:
        return np.where(self.unit > 0, self.unit, np.inf)

    @cached_property
    def white(self) -> Whitened:
        return Whitened(self.factors / self._divisor[:, None])

    @property
    def unexplained(self) -> np.ndarray:
        """Each channel's standard deviation once all the others are known."""
        return self.unit / np.sqrt(self.white.diagonal)

    def whiten(self, block: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Return the block about the mean and in units of the noise, with the cells of ``gaps`` filled."""
        rows = np.subtract(block, self.mean, order="C")
        np.copyto(rows, 0, where=gaps)
        rows /= self._divisor
        self.white.complete(rows, group_gaps(gaps))
        return rows

    def surprise(self, block: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Return how far each cell lies from what the rest of its row predicts, over ``unexplained``."""
        pulls = self.white.pull(self.whiten(block, gaps))
        np.copyto(pulls, 0, where=gaps)
        pulls /= np.sqrt(self.white.diagonal)
        return pulls

    def fill(self, block: np.ndarray) -> np.ndarray:
        """Return a float64 copy of the block with each NaN replaced by its expected value, given its row.

        A row with nothing observed stays NaN.
        """
        out = np.array(block, dtype=np.float64)
        gaps = np.isnan(out)
        rows = np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1))
        if len(rows):
            own = slice(None) if len(rows) == len(out) else rows
            part, gaps = out[own], gaps[own]
            size, around = self.size, self.whiten(part, gaps) * self.unit
            far = np.flatnonzero((np.abs(around) > FARTHEST * size).any(axis=1))
            readings = np.where(gaps[far], 0, np.abs(around[far]) / np.where(size > 0, size, np.inf))
            limit = FARTHEST * readings.max(axis=1, initial=1, keepdims=True) * size
            around[far] = np.clip(around[far], -limit, limit)
            np.copyto(part, around + self.mean, where=gaps)
            out[own] = part
        return out
