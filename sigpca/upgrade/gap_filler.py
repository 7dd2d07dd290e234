"""Upgrade a saved gap filler."""

import math
from dataclasses import asdict, replace

import numpy as np

from ..core.time import Bounds, TimeModel
from ..core.time.outliers import Screen
from ..sensors.gaps.estimates import Models
from ..sensors.gaps.group import Group
from . import Arrays, State

# A model of time holds a whole covariance, so more channels than this are split into groups.
MOST_CHANNELS = 1024
# The rows on each side that could inform a cell.
REACH = 96


def from_format_1(state: State, array: Arrays) -> State:
    """Format 1 held a factor model of one row. It becomes a model with no lags, or with one.

    The one lag stands for how long each channel's departure from the others lasted, by which a gap's two ends
    informed it. The filler goes on leaving empty what it cannot tell from the mean.
    """
    mean, factors, noise = (array(state["model"][name]) for name in ("mean", "factors", "noise"))
    persistence = array(state["persistence"])
    memory = float(np.median(persistence[0])) if len(persistence) else 0.0
    groups = []
    for own in np.array_split(np.arange(len(mean)), math.ceil(len(mean) / MOST_CHANNELS)):
        model = TimeModel.without_lags(mean[own], factors[own], noise[own])
        if memory:
            covariance, lag = model.innovation, memory * np.eye(len(own))[None]
            model = replace(
                model, coefficients=lag, innovation=(1 - memory**2) * covariance, start=covariance
            )
        groups.append(
            asdict(Group.unchecked(own, Models(model, Screen.open(len(own))), Bounds.free(len(own))))
        )
    kept = ("layout", "explained", "fillable", "n_samples", "n_missing", "n_filled", "n_empty", "unused")
    return {name: state[name] for name in kept} | {
        "groups": groups,
        "tiling": {"length": 1024, "context": int(memory > 0), "reach": REACH if memory else 0},
        "leave_empty": True,
        "n_uninformed": array(state["n_missing"]) - array(state["n_filled"]),
        "n_absent": 0,
    }
