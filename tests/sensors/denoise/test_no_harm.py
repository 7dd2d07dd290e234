"""What is not noise survives, in the fitted data and in data that the model has not seen."""

import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca.synth import simulate_sensors

ROWS = np.arange(8000)


@pytest.fixture(scope="module")
def array():
    """Sensors with noise of standard deviation 1, and their model."""
    simulated = simulate_sensors(len(ROWS), snr=5, seed=3)
    x = simulated.data / simulated.noise_levels
    return x, sigpca.fit_denoiser(x)


def surviving(array, extra, refit):
    x, model = array
    return (sigpca.denoise if refit else model.apply)(x + extra) - model.apply(x)


def in_one_sensor(values):
    return np.outer(values, np.eye(16)[5])


@pytest.mark.parametrize("method", ["bands", "broadband", "truncate"])
@pytest.mark.parametrize("shape", [(4000, 16, 3), (200, 6, 2), (60, 100, 3)])
def test_noise_free_input_comes_back(method, shape, snr):
    truth = simulate_sensors(*shape).truth
    assert snr(sigpca.denoise(truth, method, time_axis=0), truth + 1e-300) > 100


@pytest.mark.parametrize("method", ["bands", "broadband"])
@pytest.mark.parametrize("period", [4, 7, 30, 5000])
def test_a_lone_sensor_keeps_its_slow_or_rhythmic_signal(method, period, array, rng, snr):
    own = np.sin(2 * np.pi * ROWS / period + 1)
    noisy = own + 0.07 * rng.normal(size=len(own))
    out = sigpca.denoise(np.column_stack([array[0], noisy]), method)[:, -1]
    assert snr(out, own) >= snr(noisy, own) + (6 if method == "bands" else 0)


@pytest.mark.parametrize("shape", ["square", "sawtooth", "wandering"])
def test_a_lone_signal_with_edges_is_not_taken_for_its_own_noise(shape, array, rng, snr):
    own = {
        "square": signal.square(ROWS / 9),
        "sawtooth": signal.sawtooth(ROWS / 6),
        "wandering": signal.lfilter([1], [1, -0.9], rng.normal(size=len(ROWS))),
    }[shape]
    noisy = own + 0.1 * own.std() * rng.normal(size=len(own))
    out = sigpca.denoise(np.column_stack([array[0], noisy]))[:, -1]
    assert snr(out, own) > snr(noisy, own) - 0.5


def test_by_rows_a_faint_lone_rhythm_survives(array, rng, snr):
    own = np.sin(0.9 * ROWS)
    noisy = own + 0.5 * rng.normal(size=len(ROWS))
    out = sigpca.denoise(np.column_stack([array[0], noisy]), "broadband")[:, -1]
    assert snr(out, own) > snr(noisy, own) + 1


@pytest.mark.parametrize("shape", [(60, 3), (100, 10), (3000, 1), (3000, 3), (3000, 8), (1000, 64)])
def test_a_table_in_which_no_signal_shows_comes_back_unchanged(shape, rng):
    for _ in range(5):
        x = rng.normal(20, 5, shape)
        model = sigpca.fit_denoiser(x)
        assert np.array_equal(model.apply(x), x)
        assert model.summary().findings[0].startswith("Nothing is removed")
        np.testing.assert_allclose(model.noise, 5, rtol=0.4)


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_a_white_signal_that_one_sensor_alone_sees_is_kept(method, array, rng, tmp_path):
    x = np.column_stack([array[0], 20 * rng.normal(size=len(ROWS))])
    x[100, 3] = np.nan
    sigpca.fit_denoiser(x, method).save(tmp_path / "kept.model")
    model = sigpca.load(tmp_path / "kept.model")
    for out in (model.apply(x), model.live().push(x)):
        np.testing.assert_allclose(out[:, -1], x[:, -1], atol=1e-9)
        assert np.nanstd(out - x, axis=0)[:-1].min() > 0.5
    assert any(
        line.startswith("Not filtered") and line.endswith(": 17.") for line in model.summary().findings
    )


def test_a_sensor_that_holds_only_the_arrays_usual_noise_loses_it(array, rng):
    assert sigpca.denoise(np.column_stack([array[0], rng.normal(size=len(ROWS))]))[:, -1].std() < 0.2


