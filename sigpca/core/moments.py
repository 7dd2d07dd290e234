"""Count, mean and centred cross-products of a block. Two merge into one.

Threads, files and a cluster all use this one reduction. The merge is that of Chan, Golub and LeVeque.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Rows are centred in pieces of 1/24 of a block, within these sizes: that stays in the L2 cache and
# keeps a fit's scratch memory well under a tenth of its input.
PIECE_BYTES = (2**17, 2**19)
PIECES = 24
# With fewer rows than this, adding up the products costs more than making them. Products too large
# for the cache, from 512 channels on, need more still.
LEAST_PIECE_ROWS = 512
# Pieces that need no copy are longer, as threads that call numpy less often wait less for each other.
UNCOPIED_ROWS = 8192
# Up to this many channels, starting a row costs numpy as much as a quarter of its arithmetic.
SHORT_ROW = 128
# A mean this many standard deviations from the shift costs one digit; past it, the block is redone.
MOST_OFFSET = 3.0
# Products in float32 are trusted only between these sums of squares, far from its over- and underflow.
SINGLE_RANGE = (1e-24, 1e30)
# numpy's matmul keeps the interpreter lock for results of under 500 entries; dot never does.
_UNLOCKED_WIDTH = 23


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean is held in two parts, ``shift + offset``, so that merging loses nothing at large offsets."""

    count: int
    shift: np.ndarray
    offset: np.ndarray
    cross: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.shift + self.offset

    @property
    def covariance(self) -> np.ndarray:
        return self.cross / max(self.count - 1, 1)

    def products(self, center: bool) -> np.ndarray:
        """Return the cross-products about the mean, or about zero."""
        return self.cross if center else self.cross + self.count * np.outer(self.mean, self.mean)

    @staticmethod
    @np.errstate(all="ignore")
    def of(block: np.ndarray, columns: slice | np.ndarray = slice(None), single: bool = False) -> Moments:
        """Measure these columns of a block. NaN, inf and overflow show in the diagonal of ``cross``.

        With ``single``, a float32 block is multiplied in float32: twice as fast, and good to 1e-7.
        """
        count = len(block)
        if block.size * 8 <= PIECE_BYTES[0]:
            # Small enough to centre twice, which takes fewer steps than finding a rough mean.
            first = block[0, columns].astype(np.float64)
            data = block[:, columns] - first
            weights = np.empty(count)
            weights.fill(1 / count)
            offset = weights.dot(data)
            data -= offset
            return Moments(count, first, offset, data.T.dot(data))
        dtype = np.float32 if single and block.dtype == np.float32 else np.float64
        sample = block[:: count // 32 + 1, columns]
        moments = _about(block, columns, rough_mean(sample), sample.shape[1], dtype)
        squares = moments.cross.diagonal()
        redo = moments.offset**2 * (count / MOST_OFFSET**2) > squares
        if dtype is np.float32 and not within(squares, SINGLE_RANGE):
            flat = (squares == 0) & (sample == sample[0]).all(axis=0)
            redo |= ~(flat | (squares > SINGLE_RANGE[0]) & (squares < SINGLE_RANGE[1]))
        if not np.count_nonzero(redo):
            return moments
        shift = np.where(np.isfinite(moments.offset), moments.mean, sample[0]).astype(np.float64)
        return _about(block, columns, shift, len(shift), np.float64)

    @np.errstate(all="ignore")
    def merge(self, other: Moments) -> Moments:
        count = self.count + other.count
        step = (other.shift - self.shift) + (other.offset - self.offset)
        cross = np.outer(step, step * (self.count * other.count / count))
        cross += self.cross
        cross += other.cross
        return Moments(count, self.shift, self.offset + step * (other.count / count), cross)


def rough_mean(sample: np.ndarray) -> np.ndarray | None:
    """Return what to take off, given a few rows. None if every channel changes sign, so that 0 will do."""
    if np.maximum.reduce(np.minimum.reduce(sample * sample[0].astype(np.float64))) <= 0:
        return None
    # Taken about one of the values, so that a flat channel's shift is exactly its value.
    around = np.subtract(sample, sample[0], dtype=np.float64)
    return sample[0].astype(np.float64) + np.add.reduce(around) / len(sample)


def within(squares: np.ndarray, bounds: tuple[float, float]) -> bool:
    """Tell quickly whether sums of squares are all between these bounds. NaN is not."""
    values = squares.tolist()
    return sum(values) < bounds[1] and min(values) > bounds[0]


def piece_rows(
    block: np.ndarray, width: int, itemsize: int, copied: bool = True, pieces: int = PIECES
) -> int:
    """Return how many rows of a block to work on at a time. Copies are of about one in ``pieces`` of it."""
    if not copied:
        return min(len(block), UNCOPIED_ROWS)
    size = min(max(block.nbytes // pieces, PIECE_BYTES[0]), PIECE_BYTES[1])
    return min(len(block), max(size // (width * itemsize), LEAST_PIECE_ROWS, width * width // 512))


def scratch_like(block: np.ndarray, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """Return an empty array laid out like the block, so that copying into it transposes nothing."""
    return np.empty(shape, dtype, order="F" if abs(block.strides[0]) < abs(block.strides[1]) else "C")


def shifter(
    block: np.ndarray, shift: np.ndarray, rows: int, pieces: int = PIECES
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that takes ``shift`` off up to this many rows of a block, into the same memory."""
    scratch = scratch_like(block, (rows, len(shift)), shift.dtype)
    # numpy starts its loop anew for each short row, unless the shift is repeated to the piece's shape.
    # That takes as much memory again.
    repeated = scratch.flags.c_contiguous and len(shift) <= SHORT_ROW and len(block) >= 2 * pieces * rows
    shifts = shift[None].repeat(rows, axis=0) if repeated else shift[None]
    return lambda piece: np.subtract(piece, shifts[: len(piece)], out=scratch[: len(piece)])


def _about(
    block: np.ndarray, columns: slice | np.ndarray, shift: np.ndarray | None, width: int, dtype: type
) -> Moments:
    """Measure about a shift, or about zero, with products in this type."""
    count = len(block)
    packed = block.flags.c_contiguous and width == block.shape[1]
    as_is = shift is None and block.dtype == dtype and (packed or width >= _UNLOCKED_WIDTH)
    as_is = as_is and block.itemsize in block.strides and isinstance(columns, slice)
    shift = np.zeros(width, dtype) if shift is None else shift.astype(dtype, copy=False)
    rows = piece_rows(block, width, shift.itemsize, copied=not as_is)
    shifted = None if as_is else shifter(block, shift, rows)
    product = np.matmul if as_is and not packed else np.dot
    ones = np.empty(rows, shift.dtype)
    ones.fill(1)
    sums, cross = np.zeros(width), np.zeros((width, width))
    for start in range(0, count, rows):
        piece = block[start : start + rows, columns]
        if shifted is not None:
            piece = shifted(piece)
        sums += product(ones[: len(piece)], piece)
        cross += product(piece.T, piece)
    offset = sums / count
    cross -= offset[:, None] * sums
    return Moments(count, shift.astype(np.float64, copy=False), offset, cross)
