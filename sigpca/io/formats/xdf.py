"""Lab Streaming Layer's XDF, through pyxdf. One stream is read whole, and markers become annotations."""

from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError, listing, require
from ...recording import Annotation, ArraySource, Recording
from ..labels import kind_from_label
from . import timeline
from .channels import labelled
from .disk import UNCLOSED, check_whole, logged_errors, parsing
from .options import Request
from .times import with_seconds

# An amplifier's clock is within a small part of this share of its nominal rate, unless that is wrong.
_NOMINAL_TOLERANCE = 0.01
_KINDS = {"eeg": "eeg", "eog": "eog", "ecg": "ecg", "emg": "emg", "trigger": "stim", "markers": "stim"}


def read(path: Path, request: Request) -> Recording:
    request.refuse_turning(path, 0)
    pyxdf = require("pyxdf", "xdf")
    with parsing(path, "XDF"), logged_errors("pyxdf.pyxdf") as errors:
        check_whole(path, path.stat().st_size)
        listed = pyxdf.resolve_streams(str(path))
        chosen = _choose(path, listed, request.variable)["stream_id"]
        marking = [info["stream_id"] for info in listed if _is_markers(info) and info["stream_id"] != chosen]
        streams, _ = pyxdf.load_xdf(str(path), select_streams=[chosen, *marking])
        # pyxdf skips what it cannot read, and joins what is left.
        if errors:
            raise ValueError(errors[0].partition(", scanning")[0])
        by_id = {stream["info"]["stream_id"]: stream for stream in streams}
        stream, name = by_id[chosen], by_id[chosen]["info"]["name"][0]
        if len(stream["time_stamps"]) < 2:
            raise InputError(f"The stream {name} of {path.name} has no samples. Choose another: variable=.")
        recording = _timed(_labelled(stream), stream)
        marks = sorted(mark for key in marking for mark in _marks(by_id[key], stream, recording.sfreq or 1.0))
    notes = [f"The signal is the stream {name}.", *recording.notes]
    if "footer" not in stream:
        notes.append(UNCLOSED)
    others = (info for info in listed if info["stream_id"] not in by_id)
    return recording.replace(
        annotations=tuple(marks),
        bad_spans=timeline.bad_spans(marks, recording.sfreq or 1.0, recording.shape[0]),
        left_out={info["name"]: "another stream, for variable= (--variable)" for info in others},
        notes=tuple(notes),
    )


def _is_markers(info: dict[str, Any]) -> bool:
    coded = not info["nominal_srate"] and "marker" in (info["type"] or "").lower()
    return coded or info["channel_format"] == "string"


def _choose(path: Path, listed: list[dict[str, Any]], wanted: str | None) -> dict[str, Any]:
    signals = [info for info in listed if not _is_markers(info)]
    if wanted is not None:
        found = [
            info for info in signals if str(wanted) in (info["name"], info["type"], str(info["stream_id"]))
        ]
    else:
        found = [info for info in signals if (info["type"] or "").upper() == "EEG"] or signals
    if len(found) == 1:
        return found[0]
    if not signals:
        raise InputError(f"{path.name} holds no stream of samples, or is cut short.")
    choices = listing(
        (f"{info['name']} ({info['type']}, number {info['stream_id']})" for info in signals), 20
    )
    raise InputError(f"Choose a stream of {path.name} with variable= (--variable) among: {choices}.")


def _field(node: Any, *keys: str) -> Any:
    """Follow the first child of each name through pyxdf's form of XML."""
    for key in keys:
        node = node[key][0] if isinstance(node, dict) and node.get(key) else None
    return node


def _labelled(stream: dict[str, Any]) -> Recording:
    samples, info = stream["time_series"], stream["info"]
    channels = (_field(info, "desc", "channels") or {}).get("channel", [])
    if len(channels) != samples.shape[1]:
        channels = [None] * samples.shape[1]
    names, units = ([_field(channel, key) for channel in channels] for key in ("label", "unit"))
    recording = labelled(ArraySource(samples), names, units)
    if (_field(info, "type") or "").upper() == "EEG":
        stated = [_KINDS.get((_field(channel, "type") or "eeg").lower()) for channel in channels]
        # Drivers name an EEG channel's type in many ways, so an unknown one counts only beside known ones.
        other = "misc" if "eeg" in stated else "eeg"
        pairs = zip(recording.channels, stated, strict=True)
        kinds = (kind_from_label(name) or kind or other for name, kind in pairs)
        recording = recording.replace(given_kinds=tuple(kinds))
    return recording if any(names) else recording.replace(given_names=None)


def _timed(recording: Recording, stream: dict[str, Any]) -> Recording:
    info, seconds = stream["info"], stream["time_stamps"] - stream["time_stamps"][0]
    nominal, measured = float(info["nominal_srate"][0]), float(info["effective_srate"])
    if not nominal or not measured:
        return with_seconds(recording, "The time stamps", seconds)
    if abs(measured / nominal - 1) > _NOMINAL_TOLERANCE:
        note = f"The stream states {nominal:g} Hz, but its time stamps give {measured:g} Hz, which is used."
        recording, nominal = recording.replace(notes=(note,)), measured
    breaks = tuple(int(first) for first, _ in info["segments"][1:])
    return recording.replace(sfreq=nominal, breaks=breaks, clock=seconds.copy if breaks else None)


def _marks(markers: dict[str, Any], signal: dict[str, Any], sfreq: float) -> list[Annotation]:
    """Place each marker at the signal's row of that time, so that the clock's drift does not add up."""
    times, stamps = markers["time_stamps"], signal["time_stamps"]
    outside = times - np.clip(times, stamps[0], stamps[-1])
    onsets = np.interp(times, stamps, np.arange(len(stamps))) / sfreq + outside
    labels = (
        " ".join(v if isinstance(v, str) else f"{v:.15g}" for v in row) for row in markers["time_series"]
    )
    return [Annotation(onset, 0.0, label) for onset, label in zip(onsets.tolist(), labels, strict=True)]
