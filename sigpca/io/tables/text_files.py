"""Open a text table whichever way round it is stored."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import IO

import numpy as np

from ...base.errors import InputError
from ...recording import Recording
from ..arrays import check_array
from .cells import is_gap, is_number
from .decoding import ERRORS, Text, decode_lines
from .layout import Layout, wrong_width
from .origin import TextOrigin
from .reader import read_head, read_rows
from .rows import join_cells, split_rows

# A table with a channel to a row is turned in memory, at about 15 bytes for each byte of text.
MOST_TURNED_BYTES = 2**26


def read_text(
    stream: IO[bytes],
    suffix: str,
    sfreq: float | None,
    codes: Sequence[float] | None,
    time_axis: int | None,
    separator: str | None = None,
    encoding: str | None = None,
) -> Recording:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    text = Text(stream, encoding)
    try:
        layout, head = read_head(text, separator)
        if time_axis == 1:
            return _read_turned(text, layout, head, size, suffix, sfreq, codes)
        if time_axis is None and _is_bare(layout):
            # Only as far as shows that there are more rows than columns.
            while (rows := head.strip().count(b"\n") + 1) < layout.needed and len(head) < MOST_TURNED_BYTES:
                if not (more := text.read(len(head))):
                    check_array((rows, layout.needed), np.dtype(float), None)
                    break
                head += more
            if rows < layout.needed:
                check_array((rows * size // len(head), layout.needed), np.dtype(float), None)
        return read_rows(text, layout, head, size, suffix, sfreq, codes)
    finally:
        text.close()


def _is_bare(layout: Layout) -> bool:
    """Whether nothing says which way time runs: no header, and no text but perhaps a name for each row."""
    first = layout.sample[0].cells
    named = first[0][:1].isalpha()
    return layout.header is None and all(is_number(cell) or is_gap(cell) for cell in first[named:64])


def _read_turned(
    text: Text,
    layout: Layout,
    head: bytes,
    size: int,
    suffix: str,
    sfreq: float | None,
    codes: Sequence[float] | None,
) -> Recording:
    if size > MOST_TURNED_BYTES:
        raise InputError(
            f"A table with a channel to a row can have at most {MOST_TURNED_BYTES >> 20} MB. "
            "Save it with a sample to a row, or as NPY or HDF5."
        )
    first = layout.sample[0].cells[0]
    header = layout.header.cells if layout.header else []
    if header and not (is_number(layout.header.labels[layout.needed - 1]) or first[:1].isalpha()):  # type: ignore[union-attr]
        raise InputError(
            "Its header names the columns, so its rows are time. Leave time_axis= (--time-axis) out."
        )
    rows = []
    for row in split_rows(decode_lines(head + text.read(size)), layout.separator):
        if row.filled and not row.marker:
            if len(row.cells) < layout.needed or any(row.cells[layout.needed :]):
                raise wrong_width(layout.start + row.line, len(row.cells), layout.needed)
            rows.append(row.cells)
    columns = zip(*header, *rows, strict=False)
    lines = "".join(join_cells(column, "\t") + "\n" for column in columns).encode("utf-8", ERRORS)
    recording = read_text(io.BytesIO(lines), suffix, sfreq, codes, 0, "\t")
    origin = recording.origin
    assert isinstance(origin, TextOrigin)
    dialect = origin.dialect._replace(
        separator=layout.separator, newline=text.newline, encoding=text.encoding
    )
    return recording.replace(time_axis=1, origin=replace(origin, dialect=dialect))
