"""Commands that turn a recording into a cleaner one: ``denoise``, ``fill``, ``clean`` and ``apply``."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..core.errors import InputError
from . import options

_files = click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
_filled = options.file_option("--filled", text="Write which cells were filled: 1 if so, else 0.")


def _destination(command: options.Command) -> options.Command:
    for option in (
        options.reading,
        options.scheduler,
        options.analysis,
        options.file_option("--out-dir", text="With many files: the folder for the results.", metavar="DIR"),
        options.file_option("-o", "--output", text="Where to write the result."),
    ):
        command = option(command)
    return command


@click.command()
@_files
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
@_filled
@_destination
def denoise(method: str, n_components: Any, residual: Path | None, filled: Path | None, **where: Any) -> None:
    """Remove sensor noise and spikes, and fill gaps."""
    from ..sensors.denoiser import fit_denoiser
    from .jobs import fit_and_apply, run

    extras = [(residual, lambda model, x: model.residual(x)), (filled, lambda model, x: model.filled(x))]
    run(
        partial(fit_and_apply, fit_denoiser, {"method": method, "n_components": n_components}),
        extras=extras,
        **where,
    )


@click.command()
@_files
@_filled
@_destination
def fill(filled: Path | None, **where: Any) -> None:
    """Fill gaps from the other channels, and change nothing else."""
    from ..sensors.gaps import fit_gap_filler
    from .jobs import fit_and_apply, run

    run(
        partial(fit_and_apply, fit_gap_filler, {}),
        extras=[(filled, lambda model, x: model.filled(x))],
        **where,
    )


@click.command()
@_files
@click.option("--mains", type=float, metavar="HZ", help="The mains frequency.  [default: 50 or 60, as found]")
@click.option("--no-mains", is_flag=True, help="Leave mains hum in.")
@click.option("--no-bad-channels", is_flag=True, help="Do not look for bad channels.")
@click.option("--no-eyes", is_flag=True, help="Leave blinks and eye movements in.")
@click.option("--no-bursts", is_flag=True, help="Leave bursts of muscle and movement in.")
@_destination
def clean(
    mains: float | None, no_mains: bool, no_bad_channels: bool, no_eyes: bool, no_bursts: bool, **where: Any
) -> None:
    """Clean EEG of mains, bad channels, blinks and bursts."""
    if no_mains and mains is not None:
        raise InputError("Give --mains or --no-mains, not both.")
    from ..eeg.cleaner import fit_eeg_cleaner
    from .jobs import fit_and_apply, run

    stages = {"bad_channels": not no_bad_channels, "eyes": not no_eyes, "bursts": not no_bursts}
    hum = not no_mains if mains is None else mains
    run(partial(fit_and_apply, fit_eeg_cleaner, {"mains": hum, **stages}), **where)


@click.command()
@click.argument("model", type=options.PATH)
@_files
@options.drop
@_destination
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
