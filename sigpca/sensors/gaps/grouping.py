"""Split many channels into groups of related ones, each with a model of its own."""

import math

import numpy as np

from ...core.time.sample import Sample

# The cost of a cell grows with the square of the channels in its group, and of the cells missing in its row.
MOST_CHANNELS = 160
MOST_MISSING_IN_ROW = 32
# A covariance needs about this many observed rows for each channel, but groups keep at least a few.
ROWS_PER_CHANNEL = 2
LEAST_CHANNELS = 8
# Past this many channels, comparing all pairs costs too much. Such arrays have their neighbours side by side.
MOST_CLUSTERED = 2048


def _related_order(sample: Sample) -> np.ndarray:
    """Return the channels in an order that puts related ones side by side, by hierarchical clustering."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    z = np.nan_to_num(np.concatenate(sample.stretches), copy=False)
    z /= np.linalg.norm(z, axis=0)
    distances = np.maximum(1 - (z.T @ z)[np.triu_indices(sample.width, 1)] ** 2, 0)
    live = np.flatnonzero(sample.scale)[leaves_list(linkage(distances.round(9), "average"))]
    return np.concatenate([live, np.flatnonzero(sample.scale == 0)])


def channel_groups(sample: Sample) -> list[np.ndarray]:
    """Return the channels of each group, in their own order."""
    width, rows = len(sample.scale), sum(map(len, sample.stretches))
    # A row costs the cube of its gaps, so a few blank rows weigh as much as many with scattered ones.
    gaps = np.concatenate([np.count_nonzero(np.isnan(z), axis=1) for z in sample.stretches])
    share = np.cbrt(np.mean((gaps / max(sample.width, 1)) ** 3))
    affordable = MOST_MISSING_IN_ROW / max(share, MOST_MISSING_IN_ROW / MOST_CHANNELS)
    count = math.ceil(width / max(min(affordable, rows * sample.seen / ROWS_PER_CHANNEL), LEAST_CHANNELS))
    order = _related_order(sample) if count > 1 and 1 < sample.width <= MOST_CLUSTERED else np.arange(width)
    return [np.sort(part) for part in np.array_split(order, count)]
