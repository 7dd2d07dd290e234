"""Where a recording's rows lie along a plot's horizontal axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, Formatter, MaxNLocator, ScalarFormatter

from ..base.errors import InputError
from ..base.spans import Span
from ..recording import Recording

# Past three of the unit, seconds stop being easy to read.
LONG_UNITS = (("days", 86400.0), ("h", 3600.0))

_undated = ContextVar("undated", default=False)


@contextmanager
def undated(wanted: bool) -> Iterator[None]:
    """Keep the recording's date off the axes that are drawn in this block, as ``--anonymize`` asks."""
    token = _undated.set(wanted)
    try:
        yield
    finally:
        _undated.reset(token)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Positions in seconds, or row numbers where the recording has no times. They never go back."""

    rows: int
    sfreq: float | None = None
    #: The position of every row, where it is not ``row / sfreq``.
    times: np.ndarray | None = None
    start: datetime | None = None
    #: Whether time starts again at each break, as in epochs, so that the pieces are laid end to end.
    stacked: bool = False

    @classmethod
    def of(cls, recording: Recording) -> Timeline:
        rows, sfreq = recording.shape[0], recording.sfreq
        if recording.clock is None:
            return cls(rows, sfreq, None, recording.start)
        times = recording.times
        if (times[1:] >= times[:-1]).all():
            return cls(rows, sfreq, times, recording.start)
        return cls(rows, sfreq, stacked=True)

    @property
    def timed(self) -> bool:
        return bool(self.sfreq) or self.times is not None

    def at(self, rows: np.ndarray | Sequence[int]) -> np.ndarray:
        """Return the positions of these rows. The row after the last counts as the last."""
        rows = np.minimum(rows, self.rows - 1)
        return rows / (self.sfreq or 1.0) if self.times is None else self.times[rows]

    def span(self, start: float | None, stop: float | None) -> Span:
        """Return the rows from position ``start`` up to ``stop``."""
        for value in (start, stop):
            if value is not None and (not isinstance(value, Real) or np.isnan(float(value))):
                raise InputError(f"start and stop (--start, --stop) must be numbers, not {value!r}.")
        first = 0 if start is None else self._row(start)
        last = self.rows if stop is None else self._row(stop)
        if last <= first:
            low, high = self.at([0, self.rows])
            raise InputError(
                f"No samples lie between start={start} and stop={stop} (--start, --stop). "
                f"The data runs from {low:g} to {high:g} {'s' if self.timed else '(sample numbers)'}."
            )
        return first, last

    def _row(self, position: float) -> int:
        if self.times is not None:
            return int(np.searchsorted(self.times, position))
        # Rounded first, because 0.07 s × 100 Hz is a hair over 7.
        return int(np.clip(np.ceil(np.round(position * (self.sfreq or 1.0), 6)), 0, self.rows))

    def label(self, ax: Axes, span: Span) -> None:
        """Name the horizontal axis, and count it in hours or days if the span is that long."""
        if not self.timed:
            ax.set_xlabel("Sample")
            ax.xaxis.set_major_locator(
                MaxNLocator("auto" if span[1] < 10**5 else 4, steps=[1, 2, 5, 10], integer=True)
            )
            ax.xaxis.set_major_formatter("{x:,.12g}")
            return
        low, high = self.at(span)
        unit, seconds = next((pair for pair in LONG_UNITS if high - low > 3 * pair[1]), ("s", 1.0))
        if seconds > 1:
            ax.xaxis.set_major_locator(_RoundPlaces(seconds))
            ax.xaxis.set_major_formatter(_InUnits(seconds))
            unit += f" from {self.start:%Y-%m-%d %H:%M}" if self.start and not _undated.get() else ""
        elif isinstance(formatter := ax.xaxis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)
        ax.set_xlabel(f"Time ({unit}){', epochs end to end' if self.stacked else ''}")

    def shade(self, ax: Axes, spans: Sequence[Span], colour: str, alpha: float = 1.0) -> None:
        """Colour the background of these rows."""
        if spans:
            edges = self.at(np.array(spans))
            ranges = [(low, high - low) for low, high in edges.tolist()]
            transform = ax.get_xaxis_transform()
            ax.broken_barh(ranges, (0, 1), transform=transform, color=colour, alpha=alpha, lw=0, zorder=0)


class _RoundPlaces(AutoLocator):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        return [tick * self.seconds for tick in super().tick_values(vmin / self.seconds, vmax / self.seconds)]


class _InUnits(Formatter):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x / self.seconds:.8g}"
