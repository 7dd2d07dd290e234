"""The denoiser's error and speed, beside its peers.

    SIGPCA_TEST_DATA=folder python benchmarks/denoising.py [--seed N] [quality | speed]

Quality is the output's signal-to-noise ratio in dB, with no options set. The peers are tuned against the
truth, which no user can do. The goal is a median lead of 3 dB (half the squared error) over the best peer,
no case more than 0.5 dB under it, and no harm to what is not noise. Speed is the best of three runs on
600,000 × 64. Exits 1 when a goal is missed.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from scipy import fft, signal
from timing import best_times

import sigpca

DATA = os.environ.get("SIGPCA_TEST_DATA")
ROWS, CHANNELS, SFREQ = 600_000, 64, 1000


def snr(estimate, truth):
    return 10 * np.log10(((truth - truth.mean(0)) ** 2).sum() / ((estimate - truth) ** 2).sum())


def with_noise(truth, noise, db=0):
    return truth, truth + noise * np.sqrt(truth.var(0).sum() / noise.var(0).sum()) / 10 ** (db / 20)


def band_sources(rng, n, k):
    centres = np.exp(rng.uniform(np.log(0.01), np.log(0.4), k))
    filters = [signal.butter(2, [0.7 * c, 1.3 * c], "band", output="sos") for c in centres]
    sources = np.column_stack([signal.sosfilt(f, rng.standard_normal(n)) for f in filters])
    return sources / sources.std(0) * np.geomspace(1, 0.3, k)


def cases(rng):
    """Yield ``name, (truth, noisy)``; arrays are time by channel."""
    n, p = 30_000, 32
    normal = rng.standard_normal

    def array(n=n, p=p, k=5):
        return band_sources(rng, n, k) @ normal((k, p))

    yield "white noise", with_noise(array(), normal((n, p)))
    yield "little noise", with_noise(array(), normal((n, p)), db=20)
    yield "uneven sensors", with_noise(array(), normal((n, p)) * np.exp(rng.uniform(-1.5, 1.5, p)))
    pink = fft.rfft(normal((n, p)), axis=0) / np.sqrt(np.maximum(np.arange(n // 2 + 1), 5))[:, None]
    yield "1/f noise", with_noise(array(), fft.irfft(pink, n, axis=0))
    yield "broadband sources", with_noise(normal((n, 5)) @ normal((5, p)), normal((n, p)))
    yield "six sensors", with_noise(array(p=6, k=2), normal((n, 6)))
    yield "400 samples", with_noise(array(n=400, p=48), normal((400, 48)))

    delays = np.exp(-2j * np.pi * np.outer(fft.rfftfreq(n), np.arange(p)))
    waves = sum(s[:, None] * delays ** rng.uniform(-1.5, 1.5) for s in fft.rfft(band_sources(rng, n, 3).T))
    yield "travelling waves", with_noise(fft.irfft(waves, n, axis=0), normal((n, p)))

    truth, noisy = with_noise(array(), normal((n, p)), db=10)
    yield "spikes", (truth, noisy + (rng.random((n, p)) < 0.005) * normal((n, p)) * 20 * truth.std())

    truth, noisy = with_noise(array(), normal((n, p)), db=10)
    for start, channel in zip(rng.integers(n - 500, size=200), rng.integers(p, size=200), strict=True):
        noisy[start : start + 500, channel] = np.nan
    yield "dropouts", (truth, noisy)

    if not DATA:
        print("SIGPCA_TEST_DATA is not set, so the two real recordings are left out.")
        return
    eeg = sigpca.read(Path(DATA, "eeg/S001R01.edf")).data[:9600]
    yield "real EEG + noise", with_noise(eeg, normal(eeg.shape), db=5)
    ecg = np.loadtxt(Path(DATA, "sensors/foetal_ecg.dat"))[:, 1:]
    ecg /= ecg.std(0)
    yield "real ECG + noise", with_noise(ecg, normal(ecg.shape), db=5)


def best_rank_pca(noisy, truth):
    """Truncated PCA, as scikit-learn gives it, at the rank that fits the truth best."""
    mean = noisy.mean(0)
    loads = np.linalg.svd(noisy - mean, full_matrices=False)[2].T
    seen, wanted = (noisy - mean) @ loads, (truth - mean) @ loads
    rank = np.cumsum(((seen - wanted) ** 2 - wanted**2).sum(0)).argmin() + 1
    return seen[:, :rank] @ loads[:, :rank].T + mean


def best_lowpass(noisy, truth):
    seen, wanted = fft.rfft(noisy, axis=0), fft.rfft(truth, axis=0)
    seen[np.cumsum((abs(seen - wanted) ** 2 - abs(wanted) ** 2).sum(1)).argmin() + 1 :] = 0
    return fft.irfft(seen, len(noisy), axis=0)


def sensor_noise_suppression(noisy):
    """Each channel replaced by its regression on the others (de Cheveigne and Simon, 2008)."""
    centred = noisy - noisy.mean(0)
    precision = np.linalg.pinv(centred.T @ centred)
    return noisy - centred @ precision / np.diag(precision)


def peer_scores(truth, noisy):
    noisy = np.where(np.isnan(noisy), np.nanmean(noisy, axis=0), noisy)
    pca = best_rank_pca(noisy, truth)
    outputs = [pca, best_lowpass(pca, truth), sensor_noise_suppression(noisy)]
    return [snr(output, truth) for output in outputs]


def judge(denoise, named_cases):
    print(f"{'':20}{'PCA':>8}{'+lowpass':>10}{'SNS':>8}{'sigpca':>8}{'lead':>8}")
    leads = []
    for name, (truth, noisy) in named_cases:
        pca, lowpass, sns = peer_scores(truth, noisy)
        ours = snr(denoise(noisy.copy()), truth)
        leads.append(ours - max(pca, lowpass, sns))
        print(f"{name:20}{pca:8.1f}{lowpass:10.1f}{sns:8.1f}{ours:8.1f}{leads[-1]:+8.1f}")
    print(f"lead over the best peer: median {np.median(leads):+.1f} dB, worst {np.min(leads):+.1f} dB")
    return np.median(leads) >= 3 and np.min(leads) >= -0.5


def does_no_harm(denoise, rng):
    """Noise-free input, and a sensor that alone sees its signal, must both survive."""
    n, p = 10_000, 16
    array = band_sources(rng, n, 3) @ rng.standard_normal((3, p))
    untouched = snr(denoise(array.copy()), array)
    own = band_sources(rng, n, 1)
    truth = np.hstack([array, own])
    lone = snr(denoise(truth + 0.1 * rng.standard_normal(truth.shape))[:, -1:], own)
    print(f"noise-free input {untouched:.0f} dB (goal 60); lone sensor {lone:.1f} dB (came in at 20)")
    return untouched >= 60 and lone >= 19.5


def speed(rng):
    import mne
    from meegkit.sns import sns
    from mne_denoise.sns import SNS

    x = sigpca.synth.simulate_sensors(ROWS, CHANNELS, 8, seed=int(rng.integers(2**32))).data
    turned = np.ascontiguousarray(x.T)
    raw = mne.io.RawArray(turned, mne.create_info(CHANNELS, SFREQ, "eeg"), verbose="error")
    full = sigpca.synth.simulate_sensors(ROWS, CHANNELS, 60, snr=10, seed=int(rng.integers(2**32))).data
    bands, high, broadband, half, peer, meegkit = best_times(
        lambda: sigpca.denoise(x),
        lambda: sigpca.denoise(full),
        lambda: sigpca.denoise(x, "broadband"),
        lambda: sigpca.denoise(x[: ROWS // 2]),
        lambda: SNS().fit_transform(turned),
        lambda: sns(x),
        rounds=3,
    )
    (otp,) = best_times(
        lambda: mne.preprocessing.oversampled_temporal_projection(raw, verbose="error"), rounds=1
    )
    rows = [
        ("bands", bands, "mne-denoise SNS", peer, 2),
        ("rank 60", high, "mne-denoise SNS", peer, 2),
        ("bands", bands, "MNE OTP (one run)", otp, 20),
        ("broadband", broadband, "meegkit sns", meegkit, 2),
    ]
    for method, ours, name, theirs, goal in rows:
        print(f"{method:10}{ours:6.3f} s   {name:20}{theirs:8.2f} s {theirs / ours:7.1f}× (goal {goal})")
    print(f"twice the rows take {bands / half:.1f} times as long (goal: under 2.5)")
    return all(theirs >= goal * ours for _, ours, _, theirs, goal in rows) and bands < 2.5 * half


def quality(rng):
    return all([judge(sigpca.denoise, cases(rng)), does_no_harm(sigpca.denoise, rng)])


if __name__ == "__main__":
    parts = {"quality": quality, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("part", nargs="?", choices=list(parts))
    options = parser.parse_args()
    met = [
        run(np.random.default_rng(options.seed))
        for name, run in parts.items()
        if options.part in (None, name)
    ]
    sys.exit(not all(met))
