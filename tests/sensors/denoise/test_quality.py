"""How much noise is removed, against a known truth."""

import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca.synth import simulate_sensors


@pytest.mark.parametrize(
    ("settings", "lead"),
    [
        ({}, 4),
        ({"snr": 20}, 2),
        ({"snr": -10}, 4),
        ({"uneven": 20}, 8),
        ({"colour": 1}, 3),
        ({"colour": 1, "uneven": 10}, 4),
        ({"delay": 1.5}, 7),
        ({"channels": 3, "sources": 1}, 4),
        ({"samples": 400, "channels": 48}, 2),
        ({"samples": 100, "channels": 8}, 1),
    ],
    ids=str,
)
def test_bands_beat_pca_tuned_against_the_truth(settings, lead, tuned_pca):
    array = simulate_sensors(**{"samples": 6000, **settings}, seed=1)
    assert array.snr(sigpca.denoise(array.data)) > tuned_pca(array.data, array.truth) + lead


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_white_sources_come_within_a_tenth_of_a_decibel_of_the_wiener_filter(method, rng, snr):
    loads, levels = rng.normal(size=(4, 20)), np.geomspace(0.5, 5, 20)
    truth = rng.normal(size=(20_000, 4)) @ loads
    x = truth + levels * rng.normal(size=truth.shape)
    wiener = x @ np.linalg.solve(loads.T @ loads + np.diag(levels**2), loads.T @ loads)
    assert snr(sigpca.denoise(x, method), truth) > snr(wiener, truth) - 0.1


@pytest.mark.parametrize("method", ["bands", "broadband", "truncate"])
def test_each_sensors_noise_level_is_found(method):
    array = simulate_sensors(uneven=10, seed=2)
    np.testing.assert_allclose(sigpca.fit_denoiser(array.data, method).noise, array.noise_levels, rtol=0.1)


def test_with_few_sensors_a_band_full_of_signal_does_not_drag_a_noise_level_down():
    for seed in range(40):
        array = simulate_sensors(3000, 4, 2, seed=seed)
        np.testing.assert_allclose(sigpca.fit_denoiser(array.data).noise, array.noise_levels, rtol=0.1)


def test_coloured_noise_is_measured_in_full():
    array = simulate_sensors(colour=1, uneven=5, seed=2)
    np.testing.assert_allclose(sigpca.fit_denoiser(array.data).noise, array.noise_levels, rtol=0.25)


def test_low_passed_noise_is_removed(rng, tuned_pca):
    array = simulate_sensors(6000)
    noise = signal.sosfilt(signal.butter(4, 0.5, output="sos"), array.data - array.truth, axis=0)
    x = array.truth + noise
    assert array.snr(sigpca.denoise(x)) > tuned_pca(x, array.truth) + 1


def test_an_average_reference_does_not_hide_the_noise(snr):
    array = simulate_sensors(6000)
    x, truth = (part - part.mean(axis=1, keepdims=True) for part in (array.data, array.truth))
    assert snr(sigpca.denoise(x), truth) > array.snr(sigpca.denoise(array.data)) - 1


def test_gains_follow_bursts(rng, snr, tuned_pca):
    active = np.sin(np.arange(8000)[:, None] * [0.003, 0.005]) > 0.9
    truth = (rng.normal(size=active.shape) * active) @ rng.normal(size=(2, 12))
    x = truth + truth.std() * rng.normal(size=truth.shape)
    assert snr(sigpca.denoise(x), truth) > tuned_pca(x, truth) + 3


@pytest.mark.parametrize(("name", "lead"), [("eeg/S001R01.edf", 2.5), ("sensors/foetal_ecg.dat", 2.5)])
def test_noise_added_to_real_recordings(name, lead, real_data, rng, snr, tuned_pca):
    truth = sigpca.read(real_data / name).data[:4800]
    truth = truth / truth.std(axis=0)
    x = truth + 0.5 * rng.normal(size=truth.shape)
    assert snr(sigpca.denoise(x), truth) > tuned_pca(x, truth) + lead


