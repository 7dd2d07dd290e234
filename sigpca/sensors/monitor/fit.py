"""``fit_monitor``: learn normal operation from a baseline."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ...base.errors import InputError, counted
from ...decomposition.measure import GapsFound, Tall, measure
from ...decomposition.solve import Request, solve
from ...io.files import at_rate
from ...io.matching import Channels
from ...recording import Recording
from ...recording.census import fit_columns
from ...recording.subsample import MEDIUM, SMALL, subsample_rows
from .baseline import PIECE_ROWS, completed
from .calibrate import FOLDS, HeldOut, hold_out
from .drift import Drift
from .jumps import Jumps
from .model import Monitor
from .modes import Modes
from .normal import Steady
from .rests import MOST_ROWS, Rests

# Two rows for each held-out stretch: the least from which a limit can be had at all.
LEAST_ROWS = 2 * FOLDS
# The held-out models of this many channels take about 1 GB.
MOST_CHANNELS = 2048
# Limits are set on enough rows for this many to lie beyond them, which fixes the risk to a tenth of itself.
ROWS_BEYOND = 100


def fit_monitor(
    baseline: Any,
    n_components: int | str | None = "auto",
    scale: str | None = "std",
    confidence: float = 0.99,
    time_axis: int | None = None,
    *,
    sfreq: float | None = None,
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
    sfreq : float, optional
        Samples per second, where the data does not say. The monitor itself counts in rows.

    Returns
    -------
    Monitor

    References
    ----------
    Jackson and Mudholkar (1979), Control procedures for residuals associated with principal component
    analysis.
    Alcala and Qin (2009), Reconstruction-based contribution for process monitoring.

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
    recording = at_rate(baseline, sfreq, time_axis)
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
    rests = Rests.of([piece for _, piece in recording.excerpts(columns[kept], MOST_ROWS, SMALL, MOST_ROWS)])
    return _fit(data, Channels.of(recording, columns[kept]), rests, request, float(confidence), unused)


def _measure(recording: Recording, columns: np.ndarray) -> Tall:
    if recording.n_good < LEAST_ROWS:
        raise InputError(
            f"The baseline has {counted(recording.n_good, 'usable row')}, and limits need at least "
            f"{LEAST_ROWS}. Use a longer stretch of normal operation."
        )
    return Tall(recording, columns, center=True)


def _fit(
    data: Tall, layout: Channels, rests: Rests, request: Request, confidence: float, unused: dict[str, str]
) -> Monitor:
    recording, columns = data.recording, data.columns
    measured = data if data.count >= len(columns) else measure(recording, columns, center=True)
    pca = solve(measured, replace(layout, columns=columns), request, {})
    live = np.flatnonzero(data.norms)
    spread = data.norms / (data.count - 1) ** 0.5
    correlation = data.gram(live, np.where(data.norms > 0, data.norms, 1))
    risk = 1 - confidence
    rows = max(min(round(ROWS_BEYOND / risk), subsample_rows(len(live), MEDIUM)), MOST_ROWS)
    sample = recording.excerpts(columns[live], PIECE_ROWS, 0, rows)
    pieces = [(piece - data.mean[live]) / spread[live] for _, piece in sample]
    z = np.concatenate(pieces)
    weights = (spread / pca.scale)[live]
    size = float(weights.max())
    classic = watched = hold_out(correlation, data.count, z, weights / size, pca.n_components)
    t2_limit, q_limit = classic.classic_limits(risk)
    modes = Modes.of(z)
    pieces = [modes.relative(piece) for piece in pieces]
    drift, steady = Drift.of(pieces, data.count), None
    if drift or len(modes) > 1:
        steady, watched = _fit_steady([drift.steadied(piece) for piece in pieces], pca.n_components)
    return Monitor(
        layout=layout,
        mean=data.mean,
        spread=spread,
        rests=rests,
        jumps=Jumps.of(np.concatenate([piece[:, drift.walking] for _, piece in sample]), live[drift.walking]),
        directions=classic.directions,
        modes=modes,
        drift=drift,
        steady=steady,
        charts=watched.charts(risk, drift.walking),
        size=size,
        t2_limit=t2_limit,
        q_limit=q_limit * size * size,
        confidence=confidence,
        n_samples=data.count,
        scaling=pca.scaling,
        unused=unused,
    )


def _fit_steady(pieces: list[np.ndarray], count: int) -> tuple[Steady, HeldOut]:
    rows = np.concatenate(pieces)
    rows = rows[~np.isnan(rows).any(axis=1)]
    mean, spread = rows.mean(axis=0), np.maximum(rows.std(axis=0, ddof=1), 1e-2)
    z = (rows - mean) / spread
    watched = hold_out(z.T @ z / (len(z) - 1), len(z), z, np.ones(z.shape[1]), count)
    return Steady(mean, spread, watched.directions), watched
