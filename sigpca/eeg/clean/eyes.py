"""Find the eyes: separate the slow activity into sources, and keep those that there is evidence for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.mains import steadied
from ...core.stft import synthesise
from . import evidence
from .background import Background, covariance_of, power
from .cap import ENOUGH_CHANNELS, LONE_SHARE, Cap, lone_share
from .separation import separate
from .sources import Sources, describe_sources

# Each eye turns two ways and has a lid, but the two seldom act alone.
MOST_MAPS = 4
# A further map must differ from the earlier ones by this share, or it would only make their scores noisy.
NEW_MAP = 0.2
# A source is worth judging if it gives some channel this share of the usual channel's slow power.
LEAST_POWER = 0.1
# Blinks have 15 or more times the usual channel's size under an average reference. Focal slow waves reach 7.
LEAST_BLINK = 10
# On a sparse cap only events are removed: from this share of a typical one.
SPARSE_FLOOR = 0.12
# The eyes are taken to be still in this share of the quiet frames, but for their waves up to this many Hz.
STILLEST, RESTLESS_HZ = 0.1, 1
# There the brain keeps at least this share of the power that its spectrum would give it.
LEAST_BRAIN = 0.1


class _Eye(NamedTuple):
    source: int
    label: str
    #: The score's size in a typical event.
    size: float


def _series(scores: np.ndarray) -> np.ndarray:
    """Return bin × frame × source scores as time × source, at twice the rate of their highest bin."""
    bins = len(scores)
    smooth = scores * np.cos(np.pi / 2 * np.arange(bins) / bins)[:, None, None] ** 2
    return synthesise(np.concatenate([smooth, np.zeros((bins + 1, *scores.shape[1:]))]))


def _seen_by_eog(load: np.ndarray, score: np.ndarray, eog: np.ndarray) -> bool:
    """Tell whether an EOG channel, or the difference of two, follows a score and sees it larger."""
    if not eog.shape[2]:
        return False
    eog = np.dstack([eog, *(eog[..., :i] - eog[..., i : i + 1] for i in range(1, eog.shape[2]))])
    # The frames in which the score is largest each have one vote.
    energies = power(score).sum(axis=0)
    frames = np.argsort(energies)[-max(len(energies) // 20, 5) :]
    products = np.einsum("bf,bfe->fe", score[:, frames].conj(), eog[:, frames]).real
    slopes = np.median(products / energies[frames, None], axis=0)
    sizes = np.sqrt(energies[frames, None] * power(eog[:, frames]).sum(axis=0))
    correlations = np.median(products / np.maximum(sizes, np.finfo(float).tiny), axis=0)
    larger = np.abs(slopes) > evidence.EOG_RATIO * np.abs(load).max()
    return bool((larger & (np.abs(correlations) > evidence.CORRELATION)).any())


def _judged(
    scores: np.ndarray,
    loads: np.ndarray,
    eog: np.ndarray,
    background: Background,
    cap: Cap,
    placed: bool,
) -> Iterator[_Eye]:
    """Yield the sources that both behave like eyes and lie where they do, the largest first."""
    usual, seconds = float(np.median(background.sizes)), background.seconds
    about_mean = background.through(np.eye(len(loads)) - 1 / len(loads)).sum(axis=0)
    centred = np.sqrt(2 / seconds * np.median(about_mean))
    powers = power(scores).mean(axis=1)
    sizes, rate = np.sqrt(2 / seconds * powers.sum(axis=0)), 4 * len(scores) / seconds
    hz = background.hz[: len(scores)]
    falling = evidence.eye_spectrum(hz, powers, np.quantile(evidence.slope(hz, powers), 0.4))
    # With fewer frames than sources, some source has a steep spectrum by chance.
    falling &= (sizes**2 > LEAST_POWER * usual**2) & (scores.shape[1] > scores.shape[2])
    order = np.argsort(-power(scores).sum(axis=(0, 1)))[: 3 * MOST_MAPS]
    for source, series in zip(order.tolist(), _series(scores[..., order]).T * rate**0.5, strict=True):
        load, (pulses, one_sided) = loads[:, source], evidence.pulses_in(series, rate, usual)
        blinks = len(pulses) * one_sided
        if not (falling[source] or blinks >= 2):
            continue
        # Positions that are rough or in doubt speak only for what is shaped like blinks as well.
        by_map = cap.eye_label(load) if placed or (blinks >= 3 and pulses[0] > 0) else None
        has_field = lone_share(load) < LONE_SHARE
        # With no map to go by, blinks recur, are large, positive and far from even over the head.
        by_shape = not placed and blinks >= 3 and np.quantile(pulses, 0.75) > LEAST_BLINK * centred
        by_shape &= np.median(np.abs(load)) < 0.5
        by_eog = (not placed or cap.peaks_in_front(load)) and _seen_by_eog(
            load, scores[1:8, :, source], eog[1:8]
        )
        if by_map or (has_field and (by_shape or by_eog)):
            if len(pulses) and (by_map == "blink" if by_map else blinks):
                yield _Eye(source, "blink", np.quantile(np.abs(pulses), 0.75) * np.sign(pulses[0]))
            else:
                yield _Eye(source, "eye movement", 2 * sizes[source])


def _distinct(found: Iterator[_Eye], loads: np.ndarray) -> list[_Eye]:
    """Return the first few sources whose maps are new. Only the first to blink is called a blink."""
    kept: list[_Eye] = []
    for eye in found:
        known, load = loads[:, [each.source for each in kept]], loads[:, eye.source]
        left = load - known @ np.linalg.lstsq(known, load, rcond=None)[0]
        if np.linalg.norm(left) > NEW_MAP * np.linalg.norm(load):
            kept.append(eye._replace(label="eye movement") if any(e.label == "blink" for e in kept) else eye)
    return kept[: min(MOST_MAPS, len(loads) // 2)]


def _refined(
    slow: np.ndarray, scores: np.ndarray, loads: np.ndarray, shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the maps on all channels, by regression, and the covariance while the eyes are still."""
    slow, scores = slow / shape[:, None, None], scores / shape[:, None, None]
    flat = scores.reshape(-1, scores.shape[2])
    for _ in range(3):
        # A frame counts less the more the maps leave of it, so that no other artifact pulls them its way.
        left = power(slow - np.tensordot(scores, loads.T, 1)).sum(axis=(0, 2))
        weights = 1 / np.maximum(left / np.median(left), 1)
        weighted = (scores * weights[:, None]).reshape(flat.shape).conj().T
        loads = np.linalg.solve((weighted @ flat).real, (weighted @ slow.reshape(len(flat), -1)).real).T
    active = power(scores).sum(axis=(0, 2))
    weights /= np.maximum(active / np.median(active), 1)
    rest = covariance_of(slow * np.sqrt(weights)[:, None])
    return loads, steadied(rest, len(flat))


