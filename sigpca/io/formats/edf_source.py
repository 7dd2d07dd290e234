"""The samples of an EDF or BDF file, block by block.

MNE's reader gives the same numbers, but in blocks it is slower, and wrong at the blocks' edges for
channels with a lower rate than the rest.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...recording import Source
from .disk import Stamp
from .edf_header import MASK, MASKED_NAMES, Header

# Calibrating this many values at a time keeps its three passes inside the processor's cache.
_CACHED_VALUES = 2**16


class EdfSource(Source):
    """The ordinary signals, times ``gains``, with ``per_record`` rows to each record."""

    order = "F"
    dtype = np.dtype(np.float64)

    def __init__(
        self,
        path: Path,
        header: Header,
        rows: int,
        per_record: int,
        gains: Sequence[float],
        codes: Sequence[bool],
    ) -> None:
        self.path, self.header, self.stamp = path.resolve(), header, Stamp([path])
        indices = [i for i, signal in enumerate(header.signals) if not signal.is_annotations]
        signals = [header.signals[i] for i in indices]
        self.shape, self.per_record, self.codes = (rows, len(signals)), per_record, codes
        self.places = [header.place(i) for i in indices]
        self.masked = [i for i, signal in enumerate(signals) if signal.label.lower() in MASKED_NAMES]
        self.calibration = np.array(
            [(s.step, s.offset, gain) for s, gain in zip(signals, gains, strict=True)]
        )
        if header.sample_bytes == 3:
            self.calibration[self.masked] = 1, 0, 1
        self.other_rate = [i for i, signal in enumerate(signals) if signal.samples != per_record]

    def _records(self, first: int, last: int) -> np.ndarray:
        """Return these records' digital values, record × sample."""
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

    def read(self, start: int, stop: int) -> np.ndarray:
        first, last = start // self.per_record, -(-stop // self.per_record)
        # Interpolation needs the sample after the last.
        last = min(last + bool(self.other_rate), self.header.records)
        records = self._records(first, last)
        out = np.empty((self.shape[1], last - first, self.per_record))
        rows = out.reshape(self.shape[1], (last - first) * self.per_record)
        group = max(_CACHED_VALUES // max(rows.shape[1], 1), 1)
        for low in range(0, self.shape[1], group):
            for channel, place in enumerate(self.places[low : low + group], low):
                if place.stop - place.start == self.per_record:
                    out[channel] = records[:, place]
                else:
                    rows[channel] = self._resampled(records[:, place], self.codes[channel])
            step, offset, gain = self.calibration[low : low + group].T[:, :, None]
            values = rows[low : low + group]
            values *= step
            values += offset
            values *= gain
        for channel in self.masked:
            rows[channel] = rows[channel].astype(int) & MASK
        skip = start - first * self.per_record
        return rows[:, skip : skip + stop - start].T

    def _resampled(self, records: np.ndarray, codes: bool) -> np.ndarray:
        """Bring a channel to the common rate: by MNE's FFT if all of it is here, else along straight lines."""
        values, rows = records.ravel().astype(float), len(records) * self.per_record
        positions = np.arange(rows) * records.shape[1] / self.per_record
        if codes or not rows:
            return values[positions.astype(int)]
        if len(records) == self.header.records:
            from mne.filter import resample

            return resample(values, rows, len(values), npad=0)
        return np.interp(positions, np.arange(len(values)), values)
