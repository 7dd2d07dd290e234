"""MNE's Raw, Epochs and Evoked to and from a Recording."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.spans import union
from ..recording import Annotation, ArraySource, Recording, Source
from ..recording.recording import SENSOR
from .formats import timeline
from .formats.disk import is_small
from .formats.si import in_volts
from .labels import kind_from_label

# FIF's codes for units.
_UNITS = {107: "V", 112: "T", 201: "T/m", 210: "V/m²", 6: "M", 114: "°C", 110: "S", 3: "s", 1: "m"}
_ELECTRIC_KINDS = frozenset({"eeg", "eog", "ecg", "emg", "seeg", "ecog", "dbs", "bio"})
# MNE has no type for a plain sensor and no code for most units, so the description holds those.
_TAGS = "Kinds and units: "


@dataclass(frozen=True, eq=False)
class MneOrigin:
    """The object that a recording came from, as it was then and without its samples."""

    template: Any
    rows: int
    annotations: tuple[Annotation, ...]

    @property
    def is_raw(self) -> bool:
        return hasattr(self.template, "first_samp")

    def describes(self, recording: Recording) -> bool:
        """Say whether the recording still has this object's rows and some of its channels."""
        same_time = recording.shape[0] == self.rows and recording.sfreq == self.template.info["sfreq"]
        return same_time and set(recording.channels) <= set(self.template.ch_names)

    def restore(self, recording: Recording) -> Any:
        return rebuild(recording, retype=False)


def from_mne(x: Any) -> Recording:
    """Wrap a Raw, Epochs or Evoked without copying the samples that it holds in memory.

    Epochs are stacked, with a break at the start of each. A channel typed EEG whose label says
    otherwise takes the kind that the label gives.
    """
    import mne

    from .formats.mne_sources import EpochsSource, RawSource, on_disk

    if isinstance(x, mne.BaseEpochs) and not x.preload:
        with mne.use_log_level("error"):
            x = x.copy().load_data()
    template = _snapshot(x)
    if isinstance(x, mne.BaseEpochs):
        recording = _stacked(_labelled(EpochsSource(x._data), x.info), template)
    elif isinstance(x, mne.Evoked):
        recording = _labelled(ArraySource(x.data.T), x.info).replace(clock=x.times.copy)
    else:
        source: Source = ArraySource(x._data.T) if x.preload else RawSource(template)
        if not x.preload:
            with mne.use_log_level("error"):
                source = ArraySource(source.read(0, x.n_times)) if is_small(source) else on_disk(template)
        return from_raw(_labelled(source, x.info), template)
    return recording.replace(origin=MneOrigin(template, recording.shape[0], recording.annotations))


def _snapshot(x: Any) -> Any:
    """Copy all that MNE's methods change in place but the samples, at a fraction of ``x.copy()``'s cost."""
    template = object.__new__(type(x))
    vars(template).update(vars(x), _data=None, _init_kwargs=None, info=x.info.copy())
    for name in ("_annotations", "events", "event_id", "_metadata", "_first_samps", "_last_samps"):
        if vars(x).get(name) is not None:
            vars(template)[name] = vars(x)[name].copy()
    return template


def _labelled(source: Source, info: Any) -> Recording:
    if source.dtype.kind == "c":
        raise InputError("The data is complex. Pass its real part or its magnitude (envelope=True in MNE).")
    if not source.shape[0]:
        raise InputError("The data has no samples. If it is Epochs, all were dropped: see its drop_log.")
    kinds, units = zip(*_meanings(info), strict=True)
    names, sfreq = tuple(info["ch_names"]), float(info["sfreq"])
    return Recording(source, names, kinds, units, sfreq, bads=tuple(info["bads"]))


def _meanings(info: Any) -> Iterator[tuple[str, str]]:
    """Yield each channel's kind and unit."""
    from mne import channel_type

    description = info["description"] or ""
    tags = json.loads(description[len(_TAGS) :]) if description.startswith(_TAGS) else {}
    types: dict[tuple[int, int, int], str] = {}
    for index, ch in enumerate(info["chs"]):
        key, name = (ch["kind"], ch["coil_type"], ch["unit"]), ch["ch_name"]
        kind = types.get(key) or types.setdefault(key, channel_type(info, index))
        if name in tags and _type(tags[name][0]) == kind:
            yield tuple(tags[name])
        else:
            kind = (kind == "eeg" and kind_from_label(name)) or kind
            yield kind, "" if kind == "stim" else _UNITS.get(ch["unit"], "")


def from_raw(recording: Recording, raw: Any) -> Recording:
    """Add what a Raw knows about time to a recording of its samples, and keep the Raw as the origin."""
    rows, sfreq, marks, date = recording.shape[0], raw.info["sfreq"], raw.annotations, raw.info["meas_date"]
    onsets, durations = (marks.onset - raw.first_time).tolist(), np.nan_to_num(marks.duration).tolist()
    annotations = tuple(map(Annotation, onsets, durations, marks.description.tolist()))
    # A mark on some channels only spoils the row if a fit would use one of them.
    named = zip(annotations, marks.ch_names, strict=True)
    relevant = (mark for mark, names in named if not names or not set(names) <= recording.unused.keys())
    spans, notes = timeline.bad_spans(relevant, sfreq, rows), recording.notes
    file = raw.filenames[-1]
    if file and (padded := timeline.padding(recording, Path(file).suffix.lower() in (".edf", ".bdf"))):
        spans = tuple(union([*spans, (rows - padded, rows)], rows))
        notes += (f"The last {padded:,} samples are padding, and stay out of every fit.",)
    return recording.replace(
        start=date and date + timedelta(seconds=raw.first_time),
        annotations=annotations,
        bad_spans=spans,
        breaks=timeline.breaks(annotations, sfreq, rows),
        notes=notes,
        origin=MneOrigin(raw, rows, annotations),
    )