def _brain_in(eyes: Sources, quiet: np.ndarray, hz: np.ndarray, restless: np.ndarray) -> np.ndarray:
    """Return bin × map: the brain's power in the eyes' scores, given the quiet frames' spectra.

    The eyes' faster waves come and go, so what a score has even in its stillest frames is the brain's.
    But lids that are ``restless`` drift all the time, and have nearly all of the slowest waves.
    """
    powers = eyes.powers(quiet)
    mean = powers.mean(axis=1)
    # A steady signal's power in one bin is exponentially distributed.
    steady = np.quantile(powers, STILLEST, axis=1) / -np.log1p(-STILLEST)
    share = eyes.brain / np.maximum(mean, np.finfo(float).tiny)
    slowest = eyes.brain * np.where(restless, np.maximum(share**2, LEAST_BRAIN), 1)
    return np.where(hz[:, None] <= RESTLESS_HZ, slowest, np.clip(steady, eyes.brain, mean))


def fit_eyes(
    spectra: np.ndarray, quiet: np.ndarray, eog: np.ndarray, background: Background, cap: Cap, trusted: bool
) -> Sources | None:
    """Return the eyes in these spectra, of which some frames are quiet.

    ``eog`` has the spectra of any EOG channels. Unless the positions are ``trusted``, shape alone may do.
    """
    band = background.bands[0]
    slow = spectra[band.bins]
    if slow.shape[2] < 2:
        return None
    filters, loads = separate(slow)
    centred = loads - np.median(loads, axis=0)
    peaks = centred[np.abs(centred).argmax(axis=0), np.arange(loads.shape[1])]
    peaks[peaks == 0] = 1
    if trusted and cap.sees_eyes:
        # A blink is positive at the eyes, also where the reference lies there and the far electrodes swing.
        closeness = cap.eye_distances.mean() - cap.eye_distances
        peaks = np.copysign(peaks, closeness @ loads[cap.placed])
    scores, loads = np.tensordot(slow, filters * peaks, 1), loads / peaks
    found = _distinct(_judged(scores, loads, eog, background, cap, trusted and bool(cap.placed.any())), loads)
    if not found:
        return None
    sources, labels, sizes = map(list, zip(*found, strict=True))
    loads, rest = _refined(slow, scores[..., sources], loads[:, sources], band.shape)
    eyes = describe_sources(labels, loads * sizes, rest, slow[:, quiet], band.shape**2)
    blinks, floor = np.array(labels) == "blink", eyes.floor
    if sparse := len(loads) < ENOUGH_CHANNELS:
        # The map cannot tell a blink from the front of the brain here, so its height must.
        rate = 4 * len(slow) / background.seconds
        series = _series(np.tensordot(slow, eyes.filters, 1)) * rate**0.5
        floor = np.maximum(blinks * evidence.between_blinks(series, rate), SPARSE_FLOOR)
    brain = _brain_in(eyes, slow[:, quiet], background.hz[band.bins], blinks & (not sparse))
    return replace(eyes, brain=brain, floor=floor)
