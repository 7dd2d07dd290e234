"""Fit a denoiser to a recording."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.threads import on_one_core, single_blas
from ...core.time import Bounds, Grid
from ...decomposition import decompose
from ...decomposition.solve import Request
from ...io.containers import is_many
from ...io.files import at_rate
from ...io.matching import Channels
from ...recording import Recording, Window
from ...recording.census import fit_columns
from ...recording.subsample import MEDIUM, SMALL, subsample_rows
from . import filter_fit
from .band_fit import longest_frame
from .engine import Engine
from .filter_fit import Sample
from .mains import Mains
from .model import Denoiser
from .row_filter import RowFilter
from .survey import Survey, survey
from .unexplained import unexplained_sensors

METHODS = ("bands", "broadband", "truncate")
# Beyond this, the rows that a fit may read are too few to fill a few patches.
MOST_CHANNELS = 2**15
# A sample with this many rows per channel is as good as all the data, to 0.1 dB.
ROWS_PER_CHANNEL = 64
# The sample is spread over at least this many stretches, each long enough to show hum if that is asked for.
LEAST_PIECES = 16
HUM_SECONDS = 12
# Up to this many times the noise, single precision errs by under a hundredth of it.
SINGLE = 1e4


@dataclass(frozen=True)
class Options:
    """What the user asked for, checked before any data is read."""

    method: str
    n_components: int | str | None
    spikes: bool
    mains: bool

    def __post_init__(self) -> None:
        if isinstance(self.method, Real):
            raise InputError(
                f"The second argument is the method, not a number. To keep {self.method} components, "
                f"write n_components={self.method}."
            )
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise InputError(
                f"method (--method) must be 'bands', 'broadband' or 'truncate', not {self.method!r}."
            )
        if isinstance(self.n_components, float):
            raise InputError(f"n_components (-k) must be a whole number from 1, not {self.n_components!r}.")
        Request(self.n_components)
        for name, value in {"spikes": self.spikes, "mains": self.mains}.items():
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {value!r}.")

    @property
    def most(self) -> int | None:
        return None if isinstance(self.n_components, str) else self.n_components


def fit_denoiser(
    x: Any,
    method: str = "bands",
    n_components: int | str | None = None,
    time_axis: int | None = None,
    *,
    sfreq: float | None = None,
    spikes: bool = True,
    mains: bool = False,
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
    sfreq : float, optional
        Samples per second, where ``x`` does not give them. Only ``mains`` needs them.
    spikes : bool
        Whether to repair spikes: outliers of up to three rows that one sensor alone sees.
    mains : bool
        Whether to remove mains hum, at 50 or 60 Hz and its harmonics.

    Returns
    -------
    Denoiser

    References
    ----------
    Gavish and Donoho (2017). Optimal shrinkage of singular values. IEEE Trans. Information Theory 63.
    Donoho and Johnstone (1994). Ideal spatial adaptation by wavelet shrinkage. Biometrika 81.
    Chang, Tiao and Chen (1988). Estimation of time series parameters in the presence of outliers.
    Technometrics 30.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> rng = np.random.default_rng(0)
    >>> x = np.outer(np.sin(np.arange(20_000) / 9), [3, 4, 5]) + rng.normal(0, [0.1, 0.5, 2], (20_000, 3))
    >>> sigpca.fit_denoiser(x).noise.round(1).tolist()
    [0.1, 0.5, 2.0]
    """
    options = Options(method, n_components, spikes, mains)
    return _fit(_open(x, options, sfreq, time_axis), options, whole=True)


def denoise(
    x: Any,
    method: str = "bands",
    n_components: int | str | None = None,
    time_axis: int | None = None,
    *,
    sfreq: float | None = None,
    spikes: bool = True,
    mains: bool = False,
) -> Any:
    """Remove sensor noise and spikes, and fill gaps: ``fit_denoiser(x, ...).apply(x)``.

    The arguments are those of :func:`fit_denoiser`. The result is in the container that ``x`` came in.

    References
    ----------
    Gavish and Donoho (2017). Optimal shrinkage of singular values. IEEE Transactions on Information
    Theory 63. :func:`fit_denoiser` lists the rest.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> truth = np.outer(np.sin(np.arange(5000) / 9), [3, 4, 5])
    >>> noisy = truth + np.random.default_rng(0).standard_normal(truth.shape)
    >>> bool((sigpca.denoise(noisy) - truth).std() < 0.2)
    True
    """
    options = Options(method, n_components, spikes, mains)
    recording = _open(x, options, sfreq, time_axis)
    return _fit(recording, options, whole=False).apply(recording)


def _open(x: Any, options: Options, sfreq: float | None, time_axis: int | None) -> Recording:
    if is_many(x):
        raise InputError(
            "A denoiser takes one recording. Denoise each, or fit on one and apply it to the rest."
        )
    recording = at_rate(x, sfreq, time_axis)
    width = len(fit_columns(recording))
    if width > MOST_CHANNELS:
        raise InputError(
            f"The data has {width:,} channels, and a denoiser takes at most {MOST_CHANNELS:,}. Check "
            "time_axis (--time-axis), or denoise groups of neighbouring channels with channels= (--channels)."
        )
    if options.method != "bands" or options.most is not None:
        filter_fit.refuse_unordered(width)
    if options.mains and not recording.sfreq:
        raise InputError("Removing mains hum needs the sampling rate. Give sfreq= (--sfreq).")
    return recording


