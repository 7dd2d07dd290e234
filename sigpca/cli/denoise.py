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
@click.option("--keep-spikes", is_flag=True, help="Repair no spikes.")
@click.option("--mains", is_flag=True, help="Remove mains hum, at 50 or 60 Hz and its harmonics.")
@options.file_option("--residual", text="Write what was removed.")
@options.filled
@options.file_option("--repaired", text="Write which cells were repaired as spikes: 1 if so, else 0.")
@options.destination
def denoise(
    method: str,
    n_components: Any,
    keep_spikes: bool,
    mains: bool,
    residual: Path | None,
    filled: Path | None,
    repaired: Path | None,
    **where: Any,
) -> None:
    """Remove sensor noise and spikes, and fill gaps."""
    from ..sensors.denoise import fit_denoiser
    from .jobs import fit_and_apply, run

    extras = [
        (residual, lambda model, x: model.residual(x)),
        (filled, lambda model, x: model.filled(x)),
        (repaired, lambda model, x: model.repaired(x)),
    ]
    settings = {"method": method, "n_components": n_components, "spikes": not keep_spikes, "mains": mains}
    run(partial(fit_and_apply, fit_denoiser, settings), extras=extras, **where)
