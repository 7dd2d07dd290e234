"""Text tables, workbooks and Parquet, which ``io.tables`` handles."""

from pathlib import Path

from ...recording import Recording
from ..tables import check_table as check
from ..tables import read_table
from ..tables import write_table as write
from .options import Request

__all__ = ["check", "read", "write"]


def read(path: Path, request: Request) -> Recording:
    return read_table(
        path,
        sfreq=request.sfreq,
        missing=request.missing,
        time_axis=request.time_axis,
        encoding=request.encoding,
        time=request.time,
        units=request.units,
        keep=request.named,
        variable=request.variable,
    )
