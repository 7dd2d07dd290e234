import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sigpca

pytest.importorskip("sklearn")

import joblib
from sklearn import decomposition
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sigpca.estimators import PCA, Denoiser

ARRAYS = ("explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_", "noise_variance_")


def mixed(rng, rows, width, rank=3, noise=0.3):
    truth = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, width)) + rng.normal(size=width)
    return truth + noise * rng.normal(size=truth.shape), truth


def assert_same(ours, theirs, x, rank=None, tolerance=1e-8):
    assert (ours.n_components_, ours.n_samples_) == (theirs.n_components_, theirs.n_samples_)
    for name in ARRAYS:
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), tolerance, tolerance, err_msg=name
        )
    np.testing.assert_allclose(ours.components_[:rank], theirs.components_[:rank], atol=tolerance)
    np.testing.assert_allclose(
        ours.components_ @ ours.components_.T, np.eye(ours.n_components_), atol=tolerance
    )
    np.testing.assert_allclose(
        ours.transform(x)[:, :rank], theirs.transform(x)[:, :rank], atol=10 * tolerance
    )


@pytest.mark.parametrize("estimator", [PCA(), PCA(1, whiten=True), Denoiser()], ids=repr)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("count", [None, 1, 4, 0.5, 0.99, "mle"])
def test_pca_agrees_with_scikit_learn(rng, count, whiten):
    x, new = np.split(mixed(rng, 300, 9)[0], [200])
    ours, theirs = PCA(count, whiten=whiten), decomposition.PCA(count, whiten=whiten, svd_solver="full")
    scores = ours.fit_transform(x)
    np.testing.assert_allclose(scores, theirs.fit_transform(x), atol=1e-9)
    assert_same(ours, theirs, new)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-9)
    assert ours.score(new) == pytest.approx(theirs.score(new))


@pytest.mark.parametrize("seed", range(20))
def test_minkas_choice_agrees_where_it_is_close(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 12)) * np.geomspace(1, rng.uniform(1, 4), 12)
    expected = decomposition.PCA("mle").fit(x).n_components_
    assert PCA("mle").fit(x).n_components_ == PCA("mle").fit(x * 1e-13).n_components_ == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("size", "unit"), [(8, 1), (8, 0.3), (10, 100)])
def test_minkas_choice_agrees_on_square_data(size, unit):
    for x in np.random.default_rng(0).normal(size=(25, size, size)) * unit:
        assert PCA("mle").fit(x).n_components_ == decomposition.PCA("mle").fit(x).n_components_


@pytest.mark.parametrize("count", [None, 0, 2, 0.9, 11, 12])
@pytest.mark.parametrize("case", ["wide", "square", "low rank", "constant"])
def test_data_with_fewer_dimensions_than_components(rng, case, count):
    shape = {"wide": (12, 40), "square": (12, 12)}.get(case, (80, 12))
    x = mixed(rng, *shape, noise=0.3 * (case != "low rank"))[0]
    if case == "constant":
        x[:, [2, 7]] = 0.1
    ours = PCA(count).fit(x)
    theirs = decomposition.PCA(count, svd_solver="full").fit(x)
    assert_same(ours, theirs, x, np.linalg.matrix_rank(x - x.mean(axis=0), 1e-9))
    if count is None:
        white = PCA(whiten=True).fit(x)
        assert set(white.transform(x).std(axis=0, ddof=1).round(6)) == {0, 1}
        np.testing.assert_allclose(white.inverse_transform(white.transform(x)), x, atol=1e-9)


def test_constant_data_has_no_variance():
    pca = PCA(2).fit(np.full((9, 3), 0.1))
    assert not pca.explained_variance_.any() and not pca.transform(np.full((1, 3), 0.1)).any()


def test_float32_stays_float32_and_integers_work():
    digits = load_digits().data
    single = PCA(5).fit(digits.astype(np.float32))
    assert {getattr(single, name).dtype for name in ARRAYS} == {np.dtype(np.float32)}
    assert_same(single, decomposition.PCA(5).fit(digits), digits, tolerance=1e-4)
    assert_same(PCA(5).fit(digits.astype(np.uint8)), decomposition.PCA(5).fit(digits), digits)


def test_a_large_offset_costs_nothing():
    x = np.tile(np.eye(2), (10, 1)) + 1e9
    assert PCA().fit(x).explained_variance_[0] == pytest.approx(10 / 19)
    np.testing.assert_allclose(np.abs(PCA(1).fit_transform(x)), 0.5**0.5)


def test_sparse_data_goes_to_scikit_learn(rng):
    x = mixed(rng, 100, 8)[0]
    assert_same(PCA(2).fit(sparse.csr_array(x)), PCA(2).fit(x), x, tolerance=1e-6)


@pytest.mark.parametrize(
    ("count", "message"), [(9, "between 0 and"), (1.5, "n_components"), ("mle", "samples")]
)
def test_impossible_counts_are_refused(rng, count, message):
    with pytest.raises(ValueError, match=message):
        PCA(count).fit(rng.normal(size=(5, 8)))


def test_denoiser_is_the_broadband_mode_and_ignores_order(rng):
    x, truth = mixed(rng, 2000, 20)
    x[rng.random(x.shape) < 0.02] = np.nan
    denoiser, order = Denoiser().fit(x), rng.permutation(len(x))
    clean = denoiser.transform(x)
    np.testing.assert_allclose(clean, sigpca.denoise(x, method="broadband"))
    np.testing.assert_allclose(denoiser.transform(x[order]), clean[order], atol=1e-9)
    assert (clean - truth).std() < 0.15


@pytest.mark.parametrize("kind", [PCA, Denoiser])
def test_a_grid_search_finds_the_rank(rng, kind):
    search = GridSearchCV(kind(), {"n_components": [1, 2, 3, 8]}, cv=3).fit(mixed(rng, 900, 12)[0])
    assert search.best_params_ == {"n_components": 3}


def test_a_pipeline_with_frames_survives_joblib(tmp_path):
    x, y = load_iris(return_X_y=True, as_frame=True)
    x.index += 100
    pipeline = make_pipeline(Denoiser(), PCA(), LogisticRegression()).set_output(transform="pandas")
    best = GridSearchCV(pipeline, {"pca__n_components": [2, 3]}, cv=3).fit(x, y).best_estimator_
    joblib.dump(best, tmp_path / "pipeline.joblib")
    loaded = joblib.load(tmp_path / "pipeline.joblib")
    assert loaded.score(x, y) > 0.85
    pd.testing.assert_frame_equal(loaded[:2].transform(x), best[:2].transform(x))
    assert list(loaded[:1].transform(x)) == list(x) and loaded[:2].transform(x).index.equals(x.index)
    assert list(loaded[:2].transform(x))[:2] == ["pca0", "pca1"]


def test_without_scikit_learn_the_install_command_is_given():
    code = "import sys; sys.modules['sklearn'] = None; import sigpca.estimators"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert 'pip install ".[sklearn]"' in result.stderr


@pytest.mark.parametrize(
    ("rows", "offset", "count"), [(50, 0, 1), (50, 1e6, 2), (30_000, 0, 2), (30_000, 1e6, 2)]
)
def test_every_way_of_projecting_agrees_and_refuses_gaps(rng, rows, offset, count):
    x = rng.standard_normal((rows, 4)) + offset
    x[:, 3] = 0
    pca = PCA(count).fit(x)
    np.testing.assert_allclose(pca.transform(x), (x - pca.mean_) @ pca.components_.T, atol=1e-12)
    with pytest.raises(ValueError, match="features"):
        pca.transform(x[:, :3])
    x[7, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        pca.transform(x)
