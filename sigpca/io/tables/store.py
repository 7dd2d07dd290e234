"""Where parsed rows and their text wait: in memory, or in an unnamed temporary file once they are many."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.spans import chop
from ...recording import ArraySource, Source
from ...recording import source as limits


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"A table this large is parsed into a temporary file, and writing to {tempfile.gettempdir()} "
            f"failed: {error.strerror}. Set TMPDIR to a folder with room for three times the table."
        ) from error


class Spill:
    """Bytes in a temporary file that has no name and goes when this object does."""

    def __init__(self, content: bytes = b"") -> None:
        self.size, self._lock = 0, threading.Lock()
        with _needing_room():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.append(content)

    def append(self, content: Any) -> None:
        with _needing_room():
            self.size += self._file.write(content)
            self._file.flush()

    def read(self, start: int, stop: int) -> bytes:
        # Forked processes share the file's position, so it is not used where the system forks.
        if hasattr(os, "pread"):
            pieces = chop([(start, stop)], 2**30)
            return b"".join(os.pread(self._file.fileno(), high - low, low) for low, high in pieces)
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Spill, (self.read(0, self.size),)


class TextStore:
    """Pieces of a table's text, kept so that what was not a number can be written back as it was."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._ends = [0]
        self._spill: Spill | None = None

    def append(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._ends.append(self._ends[-1] + len(piece))
        if self._ends[-1] > 4 * limits.IN_MEMORY_VALUES:
            self._spill = self._spill or Spill()
            while self._pieces:
                self._spill.append(self._pieces.pop(0))

    def __getitem__(self, index: int) -> bytes:
        return self._spill.read(*self._ends[index : index + 2]) if self._spill else self._pieces[index]


class SpilledRows(Source):
    """Rows of float64 in a temporary file."""

    def __init__(self, spill: Spill, width: int, columns: np.ndarray, codes: Sequence[float]) -> None:
        self.spill, self.width, self.columns, self.codes = spill, width, limits.as_slice(columns), codes
        self.shape, self.dtype = (spill.size // (8 * width), len(columns)), np.dtype(float)

    @property
    def block_rows(self) -> int:
        return max(limits.BLOCK_VALUES // self.width, 16)

    def read(self, start: int, stop: int) -> np.ndarray:
        content = self.spill.read(8 * self.width * start, 8 * self.width * stop)
        block = np.frombuffer(content).reshape(-1, self.width)[:, self.columns]
        return np.where(np.isin(block, self.codes), np.nan, block) if self.codes else block


class RowStore:
    """Collects rows, a stretch of each column at a time, and then serves them as a source."""

    def __init__(self, width: int, expected_rows: int = 0) -> None:
        self.width, self.rows = width, 0
        # A column of times spills at the length at which a table of eight channels does.
        self._most = limits.IN_MEMORY_VALUES // (width if width > 2 else 8)
        self._held = np.empty((min(expected_rows, self._most), width), order="F")
        self._spill: Spill | None = None

    def append(self, columns: Sequence[np.ndarray]) -> None:
        start, stop = self.rows, self.rows + len(columns[0])
        if stop > self._most and not self._spill:
            self._spill = Spill()
            for low, high in chop([(0, start)], max(limits.BLOCK_VALUES // self.width, 1)):
                self._spill.append(np.ascontiguousarray(self._held[low:high]).data)
            self._held = np.empty((0, self.width))
        if self._spill:
            self._spill.append(np.ascontiguousarray(np.array(columns).T).data)
        else:
            if stop > len(self._held):
                held, self._held = (
                    self._held,
                    np.empty((min(stop + start, self._most), self.width), order="F"),
                )
                self._held[:start] = held[:start]
            np.stack(columns, axis=1, out=self._held[start:stop])
        self.rows = stop

    def source(self, columns: np.ndarray | None = None, codes: Sequence[float] = ()) -> Source:
        """Return these columns, with NaN in place of the codes. In memory, the codes are lost for good."""
        columns = np.arange(self.width) if columns is None else columns
        if self._spill:
            return SpilledRows(self._spill, self.width, columns, codes)
        data = self._held[: self.rows, limits.as_slice(columns)]
        for code in codes:
            data[data == code] = np.nan
        return ArraySource(data)


def computed(sources: Sequence[Source], formula: Callable[..., np.ndarray]) -> Source:
    """Return the column that a formula makes of the same rows of each source."""
    rows = sources[0].shape[0]
    store = RowStore(1, rows)
    for piece in chop([(0, rows)], min(source.block_rows for source in sources)):
        store.append([formula(*(np.asarray(source.read(*piece), float) for source in sources))])
    return store.source()
