"""Choose the window, and sort the components into a trend and cycles by their frequencies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..stft import analyse
from .peaks import LEAST_RATIO, Peak

#: A component's group: the trend, a cycle by its number from 0, or neither.
TREND, OTHER = -1, -2
# With no slow cycle the window is this long: it takes 27 dB off white noise, and 40 ms to solve.
USUAL_WINDOW = 512
# The longest window chosen unasked holds two days of a log by the minute, and takes seconds to solve.
LONGEST_WINDOW = 3072
# A window parts two frequencies cleanly if they are this many cycles apart within it.
APART = 4
# A component's spectrum spreads this many cycles per window around its frequency.
SPREAD = 1.5
# A cycle with less of the variance than this is not worth a longer window.
NOTABLE_SHARE = 0.01
# The noise's level beside a group is the median of this many components on each side.
NEIGHBOURS = 8


def choose_window(peaks: list[Peak], length: int) -> int:
    """Return a window that parts these cycles from each other and from the trend, in stretches this long."""
    most = max(min(length // 2, LONGEST_WINDOW), 2)
    notable = [peak.frequency for peak in peaks if peak.share > NOTABLE_SHARE and peak.frequency * most > 1]
    window = max(min(length // 3, USUAL_WINDOW), 2)
    if not notable:
        return window
    window = min(max(window, APART / np.diff([0, *notable]).min()), most)
    # A whole number of the longest period keeps that cycle and its harmonics out of the trend.
    periods = min(np.ceil(window * notable[0] - 0.01), np.floor(most * notable[0]))
    return round(periods / notable[0])


def resolved(peaks: list[Peak], window: int) -> list[Peak]:
    """Return the cycles that this window tells from the trend and from stronger ones, strongest first."""
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.share):
        others = [0, *(other.frequency for other in kept)]
        if (window + 1) * np.abs(np.subtract(others, peak.frequency)).min() > 1:
            kept.append(peak)
    return kept


def harmonics(frequencies: np.ndarray, window: int) -> list[int]:
    """Return the largest family of a frequency and its multiples that holds the first, from the lowest up."""
    rising = np.argsort(frequencies)
    best: list[int] = []
    for base in frequencies[rising]:
        ratios = frequencies[rising] / base
        # Within a twentieth of the way to the next multiple, and closer than the window can tell.
        whole = (np.abs(ratios - ratios.round()) < min(0.05, 0.5 / window / base)) & (ratios > 0.5)
        family = rising[whole].tolist()
        if 0 in family and len(family) > max(len(best), 1) and ratios[whole][1] < 3.5:
            best = family
    return best


@dataclass(frozen=True, eq=False)
class Grouped:
    """Orthonormal vectors (window × k), with each one's sum of squares and its group."""

    vectors: np.ndarray
    squares: np.ndarray
    groups: np.ndarray


def group_components(
    vectors: np.ndarray, squares: np.ndarray, peaks: list[Peak], samples: float | None
) -> Grouped:
    """Group eigenvectors, given in falling order, by the bands that hold their power.

    With ``samples``, the number of windows that do not overlap, they are all the eigenvectors, and only those
    that stand above the noise are kept.
    """
    shares, frequencies = _band_shares(vectors, peaks)
    if samples is not None:
        keep = _above_noise(shares, frequencies, squares, peaks, samples)
        vectors, squares, shares = vectors[:, keep], squares[keep], shares[:, keep]
    vectors, squares = _unmixed(vectors, squares, shares)
    shares = _band_shares(vectors, peaks)[0]
    groups = np.where(shares.sum(axis=0) > 0.5, shares.argmax(axis=0) + TREND, OTHER)
    keep = np.flatnonzero((groups != OTHER) | (samples is None))
    return Grouped(vectors[:, keep], squares[keep], groups[keep])


def _band_shares(vectors: np.ndarray, peaks: list[Peak]) -> tuple[np.ndarray, np.ndarray]:
    """Return each vector's share of power in the trend's band and each cycle's, and its main frequency."""
    window, count = vectors.shape
    if not count:
        return np.zeros((len(peaks) + 1, 0)), np.zeros(0)
    length = window + window % 2
    power = np.abs(analyse(np.pad(vectors, ((0, length - window), (0, 0))), length)[:, 0]) ** 2
    power[1:-1] *= 2
    bins = np.arange(len(power)) / length
    low, high = np.array([(0.0, 0.0), *((peak.low, peak.high) for peak in peaks)]).T[:, :, None]
    distance = np.maximum(low - bins, bins - high)
    near = distance * window < SPREAD
    # A slope within the window looks like one cycle of it, and is the trend's unless a cycle lies there.
    distance[0] = np.maximum(distance[0] - 0.5 / window, 0)
    bands = near & (distance.argmin(axis=0) == np.arange(len(distance))[:, None])
    return bands @ power / power.sum(axis=0), bins[power.argmax(axis=0)]


def _above_noise(
    shares: np.ndarray, frequencies: np.ndarray, squares: np.ndarray, peaks: list[Peak], samples: float
) -> np.ndarray:
    """Tell which components lie in a band, and are larger than the noise's components beside it."""
    from scipy.special import gammainccinv

    # An eigenvalue of noise is a spectral estimate, with 3 degrees of freedom for each window's length.
    factor = max(LEAST_RATIO, gammainccinv(1.5 * samples, 1e-3) / (1.5 * samples))
    noise = np.flatnonzero(shares.sum(axis=0) < 0.5)
    noise = noise[np.argsort(frequencies[noise], kind="stable")]
    keep = np.zeros(len(squares), bool)
    for band, centre in enumerate([0, *(peak.frequency for peak in peaks)]):
        place = int(np.searchsorted(frequencies[noise], centre))
        sides = noise[max(place - NEIGHBOURS, 0) : place], noise[place : place + NEIGHBOURS]
        levels = [np.median(squares[side]) for side in sides if len(side)] or [0]
        level = np.sqrt(levels[0] * levels[-1])
        # A pair of components may be shared among a few cycles of one strength.
        members = (shares[band] > 0.2) & (squares > 1e-12 * squares[0])
        # A cycle has passed its own test, so it needs no margin for chance, and gets its sine and cosine.
        keep |= members & (squares > (LEAST_RATIO if band else factor) * level)
        keep[np.flatnonzero(members)[: 2 * bool(band)]] = True
    return keep


def _unmixed(vectors: np.ndarray, squares: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn eigenvectors of like size that mix two bands, so that each has one frequency.

    Equal eigenvalues leave their vectors undefined. The size of their differences along the window settles
    them, as in Golyandina and Shlemov's SSA with derivatives.
    """
    vectors, squares = vectors.copy(), squares.copy()
    mixed = np.flatnonzero(shares.sum(axis=0) - shares.max(axis=0, initial=0) > 0.01)
    gaps = np.flatnonzero(squares[mixed[:-1]] > LEAST_RATIO * squares[mixed[1:]]) + 1
    for cluster in np.split(mixed, gaps):
        steps = np.diff(vectors[:, cluster], axis=0)
        turn = np.linalg.eigh(steps.T @ steps)[1]
        vectors[:, cluster], squares[cluster] = vectors[:, cluster] @ turn, squares[cluster] @ turn**2
    return vectors, squares
