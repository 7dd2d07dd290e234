"""Bad channels: find the flat, noisy and uncorrelated ones, and rebuild them from the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.whiten import data_rank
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
# So it must also pass one of these pairs of share and amplitude, which sound electrodes seldom do ...
UNCORRELATED = ((0.9, 3), (0.83, 4), (0, 9))
# ... or be noisy: the first figure times the median variance, where muscle leaves sound electrodes under
# the second amplitude; or that figure squared times it.
LARGE_VARIANCE, MUSCLE_SIZE = 3, 7
# Sound electrodes share the reference's signal. One that shares nothing, where most do, needs less amplitude.
LONE_SHARE, LONE_SIZE = 0.96, 1.8
# Loose neighbours move together and partly predict each other. At this amplitude the share is not asked.
WILD_SIZE = 20
# A channel that is flat or missing for more than this share of the time is bad throughout.
MOST_MISSING = 0.2
# A flat channel is the reference if splines give it under these shares of the median and the least channel's
# variance. They give a dead one about the median's.
REFERENCE_SHARES = (0.2, 0.7)
# Fewer channels cannot outvote one of their number.
FEWEST_TO_COMPARE = 4


@dataclass(frozen=True, eq=False)
class Repairs:
    """The bad channels, as indices into the cleaner's channels, and what they are rebuilt from.

    One may have the reason "reference". It is flat by right, so it is neither used nor rebuilt.
    """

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

    def with_reference(self) -> Repairs:
        """Name the flat channel towards which its neighbours fade, if there is one."""
        variances = self.covariance.diagonal()
        good = np.delete(np.arange(len(variances)), self.channels)
        flat = (np.array(self.reasons, str) == "flat") & (variances[self.channels] == 0)
        weights, methods = self.weights(good, flat)
        predicted = (weights @ self.covariance[np.ix_(good, good)] * weights).sum(axis=1)
        predicted[np.array(methods, str) != "splines"] = np.inf
        limit = min(np.quantile(variances[good], [0.5, 0]) * REFERENCE_SHARES)
        reasons = list(self.reasons)
        if (predicted < limit).any():
            reasons[np.flatnonzero(flat)[predicted.argmin()]] = "reference"
        return replace(self, reasons=tuple(reasons))

    @property
    def faulty(self) -> np.ndarray:
        return np.array(self.reasons, str) != "reference"

    def weights(self, sources: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the wanted channels' weights on the sources, and each one's method, or "" for none."""
        channels, placed = self.channels[wanted], np.isfinite(self.positions).all(axis=1)
        weights, methods = np.zeros((len(channels), len(sources))), [""] * len(channels)
        by_splines = placed[channels] & (placed[sources].sum() >= FEWEST_TO_COMPARE)
        if by_splines.any():
            known, unknown = self.positions[sources[placed[sources]]], self.positions[channels[by_splines]]
            weights[np.ix_(by_splines, placed[sources])] = _splines(known, unknown)
        for index, (channel, reason) in enumerate(zip(channels, np.array(self.reasons)[wanted], strict=True)):
            if by_splines[index]:
                methods[index] = "splines"
            elif reason == "flat" and not self.covariance[channel, channel]:
                weights[index], methods[index] = 1 / len(sources), "mean"
            elif reason != "often missing":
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


def _worst(covariance: np.ndarray, samples: int) -> tuple[int, str] | None:
    """Return the channel that the others predict least, and the reason, if it is bad."""
    own, variances, count = _unexplained(covariance), covariance.diagonal(), len(covariance)
    levels, sizes = variances / np.median(variances), np.sqrt(own / np.median(own))
    large = levels > LARGE_VARIANCE
    failing = (own > SUSPECT_SHARE * variances) & (sizes > SUSPECT_SIZE) | large & (sizes > WILD_SIZE)
    if referenced := data_rank(covariance) == count:
        # What a channel shares with the reference counts as predicted too.
        shares = 1 / np.linalg.inv(covariance).diagonal() / variances
    else:
        # An average reference leaves a channel only this much of its own part.
        shares = own * (1 - 1 / count) ** 2 / variances
    # In a short recording, many channels predict a part of anything by chance.
    shares /= max(1 - 2 * count / samples, 0.7)
    uncorrelated = np.any([(shares > share) & (sizes > size) for share, size in UNCORRELATED], axis=0)
    failing &= uncorrelated | large & (sizes > MUSCLE_SIZE) | (levels > LARGE_VARIANCE**2)
    if referenced and np.median(shares) < SUSPECT_SHARE:
        failing |= (shares > LONE_SHARE) & (sizes > LONE_SIZE) & (levels > 1 / LARGE_VARIANCE)
    # The reference itself is small, and holds nothing but the amplifier's noise.
    failing &= levels > 1 / LOUD_SIZE**2
    worst = int(np.argmax(own * failing))
    return (worst, "noisy" if large[worst] else "uncorrelated") if failing[worst] else None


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
    calm = loudness <= np.quantile(loudness, 0.5)
    quiet = flattened(spectra[:, calm])
    covariance = quiet @ quiet.T / quiet.shape[1]
    # Neighbouring bins under a Hann window are about half independent.
    samples = quiet.shape[1] // 2
    if good.sum() >= FEWEST_TO_COMPARE:
        # White noise at a high rate lies mostly above the band. The median passes over any mains lines.
        hiss = np.sqrt(np.median(above, axis=(1, 2)))
        hissing = hiss > max(LOUD_SIZE * np.median(hiss[good]), np.median(sizes[good]) / np.sqrt(count))
        noisy = good & (hissing | (sizes > LOUD_SIZE * np.median(sizes[good])))
        reasons |= dict.fromkeys(np.flatnonzero(noisy).tolist(), "noisy")
        good &= ~noisy
    while good.sum() >= max(FEWEST_TO_COMPARE, len(good) / 2):
        if (worst := _worst(covariance[np.ix_(good, good)], samples)) is None:
            break
        channel = int(np.flatnonzero(good)[worst[0]])
        reasons[channel], good[channel] = worst[1], False
    if flat.any():
        # While a channel is flat, the mean of the others stands in, so that the rest of it can be regressed.
        live = totals[:, calm] > FLAT_SIZE**2 * np.median(usual[good])
        live = np.repeat(live[flat], 2 * count, axis=1)
        known = live.mean(axis=1, keepdims=True) > MOST_MISSING
        quiet[flat] = np.where(live, quiet[flat], quiet[good].mean(axis=0)) * known
        covariance = quiet @ quiet.T / quiet.shape[1]
    return dict(sorted(reasons.items())), covariance, samples
