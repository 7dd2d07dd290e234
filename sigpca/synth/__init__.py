"""Simulated data, with the truth kept beside it."""

from .eeg import SimulatedEEG, simulate_eeg
from .outer import (
    OuterProduct,
    one_component,
    outer_product,
    ten_variables,
    two_components,
    two_sources,
    two_variables,
)
from .sensors import SimulatedSensors, simulate_sensors

__all__ = [
    "OuterProduct",
    "SimulatedEEG",
    "SimulatedSensors",
    "one_component",
    "outer_product",
    "simulate_eeg",
    "simulate_sensors",
    "ten_variables",
    "two_components",
    "two_sources",
    "two_variables",
]
