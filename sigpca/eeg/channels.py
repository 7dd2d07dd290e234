"""Bad channels: find the flat, noisy and uncorrelated ones, and rebuild them from the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.whiten import data_rank
from .frames import flattened, power

# Channels are judged between these frequencies in Hz, above drift and below mains.
JUDGED_BAND = (2, 44)
# Blinks and alpha make sound channels large, so size is judged above them, in Hz.
SIZE_FROM = 15
# Amplitudes against the median channel's. An electrode beside the reference still has about a fifth.
FLAT_SIZE, NOISY_SIZE = 0.01, 8
# A channel is bad if the others fail to predict over this share of its variance ...
UNEXPLAINED_SHARE = 0.5
# ... and that part's amplitude is this many times the median channel's. Sound real channels reach 3.
UNEXPLAINED_SIZE = 3.5
# Fewer channels cannot outvote one of their number.
FEWEST_TO_COMPARE = 4
# A regression that gives less than this share of a usual channel's variance has found nothing.
LEAST_PREDICTED = 0.1


@dataclass(frozen=True, eq=False)
class Repairs:
    """The bad channels, as indices into the cleaner's channels, and what they are rebuilt from."""

    channels: np.ndarray
    reasons: tuple[str, ...]
    #: Channel × 3 positions in metres, NaN where unknown.
    positions: np.ndarray
    #: Channel × channel covariance of the quieter frames, and the number of values behind it.
    covariance: np.ndarray
    samples: int

    def weights(self, sources: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the wanted bad channels' weights on the sources, and "splines", "regression" or "" for each."""
        channels, placed = self.channels[wanted], np.isfinite(self.positions).all(axis=1)
        weights, methods = np.zeros((len(channels), len(sources))), [""] * len(channels)
        by_splines = placed[channels] & (placed[sources].sum() >= FEWEST_TO_COMPARE)
        if by_splines.any():
            known, unknown = self.positions[sources[placed[sources]]], self.positions[channels[by_splines]]
            weights[np.ix_(by_splines, placed[sources])] = _splines(known, unknown)
        for index, channel in enumerate(channels):
            if by_splines[index]:
                methods[index] = "splines"
            elif (row := self._regression(channel, sources)) is not None:
                weights[index], methods[index] = row, "regression"
        return weights, methods

    def _regression(self, channel: int, sources: np.ndarray) -> np.ndarray | None:
        """Predict a noisy channel from the others: its noise is unrelated to them, but its EEG is not."""
        among = self.covariance[np.ix_(sources, sources)]
        target, usual = self.covariance[channel, channel], np.median(among.diagonal())
        shared = self.covariance[sources, channel]
        # Under an average reference the others hold the noise too, and their sum would give it back.
        if shared.sum() < -0.5 * target:
            return self._from_differences(channel, sources)
        if not target > 0:
            return None
        # Ridge regression, with the prior that a few neighbours have weights near 1/3.
        row = np.linalg.solve(among + np.eye(len(sources)) * target * len(sources) / self.samples * 3, shared)
        by_chance = target * min(len(sources), 10) / self.samples
        return row if row @ among @ row - 2 * by_chance > LEAST_PREDICTED * usual else None

    def _from_differences(self, channel: int, sources: np.ndarray) -> np.ndarray | None:
        """Regress on the sources less their mean, which is free of the bad channel's noise."""
        mix = np.eye(len(self.covariance))
        mix[:, sources] -= 1 / len(sources)
        centred = Repairs(
            self.channels, self.reasons, self.positions, mix @ self.covariance @ mix.T, self.samples
        )
        row = centred._regression(channel, sources)
        return None if row is None else row - row.mean() + 1 / len(sources)


def _splines(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return MNE's spherical spline weights, wanted × known, by having it interpolate an identity matrix."""
    import mne

    places = np.vstack([known, wanted])
    # The centre of the sphere that fits the electrodes best.
    centre = np.linalg.lstsq(np.c_[2 * places, np.ones(len(places))], (places**2).sum(axis=1), rcond=None)[0][
        :3
    ]
    with mne.use_log_level("error"):
        info: Any = mne.create_info(len(places), 1.0, "eeg")
        for channel, place in zip(info["chs"], places, strict=True):
            channel["loc"][:3] = place
        info["bads"] = info["ch_names"][len(known) :]
        probe = mne.EvokedArray(np.eye(len(places), len(known)), info)
        return probe.interpolate_bads(origin=centre).data[len(known) :]


def _unexplained(covariance: np.ndarray) -> np.ndarray:
    """Return each channel's variance that the others cannot predict, the same for any reference."""
    centred = covariance - covariance.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(centred)
    rank = min(max(data_rank(centred), 1), len(centred) - 1)
    if not values[-rank] > 0:
        return np.zeros(len(centred))
    return 1 / np.maximum(vectors[:, -rank:] ** 2 @ (1 / values[-rank:]), 1e-12 / values[-1])


def find_bad_channels(
    spectra: np.ndarray, hz: np.ndarray, absent: np.ndarray
) -> tuple[dict[int, str], np.ndarray, int]:
    """Judge channel × frame × bin spectra of ``JUDGED_BAND``. ``absent`` marks channels with too many gaps.

    Return each bad channel's reason, the covariance of the quieter frames and the values behind it.
    """
    powers = power(spectra)
    totals = powers.sum(axis=2)
    usual = np.median(totals, axis=1)
    sizes = np.sqrt(np.median(powers[..., hz >= min(SIZE_FROM, hz[-1] / 2)].sum(axis=2), axis=1))
    reasons = dict.fromkeys(np.flatnonzero(absent).tolist(), "often missing")
    alive = ~absent & (usual > 1e-24 * usual.max())
    flat = ~absent & ~(alive & (usual > FLAT_SIZE**2 * np.median(usual[alive] if alive.any() else 0)))
    reasons |= dict.fromkeys(np.flatnonzero(flat).tolist(), "flat")
    good = ~flat & ~absent
    if not good.any():
        return reasons, np.zeros((len(spectra), len(spectra))), 0

    loudness = (totals[good] / usual[good, None]).max(axis=0)
    quiet = flattened(spectra[:, loudness <= np.quantile(loudness, 0.5)])
    covariance = quiet @ quiet.T / quiet.shape[1]
    if good.sum() >= FEWEST_TO_COMPARE:
        noisy = good & (sizes > NOISY_SIZE * np.median(sizes[good]))
        reasons |= dict.fromkeys(np.flatnonzero(noisy).tolist(), "noisy")
        good &= ~noisy
    while good.sum() >= max(FEWEST_TO_COMPARE, len(good) / 2):
        among = covariance[np.ix_(good, good)]
        own, variances = _unexplained(among), among.diagonal()
        failing = (own > UNEXPLAINED_SHARE * variances) & (own > UNEXPLAINED_SIZE**2 * np.median(own))
        # Beside the reference, a channel is small and mostly the amplifier's own noise.
        failing &= variances > 0.1 * np.median(variances)
        if not failing.any():
            break
        worst = np.argmax(own * failing)
        channel = int(np.flatnonzero(good)[worst])
        reasons[channel] = "noisy" if variances[worst] > 2 * np.median(variances) else "uncorrelated"
        good[channel] = False
    # Neighbouring bins under a Hann window are about half independent.
    return dict(sorted(reasons.items())), covariance, quiet.shape[1] // 2
