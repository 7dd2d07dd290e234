"""``fill_gaps``: estimate missing values from the other channels and from time."""

from __future__ import annotations

import logging
from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from ...base.errors import counted
from ...base.threads import single_blas
from ...core.time import Bounds, Grid, TimeModel
from ...core.time.fit import fit_sample, fit_with_season
from ...core.time.sample import Sample
from ...core.time.season import Season, find_period
from ...io.containers import restore
from ...io.files import at_rate
from ...io.matching import Channels
from ...recording import Recording
from ...recording.census import Census, channel_means, fit_columns, take_census
from ...recording.source import as_slice
from ...recording.subsample import SMALL, subsample_rows
from .estimates import LINE, Models
from .filler import GapFiller
from .filling import Tiling, measured
from .group import Group, by_channel
from .grouping import MOST_CHANNELS, channel_groups
from .holdout import checked
from .stamps import absent_steps, with_absent_rows

logger = logging.getLogger(__name__)

# The subsample comes in this many pieces: enough to span a recording, and each long enough for a season.
PIECES = 8
# Wide data gets this many rows for each channel of a group, as far as the largest subsample allows.
ROWS_PER_CHANNEL = 60
# A tile is solved with this many rows on each side, in which the lags' memory fades.
CONTEXT = 128


def _models(sample: Sample, season: Season | None) -> Models:
    if season is None:
        return Models(fit_sample(sample), sample.screen)
    plain, adjusted = fit_with_season(sample, season)
    return Models(plain, sample.screen, season, adjusted)


def _fit_groups(stretches: list[np.ndarray], longest_period: int, errors: bool) -> list[Group]:
    whole = Sample.of(stretches)
    period = find_period(whole.stretches, longest_period) if whole.width else None
    season, groups = Season(period) if period else None, []
    for channels in channel_groups(whole):
        own = [np.array(stretch[:, as_slice(channels)], np.float64, order="C") for stretch in stretches]
        sample = whole if len(channels) == len(whole.mean) else Sample.of(own)
        for stretch in own:
            sample.screen.apply(stretch.T)
        group = Group.unchecked(channels, _models(sample, season), Bounds.of(np.concatenate(own)))
        groups.append(checked(group, own, lambda rest: _models(Sample.of(rest), season), errors))
    return groups


def _with_rare_channels(group: Group, census: Census, means: np.ndarray) -> Group:
    """Give a line to the channels that the subsample saw as flat, or never, though they are not."""
    low, high = census.low[group.channels], census.high[group.channels]
    flat = group.models.plain.scale == 0
    # Values spread evenly over a range have this standard deviation.
    scale = np.where(flat, (high - low) / np.sqrt(12), group.models.plain.scale)

    def widened(model: TimeModel) -> TimeModel:
        return replace(model, mean=np.where(flat, means[group.channels], model.mean), scale=scale)

    plain, adjusted = group.models.plain, group.models.adjusted
    models = replace(group.models, plain=widened(plain), adjusted=adjusted and widened(adjusted))
    return replace(group, models=models, shares=np.where(flat[:, None], np.eye(3)[LINE], group.shares))


