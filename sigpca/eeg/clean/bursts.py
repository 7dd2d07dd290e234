"""Bursts of muscle and movement: PCA of short frames after whitening by the quiet ones, band by band."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...core.whiten import whitener
from .frames import (
    Events,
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
SLOW, RHYTHMS, FAST = range(3)
# A frame is loud where a channel has this many times its usual amplitude in a band. Clean EEG reaches 3.
LOUD = 4
# Frames under this many times the usual amplitude on every channel describe the brain.
QUIET = 2.5
# A component is a burst at this many times the variance of the largest one in a usual frame, if the frame
# is loud. If the frame is neither loud nor quiet it takes the second figure; clean EEG reaches 8.
STANDS_OUT, STANDS_FAR_OUT = 5, 25
# So a frame counts as loud only if its largest component passes this. A weaker one is mostly brain.
BEYOND_BRAIN = 9
# That is not in doubt past this many times the power of a loud frame.
PLAINLY_LOUD = 9
# A burst's bins, and then its moments, are subtracted in so far as they pass this times the usual power.
NOISE_ROOM = 3
ENVELOPE_SECONDS = 0.1
# With more than this share of a band's dimensions removed, too little of the brain is left.
MOST_REMOVED = 0.5
# Taking out hum makes a burst ring, with the hum's scalp maps, this far from a line in Hz.
MAINS_REACH = 2.5
# A covariance needs no more bins of each frame than this.
MOST_BINS = 128


def frames_for(sfreq: float) -> Frames:
    return Frames(round(FRAME_SECONDS * sfreq / 2), 2)


def _slices(sfreq: float) -> list[slice]:
    length = frames_for(sfreq).length
    edges = [0, *(round(edge * length / sfreq + 0.5) for edge in EDGES), length // 2 + 1]
    return [slice(*pair) for pair in pairwise(edges)]


def _band_powers(spectra: np.ndarray, slices: Sequence[slice]) -> np.ndarray:
    """Return band × channel × frame."""
    parts = (spectra[..., bins].view(np.float64) for bins in slices)
    return np.array([np.einsum("cfb,cfb->cf", part, part) for part in parts])


def _gram(white: np.ndarray) -> np.ndarray:
    """Return the smaller of the two products that share a frame's variances as eigenvalues."""
    return (white @ white.T if white.shape[1] >= len(white) else white.T @ white) / white.shape[1]


