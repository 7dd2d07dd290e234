"""Products of a signal with its own past. Those of two stretches merge into one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x: np.ndarray, length: int) -> np.ndarray:
    """Return each run of ``length`` rows laid end to end, oldest first: a view, if ``x`` is in C order."""
    width = x.shape[1]
    if len(x) < length:
        return np.empty((0, length * width), x.dtype)
    return sliding_window_view(x.ravel(), length * width)[::width]


def lag_products(x: np.ndarray, lags: int) -> np.ndarray:
    """Return the sums of ``x[t] * x[t - lag]``, by FFT: (lags + 1) × channel."""
    from scipy import fft

    size = fft.next_fast_len(len(x) + lags, real=True)
    spectrum = fft.rfft(x.T, size)
    return fft.irfft(spectrum * spectrum.conj(), size)[:, : lags + 1].T


@dataclass(frozen=True, eq=False)
class LaggedMoments:
    """Each channel's products with its own past, over the pairs of cells that were both observed.

    Measure each unbroken stretch apart and merge, so that no pair spans a break.
    """

    #: Both are (lags + 1) × channel, from lag 0.
    products: np.ndarray
    pairs: np.ndarray

    @staticmethod
    def of(centred: np.ndarray, lags: int) -> LaggedMoments:
        """Measure a stretch whose mean has been taken off. NaN is a gap."""
        seen = ~np.isnan(centred)
        if seen.all():
            counts = np.maximum(len(centred) - np.arange(lags + 1), 0)
            pairs = np.outer(counts, np.ones(centred.shape[1]))
        else:
            pairs = lag_products(seen.astype(float), lags).round()
        return LaggedMoments(lag_products(np.where(seen, centred, 0), lags), pairs)

    def merge(self, other: LaggedMoments) -> LaggedMoments:
        return LaggedMoments(self.products + other.products, self.pairs + other.pairs)
