"""The ``clean`` command."""

from functools import partial
from typing import Any

import click

from ..base.errors import InputError
from . import options


@click.command()
@options.files
@click.option("--mains", type=float, metavar="HZ", help="The mains frequency.  [default: 50 or 60, as found]")
@click.option("--no-mains", is_flag=True, help="Leave mains hum in.")
@click.option("--no-bad-channels", is_flag=True, help="Do not look for bad channels.")
@click.option("--no-eyes", is_flag=True, help="Leave blinks and eye movements in.")
@click.option("--no-bursts", is_flag=True, help="Leave bursts of muscle and movement in.")
@options.destination
def clean(
    mains: float | None, no_mains: bool, no_bad_channels: bool, no_eyes: bool, no_bursts: bool, **where: Any
) -> None:
    """Clean EEG of mains, bad channels, blinks and bursts."""
    if no_mains and mains is not None:
        raise InputError("Give --mains or --no-mains, not both.")
    from ..eeg.clean.cleaner import fit_eeg_cleaner
    from .jobs import fit_and_apply, run

    stages = {"bad_channels": not no_bad_channels, "eyes": not no_eyes, "bursts": not no_bursts}
    hum = not no_mains if mains is None else mains
    run(partial(fit_and_apply, fit_eeg_cleaner, {"mains": hum, **stages}), **where)
