"""Fit each channel into the whole numbers of EDF or BDF, computing the samples only once."""

import json
from collections.abc import Iterator
from typing import IO, Any

import edfio
import numpy as np

from ...base.errors import InputError, listing
from ...recording import Recording
from ...recording.recording import SENSOR
from .edf import EdfOrigin, implied_kind
from .edf_header import MASK, MASKED_NAMES, Signal
from .si import in_volts

# A range is written in eight characters, its sign included.
_LARGEST = 9_999_990
# A channel left with fewer levels than 8 bits give is not being held.
_FEWEST_LEVELS = 256
# A value this near a level, in steps, is on it: far above rounding error, and far below chance.
_ON_LEVEL = 1e-4
_OTHER_FORMATS = "Write .fif, .h5 or .npy instead."


class Quantiser:
    """Takes in a recording, by way of a scratch file, and gives out its digital values."""

    def __init__(self, recording: Recording, bdf: bool, spill: IO[bytes]) -> None:
        self.recording, self.bdf, self.spill = recording, bdf, spill
        self.top = 2**23 - 1 if bdf else 2**15 - 1
        # Less each block's minimum, float32 has 8 bits to spare over EDF's 16, and none over BDF's 24.
        self.spilled = np.dtype(np.float64 if bdf else np.float32)
        self.originals = recording.origin.signals if isinstance(recording.origin, EdfOrigin) else {}
        #: The levels that a channel may still be on: its first file's, or the whole numbers for triggers.
        self.levels = {i: grid for i in range(recording.shape[1]) if (grid := self._first_levels(i))}
        self.floors: list[tuple[int, np.ndarray]] = []
        low, high = self._take_in()
        self.signals = [self._signal(i, float(low[i]), float(high[i])) for i in range(len(low))]

    def _is_code(self, column: int) -> bool:
        return (
            self.recording.kinds[column] == "stim" or self.recording.channels[column].lower() in MASKED_NAMES
        )

    def _factor(self, column: int, dimension: str) -> float:
        """Return what takes the recording's values to this unit."""
        given, stored = in_volts(self.recording.units[column]), in_volts(dimension)
        return given / stored if given and stored and not self._is_code(column) else 1.0

    def _first_levels(self, column: int) -> Signal | None:
        if self._is_code(column):
            return Signal("", "", "", -self.top - 1, self.top, -self.top - 1, self.top, "", 0)
        first = self.originals.get(self.recording.channels[column])
        fits = first and -self.top - 1 <= first.digital_min < first.digital_max <= self.top
        return first if first and fits and first.physical_min != first.physical_max else None

    def _take_in(self) -> tuple[np.ndarray, np.ndarray]:
        """Spill the samples, and return each channel's least and greatest value."""
        low, high = np.full((2, self.recording.shape[1]), [[np.inf], [-np.inf]])
        for _, block in self.recording.blocks("Computing"):
            floor, ceiling = block.min(axis=0).astype(float), block.max(axis=0).astype(float)
            if not (finite := np.isfinite(floor) & np.isfinite(ceiling)).all():
                raise InputError(
                    f"EDF and BDF cannot hold gaps (NaN) or inf, and there are some in "
                    f"{listing(np.array(self.recording.channels)[~finite])}. {_OTHER_FORMATS}"
                )
            low, high = np.minimum(low, floor), np.maximum(high, ceiling)
            for column, grid in list(self.levels.items()):
                steps = (block[:, column] * self._factor(column, grid.dimension) - grid.offset) / grid.step
                if np.abs(steps - np.rint(steps)).max() > _ON_LEVEL:
                    del self.levels[column]
            with np.errstate(over="ignore", under="ignore"):
                self.spill.write(
                    np.subtract(block.T, floor[:, None], np.empty(block.T.shape, self.spilled)).data
                )
            self.floors.append((len(block), floor))
        return low, high

    def _signal(self, column: int, low: float, high: float) -> Signal:
        recording = self.recording
        name, kind, unit = recording.channels[column], recording.kinds[column], recording.units[column]
        signal = self._on_levels(column, low, high) or self._full_range(column, low, high)
        first = self.originals.get(name)
        tag: dict[str, Any] = {"kind": kind}
        if kind == SENSOR or (unit != signal.dimension and not in_volts(signal.dimension)):
            tag["unit"] = unit
        if name in recording.bads:
            tag["bad"] = True
        transducer = first.transducer if first and not first.tag else ""
        if len(tag) > 1 or kind != implied_kind(name, signal.dimension):
            transducer = json.dumps(tag, separators=(",", ":"))
        if len(transducer) > 80:
            raise InputError(f"The unit of {name}, {unit}, is too long for EDF and BDF. {_OTHER_FORMATS}")
        return signal._replace(
            label=name, transducer=transducer, prefiltering=first.prefiltering if first else ""
        )

    def _on_levels(self, column: int, low: float, high: float) -> Signal | None:
        """Return a range that holds the channel exactly, if there is one."""
        name, grid = self.recording.channels[column], self.levels.get(column)
        masked = name.lower() in MASKED_NAMES
        if masked and not (grid and low >= 0 and high <= MASK):
            raise InputError(
                f"In EDF and BDF a channel named {name} is read as whole numbers from 0 to {MASK:,}, and "
                f"this one has other values. {_OTHER_FORMATS}"
            )
        if grid is None:
            return None
        factor = self._factor(column, grid.dimension)
        ends = [round((value * factor - grid.offset) / grid.step) for value in (low, high)]
        if grid.digital_min <= min(ends) and max(ends) <= grid.digital_max:
            return grid if _as_written(grid.physical_min, grid.physical_max) == grid[3:5] else None
        if not self._is_code(column):
            return None
        if high - low > 2 * self.top + 1 or max(-low, low + 2 * self.top + 1) > _LARGEST:
            name_and_fix = f"BDF. {_OTHER_FORMATS}" if self.bdf else "EDF. Write .bdf or .fif instead."
            raise InputError(
                f"The trigger codes of {name} run from {low:,.0f} to {high:,.0f}, which is too far for "
                + name_and_fix
            )
        return grid._replace(physical_min=round(low), physical_max=round(low) + 2 * self.top + 1)

    def _full_range(self, column: int, low: float, high: float) -> Signal:
        name, unit = self.recording.channels[column], self.recording.units[column]
        size = max(-low, high)
        dimension = unit.replace("µ", "u").replace("μ", "u").replace("°", "deg").replace("²", "2")
        if in_volts(unit) and not self._is_code(column):
            dimension = next((d for d in ("uV", "mV") if size * self._factor(column, d) < _LARGEST), "V")
        elif len(dimension) > 8 or not (dimension.isascii() and dimension.isprintable()):
            dimension = ""
        factor = self._factor(column, dimension)
        low, high, flat = low * factor, high * factor, low == high
        if size * factor < _LARGEST:
            # Twice, since edfio's rounding depends on the printed form, and must not move it later.
            bottom, top = _as_written(*_as_written(low, high + flat * (abs(high) or 1)))
            if flat or (high - low) / (top - bottom) * 2 * self.top >= _FEWEST_LEVELS:
                return Signal("", "", dimension, bottom, top, -self.top - 1, self.top, "", 0)
        raise InputError(
            f"{name} runs from {low:.12g} to {high:.12g}, which the eight characters that EDF and BDF have "
            f"for a range cannot describe. {_OTHER_FORMATS}"
        )

    def digital(self) -> Iterator[np.ndarray]:
        """Yield the digital values block by block, channel × time."""
        steps, offsets = np.array([(signal.step, signal.offset) for signal in self.signals]).T
        gains = np.array([self._factor(i, signal.dimension) for i, signal in enumerate(self.signals)]) / steps
        self.spill.seek(0)
        for rows, floor in self.floors:
            values = np.fromfile(self.spill, self.spilled, rows * len(gains)).reshape(len(gains), rows)
            values *= gains.astype(self.spilled)[:, None]
            values += (floor * gains - offsets / steps).astype(self.spilled)[:, None]
            # Only a rounding error could take a value past the ends, but it would wrap.
            np.clip(values, -self.top - 1, self.top, out=values)
            yield np.rint(values, out=values).astype(np.int32 if self.bdf else np.int16)


def for_edfio(low: float, high: float) -> tuple[float, float]:
    """Move a range in by a hair. edfio rounds it outward, and would add a digit for a rounding error."""
    hairs = [0 if float(end).is_integer() else 1e-12 * abs(end) for end in (low, high)]
    return low + hairs[0], high - hairs[1]


def _as_written(low: float, high: float) -> tuple[float, float]:
    """Return the range that a file would state for this one, or the widest where it cannot be written."""
    try:
        signal = edfio.EdfSignal.from_digital(np.zeros(1, np.int16), 1, physical_range=for_edfio(low, high))
    except ValueError:
        return -_LARGEST, _LARGEST
    return signal.physical_min, signal.physical_max
