"""``sigpca decompose``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import InputError, listing
from . import choice, options
from .outputs import Outputs

if TYPE_CHECKING:
    from ..decomposition import Decomposition


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
@options.components("How many components to keep, or 'auto'.  [default: all]")
@click.option(
    "--variance", type=float, metavar="SHARE", help="Keep this share of the variance, such as 0.95."
)
@options.scale("auto")
@click.option("--center/--no-center", default=True, help="Take off each channel's mean.  [default: yes]")
@click.option("--rotate", type=click.Choice(["varimax", "promax", "ica"]), help="Rotate the kept components.")
@click.option("--sparsity", type=float, metavar="SHARE", help="Make this share of the loads exactly zero.")
@click.option("--robust", is_flag=True, help="Keep spikes from bending the loads.")
@click.option("--intervals", is_flag=True, help="Give confidence intervals for variances and loads.")
@click.option("--confidence", type=float, metavar="SHARE", help="The level of --intervals.  [default: 0.95]")
@choice.turn
@options.drop
@choice.keep
@options.file_option("-o", "--output", text="Write the model of the data, or what --drop leaves.")
@options.file_option("--out-dir", text="Write the loads, the scores and figures here.", metavar="DIR")
@options.analysis
@options.scheduler
@options.reading
def decompose(
    files: tuple[Path, ...],
    rotate: str | None,
    intervals: bool,
    confidence: float | None,
    turns: list[choice.Turn],
    drop: list[str] | None,
    keep: list[str] | None,
    output: Path | None,
    out_dir: Path | None,
    outputs: Outputs,
    scheduler: str | None,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Split a recording into components.

    Several files give one joint decomposition, with channels matched by name and each file centred on
    its own mean.
    """
    from ..io.files import without_parts

    files = tuple(without_parts(files))
    if drop and output is None:
        raise InputError("--drop needs -o FILE, for the data without those components.")
    if confidence is not None and not intervals:
        raise InputError("--confidence sets the level of --intervals. Give that too.")
    if keep is not None and output is None:
        raise InputError("--keep needs -o FILE, for the data made of those components.")
    if output is not None and len(files) > 1:
        raise InputError(
            "-o takes one input. For many, use --save-model, then 'sigpca apply' with --out-dir."
        )
    tables = {} if out_dir is None else _folder_files(out_dir, files, settings["robust"], intervals)
    outputs.check(files, output, *tables.values(), folder=out_dir)

    from .. import decomposition
    from ..decomposition.intervals import check_confidence
    from ..io.cluster import connected
    from ..io.containers import FileToRead, as_recording

    inputs = [FileToRead.of(file, **reading) for file in files]
    x: Any = as_recording(inputs[0]) if len(inputs) == 1 else inputs
    outputs.check_formats(x, output)
    level = 0.95 if confidence is None else confidence
    check_confidence(level)
    with connected(scheduler):
        pca = decomposition.decompose(x, **settings)
        pca = pca.rotate(rotate) if rotate else pca
        pca, drop, keep = choice.turned(pca, turns, drop, keep)
        pca = pca.with_intervals(level) if intervals else pca
    each = inputs if x is inputs else [x]
    cleaned = None if output is None else pca.remove(drop) if drop else pca.reconstruct(keep=keep)
    if output is not None:
        outputs.signal(cleaned, output)
    if out_dir is not None:
        _fill_folder(pca, each, tables, outputs)
    note = f"{output} holds the data without {listing(drop)}." if drop else ""
    outputs.keep(pca, pca, each[0], cleaned if drop or keep is not None else None, note)
    outputs.show(pca.summary())


def _folder_files(
    folder: Path, files: tuple[Path, ...], robust: bool, intervals: bool
) -> dict[int | str, Path]:
    """Name the files of ``--out-dir``. Each input's scores go by its number."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    scores = ["scores.csv"] if len(files) == 1 else [f"scores_{stem}.csv" for stem in stems]
    others = ["loads.csv", "model.png", "scree.png"] + ["flagged.csv"] * robust
    others += ["load_intervals.csv", "load_intervals.png"] * intervals
    names: dict[int | str, str] = {name: name for name in others}
    return {key: folder / name for key, name in (names | dict(enumerate(scores))).items()}


def _fill_folder(
    pca: Decomposition, inputs: list[Any], paths: dict[int | str, Path], outputs: Outputs
) -> None:
    from .. import plot
    from ..decomposition.signals import score_recording
    from ..io.atomic import atomic
    from ..io.tables import write_columns

    def table(name: str, columns: dict[str, Any]) -> None:
        with atomic(paths[name], outputs.overwrite) as scratch:
            write_columns(scratch, {"channel": pca.channels} | columns)
        outputs.written.append(paths[name])

    table("loads.csv", dict(zip(pca.labels, pca.loads.T, strict=True)))
    if pca.bounds is not None:
        names = [f"{label} {end}" for label in pca.labels for end in ("low", "high")]
        table("load_intervals.csv", dict(zip(names, pca.bounds.loads.reshape(-1, len(names)).T, strict=True)))
        outputs.figure(lambda: plot.loads(pca), paths["load_intervals.png"])
    for number, x in enumerate(inputs if pca.n_components else []):
        outputs.signal(score_recording(pca, x), paths[number])
    if "flagged.csv" in paths:
        outputs.signal(pca.flagged_cells(), paths["flagged.csv"])
    outputs.figure(lambda: plot.model(pca, inputs[0]), paths["model.png"])
    outputs.figure(lambda: plot.scree(pca), paths["scree.png"])
