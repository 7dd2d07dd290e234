"""The cleaner on real artifacts."""

import numpy as np
import pytest
from scipy import ndimage, signal

import sigpca

OPENBCI = "OpenBCI_GUI-v6-blinks-jawClench-alpha.txt"


def before_and_after(path):
    """Return the cleaning, and its EEG channels as channel × time before and after."""
    recording = sigpca.read(path)
    cleaning = sigpca.fit_eeg_cleaner(recording).run(recording)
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
    # Slow waves count too, which a band-pass would hide.
    slow = signal.sosfiltfilt(signal.butter(6, 45, fs=second, output="sos"), x - y)
    assert np.linalg.norm(slow[:, quiet]) < 0.05 * np.linalg.norm((x - x.mean(axis=1)[:, None])[:, quiet])
    x, y = band(x, 1, 40, cleaning), band(y, 1, 40, cleaning)
    assert np.linalg.norm((x - y)[:, quiet]) < 0.05 * np.linalg.norm(x[:, quiet])
    assert not cleaning.bad_channels


def test_the_response_to_the_squares_keeps_its_shape(real_data):
    cleaning, x, y = before_and_after(real_data / "eeg/eeglab_data.set")
    onsets = [round(mark.onset * 128) for mark in cleaning.recording.annotations if mark.label == "square"]
    trials = np.array(onsets)[:, None] + np.arange(100)
    before, after = (band(values, 1, 30, cleaning)[:, trials].mean(axis=1) for values in (x, y))
    assert np.linalg.norm(after - before) < 0.05 * np.linalg.norm(before)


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
