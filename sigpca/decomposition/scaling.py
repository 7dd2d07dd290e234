"""Put channels on an equal footing."""

from collections.abc import Sequence

import numpy as np

from ..base.errors import InputError, listing

SCALES = ("auto", "std", None)


def check_scale(scale: str | None) -> None:
    if not isinstance(scale, str | None) or scale not in SCALES:
        raise InputError(f"scale must be 'auto', 'std' or None, not {scale!r}.")


def channel_scales(
    scale: str | None, spread: np.ndarray, units: Sequence[str] | None
) -> tuple[np.ndarray, str]:
    """Return what to divide each channel by, given its standard deviation, and that choice in words."""
    if scale == "std":
        return np.where(spread > 0, spread, 1.0), "each channel divided by its standard deviation"
    known = []
    if scale == "auto" and units is not None and len(set(units)) > 1:
        known = sorted({unit for unit, size in zip(units, spread, strict=True) if unit and size})
    if len(known) < 2:
        return np.ones(len(spread)), "none"
    # A channel of unknown unit could be anything, so it keeps its own standard deviation.
    scales = np.where(spread > 0, spread, 1.0)
    for unit in known:
        group = (np.array(units) == unit) & (spread > 0)
        scales[group] = np.hypot.reduce(spread[group]) / np.sqrt(group.sum())
    return scales, f"by unit ({listing(known)}), each kind divided by its typical standard deviation"
