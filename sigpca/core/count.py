"""Count the components of data that has many samples for each channel, and so shows each one's noise."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .bulk import MARGIN, MOST_REMOVED, Rank, edge, falling, last, tails
from .whiten import NULL_GAP, QUANTISATION, ROUNDING, data_rank, unexplained, unexplained_if_independent

# Up to this many channels, a channel's regression on the others overstates its noise enough to matter.
FEW_CHANNELS = 16
# A model misfits if what it leaves is spread this many times more than sampling explains, and by over 15%.
MISFIT = 5
LEAST_MISFIT = 0.15**2
# Real recordings, whose spectra fall smoothly, get floors of 3 to 8 times the noise.
HIGHEST_FLOOR = 8
# This many equal last eigenvalues are no accident. One fewer will do where uneven noise misfits.
LEAST_EVEN = 3
# The variance that stands for "any amount" along a direction that a reference took away.
_UNBOUNDED = 1e4


@dataclass(frozen=True, eq=False)
class Standardised:
    """Data whose channels have variance 1."""

    correlation: np.ndarray
    #: Each channel's standard deviation in the units it was recorded in, up to one factor.
    size: np.ndarray
    #: How many samples of white noise would spread the eigenvalues as far as this data's noise does.
    samples: float

    def only(self, keep: np.ndarray) -> Standardised:
        return Standardised(self.correlation[np.ix_(keep, keep)], self.size[keep], self.samples)

    def spectrum(self, noise: np.ndarray) -> np.ndarray:
        """Return the falling eigenvalues, with each channel in units of its noise."""
        root = np.sqrt(noise)
        return falling(np.linalg.eigvalsh(self.correlation / root / root[:, None]))

    def axes(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ``spectrum`` and its eigenvectors."""
        root = np.sqrt(noise)
        values, vectors = np.linalg.eigh(self.correlation / root / root[:, None])
        return falling(values), vectors[:, ::-1]


def count_components(data: Standardised, precision: float) -> Rank:
    """Count, allowing for channels that follow from the others. ``precision`` is the correlations'."""
    width = len(data.size)
    if width == 1:
        return Rank.of(np.ones(1), 1)
    noise = unexplained_if_independent(data.correlation, max(QUANTISATION, precision * width))
    if noise is not None and not _nearly_cancels(data):
        return _count(data, noise)
    values, vectors = np.linalg.eigh(data.correlation)
    rounding = precision * values[-1]
    spanned = width if values[0] > max(QUANTISATION, rounding) else data_rank(data.correlation, precision)
    if spanned < width and values[-spanned] > NULL_GAP * max(values[-spanned - 1], rounding):
        return _dependent(data, falling(values), vectors[:, :-spanned], precision)
    if spanned < width:
        # Noise that sinks into the rounding error with no gap is topped up to it.
        data = replace(data, correlation=data.correlation + rounding * np.eye(width))
        values = values + rounding
    rank = _count(data, unexplained(values, vectors))
    if rank.count and _nearly_averaged(data, values, vectors):
        return _fewer(rank, _without(data, 1 / data.size[:, None]))
    return rank


def _fewer(one: Rank, other: Rank) -> Rank:
    return other if other.count < one.count else one


def _nearly_cancels(data: Standardised) -> bool:
    """Tell whether the channels' sum has under half the variance that independent channels would give it."""
    return len(data.size) > 3 and bool(data.size @ data.correlation @ data.size <= data.size @ data.size / 2)


def _nearly_averaged(data: Standardised, values: np.ndarray, vectors: np.ndarray) -> bool:
    """Tell whether channels were dropped after an average reference: the rest then sum to nearly zero."""
    if not _nearly_cancels(data):
        return False
    if len(values) <= FEW_CHANNELS:
        # The quietest direction weighs nearly all channels with one sign.
        return bool(abs(vectors[:, 0].sum()) > 0.7 * np.abs(vectors[:, 0]).sum())
    # A shift common to all channels is clearly more surprising than independent noise would make it.
    common = 1 / data.size
    return bool((common @ vectors) ** 2 @ (1 / values) > 1.5 * common**2 @ (1 / unexplained(values, vectors)))


def _dependent(data: Standardised, spectrum: np.ndarray, nulls: np.ndarray, precision: float) -> Rank:
    """Judge channels of which some follow exactly from the others."""
    width, lost = nulls.shape
    spanned = width - lost
    alike = np.abs(data.correlation) > 1 - 10 * max(spectrum[spanned], precision)
    distinct = np.flatnonzero(~np.triu(alike, 1).any(axis=0))
    # A few signals, each copied to several channels, are noise-free data rather than duplicates.
    if spanned <= 2 or (len(distinct) == spanned <= min(width / 2, FEW_CHANNELS / 2)):
        return Rank.of(spectrum, spanned)
    if spanned <= len(distinct) < width:
        return count_components(data.only(distinct), precision)
    nulls = nulls * (np.abs(nulls) > 1e-3 * np.abs(nulls).max()).any(axis=1, keepdims=True)
    # An average reference makes its channels sum to zero: one null direction, whose weights share a sign.
    if lost == 1 and (nulls.min() >= 0 or nulls.max() <= 0):
        return _without(data, np.divide(1, nulls, out=np.zeros_like(nulls), where=nulls != 0))
    if lost >= MOST_REMOVED * width:
        return Rank.of(spectrum, spanned)
    # Either some channels were made from the others, or directions were projected out of them all.
    derived = _count(data.only(np.delete(np.arange(width), _pivots(nulls))))
    return _fewer(derived, _without(data, nulls / data.size[:, None] ** 2))


