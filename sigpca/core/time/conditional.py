"""The distribution of the missing cells of a stretch, given the observed ones.

With precision Q, the missing cells M have the covariance inv(Q_MM) and the mean -inv(Q_MM) Q_MO z_O.
Q_MM links only cells within the lags of each other, so it is block tridiagonal, with blocks that are large
only where many cells are missing. Its Cholesky factor gives the mean, a draw, or the variances, each in one
sweep forward and one back (Rue and Held 2005, chapter 2; Takahashi, Fagan and Chin 1973).
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from .precision import Among, Precision

# Under this many cells in a block, calling LAPACK costs more than its work.
LEAST_BLOCK = 32
# The most entries of the factor to hold (128 MB). Past it, sections are dropped and computed again.
HELD_ENTRIES = 2**24

#: ``(start, stop, end)``: cells ``start:stop``, which are linked to the later cells before ``end``.
Block = tuple[int, int, int]
#: A block, its Cholesky root L, and inv(L) times its links to the later cells.
Factor = tuple[int, int, int, np.ndarray, np.ndarray]


def _sections(reach: np.ndarray) -> list[list[Block]]:
    """Cut the cells into blocks that are linked only to the next, in sections whose factor can be held."""
    sections: list[list[Block]] = [[]]
    start = held = 0
    end = reach.item(0) if len(reach) else 0
    while start < len(reach):
        if held > HELD_ENTRIES:
            sections.append([])
            held = 0
        stop = min(max(end, start + LEAST_BLOCK), len(reach))
        end = reach.item(stop - 1)
        sections[-1].append((start, stop, end))
        held += (stop - start) * (end - start)
        start = stop
    return sections


class Conditional:
    """The missing cells of stretches with these ``gaps``, time × channel. The factor serves every call.

    Use it with BLAS held to one thread: its matrices are small.
    """

    def __init__(self, precision: Precision, gaps: np.ndarray) -> None:
        self.precision, self._length = precision, len(gaps)
        #: Rows that are added, as gaps, to a stretch shorter than the lags.
        self._added = max(precision.lags - len(gaps), 0)
        self.places = np.flatnonzero(np.vstack([gaps, np.ones((self._added, gaps.shape[1]), bool)]))
        self._among = among = Among(precision, self.places, len(gaps) + self._added)
        new_row = np.diff(among.rows, prepend=-1) > 0
        self._rows = among.rows[new_row]
        self._within = (np.cumsum(new_row) - 1) * gaps.shape[1] + among.channels
        self._sections = _sections(among.reach)
        #: The links into each section that has been reached, from the block before it.
        self._links = {0: np.zeros((0, 0))}
        self._held: tuple[int, list[Factor]] = (-1, [])

    def _factors(self, number: int) -> list[Factor]:
        from scipy.linalg.blas import dtrsm
        from scipy.linalg.lapack import dpotrf

        if self._held[0] == number:
            return self._held[1]
        factors: list[Factor] = []
        self._held, link = (number, factors), self._links[number]
        for start, stop, end in self._sections[number]:
            size, linked = stop - start, link.shape[1]
            panel = self._among.panel(start, stop, end)
            if linked:
                panel[:linked, :linked] -= np.dot(link.T, link)
            # Transposed, both parts are in Fortran order, so LAPACK works on them in place.
            root, link = panel[:size].T, panel[size:].T
            if dpotrf(root, 1, 1, 1)[1]:
                raise np.linalg.LinAlgError("The model of time is not positive definite.")
            if end > stop:
                dtrsm(1.0, root, link, 0, 1, 0, 0, 1)
            factors.append((start, stop, end, root, link))
        self._links[number + 1] = link
        return factors

    def _forward(self) -> Iterator[Factor]:
        return chain.from_iterable(map(self._factors, range(len(self._sections))))

    def _backward(self) -> Iterator[Factor]:
        for number in range(len(self._links) - 1, len(self._sections)):
            self._factors(number)
        return chain.from_iterable(map(reversed, map(self._factors, reversed(range(len(self._sections))))))

    def complete(self, z: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Return a copy of the stretch with the gaps at their mean or, with ``rng``, at one joint draw."""
        out = np.zeros((self._length + self._added, z.shape[1]))
        out[: self._length] = z
        out.ravel()[self.places] = 0
        out.ravel()[self.places] = self.solve(-self.precision.times(out, self._rows).take(self._within), rng)
        return out[: self._length]

    def solve(self, pulls: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Return inv(Q_MM) times a value for each missing cell. ``rng`` adds noise of that covariance."""
        from scipy.linalg.blas import dgemv, dtrsv

        values = pulls.copy()
        # BLAS works in place on parts of the values, given by their offsets: slices would double the time.
        for start, stop, end, root, link in self._forward():
            dtrsv(root, values, 1, start, 1, 0, 0, 1)
            if end > stop:
                dgemv(-1.0, link, values, 1.0, values, start, 1, stop, 1, 1, 1)
        if rng is not None:
            values += rng.standard_normal(len(values))
        for start, stop, end, root, link in self._backward():
            if end > stop:
                dgemv(-1.0, link, values, 1.0, values, stop, 1, start, 1, 0, 1)
            dtrsv(root, values, 1, start, 1, 1, 0, 1)
        return values

    def variances(self) -> np.ndarray:
        """Return each cell's variance, time × channel: 0 where it was observed."""
        from scipy.linalg.lapack import dtrtri

        values, covariance = np.empty(len(self.places)), np.empty((0, 0))
        for start, stop, end, root, link in self._backward():
            inverse = dtrtri(root, 1)[0]
            later, covariance = covariance[: end - stop, : end - stop], np.dot(inverse.T, inverse)
            if end > stop:
                gain = np.dot(inverse.T, link)
                covariance += np.dot(np.dot(gain, later), gain.T)
            values[start:stop] = covariance.diagonal()
        out = np.zeros((self._length + self._added, self.precision.width))
        out.ravel()[self.places] = values
        return out[: self._length]
