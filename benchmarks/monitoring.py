"""Missed faults on Tennessee Eastman and SKAB, and false alarms on simulated slow processes.

Run with SIGPCA_TEST_DATA set to the folder that holds sensors/d00.dat. Exits 1 on a missed goal.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter

import sigpca

FAULTS = (1, 4, 5, 10, 11, 19)
ONSET = 160
# Russell, Chiang and Braatz (2000), Table 4: the share of faulty rows that PCA with 11 components misses.
PUBLISHED = {
    "t2": (0.008, 0.956, 0.775, 0.666, 0.794, 0.996),
    "q": (0.003, 0.038, 0.746, 0.659, 0.356, 0.873),
}
# Each case: baseline rows, sensors, the lag-one correlation of sources and noise, and what else is special.
CASES = {
    "white, 500 × 20": (500, 20, 0.0, None),
    "AR 0.5, 500 × 52": (500, 52, 0.5, None),
    "AR 0.9, 500 × 20": (500, 20, 0.9, None),
    "AR 0.9, 500 × 52": (500, 52, 0.9, None),
    "AR 0.9, 500 × 6": (500, 6, 0.9, None),
    "AR 0.98, 500 × 20": (500, 20, 0.98, None),
    "AR 0.9, 20,000 × 20": (20_000, 20, 0.9, None),
    "AR 0.5, 100 × 100": (100, 100, 0.5, None),
    "heavy tails, 2,000 × 20": (2000, 20, 0.5, "tails"),
    "20% gaps, 500 × 20": (500, 20, 0.5, "gaps"),
}
RANK = 3
REPEATS = 12
NEW_ROWS = 4000


def tennessee(folder: Path) -> bool:
    baseline, normal = np.loadtxt(folder / "d00.dat").T, np.loadtxt(folder / "d00_te.dat")
    faulty = [np.loadtxt(folder / f"d{fault:02d}_te.dat") for fault in FAULTS]

    def missed(monitor, name):
        threshold = np.sort(getattr(monitor.check(normal), name))[-10]
        checks = map(monitor.check, faulty)
        return np.array([(getattr(check, name)[ONSET:] <= threshold).mean() for check in checks])

    def show(label, shares):
        print(f"{label:20}" + "".join(f"{share:7.3f}" for share in [*shares, np.mean(shares)]))

    print(f"{'Missed, by fault':20}" + "".join(f"{fault:>7}" for fault in [*FAULTS, "mean"]))
    classic, passed = sigpca.fit_monitor(baseline, 11), True
    for name, published in PUBLISHED.items():
        show(f"{name}, published", published)
        show(f"{name}, sigpca", ours := missed(classic, name))
        passed &= np.abs(ours - published).max() <= 0.03
    monitor = sigpca.fit_monitor(baseline)
    show("score, sigpca", ours := missed(monitor, "score"))
    show("alarms, own limit", [1 - monitor.check(x).alarms[ONSET:].mean() for x in faulty])
    ratio = ours.sum() / sum(PUBLISHED["q"])
    false = monitor.check(normal).alarms.mean()
    print(f"The score misses {ratio:.3f} times as many rows as the published Q (goal: 0.1).")
    print(f"False alarms on d00_te: {false:.1%} (goal: 2%).\n")
    return bool(passed and ratio <= 0.1 and false <= 0.02)


def skab(folder: Path) -> bool:
    """Katser and Kozitsin's protocol: fit on each run's first 400 rows, and pool the verdicts on the rest."""
    runs = [
        pd.read_csv(path, sep=";", index_col=0, parse_dates=True) for path in sorted(folder.glob("*_*.csv"))
    ]
    faulty = np.concatenate([run.anomaly[400:] > 0 for run in runs])
    raised = np.concatenate(
        [sigpca.fit_monitor(run.iloc[:400, :8]).check(run.iloc[400:, :8]).alarms for run in runs]
    )
    f1 = 2 * (faulty & raised).sum() / (faulty.sum() + raised.sum())
    false, missed = raised[~faulty].mean(), 1 - raised[faulty].mean()
    print(f"SKAB, {len(runs)} runs: F1 {f1:.3f}, false alarms {false:.1%}, missed {missed:.1%}.")
    print("Its leader on all 34 runs, Conv-AE: F1 0.78, false alarms 13.6%, missed 28.0%.")
    healthy = pd.read_csv(folder / "anomaly-free.csv", sep=";", index_col=0, parse_dates=True)
    share = sigpca.fit_monitor(healthy[:3000]).check(healthy[3000:]).alarms.mean()
    print(f"The healthy run, after a baseline of its first 3,000 rows: {share:.1%} alarms.\n")
    return bool(f1 > 0.78 and false < 0.136 and missed < 0.28)


def process(rng, rows, width, memory, special):
    shape = (rows + 500, RANK + width)
    shocks = rng.standard_t(4, shape) if special == "tails" else rng.normal(size=shape)
    slow = lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)[500:]
    return slow[:, :RANK] @ rng.normal(size=(RANK, width)) + slow[:, RANK:] * rng.uniform(0.2, 0.5, width)


def textbook_q(baseline, new):
    """The share of false alarms with Box's limit for Q, taken from the fitted rows themselves."""
    mean, spread = np.nanmean(baseline, axis=0), np.nanstd(baseline, axis=0)
    fitted = np.nan_to_num((baseline - mean) / spread)
    rest = np.linalg.eigh(fitted.T @ fitted)[1][:, :-RANK]
    q = np.square(fitted @ rest).sum(axis=1)
    limit = q.var() / (2 * q.mean()) * stats.chi2.ppf(0.99, 2 * q.mean() ** 2 / q.var())
    return (np.square((new - mean) / spread @ rest).sum(axis=1) > limit).mean()


def simulated(seed: int) -> bool:
    print(f"{'False alarms at 99%':26}{'score':>7}{'worst':>7}{'T²':>7}{'Q':>7}{'in-sample Q':>13}")
    passed = True
    for index, (label, (rows, width, memory, special)) in enumerate(CASES.items()):
        rng, rates = np.random.default_rng([seed, index]), []
        for _ in range(REPEATS):
            baseline, new = np.split(process(rng, rows + NEW_ROWS, width, memory, special), [rows])
            if special == "gaps":
                baseline[rng.random(baseline.shape) < 0.2] = np.nan
            check = sigpca.fit_monitor(baseline, RANK, time_axis=0).check(new)
            over = check.alarms, check.t2 > check.t2_limit, check.q > check.q_limit
            rates.append([*np.mean(over, axis=1), textbook_q(baseline, new)])
        score, t2, q, peer = np.mean(rates, axis=0)
        print(f"{label:26}{score:7.1%}{np.max(rates, axis=0)[0]:7.1%}{t2:7.1%}{q:7.1%}{peer:13.1%}")
        passed &= score <= 0.02
    return bool(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, folder = parser.parse_args().seed, os.environ.get("SIGPCA_TEST_DATA")
    if not folder:
        print("SIGPCA_TEST_DATA is not set, so Tennessee Eastman and SKAB are skipped.\n")
    real = tennessee(Path(folder, "sensors")) & skab(Path(folder, "sensors/skab")) if folder else True
    return 0 if simulated(seed) and real else 1


if __name__ == "__main__":
    sys.exit(main())
