"""The spans that a user names, by their times or by their annotations."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ...base.errors import InputError, listing
from ...base.spans import Span, union
from ...recording import Recording

#: ``(start, stop)`` in seconds from the first row, the label of some annotations, or a list of either.
Spans = str | tuple[float, float] | Sequence[str | tuple[float, float]] | None


def _is_pair(value: Any) -> bool:
    return (
        isinstance(value, Sequence | np.ndarray)
        and len(value) == 2
        and all(isinstance(v, Real) for v in value)
    )


def _seconds(recording: Recording, span: Any, option: str) -> list[tuple[float, float]]:
    length = recording.shape[0] / (recording.sfreq or 1)
    if isinstance(span, str):
        marks = [mark for mark in recording.annotations if mark.label == span and mark.duration > 0]
        if not marks:
            labels = (
                listing(dict.fromkeys(m.label for m in recording.annotations if m.duration > 0)) or "none"
            )
            raise InputError(
                f"{option} names {span!r}, but the annotations that have a duration are: {labels}."
            )
        return [(mark.onset, mark.onset + mark.duration) for mark in marks]
    if not (_is_pair(span) and 0 <= span[0] < min(span[1], length)):
        raise InputError(
            f"{option} takes an annotation's label, or a start and a later stop in seconds within the "
            f"recording's {length:g} s, not {span!r}."
        )
    return [(span[0], min(span[1], length))]


def rows_of(recording: Recording, spans: Spans, option: str) -> list[Span]:
    """Return the rows that these spans cover."""
    if spans is None:
        return []
    many = isinstance(spans, Sequence | np.ndarray) and not isinstance(spans, str) and not _is_pair(spans)
    each: Any = spans if many else [spans]
    sfreq = recording.sfreq or 1
    times = [pair for span in each for pair in _seconds(recording, span, option)]
    return union(((max(round(a * sfreq), 0), round(b * sfreq)) for a, b in times), recording.shape[0])
