"""Give back whatever a filter removed that is too large to have been noise: steps, pulses and offsets.

This is hard thresholding of Haar wavelet coefficients (Donoho and Johnstone), applied to the residual.
"""

import numpy as np

from .frames import mirrored

# Noise passes this many standard deviations once in two million coefficients.
THRESHOLD = 5.0


def haar_limits(colour: np.ndarray, tile: int) -> np.ndarray:
    """Return the largest size of a difference between the sums of 1, 2, 4, ... rows of noise.

    ``colour`` is the noise's amplitude from zero frequency to half the sampling rate. A second row has the
    limits for the sums themselves.
    """
    rows = np.arange(2 * tile)
    halves = 2 ** np.arange(tile.bit_length())[:, None]
    sums = (rows < halves).astype(float)
    wavelets = np.stack([2 * sums - (rows < 2 * halves), sums])
    power = np.interp(np.abs(np.fft.fftfreq(2 * tile)), np.linspace(0, 0.5, len(colour)), colour**2)
    return THRESHOLD * np.sqrt((np.abs(np.fft.fft(wavelets)) ** 2 * power).mean(axis=2))


def spare(removed: np.ndarray, tile: int, limits: np.ndarray) -> None:
    """Take out of ``removed``, in place, all that stands clear of unit noise in tiles of ``tile`` rows."""
    sums = mirrored(removed, 0, -(-len(removed) // tile) * tile)
    levels = tile.bit_length() - 1
    details = []
    struck = np.zeros(removed.shape[1], bool)
    for limit in limits[0, :levels]:
        detail, sums = sums[::2] - sums[1::2], sums[::2] + sums[1::2]
        details.append(detail)
        if detail.max() > limit or detail.min() < -limit:
            struck |= (np.abs(detail) > limit).any(axis=0)
    clear = np.abs(sums) > limits[1, levels]
    columns = np.flatnonzero(struck | clear.any(axis=0))
    if not len(columns):
        return
    kept = (sums * clear)[:, columns]
    for level in reversed(range(levels)):
        detail = details[level][:, columns]
        detail *= np.abs(detail) > limits[0, level]
        kept = np.stack([kept + detail, kept - detail], axis=1).reshape(-1, len(columns)) / 2
    removed[:, columns] -= kept[: len(removed)]
