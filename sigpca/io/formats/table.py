"""Text tables, workbooks and Parquet, which ``io.tables`` handles."""

from ..tables import check_table as check
from ..tables import read_table as read
from ..tables import write_table as write

__all__ = ["check", "read", "write"]
