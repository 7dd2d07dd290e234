"""The quiet EEG of a recording: its spectrum, and its covariance between channels in a few bands.

Spectra are bin × frame × channel, as ``core.stft`` gives them, in the signal's unit per root hertz.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...core import stft
from ...core.mains import steadied
from ...core.whiten import whitener
from .evidence import MUSCLE_HZ, passband_end

# Long enough to hold a blink or a pop, short enough to hold only one.
FRAME_SECONDS = 1.0
# A frame is quiet unless some channel has this many times its usual power. Clean EEG reaches 6.
QUIET = 6


def frame_length(seconds: float, sfreq: float) -> int:
    return 2 * round(seconds * sfreq / 2)


def spectra_of(x: np.ndarray, length: int, sfreq: float, window: np.ndarray | None = None) -> np.ndarray:
    return stft.analyse(x, length, (stft.sine_window(length) if window is None else window) * sfreq**-0.5)


def power(z: np.ndarray) -> np.ndarray:
    return z.real**2 + z.imag**2


def by_frame(spectra: np.ndarray) -> np.ndarray:
    """Return frame × value × channel: the real parts of a frame's bins, and then the imaginary parts."""
    frames = spectra.transpose(1, 0, 2)
    return np.concatenate([frames.real, frames.imag], axis=1)


def covariance_of(spectra: np.ndarray) -> np.ndarray:
    values = by_frame(spectra).reshape(-1, spectra.shape[2])
    return values.T @ values / (spectra.shape[0] * spectra.shape[1])


def grams(white: np.ndarray) -> np.ndarray:
    """Return for each frame the smaller of the two products that have its variances as eigenvalues."""
    turned = white.transpose(0, 2, 1)
    return (turned @ white if white.shape[1] >= white.shape[2] else white @ turned) / (white.shape[1] / 2)


@dataclass(frozen=True, eq=False)
class Band:
    """Quiet EEG in one band, taken to have one covariance at all of its frequencies."""

    #: The first bin, and each bin's usual amplitude from there on.
    start: int
    shape: np.ndarray
    #: Channel × channel, after dividing by the shape.
    covariance: np.ndarray
    #: The whitened variance of a usual frame's largest component.
    largest: float

    @property
    def bins(self) -> slice:
        return slice(self.start, self.start + len(self.shape))

    @cached_property
    def filters(self) -> np.ndarray:
        """Channel × rank: they make quiet EEG white."""
        return whitener(self.covariance)[0]

    def levelled(self, spectra: np.ndarray) -> np.ndarray:
        """Return the band's bins of these spectra, each over its usual amplitude."""
        return spectra[self.bins] * (1 / self.shape[:, None, None])


@dataclass(frozen=True, eq=False)
class Background:
    """Quiet EEG in adjoining bands from 0 Hz up. The last is the muscle's."""

    seconds: float
    bands: tuple[Band, ...]

    def keep(self, channels: np.ndarray) -> Background:
        both = np.ix_(channels, channels)
        return replace(self, bands=tuple(replace(b, covariance=b.covariance[both]) for b in self.bands))

    @cached_property
    def hz(self) -> np.ndarray:
        """The frequencies that the bands cover."""
        return np.arange(self.bands[-1].bins.stop) / self.seconds

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each channel's root mean square."""
        return np.sqrt(2 / self.seconds * self.through(np.eye(len(self.bands[0].covariance))).sum(axis=0))

    def through(self, filters: np.ndarray, bins: int = 0) -> np.ndarray:
        """Return bin × filter: the power that these let through, continued level to that many bins."""
        parts = [np.outer(b.shape**2, (b.covariance @ filters * filters).sum(axis=0)) for b in self.bands]
        return extended(np.vstack(parts), bins or len(self.hz))


def extended(values: np.ndarray, bins: int) -> np.ndarray:
    """Return that many rows, repeating the last if there are too few."""
    return values[np.minimum(np.arange(bins), len(values) - 1)]


def quiet_frames(spectra: np.ndarray, split: int) -> np.ndarray:
    """Tell which frames are quiet, both below and above this bin. At least the quietest 40% are."""
    powers = power(spectra)
    totals = np.array([powers[:split].sum(axis=0), powers[split:].sum(axis=0)])
    usual = np.quantile(totals, 0.4, axis=1, keepdims=True)
    # A channel beside the reference is small, and a change that is large for it may still be slight.
    usual = np.maximum(usual, np.median(usual, axis=2, keepdims=True) / 2)
    loudness = (totals / np.maximum(usual, 1e-9 * usual.max())).max(axis=(0, 2))
    return loudness <= max(QUIET, np.quantile(loudness, 0.4))


def _fit_band(spectra: np.ndarray, start: int) -> Band:
    """Describe the quiet frames of one band."""

    def described(profile: np.ndarray) -> Band:
        # The bins that a filter has emptied hold only leakage, which must not count as much as the others.
        shape = np.maximum(np.sqrt(profile / profile.max()), 0.03)
        covariance = covariance_of(spectra * (1 / shape[:, None, None]))
        return Band(start, shape, steadied(covariance, spectra.shape[0] * spectra.shape[1]), 1.0)

    band = described(np.median(power(spectra).mean(axis=1), axis=1))
    # Alpha fills the channels but only a few directions, so the shape is taken again after whitening.
    some = spectra[:, :: -(spectra.shape[1] // -64)]
    band = described(power(np.tensordot(some, band.filters, 1)).mean(axis=(1, 2)))
    white = by_frame(some[:, ::4] / band.shape[:, None, None]) @ band.filters
    return replace(band, largest=max(float(np.median(np.linalg.eigvalsh(grams(white))[:, -1])), 1.0))


def fit_background(spectra: np.ndarray, quiet: np.ndarray) -> Background:
    """Describe the quiet frames of these spectra, as far up as no low-pass filter has emptied them."""
    split = round(MUSCLE_HZ * FRAME_SECONDS)
    spectra = spectra[:, quiet]
    profile = np.median(power(spectra).mean(axis=1), axis=1)
    end = passband_end(np.arange(len(profile)) / FRAME_SECONDS, profile)
    edges = (0, split, round(end * FRAME_SECONDS) + 1)
    return Background(FRAME_SECONDS, tuple(_fit_band(spectra[a:b], a) for a, b in pairwise(edges)))
