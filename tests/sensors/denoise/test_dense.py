"""Arrays in which each channel is like the next."""

import numpy as np
import pytest

import sigpca
from sigpca.recording import Derived
from sigpca.sensors.denoise.patches import PatchFilter


def events(rows, width):
    """Ricker wavelets that cross the array on curved paths."""
    arrivals = np.hypot(
        rows * np.array([0.15, 0.4, 0.6]), np.outer(np.arange(width) - width / 3, [2, 1.5, 1])
    )
    phase = (np.arange(rows)[:, None, None] - arrivals) * 0.07 * np.pi
    return ((1 - 2 * phase**2) * np.exp(-(phase**2))).sum(axis=2)


@pytest.fixture(scope="module")
def line():
    truth = events(400, 64)
    x = truth + 0.1 * np.random.default_rng(0).normal(size=truth.shape)
    return truth, x, sigpca.fit_denoiser(x)


def test_neighbours_take_the_error_far_under_what_shuffled_channels_allow(line, rng, snr):
    truth, x, model = line
    order = rng.permutation(64)
    assert "dense array" in repr(model)
    assert "dense array" not in repr(sigpca.fit_denoiser(x[:, order]))
    assert snr(model.apply(x), truth) > snr(sigpca.denoise(x[:, order]), truth[:, order]) + 4
    np.testing.assert_allclose(model.noise, 0.1, rtol=0.2)


def test_dead_noisy_offset_and_gappy_channels_leave_the_rest_in_place(line, rng, snr):
    truth, x, model = line
    faulty = x.copy()
    faulty[:, 20], faulty[100:130, 30], faulty[250, 10] = 0, np.nan, 50
    faulty[:, 40] += 0.5 * rng.normal(size=400)
    faulty[:, 50] += 7
    out = sigpca.denoise(faulty)
    assert not out[:, 20].any()
    out[:, 20], out[:, 50] = truth[:, 20], out[:, 50] - 7
    assert snr(out, truth) > snr(model.apply(x), truth) - 3


def test_blocks_and_saving_change_nothing(line, monkeypatch, tmp_path):
    _, x, model = line
    whole = model.apply(x)
    model.save(tmp_path / "model")
    monkeypatch.setattr(Derived, "block_rows", 61)
    np.testing.assert_allclose(sigpca.load(tmp_path / "model").apply(x), whole, atol=1e-10)


def test_tiles_of_channels_leave_no_seams(rng):
    x, rows = 3 * rng.normal(size=(40, 700)), slice(0, 40)
    whole, part = (
        PatchFilter(np.arange(width), np.ones(width), np.ones(17), 16, 2.6).removed(x[:, -width:], rows, 0)
        for width in (700, 620)
    )
    np.testing.assert_allclose(whole[:, -580:], part[:, -580:], atol=1e-10)


def test_a_signal_far_above_the_noise_passes_through_the_patches(rng):
    patches = PatchFilter(np.arange(37), np.ones(37), np.ones(17), 16, 2.6)
    assert np.abs(patches.removed(1e6 * rng.normal(size=(90, 37)), slice(0, 90), 0)).max() < 1


def test_very_many_channels_that_are_no_array_are_refused(rng):
    with pytest.raises(sigpca.InputError, match="dense array"):
        sigpca.denoise(rng.normal(size=(100, 5000)), time_axis=0)
