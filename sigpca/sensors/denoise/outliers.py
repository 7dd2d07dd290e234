"""Spikes, as additive outliers in the model of time (Chang, Tiao and Chen, 1988).

A cell is suspect if it lies far from its mean given all other cells. Suspects are blanked and filled
together, since one outlier makes its neighbours look wrong too. Those that then differ from their fill are
spikes, provided that they are brief, that blanking them leaves nothing odd nearby, and that other sensors
are calm.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.spread import gaussian_size
from ...core.stft import mirrored
from ...core.time import TimeModel
from .rows import CACHED_VALUES, nearby


def fill_near(model: TimeModel, values: np.ndarray, cells: np.ndarray) -> None:
    """Replace these cells, in place, by their mean given all others. Only the rows near them are read."""
    rows = np.flatnonzero(nearby(np.asarray(cells.any(axis=1)), model.lags))
    if len(rows):
        values[rows] = model.fill(np.where(cells[rows], np.nan, values[rows]))


def residuals(model: TimeModel, values: np.ndarray) -> np.ndarray:
    """Return how many standard deviations each cell lies from its mean given all others."""
    errors, spreads = model.leave_one_out(values)
    return np.abs(errors) / np.where(spreads > 0, spreads, np.inf)


def predicted(model: TimeModel, rows: np.ndarray) -> np.ndarray:
    """Return the model's prediction of each row but the first ``lags``, from the rows before it."""
    z = model.standardise(rows)
    total = np.zeros((len(z) - model.lags, z.shape[1]))
    for lag, matrix in enumerate(model.coefficients, 1):
        total += z[model.lags - lag : len(z) - lag] @ matrix
    return total * model.scale + model.mean


def _jumps(model: TimeModel, values: np.ndarray) -> np.ndarray:
    """Return how many standard deviations each cell lies from what the rows before it predict."""
    spreads = np.where(model.scale > 0, model.scale, np.inf) * np.sqrt(model.innovation.diagonal())
    return np.abs(values - predicted(model, mirrored(values, -model.lags, len(values)))) / spreads


