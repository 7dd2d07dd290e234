"""How many components stand above the noise.

The model is a few components plus noise that is independent between channels, with a level for each
channel and one spectrum for all. The eigenvalues that such noise cannot reach are counted in the data as it
is, and again after whitening by that spectrum. docs/methods/rank.md has the reasoning.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from .bulk import MARGIN, Rank, above_bulk, falling, last
from .count import Standardised, count_components
from .memory import SPECTRUM_CHANNELS, Memory, cosine_frames, drifts_beyond
from .whiten import NULL_GAP, ROUNDING

__all__ = ["Rank", "estimate_rank"]

# Under this many samples per channel, a channel's regression on the others is too loose to give its noise.
LEAST_SAMPLES_PER_CHANNEL = 3
# The leading eigenvalues of 1/f noise come in pairs, each at most this many times the next.
SLOW_GAP = 2
# Slow components are looked for in the lowest eighth of the frequencies: 128 rows of the usual sample.
SLOW_BAND = 8
# With fewer rows than channels, an error in one row's whitening shows whole, as an eigenvalue. Simulated
# random walks stay under the floor if the rows count as this many times fewer.
WIDE_LOSS = 2
# Noise levels taken from the residual settle in this many passes.
PASSES = 3


def estimate_rank(
    gram: np.ndarray | None,
    shape: tuple[int, int],
    runs: list[np.ndarray],
    precision: float,
    divisor: np.ndarray | float = 1.0,
) -> Rank:
    """Suggest a rank for data of this shape (samples, channels that vary).

    ``gram`` is channel × channel, or time × time for wide data, and good to ``precision`` of its largest
    eigenvalue. ``runs`` are stretches of consecutive rows, in the same units. Without ``gram`` they stand
    for the data. ``divisor`` is what each channel was divided by.

    References
    ----------
    Marchenko and Pastur (1967), Distribution of eigenvalues for some sets of random matrices.
    Guttman (1954), Some necessary conditions for common-factor analysis. Psychometrika 19.
    """
    samples, channels = shape
    precision = max(precision, ROUNDING)
    if gram is not None and len(gram) != channels:
        return _by_time(gram, channels, precision)
    step = -(-channels // SPECTRUM_CHANNELS)
    some = cosine_frames([run[:, ::step] for run in runs])
    norms = np.sqrt(np.einsum("ijk,ijk->k", some, some))
    memory = Memory.of(some / np.where(norms > 0, norms, 1))
    # White noise needs no more of the sample than that.
    frames = some if step == 1 or (memory.white and gram is not None) else cosine_frames(runs)
    rows = frames.reshape(-1, frames.shape[2])
    samples = len(rows) if gram is None else samples
    count = partial(_count, precision=precision, divisor=divisor)

    def count_rows(rows: np.ndarray, independent: float) -> Rank:
        return count(rows, None, len(rows), independent / (WIDE_LOSS if len(rows) < channels else 1))

    return _judge(memory, frames, samples, partial(count, rows, gram, samples), count_rows)


def _judge(
    memory: Memory,
    frames: np.ndarray,
    samples: int,
    count: Callable[[float], Rank],
    count_rows: Callable[[np.ndarray, float], Rank],
) -> Rank:
    """Decide, given how to count in the data and in other rows, if worth so many independent samples."""
    independent = memory.independent(samples)
    if memory.white:
        return count(independent)
    if steady := memory.without_drift():
        # Slow components stand apart from the bulk, whereas drifting noise merges with it.
        rank = count(steady.independent(samples))
        if 0 < rank.count == _before_gap(rank) and not drifts_beyond(frames, rank.count):
            return rank
    plain = count(independent)
    rows, worth = memory.whiten(frames)
    if worth < min(len(rows) / 2, 2 * independent):
        # The noise was low-passed, and there is nothing above its band to gain.
        return plain
    whitened = count_rows(rows, worth)
    # Whitening weakens components that are slower than the noise. They count if they stand apart.
    upper = plain.spectrum[: len(plain.spectrum) // 2 + 1]
    apart = max(_before_gap(plain), last(upper[:-1] > NULL_GAP * upper[1:]))
    gap = last(upper[:-1] > SLOW_GAP * upper[1:])
    if gap > max(apart, whitened.count) and len(slow := rows[: len(rows) // SLOW_BAND]) > frames.shape[1]:
        # Those before a smaller gap count if they show in the lowest frequencies, where they are strongest.
        apart = max(apart, min(gap, count_rows(slow, min(worth, len(slow))).count))
    return Rank.of(plain.spectrum, apart, plain.floor[0]) if apart > whitened.count else whitened


def _before_gap(rank: Rank) -> int:
    """Return how many of the counted components come before the last gap among them."""
    values = np.append(rank.spectrum, 0)
    return last(values[: rank.count] > SLOW_GAP * values[1 : rank.count + 1])


def _by_time(gram: np.ndarray, channels: int, precision: float) -> Rank:
    """Count from time × time products, which do not tell the channels apart."""

    def count(values: np.ndarray, independent: float) -> Rank:
        memory = len(values) / independent - 1
        return above_bulk(falling(values)[:channels], max(len(values), channels), precision, memory)

    def count_rows(rows: np.ndarray, independent: float) -> Rank:
        return count(np.linalg.eigvalsh(rows @ rows.T), independent / WIDE_LOSS)

    values, vectors = np.linalg.eigh(gram)
    # These columns have the data's products, and random mixtures of them stand for its channels.
    frames = cosine_frames([vectors * np.sqrt(np.maximum(values, 0))])
    memory = Memory.of(frames @ np.random.default_rng(0).standard_normal((len(gram), SPECTRUM_CHANNELS)))
    return _judge(memory, frames, len(gram), partial(count, values), count_rows)


def _count(
    rows: np.ndarray,
    gram: np.ndarray | None,
    samples: int,
    independent: float,
    precision: float,
    divisor: np.ndarray | float,
) -> Rank:
    """Count the components behind ``gram``, or without one those of ``rows``."""
    if gram is None and samples >= rows.shape[1]:
        gram = rows.T @ rows
    norms = np.linalg.norm(rows, axis=0) if gram is None else np.sqrt(gram.diagonal())
    live = np.flatnonzero(norms)
    if len(live) < 2:
        return Rank.of(np.ones(1), len(live))
    if gram is None:
        axes = partial(_axes_by_time, np.take(rows, live, axis=1) / norms[live])
        return _few_samples(axes, (samples, len(live)), independent, precision)
    size = norms * (divisor / np.max(divisor))
    norms[norms == 0] = 1
    data = Standardised(gram / norms / norms[:, None], np.maximum(size / size.max(), 1e-30), independent)
    data = data if len(live) == len(norms) else data.only(live)
    if samples < LEAST_SAMPLES_PER_CHANNEL * len(live):
        return _few_samples(data.axes, (samples, len(live)), independent, precision)
    return count_components(data, precision)


def _axes_by_time(rows: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``Standardised.axes`` of fewer rows than channels, with only the vectors that could count."""
    scaled = rows / np.sqrt(noise)
    values, vectors = np.linalg.eigh(scaled @ scaled.T)
    values = falling(values)
    leading = last(values > MARGIN * np.median(values))
    return values, scaled.T @ (vectors[:, ::-1] / np.sqrt(values))[:, :leading]


def _few_samples(
    axes: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    shape: tuple[int, int],
    independent: float,
    precision: float,
) -> Rank:
    """Take each channel's noise from its residual after the components found so far, a few times over."""
    noise, before = np.ones(shape[1]), 0
    memory = min(shape) * (1 / independent - 1 / shape[0])
    for _ in range(PASSES):
        values, vectors = axes(noise)
        rank = above_bulk(values[: min(shape)], max(shape), precision, memory)
        if rank.count == before or values[min(rank.count, len(values) - 1)] < precision * values[0]:
            break
        weights = vectors[:, : rank.count] ** 2
        left = np.maximum(1 / noise - weights @ values[: weights.shape[1]], ROUNDING)
        noise, before = noise * left / np.maximum(1 - weights.sum(axis=1), 0.1) ** 2, rank.count
    return rank
