import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import polar

import sigpca

GROUPS = [[0, 1, 2, 3, 4], [5, 6, 7, 8], [9]]
WEIGHTS = [0.512, 0.894, 0.872, 0.873, 0.983, 0.782, 0.893, 0.89, 0.39, 0.612]


def ten_variables(seed, sizes=(1, 1, 1), noise=0.2):
    rng = np.random.default_rng(seed)
    sources = rng.standard_normal((400, 3)) * sizes
    return sources[:, [0] * 5 + [1] * 4 + [2]] * WEIGHTS + noise * rng.standard_normal((400, 10))


def projected_share(x, loads):
    x = x - x.mean(axis=0)
    return 1 - ((x.T - loads @ np.linalg.lstsq(loads, x.T)[0]) ** 2).sum() / (x**2).sum()


@pytest.mark.parametrize("sizes", [(1, 1, 1), (4.5, 2.1, 3.7)], ids=["equal", "70-10-5"])
@pytest.mark.parametrize("seed", range(4))
def test_the_tutorials_groups_are_recovered(sizes, seed):
    x = ten_variables(seed, sizes, noise=0.3 * min(sizes))
    exact = sigpca.decompose(x, 3, sparsity=2 / 3).loads
    assert sorted(np.flatnonzero(load).tolist() for load in exact.T) == GROUPS
    for sparsity in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6):
        loads = sigpca.decompose(x, 3, sparsity=sparsity).loads
        assert sorted(np.flatnonzero(np.abs(load) > 0.15).tolist() for load in loads.T) == GROUPS
    for sparsity in (0.7, 0.8, 0.9):
        loads = sigpca.decompose(x, 3, sparsity=sparsity).loads
        homes = [{i for i, group in enumerate(GROUPS) if load[group].any()} for load in loads.T]
        assert all(len(home) == 1 for home in homes)


@given(st.integers(0, 999), st.sampled_from([(60, 7), (8, 30)]), st.integers(1, 7), st.floats(0.1, 0.8))
def test_the_model_is_true_to_its_data(seed, shape, count, sparsity):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(shape) @ rng.standard_normal((shape[1], shape[1])) + 100
    model = sigpca.decompose(x, count, sparsity=sparsity, time_axis=0)
    assert (model.loads == 0).sum() == round(sparsity * model.loads.size)
    assert_allclose(np.linalg.norm(model.loads, axis=0), 1)
    assert_array_equal(model.loads.max(axis=0), np.abs(model.loads).max(axis=0))
    left = model.residual().var(axis=0)
    assert_allclose(model.explained_ratio.sum(), 1 - left.sum() / x.var(axis=0).sum())
    apart = polar(model.loads)[0]
    assert_allclose(model.explained_ratio, (x @ apart).var(axis=0) / x.var(axis=0).sum())
    assert (np.diff(model.explained_ratio) <= 0).all()
    assert_allclose(model.explained_per_channel, np.maximum(1 - left / x.var(axis=0), 0), atol=1e-8)
    assert_allclose(model.explained_variance, model.scores.var(axis=0, ddof=1))
    assert model.complete == (left.sum() < 1e-10)


@pytest.mark.parametrize("size", [1e-200, 1e-13, 1e200])
@pytest.mark.parametrize("rows", [400, 9])
def test_units_do_not_matter(size, rows):
    x = ten_variables(0)[:rows]
    model, scaled = (sigpca.decompose(data, 3, sparsity=0.6, time_axis=0) for data in (x, x * size))
    assert_array_equal(scaled.loads == 0, model.loads == 0)
    assert_allclose(scaled.loads, model.loads, atol=1e-9)
    assert_allclose(scaled.singular_values / size, model.singular_values)


@pytest.mark.parametrize("rows", [400, 10, 9])
def test_flat_channels_do_not_count(rows):
    x = ten_variables(0)[:rows]
    wider = np.column_stack([np.full((rows, 2), 0.1), x])
    model = sigpca.decompose(wider, 3, sparsity=0.6, time_axis=0, scale="std")
    assert not model.loads[:2].any()
    assert_allclose(model.loads[2:], sigpca.decompose(x, 3, sparsity=0.6, time_axis=0, scale="std").loads)


def test_exactly_sparse_data_is_fitted_exactly():
    x = ten_variables(0, noise=0)
    model = sigpca.decompose(x, 5, sparsity=2 / 3)
    assert model.n_components == 3
    assert "room for only 3 components" in " ".join(model.load_notes)
    assert_allclose(model.reconstruct(), x, atol=1e-5)


def test_the_ends_of_the_range():
    x = ten_variables(0)
    assert_array_equal(sigpca.decompose(x, 3, sparsity=0).loads, sigpca.decompose(x, 3).loads)
    sparsest = sigpca.decompose(x, 3, sparsity=0.99).loads
    assert_allclose(sparsest.T @ sparsest, np.eye(3))
    assert np.count_nonzero(sparsest) == 3


def test_gaps_float32_and_several_recordings(rng):
    x = ten_variables(0)
    for data in (np.where(rng.random(x.shape) < 0.05, np.nan, x), np.float32(x), [x[:200], x[200:] + 5]):
        loads = sigpca.decompose(data, 3, sparsity=2 / 3).loads
        assert sorted(np.flatnonzero(load).tolist() for load in loads.T) == GROUPS


def test_a_sparse_model_is_saved_and_rotated(tmp_path):
    x = ten_variables(0)
    model = sigpca.decompose(x, 3, sparsity=0.5)
    model.save(tmp_path / "model")
    loaded = sigpca.load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    assert_allclose(loaded.rotate("varimax").reconstruct(x), model.reconstruct(), atol=1e-12)
    assert "Sparsity:" not in repr(loaded.rotate("varimax"))


@pytest.mark.parametrize("alpha", [2, 8])
def test_the_fit_is_no_worse_than_scikit_learns(rng, alpha):
    from sklearn.decomposition import SparsePCA

    x = (rng.standard_normal((300, 4)) + rng.standard_normal((300, 1))) @ rng.standard_normal((4, 20))
    x = x / x.std() + 0.3 * rng.standard_normal(x.shape)
    with warnings.catch_warnings(action="ignore"):
        peer = SparsePCA(4, alpha=alpha, method="cd", random_state=0).fit(x).components_.T
    ours = sigpca.decompose(x, 4, sparsity=(peer == 0).mean()).loads
    assert (ours == 0).sum() == (peer == 0).sum()
    assert projected_share(x, ours) >= projected_share(x, peer)


@pytest.mark.parametrize("sparsity", [-0.1, 1, 70, np.nan, "high", True])
def test_a_bad_sparsity_is_named(sparsity):
    with pytest.raises(sigpca.InputError, match="--sparsity"):
        sigpca.decompose(ten_variables(0), 3, sparsity=sparsity)
