"""Parquet files, through pyarrow. Their columns get the roles that a DataFrame's do."""

from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from ...base.errors import InputError, require
from ...recording import Recording
from ..formats.options import Request
from ..frames import from_frame
from .codes import without_codes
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


def read_parquet(stream: IO[bytes], options: Request) -> Recording:
    parquet = require("pyarrow.parquet", "parquet")
    if options.time_axis == 1:
        raise InputError("Its rows are time. Leave time_axis= (--time-axis) out.")
    try:
        with parquet.ParquetFile(stream) as file:
            check_parquet(file.metadata.num_rows, file.metadata.num_columns)
            frame = file.read().to_pandas()
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError, KeyError, TypeError) as error:
        raise InputError(
            f"It is damaged or no Parquet file ({str(error)[:100]}). Copy or export it again."
        ) from error
    recording = from_frame(frame, options.sfreq, time=options.time, units=options.units, keep=options.named)
    return without_codes(recording, options.missing)


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    arrow = require("pyarrow", "parquet")
    frame = frame.set_axis(unique(frame.columns), axis=1)
    for label in frame.columns[frame.dtypes == np.dtype(object)]:
        try:
            arrow.array(frame[label], from_pandas=True)
        except arrow.ArrowException:  # A Parquet column has one type, and this has several.
            frame[label] = frame[label].astype("string")
    frame.to_parquet(path, engine="pyarrow", index=False)
