"""A few components of large data, found by iterating on the data itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigpca
from sigpca.decomposition import iterate

ROWS, WIDTH = 500, 300


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(iterate, "MOST_FOR_GRAM", 100)
    monkeypatch.setattr(iterate, "GRAM_VECTORS", 1 / 2)
    monkeypatch.setattr(iterate, "PIECE_VALUES", 2**15)


@pytest.fixture
def planted(rng):
    return rng.normal(size=(ROWS, 5)) @ rng.normal(size=(5, WIDTH)) + rng.normal(size=(ROWS, WIDTH))


def assert_exact(x, iterated=True, tolerance=1e-12, **options):
    pca = sigpca.decompose(x, 5, time_axis=0, **options)
    assert (pca._evidence.gram is None) == iterated
    centred = x.astype(float)
    if pca.centred:
        centred -= centred[0].copy()
        centred -= centred.mean(axis=0)
    centred /= pca.scale
    exact = np.linalg.svd(centred, compute_uv=False)
    assert_allclose(pca.singular_values, exact[:5], rtol=0, atol=tolerance * exact[0])
    assert_allclose(np.linalg.norm(centred @ pca.loads, axis=0), exact[:5], rtol=0, atol=tolerance * exact[0])
    assert_allclose(pca.explained_ratio, exact[:5] ** 2 / (exact**2).sum(), atol=10 * tolerance)
    assert_allclose(pca.loads.T @ pca.loads, np.eye(5), atol=1e-12)
    return pca


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("wide", [False, True])
def test_tall_and_wide_data_at_any_offset(planted, offset, wide):
    assert_exact((planted.T if wide else planted) + offset)


def test_options_types_and_a_flat_channel(planted):
    planted[:, 7] = 0.1
    assert assert_exact(planted, scale="std").flat_channels == ["8"]
    assert_exact(planted + 3, center=False)
    assert_exact((planted * 1000).astype(np.int16))
    assert_exact(planted.astype(np.float32), tolerance=1e-5)
    assert_exact((planted * 1e-30).astype(np.float32), tolerance=1e-5)


@pytest.mark.parametrize("values", [[1, 1e-2, 1e-5, 1e-8, 1e-11], [1, 0.5], [1] * 9])
def test_tiny_zero_and_equal_values(rng, values):
    left, right = (np.linalg.qr(rng.normal(size=(size, len(values))))[0] for size in (ROWS, WIDTH))
    assert_exact(left * values @ right.T)


def test_a_flat_spectrum_goes_to_the_gram_matrix(rng):
    assert_exact(rng.normal(size=(ROWS, WIDTH)), iterated=False)


def test_bad_spans_and_bad_channels_stay_out(planted):
    expected = sigpca.decompose(np.delete(planted[50:], 3, axis=1), 5)
    planted[:50] = planted[:, 3] = np.nan
    recording = sigpca.read(planted).replace(bad_spans=((0, 50),), bads=("4",))
    assert_allclose(sigpca.decompose(recording, 5).loads, expected.loads, atol=1e-10)


def test_infinite_values_are_refused(planted):
    planted[77, 2] = np.inf
    with pytest.raises(sigpca.InputError, match="channel 3"):
        sigpca.decompose(planted, 5)


def test_the_model_prints_saves_and_is_made_sparse(planted, tmp_path):
    pca = sigpca.decompose(planted, 5)
    pca.save(tmp_path / "large.npz")
    assert repr(sigpca.load(tmp_path / "large.npz")) == repr(pca)
    assert pca.suggested_rank == 5
    assert (sigpca.decompose(planted, 5, sparsity=0.5).loads == 0).mean() == 0.5


def test_a_component_outside_the_sampled_rows_is_found(planted):
    planted[:, :2] = 0
    planted[[101, 102], :2] = [[900], [-900]]
    assert_exact(planted)


@pytest.mark.parametrize("options", [{}, {"scale": "std"}, {"center": False}])
@pytest.mark.parametrize("order", "CF")
def test_wide_data_with_small_means_is_exact_and_left_alone(rng, options, order):
    x = np.asarray(rng.normal(size=(60, 3)) * [1, 1e-3, 1e-7] @ rng.normal(size=(3, 400)), order=order)
    x += 0.5 * x.std(axis=0)
    x.flags.writeable = False
    assert_exact(x, iterated=False, **options)
