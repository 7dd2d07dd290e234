"""What a channel's label says that it records. EDF and its kin have no other field for that."""

import re
from functools import lru_cache

# Whole words, so that "Cz", "Temporal" and "Block" say nothing. The first pattern that matches decides.
_PATTERNS = {
    "eog": r"eog|\b[lr]oc\b|^(eeg )?e [12] [am] [12]$|\beyes?\b",
    "ecg": r"ecg|ekg",
    "emg": r"emg|\b(chin|submental|legs?|[lr]leg|tibialis)\b",
    "stim": r"\b(sti|stim|trig|trigger|triggers|trg|status|markers?|mark|events?)\b",
    "misc": (
        r"\b(acc|accel\w*|acc[xyz]|gyro?[xyz]?|gyroscope|resp|respiration|airflow|flow|thorax|thor|chest"
        r"|abdomen|abdo?|snore|s[ap]o 2|pleth|ppg|pulse|hr|gsr|eda|temp|temperature|photic|position"
        r"|battery|counter|rawcq|interpolated|timestamp|misc|aux|erg)\b|^[xyz] dir$"
        # Sleep laboratories' other sensors.
        r"|\b(effort|sound|mic|microphone|light|lux|cannula|nasal|therm|thermistor|thermocouple|pressure"
        r"|cpap|leak|(et|tc)?co 2|oxygen|heart ?rate|body ?pos|actigraphy)\b"
        # The trends of intensive-care monitors: inter-burst interval, bursts and suppression.
        r"|\b(ibi|bursts|suppr)\b"
        # Emotiv's contact and signal quality, motion sensors and clock.
        r"|\b(cq|eq|mot|time stamp)\b"
        # Nihon Kohden's reference-state, DC, extra-input and earth channels.
        r"|^pol (\$.*|(dc|x) \d+|e)$"
    ),
}


@lru_cache(maxsize=4096)
def kind_from_label(label: str) -> str | None:
    """Return "eog", "ecg", "emg", "stim" or "misc" for a label that says so, and None for any other.

    Examples
    --------
    >>> [kind_from_label(label) for label in ("HEOG", "EEG EKG1-Ref", "acc1", "STI 014", "Fc5.")]
    ['eog', 'ecg', 'misc', 'stim', None]
    """
    words = " ".join(re.findall(r"[a-z$]+|\d+", label.lower()))
    return next((kind for kind, pattern in _PATTERNS.items() if re.search(pattern, words)), None)
