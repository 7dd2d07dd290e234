"""Read EDF and BDF. MNE gives the names, the date and the annotations."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...base.errors import listing
from ...recording import ArraySource, Recording
from ..labels import kind_from_label
from ..mne_objects import MneOrigin, from_raw
from .disk import is_small, parsing
from .edf_header import TRUE_LENGTH, Header, Signal, read_header
from .edf_source import Channel, EdfSource
from .options import Request
from .si import in_volts

# What exporters put in the unit's field when they have nothing to say.
_NO_UNIT = ("", "n/a", "na", "none", "unknown", "-", "?", "a.u.", "au")


@dataclass(frozen=True, eq=False)
class EdfOrigin(MneOrigin):
    """Keeps the header too, so that a channel that is written back unchanged keeps its very bits."""

    header: Header

    @property
    def signals(self) -> dict[str, Signal]:
        ordinary = (signal for signal in self.header.signals if not signal.is_annotations)
        return dict(zip(self.template.ch_names, ordinary, strict=True))


def implied_kind(label: str, dimension: str) -> str:
    """Return the kind of channel that a label and a unit stand for."""
    unknown = dimension.lower() in _NO_UNIT
    return kind_from_label(label) or ("eeg" if unknown or in_volts(dimension) else "misc")


def _meaning(signal: Signal) -> tuple[str, str, float]:
    """Return a signal's kind, the unit that it is read in, and the factor that takes it there."""
    kind = signal.tag.get("kind") or implied_kind(signal.label, signal.dimension)
    if kind == "stim" or signal.is_masked:
        return kind, signal.tag.get("unit", ""), 1.0
    volts = in_volts(signal.dimension)
    unit = "V" if volts else "" if signal.dimension.lower() in _NO_UNIT else signal.dimension
    unit = signal.tag.get("unit", unit)
    return kind, unit, volts / (in_volts(unit) or 1.0) if volts else 1.0


def read(path: Path, request: Request) -> Recording:
    request.refuse_choices(path)
    with parsing(path, path.suffix[1:].upper()), mne.use_log_level("error"):
        header = read_header(path)
        raw = _open(path, header)
        per_record = int(raw.n_times) // header.records
        starts = _record_starts(path, header)
        _set_start(raw, header, starts[0])
        _drop_padding(raw, header)
        recording = _labelled(path, header, raw, per_record)
        if _mark_pauses(raw, path, header, starts - starts[0]):
            clock = partial(_times, starts - starts[0], per_record, raw.info["sfreq"])
            recording = recording.replace(clock=clock)
        recording = from_raw(recording, raw)
    return recording.replace(origin=EdfOrigin(raw, recording.shape[0], recording.annotations, header))


def _labelled(path: Path, header: Header, raw: Any, per_record: int) -> Recording:
    names, sfreq = tuple(raw.ch_names), float(raw.info["sfreq"])
    signals = {index: signal for index, signal in enumerate(header.signals) if not signal.is_annotations}
    kinds, units, gains = zip(*map(_meaning, signals.values()), strict=True)
    channels = [
        Channel(index, gain, kind == "stim", signal.is_masked)
        for (index, signal), kind, gain in zip(signals.items(), kinds, gains, strict=True)
    ]
    source = EdfSource(path, header, channels, range(raw.n_times), per_record)
    resampled = listing(names[column] for column in source.other_rate)
    return Recording(
        ArraySource(source.read(0, source.shape[0])) if is_small(source) else source,
        names,
        kinds,
        units,
        sfreq,
        bads=tuple(
            name for name, signal in zip(names, signals.values(), strict=True) if signal.tag.get("bad")
        ),
        notes=(f"Resampled to {sfreq:g} Hz: {resampled}.",) if resampled else (),
    )


def _open(path: Path, header: Header) -> Any:
    reader = mne.io.read_raw_bdf if header.sample_bytes == 3 else mne.io.read_raw_edf
    try:
        return reader(path)
    except Exception as error:
        # EDF+ asks for UTF-8 annotations, but older clinical systems write Latin-1.
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        return reader(path, encoding="latin1")


def _record_starts(path: Path, header: Header) -> np.ndarray:
    """Return the seconds at which the first record starts or, in a discontinuous file, every record."""
    index = next((i for i, signal in enumerate(header.signals) if signal.is_annotations), None)
    if index is None:
        return np.zeros(1)
    offset, starts = header.size + header.places[index].start * header.sample_bytes, []
    with path.open("rb", buffering=0) as file:
        for record in range(header.records if header.discontinuous else 1):
            file.seek(offset + record * header.record_bytes)
            stamp = re.match(rb"[+-]\d+(\.\d*)?(?=\x14\x14)", file.read(32))
            starts.append(float(stamp[0]) if stamp else record * header.record_seconds)
    return np.array(starts)


def _set_start(raw: Any, header: Header, subsecond: float) -> None:
    """Mend the start: MNE drops its fraction of a second, and takes the stand-in for no date as real."""
    if header.recording.startswith("Startdate X") and header.date == "01.01.85":
        raw.set_meas_date(None)
    elif subsecond and raw.info["meas_date"]:
        raw.set_meas_date(raw.info["meas_date"] + timedelta(seconds=subsecond))


def _drop_padding(raw: Any, header: Header) -> None:
    stated = re.search(rf"{TRUE_LENGTH}(\d+)", header.recording)
    marks, sfreq = raw.annotations, raw.info["sfreq"]
    # Another program may have cut the file since and kept the field, so the padding's mark must agree.
    if stated and len(mark := np.flatnonzero(np.round(marks.onset * sfreq) == int(stated[1]))):
        marks.delete(mark[marks.description[mark] == "BAD_ACQ_SKIP"])
        raw._last_samps[0] = min(int(stated[1]), raw.n_times) - 1


def _mark_pauses(raw: Any, path: Path, header: Header, starts: np.ndarray) -> bool:
    """Mark each pause of a discontinuous file as a break, and move annotations to the rows they mean.

    MNE joins the records without a word, but leaves annotations at their times by the clock.
    """
    seconds = header.record_seconds
    resumed = np.flatnonzero(np.abs(np.diff(starts) - seconds) > 1 / raw.info["sfreq"]) + 1
    if not len(resumed):
        return False
    import edfio

    marks = (edfio.read_bdf if header.sample_bytes == 3 else edfio.read_edf)(path).annotations
    onsets = np.array([mark.onset for mark in marks], float)
    records = np.maximum(np.searchsorted(starts, onsets, "right") - 1, 0)
    onsets = records * seconds + np.minimum(onsets - starts[records], seconds)
    moved = mne.Annotations(onsets, [mark.duration or 0 for mark in marks], [mark.text for mark in marks])
    raw.set_annotations(moved + mne.Annotations(resumed * seconds, 0, "EDGE boundary"))
    return True


def _times(starts: np.ndarray, per_record: int, sfreq: float) -> np.ndarray:
    return (starts[:, None] + np.arange(per_record) / sfreq).ravel()
