"""``sigpca ssa``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import InputError, listing
from . import options
from .outputs import Outputs

if TYPE_CHECKING:
    from ..decomposition.ssa import SSA
    from ..recording import Recording


@click.command()
@click.argument("file", type=options.PATH, metavar="FILE")
@options.components("How many leading components to keep.  [default: those above red noise]", "auto")
@click.option("--window", type=int, metavar="ROWS", help="The window's length.  [default: from the cycles]")
@options.scale("auto")
@click.option("--drop", metavar="trend,C1", callback=options.commas, help="Write the data minus these parts.")
@options.file_option("-o", "--output", text="Write the trend plus the cycles, or what --drop leaves.")
@options.file_option(
    "--out-dir", text="Write the trend, the cycles, the residual and a figure here.", metavar="DIR"
)
@options.analysis
@options.reading
def ssa(
    file: Path,
    drop: list[str] | None,
    output: Path | None,
    out_dir: Path | None,
    outputs: Outputs,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Split a recording along time, into a trend and cycles."""
    if drop and output is None:
        raise InputError("--drop needs -o FILE, for the data without those parts.")
    from ..decomposition.ssa import decompose_ssa
    from ..io.containers import FileToRead, as_recording

    outputs.check([file], output, folder=out_dir)
    x = as_recording(FileToRead.of(file, **reading))
    paths = {} if out_dir is None else _folder_files(out_dir, file)
    outputs.check([file], output, *paths.values())
    outputs.check_formats(x, output, *(path for name, path in paths.items() if name != "figure"))
    model = decompose_ssa(x, **settings)
    result = None
    if output is not None:
        result = model.remove(drop) if drop else model.reconstruct()
        outputs.signal(result, output)
    if paths:
        _fill_folder(model, x, paths, outputs)
    note = f"{output} holds the data without {listing(drop)}." if drop else ""
    outputs.keep(model, model, x, result if drop else None, note)
    outputs.show(model.summary())


def _folder_files(folder: Path, file: Path) -> dict[str, Path]:
    from ..io.formats.catalogue import result_name

    suffix = Path(result_name(file)).suffix
    paths = {name: folder / (name + suffix) for name in ("trend", "cycles", "residual")}
    return paths | {"figure": folder / "ssa.png"}


def _fill_folder(model: SSA, x: Recording, paths: dict[str, Path], outputs: Outputs) -> None:
    from ..plot.ssa import ssa as draw

    outputs.signal(model.trend(), paths["trend"])
    outputs.signal(model.cycle(model.labels), paths["cycles"])
    outputs.signal(model.residual(), paths["residual"])
    outputs.figure(lambda: draw(model, x), paths["figure"])
