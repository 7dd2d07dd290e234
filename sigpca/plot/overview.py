"""A whole recording before and after cleaning, on one time axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import InputError
from ..base.progress import track
from ..base.units import display_unit
from ..core import stft
from ..io.files import at_rate
from ..io.formats.timeline import is_bad
from ..recording import Annotation, Recording
from .pairs import Pair, signal_columns
from .style import BLACK, BLUE, GREY, RED, legend, literal, name_ticks, subplots
from .timeline import Timeline

# Frames this long resolve the slow waves of sleep, which fill this band (in Hz).
FRAME_SECONDS, SLOW_BAND = 2.0, (0.5, 4.0)
# The spectrograms stop above both mains frequencies.
HIGHEST_HZ = 70
# Frames are averaged into about as many columns as a page has room for.
MOST_COLUMNS = 600


@dataclass(frozen=True, eq=False)
class Course:
    """Power over a whole recording, in the unit that is shown. A column without a whole frame is NaN."""

    #: The first row of each column, and the row after the last.
    edges: np.ndarray
    hz: np.ndarray
    #: 2 × frequency × column: the power density of the median channel, before and after.
    power: np.ndarray
    #: Channel × column: the root mean square of the difference.
    removed: np.ndarray


def overview(
    x: Any,
    cleaned: Any,
    events: Sequence[Annotation] = (),
    *,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Figure:
    """Draw a whole EEG recording before and after cleaning, to show when and where it was changed.

    From the top: the spectrogram of the median channel before and after, on one scale; its slow waves
    (0.5 to 4 Hz), whose two curves part where sleep or a seizure was lost; the size of what was removed
    from each channel; and the events. Every sample is read, block by block.

    Parameters
    ----------
    x, cleaned : signals
        Of the same length, and with a sampling rate.
    events : list of (onset, duration, label), optional
        Such as a cleaning's ``events``. Each label gets a row.
    sfreq, time_axis : optional
        As in :func:`multiplot`.

    Examples
    --------
    >>> import sigpca
    >>> made = sigpca.synth.simulate_eeg(10, channels=19)
    >>> [ax.get_title("left") for ax in sigpca.plot.overview(made.raw, made.clean).axes]
    ['Before', 'After', 'Slow waves (0.5 to 4 Hz)', 'Removed from each channel']
    """
    recording = at_rate(x, sfreq, time_axis)
    if (recording.sfreq or 0) < 2 * SLOW_BAND[1]:
        raise InputError(
            f"An overview needs a sampling rate of at least {2 * SLOW_BAND[1]:g} Hz. If it states none, "
            "pass sfreq=."
        )
    columns = signal_columns(recording)
    kind = "eeg" if "eeg" in recording.kinds else recording.kinds[columns[0]]
    columns = np.array([column for column in columns if recording.kinds[column] == kind])
    unit, factor = display_unit(recording.units[columns[0]], kind)
    course = measure(Pair.matched(recording, columns, cleaned), factor)
    labels = list(dict.fromkeys(event.label for event in events))

    heights = [1.5, 1.5, 1.1, min(0.8 + 0.06 * len(columns), 2.8), *[0.1 + 0.2 * len(labels)] * bool(labels)]
    size = (12, sum(heights) + 0.45 * len(heights))
    figure, axes = subplots(len(heights), size=size, sharex=True, height_ratios=heights)
    timeline, unit = Timeline.of(recording), literal(unit or "unit")
    places = timeline.at(course.edges)
    _spectrograms(axes[:2], places, course, unit)
    _slow_waves(axes[2], places, course, unit)
    _channels(axes[3], places, course, [recording.channels[column] for column in columns], unit)
    if labels:
        _events(axes[4], events, labels, recording, timeline)
    axes[-1].set_xlim(*timeline.at([0, timeline.rows]))
    timeline.label(axes[-1], (0, timeline.rows))
    return figure


def measure(pair: Pair, factor: float) -> Course:
    """Read a pair of signals once. No frame spans a break, or a bad span, which no cleaner changes."""
    recording, rows = pair.first, pair.shape[0]
    sfreq, longest = recording.sfreq or 1.0, max((b - a for a, b in recording.segments), default=0)
    hop = max(min(round(FRAME_SECONDS * sfreq), longest) // 2, 2)
    count = int(np.clip(rows // (2 * hop) if recording.breaks else rows // hop - 1, 1, MOST_COLUMNS))
    # A frame stands for its middle half.
    inset = min(hop // 2, rows // 4)
    edges = inset + np.arange(count + 1) * (rows - 2 * inset) // count
    hz = np.fft.rfftfreq(2 * hop, 1 / sfreq)
    hz = hz[: max(np.searchsorted(hz, HIGHEST_HZ, "right"), 3)]
    power, squares = np.zeros((count, 2, len(hz))), np.zeros((count, len(pair.columns)))
    frames = np.zeros(count)
    step = max(pair.block_rows // hop, 8) * hop
    pieces = [
        (low, min(low + step + hop, stop))
        for start, stop in recording.segments
        for low in range(start, stop, step)
    ]
    for low, high in track(pieces, len(pieces), "Drawing"):
        if high - low < 2 * hop:
            continue
        spectra = _frame_spectra(pair.read(low, high) * factor, hop)
        before, after, difference = np.split(spectra, 3, axis=2)
        column = np.searchsorted(edges, low + hop * np.arange(1, spectra.shape[1] + 1), "right") - 1
        sides = np.median([before[: len(hz)], after[: len(hz)]], axis=3)
        np.add.at(power, column, sides.transpose(2, 0, 1) * 2 / sfreq)
        np.add.at(squares, column, difference.sum(axis=0) / hop)
        np.add.at(frames, column, 1)
    frames[frames == 0] = np.nan
    return Course(edges, hz[1:], power.transpose(1, 2, 0)[:, 1:] / frames, np.sqrt(squares.T / frames))


def _frame_spectra(block: np.ndarray, hop: int) -> np.ndarray:
    """Return frequency × frame × channel: the power of each frame, with gaps held at the last value."""
    # The spectrum of the steps between rows, scaled back, is free of leaks from offsets and drift.
    steps = np.nan_to_num(np.diff(block, axis=0, prepend=block[:1]), copy=False)
    power = np.abs(stft.analyse(steps, 2 * hop)) ** 2
    power[0] = 0
    power[1:] /= (2 * np.sin(np.pi * np.arange(1, hop + 1) / (2 * hop)))[:, None, None] ** 2
    return power


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.where(power > 0, power, np.nan))


def _quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """Return the limits of a colour scale, such that a few extreme cells do not set it."""
    finite = values[np.isfinite(values)]
    return np.quantile(finite, shares) if finite.size else np.array(shares)


def _colour_bar(ax: Axes, image: Any, label: str) -> None:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.01, 0, 0.012, 1)))
    bar.set_label(label, fontsize=9)
    bar.ax.tick_params(labelsize=8)


def _spectrograms(axes: Sequence[Axes], places: np.ndarray, course: Course, unit: str) -> None:
    levels, hz = _decibels(course.power), course.hz
    low, high = _quantiles(levels[0][hz <= HIGHEST_HZ / 2], [0.02, 0.998])
    bounds = np.append(hz - hz[0] / 2, hz[-1] + hz[0] / 2)
    ticks = [tick for tick in (1, 2, 4, 8, 16, 32, 64) if bounds[0] < tick < bounds[-1]]
    for ax, level, title in zip(axes, levels, ("Before", "After"), strict=True):
        image = ax.pcolormesh(places, bounds, level, vmin=low, vmax=high, cmap="viridis", rasterized=True)
        ax.set(yscale="log", ylim=(hz[0], bounds[-1]), ylabel="Hz")
        ax.set_yticks(ticks, list(map(str, ticks)))
        ax.minorticks_off()
        ax.set_title(title, loc="left", fontsize=11)
        _colour_bar(ax, image, f"dB re 1 {unit}²/Hz")


def _slow_waves(ax: Axes, places: np.ndarray, course: Course, unit: str) -> None:
    low, high = SLOW_BAND
    band = (course.hz >= 0.99 * low) & (course.hz <= max(high, course.hz[0]))
    before, after = np.sqrt(course.power[:, band].sum(axis=1) * course.hz[0])
    middles = (places[1:] + places[:-1]) / 2
    lost = ax.fill_between(middles, before, np.minimum(before, after), color=RED, alpha=0.5, lw=0)
    lines = [*ax.plot(middles, before, color=BLACK, lw=0.8), *ax.plot(middles, after, color=BLUE, lw=1)]
    where = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3, "borderaxespad": 0}
    legend(ax, [*lines, lost], ["Before", "After", "Removed"], **where)
    ax.set(ylim=(0, 1.3 * _quantiles(before, [0.98])[0] or 1), ylabel=f"RMS ({unit})")
    ax.set_title(f"Slow waves ({low:g} to {high:g} Hz)", loc="left", fontsize=11)


def _channels(ax: Axes, places: np.ndarray, course: Course, names: list[str], unit: str) -> None:
    # Rebuilt channels would set the scale, so it reaches only as far as the others do at their most.
    peaks = np.nan_to_num(np.fmax.reduce(course.removed, axis=1))
    reach, rows = np.quantile(peaks, 0.75) or peaks.max() or 1, np.arange(len(names) + 1) - 0.5
    image = ax.pcolormesh(places, rows, course.removed, vmin=0, vmax=reach, cmap="Reds", rasterized=True)
    ax.set_ylim(rows[-1], rows[0])
    name_ticks(ax.yaxis, range(len(names)), names)
    ax.set_title("Removed from each channel", loc="left", fontsize=11)
    _colour_bar(ax, image, f"RMS ({unit})")


def _events(
    ax: Axes, events: Sequence[Annotation], labels: list[str], recording: Recording, timeline: Timeline
) -> None:
    for row, label in enumerate(labels):
        own = [event for event in events if event.label == label]
        seconds = np.array([(event.onset, event.onset + event.duration) for event in own])
        edges = timeline.at(np.maximum(np.round(seconds * (recording.sfreq or 1)), 0).astype(int))
        colour = RED if getattr(own[0], "removed", False) else GREY if is_bad(label) else BLUE
        # The edge keeps a blink visible in a recording of many hours.
        ax.broken_barh([(low, high - low) for low, high in edges], (row - 0.35, 0.7), color=colour, lw=0.5)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    name_ticks(ax.yaxis, range(len(labels)), labels)
    ax.tick_params(axis="y", labelsize=9)
    ax.set_title("Events: removed (red), kept (blue), marked bad (grey)", loc="left", fontsize=11)
