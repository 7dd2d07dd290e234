"""The inverse covariance of all cells of a stretch under an autoregression. It is banded in time."""

import numpy as np

from ..lagged import windows

# Windows of rows are copied out in batches of this many values, which stay in the L2 cache.
BATCH_VALUES = 2**16
# Rounding can leave a part of Q a little short of positive definite, so its diagonal is raised by this share.
ROUNDING = 1e-14


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """Return the upper triangular R with ``R @ R.T = inv(covariance)``, so that ``x @ R`` is white."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _filtered(z: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return each window of rows, end to end, times the taps."""
    width = z.shape[1]
    length = len(taps) // width
    out = np.empty((len(z) - length + 1, width))
    # Windows that are a length apart lie end to end, so BLAS takes them with no copy.
    for first in range(min(length, len(out))):
        own = out[first::length]
        np.matmul(z[first : first + len(own) * length].reshape(len(own), -1), taps, out=own)
    return out


class Precision:
    """The matrix Q for which a stretch z, read row by row, has the density exp(-z Q z / 2).

    Its blocks depend only on how far apart two rows are, but for corrections within the first and the
    last ``lags`` rows. A stretch has at least ``lags`` rows.
    """

    def __init__(self, coefficients: np.ndarray, innovation: np.ndarray, start: np.ndarray) -> None:
        self.lags, self.width = lags, width = len(coefficients), len(innovation)
        #: Turns a window of ``lags + 1`` rows into the whitened prediction error of its last.
        self.taps = np.concatenate([*-coefficients[::-1], np.eye(width)]) @ inverse_root(innovation)
        products = self.taps @ self.taps.T
        blocks = products.reshape(lags + 1, width, lags + 1, width)
        #: Distance in rows, from -lags to lags, × channel of the one row × channel of the other.
        self.band = np.stack([blocks.trace(distance, 0, 2) for distance in range(-lags, lags + 1)])
        self.band[lags][np.diag_indices(width)] *= 1 + ROUNDING
        self._flat_band = np.pad(self.band.ravel(), 1)
        self._stacked_band = self.band.transpose(0, 2, 1).reshape(-1, width)
        root = inverse_root(start)
        self.head, self.tail = root @ root.T, np.zeros(start.shape)
        # The band counts windows that reach past either end, which the stretch does not have.
        for size in range(width, lags * width + 1, width):
            self.head[:size, :size] -= products[-size:, -size:]
            self.tail[-size:, -size:] -= products[:size, :size]

    def times(self, z: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return these sorted rows of Q z."""
        lags, width = self.lags, self.width
        padded = np.zeros((len(z) + 2 * lags, width))
        padded[lags : lags + len(z)] = z
        around = windows(padded, 2 * lags + 1)
        out = np.empty((len(rows), width))
        step = max(BATCH_VALUES // around.shape[1], 256)
        for first in range(0, len(rows), step):
            np.dot(around[rows[first : first + step]], self._stacked_band, out=out[first : first + step])
        for first, correction in ((0, self.head), (len(z) - lags, self.tail)):
            inside = slice(*np.searchsorted(rows, [first, first + lags]))
            extra = (correction @ z[first : first + lags].ravel()).reshape(lags, width)
            out[inside] += extra[rows[inside] - first]
        return out

    def whiten(self, z: np.ndarray) -> np.ndarray:
        """Return the whitened prediction error of each row that has all its lags."""
        return _filtered(z, self.taps)

    def pull(self, errors: np.ndarray) -> np.ndarray:
        """Apply the transpose of ``whiten``, which takes errors back to the cells that they depend on."""
        backwards = self.taps.reshape(-1, self.width, self.width)[::-1].transpose(0, 2, 1)
        return _filtered(np.pad(errors, ((self.lags, self.lags), (0, 0))), backwards.reshape(-1, self.width))

    def diagonal(self, length: int) -> np.ndarray:
        """Return the diagonal of Q for a stretch of this many rows, as time × channel."""
        out = np.tile(self.band[self.lags].diagonal(), (length, 1))
        out[: self.lags] += self.head.diagonal().reshape(self.lags, self.width)
        out[length - self.lags :] += self.tail.diagonal().reshape(self.lags, self.width)
        return out


class Among:
    """The part of Q among some cells of a stretch, given by their sorted places in the flattened stretch."""

    def __init__(self, precision: Precision, places: np.ndarray, length: int) -> None:
        lags, width = precision.lags, precision.width
        self.rows, self.channels = rows, channels = np.divmod(places, width)
        self._places, self._band = places, precision._flat_band
        # An entry's index in the band is the sum of a term for each of its two cells.
        self._own = 1 + (lags - rows) * width**2 + channels * width
        self._other = rows * width**2 + channels
        self._head, self._tail = precision.head, precision.tail
        self._tail_place = (length - lags) * width
        self._head_stop, self._tail_start = np.searchsorted(rows, [lags, length - lags]).tolist()
        #: For each cell, the first one after it that it is not linked to.
        self.reach = np.cumsum(np.bincount(rows, minlength=length + lags))[rows + lags]

    def panel(self, start: int, stop: int, end: int) -> np.ndarray:
        """Return the entries between cells ``start:end`` and cells ``start:stop``."""
        # Cells too far apart index past the band, and are clipped to the zeros at its ends.
        out = self._band.take(self._other[start:end, None] + self._own[start:stop], mode="clip")
        if start < self._head_stop:
            places = self._places[start : min(end, self._head_stop)]
            out[: len(places), : len(places)] += self._head[np.ix_(places, places[: stop - start])]
        if stop > self._tail_start:
            first = max(start, self._tail_start)
            places = self._places[first:end] - self._tail_place
            out[first - start :, first - start :] += self._tail[np.ix_(places, places[: stop - first])]
        return out
