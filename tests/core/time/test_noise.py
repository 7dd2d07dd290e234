import numpy as np
import pytest

from sigpca.core.time import TimeModel, fit_time_model
from sigpca.core.time.conditional import Conditional
from sigpca.core.time.noise import Noise
from sigpca.core.time.season import Season


@pytest.mark.parametrize("period", [24, 100])
def test_channels_that_agree_by_day_and_oppose_by_night_fill_each_other(rng, period):
    rows = np.arange(50 * period + 7)
    sign = np.where(rows % period < period // 2, 1, -1)
    first = rng.normal(size=len(rows))
    z = np.column_stack([first, sign * first + 0.1 * rng.normal(size=len(rows))])
    gaps = np.column_stack([rng.random(len(rows)) < 0.1, np.zeros(len(rows), bool)])
    conditional = Conditional(
        TimeModel.without_lags(np.zeros(2), np.zeros((2, 0)), np.ones(2)).precision, gaps
    )
    steady = conditional.complete(z)
    filled = Noise().refill(steady, conditional, Season(period))
    assert np.array_equal(filled[~gaps], z[~gaps])
    assert np.std((filled - z)[gaps]) < 0.5 * np.std((steady - z)[gaps])


def test_a_gap_does_not_bend_to_explain_a_jump_beside_it():
    z = np.repeat([[0.0], [100.0]], 50, axis=0)
    gaps = np.arange(100)[:, None] == 51
    smooth = TimeModel(np.zeros(1), np.ones(1), np.reshape([1.5, -0.5], (2, 1, 1)), np.eye(1), np.eye(2))
    conditional = Conditional(smooth.precision, gaps)
    steady = conditional.complete(z)
    assert abs(Noise().refill(steady, conditional, None) - z).max() < 0.8 * abs(steady - z).max()


def test_whitening_and_its_transpose_make_the_precision(rng):
    z = rng.normal(size=(300, 3)).cumsum(axis=0).cumsum(axis=0)
    precision = fit_time_model([z]).precision
    inner = np.arange(precision.lags, len(z) - precision.lags)
    other = rng.normal(size=z.shape)
    expected = precision.times(other, inner)
    assert precision.lags > 1
    np.testing.assert_allclose(
        precision.pull(precision.whiten(other))[inner], expected, atol=1e-9 * np.abs(expected).max()
    )
