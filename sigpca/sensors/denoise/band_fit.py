"""Fit a band filter: the noise, the signal's subspace, and the bands with the least estimated error."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...base.threads import parallel
from ...core.stft import analyse, band_covariances, band_samples, mirrored
from .band_filter import BandFilter
from .noise_levels import measure_noise, wide_bands
from .shrinkage import alignment, noise_reach, optimal_gains, shrinkage_risk
from .transients import Guard

# Shorter frames than this resolve no frequencies. The longest is bounded by the memory that margins take.
SHORTEST_FRAME = 8
LONGEST_FRAME = 2048
FRAME_VALUES = 2**15
# What a split, or complex loads, must save per dimension, in noise variances: offsets picking the lucky one.
PENALTY = 0.5
# At most this many covariance entries in the narrowest bands together.
LEAF_VALUES = 2**18
# A component is bursty if its power varies this many times more than a steady Gaussian signal's would.
BURSTY = 2.0
# The energy kept of simulated pure noise stays under this many times the logarithm of the rows, in up to ten
# channels, and in proportion in more.
CHANCE_ENERGY = 25


class Band(NamedTuple):
    stop: int
    loads: np.ndarray
    powers: np.ndarray
    gains: np.ndarray


def longest_frame(width: int) -> int:
    """Return the longest frame for this many channels."""
    return int(np.clip(_power_of_two(FRAME_VALUES / width), 64, LONGEST_FRAME))


def _power_of_two(limit: float) -> int:
    return 1 << max(int(limit), 1).bit_length() - 1


def _subspace(
    covariances: np.ndarray, samples: np.ndarray, most: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the directions that the bands' components share or hold beyond doubt, and the trust in each.

    Each component is scaled so that its error is like unit noise, which gives their matrix a known edge.
    """
    width = covariances.shape[1]
    values, vectors = np.linalg.eigh(covariances)
    quality = alignment(values, width / samples[:, None]) * (values > noise_reach(width, samples[:, None]))
    # A bound keeps a noise-free component from drowning the others in rounding error.
    weights = np.sqrt(width * (1 + np.minimum(quality, 1e9)))
    components = (vectors * weights[:, None]).transpose(0, 2, 1)[quality > 0]
    values, vectors = np.linalg.eigh(components.T @ components)
    count = max(len(components), 1)
    quality = alignment(values / count, width / count)
    clear = np.flatnonzero(quality > 0)[::-1][:most]
    return np.ascontiguousarray(vectors[:, clear]), 1 - (1 - len(clear) / width) / (1 + quality[clear])


def _whole_bands(covariances: np.ndarray, edges: np.ndarray, frames: int) -> list[tuple[float, list[Band]]]:
    """Return each band's estimated error and its components, real or complex, if it is left unsplit."""
    width, widths = covariances.shape[1], np.diff(edges)
    samples = band_samples(widths, frames)
    options = []
    for matrices, parts in ((covariances.real, 2), (covariances, 1)):
        values, vectors = np.linalg.eigh(matrices)
        risks = shrinkage_risk(values, parts * samples) * frames * widths / (parts * samples)
        gains = optimal_gains(values, width / (parts * samples[:, None]))
        options.append((risks + PENALTY * width * (3 - parts), vectors, values, gains))
    best = [options[choice] for choice in (options[1][0] < options[0][0]).astype(int)]
    return [
        (risks[i], [Band(edges[i + 1], *(part[i][..., ::-1] for part in parts))])
        for i, (risks, *parts) in enumerate(best)
    ]


