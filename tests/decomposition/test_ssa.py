import pickle
import re
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import sigpca
from sigpca import InputError
from sigpca.decomposition.ssa import decompose_ssa
from sigpca.recording import source


def direct(stretches, window, count):
    """SSA as the textbooks have it: the SVD of the trajectory matrix, and diagonal averaging."""
    mean = np.concatenate(stretches).mean(axis=0)
    windows = [sliding_window_view(stretch - mean, window, axis=0) for stretch in stretches]
    _, values, axes = np.linalg.svd(np.concatenate(windows).reshape(-1, window), full_matrices=False)
    signals = []
    for stretch, own in zip(stretches, windows, strict=True):
        total, counts = np.zeros(stretch.shape), np.zeros((len(stretch), 1))
        for start, projected in enumerate(own @ axes[:count].T @ axes[:count]):
            total[start : start + window] += projected.T
            counts[start : start + window] += 1
        signals.append(total / counts + mean)
    return values[:count], np.concatenate(signals)


def planted(periods, rows=3000, width=4, noise=0.5, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(rows)[:, None]
    cycles = [np.sin(2 * np.pi * time / period + rng.uniform(0, 7, width)) for period in periods]
    trend = 10 + 3 * (time / rows) ** 2 * np.ones(width)
    return trend + sum(cycles) + noise * rng.normal(size=trend.shape), trend, cycles


def error(estimate, truth):
    return np.sqrt(np.mean((np.asarray(estimate) - truth) ** 2))


@given(st.integers(4, 90), st.integers(1, 3), st.floats(0, 1), st.integers(0, 99))
def test_equals_the_svd_of_the_trajectory_matrix_at_any_window(rows, width, place, seed):
    x = np.random.default_rng(seed).normal(size=(rows, width)).cumsum(axis=0)
    window = 2 + round(place * (rows - 3))
    values, wanted = direct([x], window, 2)
    model = decompose_ssa(x, 2, window=window, time_axis=0)
    assert_allclose(model.singular_values, values, rtol=1e-8)
    assert_allclose(model.reconstruct(), wanted, atol=1e-7)


def test_no_window_crosses_a_break_or_a_bad_span():
    x = planted([12], 500)[0]
    recording = sigpca.read(x).replace(breaks=(130,), bad_spans=((300, 340),))
    good = np.r_[:300, 340:500]
    values, wanted = direct([x[:130], x[130:300], x[340:]], 40, 4)
    model = decompose_ssa(recording, 4, window=40)
    assert_allclose(model.singular_values, values, rtol=1e-11)
    assert_allclose(model.reconstruct().data[good], wanted, atol=1e-10)
    assert_array_equal(model.reconstruct().data[300:340], x[300:340])
    assert not model.cycle(0).data[300:340].any()


def test_a_stretch_shorter_than_the_window_still_gets_its_model():
    x, trend, (cycle,) = planted([12], 1000, noise=0.1)
    model = decompose_ssa(sigpca.read(x).replace(breaks=(950,)), window=120)
    assert error(model.reconstruct().data[950:], (trend + cycle)[950:]) < 0.08


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("container", ["file", "dask"])
def test_streaming_in_blocks_shorter_than_the_window_changes_nothing(container, gaps, tmp_path, monkeypatch):
    x = planted([24, 7], 9000)[0]
    if gaps:
        x[4000:4030, 1] = x[::17, 2] = np.nan
    wanted = decompose_ssa(x, window=96)
    signal = wanted.reconstruct()
    np.save(tmp_path / "x.npy", x)
    monkeypatch.setattr(source, "IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(source, "BLOCK_VALUES", 300)
    monkeypatch.setattr("sigpca.io.dask_arrays.CHUNK_VALUES", (1, 2**25))
    model = decompose_ssa(
        tmp_path / "x.npy" if container == "file" else da.from_array(x, (1300, 4)), window=96
    )
    assert_allclose(model.singular_values, wanted.singular_values, rtol=1e-8)
    assert_allclose(np.asarray(model.reconstruct()), signal, atol=1e-6)


def test_the_trajectory_matrix_is_never_built():
    x = planted([24], 20_000)[0]
    decompose_ssa(x[:200]).reconstruct()
    tracemalloc.start()
    decompose_ssa(x, 4, window=400).reconstruct()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes * 400 / 20


@pytest.mark.parametrize(
    ("periods", "rows", "width"),
    [([24, 168], 3000, 4), ([50, 55], 2400, 4), ([20, 50], 3000, 4), ([7, 2], 1000, 2), ([12, 6], 240, 1)],
)
def test_parts_a_trend_and_cycles_of_equal_strength_with_no_options(periods, rows, width):
    x, trend, cycles = planted(periods, rows, width, noise=0.3)
    model = decompose_ssa(x)
    assert_allclose(np.sort(model.periods), np.sort(periods), rtol=0.01)
    for period, cycle in zip(periods, cycles, strict=True):
        assert error(model.cycle(np.abs(model.periods - period).argmin()), cycle) < 0.12
    assert error(model.trend(), trend) < 0.12


def test_five_periods_are_enough():
    assert_allclose(decompose_ssa(planted([40], 200, 1, noise=0.2)[0]).periods, [40], rtol=0.02)


@pytest.mark.parametrize("count", ["auto", 12])
def test_the_parts_add_up_to_the_data(count):
    x = planted([24, 7], 1000)[0]
    model = decompose_ssa(x, count)
    assert_allclose(model.trend() + model.cycle([0, "C2"]) + model.other(), model.reconstruct(), atol=1e-10)
    assert_allclose(model.reconstruct() + model.residual(), x)
    assert_allclose(model.remove(["trend", 1]), x - model.trend() - model.cycle(1), atol=1e-10)
    assert model.other().any() == (count != "auto")


@pytest.mark.parametrize("pole", [0, 0.9, 0.999])
@pytest.mark.parametrize("shared", [0, 1])
def test_noise_of_any_memory_seldom_shows_a_cycle(rng, pole, shared):
    def noise():
        steps = rng.normal(size=(600, 4)) + 3 * shared * rng.normal(size=(600, 1))
        return signal.lfilter([1], [1, -pole], steps, axis=0)

    assert sum(len(decompose_ssa(noise(), window=40).periods) > 0 for _ in range(20)) <= 2


def test_white_noise_has_no_parts(rng):
    x = rng.normal(size=(2000, 6))
    model = decompose_ssa(x)
    assert "no trend, and no cycle" in repr(model)
    assert_allclose(model.reconstruct(), np.broadcast_to(x.mean(axis=0), x.shape))


def test_a_rhythm_of_uneven_pace_is_one_cycle(rng):
    rhythm = signal.sosfilt(signal.butter(2, [9, 11], "band", fs=100, output="sos"), rng.normal(size=20_000))
    model = decompose_ssa(rng.normal(size=(20_000, 3)) + 4 * rhythm[:, None], sfreq=100)
    assert_allclose(model.periods, [0.1], rtol=0.03)


@pytest.mark.parametrize("rows", [300, 3000])
def test_one_short_series_shows_a_weak_cycle_and_seldom_a_false_one(rng, rows):
    # Its periodogram stands 40 times over the noise's.
    cycle = (160 / rows) ** 0.5 * np.sin(2 * np.pi * np.arange(rows)[:, None] / 12)
    draws = rng.normal(size=(40, rows, 1))
    assert sum(np.isclose(decompose_ssa(x + cycle, window=48).periods, 12, 0.1).any() for x in draws) >= 34
    assert sum(len(decompose_ssa(x, window=48).periods) > 0 for x in draws) <= 4


def test_a_cycle_in_a_channel_of_small_numbers_is_found_and_named(rng):
    time = np.arange(2000)
    log = pd.DataFrame(
        {
            "pressure": 1e5 + 300 * rng.normal(size=2000),
            "OT": 1e-3 * (np.sin(2 * np.pi * time / 24) + 0.2 * rng.normal(size=2000)),
            "idle": 0.1,
        },
        pd.date_range("2024-01-01", periods=2000, freq="h"),
    )
    model = decompose_ssa(log)
    assert "a cycle of 24 h, 47% of the variance, largest in OT" in model.summary().findings[0]
    assert_allclose(model.periods, [86_400], rtol=1e-3)
    assert error(model.cycle(0)["OT"], 1e-3 * np.sin(2 * np.pi * time / 24)) < 5e-5
    assert (model.reconstruct()["idle"] == 0.1).all()


@pytest.mark.parametrize("pattern", ["scattered", "outage", "every tenth row"])
def test_gaps_are_estimated_from_the_trend_and_the_cycles(rng, pattern):
    x, trend, (cycle,) = planted([48], noise=0.3)
    gaps = rng.random(x.shape) < 0.3 * (pattern == "scattered")
    gaps[1000:1200] |= pattern == "outage"
    gaps[np.arange(len(x)) % 10 > 0, 0] |= pattern == "every tenth row"
    model = decompose_ssa(np.where(gaps, np.nan, x))
    assert_allclose(model.periods, [48], rtol=0.005)
    assert error(model.reconstruct()[gaps], (trend + cycle)[gaps]) < 0.1
    assert_array_equal(np.isnan(model.residual()), gaps)


@pytest.mark.parametrize("cycle", [0, 1])
@pytest.mark.parametrize(("every", "missed"), [(3, 2), (24, 8)])
def test_a_regular_pattern_of_gaps_is_no_cycle(rng, every, missed, cycle):
    time = np.arange(2400)
    x = rng.normal(size=(2400, 4)).cumsum(axis=0) / 20 + cycle * planted([7.3], 2400, noise=0.1)[0]
    x[time % every < missed, :2] = np.nan
    assert decompose_ssa(x, window=150).periods == pytest.approx([7.3] * cycle, rel=0.01)


def test_the_summary_joins_a_cycle_and_its_harmonics():
    model = decompose_ssa(planted([60, 30, 20, 13.7])[0] + planted([30], noise=0)[0])
    text = " ".join(str(model).split())
    assert model.periods[0] == pytest.approx(30, rel=0.01)
    assert re.search(r"harmonics \(C1, C\d\) make one pattern, which repeats every 60 rows", text)


def test_cutting_blocks_into_pieces_changes_nothing(monkeypatch):
    x = planted([24, 7], 1500, 2)[0]
    monkeypatch.setattr("sigpca.core.ssa.trajectory.CACHED_VALUES", 1)
    model, (values, wanted) = decompose_ssa(x, 5, window=20), direct([x], 20, 5)
    assert_allclose(model.singular_values, values, rtol=1e-10)
    assert_allclose(model.reconstruct(), wanted, atol=1e-9)


def test_nothing_is_made_up_a_window_away_from_any_reading():
    x = planted([12], 1000)[0]
    x[300:600, 0] = np.nan
    missing = np.isnan(decompose_ssa(x, window=60).reconstruct())
    assert_array_equal(np.argwhere(missing), [[row, 0] for row in range(359, 541)])


def test_absent_rows_do_not_shift_the_phase(rng):
    x, trend, (cycle,) = planted([24], noise=0.2)
    kept = np.delete(np.arange(len(x)), rng.choice(np.arange(20, 2980, 20), 100, replace=False))
    log = pd.DataFrame(x, pd.date_range("2024-01-01", periods=len(x), freq="h")).iloc[kept]
    model = decompose_ssa(log)
    assert_allclose(model.periods, [86_400], rtol=1e-3)
    assert model.reconstruct().index.equals(log.index)
    assert error(model.reconstruct(), (trend + cycle)[kept]) < 0.05


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_magnitude_and_offset_change_nothing(factor, offset):
    x = planted([24], 600)[0]
    plain, scaled = decompose_ssa(x), decompose_ssa(x * factor + offset)
    assert_allclose(scaled.singular_values / factor, plain.singular_values, rtol=1e-6)
    assert_allclose(scaled.cycle(0) / factor, plain.cycle(0), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_narrow_types_give_the_same(dtype):
    x = (planted([24], 600)[0] * 2000).round()
    assert_allclose(decompose_ssa(x.astype(dtype)).trend(), decompose_ssa(x).trend(), rtol=1e-6)


def test_a_straight_line_is_all_trend():
    x = np.outer(np.arange(300.0), [1, -2])
    model = decompose_ssa(x)
    assert not len(model.periods)
    assert_allclose(model.trend(), x, atol=1e-8)


def test_applies_to_some_of_its_channels_and_refuses_another_rate():
    log = pd.DataFrame(planted([24], 600)[0], columns=list("abcd"))
    model = decompose_ssa(log, sfreq=10)
    assert_allclose(model.trend(log[["d", "a"]]), model.trend()[["d", "a"]])
    with pytest.raises(InputError, match="fitted at 10 Hz"):
        model.trend(sigpca.read(log, sfreq=20))


def test_a_model_travels_without_its_data():
    x = planted([24], 600)[0]
    sent = pickle.loads(pickle.dumps(decompose_ssa(x)))
    assert_allclose(sent.cycle(0, x), decompose_ssa(x).cycle(0))
    with pytest.raises(InputError, match="does not hold its data"):
        sent.trend()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: decompose_ssa(x, window=601), "600 rows, so window"),
        (lambda x: decompose_ssa(x, window=24.5), "whole number of rows"),
        (lambda x: decompose_ssa(x, window=10**6), "from 2 to 8,192"),
        (lambda x: decompose_ssa(x, 0.9), "n_components"),
        (lambda x: decompose_ssa(x, 30, window=20), "has only 20"),
        (lambda x: decompose_ssa(x[:3, :2]), "at least four"),
        (lambda x: decompose_ssa(x * 0), "flat"),
        (lambda x: decompose_ssa([x, x]), "one recording"),
        (lambda x: decompose_ssa(np.where(x > 13, np.inf, x)), "infinite"),
        (lambda x: decompose_ssa(x).trend(np.where(x > 13, np.inf, x)), "infinite"),
        (lambda x: decompose_ssa(x).cycle("C2"), "no cycle 'C2'. The model has 1 cycle"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(planted([24], 600)[0])


def test_the_transformer_log_has_a_trend_and_a_daily_cycle(real_data):
    model = decompose_ssa(real_data / "sensors/ETTh1.csv")
    assert_allclose(model.periods[:2] / 3600, [24, 12], atol=0.05)
    assert model.trend_ratio > 0.3


def test_the_week_is_found_in_a_year_of_air_quality(real_data):
    model = decompose_ssa(sigpca.read(real_data / "sensors/AirQualityUCI.csv", missing=-200))
    assert np.abs(model.periods / 86_400 - 7).min() < 0.1


def test_ten_seconds_of_one_channel_show_alpha_and_minutes_show_it_as_one_cycle(real_data):
    occipital = sigpca.read(real_data / "eeg/eeglab_data.set", channels=["Oz"]).data
    for rows in (1280, None):
        assert_allclose(1 / decompose_ssa(occipital[:rows], sfreq=128).periods, [10, 60], rtol=0.03)


def test_real_eeg_has_alpha_and_mains(real_data):
    assert_allclose(1 / decompose_ssa(real_data / "eeg/eeglab_data.set").periods[:2], [10, 60], atol=0.5)
