"""The fitted monitor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...base.errors import counted, listing
from ...base.summary import Summary
from ...core.limits import LEAST_BEYOND
from ...decomposition.describe import unused_findings
from .check import Check, run_check
from .normal import Normal

# With fewer rows than this per sensor, the limits are visibly wider than a long baseline's.
AMPLE_ROWS_PER_SENSOR = 5


@dataclass(frozen=True, eq=False, repr=False)
class Monitor(Normal):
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

    @property
    def n_components(self) -> int:
        return len(self.directions.variances)

    @property
    def flat_channels(self) -> list[str]:
        return [name for name, spread in zip(self.channels, self.spread, strict=True) if not spread]

    @property
    def drifting_channels(self) -> list[str]:
        """The sensors whose level is judged only against a wide range, as they drifted in the baseline."""
        varying = [name for name, spread in zip(self.channels, self.spread, strict=True) if spread]
        return [varying[index] for index in self.drift.walking]

    @property
    def n_modes(self) -> int:
        return len(self.modes)

    def check(
        self, x: Any, after: Check | None = None, *, sfreq: float | None = None, time_axis: int | None = None
    ) -> Check:
        """Check new rows. A row's verdict rests on it and on rows before it, never on later ones.

        Parameters
        ----------
        x : array, DataFrame, MNE object, Recording, path or Dask array
            Time × channel, or one row. Gaps and absent channels are allowed.
        after : Check, optional
            The check of the block that ``x`` follows. Blocks checked this way, however short, get the
            same verdicts as the whole.
        sfreq : float, optional
            Samples per second, where the data does not say. The summary then gives times.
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
        return run_check(self, x, after, sfreq, time_axis)

    def summary(self) -> Summary:
        width, directions = len(self.layout), self.directions
        share = min(directions.variances.sum() / (directions.weights @ directions.weights), 1)
        findings = [
            f"T² covers {counted(self.n_components, 'component')} with {share:.1%} of the variance.",
            f"Limits at {100 * self.confidence:g}% confidence, set on held-out stretches of the baseline: "
            f"T² {self.t2_limit:.4g}, Q {self.q_limit:.4g}. A score above 1 is an alarm.",
            f"Scaling: {self.scaling}.",
        ]
        if self.n_modes > 1:
            findings.append(
                f"The baseline has {self.n_modes} operating modes. A row is judged in the nearest."
            )
        if self.drifting_channels:
            findings.append(
                f"Drifting in the baseline: {listing(self.drifting_channels)}. A jump or a level far out of "
                "range is an alarm there, but a slow change is not."
            )
        needed = round(LEAST_BEYOND / (1 - self.confidence))
        if self.n_samples < needed:
            findings.append(
                f"The baseline is too short to support {100 * self.confidence:g}% confidence, which takes "
                f"{needed:,} rows. The limits are extrapolated, and false alarms may be more frequent."
            )
        if self.flat_channels:
            findings.append(f"Flat in the baseline, so any move is an alarm: {listing(self.flat_channels)}.")
        if self.n_samples < AMPLE_ROWS_PER_SENSOR * width:
            findings.append(
                "The baseline is short for so many channels. A longer one would catch smaller faults."
            )
        names = "channels n_samples n_components confidence t2_limit q_limit scaling flat_channels unused"
        names += " drifting_channels n_modes"
        return Summary(
            f"Monitor of {counted(width, 'channel')}, from a baseline of {counted(self.n_samples, 'row')}",
            findings + unused_findings(self.unused),
            values={name: getattr(self, name) for name in names.split()},
        )
