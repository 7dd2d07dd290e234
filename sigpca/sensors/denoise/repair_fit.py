"""Fit the model of time to a sample with spikes in it, and set the limits of the test for them."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...base.spans import spread
from ...base.threads import parallel
from ...core.spread import robust_spread
from ...core.time import TimeModel, fit_time_model
from ...recording.subsample import SMALL, subsample_rows
from .outliers import OutlierTest, fill_near, residuals
from .repair import STUCK_ROWS, Repair, stuck_cells

# In standard deviations. Gaussian noise never gets this far, and the filter removes what is smaller.
THRESHOLD = 6.0
LONGEST_SPIKE = 3
# Values this many interdecile ranges beyond the deciles (9 sigma) stay out of the first fit.
WILD = 3
# Repairing and fitting alternate at most this many times.
MOST_ROUNDS = 4
# Pulses recur if most of their intervals are within this share of the median one.
REGULAR = 0.15
# The channels in a group, for up to 512 in all and for more. A model's cost per value grows with them.
GROUP = (128, 32)
MOST_TOGETHER = 512
# With more channels than this, the others say far more of a cell than a second lag does, at less cost.
ONE_LAG = 48
# Without lags, a gap is filled only if the other channels explain this share of the variance.
LEAST_EXPLAINED = 0.1


def _wild(sample: np.ndarray) -> np.ndarray:
    ranked = np.sort(sample.T)
    last = np.maximum(np.count_nonzero(~np.isnan(ranked), axis=1) - 1, 0)
    low, high = ranked[np.arange(len(ranked)), [last // 10, last - last // 10]]
    reach = np.where(high > low, WILD * (high - low), np.inf)
    return (sample < low - reach) | (sample > high + reach)


def _several(spikes: np.ndarray) -> int:
    """Return the fewest spikes in one row that chance would hardly give once in this sample."""
    rows, width = spikes.shape
    # Rows with one spike tell the Poisson rate, unless most have more.
    counts = spikes.sum(axis=1)
    rate = counts.mean() if np.median(counts) else (counts == 1).sum() / (counts == 0).sum()
    several, expected = 2, rows * rate**2 / 2
    # Once spikes are common enough to coincide, to keep one by mistake costs more than all the noise.
    while expected > (0.1 if several == 2 else 0.001) and several <= width:
        several += 1
        expected *= rate / several
    return several


def _recurring(spikes: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Mark the channels whose spikes come at regular intervals, as heartbeats and gear teeth do."""
    from scipy.special import bdtrc

    recurring = np.zeros(spikes.shape[1], bool)
    for column in np.flatnonzero(spikes.any(axis=0)):
        pieces = np.split(spikes[:, column], cuts)
        steps = np.concatenate([np.diff(np.flatnonzero(piece)) for piece in pieces])
        if len(steps := steps[steps > LONGEST_SPIKE]) > 1:
            regular = np.count_nonzero(np.abs(steps / np.median(steps) - 1) <= REGULAR)
            # Random intervals are exponential. One of them is the median, and each other is near it so often.
            chance = bdtrc(regular - 2, len(steps) - 1, REGULAR * np.log(2))
            recurring[column] = 2 * regular > len(steps) and chance < 1e-5
    return recurring


