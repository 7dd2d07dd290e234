"""The ``clean`` command."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import InputError
from . import options

if TYPE_CHECKING:
    from ..recording import Recording
    from .jobs import Outcome

_SWITCHES = ("bad_channels", "eyes", "muscle", "heart", "electrodes", "bursts")


def _spans(texts: tuple[str, ...]) -> list[str | tuple[float, float]] | None:
    """Read each text as START:STOP in seconds, or else as an annotation's label."""
    matches = ((text, re.fullmatch(r"(\d*\.?\d+):(\d*\.?\d+)", text)) for text in texts)
    return [(float(match[1]), float(match[2])) if match else text for text, match in matches] or None


def _clean(fitting: dict[str, Any], running: dict[str, Any], recording: Recording) -> Outcome:
    from ..eeg.clean import fit_eeg_cleaner
    from .jobs import Outcome

    cleaner = fit_eeg_cleaner(recording, **fitting)
    cleaning = cleaner.run(recording, **running)
    return Outcome(cleaner, cleaning, cleaning.signal)


@click.command()
@options.files
@click.option("--mains", type=float, metavar="HZ", help="The mains frequency.  [default: 50 or 60, as found]")
@click.option("--no-mains", is_flag=True, help="Leave mains hum in.")
@click.option("--no-bad-channels", is_flag=True, help="Leave bad channels as they are.")
@click.option("--no-eyes", is_flag=True, help="Leave blinks and eye movements in.")
@click.option("--no-muscle", is_flag=True, help="Leave muscle in.")
@click.option("--no-heart", is_flag=True, help="Leave the heartbeat in.")
@click.option("--no-electrodes", is_flag=True, help="Leave pops, cable tugs and dropouts in.")
@click.option("--no-bursts", is_flag=True, help="Both --no-muscle and --no-electrodes.")
@click.option("--repair-marked", is_flag=True, help="Also rebuild the channels that are marked bad.")
@click.option("--mark-only", is_flag=True, help="Change no sample; only annotate.")
@click.option(
    "--protect",
    multiple=True,
    metavar="SPAN",
    help="Leave START:STOP, in seconds, or the annotations with this label unchanged. May be repeated.",
)
@click.option("--learn-from", multiple=True, metavar="SPAN", help="Fit on this span only. May be repeated.")
@options.destination
def clean(
    mains: float | None,
    no_mains: bool,
    repair_marked: bool,
    mark_only: bool,
    protect: tuple[str, ...],
    learn_from: tuple[str, ...],
    **where: Any,
) -> None:
    """Clean EEG of its artifacts, and annotate them.

    Mains, bad channels, eyes, muscle, the heartbeat and faults of electrodes go. Other large events stay, and
    are marked. FILE may be a folder or a BIDS data set, with --out-dir.
    """
    if no_mains and mains is not None:
        raise InputError("Give --mains or --no-mains, not both.")
    from .jobs import run

    fitting = {name: not where.pop(f"no_{name}") for name in _SWITCHES}
    chosen = {"mains": not no_mains if mains is None else mains, "repair_marked": repair_marked}
    running = {"protect": _spans(protect), "mark_only": mark_only}
    run(partial(_clean, fitting | chosen | {"learn_from": _spans(learn_from)}, running), **where)
