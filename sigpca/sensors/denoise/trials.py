"""Try filters on a sample, and weigh them by Stein's unbiased estimate of the error that each leaves.

The error is the power that a filter removes, less twice what it removes of the noise itself, plus a constant.
The second term is measured by adding a little known noise (Ramani, Blu and Unser, 2008).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import fft

from ...base.spans import spread
from ...base.threads import parallel
from ...recording.subsample import SMALL, subsample_rows
from . import wavelets
from .band_filter import BandFilter
from .wavelets import WaveletFilter

# The added noise, as a share of the data's: small beside it, but enough to cross the filters' thresholds.
NUDGE = 0.2
# A further filter is used if it takes this share off the error (0.1 dB).
WORTHWHILE = 0.025


def trial_pieces(pieces: list[np.ndarray], least_rows: int) -> list[np.ndarray]:
    """Return the part of the sample that filters are tried on, in pieces of about ``least_rows`` or more."""
    rows = subsample_rows(pieces[0].shape[1], SMALL // 8, least_rows)
    starts = np.cumsum([0, *map(len, pieces)])
    spans = spread(list(pairwise(starts.tolist())), rows, max(rows // 4, least_rows))
    which = np.searchsorted(starts, [start for start, _ in spans], "right") - 1
    return [
        pieces[i][start - starts[i] : stop - starts[i]] for i, (start, stop) in zip(which, spans, strict=True)
    ]


def noise_probes(pieces: list[np.ndarray], colour: np.ndarray) -> list[np.ndarray]:
    """Return noise of this colour for each piece, the same at every fit."""
    rng = np.random.default_rng(0)
    probes = [rng.choice([-1.0, 1.0], piece.shape) for piece in pieces]
    if not np.ptp(colour):
        return probes
    spectra = [fft.rfft(probe, axis=0) for probe in probes]
    return [
        fft.irfft(spectrum * resampled(colour, len(spectrum))[:, None], len(probe), axis=0)
        for spectrum, probe in zip(spectra, probes, strict=True)
    ]


def resampled(colour: np.ndarray, bins: int) -> np.ndarray:
    """Return the colour on this many frequency bins."""
    return np.interp(np.linspace(0, 1, bins), np.linspace(0, 1, len(colour)), colour)


def trial(
    remove: Callable[[np.ndarray], np.ndarray], pieces: list[np.ndarray], probes: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return what is removed, with channels last, and per channel how much of the noise itself is."""

    def one(index: int) -> tuple[np.ndarray, np.ndarray]:
        piece, probe = pieces[index], probes[index]
        removed = remove(piece)
        return removed, ((remove(piece + NUDGE * probe) - removed) * probe).sum(axis=-2) / NUDGE

    removed, noise = zip(*parallel(one, range(len(pieces))), strict=True)
    return np.concatenate(removed, axis=-2), np.sum(noise, axis=0)


def by_bands(bands: BandFilter, white: np.ndarray) -> np.ndarray:
    """Return what the band filter removes from a whole stretch."""
    return bands.removed(white, slice(0, len(white)), 0, len(white))


def fit_wavelets(pieces: list[np.ndarray], bands: BandFilter) -> WaveletFilter | None:
    """Return the wavelet filter with each channel's best weight, or None if it gains too little."""
    if np.ptp(bands.colour):
        # Slow noise has steps and swings of its own, and a trial on short pieces cannot see that.
        return None
    depth = min(bands.length.bit_length(), wavelets.MOST_LEVELS)
    full = WaveletFilter(depth, wavelets.PILOT_THRESHOLD, np.ones(len(bands.subspace)))

    def both(white: np.ndarray) -> np.ndarray:
        removed = np.stack([by_bands(bands, white)] * 2)
        full.sharpen(white, removed[1], slice(0, len(white)))
        return removed

    (steady, sharp), (first, second) = trial(both, pieces, noise_probes(pieces, bands.colour))
    change = sharp - steady
    power = np.maximum((change**2).sum(axis=0), np.finfo(float).tiny)
    weights = np.clip(second - first - (steady * change).sum(axis=0), 0, power) / power
    # A Wiener filter's error is the noise that it lets through.
    error = np.maximum(len(change) - first, 0)
    # Where there is no gain, its estimate is a squared z-score. Their sum must be far beyond chance.
    gains = weights**2 * power * (weights**2 * power > WORTHWHILE * error)
    weights *= (gains > 0) & (gains.sum() > 9 + 2 * len(gains))
    return replace(full, weights=weights) if weights.any() else None
