"""The figures in the order of their texts, and a way to save them all."""

import os
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from ..base.errors import InputError
from ..base.progress import track
from ..io.atomic import check_target
from ..plot.style import figure_format, offscreen, save_figure
from . import labkitty, tutorial

#: Each figure's file name, and the function that draws it.
FIGURES: dict[str, Callable[[], Figure]] = {
    "labkitty_1_stacked_data": labkitty.stacked_data,
    "labkitty_2_outer_product": labkitty.outer_product,
    "labkitty_3_one_component_model": labkitty.one_component_model,
    "labkitty_4_two_component_model": labkitty.two_component_model,
    "labkitty_5_loads_and_scores": labkitty.loads_and_scores,
    "labkitty_6_nearly_one_dimensional": labkitty.nearly_one_dimensional,
    "labkitty_7_peeling": labkitty.peeling,
    "labkitty_8_gone_bad": labkitty.gone_bad,
    "tutorial_1_eigenvectors": tutorial.eigenvectors,
    "tutorial_2_principal_components": tutorial.principal_components,
    "tutorial_3_vectors": tutorial.vectors,
    "tutorial_4_ten_variables": tutorial.ten_variables,
    "tutorial_5_change_of_basis": tutorial.change_of_basis,
}


def save_all(out_dir: str | os.PathLike[str], format: str = "png", overwrite: bool = False) -> list[Path]:
    """Save every figure of both primers, and return the paths.

    Parameters
    ----------
    out_dir : path
        A folder, which is made if need be.
    format : "png", "svg" or "pdf"
    overwrite : bool
        Whether existing files may be replaced. If not and one exists, nothing is written.

    Examples
    --------
    >>> from sigpca import primers
    >>> primers.save_all("figures", "svg")[0].name  # doctest: +SKIP
    'labkitty_1_stacked_data.svg'
    """
    suffix, folder = figure_format(format), Path(out_dir).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another out_dir (--out-dir)."
        ) from error
    jobs = [(draw, check_target(folder / f"{name}.{suffix}", overwrite)) for name, draw in FIGURES.items()]
    with offscreen():
        return [save_figure(draw(), path, overwrite) for draw, path in track(jobs, len(jobs), "Drawing")]
