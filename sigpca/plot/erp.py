"""The components of a temporal PCA: their waveforms, and each one's scalp map in each condition."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ..base.errors import InputError
from ..core.labels import Components, indices
from .maps import add_scale, draw_map
from .style import COLOURS, LIGHT, axes_or_new, legend, new_figure, short_name, tidy

if TYPE_CHECKING:
    from ..eeg.erp import ERPDecomposition
    from ..eeg.erp.result import Averages

# Six colours in two styles of line can be told apart.
LINES = ("-", "--", ":")
MOST_SHOWN = 12


def erp(
    model: ERPDecomposition,
    components: Components | None = None,
    ax: Axes | None = None,
    *,
    evokeds: Any = None,
) -> Axes:
    """Draw the waveforms of :func:`sigpca.decompose_erp`, and under them a panel for each component.

    A waveform is what one standard deviation of its score adds to an ERP, with its peak drawn upwards. A
    panel shows the component's part of each condition's average: in time, at the channel where it is
    largest, and over the scalp at its peak. The first six conditions are drawn.

    Parameters
    ----------
    model : ERPDecomposition
    components : indices or labels, optional
        By default the first twelve.
    ax : Axes, optional
        Draw only the waveforms, in these axes.
    evokeds : optional
        The ERPs for the panels. By default, the fitted ones. A loaded model has no panels without them.

    Returns
    -------
    Axes
        Those of the waveforms. Their ``figure`` holds the panels too, and their ``savefig`` saves it all.

    Examples
    --------
    >>> import mne, numpy as np, sigpca
    >>> p300 = np.exp(-(((np.arange(60) - 30) / 6) ** 2))
    >>> info = mne.create_info(["Fz", "Cz", "Pz"], 100.0, "eeg")
    >>> evoked = mne.EvokedArray(np.outer([1e-6, 3e-6, 5e-6], p300), info)
    >>> sigpca.plot.erp(sigpca.decompose_erp(evoked)).figure.axes[1].get_title("left")
    'PC1 at Pz: 300 ms'
    """
    if getattr(model, "kind", None) != "erp":
        raise InputError(f"plot.erp draws the result of decompose_erp, not a {type(model).__name__}.")
    count = model.n_components
    shown = indices(range(min(count, MOST_SHOWN)) if components is None else components, count)
    averages = model.averages(evokeds) if ax is None else None
    if averages is None:
        return _waveforms(axes_or_new(ax, 8, 4), model, shown)

    conditions = list(averages.amplitudes)[: len(COLOURS)]
    heights, widths = [3.2, *[1.6] * len(shown)], [6.0, *[max(1.5, 2.2 / len(conditions))] * len(conditions)]
    figure = new_figure(sum(widths) + 1.5, sum(heights))
    grid = figure.add_gridspec(len(heights), len(widths), height_ratios=heights, width_ratios=widths)
    ax = _waveforms(axes_or_new(tidy(figure.add_subplot(grid[0, 0])), 0, 0), model, shown)
    # The legend lies over the maps' columns, and must not push them aside.
    ax.get_legend().set_in_layout(False)  # type: ignore[union-attr]
    places = np.ndindex(len(shown), len(widths))
    rows = np.array([figure.add_subplot(grid[row + 1, column]) for row, column in places]).reshape(
        -1, len(widths)
    )
    for index, row in zip(shown, rows, strict=True):
        _panel(row, model, index, averages, conditions)
    rows[-1, 0].set_xlabel("Latency (ms)")
    left_out = len(averages.amplitudes) - len(conditions)
    title = f"{len(conditions)} of {len(averages.amplitudes):,} conditions" if left_out else None
    legend(rows[0, 0], rows[0, 0].lines[: len(conditions)], conditions, loc="best", title=title, fontsize=8)
    return ax


def _waveforms(ax: Axes, model: ERPDecomposition, shown: np.ndarray) -> Axes:
    lines, names, count = [], [], model.n_components
    for place, index in enumerate(shown):
        lap, colour = divmod(place, len(COLOURS))
        look: dict[str, Any] = {"color": COLOURS[colour], "ls": LINES[lap % len(LINES)]}
        lines += ax.plot(model.times * 1e3, model.waveforms[:, index], **look)
        peak, share = model.peak_times[index] * 1e3, model.explained_ratio[index]
        names.append(f"{model.labels[index]}: {peak:.0f} ms, {share:.1%}")
    _frame(ax, model)
    part = f", {len(shown)} of {count} components" if len(shown) < count else ""
    ax.set(
        xlabel="Latency (ms)",
        ylabel=f"Amplitude per standard\ndeviation ({model.shown_unit})",
        title=f"Temporal PCA ({model.rotation or 'not rotated'}){part}",
    )
    legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _panel(row: Any, model: ERPDecomposition, index: int, averages: Averages, conditions: list[str]) -> None:
    """Draw one component: its course in each condition in the first axes, and a map in each of the others."""
    amplitudes = np.array([averages.amplitudes[condition][:, index] for condition in conditions])
    sizes = np.abs(np.nan_to_num(amplitudes))
    channel, load = int(sizes.max(axis=0).argmax()), model.loads[:, index]
    for ax, condition, values, colour in zip(row[1:], conditions, amplitudes, COLOURS, strict=False):
        row[0].plot(model.times * 1e3, values[channel] * load / load.max(), color=colour)
        image = draw_map(ax, averages.info, dict(zip(averages.channels, values, strict=True)), sizes.max())
        ax.set_title(short_name(condition), fontsize=9, color=colour)
    add_scale(row[-1], image, model.shown_unit)
    _frame(tidy(row[0]), model)
    title = f"{model.labels[index]} at {short_name(averages.channels[channel])}"
    row[0].set_title(f"{title}: {model.peak_times[index] * 1e3:.0f} ms", loc="left", fontsize=10)
    row[0].set_ylabel(model.shown_unit)


def _frame(ax: Axes, model: ERPDecomposition) -> None:
    ax.axhline(0, color=LIGHT, lw=0.8, zorder=0)
    ax.axvline(0, color=LIGHT, lw=0.8, zorder=0)
    ax.set_xlim(model.times[0] * 1e3, model.times[-1] * 1e3)
