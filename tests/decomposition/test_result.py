"""What a decomposition gives back."""

import copy
import dataclasses
import json

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca import InputError


@pytest.mark.parametrize(
    "options", [{}, {"scale": "std"}, {"center": False}, {"center": False, "scale": "std"}]
)
def test_signals_follow_the_model(planted, options):
    pca = sigpca.decompose(planted, 3, **options)
    parts = [np.outer(pca.scores[:, i], pca.loads[:, i]) * pca.scale for i in range(3)]
    assert_allclose(pca.scores, (planted - pca.mean) / pca.scale @ pca.loads, atol=1e-11)
    assert_allclose(np.linalg.norm(pca.scores, axis=0), pca.singular_values)
    assert_allclose(pca.component(1), parts[1], atol=1e-11)
    assert_allclose(pca.reconstruct(), pca.mean + sum(parts))
    assert_allclose(pca.reconstruct(keep=2), pca.mean + parts[0] + parts[1])
    assert_allclose(pca.reconstruct(keep=["PC3", 0]), pca.mean + parts[0] + parts[2])
    assert_allclose(pca.residual(keep=0), planted - pca.mean, atol=1e-11)
    assert_allclose(pca.residual(), planted - pca.reconstruct(), atol=1e-11)
    assert_allclose(pca.remove([0, "PC3", 0]), planted - parts[0] - parts[2])
    assert_array_equal(pca.remove([]), planted)


def test_variance_shares_per_component_and_channel(planted):
    pca = sigpca.decompose(planted, 2)
    assert_allclose(pca.explained_ratio, pca.scores.var(axis=0) / planted.var(axis=0).sum())
    assert_allclose(pca.explained_per_channel, 1 - pca.residual().var(axis=0) / planted.var(axis=0))
    assert pca.explained_total == pytest.approx(pca.explained_ratio.sum())
    assert pca.storage_ratio() == pytest.approx(4800 / (2 * 608 + 8))


def test_how_many_components_are_kept(planted):
    shares = np.cumsum(sigpca.decompose(planted).explained_ratio)
    assert len(shares) == 8
    assert sigpca.decompose(planted, "auto").n_components == 3
    assert sigpca.decompose(planted, variance=shares[1]).n_components == 2
    assert sigpca.decompose(planted, variance=shares[1] + 1e-6).n_components == 3
    assert sigpca.decompose(planted, variance=1).n_components == 8


def test_auto_on_pure_noise_gives_the_mean(rng):
    x = rng.standard_normal((2000, 12))
    pca = sigpca.decompose(x, "auto")
    assert pca.scores.shape == (2000, 0)
    assert_allclose(pca.reconstruct(), np.tile(x.mean(axis=0), (2000, 1)))
    assert "none is kept" in repr(pca)


@pytest.mark.parametrize("scale", ["auto", "std"])
@pytest.mark.parametrize("rows", [600, 5])
def test_a_flat_channel_is_named_and_passed_through(planted, scale, rows):
    x = planted[:rows]
    x[:, 2] = 0.1
    pca = sigpca.decompose(x, scale=scale, time_axis=0)
    assert (pca.flat_channels, pca.n_components) == (["3"], min(7, rows - 1))
    assert not pca.loads[2].any()
    assert not pca.residual()[:, 2].any()
    assert_array_equal(pca.reconstruct(keep=2)[:, 2], x[:, 2])
    assert_array_equal(pca.reconstruct(x + 1)[:, 2], x[:, 2] + 1)
    assert "Flat" in repr(pca)


def test_without_centring_a_constant_channel_is_fitted():
    pca = sigpca.decompose(np.tile([3.0, 4, 0], (10, 1)), 1, center=False)
    assert_allclose(pca.loads[:, 0], [0.6, 0.8, 0])
    assert_allclose(pca.explained_ratio, 1)


@pytest.mark.parametrize("saved_as", [None, "x.edf", "x_raw.fif"])
def test_an_average_reference_lowers_the_rank(planted, make_raw, tmp_path, saved_as):
    raw = make_raw((planted - planted.mean(axis=1, keepdims=True)) * 1e-6)
    if saved_as == "x.edf":
        raw.export(tmp_path / saved_as, verbose=False)
    elif saved_as:
        raw.save(tmp_path / saved_as, verbose=False)
    assert sigpca.decompose(tmp_path / saved_as if saved_as else raw).rank == 7


def test_a_duplicate_channel_lowers_the_rank(planted):
    assert sigpca.decompose(planted).rank == 8
    assert sigpca.decompose(np.column_stack([planted, planted[:, 0]])).rank == 8


