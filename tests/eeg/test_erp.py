import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import sigpca
from sigpca.core.rotation import promax
from sigpca.plot.style import figure_of

TIMES = np.arange(-20, 80) / 100
# Peaks and widths in seconds. Neighbours overlap, with cosines of 0.25 and 0.39.
PEAKS, WIDTHS = np.array([0.17, 0.28, 0.45]), np.array([0.03, 0.06, 0.11])
SHAPES = np.exp(-0.5 * ((TIMES - PEAKS[:, None]) / WIDTHS[:, None]) ** 2)
NAMES = [f"E{number}" for number in range(16)]
INFO = mne.create_info(NAMES, 100, "eeg")


def evoked(data, comment="", info=INFO):
    return mne.EvokedArray(data, info, TIMES[0], comment, verbose=False)


def background(rng, shape, colour):
    noise = rng.standard_normal((*shape, 3 * len(TIMES)))
    if colour == "drifting":
        noise = signal.lfilter([1], [1, -0.9], noise)
    if colour in ("low-passed", "shared"):
        noise = signal.sosfiltfilt(signal.butter(4, 15, fs=100, output="sos"), noise)
    if colour == "shared":
        noise = noise + np.roll(noise, 1, axis=-2) + np.roll(noise, 2, axis=-2)
    return noise[..., len(TIMES) : -len(TIMES)] * (0.6e-6 / noise.std())


def simulate(seed=0, colour="white", subjects=12):
    """Return subject × condition × channel × time, and the amplitudes. Targets add 3 µV to the last shape."""
    rng = np.random.default_rng(seed)
    amplitudes = rng.normal([-3, 2, 4], [2.5, 2, 2], (subjects, 2, len(NAMES), 3))
    amplitudes[:, 1, :, 2] += 3
    return 1e-6 * amplitudes @ SHAPES + background(rng, amplitudes.shape[:3], colour), amplitudes


def nested(data):
    return [[evoked(standard, "standard"), evoked(target, "target")] for standard, target in data]


@pytest.fixture
def study():
    return nested(simulate(subjects=3)[0])


@pytest.mark.parametrize("colour", ["white", "drifting", "low-passed", "shared"])
def test_planted_waveforms_are_counted_and_recovered(colour):
    for seed in range(5):
        model = sigpca.decompose_erp(nested(simulate(seed, colour)[0]))
        assert (model.n_components, model.rotation) == (3, "promax")
        assert np.corrcoef(SHAPES, model.waveforms.T)[:3, 3:].max(axis=1).min() >= 0.95


@pytest.mark.parametrize("colour", ["white", "drifting", "low-passed", "shared"])
@pytest.mark.parametrize("corrected", [False, True])
def test_noise_has_no_components(rng, colour, corrected):
    noise = background(rng, (12, 2, len(NAMES)), colour)
    model = sigpca.decompose_erp(nested(noise - corrected * noise[..., :20].mean(axis=-1, keepdims=True)))
    assert (model.suggested_rank, model.n_components) == (0, 1)
    assert "none above the background" in repr(model)


def test_waveforms_with_overlapping_scalp_maps_are_parted(rng):
    shapes = np.exp(-0.5 * ((TIMES - [[0.25], [0.42]]) / [[0.05], [0.07]]) ** 2)
    maps = np.exp(-(((np.linspace(0, 1, len(NAMES))[:, None] - [0.2, 0.8]) / 0.3) ** 2))
    data = maps * rng.normal(5e-6, 1e-6, (12, 2, 1, 2)) @ shapes
    study = nested(data + background(rng, data.shape[:3], "white") / 2)
    model, plain = sigpca.decompose_erp(study), sigpca.decompose_erp(study, rotation="promax")
    found, missed = (np.corrcoef(shapes, m.loads.T)[:2, 2:].max(axis=1).min() for m in (model, plain))
    assert found >= 0.95 > missed
    assert (model.rotation, plain.rotation) == ("balanced promax", "promax")
    assert "Plain promax" in repr(model)
    assert_allclose(model.scores @ model.loads.T, plain.scores @ plain.loads.T, atol=1e-17)


