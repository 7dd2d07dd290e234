"""What a command writes and prints. Every path is checked before any work starts."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import InputError
from ..io.atomic import atomic, check_apart, check_target, identity
from ..io.formats.catalogue import with_companions

if TYPE_CHECKING:
    from ..base.summary import Summary


# The options that say where results go and how the work is shared out. No result depends on them.
_DESTINATION = ("output", "out_dir", "report", "save_model", "as_json", "overwrite", "scheduler")


def _make_folder(folder: Path) -> None:
    """Make a folder for results. What is new of it and still empty goes again when the command ends."""
    for new in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        click.get_current_context().call_on_close(partial(_remove_if_empty, new))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@dataclass
class Outputs:
    report: Path | None = None
    save_model: Path | None = None
    as_json: bool = False
    overwrite: bool = False
    anonymize: bool = False
    #: Every file that is read, which nothing may replace.
    inputs: list[Path] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)

    def check(self, inputs: Iterable[Path], *targets: Path | None, folder: Path | None = None) -> None:
        """Refuse targets that exist, repeat or are inputs. ``folder`` is made if need be."""
        if folder is not None and folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Give a folder for --out-dir.")
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report is an HTML file, so {self.report} must end in .html.")
        wanted = [target for target in (*targets, self.report, self.save_model) if target is not None]
        self.protect(inputs)
        self.check_distinct(wanted)
        if folder is not None:
            _make_folder(folder)
        for target in wanted:
            check_target(target, self.overwrite)

    def check_formats(self, x: Any, *targets: Path | None) -> None:
        """Refuse targets whose format cannot hold a recording like this one."""
        from ..io.files import check_writable

        for target in filter(None, targets):
            check_writable(x, target, self.overwrite)

    def protect(self, inputs: Iterable[Path]) -> None:
        """Note the files that are read, with all their parts."""
        from ..io.files import parts

        # Finding the parts takes opening each file, and without --overwrite no file is replaced.
        self.inputs = [part for file in inputs for part in (parts(file) if self.overwrite else [file])]

    def check_distinct(self, targets: Iterable[Path]) -> None:
        sources, seen = set(map(identity, self.inputs)), set()
        for file in (file for target in targets for file in with_companions(target)):
            if identity(file) in sources:
                check_apart(file, self.inputs)
            if identity(file) in seen:
                raise InputError(f"Two results would both be written to {file}. Give them different names.")
            seen.add(identity(file))

    def signal(self, x: Any, path: Path) -> None:
        from ..io.files import write_apart

        write_apart(x, path, self.overwrite, self.anonymize, self.inputs)
        self.written.append(path)

    def figure(self, draw: Callable[[], Any], path: Path) -> None:
        from ..plot import offscreen, save_figure
        from ..plot.timeline import undated

        with offscreen(), undated(self.anonymize):
            save_figure(draw(), path, self.overwrite)
        self.written.append(path)

    def keep(
        self, model: Any, result: Any, x: Any = None, cleaned: Any = None, note: str = "", use: str = ""
    ) -> None:
        """Save the model and write the report, if they were asked for."""
        if self.save_model is not None:
            model.save(self.save_model, self.overwrite)
            self.written.append(self.save_model)
        if self.report is not None:
            from ..plot.timeline import undated
            from ..report.single import report_page

            with undated(self.anonymize):
                self.page(report_page(result, x, cleaned, note, shown_settings(), use))

    def page(self, content: bytes) -> None:
        """Write the report."""
        assert self.report is not None
        with atomic(self.report, self.overwrite) as scratch:
            scratch.write_bytes(content)
        self.written.append(self.report)

    def show(self, summary: Summary, every_row: bool = False) -> None:
        written = list(map(os.fspath, self.written))
        if self.as_json:
            click.echo(
                json.dumps(summary.json() | ({"written": written} if written else {}), allow_nan=False)
            )
            return
        text = summary.text(None) if every_row else summary.text()
        text += f"\n\nWrote {', '.join(written)}" if written else ""
        # A console that cannot show µ or a channel's name still gets the rest.
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        click.echo(text.encode(encoding, "replace").decode(encoding))


def shown_settings() -> dict[str, str]:
    """The command that repeats this run, with its defaults spelled out."""
    context = click.get_current_context()
    settings = {"Command": shlex.join(["sigpca", context.info_name or "", *context.meta["arguments"]])}
    for param in context.command.params:
        value = context.params.get(param.name or "")
        if isinstance(param, click.Option) and value is not False and value not in (None, ()):
            shown = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            settings[param.opts[-1]] = "yes" if value is True else shown
    return settings


def result_settings() -> dict[str, Any]:
    """The command and every option that its results depend on, as values that JSON holds."""
    context = click.get_current_context()
    options = {
        param.opts[-1].lstrip("-"): context.params.get(param.name or "")
        for param in context.command.params
        if isinstance(param, click.Option) and param.name not in _DESTINATION
    }
    given = {name: value for name, value in options.items() if value is not None}
    return json.loads(json.dumps({"command": context.command.name, **given}, default=str))
