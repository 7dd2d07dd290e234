"""The one robust standard deviation."""

from statistics import NormalDist

import numpy as np


def gaussian_size(share: float) -> float:
    """Return the size, in standard deviations, that this share of Gaussian values stays under."""
    return NormalDist().inv_cdf((1 + share) / 2)


def robust_spread(x: np.ndarray, axis: int | None = 0, center: bool = False) -> np.ndarray:
    """Return the standard deviation that the median size implies for Gaussian values (the scaled MAD).

    Sizes are taken about zero, or with ``center`` about the median. NaN is left out; a slice of nothing
    else gives NaN.
    """
    if center:
        x = x - np.expand_dims(_median(x, axis), () if axis is None else axis)
    return _median(np.abs(x), axis) / gaussian_size(0.5)


def _median(x: np.ndarray, axis: int | None) -> np.ndarray:
    # Sorting is vectorised where numpy's median is not, and it puts NaN last.
    ordered = np.sort(x.ravel() if axis is None else np.moveaxis(x, axis, -1))
    count = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, place, -1) for place in ((count - 1) // 2, count // 2))
    return (low / 2 + high / 2)[..., 0]
