"""Pieces that the primers' figures share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..plot.style import BLACK, BLUE, LIGHT, cross_hairs

# Both texts draw in red, so this is a truer red than the palette's; it still stands apart from its blue.
RED = "#D7191C"
COMPONENT_COLOURS = (RED, BLUE)


def title(ax: Axes, text: str) -> None:
    ax.set_title(text, fontsize=11)


def plane(ax: Axes, heading: str, letter: str = "x", reach: float = 3.5) -> None:
    """Set up the plane of two variables, x₁ and x₂ or z₁ and z₂."""
    cross_hairs(ax, reach)
    ax.set(xlabel=f"${letter}_1$", ylabel=f"${letter}_2$")
    title(ax, heading)


def dots(ax: Axes, points: np.ndarray, **options: Any) -> None:
    ax.scatter(*points.T, **{"s": 16, "facecolors": "none", "edgecolors": BLACK, "lw": 0.7, **options})


def note(ax: Axes, place: Any, text: str, colour: str = BLACK, **options: Any) -> None:
    """Write on a white patch, so that the text stays legible among points."""
    patch = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
    look = {"ha": "center", "va": "center", "fontsize": 10, "bbox": patch, "zorder": 5, **options}
    ax.text(place[0], place[1], text, color=colour, **look)


def signed(value: float, digits: int = 3) -> str:
    return f"{value:.{digits}f}".replace("-", "−")


def curve_axes(ax: Axes, heading: str, across: bool) -> None:
    """Set up a panel for loads, which run across channels, or for scores."""
    ax.axhline(0, color=LIGHT, lw=0.8, zorder=0)
    ax.set_xlabel("Channel" if across else "Sample")
    if across:
        ax.set_xticks(range(1, 12))
    else:
        ax.set_xlim(0, 99)
    title(ax, heading)
