"""Gap filling on real air-quality data, beside scikit-learn's IterativeImputer.

    SIGPCA_TEST_DATA=folder python benchmarks/gaps.py [--seed N]

Day-long stretches of single sensors are hidden, on top of the file's own gaps. The error is the root mean
square over the hidden cells, in standard deviations of each sensor. The goal is an error no worse than
the peer's, at twice its speed, for every seed. Exits 1 when it is missed.
"""

import argparse
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from timing import best_times

import sigpca

HOURS_PER_DAY = 24
STRETCHES = 200
SEEDS = 3


def hide_days(data: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the cells to hide: observed ones, of sensors that are mostly there."""
    hidden = np.zeros(data.shape, bool)
    sensors = np.flatnonzero(np.isnan(data).mean(axis=0) < 0.5)
    for start in rng.integers(len(data) - HOURS_PER_DAY, size=STRETCHES):
        hidden[start : start + HOURS_PER_DAY, rng.choice(sensors)] = True
    return hidden & ~np.isnan(data)


def impute(data: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(random_state=0).fit_transform(data)


def compare(name: str, data: np.ndarray, seed: int) -> bool:
    hidden = hide_days(data, np.random.default_rng(seed))
    given = np.where(hidden, np.nan, data)
    errors = []
    for filled in (sigpca.fill_gaps(given), impute(given)):
        # A cell left missing is scored as if it had been given the sensor's mean.
        filled = np.where(np.isnan(filled), np.nanmean(given, axis=0), filled)
        errors.append(np.sqrt(np.mean(((filled - data) / np.nanstd(data, axis=0))[hidden] ** 2)))
    ours, theirs = best_times(lambda: sigpca.fill_gaps(given), lambda: impute(given), rounds=2)
    print(
        f"{name:16}{seed:5}{errors[0]:10.3f}{errors[1]:10.3f}{ours:10.3f}{theirs:10.3f}{theirs / ours:9.1f}×"
    )
    return errors[0] <= errors[1] and 2 * ours <= theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    first = parser.parse_args().seed
    if not (folder := os.environ.get("SIGPCA_TEST_DATA")):
        parser.error("set SIGPCA_TEST_DATA to the folder that holds sensors/AirQualityUCI.csv")
    data = sigpca.read(Path(folder) / "sensors/AirQualityUCI.csv", missing=-200).data
    dense = data[:, np.isnan(data).mean(axis=0) < 0.5]
    cases = {"as published": data, "complete rows": dense[~np.isnan(dense).any(axis=1)]}
    print(f"{'':21}{'error':>20}{'seconds':>20}")
    print(f"{'':16}{'seed':>5}{'sigpca':>10}{'peer':>10}{'sigpca':>10}{'peer':>10}{'speed':>10}")
    met = [compare(name, x, seed) for name, x in cases.items() for seed in range(first, first + SEEDS)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
