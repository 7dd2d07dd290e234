"""Each sensor's own noise level, and the colour that the sensors' noise has in common."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.stft import band_covariances, band_samples
from ...core.whiten import ROUNDING, data_rank
from .shrinkage import noise_edge

# The levels settle within this many steps of Fisher scoring. More only drive a good sensor's to zero.
STEPS = 5
# With up to this many channels, each weighs more in the factors, and twice the steps are needed.
FEW_CHANNELS = 16
# Holds still the combinations of levels that the data cannot tell apart.
RIDGE = 0.002
RIDGE_SAMPLES = 10
# References and projectors take away at most this share of the directions. With more, noise is absent.
MOST_CONSTRAINTS = 1 / 7
# Noise is called coloured if its power varies this many times over frequency, ...
LEAST_COLOUR = 1.4
# ... the sensors' log spectra agree, beyond sampling error, to within the second row where they rise by the
# first (simulated 1/f noise usually comes to a third of that; real EEG, ECG and logs to well over it), ...
SAME_SHAPE = ((0, 2.5, 4.5), (0, 0.15, 0.55))
# ... in all bands within this factor of the loudest, since a filter's stopband holds only leakage, ...
LOUD = 10
# ... there are this many sensors to agree, ...
LEAST_SENSORS = 4
# ... and what they share has this much of the noise's power. Otherwise each has a signal of its own.
LEAST_SHARED = 0.04
# The common colour fits each sensor's log spectrum to about this.
SHAPE_ERROR = 0.12
# Slow noise has about this many independent samples in the lowest bin, however many frames there are, ...
SLOWEST_SAMPLES = 16
# ... so its components there stray up to this many times its mean power.
SLOWEST_SLACK = 4
# Sensor noise rises no faster than 1/f. What passes this multiple of this power of it, from an eighth of the
# sampling rate down, is each sensor's own slow signal.
STEEP = 3
STEEPEST = 1.2
# Keeps the bound from a sensor's quiet rows clear of steady noise, also if that is short or heavy-tailed.
QUIET_SLACK = 1.5
# A spectrum follows a random walk's if it fits this many bands, to this many times their error variance.
WALK_BANDS = 5
WALK_MISFIT = 3
# A sensor that repeats its last value in this share of the rows is rounded more coarsely than its noise.
REPEATS = 0.25
# The rows that this is judged on.
STEP_ROWS = 1024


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


def constraints(covariance: np.ndarray, samples: float) -> int:
    """Count the directions that a reference, a projector or a duplicate has emptied of noise and signal."""
    width = len(covariance)
    nulls = width - data_rank(covariance) if samples > 2 * width else 0
    return nulls if nulls <= MOST_CONSTRAINTS * width else 0


def noise_free(sample: np.ndarray) -> bool:
    """Say whether the others give every channel exactly. A single spike would break that for its own."""
    rows, width = sample.shape
    if rows <= 2 * width:
        return False
    # Large steps are scaled down, or one row of fill codes would make all the rest look like rounding.
    steps = np.diff(sample, axis=0)
    sizes = np.abs(steps).max(axis=1, keepdims=True)
    steps /= np.maximum(sizes, max(np.quantile(sizes, 0.9), np.finfo(float).tiny))
    covariance = steps.T @ steps
    if not covariance.diagonal().all():
        return False
    values, vectors = np.linalg.eigh(_scaled(covariance[None], covariance.diagonal()[None])[0])
    nulls = vectors[:, values < ROUNDING * values[-1]]
    return nulls.shape[1] > MOST_CONSTRAINTS * width and bool((nulls**2).sum(axis=1).min() > ROUNDING**0.5)


def _scaled(covariances: np.ndarray, variances: np.ndarray) -> np.ndarray:
    size = np.sqrt(variances)
    return covariances / size[:, :, None] / size[:, None]


def _upper_bound(covariances: np.ndarray, samples: np.ndarray, nulls: int) -> np.ndarray:
    """Return what regression on the other channels leaves of each, or its variance if samples are few."""
    width = covariances.shape[1]
    total = np.einsum("bii->bi", covariances)
    total = np.maximum(total, ROUNDING**2 * total.max(axis=0))
    if samples.min() < 1.25 * width + 8:
        return total
    values, vectors = np.linalg.eigh(_scaled(covariances, total))
    inverse = (vectors[..., nulls:] ** 2 / np.maximum(values[:, None, nulls:], ROUNDING)).sum(axis=2)
    # Two standard errors of slack, so that the bound rarely cuts off a true level.
    slack = samples / (samples - width) * (1 + np.sqrt(8 / (samples - width)))
    return total * np.minimum(slack / np.maximum(inverse, ROUNDING), 1)


def own_variances(covariances: np.ndarray, samples: np.ndarray, nulls: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the variance that each channel shares with no other, and the standard error of its logarithm.

    This is factor analysis of a stack of real covariances, with as many factors as stand clear of the noise.
    It starts above the truth and comes down, since a level set too low turns that noise into a factor.
    """
    width, samples = covariances.shape[1], samples[:, None]
    variances = bound = _upper_bound(covariances, samples, nulls)
    least = ROUNDING * np.einsum("bii->bi", covariances) + ROUNDING * bound
    ridge = RIDGE + RIDGE_SAMPLES / samples[..., None]
    for _ in range(STEPS if width > FEW_CHANNELS else 2 * STEPS):
        values, vectors = np.linalg.eigh(_scaled(covariances, variances))
        noise = values < noise_edge(width / samples) * (1 + 2 / np.sqrt(samples))
        noise[:, :nulls], noise[:, nulls] = False, True
        factors = width - nulls - noise.sum(axis=1, keepdims=True)
        values = np.maximum(values, ROUNDING) * noise * samples / np.maximum(samples - factors, 1)
        level = values.sum(axis=1, keepdims=True) / noise.sum(axis=1, keepdims=True)
        projector = (vectors * noise[:, None]) @ vectors.transpose(0, 2, 1)
        seen = np.einsum("bii->bi", projector)
        excess = (vectors**2 @ (values / level)[..., None])[..., 0] - seen
        step = np.linalg.solve(projector**2 + ridge * np.eye(width), excess[..., None])[..., 0]
        before, variances = variances, np.clip(variances * level * np.clip(1 + step, 0.4, 2), least, bound)
        if np.abs(variances / before - 1).max() < 0.03:
            break
    information = projector**2 * np.maximum(samples - factors, 1)[..., None] / 2 + np.eye(width)
    # How far a level lies under its bound rests on the count of factors, which may be wrong.
    return variances, np.hypot(
        np.einsum("bii->bi", np.linalg.inv(information)) ** 0.5, np.log(bound / variances) / 2
    )


