"""The ``apply`` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..base.errors import InputError
from . import choice, options


@click.command()
@click.argument("model", type=options.PATH)
@options.files
@choice.turn
@options.drop
@choice.keep
@options.fail_on_alarm
@options.destination
def apply(
    model: Path,
    turns: list[choice.Turn],
    drop: choice.Labels,
    keep: choice.Labels,
    fail_on_alarm: bool,
    **where: Any,
) -> None:
    """Apply a saved model to other recordings.

    A decomposition gives its model of the data, and a monitor its verdict on each row.
    """
    from ..loading import load
    from .jobs import apply_saved, run

    loaded = load(model)
    if loaded.kind == "erp":
        raise InputError(f"{model} is an ERP decomposition, which makes no signal. Use it from Python.")
    if fail_on_alarm and loaded.kind != "monitor":
        raise InputError(f"--fail-on-alarm is for monitors, and {model} holds none.")
    if loaded.kind == "decomposition":
        loaded, drop, keep = choice.turned(loaded, turns, drop, keep)
    elif turns or keep is not None or (drop and loaded.kind != "ssa"):
        option = "--turn" if turns else "--keep" if keep is not None else "--drop"
        raise InputError(
            f"{option} is for decompositions, but {model} holds a {loaded.kind.replace('_', ' ')}."
        )
    job = partial(apply_saved, loaded, drop, keep)
    values = run(job, also_read=[model], opener=loaded.layout.open, **where).values
    if fail_on_alarm and any(file.get("n_alarms") for file in values.get("files", [values])):
        click.get_current_context().exit(1)
