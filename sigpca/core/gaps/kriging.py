"""Carry a channel's own departure from its prediction into a gap, from the gap's two ends.

What the other channels miss, such as a sensor's drift, often lasts. This is kriging on two points.
"""

import numpy as np

from .gaussian import BATCH_VALUES, Gaussian, pattern_ids

# The rows on each side of a cell that may inform it.
REACH = 96
# Departures less alike than this from one row to the next would save under 2% of the squared error.
LEAST_PERSISTENCE = 0.1
# Two ends more alike than this are one point, and their weights would be unstable.
MOST_PERSISTENCE = 0.999


def fit_persistence(stretches: list[np.ndarray], model: Gaussian) -> np.ndarray:
    """Return the autocorrelation of each channel's surprises: lag × channel, from lag 1, never rising."""
    sample = np.concatenate(stretches)
    gaps = np.isnan(sample)
    surprises, seen = model.surprise(sample, gaps), ~gaps
    # A few gross errors must not hide what the rest have in common.
    np.clip(surprises, -4, 4, out=surprises)
    owner = np.repeat(np.arange(len(stretches)), [len(stretch) for stretch in stretches])
    lags = np.unique(np.geomspace(1, 2 * REACH, 20).round().astype(int))
    measured = np.zeros((len(lags), sample.shape[1]))
    live = np.arange(sample.shape[1])
    for row, lag in zip(measured, lags[lags < len(sample) / 2], strict=False):
        both = seen[lag:] & seen[:-lag] & (owner[lag:] == owner[:-lag])[:, None]
        early, late = surprises[:-lag] * both, surprises[lag:] * both
        power = np.einsum("ij,ij->j", early, early) + np.einsum("ij,ij->j", late, late)
        alike = 2 * np.einsum("ij,ij->j", early, late) / np.maximum(power, np.finfo(float).tiny)
        # Under three standard errors, it may be chance.
        lasts = alike > np.maximum(LEAST_PERSISTENCE, 3 / np.sqrt(both.sum(axis=0) + 1))
        row[live[lasts]] = np.minimum(alike[lasts], MOST_PERSISTENCE)
        live, surprises, seen = live[lasts], surprises[:, lasts], seen[:, lasts]
    measured = np.minimum.accumulate(measured)
    between = np.interp(np.arange(1, lags[-1] + 1), lags, np.arange(len(lags)))
    low, share = between.astype(int), (between % 1)[:, None]
    curve = measured[low] * (1 - share) + measured[np.minimum(low + 1, len(lags) - 1)] * share
    return curve[: np.count_nonzero(curve.any(axis=1))]


def bridged(block: np.ndarray, wanted: np.ndarray, model: Gaussian, persistence: np.ndarray) -> np.ndarray:
    """Return the block filled row by row, with the ``wanted`` gaps also informed by their ends."""
    filled = model.fill(block)
    columns = np.flatnonzero(wanted.any(axis=0) & persistence.any(axis=0))
    if not len(columns):
        return filled
    gaps = np.isnan(block)
    own, rows = np.nonzero(wanted.T[columns])
    channels = columns[own]
    numbers, far = np.arange(len(block), dtype=np.int32), len(block) + 2 * REACH
    before = np.maximum.accumulate(np.where(gaps.T[columns], -far, numbers), axis=1)[own, rows]
    after = np.minimum.accumulate(np.where(gaps.T[columns], far, numbers)[:, ::-1], axis=1)[:, ::-1][
        own, rows
    ]
    ends = np.stack([before, after])
    curve = np.vstack([np.ones(block.shape[1]), persistence, np.zeros(block.shape[1])])
    distances = np.abs(ends - rows)
    near = curve[np.minimum(distances, len(curve) - 1), channels] * (distances <= REACH)
    across = curve[np.minimum(after - before, len(curve) - 1), channels]
    across = np.maximum(across, near[0] * near[1]) * near.all(axis=0)
    weights = (near - across * near[::-1]) / (1 - across**2)
    side, cell = np.nonzero(near)
    departures = np.zeros(ends.shape)
    departures[side, cell] = _departures(filled, gaps, model, ends[side, cell], rows[cell], channels[cell])
    filled[rows, channels] += (weights * departures).sum(axis=0)
    return filled


def _departures(
    filled: np.ndarray,
    gaps: np.ndarray,
    model: Gaussian,
    ends: np.ndarray,
    rows: np.ndarray,
    channels: np.ndarray,
) -> np.ndarray:
    """Return the error that filling would make in each channel at ``ends``, with the gaps of ``rows``."""
    patterns = pattern_ids(gaps)
    _, first, which = np.unique(patterns[rows] * len(gaps) + ends, return_index=True, return_inverse=True)
    errors = np.empty(len(ends))
    step = max(BATCH_VALUES // gaps.shape[1], 1)
    for start in range(0, len(first), step):
        trials = first[start : start + step]
        actual = filled[ends[trials]]
        missed = actual - model.fill(np.where(gaps[rows[trials]], np.nan, actual))
        cells = np.flatnonzero((which >= start) & (which < start + step))
        errors[cells] = missed[which[cells] - start, channels[cells]]
    return errors
