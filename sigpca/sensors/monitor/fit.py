"""``fit_monitor``: learn normal operation from a baseline."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ...base.errors import InputError, counted
from ...decomposition.measure import GapsFound, Tall, measure
from ...decomposition.solve import Request, solve
from ...io.containers import as_recording
from ...io.matching import Channels
from ...recording import Recording
from ...recording.census import fit_columns
from .baseline import PIECE_ROWS, completed
from .calibrate import FOLDS, calibrate
from .charts import repeating
from .model import Monitor

# Two rows for each held-out stretch: the least from which a limit can be had at all.
LEAST_ROWS = 2 * FOLDS
# The held-out models of this many channels take about 1 GB.
MOST_CHANNELS = 2048
# Limits are set on enough rows for this many to lie beyond them, which fixes the risk to a tenth of itself,
# within these bounds on the rows and on the values (32 MB).
ROWS_BEYOND = 100
LEAST_SAMPLE_ROWS = 4096
MOST_SAMPLE_VALUES = 2**22
# A sensor that repeats a value this often in a row in the baseline is slow or coarse, and may rest longer.
RESTING_ROWS = 3


def fit_monitor(
    baseline: Any,
    n_components: int | str | None = "auto",
    scale: str | None = "std",
    confidence: float = 0.99,
    time_axis: int | None = None,
) -> Monitor:
    """Learn how sensors behave together in normal operation, to check later data against.

    Parameters
    ----------
    baseline : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel, free of faults, and covering the range of normal operation. It may have gaps.
    n_components : int, "auto" or None
        The components behind T²; the rest make up Q. None keeps all, so that Q is zero.
    scale : "std", "auto" or None
        The scaling behind T² and Q, as in :func:`sigpca.decompose`.
    confidence : float
        The share of normal rows that should stay under each limit, and raise no alarm.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.

    Returns
    -------
    Monitor

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(1100, 1)) + 0.1 * rng.normal(size=(1100, 6))
    >>> x[1050:, 2] += 1
    >>> check = sigpca.fit_monitor(x[:1000]).check(x[1000:])
    >>> bool(check.alarms[50:].all()), int(check.contributions[60].argmax())
    (True, 2)
    """
    request = Request(n_components, scale=scale)
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise InputError(
            f"confidence (--confidence) must be from 0.5 to under 1, such as 0.99, not {confidence!r}."
        )
    recording = as_recording(baseline, time_axis)
    columns = fit_columns(recording)
    if len(columns) > MOST_CHANNELS:
        raise InputError(
            f"A monitor takes at most {MOST_CHANNELS:,} channels, and the baseline has {len(columns):,}. "
            "Check time_axis (--time-axis), or watch them in groups with channels= (--channels)."
        )
    kept = np.ones(len(columns), bool)
    try:
        data = _measure(recording, columns)
    except (GapsFound, InputError):
        # A channel that is all NaN is refused by the measurement, but need not stop a monitor.
        if not recording.reduce(lambda block: bool(np.isnan(block[:, columns]).any()), max):
            raise
        sample, kept = completed(recording, columns)
        data = _measure(sample, sample.picks)
    unused = recording.unused | {recording.channels[column]: "mostly missing" for column in columns[~kept]}
    return _fit(data, Channels.of(recording, columns[kept]), request, float(confidence), unused)


def _measure(recording: Recording, columns: np.ndarray) -> Tall:
    if recording.n_good < LEAST_ROWS:
        raise InputError(
            f"The baseline has {counted(recording.n_good, 'usable row')}, and limits need at least "
            f"{LEAST_ROWS}. Use a longer stretch of normal operation."
        )
    return Tall(recording, columns, center=True)


def _fit(
    data: Tall, layout: Channels, request: Request, confidence: float, unused: dict[str, str]
) -> Monitor:
    recording, columns = data.recording, data.columns
    measured = data if data.count >= len(columns) else measure(recording, columns, center=True)
    pca = solve(measured, replace(layout, columns=columns), request, {})
    live = np.flatnonzero(data.norms)
    spread = data.norms / (data.count - 1) ** 0.5
    correlation = data.gram(live, np.where(data.norms > 0, data.norms, 1))
    rows = max(min(ROWS_BEYOND / (1 - confidence), MOST_SAMPLE_VALUES / len(live)), LEAST_SAMPLE_ROWS)
    sample = recording.excerpts(columns[live], PIECE_ROWS, round(rows) * len(live))
    z = (np.concatenate([block for _, block in sample]) - data.mean[live]) / spread[live]
    restless, held = spread > 0, repeating(z, RESTING_ROWS)
    if held is not None:
        restless[live] = ~held.any(axis=0)
    weights = (spread / pca.scale)[live]
    size = float(weights.max())
    directions, charts, t2_limit, q_limit = calibrate(
        correlation, data.count, z, weights / size, pca.n_components, 1 - confidence
    )
    return Monitor(
        layout=layout,
        mean=data.mean,
        spread=spread,
        restless=restless,
        directions=directions,
        charts=charts,
        size=size,
        t2_limit=t2_limit,
        q_limit=q_limit * size * size,
        confidence=confidence,
        n_samples=data.count,
        scaling=pca.scaling,
        unused=unused,
    )
