"""``sigpca explore``."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import InputError
from . import options
from .decompose import decompose
from .outputs import Outputs

if TYPE_CHECKING:
    from ..explorer.code import Code

# The options of ``sigpca decompose`` that say how to fit. The page's command repeats those that were given.
FITTING = ("n_components", "variance", "scale", "center", "sparsity", "robust", "rotate")
# For --clean and --denoise: the function that fits, and the one that also applies.
FUNCTIONS = {"clean": ("fit_eeg_cleaner", "clean_eeg"), "denoise": ("fit_denoiser", "denoise")}


@click.command(params=[param for param in decompose.params if param.name in FITTING])
@click.argument("file", type=options.PATH)
@options.file_option("-o", "--output", text="The page.  [default: FILE's name with .html, here]")
@click.option("--clean", is_flag=True, help="Show what 'sigpca clean' does, in place of components.")
@click.option("--denoise", is_flag=True, help="Show what 'sigpca denoise' does, in place of components.")
@options.file_option("--model", text="Show what this saved model does.")
@click.option(
    "--start",
    type=float,
    metavar="SECONDS",
    help="Open here, and hold every sample of a long file from here.",
)
@options.overwrite
@options.reading
def explore(
    file: Path,
    output: Path | None,
    clean: bool,
    denoise: bool,
    model: Path | None,
    start: float | None,
    overwrite: bool,
    reading: dict[str, Any],
    **fitting: Any,
) -> None:
    """Write a page to scroll through a recording and choose components.

    Click a component to drop it, and copy the command that writes what you see. The page is one file that
    needs no server and no network.
    """
    jobs = [job for job, wanted in (("clean", clean), ("denoise", denoise), ("apply", model)) if wanted]
    if len(jobs) > 1:
        raise InputError("Give only one of --clean, --denoise and --model.")
    if jobs and (given := _typed(FITTING)):
        raise InputError(
            f"{given[0]} is for a new decomposition. For a cleaner or a denoiser with "
            "options, run its command with --save-model, and give that file as --model."
        )
    job, output = next(iter(jobs), "decompose"), output or Path(f"{file.stem}.html")

    import sigpca

    from ..explorer.page import Page, check_page
    from ..io.containers import FileToRead, as_recording

    check_page(output, overwrite)
    Outputs(overwrite=overwrite).check([file, *filter(None, [model])], output)
    source = FileToRead.of(file, **reading)
    if model is not None:
        result = sigpca.load(model)
        recording = result.layout.open(source) if hasattr(result, "layout") else None
    elif job in FUNCTIONS:
        recording = as_recording(source)
        result = getattr(sigpca, FUNCTIONS[job][0])(recording)
    else:
        recording, rotate = as_recording(source), fitting["rotate"]
        result = sigpca.decompose(recording, **{key: fitting[key] for key in FITTING if key != "rotate"})
        result = result.rotate(rotate) if rotate else result
    page = Page(result, recording, start, _code(job, file, model, source.options, fitting))
    page.save(output, overwrite)
    click.echo("\n".join([*page.left_out, f"Wrote {output}. Open it in a browser."]))


def _typed(names: Any) -> list[str]:
    """Return the words of this command line that give these options, with their values as they were typed."""
    context, words = click.get_current_context(), []
    values = context.command.make_parser(context).parse_args(list(context.meta["arguments"]))[0]
    for param in context.command.params:
        if param.name in names and param.name in values:
            value, flag = values[param.name], param.opts[0]
            if isinstance(value, bool):
                words.append(flag if value else param.secondary_opts[0])
                continue
            for item in value if isinstance(value, list) else [value]:
                words += [flag, item]
    return words


def _code(job: str, file: Path, model: Path | None, reading: dict[str, Any], fitting: dict[str, Any]) -> Code:
    from ..explorer.code import Code
    from ..io.files import result_name

    data = _call("sigpca.read", os.fspath(file), **reading) if reading else repr(os.fspath(file))
    if model is not None:
        python = _call("sigpca.load", os.fspath(model))
    elif job in FUNCTIONS:
        python, data = f"sigpca.{FUNCTIONS[job][1]}({data})", ""
    else:
        context = click.get_current_context()
        typed = [key for key in FITTING if key != "rotate" and _typed([key])]
        settings = "".join(f", {key}={context.params[key]!r}" for key in typed)
        python, data = f"sigpca.decompose({data}{settings})", ""
        python += _call(".rotate", fitting["rotate"]) if fitting["rotate"] else ""

    result = Path(result_name(file, flat="dtype" in reading))
    target = Path(f"{result.stem}_clean{result.suffix}")
    # A name that starts with a dash would be taken for an option.
    *inputs, output = [
        f".{os.sep}{path}" if str(path).startswith("-") else str(path)
        for path in (model, file, target)
        if path is not None
    ]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = join(["sigpca", job, *inputs, *_typed([*reading, *FITTING])])
    note = "Run it in the folder where you made this page."
    return Code(python, data, note, command, join(["-o", output]))


def _call(function: str, argument: str, **keywords: Any) -> str:
    return (
        f"{function}({', '.join([repr(argument), *(f'{key}={value!r}' for key, value in keywords.items())])})"
    )
