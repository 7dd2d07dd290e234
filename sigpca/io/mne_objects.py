"""MNE's Raw, Epochs and Evoked to and from a Recording."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..recording import Annotation, ArraySource, Recording, Source
from . import mne_channels
from .formats import edf, edf_fields, timeline
from .formats.disk import is_small
from .formats.si import in_si
from .formats.timeline import EegOrigin
from .mne_log import quiet


@dataclass(frozen=True, eq=False)
class MneOrigin(EegOrigin):
    """The object that a recording came from, as it was then and without its samples."""

    template: Any
    rows: int

    @property
    def is_raw(self) -> bool:
        return hasattr(self.template, "first_samp")

    def describes(self, recording: Recording) -> bool:
        """Say whether the recording still has this object's rows and some of its channels."""
        same_time = recording.shape[0] == self.rows and recording.sfreq == self.template.info["sfreq"]
        return same_time and set(recording.channels) <= set(self.template.ch_names)

    def restore(self, recording: Recording) -> Any:
        return rebuild(recording, retype=False)


def from_mne(x: Any, private: bool = False) -> Recording:
    """Wrap a Raw, Epochs or Evoked without copying the samples that it holds in memory.

    Epochs are stacked, with a break at the start of each. A channel typed EEG whose label says
    otherwise takes the kind that the label gives. ``private`` says that no one else has the object.
    """
    import mne

    from .formats.mne_sources import files_of, source_of
    from .mne_private import without_samples

    if isinstance(x, mne.BaseEpochs) and not x.preload:
        with quiet():
            x = x.copy().load_data()
    template, files = without_samples(x, private), files_of(x)
    source = source_of(x, template)
    if source.dtype.kind == "c":
        raise InputError("The data is complex. Pass its real part or its magnitude (envelope=True in MNE).")
    if not source.shape[0]:
        raise InputError("The data has no samples. If it is Epochs, all were dropped: see its drop_log.")
    signals = edf.signals_of(files[0]) if files else {}
    kinds, units = zip(*mne_channels.meanings(x.info, signals), strict=True)
    recording = Recording(
        source,
        tuple(x.ch_names),
        kinds,
        units,
        float(x.info["sfreq"]),
        bads=tuple(x.info["bads"]),
        files=files,
    )
    scopes: tuple[tuple[str, ...], ...] = ()
    if isinstance(x, mne.BaseEpochs):
        recording = _stacked(recording, template)
    elif isinstance(x, mne.Evoked):
        recording = recording.replace(clock=x.times.copy)
    else:
        scopes = tuple(x.annotations.ch_names)
        recording = _timed(recording, x, scopes)
    origin = MneOrigin(recording.annotations, scopes, signals, template, source.shape[0])
    return recording.replace(origin=origin)


def _timed(recording: Recording, raw: Any, scopes: tuple[tuple[str, ...], ...]) -> Recording:
    """Add what a Raw knows about time to a recording of its samples."""
    marks, date = raw.annotations, raw.info["meas_date"]
    # A duration may be NaN.
    onsets, durations = (marks.onset - raw.first_time).tolist(), np.fmax(marks.duration, 0).tolist()
    annotations = tuple(map(Annotation, onsets, durations, marks.description.tolist()))
    if date:
        recording = recording.replace(start=date + timedelta(seconds=raw.first_time))
    return timeline.annotated(recording, annotations, scopes) if annotations or recording.files else recording


def _stacked(recording: Recording, epochs: Any) -> Recording:
    length, sfreq = len(epochs.times), epochs.info["sfreq"]
    labels = {code: label for label, code in epochs.event_id.items()}
    zero = min(max(-float(epochs.times[0]), 0.0), (length - 1) / sfreq)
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
    return rebuild(edf.with_event_codes(recording), retype=True)


def rebuild(recording: Recording, retype: bool, lazy: bool = False) -> Any:
    """Build the MNE object. ``lazy`` leaves a Raw unloaded.

    ``retype`` gives it the recording's kinds and SI units. Otherwise it keeps those that it came with.
    """
    import mne

    from .formats.mne_sources import as_trials
    from .mne_private import SourceRaw, hold

    recording = in_si(recording) if retype else recording
    source = recording.source
    with quiet():
        result = _emptied(recording, retype)
        if isinstance(result, mne.io.BaseRaw) and (lazy or not (source.in_memory or is_small(source))):
            return SourceRaw(source, recording.files, result)
    if isinstance(result, mne.BaseEpochs):
        return hold(result, as_trials(source, len(result.events)))
    return hold(result, _samples(source))


