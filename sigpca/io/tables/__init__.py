"""Tables in text files, Excel workbooks and Parquet files, to and from a Recording.

Text goes: ``decoding`` → ``dialects``, or ``layout`` and ``header`` → ``parsing`` and ``body`` → a ``table``.
A DataFrame becomes a ``table`` too. Then ``times`` and ``roles`` sort its columns, ``long`` turns it if it
has a row for each reading, and ``clock`` finds the rate.
"""

from .files import check_table, read_table, write_columns, write_table

__all__ = ["check_table", "read_table", "write_columns", "write_table"]
