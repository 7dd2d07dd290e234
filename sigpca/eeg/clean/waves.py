"""From a component's spectrum in a frame to the waves that are subtracted, and to the rows that they fill."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .background import power
from .evidence import MUSCLE_HZ


class Part(NamedTuple):
    """Some sources in some consecutive frames."""

    label: str
    #: The first frame, and row × frame × source waves under the frames' window.
    frame: int
    waves: np.ndarray
    #: Channel × source.
    loads: np.ndarray


def running_mean(x: np.ndarray, width: int) -> np.ndarray:
    from scipy.ndimage import uniform_filter1d

    return np.maximum(uniform_filter1d(x, max(width, 1) | 1, axis=0), 0)


@dataclass(frozen=True)
class Gains:
    """Wiener-like gains in frequency and in time. A cleaner saves their settings."""

    #: A bin or a moment is subtracted in so far as it has over this many times the brain's power.
    room: float = 1.5
    #: A moment's power is the mean over this long, in seconds.
    moment_seconds: float = 0.15
    #: Muscle's spectrum falls away under the first frequency in Hz, and the eyes' over the second.
    muscle_hz: float = MUSCLE_HZ
    eye_hz: float = 3.5
    #: One bin seldom has this many times the power that such a spectrum gives it.
    headroom: float = 4.0

    def muscle_ceiling(self, hz: np.ndarray, powers: np.ndarray, top: int) -> np.ndarray:
        """Return the most power that muscle can have in each bin, given its own band up to bin ``top``."""
        level = powers[:top][hz[:top] >= self.muscle_hz].mean(axis=0) + np.finfo(float).tiny
        shape = np.where(hz < self.muscle_hz, (hz / self.muscle_hz) ** 4, np.inf)
        return np.multiply.outer(self.headroom * shape, level)

    def eye_ceiling(self, hz: np.ndarray, powers: np.ndarray) -> np.ndarray:
        """Return the most power that eyes can have in each bin, given what they have in the slowest."""
        shape = (hz < self.muscle_hz) / (1 + (hz / self.eye_hz) ** 3)
        return np.multiply.outer(self.headroom * shape, powers[hz < self.eye_hz / 2].max(axis=0))

    def waves(
        self,
        scores: np.ndarray,
        brain: np.ndarray,
        ceiling: np.ndarray,
        window: np.ndarray,
        sfreq: float,
        floor: np.ndarray | float = 0,
    ) -> np.ndarray:
        """Return the artifact's waves in bin × frame × source scores. Moments under ``floor`` have none.

        ``brain`` is the power that the brain leaves in the scores, and ``ceiling`` the most of the artifact.
        """
        tiny, length = np.finfo(float).tiny, len(window)
        powers = np.maximum(running_mean(power(scores), 3), tiny)
        gains = 1 - (np.minimum(self.room * brain, powers) / powers) ** 2
        gains = np.minimum(gains, np.minimum(ceiling, powers) / powers)
        waves = np.fft.irfft(gains * scores, length, axis=0) * (length / 2 * sfreq) ** 0.5
        width = round(self.moment_seconds * sfreq)
        usual = np.maximum((gains**2 * brain).sum(axis=0) * (2 * self.room * sfreq / length), floor**2)
        usual = running_mean(window**2, width)[:, None, None] * usual + tiny
        return waves * (1 - (usual / np.maximum(running_mean(waves**2, width), usual)) ** 2)
