"""The small sample of rows that a fit keeps, to notice later changes and to judge the noise's colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..base.spans import Span
from ..recording import Recording

# Up to 16 runs of 16 rows, within 128 kB: copying more would show in the time of a small fit.
RUN_ROWS = 16
MOST_RUNS = 16
MOST_VALUES = 2**14


def sample_spans(recording: Recording) -> list[Span]:
    """Choose short, evenly spread runs of good rows. The choice depends on the shape alone."""
    segments = recording.segments
    count = min(max(MOST_VALUES // (RUN_ROWS * recording.shape[1]), 2), MOST_RUNS)
    each = max(count // len(segments), 1)
    spans = []
    for start, stop in segments[:: -(-len(segments) // count)]:
        step = max((stop - start - RUN_ROWS) // max(each - 1, 1), RUN_ROWS)
        spans += [(row, min(row + RUN_ROWS, stop)) for row in range(start, stop, step)[:each]]
    return spans


@dataclass(frozen=True, eq=False)
class Fitted:
    """The data that a model was fitted on, referred to and not copied."""

    recording: Recording
    spans: list[Span]
    rows: np.ndarray
    strided: bytes = b""

    @classmethod
    def of(cls, recording: Recording) -> Fitted:
        spans = sample_spans(recording)
        rows = np.concatenate(recording.source.read_spans(spans))
        return cls(recording, spans, rows, recording.source.strided())

    def runs(self, columns: np.ndarray) -> list[np.ndarray]:
        return np.split(self.rows[:, columns], np.cumsum([stop - start for start, stop in self.spans])[:-1])

    def unchanged(self) -> Recording:
        """Return the recording, unless its samples were changed in place. Files notice that themselves."""
        source = self.recording.source
        if not source.in_memory:
            return self.recording
        now = source.strided() or np.concatenate(source.read_spans(self.spans)).tobytes()
        if now != (self.strided or self.rows.tobytes()):
            raise InputError(
                "The data was changed in place after the fit, as raw.filter() does. The model is still "
                "valid: pass the data as x, as in reconstruct(x) or project(x), or fit again."
            )
        return self.recording
