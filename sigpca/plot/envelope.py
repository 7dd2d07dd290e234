"""Read a recording of any length into the few thousand points per channel that a figure can show."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np

from ..base.errors import InputError, counted, listing
from ..base.spans import Span
from ..recording import Recording, Source
from ..recording.census import refuse_infinite
from ..recording.source import as_slice
from .timeline import Timeline

ChannelChoice = str | int | Iterable[str | int] | None

# More than the pixels across a page-wide figure, so that an envelope looks like the samples themselves.
BINS = 2000
# Up to this many samples, an envelope would save little.
MOST_SAMPLES = 5000
# With fewer channels than this, numpy reduces row-major blocks several times slower than it transposes them.
NARROW = 16
# A channel's height leaves out this share of its points at each end, so that spikes do not set the gain.
TAIL = 0.01


@dataclass(frozen=True, eq=False)
class Traces:
    """Some channels of a recording over a span of its rows, ready to draw."""

    recording: Recording
    columns: np.ndarray
    timeline: Timeline
    span: Span
    #: The row that each point stands for.
    rows: np.ndarray
    #: Point × channel, with NaN where the line is broken.
    values: np.ndarray
    #: Whether slow drift was taken off the values.
    levelled: bool = False

    @property
    def names(self) -> list[str]:
        return [self.recording.channels[column] for column in self.columns]

    @property
    def quantities(self) -> list[tuple[str, str]]:
        """The unit and the kind of each channel."""
        return [(self.recording.units[column], self.recording.kinds[column]) for column in self.columns]

    @property
    def good(self) -> np.ndarray:
        """Whether each point is outside the bad spans. If none is, all count."""
        good = np.searchsorted(np.ravel(self.recording.good_spans), self.rows, "right") % 2 == 1
        return good if good.any() else ~good

    @property
    def good_values(self) -> np.ndarray:
        return self.values[self.good]


def middles_and_heights(values: np.ndarray, tail: float = TAIL) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle and the height of each column, gaps aside. Both are zero if it has only gaps."""
    ordered, last = np.sort(values, axis=0), np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    places = np.outer([0, tail, 0.25, 0.75, 1 - tail, 1], last).round().astype(int)
    least, low, lower, upper, high, most = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    return lower / 2 + upper / 2, np.where(high > low, high - low, most - least)


def choose_columns(recording: Recording, channels: ChannelChoice) -> np.ndarray:
    """Return the columns of these names or indices, in the order given."""
    width = recording.shape[1]
    if channels is None:
        return np.arange(width)
    items = list(channels) if isinstance(channels, Iterable) and not isinstance(channels, str) else [channels]
    where: dict[object, int] = {name: column for column, name in enumerate(recording.channels)}
    where |= {i: int(i) % width for i in items if isinstance(i, Integral) and -width <= int(i) < width}
    unknown = [item for item in items if item not in where]
    if unknown or not items:
        cause = f"There is no channel {listing(unknown)}" if unknown else "No channel was chosen"
        raise InputError(
            f"{cause}. The data has {counted(width, 'channel')}: {listing(recording.channels)}. "
            "Give some of those as channels= (--channels)."
        )
    return np.array([where[item] for item in items])


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """Return at most this many of the items, evenly spread from the first to the last."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).round().astype(int)]


def read_traces(recording: Recording, columns: np.ndarray, timeline: Timeline, span: Span) -> Traces:
    rows, values = read_points(recording.source, columns, span, recording.breaks)
    refuse_infinite(values, [recording.channels[column] for column in columns])
    return Traces(recording, columns, timeline, span, rows, values)


def read_points(
    source: Source, columns: np.ndarray, span: Span, breaks: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples of a short span, or the envelope of a long one, with the row of each point."""
    start, stop = span
    cuts = np.array([row for row in breaks if start < row < stop], int)
    cuts = cuts if len(cuts) <= BINS else cuts[:0]
    if stop - start <= MOST_SAMPLES:
        blocks = [block[:, columns] for _, block in source.blocks([span])]
        rows, values = np.arange(start, stop), np.concatenate(blocks, dtype=np.float64)
    else:
        edges = np.union1d(start + (stop - start) * np.arange(BINS + 1) // BINS, cuts)
        rows, values = _envelope(source, columns, edges)
    places = np.searchsorted(rows, cuts)
    return np.insert(rows, places, cuts), np.insert(values, places, np.nan, axis=0)


def _envelope(source: Source, columns: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest value between each pair of edges, so that no spike is lost."""
    low, high = np.full((2, len(edges) - 1, len(columns)), np.nan)
    gaps = np.zeros(low.shape, bool)
    picked = as_slice(columns)
    for first, block in source.blocks([(int(edges[0]), int(edges[-1]))], "Drawing"):
        block = np.asfortranarray(block[:, picked]) if len(columns) < NARROW else block[:, picked]
        begin, end = np.searchsorted(edges, [first, first + len(block) - 1], "right")
        cuts = [0, *(edges[begin:end] - first).tolist(), len(block)]
        for index, (a, b) in enumerate(pairwise(cuts), begin - 1):
            part = block[a:b]
            least, most = part.min(axis=0), part.max(axis=0)
            if (missing := least != least).any():
                gaps[index] |= missing
                least, most = np.fmin.reduce(part, axis=0), np.fmax.reduce(part, axis=0)
            np.fmin(low[index], least, out=low[index])
            np.fmax(high[index], most, out=high[index])
    # Going up in one bin and down in the next halves the ink, and the time to draw it.
    low[1::2], high[1::2] = high[1::2], low[1::2].copy()
    points = [low, high, np.where(gaps, np.nan, high)] if gaps.any() else [low, high]
    rows = np.repeat((edges[:-1] + edges[1:] - 1) // 2, len(points))
    return rows, np.stack(points, axis=1).reshape(-1, len(columns))
