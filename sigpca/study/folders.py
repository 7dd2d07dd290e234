"""Find the recordings in folders, each once, and name their results."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..base.errors import InputError, listing
from ..io.atomic import identity
from ..io.files import result_name, without_parts
from ..io.formats import catalogue
from . import bids
from .entry import Entry
from .ledger import LEDGERS
from .table import is_study_table

# Hidden files, what macOS and Office leave behind, and a data set's own description.
_NO_DATA = re.compile(r"[.]|~\$|__MACOSX$|(?i:(readme|licen[cs]e|changes|changelog)(\.(txt|md|rst))?$)")
# MNE's names for the FIF files that hold no signal.
_NO_SIGNAL = re.compile(r".*[-_](ica|cov|trans|eve|annot|proj|fwd|inv|src|bem|sol|fiducials)\.fif(\.gz)?")
# The readers of formats that may as well hold notes, results or stimuli.
_GENERAL = ("table", "npy", "mat", "hdf5", "wav")


def is_folder(path: Path) -> bool:
    """Tell a folder of recordings from a file, and from EGI's folder that is one recording."""
    return path.is_dir() and path.suffix.lower() != ".mff"


@dataclass
class Search:
    """A walk through folders. Nothing under ``out_dir``, or among any run's results, is taken."""

    out_dir: Path
    #: The word that BIDS derivatives get in their names.
    label: str
    #: Whether files of any name are flat binary.
    flat: bool = False
    entries: list[Entry] = field(default_factory=list)
    #: Files that may be recordings and are not taken, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    #: Every file that was met, resolved. No result may replace one.
    files: set[Path] = field(default_factory=set)
    _folders: set[object] = field(default_factory=set)

    def run(self, paths: Sequence[Path]) -> list[Entry]:
        """Return the recordings of these folders and files. Several folders keep their own names."""
        for path in paths:
            if identity(path) == identity(self.out_dir):
                raise InputError(f"{path} holds the inputs. Give another folder for --out-dir.")
            if not is_folder(path):
                self.files |= {file.resolve() for file in catalogue.with_companions(path)}
                self.entries.append(Entry(path, Path(self._result_name(path))))
            elif root := bids.root_of(path):
                roots = {bids.root_of(other) for other in paths}
                place = Path(root.resolve().name if len(roots) > 1 else "")
                self._walk(path, place / path.absolute().relative_to(root.absolute()), root, place)
            else:
                self._walk(path, Path(path.resolve().name if len(paths) > 1 else ""), None, Path())
        entries = _named_apart(self._with_doubts(self._once(self.entries)))
        if not entries:
            why = listing((f"{name} ({reason})" for name, reason in self.left_out.items()), 3)
            raise InputError(
                f"There are no recordings in {listing(paths)}. "
                + (f"Left out: {why}." if why else "Files whose extension is not a format's must be named.")
            )
        return entries

    def _walk(self, folder: Path, place: Path, root: Path | None, derivative: Path) -> None:
        """Add the recordings under a folder whose results go to ``place``. ``root`` is its BIDS data set."""
        if identity(folder) in self._folders:
            return
        self._folders.add(identity(folder))
        try:
            paths = sorted(
                (path for path in folder.iterdir() if not _NO_DATA.match(path.name)), key=_in_order
            )
            folders = [path for path in paths if is_folder(path)]
        except OSError:
            # As an entry it fails, with the system's reason, and the run goes on.
            self.entries.append(Entry(folder, place / folder.name))
            return
        if root is None and bids.is_root(folder):
            root, derivative = folder, place
        files = [path for path in paths if path not in folders]
        self.files |= {Path(os.path.realpath(file)) for file in files}
        if root is None:
            self.entries += [Entry(path, place / self._result_name(path)) for path in self._recordings(files)]
        else:
            self._add_bids(files, place, root, derivative)
        for inner in folders:
            is_beside_subjects = folder == root and not inner.name.startswith("sub-")
            if is_beside_subjects or identity(inner) == identity(self.out_dir):
                continue
            if os.path.lexists(inner / LEDGERS):
                self.left_out[str(inner)] = "a folder with the results of an earlier study"
            else:
                self._walk(inner, place / inner.name, root, derivative)

    def _add_bids(self, files: list[Path], place: Path, root: Path, derivative: Path) -> None:
        for path in self._recordings(file for file in files if catalogue.is_own_format(file)):
            if bids.is_eeg(path):
                name = bids.derived_name(path, self.label)
                self.entries.append(Entry(path, place / name, root=root, derivative=derivative))
            else:
                self.left_out[str(path)] = "not named as BIDS names EEG"

    def _recordings(self, files: Iterable[Path]) -> list[Path]:
        """Return the main files among those of one folder."""
        files = [file for file in files if self._may_hold_signal(file)]
        formats = {file: catalogue.of_input(file) for file in files}
        main = [file for file in files if not _is_companion(file, formats[file])]
        named = {(file.stem, formats[file]) for file in main}
        files = main + [file for file in files if (file.stem, formats[file]) not in named]
        # Only a header says which files are its parts, so it is read where the names leave that open.
        unsure = {formats[file] for file in files if file not in main}
        unsure |= {formats[file] for file in main if formats[file].reader == "fif"}
        kept = {file for row in unsure for file in _wholes([file for file in files if formats[file] == row])}
        return sorted((file for file in files if formats[file] not in unsure or file in kept), key=_in_order)

    def _may_hold_signal(self, path: Path) -> bool:
        if path.exists() and not (path.is_file() or path.is_dir()):
            return False
        if catalogue.suffix(path) in (".zip", ".xdfz"):
            return True
        if catalogue.suffix(path) in catalogue.COMPRESSORS:
            return catalogue.by_name(Path(path.stem)) is not catalogue.OTHER_TEXT
        if _NO_SIGNAL.fullmatch(path.name) or is_study_table(path):
            return False
        return self.flat or catalogue.of_input(path) is not catalogue.OTHER_TEXT

    def _result_name(self, path: Path) -> str:
        return result_name(path, self.flat)

    def _once(self, entries: list[Entry]) -> list[Entry]:
        """Drop further names of one file. In a BIDS data set, a name is a recording whatever it links to."""
        first: dict[object, Entry] = {}
        for entry in sorted(entries, key=lambda entry: entry.path.is_symlink()):
            file = identity(entry.path) if entry.path.exists() else entry.path
            key = (file, entry.result if entry.root else None)
            if first.setdefault(key, entry).path != entry.path:
                self.left_out[str(entry.path)] = f"the same file as {first[key].path}"
        kept = set(map(id, first.values()))
        return [entry for entry in entries if id(entry) in kept]

    def _with_doubts(self, entries: list[Entry]) -> list[Entry]:
        """Mark the tables and arrays that lie among files of another sort: they may be notes."""
        readers = [catalogue.of_input(entry.path).reader for entry in entries]
        from_instruments = any(reader not in _GENERAL for reader in readers)
        suffixes = Counter(catalogue.suffix(entry.path) for entry in entries)
        marked = []
        for entry, reader in zip(entries, readers, strict=True):
            if from_instruments and reader == "wav":
                self.left_out[str(entry.path)] = "sound, among recordings of another format"
                continue
            is_rare = suffixes[catalogue.suffix(entry.path)] < max(suffixes.values())
            is_general = reader in _GENERAL and not catalogue.is_own_format(Path(entry.path.stem))
            doubtful = is_general and (from_instruments or is_rare) and not is_folder(entry.path)
            marked.append(replace(entry, doubtful=doubtful))
        return marked


def _is_companion(path: Path, row: catalogue.Format) -> bool:
    return row.has_parts and catalogue.suffix(path) not in row.suffixes


def _wholes(files: list[Path]) -> list[Path]:
    try:
        return without_parts(files)
    except Exception:
        # A header that cannot be read fails in its turn, and must not end the run here.
        return files


def _in_order(path: Path) -> list[str | int]:
    """Sort s2 before s10."""
    parts = re.split(r"([0-9]+)", path.name)
    return [*(int(part) if place % 2 else part.casefold() for place, part in enumerate(parts)), -1, path.name]


def _named_apart(entries: list[Entry]) -> list[Entry]:
    """Where x.vhdr and x.set would both give x.fif, name their results x_vhdr.fif and x_set.fif."""
    counts = Counter(entry.result for entry in entries)
    named = []
    for entry in entries:
        if counts[entry.result] > 1 and entry.path.name != entry.result.name and entry.root is None:
            name = entry.path.name.replace(".", "_") + entry.result.suffix
            entry = replace(entry, result=entry.result.with_name(name))
        named.append(entry)
    return named
