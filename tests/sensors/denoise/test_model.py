"""The denoiser as a model: invariances, blocks, files, reports and bad input."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpca
from sigpca.recording import Derived
from sigpca.synth import simulate_sensors

methods = pytest.mark.parametrize("method", ["bands", "broadband", "truncate"])


@pytest.fixture(scope="module")
def x():
    return simulate_sensors(3000, 8, 2, snr=10, uneven=4, spikes=0.003, dropouts=0.03).data


@pytest.mark.parametrize("method", ["bands", "broadband"])
@settings(max_examples=6)
@given(exponents=st.lists(st.integers(-200, 200), min_size=8, max_size=8), offset=st.floats(-1e4, 1e4))
def test_results_follow_each_channels_unit_and_offset(x, method, exponents, offset):
    units = 3 * (-10.0) ** np.array(exponents)
    out = sigpca.denoise((x + offset) * units, method) / units - offset
    np.testing.assert_allclose(out, sigpca.denoise(x, method), atol=1e-6)


@methods
def test_blocks_leave_no_seams(method, monkeypatch):
    x = simulate_sensors(24_000, 6, 2, snr=10, delay=1, spikes=0.005, dropouts=0.05).data
    x[:, 0] += np.sin(np.arange(len(x)) / 300) + 9 * (np.arange(len(x)) > 7000)
    x[7900:8300], x[15_900:16_020, 2] = np.nan, 1.0
    model = sigpca.fit_denoiser(x, method)
    whole = model.apply(x)
    monkeypatch.setattr(Derived, "block_rows", 997)
    np.testing.assert_allclose(model.apply(x), whole, atol=1e-10)


@methods
def test_a_saved_model_gives_the_same_and_matches_channels_by_name(method, x, tmp_path):
    frame = pd.DataFrame(x, columns=list("abcdefgh"))
    model = sigpca.fit_denoiser(frame, method)
    model.save(tmp_path / "model.sigpca")
    loaded = sigpca.load(tmp_path / "model.sigpca")
    pd.testing.assert_frame_equal(loaded.apply(frame.iloc[:, ::-1])[frame.columns], model.apply(frame))
    assert repr(loaded) == repr(model)


@methods
def test_a_channel_that_new_data_lacks_is_a_gap_throughout(method):
    array = simulate_sensors(3000, 8, 2, snr=10, seed=1)
    frame = pd.DataFrame(array.data, columns=list("abcdefgh")).assign(dead=1.0)
    model, fewer, blank = sigpca.fit_denoiser(frame, method), frame.drop(columns="c"), frame.assign(c=np.nan)
    for result in (model.apply, model.residual, model.filled):
        pd.testing.assert_frame_equal(result(fewer), result(blank).drop(columns="c"))
    errors = model.apply(fewer).to_numpy()[:, :7] - np.delete(array.truth, 2, axis=1)
    assert errors.std() < 0.7 * array.noise_levels.mean()
    with pytest.raises(sigpca.InputError, match="lacks"):
        model.apply(frame.add_prefix("other"))


def test_the_summary_gives_one_true_reason_for_gaps_that_stay(x):
    x = x.copy()
    x[200:, 3] = np.nan
    text = repr(sigpca.fit_denoiser(x))
    assert "4 (mostly missing)" in text
    assert "cannot predict" not in text


def test_bands_are_not_applied_at_another_rate(x):
    model = sigpca.fit_denoiser(sigpca.read(x, sfreq=100))
    with pytest.raises(sigpca.InputError, match="100 Hz, but the data is at 250 Hz"):
        model.apply(sigpca.read(x, sfreq=250))


def test_a_model_does_as_well_on_other_data_of_the_same_sensors():
    array = simulate_sensors(20_000)
    first, second = np.split(array.data, 2)
    own, other = (sigpca.fit_denoiser(part).apply(second) - array.truth[10_000:] for part in (second, first))
    assert other.var() < 1.1 * own.var()


def test_a_long_recording_is_fitted_on_a_sample(monkeypatch):
    array = simulate_sensors(60_000, 8)
    x = np.column_stack([array.data, np.zeros(60_000), np.arange(60_000) == 5])
    whole = sigpca.fit_denoiser(x)
    monkeypatch.setattr(sigpca.sensors.denoise.fit, "MEDIUM", 2**19)
    sampled = sigpca.fit_denoiser(x)
    assert array.snr(sampled.apply(x)[:, :8]) > array.snr(whole.apply(x)[:, :8]) - 0.2
    np.testing.assert_allclose(sampled.removed_share, whole.removed_share, atol=0.05)
    assert sampled.dead == ["9"]


@methods
def test_the_residual_is_what_apply_removes_and_the_shares_measure_it(method, x):
    x = np.column_stack([x, np.full(len(x), 0.1)])
    before, model = x.copy(), sigpca.fit_denoiser(x, method)
    residual = model.residual(x)
    np.testing.assert_allclose(residual, x - model.apply(x), atol=1e-12)
    np.testing.assert_array_equal(x, before)
    shares = np.nanmean(residual**2, axis=0)[:-1] / np.nanvar(x, axis=0)[:-1]
    np.testing.assert_allclose(model.removed_share, [*np.minimum(shares, 1), 0], atol=1e-9)


def test_truncation_is_plain_pca(rng):
    x = simulate_sensors(500, 8, spikes=0.01).data + 5
    x[:, 0] = x[:, 0] > 5
    left, values, right = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    expected = x.mean(axis=0) + (left[:, :2] * values[:2]) @ right[:2]
    np.testing.assert_allclose(sigpca.denoise(x, "truncate", 2), expected, atol=1e-9)


@pytest.mark.parametrize("method", ["bands", "broadband"])
def test_n_components_is_the_most_that_is_kept(method):
    x = simulate_sensors(3000, snr=10).data
    assert [sigpca.fit_denoiser(x, method, k).n_components for k in (2, 9, "auto")] == [2, 3, 3]


@pytest.mark.parametrize("method", ["broadband", "truncate"])
def test_by_rows_each_output_row_depends_on_its_own_input_alone(method, x, rng):
    model, order = sigpca.fit_denoiser(x, method), rng.permutation(len(x))
    np.testing.assert_allclose(model.apply(x[order]), model.apply(x)[order], atol=1e-10)
    np.testing.assert_allclose(model.apply(x[7:8]), model.apply(x)[7:8], atol=1e-10)


@methods
@settings(max_examples=60)
@given(
    rows=st.integers(2, 70), width=st.integers(1, 5), levels=st.sampled_from([2, 4, 1000]), gaps=st.booleans()
)
def test_tiny_and_coarse_input_gives_a_sane_result(method, rows, width, levels, gaps):
    rng = np.random.default_rng(rows * width)
    x = rng.integers(levels, size=(rows, width))
    if gaps:
        x = np.ma.MaskedArray(x, (rng.random(x.shape) < 0.2) & (np.arange(rows) > 0)[:, None])
    model = sigpca.fit_denoiser(x, method, time_axis=0)
    out = np.ma.filled(model.apply(x), np.nan)
    assert out.dtype == np.float64
    assert (np.abs(out - levels / 2)[~np.ma.getmaskarray(x)] <= levels).all()
    json.dumps(model.summary().json(), allow_nan=False)


@methods
def test_float32_and_channel_first_arrays_keep_their_form(method, x):
    out = sigpca.denoise(np.ascontiguousarray(x.T, np.float32), method, time_axis=1)
    assert out.dtype == np.float32
    np.testing.assert_allclose(out.T, sigpca.denoise(x, method), atol=1e-3)


def test_dead_stuck_and_noisy_sensors_are_named_and_do_not_disturb_the_rest(rng):
    array = simulate_sensors(6000, snr=10)
    x = array.data.copy()
    x[:, 0], x[2000:3500, 1], x[500:, 2] = 0.1, 7.0, -3.0
    x[:, 3] += 20 * array.noise_levels[3] * rng.normal(size=6000)
    model = sigpca.fit_denoiser(x)
    out = model.apply(x)
    assert (model.dead, model.stuck) == (["1"], ["2", "3"])
    assert model.stuck_share[1] == 0.25
    np.testing.assert_array_equal(out[:, [0, 2]], x[:, [0, 2]])
    np.testing.assert_array_equal(out[2000:3500, 1], 7)
    assert (out - array.truth)[:, 3:].std() < 1.3 * (sigpca.denoise(array.data) - array.truth)[:, 3:].std()
    text = " ".join(model.summary().findings)
    assert all(part in text for part in ["throughout: 1.", "2 (25.0%)", "their unit: 4 ("])


def test_padding_with_zeros_is_no_sensors_fault():
    x = simulate_sensors(3000).data
    x[-200:] = 0
    model = sigpca.fit_denoiser(x)
    assert not model.stuck
    assert not model.apply(x)[-200:].any()


@methods
@pytest.mark.parametrize(
    ("value", "rows", "words"), [(np.inf, 5, "infinite"), (np.nan, slice(None), "missing")]
)
def test_unusable_channels_are_named(method, x, value, rows, words):
    x = x.copy()
    x[rows, 2] = value
    with pytest.raises(sigpca.InputError, match=f"{words}.* channel 3"):
        sigpca.denoise(x, method)


@methods
def test_inf_in_new_data_is_refused(method, x):
    with pytest.raises(sigpca.InputError, match=r"infinite.* channel 1"):
        sigpca.fit_denoiser(x, method).apply(np.where(x == np.nanmax(x[:, 0]), -np.inf, x))


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (np.eye(9), {"method": "wiener"}, "'bands', 'broadband' or 'truncate'"),
        (np.eye(9), {"n_components": 0}, "whole number"),
        (np.eye(9), {"n_components": 0.9}, "whole number"),
        ([np.eye(9)] * 2, {}, "one recording"),
        (np.eye(3, 9), {}, "time_axis"),
        (np.eye(9), {"method": 2}, "n_components=2"),
        (np.eye(9), {"spikes": 5}, "True or False"),
        (np.eye(9), {"mains": True}, "sfreq="),
        (np.eye(3, 5000), {"time_axis": 0, "method": "broadband"}, "at most 4,096"),
        (np.eye(3, 40_000), {"time_axis": 0}, "at most 32,768"),
    ],
)
def test_bad_requests_name_the_fix(data, options, words):
    with pytest.raises(sigpca.InputError, match=words):
        sigpca.denoise(data, **options)
