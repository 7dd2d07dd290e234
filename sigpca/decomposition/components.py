"""What a decomposition holds, and what follows from that alone.

Signals, rotations and intervals are computed from this. ``Decomposition`` adds them as methods.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ..base.errors import InputError
from ..base.units import display_unit
from ..core.basis import Basis
from ..core.labels import Components, indices, label
from ..core.robust import SpikeFinder
from ..io.matching import Channels
from ..io.model import Model
from .bounds import Intervals
from .evidence import Evidence, Ranks
from .measured import Measured

#: How a model's loads were last chosen.
Criterion = Literal["variance", "contrast", "sparse", "varimax", "promax", "ica", "hand"]


class FittedData(Protocol):
    def unchanged(self) -> Any:
        """Return the data that a model was fitted on, or raise if it has changed since."""


class Turn(NamedTuple):
    """The loads in ``block`` were multiplied by a matrix, whose first ``used`` columns a method chose."""

    before: ComponentModel
    block: np.ndarray
    matrix: np.ndarray
    used: int


@dataclass(frozen=True, eq=False, repr=False)
class ComponentModel(Model):
    """The fields of a :class:`Decomposition`."""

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
    #: The method in words, and the value behind them.
    method: str = "PCA"
    criterion: Criterion = "variance"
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
    #: Further sentences for the summary: on the fit, and on the loads, which a rotation replaces.
    notes: tuple[str, ...] = ()
    load_notes: tuple[str, ...] = ()
    #: Set by ``with_intervals``.
    bounds: Intervals | None = None
    #: Set in a saved model. A fresh one works them out from ``_evidence`` on first use.
    saved_ranks: Ranks | None = None
    _evidence: Evidence | None = field(default=None)
    _fitted: FittedData | None = field(default=None)
    #: What intervals repeat: the measurement, the ``scale`` that was asked for, and the rotations since.
    _measured: Measured | None = field(default=None)
    _scale: str | None = None
    _turns: tuple[Turn, ...] = ()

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
    def prefix(self) -> str:
        return "IC" if self.criterion == "ica" else "PC"

    @property
    def labels(self) -> list[str]:
        return [label(index, self.prefix) for index in range(self.n_components)]

    @property
    def scaled(self) -> bool:
        return bool((self.scale != 1).any())

    @property
    def score_unit(self) -> tuple[str, float]:
        """The unit to show scores in, and the factor that takes them there."""
        shown = set(map(display_unit, self.layout.units, self.layout.kinds))
        return shown.pop() if len(shown) == 1 and not self.scaled else ("", 1.0)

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
        """The ranks to print, draw and save. For a few components of large data they are estimates."""
        ranks = self._evidence or self.saved_ranks
        assert ranks is not None
        return ranks

    @property
    def suggested_rank(self) -> int:
        return self.ranks.exact.suggestion.count

    @property
    def rank(self) -> int:
        return self.ranks.exact.independent

    def storage_ratio(self, n_components: int | None = None) -> float:
        """Return the size of the data over the size of a model's loads, scores and mean."""
        count = self.n_components if n_components is None else n_components
        width = len(self.layout)
        return self.n_samples * width / max(count * (self.n_samples + width) + self.centred * width, 1)

    def fitted_data(self) -> Any:
        """Return the fitted data as a Recording, or a joint decomposition's list, if it is still there."""
        if self._fitted is None:
            raise InputError(
                "This model does not hold its data, as it was loaded from a file or built from blocks. "
                "Pass the data as x, as in reconstruct(x) or project(x)."
            )
        return self._fitted.unchanged()

    def indices(self, components: Components) -> np.ndarray:
        """Turn indices or labels, one or many, into distinct indices."""
        return indices(components, self.n_components, self.prefix)
