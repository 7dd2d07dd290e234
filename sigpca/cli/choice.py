"""The options that carry a choice made on the explorer's page: turns by hand, and components to keep."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ..base.errors import InputError
from .options import labels

if TYPE_CHECKING:
    from ..decomposition import Decomposition

#: Two components' labels, and the degrees to turn the first towards the second.
Turn = tuple[str, str, float]
Labels = list[str] | None


def _turns(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[Turn]:
    turns = []
    for value in values:
        pair, _, degrees = value.rpartition(",")
        try:
            first, second = pair.split(",")
            turns.append((first.strip(), second.strip(), float(degrees)))
        except ValueError as error:
            raise click.BadParameter("give two components and an angle, such as PC1,PC2,30.") from error
        labels(ctx, param, pair)
    return turns


def _kept(ctx: click.Context, param: click.Parameter, value: str | None) -> Labels:
    return [] if value == "none" else labels(ctx, param, value)


turn = click.option(
    "--turn",
    "turns",
    metavar="PC1,PC2,DEGREES",
    multiple=True,
    callback=_turns,
    help="Rotate a pair of components by hand. Repeat it for further turns.",
)
keep = click.option(
    "--keep", metavar="PC1,PC3", callback=_kept, help="Write the mean plus only these components, or 'none'."
)


def turned(
    pca: Decomposition, turns: list[Turn], drop: Labels, keep: Labels
) -> tuple[Decomposition, Labels, Labels]:
    """Return the model after its turns, and the labels that ``drop`` and ``keep`` have in that model.

    Components go by their labels before the turns, although one that ICA found is no longer called IC.
    """
    if drop and keep is not None:
        raise InputError("Give --drop or --keep, not both.")
    result = pca
    for first, second, degrees in turns:
        result = result.rotate(angle=degrees, pair=tuple(pca.indices([first, second]).tolist()))

    def renamed(names: Labels) -> Labels:
        return None if names is None else [result.labels[index] for index in pca.indices(names)]

    return result, renamed(drop), renamed(keep)
