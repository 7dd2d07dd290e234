"""The header fields to which EDF+ gives a structure: patient, recording, start and prefiltering.

References
----------
Kemp and Olivan (2003), European data format 'plus' (EDF+), Clinical Neurophysiology 114, 1755-1761.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np

from .edf_header import TRIGGER_NAMES, Header, Signal, as_ascii

#: The years that the header's two digits stand for. The first day of them stands for no date.
YEARS = range(1985, 2085)
NO_DATE = date(YEARS[0], 1, 1)
#: Our files put this and the true number of samples in the recording field if their last record is padded.
TRUE_LENGTH = "sigpca_samples_"

_FIELD_LENGTH = 80
# Spelled out, since strptime and strftime follow the locale.
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def _long_date(text: str) -> date | None:
    """Read a date such as 02-AUG-1951."""
    with suppress(ValueError):
        day, month, year = text.upper().split("-")
        if len(year) == 4:
            return date(int(year), _MONTHS.index(month) + 1, int(day))
    return None


def _spelled(day: date | None) -> str:
    return f"{day.day:02}-{_MONTHS[day.month - 1]}-{day.year:04}" if day else "X"


def start_date(header: Header) -> date | None:
    """Return the day on which the recording starts, if the header gives one."""
    words = header.recording.split()
    stated = words[1] if len(words) > 1 and words[0] == "Startdate" else ""
    if whole := _long_date(stated):
        return whole
    with suppress(ValueError):
        day, month, year = map(int, re.findall(r"\d+", header.date))
        short = date(YEARS[(year - YEARS[0]) % len(YEARS)], month, day)
        return None if stated == "X" and short == NO_DATE else short
    return None


def start_time(header: Header) -> time:
    """Return the time of day at which the recording starts, to the second. Midnight stands for none."""
    with suppress(ValueError):
        hour, minute, second = map(int, re.findall(r"\d+", header.time))
        return time(hour, minute, second, tzinfo=UTC)
    return time(tzinfo=UTC)


def _patient_words(text: str) -> list[str] | None:
    """Return the code, sex, birth date, name and further subfields, or None for free text."""
    words = text.split()
    if len(words) < 4 or words[1].upper() not in ("F", "M", "X"):
        return None
    born = _long_date(words[2])
    return [words[0], words[1].upper(), _spelled(born), *words[3:]] if born or words[2] == "X" else None


def patient_field(text: str) -> str:
    """Return a patient field as EDF+ wants it. Free text follows four subfields that say "unknown"."""
    text = as_ascii(text)
    field = " ".join(_patient_words(text) or ["X", "X", "X", "X", *text.split()])
    # MNE cannot open a file in which one subfield has two equals signs.
    return re.sub(r"(=\S*)", lambda rest: "=" + rest[0][1:].replace("=", ":"), field)[:_FIELD_LENGTH]


def recording_field(text: str, start: datetime | None, true_length: int | None) -> str:
    """Return a recording field as EDF+ wants it, with this start and all else that ``text`` says."""
    words = re.sub(rf"{TRUE_LENGTH}\d+", "X", as_ascii(text)).split()
    day = _spelled(start and start.date())
    if words[:1] == ["Startdate"] and len(words) > 1 and (words[1] == "X" or _long_date(words[1])):
        day = "X" if words[1] == "X" else day
        words = words[2:] + ["X"] * (5 - len(words))
    else:
        words = ["X", "X", "X", *words]
    length = f" {TRUE_LENGTH}{true_length}" if true_length else ""
    if length and words[2:] == ["X"]:
        words = words[:2]
    words = " ".join(["Startdate", day, *words]).split()
    # Shorten from the end, but leave each of the five subfields that must be there.
    for index in reversed(range(2, len(words))):
        excess = len(" ".join(filter(None, words))) + len(length) - _FIELD_LENGTH
        if excess > 0:
            words[index] = words[index][:-excess] or ("X" if index < 5 else "")
    return " ".join(filter(None, words)) + length


def subject_info(patient: str) -> dict[str, Any] | None:
    """Return a patient field under the keys of MNE's ``subject_info``."""
    words = _patient_words(patient)
    if words is None:
        return {"his_id": patient} if patient else None
    code, sex, born, name, *more = words
    names = name.split("_")
    keys = {2: ("first_name", "last_name"), 3: ("first_name", "middle_name", "last_name")}.get(len(names))
    found: dict[str, Any] = dict(zip(keys, names, strict=True)) if keys else {"last_name": name}
    found |= {"his_id": code, "sex": "XMF".index(sex)}
    if birthday := _long_date(born):
        found["birthday"] = birthday
    # MNE's own further subfields.
    for key, value in re.findall(r"\b(hand|height|weight)=(\d+\.?\d*)", " ".join(more)):
        found[key] = int(float(value)) if key == "hand" else float(value)
    return found


def band(signals: Iterable[Signal], sfreq: float) -> tuple[float, float]:
    """Return the band in Hz that the prefiltering of all signals leaves, as MNE does."""
    text = " ".join({s.prefiltering for s in signals if s.label.lower() not in TRIGGER_NAMES})
    highs, lows = (re.findall(rf"{key}:\s*(\d+[.,]?\d*)", text) for key in ("HP", "LP"))
    highpass = max((float(edge.replace(",", ".")) for edge in highs), default=0.0)
    lowpass = min((float(edge.replace(",", ".")) or sfreq / 2 for edge in lows), default=sfreq / 2)
    return (highpass, lowpass) if highpass <= lowpass else (0.0, sfreq / 2)


def prefiltering_field(text: str, highpass: float, lowpass: float, sfreq: float) -> str:
    """Return a prefiltering field with this band, and all else that ``text`` says, such as a notch."""
    edges = {"HP": highpass if highpass > 0 else None, "LP": lowpass if lowpass < sfreq / 2 else None}
    stated = []
    for key, edge in edges.items():
        if edge is not None:
            text = re.sub(rf"{key}:\s*[^\s;]*(\s*Hz)?;?", "", text)
            stated.append(f"{key}:{np.format_float_positional(edge, 6, fractional=False, trim='-')}Hz")
    return " ".join([*stated, *text.split()])
