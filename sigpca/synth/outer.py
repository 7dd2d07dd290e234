"""Data made as LabKitty's primer makes it: outer products of loads and scores, summed."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.errors import InputError, counted
from ..core.labels import Components, indices

if TYPE_CHECKING:
    import pandas as pd

# The primer's grids: 11 channels from 0 to 1, and 100 samples from 0.01 to 1.
_PLACES = np.arange(11) / 10
_TIMES = np.arange(1, 101) / 100
# The tutorial's ten variables, each with its group and the largest weight in its row of the table.
_QUESTIONS = {
    "Emotions": (0, 0.512),
    "Struggles": (0, 0.894),
    "Tough life": (0, 0.872),
    "Stays in bed": (0, 0.873),
    "No pets": (0, 0.983),
    "Sugar in apple": (1, 0.782),
    "Sugar in peach": (1, 0.893),
    "Sugar in pear": (1, 0.890),
    "Sugar in pineapple": (1, 0.390),
    "Sugar in perfume": (2, 0.612),
}


@dataclass(frozen=True, eq=False, repr=False)
class OuterProduct:
    """Simulated data with its truth: ``data = scores @ loads.T + noise``.

    Attributes
    ----------
    data, truth, noise : ndarray, time × channel
        ``truth`` is the data without its noise.
    loads : ndarray, channel × k
        As given, so not of unit length.
    scores : ndarray, time × k
    """

    data: np.ndarray
    truth: np.ndarray
    loads: np.ndarray
    scores: np.ndarray

    @property
    def noise(self) -> np.ndarray:
        return self.data - self.truth

    def component(self, index: Components) -> np.ndarray:
        """Return one true component (load × score), or the sum of several."""
        chosen = indices(index, self.loads.shape[1])
        return self.scores[:, chosen] @ self.loads[:, chosen].T

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        shape = f"{counted(len(self.scores), 'sample')} × {counted(len(self.loads), 'channel')}"
        return f"<OuterProduct: {shape}, {counted(self.loads.shape[1], 'component')}>"


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {name} differ in length. Give vectors of one length.") from error
    if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
        raise InputError(f"The {name} must be real, finite numbers.")
    return array.astype(np.float64)


def _vectors(values: Any, name: str) -> np.ndarray:
    """Return one vector, a list of vectors or a matrix of columns as a matrix of columns."""
    array = _numbers(values, name)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"The {name} must be a vector or a matrix, but their shape is {array.shape}.")
    return np.atleast_2d(array).T if array.ndim == 1 or isinstance(values, list | tuple) else array


def outer_product(loads: Any, scores: Any, noise: Any = 0.0, seed: int | None = 0) -> OuterProduct:
    """Make data as the sum of each load times its score, plus Gaussian noise.

    Parameters
    ----------
    loads : vector, list of k vectors, or array of channel × k
    scores : vector, list of k vectors, or array of time × k
    noise : float, or one per channel
        The standard deviation of the noise.
    seed : int or None
        Fixes the noise. None gives new noise each time.

    Examples
    --------
    >>> from sigpca import synth
    >>> synth.outer_product([1, 2], [1, 0, -1]).data.tolist()
    [[1.0, 2.0], [0.0, 0.0], [-1.0, -2.0]]
    """
    loads, scores, level = (
        _vectors(loads, "loads"),
        _vectors(scores, "scores"),
        _numbers(noise, "noise levels"),
    )
    if loads.shape[1] != scores.shape[1]:
        raise InputError(
            f"Each load needs one score, but there are {counted(loads.shape[1], 'load')} and "
            f"{counted(scores.shape[1], 'score')}. Give lists of vectors, or arrays with one in each column."
        )
    if level.shape not in ((), (len(loads),)) or (level < 0).any():
        raise InputError(f"noise is a standard deviation: give one, or {len(loads)}, none of them negative.")
    truth = scores @ loads.T
    added = level * np.random.default_rng(seed).standard_normal(truth.shape) if level.any() else 0.0
    return OuterProduct(truth + added, truth, loads, scores)


def one_component(noise: Any = 0.0, seed: int | None = 0) -> OuterProduct:
    """Return LabKitty's first data set: one cycle of a sine across 11 channels, four along 100 samples.

    Examples
    --------
    >>> from sigpca import synth
    >>> synth.one_component()
    <OuterProduct: 100 samples × 11 channels, 1 component>
    """
    return outer_product(np.sin(2 * np.pi * _PLACES), np.sin(8 * np.pi * _TIMES), noise, seed)


def two_components(noise: Any = 0.0, seed: int | None = 0) -> OuterProduct:
    """Return LabKitty's second data set: a sine times twice a sine, plus a cosine times a cosine.

    Examples
    --------
    >>> from sigpca import synth
    >>> synth.two_components().scores.shape
    (100, 2)
    """
    across, along = 2 * np.pi * _PLACES, 2 * np.pi * _TIMES
    return outer_product([np.sin(across), np.cos(across)], [2 * np.sin(along), np.cos(along)], noise, seed)


def two_sources(noise: Any = 0.0, seed: int | None = 0) -> OuterProduct:
    """Return two sources under different channels that overlap in time, which PCA merges into one.

    Examples
    --------
    >>> from sigpca import synth
    >>> synth.two_sources().loads.argmax(axis=0).tolist()
    [2, 8]
    """
    loads = [np.exp(-(((_PLACES - middle) / 0.16) ** 2)) for middle in (0.2, 0.8)]
    waves = ((1.6, 0.43), (1.4, 0.57))
    scores = [height * np.exp(-(((_TIMES - peak) / 0.16) ** 2)) for height, peak in waves]
    return outer_product(loads, scores, noise, seed)


def ten_variables(seed: int | None = 0) -> pd.DataFrame:
    """Simulate 500 people's answers with the grouping of the minimal fluff tutorial's table of loads.

    Five variables follow one hidden cause, four another, and one a third. The causes are a little
    correlated, and sized so that the first three components hold about 70%, 10% and 5% of the variance.

    Examples
    --------
    >>> from sigpca import synth
    >>> synth.ten_variables().shape
    (500, 10)
    """
    import pandas as pd

    loads = np.zeros((len(_QUESTIONS), 3))
    for row, (cause, weight) in enumerate(_QUESTIONS.values()):
        loads[row, cause] = weight
    rng = np.random.default_rng(seed)
    causes = rng.multivariate_normal(np.zeros(3), 0.75 * np.eye(3) + 0.25, 500, method="cholesky")
    made = outer_product(loads, causes * [4.3, 1.95, 2.95], 1.46, int(rng.integers(2**32)))
    return pd.DataFrame(made.data, columns=list(_QUESTIONS))


def two_variables() -> np.ndarray:
    """Return the minimal fluff tutorial's 100 points of two correlated variables, before centring.

    They are R's ``set.seed(1)`` draw from ``MASS::mvrnorm``: means 0.5 and 1, variances 1, correlation 0.9.

    Examples
    --------
    >>> from sigpca import synth
    >>> synth.two_variables().shape
    (100, 2)
    """
    with (files(__package__) / "two_variables.csv").open(encoding="utf-8") as text:
        return np.loadtxt(text, delimiter=",", skiprows=1)
