"""The regression of a row on the rows before it, from the mean products of windows of rows.

With many channels or few rows, least squares would fit noise. So each channel is first regressed on its
own past, and what the whole past adds is shrunk towards nothing, as in Litterman's (1986) Minnesota prior.
The shrinkage is a ridge, which leaves the past's leading components and drops the rest.
"""

import numpy as np

from ..whiten import unexplained
from .model import LEAST_NOISE

# The ridges that are tried, where each regressor has variance 1: from none to all.
RIDGES = np.geomspace(1e-12, 1e4, 33)


def _own_products(products: np.ndarray, width: int) -> np.ndarray:
    """Return channel × row × row: each channel's products with itself."""
    rows = len(products) // width
    return products.reshape(rows, width, rows, width).diagonal(0, 1, 3).transpose(2, 0, 1)


def _floored(products: np.ndarray) -> np.ndarray:
    return products + LEAST_NOISE * np.eye(products.shape[-1])


def choose_lags(products: np.ndarray, width: int, count: float) -> int:
    """Return the lags that Schwarz's criterion asks for, by each channel alone or by all together."""
    products = _floored(products)
    # The diagonal of a Cholesky factor holds the error of each cell, given the cells before it.
    together = np.log(np.linalg.cholesky(products).diagonal()).reshape(-1, width).sum(axis=1)
    alone = np.log(np.linalg.cholesky(_own_products(products, width)).diagonal(0, 1, 2)).sum(axis=0)
    cost = np.arange(len(alone)) * width * np.log(count) / (2 * count)
    # With fewer rows than regressors, the regression on all together is perfect by chance.
    together[np.arange(1, len(alone) + 1) * width > count / 2] = np.inf
    return int(max(np.argmin(alone + cost), np.argmin(together + cost * width)))


def _own_weights(products: np.ndarray, width: int) -> np.ndarray:
    """Return the weights of each channel's regression on its own past, as past cell × channel."""
    own = _own_products(products, width)
    weights = np.linalg.solve(own[:, :-1, :-1], own[:, :-1, -1:])[..., 0]
    return (weights.T[:, :, None] * np.eye(width)).reshape(-1, width)


def _shrunk(past: np.ndarray, cross: np.ndarray, present: np.ndarray, count: float) -> np.ndarray:
    """Return ridge weights, with the ridge of each direction of the target by generalised cross-validation.

    The directions are those of the least-squares error, so that an exact relation between channels is
    one of them, and is not shrunk.
    """
    values, axes = np.linalg.eigh(past)
    values = np.maximum(values, LEAST_NOISE)
    cross = axes.T @ cross
    _, directions = np.linalg.eigh(present - cross.T @ (cross / values[:, None]))
    cross = cross @ directions
    explained = cross**2 / values[:, None]
    least = np.maximum(((present @ directions) * directions).sum(axis=0) - explained.sum(axis=0), 0)
    kept = values / (values + RIDGES[:, None])
    free = np.maximum(1 - kept.sum(axis=1) / count, LEAST_NOISE)
    scores = (least + LEAST_NOISE + (1 - kept) ** 2 @ explained) / free[:, None] ** 2
    return axes @ (cross / (values[:, None] + RIDGES[scores.argmin(axis=0)])) @ directions.T


def regress(products: np.ndarray, width: int, count: float) -> np.ndarray:
    """Return the weights that predict the last row of a window from the others, as past cell × channel."""
    size = len(products) - width
    if not size:
        return np.zeros((0, width))
    products = _floored(products)
    own = _own_weights(products, width)
    left = np.vstack([-own, np.eye(width)])
    # The past is taken as its last row and the steps that led there, which smoothness does not make alike.
    basis = np.eye(size) - np.eye(size, k=-width)
    past = basis.T @ products[:size, :size] @ basis
    spread = np.sqrt(past.diagonal())
    basis, past = basis / spread, past / np.outer(spread, spread)
    return own + basis @ _shrunk(past, basis.T @ products[:size] @ left, left.T @ products @ left, count)


def steadied(covariance: np.ndarray, count: float) -> np.ndarray:
    """Add a ridge to a covariance of ``count`` rows: channels / rows of what the others leave of each."""
    covariance = _floored((covariance + covariance.T) / 2)
    return covariance + np.diag(len(covariance) / count * unexplained(*np.linalg.eigh(covariance)))


def damped(coefficients: np.ndarray) -> np.ndarray:
    """Return the coefficients, scaled if need be so that no prediction grows exponentially."""
    lags, width, _ = coefficients.shape
    if not lags:
        return coefficients
    companion = np.eye(lags * width, k=width)
    companion[:, :width] = coefficients.reshape(-1, width)
    growth = max(np.abs(np.linalg.eigvals(companion)).max(), 1)
    return coefficients / growth ** np.arange(1, lags + 1)[:, None, None]
