"""The regression of a row on the rows before it, from the mean products of windows of rows.

With many channels or few rows, least squares would fit noise. So each channel is first regressed on its
own past, and what the whole past adds is shrunk towards nothing, as in Litterman's (1986) Minnesota prior.
The shrinkage is a ridge, which leaves the past's leading components and drops the rest.
"""

import numpy as np

from ..whiten import unexplained
from .model import LEAST_NOISE, TimeModel, companion
from .products import Products

# The ridges that are tried, where each regressor has variance 1: from none to all.
RIDGES = np.geomspace(1e-12, 1e4, 33)
# The formula for shrinking a covariance needs more rows than channels.
MOST_RATIO = 0.9


def _own_products(products: np.ndarray, width: int) -> np.ndarray:
    """Return channel × row × row: each channel's products with itself."""
    rows = len(products) // width
    return products.reshape(rows, width, rows, width).diagonal(0, 1, 3).transpose(2, 0, 1)


def _choose_lags(products: np.ndarray, width: int, count: float) -> int:
    """Return the lags that Schwarz's criterion asks for, by each channel alone or by all together."""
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


def ridge_weights(
    past: np.ndarray, cross: np.ndarray, present: np.ndarray, count: float
) -> tuple[np.ndarray, float]:
    """Return ridge weights, and their mean degrees of freedom, from the products of regressors and targets.

    Each direction of the target gets its ridge by generalised cross-validation. The directions are those of
    the least-squares error, so that an exact relation between channels is one of them, and is not shrunk.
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
    # Those directions are themselves fitted, so most rows must be left over for them.
    scores[:-1][3 * kept[:-1].sum(axis=1) > count - 2 * len(present)] = np.inf
    best = scores.argmin(axis=0)
    return axes @ (cross / (values[:, None] + RIDGES[best])) @ directions.T, float(
        kept[best].sum() / len(best)
    )


def _regress(products: np.ndarray, width: int, count: float) -> tuple[np.ndarray, float]:
    """Return the weights that predict a window's last row, as past cell × channel, and their freedom."""
    size = len(products) - width
    if not size:
        return np.zeros((0, width)), 0
    own = _own_weights(products, width)
    left = np.vstack([-own, np.eye(width)])
    # The past is taken as its last row and the steps that led there, which smoothness does not make alike.
    basis = np.eye(size) - np.eye(size, k=-width)
    past = basis.T @ products[:size, :size] @ basis
    spread = np.sqrt(past.diagonal())
    basis, past = basis / spread, past / np.outer(spread, spread)
    shared, freedom = ridge_weights(past, basis.T @ products[:size] @ left, left.T @ products @ left, count)
    return own + basis @ shared, min(freedom + size / width, size)


def _steadied(covariance: np.ndarray, count: float) -> np.ndarray:
    """Undo the scatter that ``count`` rows give a covariance's eigenvalues, in units of each channel's noise.

    This is Ledoit and Wolf's (2022) quadratic-inverse shrinkage. It draws each eigenvalue towards those
    near it, so strong components and exact relations stay.
    """
    width = len(covariance)
    noise = np.sqrt(unexplained(*np.linalg.eigh(covariance)))
    values, axes = np.linalg.eigh(covariance / np.outer(noise, noise))
    inverses, ratio = 1 / np.maximum(values, LEAST_NOISE), min(width / count, MOST_RATIO)
    bandwidth = (ratio**2 / width) ** 0.35
    pull = (inverses / (inverses * (1 - 1j * bandwidth) - inverses[:, None])).mean(axis=1)
    loads = noise[:, None] * axes / (np.sqrt(inverses) * np.abs(1 - ratio + ratio * pull))
    return loads @ loads.T


def maximise(products: Products, seen: float) -> TimeModel:
    """Return the model for these products, of whose cells the share ``seen`` was observed and not drawn."""
    width, count = len(products.mean), max(products.count * seen, 2)
    size = (_choose_lags(products.matrix, width, count) + 1) * width
    matrix = products.matrix[-size:, -size:]
    weights, freedom = _regress(matrix, width, count)
    left = np.vstack([-weights, np.eye(width)])
    innovation = _steadied(left.T @ matrix @ left, count) / max(1 - freedom / products.count, 1 - MOST_RATIO)
    start = matrix[width:, width:]
    start = start + np.diag(
        np.tile(unexplained(*np.linalg.eigh(innovation)), size // width - 1) * size / count
    )
    return TimeModel(
        products.mean, np.ones(width), weights.reshape(-1, width, width)[::-1], innovation, start
    )


def damped(coefficients: np.ndarray) -> np.ndarray:
    """Return the coefficients, scaled if need be so that no prediction grows exponentially."""
    lags = len(coefficients)
    if not lags:
        return coefficients
    growth = max(np.abs(np.linalg.eigvals(companion(coefficients))).max(), 1)
    return coefficients / growth ** np.arange(1, lags + 1)[:, None, None]
