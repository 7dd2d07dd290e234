"""``multiplot``: channels stacked one above the other."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from ..base.errors import InputError, counted
from ..base.spans import Span
from ..base.units import display_unit
from ..io.files import at_rate
from ..recording.recording import SENSOR
from .envelope import ChannelChoice, Traces, choose_columns, evenly, read_traces
from .gains import SPACING, Group, Scale, automatic_scale, given_scale, runs_downward
from .style import (
    BLACK,
    GREY,
    LIGHT,
    RED,
    SKY,
    axes_or_new,
    figure_of,
    length_in_points,
    literal,
    name_ticks,
    short_name,
)
from .timeline import Timeline

# Beyond this, rows are thinner than their lines even on a poster, so an even choice of them is drawn.
MOST_CHANNELS = 1024
# With more epochs than this in view, shading every other one makes only stripes.
MOST_SHADED = 100
BAR_FONT = 8


@dataclass(eq=False)
class _Stack:
    """One call's lines, which a later call on the same figure may rescale."""

    ax: Axes
    scale: Scale
    lines: list[Line2D]
    has_bars: bool
    bars: list[Artist] = field(default_factory=list)


def multiplot(
    x: Any,
    gain: float | None = None,
    style: str = "k",
    labels: bool | Sequence[str] = True,
    ax: Axes | None = None,
    *,
    channels: ChannelChoice = None,
    start: float | None = None,
    stop: float | None = None,
    scale_bar: bool = True,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Axes:
    """Draw the channels one above the other: the first at the bottom, and channel i at height 10 i.

    EEG and MEG are drawn as their readers expect, with the first channel on top.

    A long recording is streamed, and drawn as the least and greatest value in each sliver of time, so
    that a one-sample spike still shows. Gaps stay gaps, and bad spans are shaded.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel.
    gain : float, optional
        Draw exactly ``gain * x + 10 * i`` in row i from the bottom. By default each kind of channel gets
        the gain that fills its rows, without its offsets, or the drift of unfiltered electrodes where that
        dwarfs the rest. Overlays and other panels of the figure share that gain.
    style : str
        A matplotlib format such as ``"r"`` or ``"k*"``, or a colour's name.
    labels : bool, or a name for each channel drawn
        Whether to name the channels.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    channels : list of names or indices, optional
        The channels to draw, in this order.
    start, stop : float, optional
        The range to draw, in seconds; in samples if the data has no times.
    scale_bar : bool
        Whether to show each gain as a bar at the right.
    sfreq : float, optional
        Samples per second, for data that does not say.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time.

    Returns
    -------
    Axes
        Its ``lines`` are the channels, in order.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> ax = sigpca.multiplot(np.array([[0, 1], [1, 0], [0, -1]]), gain=5)
    >>> ax.lines[1].get_ydata().tolist()
    [25.0, 20.0, 15.0]
    """
    if gain is not None and not (isinstance(gain, Real) and np.isfinite(float(gain)) and gain):
        raise InputError(f"gain (--gain) must be a number other than zero, or left out; it is {gain!r}.")
    _check_style(style)
    recording = at_rate(x, sfreq, time_axis)
    columns, timeline = choose_columns(recording, channels), Timeline.of(recording)
    names = np.array(labels, str) if np.ndim(labels) else None
    if names is not None and names.shape != columns.shape:
        raise InputError(f"labels must be True, False, or {counted(len(columns), 'name')}, not {names.size}.")
    traces = read_traces(recording, evenly(columns, MOST_CHANNELS), timeline, timeline.span(start, stop))
    ax = axes_or_new(ax, 10, stack_height(len(traces.columns)))
    own_names = names is None and bool(labels)
    scale = draw_traces(ax, traces, style, gain=gain, labels=own_names, scale_bar=scale_bar)
    if names is not None:
        name_ticks(ax.yaxis, scale.places.tolist(), evenly(names, MOST_CHANNELS).tolist())
    if len(columns) > MOST_CHANNELS:
        ax.set_ylabel(f"{MOST_CHANNELS:,} of {len(columns):,} channels")
    return ax


def stack_height(count: int) -> float:
    """Return the inches that so many channels need: a line of text each, up to a tall page."""
    return min(1.0 + max(min(0.45 * count, 4.5), 0.125 * count, 1.5), 26)


def _check_style(style: str) -> None:
    if not isinstance(style, str):
        raise InputError(f"style must be a format such as 'k', 'r--' or '#0072B2', not {style!r}.")
    if style != "k":
        try:
            Figure().add_subplot().plot([], [], style)
        except ValueError as error:
            raise InputError(f"style must be a format such as 'k', 'r--' or 'k*': {error}.") from error


def draw_traces(
    ax: Axes,
    traces: Traces,
    style: str,
    *,
    gain: float | None = None,
    labels: bool = True,
    scale_bar: bool = True,
    apart: bool = False,
) -> Scale:
    """Draw traces that have been read, and bring the figure's other stacks to the same scale."""
    # Kept on the figure, so that they live exactly as long as it does.
    stacks: list[_Stack] = vars(figure_of(ax)).setdefault("_sigpca_stacks", [])
    stacks[:] = [stack for stack in stacks if stack.lines[0].axes in figure_of(ax).axes]
    earlier, before = [stack.scale for stack in stacks], [stack.scale.gains.copy() for stack in stacks]
    under = [stack for stack in stacks if stack.ax is ax]
    if gain is None:
        scale = automatic_scale(traces, earlier, [stack.scale for stack in under], apart)
    else:
        scale = given_scale(traces, gain)
    scale.downward = runs_downward(scale, earlier, [stack.scale for stack in under])
    for stack, gains in zip(stacks, before, strict=True):
        if (stack.scale.gains != gains).any():
            for line, heights in zip(stack.lines, stack.scale.heights.T, strict=True):
                line.set_ydata(heights)
    if not under:
        _frame(ax, scale.traces)
    if labels and (not len(ax.get_yticks()) or all(len(s.lines) < len(traces.columns) for s in under)):
        name_ticks(ax.yaxis, scale.places.tolist(), traces.names)
    has_bars = scale_bar and not any(stack.has_bars for stack in under)
    stacks.append(_Stack(ax, scale, _lines(ax, scale, style), has_bars))
    _fit_view(stacks)
    return scale


def _frame(ax: Axes, traces: Traces) -> None:
    ax.spines[["left", "top", "right"]].set_visible(False)
    if not any(other.lines for other in ax.get_shared_y_axes().get_siblings(ax) if other is not ax):
        ax.set_yticks([])
    ax.tick_params(axis="y", length=0)
    timeline, (start, stop) = traces.timeline, traces.span

    def seen(spans: Iterable[Span]) -> list[Span]:
        return [(max(low, start), min(high, stop)) for low, high in spans if low < stop and high > start]

    timeline.label(ax, traces.span)
    if timeline.stacked:
        epochs = seen(list(pairwise([0, *traces.recording.breaks, timeline.rows]))[1::2])
        timeline.shade(ax, epochs if 2 * len(epochs) <= MOST_SHADED else [], SKY, 0.12)
    if bad := seen(traces.recording.bad_spans):
        timeline.shade(ax, bad, LIGHT)
        ax.set_xlabel(f"{ax.get_xlabel()}; grey: bad span")
    if traces.levelled:
        ax.set_xlabel(f"{ax.get_xlabel()}; slow drift not drawn")


def _lines(ax: Axes, scale: Scale, style: str) -> list[Line2D]:
    heights = scale.heights
    width = 1.1 if len(heights) <= 400 and heights.shape[1] <= 32 else 0.5
    lines = ax.plot(scale.traces.timeline.at(scale.traces.rows), heights, style, lw=width, ms=4)
    there = np.pad(~np.isnan(heights), ((1, 1), (0, 0)))
    # A sample with a gap on both sides has no line, so it needs a dot.
    for line, lone in zip(lines, (there[1:-1] & ~there[:-2] & ~there[2:]).T, strict=True):
        if lone.any() and line.get_marker() == "None":
            line.set(marker=".", markersize=2 * width, markevery=lone)
    return lines


def _fit_view(stacks: list[_Stack]) -> None:
    """Give the last stack and those like it the same limits, without which one gain would look like two."""
    last = stacks[-1]
    related = [
        stack
        for stack in stacks
        if stack.ax is last.ax or not set(stack.scale.groups).isdisjoint(last.scale.groups)
    ]
    reaches = np.array([_reach(stack.scale) for stack in related])
    for stack in related:
        stack.ax.set_ylim(reaches[:, 0].min(), reaches[:, 1].max())
    # A flat panel, such as an exact model's residual, may carry the bars for those beside it.
    shown = [stack.scale for stack in related]
    varying = {
        group for scale in shown for group, size in zip(scale.groups, scale.sizes, strict=True) if size
    }
    for stack in related:
        _draw_bars(stack, varying)
    own = [stack.scale.traces for stack in stacks if stack.ax is last.ax]
    ends = np.concatenate([traces.timeline.at([traces.span[0], traces.span[1] - 1]) for traces in own])
    if np.ptp(ends):
        last.ax.set_xlim(ends.min(), ends.max())


def _reach(scale: Scale) -> tuple[float, float]:
    heights, top = scale.heights, scale.places.max()
    low = np.fmin.reduce(heights, axis=None, initial=0.4 * SPACING)
    high = np.fmax.reduce(heights, axis=None, initial=top + 0.6 * SPACING)
    if not scale.fixed:
        # A huge spike runs off the plot, and does not squeeze the rows.
        room = 2 * SPACING + 0.05 * top
        low, high = max(low, SPACING - room), min(high, top + room)
    return low - 0.1 * SPACING, high + 0.1 * SPACING


def _draw_bars(stack: _Stack, wanted: set[Group]) -> None:
    """Put a scale bar beside each group of channels: the largest groups first, while there is room."""
    while stack.bars:
        stack.bars.pop().remove()
    if not stack.has_bars:
        return
    ax, scale = stack.ax, stack.scale
    line = BAR_FONT * float(np.ptp(ax.get_ylim())) / length_in_points(ax.yaxis)
    members = ((group, rows) for group, rows in scale.members.items() if group in wanted)
    varying = {group: [row for row in rows if scale.sizes[row]] or rows for group, rows in members}
    kinds = {group.kind for group in varying if not group.alone}
    single = [scale.places[rows[0]] for rows in varying.values() if len(rows) == 1]
    taken: list[float] = []
    for group, rows in sorted(varying.items(), key=lambda item: (-len(item[1]), not item[0].outsized)):
        places = scale.places[rows]
        places = places[np.argsort(np.abs(places - np.median(places)), kind="stable")].tolist()
        roomy = (
            y for y in places if all(abs(y - other) >= max(3 * line, SPACING) for other in single + taken)
        )
        free = (y for y in places if all(abs(y - other) >= 0.9 * line for other in taken))
        place = next(chain(roomy, free), None)
        if group.kind == "stim" or place is None:
            continue
        taken.append(place)
        tallest = max(SPACING, 2 * line) if len(rows) > 1 else 0.8 * SPACING
        height, text = _bar(group, abs(scale.gains[rows[0]]), tallest)
        text += f" ({group.kind})" if len(kinds) > 1 and not group.alone and group.kind != SENSOR else ""
        text += f" ({short_name(group.alone)})" if group.outsized else ""
        colour = RED if group.outsized else GREY if group.alone else BLACK
        where = ax.get_yaxis_transform()
        bar = Rectangle(
            (1.012, place - height / 2), 0, height, transform=where, ec=colour, lw=2, clip_on=False
        )
        options: dict[str, Any] = {"fontsize": BAR_FONT, "color": colour, "va": "center"}
        label = ax.annotate(text, (1.012, place), (4, 0), where, "offset points", **options)
        stack.bars += [ax.add_artist(bar), label]


def _bar(group: Group, gain: float, tallest: float) -> tuple[float, str]:
    """Return the height and the label of the tallest bar that stands for a round amount."""
    unit, factor = display_unit(group.unit, group.kind)
    most = tallest / gain * factor
    decade = 10.0 ** np.floor(np.log10(most))
    amount = decade * max((step for step in (2, 5) if step * decade <= most), default=1)
    number = f"{amount:,.0f}" if 1 <= amount < 1e8 else f"{amount:.1g}"
    return amount / factor * gain, literal(f"{number} {unit or ('unit' if number == '1' else 'units')}")
