"""A baseline with gaps, made complete.

Filling each gap with its expected value would make the sensors agree better than they do, and the limits
too tight. The gaps are drawn at random from what the rest of the row allows instead (stochastic EM).
"""

import numpy as np

from ...base.errors import InputError
from ...base.spans import runs
from ...core.moments import Moments
from ...recording import ArraySource, Recording
from ...recording.census import Census, refuse_infinite
from .calibrate import LEAST_VARIANCE, Spectrum
from .charts import complete

# Each round shrinks the error by the share of cells missing; this many are enough up to about a half.
ROUNDS = 12
# The rounds work on a subsample of this many values (16 MB), in pieces of this many rows.
MOST_VALUES = 2**21
PIECE_ROWS = 256
# A sensor that is mostly absent needs this many rows per sensor, or its tie to the others is guesswork.
ROWS_PER_SENSOR = 10


def completed(recording: Recording, columns: np.ndarray) -> tuple[Recording, np.ndarray]:
    """Return a bounded sample of these columns without gaps, and which of them it holds."""
    census = recording.reduce(lambda block: Census.of(block[:, columns]), Census.merge)
    refuse_infinite(census.peak[None], [recording.channels[column] for column in columns])
    unit = census.unit
    most = max(MOST_VALUES, ROWS_PER_SENSOR * len(columns) ** 2)
    x = np.concatenate([block for _, block in recording.excerpts(columns, PIECE_ROWS, most)]) / unit
    seen = ~np.isnan(x)
    rows = seen.any(axis=1)
    kept = seen.sum(axis=0) >= max(min(rows.sum() / 2, ROWS_PER_SENSOR * len(columns)), 2)
    if not kept.any():
        raise InputError("Every channel of the baseline is mostly missing (NaN). Choose a fuller stretch.")
    rows = seen[:, kept].any(axis=1)
    x = x[np.ix_(rows, kept)]
    varies = np.nanmax(x, axis=0) > np.nanmin(x, axis=0)
    x[:, ~varies] = np.nanmax(x[:, ~varies], axis=0)
    if np.isnan(x).any():
        x[:, varies] = _drawn(x[:, varies])
    breaks = np.cumsum([stop - start for start, stop in runs(rows)])[:-1]
    return Recording(ArraySource(x * unit[kept]), breaks=tuple(breaks.tolist())), kept


def _drawn(x: np.ndarray) -> np.ndarray:
    mean, spread = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    z = (x - mean) / spread
    gaps = np.isnan(z)
    holed = gaps.any(axis=1)
    filled = np.nan_to_num(z)
    moments = Moments.of(z[~holed] if np.count_nonzero(~holed) > 3 * z.shape[1] else filled)
    rng, memory = np.random.default_rng(0), 0.0
    # Complete rows may come from one corner of normal operation, so the first round trusts them less.
    for ridge in np.geomspace(1e-2, LEAST_VARIANCE, ROUNDS):
        whitener = Spectrum.of(moments.covariance).whitener(ridge)
        departures = np.pad((filled - moments.mean) @ whitener, ((1, 1), (0, 0)))
        # Even and odd rows in turn, each drawn near its neighbours (Gibbs sampling of an AR(1) process).
        # Independent draws would make the process seem faster, and the baseline longer, than they are.
        for parity in (0, 1):
            rows = 2 * np.flatnonzero(holed[parity::2]) + parity
            noise = rng.standard_normal((len(rows), z.shape[1])) * np.sqrt(1 - memory**4)
            noise = (noise + memory * (departures[rows] + departures[rows + 2])) / (1 + memory**2)
            drawn = complete(z[rows] - moments.mean, whitener @ whitener, noise @ whitener)
            filled[rows], departures[rows + 1] = moments.mean + drawn, drawn @ whitener
        memory = np.clip(np.vdot(departures[1:], departures[:-1]) / np.vdot(departures, departures), 0, 0.99)
        moments = Moments.of(filled)
    return np.where(gaps, mean + filled * spread, x)
