import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sigpca.core.lagged import LaggedMoments


@given(st.integers(0, 99), st.integers(1, 59), st.sampled_from([0, 0.3]))
def test_stretches_merge_into_the_direct_sums(seed, cut, share):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((60, 2)) < share, np.nan, rng.normal(size=(60, 2)))
    merged = LaggedMoments.of(x[:cut], 9).merge(LaggedMoments.of(x[cut:], 9))
    apart = np.vstack([x[:cut], np.full((9, 2), np.nan), x[cut:]])
    direct = [apart[lag:] * apart[: len(apart) - lag] for lag in range(10)]
    np.testing.assert_allclose(merged.products, [np.nansum(each, axis=0) for each in direct], atol=1e-12)
    assert np.array_equal(merged.pairs, [np.isfinite(each).sum(axis=0) for each in direct])
