"""What became of a study's recordings: in words, as a page, and as a CSV file."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from ..base.errors import counted, listing
from ..base.summary import Summarised, Summary, Table
from ..report.methods import methods
from ..report.pages import render, versions
from .entry import Entry, Row
from .ledger import relative
from .measures import OUTLYING, Measure, measures, outlier_scores

_FIRST_COLUMNS = ("file", "status", "outlier", "outlier_score")


def is_study_table(path: Path) -> bool:
    """Say whether a file is the CSV that goes with a study's report, which is no recording."""
    if path.suffix != ".csv" or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    start = ",".join(_FIRST_COLUMNS).encode()
    with path.open("rb") as stream:
        return stream.read(len(start)) == start


class Line(NamedTuple):
    """A recording in the table, with a value and a score for each measure."""

    entry: Entry
    row: Row
    values: np.ndarray
    scores: np.ndarray

    @property
    def score(self) -> float:
        return float(self.scores.max(initial=0))

    @property
    def warnings(self) -> list[str]:
        return self.row.values.get("warnings", [])


@dataclass(frozen=True, repr=False)
class Study(Summarised):
    out_dir: Path
    entries: Sequence[Entry]
    rows: Sequence[Row]
    #: Files that were not taken for recordings, each with the reason.
    left_out: Mapping[str, str] = field(default_factory=dict)
    #: Results in the output folder that other settings made, and that this run did not replace.
    stale: Sequence[Path] = ()

    @classmethod
    def of(
        cls,
        out_dir: Path,
        entries: Sequence[Entry],
        rows: Sequence[Row],
        left_out: dict[str, str],
        stale: Sequence[Path],
    ) -> Study:
        """Set apart the files that proved to be no recordings. If none was one, they all failed."""
        if not any(row.ok for row in rows):
            rows = [Row("failed", row.message) for row in rows]
        pairs = list(zip(entries, rows, strict=True))
        refused = {str(entry.path): row.message for entry, row in pairs if row.status == "left out"}
        entries, rows = zip(*(pair for pair in pairs if pair[1].status != "left out"), strict=True)
        return cls(out_dir, entries, rows, left_out | refused, stale)

    @property
    def failures(self) -> int:
        return sum(not row.ok for row in self.rows)

    @cached_property
    def facts(self) -> list[dict[str, Any]]:
        return [row.values | row.facts for row in self.rows if row.ok]

    @cached_property
    def measures(self) -> Sequence[Measure]:
        return measures(self.facts[0]) if self.facts else ()

    @cached_property
    def lines(self) -> list[Line]:
        """The recordings, in the order in which they were found."""
        values = np.full((len(self.rows), len(self.measures)), np.nan)
        for place, facts in zip(np.flatnonzero([row.ok for row in self.rows]), self.facts, strict=True):
            values[place] = np.array([measure.of(facts) for measure in self.measures], float)
        scores = np.zeros(values.shape)
        for column, measure in enumerate(self.measures):
            scores[:, column] = outlier_scores(values[:, column], measure)
        return list(map(Line, self.entries, self.rows, values, scores))

    @property
    def ranked(self) -> list[Line]:
        """Failures, then outliers, then those with a warning, then the rest; the most unusual first."""
        return sorted(
            self.lines, key=lambda line: (line.row.ok, line.score < OUTLYING, not line.warnings, -line.score)
        )

    def _outlying(self, line: Line) -> list[Measure]:
        return [
            measure for measure, score in zip(self.measures, line.scores, strict=True) if score >= OUTLYING
        ]

    @cached_property
    def _shared(self) -> Path:
        """The folder that holds all the recordings, which their names need not repeat."""
        folders = [entry.path.absolute().parent for entry in self.entries]
        one_drive = len({folder.drive for folder in folders}) == 1
        return Path(os.path.commonpath(folders)) if one_drive else Path.cwd()

    def _findings(self) -> list[str]:
        def named(lines: list[Line]) -> str:
            return listing(relative(line.entry.path, self._shared) for line in lines)

        failed = [line for line in self.lines if not line.row.ok]
        findings = [
            f"Failed, with no result written: {named(failed)}." if failed else "Every file was written."
        ]
        if self.stale:
            findings.append(f"Made with other settings, and still in {self.out_dir}: {listing(self.stale)}.")
        if outliers := [line for line in self.ranked if line.score >= OUTLYING]:
            findings.append(f"Unlike the others, so look at these first: {named(outliers)}.")
        if warned := [line for line in self.ranked if line.warnings]:
            findings.append(f"With a warning: {named(warned)}.")
        if kept := sum(row.status == "kept" for row in self.rows):
            findings.append(f"Finished by an earlier run, and kept: {counted(kept, 'file')}.")
        if self.left_out:
            names = (relative(Path(name), self._shared) for name in self.left_out)
            findings.append(f"Not taken for recordings: {listing(names)}.")
        return findings

    def summary(self) -> Summary:
        cells, files = [], []
        for line in self.lines:
            row, file, output = line.row, str(line.entry.path), str(self.out_dir / line.entry.result)
            if not row.ok:
                cells.append([file, "FAILED", "", row.message])
                files.append({"file": file, "ok": False, "error": row.message})
                continue
            cells.append([file, "kept" if row.status == "kept" else "ok", output, row.message])
            figures = {measure.key: value for measure, value in zip(self.measures, line.values, strict=True)}
            own = {"kept": row.status == "kept", "figures": figures}
            own["outlier_in"] = [measure.key for measure in self._outlying(line)]
            files.append({"file": file, "ok": True, "output": output, **own, **row.values})
        title = f"{counted(len(cells), 'file')}: {len(cells) - self.failures} done, {self.failures} failed"
        cells += [[name, "left out", "", reason] for name, reason in self.left_out.items()]
        table = Table("Files", ["File", "Status", "Output", "Result"], cells)
        values = {"files": files, "failed": self.failures, "left_out": self.left_out}
        values["stale"] = [str(self.out_dir / result) for result in self.stale]
        return Summary(title, self._findings(), [table], values)

    def page(self, settings: Mapping[str, str], path: Path, table_name: str = "") -> bytes:
        """Return the report that is to lie at ``path``, with links from there to the recordings' own."""
        lines = [
            {
                "name": relative(line.entry.path, self._shared),
                "link": line.row.has_report and _link(self.out_dir / line.entry.report, path.parent),
                "failure": "" if line.row.ok else line.row.message,
                "warnings": line.warnings,
                "cells": [(_shown(v), s >= OUTLYING) for v, s in zip(line.values, line.scores, strict=True)],
            }
            for line in self.ranked
        ]
        columns = np.array([line.values for line in self.lines]).T
        summary = self.summary()
        return render(
            "study.html",
            title=summary.title,
            findings=summary.findings,
            header=[measure.title for measure in self.measures],
            medians=[_shown(np.nan if np.isnan(c).all() else np.nanmedian(c)) for c in columns],
            lines=lines,
            outlying=OUTLYING,
            table_link=table_name and _link(Path(table_name), Path()),
            left_out=self.left_out,
            methods=methods(self.facts),
            settings=settings,
            versions=versions(),
        )

    def csv(self) -> bytes:
        """Return the page's table, in its order. No spreadsheet takes a name in it for a formula."""
        from ..io.tables.formatting import format_text

        keys = [measure.key for measure in self.measures]
        lines = [[*_FIRST_COLUMNS, *keys, "outlier_in", "warnings", "output", "report", "message"]]
        for line in self.ranked:
            entry, row = line.entry, line.row
            numbers = [line.score if row.ok else np.nan, *line.values]
            texts = [
                " ".join(measure.key for measure in self._outlying(line)),
                " ".join(line.warnings),
                str(self.out_dir / entry.result) if row.ok else "",
                str(self.out_dir / entry.report) if row.has_report else "",
                row.message,
            ]
            first = [str(entry.path), "ok" if row.ok else "failed", "yes" if line.score >= OUTLYING else "no"]
            figures = ["" if np.isnan(number) else f"{number:.8g}" for number in numbers]
            lines.append([*format_text(first, ","), *figures, *format_text(texts, ",")])
        return "".join(",".join(cells) + "\n" for cells in lines).encode(errors="replace")


def _link(path: Path, folder: Path) -> str:
    way = relative(path, folder)
    return Path(way).as_uri() if Path(way).is_absolute() else quote(os.fsencode(way))


def _shown(value: float) -> str:
    if np.isnan(value):
        return ""
    if value >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"
