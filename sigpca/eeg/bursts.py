"""Bursts of muscle and movement: PCA of short frames after whitening by the quiet ones, band by band."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..core.spans import Span
from ..core.whiten import whitener
from .frames import (
    Frames,
    Patch,
    channel_groups,
    flattened,
    inner_spectra,
    mirrored,
    power,
    smoothed,
    steadied,
    widened,
)

FRAME_SECONDS = 1.5
# The edges between the bands, in Hz. Movement shows in the first and muscle in the last. The middle one
# holds alpha and spindles, which rise a hundredfold by themselves, so it never starts a removal.
EDGES = (6.5, 18)
RHYTHMS = 1
# A frame is a burst where a channel has this many times its usual amplitude in a band. Clean EEG reaches 3.
LOUD = 4
# Frames under this many times the usual amplitude on every channel describe the brain.
QUIET = 2.5
# A component is part of a burst at this many times the variance of the largest one in a usual frame.
STANDS_OUT = 4
# A bin of a burst's score is subtracted to the extent that its power passes this many times the usual.
BIN_NOISE = 2
# With more than this share of a band's dimensions removed, too little of the brain is left.
MOST_REMOVED = 0.5


def frames_for(sfreq: float) -> Frames:
    return Frames(round(FRAME_SECONDS * sfreq / 2), 2)


def _slices(sfreq: float) -> list[slice]:
    length = frames_for(sfreq).length
    edges = [
        0,
        *(round(edge * length / sfreq + 0.5) for edge in EDGES if edge < 0.45 * sfreq),
        length // 2 + 1,
    ]
    return [slice(*pair) for pair in pairwise(edges)]


def _band_powers(spectra: np.ndarray, slices: Sequence[slice]) -> np.ndarray:
    """Return band × channel × frame."""
    parts = (spectra[..., bins].view(np.float64) for bins in slices)
    return np.array([np.einsum("cfb,cfb->cf", part, part) for part in parts])


@dataclass(frozen=True, eq=False)
class Band:
    """What quiet EEG is like in one band."""

    #: Each channel's usual power in a frame.
    usual: np.ndarray
    #: Each bin's usual amplitude, and the channel × channel covariance after dividing by it.
    shape: np.ndarray
    covariance: np.ndarray
    #: The whitened variance above which a component is an artifact.
    limit: float

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        return whitener(self.covariance)

    def whiten(self, spectrum: np.ndarray) -> np.ndarray:
        return self.axes[0].T @ flattened(spectrum / self.shape)

    def standing_out(self, white: np.ndarray) -> np.ndarray:
        """Return the directions, as whitened orthonormal columns, in which a frame is far from quiet."""
        wide = white.shape[1] >= len(white)
        values, vectors = np.linalg.eigh(white @ white.T if wide else white.T @ white)
        large = values > self.limit * white.shape[1]
        return vectors[:, large] if wide else white @ vectors[:, large] / np.sqrt(values[large])

    def along(self, white: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return the frame's spectrum in these directions, less the bins where it is no more than usual."""
        scores = (directions.T @ white).view(complex)
        excess = np.maximum(smoothed(power(scores), 1) / (2 * BIN_NOISE), 1)
        return (self.axes[1] @ directions @ flattened(scores * (1 - 1 / excess))).view(complex) * self.shape


