"""Independent component analysis of scores, by Picard-O (Ablin, Cardoso and Gramfort)."""

import warnings

import numpy as np

from .basis import signs
from .errors import require

# A direction under this share of the largest variance is not in the sample, and is not whitened.
ABSENT = 1e-8
# Distinct sources converge in under 100 steps. Gaussian ones have no best rotation, and may never.
MOST_STEPS = 500
# Standard errors of a fourth moment. Gaussian noise stays under this even if only one sample in four is new.
NOT_GAUSSIAN = 8


def not_gaussian(scores: np.ndarray) -> np.ndarray:
    """Tell for each column whether its fourth moments with the others are clearly not a Gaussian's.

    Its own kurtosis is not enough: that cancels in a mixture of a peaky source and a flat one.
    """
    centred = scores - scores.mean(axis=0)
    sizes = centred.std(axis=0)
    white = centred / np.where(sizes > 0, sizes, np.inf)
    squares, correlation = white * white, white.T @ white / len(white)
    cumulants = (
        squares.T @ squares / len(white) - np.outer(*[correlation.diagonal()] * 2) - 2 * correlation**2
    )
    errors = np.sqrt((4 + 20 * np.eye(len(sizes))) / len(white))
    return (np.abs(cumulants) > NOT_GAUSSIAN * errors).any(axis=0)


def mixing(scores: np.ndarray, seed: int) -> tuple[np.ndarray, bool]:
    """Return ``(m, converged)``, where ``scores = sources @ m.T`` and the sources are independent.

    The scores, time × k, should be of about equal size.
    """
    picard = require("picard", "ica").picard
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
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Picard did not converge")
        _, unmixing, _, steps = picard(
            white, whiten=False, centering=False, max_iter=MOST_STEPS, random_state=seed, return_n_iter=True
        )
    return np.hstack([spread @ np.linalg.inv(unmixing), axes[:, ~present]]), steps < MOST_STEPS - 1
