"""The model of time: a Gaussian model of a row, given the rows before it."""

from .bounds import Bounds
from .fit import fit_time_model
from .grid import Grid
from .model import TimeModel

__all__ = ["Bounds", "Grid", "TimeModel", "fit_time_model"]
