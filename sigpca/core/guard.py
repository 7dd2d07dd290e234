"""Give back whatever a filter removed that is too large to have been noise: steps, pulses and offsets.

This is hard thresholding of Haar wavelet coefficients (Donoho and Johnstone), applied to the residual.
"""

import numpy as np

from .frames import mirrored

# Noise passes this many standard deviations once in two million coefficients.
THRESHOLD = 5.0
# In one sensor, anything briefer than a few rows and under this many times the noise may be a small spike.
LEAST_BRIEF = 11.0
# An event is shared if this share of the sensors, and at least this many, pass this many standard deviations.
SHARED = 0.25
LEAST_SHARED = 5
NOTABLE = 2.5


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


def _shared_rows(values: np.ndarray, limit: float) -> np.ndarray:
    """Return the rows in which many columns are large together, given the limit for one alone."""
    width, notable = values.shape[1], limit * NOTABLE / THRESHOLD
    needed = max(SHARED * width, LEAST_SHARED)
    rows = np.flatnonzero(np.einsum("ij,ij->i", values, values) > (needed + width / NOTABLE**2) * notable**2)
    return rows[(np.abs(values[rows]) > notable).sum(axis=1) >= needed]


def spare(removed: np.ndarray, tile: int, limits: np.ndarray, least: float = 0) -> None:
    """Take out of ``removed``, in place, all that stands clear of unit noise in tiles of ``tile`` rows.

    A coefficient that stands alone in its row must also be over ``least``.
    """
    sums = mirrored(removed, 0, -(-len(removed) // tile) * tile)
    levels = []
    for limit in limits[0, : tile.bit_length() - 1]:
        levels.append((sums[::2] - sums[1::2], limit))
        sums = sums[::2] + sums[1::2]
    levels.append((sums, limits[1, len(levels)]))
    shared = [_shared_rows(*level) for level in levels]
    struck = np.full(removed.shape[1], any(map(len, shared)))
    for values, limit in levels:
        if max(values.max(), -values.min()) > max(limit, least):
            struck |= (np.abs(values) > max(limit, least)).any(axis=0)
    if not struck.any():
        return
    kept = None
    for (values, limit), rows in zip(levels[::-1], shared[::-1], strict=True):
        part = values[:, struck]
        part *= np.abs(part) > max(limit, least)
        part[rows] = values[rows][:, struck]
        kept = (
            part if kept is None else np.stack([kept + part, kept - part], 1).reshape(-1, part.shape[1]) / 2
        )
    removed[:, struck] -= np.asarray(kept)[: len(removed)]
