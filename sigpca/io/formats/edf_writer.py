"""Write EDF+ and BDF+ with edfio, a block of records at a time.

edfio holds a whole file in memory. So it is asked for the header and for each block of records separately,
and the records' time stamps and annotations are joined on here.
"""

import math
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from ...base.errors import InputError, listing
from ...base.progress import track
from ...recording import Annotation, Recording
from ..mne_objects import MneOrigin
from . import timeline
from .edf import EdfOrigin
from .edf_header import BLOCK, RECORD_COUNT, RECORD_SECONDS, TRUE_LENGTH, Signal
from .edf_ranges import Quantiser, for_edfio

# The limits of the header's fields.
_LABEL_LENGTH, _MOST_SIGNALS, _YEARS = 16, 9998, range(1985, 2085)
# Each record has a time stamp of its own, so shorter ones than this waste space.
_SHORTEST_RECORD = 0.05
# The standard's advice is for records of a second. Some viewers show one at a time, so stay near that.
_LONGEST_RECORD = 10
# No rate is kept less exactly than FIF's float32 would keep it.
_RATE_ERROR = 1e-7


def check(recording: Recording, path: Path) -> None:
    name = path.suffix[1:].upper()
    if not recording.sfreq:
        raise InputError(f"{name} needs a sampling rate. Read the data with sfreq= (--sfreq), or write .npy.")
    start, problem = _start(recording), ""
    if {"mag", "grad", "ref_meg"} & set(recording.kinds):
        problem = "MEG channels"
    elif unfit := [label for label in recording.channels if not _fits(label)]:
        problem = f"names that are not ASCII or have over {_LABEL_LENGTH} characters ({listing(unfit, 3)})"
    elif recording.shape[1] > _MOST_SIGNALS:
        problem = f"more than {_MOST_SIGNALS:,} channels"
    elif start and start.year not in _YEARS:
        problem = f"a start in {start.year}, outside {_YEARS[0]} to {_YEARS[-1]}"
    elif unfit := [repr(a.label) for a in recording.annotations if set(a.label) & set("\0\n\x14\x15")]:
        problem = f"annotations with line breaks or control characters ({listing(unfit, 3)})"
    elif not _record(recording.sfreq, recording.shape[0]):
        problem = f"a rate of {recording.sfreq:.10g} Hz"
    if problem:
        raise InputError(f"{name} cannot hold {problem}. Write .fif or .h5 instead.")


def _fits(label: str) -> bool:
    plain = label.isascii() and label.isprintable() and not label.endswith("DF Annotations")
    return plain and len(label) <= _LABEL_LENGTH


def _start(recording: Recording) -> datetime | None:
    start = recording.start
    return start.astimezone(UTC) if start and start.tzinfo else start


def _record(sfreq: float, rows: int) -> tuple[int, float] | None:
    """Choose the samples and seconds of a record: true to the rate, dividing the rows, near one second."""
    samples = np.arange(1, int(np.clip(_LONGEST_RECORD * sfreq, 1000, 2**20)) + 1)
    exact = samples / sfreq
    # The duration has eight characters, the point among them.
    scale = 10.0 ** np.clip(6 - np.floor(np.log10(exact)), 0, 6)
    seconds = np.maximum(np.rint(exact * scale) / scale, 1e-4)
    errors = np.where(seconds < 1e8, np.abs(samples / seconds / sfreq - 1), np.inf)
    if errors.min() > _RATE_ERROR:
        return None
    whole = (rows % samples == 0) & (seconds >= _SHORTEST_RECORD) & (seconds <= _LONGEST_RECORD)
    best = np.lexsort((np.abs(np.log(seconds)), ~whole, errors))[0]
    return int(samples[best]), float(seconds[best])


