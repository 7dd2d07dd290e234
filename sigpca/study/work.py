"""The work on one recording of many. No one recording may end the run."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from .. import __version__
from ..base.errors import InputError
from ..base.summary import Summarised, Summary
from ..io.containers import FileToRead, as_recording
from ..io.files import check_writable, write_apart
from ..io.formats.catalogue import with_companions
from ..recording import Recording
from ..report.facts import facts_of
from ..report.methods import methods
from ..report.pages import versions
from . import bids, derivatives
from .entry import Entry, Row
from .ledger import Ledger, checksum, relative


@dataclass(frozen=True)
class Outcome:
    """A model, what to tell the user, and the signal to write."""

    model: Any
    result: Summarised
    signal: Any
    note: str = ""
    #: For the methods paragraph: how the model was used, where it was not simply fitted and applied.
    use: str = ""

    def summary(self) -> Summary:
        summary = self.result.summary()
        return replace(summary, findings=[self.note, *summary.findings]) if self.note else summary


Job = Callable[[Recording], Outcome]
Opener = Callable[[Any], Recording]


@dataclass(frozen=True)
class Plan:
    """What is the same for every recording. It may go to another machine, so its paths are absolute."""

    job: Job
    opener: Opener
    out_dir: Path
    #: All that the results depend on besides the inputs, and the same as a report lists it.
    settings: dict[str, Any]
    shown: dict[str, str]
    overwrite: bool
    anonymize: bool
    #: Whether each recording gets its own report.
    reports: bool
    #: The files that nothing may replace.
    inputs: frozenset[Path]

    def made(self, ledger: Ledger) -> bool:
        """Say whether a ledger's result was made as this plan would make it."""
        return (ledger.notes.get("settings"), ledger.notes.get("version")) == (self.settings, __version__)