def test_data_without_noise_gives_its_rank():
    assert sigpca.decompose_erp(nested(1e-6 * simulate(subjects=3)[1] @ SHAPES)).n_components == 3


@pytest.mark.parametrize("rotation", ["promax", "varimax", None])
def test_the_model_is_the_truncated_svd(rotation):
    data = simulate(subjects=3)[0]
    model = sigpca.decompose_erp(nested(data), 3, rotation=rotation)
    rows = data.reshape(-1, len(TIMES))
    left, values, right = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    assert_allclose(model.mean, rows.mean(axis=0))
    assert_allclose(model.scores @ model.loads.T, left[:, :3] * values[:3] @ right[:3], atol=1e-17)
    assert_allclose(model.explained_ratio.sum(), (values[:3] ** 2).sum() / (values**2).sum())
    assert_allclose(model.explained_variance, model.scores.var(axis=0, ddof=1))
    assert_allclose(model.correlation, np.corrcoef(model.scores.T), atol=1e-12)
    assert (np.diff(model.explained_ratio) <= 0).all()
    if rotation == "promax":
        factors = right[:3].T * values[:3] / np.sqrt(len(rows) - 1) * 1e6
        sizes = rows.std(axis=0)
        expected = np.abs(factors @ promax(factors / np.maximum(sizes, sizes.max() / 3)[:, None], 3))
        assert_allclose(np.sort(np.abs(model.waveforms)), np.sort(expected), atol=1e-7)


def test_the_table_gives_the_planted_effect_in_microvolts():
    data, amplitudes = simulate()
    model = sigpca.decompose_erp(nested(data))
    table = model.to_pandas()
    assert list(table) == ["subject", "condition", "channel", "component", "score", "amplitude"]
    assert_array_equal(table["score"], model.scores.ravel())
    assert_allclose(np.sort(model.peak_times), PEAKS, atol=0.035)
    late = table[table["component"] == model.labels[model.peak_times.argmax()]]
    assert np.corrcoef(late["amplitude"], amplitudes[..., 2].ravel())[0, 1] > 0.95
    means = late.groupby("condition")["amplitude"].mean()
    assert_allclose(means[["standard", "target"]], amplitudes[..., 2].mean(axis=(0, 2)), rtol=0.15)


def test_every_nesting_gives_the_same_table(study):
    def table(x):
        frame = sigpca.decompose_erp(x, 3).to_pandas()
        return frame.sort_values(["subject", "condition", "channel", "component"], ignore_index=True)

    standards, targets = zip(*study, strict=True)
    bare = [[evoked(one.data) for one in pair] for pair in study]
    for layout in [
        [one for pair in study for one in pair],
        [*standards, *targets],
        [standards, targets],
        {"standard": standards, "target": targets},
        {"standard": [pair[0] for pair in bare], "target": [pair[1] for pair in bare]},
        dict(enumerate(study, 1)),
        {number: {"standard": one, "target": other} for number, (one, other) in enumerate(bare, 1)},
    ]:
        pd.testing.assert_frame_equal(table(layout), table(study), atol=1e-12, rtol=1e-6)


def test_a_dict_of_single_evokeds(study):
    conditions = sigpca.decompose_erp({"a": study[0][0], "b": study[0][1]}, 2)
    assert (conditions.subjects, conditions.conditions) == (("1",), ("a", "b"))
    subjects = sigpca.decompose_erp({"a": study[0][0], "b": study[1][0]}, 2)
    assert (subjects.subjects, subjects.conditions) == (("a", "b"), ("standard",))


