"""Upgrade a saved gap filler."""

import math
from dataclasses import asdict

import numpy as np

from ..core.time import Bounds, TimeModel
from ..core.time.outliers import Screen
from ..sensors.gaps.estimates import Models
from ..sensors.gaps.group import Group
from . import Arrays, State

# A model of time holds a whole covariance, so more channels than this are split into groups.
MOST_CHANNELS = 1024


def from_format_1(state: State, array: Arrays) -> State:
    """Format 1 held a factor model of one row. It becomes a model with no lags.

    Such a model knows nothing of a blank row, so it goes on leaving empty what it cannot tell from the mean.
    """
    mean, factors, noise = (array(state["model"][name]) for name in ("mean", "factors", "noise"))
    groups = []
    for own in np.array_split(np.arange(len(mean)), math.ceil(len(mean) / MOST_CHANNELS)):
        model = TimeModel.without_lags(mean[own], factors[own], noise[own])
        groups.append(
            asdict(Group.unchecked(own, Models(model, Screen.open(len(own))), Bounds.free(len(own))))
        )
    kept = ("layout", "explained", "fillable", "n_samples", "n_missing", "n_filled", "n_empty", "unused")
    return {name: state[name] for name in kept} | {
        "groups": groups,
        "tiling": {"length": 1024, "context": 0, "reach": 0},
        "leave_empty": True,
        "n_uninformed": array(state["n_missing"]) - array(state["n_filled"]),
        "n_absent": 0,
    }
