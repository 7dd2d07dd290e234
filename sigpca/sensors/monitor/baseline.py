"""A baseline with gaps, made complete.

Filling each gap with its expected value would make the sensors agree better than they do, and the limits
too tight. The gaps are drawn at random from what the cells around them allow instead.
"""

import numpy as np

from ...base.errors import InputError
from ...base.spans import runs, split_at
from ...core.time import fit_time_model
from ...recording import ArraySource, Recording
from ...recording.census import Census, refuse_infinite
from ...recording.subsample import SMALL

# A long baseline is sampled in pieces of this many rows.
PIECE_ROWS = 256
# The model of time is dense in the sensors, and slow beyond this many.
MOST_TOGETHER = 256
# A sensor that is mostly absent needs this many rows per sensor, or its tie to the others is guesswork.
ROWS_PER_SENSOR = 10


def completed(recording: Recording, columns: np.ndarray) -> tuple[Recording, np.ndarray]:
    """Return a bounded sample of these columns without gaps, and which of them it holds."""
    census = recording.reduce(lambda block: Census.of(block[:, columns]), Census.merge)
    refuse_infinite(census.peak[None], [recording.channels[column] for column in columns])
    unit = census.unit
    pieces = [
        piece for _, piece in recording.excerpts(columns, PIECE_ROWS, SMALL, ROWS_PER_SENSOR * len(columns))
    ]
    x = np.concatenate(pieces) / unit
    seen = ~np.isnan(x)
    rows = seen.any(axis=1)
    kept = seen.sum(axis=0) >= max(min(rows.sum() / 2, ROWS_PER_SENSOR * len(columns)), 2)
    if not kept.any():
        raise InputError("Every channel of the baseline is mostly missing (NaN). Choose a fuller stretch.")
    rows = seen[:, kept].any(axis=1)
    x = x[np.ix_(rows, kept)]
    varies = np.nanmax(x, axis=0) > np.nanmin(x, axis=0)
    x[:, ~varies] = np.nanmax(x[:, ~varies], axis=0)
    spans = split_at(runs(rows), np.cumsum([len(piece) for piece in pieces]).tolist())
    breaks = np.cumsum([stop - start for start, stop in spans])[:-1]
    if np.isnan(x).any():
        x[:, varies] = _drawn(x[:, varies], breaks)
    return Recording(ArraySource(x * unit[kept]), breaks=tuple(breaks.tolist())), kept


def _drawn(x: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """Draw the gaps from the model of time, fitted to as many sensors at once as it takes."""
    rng = np.random.default_rng(0)
    for group in np.array_split(np.arange(x.shape[1]), -(-x.shape[1] // MOST_TOGETHER)):
        stretches = np.split(x[:, group], breaks)
        model = fit_time_model(stretches)
        x[:, group] = np.concatenate([model.fill(part, rng) for part in stretches])
    return x
