"""Time ``decompose`` beside scikit-learn's default PCA, after checking it against a direct SVD.

    python benchmarks/speed.py [--seed N]

"fit" finds eight components; "rebuild" also returns their model of the data. The goal is a geometric
mean speed-up of 2 for each, and no shape slower. Exits 1 when it is missed.
"""

import argparse
import sys

import numpy as np
from sklearn.decomposition import PCA
from timing import best_times

import sigpca

COMPONENTS = 8
SHAPES = [
    (1_000, 11, "f8"),
    (30_000, 32, "f8"),
    (2_000_000, 16, "f8"),
    (600_000, 64, "f8"),
    (600_000, 64, "f4"),
    (100_000, 256, "f8"),
    (400, 20_000, "f8"),
]


def planted(rng, samples, channels, dtype="f8"):
    signal = rng.standard_normal((samples, COMPONENTS)) @ rng.standard_normal((COMPONENTS, channels))
    return (signal + rng.standard_normal((samples, channels))).astype(dtype)


def sklearn_rebuild(x):
    model = PCA(COMPONENTS)
    return model.inverse_transform(model.fit_transform(x))


def times(x):
    def fit(data=x):
        return sigpca.decompose(data, COMPONENTS, time_axis=0)

    head = x[:20_000].astype(float)
    exact = np.linalg.svd(head - head.mean(axis=0), compute_uv=False)[:COMPONENTS]
    tolerance = 1e-5 if x.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(fit(x[:20_000]).singular_values, exact, rtol=0, atol=tolerance * exact[0])
    return best_times(
        lambda: PCA(COMPONENTS).fit(x), fit, lambda: sklearn_rebuild(x), lambda: fit().reconstruct()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    ratios = []
    print(f"{'':24}{'fit, ms':>9}{'speed-up':>10}{'rebuild, ms':>13}{'speed-up':>10}")
    for samples, channels, dtype in SHAPES:
        their_fit, fit, their_rebuild, rebuild = times(planted(rng, samples, channels, dtype))
        ratios.append((their_fit / fit, their_rebuild / rebuild))
        shape = f"{samples:,} × {channels:,} {dtype}"
        print(f"{shape:24}{fit * 1e3:9.1f}{ratios[-1][0]:10.2f}{rebuild * 1e3:13.1f}{ratios[-1][1]:10.2f}")
    fit, rebuild = np.exp(np.log(ratios).mean(axis=0))
    print(f"geometric mean: fit {fit:.2f}×, rebuild {rebuild:.2f}×; worst {np.min(ratios):.2f}×")
    return min(fit, rebuild) >= 2 and np.min(ratios) >= 1


if __name__ == "__main__":
    sys.exit(not main())
