"""Parquet files, through pyarrow. Their columns get the roles that a DataFrame's do."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.errors import InputError, require
from ...recording import ArraySource, Recording
from ..frames import from_frame
from . import marks
from .codes import extremes, refuse_codes
from .headings import unique

# Parquet is read and written whole, with up to three copies in memory: 1.6 GB at this many values.
MOST_VALUES = 2**26


def check_parquet(rows: int, columns: int) -> None:
    require("pyarrow.parquet", "parquet")
    if rows * columns > MOST_VALUES:
        raise InputError(
            f"A Parquet table is held in memory whole, up to {MOST_VALUES:,} values, and this one is "
            f"{rows:,} × {columns:,}. Use CSV, NPY or HDF5, which are streamed."
        )


def read_parquet(
    path: Path, sfreq: float | None, codes: Sequence[float] | None, time_axis: int | None
) -> Recording:
    parquet = require("pyarrow.parquet", "parquet")
    if time_axis == 1:
        raise InputError("Its rows are time. Leave time_axis= (--time-axis) out.")
    try:
        with parquet.ParquetFile(path) as file:
            check_parquet(file.metadata.num_rows, file.metadata.num_columns)
            frame = file.read().to_pandas()
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError, KeyError, TypeError) as error:
        raise InputError(
            f"It is damaged or no Parquet file ({str(error)[:100]}). Copy or export it again."
        ) from error
    recording = from_frame(frame, sfreq)
    data = recording.source.load()
    if codes:
        data = np.where(
            np.isin(data, np.array(codes, data.dtype if data.dtype.kind == "f" else float)), np.nan, data
        )
    recording = recording.replace(source=ArraySource(data), wrapped=False)
    if codes is None or codes:
        refuse_codes(recording.source, recording.channels, recording.picks, extremes(data.T), codes or ())
    return marks.from_cells(recording, frame[marks.LABEL]) if marks.LABEL in recording.left_out else recording


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    check_parquet(*frame.shape)
    frame = frame.set_axis(unique(frame.columns), axis=1)
    # A Parquet column has one type, and a column of objects may hold several.
    mixed = {label: "string" for label, dtype in frame.dtypes.items() if dtype == np.dtype(object)}
    frame.astype(mixed).to_parquet(path, engine="pyarrow", index=False)
