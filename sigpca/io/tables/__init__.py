"""Tables in text files, Excel workbooks and Parquet files, to and from a Recording.

Reading text goes: ``decoding`` → ``layout`` and ``header`` → ``parsing`` and ``body`` → ``roles``, ``clock``
and ``codes`` → ``reader``. DataFrames share the part from ``roles`` on.
"""

from .files import check_table, read_table, write_columns, write_table

__all__ = ["check_table", "read_table", "write_columns", "write_table"]
