"""``sigpca monitor``."""

from pathlib import Path
from typing import Any

import click

from . import options
from .outputs import Outputs


@click.command()
@click.argument("baseline", type=options.PATH)
@click.argument("file", type=options.PATH)
@options.components("How many components T² covers.  [default: auto]", "auto")
@options.scale("std")
@click.option(
    "--confidence", type=float, default=0.99, show_default=True, help="The share of normal rows that pass."
)
@options.file_option("-o", "--output", text="Write T², Q, the score and the alarm for each row.")
@options.file_option("--contributions", text="Write each sensor's part in each row's score.")
@options.fail_on_alarm
@options.analysis
@options.reading
def monitor(
    baseline: Path,
    file: Path,
    output: Path | None,
    contributions: Path | None,
    fail_on_alarm: bool,
    outputs: Outputs,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Check a recording for faults, against a baseline of normal running.

    --time-axis describes BASELINE. A bare array in FILE is read whichever way matches its channels.
    """
    outputs.check([baseline, file], output, contributions)
    from ..io.containers import FileToRead, as_recording
    from ..sensors.monitor import fit_monitor

    model = fit_monitor(as_recording(FileToRead.of(baseline, **reading)), **settings)
    recording = model.layout.open(FileToRead.of(file, **reading | {"time_axis": None}))
    check = model.check(recording)
    wanted = {output: check.to_recording, contributions: check.contribution_recording}
    signals = {path: make() for path, make in wanted.items() if path is not None}
    for path, signal in signals.items():
        outputs.check_formats(signal, path)
    for path, signal in signals.items():
        outputs.signal(signal, path)
    outputs.keep(model, check, recording)
    outputs.show(check.summary())
    if fail_on_alarm and check.summary().values["n_alarms"]:
        click.get_current_context().exit(1)
