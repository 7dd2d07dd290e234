"""The ``denoise`` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from . import options


@click.command()
@options.files
@click.option(
    "--method",
    type=click.Choice(["bands", "broadband", "truncate"]),
    default="bands",
    show_default=True,
    help="broadband and truncate suit rows that have no order in time.",
)
@options.components(
    "The most components to keep; with truncate, exactly that many.  [default: from the data]"
)
@options.file_option("--residual", text="Write what was removed.")
@options.filled
@options.destination
def denoise(method: str, n_components: Any, residual: Path | None, filled: Path | None, **where: Any) -> None:
    """Remove sensor noise and spikes, and fill gaps."""
    from ..sensors.denoise import fit_denoiser
    from .jobs import fit_and_apply, run

    extras = [(residual, lambda model, x: model.residual(x)), (filled, lambda model, x: model.filled(x))]
    run(
        partial(fit_and_apply, fit_denoiser, {"method": method, "n_components": n_components}),
        extras=extras,
        **where,
    )
