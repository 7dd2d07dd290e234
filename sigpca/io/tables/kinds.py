"""The kinds of a table's channels: all sensors, unless their names show an EEG or MEG log."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...recording import Source
from ...recording.recording import SENSOR
from ..labels import kind_from_label
from .headings import Heading

_ELECTRODE = re.compile(
    r"(?:raw[ _]|eeg\.)?((?:fp|af|f[ct]?|c|cp|tp?|po?|[oiam])(?:z|\d\d?h?))(?:[-_ :](?!c?q)\w{1,4})?\.*"
)
# P1, T3 and C2 also name pressures, temperatures and concentrations; these name nothing else.
_TELLING = re.compile(r"fp[12z]|af[3478z]|(f|fc|c|cp|p|po|o)z|tp(9|10)|po[3478]")
_SAYS_EEG = re.compile(r"(?<![a-z])(eeg|exg)(?![a-z])")
_SAYS_EOG = re.compile(r"[hvlr]?eog")
_SAYS_MEG = re.compile(r"meg ?\d+")
_TRIGGER = re.compile(r"(sti|stim|trig|trigger|marker)( ?(channel|\d+))?")
# Headsets whose programs write microvolts and do not say so: Muse, Emotiv Insight and Emotiv EPOC.
_HEADSETS = ["tp9 af7 af8 tp10", "af3 t7 pz t8 af4", "af3 f7 f3 fc5 t7 p7 o1 o2 p8 t8 fc6 f4 f8 af4"]


def _electrode(name: str) -> str:
    found = _ELECTRODE.fullmatch(name)
    return found[1] if found else ""


def _kind(heading: Heading) -> str:
    name = heading.name.lower()
    if _SAYS_MEG.fullmatch(name):
        # Neuromag numbers its gradiometers with four digits that end in 2 or 3.
        return (
            "grad" if "/" in heading.unit or (not heading.unit and re.search(r"\d{3}[23]$", name)) else "mag"
        )
    # Emotiv puts "EEG." before its counters and battery level too.
    scalp = _electrode(name) or (_SAYS_EEG.search(name) and not re.match(r"eeg\.[a-z]{4}", name))
    return kind_from_label(heading.name) or ("eeg" if scalp else "")


def find_kinds(headings: Sequence[Heading]) -> tuple[str, ...] | None:
    """Return each channel's kind, or None if all are plain sensors."""
    names = [heading.name.lower() for heading in headings]
    electrodes = {_electrode(name) for name in names}
    # Fx, Fy and Fz are forces.
    telling = {name for name in electrodes if _TELLING.fullmatch(name) and f"{name[:-1]}y" not in names}
    said = any(_SAYS_EEG.search(name) or _SAYS_MEG.fullmatch(name) for name in names)
    if said or telling or {"o1", "o2"} <= electrodes:
        kinds = [_kind(heading) for heading in headings]
        brain = sum(kind in ("eeg", "mag", "grad") for kind in kinds)
        if brain >= 2 and (said or len(telling) > 1 or brain > kinds.count("")):
            # An unknown name in the unit of the electrodes, as from a file of EEG, is one of them.
            units = {heading.unit for heading, kind in zip(headings, kinds, strict=True) if kind == "eeg"} - {
                ""
            }
            pairs = zip(headings, kinds, strict=True)
            return tuple(kind or ("eeg" if heading.unit in units else "misc") for heading, kind in pairs)
    # Beside an EOG, labels mean what they do in EEG. Elsewhere "temp" and "acc x" are the signal itself.
    if any(_SAYS_EOG.match(name) for name in names):
        return tuple(kind_from_label(name) or SENSOR for name in names)
    triggers = tuple("stim" if _TRIGGER.fullmatch(name) else SENSOR for name in names)
    return triggers if "stim" in triggers and SENSOR in triggers else None


@lru_cache(maxsize=16)
def _by_names(headings: tuple[Heading, ...]) -> tuple[tuple[str, ...] | None, tuple[int, ...]]:
    """Return the kinds, and the EEG columns if they are those of a headset that writes microvolts."""
    kinds = find_kinds(headings)
    eeg = [column for column, kind in enumerate(kinds or ()) if kind == "eeg"]
    names = [headings[column].name.lower() for column in eeg]
    openbci = all(name.startswith("exg channel") for name in names)
    known = openbci or " ".join(map(_electrode, names)) in _HEADSETS
    return kinds, tuple(eeg) if known else ()


def describe_channels(headings: Sequence[Heading], source: Source) -> tuple[Any, Any]:
    """Return the channels' kinds and units, or None for either where nothing is known."""
    (kinds, eeg), units = _by_names(tuple(headings)), [heading.unit for heading in headings]
    # No EEG reaches a volt, so a table that was converted is not mistaken for the headset's own.
    if eeg and (np.abs(source.read(0, min(source.shape[0], 256))[:, eeg]) > 1).any():
        units = [unit or "µV" * (column in eeg) for column, unit in enumerate(units)]
    return kinds, tuple(units) if any(units) else None
