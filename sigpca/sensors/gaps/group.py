"""Fill the gaps of a group of channels: mix the estimates, and say how far off the result may be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.time import Bounds
from .estimates import KINDS, LINE, PLAIN, SEASONAL, Estimates, Models

# Gaps are classed by their length: about 1, 4, 16, ... rows.
CLASS_RATIO = 4
CLASSES = 8


def length_class(lengths: np.ndarray) -> np.ndarray:
    edges = CLASS_RATIO ** (np.arange(CLASSES - 1) + 0.5)
    return np.searchsorted(edges, lengths, "right")


@dataclass(frozen=True, eq=False)
class Group:
    """The models of some channels, and what cells held out of them showed."""

    #: Which of the filler's channels these are.
    channels: np.ndarray
    models: Models
    bounds: Bounds
    #: Kind of gap × class of length × channel × estimate: the share of each estimate in the fill.
    shares: np.ndarray
    #: Class of length × channel: the standard error, over the one that the plain model states.
    error_factors: np.ndarray
    #: The least standard error in each channel, in the data's units.
    least_error: np.ndarray
    #: Each channel's mean misfit. Errors are scaled by the misfit around a cell, over this one.
    usual_misfit: np.ndarray
    #: The rows on each side that count as around, and the cells that the usual misfit counts as.
    local_rows: int = 32
    usual_cells: float = 8.0
    #: A fill with this share of the mean's squared error is no better: its error is within 5% of the mean's.
    uninformed_share: float = 0.9

    @classmethod
    def unchecked(cls, channels: np.ndarray, models: Models, bounds: Bounds) -> Group:
        """Return the group that takes the plain model at its word."""
        shares = np.zeros((len(KINDS), CLASSES, len(channels), 3))
        shares[..., PLAIN] = 1
        usual = np.full(len(channels), np.sqrt(2 / np.pi))
        factors = np.ones((CLASSES, len(channels)))
        return cls(channels, models, bounds, shares, factors, np.zeros(len(channels)), usual)

    def _shares(self, found: Estimates) -> np.ndarray:
        """Return estimate × cell. An estimate that a cell lacks leaves its share to the plain model."""
        gaps = found.gaps
        shares = self.shares[found.kinds, length_class(gaps.lengths), gaps.channels].T
        line, seasonal = shares[LINE] * gaps.anchored, shares[SEASONAL] * found.in_season
        return np.stack([line, 1 - line - seasonal, seasonal])

    def values(self, found: Estimates) -> np.ndarray:
        """Return the fill of each missing cell, in the data's units."""
        shares, model, channels = self._shares(found), self.models.plain, found.gaps.channels
        z = shares[LINE] * found.line
        if shares[PLAIN].any():
            z += shares[PLAIN] * found.plain
        if shares[SEASONAL].any():
            z += shares[SEASONAL] * found.seasonal
        scale, mean = model.scale[channels], model.mean[channels]
        # The line is moved by more than rounding, so that resting on a bound is not taken for passing it.
        inward = (1 - 1e-9) * found.line * scale + mean
        return Bounds(self.bounds.low[channels], self.bounds.high[channels]).clip(z * scale + mean, inward)

    def stated_errors(self, found: Estimates) -> np.ndarray:
        """Return the plain model's standard errors, scaled to how well it fits the readings around each."""
        channels = found.gaps.channels
        total, count = found.local_misfit(self.local_rows)
        local = (total / self.usual_misfit[channels] + self.usual_cells) / (count + self.usual_cells)
        return np.sqrt(found.variance) * local * self.models.plain.scale[channels]

    def errors(self, found: Estimates) -> np.ndarray:
        """Return the standard error of each fill, in the data's units."""
        factors = self.error_factors[length_class(found.gaps.lengths), found.gaps.channels]
        return np.maximum(self.stated_errors(found) * factors, self.least_error[found.gaps.channels])

    @cached_property
    def _left_by_season(self) -> np.ndarray:
        adjusted = self.models.adjusted
        return np.ones(len(self.channels)) if adjusted is None else adjusted.variance

    def uninformed(self, found: Estimates) -> np.ndarray:
        """Tell which cells the models know no better than their channel's mean."""
        model, channels = self.models.plain, found.gaps.channels
        variance = found.variance
        variance = np.where(found.in_season, np.minimum(variance, self._left_by_season[channels]), variance)
        return (variance >= self.uninformed_share * model.variance[channels]) & (model.scale[channels] > 0)


def by_channel(groups: Sequence[Group], values: Sequence[np.ndarray]) -> np.ndarray:
    """Put each group's values for its channels into the order of all channels."""
    return np.concatenate(values)[np.argsort(np.concatenate([group.channels for group in groups]))]
