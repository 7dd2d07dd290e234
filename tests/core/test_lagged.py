import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sigpca.core.lagged import LaggedMoments


@given(st.integers(0, 99), st.integers(1, 59), st.sampled_from([0, 0.3]))
def test_blocks_merge_into_the_direct_sums(seed, cut, share):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((60, 2)) < share, np.nan, rng.normal(size=(60, 2)))
    past = min(cut, 9)
    merged = LaggedMoments.of(x[:cut], 9).merge(LaggedMoments.of(x[cut - past :], 9, past))
    direct = [np.nanmean(x[lag:] * x[: 60 - lag], axis=0) for lag in range(10)]
    np.testing.assert_allclose(merged.autocovariance, direct, atol=1e-12)
