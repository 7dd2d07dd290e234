"""The verdicts on new rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.summary import Summarised, Summary
from ...decomposition.sample import Fitted
from ...decomposition.signals import widened
from ...io.containers import as_array, as_recording, one_row
from ...io.files import at_rate
from ...io.matching import ABSENT
from ...recording import ArraySource, Kernel, Recording, Source
from ...recording.source import as_slice
from ...recording.stage import Stage
from .describe import describe
from .normal import Normal
from .scoring import COLUMNS, Scorer


@dataclass(frozen=True, eq=False, repr=False)
class Check(Summarised):
    """What a monitor made of each row. Get one from :meth:`Monitor.check`.

    For a large file, each array is computed on first use; ``summary`` and ``to_recording`` need none.
    For a Dask array they are lazy Dask arrays. A row with no data, or in a bad span, has NaN and no alarm.

    Attributes
    ----------
    score : ndarray, time
        The evidence of a fault, over its limit.
    alarms : ndarray of bool, time
        Where ``score > 1``.
    sensors : ndarray of str, time
        The name of the sensor that contributes most to each alarm. Empty where there is none.
    contributions : ndarray, time × channel
        Each sensor's own score, in the order of ``channels``. The largest in a row is the row's score.
    t2, q : ndarray, time
        Hotelling's T² and the squared residual, to compare with ``t2_limit`` and ``q_limit``.
    """

    monitor: Normal
    _table: Recording
    _recording: Recording
    _columns: np.ndarray
    _scorer: Scorer
    #: The last rows, which the next block's running means start from.
    _tail: np.ndarray
    _guard: Fitted | None

    @property
    def channels(self) -> list[str]:
        return self.monitor.channels

    @property
    def absent_channels(self) -> list[str]:
        """The monitor's channels that the data lacks or has marked bad."""
        return [self.channels[index] for index in np.flatnonzero(~self._scorer.present)]

    @property
    def t2_limit(self) -> float:
        return self.monitor.t2_limit

    @property
    def q_limit(self) -> float:
        return self.monitor.q_limit

    @cached_property
    def _values(self) -> Any:
        return as_array(self._table.source)

    @property
    def t2(self) -> np.ndarray:
        return self._values[:, 0]

    @property
    def q(self) -> np.ndarray:
        return self._values[:, 1]

    @property
    def score(self) -> np.ndarray:
        return self._values[:, 2]

    @cached_property
    def alarms(self) -> np.ndarray:
        return self.score > 1

    @cached_property
    def sensors(self) -> np.ndarray:
        return np.array(self._table.legends["sensor"], object)[
            np.nan_to_num(np.asarray(self._values[:, 4])).astype(int)
        ]

    def to_recording(self) -> Recording:
        """Return the verdicts on the data's times, for :func:`sigpca.write` to stream to a file.

        The columns are t2, q, score, alarm (0 or 1) and sensor: the place in ``channels``, from 1, of the
        largest contribution to an alarm, or 0. A table also gets that sensor's name, as sensor_name.
        """
        return self._table

    def contribution_recording(self) -> Recording:
        """Return ``contributions`` in the same way, computed block by block as they are read."""
        if self._guard is not None:
            try:
                self._guard.unchanged()
            except InputError:
                raise InputError(
                    "The data was changed in place after the check, and contributions are computed on "
                    "first use. Ask for them before reusing the array, or check a copy of it."
                ) from None
        source = _derive(
            self._recording, self._columns, self._scorer.contributions, len(self.channels), self._scorer.reach
        )
        return self._recording.with_channels(source, self.channels)

    @cached_property
    def contributions(self) -> np.ndarray:
        return as_array(self.contribution_recording().source)

    @cached_property
    def _summary(self) -> Summary:
        return describe(self._table, self.monitor, self.absent_channels)

    def summary(self) -> Summary:
        return self._summary


def _derive(recording: Recording, columns: np.ndarray, kernel: Kernel, width: int, reach: int) -> Source:
    stage = Stage(kernel, as_slice(columns), None, recording.segments, reach, np.nan)
    return recording.source.derived(stage, width, np.dtype(np.float64))


def _open(monitor: Normal, x: Any, after: Check | None, time_axis: int | None) -> Recording:
    """Open a block, which may be a single row or have fewer rows than channels."""
    layout = monitor.layout
    x = np.asarray(x) if isinstance(x, list | tuple) and x and np.isscalar(x[0]) else x
    shape = getattr(x, "shape", ())
    if layout.width > 1 and len(shape) == 1:
        return as_recording(one_row(x), 0)
    # The length of a Dask frame is lazy, and cannot be compared.
    square = [isinstance(size, int) and size == layout.width for size in shape] == [True, True]
    if time_axis is None and after is not None and square:
        return as_recording(x, fallback_axis=after._recording.time_axis)
    return layout.open(x) if time_axis is None else as_recording(x, time_axis)


def _last_rows(recording: Recording, columns: np.ndarray, scorer: Scorer) -> np.ndarray:
    start, stop = recording.segments[-1] if recording.segments else (0, 0)
    if stop < recording.shape[0]:
        return scorer.history[:0]
    rows = widened(recording.source.read(max(start, stop - scorer.reach), stop)[:, columns], scorer.present)
    return np.concatenate([scorer.history[:0] if start else scorer.history, rows])[-scorer.reach :]


def run_check(
    monitor: Normal, x: Any, after: Check | None, sfreq: float | None, time_axis: int | None
) -> Check:
    if after is not None and not (isinstance(after, Check) and after.channels == monitor.channels):
        raise InputError("after= takes the result of the previous check() on the same channels, or None.")
    recording, columns = monitor.layout.match(
        at_rate(_open(monitor, x, after, time_axis), sfreq, None), allow_absent=True
    )
    present = columns != ABSENT
    columns = columns[present]
    scorer = Scorer(monitor, present, np.empty((0, len(present))) if after is None else after._tail)
    source, guard = _derive(recording, columns, scorer.table, len(COLUMNS), scorer.reach), None
    if source.in_memory:
        source = ArraySource(source.load())
        guard = Fitted.of(recording) if recording.segments else None
    table = recording.with_channels(source, list(COLUMNS)).replace(
        legends={"sensor": ("", *monitor.channels)}, read_as=recording.read_as
    )
    return Check(monitor, table, recording, columns, scorer, _last_rows(recording, columns, scorer), guard)
