import tracemalloc

import mne
import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca import InputError, decompose, plot
from sigpca.eeg import projectors, review_components, scores_raw

RATE = 250


@pytest.fixture(scope="module")
def clean():
    return sigpca.synth.simulate_eeg(40, RATE, seed=3).clean


def with_added(raw, wave, weights, extra=None):
    """Add a wave of unit peak to the named channels, in µV, and perhaps record it in a channel of its own."""
    load = np.array([weights.get(name, 0) for name in raw.ch_names])
    out = raw.copy().apply_function(
        lambda x: x + 1e-6 * np.outer(load, wave / np.abs(wave).max()), channel_wise=False
    )
    if extra:
        info = mne.create_info([extra.upper()], RATE, extra)
        out.add_channels([mne.io.RawArray(1e-4 * wave[None], info, verbose="error")], force_update_info=True)
    return out


def pulses(times, centres, width):
    return np.exp(-(((times[:, None] - centres) / width) ** 2)).sum(axis=1)


def planted(raw, name, rng):
    times = raw.times
    bursts = signal.sosfilt(signal.butter(4, 25, "high", fs=RATE, output="sos"), rng.normal(size=len(times)))
    blinks = pulses(times, np.arange(2, 40, 4) + rng.uniform(-1, 1, 10), 0.12)
    beats = pulses(times, np.cumsum(rng.normal(0.8, 0.03, 49)), 0.012)
    sides = dict.fromkeys(("T7", "P7", "O1", "CP5"), 1200) | dict.fromkeys(("T8", "F8", "FC6"), -1200)
    return {
        "blink": (blinks, {"Fp1": 900, "Fp2": 900, "AF3": 500, "AF4": 500, "F7": 200, "F8": 200, "Fz": 200}),
        "glance": (blinks * np.sign(np.sin(times / 3)), {"F7": 900, "F8": -900, "Fp1": 500, "Fp2": -500}),
        "pop": (blinks, {"P3": 1500}),
        "slow wave": (blinks, dict.fromkeys(("Pz", "P3", "P4", "Oz"), 900)),
        "heart": (beats, sides),
        "mains": (np.sin(2 * np.pi * 60 * times), dict.fromkeys(raw.ch_names[::2], 200)),
        "muscle": (bursts * (blinks > 0.01), dict.fromkeys(("T7", "FC5", "CP5"), 3000)),
        "alpha": (np.sin(2 * np.pi * 10 * times), dict.fromkeys(("O1", "O2", "Oz"), 300)),
    }[name]


@pytest.mark.parametrize(
    ("name", "label", "words"),
    [
        ("blink", "eye", "strongest at the front"),
        ("glance", "eye", "left against right"),
        ("pop", "one channel", "P3 holds"),
        ("heart", "heart", "75 a minute"),
        ("mains", "mains", "60 Hz"),
        ("muscle", "muscle", "in bursts"),
        ("alpha", "", "no clear sign"),
        ("slow wave", "", "no clear sign"),
    ],
)
def test_a_planted_source_gets_its_label(clean, rng, name, label, words):
    review = review_components(decompose(with_added(clean, *planted(clean, name, rng))), components="PC1")
    assert review.labels == [label] and words in review.evidence[0]
    assert review.find() == ["PC1"] * bool(label)


@pytest.mark.parametrize("seed", range(3))
def test_clean_eeg_gets_no_label(seed):
    assert review_components(decompose(sigpca.synth.simulate_eeg(40, seed=seed).clean, 12)).find() == []


def test_an_eog_channel_finds_eyes_without_positions(clean, rng):
    raw = with_added(clean, *planted(clean, "blink", rng), "eog").set_montage(None)
    raw.rename_channels({name: f"ch{i}" for i, name in enumerate(clean.ch_names)})
    pca = decompose(raw, 3)
    assert "follows EOG (r = 0.9" in review_components(pca).evidence[0].replace("1.00", "0.99")
    assert "cannot be recognised" in repr(review_components(pca, raw.drop_channels("EOG")))


def test_an_ecg_channel_vouches_for_an_irregular_heart(clean, rng):
    beats = pulses(clean.times, np.cumsum(rng.uniform(0.4, 1.2, 49)), 0.012)
    pca = decompose(with_added(clean, beats, planted(clean, "heart", rng)[1], "ecg"), 1)
    assert "follows ECG" in review_components(pca).evidence[0]


def test_labels_survive_units_offsets_gaps_and_saving(clean, rng, tmp_path):
    raw = with_added(clean, *planted(clean, "blink", rng))
    decompose(raw.copy().apply_function(lambda x: 1e-150 * (x + 0.05)), 4).save(tmp_path / "pca.sigpca")
    raw.apply_function(lambda x: 1e-150 * (x + 0.05))[:, 3000:3100] = np.nan
    assert review_components(sigpca.load(tmp_path / "pca.sigpca"), raw).labels == ["eye", "", "", ""]


