"""One figure to judge the components of EEG or MEG by."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import InputError
from ..core.labels import Components
from ..io.mne_log import quiet
from .components import chosen_components
from .style import BLACK, BLUE, DIVERGING, GREY, LIGHT, RED, literal, name_ticks, subplots
from .timeline import Timeline

if TYPE_CHECKING:
    from ..decomposition import Decomposition
    from ..eeg.review import Review
    from ..eeg.review.sample import Sensors

# Rows of the figure: by default, and at most.
DEFAULT_ROWS, MOST_ROWS = 8, 40
# Long enough for a few blinks, short enough to see each beat.
SHOWN_SECONDS = 10
# Spectra stop here, in Hz, and reach this many dB under their peak.
HIGHEST_HZ, DEEPEST_DB = 125, 70
# Without a map, the largest loads are drawn as bars.
MOST_BARS = 8
# The radius in metres of the head drawn over a MEG map. MNE's own is dwarfed by the flattened helmet.
MEG_HEAD = 0.16
KIND_NAMES = {"eeg": "EEG", "mag": "Magnetometers", "grad": "Gradiometers"}


def review(pca: Decomposition, x: Any = None, components: Components | None = None) -> Figure:
    """Draw a row for each component: its share and suggested label, scalp map, score and spectrum.

    Each kind of sensor has its own map, on a colour scale shared along the row. Without positions, the
    largest loads are drawn as bars. The score is shown for the ten seconds around its largest swing.

    Parameters
    ----------
    pca : Decomposition
    x : signal, optional
        By default, the fitted data. It needs a sampling rate.
    components : indices or labels, optional
        By default, the first eight.

    Examples
    --------
    >>> import sigpca
    >>> pca = sigpca.decompose(sigpca.synth.simulate_eeg(10).raw)
    >>> [ax.get_title() for ax in sigpca.plot.review(pca, components="PC1").axes]
    ['', 'EEG', 'Score (µV)', 'Spectrum (dB)']
    """
    from ..eeg.review import review_components

    chosen = chosen_components(pca, components, DEFAULT_ROWS)
    if len(chosen) > MOST_ROWS:
        raise InputError(f"There is room for {MOST_ROWS} components. Choose fewer with components=.")
    found = review_components(pca, x, chosen)
    drawn = sum(len(group.rows) for group in found.sensors)
    # A load may lie on channels that have no place, and a map alone would hide that.
    bars = drawn < int(np.count_nonzero(pca.channel_norms))
    widths = [2.3, *[1.25] * len(found.sensors), *[1.3] * bars, 4.2, 2.2]
    size = (sum(widths) + 1.2, 0.7 + 1.3 * len(chosen))
    figure, axes = subplots(len(chosen), len(widths), size=size, squeeze=False, width_ratios=widths)
    unit, factor = pca.score_unit
    for index, row in enumerate(axes):
        _caption(row[0], found, index)
        pattern = found.patterns[index]
        for ax, group in zip(row[1:], found.sensors, strict=False):
            _scalp(ax, group, pattern[group.rows], np.abs(pattern).max())
        if bars:
            _bars(row[-3], pattern, pca.channels)
        _score(row[-2], found, index, factor, index == len(axes) - 1)
        _spectrum(row[-1], found, index, factor)
    titles = [KIND_NAMES[group.kind] for group in found.sensors] + ["Largest loads"] * bars
    titles += [literal(f"Score ({unit})") if unit else "Score", "Spectrum (dB)"]
    for ax, title in zip(axes[0, 1:], titles, strict=True):
        ax.set_title(title, fontsize=10)
    axes[-1, -1].set_xlabel("Frequency (Hz)")
    return figure


def _caption(ax: Axes, found: Review, index: int) -> None:
    label = found.labels[index]
    ax.set_axis_off()
    ax.text(0, 1, f"{found.components[index]} ({found.shares[index]:.1%})", va="top", fontsize=11)
    ax.text(1, 1, label, va="top", ha="right", fontsize=10, weight="bold", color=RED)
    evidence = literal(textwrap.fill(found.evidence[index], 34, max_lines=4, placeholder="…"))
    ax.text(0, 0.72, evidence, va="top", fontsize=9, color=BLACK if label else GREY)


def _scalp(ax: Axes, group: Sensors, values: np.ndarray, reach: float) -> None:
    import mne

    with quiet():
        look = {"cmap": DIVERGING, "contours": 0, "res": 48, "sensors": len(values) <= 64, "show": False}
        sphere = None if group.kind == "eeg" else MEG_HEAD
        mne.viz.plot_topomap(values, group.info, axes=ax, vlim=(-reach, reach), sphere=sphere, **look)


def _bars(ax: Axes, pattern: np.ndarray, names: list[str]) -> None:
    top = np.argsort(-np.abs(pattern), kind="stable")[:MOST_BARS]
    ax.barh(range(len(top)), pattern[top], 0.75, color=[RED if value > 0 else BLUE for value in pattern[top]])
    ax.axvline(0, color=BLACK, lw=0.6)
    ax.spines["left"].set_visible(False)
    ax.set(xlim=(-1, 1), ylim=(len(top) - 0.5, -0.5))
    name_ticks(ax.yaxis, range(len(top)), [names[index] for index in top])
    ax.tick_params(axis="y", labelsize=7)


def _score(ax: Axes, found: Review, index: int, factor: float, last: bool) -> None:
    sample = found.sample
    rows = np.concatenate([np.arange(*span) for span in sample.spans])
    values = np.concatenate([piece[index] for piece in sample.pieces])
    swings = np.concatenate([np.abs(piece[index] - np.median(piece[index])) for piece in sample.pieces])
    centre, length = rows[swings.argmax()], max(round(SHOWN_SECONDS * sample.sfreq), 2)
    start = max(min(centre - length // 2, rows[-1] + 1 - length), rows[0])
    shown = (rows >= start) & (rows < start + length)
    rows, values = rows[shown], values[shown] * sample.sizes[index] * factor
    cuts = np.flatnonzero(np.isin(rows[1:], [span[0] for span in sample.spans])) + 1
    timeline = Timeline.of(found.recording)
    ax.plot(timeline.at(np.insert(rows, cuts, rows[cuts])), np.insert(values, cuts, np.nan), c=BLACK, lw=0.5)
    ax.margins(x=0)
    if last:
        timeline.label(ax, (int(rows[0]), int(rows[-1])))


def _spectrum(ax: Axes, found: Review, index: int, factor: float) -> None:
    hz, power = found.sample.spectrum
    shown = (hz > 0) & (hz <= max(HIGHEST_HZ, hz[2]))
    power = power[index, shown]
    floor = max(power.max() * 10 ** (-DEEPEST_DB / 10), np.finfo(float).tiny)
    level = 10 * np.log10(np.maximum(power, floor)) + 20 * np.log10(found.sample.sizes[index] * factor)
    ax.plot(hz[shown], level, color=BLUE, lw=0.9)
    ax.set(xlim=(0, hz[shown][-1]), axisbelow=True)
    ax.grid(color=LIGHT, lw=0.5)
