"""Time ``decompose`` beside scikit-learn's default PCA, after checking it against a direct SVD.

    python benchmarks/speed.py [--seed N] [--part shapes|containers|afterwards]

"fit" finds eight components; "rebuild" also returns their model of the data. Exits 1 if a goal is missed:

shapes      a geometric mean speed-up of 2.5 for each, and no shape under 1.25
containers  small DataFrames, MNE objects and files no slower than scikit-learn on the same
afterwards  intervals in at most twice the fit's time; printing and saving in no more than it
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from timing import best_times

import sigpca

COMPONENTS = 8
SHAPES = [
    (1_000, 11, "f8"),
    (5_000, 19, "f8"),
    (20_000, 16, "f8"),
    (10_000, 64, "f4"),
    (30_000, 32, "f8"),
    (2_000_000, 16, "f8"),
    (600_000, 64, "f8"),
    (600_000, 64, "f4"),
    (100_000, 256, "f8"),
    (8_000, 1_000, "f8"),
    (12_000, 4_000, "f8"),
    (400, 20_000, "f8"),
]
INTERVAL_SHAPES = [(200_000, 16), (600_000, 64), (100_000, 256)]
# The direct SVD is of at most this many values.
CHECKED_VALUES = 2**23
HEADER = f"{'':24}{'fit, ms':>9}{'speed-up':>10}{'rebuild, ms':>13}{'speed-up':>10}"


def planted(rng, samples, channels, dtype="f8"):
    signal = rng.standard_normal((samples, COMPONENTS)) @ rng.standard_normal((COMPONENTS, channels))
    return (signal + rng.standard_normal((samples, channels))).astype(dtype)


def sklearn_rebuild(x):
    model = PCA(COMPONENTS)
    return model.inverse_transform(model.fit_transform(x))


def fit(x):
    return sigpca.decompose(x, COMPONENTS, time_axis=0)


def check(x):
    head = x[: min(CHECKED_VALUES // x.shape[1], 20_000)]
    exact = np.linalg.svd(head - head.mean(axis=0, dtype=float), compute_uv=False)[:COMPONENTS]
    tolerance = 1e-5 if x.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(fit(head).singular_values, exact, rtol=0, atol=tolerance * exact[0])


def compare(name, x, opened, rebuilt):
    """Print and return both speed-ups. scikit-learn fits ``opened()``, and rebuilds by ``rebuilt()``."""
    their_fit, our_fit, their_rebuild, our_rebuild = best_times(
        lambda: PCA(COMPONENTS).fit(opened()), lambda: fit(x), rebuilt, lambda: fit(x).reconstruct()
    )
    ratios = their_fit / our_fit, their_rebuild / our_rebuild
    print(f"{name:24}{our_fit * 1e3:9.1f}{ratios[0]:10.2f}{our_rebuild * 1e3:13.1f}{ratios[1]:10.2f}")
    return ratios


def shapes(rng):
    print(HEADER)
    ratios = []
    for samples, channels, dtype in SHAPES:
        check(x := planted(rng, samples, channels, dtype))
        name = f"{samples:,} × {channels:,} {dtype}"
        ratios.append(compare(name, x, partial(np.asarray, x), partial(sklearn_rebuild, x)))
    fitting, rebuilding = np.exp(np.log(ratios).mean(axis=0))
    print(f"geometric mean: fit {fitting:.2f}×, rebuild {rebuilding:.2f}×; worst {np.min(ratios):.2f}×")
    return min(fitting, rebuilding) >= 2.5 and np.min(ratios) >= 1.25


def containers(rng):
    def table(name, x, load):
        def rebuilt():
            frame = load()
            return pd.DataFrame(sklearn_rebuild(frame), frame.index, frame.columns)

        return compare(name, x, load, rebuilt)

    def eeg(name, x, load):
        def rebuilt():
            raw = load()
            return mne.io.RawArray(sklearn_rebuild(raw.get_data().T).T, raw.info)

        return compare(name, x, lambda: load().get_data().T, rebuilt)

    print(HEADER)
    mne.set_log_level("error")
    frame = pd.DataFrame(planted(rng, 1_000, 11)).add_prefix("sensor ")
    raw = mne.io.RawArray(planted(rng, 5_000, 19).T * 1e-5, mne.create_info(19, 250, "eeg"))
    with tempfile.TemporaryDirectory() as folder:
        csv, fif, edf = (Path(folder, name) for name in ("x.csv", "x_raw.fif", "x.edf"))
        frame.to_csv(csv, index=False, float_format="%.6f")
        raw.save(fif)
        raw.export(edf)
        ratios = [
            table("DataFrame, 1,000 × 11", frame, lambda: frame),
            table("CSV", csv, partial(pd.read_csv, csv)),
            eeg("Raw, 5,000 × 19", raw, lambda: raw),
            eeg("FIF", fif, partial(mne.io.read_raw, fif, preload=True)),
            eeg("EDF", edf, partial(mne.io.read_raw, edf, preload=True)),
        ]
    return np.min(ratios) >= 1


def afterwards(rng):
    met = True
    for samples, channels in INTERVAL_SHAPES:
        x = planted(rng, samples, channels)
        fitting, intervals = best_times(partial(fit, x), fit(x).intervals)
        print(f"intervals of {samples:,} × {channels}: {intervals / fitting:.2f} times the fit")
        met &= intervals <= 2 * fitting

    def print_and_save():
        # A fresh model each time, as each works out its suggested rank only once.
        model = models.pop()
        repr(model)
        model.save(Path(folder, "model.npz"), overwrite=True)

    x, models = planted(rng, 8_000, 4_000), []
    with tempfile.TemporaryDirectory() as folder:
        fitting, printing = best_times(lambda: models.append(fit(x)), print_and_save)
    print(f"8,000 × 4,000: fit {fitting:.2f} s, print and save {printing:.2f} s")
    return met and printing <= fitting


def main():
    parts = {part.__name__: part for part in (shapes, containers, afterwards)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--part", choices=parts)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    met = [part(rng) for name, part in parts.items() if options.part in (None, name)]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
