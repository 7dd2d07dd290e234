import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sigpca.core.time import TimeModel, conditional, fit_time_model

COEFFICIENTS = np.array(
    [[[0.5, 0.2, 0], [0, 0.6, 0.1], [0.1, 0, 0.3]], [[0.2, 0, 0], [0, -0.3, 0], [0, 0.1, 0.2]]]
)
MIXING = np.array([[1, 0.5, 0], [0, 1, 0.4], [0, 0, 0.5]])
START = np.eye(6) + 0.4
MODEL = TimeModel(np.array([1.0, -2, 30]), np.array([1.0, 0.1, 5]), COEFFICIENTS, MIXING.T @ MIXING, START)


def simulate(rng, rows, steps=None):
    x = (rng.normal(size=(rows, 3)) if steps is None else steps) @ MIXING
    for row in range(2, rows):
        x[row] += x[row - 1] @ COEFFICIENTS[0] + x[row - 2] @ COEFFICIENTS[1]
    return x


def dense_covariance(rows):
    """The covariance of all cells of MODEL, straight from its definition."""
    size = 3 * max(rows, 2)
    recursion, errors = np.eye(size), np.kron(np.eye(size // 3), MODEL.innovation)
    errors[:6, :6] = START
    for at in range(6, size, 3):
        recursion[at : at + 3, at - 6 : at] = -np.hstack([COEFFICIENTS[1].T, COEFFICIENTS[0].T])
    response = np.linalg.inv(recursion) * np.tile(MODEL.scale, size // 3)[:, None]
    return (response @ errors @ response.T)[: 3 * rows, : 3 * rows]


def gappy(seed, rows, share):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3)) * MODEL.scale + MODEL.mean
    x[rng.random(x.shape) < share] = np.nan
    return x, np.isnan(x).ravel(), (x - MODEL.mean).ravel()


CASES = given(st.integers(0, 99), st.sampled_from([1, 2, 3, 5, 70]), st.sampled_from([0, 0.1, 0.6, 1]))


@pytest.mark.parametrize("held", [100, conditional.HELD_ENTRIES])
@CASES
def test_fills_and_errors_are_those_of_the_dense_gaussian(held, seed, rows, share):
    (x, gaps, centred), covariance = gappy(seed, rows, share), dense_covariance(rows)
    gain = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps]).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conditional, "HELD_ENTRIES", held)
        filled, error = MODEL.fill_with_error(x)
    assert_allclose((filled - MODEL.mean).ravel()[gaps], gain @ centred[~gaps], atol=1e-9)
    left = covariance[gaps][:, gaps] - gain @ covariance[~gaps][:, gaps]
    assert_allclose(error.ravel()[gaps] ** 2, left.diagonal(), rtol=1e-9)
    assert not error.ravel()[~gaps].any()


@CASES
def test_prediction_errors_are_those_of_the_dense_cholesky_factor(seed, rows, share):
    x, gaps, centred = gappy(seed, rows, share)
    root = np.linalg.cholesky(dense_covariance(rows)[~gaps][:, ~gaps])
    whitened = MODEL.innovations(x).whitened.ravel()
    assert_allclose(whitened[~gaps], np.linalg.solve(root, centred[~gaps]), atol=1e-8)
    assert np.isnan(whitened[gaps]).all()


@pytest.mark.parametrize("rows", [1, 3, 12])
def test_leaving_a_cell_out_is_filling_it(rows):
    x = gappy(0, rows, 0)[0]
    residual, spread = MODEL.leave_one_out(x)
    for cell in np.ndindex(x.shape) if rows > 1 else []:
        hidden = x.copy()
        hidden[cell] = np.nan
        filled, error = MODEL.fill_with_error(hidden)
        assert_allclose([residual[cell], spread[cell]], [x[cell] - filled[cell], error[cell]], rtol=1e-9)
    assert np.isfinite(residual).all()


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_planted_autoregression_is_found(rng, share):
    x = simulate(rng, 10_000)
    model = fit_time_model([np.where(rng.random(x.shape) < share, np.nan, x)], most_lags=2)
    assert_allclose(model.coefficients / model.scale[:, None] * model.scale, COEFFICIENTS, atol=0.08)
    assert_allclose(model.innovation * np.outer(model.scale, model.scale), MIXING.T @ MIXING, atol=0.08)


def test_independent_rows_get_no_lags(rng):
    assert fit_time_model([rng.normal(size=(2000, 3)) @ MIXING]).lags == 0
