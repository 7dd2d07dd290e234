"""Simulated data, with the truth kept beside it."""

from .eeg import SimulatedEEG, simulate_eeg
from .outer import OuterProduct, one_component, outer_product, two_components, two_variables

__all__ = [
    "OuterProduct",
    "SimulatedEEG",
    "one_component",
    "outer_product",
    "simulate_eeg",
    "two_components",
    "two_variables",
]
