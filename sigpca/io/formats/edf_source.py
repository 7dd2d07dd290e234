"""The samples of an EDF or BDF file, block by block.

MNE's reader gives the same numbers, but in blocks it is slower, and wrong at the blocks' edges for
channels with a lower rate than the rest.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...recording import Source
from .disk import Stamp
from .edf_header import EVENT_BITS, Header

# Calibrating this many values at a time keeps its three passes inside the processor's cache.
_CACHED_VALUES = 2**16
# Stored samples on each side of an interpolated one, and the taper over them: the error is under 0.1% up
# to 0.4 of the channel's own rate.
_REACH, _KAISER_BETA = 12, 7.0


class Channel(NamedTuple):
    """How to read one of the file's signals."""

    signal: int
    #: What its physical values are multiplied by.
    gain: float
    #: Whether its values are repeated, and not interpolated, where its rate is lower.
    held: bool
    #: Whether to give what MNE gives for a trigger: whole numbers of 17 bits, which in BDF are not scaled.
    masked: bool = False


class Records:
    """A file's data records. The file is opened for each read, so threads and forks may share it."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self.header, self.stamp = path.resolve(), header, Stamp([path])
        self.kept: np.ndarray | None = None

    def keep(self) -> None:
        """Hold all records in memory, so that the file is not needed again."""
        self.kept = self.read(0, self.header.records)

    def read(self, first: int, last: int) -> np.ndarray:
        """Return these records' digital values, record × sample."""
        if self.kept is not None:
            return self.kept[first:last]
        header = self.header
        # A spare byte in front lets each 24-bit sample be read as the top of a 32-bit one.
        spare = header.sample_bytes - 2
        buffer = np.empty(spare + (last - first) * header.record_bytes, np.uint8)
        self.stamp.check()
        with self.path.open("rb") as file:
            file.seek(header.size + first * header.record_bytes)
            file.readinto(buffer[spare:].data)
        self.stamp.check()
        values = np.ndarray(len(buffer) // 3, "<i4", buffer, strides=3) >> 8 if spare else buffer.view("<i2")
        return values.reshape(last - first, header.record_bytes // header.sample_bytes)


class EdfSource(Source):
    """These channels and these of the file's rows, with ``per_record`` rows to each record."""

    order = "F"
    dtype = np.dtype(np.float64)

    def __init__(self, records: Records, channels: Sequence[Channel], rows: range, per_record: int) -> None:
        self.records, self.header = records, records.header
        self.channels, self.rows, self.per_record = channels, rows, per_record
        self.shape = (len(rows), len(channels))
        signals = [self.header.signals[channel.signal] for channel in channels]
        self.places = [self.header.places[channel.signal] for channel in channels]
        self.masked = [column for column, channel in enumerate(channels) if channel.masked]
        self.calibration = np.array(
            [(s.step, s.offset, c.gain) for s, c in zip(signals, channels, strict=True)]
        )
        if self.header.sample_bytes == 3:
            self.calibration[self.masked] = 1, 0, 1
        self.other_rate = [column for column, signal in enumerate(signals) if signal.samples != per_record]
        interpolated = [signals[column] for column in self.other_rate if not channels[column].held]
        #: The records that interpolation needs on each side.
        self.margin = max((-(-_REACH // signal.samples) for signal in interpolated), default=0)

    def select(self, columns: Sequence[int]) -> "EdfSource":
        """Return a source of only these columns."""
        channels = [self.channels[column] for column in columns]
        return EdfSource(self.records, channels, self.rows, self.per_record)

    def read(self, start: int, stop: int) -> np.ndarray:
        start, stop = start + self.rows.start, stop + self.rows.start
        first, last = start // self.per_record, -(-stop // self.per_record)
        first, last = max(first - self.margin, 0), min(last + self.margin, self.header.records)
        records = self.records.read(first, last)
        out = np.empty((self.shape[1], last - first, self.per_record))
        rows = out.reshape(self.shape[1], (last - first) * self.per_record)
        group = max(_CACHED_VALUES // max(rows.shape[1], 1), 1)
        for low in range(0, self.shape[1], group):
            for channel, place in enumerate(self.places[low : low + group], low):
                if place.stop - place.start == self.per_record:
                    out[channel] = records[:, place]
                else:
                    rows[channel] = self._resampled(records[:, place], self.channels[channel].held)
            step, offset, gain = self.calibration[low : low + group].T[:, :, None]
            values = rows[low : low + group]
            values *= step
            values += offset
            values *= gain
        for channel in self.masked:
            rows[channel] = rows[channel].astype(int) & EVENT_BITS
        skip = start - first * self.per_record
        return rows[:, skip : skip + stop - start].T

    def _resampled(self, records: np.ndarray, held: bool) -> np.ndarray:
        """Bring a channel to the common rate with a short filter, so that blocks join without a seam."""
        values, rows = records.ravel().astype(float), len(records) * self.per_record
        if held or not rows:
            return values[np.arange(rows) * records.shape[1] // self.per_record]
        from scipy.signal import resample_poly

        up, down = Fraction(self.per_record, records.shape[1]).as_integer_ratio()
        return resample_poly(values, up, down, window=_interpolator(up), padtype="edge")


@cache
def _interpolator(up: int) -> np.ndarray:
    """Return a windowed sinc that keeps the stored samples, and a constant, as they are."""
    offsets = np.arange(-_REACH * up, _REACH * up + 1)
    taps = np.sinc(offsets / up) * np.kaiser(len(offsets), _KAISER_BETA)
    return taps / np.bincount(offsets % up, taps)[offsets % up] / up
