"""Watch sensors for faults: learn normal operation from a baseline, then check new rows against it."""

from .check import Check
from .fit import fit_monitor
from .model import Monitor

__all__ = ["Check", "Monitor", "fit_monitor"]
