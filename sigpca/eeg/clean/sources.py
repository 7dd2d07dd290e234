"""Sources that keep one scalp map throughout: the eyes, and muscles that never rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .background import extended, power
from .waves import Gains, running_mean


@dataclass(frozen=True, eq=False)
class Sources:
    """Scalp maps, and the EEG that they are told from."""

    #: "blink", "eye movement" or "muscle" for each map.
    labels: tuple[str, ...]
    #: Channel × map, each at the size of a typical event, or for muscle of its root mean square.
    loads: np.ndarray
    #: Channel × channel covariance of all else, and bin × map: its power in a score of variance 1.
    rest: np.ndarray
    brain: np.ndarray
    #: For each map, the size under which scores are left alone.
    floor: np.ndarray

    def keep(self, channels: np.ndarray) -> Sources:
        return replace(self, loads=self.loads[channels], rest=self.rest[np.ix_(channels, channels)])

    @cached_property
    def filters(self) -> np.ndarray:
        """Channel × map: the scores that let the least of the rest through (generalised least squares)."""
        return _filters(self.loads, self.rest)

    def powers(self, spectra: np.ndarray) -> np.ndarray:
        """Return bin × frame × map: the power of the scores, on the scale of ``brain``."""
        return power(np.tensordot(spectra, self.filters, 1)) / _variances(self.filters, self.rest)

    def in_drift(self, drift: np.ndarray, usual: float) -> np.ndarray:
        """Return time × map: their part of the drift, such as a held gaze, where no other hides it."""
        scores = drift @ self.filters
        left = drift - scores @ self.loads.T
        others = np.einsum("tc,tc->t", left, left) / (len(self.loads) * usual**2)
        return scores / (1 + others[:, None] ** 2) * (self.floor == 0)

    def waves(
        self,
        spectra: np.ndarray,
        hz: np.ndarray,
        window: np.ndarray,
        sfreq: float,
        loudness: np.ndarray,
        gains: Gains,
    ) -> np.ndarray:
        """Return row × frame × map: the waves, where the brain has ``loudness`` times its usual power."""
        scores = np.tensordot(spectra, self.filters, 1)
        brain = extended(self.brain, len(hz)) * _variances(self.filters, self.rest)
        brain = brain[:, None] * loudness[..., None]
        if self.labels[0] == "muscle":
            ceiling = gains.muscle_ceiling(hz, power(scores), len(self.brain))
        else:
            ceiling = gains.eye_ceiling(hz, power(scores))
        return gains.waves(scores, brain, ceiling, window, sfreq, self.floor)


def _filters(loads: np.ndarray, rest: np.ndarray) -> np.ndarray:
    weighted = np.linalg.solve(rest, loads)
    return weighted @ np.linalg.pinv(loads.T @ weighted)


def _variances(filters: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return (covariance @ filters * filters).sum(axis=0)


def describe_sources(
    labels: list[str], loads: np.ndarray, rest: np.ndarray, quiet: np.ndarray, shape: np.ndarray
) -> Sources:
    """Return these sources, given the quiet frames' spectra.

    The brain's part of a score has this shape of spectrum, at the level of the band where the score is least.
    """
    filters = _filters(loads, rest)
    scores = power(np.tensordot(quiet, filters, 1)).mean(axis=1)
    level = running_mean(scores / shape[:, None], 5)[4:].min(axis=0)
    brain = np.minimum(np.outer(shape, level), scores) / _variances(filters, rest)
    return Sources(tuple(labels), loads, rest, brain, np.zeros(len(labels)))
