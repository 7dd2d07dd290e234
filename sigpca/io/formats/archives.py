"""Recordings other than tables in gzip, bzip2, xz and zip files. They are unpacked to a temporary folder."""

import os
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO

from ...base.errors import InputError, listing
from . import catalogue
from .disk import blaming

#: An archive may unpack to this many bytes, plus ``MOST_RATIO`` times its size. Signals pack to a half or a
#: tenth, and runs of one value to a thousandth.
FREE_BYTES = 2**28
MOST_RATIO = 100
_PIECE_BYTES = 2**20


class Folder:
    """A temporary folder that lasts as long as anything that it is given to."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="sigpca-"))
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())

    def keep_for(self, user: object) -> None:
        weakref.finalize(user, id, self)


def _remove(path: Path, maker: int) -> None:
    # A forked child must leave it to its parent.
    if os.getpid() == maker:
        shutil.rmtree(path, ignore_errors=True)


def inner_name(path: Path) -> PurePosixPath | None:
    """Return the name of the recording in an archive, or None for a table or for what is no archive."""
    suffix = catalogue.suffix(path)
    if suffix in catalogue.COMPRESSORS:
        names = [PurePosixPath(f"{path.stem}.xdf" if suffix == ".xdfz" else path.stem)]
    elif suffix == ".zip" and zipfile.is_zipfile(path):
        with blaming(path, "zip"), zipfile.ZipFile(path) as archive:
            names = list(_members(archive))
    else:
        return None
    found = [name for name in names if catalogue.is_own_format(Path(name))]
    if len(found) > 1:
        raise InputError(f"{path.name} holds several recordings: {listing(found)}. Unpack it, and read one.")
    return found[0] if found else None


def _members(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    files = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist() if not m.is_dir()}
    # macOS adds a hidden twin of each file.
    return {name: member for name, member in files.items() if name.name[:1] not in ("", ".")}


def unpack(path: Path, name: PurePosixPath, folder: Path) -> Path:
    """Unpack a recording, with the files that lie beside it, and return its path."""
    suffix = catalogue.suffix(path)
    with blaming(path, suffix[1:]), path.open("rb") as packed:
        if suffix != ".zip":
            with import_module(catalogue.COMPRESSORS[suffix]).open(packed) as stream:
                _copy(path, stream, folder / name.name, packed.tell)
            return folder / name.name
        with zipfile.ZipFile(packed) as archive:
            beside = {other.name: m for other, m in _members(archive).items() if other.parent == name.parent}
            size = path.stat().st_size
            _check_size(path, size, sum(member.file_size for member in beside.values()))
            for own, member in beside.items():
                if member.flag_bits & 1:
                    raise InputError(f"{path.name} is locked with a password. Unpack it first.")
                with archive.open(member) as stream:
                    _copy(path, stream, folder / Path(own).name, lambda: size)
    return folder / name.name


def _check_size(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > FREE_BYTES + MOST_RATIO * packed:
        raise InputError(
            f"{path.name} unpacks to over {FREE_BYTES / 1e6:.0f} MB plus {MOST_RATIO} times its size, "
            "which is the limit. If you trust it, unpack it yourself."
        )


def _copy(path: Path, stream: IO[bytes], target: Path, packed_so_far: Callable[[], int]) -> None:
    with target.open("wb") as file:
        while piece := stream.read(_PIECE_BYTES):
            _check_size(path, packed_so_far(), file.tell() + len(piece))
            try:
                file.write(piece)
            except OSError as error:
                raise InputError(
                    f"Cannot unpack {path.name} to {target.parent.parent}: {error.strerror}. "
                    "Set TMPDIR to a folder that has room."
                ) from error
