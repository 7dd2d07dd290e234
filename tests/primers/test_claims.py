"""What the tutorial's derivation claims, and the slips in both texts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from sigpca import decompose, synth


@pytest.fixture(params=[synth.two_variables, synth.ten_variables])
def x(request):
    return np.asarray(request.param())


def test_each_load_is_an_eigenvector_and_its_variance_the_eigenvalue(x):
    pca = decompose(x)
    assert_allclose(np.cov(x.T) @ pca.loads, pca.loads * pca.explained_variance, atol=1e-11)


def test_scores_are_uncorrelated_and_keep_distances(x):
    pca = decompose(x)
    assert_allclose(np.cov(pca.scores.T), np.diag(pca.explained_variance), atol=1e-11)
    assert_allclose(pdist(pca.scores), pdist(x))


def test_no_direction_has_more_variance_than_the_first_load(x, rng):
    directions = rng.standard_normal((x.shape[1], 2000))
    variances = (x @ (directions / np.linalg.norm(directions, axis=0))).var(axis=0, ddof=1)
    assert variances.max() <= decompose(x).explained_variance[0]


def test_peeling_off_one_component_at_a_time_gives_the_same(x):
    pca, residual = decompose(x), x
    for index in range(x.shape[1]):
        step = decompose(residual, 1)
        assert_allclose(step.component(0), pca.component(index), atol=1e-9)
        residual = step.residual()


def test_labkittys_footnote_gives_the_share_left_unexplained():
    data = synth.two_components().data
    pca = decompose(data, 2, center=False)
    assert (pca.residual(keep=1) ** 2).sum() / (data**2).sum() == pytest.approx(0.2308, abs=5e-5)
    assert_allclose(pca.explained_ratio, [0.76923, 0.23077], atol=5e-6)


def test_a_share_of_variance_needs_squares():
    pca = decompose(synth.two_variables())
    assert pca.singular_values[0] / pca.singular_values.sum() == pytest.approx(0.803, abs=5e-4)
    assert_allclose(pca.explained_ratio, [0.94352, 0.05648], atol=5e-6)


def test_uncorrelated_scores_need_not_be_independent():
    first, second = decompose(synth.two_components().data, 2).scores.T
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(0, abs=1e-12)
    assert np.corrcoef(first**2, second**2)[0, 1] == pytest.approx(-1)
