"""Mains hum: find its lines, and remove the few components that carry each, from a narrow band only.

The components are those of the line's band after whitening by the bands on either side. They are complex,
since hum reaches each channel with its own phase. Signals are time × channel, finite, and of a size whose
squares do not overflow. Spectra are taken of the steps between rows, so offsets and drift do not leak in.

References
----------
de Cheveigné (2020). ZapLine: a simple and effective method to remove power line artifacts. NeuroImage 207.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import stft
from .whiten import whitener

# Bins are a third of a hertz apart, so 50 and 60 Hz each fall on one.
FRAME_SECONDS = 3
# In bins from a line: hum is removed out to BAND, and the signal's level is read from there out to FLANK.
# Hum that swells or steps has skirts of 2 to 3 Hz.
BAND, FLANK = 9, 16
# Harmonics past this one are too faint to matter, and each costs time.
MOST_HARMONICS = 16
# One frame's power is exponentially distributed, so noise passes this ratio once in 10**7 tries or so.
SUDDEN_RATIO = 25
# Hum is cut to this share of the neighbours' power. More would add up to a line in a finer spectrum.
LEFT_OVER = 0.35
# At the end of a stretch, hum is continued with the amplitude and phase of this many seconds.
EDGE_SECONDS = 0.3
# A line under this share of the signal's power is in a filter's stop band, and not worth a word.
FAINTEST = 1e-5
# The values transformed at one time, which then stay in the processor's cache.
_GROUP_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class Line:
    """One frequency of hum. It holds all that its removal depends on, so a model can save it."""

    #: The multiple of the mains frequency, and where the peak really lies, in Hz.
    nominal: float
    frequency: float
    #: The peak's power over its neighbours', on the channel where that is largest.
    height: float
    #: Channel × channel covariances of the flanks (real) and of the peak (complex), per hertz.
    flanks: np.ndarray
    peak: np.ndarray
    #: For the leading components, how many bins each way their hum reaches.
    reach: np.ndarray
    #: The power that hum is cut to, where the flanks have 1.
    target: float
    seconds: float = FRAME_SECONDS
    band: int = BAND
    flank: int = FLANK
    sudden: float = SUDDEN_RATIO
    edge_seconds: float = EDGE_SECONDS

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Filters and loads, each channel × component, strongest first."""
        filters, loads = whitener(self.flanks)
        turn = np.linalg.eigh(filters.T @ self.peak @ filters)[1][:, ::-1]
        return (filters @ turn).conj(), loads @ turn

    def keep(self, channels: np.ndarray) -> Line:
        """Return the line on these of its channels."""
        both = np.ix_(channels, channels)
        return replace(self, flanks=self.flanks[both], peak=self.peak[both])

    def _hum(self, spectra: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Return the hum in bin × frame × channel spectra of the band and its flanks."""
        scores, distance = np.tensordot(spectra, self.axes[0], 1), np.abs(distance)
        scores = _without_bursts(scores, distance > self.band, len(self.reach), self.sudden)
        powers = _power(scores)
        level = np.maximum(powers[distance > self.band].mean(axis=0), 1)
        # Hum that the fit never saw, as when an electrode moves, stands out even in one frame.
        sudden = (powers > self.sudden * level) & (distance <= self.band)[:, None, None]
        humming = sudden & sudden[distance <= 1].any(axis=0)
        known = self.reach[: scores.shape[2]]
        humming[..., : len(known)] |= distance[:, None, None] <= known
        used = humming.any(axis=(0, 1))
        gains = humming[..., used] * (1 - np.sqrt(self.target / np.maximum(powers[..., used], self.target)))
        return np.tensordot(gains * scores[..., used], self.axes[1][:, used].T, 1)


def _without_bursts(scores: np.ndarray, flank: np.ndarray, count: int, loud: float) -> np.ndarray:
    """Take out of the first ``count`` components what the others predict of them on a loud frame's flanks.

    A broad burst would otherwise be removed as hum, and ring through the frame with the hum's map.
    """
    powers = _power(scores)
    beside, inside = powers[flank].mean(axis=0), powers[~flank].mean(axis=0)
    # Hum that has moved into other components is loud on the flanks too, but far louder inside.
    broad = inside[:, count:].sum(axis=1) < loud**0.5 * beside[:, count:].sum(axis=1)
    frames = np.flatnonzero(broad & (beside[:, :count].max(axis=1) > loud**0.5))
    if len(frames) and count < scores.shape[2]:
        own, others = np.split(scores[:, frames].transpose(1, 0, 2), [count], axis=2)
        products = others @ others[:, flank].conj().transpose(0, 2, 1)
        ridge = 4 * (others.shape[2] + flank.sum()) * np.eye(flank.sum())
        left = own - products @ np.linalg.solve(products[:, flank] + ridge, own[:, flank])
        # The prediction must hold inside the band too, where most bins have no hum.
        before, after = (np.median(_power(each[:, ~flank]), axis=1, keepdims=True) for each in (own, left))
        own = np.where(after < before / 2, left, own)
        scores[:, frames, :count] = own.transpose(1, 0, 2)
    return scores


def _power(z: np.ndarray) -> np.ndarray:
    return z.real**2 + z.imag**2


def _length(seconds: float, sfreq: float) -> int:
    return 2 * round(seconds * sfreq / 2)


def _bins(frequency: float, sfreq: float, length: int, flank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the bins of a line and its flanks, and each one's signed distance from the line."""
    centre = round(frequency * length / sfreq)
    bins = np.arange(max(centre - flank, 1), min(centre + flank, length // 2) + 1)
    return bins, bins - centre


def _response(frequency: float, sfreq: float) -> complex:
    """Return what turns a density per hertz at this frequency into the spectrum of the steps."""
    return (1 - np.exp(-2j * np.pi * frequency / sfreq)) * sfreq**0.5


def _groups(x: np.ndarray) -> Iterator[slice]:
    step = max(_GROUP_VALUES // len(x), 1)
    return (slice(start, start + step) for start in range(0, x.shape[1], step))


def _inner_spectra(piece: np.ndarray, length: int, bins: np.ndarray) -> np.ndarray:
    """Return these bins of the steps' frames. A short piece is one short frame."""
    parts = []
    for group in _groups(piece):
        steps = np.diff(piece[:, group], axis=0)
        if len(steps) < length:
            taper = np.sin(np.pi * (np.arange(len(steps)) + 0.5) / len(steps)) * (length / len(steps)) ** 0.5
            before = (length - len(steps)) // 2
            steps = np.pad(steps * taper[:, None], ((before, length - len(steps) - before), (0, 0)))
        parts.append(stft.analyse(steps, length)[bins])
    return np.concatenate(parts, axis=2)


def find_lines(
    pieces: Sequence[np.ndarray], sfreq: float, fundamentals: Sequence[float] = (50, 60)
) -> tuple[Line, ...]:
    """Return the lines at multiples of whichever of these frequencies hums most, lowest first.

    ``pieces`` are unbroken stretches, time × channel, best of 3 s or more. Noise alone gives a line on about
    one channel in 10**6.

    Examples
    --------
    >>> times = np.arange(3000)[:, None] / 250
    >>> x = np.random.default_rng(0).normal(size=(3000, 4)) + np.sin(2 * np.pi * 60 * times + np.arange(4))
    >>> lines = find_lines([x], 250)
    >>> [line.nominal for line in lines], round(float((x - hum(lines, x, 250)).std()), 1)
    ([60.0], 1.0)
    """
    length = _length(FRAME_SECONDS, sfreq)
    series = [
        {float(base * count) for count in range(1, MOST_HARMONICS + 1) if base * count <= sfreq / 2}
        for base in fundamentals
    ]
    around = {hz: _bins(hz, sfreq, length, FLANK) for hz in sorted(set().union(*series))}
    around = {hz: pair for hz, pair in around.items() if (np.abs(pair[1]) > BAND).any()}
    if not around:
        return ()
    wanted = np.unique(np.concatenate([bins for bins, _ in around.values()]))
    spectra = np.concatenate([_inner_spectra(piece, length, wanted) for piece in pieces], axis=1)
    lag = max(round(sfreq / 2 / min(fundamentals)), 1)
    # Differences over half a cycle of the mains measure the signal without its drift, at any rate.
    sizes = np.median([np.var(piece[lag::7] - piece[:-lag:7], axis=0) for piece in pieces], axis=0)
    lines = []
    for hz, (bins, distance) in around.items():
        near = spectra[np.searchsorted(wanted, bins)] / _response(hz, sfreq)
        line = _fit_line(near, distance, bins * sfreq / length, hz)
        if line and (line.peak.diagonal().real > FAINTEST * sizes).any():
            lines.append(line)
    # A building has one mains frequency.
    best = max(series, key=lambda own: sum(line.peak.trace().real for line in lines if line.nominal in own))
    return tuple(line for line in lines if line.nominal in best)


def _fit_line(spectra: np.ndarray, distance: np.ndarray, hz: np.ndarray, nominal: float) -> Line | None:
    """Return the line in these bin × frame × channel spectra, or None if there is none."""
    flank, centre = np.abs(distance) > BAND, np.abs(distance) <= 1
    sides = [side for side in (distance < -BAND, distance > BAND) if side.any()]
    powers, width = _power(spectra), spectra.shape[2]
    levels = powers[flank].mean(axis=0)
    if not levels.any():
        return None
    # Frames with a burst in them count for less.
    loudness = (levels / np.maximum(np.median(levels, axis=0), 1e-30 * levels.max())).max(axis=1)
    weights = 1 / np.maximum(loudness / (1.5 * np.median(loudness[loudness > 0])), 1) ** 2
    weights /= weights.sum()
    count = 1 / (weights @ weights)
    mean = weights @ powers
    level = np.max([mean[side].mean(axis=0) for side in sides], axis=0)
    # The mean of n frames exceeds this by chance about once in 10**7 tries (Wilson and Hilferty).
    # At half the rate a bin is real, and holds half as many numbers.
    chance = (1 + 2 / np.sqrt(count if distance[-1] > 1 else count / 2)) ** 3
    top = mean[centre].max(axis=0)
    # A line is narrow, unlike a resonance, and the highest point around, unlike one of a comb of harmonics.
    shoulders = mean[(np.abs(distance) > 2) & (np.abs(distance) <= 5)].mean(axis=0)
    sharp = (top > max(chance, 2) * np.maximum(level, shoulders)) & (level > 0)
    sharp &= top > 1.5 * mean[np.abs(distance) > 2].max(axis=0)
    if not sharp.any():
        return None
    height = (top[sharp] / level[sharp]).max()

    weighted = spectra * np.sqrt(weights)[:, None]
    beside, at = weighted[flank].reshape(-1, width), weighted[centre].reshape(-1, width)
    flanks = steadied((beside.T @ beside.conj()).real / flank.sum(), count * flank.sum())
    total = mean.sum(axis=1)
    near = total * (np.abs(distance) <= 2)
    # On the slope of a low-pass filter, the lower flank is far under the mean of the two.
    levels = np.array([total[side].mean() for side in sides])
    target = LEFT_OVER * max(min(levels) / np.mean(levels), 1e-12)
    peak = at.T @ at.conj() / centre.sum()
    line = Line(nominal, near @ hz / near.sum(), height, flanks, peak, np.zeros(0, int), target)

    ratios = weights @ _power(np.tensordot(spectra, line.axes[0], 1))
    ratios /= np.maximum(np.max([ratios[side].mean(axis=0) for side in sides], axis=0), 1)
    # The largest ratio that noise gives between two sample covariances (Wachter), with room to spare.
    narrow, wide = width / (1.5 * count), min(width / (count * flank.sum()), 0.6)
    edge = 1.3 * ((1 + np.sqrt(narrow + wide - narrow * wide)) / (1 - wide)) ** 2
    ratios = ratios[:, : max(np.cumprod(ratios[centre].max(axis=0) > edge).sum(), 1)]
    outward = np.array([ratios[np.abs(distance) == step].max(axis=0) for step in range(1, BAND + 1)])
    return replace(line, reach=np.maximum(np.cumprod(outward > max(chance, 2), axis=0).sum(axis=0), 1))


def steadied(covariance: np.ndarray, samples: float) -> np.ndarray:
    """Add a little to the diagonal, more for few samples, so that no direction seems silent by chance."""
    variances = covariance.diagonal()
    share = 1e-4 + 0.02 * len(covariance) / max(samples, 1)
    return covariance + np.diag(share * np.maximum(variances, 1e-3 * np.median(variances)))


def margin(lines: Sequence[Line], sfreq: float) -> int:
    """Return the rows on each side of a row that its hum depends on."""
    return _length(lines[0].seconds, sfreq) + 1 if lines else 0


def _lead_in(x: np.ndarray, cycles: np.ndarray, count: int, edge: int) -> np.ndarray:
    """Return rows to put before ``x``: its mirror image, but with the hum running on in phase."""

    def waves(rows: np.ndarray) -> np.ndarray:
        phase = 2 * np.pi * np.outer(rows, cycles)
        return np.hstack([np.cos(phase), np.sin(phase)])

    near = np.arange(min(edge, len(x)))
    taper = np.hanning(len(near) + 2)[1:-1, None] ** 0.5
    design = np.hstack([waves(near), np.vander(near / len(near), 3)]) * taper
    amplitudes = (np.linalg.pinv(design, rcond=1e-3) * taper.T)[: 2 * len(cycles)] @ (x[near] - x[0])
    mirror = stft.mirrored(np.arange(len(x))[:, None], -count, 0)[:, 0]
    return x[mirror] + (waves(np.arange(-count, 0)) - waves(mirror)) @ amplitudes


def hum(lines: Sequence[Line], x: np.ndarray, sfreq: float, first: int = 0) -> np.ndarray:
    """Return the hum of these lines in ``x``, time × channel. Subtract it to remove it.

    ``first`` is the row of its unbroken stretch at which ``x`` starts. Given that, and ``margin`` rows on
    each side, the result does not depend on where the stretch is cut into blocks.
    """
    out = np.zeros_like(x, dtype=np.float64)
    if not lines:
        return out
    length, edge = _length(lines[0].seconds, sfreq), max(round(lines[0].edge_seconds * sfreq), 1)
    hop, cycles = length // 2, np.array([line.frequency for line in lines]) / sfreq
    head = _lead_in(x, cycles, hop + first % hop + 1, edge)
    tail = _lead_in(x[::-1], cycles, hop + -(first + len(x)) % hop, edge)[::-1]
    around = [_bins(line.nominal, sfreq, length, line.flank) for line in lines]
    wanted = np.concatenate([bins for bins, _ in around])
    steps = (
        np.diff(np.vstack([head[:, group], x[:, group], tail[:, group]]), axis=0) for group in _groups(x)
    )
    spectra = np.concatenate([stft.analyse(part, length)[wanted] for part in steps], axis=2)
    parts = np.split(spectra, np.cumsum([len(bins) for bins, _ in around])[:-1])
    hums = [
        line._hum(part / _response(line.frequency, sfreq), distance) * sfreq**0.5
        for line, part, (_, distance) in zip(lines, parts, around, strict=True)
    ]
    for group in _groups(x):
        whole = np.zeros((hop + 1, *spectra[..., group].shape[1:]), complex)
        for (bins, _), values in zip(around, hums, strict=True):
            whole[bins] += values[..., group]
        out[:, group] = stft.synthesise(whole)[first % hop :][: len(x)]
    return out


def notches(lines: Sequence[Line], sfreq: float, width: float) -> np.ndarray:
    """Return the second-order sections of a causal notch, ``width`` Hz wide, at each line: for live use."""
    from scipy.signal import iirnotch

    places = [min(line.frequency, 0.4999 * sfreq) for line in lines]
    return np.array([np.concatenate(iirnotch(hz, hz / width, sfreq)) for hz in places])
