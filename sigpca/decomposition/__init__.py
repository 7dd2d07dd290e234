"""Split a recording into components and a residual."""

from .accumulator import Accumulator
from .bounds import Intervals
from .fit import decompose
from .generalised import contrast
from .result import Decomposition

__all__ = ["Accumulator", "Decomposition", "Intervals", "contrast", "decompose"]
