"""The denoiser's numerics, against formulas and simulation."""

import numpy as np
import pytest

from sigpca.core.stft import analyse, band_covariances, mirrored, synthesise
from sigpca.sensors.denoise.factors import own_variances
from sigpca.sensors.denoise.shrinkage import alignment, optimal_gains, shrinkage_risk
from sigpca.sensors.denoise.transients import Guard, haar_spreads


def test_gains_for_a_square_matrix_are_gavish_and_donohos():
    singular = np.array([1, 2, 2.5, 10])
    expected = np.sqrt(np.maximum(singular**2 - 4, 0))
    np.testing.assert_allclose(optimal_gains(singular**2, 1) * singular, expected)


def test_risk_and_alignment_match_a_simulation(rng):
    found = []
    for _ in range(40):
        loads = np.linalg.qr(rng.normal(size=(30, 2)))[0]
        truth = (rng.normal(size=(200, 2)) * [2, 1.2]) @ loads.T
        x = truth + rng.normal(size=truth.shape)
        values, vectors = np.linalg.eigh(x.T @ x / 200)
        error = ((x @ vectors * optimal_gains(values, 0.15) @ vectors.T - truth) ** 2).sum()
        quality, cosine = alignment(values, 0.15)[-1], np.linalg.norm(vectors[:, -1] @ loads)
        found.append([error, shrinkage_risk(values, np.array(200)), 1 - cosine**2, 1 / (1 + quality)])
    error, risk, sine, predicted = np.mean(found, axis=0)
    assert (risk, predicted) == pytest.approx((error, sine), rel=0.15)


def test_frames_add_up_to_the_signal_and_keep_its_power(rng):
    x = rng.normal(size=(6400, 2))
    spectra = analyse(x, 64)
    np.testing.assert_allclose(synthesise(spectra), x[32:-32], atol=1e-12)
    flat = spectra.reshape(-1, 2)
    covariance = band_covariances(spectra, np.array([0, 33]))[0]
    np.testing.assert_allclose(covariance, flat.conj().T @ flat / len(flat), atol=1e-12)
    np.testing.assert_allclose(covariance, np.eye(2), atol=0.05)


def test_mirroring_repeats_a_short_block():
    assert mirrored(np.arange(3)[:, None], -4, 5).ravel().tolist() == [2, 2, 1, 0, 0, 1, 2, 2, 1]


def test_factor_analysis_of_an_exact_covariance_gives_its_own_variances(rng):
    loads, variances = rng.normal(size=(10, 3)), np.geomspace(0.1, 3, 10)
    found, _ = own_variances((loads @ loads.T + np.diag(variances))[None], np.array([1e5]), 0)
    np.testing.assert_allclose(found[0], variances, rtol=0.03)


def test_the_guard_lets_noise_go_and_gives_back_a_step(rng):
    noise, spreads = rng.normal(size=(1000, 3)), haar_spreads(np.ones(9), 128)
    removed = noise + np.outer(np.arange(1000) > 300, [0, 0, 50])
    Guard().spare(removed, 128, spreads)
    np.testing.assert_array_equal(removed[:, :2], noise[:, :2])
    assert np.abs(removed[:, 2]).max() < 4
