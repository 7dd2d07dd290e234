"""``fill_gaps``: estimate missing values from the other channels, and from each gap's ends."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from operator import add
from typing import Any, ClassVar

import numpy as np

from ..base.errors import counted, listing
from ..base.summary import Summary, Table
from ..base.units import display_unit
from ..core.gaps import Gaussian
from ..core.gaps.completion import fit_gaussian
from ..core.gaps.kriging import REACH, bridged, fit_persistence
from ..decomposition.describe import unused_findings
from ..decomposition.gaps import gap_sample, with_all_means
from ..decomposition.robust import mark_cells
from ..decomposition.signals import widened
from ..io.containers import as_recording, restore
from ..io.matching import ABSENT, Channels
from ..io.model import Model
from ..recording import Recording, Window
from ..recording.census import fit_columns, refuse_infinite, take_census
from ..recording.source import as_slice

logger = logging.getLogger(__name__)

# A channel that misses more than this share of the rows that hold anything is mostly absent.
MOST_MISSING = 0.5
# With less of its variance explained by the others, a fill is within 5% of the channel's mean in error.
LEAST_EXPLAINED = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class GapFiller(Model):
    """Fills gaps in recordings with these channels. Get one from :func:`fit_gap_filler`.

    Attributes
    ----------
    explained : ndarray, channel
        The share of each channel's variance that all the others explain.
    fillable : ndarray of bool, channel
        False for a channel that the others cannot predict, or that was mostly absent.
    n_missing, n_filled : ndarray, channel
        The gaps of the fitted data, and how many of them are filled.
    """

    kind: ClassVar[str] = "gap_filler"

    layout: Channels
    model: Gaussian
    #: Lag × channel, from lag 1: the autocorrelation of what the others leave unexplained.
    persistence: np.ndarray
    explained: np.ndarray
    fillable: np.ndarray
    n_samples: int
    n_missing: np.ndarray
    n_filled: np.ndarray
    #: The rows of the fitted data with nothing to fill from.
    n_empty: int
    unused: dict[str, str]

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    def stays_missing(self, gaps: np.ndarray) -> np.ndarray:
        """Given the gaps of a block of the model's channels, return those that are not filled."""
        return gaps & (~self.fillable | _empty(gaps, self.explained, self.model)[:, None])

    def _fills(self, block: np.ndarray) -> np.ndarray:
        refuse_infinite(block, self.channels)
        gaps = np.isnan(block)
        return gaps & ~self.stays_missing(gaps)

    def fill(self, recording: Recording, columns: np.ndarray) -> Recording:
        """Return the recording with gaps filled on demand, given the column of each model channel."""
        present = columns != ABSENT

        def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
            out[...] = block[window.core]
            whole = widened(block, present)
            wanted = self._fills(whole) & present
            wanted[: window.core.start] = wanted[window.core.stop :] = False
            if wanted.any():
                values = bridged(whole, wanted, self.model, self.persistence)
                own = window.core, as_slice(np.flatnonzero(present))
                np.copyto(out, values[own], where=wanted[own], casting="same_kind")

        return recording.transform(kernel, columns[present], margin=REACH if len(self.persistence) else None)

    def apply(self, x: Any) -> Any:
        """Return ``x`` with its gaps filled, in its container. Observed cells are kept bit for bit."""
        return restore(self.fill(*self.layout.match(x, allow_absent=True)))

    def filled(self, x: Any) -> Any:
        """Return a signal like ``x`` that is 1 in the cells that ``apply`` fills, and 0 elsewhere."""
        return mark_cells(*self.layout.match(x, allow_absent=True), self._fills)

    def _verdicts(self) -> np.ndarray:
        unpredictable = (self.explained < LEAST_EXPLAINED) & (self.model.size > 0)
        return np.select([self.fillable, unpredictable], ["filled", "not predictable"], "mostly absent")

    def findings(self) -> list[str]:
        """Say what is filled in the fitted data, and why the rest is not."""
        missing, filled = int(self.n_missing.sum()), int(self.n_filled.sum())
        if not missing:
            return ["There are no gaps."]
        lines = [f"Filled {filled:,} of {counted(missing, 'missing cell')}."]
        if self.n_empty:
            lines.append(f"Still missing: {counted(self.n_empty, 'row')} with nothing to fill from.")
        reasons = {"mostly absent": "mostly absent", "not predictable": "not predictable from the others"}
        for verdict, reason in reasons.items():
            names = np.array(self.channels)[(self._verdicts() == verdict) & (self.n_missing > 0)]
            if len(names):
                lines.append(f"Gaps stay missing in {listing(names)}: {reason}.")
        return lines

    def summary(self) -> Summary:
        shown = map(display_unit, self.layout.units, self.layout.kinds)
        errors = self.model.unexplained
        columns = {
            "Channel": self.channels,
            "Missing": [f"{count:,}" for count in self.n_missing],
            "Filled": [f"{count:,}" for count in self.n_filled],
            "Explained by the others": [f"{share:.1%}" for share in self.explained],
            "Typical error": [
                f"{error * factor:.3g} {unit}".strip()
                for error, (unit, factor) in zip(errors, shown, strict=True)
            ],
            "Gaps": self._verdicts().tolist(),
        }
        rows = [
            row
            for row, count in zip(zip(*columns.values(), strict=True), self.n_missing, strict=True)
            if count
        ]
        names = "channels n_samples n_missing n_filled n_empty explained fillable unused"
        return Summary(
            f"Gaps in {counted(self.n_samples, 'sample')} × {counted(len(self.layout), 'channel')}",
            [*self.findings(), *unused_findings(self.unused)],
            [Table("Channels with gaps", list(columns), rows)],
            {name: getattr(self, name) for name in names.split()} | {"typical_error": errors},
        )


