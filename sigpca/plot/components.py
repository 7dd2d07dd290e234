"""A decomposition's variances and scores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..base.errors import InputError
from ..core.labels import Components, label
from ..decomposition import Intervals, signals
from ..recording import Recording
from .envelope import read_traces
from .pairs import check_model, data_of
from .style import BLACK, BLUE, GREY, LIGHT, RED, axes_or_new, figure_of, legend, say, subplots
from .timeline import Timeline
from .traces import draw_traces, stack_height

if TYPE_CHECKING:
    from ..decomposition import Decomposition

# Below this share of the largest, an eigenvalue is rounding and would only stretch the axis.
NEGLIGIBLE = 1e-12
NO_COMPONENTS = "The model has no components."
# Scores of more data than this (half a gigabyte) take seconds to compute and draw as a solid band.
MOST_VALUES = 2**26
DEFAULT_SCORES = 10
# Later bars are too low to see, and would squeeze those that matter.
MOST_SHARES = 30


def chosen_components(pca: Decomposition, components: Components | None, most: int) -> np.ndarray:
    """Return the indices of these components, or by default of the first few."""
    check_model(pca)
    if components is None:
        return np.arange(min(pca.n_components, most))
    return pca.indices(components)


def intervals_to_draw(pca: Decomposition, intervals: Intervals | bool | None) -> Intervals | None:
    """Return the intervals that a plot's option stands for."""
    check_model(pca)
    if intervals is None or intervals is True:
        return pca.bounds or (pca.intervals() if intervals else None)
    if intervals is False:
        return None
    if not isinstance(intervals, Intervals) or intervals.loads.shape[:2] != pca.loads.shape:
        raise InputError("intervals must be True, False, or what this model's intervals() returned.")
    return intervals


def with_share(pca: Decomposition, index: int) -> str:
    return f"{pca.labels[index]} ({pca.explained_ratio[index]:.1%})"