def test_channels_are_matched_by_name_and_others_left_out(study, rng):
    expected = sigpca.decompose_erp(study, 3)
    info = mne.create_info([*NAMES[::-1], "VEOG", "STI", "Oz"], 100, ["eeg"] * 17 + ["stim", "eeg"])
    info["bads"] = ["Oz"]
    study[1][0] = evoked(np.vstack([study[1][0].data[::-1], rng.normal(size=(3, 100))]), "standard", info)
    before = study[1][0].data.copy()
    model = sigpca.decompose_erp(study, 3)
    pd.testing.assert_frame_equal(model.to_pandas(), expected.to_pandas())
    assert set(model.unused) == {"VEOG", "STI", "Oz"}
    assert_array_equal(study[1][0].data, before)


def test_a_bad_channel_or_a_gap_costs_only_its_own_waveform(study):
    study[0][0].info["bads"] = ["E3"]
    study[2][1].data[5, 7] = np.nan
    model = sigpca.decompose_erp(study, 3)
    assert (model.n_waveforms, len(model.scores)) == (94, 95)
    assert model.observations[np.isnan(model.scores[:, 0])].values.tolist() == [[3, "target", "E5"]]


def test_epochs_are_single_trials_named_by_their_events(tmp_path):
    data = simulate(subjects=4)[0].reshape(8, len(NAMES), -1)
    data[2, 0, 50] = 1
    events = np.column_stack([np.arange(8) * 100 + 20, np.zeros(8, int), [1, 2] * 4])
    raw = mne.io.RawArray(np.hstack(list(data)), INFO, verbose=False)
    options = {"baseline": None, "reject": {"eeg": 1e-3}, "verbose": False}
    epochs = mne.Epochs(raw, events, {"standard": 1, "target": 2}, -0.2, 0.79, **options)
    model = sigpca.decompose_erp(epochs, 3)
    assert len(epochs.events) == 8
    waves = model.observations.drop_duplicates("epoch")
    assert waves["epoch"].tolist() == [0, 1, 3, 4, 5, 6, 7]
    assert waves["condition"].tolist()[:3] == ["standard", "target", "target"]
    kept = [evoked(trial) for trial in np.delete(data, 2, axis=0)]
    assert_allclose(model.scores, sigpca.decompose_erp(kept, 3).scores, atol=1e-14)
    split = sigpca.decompose_erp({name: epochs[name] for name in epochs.event_id}, 3)
    assert (split.subjects, split.conditions) == (("1",), ("standard", "target"))
    assert sigpca.decompose_erp({"s1": epochs, "s2": epochs}, 3).subjects == ("s1", "s2")


def test_files_of_several_conditions(study, tmp_path):
    paths = [tmp_path / f"{number}-ave.fif" for number in range(3)]
    for path, pair in zip(paths, study, strict=True):
        mne.write_evokeds(path, pair, verbose=False)
    model, expected = sigpca.decompose_erp(paths, 3), sigpca.decompose_erp(study, 3)
    pd.testing.assert_frame_equal(model.observations, expected.observations)
    assert_allclose(model.waveforms, expected.waveforms, atol=1e-5)


def test_a_saved_model_scores_new_data(study, tmp_path):
    model = sigpca.decompose_erp(study)
    model.save(tmp_path / "erp")
    loaded = sigpca.load(tmp_path / "erp")
    assert loaded.summary().json() == model.summary().json()
    assert_array_equal(loaded.project(study), model.scores)
    pd.testing.assert_frame_equal(loaded.to_pandas(study), model.to_pandas())
    with pytest.raises(sigpca.InputError, match="Pass the data"):
        loaded.to_pandas()
    with pytest.raises(sigpca.InputError, match="same latencies"):
        loaded.project(study[0][0].copy().shift_time(0.01))


