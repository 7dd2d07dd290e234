"""Choose each channel's header fields: the range in which EDF's or BDF's whole numbers hold it."""

import json
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, NamedTuple

from ...base.errors import InputError
from ...recording.recording import SENSOR
from .edf_header import Signal, as_ascii, as_number
from .si import in_volts

OTHER_FORMATS = "Write .fif, .h5 or .npy instead."
# A range is written in eight characters, its sign included.
_LARGEST = 9_999_990
#: A channel left with fewer levels than 8 bits give is not being held.
FEWEST_LEVELS = 256
# The least spread of the usual samples, in steps. Rounding then adds an error of a tenth of that spread.
_FEWEST_STEPS = 3
_TRANSDUCER_LENGTH = 80


class Extent(NamedTuple):
    """What is known of a channel's values once all have been seen, in the recording's unit."""

    low: float
    high: float
    #: The robust standard deviation, and the size under which a difference is only a rounding error.
    spread: float
    rounding: float
    #: Whether all lie on the levels of the channel's first file, and whether all are whole numbers.
    on_levels: bool
    whole: bool


class Column(NamedTuple):
    """A channel to be written."""

    name: str
    kind: str
    unit: str
    bad: bool
    #: Whether fits leave it alone, so that it is still as it was read.
    carried: bool
    #: Its header in the EDF or BDF that it came from, with the unit that it has now.
    first: Signal | None

    def factor(self, dimension: str) -> float:
        """Return what takes its values to this unit."""
        given, stored = in_volts(self.unit), in_volts(dimension)
        return given / stored if given and stored and self.kind != "stim" else 1.0


def plain_dimension(unit: str) -> str:
    """Return a unit as the header's field can hold it, or nothing if it cannot."""
    text = as_ascii(unit)
    return text if len(text) <= 8 and "?" not in text else ""


def choose(column: Column, extent: Extent, bdf: bool) -> Signal:
    """Return the header of a channel: exact if any range allows, else as fine as its values allow."""
    top = 2**23 - 1 if bdf else 2**15 - 1
    signal = (
        _first_range(column, extent, top)
        or _whole_numbers(column, extent, top)
        or _full_range(column, extent, top)
    )
    first = column.first
    signal = signal._replace(
        label=column.name,
        transducer=first.transducer if first and not first.tag else "",
        prefiltering=first.prefiltering if first else "",
        samples=first.samples if first else 0,
    )
    return _tagged(signal, column, bdf)


def _first_range(column: Column, extent: Extent, top: int) -> Signal | None:
    """Return the range that the channel was read with, if that is valid here and still holds it."""
    first = column.first
    if not first or not extent.on_levels or first.physical_min == first.physical_max:
        return None
    if not -top - 1 <= first.digital_min < first.digital_max <= top:
        return None
    if first.digital_min % 1 or first.digital_max % 1 or max(len(as_number(end)) for end in first[3:5]) > 8:
        return None
    factor = column.factor(first.dimension)
    ends = [round((value * factor - first.offset) / first.step) for value in (extent.low, extent.high)]
    # Some recorders store values past the range that they state. A carried channel keeps even those.
    least, most = (-top - 1, top) if column.carried else (first.digital_min, first.digital_max)
    return first if least <= min(ends) and max(ends) <= most else None


def _whole_numbers(column: Column, extent: Extent, top: int) -> Signal | None:
    """Return a range with steps of one, for codes and counts."""
    if not extent.whole or (in_volts(column.unit) and column.kind != "stim"):
        return None
    low, high = extent.low, extent.high
    bottom = -top - 1 if -top - 1 <= low and high <= top else low
    ceiling = bottom + 2 * top + 1
    if high <= ceiling and max(len(as_number(end)) for end in (bottom, ceiling)) <= 8:
        return Signal("", "", plain_dimension(column.unit), bottom, ceiling, -top - 1, top, "", 0)
    if column.kind != "stim":
        return None
    raise InputError(
        f"The trigger codes of {column.name} run from {low:,.0f} to {high:,.0f}, which is too far for "
        + (f"BDF. {OTHER_FORMATS}" if top > 2**15 else "EDF. Write .bdf or .fif instead.")
    )


