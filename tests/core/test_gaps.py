import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigpca.core.gaps.completion import fit_gaussian
from sigpca.core.gaps.gaussian import Gaussian, group_gaps
from sigpca.core.robust import SpikeFinder


def model_and_rows(rng, rows, width, count, share):
    model = Gaussian(rng.normal(size=width), rng.normal(size=(width, count)), rng.uniform(0.2, 2, width))
    x = (
        model.mean
        + rng.normal(size=(rows, count)) @ model.factors.T
        + rng.normal(size=(rows, width)) * model.noise
    )
    gaps = rng.random(x.shape) < share
    gaps[: rows // 2] = gaps[0]
    return model, x, np.where(gaps, np.nan, x)


def covariance(model):
    return model.factors @ model.factors.T + np.diag(model.noise**2)


@given(
    st.integers(0, 99),
    st.sampled_from([(6, 0), (6, 2), (6, 6), (70, 3), (70, 70), (300, 4), (300, 40)]),
    st.sampled_from([0.02, 0.3, 0.8]),
)
def test_fill_is_the_textbook_conditional_mean(seed, size, share):
    model, _, x = model_and_rows(np.random.default_rng(seed), 12, *size, share)
    whole, expected = covariance(model), x.copy()
    for row in expected[:]:
        lost = np.isnan(row)
        if not lost.all():
            weights = np.linalg.solve(whole[~lost][:, ~lost], (row - model.mean)[~lost])
            row[lost] = model.mean[lost] + whole[lost][:, ~lost] @ weights
    np.testing.assert_allclose(model.fill(x), expected, rtol=1e-7)


def test_doubt_is_the_summed_conditional_covariance(rng):
    model, _, x = model_and_rows(rng, 200, 9, 3, 0.3)
    precision, expected = np.linalg.inv(covariance(model)), np.zeros((9, 9))
    for lost in np.isnan(x):
        expected[np.ix_(lost, lost)] += np.linalg.inv(precision[lost][:, lost])
    doubt = model.white.doubt(group_gaps(np.isnan(x))) * np.outer(model.unit, model.unit)
    np.testing.assert_allclose(doubt, expected, rtol=1e-9)
    np.testing.assert_allclose(model.unexplained, precision.diagonal() ** -0.5)


@pytest.mark.parametrize("shape", [(2000, 16), (100, 11), (150, 60), (40, 400)])
def test_a_fitted_model_fills_nearly_as_well_as_the_true_one(rng, shape):
    truth, x, _ = model_and_rows(rng, *shape, 3, 0)
    given = np.where(rng.random(shape) < 0.2, np.nan, x)
    errors = [np.linalg.norm(model.fill(given) - x) for model in (fit_gaussian(given), truth)]
    assert errors[0] < 1.15 * errors[1]


def test_flat_and_unseen_channels_get_no_variance(rng):
    x = rng.normal(size=(100, 4))
    x[:, 1], x[:, 2], x[5] = 0.1, np.nan, [np.nan, np.nan, np.nan, 1]
    model = fit_gaussian(x)
    assert model.size[1] == model.size[2] == 0
    assert model.fill(x)[5, 1] == 0.1


@pytest.mark.parametrize("every", [10, 60, 150])
@pytest.mark.parametrize("width", [3, 7, 15])
def test_a_rarely_logged_channel_keeps_about_its_variance(rng, every, width):
    truth = rng.standard_normal((600, 2)) @ rng.standard_normal((2, width)) + rng.standard_normal(
        (600, width)
    )
    x = truth.copy()
    x[np.arange(600) % every > 0, -1] = np.nan
    assert (fit_gaussian(x).size < 2 * np.maximum(truth.std(axis=0), np.nanstd(x, axis=0))).all()


def test_a_channel_logged_while_another_rests_is_not_extrapolated_wildly(rng):
    x = rng.standard_normal((2000, 4))
    x[:200, 0] *= 1e-4
    x[200:, 3] = np.nan
    assert fit_gaussian(x).size[3] < 2


def test_a_row_that_breaks_an_exact_relation_gets_no_wild_fill():
    # The third channel is a thousand times the difference of the first two.
    model = Gaussian(np.zeros(3), np.array([[1, 0], [1, 1e-3], [0, 1]]), np.zeros(3))
    usual, broken = model.fill(np.array([[1, 1.002, np.nan], [1, -1, np.nan]]))[:, 2]
    assert usual == pytest.approx(2, rel=1e-3)
    assert abs(broken) < 6


def test_a_gross_error_is_found_when_its_twin_is_a_gap():
    finder = SpikeFinder(Gaussian(np.zeros(3), np.array([[1, 0], [1, 0], [0.5, 1]]), np.zeros(3)), np.ones(3))
    rows = np.array([[300, np.nan, 1], [3, np.nan, 1]])
    assert finder.find(rows).tolist() == [[True, False, False], [False, False, False]]
    assert np.abs(finder.mend(rows)).max() < 4
