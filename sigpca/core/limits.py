"""Control limits for statistics that are sums of squares, from their values on held-out rows."""

from statistics import NormalDist

import numpy as np

# An observed quantile counts once this many rows lie beyond it; with fewer it is one row's accident.
LEAST_BEYOND = 5
# Values are capped at this multiple of the third largest, so that a glitch or two sets no limit.
GLITCH = 2.0
# A tail's shape is read from at least this many of the largest values.
TAIL_ROWS = 40
# Autocorrelation is summed over at most this share of the rows; further out it is mostly noise.
LAG_SHARE = 0.25
# A record hides the swings that are slower than itself, so its memory is taken as this much longer than
# measured. Chosen on simulated slow processes and on Tennessee Eastman's normal run.
SLOWER = 2.0


def jackson_mudholkar(covariance: np.ndarray, risk: float) -> float:
    """Return what the squared length of a Gaussian vector exceeds with probability ``risk``.

    This is Jackson and Mudholkar's limit for Q. Their power ``h0`` is negative where one direction
    dominates. It then turns the upper tail into the lower one, so it must keep its sign.

    Examples
    --------
    >>> round(jackson_mudholkar(np.diag([10.0] + [1.0] * 100), 0.01))
    181
    """
    total = covariance.trace()
    if not total > 0:
        return 0.0
    shares = covariance / total
    second, third = np.vdot(shares, shares), np.vdot(shares @ shares, shares)
    power = 1 - 2 * third / (3 * second**2)
    normal = -NormalDist().inv_cdf(risk)
    step = normal * np.sqrt(2 * second) + second * (power - 1)
    # The formula has a pole in the far tail. Laurent and Massart's bound holds everywhere.
    depth = -np.log(risk)
    bound = 1 + 2 * np.sqrt(second * depth) + 2 * third ** (1 / 3) * depth
    exponent = np.log1p(power * step) / power if power and power * step > -1 else np.inf if power else step
    return float(total * np.exp(min(exponent, np.log(bound))))


def correlation_time(values: np.ndarray) -> np.ndarray:
    """Return, per column, how many consecutive rows are worth one independent row."""
    from scipy import fft

    count = len(values)
    size = fft.next_fast_len(count + int(LAG_SHARE * count) + 2, real=True)
    spectrum = fft.rfft((values - values.mean(axis=0)).T.astype(np.float32), size)
    lagged = fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[:, : int(LAG_SHARE * count) + 2]
    # Summed up to the first negative value, after Geyer.
    total = (lagged * np.logical_and.accumulate(lagged > 0, axis=1)).sum(axis=1)
    return np.maximum(2 * total / np.where(lagged[:, 0] > 0, lagged[:, 0], 1) - 1, 1)


def observed_limit(values: np.ndarray, risk: float) -> float:
    """Return what a share ``risk`` of the values exceed, or 0 if they are too few to tell."""
    return float(np.quantile(values, 1 - risk)) if risk * len(values) >= LEAST_BEYOND else 0.0


def tail_limit(values: np.ndarray, risk: float) -> float:
    """Return what a share ``risk`` of such values would exceed, if their tail is a power law (Weissman)."""
    beyond = min(max(TAIL_ROWS, round(2 * risk * len(values))), len(values) // 4)
    top = np.sort(values)[-beyond - 1 :]
    if not top[0] > 0:
        return 0.0
    # Hill's estimate of the tail's index, with the two largest values held back as possible glitches.
    index = np.log(np.minimum(top[1:], GLITCH * top[-3]) / top[0]).mean()
    return float(top[0] * (beyond / (risk * len(values))) ** index)


def predictive_limits(values: np.ndarray, risk: float, most_freedom: np.ndarray | float) -> np.ndarray:
    """Return, per column, what a future value exceeds with probability ``risk``.

    Each column is taken as a scaled chi-square with its mean and variance (Box's approximation), and at
    most ``most_freedom`` degrees of freedom. The mean is itself known only from so many independent
    rows, which turns the chi-square into an F: a short or slow baseline gets wider limits.
    """
    from scipy.special import fdtri

    count = len(values)
    third = max(count - 3, 0)
    values = np.minimum(values, GLITCH * np.partition(values, third, axis=0)[third])
    mean = values.mean(axis=0)
    relative = values / np.where(mean > 0, mean, 1)
    freedom = np.minimum(2 / np.maximum(relative.var(axis=0), 1e-6), most_freedom)
    independent = count / (1 + SLOWER * (correlation_time(relative) - 1))
    return mean * fdtri(freedom, np.maximum(freedom * independent, 4), 1 - risk)


def sum_limit(values: np.ndarray, risk: float, most_freedom: float) -> float:
    """Return the limit of one sum of squares: the predictive one, or the observed one if that is higher."""
    return max(float(predictive_limits(values[:, None], risk, most_freedom)[0]), observed_limit(values, risk))
