"""What a run wrote, by checksum, so that the next can tell finished work, and its own files from a user's."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..io.atomic import atomic

#: The hidden folder that holds the ledgers, within the output folder.
LEDGERS = ".sigpca"


def checksum(path: Path) -> str | None:
    """Return the SHA-256 of a file, or of the files in a folder such as EGI's. None if there is neither."""
    if path.is_dir():
        inner = [(file.name, checksum(file)) for file in sorted(path.iterdir())]
        return hashlib.sha256(json.dumps(inner).encode()).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def relative(path: Path, folder: Path) -> str:
    """Return the way from a folder to a path, which still holds when both are moved."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        # Windows has no way from one drive to another.
        return path.absolute().as_posix()


def results_in(out_dir: Path) -> list[Path]:
    """Return the results that any run has left in an output folder, by their places within it."""
    folder = out_dir / LEDGERS / "results"
    results = (file.relative_to(folder).with_suffix("") for file in sorted(folder.rglob("*.json")))
    return [result for result in results if (out_dir / result).is_file()]


class Ledger:
    """The files that were written together in an output folder, and notes on how.

    It is saved before the files are moved into place. So wherever a run is stopped, each file is either
    absent or known as the run's own.
    """

    def __init__(self, out_dir: Path, result: Path | None = None) -> None:
        """Open the ledger of one result, or without one that of the study's own files."""
        self.out_dir = out_dir
        self.path = out_dir / LEDGERS / ("study.json" if result is None else f"results/{result}.json")
        self.notes: dict[str, Any] = {}
        self.written: dict[str, str] = {}
        try:
            saved = json.loads(self.path.read_bytes())
            self.notes, self.written = dict(saved["notes"]), dict(saved["written"])
        except (OSError, ValueError, KeyError, TypeError):
            # Without a ledger that can be read, nothing is done and every file is the user's.
            pass

    @property
    def files(self) -> list[Path]:
        return [Path(os.path.normpath(self.out_dir / name)) for name in self.written]

    def owns(self, file: Path) -> bool:
        """Say whether a file is there, exactly as it was written."""
        known = self.written.get(relative(file, self.out_dir))
        return known is not None and known == checksum(file)

    def check(self, file: Path, overwrite: bool, inputs: Collection[Path]) -> None:
        """Refuse to write over an input, or without ``overwrite`` over anything but its own file."""
        if not os.path.lexists(file):
            return
        if file.is_dir():
            raise InputError(f"{file} is a folder. Move it away, or choose another name.")
        if file.parent.resolve() / file.name in inputs:
            raise InputError(f"{file} is an input, and inputs are never replaced. Choose another name.")
        if not overwrite and not self.owns(file):
            known = relative(file, self.out_dir) in self.written
            cause = "has changed since it was written" if known else "already exists"
            raise InputError(f"{file} {cause}. Move it away, or pass --overwrite to replace it.")

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder for files on their way. What a killed run left there goes first."""
        folder = self.path.with_suffix(".part")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(
        self, staged: Mapping[Path, Path], notes: dict[str, Any], overwrite: bool, inputs: Collection[Path]
    ) -> None:
        """Move each staged file to the path that is its key, and save the notes."""
        sums = {target: str(checksum(file)) for target, file in staged.items()}
        # A file that holds the same already, such as the electrodes that runs share, is left alone.
        moves = [target for target in staged if target.is_dir() or sums[target] != checksum(target)]
        for target in moves:
            self.check(target, overwrite, inputs)
            target.parent.mkdir(parents=True, exist_ok=True)
        self.notes = notes
        self.written |= {relative(target, self.out_dir): value for target, value in sums.items()}
        with atomic(self.path, overwrite=True) as scratch:
            scratch.write_text(json.dumps({"notes": notes, "written": self.written}), encoding="utf-8")
        for target in moves:
            shutil.move(staged[target], target)

    def write(self, contents: Mapping[Path, bytes], overwrite: bool, inputs: Collection[Path]) -> None:
        """Commit small files that are held in memory."""
        with self.staging() as folder:
            staged = {target: folder / str(number) for number, target in enumerate(contents)}
            for target, file in staged.items():
                file.write_bytes(contents[target])
            self.commit(staged, self.notes, overwrite, inputs)

    def discard(self, kept: Collection[Path], inputs: Collection[Path]) -> None:
        """Forget all files but these, and delete those of them that are as they were written."""
        for name, file in zip(list(self.written), self.files, strict=True):
            if file not in kept:
                inside = file.resolve().is_relative_to(self.out_dir.resolve())
                if inside and file.resolve() not in inputs and self.owns(file):
                    file.unlink()
                del self.written[name]
