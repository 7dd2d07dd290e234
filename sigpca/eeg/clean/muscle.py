"""Find the muscles that never rest. Bursts of muscle are found in ``bursts``."""

from __future__ import annotations

import numpy as np

from ...core.mains import steadied
from ...core.whiten import contrast_axes
from . import evidence
from .background import Background, covariance_of, power
from .sources import Sources, describe_sources

# A muscle is worth removing if it gives some channel this many times the fast power of a calm one.
LEAST_POWER = 4


def fit_muscle(quiet: np.ndarray, background: Background) -> Sources | None:
    """Find steady muscle in the quiet frames' spectra, by contrasting their fast activity with their slow."""
    hz, band = background.hz, background.bands[-1]
    quiet = quiet[: len(hz)]
    slow = quiet[(hz >= 4) & (hz < 15)]
    slower = steadied(covariance_of(slow), slow.shape[0] * slow.shape[1])
    _, filters, loads = contrast_axes(band.covariance, slower)
    spectra = power(np.tensordot(quiet, filters, 1)).mean(axis=1)
    loads = loads * np.sqrt(2 / background.seconds * spectra[band.bins].sum(axis=0))
    usual = 2 / background.seconds * np.quantile(band.covariance.diagonal(), 0.25) * (band.shape**2).sum()
    chosen = evidence.muscle_level(hz, spectra) > evidence.STEADY_LEVEL
    chosen &= (loads**2).max(axis=0) > LEAST_POWER * usual
    if not chosen.any():
        return None
    loads = loads[:, chosen]
    loads *= np.sign(loads[np.abs(loads).argmax(axis=0), np.arange(loads.shape[1])])
    shape = np.median(power(quiet).mean(axis=1), axis=1)
    return describe_sources(["muscle"] * loads.shape[1], loads, band.covariance, quiet, shape)
