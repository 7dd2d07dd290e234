import dask.array as da
import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import sigpca
from sigpca.sensors.gaps import fit_gap_filler


def sensors(rng, rows=1500, width=8, noise=0.1, pole=0.0):
    own = signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=(rows, width)), axis=0)
    return rng.normal(size=(rows, 2)) @ rng.normal(size=(2, width)) + 10 + noise * own


def hide(rng, x, count=40, length=12):
    x = x.copy()
    for start, channel in zip(
        rng.integers(len(x), size=count), rng.integers(x.shape[1], size=count), strict=True
    ):
        x[start : start + length, channel] = np.nan
    return x


def test_noise_free_data_comes_back(rng):
    x = sensors(rng, noise=0)
    np.testing.assert_allclose(sigpca.fill_gaps(hide(rng, x)), x, rtol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_observed_cells_are_kept_bit_for_bit(rng, dtype):
    x = hide(rng, sensors(rng, pole=0.9)).astype(dtype)
    before, seen = x.copy(), ~np.isnan(x)
    filled = sigpca.fill_gaps(x)
    assert filled.dtype == dtype and np.isfinite(filled).all()
    assert filled[seen].tobytes() == x[seen].tobytes() and x.tobytes() == before.tobytes()


def line(x):
    return pd.DataFrame(x).interpolate(limit_direction="both").to_numpy()


def error(filled, truth, given):
    return np.abs(filled - truth)[np.isnan(given)].mean()


def test_cells_no_better_than_the_mean_are_counted_and_may_stay_empty(rng):
    x = np.column_stack([sensors(rng), rng.normal(size=1500), np.full(1500, 0.1)])
    x[100:110] = x[300:320, 8] = x[400:, 7] = x[50:55, 0] = np.nan
    hopeless = np.zeros(x.shape, bool)
    hopeless[100:110, :9] = hopeless[300:320, 8] = True
    filler = fit_gap_filler(x)
    assert np.isfinite(filler.apply(x)).all() and (filler.apply(x)[:, 9] == 0.1).all()
    np.testing.assert_array_equal(filler.n_uninformed, hopeless.sum(axis=0))
    np.testing.assert_array_equal(filler.filled(x), np.isnan(x))
    assert "No better than the channel's mean: 110 cells" in filler.findings()[1]
    sparing = fit_gap_filler(x, leave_empty=True)
    np.testing.assert_array_equal(np.isnan(sigpca.fill_gaps(x, leave_empty=True)), hopeless)
    np.testing.assert_array_equal(sparing.filled(x), np.isnan(x) & ~hopeless)
    np.testing.assert_array_equal(sparing.summary().json()["n_filled"], sparing.filled(x).sum(axis=0))
    assert not sparing.error(x)[hopeless].any()


def test_a_lone_random_walk_gets_the_brownian_bridge(rng):
    x = rng.normal(size=(8000, 1)).cumsum(axis=0)
    given = hide(rng, x, 60, 20)
    given[3980:4040] = x[3980:4040]
    given[4000:4019] = np.nan
    filler = fit_gap_filler(given)
    assert error(filler.apply(given), x, given) < 1.02 * error(line(given), x, given)
    steps = np.arange(1, 20)
    np.testing.assert_allclose(
        filler.error(given)[4000:4019, 0], np.sqrt(steps * (20 - steps) / 20), rtol=0.3
    )


@pytest.mark.parametrize("kept", [np.s_[::10], np.s_[::100], np.s_[:500]])
def test_a_slow_or_long_absent_sensor_follows_the_others(rng, kept):
    x = sensors(rng, 4000)
    given = x.copy()
    given[:, 0] = np.nan
    given[kept, 0] = x[kept, 0]
    assert error(sigpca.fill_gaps(given), x, given) < 0.15


@pytest.mark.parametrize("period", [24, 144])
def test_a_season_carries_across_a_long_gap(rng, period):
    phase = 2 * np.pi * np.arange(4000)[:, None] / period
    x = np.maximum(np.sin(phase), 0) + 0.5 * np.cos(3 * phase) + 0.1 * rng.normal(size=phase.shape)
    given = x.copy()
    given[2000:2300] = np.nan
    filler = fit_gap_filler(given)
    assert filler.period == period and not filler.n_uninformed.any()
    assert error(filler.apply(given), x, given) < 0.11
    # Less than a period shows no season, and is filled all the same.
    assert error(filler.apply(given[1980:2002]), x[1980:2002], given[1980:2002]) < 0.3


@pytest.mark.parametrize("kept", [np.s_[::6], np.s_[::7], np.s_[:500]])
def test_a_season_does_not_hide_a_slow_sensors_twin(rng, kept):
    course = np.sin(np.arange(4000) * np.pi / 12) * 2 + signal.lfilter(
        [0.5], [1, -0.8], rng.normal(size=4000)
    )
    x = course[:, None] * [1, 2, -1] + 0.05 * rng.normal(size=(4000, 3))
    given = x.copy()
    given[:, 0] = np.nan
    given[kept, 0] = x[kept, 0]
    assert error(sigpca.fill_gaps(given), x, given) < 0.06


def test_a_sensor_at_rest_does_not_follow_the_others(rng):
    moving = signal.lfilter([1], [1, -0.95], rng.normal(size=8000))
    running = np.arange(8000) % 4000 < 2500
    x = np.column_stack([moving * running, moving]) + 0.01 * rng.normal(size=(8000, 2))
    given = x.copy()
    given[np.arange(8000) % 100 // 10 == 5, 0] = np.nan
    filled = sigpca.fill_gaps(given)
    assert error(filled[~running], x[~running], given[~running]) < 0.03
    assert error(filled[running], x[running], given[running]) < 0.6 * error(
        line(given)[running], x[running], given[running]
    )


def test_steps_and_a_floor_are_respected(rng):
    switch = (rng.random(4000) < 0.004).cumsum() % 2 * 400.0
    x = np.column_stack([switch, np.maximum(signal.lfilter([1], [1, -0.95], rng.normal(size=4000)), 0)])
    given = hide(rng, x, 150, 6)
    filled = sigpca.fill_gaps(given)
    assert filled.min() == 0 and filled[:, 0].max() == 400
    assert (np.abs(filled - x).sum(axis=0) < 1.1 * np.abs(line(given) - x).sum(axis=0)).all()


@pytest.mark.parametrize("size", [100, 1e37])
def test_spikes_and_codes_do_not_spread(rng, size):
    x = sensors(rng, 3000)
    given = hide(rng, x + size * (rng.random(x.shape) < 0.004), 100)
    filled = sigpca.fill_gaps(given)
    assert error(filled, x, given) < 0.13
    np.testing.assert_array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])


