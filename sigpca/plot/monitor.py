"""Control charts, with the sensors behind the alarms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..base.errors import counted
from .envelope import read_points
from .style import BLACK, BLUE, RED, name_ticks, say, subplots
from .timeline import Timeline

if TYPE_CHECKING:
    from ..sensors.monitor import Check

MOST_SENSORS = 10
# The charts reach down to this share of the limit. Lower values are all equally normal.
LOWEST = 0.03
# Contributions are coloured from half the limit up to this multiple of it.
FULL_COLOUR = 10


def control_chart(check: Check) -> Figure:
    """Draw a check: the score, what the leading sensors contribute to it, T² and Q, each with its limit.

    A file of any length is read block by block, and no alarm is lost between the pixels.

    Parameters
    ----------
    check : Check
        From :meth:`Monitor.check`.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> x = np.random.default_rng(0).normal(size=(900, 5))
    >>> x[700:, 2] += 4
    >>> with sigpca.plot.offscreen():
    ...     figure = sigpca.plot.control_chart(sigpca.fit_monitor(x[:500]).check(x[500:]))
    >>> figure.axes[0].get_ylabel()
    'Score'
    """
    table, facts = check.to_recording(), check.summary().values
    timeline, span = Timeline.of(table), (0, table.shape[0])
    rows, values = read_points(table.source, np.arange(3), span, table.breaks)
    times = timeline.at(rows)
    figure, axes = subplots(4, size=(9, 7.5), sharex=True, height_ratios=[1.3, 1.3, 1, 1])
    _chart(axes[0], times, values[:, 2], 1.0, "Score")
    _contributions(axes[1], check, timeline)
    _chart(axes[2], times, values[:, 0], check.t2_limit, "T²")
    _chart(axes[3], times, values[:, 1], check.q_limit, "Q")
    checked = counted(facts["n_checked"], "row")
    axes[0].set_title(f"Alarms in {facts['n_alarms']:,} of {checked}", loc="left", fontsize=11)
    axes[3].margins(x=0)
    timeline.label(axes[3], span)
    return figure


def _chart(ax: Axes, times: np.ndarray, values: np.ndarray, limit: float, name: str) -> None:
    if not ((values > 0).any() and 0 < limit < np.inf):
        ax.text(0.5, 0.5, f"{name} has nothing to show", ha="center", va="center", transform=ax.transAxes)
        ax.set(ylabel=name, yticks=[])
        return
    shown = np.maximum(values, LOWEST * limit)
    ax.plot(times, shown, color=BLUE, lw=0.7)
    ax.plot(times[shown > limit], shown[shown > limit], ".", color=RED, ms=3)
    ax.axhline(limit, color=BLACK, lw=0.9, ls="--")
    ax.text(1.01, limit, f"limit {limit:.3g}", va="center", fontsize=9, transform=ax.get_yaxis_transform())
    ax.set(yscale="log", ylabel=name, xmargin=0)
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())


def _contributions(ax: Axes, check: Check, timeline: Timeline) -> None:
    leads = check.summary().values["alarms_led"]
    leading = np.argsort(-leads, kind="stable")[: min(np.count_nonzero(leads), MOST_SENSORS)]
    if not len(leading):
        say(ax, "No alarms, so no sensor is to blame")
        return
    rows, values = read_points(check.contribution_recording().source, leading, (0, timeline.rows), ())
    # An envelope has several points at each row; the highest is the one that matters.
    rows, firsts = np.unique(rows, return_index=True)
    highest = np.fmax.reduceat(values, firsts)
    times = timeline.at(rows)
    edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
    places = np.arange(len(leading))
    colours: dict[str, Any] = {
        "cmap": "OrRd",
        "norm": LogNorm(0.5, FULL_COLOUR, clip=True),
        "rasterized": True,
    }
    mesh = ax.pcolormesh(edges, np.arange(len(leading) + 1) - 0.5, np.maximum(highest.T, 0.5), **colours)
    ax.invert_yaxis()
    names = [f"{check.channels[index]} ({leads[index]:,})" for index in leading]
    name_ticks(ax.yaxis, places.tolist(), names)
    ax.set_title("Sensors, with the number of alarms that each leads", loc="left", fontsize=9)
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.01, 0, 0.015, 1)), label="Contribution")
    bar.set_ticks([1, 3, FULL_COLOUR], labels=["1", "3", f"≥{FULL_COLOUR}"], fontsize=9)
    bar.minorticks_off()
