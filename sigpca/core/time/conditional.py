"""The distribution of the missing cells of a stretch, given the observed ones.

With precision Q, the missing cells M have the covariance inv(Q_MM) and the mean -inv(Q_MM) Q_MO z_O.
Q_MM links only cells within the lags of each other, so it is block tridiagonal, with blocks that are large
only where many cells are missing. One Cholesky sweep forward and one back give the mean, a draw, or the
variances (Rue and Held 2005, chapter 2; Takahashi, Fagan and Chin 1973).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.threads import single_blas
from .precision import Among, Precision

# Under this many cells in a block, calling LAPACK costs more than its work.
LEAST_BLOCK = 32
# The most entries of the factor to hold (64 MB). Past it, parts are dropped and later computed again.
HELD_ENTRIES = 2**23
# Rounding can leave Q_MM a little short of positive definite: its diagonal is raised by this share.
ROUNDING = 1e-14


class _Block(NamedTuple):
    """Cells ``start:stop``, which are linked to the later cells before ``end``."""

    start: int
    stop: int
    end: int


def _blocks(reach: np.ndarray) -> Iterator[_Block]:
    start, end = 0, reach.item(0)
    while start < len(reach):
        stop = min(max(end, start + LEAST_BLOCK), len(reach))
        end = reach.item(stop - 1)
        yield _Block(start, stop, end)
        start = stop


def _sections(blocks: Iterator[_Block]) -> list[list[_Block]]:
    """Group the blocks so that the factor of each group can be held."""
    sections: list[list[_Block]] = [[]]
    held = 0
    for block in blocks:
        if held > HELD_ENTRIES:
            sections.append([])
            held = 0
        sections[-1].append(block)
        held += (block.stop - block.start) * (block.end - block.start)
    return sections


def _eliminate(
    among: Among, side: np.ndarray, section: list[_Block], carried: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Sweep forward. Return each block's ``[L, inv(L) link, inv(L) side]``, and what the next one is owed."""
    from scipy.linalg.blas import dtrsm
    from scipy.linalg.lapack import dpotrf

    factors = []
    for start, stop, end in section:
        size, linked = stop - start, len(carried) - 1
        panel = np.empty((end - start + 1, size))
        among.panel(start, stop, end, panel[:-1])
        panel[-1] = side[start:stop]
        panel.ravel()[: size * size : size + 1] *= 1 + ROUNDING
        if linked:
            panel[:linked, :linked] -= carried[:-1, :-1]
            panel[-1, :linked] -= carried[-1, :-1]
        # Transposed, both parts are in Fortran order, so LAPACK works on them in place.
        factor = panel.T
        root, solved = factor[:, :size], factor[:, size:]
        if dpotrf(root, 1, 1, 1)[1]:
            raise np.linalg.LinAlgError("The model of time is not positive definite.")
        dtrsm(1.0, root, solved, 0, 1, 0, 0, 1)
        carried = np.dot(solved.T, solved)
        factors.append(factor)
    return factors, carried


def _backward(among: Among, side: np.ndarray) -> Iterator[tuple[_Block, np.ndarray]]:
    """Yield each block with its factor, last first."""
    sections = _sections(_blocks(among.reach))
    owed = [np.zeros((1, 1))]
    for section in sections[:-1]:
        owed.append(_eliminate(among, side, section, owed[-1])[1])
    for section, carried in zip(sections[::-1], owed[::-1], strict=True):
        yield from zip(section[::-1], _eliminate(among, side, section, carried)[0][::-1], strict=True)


def condition(
    precision: Precision, z: np.ndarray, variances: bool = False, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the stretch with each NaN replaced by its mean, and the variances of those cells in their order.

    The variances are zero unless asked for. With ``rng``, the cells are one joint draw instead of the mean.
    """
    from scipy.linalg.blas import dtrsv
    from scipy.linalg.lapack import dtrtri

    length, width = z.shape
    out = np.full((max(length, precision.lags), width), np.nan)
    out[:length] = z
    places = np.flatnonzero(np.isnan(out))
    values, spread = np.zeros((2, len(places)))
    if not len(places):
        return out, spread
    out.ravel()[places] = 0
    among = Among(precision, places, len(out))
    new_row = np.diff(among.rows, prepend=-1) > 0
    if rng is not None:
        rng.standard_normal(out=values)
    covariance = np.empty((0, 0))
    with single_blas():
        side = -precision.times(out, among.rows[new_row])[np.cumsum(new_row) - 1, among.channels]
        for (start, stop, end), factor in _backward(among, side):
            size = stop - start
            root, link = factor[:, :size], factor[:, size:-1]
            known = values[start:stop] + factor[:, -1] - np.dot(link, values[stop:end])
            values[start:stop] = dtrsv(root, known, 1, 0, 1, 1)
            if variances:
                inverse = dtrtri(root, 1)[0]
                gain = inverse.T @ link
                covariance = inverse.T @ inverse + gain @ covariance[: end - stop, : end - stop] @ gain.T
                spread[start:stop] = covariance.diagonal()
    out.ravel()[places] = values
    return out[:length], spread[places < length * width]