def test_a_very_noisy_sensor_is_filtered_if_others_explain_it_or_it_has_a_rhythm(array, rng):
    faint = np.column_stack([array[0][:, 0] / array[0][:, 0].std(), np.sin(0.3 * ROWS)])
    out = sigpca.denoise(np.column_stack([array[0], 10 * (faint + 3 * rng.normal(size=faint.shape))]))
    assert (out[:, -2:] / 10 - faint).std(axis=0).max() < 1


def test_a_lone_slow_signal_survives_among_sensors_with_pink_noise(snr):
    array = simulate_sensors(len(ROWS), colour=1)
    x, own = array.data / array.noise_levels, 10 * np.sin(ROWS / 400)
    x[:, 0] += own - array.truth[:, 0] / array.noise_levels[0]
    assert snr(sigpca.denoise(x)[:, 0], own) > snr(x[:, 0], own)


@pytest.mark.parametrize(("pole", "shared"), [(0.9, 0), (0.99, 0), (1, 0), (0.99, 5), (1, 5)])
def test_sensors_that_each_have_their_own_slow_signal_keep_it(pole, shared, rng, snr):
    truth = signal.lfilter([1], [1, -pole], rng.normal(size=(len(ROWS), 12)), axis=0)
    truth += np.outer(np.sin(ROWS / 5), shared * rng.normal(size=12))
    x = truth + rng.normal(size=truth.shape)
    assert snr(sigpca.denoise(x), truth) > snr(x, truth)


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("height", [3, 20, 1000])
def test_a_lasting_step_in_one_sensor_survives(array, height, refit):
    step = in_one_sensor(height * (ROWS >= 3333))
    errors = surviving(array, step, refit) - step
    for side in (slice(3333 - 100, 3333), slice(3333, 3333 + 100), slice(3333, None)):
        assert np.abs(errors[side].mean(axis=0)).max() < 0.4
    assert errors.std(axis=0).max() < 1
    assert np.abs(errors).max() < min(height, 12)


@pytest.mark.parametrize("refit", [True, False])
def test_offsets_and_trends_survive(array, rng, refit):
    extra = 1e4 * rng.normal(size=16) + np.outer(ROWS / len(ROWS), 30 * rng.normal(size=16))
    assert np.sqrt(np.mean((surviving(array, extra, refit) - extra) ** 2)) < 0.2


def test_a_rhythm_that_the_model_has_not_seen_survives(array):
    rhythm = in_one_sensor(3 * np.sin(ROWS / 6))
    assert (surviving(array, rhythm, False) - rhythm)[:, 5].var() < 0.2 * rhythm[:, 5].var()


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("size", [8, 100])
@pytest.mark.parametrize("rows", [1, 5])
def test_a_transient_that_the_sensors_share_is_no_spike(array, rng, size, rows, refit):
    event = np.zeros((len(ROWS), 16))
    event[4001 : 4001 + rows] = size * rng.normal(size=16)
    assert np.vdot(surviving(array, event, refit), event) > (1 - 1.5 / size) * np.vdot(event, event)


def test_by_rows_too_a_shared_transient_is_no_spike(array, rng):
    x = array[0].copy()
    x[4000] += 50 * rng.normal(size=16)
    assert np.abs(sigpca.denoise(x, "broadband")[4000] - x[4000]).max() < 10


def test_the_end_does_not_wrap_round_to_the_start(array):
    x, model = array
    changed = np.concatenate([x[:-100], 50 * x[-100:]])
    np.testing.assert_allclose(model.apply(changed)[:4000], model.apply(x)[:4000], atol=1e-10)


def test_nothing_crosses_a_break_and_bad_spans_are_carried(array):
    x, model = array
    out = model.apply(sigpca.read(x).replace(breaks=(3001, 3002, 3010), bad_spans=((6000, 6100),))).data
    np.testing.assert_array_equal(out[6000:6100], x[6000:6100])
    for start, stop in [(0, 3001), (3010, 6000), (6100, 8000)]:
        np.testing.assert_allclose(out[start:stop], model.apply(x[start:stop]), atol=1e-10)
    assert np.abs(out - x)[3001:3010].max() < 6


def test_the_ends_are_denoised_like_the_middle():
    array = simulate_sensors(4000, 32)
    errors = (sigpca.denoise(array.data) - array.truth) ** 2
    assert errors[np.r_[:50, -50:0]].mean() < 2 * errors.mean()


