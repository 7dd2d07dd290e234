"""``decompose_ssa``: from a recording to its trend and cycles."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...base.errors import InputError, counted
from ...core import solver
from ...core.memory import usual_length
from ...core.ssa.filters import WindowFilter, interpolate
from ...core.ssa.groups import (
    LONGEST_WINDOW,
    TREND,
    USUAL_WINDOW,
    Grouped,
    choose_window,
    group_components,
    resolved,
)
from ...core.ssa.peaks import Peak, find_peaks
from ...io.containers import is_many
from ...io.files import at_rate
from ...io.matching import Channels
from ...recording import Recording
from ...recording.census import fit_columns
from ...recording.subsample import SMALL
from ..sample import Fitted
from ..scaling import channel_scales, check_scale
from .data import Data, survey
from .kernels import TILE_WINDOWS
from .model import SSA
from .regular import on_grid

# The products of a window this long take 0.5 GB, and all their eigenvectors about two minutes.
MOST_WINDOW = 8192
# A spectrum's frames are at most this long, which holds ten of the longest cycles that a window can.
LONGEST_FRAME = 2**15
# The leading components' cycles are strong. Frames of this many windows, and an eighth of the usual
# subsample, are enough to find them.
FRAME_WINDOWS = 8
# The day and the week, in seconds: the periods that any log may be expected to have.
CALENDAR = (86_400, 604_800)
# Channels whose standard deviations are this many times apart are taken to be in different units.
UNLIKE_SIZES = 10
# Gaps start as straight lines. They are estimated from the components, and those fitted again, this often.
REFITS = 2


def decompose_ssa(
    x: Any,
    n_components: int | str = "auto",
    *,
    window: int | None = None,
    scale: str | None = "auto",
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> SSA:
    """Split a recording along time, into a trend and cycles, by multichannel singular spectrum analysis.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel. It may have gaps and breaks. Each channel is centred.
    n_components : int or "auto"
        Keep the trend and the cycles that stand above red noise, or this many leading components.
    window : int, optional
        The window's length in rows. By default it is chosen from the cycles in the spectrum.
    scale : "auto", "std" or None
        As in :func:`sigpca.decompose`. With ``n_components="auto"``, "auto" also standardises channels
        whose sizes are over ten times apart.
    sfreq : float, optional
        Samples per second, if the data does not say. With a rate, periods are in seconds.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.

    Returns
    -------
    SSA

    References
    ----------
    Golyandina, Nekrutkin and Zhigljavsky (2001), Analysis of Time Series Structure: SSA and Related
    Techniques. Chapman and Hall.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> t = np.arange(600)[:, None]
    >>> x = t / 100 + np.sin(2 * np.pi * t / 24 + [0, 1]) + np.random.default_rng(0).normal(0, 0.3, (600, 2))
    >>> decompose_ssa(x).periods.round().tolist()
    [24.0]
    """
    count = _check(n_components, window, scale)
    if is_many(x):
        raise InputError("SSA takes one recording at a time. Fit one, and apply its model to the others.")
    given = at_rate(x, sfreq, time_axis)
    columns = fit_columns(given)
    recording = on_grid(given)[0]
    _check_length(recording, window)
    mean, spread, missing = survey(recording, columns)
    if not spread.any():
        raise InputError("Every channel is flat (constant), so there is nothing to decompose.")
    layout = Channels.of(given, columns)
    divisor, scaling = _scales(scale, spread, layout, automatic=count is None)
    data = Data(recording, columns, mean, np.where(spread > 0, spread, 1), spread / divisor)

    excerpts, frame = _excerpts(data, count, window)
    expected = [1 / (period * given.sfreq) for period in CALENDAR if given.sfreq]
    pieces = [interpolate(piece) for piece in excerpts] if missing else excerpts
    peaks = find_peaks(pieces, frame, expected)
    window = _window(window, count, peaks, usual_length([len(piece) for piece in pieces]))
    found = _fit(data.completed(window, None) if missing else data, peaks, count, window)
    for _ in range(REFITS if missing else 0):
        model = WindowFilter(found.components.vectors * np.sqrt(found.gains))
        pieces = [model.bridge(piece) for piece in excerpts]
        found = _fit(data.completed(window, model), find_peaks(pieces, frame, expected), count, window)
    return SSA(
        layout=layout,
        mean=mean,
        spread=spread,
        sfreq=given.sfreq,
        n_samples=given.n_good,
        n_missing=missing,
        scaling=scaling,
        unused=given.unused,
        vectors=found.components.vectors,
        groups=found.components.groups,
        gains=found.gains,
        tile=TILE_WINDOWS * window,
        singular_values=found.singular_values * data.weights.max(),
        shares=found.components.squares / found.total,
        frequencies=np.array([peak.frequency for peak in found.peaks]),
        over_noise=np.array([peak.ratio for peak in found.peaks]),
        sizes=_sizes(pieces, found.components, len(found.peaks)) * spread,
        divisor=divisor,
        _fitted=Fitted.of(given),
    )


def _check(n_components: Any, window: Any, scale: str | None) -> int | None:
    """Refuse bad options, and return the number of components if it is given."""

    def whole(value: Any, least: int) -> bool:
        return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least

    check_scale(scale)
    if window is not None and not (whole(window, 2) and window <= MOST_WINDOW):
        raise InputError(
            f"window (--window) must be a whole number of rows from 2 to {MOST_WINDOW:,}, not {window!r}. "
            "For slower cycles, average the data over longer steps first."
        )
    if isinstance(n_components, str) and n_components == "auto":
        return None
    if not whole(n_components, 1):
        raise InputError(f"n_components (-k) must be a whole number from 1, or 'auto', not {n_components!r}.")
    return int(n_components)


def _check_length(recording: Recording, window: int | None) -> None:
    longest = max(stop - start for start, stop in recording.segments)
    where = "The data" if len(recording.segments) == 1 else "The longest stretch between breaks and bad spans"
    if window is not None and window > longest:
        raise InputError(f"{where} has {counted(longest, 'row')}, so window (--window) cannot be {window:,}.")
    if longest < 4:
        raise InputError(f"{where} has {counted(longest, 'row')}. SSA needs at least four in a row.")


def _scales(
    scale: str | None, spread: np.ndarray, layout: Channels, automatic: bool
) -> tuple[np.ndarray, str]:
    divisor, words = channel_scales(scale, spread, layout.given_units)
    sizes = (spread / divisor)[spread > 0]
    if automatic and scale == "auto" and sizes.max() > UNLIKE_SIZES * sizes.min():
        return channel_scales("std", spread, None)
    return divisor, words


@dataclass(frozen=True, eq=False)
class _Found:
    components: Grouped
    peaks: list[Peak]
    singular_values: np.ndarray
    total: float
    gains: np.ndarray


def _excerpts(data: Data, count: int | None, window: int | None) -> tuple[list[np.ndarray], int]:
    """Return the subsample in which to look for cycles, and the length of its spectrum's frames."""
    from scipy.fft import prev_fast_len

    longest, size = LONGEST_FRAME, SMALL
    if count and window:
        longest, size = min(FRAME_WINDOWS * max(window, USUAL_WINDOW), longest), size // 8
    pieces = data.excerpts(longest, size, window or LONGEST_WINDOW)
    length = min(usual_length([len(piece) for piece in pieces]), longest)
    return pieces, 2 * prev_fast_len(max(length // 2, 1), real=True)


def _window(given: int | None, count: int | None, peaks: list[Peak], length: int) -> int:
    window = int(given or max(choose_window(peaks, length), min(count or 0, length // 2)))
    if count is not None and count > window:
        raise InputError(
            f"{counted(count, 'component')} were asked for, but a window of {window:,} rows has only "
            f"{window:,}. Lower n_components (-k), or raise window (--window)."
        )
    return window


def _fit(data: Data, peaks: list[Peak], count: int | None, window: int) -> _Found:
    gram, peaks = data.gram(window), resolved(peaks, window)
    total = float(gram.trace()) or 1.0
    values, vectors = solver.axes(gram, count or window, None)
    samples = None if count else data.recording.n_good / window
    components, peaks = _by_strength(group_components(vectors, values**2, peaks, samples), peaks)
    # Shrinking by the noise's share makes the estimate of a gap its mean under probabilistic PCA.
    squares = components.squares
    noise = max((total - squares.sum()) / max(window - len(squares), 1), 1e-6 * total / window)
    return _Found(
        components,
        peaks,
        values if count else np.sqrt(np.sort(squares)[::-1]),
        total,
        1 - noise / np.maximum(squares, noise),
    )


def _by_strength(components: Grouped, peaks: list[Peak]) -> tuple[Grouped, list[Peak]]:
    """Number the cycles that have components by their variance."""
    squares = np.array([components.squares[components.groups == i].sum() for i in range(len(peaks))])
    order = [int(i) for i in np.argsort(-squares, kind="stable") if squares[i] > 0]
    groups = np.array([order.index(group) if group >= 0 else group for group in components.groups], int)
    return Grouped(components.vectors, components.squares, groups), [peaks[i] for i in order]


def _sizes(pieces: list[np.ndarray], components: Grouped, cycles: int) -> np.ndarray:
    """Return the standard deviation of the trend, then of each cycle, in each channel of the subsample."""
    window, width = len(components.vectors), pieces[0].shape[1]
    step = max(min(sum(map(len, pieces)) // 128, window // 2), 1)
    long = [piece for piece in pieces if len(piece) >= window] or [np.resize(pieces[0], (window, width))]
    squares, count = np.zeros((width, len(components.groups))), 0
    for piece in long:
        windows = sliding_window_view(piece, window, axis=0)[::step]
        squares += ((windows @ components.vectors) ** 2).sum(axis=0)
        count += len(windows)
    members = components.groups == np.arange(TREND, cycles)[:, None]
    return np.sqrt(members @ squares.T / (count * window))
