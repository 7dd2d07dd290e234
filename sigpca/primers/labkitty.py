"""The figures of LabKitty's primer. As there, the data is not centred and the gain is 5."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

from .. import synth
from ..decomposition import Decomposition, decompose
from ..plot import multiplot
from ..plot.gains import SPACING
from ..plot.style import BLACK, BLUE, GREY, LIGHT, arrow, new_figure, subplots, tidy
from .parts import COMPONENT_COLOURS, RED, curve_axes, dots, note, plane, signed, title

GAIN = 5.0
CHANNELS = np.arange(1, 12)


def _stack(ax: Axes, x: np.ndarray, heading: str, colour: str = BLACK, labels: bool = True) -> None:
    multiplot(x, GAIN, colour, labels, ax, scale_bar=False)
    ax.set_ylabel("Channel" if labels else "")
    title(ax, heading)


def _mosaic(layout: str, size: tuple[float, float], **options: Any) -> tuple[Figure, dict[str, Axes]]:
    figure = new_figure(*size)
    return figure, {name: tidy(ax) for name, ax in figure.subplot_mosaic(layout, **options).items()}


def _signs(pca: Decomposition, loads: np.ndarray) -> np.ndarray:
    """A load and its score may both flip without changing their product. Flip them to match the truth."""
    return np.sign((pca.loads * loads).sum(axis=0))


def _over_truth(ax: Axes, truth: np.ndarray, found: np.ndarray, colour: str, names: tuple[str, str]) -> None:
    across = len(truth) == len(CHANNELS)
    places = CHANNELS if across else np.arange(len(truth))
    ax.plot(places, truth, "o-" if across else "-", color=BLACK, lw=1.3, ms=3.5, label=names[0])
    # Rings, so that the truth shows through where the two agree.
    look: dict[str, Any] = {"color": colour, "mfc": "none", "mew": 1.2, "ms": 9 if across else 4.5, "lw": 0.8}
    line = "" if np.allclose(truth, found) else "-"
    ax.plot(places, found, f"o{line}", markevery=1 if across else 2, label=names[1], **look)
    reach = max(np.abs(truth).max(), np.abs(found).max())
    ax.set_ylim(-1.15 * reach, 1.55 * reach)
    ax.legend(loc="upper center", ncols=2, frameon=False, fontsize=9, borderaxespad=0)


def stacked_data() -> Figure:
    """Draw the one-component data: 11 channels of 100 samples.

    Examples
    --------
    >>> from sigpca import primers
    >>> len(primers.stacked_data().axes[0].lines)
    11
    """
    figure, ax = subplots(size=(6.5, 4.8))
    multiplot(synth.one_component().data, GAIN, "k", True, ax)
    ax.set_ylabel("Channel")
    title(ax, "Eleven channels made of one component")
    return figure


def outer_product() -> Figure:
    """Draw how the data is made: the load down the side, the score along the top, and their product."""
    made = synth.one_component()
    load, score = made.loads[:, 0], made.scores[:, 0]
    figure, axes = _mosaic("cs;ld", (8, 6.2), width_ratios=[1, 3.3], height_ratios=[1, 4])
    side, top, body = axes["l"], axes["s"], axes["d"]
    _stack(body, made.data, "", labels=False)
    top.plot(score, color=BLUE, lw=1.6)
    top.set(xlim=body.get_xlim(), ylim=(-1.3, 1.3), xticks=[], yticks=[-1, 0, 1])
    top.spines["bottom"].set(position="zero", color=LIGHT, zorder=0)
    top.set_title("Score: along time", fontsize=11, color=BLUE)
    side.plot(load, SPACING * CHANNELS, "o-", color=RED, lw=1.6, ms=5)
    side.axvline(0, color=LIGHT, lw=0.8, zorder=0)
    side.set(xlim=(-1.3, 1.3), ylim=body.get_ylim(), xticks=[-1, 0, 1], ylabel="Channel")
    side.set_yticks(SPACING * CHANNELS, map(str, CHANNELS))
    side.set_title("Load: across channels", fontsize=11, color=RED)

    row, sample = 8, 71
    level, value = SPACING * (row + 1), made.data[sample, row]
    point = (sample, level + GAIN * value)
    for ax, source, target, colour in (
        (side, (load[row], level), (sample, level), RED),
        (top, (sample, score[sample]), point, BLUE),
    ):
        ax.scatter(source[0], source[1], s=110, facecolors="none", edgecolors=colour, zorder=3)
        guide = ConnectionPatch(source, target, ax.transData, body.transData, color=colour, ls=":", shrinkA=5)
        figure.add_artist(guide).set_in_layout(False)
    body.plot([sample, sample], [level, point[1]], color=BLACK, lw=2, marker="o", markevery=[1], ms=6)
    sums = f"{signed(load[row], 2)} × {signed(score[sample], 2)} = {signed(value, 2)}"
    axes["c"].set_axis_off()
    axes["c"].text(0.5, 0.65, "load × score = data", ha="center", fontsize=11)
    axes["c"].text(0.5, 0.35, sums, ha="center", fontsize=10, color=GREY)
    return figure


def one_component_model() -> Figure:
    """Draw the data beside its one-component model, and the found load and score over the true ones.

    PCA's load has unit length, so it is the true one over √5, and its score is the true one times √5.
    """
    made = synth.one_component()
    pca = decompose(made.data, 1, center=False)
    sign = _signs(pca, made.loads)
    figure, axes = subplots(2, 2, size=(10, 7), height_ratios=[1.7, 1])
    _stack(axes[0, 0], made.data, "Data")
    _stack(axes[0, 1], pca.reconstruct(), "One-component model", RED, labels=False)
    _over_truth(axes[1, 0], made.loads, pca.loads * sign, RED, ("True", "Found: true ÷ √5"))
    _over_truth(axes[1, 1], made.scores, pca.scores * sign, RED, ("True", "Found: true × √5"))
    curve_axes(axes[1, 0], "Load", across=True)
    curve_axes(axes[1, 1], "Score", across=False)
    return figure


def two_component_model() -> Figure:
    """Draw the two-component data, component 1 in red, component 2 in blue, and their sum."""
    data = synth.two_components().data
    pca = decompose(data, 2, center=False)
    figure, axes = subplots(2, 2, size=(9, 7.5))
    first, second = (f"Component {i + 1} ({share:.1%})" for i, share in enumerate(pca.explained_ratio))
    _stack(axes[0, 0], data, "Data")
    _stack(axes[0, 1], pca.component(0), first, RED, labels=False)
    _stack(axes[1, 0], pca.component(1), second, BLUE)
    _stack(axes[1, 1], pca.reconstruct(), "Components 1 + 2", labels=False)
    return figure


def loads_and_scores() -> Figure:
    """Draw both loads and scores over the truth, rescaled to match it: their products are unchanged."""
    made = synth.two_components()
    pca = decompose(made.data, 2, center=False)
    factors = _signs(pca, made.loads) * np.linalg.norm(made.loads, axis=0)
    figure, axes = subplots(2, 2, size=(10, 5.6))
    names = ("True", "Found, rescaled")
    for i, ((left, right), colour) in enumerate(zip(axes, COMPONENT_COLOURS, strict=True)):
        _over_truth(left, made.loads[:, i], pca.loads[:, i] * factors[i], colour, names)
        _over_truth(right, made.scores[:, i], pca.scores[:, i] / factors[i], colour, names)
        curve_axes(left, f"Load {i + 1}", across=True)
        curve_axes(right, f"Score {i + 1}", across=False)
    return figure


def nearly_one_dimensional() -> Figure:
    """Draw two measurements that are one quantity and a little noise, and the axes that PCA finds."""
    quantity = np.random.default_rng(1).uniform(-3, 3, 80)
    points = synth.outer_product([0.8, 0.6], quantity, noise=0.13).data
    pca = decompose(points)
    figure, (left, right) = subplots(1, 2, size=(8.6, 4.4))
    for ax, heading in ((left, "Two measurements"), (right, "One dimension, and a little noise")):
        plane(ax, heading, reach=3)
        dots(ax, points, edgecolors=BLACK if ax is left else GREY)
        ax.set(xlabel="x", ylabel="y")
    right.axline(pca.mean, pca.mean + pca.loads[:, 0], color=RED, lw=0.8, ls="--")
    for i, (colour, length) in enumerate(zip(COMPONENT_COLOURS, (2.0, 0.9), strict=True)):
        tip = pca.mean + length * pca.loads[:, i]
        arrow(right, tip, colour, tail=pca.mean)
        shift = (0.25, -1.0) if i == 0 else (-0.3, 0.25)
        note(right, tip + shift, f"Load {i + 1}: {pca.explained_ratio[i]:.1%}", colour)
    return figure


def peeling() -> Figure:
    """Draw the residual shrinking as one component after another is fitted to it and taken away."""
    residual = data = synth.two_components().data
    figure, axes = subplots(2, 3, size=(11, 7))
    _stack(axes[0, 0], data, "Data: 100% to explain")
    for i, colour in enumerate(COMPONENT_COLOURS):
        step = decompose(residual, 1, center=False)
        residual = step.residual()
        left = (residual**2).sum() / (data**2).sum()
        _stack(axes[1, i], step.component(0), f"Peel off component {i + 1}", colour, labels=i == 0)
        _stack(axes[0, i + 1], residual, f"Residual {i + 1}: {left:.1%} left", labels=False)
    shares = 100 * decompose(data, 2, center=False).explained_ratio
    last = axes[1, 2]
    bars = last.bar(["0", "1", "2"], np.abs(100 - np.cumsum([0, *shares])), 0.6, color=GREY)
    last.bar_label(bars, fmt="%.1f%%", fontsize=9, padding=2)
    last.set(xlabel="Components peeled off", ylim=(0, 108), yticks=[])
    last.spines["left"].set_visible(False)
    title(last, "Sum of squares left")
    return figure


def _parting_angle(pca: Decomposition) -> int:
    """Try each whole degree, as one would by eye, for the loads that overlap least."""
    return min(range(-45, 45), key=lambda angle: (pca.rotate(angle=angle).loads.prod(axis=1) ** 2).sum())


def gone_bad(angle: float | None = None) -> Figure:
    """Draw two sources that PCA merges into one component, and the rotation that parts them.

    Parameters
    ----------
    angle : float, optional
        Degrees to turn the two loads by. By default, the angle at which they overlap least.
    """
    made = synth.two_sources()
    pca = decompose(made.data, 2, center=False)
    angle = _parting_angle(pca) if angle is None else angle
    lengths = np.linalg.norm(made.loads, axis=0)
    figure, axes = _mosaic("dab;dce", (11.5, 5.8))
    _stack(axes["d"], made.data, "Data: two sources")
    rows = ((("a", "b"), pca, "PCA"), (("c", "e"), pca.rotate(angle=angle), f"Turned by {signed(angle, 0)}°"))
    for (left, right), model, heading in rows:
        truth = axes[left].plot(CHANNELS, made.loads / lengths, color=LIGHT, lw=6, solid_capstyle="round")
        axes[right].plot(made.scores * lengths, color=LIGHT, lw=6)
        # Signs are free: each load is drawn with its larger lobe upwards.
        signs = np.sign((model.loads**3).sum(axis=0).round(9) + 0.5e-9)
        lines = []
        for i, colour in enumerate(COMPONENT_COLOURS):
            name = f"PC{i + 1} ({model.explained_ratio[i]:.0%})"
            lines += axes[left].plot(CHANNELS, model.loads[:, i] * signs[i], "o-", c=colour, ms=4, label=name)
            axes[right].plot(model.scores[:, i] * signs[i], color=colour)
        names = [*(str(line.get_label()) for line in lines), "True sources"]
        axes[right].legend(
            [*lines, truth[0]], names, loc="lower right", frameon=False, fontsize=8, handlelength=1.4
        )
        axes[left].set_ylim(-0.8, 0.9)
        axes[right].set_ylim(-1.9, 3)
        curve_axes(axes[left], f"{heading}: loads", across=True)
        curve_axes(axes[right], f"{heading}: scores", across=False)
    return figure
