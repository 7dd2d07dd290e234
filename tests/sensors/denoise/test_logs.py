"""Logs as they really are: steps, floors, pulses, skipped rows and hum."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import sigpca
from sigpca.recording import Derived
from sigpca.sensors.denoise.repair_fit import _recurring
from sigpca.sensors.denoise.wavelets import _analyse, _synthesise
from sigpca.synth import simulate_sensors

ROWS = np.arange(4000)


@pytest.fixture(scope="module")
def slow():
    """Six unrelated slow sensors, and the same with noise of 0.05."""
    rng = np.random.default_rng(1)
    truth = np.sin(ROWS[:, None] / rng.uniform(50, 300, 6))
    return truth, truth + 0.05 * rng.normal(size=truth.shape)


def invented(x, out):
    """How far a result leaves the readings five rows each way, in standard deviations of the channel."""
    near = pd.DataFrame(x).rolling(11, center=True, min_periods=1)
    return np.nanmax(np.maximum(out - near.max(), near.min() - out).to_numpy() / np.nanstd(x, axis=0))


def test_the_wavelet_transform_is_undone(rng):
    series = rng.normal(size=200)
    np.testing.assert_allclose(_synthesise(_analyse(series, 5)), series[31:-31], atol=1e-12)


def test_steps_stay_sharp_and_the_levels_between_them_lose_their_noise(rng, monkeypatch):
    truth = np.repeat(rng.normal(size=(20, 3)), 200, axis=0)
    x = truth + 0.1 * rng.normal(size=truth.shape)
    model = sigpca.fit_denoiser(x)
    out = model.apply(x)
    assert (out - truth).std() < 0.025
    assert not model.repaired(x).any()
    monkeypatch.setattr(Derived, "block_rows", 701)
    np.testing.assert_allclose(model.apply(x), out, atol=1e-10)


def test_a_filter_that_would_ring_invents_no_reading(slow):
    x = slow[1].copy()
    model = sigpca.fit_denoiser(x)
    x[2000:2006, 0] += 0.6
    x[3000:3020, 1] = 0.25
    out = model.apply(x)
    assert invented(x, out) < 0.151
    np.testing.assert_array_equal(out[3005:3015, 1], 0.25)


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_a_floor_holds_for_readings_and_for_gaps(method, rng):
    sun = np.sin(2 * np.pi * ROWS / 24)[:, None] * [1, 2, 3, 4, 5]
    x = np.maximum(sun + 0.2 * rng.normal(size=sun.shape), 0) * (sun > 0)
    x[rng.random(x.shape) < 0.02] = np.nan
    model = sigpca.fit_denoiser(x, method)
    for out in (model.apply(x), model.live().push(x)):
        assert np.nanmin(out) == 0
        assert not out[1:][(x[1:] == 0) & (x[:-1] == 0)].any()


def test_one_sensors_outlier_is_a_spike_and_two_at_once_are_an_event(slow):
    x = slow[1].copy()
    x[1000, :2] += 3
    x[2000, 4] += 3
    model = sigpca.fit_denoiser(x)
    assert np.argwhere(model.repaired(x)).tolist() == [[2000, 4]]
    np.testing.assert_allclose(model.apply(x)[1000, :2], x[1000, :2], atol=0.2 * 3)


def test_pulses_that_recur_are_kept_and_a_fill_code_among_them_is_not(slow):
    x = slow[1].copy()
    x[100::173, 2] += 2
    x[1500, 2] = -9999
    model = sigpca.fit_denoiser(x)
    assert np.argwhere(model.repaired(x)).tolist() == [[1500, 2]]
    assert (model.apply(x) - slow[0])[100::173, 2].min() > 1.6


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_spike_repair_can_be_switched_off(method):
    x = simulate_sensors(3000, 8, snr=10).data
    x[500, 2], x[900, 3] = 40, 1e37
    model = sigpca.fit_denoiser(x, method, spikes=False)
    np.testing.assert_allclose(model.apply(x)[[500, 900], [2, 3]], [40, 1e37], rtol=0.05)
    assert not model.repaired(x).any()
    assert np.abs(sigpca.denoise(x, method)[[500, 900], [2, 3]]).max() < 10


def test_skipped_rows_are_a_gap_in_time(rng, monkeypatch):
    truth = np.sin(ROWS[:, None] * [0.5, 0.7, 0.9])
    x, kept = truth + 0.3 * rng.normal(size=truth.shape), rng.random(len(ROWS)) > 0.05
    frame = pd.DataFrame(x, pd.date_range("2024-01-01", periods=len(x), freq="s"))[kept]
    model = sigpca.fit_denoiser(frame)
    out = model.apply(frame).to_numpy()
    assert (out - truth[kept]).std() < 0.5 * (sigpca.denoise(x[kept]) - truth[kept]).std()
    monkeypatch.setattr(Derived, "block_rows", 701)
    np.testing.assert_allclose(model.apply(frame), out, atol=1e-10)


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_mains_hum_is_removed_when_asked(method, rng):
    array = simulate_sensors(8000, 6, 2, snr=10)
    x = array.data + 3 * np.sin(2 * np.pi * 60 * np.arange(8000)[:, None] / 250 + rng.uniform(0, 6, 6))
    x[3000:3050, 2], x[5000, 3] = np.nan, 1e37
    model = sigpca.fit_denoiser(x, method, sfreq=250, mains=True)
    assert "hum is removed at 60 Hz" in repr(model)
    assert array.snr(model.apply(x)) > array.snr(sigpca.denoise(array.data, method)) - 1.5
    assert array.snr(model.live().push(x)) > 10 > 0 > array.snr(sigpca.denoise(x, method))


@pytest.mark.parametrize("colour", [1.5, 2])
def test_steep_noise_is_removed(colour):
    array = simulate_sensors(12_000, colour=colour)
    assert array.snr(sigpca.denoise(array.data)) > 8


def test_by_rows_sensors_with_signals_of_their_own_are_not_made_worse(slow, snr):
    truth, x = slow
    assert snr(sigpca.denoise(x, "broadband"), truth) > snr(x, truth) - 0.05


def test_single_precision_on_a_long_recording_costs_nothing_even_after_a_huge_step(monkeypatch):
    x = simulate_sensors(20_000, 8).data
    monkeypatch.setattr(sigpca.sensors.denoise.fit, "MEDIUM", 2**17)
    single = sigpca.fit_denoiser(x)
    monkeypatch.setattr(sigpca.sensors.denoise.fit, "SINGLE", 0)
    double = sigpca.fit_denoiser(x)
    assert 0 < np.abs(single.apply(x) - double.apply(x)).max() < 1e-4
    np.testing.assert_allclose(single.apply(x + 1e8), double.apply(x + 1e8), rtol=1e-14)


def test_extended_precision_is_taken(slow):
    np.testing.assert_allclose(
        sigpca.denoise(slow[1].astype(np.longdouble)), sigpca.denoise(slow[1]), atol=1e-9
    )


@pytest.mark.parametrize(("name", "least"), [("office_datatraining.txt", 24), ("ETTh1.csv", 13.5)])
def test_real_logs_lose_added_noise_and_gain_no_readings(name, least, real_data, rng, snr):
    truth = sigpca.read(real_data / "sensors" / name).to_pandas().select_dtypes("float").to_numpy()[:8000, :5]
    assert invented(truth, sigpca.denoise(truth)) < 0.151
    truth = truth / truth.std(axis=0)
    x = truth + 10**-0.5 * rng.normal(size=truth.shape)
    assert snr(sigpca.denoise(x), truth) > least
    assert snr(sigpca.denoise(x, "broadband"), truth) > 10


def test_random_spikes_are_not_taken_for_pulses_that_recur(rng):
    assert not _recurring(rng.random((6000, 3000)) < 0.002, np.zeros(0, int)).any()


def test_drift_with_few_independent_samples_makes_no_components(rng):
    truth = simulate_sensors(30_000, 32, 5).truth
    drift = signal.lfilter([1], [1, -0.999], rng.normal(size=truth.shape), axis=0)
    drift *= truth.std() / drift.std()
    assert (sigpca.denoise(truth + drift) - truth).var(axis=0).mean() < 0.03 * drift.var()


def test_a_pulse_of_four_rows_is_no_spike_though_its_first_is_faint(real_data):
    log = np.loadtxt(
        real_data / "sensors/office_datatraining.txt", delimiter=",", skiprows=1, usecols=range(2, 7)
    )
    for seed in (14, 23):
        x = log / log.std(axis=0) + 10**-0.5 * np.random.default_rng(seed).standard_normal(log.shape)
        assert not sigpca.fit_denoiser(x).repaired(x)[3830:3834].any()
