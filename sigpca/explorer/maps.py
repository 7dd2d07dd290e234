"""Scalp maps as small grids of values, which the page colours, and mixes when components are turned."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..io.mne_objects import MneOrigin
from ..io.positions import electrode_info, head_centre
from ..plot.maps import FEWEST_PLACES
from ..recording import Recording
from .subject import packed

# Cells across a map. The browser smooths between them.
GRID = 32


def scalp_maps(recording: Recording, columns: np.ndarray, patterns: np.ndarray) -> list[dict[str, Any]]:
    """Return a head for each kind of sensor that has places, given pattern × column values.

    A grid spans -1 to 1, with the nose at the top, and just holds the outermost sensor.
    """
    heads = []
    for name, members, places in _placed(recording, columns):
        from scipy.interpolate import RBFInterpolator

        flat = _flattened(places)
        cells = (np.arange(GRID) + 0.5) / GRID * 2 - 1
        grid = np.column_stack([np.tile(cells, GRID), np.repeat(-cells, GRID)])
        # Unlike a thin-plate spline, this kernel does not overshoot beyond the outer sensors.
        values = RBFInterpolator(flat, patterns[:, members].T, kernel="linear")(grid)
        heads.append({"name": name, "places": flat.round(3).tolist(), "grids": packed(values.T, "<f4")})
    return heads


def _placed(recording: Recording, columns: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each kind's name, which of the columns have a place, and those places about the head's centre."""
    kinds = np.array(recording.kinds)[columns]
    for name, wanted in (("EEG", ("eeg", "csd")), ("MEG", ("mag",))):
        members, described = np.flatnonzero(np.isin(kinds, wanted)), []
        if name == "EEG" and len(members) and (info := electrode_info(recording, columns[members])):
            described = info["chs"]
        elif name == "MEG" and isinstance(recording.origin, MneOrigin):
            by_name = {channel["ch_name"]: channel for channel in recording.origin.template.info["chs"]}
            described = [by_name[recording.channels[column]] for column in columns[members]]
        places = np.array([channel["loc"][:3] for channel in described]).reshape(-1, 3)
        known = np.flatnonzero(np.isfinite(places).all(axis=1) & places.any(axis=1))
        # Two names for one electrode, such as T3 and T7, cannot both be drawn.
        places, distinct = np.unique(places[known], axis=0, return_index=True)
        if len(places) >= FEWEST_PLACES:
            yield name, members[known[distinct]], places - (head_centre(places) if name == "EEG" else 0)


def _flattened(places: np.ndarray) -> np.ndarray:
    """Project azimuthally and equidistantly about the top of the head."""
    right, front, up = places.T
    down, around = np.arctan2(np.hypot(right, front), up), np.arctan2(front, right)
    radii = 0.95 * down / max(down.max(), np.pi / 2)
    return np.column_stack([radii * np.cos(around), radii * np.sin(around)])
