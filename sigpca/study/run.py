"""Run one job over many recordings: those in folders, which can be resumed, or files that were named."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from ..base.errors import InputError, require
from ..io.cluster import connected, each
from ..io.containers import FileToRead
from . import bids, derivatives
from .entry import Entry, Row
from .folders import Search
from .ledger import Ledger, results_in
from .table import Study, is_study_table
from .work import Plan, write_or_keep, write_plainly

#: The ``desc`` of each command's BIDS derivatives.
LABELS = {"clean": "clean", "denoise": "denoised", "fill": "filled", "apply": "applied"}

_lost = partial(Row, "failed")


def run_files(
    plan: Plan, entries: Sequence[Entry], out_dir: Path, reading: dict[str, Any], scheduler: str | None
) -> Study:
    """Write the result of each named file, and keep no ledger."""
    # A cluster repeats what a dead worker had done, and must then be free to replace its own result.
    free = [plan.overwrite or bool(scheduler and not (out_dir / e.result).exists()) for e in entries]
    files = [FileToRead.of(entry.path, **reading) for entry in entries]
    with connected(scheduler):
        rows = list(each(partial(write_plainly, plan), files, entries, free, lost=_lost))
    return Study(out_dir, entries, rows)


def run_folders(
    plan: Plan,
    paths: Sequence[Path],
    out_dir: Path,
    report: Path | None,
    reading: dict[str, Any],
    scheduler: str | None,
) -> Study:
    """Do what is still to do for the recordings in these folders, then write the report and its table."""
    search = Search(
        out_dir, LABELS.get(plan.settings["command"], "processed"), reading.get("dtype") is not None
    )
    entries = search.run(paths)
    if repeated := [name for name, count in Counter(entry.result for entry in entries).items() if count > 1]:
        raise InputError(f"Two results would both be written to {out_dir / repeated[0]}. Run them apart.")
    if any(entry.root for entry in entries):
        require("mne_bids", "bids")
    ledger = Ledger(plan.out_dir)
    pages = [] if report is None else [report.absolute(), report.absolute().with_suffix(".csv")]
    # A report that lies among the inputs is not one of them.
    inputs = search.files - {page.resolve() for page in pages} | {
        Path(os.path.realpath(e.path)) for e in entries
    }
    plan = replace(plan, inputs=plan.inputs | inputs)
    if not plan.overwrite:
        _check_settings(plan, out_dir)
    for page in pages:
        ledger.check(page, plan.overwrite, plan.inputs)
    # The table's name was never typed, so --overwrite is no leave to replace a user's list of subjects.
    if pages and pages[1].exists() and not is_study_table(pages[1]):
        raise InputError(
            f"{pages[1]} is not a study's table, and would be replaced. Give --report another name."
        )
    for root, place in {entry.root: entry.derivative for entry in entries if entry.root}.items():
        _start_derivative(plan, ledger, root, plan.out_dir / place, pages)

    files = [FileToRead.of(entry.path, **reading).absolute() for entry in entries]
    absolute = [replace(entry, root=entry.root and entry.root.absolute()) for entry in entries]
    with connected(scheduler):
        rows = list(each(partial(write_or_keep, plan), files, absolute, lost=_lost))
    study = Study.of(out_dir, entries, rows, search.left_out, list(_made_otherwise(plan)))
    if report is not None:
        contents = study.page(plan.shown, report, pages[1].name), study.csv()
        ledger.write(dict(zip(pages, contents, strict=True)), plan.overwrite, plan.inputs)
    return study


def _made_otherwise(plan: Plan) -> dict[Path, Ledger]:
    """Return the results in the output folder that other settings made, of this run's recordings or not."""
    ledgers = {result: Ledger(plan.out_dir, result) for result in results_in(plan.out_dir)}
    return {result: ledger for result, ledger in ledgers.items() if ledger.notes and not plan.made(ledger)}


def _check_settings(plan: Plan, out_dir: Path) -> None:
    """Refuse to mix results that were made in different ways, before any work."""
    if (ledger := next(iter(_made_otherwise(plan).values()), None)) is None:
        return
    then = ledger.notes.get("settings", {}) | {"sigpca": ledger.notes.get("version")}
    now = plan.settings | {"sigpca": __version__}
    changed = [name for name in then | now if then.get(name) != now.get(name)]
    changes = "; ".join(f"{name} was {then.get(name)}, and is {now.get(name)}" for name in changed[:4])
    raise InputError(
        f"{out_dir} holds results that were made with other settings: {changes}. "
        "Give another --out-dir, or pass --overwrite to make them again."
    )


def _start_derivative(plan: Plan, ledger: Ledger, root: Path, folder: Path, pages: list[Path]) -> None:
    """Write the files at the top of a derivative first, so that even a run that is stopped leaves one."""
    ignored = [f"/{page.relative_to(folder).as_posix()}" for page in pages if page.is_relative_to(folder)]
    others = derivatives.top_files(root, ignored, plan.anonymize)
    # Users may well rewrite these. Theirs stay.
    files = {
        folder / name: content
        for name, content in others.items()
        if not (folder / name).exists() or ledger.owns(folder / name)
    }
    if not derivatives.describes(folder / bids.DESCRIPTION, plan.settings):
        files[folder / bids.DESCRIPTION] = derivatives.description(root, folder, plan.settings)
    ledger.write(files, plan.overwrite, plan.inputs | {(root / bids.DESCRIPTION).resolve()})
