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

from ...core.time import TimeModel

# The rows are screened in pieces of this many values, which stay in the cache.
CACHED_VALUES = 2**16


def nearby(values: np.ndarray, reach: int, extreme: np.ufunc = np.maximum) -> np.ndarray:
    """Return the greatest value, or another ``extreme``, within ``reach`` rows of each."""
    out = np.concatenate([values[:1]] * reach + [values] + [values[-1:]] * reach)
    size = 1
    while size <= 2 * reach:
        step = min(size, 2 * reach + 1 - size)
        out, size = extreme(out[:-step], out[step:]), size + step
    return out


def fill_near(model: TimeModel, values: np.ndarray, cells: np.ndarray) -> None:
    """Replace these cells, in place, by their mean given all others. Only the rows near them are read."""
    rows = np.flatnonzero(nearby(np.asarray(cells.any(axis=1)), model.lags))
    if len(rows):
        values[rows] = model.fill(np.where(cells[rows], np.nan, values[rows]))


def residuals(model: TimeModel, values: np.ndarray) -> np.ndarray:
    """Return how many standard deviations each cell lies from its mean given all others."""
    errors, spreads = model.leave_one_out(values)
    return np.abs(errors) / np.where(spreads > 0, spreads, np.inf)


def _jumps(model: TimeModel, values: np.ndarray) -> np.ndarray:
    """Return how many standard deviations each cell lies from what the rows before it predict."""
    errors, spreads, _ = model.innovations(values)
    return np.abs(errors) / np.where(spreads > 0, spreads, np.inf)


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

    @property
    def _zone(self) -> int:
        """The rows on each side of a suspect in which others may be."""
        return self.model.lags + 2 * self.longest

    @property
    def margin(self) -> int:
        """The rows that ``find`` needs on each side."""
        return (self.rounds + 2) * (self._zone + self.model.lags)

    @cached_property
    def _screen(self) -> np.ndarray:
        """The precision's band, scaled to give residuals over the limits."""
        band, lags = self.model.precision.band, self.model.lags
        weights = band / (np.sqrt(band[lags].diagonal()) * self.limits)[:, None]
        return np.ascontiguousarray(weights.transpose(0, 2, 1), np.float32)

    @np.errstate(over="ignore", invalid="ignore")
    def _suspect_rows(self, values: np.ndarray) -> np.ndarray:
        """Mark the rows with a residual near its limit, in single precision, and the rows at the ends."""
        lags, step = self.model.lags, max(CACHED_VALUES // values.shape[1], 256)
        suspect = np.ones(len(values), bool)
        inverse = 1 / np.where(self.model.scale > 0, self.model.scale, np.inf)
        for start in range(0, len(values) - 2 * lags, step):
            z = (values[start : start + step + 2 * lags] - self.model.mean).astype(np.float32)
            z *= inverse.astype(np.float32)
            count = len(z) - 2 * lags
            ratios = z[:count] @ self._screen[0]
            for lag, weights in enumerate(self._screen[1:], 1):
                ratios += z[lag : lag + count] @ weights
            suspect[start + lags :][:count] = False
            suspect[start + lags + np.flatnonzero(~(np.abs(ratios, out=ratios) < 0.99)) // z.shape[1]] = True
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
        if self.longest and len(rows):
            # Bridging a step or a ramp leaves its ends standing out.
            left = nearby(residuals(self.model, np.where(spikes | holes, work, values)) * zone, self.longest)
            kept |= left[rows, columns] > least
            run = _runs(rows, columns, np.sign(values[rows, columns] - work[rows, columns]))
            kept = ((np.bincount(run, kept) > 0) | (np.bincount(run) > self.longest))[run]
        spikes[rows[kept], columns[kept]] = False
        return spikes

    def find(self, values: np.ndarray, holes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and columns of the spikes, in a stretch whose ``holes`` have been filled."""
        if np.isinf(self.limits).all() or len(values) <= 2 * self.longest:
            return np.empty(0, int), np.empty(0, int)
        rows, zone = self._around(self._suspect_rows(values))
        if not len(rows):
            return rows, rows
        part = values[rows]
        gaps = np.zeros(part.shape, bool) if holes is None else holes[rows] & zone
        places, columns = np.nonzero(self._confirmed(part, gaps, zone))
        return rows[places], columns
