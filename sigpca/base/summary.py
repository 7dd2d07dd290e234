"""What a result says about itself, stated once and shown as text, HTML or JSON."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

# A terminal's width, and the rows that fit on one beside the findings.
TEXT_WIDTH = 100
MOST_TEXT_ROWS = 20
_NUMBER = re.compile(r"[-−+<]?\d[\d.,e+-]*(?<!,) ?\S*")


@dataclass(frozen=True)
class Table:
    """Cells already formatted for people. The first column names the row."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, each with at most a unit, and so are set to the right."""
        columns = list(zip(*self.rows, strict=True))[1:] or [()] * (len(self.header) - 1)
        return [
            False,
            *(2 * sum(map(bool, map(_NUMBER.fullmatch, cells))) > sum(map(bool, cells)) for cells in columns),
        ]

    def text(self, most_rows: int | None = MOST_TEXT_ROWS) -> str:
        lines = [self.header, *self.rows[:most_rows]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        sides = [">" if right else "<" for right in self.numeric]
        text = [
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True))
            for line in lines
        ]
        hidden = len(self.rows) + 1 - len(lines)
        return "\n".join([line.rstrip() for line in text] + [f"… and {hidden:,} more"] * bool(hidden))

    def html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        head = f"<caption>{escape(self.title)}</caption><thead>{row(self.header, 'th')}</thead>"
        return f"<table>{head}<tbody>{body}</tbody></table>"


@dataclass(frozen=True)
class Summary:
    """A headline, findings in plain sentences, tables, and the exact values (in SI units) for JSON."""

    title: str
    findings: Sequence[str] = ()
    tables: Sequence[Table] = ()
    values: Mapping[str, Any] = field(default_factory=dict)

    def text(self, most_rows: int | None = MOST_TEXT_ROWS) -> str:
        wrapped = [textwrap.fill(line, TEXT_WIDTH, break_on_hyphens=False) for line in self.findings]
        tables = [table.text(most_rows) for table in self.tables if table.rows]
        return "\n\n".join(["\n".join([self.title, *wrapped]), *tables])

    def html(self) -> str:
        findings = "".join(f"<p>{escape(line)}</p>" for line in self.findings)
        tables = "".join(table.html() for table in self.tables if table.rows)
        return f"<div><strong>{escape(self.title)}</strong>{findings}{tables}</div>"

    def json(self) -> dict[str, Any]:
        """Return the values as plain Python, with None for numbers that JSON cannot hold."""
        return _plain(self.values)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Summarised:
    """A result whose ``repr``, notebook display, command-line output and report all come from ``summary``."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()
