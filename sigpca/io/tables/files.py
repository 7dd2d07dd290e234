"""Read and write a table in the format that its extension names. Each format is imported on first use."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...recording import Recording

# How files that are no text begin, and what to do about each.
_SIGNATURES = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Name it .xlsx, or unpack it",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook. Save it as .xlsx or .csv",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1\x15": "a Parquet file. Name it .parquet",
}


def read_table(
    path: Path,
    *,
    sfreq: float | None = None,
    missing: Any = None,
    time_axis: int | None = None,
    encoding: str | None = None,
    time: Any = None,
    units: str | Mapping[str, str] | None = None,
) -> Recording:
    """Read a text table, an Excel workbook or a Parquet file. The options are those of ``sigpca.read``."""
    from .codes import given_codes

    if time is not None:
        raise InputError("time= (--time) cannot be used with this table. Name its time column 'time'.")
    suffix, options = path.suffix.lower(), (sfreq, given_codes(missing), time_axis)
    try:
        if suffix in (".xlsx", ".xlsm"):
            from .sheets import read_workbook

            recording = read_workbook(path, *options)
        elif suffix in (".parquet", ".pq"):
            from .parquet import read_parquet

            recording = read_parquet(path, *options)
        else:
            from .text_files import read_text

            with path.open("rb") as stream:
                opening = stream.read(16)
                if kind := next(
                    (kind for sign, kind in _SIGNATURES.items() if opening.startswith(sign)), None
                ):
                    raise InputError(f"It is {kind}.")
                recording = read_text(stream, suffix, *options, encoding=encoding)
    except InputError as error:
        raise type(error)(f"{path.name}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    return recording.replace(path=path)


def check_table(recording: Recording, path: Path) -> None:
    """Refuse a recording that this format cannot hold, without reading its samples."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from .sheets import check_workbook

        check_workbook(*recording.shape)
    elif suffix == ".parquet":
        from .parquet import check_parquet

        check_parquet(*recording.shape)
    else:
        from .layout import MOST_COLUMNS

        if recording.shape[1] >= MOST_COLUMNS:
            raise InputError(f"A table holds fewer than {MOST_COLUMNS:,} channels. Write .npy or .h5.")


def _write_lines(
    path: Path, blocks: Iterable[list[str]], encoding: str = "utf_8", newline: str = "\n"
) -> None:
    from .decoding import error_handler

    with path.open("w", encoding=encoding, errors=error_handler(encoding), newline="") as file:
        for lines in filter(None, blocks):
            file.write(newline.join(lines))
            file.write(newline)


def write_table(recording: Recording, scratch: Path) -> None:
    """Write a recording as a table. One read from a table keeps its other columns and its dialect."""
    from . import formatting, output, writer

    check_table(recording, scratch)
    suffix = scratch.suffix.lower()
    if suffix == ".xlsx":
        from .sheets import write_workbook

        return write_workbook(output.as_frame(recording), scratch)
    if suffix == ".parquet":
        from .parquet import write_parquet

        return write_parquet(output.as_frame(recording), scratch)
    origin = output.text_origin(recording)
    dialect = formatting.choose_dialect(suffix, origin.dialect if origin else None)
    blocks = writer.kept_lines(recording, origin, dialect) if origin else writer.new_lines(recording, dialect)
    if origin and recording.time_axis == 1:
        blocks = writer.turned(blocks, dialect.separator)
    _write_lines(scratch, blocks, dialect.encoding, dialect.newline)


def write_columns(path: Path, columns: Mapping[str, Any]) -> None:
    """Write equally long columns as a CSV file, or with tabs if the path ends in .tsv, .txt or .dat."""
    from .formatting import choose_dialect
    from .writer import column_lines

    dialect = choose_dialect(Path(path).suffix.lower(), None)
    _write_lines(Path(path), column_lines(columns, dialect))