def _full_range(column: Column, extent: Extent, top: int) -> Signal:
    size = max(-extent.low, extent.high)
    dimension = plain_dimension(column.unit)
    if in_volts(column.unit) and column.kind != "stim":
        dimension = next((unit for unit in ("uV", "mV") if size * column.factor(unit) < _LARGEST), "V")
    factor = column.factor(dimension)
    low, high = extent.low * factor, extent.high * factor
    if size * factor < _LARGEST:
        bottom, ceiling = _rounded(low, ROUND_FLOOR), _rounded(high, ROUND_CEILING)
        signal = Signal("", "", dimension, bottom, ceiling + (bottom == ceiling), -top - 1, top, "", 0)
        if extent.high - extent.low <= extent.rounding:
            return signal
        if (high - low) / signal.step >= FEWEST_LEVELS:
            _check_resolved(column, extent, signal.step / factor, top)
            return signal
    raise InputError(
        f"{column.name} runs from {low:.12g} to {high:.12g}, which the eight characters that EDF and BDF "
        f"have for a range cannot describe. {OTHER_FORMATS}"
    )


def _rounded(value: float, direction: str) -> float:
    """Round one way, to as many decimals as eight characters hold."""
    # Twelve digits first, so that a rounding error does not cost the last of the eight.
    exact = Decimal(f"{value:.12g}")
    texts = (f"{exact.quantize(Decimal(10) ** -decimals, direction):f}" for decimals in range(6, -1, -1))
    return float(next(text for text in texts if len(text) <= 8)) + 0.0


def _check_resolved(column: Column, extent: Extent, step: float, top: int) -> None:
    """Refuse a channel whose usual samples would be lost between the levels that its extremes call for."""
    first = column.first
    as_fine_as_before = first and step <= 2 * abs(first.step) / column.factor(first.dimension)
    if (
        column.kind == "stim"
        or as_fine_as_before
        or not extent.rounding < extent.spread < _FEWEST_STEPS * step
    ):
        return
    bdf_would_do = top < 2**15 and extent.spread >= _FEWEST_STEPS * step / 2**8
    unit = f" {column.unit}".rstrip()
    raise InputError(
        f"{column.name} varies by about {extent.spread:.2g}{unit} but reaches from {extent.low:.3g} to "
        f"{extent.high:.3g}{unit}, so {top.bit_length() + 1} bits would flatten it. "
        + ("Write .bdf or .fif instead." if bdf_would_do else OTHER_FORMATS)
    )


def _tagged(signal: Signal, column: Column, bdf: bool) -> Signal:
    """Put in the transducer field what the label and the unit would not tell a reader."""
    kind = signal.meaning[0]
    tag: dict[str, Any] = {"kind": column.kind}
    both_voltages = in_volts(column.unit) and signal.is_voltage and column.kind != "stim"
    stated = signal._replace(transducer=json.dumps(tag, separators=(",", ":"))).meaning[1]
    if column.kind == SENSOR or (column.unit != stated and not both_voltages):
        tag["unit"] = column.unit
    if column.bad:
        tag["bad"] = True
    # Without a tag, BDF's Status is read as its bits.
    misread = bdf and column.name.lower() == "status" and (signal.step, signal.offset) != (1, 0)
    if len(tag) == 1 and kind == column.kind and not misread:
        return signal
    transducer = json.dumps(tag, separators=(",", ":"))
    if len(transducer) > _TRANSDUCER_LENGTH:
        raise InputError(f"The unit of {column.name}, {column.unit}, is too long for EDF. {OTHER_FORMATS}")
    if signal.bits:
        signal = signal._replace(physical_min=signal.digital_min, physical_max=signal.digital_max, bits=False)
    return signal._replace(transducer=transducer)
