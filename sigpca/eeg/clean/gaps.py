"""Find the rows that hold no EEG: missing values, and dropouts in which every channel stands still."""

import numpy as np

from ...base.spans import Span, runs

# A gap up to this long, in seconds, is bridged by a line so that filters can cross it. It stays a gap.
LONGEST_BRIDGE = 0.1
# No living EEG repeats a value on all channels for this long, in seconds.
SHORTEST_DROPOUT = 0.1


def gap_reach(sfreq: float) -> int:
    return round(max(LONGEST_BRIDGE, SHORTEST_DROPOUT) * sfreq) + 2


def bridge(x: np.ndarray, sfreq: float) -> list[Span]:
    """Fill the short gaps of ``x``, channel × time, in place. Return the spans of the long ones."""
    missing = np.zeros(x.shape[1], bool)
    for channel in np.flatnonzero(np.isnan(x.sum(axis=1))):
        values, gaps = x[channel], np.isnan(x[channel])
        for start, stop in runs(gaps):
            missing[start:stop] |= stop - start > LONGEST_BRIDGE * sfreq or gaps.all()
        if not gaps.all():
            values[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), values[~gaps])
    return runs(missing)


def dropouts(x: np.ndarray, sfreq: float) -> list[Span]:
    """Return the spans in which no channel changes."""
    least = max(SHORTEST_DROPOUT * sfreq, 4)
    still = np.ones(x.shape[1] - 1, bool)
    for values in x:
        still &= values[1:] == values[:-1]
        if np.count_nonzero(still) < least:
            return []
    return [(start, stop + 1) for start, stop in runs(still) if stop - start >= least]
