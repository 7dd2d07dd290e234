"""Find the cycles: peaks of the channels' summed spectrum that red noise would not make.

Red noise of any kind has a spectrum that falls with frequency, so the frequencies just below a peak bound it.
A peak must stand above those, and above the ones on its other side, by an F test.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..stft import analyse

#: The chance that noise alone shows any cycle.
FALSE_ALARMS = 0.05
#: A cycle has at least this many times the noise's power, however long the recording.
LEAST_RATIO = 2
# A cycle has at least this share of the variance. Rounding and slight distortion make lines below it.
LEAST_SHARE = 3e-4
# The taper spreads a line over this many bins on each side.
SKIRT = 2
# Under this bin, too few lie below a peak to bound the noise. A random walk's slope bounds it there.
FEW_BINS = 16
# The noise's level is a mean of bins that are capped at this quantile, and is worth this share of them.
# From 0.75 on, cycles within an octave of each other start to hide one another.
UNCAPPED = 0.65
# A line is this many times the bins around it, which one in a billion bins of a hump is by chance.
LINE = 30
# Two peaks are two cycles if the power between them falls to this share of the lower, or to the noise.
VALLEY = 0.1


@dataclass(frozen=True)
class Peak:
    """A cycle's place in the spectrum, in cycles per row."""

    frequency: float
    low: float
    high: float
    #: Its share of the variance that a straight line leaves, and its power over the noise's.
    share: float
    ratio: float


class _Band(NamedTuple):
    """Some bins whose mean power, their height, has passed the test."""

    low: int
    high: int
    height: float
    is_line: bool = False