@pytest.mark.parametrize("method", ["bands", "broadband"])
@pytest.mark.parametrize(
    ("share", "size"), [(0.005, 1), (0.02, 1), (0.005, 1e6), (0.001, 1e37), (0.001, 1e300)]
)
def test_spikes_cost_under_a_decibel(method, share, size):
    clean, spiky = (simulate_sensors(6000, 24, snr=10, spikes=spikes) for spikes in (0, share))
    x = clean.data + size * (spiky.data - clean.data)
    model = sigpca.fit_denoiser(x, method)
    assert clean.snr(model.apply(x)) > clean.snr(sigpca.denoise(clean.data, method)) - 1
    assert model.spike_share.mean() == pytest.approx(share, rel=0.2)
    np.testing.assert_allclose(model.noise, clean.noise_levels, rtol=0.15)


def test_a_model_of_clean_data_repairs_spikes_up_to_three_rows_long_and_at_the_ends():
    array = simulate_sensors(4000, snr=10)
    model, x = sigpca.fit_denoiser(array.data), array.data.copy()
    x[0, 1] = x[-1, 2] = x[1000:1002, 3] = x[2000:2003, 4] = 500
    assert np.abs(model.apply(x) - model.apply(array.data)).max() < array.noise_levels[0]


def test_a_spike_in_a_lone_sensor_is_repaired_from_its_own_neighbours(rng):
    slow = np.sin(np.arange(3000) / 50)
    x = slow + 0.01 * rng.normal(size=3000)
    x[[500, 1700]] = -9999, 3
    assert np.abs(sigpca.denoise(x) - slow).max() < 0.05


@pytest.mark.parametrize("method", ["bands", "broadband", "truncate"])
def test_gaps_are_filled_nearly_as_well_as_observed_cells_are_denoised(method):
    array = simulate_sensors(6000, 24, snr=10, dropouts=0.1, spikes=0.002 * (method != "truncate"))
    model, gaps = sigpca.fit_denoiser(array.data, method), np.isnan(array.data)
    errors = model.apply(array.data) - array.truth
    assert errors[gaps].std() < 2 * errors[~gaps].std() < array.noise_levels[0]
    np.testing.assert_array_equal(model.filled(array.data), gaps)
    np.testing.assert_allclose(model.noise, array.noise_levels, rtol=0.15)


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_blank_rows_and_a_lone_sensor_are_filled_from_time_but_not_by_rows(method, rng):
    array, own = simulate_sensors(6000, snr=10), np.sin(np.arange(6000) / 7)
    x = np.column_stack([array.data, own + 0.1 * rng.normal(size=6000)])
    whole = sigpca.denoise(x, method)
    x[1000:1400] = x[2000] = x[3000:3004, -1] = x[:4000, 0] = np.nan
    model = sigpca.fit_denoiser(x, method)
    out, gaps = model.apply(x), np.isnan(x)
    filled = gaps & (np.arange(17) > 0) & (method == "bands")
    np.testing.assert_array_equal(np.isnan(out), gaps & ~filled)
    np.testing.assert_array_equal(model.filled(x), filled)
    assert model.untouched["1"] == "mostly missing"
    gaps[2000] = gaps[3000:3004] = False
    assert np.nanmax(np.where(gaps, 0, np.abs(out - whole))[:, 1:]) < 4 * array.noise_levels[0]


@pytest.mark.parametrize(("width", "share", "most"), [(8, 0.005, 0.07), (64, 0.05, 0.03)])
def test_spikes_that_share_a_row_or_crowd_each_other_are_all_repaired(width, share, most):
    rng = np.random.default_rng(5)
    truth = rng.normal(size=(3000, 3)) @ rng.normal(size=(3, width))
    spikes = rng.random(truth.shape) < share
    x = truth + 0.1 * rng.normal(size=truth.shape) + 100 * spikes * rng.choice([-1, 1], truth.shape)
    assert (sigpca.denoise(x) - truth).std() < most


def test_the_flicker_of_coarsely_rounded_sensors_is_removed(rng):
    truth = 5 * np.sin(np.arange(8000)[:, None] / rng.uniform(100, 900, 6))
    x = np.round(truth + 0.3 * rng.normal(size=truth.shape))
    assert (sigpca.denoise(x) - truth).std() < 0.3 * (x - truth).std()


def test_a_row_of_fill_codes_does_not_make_the_rest_look_noise_free():
    array = simulate_sensors(3000, snr=5)
    x = array.data.copy()
    x[1500] = 9.9e37
    errors = (sigpca.denoise(x) - array.truth)[:1000]
    assert errors.std() < 0.4 * array.noise_levels.mean()