def test_magnetometers_are_shown_in_femtotesla(study):
    data = study[0][0].data
    model = sigpca.decompose_erp(evoked(data * 1e-9, info=mne.create_info(NAMES, 100, "mag")), 2)
    assert model.shown_unit == "fT"
    assert_allclose(model.waveforms, sigpca.decompose_erp(evoked(data), 2).waveforms, atol=1e-7)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda one: [], {}, "an empty list"),
        (lambda one: one.data, {}, "EvokedArray"),
        (lambda one: mne.io.RawArray(one.data, INFO, verbose=False), {}, "mne.Epochs"),
        (lambda one: [[[one]]], {}, "two levels"),
        (lambda one: [one, one.copy().crop(0, 0.5)], {}, "same latencies"),
        (lambda one: one.pick([0]), {}, "two waveforms"),
        (lambda one: evoked(one.data * 0), {}, "two waveforms"),
        (lambda one: evoked(one.data * np.nan), {}, "two waveforms"),
        (lambda one: evoked(one.data * np.inf), {}, "inf.*E0"),
        (lambda one: evoked(one.data, info=mne.create_info(16, 100, ["mag", "grad"] * 8)), {}, "Choose one"),
        (lambda one: evoked(np.ones((16, 5000))), {}, "decimate"),
        (lambda one: one, {"n_components": 16}, "only 15"),
        (lambda one: one, {"n_components": 0.9}, "whole number"),
        (lambda one: one, {"rotation": "ica"}, "rotation must"),
    ],
)
def test_bad_input_is_named(study, make, options, message):
    with pytest.raises(sigpca.InputError, match=message):
        sigpca.decompose_erp(make(study[0][0]), **options)


def test_the_p300_of_a_real_recording(real_data):
    path = real_data / "eeg/eeglab_data_epochs_ica.set"
    trials = sigpca.decompose_erp(path)
    assert set(trials.unused) == {"EOG1", "EOG2"}
    # Single trials are mostly background, which neighbouring electrodes share.
    assert trials.suggested_rank < 15
    means = trials.to_pandas().groupby("component")["amplitude"].mean()
    assert 0.28 < trials.peak_times[trials.labels.index(means.idxmax())] < 0.45
    average = sigpca.decompose_erp(sigpca.read(path).to_mne().average().crop(-0.2, 0.8))
    assert 0.28 < average.peak_times[0] < 0.45


def test_each_component_gets_a_panel_with_its_conditions_and_maps(tmp_path):
    names = ["Fp1", "Fp2", "F3", "F4", "C3", "Cz", "C4", "P3", "Pz", "P4", "Oz"]
    shape = np.exp(-(((np.arange(60) - 30) / 6) ** 2))
    sizes = np.where(np.array(names) == "Pz", 4e-6, 1e-6)

    def evoked(gain):
        return mne.EvokedArray(np.outer(gain * sizes, shape), mne.create_info(names, 100.0, "eeg"))

    study = {
        name: {"$rare$": evoked(-2 - own), "usual": evoked(own)} for name, own in [("a", 0.5), ("b", 1.5)]
    }
    model = sigpca.decompose_erp(study, 1)
    model.save(tmp_path / "erp")
    loaded = sigpca.load(tmp_path / "erp")
    with sigpca.plot.offscreen():
        assert len(sigpca.plot.erp(loaded).figure.axes) == 1
        for ax in (sigpca.plot.erp(model), sigpca.plot.erp(loaded, evokeds=study)):
            _, course, rare, usual = figure_of(ax).axes
            assert course.get_title("left") == "PC1 at Pz: 300 ms"
            assert_allclose(
                [line.get_ydata() for line in course.lines[:2]], np.outer([-12, 4], shape), atol=1e-6
            )
            assert (rare.get_title(), usual.get_title()) == (r"\$rare\$", "usual")
            peaks = rare.images[0].get_array().min(), usual.images[0].get_array().max()
            assert_allclose(peaks, [-12, 4], rtol=0.05)
        own = figure_of(ax).add_subplot()
        assert sigpca.plot.erp(model, ax=own) is own


def test_the_plot_draws_the_waveforms(study):
    model = sigpca.decompose_erp(study, 14)
    with sigpca.plot.offscreen():
        assert "12 of 14" in sigpca.plot.erp(model).get_title()
        ax = sigpca.plot.erp(model, ["PC2"])
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([TIMES * 1e3, model.waveforms[:, 1]]))
    assert "µV" in ax.get_ylabel()
    with pytest.raises(sigpca.InputError, match="decompose_erp"):
        sigpca.plot.erp(sigpca.decompose(study[0][0]))
