"""Turn a recording into the digital values of EDF or BDF, computing its samples only once."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from ...base.errors import InputError, listing
from ...core.spread import robust_spread
from ...recording import Recording
from ...recording.source import floating
from ...recording.subsample import SMALL, subsample_rows
from .edf import EdfOrigin
from .edf_header import Signal
from .edf_ranges import OTHER_FORMATS, Column, Extent, choose, plain_dimension
from .si import in_volts
from .timeline import EegOrigin

# A value this near a level, in steps, is on it: far above rounding error, and far below chance.
_ON_LEVEL = 1e-4
# The rounding errors that a chain of matrix products leaves, in units of the last place.
_ROUNDINGS = 100
# Enough rows for a median to within a few per cent.
_SPREAD_ROWS = 1000


def _columns(recording: Recording) -> list[Column]:
    origin, columns = recording.origin, []
    for name, kind, unit in zip(recording.channels, recording.kinds, recording.units, strict=True):
        first = origin.signals.get(name) if isinstance(origin, EegOrigin) else None
        if first and unit != first.meaning[1] and not (first.is_voltage and in_volts(unit)):
            first = first._replace(dimension=plain_dimension(unit))
        columns.append(Column(name, kind, unit, name in recording.bads, name in recording.unused, first))
    return columns


class _Tally:
    """Gathers each channel's ``Extent``, block by block."""

    def __init__(self, recording: Recording, columns: list[Column]) -> None:
        rows, width = recording.shape
        self.columns, self.precision = columns, float(np.finfo(floating(recording.source.dtype)).eps)
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)
        self.whole = np.ones(width, bool)
        self.on_levels = np.array([column.first is not None for column in columns])
        self.gains, self.shifts = np.array(
            [_to_digital(c, c.first) if c.first else (1, 0) for c in columns]
        ).T
        # ``excerpts`` would compute a lazy result twice. Random rows never keep step with a cycle.
        count = min(subsample_rows(width, SMALL), _SPREAD_ROWS, rows)
        self.sampled = np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
        self.sample: list[np.ndarray] = []

    def add(self, start: int, block: np.ndarray) -> np.ndarray:
        """Take in a block, and return its least values."""
        floor, ceiling = block.min(axis=0).astype(float), block.max(axis=0).astype(float)
        if not (finite := np.isfinite(floor) & np.isfinite(ceiling)).all():
            names = listing(self.columns[column].name for column in np.flatnonzero(~finite))
            raise InputError(
                f"EDF and BDF cannot hold gaps (NaN) or inf, and there are some in {names}. {OTHER_FORMATS}"
            )
        self.low, self.high = np.minimum(self.low, floor), np.maximum(self.high, ceiling)
        first, last = np.searchsorted(self.sampled, [start, start + len(block)])
        self.sample.append(block[self.sampled[first:last] - start])
        # The extremes first: they rule out most channels at no cost.
        for values in (np.array([floor, ceiling]), block):
            for column in np.flatnonzero(self.whole):
                self.whole[column] = (np.rint(values[:, column]) == values[:, column]).all()
            for column in np.flatnonzero(self.on_levels):
                steps = values[:, column] * self.gains[column] + self.shifts[column]
                self.on_levels[column] = np.abs(steps - np.rint(steps)).max() <= _ON_LEVEL
        return floor

    def extents(self) -> list[Extent]:
        sample = np.concatenate(self.sample).astype(float)
        # A channel that mostly rests at one value is judged by the rest of its samples.
        sample[sample == np.median(sample, axis=0)] = np.nan
        spreads = robust_spread(sample, center=True)
        # Methods mix the channels of one kind, so the largest of them sets the rounding error of all.
        sizes = np.maximum(-self.low, self.high)
        largest: dict[tuple[str, str], float] = {}
        for column, size in zip(self.columns, sizes, strict=True):
            largest[column.kind, column.unit] = max(largest.get((column.kind, column.unit), 0.0), size)
        mixed = np.array([largest[column.kind, column.unit] for column in self.columns])
        rounding = np.maximum(_ROUNDINGS * np.finfo(float).eps * mixed, 4 * self.precision * sizes)
        fields = (self.low, self.high, spreads, rounding, self.on_levels, self.whole)
        return list(map(Extent, *(field.tolist() for field in fields)))


def _to_digital(column: Column, signal: Signal) -> tuple[float, float]:
    """Return the gain and the shift that take a channel's values to this signal's digital ones."""
    return column.factor(signal.dimension) / signal.step, -signal.offset / signal.step


