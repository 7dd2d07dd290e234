"""The exact decomposition of data that arrives block by block and is seen only once."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.errors import InputError
from ..io.containers import as_recording, check_time_axis, is_empty, one_row
from ..io.files import at_rate
from ..io.matching import Channels
from ..recording.census import refuse_infinite
from ..recording.source import Columns
from .evidence import PassingRuns
from .measure import check_width
from .measured import WithGram
from .result import Decomposition
from .solve import Request, solve


class _Factor(WithGram):
    """A matrix with the data's Gram matrix, which can stand in for the data."""

    def __init__(self, factor: np.ndarray, count: int, mean: np.ndarray, center: bool) -> None:
        self.factor = factor if center else np.vstack([factor, mean * count**0.5])
        self.count, self.mean, self.means = count, mean * center, int(center)
        self.norms = np.hypot.reduce(np.abs(self.factor), axis=0)

    def gram(self, live: Columns, divisor: np.ndarray) -> np.ndarray:
        scaled = (self.factor / divisor)[:, live]
        return scaled.T @ scaled

    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        projected = (self.factor / divisor)[:, live] @ axes
        return projected.T @ projected


class Accumulator:
    """Takes blocks as they arrive, and gives the exact decomposition so far.

    It keeps one channel × channel QR factor, so its memory does not grow. Rows with gaps are skipped.

    Parameters
    ----------
    time_axis : 0 or 1
        Which axis of a bare array is time. A block may be short, so its shape cannot tell.
    sfreq : float, optional
        Samples per second. A block that states another rate is refused.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> live = sigpca.Accumulator()
    >>> for block in np.split(np.random.default_rng(0).normal(size=(100, 3)), 10):
    ...     live.add(block)
    >>> live.decompose(2).n_samples
    100
    """

    def __init__(self, time_axis: int | None = 0, *, sfreq: float | None = None) -> None:
        check_time_axis(time_axis)
        self.time_axis = time_axis or 0
        self.sfreq = at_rate(np.zeros(1), sfreq, None).sfreq
        #: The rows taken in, and those skipped for their gaps.
        self.n_samples = self.n_skipped = 0
        self._layout: Channels | None = None
        self._unused: dict[str, str] = {}
        # The mean is shift + offset, with the first row as the shift, so that large offsets cost nothing.
        self._shift = self._offset = np.empty(0)
        self._factor: Any = np.empty((0, 0))
        self._runs = PassingRuns()

    def add(self, x: Any) -> None:
        """Take in a block of any length, in any container, or one sample as a vector or a Series.

        Channels are matched to the first block's.
        """
        if getattr(x, "ndim", 2) == 1 or (isinstance(x, list | tuple) and all(map(np.isscalar, x))):
            x = one_row(x, self.time_axis)
        if is_empty(x):
            return
        if self._layout is None:
            recording = as_recording(x, fallback_axis=self.time_axis)
            check_width(recording.n_good, len(recording.picks), "An accumulator")
            layout, columns = Channels.of(recording, recording.picks), recording.picks
        else:
            layout, (recording, columns) = self._layout, self._layout.match(x)
        recording = at_rate(recording, self.sfreq, None)
        # Bad input must leave what was taken in so far as it was.
        before = dict(vars(self))
        try:
            if self._layout is None:
                self._layout, self._unused = layout, recording.unused
            for _, block in recording.source.blocks(recording.good_spans):
                refuse_infinite(block[:, columns], layout.names)
                self._merge(block[:, columns])
        except BaseException:
            vars(self).update(before)
            raise

    def _merge(self, block: np.ndarray) -> None:
        rows = block[~np.isnan(block).any(axis=1)].astype(np.float64, copy=False)
        self.n_skipped += len(block) - len(rows)
        if not len(rows):
            return
        if not self.n_samples:
            self._shift, self._offset, self._factor = rows[0].copy(), np.zeros(rows.shape[1]), rows[:0].copy()
        rows -= self._shift
        self._runs = self._runs.added(self.n_samples, rows)
        step = rows.mean(axis=0) - self._offset
        total = self.n_samples + len(rows)
        between = step * (self.n_samples * len(rows) / total) ** 0.5
        self._factor = np.linalg.qr(
            np.vstack([self._factor, rows - (self._offset + step), between]), mode="r"
        )
        self._offset, self.n_samples = self._offset + step * (len(rows) / total), total

    def decompose(
        self,
        n_components: int | str | None = None,
        *,
        variance: float | None = None,
        center: bool = True,
        scale: str | None = "auto",
    ) -> Decomposition:
        """Return the decomposition of all rows so far. The options are those of :func:`sigpca.decompose`."""
        request = Request(n_components, variance, center, scale)
        if self._layout is None or self.n_samples < 2:
            fix = "Add blocks first."
            if self.n_skipped:
                fix = f"It skipped {self.n_skipped:,} with gaps (NaN): leave out any empty channel."
            raise InputError(f"The accumulator has fewer than two complete samples. {fix}")
        data = _Factor(self._factor, self.n_samples, self._shift + self._offset, center)
        data.runs = tuple(self._runs.kept.values())
        return solve(data, self._layout, request, self._unused)
