"""The figures of "Principal component analysis, a minimal fluff tutorial", from its own 100 points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .. import plot, synth
from ..base.errors import InputError
from ..decomposition import Decomposition, decompose
from ..plot.style import BLACK, BLUE, GREY, arrow, subplots
from .parts import COMPONENT_COLOURS, RED, dots, note, plane, signed, title

# The tutorial's factor for the arrows and for the height of the normal curve.
STRETCH = 5
# Of 30 entries in three loads, one for each of the ten variables is left.
SPARSITY = 2 / 3


def _fit() -> tuple[np.ndarray, Decomposition]:
    """Return the centred points and their decomposition, with the signs that the tutorial prints."""
    points = synth.two_variables()
    pca = decompose(points)
    pca = pca.rotate(matrix=np.diag(np.sign(pca.loads[0])))
    return points - pca.mean, pca


def _eigenvectors(ax: Axes, directions: np.ndarray, pca: Decomposition) -> None:
    """Draw the columns as arrows, in proportion to the standard deviations along them."""
    lengths = STRETCH * pca.singular_values / pca.singular_values.sum()
    for tip in (directions * lengths).T:
        arrow(ax, tip, RED, 1.8)


def eigenvectors() -> Figure:
    """Draw 1A to 1C: the points, the eigenvectors, and the projections on the first with their normal curve.

    Examples
    --------
    >>> from sigpca import primers
    >>> [ax.get_title()[:2] for ax in primers.eigenvectors().axes]
    ['1A', '1B', '1C']
    """
    points, pca = _fit()
    figure, axes = subplots(1, 3, size=(12, 4.3))
    headings = ("1A  Two correlated variables", "1B  The eigenvectors", "1C  Projections on the first")
    for ax, heading in zip(axes, headings, strict=True):
        plane(ax, heading)
        dots(ax, points)
    for ax in axes[1:]:
        _eigenvectors(ax, pca.loads, pca)
    first, second = pca.loads.T
    for i, (load, place) in enumerate(((first, (1.6, 3.15)), (second, (1.8, -1.15)))):
        note(axes[1], place, f"$a_{i + 1}$ = ({signed(load[0])}, {signed(load[1])})", RED, fontsize=9)
    note(axes[1], (0, -3.15), "Lengths in proportion to the standard deviations", GREY, fontsize=9)
    feet = np.stack([points, pca.component(0)], axis=1)
    axes[2].add_collection(LineCollection(list(feet), colors=GREY, linewidths=0.8), autolim=False)
    along, variance = np.linspace(-4, 4, 201), pca.explained_variance[0]
    density = np.exp(-(along**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    curve = np.outer(along, first) - np.outer(STRETCH * density, second)
    axes[2].plot(*np.outer([-4, 4], first).T, color=GREY, lw=0.7, zorder=1)
    axes[2].plot(*curve.T, color=BLUE, lw=1.4)
    note(axes[2], (-2.1, 2.1), f"Normal curve,\nvariance {variance:.2f}", BLUE, fontsize=9)
    return figure


def principal_components() -> Figure:
    """Draw 2A and 2B: the same points as two uncorrelated scores, and the first score alone."""
    _, pca = _fit()
    figure, (left, right) = subplots(1, 2, size=(10, 3.4))
    plane(left, "2A  The scores are uncorrelated", "z")
    dots(left, pca.scores)
    _eigenvectors(left, np.eye(2), pca)
    plane(right, "2B  The first score alone", "z")
    dots(right, pca.scores * [1, 0])
    right.set(yticks=[], ylabel="")
    right.spines["left"].set_visible(False)
    first, second = (
        f"$z_{i + 1}$: variance {pca.explained_variance[i]:.2f} ({pca.explained_ratio[i]:.0%})"
        for i in (0, 1)
    )
    left.set(xlabel=first, ylabel=second)
    right.set_xlabel(first)
    for ax in (left, right):
        ax.set(xlim=(-4.2, 4.2), ylim=(-2, 2))
    return figure


def vectors() -> Figure:
    """Draw 3A and 3B: the points as arrows, before and after the eigenvectors become the axes."""
    points, pca = _fit()
    figure, axes = subplots(1, 2, size=(9, 4.7))
    panels = (
        ("3A  In the standard basis", "x", points, pca.loads),
        ("3B  In the basis of eigenvectors", "z", pca.scores, np.eye(2)),
    )
    for ax, (heading, letter, tips, basis) in zip(axes, panels, strict=True):
        plane(ax, heading, letter)
        tails = np.zeros(len(tips))
        look = {"width": 0.0018, "headwidth": 7, "headlength": 9, "headaxislength": 8, "color": BLACK}
        ax.quiver(tails, tails, *tips.T, angles="xy", scale_units="xy", scale=1, alpha=0.65, **look)
        for i, tip in enumerate(basis.T):
            arrow(ax, tip, RED, 2.8)
            note(ax, 1.3 * tip, f"$a_{i + 1}$", RED, fontsize=12)
    return figure


def ten_variables() -> Figure:
    """Draw the table of ten variables' loads, from data simulated with the tutorial's three groups.

    The causes are correlated, which varimax cannot follow and promax can. Sparse PCA gives exact zeros.
    """
    table = synth.ten_variables()
    pca = decompose(table, 3)
    models = {
        ("PCA", "Loads at right angles,\nscores uncorrelated"): pca,
        ("Varimax", "Scores stay uncorrelated, so the\ncauses' correlation enters the loads"): pca.rotate(
            "varimax"
        ),
        ("Promax", "Scores may correlate,\nas the three causes do"): pca.rotate("promax"),
        ("Sparse PCA", "Two thirds of the entries\nare exactly zero"): decompose(table, 3, sparsity=SPARSITY),
    }
    figure, axes = subplots(1, 4, size=(10.5, 4.9))
    for ax, ((heading, remark), model) in zip(axes, models.items(), strict=True):
        plot.loads(model, kind="heatmap", ax=ax)
        ax.images[0].set_clim(-1, 1)
        ax.set_xticks(range(3), [f"PC{i + 1}\n{share:.0%}" for i, share in enumerate(model.explained_ratio)])
        ax.tick_params(labelleft=ax is axes[0])
        ax.set_xlabel(remark, fontsize=9, color=GREY)
        title(ax, heading)
    return figure


def change_of_basis(point: Sequence[float] = (2, 3)) -> Figure:
    """Draw the walk to a point along the standard axes, and along the eigenvectors.

    Parameters
    ----------
    point : two numbers
        In the plane of the centred data.
    """
    target = np.asarray(point)
    if target.shape != (2,) or target.dtype.kind not in "fiu" or not np.isfinite(target).all():
        raise InputError(f"point must be two finite numbers, such as (2, 3), not {point!r}.")
    points, pca = _fit()
    scores = pca.project(np.tile(pca.mean + target, (2, 1)))[0]
    figure, axes = subplots(1, 2, size=(9, 4.8))
    walks = (
        ("e", np.eye(2), target, "Along the standard axes"),
        ("a", pca.loads, scores, "Along the eigenvectors"),
    )
    corners = np.array([0 * target, target, scores[0] * pca.loads[:, 0]])
    margin = 0.25 * max(np.ptp(corners), 4)
    limits = (corners.min() - margin, corners.max() + margin)
    for ax, (letter, basis, steps, heading) in zip(axes, walks, strict=True):
        plane(ax, heading)
        dots(ax, points, edgecolors=GREY, alpha=0.4, zorder=1)
        tail = np.zeros(2)
        for i, colour in enumerate(COMPONENT_COLOURS):
            tip = tail + steps[i] * basis[:, i]
            ax.axline((0, 0), tuple(basis[:, i]), color=colour, lw=0.6, ls="--", zorder=1)
            arrow(ax, tip, colour, tail=tail)
            aside = basis[:, 1 - i] * (1 if i else -np.sign(steps[1])) * 0.42 * margin
            amount = f"{steps[i]:g}" if letter == "e" else signed(steps[i], 4)
            turn = np.degrees(np.arctan2(basis[1, i], basis[0, i])) if letter == "a" else 0
            note(
                ax,
                (tail + 3 * tip) / 4 + aside,
                f"{amount} ${letter}_{i + 1}$",
                colour,
                rotation=turn,
                bbox=None,
            )
            tail = tip
        ax.scatter(*target, color=BLACK, s=30, zorder=5)
        note(ax, target + margin * np.array([-0.42, 0.12]), f"({target[0]:g}, {target[1]:g})")
        ax.set(xlim=limits, ylim=limits)
    return figure
