"""The result of every decomposition: PCA, rotations, sparse PCA and contrasts."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Protocol

import numpy as np

from ..base.errors import InputError, counted
from ..base.summary import Summary
from ..core.basis import Basis
from ..core.labels import Components, indices, label
from ..core.robust import SpikeFinder
from ..io.containers import is_many
from ..io.matching import Channels
from ..io.model import Model
from . import signals
from .evidence import Evidence, Ranks


class FittedData(Protocol):
    def unchanged(self) -> Any:
        """Return the data that a model was fitted on, or raise if it has changed since."""


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition(Model):
    """Components of a recording: ``x ≈ mean + (scores @ loads.T) * scale``.

    Methods that return a signal return it in the container of ``x``, which defaults to the fitted data.
    They take components as indices from 0 or as labels such as ``"PC1"``.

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
    suggested_rank, rank : int
        How many components stand above the noise, and how many channels are independent.
    """

    kind: ClassVar[str] = "decomposition"

    basis: Basis
    layout: Channels
    singular_values: np.ndarray
    explained_ratio: np.ndarray
    #: The norm of each centred and scaled channel.
    channel_norms: np.ndarray
    n_samples: int
    #: Whether every component was kept.
    complete: bool
    centred: bool
    #: The scaling used, in words.
    scaling: str
    #: The channels left out of the fit, each with the reason.
    unused: dict[str, str]
    method: str = "PCA"
    #: The correlations of the scores, k × k. None where they are uncorrelated.
    correlation: np.ndarray | None = None
    #: ``explained_per_channel``, where it does not follow from the loads and the scores' norms.
    channel_ratio: np.ndarray | None = None
    #: For a contrast: each score's variance over its variance in the reference.
    power_ratio: np.ndarray | None = None
    #: Whether each recording is centred on its own mean, as in a joint decomposition.
    recentre: bool = False
    #: For a robust fit: what finds the gross errors, which then count as gaps in all data given to the model.
    spikes: SpikeFinder | None = None
    #: Further sentences for the summary.
    notes: tuple[str, ...] = ()
    #: Set in a saved model. A fresh one works them out from ``_evidence`` on first use.
    saved_ranks: Ranks | None = None
    _evidence: Evidence | None = field(default=None)
    _fitted: FittedData | None = field(default=None)

    @property
    def loads(self) -> np.ndarray:
        return self.basis.loads

    @property
    def filters(self) -> np.ndarray:
        """Channel × k: ``scores = ((x - mean) / scale) @ filters``. For plain PCA, the loads."""
        return self.basis.filters

    @property
    def mean(self) -> np.ndarray:
        return self.basis.mean

    @property
    def scale(self) -> np.ndarray:
        return self.basis.scale

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @property
    def n_components(self) -> int:
        return len(self.singular_values)

    @property
    def labels(self) -> list[str]:
        return [label(index) for index in range(self.n_components)]

    @property
    def flat_channels(self) -> list[str]:
        return [name for name, norm in zip(self.channels, self.channel_norms, strict=True) if not norm]

    @property
    def explained_variance(self) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.singular_values**2 / (self.n_samples - 1)

    @property
    def explained_per_channel(self) -> np.ndarray:
        if self.channel_ratio is not None:
            return self.channel_ratio
        norms = np.where(self.channel_norms > 0, self.channel_norms, np.inf)
        parts = self.loads * self.singular_values / norms[:, None]
        shared = parts if self.correlation is None else parts @ self.correlation
        return np.minimum((shared * parts).sum(axis=1), 1)

    @property
    def explained_total(self) -> float:
        """The share of the total variance that the components explain together."""
        weights = (self.channel_norms / self.channel_norms.max()) ** 2
        return float(self.explained_per_channel @ weights / weights.sum())

    @property
    def ranks(self) -> Ranks | Evidence:
        ranks = self._evidence or self.saved_ranks
        assert ranks is not None
        return ranks

    @property
    def suggested_rank(self) -> int:
        return self.ranks.suggestion.count

    @property
    def rank(self) -> int:
        return self.ranks.independent

    @cached_property
    def scores(self) -> np.ndarray:
        scores = self._each(None, lambda x: signals.scores(self, x).load())
        scores = np.concatenate(scores) if isinstance(scores, list) else scores
        scores.flags.writeable = False
        return scores

    @cached_property
    def flagged(self) -> np.ndarray | None:
        """Time × channel: True in the fitted data's gross errors. None unless fitted with ``robust=True``."""
        from .robust import flagged

        return None if self.spikes is None else flagged(self)

    def flagged_cells(self, x: Any = None) -> Any:
        """Return a signal that is 1 in the gross errors and 0 elsewhere, for a fit with ``robust=True``."""
        from .robust import flagged_cells

        return self._each(x, lambda one: flagged_cells(self, one))

    def storage_ratio(self, n_components: int | None = None) -> float:
        """Return the size of the data over the size of a model's loads, scores and mean."""
        count = self.n_components if n_components is None else n_components
        width = len(self.layout)
        return self.n_samples * width / max(count * (self.n_samples + width) + self.centred * width, 1)

    def project(self, x: Any) -> Any:
        """Return the scores of ``x``, time × k: an array, or a lazy Dask array for one."""
        return self._each(x, lambda one: signals.project(self, one))

    def component(self, index: Components, x: Any = None) -> Any:
        """Return one component (load × score, without the mean), or the sum of several."""
        return self._signal(x, indices(index, self.n_components), signals.COMPONENT)

    def reconstruct(self, x: Any = None, keep: Components | None = None) -> Any:
        """Return the mean plus the kept components: all, the first ``keep``, or those in a list."""
        return self._signal(x, self._kept(keep), signals.MODEL)

    def residual(self, x: Any = None, keep: Components | None = None) -> Any:
        """Return the data minus ``reconstruct(x, keep)``. Unused channels are carried through."""
        return self._signal(x, self._kept(keep), signals.RESIDUAL)

    def remove(self, components: Components, x: Any = None) -> Any:
        """Return the data minus these components, with all else kept, the residual too."""
        return self._signal(x, indices(components, self.n_components), signals.REMOVAL)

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
        """
        from .rotation import rotate

        return rotate(self, method, angle=angle, pair=pair, matrix=matrix, seed=seed)

    def summary(self) -> Summary:
        from .describe import describe

        return describe(self)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Save the model for :func:`sigpca.load`. The file holds no samples and no pickle."""
        Model.save(self._detached(), path, overwrite)

    def fitted_data(self) -> Any:
        """Return the fitted data as a Recording, or a joint decomposition's list, if it is still there."""
        if self._fitted is None:
            raise InputError(
                "This model does not hold its data, as it was loaded from a file or built from blocks. "
                "Pass the data as x, as in reconstruct(x) or project(x)."
            )
        return self._fitted.unchanged()

    def __getstate__(self) -> dict[str, Any]:
        # A model sent to another process, as Dask does, must not drag the fitted data along.
        return vars(self._detached())

    def _detached(self) -> Decomposition:
        ranks = Ranks(self.rank, self.ranks.suggestion)
        return replace(self, saved_ranks=ranks, _evidence=None, _fitted=None)

    def _kept(self, keep: Components | None) -> np.ndarray | slice:
        if keep is None:
            return slice(None)
        if not isinstance(keep, Integral) or isinstance(keep, bool):
            return indices(keep, self.n_components)
        if not 0 <= int(keep) <= self.n_components:
            raise InputError(f"Cannot keep {keep}: the model has {counted(self.n_components, 'component')}.")
        return slice(int(keep))

    def _each(self, x: Any, work: Callable[[Any], Any]) -> Any:
        data = self.fitted_data() if x is None else x
        return [work(one) for one in data] if is_many(data) else work(data)

    def _signal(self, x: Any, components: np.ndarray | slice, recipe: signals.Recipe) -> Any:
        return self._each(x, lambda one: signals.signal(self, one, components, recipe))
