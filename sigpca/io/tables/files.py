"""Read and write a table in the format that its extension names. Each format is imported on first use."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from ...base.errors import InputError, listing
from ...recording import Recording
from ..formats.options import Request

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_NO_TABLE = re.compile(r"(?i)/$|^__MACOSX|(^|/)(\.|read_?me|licen[cs]e)|\.(pdf|md|html?|xml|json|png|jpg)$")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def read_table(path: Path, request: Request) -> Recording:
    """Read a text table, a workbook or a Parquet file, packed or not."""
    from .codes import given_codes

    options = request._replace(missing=given_codes(request.missing))
    try:
        with path.open("rb") as stream:
            recording = _read(stream, path.name, path.stat().st_size, options)
    except InputError as error:
        raise type(error)(f"{path.name}: {error}") from error.__cause__
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name}: It is damaged or cut short ({error}). Copy it again.") from error
    except UnicodeError as error:
        raise InputError(f"{path.name}: It is not in this encoding ({error}). Give another.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    return recording.replace(path=path)


def _read(stream: IO[bytes], name: str, size: int, options: Request, depth: int = 0) -> Recording:
    """Choose the reader by the contents, since loggers give their text any extension, even .xls."""
    opening = stream.read(262)
    stream.seek(0)
    if opening[257:] == b"ustar" or depth > 2:
        raise InputError("It is a tar archive, or an archive within others. Unpack it first.")
    for sign, unpack in _PACKED.items():
        if opening.startswith(sign):
            with unpack(stream) as inner:  # Text packs about fourfold.
                return _read(inner, Path(name).stem, 4 * size, options, depth + 1)
    zipped = opening.startswith(b"PK\x03\x04")
    if zipped and _WORKBOOK_PARTS.isdisjoint((archive := zipfile.ZipFile(stream)).namelist()):
        member = _member(archive, options.variable)
        with archive, archive.open(member) as inner:
            return _read(inner, member.filename, member.file_size, options._replace(variable=None), depth + 1)
    stream.seek(0)
    if zipped or opening.startswith(b"\xd0\xcf\x11\xe0"):
        from .sheets import read_workbook

        return read_workbook(stream, options)
    if options.variable is not None:
        raise InputError("It holds one signal. Leave variable= (--variable) out.")
    if opening.startswith(b"PAR1\x15"):
        from .parquet import read_parquet

        return read_parquet(stream, options)
    from .reader import read_text

    return read_text(stream, size, Path(name).suffix.lower(), options)


def _member(archive: zipfile.ZipFile, wanted: str | None) -> zipfile.ZipInfo:
    names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    chosen = [name for name in names if wanted in (None, name, Path(name).name)]
    if len(chosen) != 1:
        raise InputError(f"It holds {listing(names) or 'no table'}. Name one with variable= (--variable).")
    member = archive.getinfo(chosen[0])
    if member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14):
        raise InputError("It has a password, or is packed in a way that Python cannot undo. Unpack it first.")
    return member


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
    path: Path, blocks: Iterable[list[str]], encoding: str = "utf-8", newline: str = "\n"
) -> None:
    from .decoding import error_handler

    with path.open("w", encoding=encoding, errors=error_handler(encoding), newline="") as file:
        for lines in filter(None, blocks):
            file.write(newline.join(lines))
            file.write(newline)


def write_table(recording: Recording, scratch: Path) -> None:
    """Write a recording as a table. One read from a table keeps its other columns and its style."""
    from . import formatting, output, writer

    check_table(recording, scratch)
    suffix = scratch.suffix.lower()
    if suffix == ".xlsx":
        from .sheets import write_workbook

        return write_workbook(output.as_frame(recording), scratch)
    if suffix == ".parquet":
        from .parquet import write_parquet

        return write_parquet(output.as_frame(recording), scratch)
    origin = output.text_origin(recording, suffix)
    style = formatting.choose_style(suffix, origin.style if origin else None)
    blocks = writer.kept_lines(recording, origin, style) if origin else writer.new_lines(recording, style)
    if origin and recording.time_axis == 1:
        blocks = writer.turned(blocks, style.separator)
    _write_lines(scratch, blocks, style.encoding, style.newline)


def write_columns(path: Path, columns: Mapping[str, Any]) -> None:
    """Write equally long columns as a CSV file, or with tabs if the path ends in .tsv, .txt or .dat."""
    from .formatting import choose_style
    from .writer import column_lines

    style = choose_style(Path(path).suffix.lower(), None)
    _write_lines(Path(path), column_lines(columns, style))
