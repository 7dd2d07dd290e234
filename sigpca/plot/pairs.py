"""Read a signal together with its model or its cleaned version, a little at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.errors import InputError, counted
from ..base.spans import Span, chop
from ..decomposition import Decomposition
from ..io.containers import as_recording, is_many
from ..io.matching import Channels
from ..recording import Recording, Source
from ..recording.census import refuse_infinite
from ..recording.subsample import LARGE
from .envelope import evenly

# A survey reads at most this many pages, and draws about this many points.
MOST_PAGES, SURVEY_POINTS = 200, 1200


class _OnDemand(Source):
    def __init__(self, source: Source) -> None:
        self.source, self.shape, self.dtype, self.order = source, source.shape, source.dtype, source.order

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.source.read(start, stop)


def on_demand(recording: Recording) -> Recording:
    """Return the recording so that a model computes only the rows of its result that are read."""
    return recording.replace(source=_OnDemand(recording.source), wrapped=False)


def check_model(pca: Any) -> None:
    if not isinstance(pca, Decomposition):
        raise InputError(
            f"This plot needs a decomposition, not {type(pca).__name__!r}. Pass sigpca.decompose(x)."
        )


def data_of(pca: Decomposition, x: Any) -> tuple[Recording, np.ndarray, str]:
    """Return the recording to draw, the column of each of the model's channels, and a note for a title."""
    data, note = pca.fitted_data() if x is None else x, ""
    if is_many(data):
        data, note = data[0], f" (recording 1 of {len(data)})"
    return *pca.layout.match(data, allow_absent=True), note


def signal_columns(recording: Recording) -> np.ndarray:
    """Return the columns that fits use, and the bad channels among them, which a cleaner may repair."""
    return recording.replace(bads=()).picks


@dataclass(frozen=True, eq=False)
class Survey:
    """How large a signal and a difference are, on evenly spread pages, relative to each channel's size."""

    pages: list[Span]
    #: The root mean square of the difference on each page, and in each channel.
    page_changes: np.ndarray
    changes: np.ndarray
    #: Rows, and 2 × row: the root mean square of the signal and of the difference around each.
    rows: np.ndarray
    sizes: np.ndarray
    #: Whether every page was read.
    complete: bool
    #: How many gaps were filled on each page. They decide where nothing else changed.
    filled: np.ndarray

    def choose(self, typical: bool) -> Span:
        """Return the page with the median difference, or with the largest."""
        usable = np.flatnonzero(~np.isnan(self.page_changes))
        order = usable[np.lexsort((self.filled[usable], self.page_changes[usable]))]
        return self.pages[order[len(order) // 2 if typical else -1] if len(order) else 0]


class Pair(Source):
    """Three blocks of columns: a signal's channels, the same channels of another, and the difference."""

    def __init__(self, first: Recording, columns: np.ndarray, second: Recording, twins: np.ndarray) -> None:
        self.first, self.columns, self.second, self.twins = first, columns, second, twins
        self.shape, self.dtype = (first.shape[0], 3 * len(columns)), np.dtype(np.float64)

    @classmethod
    def matched(cls, first: Recording, columns: np.ndarray, other: Any) -> Pair:
        second = as_recording(other, fallback_axis=first.time_axis).replace(bads=())
        if second.shape[0] != first.shape[0]:
            raise InputError(
                f"The data has {counted(first.shape[0], 'sample')}, but the cleaned data has "
                f"{second.shape[0]:,}. Pass the same stretch of both."
            )
        if None in (first.given_names, second.given_names) and first.shape == second.shape:
            return cls(first, columns, second, columns)
        return cls(first, columns, *Channels.of(first, columns).match(second))

    @property
    def block_rows(self) -> int:
        return min(self.first.source.block_rows, self.second.source.block_rows)

    def select(self, chosen: np.ndarray) -> Pair:
        return Pair(self.first, self.columns[chosen], self.second, self.twins[chosen])

    def read(self, start: int, stop: int) -> np.ndarray:
        out = np.empty((stop - start, self.shape[1]))
        first, second, difference = np.hsplit(out, 3)
        first[...] = self.first.source.read(start, stop)[:, self.columns]
        refuse_infinite(first, [self.first.channels[column] for column in self.columns])
        second[...] = self.second.source.read(start, stop)[:, self.twins]
        np.subtract(first, second, out=difference)
        return out

    def overview(self, page: int, span: Span | None = None) -> Survey:
        """Measure a bounded number of pages. Bad spans count as gaps."""
        start, stop = span or (0, self.shape[0])
        page = max(min(page, LARGE // (8 * self.first.shape[1])), 16)
        every = np.arange(max((stop - start) // page, 1) + 1)
        every = start + (stop - start) * every // every[-1]
        most = min(LARGE // (page * self.first.shape[1]), MOST_PAGES)
        chosen = evenly(np.arange(len(every) - 1), max(most, 2))
        pages = [(int(every[index]), int(every[index + 1])) for index in chosen]
        complete = len(pages) == len(every) - 1
        parts = max(SURVEY_POINTS // len(pages), 1) if complete else 1
        pieces = [chop([(low, high)], max(-((low - high) // parts), 8)) for low, high in pages]
        measured, filled = zip(*map(self._measure, pieces), strict=True)
        signal, difference = np.concatenate(measured, axis=1)
        # Each channel counts alike, whatever its unit; the median leaves its artifacts standing out.
        unit = np.ma.median(np.ma.masked_invalid(signal), axis=0).filled(0)
        unit = np.where(unit > 0, unit, np.nan)
        page_changes = np.array([_rms(_rms(one[1] / unit, 0), 0) for one in measured])
        rows = np.array([(low + high) // 2 for page_pieces in pieces for low, high in page_pieces])
        sizes = np.array([_rms(signal / unit, 1), _rms(difference / unit, 1)])
        changes = np.nan_to_num(_rms(difference / unit, 0))
        return Survey(pages, page_changes, changes, rows, sizes, complete, np.array(filled))

    def _measure(self, pieces: list[Span]) -> tuple[np.ndarray, int]:
        """Return the signal's and the difference's size, 2 × piece × channel, and the gaps filled."""
        start, stop = pieces[0][0], pieces[-1][1]
        block = self.read(start, stop)
        for low, high in self.first.bad_spans:
            block[max(low - start, 0) : max(high - start, 0)] = np.nan
        first, second, difference = np.hsplit(block, 3)
        sizes = []
        # Sizes are taken about the page's trend.
        for values in (first, difference):
            values = values - np.fmax.reduce(values, axis=0)
            values -= _mean(values, 0)
            ramp = np.where(np.isnan(values), np.nan, np.arange(len(values))[:, None])
            ramp -= _mean(ramp, 0)
            ramp /= np.fmax(_rms(ramp, 0), 1)
            values -= ramp * _mean(values * ramp, 0)
            sizes.append([_rms(values[low - start : high - start], 0) for low, high in pieces])
        return np.array(sizes), int((np.isnan(first) & ~np.isnan(second)).sum())


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    """Return the mean of what is not NaN, and NaN without a warning where there is nothing."""
    there = ~np.isnan(values)
    counts = there.sum(axis=axis)
    return values.sum(axis=axis, where=there) / np.where(counts, counts, np.nan)


def _rms(values: np.ndarray, axis: int) -> np.ndarray:
    """Return the root mean square, gaps aside, at any magnitude."""
    peak = np.fmax.reduce(np.abs(values), axis=axis, keepdims=True)
    return np.sqrt(_mean((values / np.where(peak > 0, peak, 1)) ** 2, axis)) * peak.squeeze(axis)