def test_a_long_file_is_sampled(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 1000)
    x = rng.normal(size=(1_000_000, 8)).astype(np.float32)
    x[:, 5] *= 9
    np.save(tmp_path / "long.npy", x)
    pca = decompose(sigpca.read(tmp_path / "long.npy", sfreq=100), 2)
    review_components(pca)
    tracemalloc.start()
    labels = review_components(pca).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert labels[0] == "one channel" and peak < x.nbytes / 6


def test_bad_input_is_explained(clean, rng):
    bare = decompose(rng.normal(size=(500, 4)))
    for call, message in [
        (lambda: review_components(bare), "sampling rate"),
        (lambda: scores_raw(bare), "sampling rate"),
        (lambda: projectors(bare, 0), "channel name"),
        (lambda: review_components(decompose(clean, 2)).find("blink"), "Choose from eye"),
        (lambda: review_components(decompose(clean, 2), components=[]), "no components"),
        (lambda: review_components(bare, sigpca.read(np.ones((9, 4)), sfreq=9)), "at least 16"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_scores_raw_keeps_the_annotations_on_their_samples(clean):
    raw = clean.copy().crop(5, 20)
    pca = decompose(raw, 3)
    scores = scores_raw(pca)
    np.testing.assert_allclose(scores.get_data().T, pca.scores)
    onsets = [x.annotations.onset - x.first_time for x in (scores, raw)]
    assert len(onsets[0]) > 5
    np.testing.assert_allclose(*onsets, atol=1e-6)


def projected(raw, made):
    with mne.use_log_level("error"):
        return raw.copy().add_proj(made).apply_proj().get_data()


def test_projectors_of_plain_pca_do_what_remove_does(clean):
    pca = decompose(clean, center=False)
    np.testing.assert_allclose(
        projected(clean, projectors(pca, [0, 2])), pca.remove([0, 2]).get_data(), atol=1e-18
    )


@pytest.mark.parametrize("scale", ["auto", "std"])
def test_projectors_cancel_the_components_in_every_kind(rng, scale):
    sizes = np.repeat([1e-13, 1e-11, 1e-5], 6) * rng.uniform(0.3, 3, 18)
    x = rng.laplace(size=(2000, 3)) @ rng.normal(size=(3, 18)) + 0.1 * rng.normal(size=(2000, 18))
    info = mne.create_info(18, 100.0, np.repeat(["mag", "grad", "eeg"], 6).tolist())
    raw = mne.io.RawArray((x * sizes).T, info, verbose="error")
    pca = decompose(raw, 3, scale=scale).rotate("promax")
    made = projectors(pca, ["PC1", "PC3"])
    assert len(made) == 6
    assert np.abs(projected(pca.component([0, 2]), made).T / sizes).max() < 1e-9
    assert (projected(pca.component(1), made).T / sizes).reshape(-1, 3, 6).std(axis=(0, 2)).min() > 0.1


def titles(pca, **options):
    with plot.offscreen():
        figure = plot.review(pca, **options)
    figure.draw_without_rendering()
    return [ax.get_title() for ax in figure.axes if ax.get_title()], [
        t.get_text() for t in figure.axes[0].texts
    ]


def test_the_figure_has_a_map_and_the_label(clean, rng):
    pca = decompose(with_added(clean, *planted(clean, "mains", rng)))
    columns, caption = titles(pca, components=[0, 3])
    assert columns == ["EEG", "Score (µV)", "Spectrum (dB)"]
    assert caption[:2] == [f"PC1 ({pca.explained_ratio[0]:.1%})", "mains"]


def test_the_figure_has_bars_without_positions_and_names_stay_text(rng):
    x = rng.normal(size=(900, 9)) * np.r_[9, np.ones(8)]
    recording = sigpca.read(x, sfreq=100).replace(given_names=(r"$\bad$", *"abcdefgh"))
    columns, caption = titles(decompose(recording, 1))
    assert columns[0] == "Largest loads" and "bad" in caption[2]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("S001R01.edf", {"eye": {"Fp1.", "Fp2."}}),
        ("eeglab_data.set", {"eye": {"FPz"}}),
        ("test_raw.fif", {"eye": None, "heart": None, "one channel": {"MEG 2443"}}),
    ],
)
def test_real_artifacts_after_ica(real_data, file, expected):
    raw = sigpca.read(real_data / "eeg" / file).to_mne().filter(1, None, picks="all", verbose="error")
    pca = decompose(raw, 12).rotate("ica")
    review = review_components(pca)
    for label, channels in expected.items():
        peak = pca.channels[np.abs(pca.loads[:, review.labels.index(label)]).argmax()]
        assert channels is None or peak in channels
    if file.endswith(".fif"):
        assert titles(pca, components=0)[0][:3] == ["Gradiometers", "Magnetometers", "EEG"]


def test_real_mains(real_data):
    review = review_components(decompose(real_data / "eeg" / "MB0400FU.EDF", 2))
    assert review.labels == ["mains"] * 2 and "50 Hz" in review.evidence[0]
