"""Fit the model of time to stretches with gaps, by stochastic EM (Celeux and Diebolt 1985)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...base.threads import single_blas
from ..lagged import windows
from .conditional import condition
from .line import straight_line
from .model import LEAST_NOISE, TimeModel
from .precision import BATCH_VALUES
from .regression import choose_lags, damped, regress, steadied

# The cells of the past that a row is regressed on: the cost of a gap grows with the square of this.
PAST_CELLS = 96
# Two lags follow a slope, however many the channels. More than 32 gained nothing on lone sensors.
LAGS = (2, 32)
# A regression needs about this many rows for each lag.
ROWS_PER_LAG = 10
# A prediction error this many standard deviations long, or as rare in many channels, starts to lose weight.
HUBER = 2.5
# Rounds stop once the prediction errors' variance changes by less than this share.
SETTLED = 0.02
MOST_ROUNDS = 30
# A value this many times the range of the middle 80% outside that range is no reading. Huber's weights
# deal with less. The range is taken from about this many rows.
WILD = 1000
QUANTILE_ROWS = 2000


def without_codes(sample: np.ndarray) -> np.ndarray:
    """Return a float64 copy with gaps for values so wild, such as 1e37, that they would swamp all others."""
    ordered = np.sort(sample[:: len(sample) // QUANTILE_ROWS + 1].T).astype(np.float64)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    low, high = (ordered[np.arange(len(ordered)), place] for place in (last // 10, last - last // 10))
    reach = np.where(high > low, WILD * (high - low), np.inf)
    out = sample.astype(np.float64, order="C")
    out[(out < low - reach) | (out > high + reach)] = np.nan
    return out


def location_and_scale(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's mean and standard deviation, gaps aside and without overflow."""
    low, high = (np.nan_to_num(extreme.reduce(sample.T.copy(), axis=1)) for extreme in (np.fmin, np.fmax))
    low, span = low.astype(np.float64), high.astype(np.float64) - low
    shares = (sample - low) / np.where(span > 0, span, 1)
    gaps = np.isnan(shares)
    shares[gaps] = 0
    ones = np.ones(len(sample))
    counts = np.maximum(ones @ ~gaps, 1)
    mean = ones @ shares / counts
    return low + mean * span, np.sqrt(np.maximum(ones @ shares**2 / counts - mean**2, 0)) * span


