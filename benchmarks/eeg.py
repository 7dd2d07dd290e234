"""How well ``sigpca.clean_eeg(raw)`` removes artifacts from real EEG, with no options set.

    python benchmarks/eeg.py [--seed N] [--recording tutorial|motor|sample|sparse]

Known artifacts are added to the blink-free stretches of a recording from SIGPCA_TEST_DATA. "Gain" is the
drop in error in dB: 0 equals doing nothing. The stretches hold small artifacts of their own, so the error is
taken against them or against the same cleaner's result on them, whichever is nearer. Each peer is told which
artifact to look for; sigpca gets the same call every time. Exits 1 on a missed goal.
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
MOST_CHANGE_TO_CLEAN_EEG = 0.05
LEAST_SPEEDUP = 10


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
            # A tug moves each electrode its own way. A slow wave with a smooth map could be the brain's.
            ways = self.rng.standard_normal(len(distance)) if i % 2 else 1
            out[:, start : start + rate] += np.outer(ways * np.exp(-((distance / 0.6) ** 2)), wave)
        return out

    def all_four(self):
        return self.blinks() + self.mains() + self.bad_channel() + self.bursts()

    def raw(self, artifact=0):
        return mne.io.RawArray(self.brain + artifact, self.info.copy())

    def error_after(self, cleaner, artifact, calm):
        """Return the norm of the cleaner's error, and its time. ``calm`` is its result on the brain alone."""
        raw = self.raw(artifact)
        start = time.perf_counter()
        cleaned = cleaner(raw).get_data()
        seconds = time.perf_counter() - start
        return min(self.norm(cleaned - self.brain), self.norm(cleaned - calm)), seconds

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
    missed, calm = [], clean(scene.raw()).get_data()
    for name, (label, peer) in peers(scene).items():
        rows, pairs = (
            [],
            [(peer, peer(scene.raw()).get_data() if name != "mains" else scene.brain), (clean, calm)],
        )
        for _ in range(draws):
            artifact = getattr(scene, name.replace(" ", "_"))()
            rows.append(
                [scene.error_after(f, artifact, own) for f, own in pairs]
                / np.array([scene.norm(artifact), 1])
            )
        errors, (peer_s, our_s) = np.median(rows, axis=0).T
        theirs, ours = -20 * np.log10(errors)
        figures = f"{theirs:6.1f}{peer_s:7.2f}{ours:8.1f}{our_s:7.2f}{ours - theirs:+7.1f}"
        print(f"{name:13}{label:18}{figures}{LEAD_DB[name]:+6}")
        if not ours - theirs >= LEAD_DB[name]:
            missed.append(f"{name} {ours - theirs:+.1f} dB")
    change = scene.norm(calm - scene.brain) / scene.norm(scene.brain)
    missed += ["harm"] * (not change <= MOST_CHANGE_TO_CLEAN_EEG) + ["speed"] * int(
        peer_s / our_s < LEAST_SPEEDUP
    )
    print(f"clean EEG changed {change:.1%}; {peer_s / our_s:.1f}x the chain's speed")
    print(f"missed: {', '.join(missed) or 'nothing'}")
    return not missed


def live(scene):
    """Fit on one draw of blinks and bursts, and clean another in blocks of 40 ms. Then time 64 channels."""

    def streamed(cleaner, x):
        stream, rows = cleaner.live(), round(0.04 * cleaner.sfreq)
        return np.vstack([*(stream.push(x[i : i + rows]) for i in range(0, len(x), rows)), stream.flush()])

    hum = scene.mains()
    earlier, artifact = (scene.blinks() + scene.bursts() + hum for _ in range(2))
    cleaner = sigpca.fit_eeg_cleaner(scene.raw(earlier))
    calm, x = cleaner.apply(scene.brain.T), (scene.brain + artifact).T
    gains = [
        20 * np.log10(scene.norm(artifact) / scene.norm((y - calm).T))
        for y in (streamed(cleaner, x), cleaner.apply(x))
    ]
    raw = sigpca.synth.simulate_eeg(30, 500, 64).raw
    cleaner, x, start = sigpca.fit_eeg_cleaner(raw), raw.get_data().T, time.process_time()
    streamed(cleaner, x)
    speed = 30 / (time.process_time() - start)
    print(f"live gains {gains[0]:.1f} dB, and offline {gains[1]:.1f}")
    print(f"64 channels at 500 Hz run live at {speed:.0f}x real time")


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
    scene = scene_of(folder, options.recording, options.seed)
    met = judge(sigpca.clean_eeg, scene)
    live(scene)
    return not met


if __name__ == "__main__":
    sys.exit(main())
