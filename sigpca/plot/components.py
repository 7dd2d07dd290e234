"""A decomposition's variances, loads and scores."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .style import BLACK, BLUE, GREY, LIGHT, RED, legend, say, subplots

if TYPE_CHECKING:
    from ..decomposition import Decomposition

# Below this share of the largest, an eigenvalue is rounding and would only stretch the axis.
NEGLIGIBLE = 1e-12
NO_COMPONENTS = "The model has no components."


def scree(pca: Decomposition) -> Figure:
    """Draw each component's share of the variance, and the evidence for the suggested rank.

    The second panel has every eigenvalue, kept or not, beside the noise floor that it had to clear.
    They are in the units in which that was decided, where noisier channels may count for less.

    Examples
    --------
    >>> import sigpca
    >>> figure = sigpca.plot.scree(sigpca.decompose(sigpca.synth.two_components(noise=0.1).data))
    >>> figure.axes[1].get_title()
    'Suggested rank: 2'
    """
    figure, (left, right) = subplots(1, 2, size=(10, 3.8))
    _shares(left, pca)
    _evidence(right, pca)
    return figure


def _count_components(ax: Axes, count: int) -> None:
    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(count, 2))
    places = sorted({1, *(int(tick) for tick in ticks if 1 + count / 12 < tick <= count)})
    ax.set_xticks(places, [f"PC{place}" for place in places])
    ax.set(xlabel="Component", xlim=(0.4 - count / 100, count * 1.01 + 0.6))


def _shares(ax: Axes, pca: Decomposition) -> None:
    if not pca.n_components:
        return say(ax, NO_COMPONENTS)
    shares, places = pca.explained_ratio, np.arange(1, pca.n_components + 1)
    bars = ax.bar(places, shares, 0.75 if len(shares) <= 64 else 1, color=BLUE)
    (line,) = ax.plot(places, np.cumsum(shares), "o-" if len(shares) <= 32 else "-", color=BLACK, ms=4, lw=1)
    if len(shares) <= 10:
        for place, share in zip(places[1:], shares[1:], strict=True):
            ax.annotate(
                f"{share:.1%}", (place, share), (0, 2), textcoords="offset points", ha="center", size=8
            )
        ax.annotate(
            f"{shares[0]:.1%}", (1, shares[0]), (0, 5), textcoords="offset points", ha="center", size=8
        )
    legend(ax, [bars[0], line], ["Each", "Together"], loc="center right")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=LIGHT, lw=0.6)
    what = "variance" if pca.centred else "sum of squares"
    ax.set(ylim=(0, 1.07), ylabel=f"Share of the {what}", axisbelow=True)
    ax.set_title(f"{pca.method}: {pca.explained_total:.1%} explained", fontsize=11)
    _count_components(ax, len(shares))


def _evidence(ax: Axes, pca: Decomposition) -> None:
    rank = pca.ranks.suggestion
    if not np.any(rank.spectrum):
        return say(ax, "No channel varies.")
    spectrum, floor = rank.spectrum / rank.spectrum.max(), rank.floor / rank.spectrum.max()
    places, seen = np.arange(1, len(spectrum) + 1), spectrum > NEGLIGIBLE
    size = 5 if len(spectrum) <= 64 else 3
    drawn = {}
    for name, chosen, colour in (
        ("Signal", places <= rank.count, BLUE),
        ("Noise", places > rank.count, GREY),
    ):
        if (chosen & seen).any():
            (drawn[name],) = ax.plot(places[chosen & seen], spectrum[chosen & seen], "o", c=colour, ms=size)
    (drawn["Noise floor"],) = ax.plot(places, np.maximum(floor, NEGLIGIBLE), color=RED, lw=1.2)
    if not seen.all():
        zeros = np.full((~seen).sum(), 0.02)
        options = {"transform": ax.get_xaxis_transform(), "color": GREY, "mfc": "none", "ms": size}
        (drawn["Zero"],) = ax.plot(places[~seen], zeros, "v", scaley=False, **options)
    ax.set(yscale="log", ylabel="Eigenvalue, relative to the largest")
    ax.margins(y=0.1)
    legend(ax, list(drawn.values()), list(drawn), loc="upper right")
    ax.set_title(f"Suggested rank: {rank.count}", fontsize=11)
    _count_components(ax, len(spectrum))
