"""Find out whether the channels are a dense array, and if so fit the filter by patches."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.spread import robust_spread
from ...core.stft import analyse
from ...core.whiten import ROUNDING
from .band_filter import BandFilter
from .noise_levels import median_error
from .patches import PatchFilter
from .trials import by_bands, noise_probes, resampled, trial, trial_pieces

#: The rows and channels of a patch, for events that are brief or curved, and for long trains of waves.
SHAPES = ((32, 16), (128, 32))
# The pilot keeps a coefficient from this many standard deviations, which noise passes once in 1,000.
PILOT_THRESHOLD = 2.6
# Channels whose sizes differ by more than this factor do not measure one field.
ALIKE = 1000


def _rough_noise(pieces: list[np.ndarray], colour: np.ndarray) -> np.ndarray:
    """Estimate each channel's noise from second differences over both time and channels."""
    bends = np.concatenate([np.diff(np.diff(piece, 2, axis=0), 2, axis=1) for piece in pieces])
    # Across channels, the variance grows by 1 + 4 + 1; in time, by this response to the noise's colour.
    response = (colour * (2 * np.sin(np.linspace(0, np.pi / 2, len(colour)))) ** 2) ** 2
    return np.pad(robust_spread(bends) / np.sqrt(3 * (response[1:] + response[:-1]).mean()), 1, "edge")


def pooled(values: np.ndarray, errors: np.ndarray, span: int) -> np.ndarray:
    """Give each channel its neighbours' median, unless its own value is over three ``errors`` from that."""
    near = np.lib.stride_tricks.sliding_window_view(np.pad(values, span // 2, "symmetric"), span + 1)
    usual = np.median(near, axis=1)
    return np.where(np.abs(values - usual) > 3 * errors, values, usual)


def _pooled_noise(noise: np.ndarray, rows: int, span: int) -> np.ndarray:
    # The data's own size is near 1, and the filter divides by the noise.
    logs = np.log(np.maximum(noise, ROUNDING**0.5))
    return np.exp(pooled(logs, np.array(median_error(rows)), span))


def _neighbourly(pieces: list[np.ndarray]) -> np.ndarray:
    """Return, per channel, how much more coherent it is with the next channel than with a distant one."""
    spectra = np.concatenate([analyse(piece, SHAPES[0][0]) for piece in pieces], axis=1)
    spectra /= np.maximum(np.linalg.norm(spectra, axis=1, keepdims=True), ROUNDING)
    near, far = (
        np.abs((spectra * np.roll(spectra, shift, axis=2).conj()).sum(axis=1)) ** 2
        for shift in (1, spectra.shape[2] // 2)
    )
    return (near - far).mean(axis=0)


def densest(pieces: list[np.ndarray], sizes: np.ndarray, count: int) -> slice | None:
    """Return the ``count`` adjacent channels that are most like a dense array, or None if none are.

    The pieces are of channels over their ``sizes``.
    """
    rows, span = SHAPES[0]
    pieces = [piece for piece in trial_pieces(pieces, 8 * rows) if len(piece) >= rows]
    if len(sizes) < span or not pieces or sizes.max() / ALIKE > sizes.min():
        return None
    groups = np.lib.stride_tricks.sliding_window_view(_neighbourly(pieces), count)
    first = int(groups.mean(axis=1).argmax())
    # Four standard errors: the trial that follows costs more than the rest of the fit.
    return (
        slice(first, first + count) if groups[first].mean() > 4 * groups[first].std() / count**0.5 else None
    )


def _removed(patches: PatchFilter, piece: np.ndarray) -> np.ndarray:
    return patches.removed(piece, slice(0, len(piece)), 0)


def _rough_filter(
    pieces: list[np.ndarray], places: np.ndarray, colour: np.ndarray, shape: tuple[int, int]
) -> PatchFilter:
    colour = resampled(colour, shape[0] // 2 + 1)
    noise = _pooled_noise(_rough_noise(pieces, colour), sum(map(len, pieces)) // 2, shape[1])
    return PatchFilter(places - places[0], noise, colour, shape[1], PILOT_THRESHOLD)


def fit_patches(
    pieces: list[np.ndarray], places: np.ndarray, colour: np.ndarray, shape: tuple[int, int]
) -> PatchFilter:
    """Return the filter for pieces in one unit, with the noise measured on what a first try removes."""
    pieces = trial_pieces(pieces, 8 * SHAPES[0][0])
    first = _rough_filter(pieces, places, colour, shape)
    removed = np.concatenate([_removed(first, piece) for piece in pieces])
    return replace(first, noise=_pooled_noise(robust_spread(removed), len(removed), shape[1]))


def _parameters(bands: BandFilter) -> float:
    """Count the numbers that were fitted to the sample, each of which lets one noise variance through."""
    width, kept = bands.subspace.shape
    parts = 1 + np.abs(bands.loads.imag).any(axis=(1, 2))
    return kept * (width - kept) + parts @ (bands.gains * (kept - bands.gains.sum(axis=1)[:, None])).sum(
        axis=1
    )


def best_shape(
    pieces: list[np.ndarray], places: np.ndarray, noise: np.ndarray, bands: BandFilter
) -> tuple[int, int] | None:
    """Return the shape of patch with the least estimated error, or None if the band filter has less.

    That was fitted to these pieces, which are in one unit, and found this ``noise``.
    """
    rows = sum(map(len, pieces))
    pieces = trial_pieces(pieces, 8 * SHAPES[0][0])
    filters = [_rough_filter(pieces, places, bands.colour, shape) for shape in SHAPES]
    # Either estimate of the noise errs by taking signal for it, so the lower is the better.
    level = min(noise, filters[0].noise, key=lambda levels: float(np.median(levels)))
    probes = [probe * level for probe in noise_probes(pieces, bands.colour)]
    trials = [trial(partial(_removed, patches), pieces, probes) for patches in filters]
    trials.append(trial(lambda piece: by_bands(bands, piece / noise) * noise, pieces, probes))
    errors = [(removed**2).sum() - 2 * of_noise.sum() for removed, of_noise in trials]
    errors[-1] += 2 * _parameters(bands) * np.mean(level**2) * sum(map(len, pieces)) / rows
    return (*SHAPES, None)[int(np.argmin(errors))]
