import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import median_abs_deviation

from sigpca.core.spread import robust_spread


@pytest.mark.parametrize("axis", [0, 1, None])
def test_the_spread_is_the_scaled_median_absolute_deviation(rng, axis):
    x = 5 + rng.standard_t(2, (41, 30))
    x[rng.random(x.shape) < 0.1] = np.nan
    wanted = median_abs_deviation(x, axis, scale="normal", nan_policy="omit")
    assert_allclose(robust_spread(x, axis, center=True), wanted)


def test_the_spread_is_about_zero_by_default_and_nan_without_values():
    assert_allclose(robust_spread(np.array([[2, np.nan]] * 3)), [2 * 1.482602, np.nan], rtol=1e-6)
