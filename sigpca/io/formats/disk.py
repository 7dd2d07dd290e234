"""Samples that stay on disk, and the limits on those that cannot."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.threads import quiet
from ...recording import Source
from ...recording import source as sources

logger = logging.getLogger(__name__)

#: The most bytes of samples in a format that is read or written whole. MAT 5 ends here too.
WHOLE_BYTES = 2**31
#: The note on a file of a format that is made to outlast a crash of the recorder.
UNCLOSED = "The recording was never closed, or the file is cut short. It is read as far as it goes."


def read_head(path: Path) -> bytes:
    """Return a file's first bytes, or say why it has none."""
    try:
        if path.is_dir() and path.suffix.lower() == ".mff":
            return b""
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file in it.")
        with path.open("rb") as stream:
            head = stream.read(256)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    if not head:
        raise InputError(f"{path} is empty. Copy or export it again.")
    return head


def is_small(source: Source) -> bool:
    """Say whether these samples should be held in memory."""
    return source.shape[0] * source.shape[1] <= sources.IN_MEMORY_VALUES


def check_whole(path: Path, size: int, subject: str = "This format") -> None:
    """Refuse to load more than ``WHOLE_BYTES`` from a file that cannot be read in blocks."""
    if size > WHOLE_BYTES:
        raise InputError(
            f"{path.name} holds, or claims to hold, {size / 1e9:,.1f} GB of samples. {subject} is read "
            f"whole, up to {WHOLE_BYTES / 1e9:.1f} GB. Save the data as NPY, HDF5, EDF or raw FIF."
        )


def check_length(path: Path, promised: int) -> None:
    """Refuse a file that ends before the byte that its header promises."""
    size = path.stat().st_size
    if size < promised:
        raise InputError(
            f"{path.name} is cut short or damaged: its header promises {promised:,} bytes, but the file "
            f"is truncated at {size:,}. Copy or export it again."
        )


@contextmanager
def blaming(path: Path, name: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one message."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path.name} needs more memory than there is, or its header is damaged.") from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {path.name} as {name} ({cause}). The file is damaged or cut short, or its "
            "extension is wrong."
        ) from error


@contextmanager
def parsing(path: Path, name: str) -> Iterator[None]:
    """Blame the file for a library's errors, and log its warnings."""
    with quiet() as caught, blaming(path, name):
        yield
    for warning in caught:
        logger.info("%s: %s", path.name, warning.message)


@contextmanager
def logged_errors(name: str) -> Iterator[list[str]]:
    """Keep a library's log off the screen, and collect the errors in it."""
    errors: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return False

    logging.getLogger(name).addFilter(collect)
    try:
        yield errors
    finally:
        logging.getLogger(name).removeFilter(collect)


class Local:
    """What a source keeps between reads, such as an open file. A forked or pickled copy starts afresh."""

    def __init__(self) -> None:
        self.by_process: dict[int, tuple[threading.Lock, dict[str, Any]]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Local, ()

    @contextmanager
    def state(self) -> Iterator[dict[str, Any]]:
        """Yield this process's state, to one thread at a time."""
        lock, state = self.by_process.setdefault(os.getpid(), (threading.Lock(), {}))
        with lock:
            yield state


class Stamp:
    """The size and time of files that are read again and again, to notice when they change."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.marks = {path: self._mark(path) for path in map(Path.resolve, paths)}

    @staticmethod
    def _mark(path: Path) -> tuple[int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def check(self) -> None:
        for path, mark in self.marks.items():
            if self._mark(path) != mark:
                raise InputError(f"{path} has changed or gone since it was opened. Read it again.")


class BinarySource(Source):
    """A plain array in a file, stored row by row ("C") or channel by channel ("F")."""

    def __init__(
        self, path: Path, offset: int, shape: tuple[int, int], dtype: np.dtype, by_rows: bool
    ) -> None:
        self.path, self.offset, self.stored = path.resolve(), offset, dtype
        self.shape, self.dtype, self.order = shape, dtype.newbyteorder("="), "C" if by_rows else "F"
        self.stamp = Stamp([path])

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        rows, width = self.shape
        out = np.empty((stop - start, width), self.stored, order=self.order)
        runs = [(start * width, out.reshape(-1))] if self.order == "C" else None
        with self.path.open("rb") as file:
            for position, run in runs or [(i * rows + start, out[:, i]) for i in range(width)]:
                file.seek(self.offset + position * self.stored.itemsize)
                file.readinto(run.view(np.uint8).data)
        self.stamp.check()
        return out.astype(self.dtype, copy=False)

    def load(self) -> np.ndarray:
        self.stamp.check()
        values = np.fromfile(self.path, self.stored, self.shape[0] * self.shape[1], offset=self.offset)
        return values.reshape(self.shape, order=self.order).astype(self.dtype, copy=False)
