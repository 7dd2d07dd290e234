"""The straight line across each gap: where a fit starts, and what a fill has to beat."""

import numpy as np


def straight_line(x: np.ndarray) -> np.ndarray:
    """Return a copy with gaps bridged by lines, and held level past the ends. An empty channel stays NaN."""
    out = np.array(x.T, dtype=np.float64, order="C")
    for channel in out:
        gaps = np.isnan(channel)
        missing = np.flatnonzero(gaps)
        if 0 < len(missing) < len(channel):
            seen = np.flatnonzero(~gaps)
            channel[missing] = np.interp(missing, seen, channel[seen])
    return out.T
