"""How well ``sigpca.clean_eeg(raw)`` removes artifacts from real EEG, with no options set.

    python benchmarks/eeg.py [--seed N] [--recording tutorial|motor|sample|sparse]

Known artifacts are added to the blink-free stretches of a recording from SIGPCA_TEST_DATA. "Gain" is the
drop in error in dB: 0 equals doing nothing. Each peer is told which artifact to look for; sigpca gets the
same call every time. A second table measures the recordings' own blinks and mains. Exits 1 on a missed goal.
"""

import argparse
import os
import sys
import time
import warnings
from pathlib import Path

import mne
import numpy as np
from scipy import ndimage, signal

import sigpca

LEAD_DB = {"blinks": 3, "mains": 3, "bad channel": -0.5, "bursts": 3, "all four": 3}
MOST_CHANGE_TO_CLEAN_EEG = 0.02
LEAST_SPEEDUP = 10
MOST_BLINK_LEFT, MOST_CHANGE_BETWEEN_BLINKS, MOST_MAINS_DB = 0.1, 0.05, 3


class Scene:
    """Clean EEG (channel by time, in volts) and generators of artifacts to add to it."""

    def __init__(self, raw, seed, mains_hz=50, seconds=150):
        raw = raw.copy().pick("eeg").filter(1, 55, h_trans_bandwidth=3)
        self.info, self.rate, self.mains_hz = raw.info, round(raw.info["sfreq"]), mains_hz
        self.rng = np.random.default_rng(seed)
        positions = np.array([channel["loc"][:3] for channel in raw.info["chs"]])
        self.directions = positions - [0, 0, positions[:, 2].min() / 2]
        self.directions /= np.linalg.norm(self.directions, axis=1, keepdims=True)
        self.eye_distance = np.linalg.norm(self.directions - [0, 0.94, -0.34], axis=1)
        self.frontal = raw.ch_names[self.eye_distance.argmin()]
        self.brain = self._blink_free(raw.get_data())[:, : seconds * self.rate]
        self.n = self.brain.shape[1]

    def band(self, x, low, high):
        return signal.sosfiltfilt(signal.butter(4, [low, high], "band", fs=self.rate, output="sos"), x)

    def _blink_free(self, x):
        front = abs(self.band(x[self.eye_distance.argmin()], 1, 10))
        quiet = ~ndimage.binary_dilation(front > 4 * 1.4826 * np.median(front), iterations=self.rate)
        spans = [s for (s,) in ndimage.find_objects(ndimage.label(quiet)[0])]
        joined, *rest = [x[:, s] for s in spans if s.stop - s.start > 3 * self.rate]
        k = self.rate // 8
        fade = np.linspace(0, np.pi / 2, k)
        for part in rest:
            seam = joined[:, -k:] * np.cos(fade) + part[:, :k] * np.sin(fade)
            joined = np.hstack([joined[:, :-k], seam, part[:, k:]])
        return joined

    def _onsets(self, every_s, spacing_s):
        slots = np.arange(3 * self.rate, self.n - 4 * self.rate, spacing_s * self.rate)
        chosen = self.rng.choice(slots, self.n // self.rate // every_s, replace=False)
        return chosen + self.rng.integers(self.rate // 3, size=len(chosen))

    def blinks(self):
        out = np.zeros_like(self.brain)
        pattern = np.exp(-2.2 * (self.eye_distance - self.eye_distance.min()))
        for start in self._onsets(every_s=4, spacing_s=1):
            wave = signal.windows.hann(int(self.rate * self.rng.uniform(0.3, 0.6))) ** 2
            scalp = pattern * (1 + 0.05 * self.rng.standard_normal(len(pattern)))
            out[:, start : start + len(wave)] += np.outer(scalp, wave) * self.rng.uniform(150e-6, 350e-6)
        return out

    def mains(self):
        slow = ndimage.gaussian_filter1d(self.rng.standard_normal((2, self.n)), 3 * self.rate, mode="wrap")
        drift, swell = slow / slow.std(1, keepdims=True)
        phase = 2 * np.pi * np.cumsum(self.mains_hz + 0.03 * drift) / self.rate
        column = (len(self.brain), 1)
        amplitude = self.rng.uniform(5e-6, 25e-6, column) * (1 + 0.2 * swell)
        return amplitude * np.sin(phase + self.rng.normal(0, 0.5, column))

    def bad_channel(self):
        out = np.zeros_like(self.brain)
        broad, slow = self.rng.standard_normal((2, self.n))
        noise = self.band(broad, 1, 55) + 2 * self.band(slow, 1, 8)
        out[self.rng.choice(np.flatnonzero(self.eye_distance > 0.7))] = 80e-6 * noise / noise.std()
        return out

    def bursts(self):
        out, rate = np.zeros_like(self.brain), self.rate
        for i, start in enumerate(self._onsets(every_s=10, spacing_s=2)):
            distance = np.linalg.norm(self.directions - self.rng.choice(self.directions), axis=1)
            noise = self.band(self.rng.standard_normal(4 * rate), *[(20, 55), (1, 8)][i % 2])[rate : 2 * rate]
            wave = 200e-6 * noise / noise.std() * signal.windows.tukey(rate, 0.3)
            out[:, start : start + rate] += np.outer(np.exp(-((distance / 0.6) ** 2)), wave)
        return out

    def all_four(self):
        return self.blinks() + self.mains() + self.bad_channel() + self.bursts()

    def error_after(self, cleaner, artifact):
        """Return the norm of what separates the cleaner's output from the brain signal, and its time."""
        raw = mne.io.RawArray(self.brain + artifact, self.info.copy())
        start = time.perf_counter()
        cleaned = cleaner(raw).get_data()
        seconds = time.perf_counter() - start
        return self.norm(cleaned - self.brain), seconds

    def norm(self, x):
        return np.linalg.norm(x[:, 2 * self.rate : -2 * self.rate])


def peers(scene):
    from mne_denoise.asr import ASR

    def ica(raw):
        model = mne.preprocessing.ICA(method="picard", rng=0).fit(raw)
        return model.apply(raw, exclude=model.find_bads_eog(raw, ch_name=scene.frontal)[0][:1])

    def notch(raw):
        return raw.notch_filter(scene.mains_hz)

    def interpolate(raw):
        raw.info["bads"] = mne.preprocessing.find_bad_channels_lof(
            raw, n_neighbors=min(20, len(raw.ch_names) // 2)
        )
        return raw.interpolate_bads()

    def asr(raw):
        return ASR().fit_transform(raw)

    return {
        "blinks": ("MNE ICA", ica),
        "mains": ("MNE notch", notch),
        "bad channel": ("MNE LOF + spline", interpolate),
        "bursts": ("mne-denoise ASR", asr),
        "all four": ("all four in turn", lambda raw: ica(asr(interpolate(notch(raw))))),
    }


def judge(clean, scene, draws=3):
    print(f"{'':13}{'peer':18}{'gain':>6}{'s':>7}{'sigpca':>8}{'s':>7}{'lead':>7}{'goal':>6}")
    missed = []
    for name, (label, peer) in peers(scene).items():
        rows = []
        for _ in range(draws):
            artifact = getattr(scene, name.replace(" ", "_"))()
            rows.append(
                [scene.error_after(f, artifact) for f in (peer, clean)] / np.array([scene.norm(artifact), 1])
            )
        errors, (peer_s, our_s) = np.median(rows, axis=0).T
        theirs, ours = -20 * np.log10(errors)
        figures = f"{theirs:6.1f}{peer_s:7.2f}{ours:8.1f}{our_s:7.2f}{ours - theirs:+7.1f}"
        print(f"{name:13}{label:18}{figures}{LEAD_DB[name]:+6}")
        if not ours - theirs >= LEAD_DB[name]:
            missed.append(f"{name} {ours - theirs:+.1f} dB")
    change = scene.error_after(clean, 0)[0] / scene.norm(scene.brain)
    missed += ["harm"] * (not change <= MOST_CHANGE_TO_CLEAN_EEG) + ["speed"] * int(
        peer_s / our_s < LEAST_SPEEDUP
    )
    print(f"clean EEG changed {change:.1%}; {peer_s / our_s:.1f}x the chain's speed")
    print(f"missed: {', '.join(missed) or 'nothing'}")
    return not missed


def scene_of(folder, name, seed):
    if name == "motor":
        raw = mne.io.read_raw_edf(folder / "S001R01.edf", preload=True).crop(0, 60)
        mne.datasets.eegbci.standardize(raw)
        montage = next(
            m for m in ("colin27_1005", "standard_1005") if m in mne.channels.get_builtin_montages()
        )
        return Scene(raw.set_montage(montage), seed, mains_hz=60)
    if name == "sample":
        raw = mne.io.read_raw_fif(folder / "test_raw.fif", preload=True)
        return Scene(raw.pick("eeg").del_proj().resample(200), seed)
    raw = mne.io.read_raw_eeglab(folder / "eeglab_data.set", eog=["EOG1", "EOG2"], preload=True)
    return Scene(
        raw.pick(["FPz", "F3", "F4", "C3", "C4", "Pz", "O1", "O2"]) if name == "sparse" else raw, seed
    )


def before_and_after(path):
    """Return the cleaner, and the EEG as before/after × channel × time."""
    recording = sigpca.read(path)
    cleaner = sigpca.fit_eeg_cleaner(recording)
    both = np.array([recording.data, cleaner.apply(recording).data])
    return cleaner, both[:, : recording.n_good, cleaner.layout.columns].swapaxes(1, 2)


def own_blinks(path, frontal):
    """Blinks are peaks of 6 standard deviations; the quiet is a second or more from any of 4."""
    cleaner, both = before_and_after(path)
    second = round(cleaner.sfreq)
    slow, wide = (
        signal.sosfiltfilt(signal.butter(4, [1, hz], "band", fs=second, output="sos"), both)
        for hz in (10, 40)
    )
    before, after = slow[:, cleaner.channels.index(frontal)]
    spread = 1.4826 * np.median(abs(before))
    peaks = signal.find_peaks(before, 6 * spread, distance=second // 2)[0]
    left = abs(after[peaks]).mean() / before[peaks].mean()
    x, y = wide[..., ~ndimage.binary_dilation(abs(before) > 4 * spread, iterations=second)]
    change = np.linalg.norm(x - y) / np.linalg.norm(x)
    print(f"{path.name}: {len(peaks)} blinks shrink {1 - left:.1%}; the quiet changes {change:.1%} (1-40 Hz)")
    return left <= MOST_BLINK_LEFT and change <= MOST_CHANGE_BETWEEN_BLINKS


def own_mains(path, hum):
    """The peak within 1 Hz of the line, over the median from 2 to 5 Hz away, in the mean spectrum."""
    cleaner, both = before_and_after(path)
    hz, power = signal.welch(both, cleaner.sfreq, nperseg=round(2 * cleaner.sfreq))
    away, power = abs(hz - hum), power.mean(axis=1)
    before, after = 10 * np.log10(
        power[:, away <= 1].max(1) / np.median(power[:, (away >= 2) & (away <= 5)], 1)
    )
    print(f"{path.name}: the {hum} Hz peak falls from {before:+.1f} dB to {after:+.1f} dB")
    return abs(after) <= MOST_MAINS_DB


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--recording", choices=["tutorial", "motor", "sample", "sparse"], default="tutorial")
    options = parser.parse_args()
    if "SIGPCA_TEST_DATA" not in os.environ:
        parser.error("set SIGPCA_TEST_DATA to the folder that holds eeg/")
    folder = Path(os.environ["SIGPCA_TEST_DATA"], "eeg")
    mne.set_log_level("error")
    warnings.simplefilter("ignore")
    met = [judge(sigpca.clean_eeg, scene_of(folder, options.recording, options.seed))]
    print()
    met += [
        own_blinks(folder / "S001R01.edf", "Fp1."),
        own_blinks(folder / "eeglab_data.set", "FPz"),
        own_mains(folder / "MB0400FU.EDF", 50),
        own_mains(folder / "OpenBCI_GUI-v6-blinks-jawClench-alpha.txt", 60),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
