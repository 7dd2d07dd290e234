"""Check a group's models on observed cells that are hidden from them.

The cells choose how to mix the estimates, so that a fill is not worse than a line where a model is wrong,
and they scale the stated errors, so that 95% of true values lie within 1.96 of them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, product

import numpy as np

from ...base.spans import spread
from ...core.spread import gaussian_size
from ...core.time.fit import ROWS_PER_TERM
from ...core.time.line import Gaps
from ...core.time.season import Season
from .estimates import LINE, SEASONAL, Estimates, Models
from .group import CLASS_RATIO, CLASSES, Group, length_class

# The share of the rows that is hidden in each channel.
HIDDEN_SHARE = 0.2
# The cells to hide: more would cost time and settle little. A quantile needs more than a choice does.
CELLS_FOR_SHARES = 8_000
CELLS_FOR_ERRORS = 40_000
# Where there is much to fill, a closer choice is worth this many hidden cells for each missing one.
HIDDEN_PER_MISSING = 0.4
# However many the channels, each has this many hidden, in this many pieces of the data.
LEAST_HIDDEN = 500
PIECES = 4
# No gap is longer than this share of the rows, so that there are several of each length.
LONGEST_SHARE = 1 / 16
# The share of the gaps that is in all channels at once follows that of the real ones, within these limits.
BLANK_SHARES = (0.2, 0.6)
#: The mixtures that are tried, as mixture × estimate: every one in quarters.
MIXTURES = np.array([shares for shares in product(range(5), repeat=3) if sum(shares) == 4]) / 4
# A gap says this much of the next class of length. What all channels show counts as this many of one's own.
NEXT_CLASS = 0.3
POOLED_GAPS = 15
# A smaller share is dropped, so that an exact estimate stays exact and a needless one costs nothing.
LEAST_SHARE = 0.12
# A class of length is tested by no fewer.
TESTED_GAPS = 5
COVERAGE = 0.95
# A sensor at rest is filled exactly in most gaps, but its stated error stays above this share of the model's.
LEAST_FACTOR = 0.05
# Hiding a slow sensor's reading doubles a gap. A random walk errs by this share of that in the real ones.
HALF_GAP = 0.5**0.5


def hidden_cells(stretches: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Choose observed cells to hide: runs of every length, and more of the lengths that real gaps have."""
    gaps = np.isnan(np.concatenate(stretches))
    rows, width = gaps.shape
    lengths = CLASS_RATIO ** np.arange(CLASSES)
    lengths = lengths[lengths <= max(LONGEST_SHARE * rows, 1)]
    real = np.bincount(np.minimum(length_class(Gaps(gaps).lengths), len(lengths) - 1), minlength=len(lengths))
    wanted = 1 / len(lengths) + real / max(real.sum(), 1)
    counts = HIDDEN_SHARE * rows * wanted / wanted.sum() / lengths
    in_row = np.count_nonzero(gaps, axis=1)
    blank_share = np.clip(in_row[2 * in_row > width].sum() / max(in_row.sum(), 1), *BLANK_SHARES)
    rng, hidden = np.random.default_rng(0), np.zeros(gaps.shape, bool)
    for length, count in zip(lengths, counts, strict=True):
        blank = round(blank_share * count)
        starts = rng.integers(rows - length + 1, size=(int(np.ceil(count)), width, 1))
        starts[:blank] = starts[:blank, :1]
        hidden[starts + np.arange(length), np.arange(width)[:, None]] = True
    hidden &= ~gaps
    # A channel keeps some of its readings, however few they are.
    hidden &= 2 * np.count_nonzero(hidden, axis=0) <= np.count_nonzero(~gaps, axis=0)
    return np.split(hidden, np.cumsum([len(stretch) for stretch in stretches])[:-1])


