"""Take what identifies a person out of a recording."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...recording import Annotation, Recording
from ..mne_channels import TAGS
from ..mne_log import quiet
from ..mne_objects import MneOrigin
from . import edf_fields
from .edf import EdfOrigin
from .timeline import EegOrigin

# Words that name nobody: stand-ins for a name, and those that make an annotation a bad span or a break.
_NO_NAMES = frozenset({"name", "anonymous", "unknown", "bad", "edge", "boundary", "new", "segment"})


def anonymized(recording: Recording) -> Recording:
    """Return the recording without its date and all that its header says of the subject and the staff.

    Where an annotation repeats the subject's name or code, that becomes "X". No samples are read.
    """
    origin = recording.origin
    if not isinstance(origin, EegOrigin):
        return recording.replace(start=None)
    words: set[str] = set()
    if isinstance(origin, EdfOrigin):
        words = _names(edf_fields.subject_info(origin.header.patient))
        origin = replace(origin, header=replace(origin.header, patient="", recording=""))
    elif isinstance(origin, MneOrigin):
        words = _names(origin.template.info["subject_info"])
        origin = replace(origin, template=_stripped(origin.template, words))
    origin = replace(origin, annotations=_relabelled(origin.annotations, words))
    return recording.replace(origin=origin, start=None, annotations=_relabelled(recording.annotations, words))


def _names(subject: Mapping[str, Any] | None) -> set[str]:
    """Return the words of the subject's name and code, but for those as short as an event's code."""
    keys = ("his_id", "first_name", "middle_name", "last_name")
    text = " ".join(str((subject or {}).get(key) or "") for key in keys)
    words = set(re.findall(r"[^\W_]{3,}", text.casefold())) - _NO_NAMES
    return {word for word in words if not (word.isdigit() and len(word) == 3)}


def _blanked(words: set[str], label: str) -> str:
    return re.sub(r"[^\W_]+", lambda word: "X" if word[0].casefold() in words else word[0], label)


def _relabelled(marks: Iterable[Annotation], words: set[str]) -> tuple[Annotation, ...]:
    return tuple(mark._replace(label=_blanked(words, mark.label)) for mark in marks)


def _stripped(template: Any, words: set[str]) -> Any:
    from ..mne_private import without_samples

    result, description = without_samples(template), template.info["description"] or ""
    with quiet():
        if getattr(result, "annotations", None) is not None:
            result.set_meas_date(None)
            labels = set(result.annotations.description.tolist())
            result.annotations.rename(dict(zip(labels, map(partial(_blanked, words), labels), strict=True)))
        result.info.set_meas_date(None).anonymize()
    result.info["subject_info"] = result.info["experimenter"] = None
    result.info["description"] = description if description.startswith(TAGS) else None
    return result
