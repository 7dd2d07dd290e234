"""A basis takes data to scores and back. PCA, rotations, ICA and contrasts each produce one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

# Entries of a load this close to its largest count as tied, so that rounding cannot flip a sign.
SIGN_TIE = 1e-6


@dataclass(frozen=True, eq=False)
class Basis:
    """``scores = ((x - mean) / scale) @ filters`` and ``x ≈ mean + (scores @ loads.T) * scale``.

    ``mean`` and ``scale`` have one entry per channel; ``filters`` and ``loads`` are channel × k.
    """

    mean: np.ndarray
    scale: np.ndarray
    filters: np.ndarray
    loads: np.ndarray

    def select(self, components: np.ndarray | slice) -> Basis:
        """Return the basis of these components alone."""
        return Basis(self.mean, self.scale, self.filters[:, components], self.loads[:, components])

    def normalised(self) -> Basis:
        """Return the same components with unit loads, signed by the rule."""
        factor = signs(self.loads) * np.linalg.norm(self.loads, axis=0)
        factor[factor == 0] = 1
        return replace(self, filters=self.filters * factor, loads=self.loads / factor)


def signs(loads: np.ndarray) -> np.ndarray:
    """Return ±1 per column, to make its largest entry positive. A near-tie goes to the first channel."""
    size = np.abs(loads)
    first = (size >= np.maximum.reduce(size) * (1 - SIGN_TIE)).argmax(axis=0)
    return np.copysign(1.0, loads[first, np.arange(loads.shape[1])])
