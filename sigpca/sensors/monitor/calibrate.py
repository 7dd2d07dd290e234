"""Set the limits on stretches of the baseline that the model has not seen.

A model fits its own rows too well, and the more so the slower the process. Each tenth of the baseline
is therefore scored by a model of the rest, less the rows on either side of it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...base.threads import parallel
from ...core.limits import jackson_mudholkar, observed_limit, predictive_limits, tail_limit
from .charts import CHARTS, WEIGHTS, Charts, Directions, running_mean

FOLDS = 10
# The rows left out on either side span this many time constants, after which 5% of the memory is left.
MARGIN_MEMORIES = 3
# The variance granted to a direction that the baseline lacks, where a sensor has 1: duplicates may
# differ by 1e-4 of their spread, as they do after rounding to float32.
LEAST_VARIANCE = 1e-8
# What may be added to the correlation matrix's diagonal. A baseline with few rows per sensor needs more.
RIDGES = np.geomspace(LEAST_VARIANCE, 1, 17)
# No sensor's limit is lower, relative to Gaussian theory, than those of this share of the sensors.
POOLED_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A covariance of standardised rows, with its eigenvalues and vectors."""

    covariance: np.ndarray
    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, covariance: np.ndarray) -> Spectrum:
        values, vectors = np.linalg.eigh(covariance)
        return cls(covariance, np.maximum(values[::-1], 0), vectors[:, ::-1])

    def whitener(self, ridge: float) -> np.ndarray:
        return self.vectors / np.sqrt(self.values + ridge) @ self.vectors.T

    def filters(self, ridge: float) -> np.ndarray:
        """Return what takes rows to each sensor's error of prediction from the others, at unit variance.

        The plain inverse does that, but lets one exact tie, such as an average reference, hide all else.
        Directions weaker than the median are therefore only whitened to its level.
        """
        variances = self.values + ridge
        levels = np.maximum(variances, variances[len(variances) // 2])
        spread = np.sqrt(self.vectors**2 @ (1 / levels))
        return self.vectors / np.sqrt(variances * levels) @ self.vectors.T / spread

    def misfit(self, z: np.ndarray) -> np.ndarray:
        """Return how badly each ridge fits unseen rows, by Tyler's likelihood, which ignores their size."""
        variances = self.values[:, None] + RIDGES
        distances = np.square(z @ self.vectors) @ (1 / variances)
        distances = distances[distances[:, 0] > 0]
        return len(variances) * np.log(distances).sum(axis=0) + len(distances) * np.log(variances).sum(axis=0)

    def directions(self, ridge: float, weights: np.ndarray, count: int) -> Directions:
        even = np.allclose(weights, 1, rtol=1e-12, atol=0)
        pca = self if even else Spectrum.of(self.covariance * weights * weights[:, None])
        loads = np.ascontiguousarray(pca.vectors[:, :count])
        variances = np.maximum(pca.values[:count], LEAST_VARIANCE * (weights**2 @ loads**2))
        precision = self.vectors / (self.values + ridge) @ self.vectors.T
        return Directions(precision, self.filters(ridge), weights, loads, variances)


def _without(correlation: np.ndarray, total: int, rows: np.ndarray) -> tuple[Spectrum, np.ndarray]:
    """Return the covariance and the mean of the baseline less these rows."""
    left = total - len(rows)
    mean = -rows.sum(axis=0) / left
    covariance = (correlation * (total - 1) - rows.T @ rows - left * np.outer(mean, mean)) / (left - 1)
    # A sensor that moves only within these rows, as a valve may, must not count as infinitely surprising.
    still = np.flatnonzero(covariance.diagonal() < LEAST_VARIANCE)
    covariance[still, still] = 1
    return Spectrum.of(covariance), mean


def calibrate(
    correlation: np.ndarray, total: int, z: np.ndarray, weights: np.ndarray, count: int, risk: float
) -> tuple[Directions, Charts, float, float]:
    """Return the model, the charts, and the limits of T² and Q.

    ``correlation`` is that of all ``total`` rows of the baseline, and ``z`` holds some or all of those
    rows, standardised and in order. ``count`` components are kept.
    """
    memory = np.median(np.einsum("ij,ij->j", z[1:], z[:-1])) / len(z)
    margin = int(np.clip(MARGIN_MEMORIES / max(1 - memory, 1e-9), len(z) / (2 * FOLDS), len(z) / 3))

    def hold_out(span: tuple[int, int]) -> tuple[Spectrum, np.ndarray, np.ndarray]:
        spectrum, mean = _without(correlation, total, z[max(span[0] - margin, 0) : span[1] + margin])
        rows = z[slice(*span)] - mean
        return spectrum, rows, spectrum.misfit(rows)

    folds = list(parallel(hold_out, list(pairwise(len(z) * i // FOLDS for i in range(FOLDS + 1)))))
    # Ties, as with a single sensor, go to the smallest ridge.
    ridge = RIDGES[np.round(sum(fold[2] for fold in folds) / z.size, 9).argmin()]

    def score(fold: tuple[Spectrum, np.ndarray, np.ndarray]) -> tuple[np.ndarray, ...]:
        model, rows = fold[0].directions(ridge, weights, count), fold[1]
        scaled = rows * weights
        return rows @ model.filters, scaled - scaled @ model.loads @ model.loads.T, *model.classic(rows)

    departures, residuals, t2, q = map(np.concatenate, zip(*parallel(score, folds), strict=True))
    t2_limit = max(_limit(t2, risk, max(count, 1)), LEAST_VARIANCE)
    q_limit = max(
        jackson_mudholkar(residuals.T @ residuals / len(z), risk),
        observed_limit(q, risk),
        LEAST_VARIANCE * float(weights @ weights),
    )
    charts = _charts(departures, t2, count, risk)
    return Spectrum.of(correlation).directions(ridge, weights, count), charts, t2_limit, q_limit


def _limit(values: np.ndarray, risk: float, most_freedom: float) -> float:
    return max(float(predictive_limits(values[:, None], risk, most_freedom)[0]), observed_limit(values, risk))


def _window_freedom(departures: np.ndarray) -> np.ndarray:
    """Return each running mean's degrees of freedom, if the departure is Gaussian (Satterthwaite)."""
    count = len(departures)
    overlaps = np.correlate(WEIGHTS, WEIGHTS, "full")[len(WEIGHTS) - 1 :][:count]
    lagged = np.array(
        [np.einsum("ij,ij->j", departures[lag:], departures[: count - lag]) for lag in range(len(overlaps))]
    )
    return 1 / (overlaps[0] + 2 * overlaps[1:] @ np.square(lagged[1:] / count))


def _pooled(limits: np.ndarray, theory: np.ndarray | float) -> np.ndarray:
    """Raise the limits that are low beside the other sensors': of many estimates, some are low by chance."""
    return np.maximum(np.maximum(limits, theory * np.quantile(limits / theory, POOLED_SHARE)), 1)


def _charts(departures: np.ndarray, t2: np.ndarray, count: int, risk: float) -> Charts:
    from scipy.special import chdtri

    width = departures.shape[1]
    # The charts share the risk, and the sensors share a chart's (Bonferroni).
    risks = {name: risk * share for name, share in CHARTS.items()}
    typical = np.maximum(np.square(departures).mean(axis=0), LEAST_VARIANCE)
    energy = np.square(departures) / typical
    recent = running_mean(energy)
    freedom = _window_freedom(departures / np.sqrt(typical))
    sudden = _pooled(predictive_limits(energy, risks["sudden"] / width, 1), 1 / typical)
    each = risks["lasting"] / width
    lasting = _pooled(predictive_limits(recent, each, freedom), chdtri(freedom, each) / freedom / typical)
    widespread = max(_limit(recent.mean(axis=1), risks["widespread"], freedom.sum()), 1)
    extreme = max(_limit(t2, risks["extreme"], max(count, 1)), 1)
    charts = Charts(typical, sudden, lasting, widespread, extreme)
    # Where the baseline shows heavier tails than these formulas assume, it has the last word.
    heights = dict(zip(CHARTS, charts.read(energy, t2).heights, strict=True))
    wider = {name: max(tail_limit(heights[name], risks[name]), 1) for name in CHARTS}
    return replace(charts, **{name: getattr(charts, name) * wider[name] for name in CHARTS})
