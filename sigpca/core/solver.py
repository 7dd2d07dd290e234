"""Exact singular values and axes from Gram matrices.

Squaring hides small singular values in rounding error. Those that are wanted are measured again, on
the data projected onto just their axes, until each is as good as a direct SVD's.
"""

import sys
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..base.threads import on_one_core
from . import lanczos

R = TypeVar("R")

# A Gram matrix is good to 1e-15 of its largest eigenvalue, so a singular value above this share of the
# largest is good to 2.5e-13 of it. From float32 products (1e-7), one above 5% is good to 1e-6.
RESOLVED = 2e-3
RESOLVED_SINGLE = 5e-2
# Once the largest value left is under this share of the first, even its zeros are good to 1e-13.
NEGLIGIBLE = 2e-6
# For more than this share of the eigenvalues, finding all of them is as quick.
FEW = 1 / 4
# The size from which iterating beats numpy, which finds every vector, and SciPy, which can find a few.
LEAST_TO_ITERATE = (192, 384)
# From this size, SciPy saves more time than its import takes. Below, it is used only if it is loaded.
LEAST_TO_IMPORT = 1280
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
    leading = _run(len(gram), _leading, gram, count) if 0 < count <= FEW * len(gram) else None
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


def axes_by_products(
    times: lanczos.Product, rows: np.ndarray, count: int, most_steps: int, precision: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return what ``axes`` does, given products with the data and back. None if that would be slow.

    ``rows`` are a few of the data's. Starting from their own axes saves about one pass.
    """
    size, guess = rows.shape[1], _all(rows @ rows.T)[1][:, : lanczos.block_width(count)].T @ rows
    lengths = np.linalg.norm(guess, axis=1)
    guess = guess[lengths > 0] / lengths[lengths > 0, None]
    values, vectors = np.empty(0), np.empty((size, 0))

    def others(block: np.ndarray) -> np.ndarray:
        if not len(values):
            return times(block)
        product = times(block - block @ vectors @ vectors.T)
        return product - product @ vectors @ vectors.T

    # Products in float32 leave errors of their own precision, whatever the size.
    single = precision > CONVERGED
    tolerance = 10 * precision if single else CONVERGED * size**0.5
    while len(values) < count:
        largest = values.max(initial=0)
        found = lanczos.leading(
            others, size, count - len(values), most_steps, tolerance, largest, None if largest else guess
        )
        if found is None:
            return None
        done = single or found[0][0] < NEGLIGIBLE * largest
        kept = found[0] >= (0 if done else RESOLVED * found[0][0])
        values = np.append(values, found[0][kept])
        # The axes of zeros are arbitrary, and must be kept off those already found.
        vectors = np.linalg.qr(np.hstack([vectors, found[1][:, kept]]))[0]
    return np.minimum.accumulate(values), vectors


def _run(size: int, work: Callable[..., R], *arguments: object) -> R:
    return on_one_core(work, *arguments) if ONE_THREAD[0] < size <= ONE_THREAD[1] else work(*arguments)


def _leading(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Find a few axes alone, by Lanczos or else by LAPACK. None where finding all is as quick."""
    size = len(gram)
    has_scipy = "scipy.linalg" in sys.modules
    if size >= max(LEAST_TO_ITERATE[has_scipy], 12 * count):
        # With a space of over a third of the size, LAPACK is quicker.
        steps = size // 3 // lanczos.block_width(count)
        found = lanczos.leading(lambda block: block @ gram, size, count, steps, CONVERGED * size**0.5)
        if found is not None:
            return found
    if not has_scipy and size < LEAST_TO_IMPORT:
        return None
    from scipy.linalg.lapack import dsyevx

    # The lower triangle is a tenth quicker, and lwork gives LAPACK room to work in blocks.
    wanted = {"range": "I", "il": size - count + 1, "iu": size}
    squares, vectors, *_, failed = dsyevx(gram.T, lower=1, lwork=64 * size, **wanted)
    return None if failed else (np.sqrt(np.maximum(squares[count - 1 :: -1], 0)), vectors[:, ::-1])


def _all(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squares, vectors = _run(len(gram), np.linalg.eigh, gram)
    return np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]
