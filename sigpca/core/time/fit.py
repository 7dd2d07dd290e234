"""Fit the model of time to stretches with gaps, by stochastic EM (Celeux and Diebolt 1985)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...base.threads import single_blas
from .conditional import Conditional
from .line import Gaps
from .model import TimeModel
from .products import Products, whole_windows
from .regression import damped, maximise
from .sample import Sample
from .season import Season
from .start import first_guess

# The cells of the past that a row is regressed on: the cost of a gap grows with the square of this.
PAST_CELLS = 96
# Fills ring after a jump for as many rows as there are lags, so they use fewer. With a season to carry the
# longer course, fewer still fill loads and weather as well.
PAST_CELLS_TO_FILL = 64
PAST_CELLS_IN_SEASON = 48
# Two lags follow a slope, however many the channels. More than 32 gained nothing on lone sensors.
LAGS = (2, 32)
# A regression needs about this many rows for each of its terms.
ROWS_PER_TERM = 10
# The first guess is wrong in the gaps, and each round leaves the share of that which the gaps hide.
# Rounds go on until this much is left ...
SETTLED = 0.015
# ... and for as long as the prediction errors' variance falls by more than this share, up to a limit.
FALLING = 0.15
MOST_ROUNDS = 24
# Each step of EM is made this much longer, which converges for anything under 2 (Salakhutdinov and
# Roweis 2003). It also magnifies the draws' noise, so it is kept for fits with rows to spare.
OVERRELAXATION = 1.8


def _most_lags(sample: Sample, given: int | None, cells: int) -> int:
    lengths = np.array([len(z) for z in sample.stretches])
    wanted = np.clip(cells // sample.width, *LAGS) if given is None else given
    return int(min(wanted, lengths.sum() // ROWS_PER_TERM, lengths @ lengths // lengths.sum() // 2))


def _volume(model: TimeModel) -> float:
    return float(np.linalg.slogdet(model.innovation)[1]) / len(model.mean)


def _robustly(stretches: Sequence[np.ndarray], lags: int) -> TimeModel:
    """Fit to the windows that have no gap, then again with the weights that each fit gives."""
    model = maximise(Products.of(stretches, lags, None), 1)
    for _ in range(MOST_ROUNDS):
        before, model = model, maximise(Products.of(stretches, lags, model), 1)
        if _volume(before) - _volume(model) < FALLING:
            break
    return model


class _Stretch:
    """A stretch with gaps, and the present estimate of its seasonal part."""

    def __init__(self, z: np.ndarray, season: Season | None) -> None:
        self.z, self.season, self.seasonal = z, season, np.zeros(())
        self.gaps = Gaps(np.isnan(z))
        if season:
            self.seasonal = season.start(z, self.gaps)
        #: The stretch less its seasonal part, with the gaps drawn from the last model.
        self.drawn = z - self.seasonal

    def draw(self, model: TimeModel, rng: np.random.Generator) -> None:
        conditional = Conditional(model.precision, self.gaps.mask)
        centred = self.z - model.mean
        if self.season:
            filled = conditional.complete(centred - self.seasonal) + self.seasonal + model.mean
            self.seasonal = self.season.regression(filled)(filled)
        self.drawn = conditional.complete(centred - self.seasonal, rng) + model.mean

    def drop_season(self, anew: np.ndarray) -> None:
        """Go on with no seasonal part, from the last draws but for those of the channels ``anew``."""
        self.drawn = np.where(anew, self.z, self.drawn + self.seasonal)
        self.season, self.seasonal = None, np.zeros(())


def _stochastic_em(stretches: list[_Stretch], lags: int, seen: float, left: float) -> TimeModel:
    """Return the model after enough rounds, given the share of the cells that is ``left`` to be set right."""
    rng = np.random.default_rng(0)
    guess = first_guess([s.drawn for s in stretches], rng)
    products = Products.of(guess, lags, None)
    model = maximise(products, seen)
    # Products are of pairs of cells, of which this share is observed.
    step = OVERRELAXATION if products.count * seen > ROWS_PER_TERM * len(products.matrix) else 1
    for _ in range(MOST_ROUNDS):
        for stretch in stretches:
            stretch.draw(model, rng)
        left *= (1 - seen**2) ** step
        stride = step if left > SETTLED and seen**2 * step < 1 else 1
        products = products.towards(Products.of([s.drawn for s in stretches], lags, model), stride)
        before, model = model, maximise(products, seen)
        if left <= SETTLED and _volume(before) - _volume(model) < FALLING:
            break
    return model


def fit_time_model(stretches: Sequence[np.ndarray], most_lags: int | None = None) -> TimeModel:
    """Fit a vector autoregression to unbroken stretches of evenly spaced rows, with NaN for gaps.

    The data chooses the number of lags, up to ``most_lags`` or a limit that falls with the channels.
    """
    with single_blas():
        return fit_sample(Sample.of(stretches), most_lags, PAST_CELLS)


def fit_sample(sample: Sample, most_lags: int | None = None, cells: int = PAST_CELLS_TO_FILL) -> TimeModel:
    """Return the model of a sample, with no season, and by default at most ``cells`` in a row's past."""
    if not sample.width:
        return sample.flat_model()
    lags = _most_lags(sample, most_lags, cells)
    if _mostly_whole(sample.stretches, lags):
        return _finished(_robustly(sample.stretches, lags), sample)
    stretches = [_Stretch(z, None) for z in sample.stretches]
    return _finished(_stochastic_em(stretches, lags, sample.seen, 1 - sample.seen), sample)


def fit_with_season(sample: Sample, season: Season) -> tuple[TimeModel, TimeModel]:
    """Return the model of a sample, and that of what its seasonal part leaves."""
    if not sample.width:
        return sample.flat_model(), sample.flat_model()
    lags = _most_lags(sample, None, PAST_CELLS_IN_SEASON)
    stretches = [_Stretch(z, season) for z in sample.stretches if season.fits(len(z))]
    if _mostly_whole([stretch.z for stretch in stretches], lags):
        return fit_sample(sample), _finished(_robustly([s.drawn for s in stretches], lags), sample)
    adjusted = _stochastic_em(stretches, lags, sample.seen, 1 - sample.seen)
    # These draws start the plain model close to its end. But a channel that is read far less than the
    # rest shows little of its own season, and is better guessed anew from them.
    missing = np.sum([np.bincount(s.gaps.channels, minlength=sample.width) for s in stretches], axis=0)
    for stretch in stretches:
        stretch.drop_season(anew=missing > 2 * np.median(missing))
    return _finished(_stochastic_em(stretches, lags, sample.seen, 0), sample), _finished(adjusted, sample)


def _finished(model: TimeModel, sample: Sample) -> TimeModel:
    return sample.restored(replace(model, coefficients=damped(model.coefficients)))


def _mostly_whole(stretches: Sequence[np.ndarray], lags: int) -> bool:
    """Tell whether most windows have no gap. They then serve alone, and no gap need be drawn."""
    whole = sum(int(whole_windows(z, lags).sum()) for z in stretches)
    return 2 * whole >= sum(map(len, stretches))
