"""The ``apply`` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..base.errors import InputError
from . import options


@click.command()
@click.argument("model", type=options.PATH)
@options.files
@options.drop
@options.destination
def apply(model: Path, drop: list[str] | None, **where: Any) -> None:
    """Apply a saved model to other recordings.

    A decomposition gives its model of the data, and a monitor its verdict on each row.
    """
    from ..loading import load
    from .jobs import apply_saved, run

    loaded = load(model)
    if loaded.kind == "erp":
        raise InputError(f"{model} is an ERP decomposition, which makes no signal. Use it from Python.")
    if drop and loaded.kind != "decomposition":
        raise InputError(
            f"--drop is for decompositions, but {model} holds a {loaded.kind.replace('_', ' ')}."
        )
    run(partial(apply_saved, loaded, drop), also_read=[model], opener=loaded.layout.open, **where)
