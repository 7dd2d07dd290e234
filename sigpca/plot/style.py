"""What all figures share: colours, literal text, and how they are made and saved."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Annotation
from matplotlib.ticker import Formatter, Locator

from ..base.errors import InputError
from ..base.threads import quiet
from ..io.atomic import atomic

logger = logging.getLogger(__name__)

# Okabe and Ito's palette, which readers with the common kinds of colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
BLACK, GREY, LIGHT = "#1A1A1A", "#767676", "#D9D9D9"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
#: For signed values: blue below zero, red above.
DIVERGING = "RdBu_r"

FORMATS = ("png", "svg", "pdf")
DPI = 150
# A longer name would squeeze the plot beside it.
LONGEST_NAME = 40
# Font sizes of names along an axis, in points. Names that need less than the smallest are thinned out.
SMALLEST_FONT, LARGEST_FONT = 6.0, 9.0

_offscreen = ContextVar("offscreen", default=False)


def literal(text: object) -> str:
    """Return users' text so that matplotlib draws it as typed, and not ``$x_1$`` as a formula."""
    text = str(text)
    return text.replace("$", r"\$") if text.count("$") > 1 or r"\$" in text else text


def short_name(name: str) -> str:
    """Return a name as literal text on one line, without its middle if it is very long."""
    name, half = " ".join(name.splitlines()), LONGEST_NAME // 2
    return literal(name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}")


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> Legend:
    """Add a legend of literal labels, even those that matplotlib would hide for a leading underscore."""
    box = ax.legend(handles, ["label"] * len(labels), **{"frameon": False, "fontsize": 9, **options})
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(literal(label))
    return box


@contextmanager
def offscreen() -> Iterator[None]:
    """Keep the figures made in this block away from pyplot: no window, and nothing to close."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure, sized in inches, that notebooks and ``plt.show()`` display."""
    layout = ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08)
    if _offscreen.get():
        return Figure(figsize=(width, height), layout=layout)
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout=layout)


def subplots(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """Return a new figure and its tidy axes. The options are those of ``Figure.subplots``."""
    figure = new_figure(*size)
    axes = figure.subplots(rows, columns, **options)
    for ax in figure.axes:
        tidy(ax)
    return figure, axes


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, such as axes[0], not a {type(ax).__name__}.")
    chosen = subplots(size=(width, height))[1] if ax is None else ax
    # So that ``.savefig(path)`` saves every plot, whether it is a whole figure or one panel.
    vars(chosen)["savefig"] = figure_of(chosen).savefig
    return chosen


def figure_of(drawing: Figure | Axes) -> Figure:
    """Return the whole figure that these axes are part of."""
    figure: Any = drawing
    while not isinstance(figure, Figure):
        figure = figure.figure
    return figure


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    return ax


def say(ax: Axes, message: str) -> None:
    """Fill axes that have nothing to show with the reason."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=GREY, transform=ax.transAxes)
    ax.set_axis_off()


def cross_hairs(ax: Axes, reach: float) -> None:
    """Make the axes a square about the origin, in which lengths and angles are true."""
    ax.axhline(0, color=LIGHT, lw=0.8, zorder=0)
    ax.axvline(0, color=LIGHT, lw=0.8, zorder=0)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")


def arrow(ax: Axes, tip: Any, colour: str, width: float = 2.0, tail: Any = (0, 0)) -> Annotation:
    """Draw an arrow whose point is exactly at ``tip``."""
    look = {"arrowstyle": "-|>", "color": colour, "lw": width, "shrinkA": 0, "shrinkB": 0}
    look["mutation_scale"] = 5 + 3.5 * width
    return ax.annotate("", tuple(tip), tuple(tail), arrowprops=look, zorder=4)


def length_in_points(axis: Axis) -> float:
    box = axis.axes.bbox
    return (box.width if axis is axis.axes.xaxis else box.height) * 72 / figure_of(axis.axes).dpi


class _NamePlaces(Locator):
    """Every name that fits, and so more of them as the reader zooms in."""

    def __init__(self, places: Sequence[float], font: float) -> None:
        self.places, self.font = places, font

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        seen = [place for place in self.places if low <= place <= high]
        room = max(int(length_in_points(self.axis) / self.font), 1)
        return seen[:: max(-(-len(seen) // room), 1)]


class _Names(Formatter):
    def __init__(self, names: dict[float, str]) -> None:
        self.names = names

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.names.get(x, "")


def name_ticks(axis: Axis, places: Sequence[float], names: Sequence[str]) -> None:
    """Write names along an axis, in a font that fits, leaving some out only if they would overlap."""
    font = min(max(0.8 * length_in_points(axis) / max(len(names), 1), SMALLEST_FONT), LARGEST_FONT)
    axis.set_major_locator(_NamePlaces(places, font))
    axis.set_major_formatter(_Names(dict(zip(places, map(short_name, names), strict=True))))
    axis.set_tick_params(labelsize=font, length=0)


def figure_format(name: str) -> str:
    """Return the format that an extension such as ``".PNG"`` names, if figures can be saved in it."""
    chosen = name.lower().removeprefix(".")
    if chosen not in FORMATS:
        raise InputError(f"Figures are saved as png, svg or pdf, not {name!r}. Choose one of those.")
    return chosen


def save_figure(figure: Figure | Axes, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Write a figure, whole or not at all, and release it from pyplot.

    Parameters
    ----------
    figure : Figure, or Axes in one
    path : path
        Ends in .png, .svg or .pdf.
    overwrite : bool
        Whether an existing file may be replaced.
    """
    figure = figure_of(figure)
    try:
        chosen = figure_format(Path(path).suffix or Path(path).name)
        # Without a date or random ids, the same figure gives the same file.
        undated = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}[chosen]
        with (
            atomic(path, overwrite) as scratch,
            mpl.rc_context({"svg.hashsalt": "sigpca"}),
            quiet() as caught,
        ):
            # Such as a name in a script that the font lacks. The library logs, and does not print.
            warnings.filterwarnings("default", "Glyph|Matplotlib currently does not support", UserWarning)
            figure.savefig(scratch, format=chosen, dpi=DPI, metadata=undated)
        for warning in caught:
            logger.warning("%s", warning.message)
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)
    return Path(path).expanduser()