@pytest.mark.parametrize("length", [1, 12])
def test_errors_cover_heavy_tails_and_follow_the_local_noise(rng, length):
    loud = np.arange(6000)[:, None] // 500 % 2 == 1
    steps = rng.standard_t(3, size=(6000, 3)) * np.where(loud, 5, 1)
    x = signal.lfilter([1], [1, -0.9], steps, axis=0)
    given = hide(rng, x, 1800 // length, length)
    filler, gaps = fit_gap_filler(given), np.isnan(given)
    stated = filler.error(given)
    assert np.mean(np.abs(filler.apply(given) - x)[gaps] < 1.96 * stated[gaps]) == pytest.approx(
        0.95, abs=0.025
    )
    assert stated[gaps & loud].mean() > 2.5 * stated[gaps & ~loud].mean() and not stated[~gaps].any()


@pytest.mark.parametrize("rows", [40, 400])
def test_many_channels_are_filled_from_their_relatives(rng, rows):
    x = np.tile(rng.normal(size=(rows, 100)), 2) + 0.01 * rng.normal(size=(rows, 200))
    given = x.copy()
    given[rng.integers(rows, size=100), np.arange(100)] = np.nan
    assert np.median(np.abs(sigpca.fill_gaps(given, time_axis=0) - x)[np.isnan(given)]) < 0.03


def test_a_channel_that_the_subsample_misses_gets_a_line(rng, monkeypatch):
    monkeypatch.setattr("sigpca.sensors.gaps.fit.SMALL", 2**12)
    x = np.column_stack([rng.normal(size=20_000), np.full(20_000, np.nan)])
    x[[0, 10], 1] = 1, 2
    filler = fit_gap_filler(x)
    np.testing.assert_allclose(filler.apply(x)[:11, 1], np.linspace(1, 2, 11))
    assert np.isfinite(filler.apply(x)).all() and filler.error(x)[11:, 1].all()


def test_skipped_rows_count_as_time(rng):
    seconds = np.flatnonzero(rng.random(3000) > 0.15)
    x = pd.DataFrame({"a": np.sin(seconds / 5), "b": np.cos(seconds / 7)}, pd.to_datetime(seconds, unit="s"))
    given = x.mask(rng.random(x.shape) < 0.05)
    assert np.abs(sigpca.fill_gaps(given) - x).max().max() < 0.02


def test_nothing_is_carried_across_a_break(rng):
    x = sensors(rng, pole=0.99)
    filler = fit_gap_filler(x)
    x[700:705, 0] = np.nan
    joined = filler.apply(sigpca.read(x).replace(breaks=(700,), wrapped=False)).data
    np.testing.assert_allclose(joined[700:], filler.apply(x[700:]), rtol=1e-12)


@given(st.integers(0, 99))
def test_each_channel_may_have_its_own_unit(seed):
    rng = np.random.default_rng(seed)
    x, units = hide(rng, sensors(rng, 400, pole=0.9), 10), 10.0 ** rng.integers(-200, 200, 8)
    np.testing.assert_allclose(sigpca.fill_gaps(x * units) / units, sigpca.fill_gaps(x), rtol=1e-8)


def test_blocks_leave_no_seams(rng, monkeypatch):
    monkeypatch.setattr("sigpca.sensors.gaps.fit.SMALL", 2**12)
    x = sensors(rng, 9000, 4, pole=0.99) + np.sin(np.arange(9000) * np.pi / 12)[:, None] * 3
    x = hide(rng, x, length=150)
    filler, lazy = fit_gap_filler(x), da.from_array(x, (1300, -1))
    assert filler.period == 24 and filler.tiling.length < 2000
    np.testing.assert_array_equal(sigpca.fill_gaps(lazy).compute(), filler.apply(x))
    np.testing.assert_array_equal(filler.error(lazy).compute(), filler.error(x))


def test_containers_come_back(rng):
    x = hide(rng, sensors(rng))
    expected = sigpca.fill_gaps(x)
    frame = pd.DataFrame(x, columns=list("abcdefgh")).assign(site="north")
    filled = sigpca.fill_gaps(frame)
    np.testing.assert_allclose(filled[list("abcdefgh")], expected)
    assert (filled.site == "north").all()
    np.testing.assert_allclose(sigpca.fill_gaps(np.ma.masked_invalid(x)).filled(0), expected)
    np.testing.assert_allclose(sigpca.fill_gaps(x.T, time_axis=1), expected.T)
    raw = mne.io.RawArray(
        np.c_[x, np.arange(1500)].T, mne.create_info(9, 100, ["eeg"] * 8 + ["stim"]), verbose="error"
    )
    np.testing.assert_allclose(sigpca.fill_gaps(raw).get_data().T, np.c_[expected, np.arange(1500)])


def test_a_saved_filler_matches_channels_by_name(rng, tmp_path):
    x = sensors(rng, noise=0)
    names = list("abcdefgh")
    fit_gap_filler(pd.DataFrame(x[:1000], columns=names)).save(tmp_path / "filler")
    new = pd.DataFrame(hide(rng, x[1000:], 10), columns=names)[names[:0:-1]]
    filler = sigpca.load(tmp_path / "filler")
    np.testing.assert_allclose(filler.apply(new), x[1000:, :0:-1], rtol=1e-7)
    sigpca.write(filler.filled(new), tmp_path / "filled.csv")
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "filled.csv")[new.columns], new.isna())


