"""Prediction errors that are not steady: they change over the period, and a few are huge.

A load is calm at night and restless at noon, so the covariance of the whitened errors is measured at each
phase, in the periods around, and shrunk as far as its scatter asks (Ledoit and Wolf 2004). A row that ends
in a jump gets less weight, or the gaps near it would bend to explain it. The gaps' mean under these weights
is near their mean under steady noise. So a few steps of conjugate gradients reach it, with the steady factor
as the preconditioner.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .conditional import Conditional
from .precision import Precision
from .season import Season, running_sum


class _Phases:
    """Sorts rows by their cell: their run of periods, and their part of a period."""

    def __init__(self, cells: np.ndarray, shape: tuple[int, int]) -> None:
        counts, order = np.bincount(cells), np.argsort(cells, kind="stable")
        self._shape, self._places = (*shape, counts.max()), cells * counts.max()
        self._places[order] += np.arange(len(cells)) - np.repeat(np.cumsum(counts) - counts, counts)

    def fold(self, values: np.ndarray) -> np.ndarray:
        """Return run × part × row × channel, with zeros where there is no row."""
        out = np.zeros((np.prod(self._shape), values.shape[1]))
        out[self._places] = values
        return out.reshape(*self._shape, -1)

    def unfold(self, folded: np.ndarray) -> np.ndarray:
        return folded.reshape(-1, folded.shape[-1]).take(self._places, axis=0)


def _with_neighbours(sums: np.ndarray) -> np.ndarray:
    out = sums.copy()
    out[1:] += sums[:-1]
    out[:-1] += sums[1:]
    return out


def _covariances(errors: np.ndarray, least_shrinkage: float) -> np.ndarray:
    """Return run × part × channel × channel, given folded errors whose mean square is 1."""
    width = errors.shape[-1]
    squares = np.einsum("...i,...i", errors, errors)
    count = np.maximum(_with_neighbours(np.count_nonzero(squares, axis=-1)), 1)
    covariances = _with_neighbours(errors.swapaxes(-1, -2) @ errors) / count[..., None, None]
    size = np.einsum("...ij,...ij", covariances, covariances)
    variance = np.einsum("...ii", covariances) / width
    # How far each is from a multiple of the identity, and how far chance alone would put it.
    distance = size - width * variance**2
    chance = (_with_neighbours((squares**2).sum(axis=-1)) / count - size) / count
    kept = np.maximum(1 - chance / np.maximum(distance, 1e-12), 0) * (distance > 1e-12)
    covariances *= kept[..., None, None]
    covariances += ((1 - kept) * variance)[..., None, None] * np.eye(width)
    return (1 - least_shrinkage) * covariances + least_shrinkage * np.eye(width)


@dataclass(frozen=True)
class Noise:
    """How the prediction errors of a stretch are weighed. The defaults suit loads, weather and offices."""

    #: A row whose errors have over this many times their variance gets less weight, as under Student's t.
    outlying: float = 4.0
    #: The covariance is measured in up to this many parts of a period ...
    parts: int = 24
    #: ... if each has this many rows for each channel. With fewer, it gained nothing.
    rows_per_channel: int = 5
    #: It keeps at least this share of the steady covariance.
    least_shrinkage: float = 0.3
    #: The steps of conjugate gradients. More gained under 0.3%.
    steps: int = 3

    def _by_phase(
        self, z: np.ndarray, precision: Precision, season: Season | None, wanted: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Return what multiplies the ``wanted`` errors of z by the inverse covariance at their phases."""
        if season is None or not season.fits(len(z) - precision.lags):
            return np.asarray
        length = -(-season.period // self.parts)
        # A covariance is measured on a run of periods and its two neighbours.
        if 3 * season.near * length < self.rows_per_channel * z.shape[1]:
            return np.asarray
        errors = precision.whiten(z)
        if not (size := np.sqrt(np.vdot(errors, errors) / errors.size)):
            return np.asarray
        number, phase = np.divmod(np.arange(len(errors)), season.period)
        shape = number[-1] // season.near + 1, -(-season.period // length)
        cells = number // season.near * shape[1] + phase // length
        covariances = _covariances(_Phases(cells, shape).fold(errors / size), self.least_shrinkage)
        phases, weights = _Phases(cells[wanted], shape), np.linalg.inv(covariances)
        return lambda others: phases.unfold(phases.fold(others) @ weights)

    def refill(self, z: np.ndarray, conditional: Conditional, season: Season | None) -> np.ndarray:
        """Return a stretch that ``conditional`` completed, with its gaps at their mean under this noise."""
        precision, lags = conditional.precision, conditional.precision.lags
        if len(z) <= lags or not len(conditional.places):
            return z
        # Only the rows near gaps are worked on, end to end. No window across one of their joins has a gap.
        rows, channels = np.divmod(conditional.places, z.shape[1])
        near = running_sum(np.bincount(rows, minlength=len(z)) > 0, lags) > 0.5
        kept, places = np.flatnonzero(near), (np.cumsum(near) - 1)[rows] * z.shape[1] + channels
        by_phase = self._by_phase(z, precision, season, kept[lags:] - lags)
        errors = precision.whiten(z[kept])
        weighted = by_phase(errors)
        sizes = np.einsum("ij,ij->i", errors, weighted) / z.shape[1]
        by_row = self.outlying / np.maximum(sizes, self.outlying)[:, None]
        # What the weights add to the errors of z and, from then on, to those of each direction.
        added = weighted * by_row - errors
        out, direction, step, before = z.copy(), np.zeros((len(kept), z.shape[1])), 1.0, np.inf
        # The steady Q times the direction follows from the residuals, so it is never multiplied out.
        residual = along = steady_pull = np.zeros(len(places))
        for _ in range(self.steps):
            residual = residual - step * (steady_pull + precision.pull(added).take(places))
            if not residual.any():
                break
            solved = conditional.solve(residual)
            now = residual @ solved
            along, steady_pull = solved + now / before * along, residual + now / before * steady_pull
            direction.ravel()[places] = along
            errors = precision.whiten(direction)
            added = by_phase(errors) * by_row - errors
            if not (curvature := along @ steady_pull + np.vdot(errors, added)) > 0:
                break
            step, before = now / curvature, now
            out.ravel()[conditional.places] += step * along
        return out