class _Encoder:
    """Has edfio turn digital values into bytes. It is told that a record lasts a second."""

    def __init__(self, bdf: bool, samples: int) -> None:
        self.file: Any = edfio.Bdf if bdf else edfio.Edf
        self.signal: Any = edfio.BdfSignal if bdf else edfio.EdfSignal
        self.dtype, self.sample_bytes = np.dtype("i4" if bdf else "i2"), 3 if bdf else 2
        self.samples = samples

    def records(self, digital: np.ndarray) -> np.ndarray:
        """Return channel × time as record × byte."""
        file = self.file([self.signal.from_digital(row, self.samples) for row in digital])
        body = np.frombuffer(file.to_bytes(), np.uint8, offset=file.bytes_in_header_record)
        return body.reshape(file.num_data_records, -1)

    def header(
        self, signals: list[Signal], marks: np.ndarray, seconds: float, patient: str, **fields: Any
    ) -> bytes:
        """Return the header of a file of one record, with the real counts and duration put in."""
        described = [
            self.signal.from_digital(
                np.full(self.samples, signal.digital_min, self.dtype),
                self.samples,
                label=signal.label,
                transducer_type=_ascii(signal.transducer),
                physical_dimension=_ascii(signal.dimension),
                physical_range=for_edfio(signal.physical_min, signal.physical_max),
                digital_range=(int(signal.digital_min), int(signal.digital_max)),
                prefiltering=_ascii(signal.prefiltering),
            )
            for signal in signals
        ]
        file = self.file(described, annotations=(), **fields)
        if patient:
            file.local_patient_identification = _ascii(patient)
        header = bytearray(file.to_bytes()[: file.bytes_in_header_record])
        header[RECORD_COUNT] = b"%-8d" % len(marks)
        header[RECORD_SECONDS] = _decimal(seconds).encode().ljust(8)
        # The last signal's samples per record stand just before the signals' 32 reserved bytes each.
        end = len(header) - 32 * (len(header) // BLOCK - 1)
        header[end - 8 : end] = b"%-8d" % (marks.shape[1] // self.sample_bytes)
        return bytes(header)


def _decimal(seconds: float, sign: bool = False) -> str:
    return np.format_float_positional(seconds, trim="-", sign=sign)


def _marks(annotations: Iterable[Annotation], count: int, seconds: float, microsecond: int) -> np.ndarray:
    """Return the annotation signal, record × byte, as EDF+ lays it out.

    edfio's own stamps carry rounding errors, which it then refuses, unless a record lasts a binary fraction.
    """
    step, shift = Decimal(_decimal(seconds)), Decimal(microsecond) / 10**6
    lists = [bytearray(f"+{shift + record * step:f}\x14\x14\0".encode()) for record in range(count)]
    for onset, duration, label in sorted(annotations):
        text = f"{_decimal(onset + float(shift), sign=True)}\x15{_decimal(duration)}\x14{label}\x14\0"
        lists[min(max(int(onset / seconds), 0), count - 1)] += text.encode()
    # Six bytes are whole samples in both EDF and BDF.
    width = 6 * math.ceil(max(map(len, lists)) / 6)
    return np.frombuffer(b"".join(text.ljust(width, b"\0") for text in lists), np.uint8).reshape(count, width)


def _ascii(text: str) -> str:
    return "".join(letter if " " <= letter <= "~" else "?" for letter in text)


def _annotations(recording: Recording, padding: int) -> Iterator[Annotation]:
    origin, sfreq, scopes = recording.origin, recording.sfreq or 1.0, {}
    if isinstance(origin, MneOrigin) and origin.is_raw:
        scopes = dict(zip(origin.annotations, origin.template.annotations.ch_names, strict=True))
    for mark in timeline.all_annotations(recording):
        # MNE's way to say that an annotation is about one channel.
        suffixes = [f"@@{name}" for name in scopes.get(mark, ()) if name in recording.channels]
        for suffix in suffixes or [""]:
            yield Annotation(mark.onset, mark.duration, mark.label + suffix)
    if padding:
        yield Annotation(recording.shape[0] / sfreq, padding / sfreq, "BAD_ACQ_SKIP")


def _whole_records(blocks: Iterator[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """Cut blocks of channel × time at the ends of records, and fill the last with its final values."""
    rest = None
    for block in blocks:
        block = block if rest is None else np.concatenate([rest, block], axis=1)
        whole, rest = np.split(block, [block.shape[1] - block.shape[1] % samples], axis=1)
        if whole.size:
            yield whole
    if rest is not None and rest.size:
        yield np.pad(rest, ((0, 0), (0, samples - rest.shape[1])), "edge")


def write(recording: Recording, path: Path) -> None:
    bdf, rows, start = path.suffix.lower() == ".bdf", recording.shape[0], _start(recording)
    samples, seconds = _record(recording.sfreq or 1.0, rows) or (1, 1.0)
    encoder, padding = _Encoder(bdf, samples), -rows % samples
    count, microsecond = math.ceil(rows / samples), start.microsecond if start else 0
    marks = _marks(_annotations(recording, padding), count, seconds, microsecond)
    about = edfio.Recording(
        startdate=start.date() if start else None, equipment_code=f"{TRUE_LENGTH}{rows}" if padding else "X"
    )
    patient = recording.origin.header.patient if isinstance(recording.origin, EdfOrigin) else ""
    with tempfile.TemporaryFile(dir=path.parent) as spill, path.open("wb") as file:
        quantiser = Quantiser(recording, bdf, spill)
        fields = {"recording": about, "starttime": start and start.time()}
        file.write(encoder.header(quantiser.signals, marks, seconds, patient, **fields))
        blocks = iter(track(quantiser.digital(), len(quantiser.floors), "Writing"))
        for digital in _whole_records(blocks, samples):
            own, marks = np.split(marks, [digital.shape[1] // samples])
            file.write(np.concatenate([encoder.records(digital), own], axis=1).data)
