"""Find the flat, noisy and uncorrelated channels. The kinds of fault follow the PREP pipeline."""

from __future__ import annotations

import numpy as np

from ...core.whiten import data_rank, unexplained
from .background import by_frame, covariance_of, power
from .evidence import MUSCLE_HZ, STEADY_LEVEL

FLAT, MISSING, NOISY = "flat", "often missing", "noisy"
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
# Fewer channels cannot outvote one of their number.
FEWEST_TO_COMPARE = 4
# A loud channel's signal has no field on the scalp if it and one other channel hold this share of its map.
PAIR_SHARE = 0.9
# Only a linked reference makes two channels this opposite.
MIRRORED = 0.999
# Steady muscle leaves a channel under this many times the median variance.
TENSE_VARIANCE = 25


def _own_variances(covariance: np.ndarray) -> np.ndarray:
    """Return each channel's variance that the others cannot predict, the same for any reference."""
    centred = covariance - covariance.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(centred)
    rank = min(max(data_rank(centred), 1), len(centred) - 1)
    if not values[-rank] > 0:
        return np.ones(len(centred))
    with np.errstate(divide="ignore"):
        return np.minimum(unexplained(values[-rank:], vectors[:, -rank:]), 1e12 * values[-1])


def _worst(covariance: np.ndarray, samples: int, spared: np.ndarray) -> tuple[int, str] | None:
    """Return the channel that the others predict least, and the reason, if it is bad."""
    own, variances, count = _own_variances(covariance), covariance.diagonal(), len(covariance)
    levels, sizes = variances / np.median(variances), np.sqrt(own / np.median(own))
    large = levels > LARGE_VARIANCE
    failing = (own > SUSPECT_SHARE * variances) & (sizes > SUSPECT_SIZE) | large & (sizes > WILD_SIZE)
    if referenced := data_rank(covariance) == count:
        # What a channel shares with the reference counts as predicted too.
        shares = unexplained(*np.linalg.eigh(covariance)) / variances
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
    failing &= (levels > 1 / LOUD_SIZE**2) & ~spared
    # Two linked electrodes that are the reference hold only their difference, each with the other's sign.
    failing &= (covariance > -MIRRORED * np.sqrt(np.outer(variances, variances))).all(axis=1)
    worst = int(np.argmax(own * failing))
    return (worst, NOISY if large[worst] else "uncorrelated") if failing[worst] else None


def _shared_noise(covariance: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Tell which channels are loud with a noise that just one other has, and so predicts."""
    maps = covariance - np.median(covariance, axis=0)
    squares = np.sort(maps**2, axis=0)
    paired = squares[-2:].sum(axis=0) > PAIR_SHARE * squares.sum(axis=0)
    loud = covariance.diagonal() > LARGE_VARIANCE**2 * np.median(covariance.diagonal())
    # Blinks on a sparse cap are loud on two channels as well, but not in the fast waves.
    return paired & loud & (sizes > SUSPECT_SIZE * np.median(sizes)) & (len(sizes) > FEWEST_TO_COMPARE)


def _over_muscle(spectra: np.ndarray, hz: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Tell which channels' own signal is muscle. They are sound, and the muscle is removed as a source."""
    if hz[-1] < MUSCLE_HZ + 4:
        return np.zeros(len(variances), bool)
    slow = _own_variances(covariance_of(spectra[hz < SIZE_FROM]))
    fast = np.median(power(spectra[hz >= MUSCLE_HZ]).mean(axis=1), axis=0)
    return (fast > STEADY_LEVEL * slow) & (variances < TENSE_VARIANCE * np.median(variances))


def _covariance(values: np.ndarray) -> np.ndarray:
    rows = values.reshape(-1, values.shape[2])
    return rows.T @ rows / len(rows)


def find_bad_channels(
    spectra: np.ndarray, hz: np.ndarray, unusable: dict[int, str]
) -> tuple[dict[int, str], np.ndarray, int]:
    """Judge bin × frame × channel spectra, given the channels already known to be unusable and why.

    Return each bad channel's reason, the covariance of the quieter frames and the values behind it.
    """
    low, high = np.searchsorted(hz, [JUDGED_BAND[0], min(JUDGED_BAND[1], hz[-2])])
    spectra, above, hz = spectra[low:high], spectra[high - 1 : -1 : 4], hz[low:high]
    powers, width = power(spectra), spectra.shape[2]
    totals = powers.sum(axis=0)
    usual = np.median(totals, axis=0)
    sizes = np.sqrt(np.median(powers[hz >= min(SIZE_FROM, hz[-1] / 2)].sum(axis=0), axis=0))
    known = np.isin(np.arange(width), list(unusable))
    alive = ~known & (usual > 1e-24 * usual.max())
    least = np.quantile(totals, MOST_MISSING, axis=0)
    flat = ~known & ~(alive & (least > FLAT_SIZE**2 * np.median(least[alive] if alive.any() else 0)))
    reasons = unusable | dict.fromkeys(np.flatnonzero(flat).tolist(), FLAT)
    good = ~flat & ~known
    if not good.any():
        return reasons, np.zeros((width, width)), 0

    loudness = (totals[:, good] / usual[good]).max(axis=1)
    calm = loudness <= np.quantile(loudness, 0.5)
    quiet = by_frame(spectra[:, calm])
    covariance = _covariance(quiet)
    # Neighbouring bins and frames are about half independent.
    samples = quiet.shape[0] * quiet.shape[1] // 2
    tense = np.zeros(width, bool)
    if good.sum() >= FEWEST_TO_COMPARE:
        tense[good] = _over_muscle(spectra[:, calm][..., good], hz, covariance.diagonal()[good])
        # White noise at a high rate lies mostly above the band. The median passes over any mains lines.
        hiss = np.sqrt(np.median(power(above[:, calm]), axis=(0, 1)))
        hissing = hiss > max(LOUD_SIZE * np.median(hiss[good]), np.median(sizes[good]) / np.sqrt(len(hz)))
        noisy = good & (hissing | (sizes > LOUD_SIZE * np.median(sizes[good])))
        noisy[good] |= _shared_noise(covariance[np.ix_(good, good)], sizes[good])
        noisy &= ~tense
        reasons |= dict.fromkeys(np.flatnonzero(noisy).tolist(), NOISY)
        good &= ~noisy
    while good.sum() >= max(FEWEST_TO_COMPARE, len(good) / 2):
        if (worst := _worst(covariance[np.ix_(good, good)], samples, tense[good])) is None:
            break
        channel = int(np.flatnonzero(good)[worst[0]])
        reasons[channel], good[channel] = worst[1], False
    if flat.any() and good.any():
        # While a channel is flat, the mean of the others stands in, so that the rest of it can be regressed.
        live = (totals[calm][:, flat] > FLAT_SIZE**2 * np.median(usual[good]))[:, None]
        filled = np.where(live, quiet[..., flat], quiet[..., good].mean(axis=2, keepdims=True))
        quiet[..., flat] = filled * (live.mean(axis=0) > MOST_MISSING)
        covariance = _covariance(quiet)
    return dict(sorted(reasons.items())), covariance, samples
