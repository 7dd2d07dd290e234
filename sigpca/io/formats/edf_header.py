"""The header of an EDF or BDF file: the fields that MNE drops, and whether the file is all there."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ...base.errors import InputError
from .disk import check_length

BLOCK = 256
#: Where the number of data records and their duration stand in the header.
RECORD_COUNT, RECORD_SECONDS = slice(236, 244), slice(244, 252)
#: Our files put this and the true number of samples in the equipment field if their last record is padded.
TRUE_LENGTH = "sigpca_samples_"
#: MNE reads channels of these names as whole numbers of 17 bits, whatever the header says.
MASKED_NAMES = ("status", "trigger")
MASK = 2**17 - 1

_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8)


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

    @property
    def step(self) -> float:
        """The physical size of one digital unit. An empty range counts as 1, as in MNE."""
        return (self.physical_max - self.physical_min or 1) / (self.digital_max - self.digital_min or 1)

    @property
    def offset(self) -> float:
        """The physical value of a digital zero."""
        return self.physical_min - self.digital_min * self.step

    @property
    def is_annotations(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")

    @property
    def is_masked(self) -> bool:
        return self.label.lower() in MASKED_NAMES

    @property
    def tag(self) -> dict[str, Any]:
        """The kind, unit and bad mark that our writer puts in the transducer field where it must."""
        return json.loads(self.transducer) if self.transducer.startswith('{"kind":') else {}


@dataclass(frozen=True)
class Header:
    patient: str
    recording: str
    date: str
    discontinuous: bool
    #: Bytes in the header, and in one sample.
    size: int
    sample_bytes: int
    records: int
    record_seconds: float
    signals: tuple[Signal, ...]

    @cached_property
    def record_bytes(self) -> int:
        return self.sample_bytes * sum(signal.samples for signal in self.signals)

    @cached_property
    def places(self) -> list[slice]:
        """The samples of a record that belong to each signal."""
        ends = accumulate((signal.samples for signal in self.signals), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]


def _text(field: bytes) -> str:
    return field.decode("latin-1").partition("\0")[0].strip()


def _signal(fields: tuple[str, ...]) -> Signal:
    label, transducer, dimension, *limits, prefiltering, samples = fields
    low, high, digital_low, digital_high = (float(limit.replace(",", ".")) for limit in limits)
    # The field is meant to be ASCII, and a micro sign comes in Latin-1, UTF-8 and Shift JIS.
    dimension = re.sub(r"^[^ -~]+(?=V$)", "u", dimension)
    return Signal(
        label, transducer, dimension, low, high, digital_low, digital_high, prefiltering, int(samples)
    )


def read_header(path: Path) -> Header:
    """Parse the header, and refuse a file with fewer records than it states."""
    with path.open("rb") as file:
        main = file.read(BLOCK)
        count = int(_text(main[252:]))
        check_length(path, size := BLOCK * (count + 1))
        columns = [[_text(file.read(width)) for _ in range(count)] for width in _WIDTHS]
    signals = tuple(map(_signal, zip(*columns, strict=True)))
    if all(signal.is_annotations for signal in signals):
        raise InputError(f"{path.name} holds only annotations. Open the file that has the signals.")
    if min(signal.samples for signal in signals) < 1:
        raise ValueError("a channel has no samples")
    sample_bytes = 3 if main[0] == 255 else 2
    record_bytes = sample_bytes * sum(signal.samples for signal in signals)
    # A recorder that was never stopped leaves the count at -1 or 0, and the file's size gives it.
    check_length(path, size + max(int(_text(main[RECORD_COUNT])), 1) * record_bytes)
    return Header(
        patient=_text(main[8:88]),
        recording=_text(main[88:168]),
        date=_text(main[168:176]),
        discontinuous=main[195:197] == b"+D",
        size=size,
        sample_bytes=sample_bytes,
        records=(path.stat().st_size - size) // record_bytes,
        record_seconds=float(_text(main[RECORD_SECONDS])) or 1.0,
        signals=signals,
    )
