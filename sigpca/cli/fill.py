"""The ``fill`` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from . import options


def _open_with_absent_rows(file: Any) -> Any:
    from ..io.containers import as_recording
    from ..sensors.gaps.stamps import with_absent_rows

    return with_absent_rows(as_recording(file))


@click.command()
@options.files
@click.option("--insert-rows", is_flag=True, help="Insert a row for each absent time stamp, and fill it.")
@click.option("--leave-empty", is_flag=True, help="Leave cells empty that are known no better than the mean.")
@options.filled
@options.file_option("--error", text="Write the standard error of each filled cell, and 0 elsewhere.")
@options.destination
def fill(insert_rows: bool, leave_empty: bool, filled: Path | None, error: Path | None, **where: Any) -> None:
    """Fill gaps from the other channels and from time."""
    from ..sensors.gaps import fit_gap_filler
    from .jobs import fit_and_apply, run

    if insert_rows:
        where["opener"] = _open_with_absent_rows
    run(
        partial(fit_and_apply, fit_gap_filler, {"leave_empty": leave_empty}),
        extras=[(filled, lambda model, x: model.filled(x)), (error, lambda model, x: model.error(x))],
        **where,
    )
