"""Write EDF+ and BDF+ with edfio, a block of records at a time.

edfio holds a whole file in memory. So it is asked for the header, for the annotations and for each block
of records separately, and those are joined.
"""

import math
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from ...core.errors import InputError, listing
from ...core.progress import track
from ...recording import Recording
from ..mne_objects import MneOrigin
from . import timeline
from .edf import EdfOrigin
from .edf_header import BLOCK, RECORD_COUNT, TRUE_LENGTH, Signal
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


class _Rate(float):
    """A rate by which whole records divide exactly. edfio refuses a duration that is off by a rounding."""

    record: tuple[int, Decimal]

    def __new__(cls, samples: int, seconds: float) -> "_Rate":
        rate = super().__new__(cls, samples / seconds)
        rate.record = samples, Decimal(str(seconds))
        return rate

    def __rtruediv__(self, count: float) -> float:
        return float(int(count) // self.record[0] * self.record[1])


class _Encoder:
    """Turns digital values and annotations into the bytes of whole records."""

    def __init__(self, bdf: bool, samples: int, seconds: float) -> None:
        self.file: Any = edfio.Bdf if bdf else edfio.Edf
        self.signal: Any = edfio.BdfSignal if bdf else edfio.EdfSignal
        self.dtype, self.sample_bytes = (np.int32, 3) if bdf else (np.int16, 2)
        self.samples, self.seconds = samples, seconds

    def records(self, digital: np.ndarray, samples: int, **fields: Any) -> np.ndarray:
        """Return channel × time as record × byte."""
        signals = [self.signal.from_digital(row, _Rate(samples, self.seconds)) for row in digital]
        file = self.file(signals, data_record_duration=self.seconds, **fields)
        body = np.frombuffer(file.to_bytes(), np.uint8, offset=file.bytes_in_header_record)
        return body.reshape(file.num_data_records, -1)

    def annotations(self, count: int, **fields: Any) -> np.ndarray:
        """Return the annotation signal of this many records, record × byte."""
        return self.records(np.zeros((1, count), self.dtype), 1, **fields)[:, self.sample_bytes :]

    def header(self, signals: list[Signal], annotations: np.ndarray, patient: str, **fields: Any) -> bytes:
        """Return the header of a file of one record, with the real counts put in."""
        rate = _Rate(self.samples, self.seconds)
        described = [
            self.signal.from_digital(
                np.full(self.samples, signal.digital_min, self.dtype),
                rate,
                label=signal.label,
                transducer_type=_ascii(signal.transducer),
                physical_dimension=_ascii(signal.dimension),
                physical_range=for_edfio(signal.physical_min, signal.physical_max),
                digital_range=(int(signal.digital_min), int(signal.digital_max)),
                prefiltering=_ascii(signal.prefiltering),
            )
            for signal in signals
        ]
        file = self.file(described, data_record_duration=self.seconds, annotations=(), **fields)
        if patient:
            file.local_patient_identification = _ascii(patient)
        header = bytearray(file.to_bytes()[: file.bytes_in_header_record])
        header[RECORD_COUNT] = b"%-8d" % len(annotations)
        # The last signal's samples per record stand just before the signals' 32 reserved bytes each.
        end = len(header) - 32 * (len(header) // BLOCK - 1)
        header[end - 8 : end] = b"%-8d" % (annotations.shape[1] // self.sample_bytes)
        return bytes(header)


def _ascii(text: str) -> str:
    return "".join(letter if " " <= letter <= "~" else "?" for letter in text)


def _annotations(recording: Recording, padding: int) -> Iterator[edfio.EdfAnnotation]:
    origin, sfreq, scopes = recording.origin, recording.sfreq or 1.0, {}
    if isinstance(origin, MneOrigin) and origin.is_raw:
        scopes = dict(zip(origin.annotations, origin.template.annotations.ch_names, strict=True))
    for mark in timeline.all_annotations(recording):
        # MNE's way to say that an annotation is about one channel.
        suffixes = [f"@@{name}" for name in scopes.get(mark, ()) if name in recording.channels]
        for suffix in suffixes or [""]:
            yield edfio.EdfAnnotation(mark.onset, mark.duration, mark.label + suffix)
    if padding:
        yield edfio.EdfAnnotation(recording.shape[0] / sfreq, padding / sfreq, "BAD_ACQ_SKIP")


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
    encoder, padding = _Encoder(bdf, samples, seconds), -rows % samples
    clock = {"starttime": start and start.time()}
    marks = encoder.annotations(
        math.ceil(rows / samples), annotations=_annotations(recording, padding), **clock
    )
    about = edfio.Recording(
        startdate=start.date() if start else None, equipment_code=f"{TRUE_LENGTH}{rows}" if padding else "X"
    )
    patient = recording.origin.header.patient if isinstance(recording.origin, EdfOrigin) else ""
    with tempfile.TemporaryFile(dir=path.parent) as spill, path.open("wb") as file:
        quantiser = Quantiser(recording, bdf, spill)
        file.write(encoder.header(quantiser.signals, marks, patient, recording=about, **clock))
        blocks = iter(track(quantiser.digital(), len(quantiser.floors), "Writing"))
        for digital in _whole_records(blocks, samples):
            own, marks = np.split(marks, [digital.shape[1] // samples])
            file.write(np.concatenate([encoder.records(digital, samples), own], axis=1).data)
