"""Three estimates of each missing cell: a straight line, the model of time, and that model with a season."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.time import TimeModel
from ...core.time.conditional import Conditional
from ...core.time.line import Gaps
from ...core.time.noise import Noise
from ...core.time.outliers import Screen
from ...core.time.season import Season, running_sum

LINE, PLAIN, SEASONAL = range(3)
#: The kinds of gap: ordinary, in a row that is over three quarters missing, and in a sensor at rest.
KINDS = ORDINARY, BLANK, QUIET = range(3)


@dataclass(frozen=True, eq=False)
class Models:
    """The models of a group of channels."""

    plain: TimeModel
    screen: Screen
    season: Season | None = None
    #: The model of what the seasonal part leaves, in the same units.
    adjusted: TimeModel | None = None
    noise: Noise = field(default_factory=Noise)
    #: A sensor is at rest where the mean step of this many readings on each side of a gap ...
    quiet_readings: int = 12
    #: ... is under this share of the model's prediction error. Gaussian steps average 0.8 of it, or more.
    quiet_share: float = 0.4


class Estimates:
    """What the models say of the gaps of one stretch, each worked out when it is first asked for.

    Results have one value for each cell of ``gaps``, in the standard units of the plain model.
    """

    def __init__(self, models: Models, block: np.ndarray) -> None:
        self.models = models
        channels = np.array(block.T, np.float64, order="C")
        models.screen.apply(channels)
        self.z = models.plain.standardise(channels.T)
        self.gaps = Gaps(np.isnan(self.z))
        self.z.ravel()[self.gaps.places] = 0

    @cached_property
    def line(self) -> np.ndarray:
        return self.gaps.line(self.z)

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each cell's gap."""
        gaps, width = self.gaps, self.z.shape[1]
        alone = 4 * np.bincount(gaps.rows, minlength=len(self.z))[gaps.rows] > 3 * width
        return np.select([self._quiet(), alone], [QUIET, BLANK], ORDINARY)

    def _quiet(self) -> np.ndarray:
        """Tell which cells lie among readings that move far less than the model expects."""
        gaps, models, seen = self.gaps, self.models, ~self.gaps.mask.T
        # The readings of all channels, end to end, and the distance that they have gone at each.
        readings = self.z.T[seen]
        gone = np.cumsum(np.abs(np.diff(readings, prepend=0, append=0)))
        ends = np.concatenate([[0], np.cumsum(np.count_nonzero(seen, axis=1))])
        after = gaps.channels * len(self.z) + gaps.rows - np.arange(len(gaps.rows))
        first = np.maximum(after - models.quiet_readings, ends[gaps.channels])
        last = np.minimum(after + models.quiet_readings, ends[gaps.channels + 1]) - 1
        limit = models.quiet_share * np.sqrt(models.plain.innovation.diagonal())[gaps.channels]
        return (last > first) & (gone[last] - gone[first] < limit * (last - first))

    @cached_property
    def _conditional(self) -> Conditional:
        return Conditional(self.models.plain.precision, self.gaps.mask)

    @cached_property
    def _completed(self) -> np.ndarray:
        return self._conditional.complete(self.z)

    @cached_property
    def plain(self) -> np.ndarray:
        z = self.models.noise.refill(self._completed, self._conditional, self.models.season)
        return z.take(self.gaps.places)

    @cached_property
    def variance(self) -> np.ndarray:
        """The variance of the plain estimate."""
        return self._conditional.variances().take(self.gaps.places)

    @cached_property
    def in_season(self) -> np.ndarray:
        """Whether there are periods around the gap that show the channel's course."""
        season = self.models.season
        if season is None or not season.fits(len(self.z)):
            return np.zeros(len(self.gaps.rows), bool)
        return ~season.unseen(self.gaps) & (self.gaps.lengths <= season.near * season.period)

    @cached_property
    def seasonal(self) -> np.ndarray:
        plain, season, adjusted = self.models.plain, self.models.season, self.models.adjusted
        if season is None or adjusted is None:
            raise ValueError("These models have no season.")
        offset = plain.standardise(adjusted.mean)
        conditional = Conditional(adjusted.precision, self.gaps.mask)
        part, rest = season.split(self.z - offset, self.gaps, conditional.complete)
        filled = part + self.models.noise.refill(rest, conditional, season)
        return filled.take(self.gaps.places) + offset[self.gaps.channels]

    @cached_property
    def _misfits(self) -> np.ndarray:
        """The size of each observed cell's leave-one-out residual, in standard deviations."""
        precision = self.models.plain.precision
        z = np.pad(self._completed, ((0, max(precision.lags - len(self.z), 0)), (0, 0)))
        pulls = np.abs(precision.times(z, np.arange(len(z)))) / np.sqrt(precision.diagonal(len(z)))
        return np.where(self.gaps.mask, 0, pulls[: len(self.z)])

    def total_misfit(self) -> np.ndarray:
        """Return each channel's summed misfit, and its number of observed cells."""
        return np.stack([self._misfits.sum(axis=0), (~self.gaps.mask).sum(axis=0)])

    def local_misfit(self, rows: int) -> np.ndarray:
        """Return the same two for each cell, over the ``rows`` on each side of it."""
        return np.stack(
            [running_sum(cells, rows).take(self.gaps.places) for cells in (self._misfits, ~self.gaps.mask)]
        )
