"""Gap filling on public logs: beside published results, a straight line, and IterativeImputer.

    SIGPCA_TEST_DATA=folder python benchmarks/gaps.py [published] [line] [peer] [--seed N]

The published figures are the best of TSI-Bench's models for each pattern (Du et al. 2024), and LRTC-TNN in
Xinyu Chen's transdim notebooks. The gaps follow their rules. TSI-Bench's networks learn from the first 14
months and fill 48 rows at a time, while fill_gaps sees the whole series with its gaps, and nothing else.
"""

import argparse
import math
import warnings
from functools import partial

import logs
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from timing import best_times

import sigpca

WINDOW = 48


def line(x: np.ndarray) -> np.ndarray:
    return pd.DataFrame(x).interpolate(limit_direction="both").to_numpy()


def impute(x: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(random_state=0).fit_transform(x)


def patches(
    shape: tuple[int, ...], rate: float, rows: int, width: int, rng: np.random.Generator
) -> np.ndarray:
    """Hide patches of rows × width cells that lie within windows and may overlap, as TSI-Bench does."""
    hidden = np.zeros(shape, bool)
    across = shape[1] - width + 1
    places = shape[0] // WINDOW * across
    each = rate * WINDOW / rows * (shape[1] / width if width > 1 else 1)
    for place in rng.choice(places, math.ceil(places * each), replace=each > 1):
        row, channel = place // across * WINDOW + rng.integers(WINDOW - rows + 1), place % across
        hidden[row : row + rows, channel : channel + width] = True
    return hidden


def report(name: str, x: np.ndarray, truth: np.ndarray, scored: np.ndarray, power: int, best: str) -> None:
    errors = (
        np.mean(np.abs(filled - truth)[scored] ** power) ** (1 / power)
        for filled in (sigpca.fill_gaps(x), line(x))
    )
    print(f"{name:36}{next(errors):10.3g}{next(errors):10.3g}  {best}", flush=True)


def published(rng: np.random.Generator) -> None:
    print(f"{'Mean absolute error':36}{'sigpca':>10}{'line':>10}  published")
    frame = logs.transformer()
    month = pd.factorize(frame.index.to_period("M"))[0]
    training = frame[month < 14]
    z = ((frame - training.mean()) / training.std(ddof=0)).to_numpy()[: len(frame) // WINDOW * WINDOW]
    patterns = {
        "10% of points": (rng.random(z.shape) < 0.1, "0.144 SAITS"),
        "50% of points": (rng.random(z.shape) < 0.5, "0.223 SAITS"),
        "90% of points": (rng.random(z.shape) < 0.9, "0.507 SAITS"),
        "runs": (patches(z.shape, 0.5, 36, 1, rng), "0.558 CSDI"),
        "blocks": (patches(z.shape, 0.36, 6, 6, rng), "0.401 CSDI"),
    }
    for name, (hidden, best) in patterns.items():
        report(
            f"ETTh1, {name}", np.where(hidden, np.nan, z), z, hidden & (month[: len(z), None] >= 19), 1, best
        )
    truth, given = logs.particulates()
    scored = (given.isna() & truth.notna()).to_numpy() & truth.index.month.isin([3, 6, 9, 12])[:, None]
    report("AQI-36", given.to_numpy(), truth.to_numpy(), scored, 1, "")
    print("Root mean square error")
    tensor = logs.metro()
    stations, days, steps = tensor.shape
    x = tensor.reshape(stations, -1).T

    def draw(*shape: int) -> np.ndarray:
        # The notebooks' own seed, so that the gaps are theirs.
        return np.random.RandomState(1000).rand(*shape)

    points = draw(stations, steps, days).transpose(2, 1, 0).reshape(x.shape)
    patterns = {
        "30% of points": (points < 0.3, "24.9"),
        "70% of points": (points < 0.7, "29.5"),
        "30% of days": (draw(stations, days).T.repeat(steps, 0) < 0.3, "47.6"),
        "30% blackouts": (draw(len(x) // 6, 1).repeat(6, 0).repeat(stations, 1) < 0.3, "29.3"),
    }
    for name, (hidden, best) in patterns.items():
        report(
            f"Hangzhou metro, {name}",
            np.where(hidden, np.nan, x),
            x,
            hidden & (x != 0),
            2,
            f"{best} LRTC-TNN",
        )


def runs(shape: tuple[int, ...], rows: int, rng: np.random.Generator) -> np.ndarray:
    """Hide about a twentieth of each channel, in runs of this many rows."""
    hidden = np.zeros(shape, bool)
    starts = rng.integers(shape[0] - rows, size=(shape[0] // (20 * rows), shape[1], 1))
    hidden[starts + np.arange(rows), np.arange(shape[1])[:, None]] = True
    return hidden


def beside_a_line(rng: np.random.Generator) -> None:
    print(
        f"{'Absolute error over that of a line':36}{'median':>10}{'worst':>10}  within 1.96 standard errors"
    )
    for name, log in logs.everyday().items():
        for rows in (1, 12):
            hidden, truth = runs(log.shape, rows, rng), log.to_numpy()
            given = log.mask(hidden)
            filler = sigpca.fit_gap_filler(given)
            errors = np.abs(filler.apply(given).to_numpy() - truth)
            ratios = errors.sum(axis=0) / np.abs(line(given.to_numpy()) - truth).sum(axis=0)
            covered = np.mean((errors <= 1.96 * filler.error(given).to_numpy())[hidden])
            print(
                f"{f'{name}, {rows}-row gaps':36}{np.median(ratios):10.2f}{ratios.max():10.2f}  {covered:.1%}"
            )


def beside_the_peer(rng: np.random.Generator) -> None:
    print(f"{'RMS error in deviations; seconds':36}{'sigpca':>10}{'peer':>10}{'sigpca':>10}{'peer':>10}")
    simulated = sigpca.synth.simulate_sensors(50_000, 16, seed=int(rng.integers(1000))).data
    cases = {"air quality": logs.air_quality(), "ETTh1": logs.transformer().to_numpy()}
    cases |= {"AQI-36": logs.particulates()[0].to_numpy(), "simulated": simulated}
    for name, truth in cases.items():
        hidden = runs(truth.shape, 24, rng) & ~np.isnan(truth)
        fills = [partial(fill, np.where(hidden, np.nan, truth)) for fill in (sigpca.fill_gaps, impute)]
        errors = [
            np.sqrt(np.mean(((fill() - truth) / np.nanstd(truth, axis=0))[hidden] ** 2)) for fill in fills
        ]
        ours, theirs = best_times(*fills, rounds=2)
        figures = "".join(f"{figure:10.3f}" for figure in (*errors, ours, theirs))
        print(f"{f'{name}, {len(truth):,} × {truth.shape[1]}':36}{figures}{theirs / ours:7.1f}×", flush=True)


def main() -> None:
    parts = {"published": published, "line": beside_a_line, "peer": beside_the_peer}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part named {', '.join(unknown)}")
    for name in arguments.parts or parts:
        parts[name](np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