@pytest.mark.parametrize(
    ("x", "filled"),
    [([1, np.nan, 3], [1, 2, 3]), ([[1, np.nan], [np.nan, 2]], [[1, 2], [1, 2]]), ([[1, 2], [3, 4]],) * 2],
)
def test_the_smallest_data_is_filled(x, filled):
    np.testing.assert_allclose(sigpca.fill_gaps(np.array(x)), filled)


def test_infinite_values_are_refused_by_name(rng):
    x = sensors(rng)
    filler = fit_gap_filler(x)
    x[3, 2] = np.inf
    for call in (sigpca.fill_gaps, filler.apply):
        with pytest.raises(sigpca.InputError, match=r"inf.*channel 3"):
            call(x)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_air_quality_is_filled_better_than_by_iterative_regression(real_data, rng):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    x = sigpca.read(real_data / "sensors/AirQualityUCI.csv", missing=-200).data
    x = x[:, np.isnan(x).mean(axis=0) < 0.5]
    given = hide(rng, x, 150, 24)
    ours, theirs = sigpca.fill_gaps(given), IterativeImputer(max_iter=5).fit_transform(given)
    cells = np.isnan(given) & ~np.isnan(x) & ~np.isnan(given).all(axis=1, keepdims=True)
    errors = [np.linalg.norm(((one - x) / np.nanstd(x, axis=0))[cells]) for one in (ours, theirs)]
    assert errors[0] < errors[1]
