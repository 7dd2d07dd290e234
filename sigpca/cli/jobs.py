"""Run a model over one file, or over many with a table of results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..base.errors import InputError, counted, listing
from ..base.summary import Summarised, Summary, Table
from ..io.cluster import connected, each
from ..io.containers import FileToRead, as_recording
from ..io.files import check_writable, result_name, without_parts, write_apart
from ..recording import Recording
from .outputs import Outputs


@dataclass(frozen=True)
class Outcome:
    """A model, what to tell the user, and the signal to write."""

    model: Any
    result: Summarised
    signal: Any
    note: str = ""

    def summary(self) -> Summary:
        summary = self.result.summary()
        return replace(summary, findings=[self.note, *summary.findings]) if self.note else summary


Job = Callable[[Recording], Outcome]
Opener = Callable[[FileToRead], Recording]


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
    read_as = f"Read as: {recording.read_as}." if recording.read_as else ""
    if outcome.result is not model:
        return replace(outcome, note=read_as)
    done = f"The model removed {listing(drop)} from" if drop else "The model was applied to"
    note = f"{done} {counted(recording.shape[0], 'sample')}. Its figures are from the data it was fitted on."
    return replace(outcome, note=f"{note} {read_as}".strip())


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
) -> None:
    """Run a job. ``extras`` are further signals to write, each made from the model and the recording."""
    files = without_parts(files)
    inputs = [FileToRead.of(file, **reading) for file in files]
    wanted = [(path, make) for path, make in extras if path is not None]
    if output is not None and out_dir is None and (output.is_dir() or (len(files) > 1 and not output.suffix)):
        output, out_dir = None, output
    if out_dir is None and len(files) == 1:
        outputs.check([*files, *also_read], output, *(path for path, _ in wanted))
        recording = opener(inputs[0])
        outputs.check_formats(recording, output, *(path for path, _ in wanted))
        outcome = job(recording)
        if output is not None:
            outputs.signal(outcome.signal, output)
        for path, make in wanted:
            outputs.signal(make(outcome.model, recording), path)
        outputs.keep(outcome.model, outcome.result, recording, outcome.signal, outcome.note)
        outputs.show(outcome.summary())
        return
    if out_dir is None or output is not None:
        raise InputError("Give -o FILE for one input, or --out-dir DIR for several.")
    if wanted or outputs.save_model:
        named = wanted[0][0] if wanted else outputs.save_model
        raise InputError(f"{named} would hold the result of one input only. Run that file alone, with -o.")
    targets = [out_dir / result_name(file, flat=reading.get("dtype") is not None) for file in files]
    outputs.check([*files, *also_read], folder=out_dir)
    outputs.check_distinct(targets)
    # A cluster repeats what a dead worker had done, and must then be free to replace its own result.
    replaceable = [outputs.overwrite or bool(scheduler and not target.exists()) for target in targets]
    with connected(scheduler):
        paths = [target.absolute() for target in targets]
        attempt = partial(
            _attempt, opener, job, outputs.anonymize, [file.absolute() for file in outputs.inputs]
        )
        attempts = each(attempt, inputs, paths, replaceable, lost=str)
        batch = _Batch(files, targets, list(attempts))
    outputs.keep(None, batch)
    outputs.show(batch.summary(), every_row=True)
    if batch.failures:
        click.echo(f"Error: {batch.failures} of {counted(len(files), 'file')} failed.", err=True)
        click.get_current_context().exit(2)


def _attempt(
    opener: Opener,
    job: Job,
    anonymize: bool,
    inputs: list[Path],
    file: FileToRead,
    target: Path,
    overwrite: bool,
) -> Summary | str:
    """Return the file's summary, or why it failed: no one file may end the run."""
    try:
        recording = opener(file)
        check_writable(recording, target, overwrite)
        outcome = job(recording)
        summary = outcome.summary()
        write_apart(outcome.signal, target, overwrite, anonymize, inputs)
    except Exception as error:
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return summary


@dataclass(frozen=True, repr=False)
class _Batch(Summarised):
    files: Sequence[Path]
    targets: Sequence[Path]
    results: Sequence[Summary | str]

    @property
    def failures(self) -> int:
        return sum(isinstance(result, str) for result in self.results)

    def summary(self) -> Summary:
        rows, values = [], []
        for file, target, result in zip(self.files, self.targets, self.results, strict=True):
            if isinstance(result, str):
                rows.append([str(file), "FAILED", "", result])
                values.append({"file": str(file), "ok": False, "error": result})
            else:
                rows.append([str(file), "ok", str(target), next(iter(result.findings), result.title)])
                values.append({"file": str(file), "ok": True, "output": str(target), **result.values})
        title = f"{counted(len(rows), 'file')}: {len(rows) - self.failures} done, {self.failures} failed"
        table = Table("Files", ["File", "Status", "Output", "Result"], rows)
        failed = [row[0] for row in rows if row[1] == "FAILED"]
        verdict = (
            f"Failed, with no result written: {listing(failed)}." if failed else "Every file was written."
        )
        return Summary(title, [verdict], [table], {"files": values, "failed": self.failures})
