"""Set the limits on stretches of the baseline that the model has not seen.

A model fits its own rows too well, and the more so the slower the process. Each tenth of the baseline
is therefore scored by a model of the rest, less the rows on either side of it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...base.threads import parallel
from ...core.limits import jackson_mudholkar, observed_limit, sum_limit
from .chart_limits import fit_charts
from .charts import Charts, Directions
from .rounding import tight_sensors

FOLDS = 10
# The rows left out on either side span this many time constants, after which 5% of the memory is left.
MARGIN_MEMORIES = 3
# The variance granted to a direction that the baseline lacks, where a sensor has 1: duplicates may
# differ by 1e-4 of their spread, as they do after rounding to float32.
LEAST_VARIANCE = 1e-8
# What may be added to the correlation matrix's diagonal. A baseline with few rows per sensor needs more.
# The least is that of rounding to 1/1000 of a sensor's spread, so that storing it in 16 bits breaks no tie.
RIDGES = np.geomspace(1e-7, 1, 15)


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


class HeldOut(NamedTuple):
    """The model of a whole baseline, and the statistics of its rows under models that had not seen them."""

    directions: Directions
    departures: np.ndarray
    residuals: np.ndarray
    t2: np.ndarray
    q: np.ndarray

    def classic_limits(self, risk: float) -> tuple[float, float]:
        """Return the limits of T² and Q."""
        weights, count = self.directions.weights, len(self.directions.variances)
        q_limit = max(
            jackson_mudholkar(self.residuals.T @ self.residuals / len(self.q), risk),
            observed_limit(self.q, risk),
            LEAST_VARIANCE * float(weights @ weights),
        )
        return max(sum_limit(self.t2, risk, max(count, 1)), LEAST_VARIANCE), q_limit

    def charts(self, risk: float, walking: np.ndarray) -> Charts:
        rounding = RIDGES[0] * np.square(self.directions.filters).sum(axis=0)
        charts = fit_charts(self.departures, self.t2, len(self.directions.variances), risk, rounding, walking)
        return replace(charts, tight=tight_sensors(self.directions.filters, charts.typical))


def hold_out(correlation: np.ndarray, total: int, z: np.ndarray, weights: np.ndarray, count: int) -> HeldOut:
    """Score each tenth of ``z``: some or all rows of the baseline, standardised and in order.

    ``correlation`` is that of all ``total`` rows. ``count`` components are kept.
    """
    memory = np.median(np.einsum("ij,ij->j", z[1:], z[:-1])) / len(z)
    margin = int(np.clip(MARGIN_MEMORIES / max(1 - memory, 1e-9), len(z) / (2 * FOLDS), len(z) / 3))

    def fold(span: tuple[int, int]) -> tuple[Spectrum, np.ndarray, np.ndarray]:
        spectrum, mean = _without(correlation, total, z[max(span[0] - margin, 0) : span[1] + margin])
        rows = z[slice(*span)] - mean
        return spectrum, rows, spectrum.misfit(rows)

    folds = list(parallel(fold, list(pairwise(len(z) * i // FOLDS for i in range(FOLDS + 1)))))
    # Ties, as with a single sensor, go to the smallest ridge.
    ridge = RIDGES[np.round(sum(fold[2] for fold in folds) / z.size, 9).argmin()]

    def score(fold: tuple[Spectrum, np.ndarray, np.ndarray]) -> tuple[np.ndarray, ...]:
        model, rows = fold[0].directions(ridge, weights, count), fold[1]
        scaled = rows * weights
        return rows @ model.filters, scaled - scaled @ model.loads @ model.loads.T, *model.classic(rows)

    statistics = map(np.concatenate, zip(*parallel(score, folds), strict=True))
    return HeldOut(Spectrum.of(correlation).directions(ridge, weights, count), *statistics)
