"""The Moments of each of a few long stretches of time, in one pass."""

from collections.abc import Callable, Sequence

import numpy as np

from ..base.progress import track
from ..base.spans import Span
from ..base.threads import parallel
from ..core.moments import Moments
from ..recording import Recording
from ..recording.source import Columns


def equal_parts(spans: Sequence[Span], count: int, before: int = 0, total: int = 0) -> list[list[Span]]:
    """Share out the spans' rows, in order, among ``count`` parts of equal length.

    Where they are only some of ``total`` rows, with ``before`` ahead of them, some parts stay empty.
    """
    total = total or sum(stop - start for start, stop in spans)
    parts: list[list[Span]] = [[] for _ in range(count)]
    for start, stop in spans:
        while start < stop:
            index = before * count // total
            length = min(stop - start, -(-(index + 1) * total // count) - before)
            parts[index].append((start, start + length))
            start, before = start + length, before + length
    return parts


def moments_in(columns: Columns, unit: np.ndarray | float, single: bool, block: np.ndarray) -> Moments:
    """Measure a block's columns, each divided by its unit."""
    return Moments.of(block[:, columns] / unit) if np.ndim(unit) else Moments.of(block, columns, single)


def measure_stretches(
    recording: Recording, work: Callable[[np.ndarray], Moments], parts: list[list[Span]], copies: bool = True
) -> list[Moments]:
    """Merge ``work(block)`` within each part. Unless it ``copies`` its block, that may be a whole part."""
    source = recording.source

    def measured(spans: list[Span]) -> Moments:
        if copies:
            return source.reduce(work, Moments.merge, spans)
        return source.survey(work, Moments.merge, spans, [])[0]

    # A cluster spreads each part over its workers.
    each = map if source.distributed else parallel
    return source.quickly(lambda: list(track(each(measured, parts), len(parts), "Intervals")))