def _batches(stretches: Sequence[np.ndarray], lags: int) -> Iterator[np.ndarray]:
    """Yield copies of the windows of ``lags + 1`` rows that have no gap."""
    for z in stretches:
        every = windows(z, lags + 1)
        rows = np.flatnonzero(_whole(z, lags))
        step = max(BATCH_VALUES // every.shape[1], 1024)
        for first in range(0, len(rows), step):
            yield every[rows[first : first + step]]


def _whole(z: np.ndarray, lags: int) -> np.ndarray:
    """Tell which windows of ``lags + 1`` rows have no gap."""
    gappy = np.concatenate([[0], np.cumsum(np.isnan(z @ np.ones(z.shape[1])))])
    return gappy[lags + 1 :] == gappy[: max(len(z) - lags, 0)]


def _products(
    stretches: Sequence[np.ndarray], lags: int, before: TimeModel | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the mean row, the mean products of windows about it, and their number.

    Windows whose last row the model ``before`` predicts badly count for less, by Huber's weights.
    """
    width = stretches[0].shape[1]
    size = (lags + 1) * width
    # Wilson and Hilferty's quantile of chi-squared.
    limit = width * (1 - 2 / (9 * width) + HUBER * np.sqrt(2 / (9 * width))) ** 3
    products, sums, total, count = np.zeros((size, size)), np.zeros(size), 0.0, 0
    for batch in _batches(stretches, lags):
        roots = np.ones(len(batch))
        if before is not None:
            taps = before.precision.taps
            white = batch[:, -len(taps) :] @ taps - np.tile(before.mean, before.lags + 1) @ taps
            roots = np.minimum(limit / np.maximum(np.einsum("ij,ij->i", white, white), limit), 1) ** 0.25
            batch *= roots[:, None]
        products += np.dot(batch.T, batch)
        sums += roots @ batch
        total += roots @ roots
        count += len(batch)
    sums /= total
    mean = sums[-width:]
    offset = sums - np.tile(mean, lags + 1)
    return mean, products / total - np.outer(sums, sums) + np.outer(offset, offset), count


def _maximise(mean: np.ndarray, products: np.ndarray, count: float) -> TimeModel:
    width = len(mean)
    weights = regress(products, width, count)
    left = np.vstack([-weights, np.eye(width)])
    start = products[width:, width:]
    start = start + np.diag(LEAST_NOISE + start.diagonal() * len(start) / count**2)
    coefficients = weights.reshape(-1, width, width)[::-1]
    return TimeModel(mean, np.ones(width), coefficients, steadied(left.T @ products @ left, count), start)


def _volume(model: TimeModel) -> float:
    return float(np.linalg.slogdet(model.innovation)[1]) / len(model.mean)


def _fit_standardised(stretches: list[np.ndarray], most_lags: int) -> TimeModel:
    width = stretches[0].shape[1]
    cells = sum(z.size for z in stretches)
    seen = 1 - sum(np.count_nonzero(np.isnan(z)) for z in stretches) / cells
    whole = sum(np.count_nonzero(_whole(z, most_lags)) for z in stretches)
    direct = 2 * whole * width >= cells
    completed = (
        stretches if direct else [np.nan_to_num(straight_line(z), copy=False).copy("C") for z in stretches]
    )
    share = 1 if direct else seen
    rng = np.random.default_rng(0)
    model = None
    for _ in range(MOST_ROUNDS):
        if model is not None and not direct:
            completed = [
                condition(model.precision, z - model.mean, rng=rng)[0] + model.mean for z in stretches
            ]
        mean, products, count = _products(completed, most_lags, model)
        informed = max(count * share, 2)
        size = (choose_lags(products, width, informed) + 1) * width
        before, model = model, _maximise(mean, products[-size:, -size:], informed)
        if before is not None and abs(_volume(model) - _volume(before)) < SETTLED * share:
            break
    return model


def fit_time_model(stretches: Sequence[np.ndarray], most_lags: int | None = None) -> TimeModel:
    """Fit a vector autoregression to unbroken stretches of evenly spaced rows, with NaN for gaps.

    The data chooses the number of lags, up to ``most_lags`` or a limit that falls with the channels.
    """
    lengths = np.array([len(stretch) for stretch in stretches])
    sample = without_codes(np.concatenate(stretches))
    mean, scale = location_and_scale(sample)
    width, live = len(mean), np.flatnonzero(scale)
    if not len(live):
        return TimeModel.without_lags(mean, np.zeros((width, 0)), scale)
    if most_lags is None:
        most_lags = int(np.clip(PAST_CELLS // len(live), *LAGS))
    typical = int(lengths @ lengths / lengths.sum())
    most_lags = min(most_lags, lengths.sum() // ROWS_PER_LAG, typical // 2)
    with single_blas():
        z = (sample.take(live, axis=1) - mean[live]) / scale[live]
        model = _fit_standardised(np.split(z, np.cumsum(lengths)[:-1]), most_lags)
        model = replace(model, coefficients=damped(model.coefficients))
    mean[live] += model.mean * scale[live]
    coefficients, innovation = np.zeros((model.lags, width, width)), np.eye(width)
    coefficients[:, live[:, None], live] = model.coefficients
    innovation[np.ix_(live, live)] = model.innovation
    start, past = np.eye(model.lags * width), (np.arange(model.lags)[:, None] * width + live).ravel()
    start[np.ix_(past, past)] = model.start
    return TimeModel(mean, scale, coefficients, innovation, start)
