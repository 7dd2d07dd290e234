"""The first guess at the gaps, from which EM sets out.

A line will do across short gaps. In a channel that is seldom read, or long absent, a line would look smooth
and unrelated to the others, and EM would take hundreds of rounds to learn better.
"""

import numpy as np

from .conditional import Conditional
from .line import Gaps
from .precision import Precision
from .regression import ridge_weights

# A line is no start for a channel that misses this share of its cells, or the second share in long gaps.
MOSTLY_MISSING = 0.4
LONG_MISSING = 0.1
LONG_ROWS = 8
# The most that a reading resembles the one before: past it, the autoregression has no variance left.
MOST_ALIKE = 1 - 1e-9


def _alike(values: np.ndarray) -> float:
    """Return the correlation of neighbours, as the size of the steps shows it."""
    steps = np.diff(values)
    return float(np.clip(1 - steps @ steps / max(2 * values @ values, np.finfo(float).tiny), 0, MOST_ALIKE))


def _regression(others: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return the weights of a regression whose errors may last, by Cochrane and Orcutt's two steps."""
    rows, lasting = np.column_stack([others, own]), 0.0
    rows -= rows.mean(axis=0)
    for _ in range(2):
        steps = rows[1:] - lasting * rows[:-1]
        products = steps.T @ steps / len(steps)
        weights = ridge_weights(products[:-1, :-1], products[:-1, -1:], products[-1:, -1:], len(steps))[0][
            :, 0
        ]
        lasting = _alike(rows[:, -1] - rows[:, :-1] @ weights)
    return weights


def _drawn(own: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a channel with its gaps drawn from the first-order autoregression of its readings."""
    gaps = np.isnan(own)
    rows = np.flatnonzero(~gaps)
    mean = own[rows].mean()
    readings, centred = own[rows] - mean, own[:, None] - mean
    if not readings.any():
        return np.full(len(own), mean)
    pole = _alike(readings) ** (1 / np.median(np.diff(rows)))
    variance = np.full((1, 1), np.mean(readings**2))
    precision = Precision(np.full((1, 1, 1), pole), variance * (1 - pole**2), variance)
    return Conditional(precision, gaps[:, None]).complete(centred, rng)[:, 0] + mean


def first_guess(stretches: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Return the stretches with their gaps filled by lines, or by regression on the other channels."""
    gaps = [Gaps(np.isnan(z)) for z in stretches]
    lines = [own.bridged(z) for z, own in zip(stretches, gaps, strict=True)]
    rows, width = sum(map(len, stretches)), stretches[0].shape[1]
    missing = np.sum([np.bincount(own.channels, minlength=width) for own in gaps], axis=0)
    long = np.sum([np.bincount(own.channels, own.lengths > LONG_ROWS, width) for own in gaps], axis=0)
    poor = ((missing > MOSTLY_MISSING * rows) | (long > LONG_MISSING * rows)) & (missing < rows - 2)
    if not poor.any():
        return lines
    z, guess = np.concatenate(stretches), np.concatenate(lines)
    # The best observed come first, as each guess serves those after it.
    for channel in np.flatnonzero(poor)[np.argsort(missing[poor], kind="stable")]:
        own, weights = z[:, channel], np.zeros(width)
        seen = np.flatnonzero(~np.isnan(own))
        if width > 1:
            others = np.arange(width) != channel
            weights[others] = _regression(guess[seen][:, others], own[seen])
        predicted = guess @ weights
        guess[:, channel] = predicted + _drawn(own - predicted, rng)
    return np.split(guess, np.cumsum([len(stretch) for stretch in stretches])[:-1])