def test_tesla_and_volts_in_either_order_both_count(planted, make_raw):
    raw = make_raw(planted * np.repeat([1e-13, 1e-5], 4), ["mag"] * 4 + ["eeg"] * 4)
    turned = raw.copy().reorder_channels(raw.ch_names[::-1])
    first, second = sigpca.decompose(raw, 3), sigpca.decompose(turned, 3)
    assert_allclose(first.loads, second.loads[::-1], atol=1e-10)
    assert first.explained_per_channel.min() > 0.98
    assert "by unit" in repr(first)


def test_the_summary_says_when_one_channel_dominates(planted):
    assert "alone holds" not in repr(sigpca.decompose(planted, scale="std"))
    planted[:, 4] *= 1000
    summary = sigpca.decompose(planted).summary()
    assert "Channel 5 alone holds 100%" in summary.text()
    assert len(json.loads(json.dumps(summary.json()))["singular_values"]) == 8


def test_unused_channels_and_bad_spans_stay_out_and_come_back(planted, make_raw):
    dirty = planted.copy()
    dirty[100:150] *= 1e4
    raw = make_raw(dirty, ["eeg"] * 3 + ["stim", "eog"] + ["eeg"] * 3)
    raw.info["bads"] = ["E6"]
    raw.set_annotations(mne.Annotations([1], [0.5], ["bad_move"]))
    used, rows = [0, 1, 2, 5, 7], np.r_[:100, 150:600]
    pca, wanted = sigpca.decompose(raw, 2), sigpca.decompose(planted[rows][:, used], 2)
    assert pca.channels == ["E0", "E1", "E2", "E5", "E7"]
    expected = dirty.copy()
    expected[np.ix_(rows, used)] = wanted.reconstruct()
    assert_allclose(pca.reconstruct().get_data().T, expected, rtol=1e-10)
    assert_array_equal(pca.residual().get_data()[[3, 4, 6]], dirty.T[[3, 4, 6]])
    assert not pca.residual().get_data()[used, 100:150].any()


def test_epochs_are_fitted_over_all_trials(planted):
    trials = planted.reshape(6, 100, 8).transpose(0, 2, 1)
    epochs = mne.EpochsArray(trials, mne.create_info(8, 100, "eeg"), verbose=False)
    rebuilt = sigpca.decompose(epochs, 2).reconstruct().get_data()
    assert_allclose(rebuilt.transpose(0, 2, 1).reshape(600, 8), sigpca.decompose(planted, 2).reconstruct())


@pytest.mark.parametrize("how", ["missing", "bad"])
def test_a_channel_lost_after_the_fit_is_solved_from_the_rest(rng, make_raw, how):
    raw = make_raw(rng.standard_normal((500, 3)) @ rng.standard_normal((3, 8)) + 7)
    pca, later = sigpca.decompose(raw, 3), raw.copy()
    if how == "missing":
        later.drop_channels(["E2"])
    else:
        later.apply_function(lambda row: row * 1e6, picks=["E2"], verbose=False).info["bads"] = ["E2"]
    assert_allclose(pca.project(later), pca.scores, atol=1e-6)
    assert_allclose(pca.reconstruct(later).get_data(), later.get_data(), atol=1e-6)


def test_unknown_channels_are_refused_by_name(planted):
    frame = pd.DataFrame(planted, columns=list("abcdefgh"))
    with pytest.raises(InputError, match="a, b, c, d, e"):
        sigpca.decompose(frame).project(frame.rename(columns=dict(zip("abcde", "ABCDE", strict=True))))
    with pytest.raises(InputError, match="8 channels but the data has 7"):
        sigpca.decompose(planted).project(planted[:, 1:])
    with pytest.raises(InputError, match="Transpose"):
        sigpca.decompose(planted).project(planted.T)
    with pytest.raises(InputError, match="as one row"):
        sigpca.decompose(planted).project(planted[0])


def test_a_channels_first_fit_returns_channels_first(planted):
    pca = sigpca.decompose(planted.T, 3, time_axis=1)
    assert_allclose(pca.reconstruct().T, sigpca.decompose(planted, 3).reconstruct())
    assert_allclose(pca.project(planted.T[:, :5]), pca.scores[:5])
    assert_allclose(pca.project(planted[:50]), pca.scores[:50])


def test_a_change_in_place_is_noticed_and_the_model_stays_valid(planted, make_raw):
    raw = make_raw(planted)
    pca = sigpca.decompose(raw, 3)
    wanted = pca.project(raw)
    raw.filter(5, None, verbose=False)
    with pytest.raises(InputError, match="changed in place"):
        pca.reconstruct()
    assert_allclose(pca.project(make_raw(planted)), wanted)
    assert pca.suggested_rank == 3


