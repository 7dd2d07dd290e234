"""Singular values and loads against a direct SVD, where peers lose digits."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sigpca


def direct(x):
    x = x.astype(float)
    x = x - x.mean(axis=0)
    return np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[1:]


def graded(rng, samples, channels, span):
    count = min(samples, channels)
    left, right = (np.linalg.qr(rng.standard_normal((size, count)))[0] for size in (samples, channels))
    return left * np.geomspace(1, 1 / span, count) @ right.T * np.sqrt(samples)


def assert_exact(x, n_components=None, tolerance=1e-12):
    pca = sigpca.decompose(x, n_components, time_axis=0)
    wanted = direct(x)[0]
    assert_allclose(pca.singular_values, wanted[: pca.n_components], rtol=0, atol=tolerance * wanted[0])
    assert_allclose(pca.loads.T @ pca.loads, np.eye(pca.n_components), atol=1e-10)
    return pca


@pytest.mark.parametrize("shape", [(300, 7), (30_000, 24), (40, 40), (30, 500), (25, 30_000), (1500, 260)])
@pytest.mark.parametrize("span", [1, 1e3, 1e7, 1e12])
@pytest.mark.parametrize("offset", [0, 1e3, 1e9])
def test_singular_values_match_a_direct_svd(rng, shape, span, offset):
    x = graded(rng, *shape, span) + offset * rng.uniform(0.5, 1, shape[1])
    assert_exact(x)
    assert_exact(x, 5)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("span", "offset"), [(3, 0), (30, 1e4), (1e6, 0), (1e6, 10)])
def test_float32_is_good_to_five_digits(rng, order, span, offset):
    x = np.asarray(graded(rng, 20_000, 30, span) + offset, np.float32, order=order)
    for count in (4, 25, None):
        assert assert_exact(x, count, 1e-5).reconstruct().dtype == np.float32


def test_a_few_components_of_many_channels_match_with_and_without_a_gap_in_the_spectrum(rng):
    noise = rng.standard_normal((1200, 400))
    for x in (noise, noise + rng.standard_normal((1200, 6)) @ rng.standard_normal((6, 400))):
        loads = assert_exact(x, 6).loads
        assert_allclose(np.abs(direct(x)[1][:6] @ loads), np.eye(6), atol=1e-9)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e9), (np.float32, 1e4)])
@pytest.mark.parametrize("count", [1, None])
def test_large_offset_keeps_the_first_variance(dtype, offset, count):
    x = (np.tile([[1, 0], [0, 1]], (10, 1)) + offset).astype(dtype)
    assert sigpca.decompose(x, count).explained_variance[0] == pytest.approx(10 / 19, rel=1e-6)


def test_long_float32_keeps_its_means_and_variances(rng):
    x = rng.standard_normal((1_000_000, 4), dtype=np.float32) + 1000
    pca = sigpca.decompose(x, 4)
    assert_allclose(pca.mean, x.mean(axis=0, dtype=float), rtol=1e-9)
    assert_allclose(pca.explained_variance, 1, rtol=0.01)


def test_a_step_that_the_rough_mean_misses_costs_nothing(rng):
    x = rng.standard_normal((3201, 3)) + 1e8
    x[::101] = 0
    assert_exact(x)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.uint8, ">i2"])
def test_integers_near_full_scale_equal_float64(rng, dtype):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, (500, 4)).astype(dtype)
    ours, wanted = sigpca.decompose(x, 2), sigpca.decompose(x.astype(float), 2)
    assert_allclose(ours.singular_values, wanted.singular_values, rtol=1e-13)
    assert_allclose(ours.residual(), wanted.residual(), atol=1e-12 * limits.max)


@pytest.mark.parametrize("factor", [1e-300, 1e-200, 1e-160, 1e-13, 1e155, 1e200, 1e300])
@pytest.mark.parametrize("shape", [(200, 6), (6, 50)])
@pytest.mark.parametrize("options", [{}, {"center": False}, {"scale": "std"}])
def test_results_scale_with_the_input(rng, factor, shape, options):
    x = graded(rng, *shape, 1e5) + 3
    plain, scaled = (sigpca.decompose(data, 5, time_axis=0, **options) for data in (x, x * factor))
    size = 1 if "scale" in options else factor
    assert_allclose(scaled.singular_values / size, plain.singular_values, rtol=1e-8)
    assert_allclose(scaled.explained_ratio, plain.explained_ratio, rtol=1e-8)
    assert_allclose(scaled.reconstruct() / factor, plain.reconstruct(), rtol=1e-9)
    assert scaled.suggested_rank == plain.suggested_rank


@pytest.mark.parametrize("factor", [1e-30, 1e-15, 1e25])
def test_float32_at_any_magnitude(rng, factor):
    x = (graded(rng, 9000, 8, 3) * factor).astype(np.float32)
    rebuilt = assert_exact(x, 8, 1e-5).reconstruct()
    assert_allclose(rebuilt, x, atol=1e-5 * factor)


def test_tiny_data_with_a_mean_of_exactly_zero_is_not_flat():
    x = np.tile([[1.0, 2], [-1, -2]], (10, 1)) * 1e-200
    assert sigpca.decompose(x).singular_values[0] == pytest.approx(10e-200, rel=1e-14, abs=0)


@given(seed=st.integers(0, 999), samples=st.integers(20, 400))
def test_signs_do_not_depend_on_the_order_of_rows(seed, samples):
    rng = np.random.default_rng(seed)
    x = np.outer(rng.standard_normal(samples), [1, -1])
    assert_allclose(sigpca.decompose(rng.permutation(x), 1).loads[:, 0], [0.5**0.5, -(0.5**0.5)])


@given(seed=st.integers(0, 999), channels=st.integers(2, 9))
def test_permuting_channels_permutes_the_loads(seed, channels):
    rng = np.random.default_rng(seed)
    x, order = graded(rng, 60, channels, 50), rng.permutation(channels)
    assert_allclose(sigpca.decompose(x[:, order]).loads, sigpca.decompose(x).loads[order], atol=1e-9)


def test_two_fits_agree_bit_for_bit(rng):
    x = rng.standard_normal((40_000, 64))
    assert_array_equal(sigpca.decompose(x).loads, sigpca.decompose(x).loads)


def test_standardised_iris_has_the_published_eigenvalues():
    from sklearn.datasets import load_iris

    variances = sigpca.decompose(load_iris().data, scale="std").explained_variance
    assert variances.sum() == pytest.approx(4)
    assert variances[0] == pytest.approx(2.9185, abs=5e-5)


@pytest.mark.parametrize("layout", ["C", "F", "int16", "graded", "average reference"])
def test_a_tall_fit_does_not_copy_its_input(rng, layout):
    x = rng.standard_normal((200_000, 32)) * 100 + 1000
    x = {"C": x, "graded": x * np.geomspace(1, 1e-8, 32), "F": x.T.copy().T, "int16": x.astype(np.int16)}.get(
        layout, x - x.mean(axis=1, keepdims=True)
    )
    sigpca.decompose(x[:100])
    tracemalloc.start()
    sigpca.decompose(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * x.nbytes