def _best_bands(spectra: np.ndarray) -> list[Band]:
    """Merge neighbouring bands, from the narrowest up, wherever that lowers the estimated error."""
    bins, frames, width = spectra.shape
    leaves = _power_of_two(min(bins - 1, bins * frames / width, max(LEAF_VALUES / width**2, 8)))
    edges = np.r_[np.arange(0, bins - 1, (bins - 1) // leaves), bins]
    sums = band_covariances(spectra, edges) * np.diff(edges)[:, None, None]
    best: list[tuple[float, list[Band]]] = []
    while len(best) != 1:
        whole = _whole_bands(sums / np.diff(edges)[:, None, None], edges, frames)
        split = [(a[0] + b[0], a[1] + b[1]) for a, b in zip(best[::2], best[1::2], strict=True)]
        best = [min(pair, key=lambda option: option[0]) for pair in zip(whole, split or whole, strict=True)]
        sums, edges = sums[:-1:2] + sums[1::2], edges[::2]
    return best[0][1]


def _burstiness(model: BandFilter, spectra: np.ndarray) -> np.ndarray:
    """Return the share of the variance of each component's power over time that is not chance."""
    spread = model.activity(model.scores(spectra)).var(axis=0)
    # Neighbouring bins are correlated, which raises the variance of a steady signal's power by half.
    chance = 1.5 / model.evidence
    return np.where(spread > BURSTY * chance, 1 - chance / np.maximum(spread, chance), 0)


def _spectra(piece: np.ndarray, length: int) -> np.ndarray:
    """Analyse a piece. Mirroring its ends wins back the rows that the window fades out."""
    extra = (round(2 * len(piece) / length) + 1) * length // 2 - len(piece)
    return analyse(mirrored(piece, -(extra // 2), len(piece) + extra - extra // 2), length)


def all_spectra(pieces: list[np.ndarray], length: int) -> np.ndarray:
    """Return the frames of all the pieces that are long enough to hold one."""
    long = [piece for piece in pieces if len(piece) >= length]
    parts = list(parallel(lambda piece: _spectra(piece, length), long))
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def frame_length(pieces: list[np.ndarray]) -> int:
    """Return the rows in a frame for these pieces."""
    sizes = np.sort([len(piece) for piece in pieces])
    rows, typical = sizes.sum(), sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
    longest = min(_power_of_two(min(typical / 2, rows / 6)), longest_frame(pieces[0].shape[1]))
    # Resolution in time and in frequency grow together.
    return min(_power_of_two(4.4 * rows**0.5), longest)


def within_chance(power: float, rows: int, width: int) -> bool:
    """Say whether a signal of this power may be chance. Nothing then shows that the rest is noise."""
    return rows * power < CHANCE_ENERGY * np.log(rows) * max(width / 10, 1)


def _fit(
    pieces: list[np.ndarray], length: int, observed: np.ndarray, most: int | None
) -> tuple[np.ndarray, BandFilter]:
    spectra = all_spectra(pieces, length)
    frames, edges = spectra.shape[1], wide_bands(spectra, 16 if len(observed) <= 128 else 8)
    covariances = band_covariances(spectra, edges, real=True)
    estimate = measure_noise(pieces, spectra, covariances, edges)
    noise, colour = np.sqrt(estimate.variances / observed), np.sqrt(estimate.ceiling)
    if estimate.coloured:
        spectra /= colour[:, None, None]
        covariances = band_covariances(spectra, edges, real=True)
    subspace, trust = _subspace(
        covariances / np.outer(noise, noise), 2 * band_samples(np.diff(edges), frames), most
    )
    bands = [Band(len(colour), np.empty((0, 0)), np.empty(0), np.empty(0))]
    if subspace.size:
        spectra = (spectra.reshape(-1, len(noise)) @ (subspace / noise[:, None])).reshape(
            len(colour), frames, -1
        )
        bands = _best_bands(spectra)
    stops, loads, powers, gains = map(np.array, zip(*bands, strict=True))
    count = np.count_nonzero(gains, axis=1).max()
    parts = [np.ascontiguousarray(part[..., :count]) for part in (loads, powers, gains)]
    model = BandFilter(
        colour, subspace, trust, np.r_[0, stops], parts[0], parts[1], parts[2], np.zeros(count), Guard()
    )
    return noise, replace(model, burstiness=_burstiness(model, spectra)) if count else model


def fit_bands(
    pieces: list[np.ndarray], observed: np.ndarray, most: int | None
) -> tuple[np.ndarray, BandFilter] | None:
    """Return each channel's noise and the filter, for unbroken, centred pieces of a recording.

    Return None if they are too short to have a spectrum, or show no signal to tell the noise by.
    ``observed`` is the share of each channel's cells that were not filled in, and so hold noise.
    ``most`` bounds the number of components.
    """
    length = frame_length(pieces)
    if length < SHORTEST_FRAME:
        return None
    noise, model = _fit(pieces, length, observed, most)
    kept = np.diff(model.edges) @ (model.gains**2 * model.powers).sum(axis=1) / len(model.colour)
    if within_chance(kept, sum(map(len, pieces)), len(observed)):
        return None
    return noise, model
