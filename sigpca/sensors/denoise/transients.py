"""Give back whatever a filter removed that is too large to have been noise: steps, pulses, rhythms, offsets.

This is hard thresholding of Haar wavelet coefficients (Donoho and Johnstone), applied to the residual.
"""

from dataclasses import dataclass

import numpy as np

from ...core.stft import mirrored


def haar_spreads(colour: np.ndarray, tile: int) -> np.ndarray:
    """Return the standard deviation of a difference between the sums of 1, 2, 4, ... rows of noise.

    ``colour`` is the noise's amplitude from zero frequency to half the sampling rate. A second row has
    those of the sums themselves.
    """
    rows = np.arange(2 * tile)
    halves = 2 ** np.arange(tile.bit_length())[:, None]
    sums = (rows < halves).astype(float)
    wavelets = np.stack([2 * sums - (rows < 2 * halves), sums])
    power = np.interp(np.abs(np.fft.fftfreq(2 * tile)), np.linspace(0, 0.5, len(colour)), colour**2)
    return np.sqrt((np.abs(np.fft.fft(wavelets)) ** 2 * power).mean(axis=2))


@dataclass(frozen=True, eq=False)
class Guard:
    """The limits beyond which something is not noise, in standard deviations of the noise."""

    #: Noise passes this once in two million coefficients.
    threshold: float = 5.0
    #: In one sensor, anything briefer than a few rows and under this may be a small spike.
    brief: float = 11.0
    #: An event is shared if this share of the sensors, and at least this many, pass half the threshold.
    shared: float = 0.25
    least_shared: int = 5
    #: A level that holds this many times the noise's power throughout a tile holds a rhythm.
    sustained: float = 2.5

    def _shared(self, squares: np.ndarray, spread: float) -> np.ndarray:
        """Return the rows in which many columns are large together."""
        width = squares.shape[1]
        needed, notable = max(self.shared * width, self.least_shared), (self.threshold / 2) ** 2
        rows = np.flatnonzero(
            squares @ np.ones(width, squares.dtype) > (needed * notable + width) * spread**2
        )
        return rows[(squares[rows] > notable * spread**2).sum(axis=1) >= needed] if len(rows) else rows

    def _sustained(self, levels: list[np.ndarray], spreads: np.ndarray) -> np.ndarray:
        """Given each level's squares, mark level × tile × column where noise would have far less power."""
        tiles, width = levels[-1].shape
        counts = np.array([len(squares) // tiles for squares in levels])
        sums = [
            np.ones(count, squares.dtype) @ squares.reshape(tiles, count, width)
            for squares, count in zip(levels, counts, strict=True)
        ]
        powers = np.array(sums) / (counts * spreads**2)[:, None, None]
        # A bout of noise raises all the finest levels alike; a rhythm leaves one of them low.
        floor = np.maximum(powers[:3].min(axis=0), 1)
        # Near the point that a mean of this many squares passes once in ten million.
        chance = 1 + 6 * (2 / counts) ** 0.5 + 24 / counts
        return powers > np.maximum(chance, self.sustained)[:, None, None] * floor

    def spare(self, removed: np.ndarray, tile: int, noise: np.ndarray, least: float = 0) -> None:
        """Take out of ``removed``, in place, all that stands clear of the noise in tiles of ``tile`` rows.

        ``noise`` is from ``haar_spreads``. A coefficient that stands out alone must also be over ``least``.
        """
        sums = mirrored(removed, 0, -(-len(removed) // tile) * tile)
        depth, levels = tile.bit_length() - 1, []
        for _ in range(depth):
            levels.append(sums[::2] - sums[1::2])
            sums = sums[::2] + sums[1::2]
        levels.append(sums)
        spreads = np.r_[noise[0, :depth], noise[1, depth]]
        limits = np.maximum(self.threshold * spreads, least)
        squares = [values * values for values in levels]
        shared, sustained = (
            list(map(self._shared, squares, spreads.tolist())),
            self._sustained(squares, spreads),
        )
        struck = np.asarray(sustained.any(axis=(0, 1)) | any(map(len, shared)))
        for values, limit in zip(squares, (limits**2).tolist(), strict=True):
            if values.max() > limit:
                struck[np.flatnonzero(values > limit) % len(struck)] = True
        if not struck.any():
            return
        columns = slice(None) if struck.all() else struck
        kept = np.empty(0)
        for level in reversed(range(depth + 1)):
            part = levels[level][:, columns]
            clear = np.abs(part) > float(limits[level])
            clear |= np.repeat(sustained[level][:, columns], len(part) // len(sums), axis=0)
            clear[shared[level]] = True
            part = part * clear
            if kept.size:
                part = np.stack([kept + part, kept - part], axis=1).reshape(-1, part.shape[1]) / 2
            kept = part
        removed[:, columns] -= kept[: len(removed)]
