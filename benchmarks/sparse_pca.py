"""Sparse PCA beside scikit-learn's SparsePCA, at the same number of zeros.

    python benchmarks/sparse_pca.py [--seed N] [--method lars|cd]

scikit-learn runs first, at three penalties, and sigpca is then asked for the share of zeros that it gave.
The residual is what is left after a least-squares fit of each one's loads, as a share of the variance.
Real recordings are read from SIGPCA_TEST_DATA, if it is set.
"""

import argparse
import os
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import SparsePCA

import sigpca

# In units of the norm of an average channel.
PENALTIES = (0.05, 0.2, 0.4)
LEAST_SPEED_UP = 2


def datasets(rng):
    """Yield a name, time × channel data, and the number of components."""

    def planted(rows, width, count, filled, noise, common=0.0):
        loads = rng.standard_normal((count, width)) * (rng.random((count, width)) < filled)
        scores = rng.standard_normal((rows, count)) + common * rng.standard_normal((rows, 1))
        return scores @ loads + noise * rng.standard_normal((rows, width)), count

    groups = rng.standard_normal((500, 3))[:, [0] * 5 + [1] * 4 + [2]] * rng.uniform(0.4, 1, 10)
    yield "three groups", groups + 0.2 * rng.standard_normal(groups.shape), 3
    yield "sparse", *planted(2000, 60, 6, 0.25, 1)
    yield "correlated scores", *planted(1000, 60, 6, 0.25, 1, common=1)
    yield "dense", *planted(500, 30, 5, 1, 0.5)
    yield "wide", *planted(60, 300, 4, 0.1, 0.5)
    if folder := os.environ.get("SIGPCA_TEST_DATA"):
        plant = np.loadtxt(Path(folder, "sensors/d00_te.dat"))
        yield "Tennessee Eastman", plant / plant.std(axis=0), 8
        yield "foetal ECG", np.loadtxt(Path(folder, "sensors/foetal_ecg.dat"))[:, 1:], 3
        yield "EEG", sigpca.read(Path(folder, "eeg/S001R01.edf")).data[:9600], 6


def timed(job):
    """Return a job's result and its best time: of three runs, or of one that takes over 0.1 s."""
    times = []
    while len(times) < 3 and min(times, default=0) < 0.1:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)


def residual(x, loads):
    return ((x.T - loads @ np.linalg.lstsq(loads, x.T)[0]) ** 2).sum() / (x**2).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--method", choices=["lars", "cd"], default="lars", help="scikit-learn's solver")
    options = parser.parse_args()
    print(f"{'':46}{'time (ms)':^29}{'residual':^19}")
    print(
        f"{'Data':19}{'Shape':>12}{'k':>4}{'Zeros':>8}{'sigpca':>10}{'sklearn':>10}{'Ratio':>9}{'sigpca':>10}{'sklearn':>10}"
    )
    missed = 0
    for name, data, count in datasets(np.random.default_rng(options.seed)):
        x = data - data.mean(axis=0)
        x /= x.std()
        for penalty in PENALTIES:
            peer = SparsePCA(count, alpha=penalty * len(x) ** 0.5, method=options.method, random_state=0)
            with warnings.catch_warnings(action="ignore"):
                theirs = timed(partial(peer.fit, x))[1]
            zeros = (peer.components_ == 0).mean()
            model, ours = timed(partial(sigpca.decompose, x, count, sparsity=zeros, time_axis=0))
            left, peer_left = residual(x, model.loads), residual(x, peer.components_.T)
            miss = theirs < LEAST_SPEED_UP * ours or left > peer_left * (1 + 1e-9)
            missed += miss
            shape = "{} × {}".format(*x.shape)
            print(
                f"{name:19}{shape:>12}{count:4}{zeros:8.0%}{ours * 1e3:10.1f}{theirs * 1e3:10.1f}"
                f"{theirs / ours:8.1f}×{left:10.2%}{peer_left:10.2%}{'  missed' * int(miss)}",
                flush=True,
            )
    raise SystemExit(int(missed > 0))


if __name__ == "__main__":
    main()
