"""The small sample of rows that a fit keeps, to notice later changes and to judge the noise's colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..base.spans import Span, spread
from ..core.memory import FRAME_ROWS
from ..recording import ArraySource, Recording
from ..recording.source import as_slice
from ..recording.subsample import MEDIUM, SMALL, subsample_rows

#: A sample is this many runs, spread over the recording.
RUNS = 8
# With this many rows for each channel, whitened noise stays under twice its mean eigenvalue.
ROWS_PER_CHANNEL = 16


def sample_spans(recording: Recording) -> list[Span]:
    """Choose the runs of rows to copy during a fit. The choice depends on the shape alone."""
    if not isinstance(recording.source, ArraySource):
        return _runs(recording, _rows_for_rank(recording))
    # An array can be sampled later, if it is left alone. To copy over 32 kB would show in a small fit's time.
    return _runs(recording, max(subsample_rows(recording.shape[1], SMALL // 256), 4 * RUNS))


def _rows_for_rank(recording: Recording) -> int:
    width = recording.shape[1]
    return min(max(RUNS * FRAME_ROWS, ROWS_PER_CHANNEL * width), subsample_rows(width, MEDIUM))


def _runs(recording: Recording, rows: int) -> list[Span]:
    """Choose evenly spread runs of good rows, about this many in all."""
    segments, total = recording.segments, recording.n_good
    if total <= rows:
        return segments
    length = max(rows // RUNS, 1)
    if len(segments) > 1:
        return spread(segments, rows, length)
    first, step = segments[0][0], (total - length) // (RUNS - 1)
    return [(first + i * step, first + i * step + length) for i in range(RUNS)] if step else segments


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
        """Return runs of rows to judge the noise by: those kept, or longer ones from an unchanged array."""
        source, picked = self.recording.source, as_slice(columns)
        if self.strided and source.strided() == self.strided:
            spans = _runs(self.recording, _rows_for_rank(self.recording))
            runs = [run[:, picked] for run in source.read_spans(spans)]
            if all(np.isfinite(run).all() for run in runs):
                return runs
        return np.split(self.rows[:, picked], np.cumsum([stop - start for start, stop in self.spans])[:-1])

    def unchanged(self) -> Recording:
        """Return the recording, unless its samples were changed in place. Files notice that themselves."""
        source = self.recording.source
        if not (source.in_memory or self.strided):
            return self.recording
        now = source.strided() or np.concatenate(source.read_spans(self.spans)).tobytes()
        if now != (self.strided or self.rows.tobytes()):
            raise InputError(
                "The data was changed in place after the fit, as raw.filter() does. The model is still "
                "valid: pass the data as x, as in reconstruct(x) or project(x), or fit again."
            )
        return self.recording
