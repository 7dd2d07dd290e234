"""Fit the four charts to held-out departures."""

from dataclasses import replace

import numpy as np

from ...core.lagged import lag_products
from ...core.limits import predictive_limits, sum_limit, tail_limit
from .charts import CHARTS, Charts, Memory

# The numbers below were chosen on simulated processes, Tennessee Eastman's normal run and half of SKAB.
# The rows that predict a departure. More would follow a slow fault, and so hide it.
LAGS = 2
# A departure of more standard deviations than this predicts nothing.
LARGEST = 4.0
# Rows in the running mean. On Tennessee Eastman 8 miss twice as many faulty rows; more only delay all-clear.
WINDOW = 20
WEIGHTS = np.arange(1, WINDOW + 1) / (WINDOW * (WINDOW + 1) / 2)
# The most that a squared error counts for in that mean, and a sensor's mean in the chart of all sensors.
MOST_ENERGY = 9.0
MOST_EACH = 2.0
# Prediction takes up part of a lasting bias, so the square of the mean error is added with this weight.
BIAS_WEIGHT = 0.35
# The noise of real sensors swells and fades, so this many rows tell as much of its size as one would.
ROWS_PER_DEGREE = 12
# A sensor's running mean may pass its highest in the baseline by this factor.
HEADROOM = 1.25
# Where a sensor's level drifts, the variance of its noise may too, by this factor.
DRIFTING_NOISE = 1.5
# No sensor's limit for one row is lower than those of this share of the sensors.
POOLED_SHARE = 0.75


def _memory(departures: np.ndarray) -> Memory:
    """Fit each departure's autoregression, by Yule and Walker's equations."""
    from scipy.special import ndtr, stdtrit

    spread = np.sqrt(np.square(departures).mean(axis=0))
    products = lag_products(departures.clip(-LARGEST * spread, LARGEST * spread), LAGS).T
    lags = np.arange(LAGS)
    among = products[:, np.abs(lags - lags[:, None])] + 1e-8 * len(departures) * np.eye(LAGS)
    coefficients = np.linalg.solve(among, products[:, 1:, None])[..., 0]
    shrink = np.sqrt(np.maximum(1 - (coefficients * products[:, 1:]).sum(axis=1) / among[:, 0, 0], 0))
    # A slow departure's spread is known from few independent rows, so Student's t stands for the Gaussian.
    largest = spread * stdtrit(np.maximum(len(departures) * shrink**2 / 4, 3), ndtr(LARGEST))
    return Memory(coefficients.T.copy(), largest, shrink, WEIGHTS, MOST_ENERGY, BIAS_WEIGHT)


def _seen(values: np.ndarray, risk: float) -> np.ndarray:
    """Return what a share ``risk`` of each column exceeds, but for two values that may be glitches."""
    place = max(len(values) - 1 - max(int(risk * len(values)), 2), 0)
    return np.partition(values.T, place, axis=1)[:, place]


def fit_charts(
    departures: np.ndarray, t2: np.ndarray, count: int, risk: float, rounding: np.ndarray, walking: np.ndarray
) -> Charts:
    """Return charts that together pass all but a share ``risk`` of normal rows.

    ``t2`` is of ``count`` components. ``rounding`` is the variance that rounding may add to each departure,
    and ``walking`` lists the sensors that drift.
    """
    from scipy.special import chdtri, fdtri

    rows, width = departures.shape
    departures = np.asfortranarray(departures)
    # The charts share the risk, and the sensors share a chart's (Bonferroni).
    risks = {name: risk * share for name, share in CHARTS.items()}
    memory = _memory(departures)
    errors = memory.errors(departures)
    typical = np.square(errors).mean(axis=0) + rounding
    errors /= np.sqrt(typical)
    energy = np.square(errors)
    recent = memory.recent(errors, energy)

    each = risks["sudden"] / width
    sudden = np.maximum(predictive_limits(energy, each, 1), chdtri(1, each))
    # Of many estimates, some are low by chance.
    sudden = np.maximum(np.maximum(sudden, np.quantile(sudden, POOLED_SHARE)), _seen(energy, each))
    each = risks["lasting"] / width
    # The degrees of freedom of a weighted mean of independent squares (Satterthwaite).
    freedom = 1 / (WEIGHTS @ WEIGHTS)
    lasting = np.maximum(fdtri(freedom, rows / ROWS_PER_DEGREE, 1 - each), HEADROOM * _seen(recent, each))
    overall = np.minimum(recent, MOST_EACH).mean(axis=1)
    widespread = max(sum_limit(overall, risks["widespread"], freedom * width), 1)
    extreme = max(sum_limit(t2, risks["extreme"], max(count, 1)), 1)
    charts = Charts(memory, np.zeros(0, int), typical.copy(), sudden, lasting, widespread, MOST_EACH, extreme)

    # Where the baseline shows heavier tails than these formulas assume, it has the last word.
    heights = dict(zip(CHARTS, charts.read(errors, t2).heights, strict=True))
    wider = {name: getattr(charts, name) * max(tail_limit(heights[name], risks[name]), 1) for name in CHARTS}
    typical[walking] *= DRIFTING_NOISE
    return replace(charts, typical=typical, **wider)
