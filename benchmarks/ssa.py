"""Time ``decompose_ssa`` beside Lanczos with FFT products, and count how often its verdicts are right.

    python benchmarks/ssa.py [--seed N]

The baseline is the method of R's Rssa, written with SciPy. Both find ten components and rebuild the signal,
and must agree. The goal is a speed-up of 8 on the first shape. Exits 1 when it is missed.
"""

import argparse
import sys

import numpy as np
from scipy import fft, signal
from scipy.sparse.linalg import LinearOperator, eigsh
from timing import best_times

import sigpca

COMPONENTS = 10
# Rows, channels and window.
SHAPES = [(100_000, 16, 500), (5_000, 4, 200), (500_000, 1, 1000), (20_000, 64, 256)]
DRAWS = 100


def lanczos_ssa(x, window):
    rows, shifts = len(x), len(x) - window + 1
    size = fft.next_fast_len(rows, real=True)
    spectra = fft.rfft(x.T, size)

    def correlate(vectors, length):
        return fft.irfft(spectra * np.conj(fft.rfft(vectors, size)), size)[:, :length]

    def times_gram(vector):
        return correlate(correlate(vector, shifts), window).sum(axis=0)

    vectors = eigsh(LinearOperator((window, window), times_gram, dtype=float), COMPONENTS)[1]
    total = np.zeros_like(spectra)
    for vector in vectors.T:
        total += fft.rfft(vector, size) * fft.rfft(correlate(vector, shifts), size)
    counts = np.minimum(np.minimum(np.arange(rows), np.arange(rows)[::-1]) + 1, window)
    return (fft.irfft(total, size)[:, :rows] / counts).T


def speed_up(rng, rows, channels, window):
    time = np.arange(rows)[:, None]
    x = rng.standard_normal((rows, channels))
    for number, period in enumerate(window / np.array([2.3, 5.1, 11, 23, 41])):
        x += 0.8**number * np.sin(2 * np.pi * time / period + rng.uniform(0, 7, channels))
    x -= x.mean(axis=0)

    def ours():
        return sigpca.decompose_ssa(x, COMPONENTS, window=window).reconstruct()

    assert np.abs(ours() - lanczos_ssa(x, window)).max() < 1e-8
    mine, theirs = best_times(ours, lambda: lanczos_ssa(x, window), rounds=3)
    print(
        f"{rows:>9,} × {channels:<3} window {window:<5} {mine:6.3f} s  {theirs:6.3f} s  {theirs / mine:5.1f}×"
    )
    return theirs / mine


def red(rng, shape, pole):
    steps = rng.standard_normal((shape[0] + 1000, shape[1]))
    return signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], steps, axis=0)[1000:]


def pink(rng, shape):
    spectrum = fft.rfft(rng.standard_normal(shape), axis=0)
    noise = fft.irfft(spectrum / np.sqrt(np.arange(1, len(spectrum) + 1))[:, None], axis=0)
    return noise / noise.std()


NOISES = {
    "white": lambda rng, shape: red(rng, shape, 0),
    "AR(1) 0.99": lambda rng, shape: red(rng, shape, 0.99),
    "1/f": pink,
    "random walk": lambda rng, shape: rng.standard_normal(shape).cumsum(axis=0) / np.sqrt(shape[0] / 6),
}


def verdicts(rng):
    print(f"\nOf {DRAWS} draws    a cycle in noise alone (1,000 × 8)    rank 3 found (2,000 × 32)")
    for name, noise in NOISES.items():
        cycles = right = 0
        for _ in range(DRAWS):
            cycles += len(sigpca.decompose_ssa(noise(rng, (1000, 8))).periods) > 0
            sources = red(rng, (2000, 3), 0.9) * [5, 4, 3] @ np.linalg.qr(rng.standard_normal((32, 3)))[0].T
            right += sigpca.decompose(sources + noise(rng, (2000, 32))).suggested_rank == 3
        print(f"{name:<12} {cycles:>20} {right:>34}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    print(f"{'':29}{'sigpca':>8}  {'Lanczos':>8}")
    speed_ups = [speed_up(rng, *shape) for shape in SHAPES]
    verdicts(rng)
    return int(speed_ups[0] < 8)


if __name__ == "__main__":
    sys.exit(main())
