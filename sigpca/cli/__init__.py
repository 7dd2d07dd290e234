"""The ``sigpca`` command. Commands import the library when they run, so that ``--help`` is instant."""

import sys
from collections.abc import Iterable
from typing import Any

import click

from .. import __version__
from ..base import progress
from ..base.errors import InputError
from .apply import apply
from .clean import clean
from .decompose import decompose
from .denoise import denoise
from .explore import explore
from .fill import fill
from .interrupts import interruptible
from .monitor import monitor
from .show import info, plot, primers
from .ssa import ssa

# Work that ends sooner than this many seconds shows no progress bar.
PROGRESS_DELAY = 0.7


def _bar(steps: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}, {remaining} left"
    return tqdm(steps, label, total, leave=False, delay=PROGRESS_DELAY, bar_format=shape)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        ctx.meta["arguments"] = args[1:]
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interruptible() as watched, progress.shown(lambda *loop: watched(_bar(*loop))):
                return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
        except BrokenPipeError:
            raise
        except OSError as error:
            click.echo(
                f"Error: Cannot use {error.filename or 'a file'}: {error.strerror or error}.", err=True
            )
        except MemoryError as error:
            click.echo(f"Error: There is not enough memory for this. {error}", err=True)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. No unfinished file was left.", err=True)
            ctx.exit(130)
        ctx.exit(2)


@click.group(
    cls=_Commands,
    commands=[info, explore, decompose, ssa, denoise, fill, clean, monitor, apply, plot, primers],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="sigpca")
def main() -> None:
    """Decompose, clean and denoise multichannel signals."""
