"""Commands that look without analysing: ``info``, ``plot`` and ``primers``."""

from pathlib import Path
from typing import Any

import click

from . import options
from .outputs import Outputs


@click.command()
@click.argument("file", type=options.PATH)
@options.as_json
@options.reading
def info(file: Path, as_json: bool, reading: dict[str, Any]) -> None:
    """Show how a file is understood.

    Lists its channels, kinds, units, rate and gaps, and each column or channel that fits leave out.
    """
    from ..io.files import read
    from ..recording.describe import describe

    Outputs(as_json=as_json).show(describe(read(file, **reading)), every_row=True)


@click.command()
@click.argument("file", type=options.PATH)
@options.file_option("-o", "--output", text="A PNG, SVG or PDF file.  [default: FILE's name with .png, here]")
@click.option("--start", type=float, metavar="SECONDS", help="Where to begin.")
@click.option("--stop", type=float, metavar="SECONDS", help="Where to end.")
@click.option("--gain", type=float, help="Multiply by this; channels are 10 apart.  [default: automatic]")
@options.overwrite
@options.reading
def plot(
    file: Path,
    output: Path | None,
    start: float | None,
    stop: float | None,
    gain: float | None,
    overwrite: bool,
    reading: dict[str, Any],
) -> None:
    """Draw a recording's channels, stacked."""
    outputs, output = Outputs(overwrite=overwrite), output or Path(f"{file.stem}.png")
    outputs.check([file], output)
    from ..io.files import read
    from ..plot.traces import multiplot

    outputs.figure(lambda: multiplot(read(file, **reading), gain, start=start, stop=stop), output)
    click.echo(f"Wrote {output}")


@click.command()
@click.option("--out-dir", type=options.PATH, metavar="DIR", required=True, help="Where to put the figures.")
@click.option("--format", "kind", type=click.Choice(["png", "svg", "pdf"]), default="png", show_default=True)
@options.overwrite
def primers(out_dir: Path, kind: str, overwrite: bool) -> None:
    """Draw every figure of the two PCA primers."""
    from ..primers import save_all

    for path in save_all(out_dir, kind, overwrite):
        click.echo(f"Wrote {path}")
