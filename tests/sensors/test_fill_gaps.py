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


def test_what_cannot_be_known_stays_missing_and_is_reported(rng):
    x = np.column_stack([sensors(rng), rng.normal(size=1500), np.full(1500, 0.1)])
    x[100:110] = x[200:205, :8] = np.nan
    x[300:320, 8] = x[400:, 7] = x[50:55, 0] = x[60, 9] = np.nan
    expected = np.zeros(x.shape)
    expected[50:55, 0] = expected[60, 9] = 1
    filler = fit_gap_filler(x)
    filled = filler.apply(x)
    np.testing.assert_array_equal(np.isnan(x) & ~np.isnan(filled), expected)
    np.testing.assert_array_equal(filler.filled(x), expected)
    np.testing.assert_array_equal(filler.summary().json()["n_filled"], expected.sum(axis=0))
    assert filled[60, 9] == 0.1
    assert filler.findings()[1:] == [
        "Still missing: 15 rows with nothing to fill from.",
        "Gaps stay missing in 8: mostly absent.",
        "Gaps stay missing in 9: not predictable from the others.",
    ]


@pytest.mark.parametrize(("pole", "most"), [(0.99, 0.5), (0, 1.001)])
def test_the_ends_of_a_gap_help_where_a_sensor_drifts_and_never_hurt(rng, pole, most):
    x = sensors(rng, 5000, noise=0.3, pole=pole)
    given = hide(rng, x, 100)
    filler = fit_gap_filler(given)
    assert np.linalg.norm(filler.apply(given) - x) < most * np.linalg.norm(filler.model.fill(given) - x)


@pytest.mark.parametrize("rows", [80, 300])
def test_short_data_with_many_weak_relations_is_filled_but_not_by_chance(rng, rows):
    mixing = rng.normal(size=(24, 24)) * np.geomspace(1, 0.1, 24)[:, None]
    x = np.column_stack([rng.normal(size=(rows, 24)) @ mixing, rng.normal(size=(rows, 6))])
    fillable = fit_gap_filler(np.where(rng.random(x.shape) < 0.05, np.nan, x)).fillable
    assert fillable[:24].all() and fillable[24:].sum() <= 1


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


def test_blocks_leave_no_seams(rng):
    x = hide(rng, sensors(rng, pole=0.99), length=60)
    lazy = sigpca.fill_gaps(da.from_array(x, (130, -1)))
    np.testing.assert_allclose(lazy.compute(), sigpca.fill_gaps(x), rtol=1e-10)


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


@pytest.mark.parametrize("x", [[1.0, np.nan, 3.0], [[1.0, np.nan], [np.nan, 2.0]], [[1, 2], [3, 4]]])
def test_data_with_nothing_to_learn_from_comes_back_as_it_is(x):
    np.testing.assert_array_equal(sigpca.fill_gaps(np.array(x)), x)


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
