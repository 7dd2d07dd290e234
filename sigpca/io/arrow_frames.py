"""Polars and pyarrow frames to and from a Recording. Their columns get the roles that pandas' do."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..recording import Recording
from .frames import from_frame


def _changes(before: pd.DataFrame, after: pd.DataFrame) -> Iterator[tuple[int, pd.Series]]:
    """Yield the place and values of each column that a method changed. The rest keep their own types."""
    for place in range(before.shape[1]):
        old, new = before.iloc[:, place], after.iloc[:, place]
        if new.dtype.kind == "f" and not np.array_equal(old, new, equal_nan=True):
            yield place, new


def _reshaped(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame | None:
    """Return the result with its time as a column, if it has other rows: inserted ones, or a long table's."""
    if before.shape == after.shape and before.columns.equals(after.columns):
        return None
    return after.reset_index(drop=after.index.name is None)


def _polars_column(column: Any) -> Any:
    """Convert by way of numpy, as Polars' own ``to_pandas`` needs pyarrow."""
    import polars as pl

    if column.dtype.is_decimal():
        column = column.cast(pl.Float64)
    values = pd.Series(column.to_list(), dtype=object) if column.dtype.is_nested() else column.to_numpy()
    if zone := getattr(column.dtype, "time_zone", None):
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(zone)
    return values


def from_polars(x: Any, **options: Any) -> Recording:
    import polars as pl

    table = x.collect() if isinstance(x, pl.LazyFrame) else pl.DataFrame(x).clone()
    frame = pd.DataFrame({column.name: _polars_column(column) for column in table}, copy=False)
    return from_frame(frame, **options).replace(convert=partial(_to_polars, type(x), table, frame))


def _to_polars(kind: type, table: Any, before: pd.DataFrame, after: pd.DataFrame) -> Any:
    import polars as pl

    if (whole := _reshaped(before, after)) is not None:
        result = pl.DataFrame(whole.astype(object).where(whole.notna(), None).to_dict("list"), strict=False)
        # Whole numbers may have gained fractions, and dates as text have become dates.
        for name, given in table.schema.items():
            if name in result.columns and (
                given.is_float() or not (given.is_numeric() or given == pl.String)
            ):
                result = result.cast({name: given})
    else:
        columns = table.get_columns()
        for place, values in _changes(before, after):
            old = columns[place]
            # A gap is written as it was given: null, unless the column held NaN.
            nulls = not (old.dtype.is_float() and old.is_nan().any())
            columns[place] = pl.Series(old.name, values.to_numpy(), nan_to_null=nulls)
        result = pl.DataFrame(columns)
    return result.lazy() if kind is pl.LazyFrame else result.to_series() if kind is pl.Series else result


def from_arrow(x: Any, **options: Any) -> Recording:
    import pyarrow as pa

    decimals = [
        field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field for field in x.schema
    ]
    frame = x.cast(pa.schema(decimals, x.schema.metadata)).to_pandas(split_blocks=True, date_as_object=False)
    return from_frame(frame, **options).replace(convert=partial(_to_arrow, x, frame))


def _to_arrow(table: Any, before: pd.DataFrame, after: pd.DataFrame) -> Any:
    import pyarrow as pa

    if (whole := _reshaped(before, after)) is not None:
        return type(table).from_pandas(whole)
    # A table made from pandas says which of its columns are the index.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    places = [place for place, name in enumerate(table.schema.names) if name not in index]
    for place, values in _changes(before, after):
        column = pa.array(values, from_pandas=True)
        table = table.set_column(places[place], table.field(places[place]).with_type(column.type), column)
    return table