def _samples(source: Source) -> np.ndarray:
    """Return channel × time in float64, sharing no memory with the source."""
    shared = isinstance(source, ArraySource)
    return np.array(source.load().T, np.float64, order="C", copy=True if shared else None)


def _emptied(recording: Recording, retype: bool) -> Any:
    """Return an MNE object with all that the recording knows but its samples."""
    import mne

    from .mne_private import hold, without_samples

    origin = recording.origin
    if not isinstance(origin, MneOrigin) or not origin.describes(recording):
        return _new_raw(recording)
    result = without_samples(origin.template)
    if origin.is_raw:
        _update_annotations(result, recording, origin)
    elif isinstance(result, mne.BaseEpochs) and recording.annotations != origin.annotations:
        _annotate_epochs(result, Counter(recording.annotations) - Counter(origin.annotations))
    if result.ch_names != recording.channels:
        # MNE picks only from loaded objects; an array without samples will do.
        trials = (len(result.events),) if isinstance(result, mne.BaseEpochs) else ()
        hold(result, np.empty((*trials, len(result.ch_names), 0)))
        result.pick([result.ch_names.index(name) for name in recording.channels])
    if result.info["bads"] != list(recording.bads):
        result.info["bads"] = [name for name in recording.bads if name in recording.channels]
    if retype:
        mne_channels.retype(result.info, recording, origin.signals)
    return result


def _update_annotations(raw: Any, recording: Recording, origin: MneOrigin) -> None:
    """Add the annotations that the recording has gained, and delete those that it has lost."""
    marks = tuple(timeline.all_annotations(recording))
    if marks == origin.annotations:
        return
    gained, lost = Counter(marks), []
    for index, mark in enumerate(origin.annotations):
        gained[mark] -= 1
        if gained[mark] < 0:
            lost.append(index)
    if lost:
        raw.annotations.delete(lost)
    if new := list(gained.elements()):
        onsets, durations, labels = zip(*new, strict=True)
        raw.annotations.append(np.add(onsets, raw.first_time), durations, labels)


def _annotate_epochs(epochs: Any, gained: Counter[Annotation]) -> None:
    """Add annotations of the stacked rows. MNE keeps those of Epochs by the clock of their Raw."""
    import mne

    from .mne_private import event_rate

    seconds = len(epochs.times) / epochs.info["sfreq"]
    starts = epochs.events[:, 0] / event_rate(epochs) + epochs.times[0]
    half_sample = 0.5 / epochs.info["sfreq"]
    pieces = []
    for onset, duration, label in gained.elements():
        first = int((onset + half_sample) // seconds)
        last = max(int((onset + duration - half_sample) // seconds), first)
        for trial in range(max(first, 0), min(last + 1, len(starts))):
            low, high = np.clip(np.array([onset, onset + duration]) - trial * seconds, 0, seconds)
            pieces.append((starts[trial] + low, high - low, label))
    if epochs.annotations is None:
        epochs.set_annotations(mne.Annotations([], [], [], epochs.info["meas_date"]))
    if pieces:
        epochs.annotations.append(*zip(*pieces, strict=True))


def _new_raw(recording: Recording) -> Any:
    import mne

    from .mne_private import set_band, without_samples

    if not recording.sfreq:
        raise InputError("MNE needs a sampling rate, and the data has none. Read it with sfreq= (--sfreq).")
    origin = recording.origin
    types = list(map(mne_channels.mne_type, recording.kinds))
    info = mne.create_info(recording.channels, recording.sfreq, types)
    info["bads"] = [name for name in recording.bads if name in recording.channels]
    info.set_meas_date(timeline.utc_start(recording))
    mne_channels.retype(info, recording, origin.signals if isinstance(origin, EegOrigin) else {})
    raw = mne.io.RawArray(np.broadcast_to(0.0, recording.shape[::-1]), info, copy=None)
    if isinstance(origin, edf.EdfOrigin):
        raw.info["subject_info"] = edf_fields.subject_info(origin.header.patient)
        set_band(raw.info, *edf_fields.band(origin.signals.values(), recording.sfreq))
        raw.filenames = [next(filter(Path.exists, recording.files), None)]
    if scoped := timeline.scoped(recording):
        marks, scopes = zip(*scoped, strict=True)
        raw.annotations.append(*zip(*marks, strict=True), ch_names=scopes)
    return without_samples(raw)
