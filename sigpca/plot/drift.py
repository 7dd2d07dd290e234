"""Take an electrode's slow drift out of the picture, where it would flatten everything else."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .envelope import Traces, middles_and_heights

ELECTRODES = frozenset({"eeg", "eog", "ecg", "emg", "seeg", "ecog", "dbs"})
# The drift joins the middles of up to this many pieces. Pieces of a second or more leave blinks whole.
MOST_PIECES, PIECE_SECONDS = 60, 1.0
# Drift goes only if that lets the gain rise this many times.
WORTHWHILE = 2


def without_drift(traces: Traces, always: bool = False) -> Traces:
    """Return the traces without their electrodes' drift, if they are unfiltered and it dwarfs the rest."""
    electrodes = np.array([kind in ELECTRODES for _, kind in traces.quantities])
    seconds = (traces.span[1] - traces.span[0]) / (traces.timeline.sfreq or np.inf)
    count = min(int(seconds / PIECE_SECONDS), MOST_PIECES, len(traces.rows) // 16)
    if not electrodes.any() or count < 2 or traces.timeline.stacked:
        return traces
    offsets, heights = middles_and_heights(traces.good_values[:, electrodes])
    # Filtered data lies about zero, and its slow waves are signal.
    if not always and np.median(np.abs(offsets) - heights) <= 0:
        return traces
    values = traces.values.copy()
    # The offset goes first, so that a flat channel stays exactly flat.
    values[:, electrodes] -= offsets
    values[:, electrodes] -= _drift(np.where(traces.good[:, None], values[:, electrodes], np.nan), count)
    level = replace(traces, values=values, levelled=True)
    left = middles_and_heights(level.good_values[:, electrodes])[1]
    return level if always or np.median(heights) > WORTHWHILE * np.median(left) else traces


def _drift(values: np.ndarray, count: int) -> np.ndarray:
    """Return straight lines through the middles of ``count`` pieces, carried on to both ends."""
    from scipy.interpolate import make_interp_spline

    points = np.arange(len(values))
    pieces = np.array_split(points, count)
    knots = np.array([piece.mean() for piece in pieces])
    middles = np.array([middles_and_heights(values[piece])[0] for piece in pieces])
    known = np.array([np.isnan(values[piece]).mean(axis=0) < 0.5 for piece in pieces])
    drift = np.zeros(values.shape)
    for column in np.flatnonzero(known.sum(axis=0) > 1):
        there = known[:, column]
        drift[:, column] = make_interp_spline(knots[there], middles[there, column], k=1)(points)
    return drift
