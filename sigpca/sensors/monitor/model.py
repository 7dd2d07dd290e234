"""The fitted monitor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary
from ...decomposition.describe import unused_findings
from ...io.matching import Channels
from ...io.model import Model
from .charts import Charts, Directions
from .check import Check, run_check

# With fewer rows than this per sensor, the limits are visibly wider than a long baseline's.
AMPLE_ROWS_PER_SENSOR = 5


@dataclass(frozen=True, eq=False, repr=False)
class Monitor(Model):
    """Normal operation of a set of sensors, and its limits. Get one from :func:`sigpca.fit_monitor`.

    Attributes
    ----------
    channels : list of str
    mean, spread : ndarray, channel
        Each sensor's mean and standard deviation in the baseline.
    n_components : int
        The components behind T².
    t2_limit, q_limit : float
        What T² and Q stay under in a share ``confidence`` of normal rows. The score's limit is 1.
    """

    kind: ClassVar[str] = "monitor"

    layout: Channels
    mean: np.ndarray
    spread: np.ndarray
    #: Per channel: whether it never held one value for long in the baseline, so that doing so is a fault.
    restless: np.ndarray
    directions: Directions
    charts: Charts
    #: The common factor left out of ``directions.weights``, which keeps squares in range.
    size: float
    t2_limit: float
    q_limit: float
    confidence: float
    n_samples: int
    #: The scaling used, in words.
    scaling: str
    #: The channels that are not watched, each with the reason.
    unused: dict[str, str]

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @property
    def n_components(self) -> int:
        return len(self.directions.variances)

    @property
    def flat_channels(self) -> list[str]:
        return [name for name, spread in zip(self.channels, self.spread, strict=True) if not spread]

    def check(self, x: Any, after: Check | None = None, *, time_axis: int | None = None) -> Check:
        """Check new rows. A row's verdict rests on it and the 19 rows before it, never on later ones.

        Parameters
        ----------
        x : array, DataFrame, MNE object, Recording, path or Dask array
            Time × channel, or one row. Gaps and absent channels are allowed.
        after : Check, optional
            The check of the block that ``x`` follows. Blocks checked this way, however short, get the
            same verdicts as the whole.
        time_axis : 0 or 1, optional
            Which axis of a bare array is time. By default rows are, unless the baseline was
            channel × time and ``x`` has a row for each channel.

        Examples
        --------
        >>> import numpy as np, sigpca
        >>> x = np.random.default_rng(0).normal(size=(600, 4))
        >>> monitor, check = sigpca.fit_monitor(x[:500]), None
        >>> for row in x[500:]:
        ...     check = monitor.check(row, after=check)
        >>> bool(np.isclose(check.score[0], monitor.check(x[500:]).score[-1]))
        True
        """
        return run_check(self, x, after, time_axis)

    def summary(self) -> Summary:
        width, directions = len(self.layout), self.directions
        share = min(directions.variances.sum() / (directions.weights @ directions.weights), 1)
        findings = [
            f"T² covers {counted(self.n_components, 'component')} with {share:.1%} of the variance.",
            f"Limits at {100 * self.confidence:g}% confidence, set on held-out stretches of the baseline: "
            f"T² {self.t2_limit:.4g}, Q {self.q_limit:.4g}. A score above 1 is an alarm.",
            f"Scaling: {self.scaling}.",
        ]
        if self.flat_channels:
            findings.append(f"Flat in the baseline, so any move is an alarm: {listing(self.flat_channels)}.")
        if self.n_samples < AMPLE_ROWS_PER_SENSOR * width:
            findings.append(
                "The baseline is short for so many channels. A longer one would catch smaller faults."
            )
        names = "channels n_samples n_components confidence t2_limit q_limit scaling flat_channels unused"
        return Summary(
            f"Monitor of {counted(width, 'channel')}, from a baseline of {counted(self.n_samples, 'row')}",
            findings + unused_findings(self.unused),
            values={name: getattr(self, name) for name in names.split()},
        )
