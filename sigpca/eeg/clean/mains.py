"""Mains hum: remove the few components that carry it, from a narrow band around each line only.

The components are those of the line's band after whitening by the bands on either side. They are
complex, since hum reaches each channel with its own phase.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ...core.whiten import whitener
from .frames import Frames, Patch, channel_groups, flattened, mirrored, power, steadied

# Frames are 3 s long, so bins are a third of a hertz apart and 50 and 60 Hz each fall on one.
# In bins from a line: hum is removed out to BAND, and the brain's level is read from there out to FLANK.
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
# Hum is rebuilt this many values (1 MB) at a time.
PATCH_VALUES = 2**17


def frames_for(sfreq: float) -> Frames:
    return Frames(round(sfreq), 3)


def candidates(sfreq: float, fundamentals: Sequence[float]) -> list[float]:
    """Return the multiples of these frequencies that the rate can hold."""
    multiples = {base * count for base in fundamentals for count in range(1, MOST_HARMONICS + 1)}
    return sorted(frequency for frequency in multiples if frequency <= sfreq / 2)


def bins_around(frequency: float, sfreq: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the bins of a line and its flanks, and each one's signed distance from the line."""
    length = frames_for(sfreq).length
    centre = round(frequency * length / sfreq)
    bins = np.arange(max(centre - FLANK, 1), min(centre + FLANK, length // 2) + 1)
    return bins, bins - centre


@dataclass(frozen=True, eq=False)
class Line:
    """One frequency of hum."""

    #: The multiple of the mains frequency, and where the peak really lies, in Hz.
    nominal: float
    frequency: float
    #: The peak's power over its neighbours', on the channel where that is largest.
    height: float
    #: Channel × channel covariances of the flanks (real) and of the peak (complex).
    flanks: np.ndarray
    peak: np.ndarray
    #: For the leading components, how many bins each way their hum reaches.
    reach: np.ndarray
    #: The lower flank's share of the flanks' mean power: far under 1 on the slope of a low-pass filter.
    floor: float

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return filters and loads, each component × channel, strongest first."""
        filters, loads = whitener(self.flanks)
        turn = np.linalg.eigh(filters.T @ self.peak @ filters)[1][:, ::-1]
        return (filters @ turn).conj().T, (loads @ turn).T

    def keep(self, channels: np.ndarray) -> Line:
        both = np.ix_(channels, channels)
        return replace(self, flanks=self.flanks[both], peak=self.peak[both])

    def scores(self, spectra: np.ndarray) -> np.ndarray:
        return np.tensordot(self.axes[0], spectra, 1)

    def hum(self, spectra: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Return the hum in the band's bins, given channel × frame × bin spectra of band and flanks."""
        scores, band = self.scores(spectra), np.abs(distance) <= BAND
        powers = power(scores)
        level = np.maximum(powers[..., ~band].mean(axis=2, keepdims=True), 1)
        powers, scores = powers[..., band], scores[..., band]
        # Hum that the fit never saw, as when an electrode moves, stands out even in one frame.
        sudden = powers > SUDDEN_RATIO * level
        humming = sudden & sudden[..., np.abs(distance[band]) <= 1].any(axis=2, keepdims=True)
        known = self.reach[: len(scores), None, None]
        humming[: len(known)] |= np.abs(distance[band]) <= known
        target = LEFT_OVER * self.floor
        gains = humming * (1 - np.sqrt(target / np.maximum(powers, target)))
        used = humming.any(axis=(1, 2))
        return np.tensordot(self.axes[1][used].T, (gains * scores)[used], 1)


def fit_line(spectra: np.ndarray, nominal: float, sfreq: float) -> Line | None:
    """Return the line in these channel × frame × bin spectra of ``bins_around``, or None if there is none."""
    bins, distance = bins_around(nominal, sfreq)
    flank, centre = np.abs(distance) > BAND, np.abs(distance) <= 1
    sides = [side for side in (distance < -BAND, distance > BAND) if side.any()]
    powers = power(spectra)
    # Frames with a burst of muscle count for less.
    levels = powers[..., flank].mean(axis=2)
    loudness = (levels / np.maximum(np.median(levels, axis=1, keepdims=True), 1e-30 * levels.max())).max(
        axis=0
    )
    weights = 1 / np.maximum(loudness / (1.5 * np.median(loudness)), 1) ** 2
    weights /= weights.sum()
    count = 1 / (weights @ weights)
    mean = weights @ powers
    level = np.max([mean[:, side].mean(axis=1) for side in sides], axis=0)
    # The mean of n frames exceeds this by chance about once in 10**7 tries (Wilson and Hilferty).
    # At half the rate a bin is real, and holds half as many numbers.
    chance = (1 + 2 / np.sqrt(count if distance[-1] > 1 else count / 2)) ** 3
    height = (mean[:, centre].max(axis=1) / np.where(level > 0, level, np.inf)).max()
    if not height > max(chance, 1.5):
        return None

    weighted = spectra * np.sqrt(weights)[:, None]
    beside, at = flattened(weighted[..., flank]), weighted[..., centre].reshape(len(spectra), -1)
    flanks = steadied(beside @ beside.T / flank.sum(), count * flank.sum())
    total = mean.sum(axis=0)
    near = total * (np.abs(distance) <= 2)
    frequency = near @ bins / near.sum() * sfreq / frames_for(sfreq).length
    levels = np.array([total[side].mean() for side in sides])
    floor = max(min(levels) / np.mean(levels), 1e-12)
    line = Line(nominal, frequency, height, flanks, at @ at.conj().T / centre.sum(), np.zeros(0, int), floor)

    ratios = weights @ power(line.scores(spectra))
    ratios /= np.maximum(np.max([ratios[:, side].mean(axis=1) for side in sides], axis=0), 1)[:, None]
    # The largest ratio that noise gives between two sample covariances (Wachter), with room to spare.
    narrow, wide = len(spectra) / (1.5 * count), min(len(spectra) / (count * flank.sum()), 0.6)
    edge = 1.3 * ((1 + np.sqrt(narrow + wide - narrow * wide)) / (1 - wide)) ** 2
    humming = np.cumprod(ratios[:, centre].max(axis=1) > edge).sum()
    outward = [ratios[: max(humming, 1), np.abs(distance) == step].max(axis=1) for step in range(1, BAND + 1)]
    reach = np.cumprod(np.array(outward) > max(chance, 2), axis=0).sum(axis=0)
    return replace(line, reach=np.maximum(reach, 1))


@lru_cache(maxsize=2)
def _waves(length: int, bins: tuple[int, ...]) -> np.ndarray:
    """Return what the real and imaginary part of each bin adds to a frame: (2 × bin) × row."""
    unit = np.zeros((len(bins), 2, length // 2 + 1), complex)
    unit[np.arange(len(bins)), :, bins] = [1, 1j]
    return Frames(length // 3, 3).waves(unit).reshape(-1, length)


def _ends(x: np.ndarray, frequencies: np.ndarray, before: int, after: int, edge: int) -> list[np.ndarray]:
    """Return rows to put before and after ``x``: its mirror image, but with the hum running on in phase."""

    def hum(rows: np.ndarray) -> np.ndarray:
        phase = 2 * np.pi * np.outer(frequencies, rows)
        return np.vstack([np.cos(phase), np.sin(phase)])

    ends = []
    for side, count in ((x, before), (x[:, ::-1], after)):
        near = np.arange(min(edge, x.shape[1]))
        taper = np.hanning(len(near) + 2)[1:-1] ** 0.5
        design = np.vstack([hum(near), np.vander(near / len(near), 3).T]) * taper
        solver = np.linalg.pinv(design, rcond=1e-3) * taper[:, None]
        amplitudes = (side[:, near] - side[:, :1]) @ solver[:, : 2 * len(frequencies)]
        rows, mirror = (values[:count] for values in mirrored(x.shape[1], count, 0))
        ends.append(side[:, mirror] + amplitudes @ (hum(rows) - hum(mirror)))
    return [ends[0], ends[1][:, ::-1]]


def find_hum(lines: Sequence[Line], x: np.ndarray, first: int, sfreq: float) -> Iterator[Patch]:
    """Yield the hum in ``x``, channel × time, a few seconds at a time. Each may be subtracted at once."""
    frames, rows = frames_for(sfreq), x.shape[1]
    before, after = frames.padding(first, rows)
    frequencies = np.array([line.frequency for line in lines]) / sfreq
    head, tail = _ends(x, frequencies, before, after, round(EDGE_SECONDS * sfreq))
    around = [bins_around(line.nominal, sfreq) for line in lines]
    wanted = np.concatenate([bins for bins, _ in around])
    count = (before + rows + after) // frames.hop - 2
    spectra = np.empty((len(x), count, len(wanted)), complex)
    for group in channel_groups(x):
        spectra[group] = frames.spectra(frames.split(np.hstack([head[group], x[group], tail[group]])))[
            ..., wanted
        ]
    parts = np.split(spectra, np.cumsum([len(bins) for bins, _ in around])[:-1], axis=2)
    hums = [line.hum(part, distance) for line, part, (_, distance) in zip(lines, parts, around, strict=True)]
    changed = np.concatenate([bins[np.abs(distance) <= BAND] for bins, distance in around])
    hum = np.ascontiguousarray(np.concatenate(hums, axis=2)).view(np.float64)
    # Each hop is the sum of the last third of one frame, the middle of the next and the start of a third.
    thirds = np.vstack(np.hsplit(_waves(frames.length, tuple(changed.tolist())), 3))
    step = max(PATCH_VALUES // (len(x) * frames.hop), 1)
    for frame in range(0, count - 2, step):
        some = hum[:, frame : frame + step + 2]
        stacked = np.concatenate([some[:, 2:], some[:, 1:-1], some[:, :-2]], axis=2)
        waves = stacked.reshape(-1, len(thirds)) @ thirds
        yield Patch((frame + 2) * frames.hop - before, waves.reshape(len(x), -1))
