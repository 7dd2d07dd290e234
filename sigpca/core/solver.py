"""Exact singular values and axes from Gram matrices.

Squaring hides small singular values in rounding error. Those that are wanted are measured again, on
the data projected onto just their axes, until each is as good as a direct SVD's.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from ..base.threads import single_blas

# A Gram matrix is good to 1e-15 of its largest eigenvalue, so a singular value above this share of the
# largest is good to 2.5e-13 of it. From float32 products (1e-7), one above 5% is good to 1e-6.
RESOLVED = 2e-3
RESOLVED_SINGLE = 5e-2
# Once the largest value left is under this share of the first, even its zeros are good to 1e-13.
NEGLIGIBLE = 2e-6
# Below this size, finding every eigenvalue is as quick as iterating for a few.
LEAST_TO_ITERATE = 192
# For matrices between these sizes BLAS would wake its threads for no gain, and they would then spin for a
# tenth of a second on the cores that the next pass over the data needs.
ONE_THREAD = (16, 768)
# Iteration stops at this residual, relative to the largest eigenvalue: what LAPACK's solver leaves.
CONVERGED = 2e-15


def axes(
    gram: np.ndarray, count: int, along: Callable[[np.ndarray], np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``count`` largest singular values of the data behind ``gram``, and their axes.

    ``along(axes)`` must return the Gram matrix of the data projected on those axes. With None, small
    values are left as the Gram matrix gives them.
    """
    if len(gram) >= max(LEAST_TO_ITERATE, 12 * count):
        with _threads_for(len(gram)):
            leading = _leading(gram, count)
        if leading is not None and leading[0][-1] >= RESOLVED * leading[0][0]:
            return leading
    values, vectors = _all(gram)
    first = 0
    while along is not None and count and values[count - 1] < RESOLVED * values[first]:
        if values[first] < NEGLIGIBLE * values[0]:
            break
        first += int((values[first:] >= RESOLVED * values[first]).sum())
        values[first:], turn = _all(along(vectors[:, first:]))
        vectors[:, first:] = vectors[:, first:] @ turn
    # A value measured again may pass its neighbour by a rounding error.
    return np.minimum.accumulate(values[:count]), vectors[:, :count]


def _threads_for(size: int) -> AbstractContextManager[object]:
    return single_blas() if ONE_THREAD[0] < size <= ONE_THREAD[1] else nullcontext()


def _all(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with _threads_for(len(gram)):
        squares, vectors = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]


def _leading(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Find the leading axes to full precision by block Lanczos, or None where LAPACK would be quicker."""
    if not count:
        return None
    # A block wider than the count cannot miss one of several equal eigenvalues.
    size, width = len(gram), count + 2
    most = size // 3
    space, image = np.empty((2, most, size))
    block = np.random.default_rng(0).standard_normal((width, size)) @ gram
    check = 2 * width
    for stop in range(width, most + 1, width):
        known = space[: stop - width]
        # Twice, because what is left after the first time may be mostly rounding error.
        for _ in range(2):
            block = np.linalg.qr((block - block @ known.T @ known).T)[0].T
        space[stop - width : stop] = block
        image[stop - width : stop] = block = block @ gram
        if stop >= check or stop + width > most:
            values, turn = _all(space[:stop] @ image[:stop].T)
            values, turn = values[:count], turn[:, :count]
            vectors = space[:stop].T @ turn
            error = np.linalg.norm(image[:stop].T @ turn - vectors * values**2, axis=0).max()
            if error <= CONVERGED * np.sqrt(size) * values[0] ** 2:
                return values, vectors
            # Convergence speeds up as the space grows, but not enough to make up for so slow a start.
            if error > values[0] ** 2 * CONVERGED ** ((stop - width) / (2 * most)):
                break
            check = stop * 4 // 3
    return None
