"""A filter that weights the components of each row, with no regard to the rows around it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.moments import piece_rows, scratch_like
from ...core.stft import band_covariances
from .band_fit import SHORTEST_FRAME, all_spectra, frame_length, within_chance
from .factors import constraints, own_variances
from .noise_levels import measure_noise, wide_bands
from .shrinkage import optimal_gains

# Enough bands of frequencies to see a floor under the signal, and no more, since each costs time.
BANDS = 8


@dataclass(frozen=True, eq=False)
class RowFilter:
    """``mean + (x - mean) @ filters @ loads.T``, in the channels' own units. Gains are in ``filters``."""

    mean: np.ndarray
    filters: np.ndarray
    loads: np.ndarray
    #: Per channel, the largest change that can be noise. A row that would change more is left as it is.
    limits: np.ndarray

    def __call__(self, block: np.ndarray) -> np.ndarray:
        out = (block - self.mean) @ self.filters @ self.loads.T + self.mean
        return np.where((np.abs(out - block) > self.limits).any(axis=1, keepdims=True), block, out)

    @np.errstate(invalid="ignore", over="ignore")
    def screened(self, block: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Filter a block into ``out``. Return the rows with NaN, inf or a change near the limits."""
        width = len(self.mean)
        rows = min(piece_rows(block, width, 8), len(block))
        centred, kept, mean, most = (scratch_like(block, (rows, width), np.dtype(float)) for _ in range(4))
        # Arrays of one shape are combined as one long row, twice as fast as by broadcasting.
        mean[...], most[...] = self.mean, 0.8 * self.limits
        back = np.ascontiguousarray(self.loads.T)
        odd = [np.empty(0, int)]
        for start in range(0, len(block), rows):
            piece = block[start : start + rows]
            own = slice(len(piece))
            change = np.subtract(piece, mean[own], out=centred[own])
            np.matmul(change @ self.filters, back, out=kept[own])
            np.add(kept[own], mean[own], out=out[start : start + rows], casting="same_kind")
            change -= kept[own]
            plain = np.abs(change, out=change) <= most[own]
            if not plain.all():
                odd.append(start + np.flatnonzero(~plain.all(axis=1)))
        return np.concatenate(odd)


def row_noise(pieces: list[np.ndarray], covariance: np.ndarray) -> np.ndarray:
    """Return each sensor's noise variance.

    What a sensor shares with no other may be a signal of its own. If the rows are in order of time, their
    spectrum tells that from the noise; if they are not, it is flat, and gives the same as factor analysis.
    """
    rows, length = sum(map(len, pieces)), frame_length(pieces)
    if length < SHORTEST_FRAME:
        return own_variances(covariance[None], np.array([rows - 1]), constraints(covariance, rows - 1))[0][0]
    spectra = all_spectra(pieces, length)
    edges = wide_bands(spectra, BANDS)
    return measure_noise(pieces, spectra, band_covariances(spectra, edges, real=True), edges).variances


def shrinking(
    covariance: np.ndarray, noise: np.ndarray, rows: int, most: int | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the filters and loads with the least error, or None if no signal shows to tell the noise by."""
    powers, axes = np.linalg.eigh(covariance / np.outer(noise, noise))
    gains = optimal_gains(powers, len(noise) / max(rows - 1, 1))
    if within_chance(gains**2 @ powers, rows, len(noise)):
        return None
    kept = np.flatnonzero(gains)[::-1][:most]
    return axes[:, kept] * gains[kept] / noise[:, None], axes[:, kept] * noise[:, None]
