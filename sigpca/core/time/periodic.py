"""Prediction errors whose covariance changes over the period, as a load's does from night to noon.

The covariance of the whitened errors is measured at each phase, in the periods around, and shrunk as far as
its scatter asks (Ledoit and Wolf 2004). The gaps' mean under those covariances is near their mean under the
steady one. So a few steps of conjugate gradients reach it, with the steady factor as the preconditioner.
"""

import numpy as np

from .conditional import Conditional
from .season import Season


class _Phases:
    """Sorts the rows of a stretch into cells: a run of periods × a part of the period."""

    def __init__(self, season: Season, rows: int) -> None:
        number, phase = np.divmod(np.arange(rows), season.period)
        run, within = np.divmod(number, season.near)
        length = -(-season.period // season.phases)
        part, offset = np.divmod(phase, length)
        self._shape = run[-1] + 1, part.max() + 1, season.near * length
        self._places = np.ravel_multi_index((run, part, within * length + offset), self._shape)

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


def by_phase(z: np.ndarray, conditional: Conditional, season: Season) -> np.ndarray:
    """Return a stretch that ``conditional`` completed, with its gaps at their mean under periodic noise."""
    precision, places = conditional.precision, conditional.places
    # A covariance is measured on a run of periods and its two neighbours.
    rows = 3 * season.near * -(-season.period // season.phases)
    if len(z) <= precision.lags or rows < season.rows_per_channel * z.shape[1]:
        return z
    errors = precision.whiten(z)
    if not (size := np.sqrt(np.mean(errors**2))):
        return z
    phases = _Phases(season, len(errors))
    errors = phases.fold(errors)
    weights = np.linalg.inv(_covariances(errors / size, season.least_shrinkage)) - np.eye(z.shape[1])

    def added_pull(folded: np.ndarray) -> np.ndarray:
        """Return what the weights add to Q z in the gaps, given the errors of z."""
        return precision.pull(phases.unfold(folded @ weights)).take(places)

    out, direction = z.copy(), np.zeros(z.shape)
    residual, before = -added_pull(errors), np.inf
    # The steady Q times the direction follows from the residuals, so it is never multiplied out.
    along = steady_pull = np.zeros(len(places))
    for _ in range(season.steps):
        solved = conditional.solve(residual)
        if not (now := residual @ solved) > 0:
            break
        along, steady_pull = solved + now / before * along, residual + now / before * steady_pull
        direction.ravel()[places] = along
        pull = steady_pull + added_pull(phases.fold(precision.whiten(direction)))
        step = now / (along @ pull)
        out.ravel()[places] += step * along
        residual, before = residual - step * pull, now
    return out
