"""Bursts: the components that stand out from quiet EEG in one frame, each judged by its own evidence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import evidence
from .background import Background, Band, by_frame, grams, power
from .cap import Cap, leave_one_out, lone_share
from .settings import Limits
from .waves import Gains, Part, running_mean

#: A component that there is no evidence against. It stays in the data.
UNEXPLAINED = "large event"


def _by_chance(eyes: np.ndarray, scores: np.ndarray, energies: np.ndarray, values: int) -> np.ndarray:
    """Return the part of the slopes of whitened eye scores on these scores that is likely to be chance.

    A true slope is about 1 or less. A blink in the same frame adds a large error.
    """
    slopes = eyes.T @ scores / energies
    errors = ((eyes - scores @ slopes.T) ** 2).sum(axis=0)[:, None] / (values * energies)
    return slopes * errors / (1 + errors)


@dataclass(frozen=True, eq=False)
class Search:
    """The search for bursts on one set of channels."""

    background: Background
    cap: Cap
    #: Channel × map. The search looks past the eyes, which have their own filters.
    eyes: np.ndarray
    limits: Limits
    gains: Gains

    @cached_property
    def _filters(self) -> list[list[np.ndarray]]:
        """For each band, filters that whiten quiet EEG: those that pass the eyes, and the others."""
        *slow, fast = (band.filters for band in self.background.bands)
        turned = (each @ np.linalg.svd(each.T @ self.eyes)[0] for each in slow)
        return [*(np.hsplit(each, [self.eyes.shape[1]]) for each in turned), np.hsplit(fast, [0])]

    @cached_property
    def _errors(self) -> np.ndarray:
        covariance = self.background.bands[0].covariance
        centred = covariance.diagonal() - covariance.mean(axis=0) * 2 + covariance.mean()
        loading = self.limits.loading * np.median(centred)
        return leave_one_out(covariance + max(loading, 1e-9) * np.eye(len(covariance)))

    @cached_property
    def _alone(self) -> np.ndarray:
        """Channel × electrode: the map that each electrode makes alone."""
        covariance = self.background.bands[0].covariance
        averaged = covariance.sum() < self.limits.averaged * covariance.trace()
        return np.eye(len(covariance)) - averaged / len(covariance)

    def _roughness(self, loads: np.ndarray) -> np.ndarray:
        """Return the share of each map that its neighbours fail to predict, over what a brain's may have."""
        if len(loads) < 3:
            return np.zeros(loads.shape[1])
        roughness = np.linalg.norm(self._errors @ loads, axis=0) / np.linalg.norm(loads, axis=0)
        if self.cap.placed.sum() >= 3:
            # Splines are the better test. The data's say is for a wrong position or gain.
            roughness = np.minimum(2 * roughness, self.cap.roughness(loads))
        return roughness / self.limits.rough(self.cap)

    def _beside_eyes(self, loads: np.ndarray) -> np.ndarray:
        return (
            loads - self.eyes @ np.linalg.lstsq(self.eyes, loads, rcond=None)[0] if self.eyes.size else loads
        )

    def _on_few(self, band: Band, load: np.ndarray, energy: float) -> np.ndarray:
        """Fit a map again on the electrodes that clearly have it. The others then tell the brain's part."""
        errors, own = np.sqrt(band.covariance.diagonal() / energy), self._beside_eyes(load)
        sizes = np.abs(own - np.median(own))
        basis = self._alone[:, (sizes > self.limits.clear * errors) | (sizes == sizes.max())]
        weights = np.linalg.lstsq(
            band.filters.T @ np.hstack([basis, self.eyes]), band.filters.T @ load, rcond=1e-6
        )[0]
        if basis.shape[1] + self.eyes.shape[1] >= len(load):
            return load
        return basis @ weights[: basis.shape[1]]

    def _standing_out(
        self, index: int, spectra: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield each frame that has such components in this band, with their filters, loads and energies."""
        band, (ocular, filters) = self.background.bands[index], self._filters[index]
        values = by_frame(band.levelled(spectra))
        white, limit = values @ filters, self.limits.stands_out * band.largest
        products, usual = grams(white), np.median(band.covariance.diagonal()) * len(band.shape)
        # The Frobenius norm bounds the largest eigenvalue, and so more closely does that of the square.
        frames = np.flatnonzero(np.einsum("fij,fij->f", products, products) > limit**2)
        frames = frames[np.linalg.norm(products[frames] @ products[frames], axis=(1, 2)) > limit**2]
        for frame, variances, vectors in zip(frames, *np.linalg.eigh(products[frames]), strict=True):
            vectors = vectors[:, variances > limit]
            if vectors.size:
                if white.shape[1] < white.shape[2]:
                    vectors = white[frame].T @ vectors
                    vectors /= np.linalg.norm(vectors, axis=0)
                scores = white[frame] @ vectors
                energies = (scores**2).sum(axis=0)
                loads = values[frame].T @ scores / energies
                loads -= (
                    band.covariance
                    @ ocular
                    @ _by_chance(values[frame] @ ocular, scores, energies, self.limits.eye_values)
                )
                # What is small on every channel is not worth a judgement.
                large = (loads**2).max(axis=0) * energies > usual
                if large.any():
                    yield int(frame), filters @ vectors[:, large], loads[:, large], energies[large]

    def loudness(self, spectra: np.ndarray) -> np.ndarray:
        """Return bin × frame: the power beside the eyes over that of quiet EEG, and at least 1."""
        ratios = np.ones(spectra.shape[:2])
        for band, (_, filters) in zip(self.background.bands[:-1], self._filters, strict=False):
            if filters.size:
                ratios[band.bins] = power(np.tensordot(band.levelled(spectra), filters, 1)).mean(axis=2)
        return np.maximum(running_mean(ratios, 3), 1)

    def find(self, spectra: np.ndarray, window: np.ndarray, sfreq: float) -> Iterator[Part]:
        """Yield the bursts, and take them out of the spectra, so that no other source is blamed for them."""
        bands, hz = self.background.bands, np.arange(len(spectra)) / self.background.seconds
        # A step shows in the fast band, which comes first. The rest of that pop is in the slower ones.
        stepped = np.zeros(spectra.shape[1:], bool)
        for index in reversed(range(len(bands))):
            band, fast = bands[index], index == len(bands) - 1
            inside = np.zeros((len(hz), 1, 1))
            inside[band.start : None if fast else band.bins.stop] = 1
            for frame, filters, loads, energies in self._standing_out(index, spectra):
                scores = (spectra[:, frame] @ filters)[:, None]
                labels = self._judge(fast, scores[:, 0], loads, stepped[frame], sfreq)
                for label in dict.fromkeys(filter(None, labels.tolist())):
                    chosen = np.flatnonzero(labels == label)
                    own, maps = scores[..., chosen], loads[:, chosen]
                    ceiling, taken = np.where(inside, np.inf, 0), own * inside
                    if label == "muscle":
                        ceiling = self.gains.muscle_ceiling(hz, power(own), len(self.background.hz))
                    elif label != UNEXPLAINED and not fast:
                        maps = np.column_stack([self._on_few(band, loads[:, i], energies[i]) for i in chosen])
                    brain = self.background.through(filters[:, chosen], len(hz))[:, None]
                    waves = self.gains.waves(own, brain, ceiling, window, sfreq)
                    yield Part(label, frame, waves, maps)
                    if label == "muscle":
                        taken = np.fft.rfft(waves, axis=0) / (len(window) / 2 * sfreq) ** 0.5
                    spectra[:, frame] -= taken[:, 0] @ maps.T

    def _judge(
        self, fast: bool, scores: np.ndarray, loads: np.ndarray, stepped: np.ndarray, sfreq: float
    ) -> np.ndarray:
        """Return each component's label, or "" for the eyes. ``stepped`` gathers the electrodes' steps."""
        hz, limits = self.background.hz, self.limits
        lone, peaks = lone_share(loads) > limits.lone, np.abs(loads).argmax(axis=0)
        if fast and lone.any():
            waves = np.fft.irfft(scores, axis=0)
            stepped[
                peaks[lone & evidence.has_step(waves, limits.step_seconds * sfreq, limits.step_share)]
            ] = True
        powers, split = power(scores[: len(hz)]), self.background.bands[-1].start
        own = slice(split, None) if fast else slice(split)
        rhythm = evidence.rhythmic(hz[own], powers[own], limits.rhythm_hz, limits.rhythm_share)
        faulty = self._roughness(loads) > np.where(rhythm, limits.rhythm_room, 1)
        popped = lone & stepped[peaks]
        labels = np.where(faulty | popped, np.where(lone, "electrode", "movement"), UNEXPLAINED)
        if fast:
            band = (limits.alpha_hz, self.gains.muscle_hz)
            level = evidence.muscle_level(hz, running_mean(powers, 5), band, limits.level)
            labels[(level > limits.level) & ~popped] = "muscle"
        elif self.eyes.size:
            left = np.linalg.norm(self._beside_eyes(loads), axis=0)
            labels[left < limits.unlike_eyes * np.linalg.norm(loads, axis=0)] = ""
        return labels
