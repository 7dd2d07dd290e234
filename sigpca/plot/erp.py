"""The waveforms of a temporal PCA."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from ..base.errors import InputError
from ..core.labels import Components, indices
from .style import COLOURS, LIGHT, axes_or_new, legend

if TYPE_CHECKING:
    from ..eeg.erp import ERPDecomposition

# Six colours in two styles of line can be told apart.
LINES = ("-", "--", ":")
MOST_SHOWN = 12


def erp(model: ERPDecomposition, components: Components | None = None, ax: Axes | None = None) -> Axes:
    """Draw the waveforms of :func:`sigpca.decompose_erp` against latency.

    Each is what one standard deviation of its score adds to an ERP, with its peak drawn upwards.

    Parameters
    ----------
    model : ERPDecomposition
    components : indices or labels, optional
        By default the first twelve.
    ax : Axes, optional
    """
    if getattr(model, "kind", None) != "erp":
        raise InputError(f"plot.erp draws the result of decompose_erp, not a {type(model).__name__}.")
    count = model.n_components
    shown = indices(range(min(count, MOST_SHOWN)) if components is None else components, count)
    ax = axes_or_new(ax, 8, 4)
    milliseconds, waveforms = model.times * 1e3, model.waveforms
    lines, names = [], []
    for place, index in enumerate(shown):
        lap, colour = divmod(place, len(COLOURS))
        lines += ax.plot(milliseconds, waveforms[:, index], color=COLOURS[colour], ls=LINES[lap % len(LINES)])
        peak, share = model.peak_times[index] * 1e3, model.explained_ratio[index]
        names.append(f"{model.labels[index]}: {peak:.0f} ms, {share:.1%}")
    ax.axhline(0, color=LIGHT, lw=0.8, zorder=0)
    ax.axvline(0, color=LIGHT, lw=0.8, zorder=0)
    part = f", {len(shown)} of {count} components" if len(shown) < count else ""
    ax.set(
        xlim=(milliseconds[0], milliseconds[-1]),
        xlabel="Latency (ms)",
        ylabel=f"Amplitude per standard deviation ({model.shown_unit})",
        title=f"Temporal PCA ({model.rotation or 'not rotated'}){part}",
    )
    legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