def _survey(recording: Recording, options: Options) -> Survey:
    width, ordered = len(recording.picks), options.method == "bands"
    size, least = MEDIUM // 2 if ordered else SMALL // 2, ROWS_PER_CHANNEL * width
    length = min(8 * longest_frame(width), subsample_rows(width, size, least) // LEAST_PIECES)
    length = max(length, 2 * longest_frame(width), int(options.mains * HUM_SECONDS * (recording.sfreq or 0)))
    grid = Grid.of(recording.clock, recording.sfreq, recording.breaks)
    return survey(recording, grid, length, size, least, options.method)


def _fit(recording: Recording, options: Options, whole: bool) -> Denoiser:
    """Fit a denoiser. Unless it is to be ``whole``, leave out what only its summary and ``live`` need."""
    layout, seen = Channels.of(recording, recording.picks), _survey(recording, options)
    noise = np.where(seen.reasons == "dead", 0, np.nan)
    removed, spikes = np.zeros((2, len(layout)))
    reasons, engine, kalman = seen.reasons.astype(object), None, None
    if len(seen.active):
        # The matrices are small, and BLAS's threads only get in each other's way.
        with single_blas():
            sample, engine = _fit_engine(recording, seen, options)
        if engine is None:
            return _fit(recording, replace(options, method="broadband"), whole)
        if options.method == "truncate":
            engine = replace(engine, rows=_truncation(recording, seen.active, options.n_components))
        noise[seen.active] = engine.noise
        if engine.in_time or engine.rows is not None:
            spikes[seen.active] = sample.spike_share
        else:
            reasons[seen.active] = "shares too little with the others"
        if whole:
            removed[seen.active] = on_one_core(
                _removed_share, engine, seen, len(seen.sample) < recording.n_good
            )
            kalman = on_one_core(filter_fit.kalman_filter, sample, engine) if engine.in_time else None
    return Denoiser(
        layout=layout,
        method=options.method,
        n_samples=recording.n_good,
        n_components=0 if engine is None else engine.n_components,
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
        kalman=kalman,
    )


def _fit_engine(recording: Recording, seen: Survey, options: Options) -> tuple[Sample, Engine | None]:
    names = tuple(recording.channels[column] for column in recording.picks[seen.active])
    filter_fit.refuse_sparse(seen)
    plain = options.method == "truncate"
    bounds = Bounds.free(len(names)) if plain else seen.bounds
    mains = Mains.of(seen.sample, seen.cuts, recording.sfreq) if options.mains and recording.sfreq else None
    if mains is not None:
        seen = replace(
            seen, sample=np.concatenate([mains(piece, 0) for piece in np.split(seen.sample, seen.cuts)])
        )
        mains = replace(mains, centre=mains.centre * seen.unit, size=mains.size * seen.unit)
    sample = filter_fit.repaired_sample(seen, options.method == "bands", options.spikes and not plain)
    if options.method == "bands":
        engine = filter_fit.in_time(sample, names, bounds, recording.picks[seen.active], options.most)
    else:
        engine = filter_fit.by_rows(sample, names, bounds, options.most)
    if engine is None:
        return sample, None
    if not plain and (engine.bands or engine.rows):
        unfiltered = unexplained_sensors(
            sample.rows, sample.pieces, sample.size, engine.noise, engine.n_components
        )
        engine = replace(engine, unfiltered=unfiltered)
    # With few components, double precision is quick enough.
    costly = engine.in_time and (engine.wavelets is not None or 4 * engine.n_components > len(names))
    single = SINGLE if costly and len(seen.sample) < recording.n_good else 0.0
    return sample, replace(engine, mains=mains, single=single)


def _truncation(recording: Recording, active: np.ndarray, n_components: int | str | None) -> RowFilter:
    names = [recording.channels[column] for column in np.delete(recording.picks, active)]
    pca = decompose(recording.replace(bads=(*recording.bads, *names)), n_components or "auto")
    scale = pca.scale[:, None]
    return RowFilter(
        pca.mean, pca.filters / scale, pca.loads * scale, np.full(len(scale), np.finfo(float).max)
    )


def _removed_share(engine: Engine, seen: Survey, sampled: bool) -> np.ndarray:
    """Measure what is removed from the sample, or from a quarter of it if that is itself a part."""
    pieces = (
        [seen.sample] if engine.margin is None else np.split(seen.sample, seen.cuts)[:: 4 if sampled else 1]
    )
    removed = []
    for piece in pieces:
        out, window = np.empty(piece.shape), Window(0, slice(0, len(piece)), (0, len(piece)))
        engine.denoise(piece * seen.unit, window, Grid.of(None, None), out)
        removed.append(piece - out / seen.unit)
    whole = np.concatenate(removed)
    counts = np.maximum((~np.isnan(whole)).sum(axis=0), 1)
    return np.minimum(np.nansum(whole**2, axis=0) / counts / np.nanvar(seen.sample, axis=0), 1)
