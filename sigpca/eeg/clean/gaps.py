"""The rows that hold no EEG: missing values, and dropouts in which channels stand still.

Signals are time × channel.
"""

from collections.abc import Iterator

import numpy as np

from ...base.spans import Span, runs
from ...core.time.line import straight_line

# A gap up to this long, in seconds, is bridged by a line so that filters can cross it. It stays a gap.
LONGEST_BRIDGE = 0.1
# No living EEG repeats a value for this long, in seconds.
SHORTEST_DROPOUT = 0.1


def bridge(x: np.ndarray, longest: float) -> list[Span]:
    """Fill the gaps of ``x`` in place. Return the spans of those of over ``longest`` rows."""
    missing = np.zeros(len(x), bool)
    for channel in np.flatnonzero(np.isnan(x.sum(axis=0))):
        gaps = np.isnan(x[:, channel])
        for start, stop in runs(gaps):
            missing[start:stop] |= stop - start > longest or gaps.all()
        x[:, [channel]] = straight_line(x[:, [channel]])
    return runs(missing)


def _long_runs(still: np.ndarray, least: float) -> list[Span]:
    return [(start, stop + 1) for start, stop in runs(still) if stop - start >= max(least, 4)]


def standstills(x: np.ndarray, least: float) -> list[Span]:
    """Return the spans of at least this many rows in which no channel changes."""
    rows = np.flatnonzero(x[1:, 0] == x[:-1, 0])
    still = np.zeros(len(x) - 1, bool)
    if len(rows) >= least:
        still[rows] = (x[rows] == x[rows + 1]).all(axis=1)
    return _long_runs(still, least)


def dropouts(x: np.ndarray, least: float) -> list[tuple[int, Span]]:
    """Return each channel and span of at least this many rows in which that channel does not change."""
    # Any such span holds three of these rows, so most channels need no closer look.
    few = x[:: max(int(least) // 3, 1)]
    suspects = np.flatnonzero(((few[2:] == few[1:-1]) & (few[2:] == few[:-2])).any(axis=0)).tolist()
    return [(i, span) for i in suspects for span in _long_runs(x[1:, i] == x[:-1, i], least)]


def fills(
    x: np.ndarray, found: list[tuple[int, Span]], covariance: np.ndarray, edge: int
) -> Iterator[np.ndarray | None]:
    """Yield for each dropout what the other channels predict, joined to the ``edge`` rows on either side."""
    for channel, (start, stop) in found:
        low, high = max(start - edge, 0), min(stop + edge, len(x))
        others = np.delete(np.arange(x.shape[1]), [i for i, (a, b) in found if a < high and b > low])
        if not len(others) or (low, high) == (start, stop):
            yield None
            continue
        weights = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, channel])
        predicted = x[low:high, others] @ weights
        missed = x[low:high, channel] - predicted
        ends = [side.mean() for side in (missed[: start - low], missed[stop - low :]) if len(side)]
        yield predicted[start - low : stop - low] + np.linspace(ends[0], ends[-1], stop - start)
