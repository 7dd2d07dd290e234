"""Channel kinds and units, to and from an ``mne.Info``."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..recording import Recording
from ..recording.recording import SENSOR
from .formats.edf_header import Signal
from .labels import kind_from_label

# FIF's codes for units.
_UNITS = {1: "m", 3: "s", 5: "K", 6: "M", 7: "rad", 101: "Hz", 103: "Pa", 107: "V", 110: "S", 112: "T"}
_UNITS |= {114: "°C", 116: "lx", 117: "V/m²", 201: "T/m", 210: "px"}
_CODES = {unit: code for code, unit in _UNITS.items()}
#: MNE has no type for a plain sensor and no code for most units, so the description holds those, after this.
TAGS = "Kinds and units: "


def mne_type(kind: str) -> str:
    """Return MNE's name for a kind of channel."""
    return "misc" if kind == SENSOR else kind


def meanings(info: Any, signals: Mapping[str, Signal]) -> Iterator[tuple[str, str]]:
    """Yield each channel's kind and unit.

    MNE types as EEG in volts whatever a file does not type, so there the label is read too, and the header
    in ``signals`` if the file was an EDF.
    """
    description = info["description"] or ""
    tags = json.loads(description[len(TAGS) :]) if description.startswith(TAGS) else {}
    for ch, kind in zip(info["chs"], _types(info), strict=True):
        name, unit = ch["ch_name"], _UNITS.get(ch["unit"], "")
        if name in tags and mne_type(tags[name][0]) == kind:
            yield tuple(tags[name])
            continue
        if kind == "eeg" and name in signals:
            kind, stored_unit, _ = signals[name].meaning
            unit = unit if signals[name].is_voltage or kind == "eeg" else stored_unit
        elif kind == "eeg":
            kind = kind_from_label(name) or kind
        yield kind, "" if kind == "stim" else unit


def _types(info: Any) -> Iterator[str]:
    """Yield what ``get_channel_types`` gives, asking MNE only once for each sort of channel."""
    from mne import channel_type

    known: dict[tuple[int, int, int], str] = {}
    for index, ch in enumerate(info["chs"]):
        key = ch["kind"], ch["coil_type"], ch["unit"]
        if key not in known:
            known[key] = channel_type(info, index)
        yield known[key]


def retype(info: Any, recording: Recording, signals: Mapping[str, Signal]) -> None:
    """Make ``meanings`` give the recording's kinds and units, by MNE's types as far as those go."""
    import mne

    projected = {name for projector in info["projs"] for name in projector["data"]["col_names"]}
    wanted = list(zip(recording.kinds, recording.units, strict=True))
    for ch, old, (kind, unit) in zip(info["chs"], list(_types(info)), wanted, strict=True):
        if old != mne_type(kind) and ch["ch_name"] not in projected:
            model = mne.create_info(1, 1.0, mne_type(kind))["chs"][0]
            ch.update({key: model[key] for key in ("kind", "coil_type", "unit")})
        if mne_type(kind) == "misc" and unit in _CODES:
            ch["unit"] = _CODES[unit]
    if (info["description"] or TAGS).startswith(TAGS):
        info["description"] = None
        rows = zip(recording.channels, wanted, meanings(info, signals), strict=True)
        if tags := {name: meant for name, meant, read in rows if meant != read}:
            info["description"] = TAGS + json.dumps(tags)
