"""A monitor of format 1 is one with a single mode, no drift and no lags."""

from dataclasses import asdict

import numpy as np

from ..sensors.monitor.drift import Drift
from ..sensors.monitor.jumps import Jumps
from ..sensors.monitor.modes import Modes
from . import Arrays, State

# The rows of its running mean, which were also those of a frozen sensor.
WINDOW = 20


def from_format_1(state: State, array: Arrays) -> State:
    restless = array(state.pop("restless"))
    width = len(array(state["charts"]["typical"]))
    state["charts"] |= {"most_each": np.inf, "tight": np.zeros(0, int)}
    state["charts"]["memory"] = {
        "coefficients": np.zeros((0, width)),
        "largest": np.full(width, np.inf),
        "shrink": np.ones(width),
        "weights": np.arange(1, WINDOW + 1) / (WINDOW * (WINDOW + 1) / 2),
        "most_energy": 16.0,
        "bias_weight": 0.0,
    }
    rests = {
        "frozen": WINDOW * restless,
        "silent": np.zeros(len(restless), int),
        "bounds": np.full((2, len(restless)), np.nan),
    }
    return state | {
        "rests": rests,
        "jumps": asdict(Jumps.of(np.zeros((1, 0)), np.zeros(0, int))),
        "modes": asdict(Modes.single(width)),
        "drift": asdict(Drift.none(width)),
        "steady": None,
    }
