import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from sigpca.core.limits import correlation_time, jackson_mudholkar, predictive_limits, tail_limit


def test_negative_h0_keeps_its_sign(rng):
    # With the sign dropped, the limit falls under the mean of 110.
    limit = jackson_mudholkar(np.diag([10.0] + [1.0] * 100), 0.01)
    q = 10 * rng.chisquare(1, 200_000) + rng.chisquare(100, 200_000)
    assert 0.004 < (q > limit).mean() < 0.012


@pytest.mark.parametrize("size", [1e-100, 1, 1e100])
def test_equal_eigenvalues_give_the_chi_square_limit(size):
    assert jackson_mudholkar(size * np.eye(20), 0.01) / size == pytest.approx(stats.chi2.isf(0.01, 20), 2e-3)


def test_the_limit_stays_finite_past_the_formulas_pole(rng):
    limit = jackson_mudholkar(np.diag([30.0] + [1.0] * 300), 1e-9)
    assert 300 + 30 * stats.chi2.isf(1e-9, 1) < limit < 3000


def test_correlation_time_of_an_autoregression(rng):
    x = rng.normal(size=(50_000, 2))
    x[:, 1] = lfilter([1], [1, -0.8], x[:, 1])
    np.testing.assert_allclose(correlation_time(x), [1, 9], rtol=0.15)


def test_predictive_limit_tends_to_the_true_quantile_and_ignores_a_glitch(rng):
    values = rng.chisquare(5, (20_000, 2))
    values[7, 1] = 1e9
    np.testing.assert_allclose(predictive_limits(values, 0.01, 5), stats.chi2.isf(0.01, 5), rtol=0.05)


def test_a_power_law_is_followed_beyond_the_sample(rng):
    limits = [tail_limit(rng.pareto(3, 1000) + 1, 1e-4) for _ in range(40)]
    assert np.median(limits) == pytest.approx(1e4 ** (1 / 3), rel=0.2)
