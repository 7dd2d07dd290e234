"""Run a model over one file, or over many files or folders with a table of results."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..base.errors import InputError, counted, listing
from ..base.summary import Summary
from ..io.containers import FileToRead, as_recording
from ..io.files import result_name, without_parts
from ..recording import Recording
from ..study.entry import Entry
from ..study.folders import is_folder
from ..study.ledger import checksum
from ..study.run import run_files, run_folders
from ..study.table import Study
from ..study.work import Job, Opener, Outcome, Plan
from .outputs import Outputs, result_settings, shown_settings


def apply_model(model: Any, recording: Recording, drop: list[str] | None = None) -> Outcome:
    if model.kind == "monitor":
        check = model.check(recording)
        return Outcome(model, check, check.to_recording())
    if model.kind == "eeg_cleaner":
        cleaning = model.run(recording)
        return Outcome(model, cleaning, cleaning.signal)
    return Outcome(model, model, model.remove(drop, recording) if drop else model.apply(recording))


def apply_saved(model: Any, drop: list[str] | None, keep: list[str] | None, recording: Recording) -> Outcome:
    if keep is None:
        outcome = apply_model(model, recording, drop)
    else:
        outcome = Outcome(model, model, model.reconstruct(recording, keep))
    use = "The model had been fitted beforehand, and was applied as it was saved."
    if outcome.result is not model:
        return replace(outcome, use=use)
    if drop or keep is not None:
        chosen = ", ".join(drop or keep or ["no component"])
        use += f" The data were rebuilt {'without' if drop else 'from'} {chosen}."
    read_as = f"Read as: {recording.read_as}." if recording.read_as else ""
    done = f"The model removed {listing(drop)} from" if drop else "The model was applied to"
    note = f"{done} {counted(recording.shape[0], 'sample')}. Its figures are from the data it was fitted on."
    return replace(outcome, note=f"{note} {read_as}".strip(), use=use)


def fit_and_apply(fit: Callable[..., Any], settings: dict[str, Any], recording: Recording) -> Outcome:
    return apply_model(fit(recording, **settings), recording)


def run(
    job: Job,
    files: Sequence[Path],
    *,
    output: Path | None,
    out_dir: Path | None,
    outputs: Outputs,
    scheduler: str | None,
    reading: dict[str, Any],
    extras: Sequence[tuple[Path | None, Callable[[Any, Recording], Any]]] = (),
    also_read: Sequence[Path] = (),
    opener: Opener = as_recording,
) -> Summary:
    """Run a job, and return what was shown. ``extras`` are further signals, made from model and recording."""
    files = without_parts(files)
    has_folders = any(map(is_folder, files))
    is_one = len(files) == 1 and not has_folders
    wanted = [(path, make) for path, make in extras if path is not None]
    if output is not None and out_dir is None and (output.is_dir() or not (is_one or output.suffix)):
        output, out_dir = None, output
    if out_dir is None and is_one:
        outputs.check([*files, *also_read], output, *(path for path, _ in wanted))
        recording = opener(FileToRead.of(files[0], **reading))
        outputs.check_formats(recording, output, *(path for path, _ in wanted))
        outcome = job(recording)
        if output is not None:
            outputs.signal(outcome.signal, output)
        for path, make in wanted:
            outputs.signal(make(outcome.model, recording), path)
        outputs.keep(outcome.model, outcome.result, recording, outcome.signal, outcome.note, outcome.use)
        outputs.show(summary := outcome.summary())
        return summary
    if out_dir is None or output is not None:
        raise InputError("Give -o FILE for one input, or --out-dir DIR for several or for a folder.")
    if wanted or outputs.save_model:
        named = wanted[0][0] if wanted else outputs.save_model
        raise InputError(f"{named} would hold the result of one input only. Run that file alone, with -o.")
    settings = result_settings() | ({"model": [checksum(file) for file in also_read]} if also_read else {})
    inputs = frozenset(file.resolve() for file in also_read)
    reports = outputs.report is not None
    where = Path(os.path.abspath(out_dir))  # noqa: PTH100
    plan = Plan(
        job, opener, where, settings, shown_settings(), outputs.overwrite, outputs.anonymize, reports, inputs
    )
    study = (_run_folders if has_folders else _run_files)(plan, files, out_dir, outputs, reading, scheduler)
    outputs.show(summary := study.summary(), every_row=True)
    if study.failures:
        click.echo(f"Error: {study.failures} of {counted(len(study.rows), 'file')} failed.", err=True)
        click.get_current_context().exit(2)
    return summary


def _run_files(
    plan: Plan,
    files: Sequence[Path],
    out_dir: Path,
    outputs: Outputs,
    reading: dict[str, Any],
    scheduler: str | None,
) -> Study:
    entries = [Entry(file, Path(result_name(file, flat=reading.get("dtype") is not None))) for file in files]
    outputs.check([*files, *plan.inputs], folder=out_dir)
    outputs.check_distinct(out_dir / entry.result for entry in entries)
    plan = replace(plan, inputs=frozenset(file.absolute() for file in outputs.inputs))
    study = run_files(plan, entries, out_dir, reading, scheduler)
    if outputs.report is not None:
        outputs.page(study.page(plan.shown, outputs.report))
    return study


def _run_folders(
    plan: Plan,
    paths: Sequence[Path],
    out_dir: Path,
    outputs: Outputs,
    reading: dict[str, Any],
    scheduler: str | None,
) -> Study:
    # Whether the report may be replaced is for the study to say: it may be an earlier run's.
    replace(outputs, overwrite=True).check(plan.inputs, folder=out_dir)
    study = run_folders(plan, paths, out_dir, outputs.report, reading, scheduler)
    if outputs.report is not None:
        outputs.written += [outputs.report, outputs.report.with_suffix(".csv")]
    return study
