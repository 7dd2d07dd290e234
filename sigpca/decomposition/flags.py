"""The cells that a robust model takes for gross errors, as a signal or a mask."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..io.containers import restore
from ..io.matching import ABSENT
from ..recording import Recording, Window
from ..recording.census import refuse_infinite
from .components import ComponentModel
from .signals import widened


def mark_cells(recording: Recording, columns: np.ndarray, marks: Callable[[np.ndarray], np.ndarray]) -> Any:
    """Return a signal in the recording's container: 1 where ``marks`` says so of a model's channels, else 0.

    ``columns`` holds the column of each of those channels, or ``ABSENT``.
    """
    present = columns != ABSENT

    def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
        out[...] = 0
        out[:, columns[present]] = marks(widened(block[:, columns[present]], present))[:, present]

    return restore(recording.transform(kernel, np.arange(recording.shape[1]), fill=0))


def _finder(model: ComponentModel) -> Callable[[np.ndarray], np.ndarray]:
    if (finder := model.spikes) is None:
        raise InputError("This decomposition flags no cells. Fit it with robust=True (--robust).")
    names = model.channels

    def find(block: np.ndarray) -> np.ndarray:
        refuse_infinite(block, names)
        return finder.find(block)

    return find


def flagged_cells(model: ComponentModel, x: Any) -> Any:
    find = _finder(model)
    return mark_cells(*model.layout.match(x, allow_absent=True), find)


def flagged(model: ComponentModel) -> np.ndarray:
    find = _finder(model)
    recording, columns = model.fitted_data(), model.layout.columns
    marks = np.zeros((recording.shape[0], len(columns)), bool)
    for start, block in recording.source.blocks(recording.good_spans):
        marks[start : start + len(block)] = find(block[:, columns])
    marks.flags.writeable = False
    return marks
