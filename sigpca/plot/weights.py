"""A decomposition's loads: as bars, a heat map, a table, or arrows over the scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import InputError, counted
from ..core.labels import Components
from ..decomposition import Intervals, signals
from .components import MOST_SHARES, NO_COMPONENTS, chosen_components, intervals_to_draw, with_share
from .pairs import check_model, data_of
from .style import (
    BLACK,
    BLUE,
    DIVERGING,
    GREY,
    LIGHT,
    RED,
    arrow,
    axes_or_new,
    cross_hairs,
    figure_of,
    length_in_points,
    name_ticks,
    say,
    short_name,
    subplots,
)

if TYPE_CHECKING:
    import pandas as pd

    from ..decomposition import Decomposition

# Panels of bars that fit across a page: by default, and at most.
DEFAULT_PANELS, MOST_PANELS = 6, 12
# With more channels than this, bars are too thin to part, and are drawn as one outline.
MOST_BARS = 128
# A heat map of up to this many channels and components has room for the numbers.
NUMBERED = (32, 12)
# In a larger one the colours span this share of the entries, so that one huge entry does not bleach it.
COLOURED = 0.995
# More points make a blot, and more names a tangle.
MOST_POINTS, MOST_NAMES, MOST_ARROWS = 4000, 16, 400


def loads_table(pca: Decomposition) -> pd.DataFrame:
    """Return the loads as a DataFrame with a row for each channel, and a column for each label.

    Examples
    --------
    >>> import sigpca
    >>> table = sigpca.plot.loads_table(sigpca.decompose(sigpca.synth.two_variables()))
    >>> round(float(table.loc["1", "PC1"]), 4)
    0.7073
    """
    import pandas as pd

    check_model(pca)
    return pd.DataFrame(pca.loads, pd.Index(pca.channels, name="channel"), pca.labels, copy=True)


def loads(
    pca: Decomposition,
    components: Components | None = None,
    kind: str = "bars",
    *,
    intervals: Intervals | bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw loads with the channels down the side, as in :func:`loads_table`.

    Parameters
    ----------
    pca : Decomposition
    components : indices or labels, optional
        By default, the first six as bars, or the first 30 in a heat map.
    kind : "bars" or "heatmap"
    intervals : Intervals or bool, optional
        Draw these confidence intervals, or with True those at 95%. By default, any that the model holds.
        A heat map marks the loads whose interval includes zero.
    ax : Axes, optional
        Where to draw a heat map, or the bars of one component.

    Examples
    --------
    >>> import sigpca
    >>> figure = sigpca.plot.loads(sigpca.decompose(sigpca.synth.two_variables()))
    >>> [ax.get_title() for ax in figure.axes]
    ['PC1 (94.4%)', 'PC2 (5.6%)']
    """
    if kind not in ("bars", "heatmap"):
        raise InputError(f"kind must be 'bars' or 'heatmap', not {kind!r}.")
    default, most = (DEFAULT_PANELS, MOST_PANELS) if ax is None else (1, 1)
    chosen = chosen_components(pca, components, default if kind == "bars" else MOST_SHARES)
    if kind == "bars" and len(chosen) > most:
        raise InputError(
            f"There is room for bars of {counted(most, 'component')}. Choose fewer, or use kind='heatmap'."
        )
    if not len(chosen):
        say(ax := axes_or_new(ax, 6, 2), NO_COMPONENTS)
        return figure_of(ax)
    found, width = intervals_to_draw(pca, intervals), len(pca.channels)
    height = min(1.2 + max(min(0.3 * width, 7), 0.125 * width), 14)
    margin = 1 + 0.07 * max(len(short_name(name)) for name in pca.channels)
    if kind == "bars":
        size = (margin + 1.8 * len(chosen), height)
        axes = [ax] if ax else subplots(1, len(chosen), size=size, squeeze=False)[1][0]
        _bars(axes, pca, chosen, found)
        ax = axes[0]
    else:
        ax = axes_or_new(ax, margin + 1 + min(0.7 * len(chosen), 9), height)
        _heat_map(ax, pca, chosen, found)
    name_ticks(ax.yaxis, range(width), pca.channels)
    return figure_of(ax)


