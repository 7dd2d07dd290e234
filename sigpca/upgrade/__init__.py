"""Turn the state of a model saved in an earlier format into today's, dict to dict, before it is decoded."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

#: A model's fields by name, as in ``model.json``. An array is the name of its member, or the array itself.
State = dict[str, Any]
#: Reads the array that a member's name stands for.
Arrays = Callable[[str], np.ndarray]

# The kinds whose fields changed with format 2. Each has a module here with ``from_format_1(state, array)``.
CHANGED_IN_2 = ("decomposition", "denoiser", "eeg_cleaner", "gap_filler", "monitor")


def upgrade(kind: str, state: State, version: int, array: Arrays) -> State:
    """Return the fields that today's model of this kind has, given those saved in format ``version``."""
    if version < 2 and kind in CHANGED_IN_2:
        state = import_module(f".{kind}", __name__).from_format_1(state, array)
    return state