def _fit(recording: Recording, leave_empty: bool, errors: bool) -> GapFiller:
    """Return a filler that has not counted the cells that it knows no better than the mean."""
    columns = fit_columns(recording)
    census = take_census(recording, columns)
    least_rows = ROWS_PER_CHANNEL * min(len(columns), MOST_CHANNELS)
    reach = max(subsample_rows(len(columns), SMALL, least_rows) // PIECES, CONTEXT)
    grid = Grid.of(recording.clock, recording.sfreq, recording.breaks)
    stretches = [
        grid.spread(block, start)[0] for start, block in recording.excerpts(columns, reach, SMALL, least_rows)
    ]
    with single_blas():
        groups = _fit_groups(stretches, reach // 2, errors)
    if not all(group.models.plain.scale.all() for group in groups):
        means = channel_means(recording, columns)
        groups = [_with_rare_channels(group, census, means) for group in groups]
    seasons = [group.models.season for group in groups if group.models.season]
    context = min(max([CONTEXT, *(season.near * season.period // 2 for season in seasons)]), reach)
    return GapFiller(
        layout=Channels.of(recording, columns),
        groups=tuple(groups),
        tiling=Tiling(max(2 * reach, 8 * context), context, reach),
        leave_empty=leave_empty,
        explained=by_channel(groups, [group.models.plain.explained for group in groups]),
        fillable=np.ones(len(columns), bool),
        n_samples=recording.n_good,
        n_missing=census.gaps,
        n_filled=census.gaps,
        n_uninformed=np.zeros(len(columns), int),
        n_empty=0,
        n_absent=int(absent_steps(recording).absent.sum()),
        unused=recording.unused,
    )


def _counted(filler: GapFiller, recording: Recording) -> GapFiller:
    """Return the filler with the count of the recording's cells that are no better than the mean."""
    if not filler.n_missing.any():
        return filler
    columns = filler.layout.columns

    def count(block: np.ndarray) -> np.ndarray:
        marks = block[:, as_slice(columns)] > 0
        return np.append(np.count_nonzero(marks, axis=0), np.count_nonzero(marks.all(axis=1)))

    counts = measured(recording, columns, filler.groups, filler.tiling, Group.uninformed).reduce(count, add)
    filler = replace(filler, n_uninformed=counts[:-1])
    if not filler.leave_empty:
        return filler
    filled = filler.n_missing - counts[:-1]
    return replace(
        filler, n_filled=filled, n_empty=int(counts[-1]), fillable=(filled > 0) | (counts[:-1] == 0)
    )


def fit_gap_filler(
    x: Any, time_axis: int | None = None, *, sfreq: float | None = None, leave_empty: bool = False
) -> GapFiller:
    """Learn how a recording's channels follow each other and their own past, in order to fill gaps.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel, with NaN or masked cells for gaps. It need not have any.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.
    sfreq : float, optional
        Samples per second, for data that does not say.
    leave_empty : bool
        Leave a cell missing if its fill would be no better than the channel's mean.

    Returns
    -------
    GapFiller
        It fills this or other data, gives each fill's standard error, and can be saved.

    References
    ----------
    Lütkepohl (2005). New Introduction to Multiple Time Series Analysis. Springer.

    Rue and Held (2005). Gaussian Markov Random Fields: Theory and Applications. Chapman and Hall.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> x = np.outer(np.sin(np.arange(100)), [1, 2, 3])
    >>> fit_gap_filler(x).apply(np.array([[1.0, np.nan, 3.0]])).round(3).tolist()
    [[1.0, 2.0, 3.0]]
    """
    recording = at_rate(x, sfreq, time_axis)
    return _counted(_fit(recording, leave_empty, errors=True), recording)


def fill_gaps(
    x: Any,
    time_axis: int | None = None,
    *,
    sfreq: float | None = None,
    leave_empty: bool = False,
    insert_rows: bool = False,
) -> Any:
    """Fill every gap of a recording, from its other channels and from the rows before and after.

    A fill is the expected value under a vector autoregression, with a seasonal part where the data has a
    period. Where held-out cells show that a straight line does better, the fill leans towards the line.
    Observed cells are kept bit for bit. :func:`fit_gap_filler` also gives each fill's standard error.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array
        Time × channel, with NaN or masked cells for gaps.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.
    sfreq : float, optional
        Samples per second, for data that does not say.
    leave_empty : bool
        Leave a cell missing if its fill would be no better than the channel's mean.
    insert_rows : bool
        First insert a blank row for each time stamp that the log lacks.

    Returns
    -------
    The signal, in the container of ``x``.

    References
    ----------
    Lütkepohl (2005). New Introduction to Multiple Time Series Analysis. Springer.

    Rue and Held (2005). Gaussian Markov Random Fields: Theory and Applications. Chapman and Hall.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> x = np.outer(np.arange(50.0), [1, 2, 3])
    >>> x[10, 1] = x[20] = np.nan
    >>> sigpca.fill_gaps(x)[[10, 20]].round(2).tolist()
    [[10.0, 20.0, 30.0], [20.0, 40.0, 60.0]]
    """
    recording = at_rate(x, sfreq, time_axis)
    if insert_rows:
        recording = with_absent_rows(recording)
    filler = _fit(recording, leave_empty, errors=False)
    logger.info(f"The data has {counted(int(filler.n_missing.sum()), 'missing cell')} to fill.")
    return restore(filler.fill(recording, filler.layout.columns))