def _bars(axes: Sequence[Axes], pca: Decomposition, chosen: np.ndarray, found: Intervals | None) -> None:
    ends = pca.loads[..., None] if found is None else found.loads
    reach, width = 1.1 * np.abs(ends[:, chosen]).max() or 1, len(pca.channels)
    for ax, index in zip(axes, chosen, strict=True):
        load = pca.loads[:, index]
        # Among many channels, a load on one alone would dwarf the other panels.
        reach = reach if width <= NUMBERED[0] else 1.1 * np.abs(ends[:, index]).max() or 1
        if width <= MOST_BARS:
            ax.barh(range(width), load, 0.75, color=[RED if value > 0 else BLUE for value in load])
        else:
            for part, colour in ((np.maximum(load, 0), RED), (np.minimum(load, 0), BLUE)):
                ax.fill_betweenx(np.arange(width), part, step="mid", color=colour, lw=0.3)
        if found is not None and width <= MOST_BARS:
            ax.hlines(range(width), *ends[:, index].T, color=BLACK, lw=1.2 if width <= NUMBERED[0] else 0.7)
        elif found is not None:
            low, high = ends[:, index].T
            ax.fill_betweenx(np.arange(width), low, high, step="mid", color=BLACK, alpha=0.25, lw=0)
        ax.axvline(0, color=BLACK, lw=0.6)
        ax.spines["left"].set_visible(False)
        ax.set(xlim=(-reach, reach), ylim=(width - 0.5, -0.5), yticks=[])
        ax.set_xlabel("Load" if found is None else f"Load, {found.name}")
        ax.set_title(with_share(pca, index), fontsize=10)


