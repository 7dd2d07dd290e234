"""Each sensor's own noise level, and the colour that the sensors' noise has in common.

A sensor's noise is the floor, over frequency, of what it shares with no other sensor. What it alone sees
above that floor is its own signal, unless all the sensors' floors have the same spectrum.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.spread import robust_spread
from ...core.stft import band_covariances, band_samples
from ...core.whiten import ROUNDING
from .factors import STEPS, constraints, own_variances, scaled
from .shrinkage import noise_edge

# Noise is called coloured if its power varies this many times over frequency, ...
LEAST_COLOUR = 1.4
# ... the sensors' log spectra agree, beyond sampling error, to within the second row where they rise by the
# first (simulated 1/f noise usually comes to a third of that; real EEG, ECG and logs to well over it), ...
SAME_SHAPE = ((0, 2.5, 4.5), (0, 0.15, 0.55))
# ... in the typical band this share of the eigenvalues is flat (those of real signals fall smoothly), ...
LEAST_FLAT = 0.7
# ... which few frames cannot refute, so held-out ones must show the weaker components level to this factor
# (simulated noise mostly comes to under 1.15; real EEG, fMRI and logs to more), ...
MOST_FALL = 1.2
# ... there are this many sensors to agree, ...
LEAST_SENSORS = 4
# ... and what they share has this much of the noise's power. Otherwise each has a signal of its own.
LEAST_SHARED = 0.04
# Slow noise has about this many independent samples in the lowest bin, however many frames there are, ...
SLOWEST_SAMPLES = 16
# ... so its components there stray up to this many times its mean power.
SLOWEST_SLACK = 4
# Towards low frequencies, noise may rise as 1/f (flicker) or as it does in the upper octaves, with this much
# added to the exponent and times this factor. What rises from a flat floor beyond that is a signal.
STEEPER = 0.25
SLACK = 2.5
# A sensor has a signal of its own if what it alone sees is this many times its floor in some band.
OWN_SIGNAL = 2
# A spectrum follows a random walk's if it fits this many bands, to this many times their error variance.
WALK_BANDS = 5
WALK_MISFIT = 3
# A sensor that repeats its last value in this share of the rows is rounded more coarsely than its noise.
REPEATS = 0.25
# The rows that medians are taken over.
MEDIAN_ROWS = 4096


class Noise(NamedTuple):
    """The noise's variance is ``variances[channel] * colour[frequency]``."""

    variances: np.ndarray
    colour: np.ndarray

    @property
    def coloured(self) -> bool:
        return bool(np.ptp(self.colour))

    @property
    def ceiling(self) -> np.ndarray:
        """The colour to filter by."""
        return np.r_[self.colour[0] * (SLOWEST_SLACK if self.coloured else 1), self.colour[1:]]