@dataclass(frozen=True, eq=False)
class Bursts:
    bands: tuple[Band, ...]

    def keep(self, channels: np.ndarray) -> Bursts:
        both = np.ix_(channels, channels)
        return Bursts(
            tuple(replace(b, usual=b.usual[channels], covariance=b.covariance[both]) for b in self.bands)
        )

    def find(self, x: np.ndarray, first: int, sfreq: float) -> tuple[list[Patch], dict[str, list[Span]]]:
        """Return the bursts in ``x``, channel × time without drift, and the rows of each kind."""
        frames, slices = frames_for(sfreq), _slices(sfreq)
        before, after = frames.padding(first, x.shape[1])
        mirror = mirrored(x.shape[1], before, after)[1]
        head, tail = x[:, mirror[:before]], x[:, mirror[-after:]]
        powers = [
            _band_powers(
                frames.spectra(frames.split(np.hstack([head[group], x[group], tail[group]]))), slices
            )
            for group in channel_groups(x)
        ]
        usual = np.array([band.usual for band in self.bands])[:, :, None]
        loud = (np.concatenate(powers, axis=1) > LOUD**2 * usual).any(axis=1)
        loud[RHYTHMS] = False
        # The frames on either side hold a burst's faded ends.
        searched = np.array([widened(mask, 1) for mask in loud])
        patches: list[Patch] = []
        spans: dict[str, list[Span]] = {}
        for frame in np.flatnonzero(searched.any(axis=0)):
            start = frame * frames.hop - before
            spectrum = frames.spectra(x[:, mirror[start + before :][: frames.length]])
            artifact, shares = self._in_frame(spectrum, slices, searched[:, frame])
            if shares.any():
                patches.append(Patch(start, frames.waves(artifact)))
                found = shares * loud[:, frame]
                kinds = {
                    "movement": found[0] > 0,
                    "muscle": found[RHYTHMS + 1 :].any(),
                    "BAD_burst": found.max() > MOST_REMOVED,
                }
                middle = (start + frames.hop // 2, start + frames.hop // 2 + frames.hop)
                for kind in filter(kinds.get, kinds):
                    spans.setdefault(kind, []).append(middle)
        return patches, spans

    def _in_frame(
        self, spectrum: np.ndarray, slices: Sequence[slice], searched: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the artifact's spectrum, and the share of each band's dimensions that it was found in."""
        whites = [band.whiten(spectrum[:, bins]) for band, bins in zip(self.bands, slices, strict=True)]
        found = {i: self.bands[i].standing_out(whites[i]) for i in np.flatnonzero(searched)}
        loads = np.hstack([self.bands[i].axes[1] @ directions for i, directions in found.items()])
        artifact, shares = np.zeros_like(spectrum), np.zeros(len(slices))
        for i, (band, white) in enumerate(zip(self.bands, whites, strict=True)):
            directions = found.get(i, loads[:, :0])
            shares[i] = directions.shape[1] / min(white.shape)
            if not shares[i] and loads.size:
                # A burst spills into the other bands with the same scalp maps.
                basis = np.linalg.qr(band.axes[0].T @ loads)[0]
                directions = basis @ np.linalg.svd(basis.T @ white, full_matrices=False)[0]
            if directions.size:
                artifact[:, slices[i]] = band.along(white, directions)
        return artifact, shares


def _fit_band(spectra: np.ndarray, usual: np.ndarray, quiet: np.ndarray) -> Band:
    """Describe the quiet frames among channel × frame × bin spectra."""
    spectra = spectra[:, quiet]
    shape = np.sqrt(np.tensordot(1 / usual, power(spectra).mean(axis=1), 1))
    # The bins that a filter has emptied hold only leakage, which must not count as much as the others.
    shape = np.maximum(shape / shape.max(), 0.03)
    values = flattened(spectra / shape)
    band = Band(usual, shape, steadied(values @ values.T / values.shape[1], values.shape[1] / 2), 0.0)
    whites = [
        band.whiten(spectra[:, frame]) for frame in np.unique(np.linspace(0, quiet.sum() - 1, 12).astype(int))
    ]
    grams = [white @ white.T if white.shape[1] >= len(white) else white.T @ white for white in whites]
    largest = np.median(np.linalg.eigvalsh(grams)[:, -1]) / whites[0].shape[1]
    return replace(band, limit=STANDS_OUT * max(largest, 1))


def fit_bursts(pieces: Sequence[np.ndarray], sfreq: float) -> Bursts:
    """Describe the quiet frames of these pieces of EEG without drift."""
    frames, slices = frames_for(sfreq), _slices(sfreq)
    spectra = np.concatenate([inner_spectra(piece, frames, frames.length) for piece in pieces], axis=1)
    powers = _band_powers(spectra, slices)
    usual = np.median(powers, axis=2)
    # A channel beside the reference is small, and a change that is large for it may still be slight.
    usual = np.maximum(usual, np.median(usual, axis=1, keepdims=True) / 2)
    usual = np.maximum(usual, 1e-6 * usual.max())
    loudness = np.delete(powers / usual[:, :, None], RHYTHMS, axis=0).max(axis=(0, 1))
    quiet = loudness <= max(QUIET**2, np.quantile(loudness, 0.4))
    return Bursts(
        tuple(_fit_band(spectra[..., bins], level, quiet) for bins, level in zip(slices, usual, strict=True))
    )
