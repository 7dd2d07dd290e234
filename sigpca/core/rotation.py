"""Varimax and promax: turn loads so that each channel belongs to few components.

Both take *factors*, channel × k: loads weighted by the standard deviations of uncorrelated scores.
Both return the k × k matrix to multiply them by.
"""

from collections.abc import Iterator

import numpy as np

from ..base.errors import InputError

# Filters grow as the strongest component over the weakest, and the reconstruction's rounding error
# with them. Down to this share it stays under 1e-9 of the signal.
WEAKEST = 1e-6
# A row under this share of the longest is rounding error, which normalising would blow up.
EMPTY_ROW = 1e-12
# Radians. A rotation that moves less than this in one step has converged.
CONVERGED = 1e-11
# R's own limit on steps. The sweeps that follow finish what those leave.
MOST_STEPS = 1000
MOST_SWEEPS = 200
# A rough rotation stops at steps of 3°, or after this many sweeps.
ROUGH = (0.05, 8)
# The power that R's stats::promax uses, after Hendrickson and White.
PROMAX_POWER = 4
# Past this condition number, some of promax's scores are the same to ten digits.
MOST_SLANT = 1e5


def kaiser_normalised(factors: np.ndarray) -> np.ndarray:
    """Return the rows at unit length, without the empty ones."""
    lengths = np.hypot.reduce(factors, axis=1, initial=0)
    kept = lengths > EMPTY_ROW * lengths.max()
    return factors[kept] / lengths[kept, None]


def varimax(factors: np.ndarray, near: bool = False) -> np.ndarray:
    """Return the orthogonal matrix that maximises Kaiser's criterion on the normalised rows.

    Factors that are ``near`` the wanted maximum already are only taken the rest of the way.
    """
    rows = kaiser_normalised(factors)
    return _sweep_planes(rows, np.eye(rows.shape[1]) if near else _climb(rows), CONVERGED, MOST_SWEEPS)


def rough_varimax(factors: np.ndarray) -> np.ndarray:
    """Return a rotation near a maximum of the criterion, in a fraction of the time: a start for a search."""
    return _sweep_planes(kaiser_normalised(factors), np.eye(factors.shape[1]), *ROUGH)


def promax(factors: np.ndarray, power: float = PROMAX_POWER, near: bool = False) -> np.ndarray:
    """Return the oblique matrix that takes varimax's result nearest to that result raised to a power.

    The rotated factors belong to scores of unit variance.
    """
    turn = varimax(factors, near)
    simple = factors @ turn
    # The size of each column drops out at the end. Taking it off first keeps the power in range.
    relative = simple / np.abs(simple).max(axis=0)
    target = relative * np.abs(relative) ** (power - 1)
    slant = np.linalg.lstsq(simple / np.abs(simple).max(), target)[0]
    slant /= np.linalg.norm(slant, axis=0)
    if np.linalg.cond(slant) > MOST_SLANT:
        raise InputError(
            "Promax would merge two components, as it does when a few channels dwarf the rest. "
            'Use scale="std" (--scale std), fewer components, or varimax.'
        )
    turn = turn @ slant
    return turn * np.linalg.norm(np.linalg.inv(turn), axis=1)


def shared_out(explained: float, variances: np.ndarray) -> np.ndarray:
    """Divide the share that some components explain together in proportion to their scores' variances.

    With orthogonal loads or uncorrelated scores, that is each variance over the total. Oblique components
    overlap, so their variances do not add up; these shares do, and none is negative.
    """
    return explained * variances / variances.sum() if variances.any() else variances


def _climb(rows: np.ndarray) -> np.ndarray:
    """Turn all components at once, by the iteration that R uses, so as to reach the same maximum."""
    turn = np.eye(rows.shape[1])
    before = turn
    for _ in range(MOST_STEPS):
        turned = rows @ turn
        squares = turned * turned
        left, _, right = np.linalg.svd(rows.T @ (turned * (squares - squares.mean(axis=0))))
        step = left @ right
        # Two steps back, as the iteration can swing for ever between the two sides of a maximum.
        if np.abs(step - before).max() < CONVERGED:
            return step
        before, turn = turn, step
    return turn


def _sweep_planes(rows: np.ndarray, turn: np.ndarray, tolerance: float, most: int) -> np.ndarray:
    """Turn each pair of components by Kaiser's exact angle.

    This confirms a maximum, and leaves a minimum or a saddle, where symmetric loads start.
    """
    count = len(rows)
    both = np.hstack([(rows @ turn).T, turn.T])
    rounds = list(_rounds(len(turn)))
    for _ in range(most):
        largest = 0.0
        for first, second in rounds:
            planes = both[first] + 1j * both[second]
            squares = planes[:, :count] ** 2
            pull = (squares * squares).mean(axis=1) - squares.mean(axis=1) ** 2
            # Where every angle is as good as any other, rounding must not choose one.
            angles = np.where(np.abs(pull) > EMPTY_ROW, np.angle(pull) / 4, 0)
            planes *= np.exp(-1j * angles)[:, None]
            both[first], both[second] = planes.real, planes.imag
            largest = max(largest, np.abs(angles).max())
        if largest < tolerance:
            break
    return both[:, count:].T


def _rounds(count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield every pair of indices once, in groups that share no index."""
    index = np.arange(count)
    for total in range(count):
        partner = (total - index) % count
        if (index < partner).any():
            yield index[index < partner], partner[index < partner]