def _empty(gaps: np.ndarray, explained: np.ndarray, model: Gaussian) -> np.ndarray:
    """Return the rows in which no channel that says anything of the others is observed."""
    telling = (explained >= LEAST_EXPLAINED) & (model.size > 0)
    return np.asarray((gaps[:, telling] if telling.any() else gaps).all(axis=1))


def _explained(model: Gaussian, sample: np.ndarray) -> np.ndarray:
    """Return the share of each channel that the others explain, less what chance would."""
    left = (model.unexplained / np.where(model.size > 0, model.size, 1)) ** 2
    # Each weight fitted explains a little by chance.
    counts = np.count_nonzero(~np.isnan(sample), axis=0)
    left *= counts / np.maximum(counts - model.factors.shape[1], 1)
    return np.where(counts > 0, np.clip(1 - left, 0, 1), 0)


def fit_gap_filler(x: Any, time_axis: int | None = None) -> GapFiller:
    """Learn how the channels of a recording predict each other, in order to fill gaps.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel, with NaN or masked cells for gaps. It need not have any.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> x = np.outer(np.sin(np.arange(100)), [1, 2, 3])
    >>> fit_gap_filler(x).apply(np.array([[1.0, np.nan, 3.0]])).round(3).tolist()
    [[1.0, 2.0, 3.0]]
    """
    recording = as_recording(x, time_axis)
    columns = fit_columns(recording)
    missing = take_census(recording, columns).gaps
    stretches = gap_sample(recording, columns)
    sample = np.concatenate(stretches)
    model = with_all_means(fit_gaussian(sample), recording, columns)
    explained, picked = _explained(model, sample), as_slice(columns)

    def count(block: np.ndarray) -> np.ndarray:
        gaps = np.isnan(block[:, picked])
        empty = _empty(gaps, explained, model) & gaps.any(axis=1)
        return np.append(gaps[empty].sum(axis=0), empty.sum())

    counts = recording.reduce(count, add) if missing.any() else np.zeros(len(columns) + 1, int)
    within, empty = missing - counts[:-1], int(counts[-1])
    fillable = (explained >= LEAST_EXPLAINED) & (within <= MOST_MISSING * (recording.n_good - empty))
    # A single value looks flat, but says nothing of the rest.
    fillable &= missing < recording.n_good - 1
    return GapFiller(
        layout=Channels.of(recording, columns),
        model=model,
        persistence=fit_persistence(stretches, model),
        explained=explained,
        fillable=fillable,
        n_samples=recording.n_good,
        n_missing=missing,
        n_filled=within * fillable,
        n_empty=empty,
        unused=recording.unused,
    )


def fill_gaps(x: Any, time_axis: int | None = None) -> Any:
    """Fill the gaps of a recording from its other channels, and from each gap's ends.

    Observed cells are kept bit for bit. Rows with nothing observed stay missing, and so do the gaps of a
    channel that the others cannot predict or that is mostly absent. :func:`fit_gap_filler` gives a model
    that says which cells are filled, and why.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel, with NaN or masked cells for gaps.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.

    Returns
    -------
    The signal, in the container of ``x``.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> x = np.outer(np.arange(50.0), [1, 2, 3])
    >>> x[10, 1] = np.nan
    >>> sigpca.fill_gaps(x)[10].round(3).tolist()
    [10.0, 20.0, 30.0]
    """
    recording = as_recording(x, time_axis)
    filler = fit_gap_filler(recording)
    logger.info(" ".join(filler.findings()))
    return restore(filler.fill(recording, filler.layout.columns))
