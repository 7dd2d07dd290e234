"""The cleaner on real artifacts."""

from itertools import pairwise

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal

import sigpca

OPENBCI = "OpenBCI_GUI-v6-blinks-jawClench-alpha.txt"


def before_and_after(path, **options):
    """Return the cleaning, and its EEG channels as channel × time before and after."""
    recording = sigpca.read(path)
    cleaning = sigpca.fit_eeg_cleaner(recording, **options).run(recording)
    columns = cleaning.cleaner.layout.columns
    np.testing.assert_array_equal(*(np.delete(r.data, columns, axis=1) for r in (recording, cleaning.signal)))
    return cleaning, *(r.data[: recording.n_good, columns].T for r in (recording, cleaning.signal))


def band(x, low, high, cleaning):
    return signal.sosfiltfilt(
        signal.butter(4, [low, high], "band", fs=cleaning.cleaner.sfreq, output="sos"), x
    )


@pytest.mark.parametrize(("name", "frontal"), [("S001R01.edf", "Fp1."), ("eeglab_data.set", "FPz")])
def test_blinks_shrink_and_the_rest_stays(real_data, name, frontal):
    cleaning, x, y = before_and_after(real_data / "eeg" / name)
    second, index = round(cleaning.cleaner.sfreq), cleaning.cleaner.channels.index(frontal)
    before, after = band(x[index], 1, 10, cleaning), band(y[index], 1, 10, cleaning)
    spread = 1.4826 * np.median(np.abs(before))
    peaks = signal.find_peaks(before, 6 * spread, distance=second // 2)[0]
    assert len(peaks) > 5
    assert np.abs(after[peaks]).mean() < 0.1 * before[peaks].mean()
    quiet = ~ndimage.binary_dilation(np.abs(before) > 4 * spread, iterations=second)
    # Between the blinks, the heartbeat goes, and the eyes' smaller movements, which are slow.
    y = before_and_after(real_data / "eeg" / name, heart=False)[2]
    fast = band(np.array([x, x - y]), 4, 40, cleaning)[..., quiet]
    assert np.linalg.norm(fast[1]) < 0.07 * np.linalg.norm(fast[0])
    back = [i for i, name in enumerate(cleaning.channels) if name.startswith("O")]
    alpha = band(np.array([x, y])[:, back], 8, 13, cleaning)[..., quiet]
    assert np.sum(alpha[1] ** 2) > 0.9 * np.sum(alpha[0] ** 2)
    assert not cleaning.bad_channels


def test_the_response_to_the_squares_keeps_its_shape(real_data):
    cleaning, x, y = before_and_after(real_data / "eeg/eeglab_data.set")
    onsets = [round(mark.onset * 128) for mark in cleaning.recording.annotations if mark.label == "square"]
    trials = np.array(onsets)[:, None] + np.arange(100)
    before, after = (band(values, 1, 30, cleaning)[:, trials].mean(axis=1) for values in (x, y))
    assert np.linalg.norm(after - before) < 0.05 * np.linalg.norm(before)
    assert np.sum(after**2) > 0.9 * np.sum(before**2)


@pytest.mark.parametrize(("name", "hum"), [("MB0400FU.EDF", 50), (OPENBCI, 60), ("eeglab_data.set", 60)])
def test_mains_falls_to_its_neighbours(real_data, name, hum):
    cleaning, x, y = before_and_after(real_data / "eeg" / name)
    sfreq = cleaning.cleaner.sfreq
    hz, power = signal.welch(np.array([x, y]), sfreq, nperseg=round(2 * sfreq))
    away, power = np.abs(hz - hum), power.mean(axis=1)
    before, after = 10 * np.log10(
        power[:, away <= 1].max(axis=1) / np.median(power[:, (away >= 2) & (away <= 5)], axis=1)
    )
    assert before > 20
    assert abs(after) < 3


def test_alpha_survives_and_jaw_clenches_do_not(real_data):
    cleaning, x, y = before_and_after(real_data / "eeg" / OPENBCI)
    resting, clenching = slice(36 * 250, 74 * 250), slice(8 * 250, 14 * 250)
    alpha, muscle = band([x, y], 8, 13, cleaning)[..., resting], band([x, y], 20, 50, cleaning)
    assert np.linalg.norm(alpha[1] - alpha[0]) < 0.02 * np.linalg.norm(alpha[0])
    before, after = muscle[..., clenching].std(axis=(1, 2)) / muscle[0][:, resting].std()
    assert before > 2
    assert after < 1.25


def test_flat_and_loose_electrodes_are_named(real_data):
    bad = before_and_after(real_data / "eeg/asalab_export_bv.vhdr")[0].bad_channels
    assert bad == dict.fromkeys(["M1", "M2"], "flat") | dict.fromkeys(["P7", "P8", "O1", "Oz", "O2"], "noisy")


@pytest.mark.parametrize("count", [8, 16])
def test_sound_channels_of_a_sparse_cap_are_kept_under_an_average_reference(real_data, rng, count):
    x = sigpca.read(real_data / "eeg/test_raw.fif").to_mne().get_data("eeg")[:, ::3]
    caps = (x[rng.choice(len(x), count, replace=False)] for _ in range(30))
    fits = (sigpca.fit_eeg_cleaner((cap - cap.mean(axis=0)).T, sfreq=200, bursts=False) for cap in caps)
    assert sum(bool(cleaner.bad_channels) for cleaner in fits) <= 2


def test_a_channel_of_plain_noise_is_found_among_eight(real_data, rng):
    x = sigpca.read(real_data / "eeg/eeglab_data.set").to_mne().get_data("eeg")[:, : 60 * 128]
    for _ in range(10):
        cap = x[rng.choice(len(x), 8, replace=False)]
        cap[3] = rng.normal(0, 20e-6, x.shape[1])
        cleaner = sigpca.fit_eeg_cleaner(cap.T, sfreq=128, bursts=False)
        assert list(cleaner.bad_channels) == [cleaner.channels[3]]


def test_padding_stays_out_and_meg_passes_through(real_data):
    padded = sigpca.read(real_data / "eeg/S001R01.edf")
    np.testing.assert_array_equal(sigpca.clean_eeg(padded).data[-128:], padded.data[-128:])
    cleaning = before_and_after(real_data / "eeg/test_raw.fif")[0]
    assert len(cleaning.cleaner.channels) == 60
    assert cleaning.summary().json()["counts"]["blink"] == 4


def test_deep_sleep_keeps_its_slow_waves_and_spindles_and_is_not_marked_bad(real_data):
    cleaning, x, y = before_and_after(real_data / "eeg/nap.edf")
    for low, high in ((0.5, 4), (11, 16)):
        before, after = band(np.array([x, y])[..., : 120 * 256], low, high, cleaning)
        assert np.sum(after**2) > 0.95 * np.sum(before**2)
    assert not [event for event in cleaning.events if event.label.startswith("BAD") and event.onset < 120]


def test_spike_and_wave_stays_and_is_marked(real_data):
    stored = pytest.importorskip("pymatreader").read_mat(real_data / "eeg/spikenet_sample_eeg.mat")
    x = pd.DataFrame(stored["data"].T, columns=stored["channels"])
    cleaning = sigpca.fit_eeg_cleaner(x, sfreq=128).run(x)
    run = slice(55 * 128, 58 * 128)
    assert np.linalg.norm((cleaning.signal - x)[run]) < 0.02 * np.linalg.norm(x[run])
    assert [e.label for e in cleaning.events if e.onset < 56 < e.onset + e.duration] == ["large event"]


def test_a_frequent_blinker_loses_the_blinks(real_data):
    cleaning, x, y = before_and_after(real_data / "eeg/test_edf_overlapping_annotations.edf")
    before, after = band(np.array([x, y])[:, cleaning.channels.index("Fpz.")], 1, 10, cleaning)
    peaks = signal.find_peaks(before, 0.3 * before.max(), distance=40)[0]
    assert abs(after[peaks].mean()) < 0.1 * before[peaks].mean()
    assert 80 < cleaning.summary().json()["counts"]["blink"] < 105


def test_the_heartbeat_is_found_with_an_ecg_channel_and_without(real_data):
    for name, rate in (("Subject00_1.edf", 75), ("S001R01.edf", 66)):
        cleaning = before_and_after(real_data / "eeg" / name)[0]
        assert cleaning.heartbeats / cleaning.recording.times[-1] * 60 == pytest.approx(rate, abs=2)


def test_a_loud_channel_whose_noise_another_shares_is_found(real_data):
    cleaning, _, y = before_and_after(real_data / "eeg/two_bad_channels.edf")
    assert "C10" in cleaning.bad_channels
    assert y.std(axis=1).max() < 3 * np.median(y.std(axis=1))


def test_focal_slow_waves_in_a_bipolar_montage_are_no_blinks(real_data):
    stored = pytest.importorskip("pymatreader").read_mat(real_data / "eeg/spikenet_sample_eeg.mat")
    x = pd.DataFrame(stored["data"].T, columns=stored["channels"])
    chains = ("Fp1 F7 T3 T5 O1", "Fp2 F8 T4 T6 O2", "Fp1 F3 C3 P3 O1", "Fp2 F4 C4 P4 O2", "Fz Cz Pz")
    bipolar = np.hstack([-np.diff(x[chain.split()]) for chain in chains])
    assert not sigpca.fit_eeg_cleaner(bipolar, sfreq=128).eye_loads


def motor(real_data, name="test_edf_overlapping_annotations.edf"):
    """Return one of the motor imagery recordings, under plain lower-case labels."""
    recording = sigpca.read(real_data / "eeg" / name)
    labels = [name.strip(".").lower() for name in recording.channels]
    return pd.DataFrame(recording.data[: recording.n_good], columns=labels), recording.sfreq


def test_frequent_blinks_go_from_a_minute_without_positions_and_from_short_epochs(real_data):
    frame, sfreq = motor(real_data)
    x, front = frame.to_numpy()[: 60 * 128], frame.columns.get_loc("fp1")
    assert sigpca.clean_eeg(x, sfreq=sfreq)[:, front].std() < 0.6 * x[:, front].std()
    trials = frame.to_numpy()[: 120 * 128].reshape(120, 128, -1).transpose(0, 2, 1)
    epochs = mne.EpochsArray(trials, mne.create_info(list(frame), sfreq, "eeg"), verbose="error")
    before, after = (np.ptp(each.get_data("fp1"), axis=2) for each in (epochs, sigpca.clean_eeg(epochs)))
    assert np.median(after) < 0.4 * np.median(before)


@pytest.mark.parametrize("name", ["S001R01.edf", "test_edf_overlapping_annotations.edf"])
def test_a_bipolar_montage_loses_its_blinks(real_data, name):
    x, sfreq = motor(real_data, name)
    chains = ("fp1 f7 t7 p7 o1", "fp2 f8 t8 p8 o2", "fp1 f3 c3 p3 o1", "fp2 f4 c4 p4 o2", "fz cz pz")
    bipolar = pd.DataFrame({f"{a}-{b}": x[a] - x[b] for chain in chains for a, b in pairwise(chain.split())})
    cleaning = sigpca.fit_eeg_cleaner(bipolar, sfreq=sfreq, heart=False).run(bipolar)
    assert cleaning.signal["fp1-f3"].var() < 0.3 * bipolar["fp1-f3"].var()
    before, after = (band(each["p3-o1"], 8, 13, cleaning) for each in (bipolar, cleaning.signal))
    assert after.var() > 0.9 * before.var()


def test_the_electrodes_of_a_reference_are_no_bad_channels(real_data):
    x, sfreq = motor(real_data, "S001R01.edf")
    linked = x.sub((x["t9"] + x["t10"]) / 2, axis=0)
    assert not sigpca.fit_eeg_cleaner(linked, sfreq=sfreq).bad_channels
    cap = x[
        [
            "fp1",
            "fp2",
            "f3",
            "f4",
            "c3",
            "c4",
            "p3",
            "p4",
            "o1",
            "o2",
            "f7",
            "f8",
            "t7",
            "t8",
            "p7",
            "p8",
            "fz",
            "cz",
            "pz",
        ]
    ]
    assert not sigpca.clean_eeg(cap.sub(x["fz"], axis=0), sfreq=sfreq)["fz"].any()
