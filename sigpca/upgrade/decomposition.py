"""Upgrade a saved decomposition."""

from . import Arrays, State


def from_format_1(state: State, array: Arrays) -> State:
    return state
