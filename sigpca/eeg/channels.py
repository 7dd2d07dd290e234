"""Bad channels: find the flat, noisy and uncorrelated ones, and rebuild them from the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.whiten import data_rank
from .frames import flattened, power

# Channels are judged between these frequencies in Hz, above drift and below mains.
JUDGED_BAND = (2, 44)
# Blinks and alpha make sound channels large, so size is judged above them, in Hz.
SIZE_FROM = 15
# Amplitudes against the median channel's. An electrode beside the reference still has about a fifth.
FLAT_SIZE, LOUD_SIZE = 0.05, 8
# A channel is suspect if the others fail to predict this share of its variance, and that part's amplitude
# is this many times the median channel's. Sound electrodes over muscle or beside the reference get there too.
SUSPECT_SHARE, SUSPECT_SIZE = 0.5, 3
# So it must also fail by this share or by this amplitude ...
UNCORRELATED_SHARE, UNCORRELATED_SIZE = 0.8, 9
# ... or be noisy: the first figure times the median variance, where muscle leaves sound electrodes under
# the second amplitude; or that figure squared times it.
LARGE_VARIANCE, MUSCLE_SIZE = 3, 7
# Loose neighbours move together and partly predict each other. At this amplitude the share is not asked.
WILD_SIZE = 20
# A channel that is flat or missing for more than this share of the time is bad throughout.
MOST_MISSING = 0.2
# Fewer channels cannot outvote one of their number.
FEWEST_TO_COMPARE = 4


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

    def with_flat(self, channels: np.ndarray) -> Repairs:
        reasons = (*self.reasons, *["flat"] * len(channels))
        return replace(self, channels=np.concatenate([self.channels, channels]), reasons=reasons)

    def weights(self, sources: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the wanted channels' weights on the sources, and "splines", "regression" or "" for each."""
        channels, placed = self.channels[wanted], np.isfinite(self.positions).all(axis=1)
        weights, methods = np.zeros((len(channels), len(sources))), [""] * len(channels)
        by_splines = placed[channels] & (placed[sources].sum() >= FEWEST_TO_COMPARE)
        if by_splines.any():
            known, unknown = self.positions[sources[placed[sources]]], self.positions[channels[by_splines]]
            weights[np.ix_(by_splines, placed[sources])] = _splines(known, unknown)
        for index, (channel, reason) in enumerate(zip(channels, np.array(self.reasons)[wanted], strict=True)):
            if by_splines[index]:
                methods[index] = "splines"
            elif reason in ("noisy", "uncorrelated"):
                weights[index], methods[index] = self._regression(channel, sources), "regression"
        return weights, methods

    def _regression(self, channel: int, sources: np.ndarray) -> np.ndarray:
        """Predict a noisy channel from the others: its noise is unrelated to them, but its EEG is not.

        All are taken about the sources' mean, since under an average reference that holds the noise too.
        """
        mix = np.eye(len(self.covariance))
        mix[:, sources] -= 1 / len(sources)
        centred = mix @ self.covariance @ mix.T
        # Ridge regression, with the prior that about three neighbours share the weight.
        ridge = 3 * len(sources) * centred[channel, channel] / self.samples
        among = centred[np.ix_(sources, sources)] + ridge * np.eye(len(sources))
        row = np.linalg.lstsq(among, centred[sources, channel], rcond=None)[0]
        return row - row.mean() + 1 / len(sources)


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
        return np.ones(len(centred))
    return 1 / np.maximum(vectors[:, -rank:] ** 2 @ (1 / values[-rank:]), 1e-12 / values[-1])


def judged_bins(hz: np.ndarray) -> np.ndarray:
    """Return the bins of the judged band, and a few spread over the frequencies above it."""
    band = np.flatnonzero((hz >= JUDGED_BAND[0]) & (hz <= JUDGED_BAND[1]))
    return np.union1d(
        band, np.linspace(band[-1], max(0.8 * len(hz), band[-1]), 16).astype(int).clip(0, len(hz) - 1)
    )


def find_bad_channels(
    spectra: np.ndarray, hz: np.ndarray, absent: np.ndarray
) -> tuple[dict[int, str], np.ndarray, int]:
    """Judge channel × frame × bin spectra of the ``judged_bins``. ``absent`` marks channels with many gaps.

    Return each bad channel's reason, the covariance of the quieter frames and the values behind it.
    """
    count = np.count_nonzero(hz <= JUDGED_BAND[1])
    spectra, above, hz = spectra[..., :count], power(spectra[..., count - 1 :]), hz[:count]
    powers = power(spectra)
    totals = powers.sum(axis=2)
    usual = np.median(totals, axis=1)
    sizes = np.sqrt(np.median(powers[..., hz >= min(SIZE_FROM, hz[-1] / 2)].sum(axis=2), axis=1))
    reasons = dict.fromkeys(np.flatnonzero(absent).tolist(), "often missing")
    alive = ~absent & (usual > 1e-24 * usual.max())
    low = np.quantile(totals, MOST_MISSING, axis=1)
    flat = ~absent & ~(alive & (low > FLAT_SIZE**2 * np.median(low[alive] if alive.any() else 0)))
    reasons |= dict.fromkeys(np.flatnonzero(flat).tolist(), "flat")
    good = ~flat & ~absent
    if not good.any():
        return reasons, np.zeros((len(spectra), len(spectra))), 0

    loudness = (totals[good] / usual[good, None]).max(axis=0)
    quiet = flattened(spectra[:, loudness <= np.quantile(loudness, 0.5)])
    covariance = quiet @ quiet.T / quiet.shape[1]
    if good.sum() >= FEWEST_TO_COMPARE:
        # White noise at a high rate lies mostly above the band. The median passes over any mains lines.
        hiss = np.sqrt(np.median(above, axis=(1, 2)))
        hissing = hiss > max(LOUD_SIZE * np.median(hiss[good]), np.median(sizes[good]) / np.sqrt(count))
        noisy = good & (hissing | (sizes > LOUD_SIZE * np.median(sizes[good])))
        reasons |= dict.fromkeys(np.flatnonzero(noisy).tolist(), "noisy")
        good &= ~noisy
    while good.sum() >= max(FEWEST_TO_COMPARE, len(good) / 2):
        among = covariance[np.ix_(good, good)]
        own, variances = _unexplained(among), among.diagonal()
        large, sizes = variances > LARGE_VARIANCE * np.median(variances), np.sqrt(own / np.median(own))
        failing = (own > SUSPECT_SHARE * variances) & (sizes > SUSPECT_SIZE)
        failing |= large & (sizes > WILD_SIZE)
        if failing.any():
            # What a channel shares with the reference counts as predicted too, where that can be told.
            direct = 1 / np.linalg.inv(among).diagonal() if data_rank(among) == len(among) else own
            noisy = large & (sizes > MUSCLE_SIZE) | (variances > LARGE_VARIANCE**2 * np.median(variances))
            failing &= noisy | (direct > UNCORRELATED_SHARE * variances) | (sizes > UNCORRELATED_SIZE)
            # The reference itself is small, and holds nothing but the amplifier's noise.
            failing &= variances > np.median(variances) / LOUD_SIZE**2
        if not failing.any():
            break
        worst = np.argmax(own * failing)
        channel = int(np.flatnonzero(good)[worst])
        reasons[channel] = "noisy" if large[worst] else "uncorrelated"
        good[channel] = False
    # Neighbouring bins under a Hann window are about half independent.
    return dict(sorted(reasons.items())), covariance, quiet.shape[1] // 2