def wide_bands(spectra: np.ndarray, most: int) -> np.ndarray:
    """Return the edges of up to ``most`` equal bands, each with about twice as many samples as channels."""
    bins, frames, width = spectra.shape
    count = np.clip(min(bins * frames // (2 * width + 32), bins // 2), 1, most)
    return np.linspace(0, bins, count + 1).round().astype(int)


def _floor(logs: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return each channel's mean over the bands that are not clearly above its lowest."""
    weights = (logs - 2 * errors <= (logs + 2 * errors).min(axis=0)) / errors**2
    return np.exp((weights * logs).sum(axis=0) / weights.sum(axis=0))


def _under_walk(variances: np.ndarray, errors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Bound each channel's noise by what is left of its bands once a random walk's spectrum is taken off.

    A signal that wanders or jumps falls only as 1 / sin², so it is still there in the highest band.
    """
    upper = edges[:-1] >= edges[-1] // 5
    if upper.sum() < WALK_BANDS:
        return np.full(variances.shape[1], np.inf)
    angles = np.pi / 2 * edges[-upper.sum() - 1 :] / edges[-1]
    walk = -np.diff(1 / np.tan(angles)) / np.diff(angles)
    target = 1 / errors[upper].T[..., None]
    design = np.stack([np.ones(len(walk)), walk], axis=1) * target / variances[upper].T[..., None]
    solver = np.linalg.pinv(design)
    fitted = solver @ target
    misfit = ((design @ fitted - target) ** 2).sum(axis=(1, 2)) / (len(walk) - 2)
    bound = np.maximum(fitted[:, 0, 0], 0) + np.linalg.norm(solver[:, 0], axis=1)
    # Where the walk is the lesser part of the highest band, the plain floor is the steadier estimate.
    return np.where((misfit < WALK_MISFIT) & (fitted[:, 1, 0] > bound), bound, np.inf)


def _bulk_level(values: np.ndarray, samples: float) -> tuple[float, float]:
    """Return the level of the flat tail of falling eigenvalues, and the power that stands above it."""
    width = len(values)
    count = int(min(width, samples) // 2)
    for _ in range(STEPS):
        level = max(values[count:].mean() / (1 - count / samples), ROUNDING * values[0])
        clear = values > level * noise_edge(width / samples)
        count = int(min(clear.sum(), width - 1, samples // 2))
    return level, (values[:count] - level).sum()


def _fall(white: np.ndarray, nulls: int) -> float:
    """Return the power of the middle third of the typical band's components, over that of the last third.

    Each half of the frames is measured along the other's components. Noise is then level, however few the
    frames, where its own eigenvalues would spread as far as those of any signal.
    """
    if white.shape[1] < 2:
        return np.inf
    edges = wide_bands(white, 16)
    halves = np.array([band_covariances(half.copy(), edges) for half in np.array_split(white, 2, axis=1)])
    axes = np.linalg.eigh(halves)[1][..., nulls:]
    powers = (axes.conj() * (halves[::-1] @ axes)).real.sum(axis=(0, 2))
    third = max(powers.shape[1] // 3, 1)
    return float(np.median(powers[:, third : 2 * third].sum(axis=1) / powers[:, :third].sum(axis=1)))


def _colour(spectra: np.ndarray, variances: np.ndarray, nulls: int) -> np.ndarray | None:
    """Return the level of the sensors' noise in each bin, or None if it may be their own signals."""
    bins, frames, width = spectra.shape
    cuts = [0]
    while cuts[-1] < bins:
        cuts.append(min(cuts[-1] + int(np.clip(cuts[-1] // 3, 1, max(bins // 16, 1))), bins))
    edges = np.array(cuts)
    widths = np.diff(edges)
    samples = 2 * band_samples(widths, frames)
    samples[0] = min(frames, SLOWEST_SAMPLES)
    covariances = scaled(band_covariances(spectra, edges, real=True), variances[None])
    values = np.linalg.eigvalsh(covariances)[:, nulls:][:, ::-1]
    levels, shared = np.array([_bulk_level(*band) for band in zip(values, samples, strict=True)]).T
    flat = values <= (levels * noise_edge(values.shape[1] / samples))[:, None]
    if np.median(flat.mean(axis=1)) < LEAST_FLAT:
        return None
    colour = np.maximum(np.repeat(levels, widths), ROUNDING * levels.max())
    if np.repeat(shared, widths)[2:].sum() < LEAST_SHARED * width * colour[2:].sum():
        return None
    anchor = bins // 4
    octave = np.log2(colour[anchor] / colour[2 * anchor])
    # The lowest bin holds all the slower octaves too.
    flattened = colour[: anchor + 1] * np.maximum(np.arange(anchor + 1), 1 / 6) ** (max(octave, 1) + STEEPER)
    if (flattened[::-1] > SLACK * np.minimum.accumulate(flattened[::-1])).any():
        return None
    white = spectra[1:] / np.sqrt(colour[1:, None, None] * variances)
    return colour if _fall(white, nulls) < MOST_FALL else None


def median_error(rows: float) -> float:
    """Return the relative standard error of a robust spread, which is 37% as efficient as the usual one."""
    return float(2 * 0.37 * rows) ** -0.5


def rounding_steps(steps: np.ndarray) -> np.ndarray:
    """Return the median size of these steps in the channels that often take none, being coarsely rounded."""
    quantum = np.zeros(steps.shape[1])
    for column in np.flatnonzero(((steps == 0).mean(axis=0) > REPEATS) & steps.any(axis=0)):
        quantum[column] = np.median(np.abs(steps[steps[:, column] != 0, column]))
    return quantum


def _quiet_variances(pieces: list[np.ndarray]) -> np.ndarray:
    """Bound each channel's noise by its median second difference.

    Noise is always there, unlike a signal's bouts and edges, which raise the whole spectrum.
    """
    every = sum(map(len, pieces)) // MEDIAN_ROWS + 1
    steps = np.concatenate([piece[1:-1:every] - piece[:-2:every] for piece in pieces])
    bends = np.concatenate([piece[2::every] - piece[1:-1:every] for piece in pieces]) - steps
    # Coarse rounding hides the noise from a median, and flickers by up to half a step.
    flicker = (rounding_steps(steps) / 2) ** 2
    middle, mean = robust_spread(bends) * (1 + median_error(len(bends))), (bends**2).mean(axis=0)
    # A second difference multiplies the variance of white noise by 1 + 4 + 1.
    return np.maximum(np.maximum(middle**2, np.sqrt(ROUNDING) * mean) / 6, flicker)


def _common_colour(
    spectra: np.ndarray, logs: np.ndarray, errors: np.ndarray, error: float, nulls: int
) -> Noise | None:
    """Return coloured noise if the sensors' own log variances, by band, vary and agree to this error."""
    bins, _, width = spectra.shape
    shapes = logs - np.median(logs, axis=0)
    common = np.median(shapes, axis=1, keepdims=True)
    rise = np.ptp(common)
    varies = rise > np.log(LEAST_COLOUR) + 4 * error / np.sqrt(width)
    agree = np.median(np.abs(shapes - common), axis=1) < error + np.interp(rise, *SAME_SHAPE)
    if width < LEAST_SENSORS or not varies or not agree.all():
        return None
    floor = _floor(logs - common, errors)
    colour = _colour(spectra, floor, nulls)
    if colour is None:
        return None
    mean = np.average(colour, weights=np.r_[0.5, np.ones(bins - 2), 0.5])
    return Noise(floor * mean, colour / mean)


def measure_noise(
    pieces: list[np.ndarray], spectra: np.ndarray, covariances: np.ndarray, edges: np.ndarray
) -> Noise:
    """Estimate the noise of unbroken pieces, given their spectra and its real covariances in wide bands."""
    bins, frames, width = spectra.shape
    total = covariances.mean(axis=0)
    if edges[1] > 4:
        # Drift fills the two lowest bins, and has too few independent samples to be compared across sensors.
        edges = np.r_[2, edges[1:]]
        covariances = np.r_[band_covariances(spectra, edges[:2], real=True), covariances[1:]]
    samples = 2 * band_samples(np.diff(edges), frames)
    nulls = constraints(total, samples.sum())
    variances, errors = own_variances(covariances, samples, nulls)
    logs = np.log(np.maximum(variances, ROUNDING * total.diagonal()))
    error = np.sqrt(2 / max(samples.min() - width / 2, samples.min() / 2))
    if (coloured := _common_colour(spectra, logs, errors, error, nulls)) is not None:
        return coloured
    floor = _floor(logs, errors)
    # A signal that comes in bouts or jumps, or else wanders, raises the floor too.
    own = (logs - 2 * errors).max(axis=0) > np.log(OWN_SIGNAL * floor)
    if own.any():
        quiet = _quiet_variances([piece[:, own] for piece in pieces])
        walk = np.minimum(floor[own], _under_walk(np.exp(logs[:, own]), errors[:, own], edges))
        floor[own] = np.where(quiet < floor[own], np.maximum(quiet, ROUNDING * total.diagonal()[own]), walk)
    return Noise(floor, np.ones(bins))