def _pivots(nulls: np.ndarray) -> list[int]:
    """Choose one channel to drop for each null direction, so that the rest are independent."""
    chosen = []
    for _ in range(nulls.shape[1]):
        chosen.append(int((nulls**2).sum(axis=1).argmax()))
        row = nulls[chosen[-1]]
        nulls = nulls - np.outer(nulls @ row, row / (row @ row))
    return chosen


def _without(data: Standardised, directions: np.ndarray) -> Rank:
    """Count as if any amount had been taken off along these directions, which makes each a huge component."""
    axes = np.linalg.qr(directions)[0]
    whole = replace(data, correlation=data.correlation + _UNBOUNDED * axes @ axes.T)
    return _count(whole, removed=axes.shape[1])


def _count(data: Standardised, noise: np.ndarray | None = None, removed: int = 0) -> Rank:
    """Count with each channel divided by what the others leave unexplained, ignoring the first ``removed``.

    That overstates the noise, so with enough samples no noise eigenvalue passes 1 (Guttman's bound).
    """
    noise = unexplained(*np.linalg.eigh(data.correlation)) if noise is None else noise
    values = data.spectrum(noise)
    level, spread = tails(values)
    sampling, few = len(noise) / data.samples, len(noise) <= FEW_CHANNELS
    # A long bulk shows its own width, which covers noise that is not quite independent.
    floors = np.maximum(level, 1) * edge(np.maximum(sampling, 0 if few else spread))
    # Sampling lifts the bulk by 1 / (1 - sampling). One far above that is many components of like size.
    floors = np.minimum(floors, max(HIGHEST_FLOOR, 2 * edge(sampling) / max(1 - sampling, ROUNDING)))
    count = max(last(values[:-1] > floors[1:]), removed)
    rank = Rank.of(values[removed:], count - removed, floors[count])
    return _refine(data, noise, rank, removed) if few and rank.count else rank


def _refine(data: Standardised, noise: np.ndarray, rank: Rank, removed: int) -> Rank:
    """Fit the noise levels of few channels to the components found, and add those that this bares."""
    width = len(noise)
    sampling = width / data.samples
    floor = float(edge(sampling))
    while True:
        count = rank.count + removed
        # Past Ledermann's bound, levels of their own let the channels fit anything.
        spare = ((width - count) ** 2 - width - count) // 2
        if spare <= 0:
            return rank
        noise = _fit_noise(data, noise, count)
        values = data.spectrum(noise)
        misfits = tails(values)[1][count] > max(MISFIT * sampling, LEAST_MISFIT) and values[count] > MARGIN
        # A loose fit can pass a weak component off as uneven noise, so even noise gets a hearing too.
        doubtful = misfits and spare < width
        if not removed and (doubtful or spare < LEAST_EVEN):
            even = _even(data, sampling)
            if count < even.count <= width - LEAST_EVEN + doubtful:
                return even
        if values[count] <= floor and not doubtful:
            return rank
        count = max(int((values > floor).sum()), count + 1)
        rank = Rank.of(values[removed:], count - removed, floor)


def _even(data: Standardised, sampling: float) -> Rank:
    """Count as if every channel had the same noise level: all but the last eigenvalues that agree."""
    spectrum = falling(np.linalg.eigvalsh(data.correlation * data.size * data.size[:, None]))
    spectrum = np.maximum(spectrum, ROUNDING * spectrum[0])
    level = tails(spectrum)[0]
    # Each value is part of the level that it is held against, which takes up the margin.
    floors = level * edge(sampling * np.linspace(1, 0, len(spectrum), endpoint=False)) / MARGIN**0.5
    count = last(spectrum > floors)
    return Rank.of(spectrum / level[count], count, floors[count] / level[count])


def _fit_noise(data: Standardised, noise: np.ndarray, count: int) -> np.ndarray:
    """Return the noise variances of the likeliest model with ``count`` factors, by Fisher scoring."""
    least = 1e-3 * noise
    for _ in range(12):
        values, vectors = data.axes(noise)
        rest = vectors[:, count:]
        slope = rest**2 @ (values[count:] - 1)
        if np.abs(slope).max() < 5e-3:
            break
        step = np.linalg.solve((rest @ rest.T) ** 2 + 1e-3 * np.eye(len(noise)), slope)
        noise = np.maximum(noise * np.exp(np.clip(step, -1, 1)), least)
    return noise