class OwnRates:
    """The channels that were resampled on reading and have not changed since, as their file stores them."""

    def __init__(self, recording: Recording) -> None:
        #: For each such column of the recording, its column in ``source``.
        self.columns: dict[int, int] = {}
        origin = recording.origin
        if not isinstance(origin, EdfOrigin) or origin.source.shape[0] != recording.shape[0]:
            return
        self.source, read_as = origin.source, list(origin.signals)
        if recording.sfreq == self.source.per_record / origin.header.record_seconds:
            resampled = {read_as[column]: column for column in self.source.other_rate}
            self.columns = {
                i: resampled[name] for i, name in enumerate(recording.channels) if name in resampled
            }

    def compare(self, start: int, block: np.ndarray) -> None:
        """Let go of the channels in which this block differs from the file."""
        if not self.columns:
            return
        source = self.source.select(list(self.columns.values()))
        errors = np.abs(source.read(start, start + len(block)) - block[:, list(self.columns)]).max(axis=0)
        steps = np.abs(source.calibration[:, 0] * source.calibration[:, 2])
        same = zip(self.columns.items(), errors <= _ON_LEVEL * steps, strict=True)
        self.columns = dict(pair for pair, unchanged in same if unchanged)

    def read(self, first: int, last: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each column with its values in these records, record × sample, in the recording's unit."""
        if self.columns:
            records = self.source.records.read(first, last)
            for column, own in self.columns.items():
                step, offset, gain = self.source.calibration[own]
                yield column, (records[:, self.source.places[own]] * step + offset) * gain

    def restate(self, extents: list[Extent]) -> None:
        """Put the extents of the stored samples in place of those of the resampled ones."""
        if not self.columns:
            return
        for column in self.columns:
            extents[column] = extents[column]._replace(low=np.inf, high=-np.inf, on_levels=True, whole=True)
        step = max(self.source.block_rows // self.source.per_record, 1)
        for first in range(0, self.source.header.records, step):
            for column, values in self.read(first, min(first + step, self.source.header.records)):
                so_far = extents[column]
                extents[column] = so_far._replace(
                    low=min(so_far.low, float(values.min())),
                    high=max(so_far.high, float(values.max())),
                    whole=so_far.whole and bool((np.rint(values) == values).all()),
                )


class Quantiser:
    """Takes in a recording, by way of a scratch file, and gives out its digital values."""

    def __init__(self, recording: Recording, bdf: bool, spill: IO[bytes]) -> None:
        self.bdf, self.spill, self.own_rates = bdf, spill, OwnRates(recording)
        # Less each block's minimum, float32 has 8 bits to spare over EDF's 16, and none over BDF's 24.
        self.spilled = np.dtype(np.float64 if bdf else np.float32)
        self.floors: list[tuple[int, np.ndarray]] = []
        columns = _columns(recording)
        tally = _Tally(recording, columns)
        for start, block in recording.blocks("Computing"):
            floor = tally.add(start, block)
            self.own_rates.compare(start, block)
            with np.errstate(over="ignore", under="ignore"):
                spill.write(np.subtract(block.T, floor[:, None], np.empty(block.T.shape, self.spilled)).data)
            self.floors.append((len(block), floor))
        self.extents = tally.extents()
        self.own_rates.restate(self.extents)
        self.signals = [choose(*pair, bdf) for pair in zip(columns, self.extents, strict=True)]
        self.gains, self.shifts = np.array(list(map(_to_digital, columns, self.signals))).T

    def digital(self) -> Iterator[np.ndarray]:
        """Yield the digital values block by block, channel × time."""
        self.spill.seek(0)
        for rows, floor in self.floors:
            values = np.fromfile(self.spill, self.spilled, rows * len(floor)).reshape(len(floor), rows)
            values *= self.gains.astype(self.spilled)[:, None]
            values += (floor * self.gains + self.shifts).astype(self.spilled)[:, None]
            yield self._rounded(values)

    def stored(self, first: int, last: int) -> dict[int, np.ndarray]:
        """Return these records' digital values for each channel that keeps a rate of its own."""
        pairs = self.own_rates.read(first, last)
        return {i: self._rounded(values * self.gains[i] + self.shifts[i]) for i, values in pairs}

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        top = 2**23 - 1 if self.bdf else 2**15 - 1
        # Only a rounding error could take a value past the ends, but it would wrap.
        np.clip(values, -top - 1, top, out=values)
        return np.rint(values, out=values).astype("<i4" if self.bdf else "<i2")