@dataclass(frozen=True, eq=False)
class Band:
    """What quiet EEG is like in one band."""

    #: For each channel, the power that makes a frame loud.
    loud: np.ndarray
    #: Each bin's usual amplitude, and the channel × channel covariance after dividing by it.
    shape: np.ndarray
    covariance: np.ndarray
    #: The whitened variance of a usual frame's largest component.
    largest: float

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        return whitener(self.covariance)

    def whiten(self, spectrum: np.ndarray) -> np.ndarray:
        return self.axes[0].T @ flattened(spectrum / self.shape)

    def standing_out(self, white: np.ndarray, ratio: float) -> np.ndarray:
        """Return the whitened directions, as columns, with ``ratio`` times the usual largest variance."""
        gram, limit = _gram(white), ratio * self.largest
        if np.linalg.norm(gram) < limit:
            return white[:, :0]
        values, vectors = np.linalg.eigh(gram)
        vectors = vectors[:, values > limit]
        vectors = vectors if white.shape[1] >= len(white) else white @ vectors
        return vectors / np.linalg.norm(vectors, axis=0)

    def along(self, white: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the frame's unusual bins in these directions, and the brain's power among them."""
        scores, loads = (directions.T @ white).view(complex), self.axes[1] @ directions
        gains = 1 - 1 / np.maximum(smoothed(power(scores), 1) / (2 * NOISE_ROOM), 1)
        brain = 2 * (loads**2).sum(axis=0) @ gains**2 @ self.shape**2
        return (loads @ flattened(scores * gains)).view(complex) * self.shape, brain


@dataclass(frozen=True, eq=False)
class Bursts:
    bands: tuple[Band, ...]

    def keep(self, channels: np.ndarray) -> Bursts:
        both = np.ix_(channels, channels)
        return Bursts(
            tuple(replace(b, loud=b.loud[channels], covariance=b.covariance[both]) for b in self.bands)
        )

    def find(
        self, x: np.ndarray, first: int, sfreq: float, mains: Sequence[float]
    ) -> Iterator[tuple[Patch, Events]]:
        """Yield the bursts of ``x``, channel × time without drift or these lines, frame by frame."""
        frames, slices = frames_for(sfreq), _slices(sfreq)
        before, after = frames.padding(first, x.shape[1])
        mirror = mirrored(x.shape[1], before, after)[1]
        loudness = self._loudness(x, mirror, before, sfreq)

        def spectrum_of(frame: int) -> np.ndarray:
            return frames.spectra(x[:, mirror[frame * frames.hop :][: frames.length]])

        loud = loudness > 1
        for i, frame in np.argwhere(loud & (loudness < PLAINLY_LOUD)).tolist():
            white = self.bands[i].whiten(spectrum_of(frame)[:, slices[i]])
            loud[i, frame] = self.bands[i].standing_out(white, BEYOND_BRAIN).size > 0
        # The frames on either side of a loud one hold a burst's faded ends.
        near = np.array([widened(band, 1) for band in loud])
        ratios = np.select([near, loudness > (QUIET / LOUD) ** 2], [STANDS_OUT, STANDS_FAR_OUT])
        hz = np.fft.rfftfreq(frames.length, 1 / sfreq)[slices[FAST]]
        ringing = (np.abs(hz[:, None] - np.array(mains)) < MAINS_REACH).any(axis=1)

        for frame in np.flatnonzero(ratios.any(axis=0)).tolist():
            start, spectrum = frame * frames.hop - before, spectrum_of(frame)
            artifact, brain, shares = self._in_frame(spectrum, slices, ratios[:, frame])
            waves = _while_it_lasts(artifact, brain, frames, sfreq) if shares.any() else 0
            if near[FAST, frame] and ringing.any():
                white = self.bands[FAST].whiten((spectrum - artifact)[:, slices[FAST]])
                artifact[:] = 0
                artifact[:, slices[FAST]] = self.bands[FAST].along(white, np.eye(len(white)))[0] * ringing
                waves = waves + frames.waves(artifact)
            if np.any(waves):
                shares *= loudness[:, frame] > (QUIET / LOUD) ** 2
                kinds = {
                    "movement": shares[SLOW],
                    "muscle": shares[FAST],
                    "BAD_burst": shares.max() > MOST_REMOVED,
                }
                middle = (start + frames.hop // 2, start + frames.hop // 2 + frames.hop)
                yield (
                    Patch(start, np.asarray(waves)),
                    {kind: [middle] for kind, found in kinds.items() if found},
                )

    def _loudness(self, x: np.ndarray, mirror: np.ndarray, before: int, sfreq: float) -> np.ndarray:
        """Return band × frame: the largest power of any channel, where 1 is loud."""
        frames, slices, rows = frames_for(sfreq), _slices(sfreq), x.shape[1]
        head, tail = x[:, mirror[:before]], x[:, mirror[before + rows :]]
        padded = (np.hstack([head[group], x[group], tail[group]]) for group in channel_groups(x))
        powers = np.hstack([_band_powers(frames.spectra(frames.split(part)), slices) for part in padded])
        loudness = (powers / np.array([band.loud for band in self.bands])[:, :, None]).max(axis=1)
        loudness[RHYTHMS] = 0
        # The mirror must not count a deflection at the end twice.
        real = np.pad(np.ones((1, rows)), ((0, 0), (before, tail.shape[1])))
        return loudness * (frames.split(real)[0] @ frames.window**2 / frames.hop)

    def _in_frame(
        self, spectrum: np.ndarray, slices: Sequence[slice], ratios: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the artifact's spectrum, the brain's power in it, and each band's share of dimensions."""
        whites = [band.whiten(spectrum[:, bins]) for band, bins in zip(self.bands, slices, strict=True)]
        found = {i: self.bands[i].standing_out(whites[i], ratio) for i, ratio in enumerate(ratios) if ratio}
        loads = np.hstack([self.bands[i].axes[1] @ directions for i, directions in found.items()])
        artifact, brain, shares = np.zeros_like(spectrum), 0.0, np.zeros(len(slices))
        for i, (band, white) in enumerate(zip(self.bands, whites, strict=True) if loads.size else ()):
            directions = found.get(i, loads[:, :0])
            shares[i] = directions.shape[1] / min(white.shape)
            if not shares[i]:
                # A burst spills into the other bands with the same scalp maps.
                basis = np.linalg.qr(band.axes[0].T @ loads)[0]
                directions = basis @ np.linalg.svd(basis.T @ white, full_matrices=False)[0]
            artifact[:, slices[i]], taken = band.along(white, directions)
            brain += taken
        return artifact, brain, shares


def _while_it_lasts(artifact: np.ndarray, brain: float, frames: Frames, sfreq: float) -> np.ndarray:
    """Return a frame's waves, faded out wherever they are no larger than the brain's part of them."""
    waves, reach = frames.waves(artifact), round(ENVELOPE_SECONDS * sfreq)
    found, usual = smoothed(np.array([np.einsum("ct,ct->t", waves, waves), frames.window**4]), reach)
    usual *= NOISE_ROOM * 2 * brain / (frames.length * frames.hop)
    return waves * (1 - (usual / np.maximum(found, usual)) ** 2) if brain else waves


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[..., :: -(values.shape[-1] // -MOST_BINS)]


def _fit_band(spectra: np.ndarray, profile: np.ndarray, loud: np.ndarray) -> Band:
    """Describe quiet frames from channel × frame × bin spectra, ``_thinned``, and every bin's power."""
    # The bins that a filter has emptied hold only leakage, which must not count as much as the others.
    shape = np.maximum(np.sqrt(profile / profile.max()), 0.03)
    values = flattened(spectra / _thinned(shape))
    covariance = steadied(values @ values.T / values.shape[1], values.shape[1] / 2)
    band = Band(loud, _thinned(shape), covariance, 1.0)
    some = np.unique(np.linspace(0, spectra.shape[1] - 1, 11).astype(int))
    largest = np.linalg.eigvalsh([_gram(band.whiten(spectra[:, frame])) for frame in some])[:, -1]
    return replace(band, shape=shape, largest=max(float(np.median(largest)), 1.0))


def fit_bursts(pieces: Sequence[np.ndarray], sfreq: float) -> Bursts:
    """Describe the quiet frames of these pieces of EEG without drift."""
    frames, slices = frames_for(sfreq), _slices(sfreq)
    # In a short recording every frame counts, so they overlap.
    hop = frames.length if sum(piece.shape[1] for piece in pieces) > 60 * sfreq else frames.hop

    def measured(piece: np.ndarray) -> list[np.ndarray]:
        spectra = inner_spectra(piece, frames, hop)
        by_bin = np.einsum("cfb,cfb->fb", *[spectra.view(np.float64)] * 2)
        kept = (_thinned(spectra[..., bins]).copy() for bins in slices)
        return [_band_powers(spectra, slices), (by_bin[:, ::2] + by_bin[:, 1::2]).T, *kept]

    powers, by_bin, *kept = zip(*map(measured, pieces), strict=True)
    return _from_quiet(np.dstack(powers), np.hstack(by_bin), [np.hstack(parts) for parts in kept], slices)


def _from_quiet(
    powers: np.ndarray, by_bin: np.ndarray, kept: list[np.ndarray], slices: list[slice]
) -> Bursts:
    usual = np.median(powers, axis=2)
    # A channel beside the reference is small, and a change that is large for it may still be slight.
    usual = np.maximum(usual, np.median(usual, axis=1, keepdims=True) / 2)
    usual = np.maximum(usual, 1e-6 * usual.max())
    loudness = (powers / usual[:, :, None])[[SLOW, FAST]].max(axis=(0, 1))
    quiet = loudness <= max(QUIET**2, np.quantile(loudness, 0.4))
    # However empty a band is, a burst in it is at least as large as the whole EEG of the median channel.
    loud = np.maximum(LOUD**2 * usual, np.median(usual.sum(axis=0)))
    profile = by_bin[:, quiet].mean(axis=1)
    return Bursts(
        tuple(_fit_band(kept[i][:, quiet], profile[bins], loud[i]) for i, bins in enumerate(slices))
    )
