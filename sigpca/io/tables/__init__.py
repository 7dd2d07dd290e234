"""Tables in text files, spreadsheets and Parquet files, to and from a Recording."""

from pathlib import Path
from typing import Any

import pandas as pd

from ...recording import Recording


def read_table(path: Path, *, sfreq: Any = None, missing: Any = None, time_axis: Any = None) -> Recording:
    from ..frames import from_frame

    return from_frame(pd.read_csv(path)).replace(path=path, sfreq=sfreq)


def write_table(recording: Recording, scratch: Path) -> None:
    recording.to_pandas().to_csv(scratch, index=False)


def write_columns(path: Path, columns: dict[str, Any]) -> None:
    pd.DataFrame(columns).to_csv(path, index=False)