def failure(error: Exception) -> Row:
    if isinstance(error, OSError) and error.strerror:
        return Row("failed", f"Cannot use {error.filename or 'a file'}: {error.strerror}.")
    return Row("failed", str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")


def _row(outcome: Outcome, recording: Recording) -> Row:
    summary = outcome.summary()
    facts = facts_of(outcome.result, recording, outcome.use)
    return Row("done", next(iter(summary.findings), summary.title), summary.json(), facts)


def write_plainly(plan: Plan, file: FileToRead, entry: Entry, overwrite: bool) -> Row:
    """Write the result of a file that was named, and nothing beside it."""
    try:
        recording, target = plan.opener(file), plan.out_dir / entry.result
        check_writable(recording, target, overwrite)
        outcome = plan.job(recording)
        row = _row(outcome, recording)
        write_apart(outcome.signal, target, overwrite, plan.anonymize, plan.inputs)
    except Exception as error:
        return failure(error)
    return row


def write_or_keep(plan: Plan, file: FileToRead, entry: Entry) -> Row:
    """Write the result of a recording in a folder, with its sidecars and its report, unless that is done."""
    try:
        return _Work(plan, file, entry).run()
    except Exception as error:
        return failure(error)


class _Work:
    def __init__(self, plan: Plan, file: FileToRead, entry: Entry) -> None:
        self.plan, self.file, self.ledger = plan, file, Ledger(plan.out_dir, entry.result)
        self.entry = replace(entry, path=file.path)
        self.target, self.report = plan.out_dir / entry.result, plan.out_dir / entry.report

    def run(self) -> Row:
        plan, ledger = self.plan, self.ledger
        if self.file.path.is_dir() and not os.access(self.file.path, os.R_OK | os.X_OK):
            raise InputError(f"Cannot look into the folder {self.file.path}: permission denied.")
        known = ledger.notes.get("inputs", {})
        same = plan.made(ledger) and known == self._checksums(
            [self.file.path.parent / name for name in known]
        )
        if ledger.notes and not same and not plan.overwrite and ledger.owns(self.target):
            raise InputError(
                f"{self.file.path.name} or a file that goes with it has changed since {self.target} was "
                "made. Pass --overwrite to make it again."
            )
        has_signal = same and all(ledger.owns(file) for file in ledger.files if file != self.report)
        has_report = same and ledger.owns(self.report)
        if has_signal and (has_report or not plan.reports):
            return Row(**ledger.notes["row"] | {"status": "kept", "has_report": has_report})
        wanted = [] if has_signal else [*with_companions(self.target), *ledger.files]
        for file in dict.fromkeys([*wanted, *[self.report] * plan.reports]):
            ledger.check(file, plan.overwrite, plan.inputs)
        return self._make(same, has_signal)

    def _checksums(self, files: list[Path]) -> dict[str, str | None]:
        """Return the checksums of these inputs and of all that lie where the recording's files would."""
        path, root = self.file.path, self.entry.root
        every = [*with_companions(path), *(bids.all_sidecars(path, root) if root else ()), *files]
        names = dict.fromkeys(relative(file, path.parent) for file in every)
        return {name: checksum(Path(os.path.normpath(path.parent / name))) for name in names}

    def _make(self, same: bool, has_signal: bool) -> Row:
        plan, ledger, root = self.plan, self.ledger, self.entry.root
        try:
            source, origin = bids.open_recording(self.file, root) if root else (self.file, None)
            recording = plan.opener(source)
            inputs = self._checksums(self._parts(recording))
            outcome = plan.job(recording)
        except InputError as error:
            if self.entry.doubtful:
                return Row("left out", str(error))
            raise
        row, protected = _row(outcome, recording), plan.inputs | set(recording.files)
        with ledger.staging() as stage:
            if not has_signal:
                signal = as_recording(outcome.signal)
                self._stage_signal(stage, recording, signal.replace(origin=origin or signal.origin), row)
            if plan.reports:
                row = self._stage_report(stage, recording, outcome, row)
            files = (file for file in sorted(stage.rglob("*")) if file.is_file())
            staged = {plan.out_dir / file.relative_to(stage): file for file in files}
            if not same:
                # Such as the report of the result that this one replaces.
                ledger.discard(staged, protected)
            notes = {"settings": plan.settings, "version": __version__, "inputs": inputs, "row": asdict(row)}
            ledger.commit(staged, notes | {"versions": versions()}, plan.overwrite, protected)
        return row

    def _parts(self, recording: Recording) -> list[Path]:
        """Return the recording's other files, by way of the folder's own name where they lie in it."""
        folder = self.file.path.parent
        named = {file.resolve() for file in with_companions(self.file.path)}
        parts = [file for file in recording.files if file not in named]
        return [folder / file.name if file.parent == folder.resolve() else file for file in parts]

    def _stage_signal(self, stage: Path, recording: Recording, signal: Recording, row: Row) -> None:
        (stage / self.entry.result).parent.mkdir(parents=True, exist_ok=True)
        if self.entry.root and signal.channels != recording.channels:
            raise InputError(
                "This model's result is not EEG, so it has no place in BIDS. Name the files instead."
            )
        write_apart(signal, stage / self.entry.result, False, self.plan.anonymize, ())
        if self.entry.root is None:
            return
        paragraph = methods([row.values | row.facts])
        notes: dict[str, Any] = {"Description": paragraph.text, "References": paragraph.references}
        notes["GeneratedBy"] = [
            derivatives.generated_by(self.plan.settings) | {"Versions": versions("mne-bids")}
        ]
        reasons = _reasons(row.values)
        files = derivatives.sidecar_files(self.entry, recording, signal, reasons, notes, self.plan.anonymize)
        for place, content in files.items():
            (stage / place).parent.mkdir(parents=True, exist_ok=True)
            (stage / place).write_bytes(content)

    def _stage_report(self, stage: Path, recording: Recording, outcome: Outcome, row: Row) -> Row:
        from ..plot.timeline import undated
        from ..report.single import report_page

        try:
            with undated(self.plan.anonymize):
                page = report_page(
                    outcome.result, recording, outcome.signal, outcome.note, self.plan.shown, outcome.use
                )
        except Exception as error:
            # The result is worth more than its picture.
            return replace(row, message=f"{row.message} Its report failed: {failure(error).message}")
        (stage / self.entry.report).parent.mkdir(parents=True, exist_ok=True)
        (stage / self.entry.report).write_bytes(page)
        return replace(row, has_report=True)


def _reasons(values: dict[str, Any]) -> dict[str, str]:
    """Say for channels.tsv what a cleaning found wrong with each bad channel, and did about it."""
    repaired = values.get("repaired", {})
    return {
        name: f"{reason}, rebuilt by sigpca ({repaired[name]})" if name in repaired else f"{reason} (sigpca)"
        for name, reason in values.get("bad_channels", {}).items()
    }
