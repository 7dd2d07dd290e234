"""Confidence intervals of a decomposition, as a result that describes itself."""

from dataclasses import dataclass

import numpy as np

from ..base.errors import listing
from ..base.summary import Summarised, Summary, Table

# More sets of tied components than this are a smooth spectrum, and are not named one by one.
MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(Summarised):
    """How sure a decomposition's variances and loads are. Get one from :meth:`Decomposition.intervals`.

    Attributes
    ----------
    confidence : float
        The chance that any one interval holds the true value.
    explained_variance, explained_ratio : ndarray, k × 2
        Low and high.
    loads : ndarray, channel × k × 2
        Low and high.
    tied : tuple of (int, int)
        The pairs of components that cannot be told apart. Index k is the first that was not kept.
    drifting : tuple of int
        The components that change so slowly that their intervals are too narrow.
    labels, channels : tuple of str
    """

    confidence: float
    labels: tuple[str, ...]
    channels: tuple[str, ...]
    explained_variance: np.ndarray
    explained_ratio: np.ndarray
    loads: np.ndarray
    tied: tuple[tuple[int, int], ...]
    drifting: tuple[int, ...]
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{100 * self.confidence:g}% interval"

    def findings(self) -> list[str]:
        lines = tie_findings(self.tied, list(self.labels))
        if self.drifting:
            names = listing((self.labels[index] for index in self.drifting), 4)
            lines.append(
                f"The intervals of {names} are too narrow, because of drift that is slow beside the length "
                "of the recording. Take off the trend, or use a longer recording."
            )
        return [*lines, *self.notes]

    def columns(self) -> dict[str, list[str]]:
        """Return table columns: each share's interval, and half the widest interval among each load's."""
        widest = (self.loads[..., 1] - self.loads[..., 0]).max(axis=0) / 2
        return {
            self.name: [f"{low:.2%} to {high:.2%}" for low, high in self.explained_ratio],
            "Loads within": [f"±{half:.2g}" for half in widest],
        }

    def summary(self) -> Summary:
        shares, loads = self.columns().values()
        variances = [f"{low:.4g} to {high:.4g}" for low, high in self.explained_variance]
        rows = list(zip(self.labels, variances, shares, loads, strict=True))
        values = {
            "confidence": self.confidence,
            "labels": self.labels,
            "channels": self.channels,
            "explained_variance": self.explained_variance,
            "explained_ratio": self.explained_ratio,
            "loads": self.loads,
            "tied": self.tied,
            "drifting": self.drifting,
        }
        table = Table("Intervals", ["Component", "Variance", "Share", "Loads within"], rows)
        return Summary(f"{self.name}s of variances and loads", self.findings(), [table], values)


def tie_findings(pairs: tuple[tuple[int, int], ...], labels: list[str]) -> list[str]:
    """Say which components cannot be told apart. An index past the labels is the first that was not kept."""
    groups: list[set[int]] = []
    for pair in pairs:
        if max(pair) < len(labels):
            joined = set(pair).union(*(group for group in groups if not group.isdisjoint(pair)))
            groups = [group for group in groups if group.isdisjoint(pair)] + [joined]
    lines = []
    if groups:
        first, *rest = (_named(sorted(group), labels) for group in sorted(groups, key=min))
        others = f" (nor can {listing(rest, MOST_NAMED)})" if rest else ""
        lines.append(
            f"{first} cannot be told apart{others}: mixtures of their loads fit as well, so read them "
            "together and not one by one."
        )
    if last := [labels[min(pair)] for pair in pairs if max(pair) == len(labels)]:
        lines.append(
            f"{listing(last, MOST_NAMED)} cannot be told apart from the first component that was not kept. "
            "Keep fewer, or more."
        )
    return lines


def _named(group: list[int], labels: list[str]) -> str:
    names = [labels[index] for index in group]
    if len(group) > 2 and group[-1] - group[0] == len(group) - 1:
        return f"{names[0]} to {names[-1]}"
    return f"{listing(names[:-1])} and {names[-1]}"