def _heat_map(ax: Axes, pca: Decomposition, chosen: np.ndarray, found: Intervals | None) -> None:
    values = pca.loads[:, chosen]
    numbered = len(values) <= NUMBERED[0] and len(chosen) <= NUMBERED[1]
    peak = np.abs(values).max() or 1
    reach = peak if numbered else np.quantile(np.abs(values), COLOURED) or peak
    image = ax.imshow(values, DIVERGING, vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
    name_ticks(ax.xaxis, range(len(chosen)), [pca.labels[index] for index in chosen])
    ax.tick_params(labeltop=True, labelbottom=False)
    ax.tick_params(axis="x", labelrotation=90 if len(chosen) > NUMBERED[1] else 0)
    ax.spines[:].set(visible=True, color=LIGHT)
    unsure = np.zeros(values.shape, bool)
    if found is not None:
        unsure = (found.loads[:, chosen, 0] < 0) & (found.loads[:, chosen, 1] > 0)
        ax.set_xlabel(
            f"{'In brackets' if numbered else 'Dotted'}: the {found.name} includes zero", fontsize=9
        )
    if numbered:
        for (row, column), value in np.ndenumerate(values):
            text = f"{value:z.2f}".replace("-", "−") if value else "0"
            text = f"({text})" if unsure[row, column] else text
            colour = "white" if abs(value) > 0.6 * reach else BLACK
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    else:
        ax.plot(*np.nonzero(unsure)[::-1], ".", color=BLACK, ms=2, scalex=False, scaley=False)
        figure_of(ax).colorbar(
            image,
            cax=ax.inset_axes((1.02, 0.3, 0.03, 0.4)),
            label="Load",
            extend="both" if reach < peak else "neither",
        )


def biplot(
    pca: Decomposition, x: Any = None, pair: Components | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw two scores against each other, with an arrow for each channel (Gabriel's biplot).

    Points are scores over their standard deviations. Arrows are loads times those, all stretched alike,
    so a point's projection on an arrow is proportional to the model's value in that channel.
    A long recording gives an even sample of its rows; of many channels, the longest arrows are named.

    Parameters
    ----------
    pca : Decomposition
    x : signal, optional
        By default, the fitted data.
    pair : two indices or labels, optional
        By default, the first two.
    ax : Axes, optional

    Examples
    --------
    >>> import sigpca
    >>> sigpca.plot.biplot(sigpca.decompose(sigpca.synth.two_variables())).axes[0].get_xlabel()
    'PC1 (94.4%), in standard deviations'
    """
    chosen = chosen_components(pca, pair, 2)
    if pair is not None and len(chosen) != 2:
        raise InputError(f"pair must name two different components, such as (0, 1), not {pair!r}.")
    spread = pca.singular_values[chosen] / (pca.n_samples - 1) ** 0.5
    if np.count_nonzero(spread) < 2:
        say(ax := axes_or_new(ax, 6, 2), "A biplot needs two components that vary.")
        return figure_of(ax)
    data, _, note = data_of(pca, x)
    scores = data.replace(source=signals.scores(pca, data))
    pieces = [block for _, block in scores.excerpts(chosen, 16, 2 * MOST_POINTS)]
    points = np.concatenate([np.empty((0, 2)), *pieces]) / spread
    ax = axes_or_new(ax, 7, 6.6)
    few = len(points) <= 300
    ax.scatter(points[:, 0], points[:, 1], s=14 if few else 5, color=BLUE, alpha=0.6 if few else 0.3, lw=0)
    reach = 1.08 * np.fmax.reduce(np.abs(points), axis=None, initial=1)
    cross_hairs(ax, reach)
    tips = pca.loads[:, chosen] * (spread / spread.max())
    _arrows(ax, tips * (0.7 * reach / np.hypot(*tips.T).max()), pca.channels, reach)
    ax.set_xlabel(f"{with_share(pca, chosen[0])}, in standard deviations")
    ax.set_ylabel(f"{with_share(pca, chosen[1])}, in standard deviations")
    note += f" ({len(points):,} of {data.n_good:,} samples)" if len(points) < data.n_good else ""
    ax.set_title(f"Scores and loads{note}", fontsize=11)
    return figure_of(ax)


def _arrows(ax: Axes, tips: np.ndarray, names: list[str], reach: float) -> None:
    lengths = np.hypot(*tips.T)
    order = np.argsort(-lengths, kind="stable")[: min(np.count_nonzero(lengths), MOST_ARROWS)]
    named = order
    if len(order) > MOST_NAMES:
        # The longest in each direction, so that the names go round and do not pile up.
        sectors = np.floor(np.arctan2(*tips[order].T) / (2 * np.pi) * 2 * MOST_NAMES)
        named = order[np.sort(np.unique(sectors, return_index=True)[1])][:MOST_NAMES]
        others = tips[np.setdiff1d(order, named)]
        ax.plot(
            *np.stack([0 * others, others, np.nan * others], 1).reshape(-1, 2).T, c=RED, lw=0.5, alpha=0.35
        )
    line = 11 * 2 * reach / length_in_points(ax.yaxis)
    for side in (1, -1):
        here = sorted((i for i in named if (tips[i, 0] >= 0) == (side > 0)), key=lambda i: tips[i, 1])
        for index, height in zip(here, _parted(tips[here, 1], line), strict=True):
            arrow(ax, tips[index], RED, 1.1)
            place = (tips[index, 0] + side * 0.6 * line, height)
            if abs(height - tips[index, 1]) > line / 2:
                ax.plot(*np.transpose([tips[index], place]), color=GREY, lw=0.5)
            text = ax.text(*place, short_name(names[index]), ha="left" if side > 0 else "right", va="center")
            text.set(fontsize=8, bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.5}, zorder=5)


def _parted(heights: np.ndarray, gap: float) -> np.ndarray:
    """Move rising heights apart until each is ``gap`` above the last, spreading a crowd both ways."""
    steps = gap * np.arange(len(heights))
    level = heights - steps
    return (np.maximum.accumulate(level) + np.minimum.accumulate(level[::-1])[::-1]) / 2 + steps
