"""The leading eigenvectors of a Gram matrix that is known only by its products, to full precision.

This is block Lanczos with full reorthogonalisation (Golub and Van Loan, Matrix Computations, chapter 10).
"""

from collections.abc import Callable

import numpy as np

#: Takes a block of vectors, as rows, to their products with the Gram matrix.
Product = Callable[[np.ndarray], np.ndarray]

# Convergence speeds up as the space grows, so it needs only this share of the steps that its pace foretells.
SPEED_UP = 0.5
# The pace tells little before the space has grown past a cluster of strong components.
LEAST_STEPS = 6
# A guess gets a random part of this length, so that it cannot be blind to any eigenvector.
GUESS_NOISE = 0.01


def block_width(count: int) -> int:
    """Return the vectors to multiply at a time. With as many as are wanted, no equal eigenvalue is missed."""
    # BLAS works on four at once.
    return (count + 3) // 4 * 4


def leading(
    times: Product,
    size: int,
    count: int,
    most_steps: int,
    tolerance: float,
    scale: float = 0,
    guess: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the roots of the ``count`` largest eigenvalues, and their vectors as columns.

    Residuals end under ``tolerance`` times the largest root times ``scale``, which is at least that root.
    Returns None as soon as it is plain that this would take more than ``most_steps`` products, or more
    than half as many from where it stands. ``guess`` holds rows of unit length to start from.
    """
    width = block_width(count)
    # Pages that are never reached take no memory.
    space, image = np.empty((2, most_steps * width, size))
    projected = np.zeros((len(space), len(space)))
    block = np.random.default_rng(0).standard_normal((width, size))
    if guess is not None:
        block[: len(guess)] *= GUESS_NOISE / size**0.5
        block[: len(guess)] += guess[:width]
    errors: dict[int, float] = {}
    check = 3
    for step in range(1, most_steps + 1):
        start, stop = (step - 1) * width, step * width
        space[start:stop] = _orthonormal(block, space[:start])
        image[start:stop] = block = times(space[start:stop])
        projected[start:stop, :stop] = block @ space[:stop].T
        if step < min(check, most_steps):
            continue
        squares, turn = np.linalg.eigh(projected[:stop, :stop])
        squares, turn = np.maximum(squares[: -count - 1 : -1], 0), turn[:, : -count - 1 : -1].T
        vectors, values = turn @ space[:stop], np.sqrt(squares)
        residual = np.linalg.norm(turn @ image[:stop] - squares[:, None] * vectors, axis=1).max()
        allowed = tolerance * values[0] * max(values[0], scale)
        if residual <= allowed:
            return values, vectors.T
        if not allowed:
            break
        errors[step] = np.log(residual / allowed)
        left = min(most_steps - step, most_steps / 2)
        if step >= max(LEAST_STEPS, most_steps // 6) and _steps_left(errors) > left:
            break
        check = step + 1 + step // 8
    return None


def _orthonormal(block: np.ndarray, known: np.ndarray) -> np.ndarray:
    # Twice, because what is left after the first time may be mostly rounding error.
    for _ in range(2 if len(known) else 1):
        block = np.linalg.qr((block - block @ known.T @ known).T)[0].T
    return block


def _steps_left(errors: dict[int, float]) -> float:
    """Foretell the steps until the logarithm of the error reaches zero, from the later half of its fall."""
    now = max(errors)
    then = min(step for step in errors if 2 * step >= now)
    fall = errors[then] - errors[now]
    return SPEED_UP * errors[now] * (now - then) / fall if fall > 0 else np.inf
