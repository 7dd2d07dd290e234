"""The result of every decomposition: PCA, rotations, sparse PCA and contrasts."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from ..base.errors import InputError, counted, listing
from ..base.summary import Summary, Table
from ..core.jackknife import tied_angle
from ..core.labels import Components
from ..core.rotation import WEAKEST
from ..io.containers import is_many
from ..io.model import Model
from . import describe, flags, signals
from .bounds import Intervals, tie_findings
from .components import ComponentModel
from .evidence import Ranks
from .intervals import find_intervals
from .rotation import rotate

# The attributes that the summary gives as exact values.
REPORTED = [
    "method",
    "channels",
    "labels",
    "n_samples",
    "n_components",
    "singular_values",
    "explained_variance",
    "explained_ratio",
    "explained_per_channel",
    "centred",
    "scaling",
    "flat_channels",
    "unused",
]


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition(ComponentModel):
    """Components of a recording: ``x ≈ mean + (scores @ loads.T) * scale``.

    Methods that return a signal return it in the container of ``x``, which defaults to the fitted data.
    They take components as indices from 0 or as labels such as ``"PC1"``, or ``"IC1"`` after ICA.

    Attributes
    ----------
    loads : ndarray, channel × k
        Unit length. A flat channel's row is zero.
    scores : ndarray, time × k
        Computed on first use.
    singular_values, explained_variance, explained_ratio : ndarray, k
        Each score's norm, its variance, and its share of the total variance.
    explained_per_channel : ndarray, channel
        The share of each channel's variance that the components explain together.
    channels : list of str
        The names of the rows of ``loads``.
    labels : list of str
        The components' names: PC1, PC2, ..., or IC1, IC2, ... after ICA.
    suggested_rank, rank : int
        How many components stand above the noise, and how many channels are independent.
    """

    kind: ClassVar[str] = "decomposition"

    @cached_property
    def scores(self) -> np.ndarray:
        scores = self._each(None, lambda x: signals.scores(self, x).load())
        scores = np.concatenate(scores) if isinstance(scores, list) else scores
        scores.flags.writeable = False
        return scores

    @cached_property
    def flagged(self) -> np.ndarray | None:
        """Time × channel: True in the fitted data's gross errors. None unless fitted with ``robust=True``."""
        return None if self.spikes is None else flags.flagged(self)

    def flagged_cells(self, x: Any = None) -> Any:
        """Return a signal that is 1 in the gross errors and 0 elsewhere, for a fit with ``robust=True``."""
        return self._each(x, lambda one: flags.flagged_cells(self, one))

    def project(self, x: Any) -> Any:
        """Return the scores of ``x``, time × k: an array, or a lazy Dask array for one."""
        return self._each(x, lambda one: signals.project(self, one))

    def component(self, index: Components, x: Any = None) -> Any:
        """Return one component (load × score, without the mean), or the sum of several."""
        return self._signal(x, self.indices(index), signals.COMPONENT)

    def reconstruct(self, x: Any = None, keep: Components | None = None) -> Any:
        """Return the mean plus the kept components: all, the first ``keep``, or those in a list."""
        return self._signal(x, self._kept(keep), signals.MODEL)

    def residual(self, x: Any = None, keep: Components | None = None) -> Any:
        """Return the data minus ``reconstruct(x, keep)``. Unused channels are carried through."""
        return self._signal(x, self._kept(keep), signals.RESIDUAL)

    def remove(self, components: Components, x: Any = None) -> Any:
        """Return the data minus these components, with all else kept, the residual too."""
        return self._signal(x, self.indices(components), signals.REMOVAL)

    def apply(self, x: Any) -> Any:
        """Return ``reconstruct(x)``. Every model that makes a signal has this method."""
        return self.reconstruct(x)

    def rotate(
        self,
        method: str | None = None,
        *,
        angle: float | None = None,
        pair: tuple[int | str, int | str] = (0, 1),
        matrix: Any = None,
        seed: int = 0,
    ) -> Decomposition:
        """Turn the components within the space they span, so that the reconstruction is unchanged.

        Parameters
        ----------
        method : "varimax", "promax" or "ica"
            Works on the kept components, or on ``suggested_rank`` of them if all were kept.
        angle : float
            Degrees to turn the two loads of ``pair`` by, instead.
        matrix : array
            A square matrix to multiply the leading loads by, instead.
        seed : int
            Fixes the start of ICA.

        References
        ----------
        Kaiser (1958). The varimax criterion for analytic rotation in factor analysis. Psychometrika 23.

        Hendrickson and White (1964). Promax: a quick method for rotation to oblique simple structure. British
        Journal of Statistical Psychology 17.

        Ablin, Cardoso and Gramfort (2018). Faster ICA under orthogonal constraint. ICASSP.
        """
        return rotate(self, method, angle=angle, pair=pair, matrix=matrix, seed=seed)

    def intervals(self, confidence: float = 0.95) -> Intervals:
        """Return confidence intervals for the variances and the loads, from one more pass over the data.

        They hold where rows are not independent, as long as a twelfth of the recording is long beside
        its memory, and they take in the uncertainty of scaling, filled gaps and rotations.

        Parameters
        ----------
        confidence : float
            The chance that any one interval holds the true value.

        Returns
        -------
        Intervals
            ``explained_variance`` is k × 2 and ``loads`` is channel × k × 2: low and high.

        References
        ----------
        Künsch (1989). The jackknife and the bootstrap for general stationary observations. Annals of
        Statistics 17.

        Examples
        --------
        >>> import numpy as np, sigpca
        >>> x = np.random.default_rng(0).normal(size=(5000, 3)) * [3, 1, 1]
        >>> found = sigpca.decompose(x).intervals()
        >>> low, high = found.explained_variance[0]
        >>> bool(low < 9 < high), found.tied
        (True, ((1, 2),))
        """
        if self.bounds is not None and self.bounds.confidence == confidence:
            return self.bounds
        return find_intervals(self, confidence)

    def with_intervals(self, confidence: float = 0.95) -> Decomposition:
        """Return the model with its :meth:`intervals`, for its summary, plots, report and saved file."""
        return replace(self, bounds=self.intervals(confidence))

    def summary(self) -> Summary:
        title = (
            f"{self.method} of {counted(self.n_samples, 'sample')} × {counted(len(self.layout), 'channel')}"
        )
        values = {name: getattr(self, name) for name in REPORTED} | {"storage_ratio": self.storage_ratio()}
        values |= {"suggested_rank": self.ranks.suggestion.count, "rank": self.ranks.independent}
        if self.power_ratio is not None:
            values["power_ratio"] = self.power_ratio
        if self.bounds is not None:
            values["intervals"] = self.bounds.summary().values
        return Summary(title, self._findings(), [self._table()], values)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Save the model for :func:`sigpca.load`. The file holds no samples and no pickle."""
        Model.save(self._detached(), path, overwrite)

    def __getstate__(self) -> dict[str, Any]:
        # A model sent to another process, as Dask does, must not drag the fitted data along.
        return vars(self._detached())

    def _detached(self) -> Decomposition:
        ranks = Ranks(self.ranks.independent, self.ranks.suggestion)
        return replace(self, saved_ranks=ranks, _evidence=None, _fitted=None, _measured=None, _turns=())

    def _kept(self, keep: Components | None) -> np.ndarray | slice:
        if keep is None:
            return slice(None)
        if not isinstance(keep, Integral) or isinstance(keep, bool):
            return self.indices(keep)
        if not 0 <= int(keep) <= self.n_components:
            raise InputError(f"Cannot keep {keep}: the model has {counted(self.n_components, 'component')}.")
        return slice(int(keep))

    def _each(self, x: Any, work: Callable[[Any], Any]) -> Any:
        data = self.fitted_data() if x is None else x
        return [work(one) for one in data] if is_many(data) else work(data)

    def _signal(self, x: Any, components: np.ndarray | slice, recipe: signals.Recipe) -> Any:
        return self._each(x, lambda one: signals.signal(self, one, components, recipe))

    def _verdict(self) -> str:
        count, rank = self.n_components, self.ranks.suggestion.count
        what = "variance" if self.centred else "sum of squares (not centred)"
        if not count:
            return "No component stands above the noise (the suggested rank is 0), so none is kept."
        above = f"{rank:,} {'stands' if rank == 1 else 'stand'} above the noise (the suggested rank)"
        if self.complete and self.criterion == "variance" and 0 < rank < count:
            # That all of them explain everything tells nothing.
            share = self.explained_ratio[:rank].sum()
            return f"Of {count:,} components, {above}, with {share:.1%} of the {what}."
        explain = "explains" if count == 1 else "explain"
        return f"{counted(count, 'component')} {explain} {self.explained_total:.1%} of the {what}. {above}."

    def _plain_ties(self) -> list[str]:
        """Name the neighbours that could not be told apart even if every row were independent."""
        if self.criterion != "variance" or self.n_components < 2:
            return []
        values = self.singular_values / self.singular_values[0]
        first, second = values[:-1], values[1:]
        tied = first * second > tied_angle(0.95, self.n_samples) * self.n_samples**0.5 * (
            first**2 - second**2
        )
        tied &= second > WEAKEST
        # Of course the noise's components are tied, which matters only if someone chose to keep them.
        places = np.flatnonzero(tied[: self.suggested_rank if self.complete else None]).tolist()
        return tie_findings(tuple((place, place + 1) for place in places), self.labels)

    def _findings(self) -> list[str]:
        varying = int(np.count_nonzero(self.channel_norms))
        plain = "" if self.scaled else ", so larger channels count for more"
        lines = [self._verdict(), f"Scaling: {self.scaling}{plain}."]
        lines += self._plain_ties() if self.bounds is None else self.bounds.findings()
        lines += describe.imbalance_findings(self.channel_norms, self.layout)
        if self.ranks.sampled:
            lines.append("The ranks are estimated from a few rows. suggested_rank and rank use all the data.")
        if (rank := self.ranks.independent) < min(varying, self.n_samples - 1):
            lines.append(f"The {varying:,} channels that vary span only {counted(rank, 'dimension')}.")
        if flat := self.flat_channels:
            lines.append(f"Flat, and carried through: {listing(flat)}.")
        if self.n_components and not self.complete and (ratio := self.storage_ratio()) > 1:
            lines.append(f"Loads and scores take {ratio:.1f} times less storage than the data.")
        return [*lines, *describe.unused_findings(self.unused), *self.notes, *self.load_notes]

    def _table(self) -> Table:
        unit, factor = self.score_unit
        spread = self.singular_values / (self.n_samples - 1) ** 0.5 * factor
        names = self.channels
        columns = {
            "Component": self.labels,
            f"Std ({unit})" if unit else "Std": [f"{value:.4g}" for value in spread],
            "Variance": [f"{share:.2%}" for share in self.explained_ratio],
            **({} if self.bounds is None else self.bounds.columns()),
            "Cumulative": [f"{share:.2%}" for share in np.cumsum(self.explained_ratio)],
        }
        if self.power_ratio is not None:
            columns["Over reference"] = [f"{ratio:.3g}×" for ratio in self.power_ratio]
        columns["Largest loads"] = [
            ", ".join(names[i] for i in np.argsort(-np.abs(load), kind="stable")[:3] if load[i])
            for load in self.loads.T
        ]
        return Table("Components", list(columns), list(zip(*columns.values(), strict=True)))
