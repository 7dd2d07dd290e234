"""Independent component analysis of scores, by Picard-O (Ablin, Cardoso and Gramfort)."""

from functools import partial

import numpy as np

from ..base.errors import require
from ..base.threads import quiet, single_blas
from .basis import signs

# A direction under this share of the largest variance is not in the sample, and is not whitened.
ABSENT = 1e-8
# Distinct sources converge in under 100 steps. Gaussian ones have no best rotation, and may never.
MOST_STEPS = 500
# The gradient at which to stop: well under its sampling error, which is 0.2 / √rows.
FLAT = 1e-4
# The same, times √rows, for a refinement: a tenth of what leaving out a twelfth of the rows changes.
REFINED = 0.006
# From this many rows, it saves time to take the first steps on an eighth of them.
LONG, ROUGH_STEPS = 20_000, 30
# Standard errors of a fourth moment. Gaussian noise stays under this even if only one sample in four is new.
NOT_GAUSSIAN = 8
# Standard errors of a correlation with rounding error, which is white. Chance passes this once in 16,000.
DEPENDENT = 4


class _LogCosh:
    """Picard's default density, with fewer passes over the data."""

    @staticmethod
    def log_lik(y: np.ndarray) -> np.ndarray:
        # White scores are at most √rows, so cosh is finite up to half a million rows.
        values = np.cosh(y)
        return np.log(values, out=values)

    @staticmethod
    def score_and_der(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first derivative, and the second's mean in each row, which is all that Picard-O uses."""
        slopes = np.tanh(y)
        return slopes, 1 - np.vecdot(slopes, slopes)[:, None] / y.shape[1]


def _standardised(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=0)
    sizes = centred.std(axis=0)
    return centred / np.where(sizes > 0, sizes, np.inf)


def not_gaussian(scores: np.ndarray) -> np.ndarray:
    """Tell for each column whether its fourth moments with the others are clearly not a Gaussian's.

    Its own kurtosis is not enough: that cancels in a mixture of a peaky source and a flat one.
    """
    white = _standardised(scores)
    squares, correlation = white * white, white.T @ white / len(white)
    cumulants = (
        squares.T @ squares / len(white) - np.outer(*[correlation.diagonal()] * 2) - 2 * correlation**2
    )
    errors = np.sqrt((4 + 20 * np.eye(len(correlation))) / len(white))
    return (np.abs(cumulants) > NOT_GAUSSIAN * errors).any(axis=0)


def jointly_flat(scores: np.ndarray) -> bool:
    """Tell whether uncorrelated columns together are clearly flatter than Gaussian, by Mardia's kurtosis.

    Mixing many flat sources hides them in every column, but does not change this.
    """
    rows, count = scores.shape
    squares, expected = (_standardised(scores) ** 2).sum(axis=1), count * (count + 2)
    return bool(expected - (squares**2).mean() > NOT_GAUSSIAN * (8 * expected / rows) ** 0.5)


def dependent(weak: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """Tell for each weak score whether it shares a source with a strong one, as rounding error does not.

    The two are uncorrelated, so this compares their sizes, and the weak one with a curve of the strong one.
    """
    weak, strong = _standardised(weak), _standardised(strong)
    curve = np.tanh(strong)
    curve -= strong * (curve * strong).mean(axis=0)
    pairs = ((weak, curve), (np.abs(weak), np.abs(strong)))
    products = np.hstack([_standardised(first).T @ _standardised(second) for first, second in pairs])
    return (np.abs(products) > DEPENDENT * len(weak) ** 0.5).any(axis=1)


def mixing(scores: np.ndarray, seed: int | None) -> tuple[np.ndarray, bool]:
    """Return ``(m, converged)``, where ``scores = sources @ m.T`` and the sources are independent.

    The scores, time × k, should be of about equal size. Without a seed they are taken to be nearly
    independent already, and are only refined.
    """
    centred = scores - scores.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    present = variances > ABSENT * variances[-1]
    if present.sum() < 2:
        return np.eye(len(axes)), True
    axes *= signs(axes)
    spread = axes[:, present] * np.sqrt(variances[present])
    # Scores are nearly white already, which leaves their axes to rounding. Turning back undoes that.
    if present.all():
        spread = spread @ axes.T
    white = np.linalg.pinv(spread) @ centred.T
    unmixing, steps = _unmixing(white, seed)
    return np.hstack([spread @ np.linalg.inv(unmixing), axes[:, ~present]]), steps < MOST_STEPS - 1


def _unmixing(white: np.ndarray, seed: int | None) -> tuple[np.ndarray, int]:
    """Return the rotation that makes these white rows independent, and the steps that it took."""
    picard = require("picard", "ica").picard
    solve = partial(picard, fun=_LogCosh(), check_fun=False, whiten=False, centering=False, random_state=seed)
    # Each step alternates between NumPy's BLAS and SciPy's, whose threads would spin against each other.
    # Picard warns where it does not converge, which the count of steps tells too.
    with single_blas(), quiet():
        start, rows, flat = None, white.shape[1], FLAT
        if seed is None:
            start, flat = np.eye(len(white)), REFINED / rows**0.5
        elif rows >= LONG:
            # Drawn at random, as a stride could fall in step with the mains.
            few = white.take(np.random.default_rng(seed).integers(rows, size=rows // 8), axis=1)
            start = solve(few, max_iter=ROUGH_STEPS, tol=10 * FLAT)[1]
        _, unmixing, _, steps = solve(white, w_init=start, max_iter=MOST_STEPS, tol=flat, return_n_iter=True)
    return unmixing, steps
