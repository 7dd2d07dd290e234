"""A value for each channel, drawn on a head, or as bars where the electrodes' places are not known."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..io.mne_log import quiet
from ..io.positions import head_centre
from .style import BLACK, BLUE, DIVERGING, RED, name_ticks, tidy

# A map of fewer electrodes would be mostly interpolation, so they are drawn as bars: at most this many.
FEWEST_PLACES = 8


def draw_map(ax: Axes, info: Any, values: Mapping[str, float], reach: float, signed: bool = True) -> Any:
    """Draw values by channel on a scale up to ``reach``. Return the image, or None if they became bars.

    ``info`` is what ``io.positions.electrode_info`` gives. Channels without a finite value are left out.
    """
    import mne

    values = {name: value for name, value in values.items() if np.isfinite(value)}
    reach = reach or 1.0
    # Two names for one electrode, such as T3 and T7, cannot both be drawn.
    places = {
        channel["loc"][:3].tobytes(): index
        for index, channel in enumerate(info["chs"] if info else ())
        if channel["ch_name"] in values and np.isfinite(channel["loc"][:3]).all()
    }
    if len(places) < FEWEST_PLACES:
        _bars(ax, values, reach, signed)
        return None
    with quiet():
        placed = mne.pick_info(info, sorted(places.values()))
        points = np.array([channel["loc"][:3] for channel in placed["chs"]])
        centre = head_centre(points)
        image, _ = mne.viz.plot_topomap(
            np.array([values[name] for name in placed.ch_names]),
            placed,
            axes=ax,
            vlim=(-reach if signed else 0, reach),
            cmap=DIVERGING if signed else "Reds",
            sphere=(*centre, np.linalg.norm(points - centre, axis=1).mean()),
            contours=0,
            res=48,
            sensors=len(places) <= 64,
            show=False,
        )
    return image


def add_scale(ax: Axes, image: Any, unit: str) -> None:
    """Put a colour bar beside a map, or the unit under the bars that stand in for it."""
    if image is None:
        ax.set_xlabel(unit, fontsize=8)
        return
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0.15, 0.05, 0.65)))
    bar.ax.tick_params(labelsize=8)
    bar.ax.set_title(unit, fontsize=8, loc="left")


def _bars(ax: Axes, values: Mapping[str, float], reach: float, signed: bool) -> None:
    largest = set(sorted(values, key=lambda name: -abs(values[name]))[:FEWEST_PLACES])
    names = [name for name in values if name in largest]
    colours = [RED if values[name] > 0 else BLUE for name in names]
    tidy(ax).barh(range(len(names)), [values[name] for name in names], 0.75, color=colours)
    ax.axvline(0, color=BLACK, lw=0.6)
    ax.spines["left"].set_visible(False)
    ax.set(xlim=(-reach if signed else 0, reach), ylim=(max(len(names), 1) - 0.5, -0.5))
    name_ticks(ax.yaxis, range(len(names)), names)
    ax.tick_params(labelsize=7)
