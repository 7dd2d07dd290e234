"""What the channels of a row share: the factor model behind row-wise shrinkage, and the test for spikes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.gaps import Gaussian
from .noise_levels import constraints, own_variances
from .shrinkage import noise_edge


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Rows less ``mean`` and over ``noise`` have variance 1, but variances ``powers`` along ``loads``."""

    mean: np.ndarray
    noise: np.ndarray
    #: Channel × k, orthonormal, strongest first.
    loads: np.ndarray
    powers: np.ndarray

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray, samples: int) -> FactorModel:
        variances, _ = own_variances(covariance[None], np.array([samples]), constraints(covariance, samples))
        noise = np.sqrt(variances[0])
        values, vectors = np.linalg.eigh(covariance / np.outer(noise, noise))
        clear = np.flatnonzero(values > noise_edge(len(mean) / samples))[::-1]
        return cls(mean, noise, np.ascontiguousarray(vectors[:, clear]), values[clear])

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse covariance of whitened rows."""
        return np.eye(len(self.noise)) - self._back.T @ self.loads.T

    @cached_property
    def gaussian(self) -> Gaussian:
        """The distribution of whitened rows."""
        width = len(self.noise)
        return Gaussian(np.zeros(width), self.loads * np.sqrt(self.powers - 1), np.ones(width))

    @property
    def explained(self) -> np.ndarray:
        """The share of each channel's variance that the others predict."""
        return 1 - (self.gaussian.unexplained / self.gaussian.size) ** 2

    @cached_property
    def _back(self) -> np.ndarray:
        return np.ascontiguousarray((self.loads * (1 - 1 / self.powers)).T)

    def whitened(self, block: np.ndarray) -> np.ndarray:
        """Return a float64 copy of the rows, centred and in units of the noise."""
        white = np.subtract(block, self.mean, order="C")
        white /= self.noise
        return white

    def surprise(self, white: np.ndarray) -> np.ndarray:
        """Return ``white @ precision``: in proportion to what the other channels fail to predict of each."""
        if 2 * len(self.powers) > len(self.noise):
            return white @ self.precision
        out = (white @ self.loads) @ self._back
        return np.subtract(white, out, out=out)