def test_a_short_stretch_changed_in_place_is_noticed(rng):
    x = rng.standard_normal((5000, 4))
    pca = sigpca.decompose(x)
    x[100:200, 1] = 0
    with pytest.raises(InputError, match="changed in place"):
        pca.residual()


def test_the_model_is_immutable(planted):
    pca = sigpca.decompose(planted)
    with pytest.raises(dataclasses.FrozenInstanceError):
        pca.singular_values = None
    for array in (pca.loads, pca.scores, pca.mean, pca.explained_ratio):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_copy_still_has_the_fitted_data(planted):
    pca = sigpca.decompose(planted, 2)
    assert_array_equal(copy.deepcopy(pca).reconstruct(), copy.copy(pca).reconstruct())


@pytest.mark.parametrize("change", [lambda raw: raw.crop(1, 2), lambda raw: raw.pick(["E3", "E1"])])
def test_cropping_or_picking_afterwards_leaves_the_fitted_data(planted, make_raw, change):
    raw = make_raw(planted)
    pca = sigpca.decompose(raw)
    change(raw)
    assert_allclose(pca.reconstruct().get_data().T, planted)


def test_names_stay_text_in_the_notebook_display(planted):
    html = sigpca.decompose(pd.DataFrame(planted[:, :2], columns=["<script>", "b"]))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def with_value(value, rows=slice(7, 8)):
    x = np.random.default_rng(0).standard_normal((50, 4))
    x[rows, 2] = value
    return x


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (with_value(np.inf), {}, r"infinite.*channel 3"),
        (with_value(-np.inf).T, {"time_axis": 0}, r"infinite.*channel 8"),
        (with_value(np.nan, slice(None)), {}, r"missing.*channel 3"),
        (with_value(0) * 1j, {}, "complex"),
        (np.ones((1, 4)), {}, "one sample"),
        (np.ones((1, 4)), {"time_axis": 0}, "only one sample"),
        (np.ones((9, 0)), {}, "no channels"),
        (np.ones((9, 3)), {}, "flat"),
        (np.ones((9, 3, 2)), {}, "time × channel"),
        (with_value(0).T, {}, r"time_axis=1.*time_axis=0"),
        (with_value(0), {"time_axis": 2}, "time_axis"),
        (with_value(0), {"n_components": 5}, "at most 4"),
        (with_value(0), {"n_components": 0}, "whole number"),
        (with_value(0), {"n_components": 0.9}, "variance=0.9"),
        (with_value(0), {"variance": 95}, "share"),
        (with_value(0), {"n_components": 1, "variance": 0.5}, "not both"),
        (with_value(0), {"scale": True}, "scale must be"),
        (np.broadcast_to(0.0, (20_000, 20_000)), {}, "at most 16,384"),
        ([["a", "b"], ["c", "d"]], {}, "numbers"),
        ([[1, 2], [3]], {}, "differ in length"),
        (None, {}, "NoneType"),
    ],
)
def test_bad_input_names_its_cause(x, options, message):
    with pytest.raises(InputError, match=message):
        sigpca.decompose(x, **options)


@pytest.mark.parametrize("component", [3, "PC0", "PC4", "first", 1.0, True])
def test_unknown_components_are_refused(planted, component):
    with pytest.raises(InputError, match="component"):
        sigpca.decompose(planted, 3).remove([component])


def test_inf_in_new_data_is_refused(planted):
    pca = sigpca.decompose(planted.copy(), 3)
    planted[9, 1] = np.inf
    with pytest.raises(InputError, match=r"infinite.*channel 2"):
        pca.reconstruct(planted)


def test_a_real_edf_matches_a_direct_svd_without_its_padding(real_data):
    path = real_data / "eeg/S001R01.edf"
    data = mne.io.read_raw(path, verbose=False).get_data().T[:-128]
    wanted = np.linalg.svd(data - data.mean(axis=0), compute_uv=False)
    assert_allclose(sigpca.decompose(path).singular_values, wanted, rtol=0, atol=1e-12 * wanted[0])


def test_the_summary_opens_with_what_stands_above_the_noise(rng):
    noise = rng.standard_normal((2000, 8))
    x = noise + 5 * rng.standard_normal((2000, 1))
    assert "Of 8 components, 1 stands above the noise" in repr(sigpca.decompose(x))
    assert "No component stands above the noise" in repr(sigpca.decompose(noise, "auto"))
    x[:, 2] *= 1e-4
    assert "Too small beside the others to count: 3." in repr(sigpca.decompose(x))
