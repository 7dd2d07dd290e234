"""Decompose a recording with gaps: fill them from a fitted Gaussian, and add back what that loses."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from ..base.errors import InputError, counted
from ..base.spans import runs
from ..core.gaps.completion import ROWS_PER_CHANNEL, fit_gaussian
from ..core.gaps.gaussian import DENSE_CHANNELS, LEAST_NOISE, Gaussian, group_gaps
from ..core.moments import Moments
from ..io.matching import Channels
from ..recording import Recording, Window
from ..recording.census import channel_means, take_census
from ..recording.source import Columns, as_slice
from ..recording.subsample import MEDIUM, SMALL, subsample_rows
from .measure import Tall, check_size, measure
from .measured import Measured
from .result import Decomposition
from .sample import Fitted
from .solve import Request, solve
from .stretches import equal_parts, measure_stretches

# The Gaussian is fitted to stretches of this many rows.
SAMPLE_ROWS = 256


def gap_sample(recording: Recording, columns: np.ndarray) -> list[np.ndarray]:
    """Return the stretches of rows that a model of the gaps is fitted to."""
    width = len(columns)
    # Enough for a whole covariance, unless channels are so many that a factor model will be fitted.
    least = min(2 * ROWS_PER_CHANNEL * width, subsample_rows(width, MEDIUM, SAMPLE_ROWS // 2))
    length = min(SAMPLE_ROWS, subsample_rows(width, SMALL, least) // 16)
    return [block for _, block in recording.excerpts(columns, length, SMALL, least)]


def with_all_means(model: Gaussian, recording: Recording, columns: np.ndarray) -> Gaussian:
    """Give the channels that the sample never saw their mean over the whole recording."""
    unseen = np.isnan(model.mean)
    if not unseen.any():
        return model
    return replace(model, mean=np.where(unseen, channel_means(recording, columns), model.mean))


def _fit(recording: Recording, columns: np.ndarray) -> Gaussian:
    return with_all_means(fit_gaussian(np.concatenate(gap_sample(recording, columns))), recording, columns)


def _fill(model: Gaussian, block: np.ndarray, window: Window, out: np.ndarray) -> None:
    out[...] = model.fill(block)


def _doubt(model: Gaussian, gaps: np.ndarray) -> np.ndarray:
    """Return the summed covariance of the errors of filling these cells, in the model's units."""
    if model.factors.shape[1] < gaps.shape[1] and gaps.shape[1] > DENSE_CHANNELS // 4:
        # With many channels and few factors, nearly all that is lost is each cell's own noise.
        return np.diag(gaps.sum(axis=0) / model.white.diagonal)
    return model.white.doubt(group_gaps(gaps))


def _expected_moments(
    model: Gaussian, columns: Columns, unit: np.ndarray | float, block: np.ndarray
) -> Moments:
    moments, weights = Moments.of(model.fill(block[:, columns]) / unit), model.unit / unit
    lost = _doubt(model, np.isnan(block[:, columns])) * weights * weights[:, None]
    return replace(moments, cross=moments.cross + lost)


class _Survey:
    """One pass over the gaps: the rows that hold nothing, and the variance that filling the rest loses."""

    def __init__(self, recording: Recording, columns: np.ndarray, model: Gaussian, doubt: bool) -> None:
        work = partial(self._block, as_slice(columns), model if doubt else None)
        self.gaps, self.doubt, self.empty = recording.reduce(work, lambda a, b: tuple(map(add, a, b)))

    @staticmethod
    def _block(columns: Columns, model: Gaussian | None, block: np.ndarray) -> tuple:
        gaps = np.isnan(block[:, columns])
        empty = gaps.all(axis=1)
        gaps = gaps[~empty]
        doubt = np.zeros(()) if model is None else _doubt(model, gaps)
        return gaps.sum(axis=0), doubt, [(len(block), runs(empty))]

    def completed(self, recording: Recording, columns: np.ndarray, model: Gaussian) -> Recording:
        # Blocks come in order and never straddle a bad span, so their lengths say where each one starts.
        spans, good = list(recording.bad_spans), iter(recording.good_spans)
        row = stop = 0
        for length, found in self.empty:
            if row == stop:
                row, stop = next(good)
            spans += [(row + low, row + high) for low, high in found]
            row += length
        whole = recording.transform(partial(_fill, model), columns).replace(bad_spans=tuple(sorted(spans)))
        if whole.n_good < 2:
            raise InputError("Fewer than two samples hold any value (the rest are NaN). A fit needs two.")
        return whole


def completed(recording: Recording, columns: np.ndarray) -> Recording:
    """Return the recording with the gaps of these columns filled on demand, and empty rows as bad spans."""
    take_census(recording, columns)
    model = _fit(recording, columns)
    return _Survey(recording, columns, model, doubt=False).completed(recording, columns, model)


class _Expected(Tall):
    """Filled rows, plus the covariance of the filling's errors: without it, variances come out too small."""

    lost: np.ndarray

    def __init__(
        self, given: Recording, whole: Recording, center: bool, survey: _Survey, model: Gaussian
    ) -> None:
        super().__init__(whole, given.picks, center)
        self.given, self.model, self.gaps = given, model, survey.gaps
        weights = model.unit / self.unit
        self.lost = survey.doubt * weights * weights[:, None]
        self.products = self.products + self.lost
        self.norms = np.sqrt(self.products.diagonal()) * self.unit

    def blocks(self, count: int) -> list[Moments]:
        work = partial(_expected_moments, self.model, as_slice(self.columns), self.unit)
        return measure_stretches(self.given, work, equal_parts(self.recording.good_spans, count))

    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        weighted = axes * (self.unit / divisor)[live][:, None]
        return super().along(live, divisor, axes) + weighted.T @ self.lost[live][:, live] @ weighted


def solve_filled(recording: Recording, request: Request, model: Gaussian) -> tuple[Decomposition, int, int]:
    """Decompose with gaps filled from the model. Also return how many cells that took, and the empty rows."""
    columns = recording.picks
    # A model with no noise to speak of fills exactly, and its floor must not pass for variance.
    noisy = (model.unexplained > 30 * np.sqrt(LEAST_NOISE) * model.size).any()
    doubt = bool(noisy) and recording.n_good >= len(columns)
    survey = _Survey(recording, columns, model, doubt)
    whole = survey.completed(recording, columns, model)
    data: Measured
    if doubt and whole.n_good >= len(columns):
        data = _Expected(recording, whole, request.center, survey, model)
    else:
        data = measure(whole, columns, request.center)
    result = solve(data, Channels.of(recording, columns), request, recording.unused)
    return result, int(survey.gaps.sum()), recording.n_good - whole.n_good


def gap_notes(cells: int, rows: int, total: int) -> tuple[str, ...]:
    notes = []
    if cells:
        notes.append(
            f"Gaps: {counted(cells, 'cell')} ({cells / total:.1%}), each estimated from the rest of its row."
        )
    if rows:
        notes.append(f"Left out of the fit: {counted(rows, 'row')} with nothing observed.")
    return tuple(notes)


def decompose_with_gaps(recording: Recording, request: Request) -> Decomposition:
    """Decompose a recording that has NaN, but no inf and no channel of nothing else."""
    columns = recording.picks
    check_size(recording.n_good, len(columns))
    result, cells, rows = solve_filled(recording, request, _fit(recording, columns))
    notes = gap_notes(cells, rows, result.n_samples * len(columns))
    return replace(result, notes=result.notes + notes, _fitted=Fitted.of(recording))
