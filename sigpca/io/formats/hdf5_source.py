"""HDF5 datasets as a source. A compressed chunk is unpacked once in a pass, whatever its shape."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from ...base.errors import InputError
from ...base.threads import MOST_THREADS
from ...recording import Source
from ...recording import source as sources
from .disk import Local, Stamp, check_whole


class DatasetSource(Source):
    """One dataset, or vectors side by side. The file is opened anew for each read, so nothing stays locked.

    HDF5 unpacks whole chunks. So the rows that a row of chunks covers, a band, are kept for the reads that
    follow. Bands too large for that, as with a chunk for each channel, are unpacked to a temporary file.
    """

    def __init__(self, path: Path, datasets: Sequence[h5py.Dataset], axes: Sequence[int]) -> None:
        self.path, self.stamp, self.local = path.resolve(), Stamp([path]), Local()
        self.axes = [(dataset.name, axis) for dataset, axis in zip(datasets, axes, strict=True)]
        rows = datasets[0].shape[axes[0]]
        self.shape = (rows, sum(dataset.size for dataset in datasets) // rows)
        self.dtype = np.result_type(*(dataset.dtype.newbyteorder("=") for dataset in datasets))
        self.order = "F" if axes[0] or len(datasets) > 1 else "C"
        self.band_rows = 1
        for dataset, axis in zip(datasets, axes, strict=True):
            if dataset.id.get_create_plist().get_nfilters():
                check_whole(path, math.prod(dataset.chunks) * dataset.dtype.itemsize, "Each chunk")
                self.band_rows = max(self.band_rows, min(dataset.chunks[axis], rows))

    @contextmanager
    def _datasets(self) -> Iterator[list[tuple[h5py.Dataset, int]]]:
        try:
            with h5py.File(self.path, "r") as file:
                yield [(file[name], axis) for name, axis in self.axes]
        except OSError as error:
            raise InputError(f"Cannot read the samples of {self.path.name}: {error}.") from error

    def _fetch(self, start: int, stop: int) -> np.ndarray:
        with self._datasets() as datasets:
            blocks = [_rows(dataset, axis, start, stop) for dataset, axis in datasets]
        block = blocks[0] if len(blocks) == 1 else np.concatenate([block.T for block in blocks]).T
        return block.astype(self.dtype, copy=False)

    def load(self) -> np.ndarray:
        self.stamp.check()
        return self._fetch(0, self.shape[0])

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        if stop <= start:
            return np.empty((0, self.shape[1]), self.dtype)
        if self.band_rows == 1:
            return self._fetch(start, stop)
        room = max(sources.IN_MEMORY_VALUES, sources.BLOCK_VALUES) // (self.band_rows * self.shape[1])
        with self.local.state() as state:
            if room < 2 and self.shape[0] * self.shape[1] > sources.IN_MEMORY_VALUES:
                if "file" not in state:
                    state["file"] = self._unpack()
                return np.array(
                    np.memmap(state["file"], self.dtype, "r", shape=self.shape, order="F")[start:stop]
                )
            # Each thread works up to two blocks ahead.
            return self._from_bands(
                start, stop, state.setdefault("bands", {}), min(room + 1, 4 * MOST_THREADS)
            )

    def _from_bands(self, start: int, stop: int, bands: dict[int, np.ndarray], most: int) -> np.ndarray:
        """Read the whole bands in one go, and keep those at the ends, which other reads share."""
        pieces, height = [], self.band_rows
        while start < stop:
            first = start - start % height
            if start == first and stop - start >= height:
                pieces.append(self._fetch(start, stop - stop % height))
            else:
                if first not in bands:
                    if len(bands) >= most:
                        del bands[next(iter(bands))]
                    bands[first] = self._fetch(first, min(first + height, self.shape[0]))
                pieces.append(bands[first][start - first : stop - first])
            start += len(pieces[-1])
        # Always a copy, so that no block keeps a band in memory.
        return np.concatenate(pieces)

    def _unpack(self) -> IO[bytes]:
        """Copy the samples to a file without a name, channel after channel, one chunk at a time."""
        rows, width = self.shape
        if (size := rows * width * self.dtype.itemsize) > shutil.disk_usage(tempfile.gettempdir()).free:
            raise InputError(
                f"The chunks of {self.path.name} are so long that it must be unpacked, and "
                f"{tempfile.gettempdir()} has no room for {size / 1e9:,.1f} GB. "
                "Set TMPDIR to a folder that has."
            )
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        with self._datasets() as datasets:
            first = 0
            for dataset, axis in datasets:
                columns = np.arange(dataset.size // rows).reshape(np.delete(dataset.shape, axis)) + first
                for chunk in dataset.iter_chunks() if dataset.chunks else [(slice(0, rows),) * dataset.ndim]:
                    runs = np.moveaxis(dataset[chunk], axis, -1).astype(self.dtype, order="C")
                    places = np.ravel(columns[chunk[:axis] + chunk[axis + 1 :]])
                    for column, run in zip(places.tolist(), runs.reshape(len(places), -1), strict=True):
                        file.seek((column * rows + chunk[axis].start) * self.dtype.itemsize)
                        file.write(run.data)
                first += columns.size
            file.flush()
        return file


def _rows(dataset: h5py.Dataset, axis: int, start: int, stop: int) -> np.ndarray:
    block = dataset[(slice(None),) * axis + (slice(start, stop),)]
    return np.moveaxis(block, axis, 0).reshape(stop - start, -1)
