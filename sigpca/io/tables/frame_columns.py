"""A DataFrame's columns as arrays of numbers or of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import InputError
from ...recording import Source
from ...recording.source import THREADED_VALUES
from .cells import BadCell, find_spellings, is_gap, is_number, is_signal, to_numbers

# Cells that decide whether a column of objects holds numbers, dates or text.
SAMPLE_CELLS = 200


class ColumnsSource(Source):
    """Columns that lie apart in memory, referred to and put side by side only a block at a time."""

    in_memory = True
    order = "F"

    def __init__(self, columns: Sequence[np.ndarray]) -> None:
        self.columns = columns
        single = all(column.dtype == np.float32 for column in columns)
        self.shape, self.dtype = (len(columns[0]), len(columns)), np.dtype(np.float32 if single else float)

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.array([column[start:stop] for column in self.columns], self.dtype).T


def column_arrays(frame: pd.DataFrame) -> tuple[Any, np.ndarray | None]:
    """Return each column's array, and the time × column array that holds them all if one comes cheaply."""
    dtype, *others = set(frame.dtypes.tolist())
    if not others and _is_number(dtype):
        # A small frame is quicker copied than looked into.
        small = frame.size < THREADED_VALUES
        if small or np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:, 0].to_numpy()):
            whole = frame.to_numpy()
            return whole.T, whole
    return [cells.to_numpy() if _is_number(cells.dtype) else cells.array for _, cells in frame.items()], None


def _is_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def as_texts(values: Any) -> np.ndarray:
    """Return a column's cells as text, with an empty one for a gap."""
    cells = np.asarray(values, object)
    return np.array([str(cell).strip() for cell in np.where(pd.isna(cells), "", cells)], object)


def text_sample(values: Any) -> list[str]:
    """Return some cells from all over a column that has no numeric type."""
    return list(filter(None, as_texts(values[:: max(len(values) // SAMPLE_CELLS, 1)])))


def as_numbers(values: Any, name: str) -> np.ndarray | None:
    """Return a column as numbers with NaN for gaps, or None if it holds something else."""
    kind = values.dtype.kind
    if kind == "c":
        raise InputError(
            f"Column {name} is complex. Pass its real part, its magnitude, or both parts as columns."
        )
    if kind in "fiu":
        if isinstance(values, np.ndarray):
            return values
        return pd.Series(values, copy=False).to_numpy(
            np.float32 if str(values.dtype) == "Float32" else float, na_value=np.nan
        )
    if kind not in "OU" or isinstance(values.dtype, pd.CategoricalDtype | pd.PeriodDtype):
        return None
    sample = [cell for cell in text_sample(values) if not is_gap(cell)]
    numbers = [cell for cell in sample if is_number(cell)]
    if not is_signal(len(numbers), len(sample), set(sample).difference(numbers)):
        return None
    try:
        return to_numbers(as_texts(values), find_spellings([numbers], ",")[0], strict=True)[0]
    except BadCell as error:
        raise InputError(
            f"In column {name}, {error.args[1]}. Convert the column with pandas.to_numeric."
        ) from None
