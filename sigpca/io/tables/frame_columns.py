"""A DataFrame's columns as arrays of numbers, and the times that its other columns or its index give."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import InputError
from ...recording import ArraySource, Source
from .cells import BadCell, find_spellings, is_gap, is_number, is_signal, to_numbers
from .clock import Track
from .dates import as_cells
from .timestamps import Timestamps

# Cells that decide whether a column of objects holds numbers, dates or text.
SAMPLE_CELLS = 200
_TICKS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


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


def column_arrays(frame: pd.DataFrame) -> tuple[list[Any], np.ndarray | None]:
    """Return each column's array, and the time × column array that holds them all if there is one.

    pandas has no public way to ask for either without a copy or a Series for each column, which would
    take longer than decomposing a small table.
    """
    blocks = frame._mgr.blocks
    if len(blocks) == 1 and type(values := blocks[0].values) is np.ndarray:
        places = blocks[0].mgr_locs
        if (
            values.dtype.kind in "fiu"
            and places.is_slice_like
            and places.as_slice == slice(0, len(values), 1)
        ):
            return values, values.T  # type: ignore[return-value]
    arrays: list[Any] = [None] * frame.shape[1]
    for block in blocks:
        values = block.values
        for place, column in zip(
            block.mgr_locs.as_array.tolist(), values if values.ndim == 2 else [values], strict=True
        ):
            arrays[place] = column
    return arrays, None


def text_sample(values: Any) -> list[str]:
    """Return some cells from all over a column that has no numeric type."""
    cells = np.asarray(values[:: max(len(values) // SAMPLE_CELLS, 1)], object)
    return [str(cell).strip() for cell in cells[~pd.isna(cells)]]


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
    cells = np.asarray(values, object)
    try:
        return to_numbers(
            np.where(pd.isna(cells), "", cells), find_spellings([numbers], ",")[0], strict=True
        )[0]
    except BadCell as error:
        raise InputError(
            f"In column {name}, {error.args[1]}. Convert the column with pandas.to_numeric."
        ) from None


def typed_track(values: Any, name: str) -> Track | None:
    """Return the times in an array or index of dates, periods or durations."""
    values = getattr(values, "array", values)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.to_timestamp()
    if values.dtype.kind not in "mM":
        return None
    if not hasattr(values, "asi8"):  # Backed by Arrow.
        values = pd.array(pd.Index(values.to_numpy(object, na_value=pd.NaT).tolist()))
        if not hasattr(values, "asi8"):
            return None
    ticks, absent = values.asi8, values.isna()
    first = int(absent.argmin())
    if absent[first]:
        return None
    dated = values.dtype.kind == "M"
    since = (ticks - ticks[first] if dated else ticks).astype(float)
    since[absent] = np.nan
    epoch = values[first].to_pydatetime(warn=False) if dated else None
    return Track(name, ArraySource(since[:, None]), 0, _TICKS[values.unit], epoch)


def text_track(
    columns: dict[int, Any], names: Sequence[str]
) -> tuple[list[int], Track | None, tuple[str, ...]]:
    """Return the text columns that hold dates or times, their track, and a note if they cannot give one."""
    stamps = Timestamps({place: text_sample(values) for place, values in columns.items()})
    try:
        stamps.add({place: as_cells(np.asarray(columns[place], object)) for place in stamps.columns})
        return stamps.time_columns, stamps.track(names), ()
    except (BadCell, InputError) as error:
        fault = f"{error.args[1]}." if isinstance(error, BadCell) else error
        return (
            stamps.time_columns,
            None,
            (f"{fault} The dates give no rate; convert them with pandas.to_datetime.",),
        )
