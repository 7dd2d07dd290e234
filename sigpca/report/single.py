"""The report of one result."""

import base64
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..plot import offscreen, save_figure
from .facts import facts_of
from .figures import Drawing, drawings, subject
from .methods import methods
from .pages import render, versions
from .words import background, findings

# What a summary holds of the options that were chosen.
SETTINGS = ("method", "n_components", "centred", "scaling", "stages", "confidence")
# Longer tables start folded.
MOST_OPEN_ROWS = 24

# matplotlib draws on one thread at a time, and a cluster's worker may have several.
_drawing = threading.Lock()


def report_page(
    result: Any, x: Any, cleaned: Any, note: str, settings: Mapping[str, object] | None, use: str = ""
) -> bytes:
    """Return the page that ``write_report`` writes. ``use`` says how a saved model was applied."""
    recording = subject(result, x)
    if getattr(result, "kind", "") == "eeg_cleaner" and recording is not None and cleaned is None:
        result = result.run(recording)
    summary = result.summary()
    name = recording.path.name if recording is not None and recording.path else ""
    return render(
        "page.html",
        name=name,
        title=summary.title,
        tables=summary.tables,
        findings=[line for line in (note, *findings(result, summary, recording)) if line],
        background=background(result),
        figures=[(drawing, _image(drawing)) for drawing in drawings(result, recording, cleaned)],
        methods=methods([summary.json() | facts_of(result, recording, use)]),
        settings=settings or {name: summary.values[name] for name in SETTINGS if name in summary.values},
        versions=versions(),
        most_open_rows=MOST_OPEN_ROWS,
    )


def _image(drawing: Drawing) -> str:
    with _drawing, offscreen(), tempfile.TemporaryDirectory() as folder:
        return base64.b64encode(save_figure(drawing.draw(), Path(folder, "figure.png")).read_bytes()).decode()
