"""What ``sigpca.clean_eeg(raw)`` keeps and removes in real recordings, beside ICA and ASR.

    python benchmarks/eeg_real.py

The recordings come from SIGPCA_TEST_DATA. ICA is MNE's, fitted above 1 Hz and told which channel shows the
eyes or the heart. ASR is mne-denoise's with its defaults. The spans of deep sleep and of spike and wave are
model-labelled from the traces.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import mne
import numpy as np
from mne_denoise.asr import ASR
from pymatreader import read_mat
from scipy import signal

import sigpca

FOLDER = Path(os.environ.get("SIGPCA_TEST_DATA", ""), "eeg")
KLADOS = "Fp1 Fp2 F3 F4 C3 C4 P3 P4 O1 O2 F7 F8 T7 T8 P7 P8 Fz Cz Pz"


def opened(name):
    raw = sigpca.read(FOLDER / name).to_mne().load_data()
    return raw.pick(["eeg", "eog", "ecg"])


def from_microvolts(x, names, sfreq):
    return mne.io.RawArray(1e-6 * x, mne.create_info(list(names), sfreq, "eeg"))


def filtered(raw, band, picks="eeg"):
    return mne.filter.filter_data(raw.get_data(picks), raw.info["sfreq"], *band)


def power_kept(before, band, spans, picks, after):
    rows = np.any([(before.times >= start) & (before.times < stop) for start, stop in spans], axis=0)
    old, new = (np.sum(filtered(raw, band, picks)[:, rows] ** 2) for raw in (before, after))
    return 100 * new / old


def locked_swing(rows, band, raw):
    """The largest swing in µV of the average within 0.25 s of these rows."""
    reach = round(raw.info["sfreq"] / 4)
    around = rows[(rows >= reach) & (rows < raw.n_times - reach), None] + np.arange(-reach, reach)
    return 1e6 * np.ptp(filtered(raw, band)[:, around].mean(axis=1), axis=1).max()


def by_ica(raw, channel):
    high = raw.copy().filter(1, None)
    model = mne.preprocessing.ICA(
        min(len(mne.pick_types(raw.info, eeg=True)) - 1, 20), method="picard", rng=0
    )
    find = model.find_bads_ecg if "ECG" in channel else model.find_bads_eog
    model.fit(high)
    return model.apply(raw.copy(), exclude=find(high, channel)[0])


def by_asr(raw, channel):
    return ASR().fit_transform(raw.copy().pick("eeg"))


def cases():
    """Yield each recording, the channel that ICA is told of, and its measures by name."""
    raw = opened("nap.edf")
    yield raw, "EOG EOG1", {
        "Slow waves of deep sleep kept, %": partial(power_kept, raw, (0.5, 4), [(0, 120)], "eeg"),
        "The spindle band there kept, %": partial(power_kept, raw, (11, 16), [(0, 120)], "eeg"),
    }  # fmt: skip

    stored = read_mat(FOLDER / "spikenet_sample_eeg.mat")
    raw, runs = (
        from_microvolts(stored["data"], stored["channels"], 128),
        [(46, 48), (54.8, 58.5), (107.2, 110)],
    )
    yield raw, "Fp1", {"Spike and wave kept, %": partial(power_kept, raw, (1, 20), runs, "eeg")}

    raw = opened("test_edf_overlapping_annotations.edf")
    blinks = signal.find_peaks(filtered(raw, (1, 10), "Fpz.")[0], 150e-6, distance=raw.info["sfreq"] / 3)[0]
    back = ["O1..", "Oz..", "O2.."]
    yield raw, "Fpz.", {
        "The average of frequent blinks, µV": partial(locked_swing, blinks, (1, 10)),
        "8 to 13 Hz at the back kept, %": partial(power_kept, raw, (8, 13), [(0, np.inf)], back),
    }  # fmt: skip

    stored = read_mat(FOLDER / "klados_sub10.mat")
    mixed, pure = (stored[key] - stored[key].mean(axis=0) for key in ("sim10_con", "sim10_resampled"))

    def gain(raw):
        return 20 * np.log10(np.linalg.norm(mixed - pure) / np.linalg.norm(1e6 * raw.get_data() - pure))

    yield from_microvolts(mixed, KLADOS.split(), 200), "Fp1", {"Continuous eye movements, gain in dB": gain}

    raw = opened("Subject00_1.edf")
    beats = mne.preprocessing.find_ecg_events(raw)[0][:, 0]
    yield raw, "ECG ECG", {"The average heartbeat, µV": partial(locked_swing, beats, (5, 40))}

    raw = opened("eeglab_data.set")
    squares = mne.events_from_annotations(raw, {"square": 1})[0][:, 0, None]

    def over_trials(raw):
        x = 1e6 * raw.get_data("FPz")[0]
        return np.std(
            x[squares + np.arange(38, 65)].mean(axis=1) - x[squares + np.arange(-26, 1)].mean(axis=1)
        )

    yield raw, "FPz", {"Spread over trials at FPz, 0.3 to 0.5 s, µV": over_trials}


def main():
    if not FOLDER.is_dir():
        sys.exit("Set SIGPCA_TEST_DATA to the folder that holds eeg/.")
    mne.set_log_level("error")
    warnings.simplefilter("ignore")
    print(f"{'':46}{'before':>8}{'ICA':>8}{'ASR':>8}{'sigpca':>8}")
    for raw, channel, measures in cases():
        results = [raw, by_ica(raw, channel), by_asr(raw, channel), sigpca.clean_eeg(raw)]
        for name, measure in measures.items():
            print(f"{name:46}" + "".join(f"{measure(each):8.1f}" for each in results), flush=True)


if __name__ == "__main__":
    main()