class Trial:
    """The estimates of the hidden cells of some stretches, beside their true values."""

    def __init__(self, group: Group, stretches: Sequence[np.ndarray], hidden: Sequence[np.ndarray]) -> None:
        self._group, self._found, self._cells, truths = group, [], [], []
        for stretch, mask in zip(stretches, hidden, strict=True):
            found = Estimates(group.models, np.where(mask, np.nan, stretch))
            cells = np.flatnonzero(mask.take(found.gaps.places))
            self._found.append(found)
            self._cells.append(cells)
            truths.append(stretch.take(found.gaps.places[cells]))
        self._truth = np.concatenate(truths)
        self._channels = self._each(lambda found: found.gaps.channels)
        self._lengths = lengths = self._each(lambda found: found.gaps.lengths)
        self._classes = length_class(lengths)
        # The errors within a gap are alike, so a long one counts for less than its cells.
        self._worth = 1 / np.sqrt(lengths)

    def _each(self, measure: Callable[[Estimates], np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [measure(found)[cells] for found, cells in zip(self._found, self._cells, strict=True)]
        )

    def shares(self) -> np.ndarray:
        """Return the mixtures with the least absolute error, for ``Group.shares``."""
        model, channels = self._group.models.plain, self._channels
        mixtures = MIXTURES if self._group.models.season else MIXTURES[MIXTURES[:, SEASONAL] == 0]
        truth = (self._truth - model.mean[channels]) / np.where(model.scale > 0, model.scale, np.inf)[
            channels
        ]
        errors = np.abs(mixtures @ (self._each(_side_by_side).T - truth))
        shape = self._group.shares.shape[:-1]
        kinds = np.ravel_multi_index((self._each(lambda found: found.kinds), self._classes, channels), shape)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(kinds, values, np.prod(shape)).reshape(shape).astype(float)

        losses = np.stack([total(row) for row in errors], axis=-1)
        # Each kind of gap has a say by its number of gaps, whatever the size of its errors.
        losses *= (total(self._worth) / np.maximum(losses.mean(axis=-1), np.finfo(float).tiny ** 0.5))[
            ..., None
        ]
        shares = _mixed(losses, mixtures)
        # Gaps longer than those tested are filled like the longest of them, but by a line only if that won.
        longest = np.flatnonzero(np.bincount(self._classes, self._worth) >= TESTED_GAPS).max(initial=0)
        beyond = shares[:, longest].copy()
        beyond[..., LINE] *= beyond[..., LINE] > 0.5
        shares[:, longest + 1 :] = (beyond / beyond.sum(axis=-1, keepdims=True))[:, None]
        return shares

    def usual_misfit(self) -> np.ndarray:
        total, count = np.sum([found.total_misfit() for found in self._found], axis=0)
        usual = self._group.usual_cells
        return (total + usual * self._group.usual_misfit) / (count + usual)

    def implied_errors(self, group: Group) -> np.ndarray:
        """Return for each hidden cell the least standard error whose 95% interval holds its true value."""
        return np.abs(self._each(group.values) - self._truth) / gaussian_size(COVERAGE)

    def least_errors(self, implied: np.ndarray) -> np.ndarray:
        """Return the least error of each slow sensor: hiding a reading says nothing of the rows between."""
        least = np.zeros(len(self._group.channels))
        for channel in np.setdiff1d(self._channels, self._channels[self._lengths == 1]):
            own = implied[self._channels == channel]
            least[channel] = HALF_GAP * np.quantile(own, COVERAGE, method="higher")
        return least

    def error_factors(self, group: Group, implied: np.ndarray) -> np.ndarray:
        """Return the factors that give this group's errors their coverage: a class's times a channel's."""
        stated = self._each(group.stated_errors)
        known = stated > 0
        ratios = implied[known] / stated[known]
        classes, channels, worth = self._classes[known], self._channels[known], self._worth[known]
        by_class, by_channel = np.ones(CLASSES), np.ones(len(group.channels))
        for _ in range(2):
            # A class that has few gaps, or none, takes after the next shorter one.
            factor = _quantile(ratios / by_channel[channels], worth, 1)
            for number in range(CLASSES):
                own = classes == number
                by_class[number] = factor = _quantile(
                    ratios[own] / by_channel[channels[own]], worth[own], factor
                )
            for number in range(len(by_channel)):
                own = channels == number
                by_channel[number] = _quantile(ratios[own] / by_class[classes[own]], worth[own], 1)
        return np.outer(by_class, by_channel)


def _mixed(losses: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
    """Return the shares, given each mixture's loss as kind × class × channel × mixture, in units of gaps."""
    apart = np.abs(np.arange(CLASSES)[:, None] - np.arange(CLASSES))
    losses = np.einsum("kj,ljcm->lkcm", NEXT_CLASS**apart, losses) + 1e-9

    def pooled(axes: int | tuple[int, int], prior: np.ndarray | float, gaps: float) -> np.ndarray:
        total = losses.sum(axis=axes, keepdims=True) + gaps * prior
        return total / total.mean(axis=-1, keepdims=True)

    # Where gaps are few, a channel leans on such gaps in all channels, and on its own of other lengths.
    others, own = pooled(2, pooled((0, 2), 1.0, 1), 1), pooled(1, 1.0, POOLED_GAPS)
    # The log-likelihood of Laplace errors of unknown size, less a gap for each share that is fitted.
    gaps = losses.mean(axis=-1, keepdims=True)
    losses = np.maximum(gaps - 2, 0) * np.log(losses / gaps + 1e-6) + POOLED_GAPS * (others + own) / 2
    # The mean mixture under that likelihood is steadier than the best one.
    shares = np.exp(losses.min(axis=-1, keepdims=True) - losses) @ mixtures
    shares[shares < LEAST_SHARE * shares.sum(axis=-1, keepdims=True)] = 0
    return shares / shares.sum(axis=-1, keepdims=True)


def _side_by_side(found: Estimates) -> np.ndarray:
    """Return cell × estimate, with the plain one in place of any that a cell lacks."""
    out = np.repeat(found.plain[:, None], 3, axis=1)
    np.copyto(out[:, LINE], found.line, where=found.gaps.anchored)
    if found.in_season.any():
        np.copyto(out[:, SEASONAL], found.seasonal, where=found.in_season)
    return out


def _quantile(ratios: np.ndarray, worth: np.ndarray, prior: float) -> float:
    """Return the ratio that the covered share stays under, drawn towards ``prior`` where gaps are few."""
    if not len(ratios):
        return prior
    place = int(COVERAGE * len(ratios))
    own = max(np.partition(ratios, place)[place], LEAST_FACTOR)
    return float(prior * (own / prior) ** (worth.sum() / (worth.sum() + POOLED_GAPS)))


def _pieces(stretches: Sequence[np.ndarray], cells: int, season: Season | None) -> list[np.ndarray]:
    """Return evenly spread pieces of the stretches, enough to hide about this many cells."""
    rows = int(max(cells / stretches[0].shape[1], LEAST_HIDDEN) / HIDDEN_SHARE)
    length = max(rows // PIECES, 2 * season.near * season.period if season else 0)
    spans = list(pairwise([0, *accumulate(map(len, stretches))]))
    whole = np.concatenate(stretches)
    return [whole[start:stop] for start, stop in spread(spans, max(rows, length), length)]


def _calibrated(group: Group, trial: Trial, tried: Group) -> Group:
    """Return the group with the errors that a trial of the same or of other models shows."""
    tried = replace(tried, shares=group.shares, usual_misfit=trial.usual_misfit())
    implied = trial.implied_errors(tried)
    factors, least = trial.error_factors(tried, implied), trial.least_errors(implied)
    return replace(group, usual_misfit=tried.usual_misfit, error_factors=factors, least_error=least)


def checked(
    group: Group, stretches: Sequence[np.ndarray], refit: Callable[[list[np.ndarray]], Models], errors: bool
) -> Group:
    """Return the group with the shares and, if ``errors``, the error factors that hidden cells show.

    ``refit`` fits models like the group's to other stretches.
    """
    model, season = group.models.plain, group.models.season
    readings = np.sum([np.count_nonzero(~np.isnan(stretch), axis=0) for stretch in stretches], axis=0)
    terms_per_reading = (len(group.channels) + model.lags) / np.where(model.scale > 0, readings, np.inf)
    if terms_per_reading.max() * ROWS_PER_TERM > 1:
        # With so few readings the models could know them by heart, so others are fitted without them.
        hidden = hidden_cells(stretches)
        rest = [np.where(mask, np.nan, stretch) for stretch, mask in zip(stretches, hidden, strict=True)]
        tried = replace(group, models=refit(rest))
        trial = Trial(tried, stretches, hidden)
        group = replace(group, shares=trial.shares())
    else:
        missing = sum(stretch.size for stretch in stretches) - readings.sum()
        cells = int(np.clip(HIDDEN_PER_MISSING * missing, CELLS_FOR_SHARES, CELLS_FOR_ERRORS))
        pieces = _pieces(stretches, cells, season)
        group = tried = replace(group, shares=Trial(group, pieces, hidden_cells(pieces)).shares())
        if errors:
            pieces = _pieces(stretches, CELLS_FOR_ERRORS, season)
            trial = Trial(group, pieces, hidden_cells(pieces))
    if not errors:
        return group
    group = _calibrated(group, trial, tried)
    # A model errs less on the readings that it was fitted to, by about this share.
    return replace(group, error_factors=group.error_factors * (1 + np.minimum(terms_per_reading, 1)))
