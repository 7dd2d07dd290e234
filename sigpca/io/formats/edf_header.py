"""The header of an EDF or BDF file: its fields, to and from bytes."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import InputError
from ..labels import kind_from_label
from .disk import check_length
from .si import in_volts

SUFFIXES = (".edf", ".bdf")
#: The channels that MNE takes for triggers, and the bits of them that it keeps.
TRIGGER_NAMES, EVENT_BITS = ("status", "trigger"), 2**17 - 1

# The bytes of the main header and of each signal's, and the widths of the fields in them.
_BLOCK = 256
_MAIN_WIDTHS = (8, 80, 80, 8, 8, 8, 44, 8, 8, 4)
_SIGNAL_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)
# Far beyond any measurement, and within single precision: a larger end of a range is damage.
_LARGEST_LIMIT = 1e30
# What exporters put in the unit's field when they have nothing to say.
_NO_UNIT = ("", "n/a", "na", "none", "unknown", "-", "?", "a.u.", "au")


class Signal(NamedTuple):
    """One channel's header fields, in the file's order."""

    label: str
    transducer: str
    dimension: str
    physical_min: float
    physical_max: float
    digital_min: float
    digital_max: float
    prefiltering: str
    #: Samples in each data record.
    samples: int
    #: Whether it is BioSemi's Status, whose digital values are bits, whatever its physical range says.
    bits: bool = False

    @property
    def step(self) -> float:
        """The physical size of one digital unit. An empty range counts as 1, as in MNE."""
        if self.bits:
            return 1.0
        return (self.physical_max - self.physical_min or 1) / (self.digital_max - self.digital_min or 1)

    @property
    def offset(self) -> float:
        """The physical value of a digital zero."""
        return 0.0 if self.bits else self.physical_min - self.digital_min * self.step

    @property
    def is_annotations(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")

    @property
    def is_voltage(self) -> bool:
        return in_volts(self.dimension) is not None

    @property
    def is_held(self) -> bool:
        """Whether it may hold codes or readings that jump, so that no value lies between two samples."""
        return self.meaning[0] in ("stim", "misc")

    @property
    def meaning(self) -> tuple[str, str, float]:
        """Its kind, the unit that it is read in, and the factor that takes its physical values there."""
        tag, volts = self.tag, in_volts(self.dimension)
        stated = "" if self.dimension.lower() in _NO_UNIT else self.dimension
        kind = tag.get("kind") or kind_from_label(self.label) or ("eeg" if volts or not stated else "misc")
        if kind == "stim":
            return kind, tag.get("unit", ""), 1.0
        unit = tag.get("unit", "V" if volts else stated)
        return kind, unit, volts / (in_volts(unit) or 1.0) if volts else 1.0

    @property
    def tag(self) -> dict[str, Any]:
        """The kind, unit and bad mark that our writer puts in the transducer field where it must."""
        return json.loads(self.transducer) if self.transducer.startswith('{"kind":') else {}


@dataclass(frozen=True)
class Header:
    patient: str
    recording: str
    date: str
    time: str
    discontinuous: bool
    sample_bytes: int
    records: int
    record_seconds: float
    signals: tuple[Signal, ...]

    @property
    def size(self) -> int:
        """The header's own bytes."""
        return _BLOCK * (len(self.signals) + 1)

    @cached_property
    def record_bytes(self) -> int:
        return self.sample_bytes * sum(signal.samples for signal in self.signals)

    @cached_property
    def places(self) -> list[slice]:
        """The samples of a record that belong to each signal."""
        ends = accumulate((signal.samples for signal in self.signals), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def channels(self) -> dict[str, int]:
        """The signals that hold samples, by name. Labels that repeat are numbered from 0, as in MNE."""
        labels = {i: signal.label for i, signal in enumerate(self.signals) if not signal.is_annotations}
        counts, names = Counter(labels.values()), {}
        for index, label in labels.items():
            name, number = label, 0
            while counts[name] > (name == label) or name in names:
                name, number = f"{label}-{number}", number + 1
            names[name] = index
        return names

    def to_bytes(self) -> bytes:
        """Return the header of a continuous EDF+ or BDF+ file."""
        version, name = ("0", "EDF+C") if self.sample_bytes == 2 else ("\xffBIOSEMI", "BDF+C")
        about = [self.patient, self.recording, self.date, self.time]
        sizes = [self.size, name, self.records, self.record_seconds, len(self.signals)]
        fields: list[tuple[Any, int]] = list(zip([*about, *sizes], _MAIN_WIDTHS[1:], strict=True))
        for place, width in enumerate(_SIGNAL_WIDTHS[:-1]):
            fields += [(signal[place], width) for signal in self.signals]
        fields += [("", _SIGNAL_WIDTHS[-1])] * len(self.signals)
        texts = (
            (as_ascii(value) if isinstance(value, str) else as_number(value)).ljust(width)[:width]
            for value, width in fields
        )
        return (version.ljust(_MAIN_WIDTHS[0]) + "".join(texts)).encode("latin-1")


def as_ascii(text: str) -> str:
    """Return the nearest text in printable ASCII, which is all that a header may hold."""
    if text.isascii() and text.isprintable():
        return text
    spelled = text.translate(str.maketrans({"µ": "u", "μ": "u", "°": "deg", "ß": "ss", "Ω": "Ohm"}))
    letters = (
        letter for letter in unicodedata.normalize("NFKD", spelled) if not unicodedata.combining(letter)
    )
    return "".join(letter if " " <= letter <= "~" else "?" for letter in letters)


def as_number(value: float) -> str:
    """Return a number exactly, in the eight characters of a field if any spelling allows."""
    plain = np.format_float_positional(float(value), trim="-")
    if len(plain) <= 8:
        return plain
    bare = re.sub(r"^(-?)0\.", r"\1.", plain)
    return min(bare, np.format_float_scientific(float(value), trim="-", exp_digits=1), key=len)


def _fields(block: bytes, widths: tuple[int, ...], count: int) -> list[list[str]]:
    """Cut a block in which each field stands ``count`` times in a row."""
    text, starts = block.decode("latin-1"), accumulate((width * count for width in widths), initial=0)
    return [
        [text[i : i + width].partition("\0")[0].strip() for i in range(start, start + width * count, width)]
        for start, width in zip(starts, widths, strict=False)
    ]


def _signal(fields: tuple[str, ...], bdf: bool) -> Signal:
    label, transducer, dimension, *limits, prefiltering, samples = fields
    low, high, digital_low, digital_high = (float(limit.replace(",", ".")) for limit in limits)
    if not dimension.isascii():
        # The field is meant to be ASCII, and a micro sign comes in Latin-1, UTF-8 and Shift JIS.
        dimension = re.sub(r"^[^ -~]+(?=V$)", "u", dimension)
    signal = Signal(
        label, transducer, dimension, low, high, digital_low, digital_high, prefiltering, int(samples)
    )
    return signal._replace(bits=True) if bdf and label.lower() == "status" and not signal.tag else signal


def read_header(path: Path) -> Header:
    """Parse the header, and refuse a file with fewer records than it states."""
    check_length(path, _BLOCK)
    with path.open("rb") as file:
        main = (field for (field,) in _fields(file.read(_BLOCK), _MAIN_WIDTHS, 1))
        version, patient, recording, date, time, _, variant, records, seconds, count = main
        check_length(path, size := _BLOCK * (int(count) + 1))
        columns = _fields(file.read(size - _BLOCK), _SIGNAL_WIDTHS[:-1], int(count))
    bdf = version.startswith("\xff")
    signals = tuple(_signal(fields, bdf) for fields in zip(*columns, strict=True))
    if all(signal.is_annotations for signal in signals):
        raise InputError(f"{path.name} holds only annotations. Open the file that has the signals.")
    if min(signal.samples for signal in signals) < 1:
        raise ValueError("a channel has no samples")
    for signal in signals:
        if not signal.is_annotations and not all(abs(limit) < _LARGEST_LIMIT for limit in signal[3:7]):
            raise ValueError(f"{signal.label} has no usable range")
    record_seconds = float(seconds.replace(",", ".")) or 1.0
    if not 0 < record_seconds < np.inf:
        raise ValueError(f"a record lasts {seconds} seconds")
    sample_bytes = 3 if bdf else 2
    record_bytes = sample_bytes * sum(signal.samples for signal in signals)
    # A recorder that was never stopped leaves the count at -1 or 0, and the file's size gives it.
    check_length(path, size + max(int(records), 1) * record_bytes)
    return Header(
        patient=patient,
        recording=recording,
        date=date,
        time=time,
        discontinuous=variant[3:5] == "+D",
        sample_bytes=sample_bytes,
        records=(path.stat().st_size - size) // record_bytes,
        record_seconds=record_seconds,
        signals=signals,
    )
