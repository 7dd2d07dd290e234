"""The bulk: the eigenvalues that noise alone makes, how high they reach, and what stands above them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .whiten import NULL_GAP, ROUNDING

# A component must pass the bulk's edge by this factor: a quarter of the noise is too little to act on,
# and the largest noise eigenvalue of few channels strays that far.
MARGIN = 1.25
# References, repairs and projectors take away under this share of the directions. With more, noise is absent.
MOST_REMOVED = 0.2
# A bulk is told from a handful of components by holding at least this many eigenvalues' worth of variance.
LEAST_BULK = 4


@dataclass(frozen=True, eq=False)
class Rank:
    """A suggested rank, with the spectrum and the noise floor that decided it."""

    count: int
    #: Falling, positive eigenvalues in the units in which the decision was made, and the floor beside each.
    #: There is one for each independent channel, or fewer.
    spectrum: np.ndarray
    floor: np.ndarray

    @classmethod
    def of(cls, spectrum: np.ndarray, count: int, floor: float = np.nan) -> Rank:
        """Return this count, with a floor that does not part the spectrum there moved to where it does."""
        high = spectrum[count - 1] if count else np.inf
        low = spectrum[count] if count < len(spectrum) else high / 4
        if not low <= floor < high:
            floor = np.sqrt(low * high) if count else MARGIN * low
        return cls(count, spectrum, np.full(len(spectrum), floor))


def falling(values: np.ndarray) -> np.ndarray:
    """Return rising eigenvalues in falling order, with those lost in rounding made positive."""
    return np.maximum(values[::-1], 1e-17 * values[-1])


def last(passes: np.ndarray) -> int:
    """Return the place, from 1, of the last true value; 0 if there is none."""
    return int(np.flatnonzero(passes).max(initial=-1)) + 1


def edge(spread: np.ndarray | float) -> np.ndarray:
    """Return the floor over a bulk of mean 1, given its variance.

    By Marchenko and Pastur's law that variance is channels over independent samples.
    """
    return MARGIN * (1 + np.sqrt(spread)) ** 2


def tails(spectrum: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean, and the variance over its square, of a falling spectrum from each value on."""
    sizes = np.arange(len(spectrum), 0, -1)
    mean = np.cumsum(spectrum[::-1])[::-1] / sizes
    squares = np.cumsum(spectrum[::-1] ** 2)[::-1] / sizes
    return mean, np.maximum(squares / mean**2 - 1, 0)


def above_bulk(spectrum: np.ndarray, other_side: int, precision: float = 0, memory: float = 0) -> Rank:
    """Count the eigenvalues clear of a bulk whose level and width are read from the spectrum itself.

    ``other_side`` is the length of the vectors whose products made the matrix. ``memory`` is the spread
    that the noise's memory adds to the bulk.
    """
    rounding = max(ROUNDING, precision) * spectrum[0]
    spanned = int((spectrum > rounding).sum())
    # Centring takes one direction from the samples.
    most = min(len(spectrum) - 2, (1 - MOST_REMOVED) * len(spectrum))
    if spanned == 1 or (spanned <= most and spectrum[spanned - 1] > NULL_GAP * rounding):
        return Rank.of(spectrum, spanned)
    values = np.maximum(spectrum[: max(spanned, len(spectrum) - 1)], rounding)
    sizes = np.arange(len(values), 0, -1)
    mean, spread = tails(values)
    spread = np.maximum(spread, len(values) / other_side)
    # Uneven or coloured noise has a longer tail than white noise of the same spread.
    floors = mean * edge(spread) * (1 + np.sqrt(np.minimum(spread, 1)) / 2)
    floors = np.maximum(floors, mean * edge(len(values) / other_side + memory))
    # A filter's stopband falls steeply too, but has no bulk under it.
    bulky = (sizes / (1 + spread) >= min(LEAST_BULK, len(values) / 4)) & (2 * sizes >= len(values))
    count = last((values[:-1] > floors[1:]) & bulky[1:])
    if not count and not bulky[0] and memory < 1:
        count = int((values[:-1] > NULL_GAP * values[1:])[: len(values) // 2].argmax()) + 1
    return Rank.of(spectrum, count, floors[count])
