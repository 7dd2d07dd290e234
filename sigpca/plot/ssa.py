"""A recording's trend, cycles and residual, one above the other."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import InputError
from ..base.spans import Span
from ..base.units import display_unit
from ..core.ssa.groups import OTHER, TREND
from ..decomposition.ssa import SSA
from ..decomposition.ssa.model import percent
from ..io.matching import ABSENT
from ..recording import Recording
from .envelope import ChannelChoice, choose_columns, read_traces
from .style import BLACK, BLUE, GREEN, GREY, LIGHT, PURPLE, short_name, subplots
from .timeline import Timeline

# Unasked, the figure has a column for this many channels and a row for this many cycles.
SHOWN_CHANNELS = 3
SHOWN_CYCLES = 3
# More columns than this are too narrow to read.
MOST_CHANNELS = 8
# With more periods than this across a panel, a cycle is a solid band. A close-up shows a few of them.
MOST_PERIODS = 60
CLOSE_UP_PERIODS = 4


def ssa(
    model: SSA,
    x: Any = None,
    *,
    channels: ChannelChoice = None,
    start: float | None = None,
    stop: float | None = None,
) -> Figure:
    """Stack the data, the trend, the cycles and the residual, with a column for each of a few channels.

    Each column is in its channel's own unit, and its panels share one gain. Where the cycles are too fast
    to see, a last row shows the data and the model close up.

    Parameters
    ----------
    model : SSA
    x : any container, optional
        By default, the fitted data.
    channels : names or indices, optional
        By default, those in which the trend and the strongest cycles are largest.
    start, stop : float, optional
        The time to show, in seconds, or in rows where there is no rate.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> from sigpca.decomposition.ssa import decompose_ssa
    >>> t = np.arange(600)[:, None]
    >>> with sigpca.plot.offscreen():
    ...     figure = ssa(decompose_ssa(t / 100 + np.sin(t / 4 + [0, 1])))
    """
    if not isinstance(model, SSA):
        raise InputError(f"This draws the result of decompose_ssa, not a {type(model).__name__}.")
    recording, places = model.layout.match(model.fitted_data() if x is None else x, allow_absent=True)
    recording = recording.replace(wrapped=False)
    columns = _columns(model, recording, places, channels)
    timeline = Timeline.of(recording)
    span = timeline.span(start, stop)
    rows = [("Data", BLACK, recording), *_parts(model, recording)]
    near = _close_up(model, span)

    count = len(rows) + bool(near)
    size = (max(4.2 * len(columns), 9), 1.25 * count + 1)
    figure, axes = subplots(count, len(columns), size=size, squeeze=False)
    units = [display_unit(recording.units[column], recording.kinds[column]) for column in columns]

    def draw(panels: np.ndarray, signal: Recording, span: Span, colour: str, width: float = 0.7) -> None:
        traces = read_traces(signal, columns, timeline, span)
        for ax, values, (_, factor) in zip(panels, traces.values.T, units, strict=True):
            ax.plot(timeline.at(traces.rows), values * factor, color=colour, lw=width)
            ax.margins(x=0)

    for panels, (name, colour, signal) in zip(axes, rows, strict=False):
        draw(panels, signal, span, colour)
        panels[0].set_ylabel(name, fontsize=9)
    for panels, column, (unit, _) in zip(axes[: len(rows)].T, columns, units, strict=True):
        panels[0].set_title(short_name(recording.channels[column] + f" ({unit})" * bool(unit)), fontsize=11)
        _line_up(panels, timeline, span)
    if near:
        draw(axes[-1], recording, near, GREY)
        draw(axes[-1], model.reconstruct(recording), near, GREEN, 1.4)
        axes[-1, 0].set_ylabel("Data and model,\nclose up", fontsize=9)
        for ax in axes[-1]:
            timeline.label(ax, near)
    for ax in figure.axes:
        ax.locator_params(axis="x", nbins=5)
    figure.align_ylabels()
    return figure


def _columns(model: SSA, recording: Recording, places: np.ndarray, channels: ChannelChoice) -> np.ndarray:
    """Return the recording's columns to draw, given the column of each of the model's channels."""
    if channels is None:
        groups = [group for group in range(TREND, len(model.periods)) if group in model.groups]
        largest = [model.largest_in(group) for group in groups[: SHOWN_CYCLES + 1]]
        order = places[list(dict.fromkeys([*largest, *range(len(places))]))]
        return np.sort(order[order != ABSENT][:SHOWN_CHANNELS])
    columns = choose_columns(recording, channels)
    if len(columns) > MOST_CHANNELS:
        raise InputError(
            f"The figure has room for {MOST_CHANNELS} channels, not {len(columns)}. Choose fewer."
        )
    return columns


def _parts(model: SSA, recording: Recording) -> list[tuple[str, str, Recording]]:
    """Return the name, colour and signal of each row under the data. They add up to it."""
    parts = [(f"Trend\n{percent(model.trend_ratio)}", BLUE, model.trend(recording))]
    shares = model.cycle_ratios
    apart = len(shares) if len(shares) <= SHOWN_CYCLES + 1 else SHOWN_CYCLES
    for index in range(apart):
        period = model.period_text(index).replace(" (", "\n(")
        parts.append(
            (
                f"{model.labels[index]}: {period}\n{percent(shares[index])}",
                GREEN,
                model.cycle(index, recording),
            )
        )
    if rest := range(apart, len(shares)):
        name = f"{len(rest)} more cycles\n{percent(shares[apart:].sum())}"
        parts.append((name, GREEN, model.cycle(rest, recording)))
    if OTHER in model.groups:
        parts.append(
            (f"Other\n{percent(model.shares[model.groups == OTHER].sum())}", PURPLE, model.other(recording))
        )
    return [*parts, (f"Residual\n{percent(max(1 - model.shares.sum(), 0))}", GREY, model.residual(recording))]


def _close_up(model: SSA, span: Span) -> Span | None:
    """Return a few of the longest shown periods from the middle of the span, if it holds too many to see."""
    frequencies = model.frequencies[:SHOWN_CYCLES]
    if not len(frequencies) or (span[1] - span[0]) * frequencies.max() < MOST_PERIODS:
        return None
    half = min(round(CLOSE_UP_PERIODS / frequencies.min() / 2), (span[1] - span[0]) // 8)
    middle = sum(span) // 2
    return middle - half, middle + half


def _line_up(panels: np.ndarray, timeline: Timeline, span: Span) -> None:
    """Give a column's panels one time axis and one gain."""
    height = max(np.ptp(ax.get_ylim()) for ax in panels)
    for ax in panels:
        middle = np.mean(ax.get_ylim())
        ax.set_ylim(middle - height / 2, middle + height / 2)
        ax.grid(axis="x", color=LIGHT, lw=0.5)
    last: Axes = panels[-1]
    timeline.label(last, span)
    for ax in panels[:-1]:
        ax.sharex(last)
        ax.tick_params(labelbottom=False)
