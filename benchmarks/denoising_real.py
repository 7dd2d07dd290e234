"""The denoiser's error on real recordings and dense arrays, beside its peers.

    SIGPCA_TEST_DATA=folder python benchmarks/denoising_real.py [--seed N]

Each recording's channels are standardised and given white noise 10 dB under them. Figures are the output's
signal-to-noise ratio in dB, with no options set. The peers are tuned against the truth, which no user can do.
The goals are a median lead of 2 dB, no case behind, and a lead when live. Exits 1 when one is missed.
"""

import argparse
import os
import sys
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pywt
from denoising import snr
from scipy import fft, signal
from scipy.io import loadmat

import sigpca

LEVELS = 6


def recordings(folder):
    """Yield each recording's name and its samples, time by channel."""
    yield "12-lead ECG", np.fromfile(folder / "s0010_re.dat", "<i2", 12 * 20_000).reshape(-1, 12)
    yield "Foetal ECG", np.loadtxt(folder / "foetal_ecg.dat")[:, 1:]
    bearing = [values for name, values in loadmat(folder / "IR007_0.mat").items() if "time" in name]
    yield "Bearing", np.hstack(bearing)[:30_000]
    yield "Transformer", pd.read_csv(folder / "ETTh1.csv").iloc[:, 1:]
    yield "Office", pd.read_csv(folder / "office_datatraining.txt").loc[:, "Temperature":"HumidityRatio"]
    yield "Inertial sensor", pd.read_csv(folder / "sensor_data.csv").iloc[:, 1:]
    air = sigpca.read(folder / "AirQualityUCI.csv", missing=[-200]).data
    air = air[:, np.isnan(air).mean(axis=0) < 0.1]
    yield "Air quality", air[~np.isnan(air).any(axis=1)]


def thresholded(x, wavelet):
    """Undecimated wavelet coefficients, kept from three robust standard deviations of the finest."""
    side = 2**LEVELS
    padded = np.pad(x, ((side, 2 * side - len(x) % side), (0, 0)), "symmetric")
    levels = pywt.swt(padded, wavelet, LEVELS, axis=0, trim_approx=True)
    limit = 3 * 1.4826 * np.median(np.abs(levels[-1]), axis=0)
    levels[1:] = [np.where(np.abs(level) > limit, level, 0) for level in levels[1:]]
    return pywt.iswt(levels, wavelet, axis=0)[side:][: len(x)]


def smoothers(x):
    """Yield Savitzky-Golay's results, and those of wavelets on the channels and on their components."""
    yield from (signal.savgol_filter(x, length, 2, axis=0) for length in (5, 7, 11, 17, 25, 41, 71))
    components = np.linalg.eigh(np.cov(x.T))[1]
    for wavelet, axes in product(("haar", "sym4"), (np.eye(x.shape[1]), components)):
        yield thresholded(x @ axes, wavelet) @ axes.T


def running_means(x):
    return (pd.DataFrame(x).ewm(alpha=alpha).mean().to_numpy() for alpha in np.geomspace(0.04, 1, 9))


def rank_reduced(x, limit, rows=64, span=24):
    """Cadzow's f-x rank reduction, in half-overlapping windows, with the singular values over a limit."""
    padded = np.pad(x, ((rows, 2 * rows), (0, 0)))
    taper = np.outer(*(np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2 for size in (rows, span)))
    hankel = np.add.outer(np.arange(span // 2 + 1), np.arange(span // 2))
    average = (hankel.ravel()[:, None] == np.arange(span)) / np.bincount(hankel.ravel())
    lefts = [*range(0, x.shape[1] - span, span // 2), x.shape[1] - span]
    total, weight = np.zeros((2, *padded.shape))
    for top, left in product(range(0, len(padded) - rows, rows // 2), lefts):
        window = np.s_[top : top + rows, left : left + span]
        u, s, v = np.linalg.svd(fft.rfft(padded[window], axis=0)[:, hankel], full_matrices=False)
        kept = (u * (s * (s > limit * rows**0.5))[:, None]) @ v
        total[window] += taper * fft.irfft(kept.reshape(len(kept), -1) @ average, axis=0)
        weight[window] += taper
    return total[rows:][: len(x)] / weight[rows:][: len(x)]


def largest_array(path):
    arrays = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: arrays.append(item[()]) if isinstance(item, h5py.Dataset) else None)
    values = max(arrays, key=np.size).astype(float)
    return values if len(values) > values.shape[1] else values.T


def logs(folder, rng):
    print(f"{'':18}{'peer':>7}{'sigpca':>8}{'lead':>7}{'by rows':>9}{'mean':>7}{'live':>7}")
    leads, live_leads = [], []
    for name, values in recordings(folder):
        values = np.asarray(values, float)
        truth = (values - values.mean(axis=0)) / values.std(axis=0)
        x = truth + rng.normal(scale=0.1**0.5, size=truth.shape)
        model = sigpca.fit_denoiser(x)
        peer, mean = (max(snr(out, truth) for out in outs) for outs in (smoothers(x), running_means(x)))
        results = (model.apply(x), sigpca.denoise(x, "broadband"), model.live().push(x))
        ours, by_rows, live = (snr(out, truth) for out in results)
        leads.append(ours - peer)
        live_leads.append(live - mean)
        print(f"{name:18}{peer:7.1f}{ours:8.1f}{ours - peer:+7.1f}{by_rows:9.1f}{mean:7.1f}{live:7.1f}")
    print(f"lead over the best peer: median {np.median(leads):+.1f} dB, worst {min(leads):+.1f} dB")
    return np.median(leads) >= 2 and min(leads + live_leads) > 0


def arrays(folder, rng):
    print(f"{'6 dB in':18}{'f-x':>7}{'sigpca':>8}{'lead':>7}")
    fibres = {
        "Fibre, an event": np.diff(largest_array(folder / "deformation_rate_event_1.hdf5"), axis=1),
        "Fibre, dispersion": largest_array(folder / "dispersion_event.h5"),
    }
    leads = []
    for name, truth in fibres.items():
        x = truth + rng.normal(scale=truth.std() / 2, size=truth.shape)
        peer = max(snr(rank_reduced(x, size * truth.std() / 2), truth) for size in (6, 7, 8, 9))
        ours = snr(sigpca.denoise(x), truth)
        leads.append(ours - peer)
        print(f"{name:18}{peer:7.1f}{ours:8.1f}{ours - peer:+7.1f}")
    return min(leads) > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    generator = np.random.default_rng(parser.parse_args().seed)
    if not os.environ.get("SIGPCA_TEST_DATA"):
        sys.exit("Set SIGPCA_TEST_DATA to the folder of real recordings.")
    sensors = Path(os.environ["SIGPCA_TEST_DATA"], "sensors")
    sys.exit(not all([logs(sensors, generator), arrays(sensors, generator)]))
