"""One-step prediction errors, exact also where earlier rows have gaps."""

from typing import NamedTuple

import numpy as np

from ..lagged import windows
from .precision import Precision, inverse_root


class Innovations(NamedTuple):
    """Each is time × channel, and NaN at a gap."""

    #: Each cell less its prediction from the rows before.
    errors: np.ndarray
    #: The standard deviation of that error. It is larger after a gap, and in the first rows.
    spread: np.ndarray
    #: The errors made independent with variance 1, each channel given those before it in its row.
    whitened: np.ndarray


def innovations(
    z: np.ndarray, precision: Precision, coefficients: np.ndarray, innovation: np.ndarray, start: np.ndarray
) -> Innovations:
    """Return the prediction errors of a stretch. Only rows near a gap or the start need the Kalman filter."""
    lags, width = precision.lags, precision.width
    gappy = np.isnan(z).any(axis=1)
    weights = coefficients[::-1].reshape(-1, width)
    errors = np.array(z, order="C")
    for lag, matrix in enumerate(coefficients[: max(len(z) - 1, 0)], 1):
        errors[lag:] -= z[:-lag] @ matrix
    spread = np.tile(np.sqrt(innovation.diagonal()), (len(z), 1))
    result = Innovations(errors, spread, errors @ inverse_root(innovation))
    rows = np.arange(len(z))
    since = rows - np.maximum.accumulate(np.where(gappy, rows, -1))
    mean, covariance, last = np.zeros(lags * width), start, -1
    for row in np.flatnonzero(since <= lags).tolist():
        if row > last + 1 and lags:
            mean, covariance = windows(z[row - lags : row], lags)[0], np.zeros(start.shape)
        # The state starts as the first rows themselves. Each later row joins it, and the oldest leaves.
        leaving = width if row >= lags else 0
        if leaving:
            cross = covariance @ weights
            mean = np.concatenate([mean, mean @ weights])
            covariance = np.block([[covariance, cross], [cross.T, weights.T @ cross + innovation]])
        seen = np.flatnonzero(~np.isnan(z[row]))
        own = min(row, lags) * width + seen
        among = covariance[np.ix_(own, own)]
        error, root = z[row, seen] - mean[own], inverse_root(among)
        gain, white = covariance[leaving:, own] @ root, error @ root
        for array, values in zip(result, (error, np.sqrt(among.diagonal()), white), strict=True):
            array[row] = np.nan
            array[row, seen] = values
        mean, covariance = mean[leaving:] + gain @ white, covariance[leaving:, leaving:] - gain @ gain.T
        last = row
    return result