def test_switches_and_wrapping_angles_are_left_alone(array, rng):
    vane = (3 * rng.normal(size=len(ROWS)).cumsum()) % 360
    x = np.column_stack([array[0], ROWS // 300 % 2, rng.poisson(0.05, len(ROWS)), vane])
    np.testing.assert_array_equal(sigpca.denoise(x)[:, -3:], x[:, -3:])


@pytest.mark.parametrize(("name", "most"), [("sensor_data.csv", 0.002), ("foetal_ecg.dat", 0.005)])
def test_clean_real_recordings_lose_next_to_nothing(name, most, real_data):
    recording = sigpca.read(real_data / "sensors" / name)
    removed = recording.data - sigpca.denoise(recording).data
    assert (removed.var(axis=0) < most * recording.data.var(axis=0)).all()


def test_a_weather_log_keeps_its_weather_and_loses_its_dropped_readings(real_data):
    recording = sigpca.read(real_data / "sensors/test_raw1.txt")
    model = sigpca.fit_denoiser(recording)
    removed = dict(zip(model.channels, model.removed_share, strict=True))
    weather = "AirPressure_Avg Temperature_Avg RelativeHumidity_Avg WindSpeed WindDirection"
    assert max(removed[name] for name in weather.split()) < 0.01
    assert model.dead == ["Giodal"]
    column = recording.channels.index("SnowHeight")
    zeros = [np.sum(data[:, column] < 1) for data in (recording.data, model.apply(recording).data)]
    assert zeros[1] < zeros[0] / 4


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_noise_free_bursts_are_not_spikes(method, rng, snr):
    pulses = (rng.random((5000, 8)) < 0.01) * rng.normal(size=(5000, 8))
    for sources in (signal.lfilter(np.hanning(15), 1, pulses, axis=0), rng.laplace(size=pulses.shape) ** 3):
        x = sources @ rng.normal(size=(8, 16))
        assert snr(sigpca.denoise(x, method), x + 1e-300) > 100


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_one_spike_in_noise_free_data_is_still_repaired(method):
    truth = simulate_sensors(3000, 16, 3).truth
    x = truth.copy()
    x[1234, 5] += 100
    assert np.abs(sigpca.denoise(x, method) - truth).max() < 0.01


def test_by_rows_a_sensor_that_drifts_beyond_the_fitted_range_has_no_spikes(array, rng):
    x = array[0] + in_one_sensor(5 * np.sin(ROWS / 300))
    model = sigpca.fit_denoiser(x, "broadband")
    assert not model.repaired(x + in_one_sensor(np.linspace(0, 60, len(ROWS)))).any()


def test_live_results_stay_among_the_last_few_readings(real_data):
    x = np.loadtxt(real_data / "sensors/d00_te.dat")
    out = sigpca.fit_denoiser(x[:320]).live().push(x)[5:]
    recent = np.lib.stride_tricks.sliding_window_view(x, 6, axis=0)
    beyond = np.maximum(out - recent.max(axis=2), recent.min(axis=2) - out)
    assert (beyond < 0.25 * x.std(axis=0)).all()


def test_a_smooth_field_with_a_steep_spectrum_is_no_coloured_noise(rng, snr):
    walks = signal.lfilter([1], [1, -0.998], rng.normal(size=(len(ROWS), 32)), axis=0)
    field = walks @ np.exp(-np.abs(np.arange(32)[:, None] - np.arange(32)) / 1.5)
    assert snr(sigpca.denoise(field), field) > 25


def test_the_noisiest_sensors_of_a_short_uneven_array_are_filtered(rng):
    truth = np.sin(np.outer(ROWS[:400], [0.1, 0.23, 0.5])) @ rng.normal(size=(3, 48))
    out = sigpca.denoise(truth + np.geomspace(0.3, 6, 48) * rng.normal(size=truth.shape))
    assert (out - truth).std(axis=0).max() < 2


@pytest.mark.parametrize("rows", [700, 1000])
def test_a_few_seconds_of_eeg_are_no_coloured_noise(real_data, rng, rows):
    truth = sigpca.read(real_data / "eeg/eeglab_data.set").data[10_168:][:rows]
    truth = (truth - truth.mean(axis=0)) / truth.std(axis=0)
    assert (sigpca.denoise(truth + 0.03 * rng.normal(size=truth.shape)) - truth).std() < 0.06


def test_a_few_channels_of_eeg_are_no_coloured_noise(real_data, rng):
    eeg = sigpca.read(real_data / "eeg/two_bad_channels.edf").data
    for start in range(0, 6000, 500):
        x = eeg[start : start + 1000, rng.permutation(128)[:6]]
        assert (sigpca.denoise(x) - x).var(axis=0).sum() < 0.05 * x.var(axis=0).sum()
