"""Minka's choice of dimension for probabilistic PCA, which scikit-learn calls "mle"."""

import numpy as np

# Variances under this share of the first are rounding error.
NULL_VARIANCE = 1e-15


@np.errstate(divide="ignore", invalid="ignore")
def minka_rank(variances: np.ndarray, samples: int) -> int:
    """Return the rank, from 1, with the highest Laplace evidence, given every eigenvalue in falling order.

    It assumes white noise of one level in every channel. The suggested rank of a decomposition does not.

    Examples
    --------
    >>> minka_rank(np.array([9, 4, 1.1, 1.0, 0.9]), 500)
    2
    """
    from scipy.special import gammaln

    width = len(variances)
    if width < 2 or not variances[0] > 0:
        return 0
    values = variances / variances[0]
    evidence, lasting = [], 0.0
    for rank in range(1, min(width, int(np.count_nonzero(values >= NULL_VARIANCE)) + 1)):
        newest, kept, rest = values[rank - 1], values[:rank], values[rank:]
        half = (width - rank + 1) / 2
        # The terms that each component adds for good: its prior, its likelihood, and its curvature.
        curvature = np.log(newest - rest).sum() + np.log(1 / newest - 1 / kept[:-1]).sum()
        lasting += (
            gammaln(half) - half * np.log(np.pi) - np.log(2) - (samples * np.log(newest) + curvature) / 2
        )
        noise = max(rest.mean(), NULL_VARIANCE)
        free = width * rank - rank * (rank - 1) / 2
        of_noise = len(rest) * (samples * np.log(noise) + np.log(1 / noise - 1 / kept).sum())
        evidence.append(lasting + (free * np.log(2 * np.pi / samples) - of_noise) / 2)
    # Equal eigenvalues make the approximation infinite, and are no evidence.
    return int(np.argmax(np.where(np.isfinite(evidence), evidence, -np.inf))) + 1
