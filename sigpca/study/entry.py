"""One recording of a study, and what became of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

#: The folder of the recordings' own reports, within the output folder.
REPORTS = "reports"


@dataclass(frozen=True)
class Entry:
    """A recording to work on."""

    path: Path
    #: Where its result goes, within the output folder.
    result: Path
    #: Its BIDS data set if it has one, and where the derivative of that lies within the output folder.
    root: Path | None = None
    derivative: Path = Path()
    #: Whether it may be no recording at all, such as a table of notes. If refused, it is then only left out.
    doubtful: bool = False

    @property
    def report(self) -> Path:
        """Where its own report goes, within the output folder."""
        return REPORTS / self.result.with_name(f"{self.result.name}.html")


@dataclass(frozen=True)
class Row:
    """The outcome for one recording. It holds plain values only, so that a later run can read it back."""

    #: "kept" is done by an earlier run.
    status: Literal["done", "kept", "failed", "left out"]
    #: The first of its findings, or why there is no result.
    message: str
    #: Its summary's exact values, and what ``report.facts`` adds to them.
    values: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    has_report: bool = False

    @property
    def ok(self) -> bool:
        return self.status in ("done", "kept")
