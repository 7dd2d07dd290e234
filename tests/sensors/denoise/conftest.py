import numpy as np
import pytest


@pytest.fixture(scope="session")
def snr():
    @np.errstate(divide="ignore")
    def measure(estimate, truth):
        return 10 * np.log10(((truth - truth.mean(axis=0)) ** 2).sum() / ((estimate - truth) ** 2).sum())

    return measure


@pytest.fixture(scope="session")
def tuned_pca(snr):
    """The score of truncated PCA at the rank that fits the truth best."""

    def score(noisy, truth):
        mean = noisy.mean(axis=0)
        left, values, right = np.linalg.svd(noisy - mean, full_matrices=False)
        ranks = range(1, min(len(values), 24) + 1)
        return max(snr(mean + (left[:, :k] * values[:k]) @ right[:k], truth) for k in ranks)

    return score