def scores(
    pca: Decomposition,
    x: Any = None,
    components: Components | None = None,
    *,
    start: float | None = None,
    stop: float | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw scores over time, the first at the top, each with its own gain and scale bar.

    Parameters
    ----------
    pca : Decomposition
    x : signal, optional
        By default, the fitted data.
    components : indices or labels, optional
        By default, the first ten.
    start, stop : float, optional
        As in :func:`multiplot`. By default the whole recording, or the first 2**26 values of a larger one.
    ax : Axes, optional

    Examples
    --------
    >>> import sigpca
    >>> figure = sigpca.plot.scores(sigpca.decompose(sigpca.synth.two_components().data, 2))
    >>> len(figure.axes[0].lines)
    2
    """
    chosen = chosen_components(pca, components, DEFAULT_SCORES)[::-1]
    if not len(chosen):
        say(ax := axes_or_new(ax, 10, 2), NO_COMPONENTS)
        return figure_of(ax)
    data, _, note = data_of(pca, x)
    timeline = Timeline.of(data)
    span = timeline.span(start, stop)
    if start is None and stop is None and data.shape[0] * data.shape[1] > MOST_VALUES:
        span = (0, max(MOST_VALUES // data.shape[1], 2))
        note += f" (the first {100 * span[1] / data.shape[0]:.2g}% of the recording)"
    count, in_units = pca.n_components, bool(pca.score_unit[0])
    unit, kind = (pca.layout.units[0], pca.layout.kinds[0]) if in_units else ("", "score")
    names = tuple(with_share(pca, index) for index in range(count))
    recording = Recording(
        signals.scores(pca, data),
        names,
        (kind,) * count,
        (unit,) * count,
        bad_spans=data.bad_spans,
        breaks=data.breaks,
    )
    traces = read_traces(recording, chosen, timeline, span)
    ax = axes_or_new(ax, 10, stack_height(len(chosen)))
    draw_traces(ax, traces, BLUE, apart=True)
    ax.set_title(f"Scores{note}", fontsize=11)
    return figure_of(ax)


def scree(pca: Decomposition, *, intervals: Intervals | bool | None = None) -> Figure:
    """Draw each component's share of the variance, and the evidence for the suggested rank.

    The second panel has every eigenvalue, kept or not, beside the noise floor that it had to clear.
    They are in the units in which that was decided, where noisier channels may count for less.

    Parameters
    ----------
    pca : Decomposition
    intervals : Intervals or bool, optional
        Draw these confidence intervals, or with True those at 95%. By default, any that the model holds.

    Examples
    --------
    >>> import sigpca
    >>> figure = sigpca.plot.scree(sigpca.decompose(sigpca.synth.two_components(noise=0.1).data))
    >>> figure.axes[1].get_title()
    'Suggested rank: 2'
    """
    found = intervals_to_draw(pca, intervals)
    figure, (left, right) = subplots(1, 2, size=(10, 3.8))
    _shares(left, pca, found)
    _evidence(right, pca)
    return figure


def _count_components(ax: Axes, count: int, prefix: str = "PC") -> None:
    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(count, 2))
    places = sorted({1, *(int(tick) for tick in ticks if 1 + count / 12 < tick <= count)})
    ax.set_xticks(places, [label(place - 1, prefix) for place in places])
    ax.set(xlabel="Component", xlim=(0.4 - count / 100, max(count, 3) * 1.01 + 0.6))


def _shares(ax: Axes, pca: Decomposition, found: Intervals | None) -> None:
    if not pca.n_components:
        return say(ax, NO_COMPONENTS)
    shares = pca.explained_ratio[:MOST_SHARES]
    places = np.arange(1, len(shares) + 1)
    bars = ax.bar(places, shares, 0.75, color=BLUE)
    (line,) = ax.plot(places, np.cumsum(shares), "o-", color=BLACK, ms=4, lw=1)
    drawn: dict[str, Any] = {"Each": bars[0], "Together": line}
    low = high = shares
    if found is not None:
        low, high = found.explained_ratio[:MOST_SHARES].T
        drawn[found.name] = ax.vlines(places, low, high, color=RED, lw=2, zorder=3)
    if len(shares) <= 10:
        style: dict[str, Any] = {
            "textcoords": "offset points",
            "ha": "center",
            "fontsize": 8 if len(shares) <= 7 else 6,
        }
        for place, share, top in zip(places[1:], shares[1:], high[1:], strict=True):
            ax.annotate(f"{share:.1%}", (place, top), (0, 3), **style)
        # The running total starts on top of the first bar.
        if low[0] > 0.08:
            ax.annotate(f"{shares[0]:.1%}", (1, low[0]), (0, -13), color="white", **style)
    legend(ax, list(drawn.values()), list(drawn), loc="center right" if shares.sum() > 0.75 else "upper left")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=LIGHT, lw=0.6)
    whole = len(shares) == pca.n_components
    told = (
        f"{pca.explained_total:.1%} explained"
        if whole
        else f"the first {len(shares)} of {pca.n_components:,}"
    )
    what = "variance" if pca.centred else "sum of squares"
    ax.set(ylim=(0, 1.07), ylabel=f"Share of the {what}", axisbelow=True)
    ax.set_title(f"{pca.method}: {told}", fontsize=11)
    _count_components(ax, len(shares), pca.prefix)


def _evidence(ax: Axes, pca: Decomposition) -> None:
    rank = pca.ranks.suggestion
    if not np.any(rank.spectrum):
        return say(ax, "No channel varies.")
    spectrum, floor = rank.spectrum / rank.spectrum.max(), rank.floor / rank.spectrum.max()
    places, seen = np.arange(1, len(spectrum) + 1), spectrum > NEGLIGIBLE
    floor = np.pad(np.maximum(floor, NEGLIGIBLE), 1, "edge")
    size = 5 if len(spectrum) <= 64 else 3
    drawn = {}
    for name, chosen, colour in (
        ("Signal", places <= rank.count, BLUE),
        ("Noise", places > rank.count, GREY),
    ):
        if (chosen & seen).any():
            (drawn[name],) = ax.plot(places[chosen & seen], spectrum[chosen & seen], "o", c=colour, ms=size)
    (drawn["Noise floor"],) = ax.plot(np.r_[0.5, places, len(places) + 0.5], floor, color=RED, lw=1.2)
    if not seen.all():
        zeros = np.full((~seen).sum(), 0.02)
        options: dict[str, Any] = {
            "transform": ax.get_xaxis_transform(),
            "color": GREY,
            "mfc": "none",
            "ms": size,
        }
        (drawn["Zero"],) = ax.plot(places[~seen], zeros, "v", scaley=False, **options)
    ax.set(yscale="log", ylabel="Eigenvalue, relative to the largest")
    ax.margins(y=0.1)
    legend(ax, list(drawn.values()), list(drawn), loc="upper right")
    ax.set_title(f"Suggested rank: {rank.count}", fontsize=11)
    _count_components(ax, len(spectrum))
