"""What a monitor knows of normal operation: the fields that are saved."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...io.matching import Channels
from ...io.model import Model
from .charts import Charts, Directions
from .drift import Drift
from .jumps import Jumps
from .modes import Modes
from .rests import Rests


@dataclass(frozen=True, eq=False)
class Steady:
    """The mean, spread and directions of the signals that are left once modes and drift are taken out."""

    mean: np.ndarray
    spread: np.ndarray
    directions: Directions


@dataclass(frozen=True, eq=False, repr=False)
class Normal(Model):
    kind: ClassVar[str] = "monitor"

    layout: Channels
    mean: np.ndarray
    spread: np.ndarray
    rests: Rests
    jumps: Jumps
    #: These and the next four are in terms of the standardised sensors that vary.
    directions: Directions
    modes: Modes
    drift: Drift
    #: None with one mode and no drift: the standardised sensors are then steady themselves.
    steady: Steady | None
    charts: Charts
    #: The common factor left out of ``directions.weights``, which keeps squares in range.
    size: float
    t2_limit: float
    q_limit: float
    confidence: float
    n_samples: int
    #: The scaling used, in words.
    scaling: str
    #: The channels that are not watched, each with the reason.
    unused: dict[str, str]
    #: A flat sensor has moved once it differs by this share of its value: more than float32's rounding.
    flat_tolerance: float = 1e-6
    #: That, and a frozen, silent or displaced sensor, get this score, well over the limit.
    rule_score: float = 10.0
    #: Readings may be rounded to the power of ten next above each of these shares of a sensor's spread.
    #: The least ridge covers finer steps.
    rounding: tuple[float, ...] = (0.001, 0.01, 0.1)

    @property
    def channels(self) -> list[str]:
        return self.layout.names