def _stacked(recording: Recording, epochs: Any) -> Recording:
    length, sfreq = len(epochs.times), epochs.info["sfreq"]
    labels = {code: label for label, code in epochs.event_id.items()}
    zero = float(np.clip(-epochs.times[0], 0, (length - 1) / sfreq))
    codes = epochs.events[:, 2].tolist()
    return recording.replace(
        clock=partial(np.tile, epochs.times, len(codes)),
        breaks=tuple(range(length, recording.shape[0], length)),
        annotations=tuple(
            Annotation(trial * length / sfreq + zero, 0.0, labels.get(code, str(code)))
            for trial, code in enumerate(codes)
        ),
    )


def to_mne(recording: Recording) -> Any:
    """Return a recording as a new Raw, or as the Epochs or Evoked that it came from.

    A large recording that is not in memory gives a Raw that is not preloaded.
    """
    return rebuild(recording, retype=True)


def rebuild(recording: Recording, retype: bool, lazy: bool = False) -> Any:
    """Build the MNE object. ``retype`` types channels by their kinds; ``lazy`` leaves a Raw unloaded."""
    import mne

    from .formats.mne_sources import as_trials

    origin = recording.origin
    with mne.use_log_level("error"):
        if not isinstance(origin, MneOrigin) or not origin.describes(recording):
            recording, origin = _as_if_from_raw(recording)
        result = copy.deepcopy(origin.template)
        if result.ch_names != recording.channels:
            # MNE picks only from loaded objects; an array without samples will do.
            trials = (len(result.events),) if isinstance(result, mne.BaseEpochs) else ()
            result._data, result.preload = np.empty((*trials, len(result.ch_names), 0)), True
            result.pick([result.ch_names.index(name) for name in recording.channels])
        result.info["bads"] = [name for name in recording.bads if name in recording.channels]
        if retype:
            _retype(result.info, recording)
        if isinstance(result, mne.io.BaseRaw):
            return _filled_raw(result, recording, origin, lazy)
    if isinstance(result, mne.BaseEpochs):
        result._data = as_trials(recording.source, len(result.events))
    else:
        result._data = _samples(recording.source)
    return result


def _samples(source: Source) -> np.ndarray:
    """Return channel × time in float64, sharing no memory with the source."""
    shared = isinstance(source, ArraySource)
    return np.array(source.load().T, np.float64, order="C", copy=True if shared else None)


def _filled_raw(raw: Any, recording: Recording, origin: MneOrigin, lazy: bool) -> Any:
    from .formats.mne_sources import SourceRaw

    source, known = recording.source, set(origin.annotations)
    if lazy or not (source.in_memory or is_small(source)):
        marks, units = raw.annotations, raw._orig_units
        raw = SourceRaw(source, raw.info, raw.first_samp)
        raw._annotations, raw._orig_units = marks, units
    else:
        raw._data, raw.preload, raw._comp = _samples(source), True, None
    if gained := [mark for mark in timeline.all_annotations(recording) if mark not in known]:
        onsets, durations, labels = zip(*gained, strict=True)
        raw.annotations.append(np.add(onsets, raw.first_time), durations, labels)
    return raw


def _retype(info: Any, recording: Recording) -> None:
    import mne

    projected = {name for projector in info["projs"] for name in projector["data"]["col_names"]}
    meanings = list(zip(recording.kinds, recording.units, strict=True))
    codes = {unit: code for code, unit in _UNITS.items()}
    for ch, old, (kind, unit) in zip(info["chs"], info.get_channel_types(), meanings, strict=True):
        if old != _type(kind) and ch["ch_name"] not in projected:
            model = mne.create_info(1, 1.0, _type(kind))["chs"][0]
            ch.update({key: model[key] for key in ("kind", "coil_type", "unit")})
        if _type(kind) == "misc" and unit in codes:
            ch["unit"] = codes[unit]
    if (info["description"] or _TAGS).startswith(_TAGS):
        info["description"] = None
        rows = zip(recording.channels, meanings, _meanings(info), strict=True)
        if tags := {name: meant for name, meant, read in rows if meant != read}:
            info["description"] = _TAGS + json.dumps(tags)


def _type(kind: str) -> str:
    return "misc" if kind == SENSOR else kind


def _scale(factors: np.ndarray, block: np.ndarray, window: Any, out: np.ndarray) -> None:
    np.multiply(block, factors, out=out)


def _as_if_from_raw(recording: Recording) -> tuple[Recording, MneOrigin]:
    """Return the recording in SI units, and the origin that a Raw of it would have."""
    import mne

    if not recording.sfreq:
        raise InputError("MNE needs a sampling rate, and the data has none. Read it with sfreq= (--sfreq).")
    pairs = list(zip(recording.kinds, recording.units, strict=True))
    volts = [in_volts(unit) if kind in _ELECTRIC_KINDS else None for kind, unit in pairs]
    factors = np.array([factor or 1.0 for factor in volts])
    if (factors != 1).any():
        recording = recording.replace(
            source=recording.derive(partial(_scale, factors), slice(None), len(factors), np.float64),
            given_units=tuple(
                "V" if factor else unit for factor, (_, unit) in zip(volts, pairs, strict=True)
            ),
        )
    info = mne.create_info(recording.channels, recording.sfreq, list(map(_type, recording.kinds)))
    _retype(info, recording)
    if start := recording.start:
        info.set_meas_date(start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC))
    rows = recording.shape[0]
    raw = mne.io.RawArray(np.broadcast_to(0.0, (len(factors), rows)), info)
    return recording, MneOrigin(_snapshot(raw), rows, ())