def _filled(model: TimeModel, sample: np.ndarray, cells: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    out = sample.copy()
    for piece, blank in zip(np.split(out, cuts), np.split(cells, cuts), strict=True):
        fill_near(model, piece, blank)
    return out


def _found(test: OutlierTest, filled: np.ndarray, holes: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    spikes = np.zeros_like(holes)
    for start, stop in pairwise([0, *cuts, len(filled)]):
        spikes[start:stop][test.find(filled[start:stop], holes[start:stop])] = True
    return spikes


def _sizes(model: TimeModel, filled: np.ndarray, blank: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    sizes = np.concatenate([residuals(model, piece) for piece in np.split(filled, cuts)])
    return np.where(blank, np.nan, sizes)


def _limits(others: np.ndarray, spikes: np.ndarray) -> np.ndarray:
    """Return the limits, given the residuals of the spikes and of the other cells, each NaN elsewhere.

    Real signals have heavy tails, and a step leaves half its height as the residual on either side. So a
    spike must be higher than the sensor's own steps, except as far as the spikes outnumber those.
    """
    count = int(np.count_nonzero(~np.isnan(spikes), axis=0).max())
    # The residuals on the two sides of the one highest step are passed over.
    steps = -2 * np.sort(-others.T)[:, min(2, len(others) - 1) :][:, : count + 1]
    outnumbered = -np.sort(-spikes.T)[:, : steps.shape[1] - 1] > steps[:, 1:]
    places = (outnumbered * np.arange(1, steps.shape[1])).max(axis=1, initial=0)
    return np.fmax(steps[np.arange(len(steps)), places], THRESHOLD)


def _fit_group(sample: np.ndarray, cuts: np.ndarray, ordered: bool, spikes: bool) -> OutlierTest:
    width, holes = sample.shape[1], np.isnan(sample)
    lags, longest = (1 if width > ONE_LAG else None, LONGEST_SPIKE) if ordered else (0, 0)
    blank = _wild(sample)
    model = fit_time_model(np.split(np.where(blank & spikes, np.nan, sample), cuts), lags)
    if not spikes:
        return OutlierTest(model, np.full(width, np.inf), width + 1, longest)
    for _ in range(MOST_ROUNDS):
        filled = _filled(model, sample, holes, cuts)
        sizes = _sizes(model, filled, holes, cuts)
        # Spikes in the fit widen the model's own standard deviations, so these are measured afresh.
        limits = THRESHOLD * np.fmax(np.fmin(robust_spread(sizes), 1), 0.1)
        # Where over a third of the sensors see something, it is an event however common spikes are.
        test = OutlierTest(model, limits, max(width // 3 + 1, 2), longest, 0.8 * float(np.median(limits)))
        before, blank = blank, _found(test, filled, holes, cuts)
        outliers = np.where(blank, sizes, np.nan)
        if blank.any():
            filled = _filled(model, sample, holes | blank, cuts)
            sizes = _sizes(model, filled, holes | blank, cuts)
        if np.count_nonzero(before != blank) <= 0.1 * np.count_nonzero(blank):
            break
        model = fit_time_model(np.split(np.where(holes, np.nan, filled), cuts), lags)
    limits = _limits(sizes, outliers)
    if not ordered:
        # By its row alone, a sensor that the others do not explain has nothing to be repaired from.
        limits = np.where(_explained(test.model), limits * _memories(test.model, filled), np.inf)
    if ordered and (recurring := _recurring(blank, cuts)).any():
        # Only what is far larger than the pulses is a spike there.
        limits[recurring] += 4 * np.nanquantile(outliers[:, recurring], 0.75, axis=0)
    return OutlierTest(test.model, limits, min(_several(blank & (outliers > limits)), test.several), longest)


def _memories(model: TimeModel, rows: np.ndarray) -> np.ndarray:
    """Return for how many rows each sensor's departure from the others lasts: 1 if it is white noise.

    A departure that lasts is a signal of the sensor's own, which may later swing far wider than it did here.
    One row cannot tell that from a spike.
    """
    errors = model.leave_one_out(rows)[0]
    steps = np.square(np.diff(errors, axis=0)).sum(axis=0)
    # This is (1 + r) / (1 - r), for a correlation r between neighbouring rows.
    return np.maximum(4 * np.square(errors).sum(axis=0) / np.where(steps > 0, steps, np.inf) - 1, 1)


def _explained(model: TimeModel) -> np.ndarray:
    """Mark the channels whose gaps the model can fill."""
    if model.lags:
        return np.ones(len(model.mean), bool)
    return 1 - 1 / (model.precision.band[0].diagonal() * model.innovation.diagonal()) >= LEAST_EXPLAINED


def fit_repair(
    sample: np.ndarray, cuts: np.ndarray, lively: np.ndarray, ordered: bool, spikes: bool
) -> Repair:
    """Fit to a sample with NaN for gaps, which splits into unbroken pieces at ``cuts``."""
    width = sample.shape[1]
    size = GROUP[width > MOST_TOGETHER] if ordered else MOST_TOGETHER
    groups = np.array_split(np.arange(width), -(-width // size))
    rows = subsample_rows(len(groups[0]), SMALL // 4, 32 * len(groups[0]))
    spans = spread(list(pairwise([0, *cuts, len(sample)])), rows, max(rows // 8, 1))
    some = np.concatenate([sample[start:stop] for start, stop in spans])
    if ordered and (stuck := stuck_cells(some)) is not None:
        some[stuck & lively] = np.nan
    joins = np.cumsum([stop - start for start, stop in spans[:-1] if ordered], dtype=int)
    tests = tuple(
        parallel(lambda group: _fit_group(some.take(group, axis=1), joins, ordered, spikes), groups)
    )
    fillable = np.concatenate([_explained(test.model) for test in tests])
    tile = int(np.clip(2**16 // width, 32, 4096)) if ordered else 0
    return Repair(tests, lively, fillable, STUCK_ROWS, tile)
