"""Minka's choice of dimension for probabilistic PCA, which scikit-learn calls "mle"."""

import numpy as np

# scikit-learn's least variance, in the data's units. It decides the answer where an eigenvalue is zero,
# as one of square data always is.
NULL_VARIANCE = 1e-15
# As a share of the first variance it is kept within these, so that no unit turns signal into rounding error.
NULL_SHARES = (1e-24, 1e-12)


@np.errstate(all="ignore")
def minka_rank(deviations: np.ndarray, samples: int) -> int:
    """Return the rank, from 1, with the highest Laplace evidence, given every score's spread, falling.

    It assumes white noise of one level in every channel. The suggested rank of a decomposition does not.

    Examples
    --------
    >>> minka_rank(np.array([3, 2, 1.05, 1.0, 0.95]), 500)
    2
    """
    from scipy.special import gammaln

    width = len(deviations)
    if width < 2 or not deviations[0] > 0:
        return 0
    values = (deviations / deviations[0]) ** 2
    null = np.clip(NULL_VARIANCE / deviations[0] ** 2, *NULL_SHARES)
    evidence, lasting = [], 0.0
    for rank in range(1, min(width, int(np.count_nonzero(values >= null)) + 1)):
        newest, kept, rest = values[rank - 1], values[:rank], values[rank:]
        half = (width - rank + 1) / 2
        # The terms that each component adds for good: its prior, its likelihood, and its curvature.
        curvature = np.log(newest - rest).sum() + np.log(1 / newest - 1 / kept[:-1]).sum()
        lasting += (
            gammaln(half) - half * np.log(np.pi) - np.log(2) - (samples * np.log(newest) + curvature) / 2
        )
        noise = max(rest.mean(), null)
        free = width * rank - rank * (rank - 1) / 2
        of_noise = len(rest) * (samples * np.log(noise) + np.log(1 / noise - 1 / kept).sum())
        evidence.append(lasting + (free * np.log(2 * np.pi / samples) - of_noise) / 2)
    # Equal eigenvalues make the approximation infinite, and are no evidence.
    return int(np.argmax(np.where(np.isfinite(evidence), evidence, -np.inf))) + 1
