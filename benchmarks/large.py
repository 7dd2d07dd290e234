"""Streamed and Dask fits beside their peers, and each command's peak memory on a large file.

    python benchmarks/large.py [--seed N] [--gigabytes 2] [--formats npy,h5,edf,bdf,fif,csv]

The goals: 10× IncrementalPCA, 5× dask.array.linalg.svd, and under 600 MB. Exits 1 when one is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from processes import SIGPCA, measure
from sklearn.decomposition import IncrementalPCA
from speed import COMPONENTS, planted
from timing import best_times

import sigpca

MOST_MB = 600
BYTES_PER_VALUE = {"npy": 8, "h5": 8, "edf": 2, "bdf": 3, "fif": 8, "csv": 20}


def fits(rng, folder):
    x, path = planted(rng, 1_000_000, 64), folder / "fit.npy"
    np.save(path, x)
    lazy = da.from_array(x, (50_000, 64), name=False)

    def incremental():
        model, rows = IncrementalPCA(COMPONENTS), np.load(path, mmap_mode="r")
        for start in range(0, len(rows), 10_000):
            model.partial_fit(rows[start : start + 10_000])

    def dask_svd():
        return dask.compute(*da.linalg.svd(lazy - lazy.mean(axis=0))[1:])

    exact, met = dask_svd()[0][:COMPONENTS], True
    for name, source, peer, label, goal in [
        ("streamed fit", path, incremental, "IncrementalPCA", 10),
        ("Dask fit", lazy, dask_svd, "dask.array.linalg.svd", 5),
    ]:
        error = np.abs(sigpca.decompose(source, COMPONENTS).singular_values - exact).max() / exact[0]
        theirs, ours = best_times(peer, lambda source=source: sigpca.decompose(source, COMPONENTS), rounds=3)
        print(f"{name}, 1,000,000 × 64: {ours:.2f} s, {theirs / ours:.1f}× {label}, error {error:.0e} × σ₁")
        met &= theirs / ours >= goal and error < 1e-12
    return met


def memory(seed, folder, gigabytes, suffix):
    minute = sigpca.synth.simulate_eeg(seconds=60, sfreq=250, channels=64, seed=seed).raw.get_data().T
    repeats = max(round(gigabytes * 1e9 / BYTES_PER_VALUE[suffix] / minute.size), 1)
    source, result, model = folder / f"in.{suffix}", folder / f"out.{suffix}", folder / "model.npz"
    tiled = da.concatenate([da.from_array(minute, -1)] * repeats)
    sigpca.write(sigpca.read(tiled, sfreq=250), source, overwrite=True)
    met = True
    for arguments in [
        ["decompose", source, "-k", "8", "--save-model", model],
        ["apply", model, source],
        ["denoise", source],
        ["clean", source, *(["--sfreq", "250"] if suffix == "npy" else [])],
        ["monitor", source, source],
    ]:
        output = folder / "out.npy" if arguments[0] == "monitor" else result
        seconds, peak = measure([*SIGPCA, *arguments, "-o", output, "--overwrite"])
        size = sum(part.stat().st_size for part in folder.glob(f"in*.{suffix}")) / 1e9
        print(f"{arguments[0]:10}{size:5.1f} GB {suffix:4}{seconds:7.1f} s{peak:6.0f} MB", flush=True)
        met &= peak < MOST_MB
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--formats", default="npy")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = fits(np.random.default_rng(options.seed), Path(folder))
    for suffix in filter(None, options.formats.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            met &= memory(options.seed, Path(folder), options.gigabytes, suffix)
    return met


if __name__ == "__main__":
    sys.exit(not main())
