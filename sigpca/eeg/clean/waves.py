"""From a component's spectrum in a frame to the waves that are subtracted, and to the rows that they fill."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .background import power
from .evidence import MUSCLE_HZ

# A bin or a moment is subtracted in so far as it has over this many times the brain's power.
ROOM = 1.5
# A moment's power is the mean over this long, in seconds.
MOMENT_SECONDS = 0.15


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


def muscle_ceiling(hz: np.ndarray, powers: np.ndarray, top: int) -> np.ndarray:
    """Return the most power that muscle can have in each bin, given what it has from 20 Hz to bin ``top``."""
    level = powers[:top][hz[:top] >= MUSCLE_HZ].mean(axis=0)
    return np.multiply.outer(np.where(hz < MUSCLE_HZ, 4 * (hz / MUSCLE_HZ) ** 4, np.inf), level + 1e-300)


def eye_ceiling(hz: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return the most power that eyes can have in each bin, given what they have in the slowest."""
    return np.multiply.outer(4 * (hz < MUSCLE_HZ) / (1 + (hz / 3.5) ** 3), powers[hz < 1.5].max(axis=0))


def shrunk(
    scores: np.ndarray,
    brain: np.ndarray,
    ceiling: np.ndarray | float,
    window: np.ndarray,
    sfreq: float,
    floor: float = 0,
) -> np.ndarray:
    """Return the artifact's waves in bin × frame × source scores, by Wiener gains in frequency and in time.

    ``brain`` broadcasts against them: the power that the brain leaves in the scores.
    """
    powers = running_mean(power(scores), 3)
    powers = np.maximum(powers, np.finfo(float).tiny)
    gains = np.minimum(1 - np.minimum(ROOM * brain / powers, 1) ** 2, np.minimum(ceiling, powers) / powers)
    waves = np.fft.irfft(gains * scores, len(window), axis=0) * (len(window) / 2 * sfreq) ** 0.5
    width = round(MOMENT_SECONDS * sfreq)
    usual = (gains**2 * brain).sum(axis=0) * (2 * ROOM * sfreq / len(window))
    usual = running_mean(window**2, width)[:, None, None] * np.maximum(usual, floor**2) + np.finfo(float).tiny
    return waves * (1 - (usual / np.maximum(running_mean(waves**2, width), usual)) ** 2)
