"""What a study's table and a methods paragraph need to know of a result, beyond its summary's values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.spans import union
from ..base.units import display_unit
from ..io.formats.timeline import is_bad
from ..recording import Recording

if TYPE_CHECKING:
    from ..eeg.clean.cleaning import Cleaning


def facts_of(result: Any, recording: Recording | None, use: str = "") -> dict[str, Any]:
    """Return plain values, which a later run can read back. ``use`` says how a saved model was applied."""
    from ..eeg.clean.cleaning import Cleaning
    from ..sensors.monitor import Check

    is_model = hasattr(result, "kind")
    kind = result.kind if is_model else {Cleaning: "cleaning", Check: "check"}.get(type(result))
    facts = {
        "kind": kind,
        "use": use,
        # Whether the summary's values are of this recording, and not of the data that was fitted.
        "is_own": not (is_model and use),
        "criterion": getattr(result, "criterion", None),
        "is_robust": kind == "decomposition" and result.spikes is not None,
    }
    if kind == "denoiser":
        hum = result.engine and result.engine.mains
        facts["mains"] = [line.nominal for line in hum.lines] if hum else []
        facts["is_dense"] = bool(result.engine and result.engine.patches)
        facts["has_wavelets"] = bool(result.engine and result.engine.wavelets)
    if recording is not None:
        seconds = recording.shape[0] / recording.sfreq if recording.sfreq else None
        width = len(recording.replace(bads=()).picks)
        facts |= {"seconds": seconds, "sfreq": recording.sfreq, "n_channels": width}
    return facts | _cleaning(result) if kind == "cleaning" else facts


def _cleaning(cleaning: Cleaning) -> dict[str, Any]:
    recording: Recording = cleaning.recording
    sfreq, rows = recording.sfreq or 1.0, recording.shape[0]
    spans: dict[str, list[tuple[int, int]]] = {}
    for onset, duration, label in cleaning.events:
        spans.setdefault(label, []).append((round(onset * sfreq), round((onset + duration) * sfreq)))

    def covered(parts: list[tuple[int, int]]) -> int:
        return sum(stop - start for start, stop in union(parts, rows))

    kinds = dict(zip(recording.channels, recording.kinds, strict=True))
    column = recording.channels.index(next(iter(cleaning.removed)))
    unit, factor = display_unit(recording.units[column], "eeg")
    marked = [name for name in recording.bads if kinds.get(name) == recording.kinds[column]]
    bad = {*marked, *cleaning.bad_channels}
    return {
        "seconds": rows / sfreq,
        "sfreq": sfreq,
        "n_channels": len(bad | set(cleaning.removed)),
        "n_bad": len(bad),
        "marked_before": marked,
        "bad_seconds_before": (rows - recording.n_good) / sfreq,
        "event_seconds": {label: covered(own) / sfreq for label, own in spans.items()},
        "bad_share": covered([span for label in filter(is_bad, spans) for span in spans[label]]) / rows,
        "removed_uv": float(np.median(list(cleaning.removed.values()))) * factor if unit == "µV" else None,
        "has_eog": any(kind == "eog" and name not in recording.bads for name, kind in kinds.items()),
    }
