"""The ``fill`` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from . import options


@click.command()
@options.files
@options.filled
@options.destination
def fill(filled: Path | None, **where: Any) -> None:
    """Fill gaps from the other channels, and change nothing else."""
    from ..sensors.gaps import fit_gap_filler
    from .jobs import fit_and_apply, run

    run(
        partial(fit_and_apply, fit_gap_filler, {}),
        extras=[(filled, lambda model, x: model.filled(x))],
        **where,
    )
