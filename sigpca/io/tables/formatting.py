"""Numbers and text as the cells of a text table."""

import re
from collections.abc import Sequence

import numpy as np
import orjson
import pandas as pd

from .cells import is_number
from .headings import as_text
from .origin import Style
from .rows import SPACES, join_cells, quote

# Values turned into text at a time: about 5 MB of it.
STEP_VALUES = 2**18
_SPECIAL = re.compile(r'["\r\n\t;=@#%]|[+-][^\d.]|[+-][\d.]+[^\d.,:\0]')


def choose_style(suffix: str, own: Style | None) -> Style:
    """Keep the table's own style as far as the file's extension allows."""
    style = own or Style("\t" if suffix in (".tsv", ".txt", ".dat") else ",")
    if own is None or suffix == own.suffix:
        return style
    if suffix == ".tsv":
        return style._replace(separator="\t")
    if suffix == ".csv" and style.separator != ";":
        return style._replace(separator=",", decimal=".")
    return style


def format_numbers(block: np.ndarray, style: Style, gaps: str | np.ndarray, trim: bool = False) -> list[str]:
    """Return each row as text, with the fewest digits that read back exactly.

    ``gaps`` is the text for NaN, or an array of it shaped like the block. ``trim`` writes 12.0 as 12.
    """
    native = np.dtype(
        block.dtype.name if block.dtype.kind in "iu" or block.dtype.name == "float32" else float
    )
    block = np.ascontiguousarray(block, native)
    # JSON has numbers as tables do, and orjson formats an array many times faster than pandas.
    content = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)
    if trim:
        content = content.replace(b".0,", b",").replace(b".0]", b"]")
    separator, decimal = style.separator, style.decimal
    if separator == decimal:
        content = re.sub(rb"[^][,]+", rb'"\g<0>"', content)
    if (separator, decimal) != (",", "."):
        content = content.translate(bytes.maketrans(b",.", (separator + decimal).encode()))
    rows = content[2:-2].decode().split(f"]{separator}[")
    if block.dtype.kind == "f" and not (finite := np.isfinite(block)).all():
        odd = block[~finite]
        words = np.where(
            np.isnan(odd), gaps if isinstance(gaps, str) else gaps[~finite], np.where(odd > 0, "inf", "-inf")
        )
        fills = iter(words.tolist())
        for row in np.flatnonzero(~finite.all(axis=1)).tolist():
            first, *rest = rows[row].split('"null"' if separator == decimal else "null")
            rows[row] = first + "".join([next(fills) + part for part in rest])
    return rows


def format_text(cells: Sequence[str], separator: str, quoted: bool = False) -> Sequence[str]:
    """Return cells that read back as they are and that no spreadsheet runs."""
    joined = "\0".join(cells)
    if quoted or separator == SPACES or separator in joined or _SPECIAL.search(joined):
        safe = {cell: quote(as_text(cell), separator, quoted) for cell in set(cells)}
        return [safe[cell] for cell in cells]
    return cells


def format_values(values: pd.Series, style: Style) -> Sequence[str]:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiu":
        return format_numbers(values.to_numpy()[:, None], style, "")
    if values.dtype.kind == "m":
        return format_values(values.dt.total_seconds(), style)
    values = values.map(str, na_action="ignore") if values.dtype == object else values
    return format_text(values.astype(str).where(values.notna(), "").tolist(), style.separator)


def format_labels(labels: Sequence[str], separator: str) -> str:
    # Quotes tell a header of numbers from a row of data.
    return join_cells(map(as_text, labels), separator, any(map(is_number, labels)))


def format_remark(line: str) -> str:
    """Return a title or comment with an apostrophe before each part that a spreadsheet would run."""
    return "".join(part if part == "\t" else as_text(part) for part in re.split(r'([,;\t"])', line))
