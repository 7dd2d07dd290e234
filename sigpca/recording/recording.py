"""A recording: its samples on demand, and what is known about its channels and its time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ..base.errors import counted
from ..base.spans import Span, complement, split_at, spread
from .source import ArraySource, Columns, Source, as_slice, floating
from .stage import Kernel, Stage
from .subsample import LARGE, subsample_rows

T = TypeVar("T")

#: The kind of a channel that nothing more is known about, such as a table's column.
SENSOR = "sensor"
#: The kinds, by MNE's names, that record the brain. The rest (stim, eog, ecg, misc, ...) are carried through.
BRAIN_KINDS = frozenset(
    {"eeg", "mag", "grad", "csd", "seeg", "ecog", "dbs", "hbo", "hbr", "fnirs_cw_amplitude", "fnirs_od"}
)
# The conversions that a recording offers. They are built on it, so they are looked up only when called.
EXPORTS = {"mne": "sigpca.io.mne_objects:to_mne", "pandas": "sigpca.io.frames:to_pandas"}


class Annotation(NamedTuple):
    """A labelled stretch of time, in seconds from the first row."""

    onset: float
    duration: float
    label: str


class Origin(Protocol):
    """What ``io`` remembers of the container or file that a recording came from."""

    def restore(self, recording: Recording) -> Any:
        """Return the recording's samples in a new container like the original."""


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """A time × channel signal. Get one from :func:`sigpca.read`.

    Attributes
    ----------
    data : ndarray, time × channel
        Every numeric channel, with NaN for gaps. A large file is loaded only when this is used.
    channels, kinds, units : list of str
        One entry per column of ``data``. An unknown unit is empty.
    sfreq : float or None
        Samples per second, where known.
    times : ndarray
        Seconds per row; the row number where neither times nor a rate are known.
    start : datetime or None
        When the first row was recorded.
    bads : tuple of str
        Channels marked bad.
    bad_spans : tuple of (int, int)
        Rows that stay out of every fit and are carried through unchanged.
    breaks : tuple of int
        Rows that do not follow on from the row before: a jump in time, or a new epoch.
    left_out : mapping
        The file's columns that are not in ``data``, each with the reason.
    """

    source: Source
    #: The names, kinds and units as given. None where the container has none, as a bare array does.
    given_names: tuple[str, ...] | None = None
    given_kinds: tuple[str, ...] | None = None
    given_units: tuple[str, ...] | None = None
    sfreq: float | None = None
    #: Gives the seconds per row where they are not ``row / sfreq``.
    clock: Callable[[], np.ndarray] | None = None
    start: datetime | None = None
    bads: tuple[str, ...] = ()
    bad_spans: tuple[Span, ...] = ()
    breaks: tuple[int, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    #: For a channel of codes 0, 1, 2, ...: the text of each, which tables write beside it.
    legends: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Sentences on how the input was understood, for ``sigpca info``.
    notes: tuple[str, ...] = ()
    #: One line on how a table was read, which every result repeats. Empty for other input.
    read_as: str = ""
    path: Path | None = None
    #: Every file that the samples and their description come from, ``path`` included.
    files: tuple[Path, ...] = ()
    #: The axis of the bare array that was time.
    time_axis: int = 0
    origin: Origin | None = None
    #: True where the caller passed a container, so that results go back into one.
    wrapped: bool = False
    #: Turns the origin's container into the caller's, where that was read by way of another.
    convert: Callable[[Any], Any] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape

    @cached_property
    def data(self) -> np.ndarray:
        return self.source.load()

    @cached_property
    def channels(self) -> list[str]:
        return list(self.given_names or map(str, range(1, self.shape[1] + 1)))

    @cached_property
    def kinds(self) -> list[str]:
        return list(self.given_kinds or [SENSOR] * self.shape[1])

    @cached_property
    def units(self) -> list[str]:
        return list(self.given_units or [""] * self.shape[1])

    @cached_property
    def times(self) -> np.ndarray:
        return self.clock() if self.clock else np.arange(self.shape[0]) / (self.sfreq or 1.0)

    @cached_property
    def unused(self) -> dict[str, str]:
        """The channels that fits leave alone, each with the reason."""
        if self.given_kinds is None and not self.bads:
            return {}
        kinds = set(self.kinds)
        # A recording of nothing but EMG, ECG or misc channels is about those.
        signal = kinds & (BRAIN_KINDS | {SENSOR}) or kinds - {"stim"}
        return {
            name: "marked bad" if kind in signal else f"{kind} channel"
            for name, kind in zip(self.channels, self.kinds, strict=True)
            if kind not in signal or name in self.bads
        }

    @cached_property
    def picks(self) -> np.ndarray:
        """The columns that fits use."""
        if not self.unused:
            return np.arange(self.shape[1])
        return np.flatnonzero([name not in self.unused for name in self.channels])

    @cached_property
    def good_spans(self) -> list[Span]:
        """The rows outside the bad spans."""
        return complement(self.bad_spans, self.shape[0])

    @cached_property
    def segments(self) -> list[Span]:
        """The good rows, cut at the breaks: the stretches that a filter may run along."""
        return split_at(self.good_spans, self.breaks) if self.breaks else self.good_spans

    @property
    def n_good(self) -> int:
        """The number of rows outside the bad spans."""
        return sum(stop - start for start, stop in self.good_spans) if self.bad_spans else self.shape[0]

    def replace(self, **changes: Any) -> Recording:
        """Return a copy with these fields changed."""
        # Five times as quick as dataclasses.replace. What was cached may follow from what changes, and goes.
        twin, own = object.__new__(Recording), vars(self)
        vars(twin).update({name: own[name] for name in self.__dataclass_fields__}, **changes)
        return twin

    def blocks(self, label: str = "Reading") -> Iterator[tuple[int, np.ndarray]]:
        """Yield ``(first row, block)`` over all rows and columns, in order."""
        return self.source.blocks([(0, self.shape[0])], label)

    def reduce(self, work: Callable[[np.ndarray], T], merge: Callable[[T, T], T]) -> T:
        """Merge ``work(block)`` over the good rows, on all cores. Blocks have every column."""
        return self.source.reduce(work, merge, self.good_spans)

    def excerpts(
        self, columns: Columns, length: int, size: int = LARGE, least_rows: int = 0
    ) -> list[tuple[int, np.ndarray]]:
        """Return the fixed subsample for statistics that do not merge, as ``(first row, block)`` pairs.

        It is every segment if they fit the ``size`` (see ``subsample``), else evenly spread pieces of
        up to ``length`` rows. It depends only on the shape, so memory, files and Dask give the same.
        """
        width = len(np.arange(self.shape[1])[columns])
        spans = spread(self.segments, subsample_rows(width, size, least_rows), length)
        picked = as_slice(columns)
        # In groups, so that the columns not asked for never pile up.
        step = max(len(spans) if self.source.distributed else self.source.block_rows // length, 1)
        copy = not self.source.in_memory and width < self.shape[1]
        groups = (self.source.read_spans(spans[i : i + step]) for i in range(0, len(spans), step))
        blocks = (
            block[:, picked].copy("K") if copy else block[:, picked] for group in groups for block in group
        )
        return [(start, block) for (start, _), block in zip(spans, blocks, strict=True)]

    def transform(
        self,
        kernel: Kernel,
        columns: Columns,
        *,
        inputs: Columns | None = None,
        margin: int | None = None,
        fill: float | None = None,
    ) -> Recording:
        """Return this recording with ``columns`` replaced by a kernel's output, computed on demand.

        The kernel is given ``inputs`` (by default ``columns``). Other columns are carried through bit
        for bit, as are bad spans unless ``fill`` gives a value for them. A kernel that looks along time
        states its ``margin``, the rows it needs on each side, and is then never run across a break.
        """
        segments = self.good_spans if margin is None else self.segments
        given = as_slice(columns if inputs is None else inputs)
        stage = Stage(kernel, given, as_slice(columns), segments, margin or 0, fill)
        return self.replace(source=self.source.derived(stage, self.shape[1], floating(self.source.dtype)))

    def derive(self, kernel: Kernel, inputs: Columns, width: int, dtype: Any = None) -> Source:
        """Return a source of ``width`` new columns that a kernel computes row by row, for all rows."""
        stage = Stage(kernel, as_slice(inputs), None, [(0, self.shape[0])], 0, np.nan)
        return self.source.derived(stage, width, np.dtype(dtype or floating(self.source.dtype)))

    def with_channels(self, source: Source, names: list[str], unit: str = "") -> Recording:
        """Return other channels, such as scores, on this recording's time axis."""
        timing = ("sfreq", "clock", "start", "bad_spans", "breaks", "annotations", "files")
        units = (unit,) * len(names) if unit else None
        return Recording(source, tuple(names), None, units, **{name: getattr(self, name) for name in timing})

    def loaded(self) -> Recording:
        """Return this recording with its samples in memory."""
        return self if isinstance(self.source, ArraySource) else self.replace(source=ArraySource(self.data))

    def to_mne(self) -> Any:
        """Return the recording as an MNE Raw, or as the Epochs or Evoked that it was read from."""
        return resolve_name(EXPORTS["mne"])(self)

    def to_pandas(self) -> Any:
        """Return the recording as a DataFrame, with a table's time and text columns in their places."""
        return resolve_name(EXPORTS["pandas"])(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        rate = f" at {self.sfreq:g} Hz" if self.sfreq else ""
        table = f", read as: {self.read_as}" if self.read_as and self.path else ""
        size = f"{counted(self.shape[0], 'sample')} × {counted(self.shape[1], 'channel')}"
        return f"<Recording: {size}{rate}{table}>"