def _runs(rows: np.ndarray, columns: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Number the runs of adjacent cells of one sign, given the cells column by column."""
    return np.cumsum(np.r_[False, (np.diff(rows) > 1) | (np.diff(columns) > 0) | (np.diff(signs) != 0)])


@dataclass(frozen=True, eq=False)
class OutlierTest:
    """Finds the spikes among the channels of one model of time."""

    model: TimeModel
    #: Per channel, the standard deviations from which a cell is suspect. Infinite if none ever is.
    limits: np.ndarray
    #: What this many sensors see in one row is an event, and is kept.
    several: int
    #: The most rows in a spike; 0 where rows have no order, and each is judged alone.
    longest: int
    #: Beside an outlier, what is over this many standard deviations is no chance, ...
    notable: float = 5.0
    #: ... and what is over this share of the outlier's size is no echo of it.
    comparable: float = 0.25
    #: Outliers hide lesser ones nearby, so the search is repeated up to this many times.
    rounds: int = 4
    #: A row next to an outlier belongs to it from this many standard deviations: by chance, once in 700.
    flank: float = 3.0

    @property
    def _zone(self) -> int:
        """The rows on each side of a suspect in which others may be."""
        return self.model.lags + 2 * self.longest

    @property
    def margin(self) -> int:
        """The rows that ``find`` needs on each side."""
        return (self.rounds + 2) * (self._zone + self.model.lags)

    @cached_property
    def _screen(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights and offsets that turn a window of rows into its middle's residuals over the limits."""
        band, model = self.model.precision.band, self.model
        weights = band / (np.sqrt(band[model.lags].diagonal()) * self.limits)[:, None]
        weights = weights.transpose(0, 2, 1) / np.where(model.scale > 0, model.scale, np.inf)[:, None]
        offsets = model.mean @ weights.sum(axis=0)
        return weights.reshape(-1, len(offsets)).astype(np.float32), offsets.astype(np.float32)

    @np.errstate(over="ignore", invalid="ignore")
    def _ratios(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the residuals over their limits, in float32, and the flat places of those that reach 1."""
        (weights, offsets), lags, width = self._screen, self.model.lags, values.shape[1]
        size, ratios, places = 2 * lags + 1, np.zeros(values.shape, np.float32), [np.zeros(0, int)]
        step = size * max(CACHED_VALUES // width, 64)
        for start in range(0, len(values), step):
            part = ratios[start : start + step]
            piece = np.ascontiguousarray(mirrored(values, start - lags, start + len(part) + lags), np.float32)
            # Windows that do not overlap are the rows of one matrix, with no copy.
            for phase in range(size):
                count = len(part[phase::size])
                windows = piece[phase : phase + count * size].reshape(count, size * width)
                np.subtract(windows @ weights, offsets, out=part[phase::size])
            if not np.abs(part, out=part).max() < 0.99:
                places.append(start * width + np.flatnonzero(~(part < 0.99)))
        return ratios, np.concatenate(places)

    @np.errstate(over="ignore")
    def _suspect_rows(self, values: np.ndarray) -> np.ndarray:
        """Mark the rows that are worth the full test: those with an outlier that is no part of a burst."""
        ratios, places = self._ratios(values)
        rows, columns = np.divmod(places, values.shape[1])
        if self.longest and len(rows):
            # In a burst, a cell does not stand out from the channel's own residuals around it.
            away = self.model.lags + np.arange(1, 3 * self.longest)
            beside = rows[:, None] + np.r_[-away, away]
            inside = (beside >= 0) & (beside < len(values))
            around = np.where(inside, ratios[beside * inside, columns[:, None]], 0)
            usual = np.sort(around)[:, -len(away) // 2 - 1] / gaussian_size(0.75)
            rows = rows[~(ratios[rows, columns] < self.notable * usual)]
        suspect = np.zeros(len(values), bool)
        suspect[rows] = True
        return suspect

    def _around(self, suspect: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that bear on the suspect ones, and which of those may hold a spike."""
        zone = nearby(suspect, self._zone)
        rows = np.flatnonzero(nearby(zone, self.model.lags))
        return rows, zone[rows, None]

    def _suspects(self, values: np.ndarray, holes: np.ndarray, zone: np.ndarray) -> np.ndarray:
        """Mark the worst cells and their neighbours in time, fill them in, and look again."""
        blank, work = np.zeros_like(holes), values.copy()
        rows, inside = np.arange(len(values)), zone
        for search in range(self.rounds):
            sizes = residuals(self.model, work[rows]) * inside
            if not search:
                # Two spikes can frame a third sensor, so those that are plain from their own past go first.
                plain = (sizes > self.limits) & (_jumps(self.model, work) > self.limits)
                sizes *= plain | ~nearby(plain.any(axis=1, keepdims=True), self.model.lags)
            worst = nearby(sizes.max(axis=1, keepdims=True), self.model.lags)
            if not self.longest:
                # If a row's oddest cell is no spike, the others only echo it.
                sizes *= ((sizes == worst) & (sizes > self.limits)).any(axis=1, keepdims=True)
            new = np.zeros_like(holes)
            new[rows] = (sizes > self.limits) & (sizes > 2 * self.comparable * worst)
            if not new.any():
                break
            blank |= nearby(new, min(self.longest, 1)) & zone
            rows, inside = self._around(np.asarray(new.any(axis=1)))
            inside, part = inside & zone[rows], work[rows]
            fill_near(self.model, part, (blank | holes)[rows] & inside)
            work[rows] = part
        return blank & ~holes

    def _confirmed(self, values: np.ndarray, holes: np.ndarray, zone: np.ndarray) -> np.ndarray:
        suspects = self._suspects(values, holes, zone)
        if not suspects.any():
            return suspects
        work, errors = self.model.fill_with_error(np.where(suspects | holes, np.nan, values))
        sizes = np.abs(values - work) / np.where(suspects & (errors > 0), errors, np.inf)
        spikes = sizes > self.limits
        # A sensor is a witness if it has an outlier too, or jumps from what the rows before predict.
        seen = np.maximum(sizes, _jumps(self.model, work))
        columns, rows = np.nonzero(spikes.T)
        least = np.maximum(self.comparable * sizes[rows, columns], self.notable)
        kept = (seen[rows] > least[:, None]).sum(axis=1) >= self.several
        left = residuals(self.model, np.where(spikes | holes, work, values)) * zone
        if not self.longest:
            # A row that is still odd once mended is one of a kind that the model has not seen.
            kept |= left[rows].max(axis=1) > least
        elif len(rows):
            # Bridging a step or a ramp leaves its ends standing out.
            kept |= nearby(left, self.longest)[rows, columns] > least
            # A pulse is as long as all its rows, though those on its flanks are no outliers.
            across, down = np.nonzero((spikes | (sizes > self.flank)).T)
            run = _runs(down, across, np.sign(values[down, across] - work[down, across]))
            long, run = np.bincount(run) > self.longest, run[spikes[down, across]]
            kept = ((np.bincount(run, kept, len(long)) > 0) | long)[run]
        spikes[rows[kept], columns[kept]] = False
        return spikes

    def find(self, values: np.ndarray, holes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and columns of the spikes, in a stretch whose ``holes`` have been filled."""
        if np.isinf(self.limits).all() or len(values) <= 2 * self.longest:
            return np.empty(0, int), np.empty(0, int)
        rows, zone = self._around(self._suspect_rows(values))
        if not len(rows):
            return rows, rows
        part = values[rows].astype(np.float64)
        gaps = np.zeros(part.shape, bool) if holes is None else holes[rows] & zone
        places, columns = np.nonzero(self._confirmed(part, gaps, zone))
        return rows[places], columns