def wide_bands(spectra: np.ndarray) -> np.ndarray:
    """Return the edges of up to 16 equal bands, each with about twice as many samples as channels."""
    bins, frames, width = spectra.shape
    count = np.clip(min(bins * frames // (2 * width + 32), bins // 2), 1, 16 if width <= 128 else 8)
    return np.linspace(0, bins, count + 1).round().astype(int)


def _floor(logs: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return each channel's mean over the bands that are not clearly above its lowest."""
    weights = (logs - 2 * errors <= (logs + 2 * errors).min(axis=0)) / errors**2
    return np.exp((weights * logs).sum(axis=0) / weights.sum(axis=0))


def _under_walk(variances: np.ndarray, errors: np.ndarray, edges: np.ndarray) -> float:
    """Bound one channel's noise by what is left of its bands once a random walk's spectrum is taken off.

    A signal that wanders or jumps falls only as 1 / sin², so it is still there in the highest band.
    """
    upper = edges[:-1] >= edges[-1] // 5
    if upper.sum() < WALK_BANDS:
        return np.inf
    angles = np.pi / 2 * edges[-upper.sum() - 1 :] / edges[-1]
    walk = -np.diff(1 / np.tan(angles)) / np.diff(angles)
    design = np.stack([np.ones(len(walk)), walk], axis=1) / (variances * errors)[upper, None]
    solver = np.linalg.pinv(design)
    fitted = solver @ (1 / errors[upper])
    misfit = ((design @ fitted - 1 / errors[upper]) ** 2).sum() / (len(walk) - 2)
    bound = float(max(fitted[0], np.linalg.norm(solver[0])))
    # Where the walk is the lesser part of the highest band, the plain floor is the steadier estimate.
    return bound if misfit < WALK_MISFIT and fitted[1] > bound else np.inf


def _bulk_level(values: np.ndarray, samples: float) -> tuple[float, float]:
    """Return the level of the flat tail of falling eigenvalues, and the power that stands above it."""
    width = len(values)
    count = int(min(width, samples) // 2)
    for _ in range(STEPS):
        level = max(values[count:].mean() / (1 - count / samples), ROUNDING * values[0])
        clear = values > level * noise_edge(width / samples)
        count = int(min(clear.sum(), width - 1, samples // 2))
    return level, (values[:count] - level).sum()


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
    covariances = _scaled(band_covariances(spectra, edges, real=True), variances[None])
    values = np.linalg.eigvalsh(covariances)[:, nulls:][:, ::-1]
    levels, shared = np.array([_bulk_level(*band) for band in zip(values, samples, strict=True)]).T
    colour = np.repeat(levels, widths)
    if np.repeat(shared, widths)[2:].sum() < LEAST_SHARED * width * colour[2:].sum():
        return None
    anchor = bins // 4
    # The lowest bin holds all the slower octaves too.
    most = STEEP * colour[anchor] * (anchor / np.maximum(np.arange(anchor), 1 / 6)) ** STEEPEST
    if (colour[:anchor] > most).any():
        return None
    return np.maximum(colour, ROUNDING * colour.max())


def spectral_noise(spectra: np.ndarray, covariances: np.ndarray, edges: np.ndarray, own: np.ndarray) -> Noise:
    """Estimate the noise in these spectra, given their real covariances in wide bands.

    A sensor's noise is the floor, over frequency, of what it shares with no other sensor. What it alone
    sees above that floor is its own signal, unless most sensors' floors rise in the same way. ``own`` marks
    the sensors known to have such a signal.
    """
    bins, frames, width = spectra.shape
    samples = 2 * band_samples(np.diff(edges), frames)
    total = covariances.mean(axis=0)
    nulls = constraints(total, samples.sum())
    variances, errors = own_variances(covariances, samples, nulls)
    logs = np.log(np.maximum(variances, ROUNDING * total.diagonal()))
    shapes = logs - np.median(logs, axis=0)
    common = np.median(shapes, axis=1, keepdims=True)
    error, rise = np.sqrt(2 / max(samples.min() - width / 2, samples.min() / 2)), np.ptp(common)
    varies = rise > np.log(LEAST_COLOUR) + 4 * error / np.sqrt(width)
    agree = np.median(np.abs(shapes - common), axis=1) < error + np.interp(rise, *SAME_SHAPE)
    loud = common[:, 0] > common.max() - np.log(LOUD)
    if width >= LEAST_SENSORS and varies and agree[loud].all():
        floor = _floor((logs - common)[agree], np.hypot(errors[agree], SHAPE_ERROR))
        colour = _colour(spectra, floor, nulls)
        if colour is not None:
            mean = np.average(colour, weights=np.r_[0.5, np.ones(bins - 2), 0.5])
            return Noise(floor * mean, colour / mean)
    floor = _floor(logs, errors)
    for channel in np.flatnonzero(own):
        floor[channel] = min(floor[channel], _under_walk(np.exp(logs[:, channel]), errors[:, channel], edges))
    return Noise(floor, np.ones(bins))


def rounding_steps(sample: np.ndarray) -> np.ndarray:
    """Return the median step of the channels that often take none, since they are coarsely rounded."""
    rows = np.arange(1, len(sample), -(-len(sample) // STEP_ROWS))
    steps = np.abs(sample[rows] - sample[rows - 1])
    quantum = np.zeros(sample.shape[1])
    for column in np.flatnonzero(((steps == 0).mean(axis=0) > REPEATS) & (steps > 0).any(axis=0)):
        quantum[column] = np.median(steps[steps[:, column] > 0, column])
    return quantum


def quiet_variances(pieces: list[np.ndarray], colour: np.ndarray) -> np.ndarray:
    """Bound each channel's noise by its median second difference.

    Noise is always there, unlike a signal's bouts and edges, which raise the whole spectrum.
    """
    bends = np.abs(np.concatenate([np.diff(piece, 2, axis=0) for piece in pieces]))
    gain = (colour * (2 * np.sin(np.linspace(0, np.pi / 2, len(colour)))) ** 4).mean()
    # A Gaussian's median size is 0.6745 standard deviations.
    middle = QUIET_SLACK * (np.median(bends, axis=0) / 0.6745) ** 2 / gain
    # Coarse rounding hides the noise from a median, and flickers by up to half a step.
    flicker = (rounding_steps(np.concatenate(pieces)) / 2) ** 2
    return np.max([middle, flicker, np.sqrt(ROUNDING) * (bends**2).mean(axis=0) / gain], axis=0)
