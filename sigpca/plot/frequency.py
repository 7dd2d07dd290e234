"""Power spectra of a recording, and of its cleaned version."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import InputError, counted
from ..base.units import display_unit
from ..core import stft
from ..core.time.line import straight_line
from ..io.files import at_rate
from ..recording import Recording
from ..recording.census import refuse_infinite
from ..recording.recording import SENSOR
from ..recording.subsample import LARGE
from .envelope import ChannelChoice, choose_columns
from .gains import UNLIKE
from .pairs import Pair, signal_columns
from .style import BLACK, BLUE, LIGHT, legend, literal, say, subplots

# Windows of 4 s resolve 0.25 Hz, which parts mains from its neighbours; within these numbers of rows.
WINDOW_SECONDS, WINDOW_ROWS = 4, (256, 4096)
FEWEST_ROWS = 8
# With more kinds of channel than this, as in a weather station's table, all share one relative scale.
MOST_PANELS = 3
BAND = (0.1, 0.9)
# Power this far under a channel's peak is rounding.
FLOOR = 1e-30


def spectra(
    x: Any,
    cleaned: Any = None,
    *,
    channels: ChannelChoice = None,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Figure:
    """Draw the power spectrum: the median channel as a line, and the middle 80% of channels as a band.

    It is Welch's estimate over a bounded, even sample of the good rows. Each kind of channel has a panel.

    Parameters
    ----------
    x : signal
    cleaned : signal, optional
        Drawn over ``x``, from the same rows and channels.
    channels, sfreq, time_axis : optional
        As in :func:`multiplot`.

    Examples
    --------
    >>> import sigpca
    >>> sigpca.plot.spectra(sigpca.synth.one_component(noise=0.1).data).axes[0].get_xlabel()
    'Frequency (cycles per sample)'
    """
    recording = at_rate(x, sfreq, time_axis)
    columns = signal_columns(recording) if channels is None else choose_columns(recording, channels)
    sides = [(recording, columns)]
    if cleaned is not None:
        pair = Pair.matched(recording, columns, cleaned)
        rows = {name: getattr(recording, name) for name in ("sfreq", "bad_spans", "breaks")}
        sides.append((pair.second.replace(**rows), pair.twins))
    length = window_length(recording)
    levels = np.array([_decibels(side, picked, length, recording.shape[1]) for side, picked in sides])
    rate, rate_unit = readable_rate(recording.sfreq)
    frequencies = np.fft.rfftfreq(length, 1 / rate)[1:]
    varying = ~np.isnan(levels[0, 0])
    panels: dict[tuple[str, str], list[int]] = {}
    for index in np.flatnonzero(varying).tolist():
        panels.setdefault((recording.units[columns[index]], recording.kinds[columns[index]]), []).append(
            index
        )
    per = "/Hz" if recording.sfreq else ""
    peaks = levels[0][:, varying].max(axis=0)
    unlike = list(panels) == [("", SENSOR)] and np.ptp(np.quantile(peaks, BAND)) > 20 * np.log10(UNLIKE)
    relative = unlike or len(panels) > MOST_PANELS
    count = 1 if relative else max(len(panels), 1)
    figure, axes = subplots(1, count, size=(4 + 3.5 * count, 3.8), squeeze=False)
    if not panels:
        say(axes[0, 0], "No channel varies.")
    elif relative:
        _panel(
            axes[0, 0], frequencies, levels[:, :, varying] - peaks, "Power (dB re each channel's peak)", ""
        )
    else:
        for ax, ((unit, kind), members) in zip(axes[0], panels.items(), strict=True):
            unit, factor = display_unit(unit, kind)
            squared = f"{unit}²" if unit.isalpha() else f"({unit})²"
            label = literal(f"Power (dB re 1 {squared}{per})") if unit else "Power (dB)"
            _panel(ax, frequencies, levels[:, :, members] + 20 * np.log10(factor), label, kind)
    for ax in axes[0]:
        ax.set_xlabel(f"Frequency ({rate_unit})")
    return figure


def readable_rate(sfreq: float | None) -> tuple[float, str]:
    """Return the sampling rate in the unit that reads best, and that unit."""
    if not sfreq:
        return 1.0, "cycles per sample"
    if sfreq >= 0.1:
        return sfreq, "Hz"
    return (3600 * sfreq, "cycles per hour") if sfreq > 1 / 300 else (86400 * sfreq, "cycles per day")


def window_length(recording: Recording) -> int:
    """Return the rows of a spectrum's window: an even number, as windows overlap by half."""
    lengths = np.sort([stop - start for start, stop in recording.segments] or [0])
    # Windows must fit in the stretches that hold most of the rows.
    usual = int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])
    if usual < FEWEST_ROWS:
        raise InputError(
            f"A spectrum needs unbroken stretches of at least {FEWEST_ROWS} good samples, and the data's "
            f"have about {usual}. Pass a longer recording."
        )
    wanted = int(np.clip(WINDOW_SECONDS * (recording.sfreq or 0), *WINDOW_ROWS))
    return min(wanted, usual, max(LARGE // (8 * recording.shape[1]), FEWEST_ROWS)) // 2 * 2


def _decibels(recording: Recording, columns: np.ndarray, length: int, width: int) -> np.ndarray:
    """Return frequency × channel: the power density in dB, and NaN for a channel that has none."""
    # Counted by the first signal's width, so that both sides give the same rows however few are drawn.
    most_rows = max(LARGE // (2 * width), 4 * length)
    blocks = [block for _, block in recording.excerpts(columns, 4 * length, most_rows * len(columns))]
    peak = np.fmax.reduce([np.fmax.reduce(np.abs(block, dtype=np.float64), axis=0) for block in blocks])
    refuse_infinite(peak[None], [recording.channels[column] for column in columns])
    peak = np.where(peak > 0, peak, 1)
    taper = np.hanning(length + 1)[:-1]
    total, counts = np.zeros((length // 2 + 1, len(columns))), np.zeros(len(columns))
    for block in blocks:
        for start in range(0, len(block) - length + 1, length // 2):
            window = block[start : start + length] / peak
            counts += bridge_gaps(window)
            window -= window[0].copy()
            total += np.abs(stft.analyse(window - window.mean(axis=0), length, taper)[:, 0]) ** 2
    # One side holds the power of both, except at the Nyquist frequency, which has no twin.
    total[1:-1] *= 2
    density = total[1:] / (np.maximum(counts, 1) * 2 * (taper**2).mean() * (recording.sfreq or 1))
    density = np.where(density.any(axis=0), np.maximum(density, FLOOR * density.max(axis=0)), np.nan)
    return 10 * np.log10(density) + 20 * np.log10(peak)


def bridge_gaps(window: np.ndarray) -> np.ndarray:
    """Join the ends of gaps in place, and return the channels that count. One mostly missing is zeroed."""
    missing = np.isnan(window)
    usable = missing.mean(axis=0) < 0.5
    window[:, ~usable] = 0
    if (gappy := usable & missing.any(axis=0)).any():
        window[:, gappy] = straight_line(window[:, gappy])
    return usable


def _panel(ax: Axes, frequencies: np.ndarray, levels: np.ndarray, label: str, kind: str) -> None:
    """Draw side × frequency × channel."""
    drawn: dict[str, Any] = {}
    names = ["Before", "After"] if len(levels) == 2 else ["Median"]
    for side, name, colour in zip(levels, names, (BLACK, BLUE), strict=False):
        side = side[:, ~np.isnan(side[0])]
        if side.size:
            low, middle, high = np.quantile(side, [BAND[0], 0.5, BAND[1]], axis=1)
            (drawn[name],) = ax.plot(frequencies, middle, color=colour, lw=1)
            band = ax.fill_between(frequencies, low, high, color=colour, alpha=0.17, lw=0)
            if side.shape[1] > 1:
                drawn.setdefault("Middle 80% of channels", band)
    order = sorted(drawn, key=lambda name: name not in names)
    legend(ax, [drawn[name] for name in order], order, loc="upper right")
    low, high = ax.get_ylim()
    ax.set(ylabel=label, xlim=(0, frequencies[-1]), ylim=(low, high + 0.15 * (high - low)), axisbelow=True)
    ax.grid(color=LIGHT, lw=0.5)
    noun = "channel" if kind in ("", SENSOR) else f"{kind} channel"
    ax.set_title(counted(levels.shape[2], noun), fontsize=11)