class _Level(NamedTuple):
    """Estimates of the noise's mean power, and the independent samples behind each."""

    power: np.ndarray
    samples: np.ndarray

    def at(self, places: np.ndarray) -> _Level:
        return _Level(self.power[places], self.samples[places])

    def chance(self, height: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return the chance that this noise reaches a mean of so many samples that is this high."""
        from scipy.special import fdtrc

        ratio = height / np.maximum(self.power, 1e-30 * height)
        chance, high = np.ones(len(ratio)), ratio > LEAST_RATIO
        chance[high] = fdtrc(2 * samples[high], 2 * self.samples[high], ratio[high])
        return chance


class _Spectrum:
    """The summed periodogram of some frames, and the noise's level on each side of any band."""

    def __init__(self, spectra: np.ndarray) -> None:
        parts = spectra.view(float)
        each = np.einsum("ijk,ijk->ij", parts, parts)
        self.power, self.frames = each.mean(axis=1), spectra.shape[1]
        self.bins = np.arange(len(self.power))
        # The levels change slowly, so they are measured at bins about 8% apart.
        count = 13 * int(np.log(len(self.power)) + 1)
        self.edges = edges = np.unique(np.geomspace(1, len(self.power), count).astype(int))
        # Bins a skirt apart are independent, so their overlap is one over the independent channels.
        overlap = np.abs(np.vecdot(spectra[:-SKIRT], spectra[SKIRT:])) ** 2
        overlap = (overlap / np.maximum(each[:-SKIRT] * each[SKIRT:], np.finfo(float).tiny)).mean(axis=1)
        self.overlaps, self.width = np.append(0, np.cumsum(overlap)), spectra.shape[2]
        self.channels = self._channels(edges // 2, 2 * edges + FEW_BINS)
        self.below = self._level(self.power, np.maximum(edges // 2 - 1, 1), edges - 1)
        self.above = self._level(self.power, edges + SKIRT, 2 * edges + FEW_BINS)
        #: Three octaves bound the noise less closely than one, but more surely where it is nearly level.
        self.all_below = self._level(self.power, np.maximum(edges // 8, 1), edges - 1)
        #: As ``above``, but of the power times the squared bin, which is level for a random walk.
        self.walk = self._level(self.power * self.bins**2, edges + SKIRT, 3 * edges + FEW_BINS)
        sides = np.maximum(self.below.power, self.above.power)[self.edge(self.bins)]
        self.noise = np.maximum(sides, 1e-16 * self.power.max())

    def _channels(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return the number of independent channels in each of these stretches of bins."""
        stops = np.clip(stops, 1, len(self.overlaps) - 1)
        starts = np.minimum(starts, stops - 1)
        overlap = (self.overlaps[stops] - self.overlaps[starts]) / (stops - starts)
        # Halved, as unequal channels give a longer tail than so many equal ones.
        return np.maximum(0.5 / np.maximum(overlap, 1 / self.width), 1)

    def _level(self, power: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> _Level:
        """Estimate the noise from some bins for each edge, by a mean that other cycles hardly move."""
        from scipy.special import gammainc, gammaincinv

        parts = [power[start:stop] for start, stop in zip(starts, stops, strict=True)]
        means = np.array([_winsorised_mean(part) for part in parts])
        channels, counts = self._channels(starts, stops), np.maximum([len(part) for part in parts], 1)
        # The power of noise has a gamma distribution. This is the share of its mean that is left.
        shape = self.samples(1, channels)
        cap = gammaincinv(shape, UNCAPPED)
        left = gammainc(shape + 1, cap) + (1 - UNCAPPED) * cap / shape
        return _Level(means / left, UNCAPPED * self.samples(counts, channels))

    def samples(self, widths: np.ndarray | int, channels: np.ndarray) -> np.ndarray:
        """Return the independent samples in bands this wide, of so many independent channels."""
        # Under the sine window, a bin shares a quarter of its power with the next, and with the next frame's.
        shared = (1 - 1 / np.asarray(widths)) / 2 + (1 - 1 / self.frames) / 2
        return widths * self.frames * channels / (1 + shared)

    def edge(self, bins: np.ndarray) -> np.ndarray:
        """Return the last edge at or below each bin."""
        return np.maximum(np.searchsorted(self.edges, bins, "right") - 1, 0)

    def chance(self, centres: np.ndarray, width: int, heights: np.ndarray) -> np.ndarray:
        """Return the chance that noise makes each of these bands as high as it is."""
        low, high = centres - width // 2, centres + width // 2
        samples = self.samples(width, self.channels[self.edge(low)])

        def side(level: _Level, bins: np.ndarray) -> np.ndarray:
            return level.at(self.edge(bins)).chance(heights, samples)

        below = 2 * np.minimum(side(self.below, low), side(self.all_below, low))
        above = side(self.above, high)
        # For a hump, the bins further off are tried too.
        broad = _broad(width, centres)
        further = [side(self.below, bins) for bins in _octaves_under(low)]
        below = np.where(broad, (len(further) + 1) * np.min([below, *further], axis=0), below)
        above = np.where(broad, 2 * np.minimum(side(self.above, high * 3 // 2), above), above)
        # Nor is it a hump if the spectrum ends before it falls, as that of differenced noise does.
        above[broad & (high * 3 // 2 >= len(self.power))] = 1
        walk = self.walk.at(self.edge(high))
        steepest = _Level(walk.power / centres**2, walk.samples).chance(heights, samples)
        slow = (centres < FEW_BINS) & (below < FALSE_ALARMS)
        return np.minimum(np.maximum(below, above), np.where(slow, steepest, 1))


def find_peaks(pieces: list[np.ndarray], length: int, expected: Sequence[float] = ()) -> list[Peak]:
    """Return the cycles of these unbroken pieces, in rising frequency, from frames of an even ``length``.

    ``expected`` are frequencies named beforehand, whose test needs no allowance for searching.
    """
    if length < FEW_BINS:
        return []
    spectra = [analyse(_detrended(piece), length) for piece in pieces if len(piece) >= length]
    spectrum = _Spectrum(np.ascontiguousarray(spectra[0] if len(spectra) == 1 else np.hstack(spectra)))
    # A straight line leaves only rounding error, which is no measure of what is worth reporting.
    total = max(spectrum.power.sum(), 1e-12 * length * pieces[0].shape[1])
    peaks = []
    bands = _significant(spectrum, LEAST_SHARE * total, np.multiply(expected, length))
    for low, high, height, _ in _joined(bands, spectrum):
        bins = spectrum.bins[max(low - SKIRT, 1) : high + SKIRT + 1]
        noise = spectrum.noise[bins].min()
        if _broad(high - low + 1, (low + high) // 2):
            noise = min(noise, spectrum.below.power[spectrum.edge(_octaves_under(low))].min())
        excess = np.maximum(spectrum.power[bins] - noise, 0)
        centre = bins @ excess / excess.sum()
        edges = min(low, centre) / length, max(high, centre) / length
        peaks.append(Peak(centre / length, *edges, excess.sum() / total, height / noise))
    return sorted(peaks, key=lambda peak: peak.frequency)


def _broad(width: int, centre: np.ndarray | int) -> np.ndarray:
    """Tell whether a band is a hump, whose flanks reach into the bins beside it."""
    return np.greater(4 * width, centre)


def _octaves_under(low: np.ndarray | int) -> np.ndarray:
    """Return the bins one and two octaves lower, as far as some are left below them."""
    return np.maximum([low // 2, low // 4], 3 * SKIRT)


def _middle(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0


def _winsorised_mean(values: np.ndarray) -> float:
    if not len(values):
        return 0.0
    place = int(UNCAPPED * len(values))
    return float(np.minimum(values, np.partition(values, place)[place]).mean())


def _detrended(rows: np.ndarray) -> np.ndarray:
    time = np.linspace(-1, 1, len(rows))
    lines = np.column_stack([np.full(len(rows), len(rows) ** -0.5), time / np.linalg.norm(time)])
    return rows - lines @ (lines.T @ rows)


def _significant(spectrum: _Spectrum, least: float, expected: np.ndarray) -> list[_Band]:
    """Return the bands, from single bins to broad humps, that pass and hold at least this much power."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    power, bins = spectrum.power.copy(), spectrum.bins
    widths = [2**step - 1 for step in range(1, int(np.log2(len(power))))]
    found: list[_Band] = []
    lines: list[int] = []
    for width in widths:
        half, heights = width // 2, uniform_filter1d(power, width, mode="mirror")
        summits = heights == maximum_filter1d(heights, max(width, 2 * SKIRT + 1), mode="mirror")
        large = heights * max(width, SKIRT) > least
        # Only a broad or a slow band can pass without standing above the bins beside it.
        hopeful = (heights > spectrum.noise) | (bins < max(4 * width, FEW_BINS))
        centres = np.flatnonzero(summits & large & hopeful & (bins >= max(1.5 * width, 2 * SKIRT)))
        if not len(centres):
            continue
        # Bonferroni's correction, with a like share for each octave. The widths overlap, and count as two.
        allowed = FALSE_ALARMS * width / centres / np.log(len(power)) / 2
        if width == 1:
            allowed[(np.abs(centres[:, None] - expected) < 1).any(axis=1)] = FALSE_ALARMS / 2
        for centre in centres[spectrum.chance(centres, width, heights[centres]) < allowed].tolist():
            # Level the band with what surrounds it, so that a wider one does not pass on its strength.
            reach = half + SKIRT
            around = _middle(power[max(centre - 3 * reach, 0) : centre + 3 * reach + 1])
            own = slice(max(centre - reach, 0), centre + reach + 1)
            power[own] = np.minimum(power[own], around)
            height, far = float(heights[centre]), max(3 * reach, FEW_BINS)
            is_line = height > LINE * _middle(spectrum.power[max(centre - far, 0) : centre + far + 1])
            # The foot of a line is no hump of its own.
            if not any(abs(line - centre) <= 2 * half for line in lines):
                found.append(_Band(centre - half, centre + half, height, is_line))
            if is_line:
                lines.append(centre)
    return sorted(found)


def _joined(bands: list[_Band], spectrum: _Spectrum) -> list[_Band]:
    """Join the bands that lie on one hump, as a rhythm of uneven pace or strength makes."""
    joined = bands[:1]
    for band in bands[1:]:
        before = joined[-1]
        between = slice(before.high + SKIRT, band.low - SKIRT + 1)
        # A line is no part of the flank of a hump, which would else grow to take in a whole comb of them.
        flank = (
            max(before.high - before.low, band.high - band.low) // 2 * (not (before.is_line or band.is_line))
        )
        if between.stop - between.start > flank:
            valley = VALLEY * min(before.height, band.height), LEAST_RATIO * spectrum.noise[between].min()
            if _middle(spectrum.power[between]) < max(valley):
                joined.append(band)
                continue
        joined[-1] = _Band(before.low, max(before.high, band.high), max(before.height, band.height))
    # A hump's flanks grow with it, and may now reach what came before.
    return joined if len(joined) == len(bands) else _joined(joined, spectrum)
