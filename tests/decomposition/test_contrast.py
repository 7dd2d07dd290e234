import mne
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import sigpca
from sigpca import InputError


@pytest.fixture
def background(rng):
    mixing = rng.standard_normal((8, 8)) * np.geomspace(10, 1, 8)[:, None]
    return rng.standard_normal((6000, 8)) @ mixing


def likeness(load, pattern):
    return abs(load @ pattern) / np.linalg.norm(pattern)


def test_it_solves_the_generalised_eigenproblem(background, rng):
    x, reference = background[:2000] * rng.uniform(0.5, 2, 8) + 5, background[2000:]
    result = sigpca.contrast(x, reference)
    assert_allclose(result.power_ratio, scipy.linalg.eigvalsh(np.cov(x.T), np.cov(reference.T))[::-1])
    assert_allclose(np.cov(result.scores.T), np.diag(result.explained_variance), atol=1e-8)
    assert_allclose(np.linalg.norm(result.loads, axis=0), 1)
    assert_allclose(result.reconstruct(), x, atol=1e-9)
    assert result.explained_ratio.sum() == pytest.approx(1)


def test_the_null_direction_of_an_average_reference_is_left_out(background):
    x = (background - background.mean(axis=1, keepdims=True)).astype(np.float32)
    result = sigpca.contrast(x[:3000], x[3000:])
    assert result.n_components == 7
    assert_allclose(result.power_ratio, 1, rtol=0.3)


def test_a_span_is_contrasted_with_the_rest(background, rng, make_raw):
    pattern = rng.standard_normal(8)
    background[1000:2000] += np.outer(rng.standard_normal(1000) * 5, pattern)
    raw = make_raw(background).set_annotations(mne.Annotations([10], [10], ["task"]))
    by_time, by_label = sigpca.contrast(raw, span=(10, 20)), sigpca.contrast(raw, span="task")
    assert likeness(by_time.loads[:, 0], pattern) > 0.97
    assert_allclose(
        by_time.power_ratio,
        sigpca.contrast(background[1000:2000], np.delete(background, np.s_[1000:2000], 0)).power_ratio,
    )
    assert_allclose(by_label.loads, by_time.loads)
    assert by_time.scores.shape == (6000, 8)


def test_a_band_finds_a_weak_rhythm_under_offsets(background, rng, make_raw):
    pattern, rhythm = rng.standard_normal(8), np.sin(2 * np.pi * 10 * np.arange(6000) / 100)
    raw = make_raw(background + np.outer(2 * rhythm, pattern) + 1e5 * rng.standard_normal(8))
    result = sigpca.contrast(raw, band=(9, 11), reference_band=(20, 40))
    assert likeness(result.loads[:, 0], pattern) > 0.95
    assert abs(result.scores[:, 0].mean()) < 1e-6


def test_short_spans_are_cut_from_the_filtered_recording(background, make_raw):
    raw, spans = make_raw(background), [(start, start + 0.2) for start in range(3, 57)]
    wanted = sigpca.contrast(raw.copy().filter(9, 11, verbose=False), span=spans)
    background += np.outer(1e3 * np.sin(np.arange(6000) / 10), np.ones(8))
    slow = sigpca.contrast(make_raw(background), span=spans, band=(9, 11), reference_band=(9, 11))
    assert slow.singular_values.max() < 1.5 * wanted.singular_values.max()


@pytest.mark.parametrize(("band", "hertz"), [((0, 4), 1), ((None, 4), 1), ((30, 50), 45), ((30, None), 45)])
def test_a_band_may_be_open_at_one_end(background, rng, make_raw, band, hertz):
    pattern, rhythm = rng.standard_normal(8), np.sin(2 * np.pi * hertz * np.arange(6000) / 100)
    raw = make_raw(background + np.outer(5 * rhythm, pattern) + 1e5 * rng.standard_normal(8))
    result = sigpca.contrast(raw, band=band, reference_band=(10, 20))
    assert likeness(result.loads[:, 0], pattern) > 0.95


def test_a_weak_source_in_few_channels_is_not_taken_for_a_null_direction(rng):
    sources, mixing = rng.standard_normal((2, 5000, 3)) * [1, 1, 1e-4], rng.standard_normal((3, 3))
    result = sigpca.contrast((sources[0] * [1, 1, 10]) @ mixing, sources[1] @ mixing)
    assert_allclose(result.power_ratio, [100, 1, 1], rtol=0.1)


@pytest.mark.parametrize("channels", [2, 3, 6])
def test_a_coarsely_stored_average_reference_of_few_channels_is_still_null(background, channels):
    x = background[:, :channels] - background[:, :channels].mean(axis=1, keepdims=True)
    x = np.round(x * 30 + np.arange(channels) / 7)
    assert sigpca.contrast(x[:3000], x[3000:]).n_components == channels - 1


def test_an_evoked_response_against_its_trials_is_dss(background, rng):
    pattern, wave = rng.standard_normal(8), np.hanning(100) * np.sin(np.arange(100) / 5)
    trials = background.reshape(60, 100, 8).transpose(0, 2, 1) + 4 * np.outer(pattern, wave)
    epochs = mne.EpochsArray(trials, mne.create_info(8, 100, "eeg"), verbose=False)
    result = sigpca.contrast(epochs.average(), epochs, 1)
    assert abs(np.corrcoef(result.scores[:, 0], wave)[0, 1]) > 0.98
    assert result.reconstruct(epochs).get_data().shape == trials.shape


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a reference"),
        ({"band": (1, 2)}, "sampling rate"),
        ({"band": 10}, "is a pair"),
        ({"span": [(1, 2), (3,)]}, "is a pair"),
        ({"span": (9, 5)}, "start first"),
        ({"reference": np.ones((50, 8))}, "the reference is flat"),
        ({"span": (7e3, 8e3)}, "fewer than two"),
    ],
)
def test_bad_input_names_its_cause(background, options, message):
    with pytest.raises(InputError, match=message):
        sigpca.contrast(background, **options)
