"""The options that commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from .outputs import Outputs

Command = Callable[..., Any]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        # Shells leave the tilde of --out-dir=~/results alone.
        return Path(os.path.expanduser(value))  # noqa: PTH111


PATH = _Path()


def commas(ctx: click.Context, param: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [item.strip() for item in value.split(",")]


def labels(ctx: click.Context, param: click.Parameter, value: str | None) -> list[str] | None:
    items = commas(ctx, param, value)
    for item in items or []:
        if not re.fullmatch(r"[PI]?C\d+|trend", item, re.IGNORECASE):
            raise click.BadParameter(
                f"give components by their labels, such as PC1,PC3 or IC2, not {item!r}."
            )
    return items


def _count(ctx: click.Context, param: click.Parameter, value: str | None) -> int | str | None:
    return int(value) if value is not None and value.isdecimal() else value


def _codes(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[float] | None:
    items = [item for value in values for item in value.split(",")]
    try:
        return [float(item) for item in items if item.lower() != "none"] if items else None
    except ValueError as error:
        raise click.BadParameter("give a number such as -9999, or 'none'.") from error


def _kinds(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [value.rpartition("=") for value in values]
    if not all(name for name, _, _ in pairs):
        raise click.BadParameter("give a channel and its kind, such as EXG1=eog.")
    return {name: kind for name, _, kind in pairs} or None


def _time(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str | list[str] | None:
    return values[0] if len(values) == 1 else list(values) or None


def _units(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> str | dict[str, str] | None:
    if len(values) == 1 and "=" not in values[0]:
        return values[0]
    pairs = [value.rpartition("=") for value in values]
    if not all(name for name, _, _ in pairs):
        raise click.BadParameter("give one unit for all channels, such as uV, or each as in Temp=K.")
    return {name: unit for name, _, unit in pairs} or None


def _scale(ctx: click.Context, param: click.Parameter, value: str) -> str | None:
    return None if value == "none" else value


def components(text: str, default: str | None = None) -> Callable[[Command], Command]:
    return click.option("-k", "--n-components", metavar="N", default=default, callback=_count, help=text)


def scale(default: str) -> Callable[[Command], Command]:
    text = "auto balances channels with different known units; std standardises every channel."
    choices = click.Choice(["auto", "std", "none"])
    return click.option(
        "--scale", type=choices, default=default, show_default=True, callback=_scale, help=text
    )


def file_option(*names: str, text: str, metavar: str = "FILE") -> Callable[[Command], Command]:
    return click.option(*names, type=PATH, metavar=metavar, help=text)


drop = click.option(
    "--drop", metavar="PC1,PC3", callback=labels, help="Write the data minus these components."
)
fail_on_alarm = click.option(
    "--fail-on-alarm", is_flag=True, help="Exit with status 1 if a monitor raises any alarm."
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace files that exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, in SI units, instead of text.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Spread the files over this Dask cluster.")


def _gathered(name: str, build: Callable[..., Any], **options: Callable[[Command], Command]) -> Any:
    """Make a decorator that adds these options and hands them to the command as one argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**arguments: Any) -> Any:
            gathered = build(**{key: arguments.pop(key) for key in options})
            return command(**arguments, **{name: gathered})

        for option in reversed(options.values()):
            option(gather)
        return gather

    return decorate


reading = _gathered(
    "reading",
    dict,
    channels=click.option("--channels", metavar="A,B", callback=commas, help="Read only these channels."),
    sfreq=click.option("--sfreq", type=float, metavar="HZ", help="The rate, if the file does not give it."),
    missing=click.option(
        "--missing",
        metavar="CODE",
        multiple=True,
        callback=_codes,
        help="A number that marks gaps, or 'none'.",
    ),
    time_axis=click.option(
        "--time-axis",
        type=click.IntRange(0, 1),
        metavar="0|1",
        help="For a bare array: 0 if rows are time, 1 if columns are.",
    ),
    variable=click.option(
        "--variable", metavar="NAME", help="Which array, group, stream or sheet of the file."
    ),
    kinds=click.option(
        "--kind",
        "kinds",
        metavar="NAME=KIND",
        multiple=True,
        callback=_kinds,
        help="Set a channel's kind: eeg, eog, ecg, emg, stim, misc or sensor.",
    ),
    encoding=click.option("--encoding", metavar="NAME", help="A text table's encoding, such as big5."),
    time=click.option(
        "--time",
        metavar="COLUMN",
        multiple=True,
        callback=_time,
        help="The time column, by name or number, or 'none'. Repeat it for several columns, or to give "
        "the order of the dates (dmy, mdy, ymd).",
    ),
    units=click.option(
        "--units",
        metavar="[NAME=]UNIT",
        multiple=True,
        callback=_units,
        help="The unit that the numbers are in, of all channels or of one.",
    ),
    dtype=click.option("--dtype", metavar="TYPE", help="For flat binary: the samples' type, such as int16."),
    n_channels=click.option(
        "--n-channels", type=int, metavar="N", help="For flat binary: how many channels."
    ),
)

analysis = _gathered(
    "outputs",
    Outputs,
    report=file_option("--report", text="Write a self-contained HTML report.", metavar="FILE.html"),
    save_model=file_option("--save-model", text="Save the model, for 'sigpca apply'."),
    as_json=as_json,
    overwrite=overwrite,
    anonymize=click.option(
        "--anonymize", is_flag=True, help="Leave the patient's details out of the signals written."
    ),
)

files = click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
filled = file_option("--filled", text="Write which cells were filled: 1 if so, else 0.")


def destination(command: Command) -> Command:
    for option in (
        reading,
        scheduler,
        analysis,
        file_option(
            "--out-dir", text="With many files or a folder: the folder for the results.", metavar="DIR"
        ),
        file_option("-o", "--output", text="Where to write the result."),
    ):
        command = option(command)
    return command
