"""Write EDF+ and BDF+, a block of records at a time."""

import math
import tempfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path

import numpy as np

from ...base.errors import InputError, listing
from ...base.progress import track
from ...recording import Annotation, Recording
from ...recording.recording import BRAIN_KINDS
from ..mne_objects import MneOrigin
from . import edf_fields, timeline
from .edf import PADDING, EdfOrigin
from .edf_annotations import annotation_signal
from .edf_fields import YEARS
from .edf_header import Header, Signal
from .edf_samples import Quantiser

_LABEL_LENGTH = 16
# EDFlib, which pyedflib and EDFbrowser are built on, opens no file with more channels or longer records.
_MOST_CHANNELS, _MOST_RECORD_BYTES = 639, 10 * 2**20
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
    start, problem = timeline.utc_start(recording), ""
    if {"mag", "grad", "ref_meg"} & set(recording.kinds):
        problem = "MEG channels"
    elif unfit := [label for label in _labels(recording) if not _fits(label)]:
        problem = f"names that are not ASCII or have over {_LABEL_LENGTH} characters ({listing(unfit, 3)})"
    elif recording.shape[1] > _MOST_CHANNELS:
        problem = f"more than {_MOST_CHANNELS:,} channels in a way that other programs open"
    elif start and start.year not in YEARS:
        problem = f"a start in {start.year}, outside {YEARS[0]} to {YEARS[-1]}"
    elif unfit := [repr(a.label) for a in recording.annotations if set(a.label) & set("\0\n\x14\x15")]:
        problem = f"annotations with line breaks or control characters ({listing(unfit, 3)})"
    elif not _record(recording):
        problem = f"a rate of {recording.sfreq:.10g} Hz"
    if problem:
        raise InputError(f"{name} cannot hold {problem}. Write .fif or .h5 instead.")


def _labels(recording: Recording) -> list[str]:
    """Return the labels to write. Those that were numbered on reading, since they repeat, repeat again."""
    origin = recording.origin
    if isinstance(origin, timeline.EegOrigin) and recording.channels == list(origin.signals):
        return [signal.label for signal in origin.signals.values()]
    return recording.channels


def _fits(label: str) -> bool:
    plain = label.isascii() and label.isprintable() and not label.endswith("DF Annotations")
    return plain and len(label) <= _LABEL_LENGTH


def _record(recording: Recording) -> tuple[int, float] | None:
    """Choose the samples and seconds of a record: true to the rate, dividing the rows, near one second."""
    (rows, width), sfreq = recording.shape, recording.sfreq or 1.0
    # Four bytes for each sample leave room for the annotations.
    most = min(max(int(_LONGEST_RECORD * sfreq), 1000), 2**20, _MOST_RECORD_BYTES // (4 * width))
    samples = np.arange(1, most + 1)
    exact = samples / sfreq
    # The duration has eight characters, the point among them.
    scale = 10.0 ** np.clip(6 - np.floor(np.log10(exact)), 0, 6)
    seconds = np.maximum(np.rint(exact * scale) / scale, 1e-4)
    errors = np.where(seconds < 1e8, np.abs(samples / seconds / sfreq - 1), np.inf)
    if errors.min() > _RATE_ERROR:
        return None
    best = errors == errors.min()
    samples, seconds = samples[best], seconds[best]
    whole = (rows % samples == 0) & (seconds >= _SHORTEST_RECORD) & (seconds <= _LONGEST_RECORD)
    chosen = np.lexsort((np.abs(np.log(seconds)), ~whole))[0]
    return int(samples[chosen]), float(seconds[chosen])


def _signals(recording: Recording, quantiser: Quantiser, samples: int) -> Iterator[Signal]:
    """Yield the channels' headers, with their labels, their rates and the band of a filtered Raw."""
    origin, own_rates = recording.origin, quantiser.own_rates.columns
    for column, (signal, label) in enumerate(zip(quantiser.signals, _labels(recording), strict=True)):
        signal = signal._replace(label=label, samples=signal.samples if column in own_rates else samples)
        changed = recording.kinds[column] in BRAIN_KINDS and not quantiser.extents[column].on_levels
        if isinstance(origin, MneOrigin) and changed:
            band = (origin.template.info[key] for key in ("highpass", "lowpass", "sfreq"))
            signal = signal._replace(prefiltering=edf_fields.prefiltering_field(signal.prefiltering, *band))
        yield signal


def _layout(recording: Recording, quantiser: Quantiser) -> tuple[Header, np.ndarray, int]:
    """Return the header, the annotation signal, and the rows in each record."""
    rows, sfreq, origin = recording.shape[0], recording.sfreq or 1.0, recording.origin
    first = origin if isinstance(origin, EdfOrigin) else None
    if first and quantiser.own_rates.columns:
        samples, seconds = first.source.per_record, first.header.record_seconds
    else:
        samples, seconds = _record(recording) or (1, 1.0)
    padding, count = -rows % samples, math.ceil(rows / samples)
    start = timeline.utc_start(recording)
    stamp = start or datetime.combine(edf_fields.NO_DATE, first.time_of_day if first else time())

    pairs = timeline.scoped(recording)
    if padding:
        pairs.append((Annotation(rows / sfreq, padding / sfreq, PADDING), ()))
    marks = annotation_signal(pairs, count, seconds, stamp.microsecond)
    name, sample_bytes, top = ("BDF", 3, 2**23 - 1) if quantiser.bdf else ("EDF", 2, 2**15 - 1)
    last = Signal(f"{name} Annotations", "", "", -1, 1, -top - 1, top, "", marks.shape[1] // sample_bytes)

    header = Header(
        patient=edf_fields.patient_field(first.header.patient if first else ""),
        recording=edf_fields.recording_field(
            first.header.recording if first else "", start, padding and rows
        ),
        date=f"{stamp:%d.%m.%y}",
        time=f"{stamp:%H.%M.%S}",
        discontinuous=False,
        sample_bytes=sample_bytes,
        records=count,
        record_seconds=seconds,
        signals=(*_signals(recording, quantiser, samples), last),
    )
    if header.record_bytes > _MOST_RECORD_BYTES:
        raise InputError(
            f"{name} cannot hold this much in each record of {seconds:g} s in a way that other programs "
            "open. Write .fif or .h5 instead."
        )
    return header, marks, samples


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


def _encoded(channels: list[np.ndarray], marks: np.ndarray, bdf: bool) -> np.ndarray:
    """Join each channel's record × sample and the annotations into record × byte."""
    body = np.concatenate(channels, axis=1).view(np.uint8)
    if bdf:
        narrow = np.empty((len(body), body.shape[1] // 4 * 3), np.uint8)
        for byte in range(3):
            narrow[:, byte::3] = body[:, byte::4]
        body = narrow
    return np.concatenate([body, marks], axis=1)


def write(recording: Recording, path: Path) -> None:
    bdf = path.suffix.lower() == ".bdf"
    with tempfile.TemporaryFile(dir=path.parent) as spill, path.open("wb") as file:
        quantiser = Quantiser(recording, bdf, spill)
        header, marks, samples = _layout(recording, quantiser)
        file.write(header.to_bytes())
        blocks, first = iter(track(quantiser.digital(), len(quantiser.floors), "Writing")), 0
        for digital in _whole_records(blocks, samples):
            last = first + digital.shape[1] // samples
            stored = quantiser.stored(first, last)
            channels = [stored.get(column, row.reshape(-1, samples)) for column, row in enumerate(digital)]
            file.write(_encoded(channels, marks[first:last], bdf).data)
            first = last
