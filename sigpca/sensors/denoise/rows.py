"""Quick ways along the rows of a block."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

# A few arrays of this many values stay in the cache.
CACHED_VALUES = 2**16


def cached_pieces(
    block: np.ndarray, constants: Sequence[np.ndarray], dtype: DTypeLike = float
) -> Iterator[tuple[slice, list[np.ndarray]]]:
    """Yield the rows of the block in pieces, each with these per-channel constants repeated to its shape.

    Arrays of one shape are combined as one long row, up to three times as fast as by broadcasting.
    """
    step = min(max(CACHED_VALUES // block.shape[1], 32), max(len(block), 1))
    tiled = [np.tile(values.astype(dtype), (step, 1)) for values in constants]
    for start in range(0, len(block), step):
        stop = min(start + step, len(block))
        yield slice(start, stop), [values[: stop - start] for values in tiled]


def running(values: np.ndarray, length: int, extreme: np.ufunc) -> np.ndarray:
    """Return the ``extreme`` of every run of ``length`` rows."""
    size = 1
    while size < length:
        step = min(size, length - size)
        values, size = extreme(values[:-step], values[step:]), size + step
    return values


def nearby(values: np.ndarray, reach: int) -> np.ndarray:
    """Return the greatest value within ``reach`` rows of each."""
    padded = np.concatenate([values[:1]] * reach + [values] + [values[-1:]] * reach)
    return running(padded, 2 * reach + 1, np.maximum)
