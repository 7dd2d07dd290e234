"""Fit a denoiser to a recording."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.threads import single_blas
from ...decomposition.solve import Request
from ...io.containers import as_recording, is_many
from ...io.matching import Channels
from ...recording import Recording, Window
from ...recording.census import fit_columns
from ..gaps import LEAST_EXPLAINED
from .band_fit import fit_bands, longest_frame
from .engine import Engine
from .factor_model import FactorModel
from .mending import Mended, Mender, fit_mender
from .model import Denoiser
from .row_filter import RowFilter
from .survey import Survey, survey

METHODS = ("bands", "broadband", "truncate")
# Noise levels take a few eigendecompositions of channel × channel matrices per band: minutes at this size.
MOST_CHANNELS = 4096
# The values that a fit reads, by bands and by rows. A larger sample lowers the error by under 0.1 dB, ...
SAMPLE_VALUES = {True: 2**21, False: 2**19}
# ... provided that it has this many rows per channel, which memory allows up to a point.
ROWS_PER_CHANNEL = 64
MOST_SAMPLE_VALUES = 2**23
# The sample is spread over at least this many stretches.
LEAST_PIECES = 16
# The share removed is measured on about this part of a long recording's sample.
MEASURED_PART = 4
# What a sensor alone sees is a signal if it is this correlated from row to row. By rows, it must also be ...
SMOOTH = 0.5
# ... more so, by this much, than in most sensors. This much alone is enough if the others explain little.
SMOOTHER = 0.3
# A rhythm of any period has a correlation of at least 0.8 in size at one of these lags.
LAGS = (1, 2, 3, 4)


def fit_denoiser(
    x: Any, method: str = "bands", n_components: int | str | None = None, time_axis: int | None = None
) -> Denoiser:
    """Learn the noise of a set of sensors, and a filter that removes it.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel, in any units, with NaN for gaps. A long recording is fitted on an even sample of it.
    method : "bands", "broadband" or "truncate"
        "bands" weighs the components of each band of frequencies, and needs rows in order of time.
        "broadband" weighs the components of each row. "truncate" is plain PCA, and repairs no spikes.
    n_components : int, optional
        The most components to keep; for "truncate", exactly that many. By default the data decides.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.

    Returns
    -------
    Denoiser

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> rng = np.random.default_rng(0)
    >>> x = np.outer(np.sin(np.arange(20_000) / 9), [3, 4, 5]) + rng.normal(0, [0.1, 0.5, 2], (20_000, 3))
    >>> sigpca.fit_denoiser(x).noise.round(1).tolist()
    [0.1, 0.5, 2.0]
    """
    return _fit(_open(x, method, n_components, time_axis), method, n_components)


def denoise(
    x: Any, method: str = "bands", n_components: int | str | None = None, time_axis: int | None = None
) -> Any:
    """Remove sensor noise and spikes, and fill gaps: ``fit_denoiser(x, ...).apply(x)``.

    The arguments are those of :func:`fit_denoiser`. The result is in the container that ``x`` came in.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> truth = np.outer(np.sin(np.arange(5000) / 9), [3, 4, 5])
    >>> noisy = truth + np.random.default_rng(0).standard_normal(truth.shape)
    >>> bool((sigpca.denoise(noisy) - truth).std() < 0.2)
    True
    """
    recording = _open(x, method, n_components, time_axis)
    return _fit(recording, method, n_components, measure=False).apply(recording)


def _open(x: Any, method: str, n_components: int | str | None, time_axis: int | None) -> Recording:
    if method not in METHODS:
        raise InputError(f"method (--method) must be 'bands', 'broadband' or 'truncate', not {method!r}.")
    if isinstance(n_components, float):
        raise InputError(f"n_components (-k) must be a whole number from 1, not {n_components!r}.")
    Request(n_components)
    if is_many(x):
        raise InputError(
            "A denoiser takes one recording. Denoise each, or fit on one and apply it to the rest."
        )
    recording = as_recording(x, time_axis)
    if len(fit_columns(recording)) > MOST_CHANNELS:
        raise InputError(
            f"The data has {len(recording.picks):,} channels, and a denoiser takes at most "
            f"{MOST_CHANNELS:,}. Check time_axis (--time-axis), or denoise groups of neighbouring "
            "channels with channels= (--channels)."
        )
    return recording


def _fit(recording: Recording, method: str, n_components: int | str | None, measure: bool = True) -> Denoiser:
    columns, ordered = recording.picks, method == "bands"
    width = len(columns)
    values = min(max(SAMPLE_VALUES[ordered], ROWS_PER_CHANNEL * width**2), MOST_SAMPLE_VALUES)
    length = min(8 * longest_frame(width), values // width // LEAST_PIECES) if ordered else 128
    seen = survey(recording, columns, length, values, method)
    layout = Channels.of(recording, columns)
    noise = np.where(seen.reasons == "dead", 0, np.nan)
    removed, spikes = np.zeros((2, width))
    reasons, engine, count = seen.reasons.astype(object), None, 0
    if len(seen.active):
        # The matrices are small, and BLAS's threads only get in each other's way.
        with single_blas():
            mender, mended = fit_mender(seen.sample, seen.lively, ordered, repair=method != "truncate")
            engine = _engine(recording, layout, seen, mender, mended, method, n_components)
        if engine is None:
            return _fit(recording, "broadband", n_components, measure)
        noise[seen.active] = engine.noise
        count = engine.n_components
        reasons[seen.active[engine.alone]] = "shares too little with the others"
        spikes[seen.active] = np.bincount(mended.spikes[1], minlength=len(seen.active)) / len(seen.sample)
        if measure:
            removed[seen.active] = _removed_share(engine, seen, len(seen.sample) < recording.n_good)
    return Denoiser(
        layout=layout,
        method=method,
        n_samples=recording.n_good,
        n_components=count,
        noise=noise,
        removed_share=removed,
        spike_share=spikes,
        gap_share=seen.gap_share,
        stuck_share=seen.stuck_share,
        untouched={name: str(reason) for name, reason in zip(layout.names, reasons, strict=True) if reason},
        unused=dict(recording.unused),
        sfreq=recording.sfreq,
        active=seen.active,
        engine=engine,
    )


def _engine(
    recording: Recording,
    layout: Channels,
    seen: Survey,
    mender: Mender,
    mended: Mended,
    method: str,
    n_components: int | str | None,
) -> Engine | None:
    """Return None if the rows are too few or too broken up for bands to find a signal in."""
    most = None if n_components is None or isinstance(n_components, str) else n_components
    shared = mender.shared
    shared = replace(shared, mean=shared.mean * seen.unit, noise=shared.noise * seen.unit)
    bands, rows, alone = None, None, np.zeros(len(seen.active), bool)
    if method == "bands":
        holes = [cells.mean(axis=0) for cells in (mended.missing, mended.stuck) if cells is not None]
        observed, own = 1 - sum(holes, np.zeros(len(alone))), mender.memory > SMOOTH
        bands = fit_bands(np.split(mended.white, seen.cuts), observed, own, most)
        if bands is None:
            return None
    elif method == "broadband":
        rows = RowFilter.shrinking(shared, len(seen.sample) - 1, most)
        alone = _alone(shared, mended.white)
    else:
        rows = _truncation(recording, seen.active, n_components)
    names = tuple(np.array(layout.names)[seen.active].tolist())
    return Engine(
        names, replace(mender, shared=shared), bands, rows, alone, _fillable(mender, len(seen.sample))
    )


def _related(shared: FactorModel, rows: int) -> np.ndarray:
    """Mark the channels that the others explain better than chance does once in 100,000 times."""
    count = len(shared.powers)
    return -rows * np.log1p(-shared.explained.clip(max=1 - 1e-15)) > count + 4 * (2 * count) ** 0.5 + 14


def _fillable(mender: Mender, rows: int) -> np.ndarray:
    """Mark the channels that the others predict, or predict but for white noise."""
    white = (mender.memory == 0) & (mender.persistence is not None)
    return (mender.shared.explained >= LEAST_EXPLAINED) | (white & _related(mender.shared, rows))


def _alone(shared: FactorModel, white: np.ndarray) -> np.ndarray:
    """Mark the sensors from which a filter by rows would take a signal."""
    if not _related(shared, len(white)).any():
        return np.ones(white.shape[1], bool)
    own = shared.surprise(white)
    power = np.maximum(np.einsum("ij,ij->j", own, own), np.finfo(float).tiny)
    smooth = np.max([np.abs(np.einsum("ij,ij->j", own[lag:], own[:-lag])) for lag in LAGS], axis=0) / power
    smooth -= 2 / len(own) ** 0.5
    unusual = (smooth > SMOOTH) & (smooth > np.median(smooth) + SMOOTHER)
    return unusual | ((smooth > SMOOTHER) & (shared.explained < LEAST_EXPLAINED))


def _truncation(recording: Recording, active: np.ndarray, n_components: int | str | None) -> RowFilter:
    from ...decomposition import decompose

    names = [recording.channels[column] for column in np.delete(recording.picks, active)]
    pca = decompose(recording.replace(bads=(*recording.bads, *names)), n_components or "auto")
    scale = pca.scale[:, None]
    return RowFilter(pca.mean, pca.filters / scale, pca.loads * scale)


def _removed_share(engine: Engine, seen: Survey, sampled: bool) -> np.ndarray:
    pieces = [piece for piece in np.split(seen.sample, seen.cuts) if len(piece)]
    if engine.bands is None:
        pieces = [seen.sample]
    elif sampled:
        pieces = pieces[::MEASURED_PART]
    removed = []
    for piece in pieces:
        out = np.empty(piece.shape)
        engine.denoise(piece * seen.unit, Window(0, slice(0, len(piece)), (0, len(piece))), out)
        removed.append(piece - out / seen.unit)
    whole = np.concatenate(removed)
    counts = np.maximum((~np.isnan(whole)).sum(axis=0), 1)
    return np.minimum(np.nansum(whole**2, axis=0) / counts / np.nanvar(seen.sample, axis=0), 1)
