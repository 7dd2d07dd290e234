"""Denoising rows as they arrive."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpca
from sigpca.synth import simulate_sensors

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format1"


def streamed(model, x, cuts=()):
    stream = model.live()
    blocks = np.split(x, sorted(cuts))
    parts = [stream.push(block) for block in blocks]
    assert [len(part) for part in parts] == [len(block) for block in blocks]
    assert not len(stream.flush())
    return np.vstack(parts)


def best_running_mean(x, score):
    return max(score(pd.DataFrame(x).ewm(alpha=a).mean().to_numpy()) for a in (0.02, 0.05, 0.1, 0.2, 0.5, 1))


@pytest.fixture(scope="module", params=[0, 1], ids=["white", "pink"])
def fitted(request):
    array = simulate_sensors(3000, 8, 2, snr=10, colour=request.param, spikes=0.003, dropouts=0.03)
    x = array.data[:400].copy()
    x[:, 0], x[200:203] = np.maximum(x[:, 0], 0), np.nan
    return sigpca.fit_denoiser(np.vstack([x, array.data[400:]])), x


@settings(max_examples=6)
@given(cuts=st.lists(st.integers(0, 400), max_size=30))
def test_no_row_is_held_back_and_block_sizes_do_not_matter(fitted, cuts):
    np.testing.assert_allclose(streamed(*fitted, cuts), streamed(*fitted), atol=1e-10)


def test_single_rows_and_a_saved_model_give_the_same(fitted, tmp_path):
    model, x = fitted
    model.save(tmp_path / "model")
    out = streamed(sigpca.load(tmp_path / "model"), x, range(1, len(x)))
    np.testing.assert_allclose(out, streamed(model, x), atol=1e-10)
    assert not np.isnan(out).any()


def test_it_matches_the_kalman_filter_of_the_true_model(rng):
    truth = 0.3 * rng.normal(size=20_000).cumsum()
    x = truth + rng.normal(size=len(truth))
    ahead = (0.09 + np.sqrt(0.09**2 + 4 * 0.09)) / 2
    error = sigpca.fit_denoiser(x).live().push(x) - truth
    assert error.var() == pytest.approx(ahead / (ahead + 1), rel=0.1)


@pytest.mark.parametrize("colour", [0, 1, 2])
def test_it_beats_a_tuned_running_mean(colour):
    array = simulate_sensors(6000, 8, 2, colour=colour)
    live = array.snr(streamed(sigpca.fit_denoiser(array.data), array.data))
    assert live > best_running_mean(array.data, array.snr) + 3


def test_a_spike_is_held_back_and_a_step_is_followed_from_its_second_row():
    array = simulate_sensors(3000, 8, 2, snr=10)
    model, x = sigpca.fit_denoiser(array.data), array.data.copy()
    x[1000, 2] += 100
    x[2000:, 5] += 100
    errors = np.abs(streamed(model, x) - array.truth)
    assert errors[990:1020].max() < 2
    assert np.abs(streamed(model, x)[2001:, 5] - x[2001:, 5]).max() < 4 * array.noise_levels[5]


@pytest.mark.parametrize("method", ["broadband", "truncate"])
def test_by_rows_live_is_apply(method):
    x = simulate_sensors(1000, 8, spikes=0.003, dropouts=0.03).data
    model = sigpca.fit_denoiser(x, method)
    np.testing.assert_allclose(streamed(model, x, [1, 50]), model.apply(x), atol=1e-10)


def test_frames_are_matched_by_name_and_come_back_whole():
    frame = pd.DataFrame(simulate_sensors(1000, 4, 1).data, columns=list("abcd")).assign(site="north")
    model = sigpca.fit_denoiser(frame)
    stream = model.live()
    out = pd.concat([stream.push(frame.iloc[:30, ::-1]), stream.push(frame[30:60]), stream.flush()])
    pd.testing.assert_frame_equal(out[frame.columns], model.live().push(frame[:60]))


def test_inf_is_refused_and_the_stream_goes_on(fitted):
    model, x = fitted
    stream = model.live()
    first = stream.push(x[:100])
    with pytest.raises(sigpca.InputError, match="infinite"):
        stream.push(np.full((1, 8), np.inf))
    np.testing.assert_allclose(np.vstack([first, stream.push(x[100:])]), streamed(model, x), atol=1e-10)


def test_a_model_of_format_1_runs_live_on_each_row_alone():
    model = sigpca.load(FORMAT_1 / "denoiser.model")
    with np.load(FORMAT_1 / "signals.npz") as stored:
        x = stored["input"].T.astype(float)
    out = streamed(model, x, [1, 700])
    removed = (x - out).std(axis=0) / model.noise
    assert removed.max() < 1.5
    assert removed.min() > 0


def test_single_rows_come_back_as_single_rows():
    x = sigpca.synth.simulate_sensors(1000, 6).data
    model = sigpca.fit_denoiser(x)
    stream = model.live()
    np.testing.assert_allclose([stream.push(row) for row in x[:30]], model.live().push(x[:30]), atol=1e-9)
