"""The result of singular spectrum analysis."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from ...base.errors import InputError, counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...core.ssa.filters import WindowFilter
from ...core.ssa.groups import OTHER, TREND, harmonics
from ...io.containers import restore
from ...io.matching import ABSENT, Channels
from ...io.model import Model
from ...recording import Recording
from ...recording.describe import duration
from ..describe import unused_findings
from ..sample import Fitted
from .kernels import Gaps, Signal
from .regular import on_grid

Parts = int | str | Iterable[int | str]

# Rates this close are one rate, read from two clocks.
SAME_RATE = 0.02
# The summary's first sentence names this many cycles. Its table has them all.
NAMED_CYCLES = 3
# With fewer periods than this in the recording, only a clean cycle is told from a random walk.
SURE_PERIODS = 10


@dataclass(frozen=True, eq=False, repr=False)
class SSA(Model):
    """A recording's trend and cycles. Get one from :func:`sigpca.decompose_ssa`.

    Methods return a signal in the container of ``x``, which defaults to the fitted data. They take a cycle
    by its index from 0 or by a label such as ``"C1"``, and the trend as ``"trend"``.

    Attributes
    ----------
    periods : ndarray, cycle
        In seconds, or in rows where there is no rate. The strongest cycle comes first.
    over_noise : ndarray, cycle
        The power of each cycle's peak over that of the noise beside it.
    trend_ratio, cycle_ratios : float; ndarray, cycle
        The shares of the variance.
    singular_values : ndarray, k
        Those of the trajectory matrix, for the kept components.
    window : int
        The window's length in rows.
    vectors : ndarray, window × k
        Each component's shape in time. They are orthonormal.
    channels : list of str
    """

    kind: ClassVar[str] = "ssa"

    layout: Channels
    mean: np.ndarray
    #: Each channel's standard deviation, and what it was divided by in the trajectory matrix.
    spread: np.ndarray
    divisor: np.ndarray
    scaling: str
    sfreq: float | None
    n_samples: int
    n_missing: int
    unused: dict[str, str]
    vectors: np.ndarray
    #: For each vector: its group, its share of the variance, and how much of it is used to estimate a gap.
    groups: np.ndarray
    shares: np.ndarray
    gains: np.ndarray
    #: The rows whose gaps are estimated together.
    tile: int
    singular_values: np.ndarray
    #: For each cycle, in cycles per row.
    frequencies: np.ndarray
    over_noise: np.ndarray
    #: The trend, then each cycle × channel: its standard deviation in the channel's unit.
    sizes: np.ndarray
    _fitted: Fitted | None = field(default=None)

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @property
    def window(self) -> int:
        return len(self.vectors)

    @property
    def n_components(self) -> int:
        return len(self.groups)

    @property
    def periods(self) -> np.ndarray:
        return 1 / self.frequencies / (self.sfreq or 1)

    @property
    def labels(self) -> list[str]:
        """The cycles' labels."""
        return [f"C{index + 1}" for index in range(len(self.frequencies))]

    @property
    def trend_ratio(self) -> float:
        return float(self.shares[self.groups == TREND].sum())

    @property
    def cycle_ratios(self) -> np.ndarray:
        return (self.groups == np.arange(len(self.frequencies))[:, None]) @ self.shares

    def trend(self, x: Any = None) -> Any:
        """Return the mean plus the components that are slower than the window."""
        return self._signal(x, [TREND], with_mean=True)

    def cycle(self, index: Parts, x: Any = None) -> Any:
        """Return one cycle, or the sum of several."""
        groups = self._groups(index)
        return self._signal(x, groups, with_mean=TREND in groups)

    def other(self, x: Any = None) -> Any:
        """Return the kept components that are neither trend nor cycle. ``n_components="auto"`` keeps none."""
        return self._signal(x, [OTHER], with_mean=False)

    def reconstruct(self, x: Any = None) -> Any:
        """Return the mean plus all kept components. Gaps are estimated."""
        return self._signal(x, self.groups, with_mean=True)

    def residual(self, x: Any = None) -> Any:
        """Return the data minus ``reconstruct(x)``. Unused channels are carried through."""
        return self._signal(x, self.groups, with_mean=True, subtract=True)

    def remove(self, parts: Parts, x: Any = None) -> Any:
        """Return the data minus these cycles, or minus ``"trend"``, with all else kept."""
        groups = self._groups(parts)
        return self._signal(x, groups, with_mean=TREND in groups, subtract=True)

    def apply(self, x: Any) -> Any:
        """Return ``reconstruct(x)``. Every model that makes a signal has this method."""
        return self.reconstruct(x)

    def fitted_data(self) -> Recording:
        """Return the fitted data as a Recording, if it is still there."""
        if self._fitted is None:
            raise InputError(
                "This model does not hold its data, as it was loaded from a file. "
                "Pass the data as x, as in trend(x) or cycle(0, x)."
            )
        return self._fitted.unchanged()

    def __getstate__(self) -> dict[str, Any]:
        # A model sent to another process, as Dask does, must not drag the fitted data along.
        return vars(self) | {"_fitted": None}

    def _groups(self, parts: Parts) -> list[int]:
        given = parts.tolist() if isinstance(parts, np.ndarray) else parts
        items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return [self._group(item) for item in items]

    def _group(self, item: object) -> int:
        count = len(self.frequencies)
        if isinstance(item, str):
            if item.strip().lower() == "trend":
                return TREND
            if (match := re.fullmatch(r"C(\d+)", item.strip(), re.IGNORECASE)) and 0 < int(match[1]) <= count:
                return int(match[1]) - 1
        elif isinstance(item, Integral) and not isinstance(item, bool) and -count <= int(item) < count:
            return int(item) % count
        choices = f": give {listing(self.labels)}, an index from 0, or 'trend'" if count else ", only 'trend'"
        raise InputError(f"There is no cycle {item!r}. The model has {counted(count, 'cycle')}{choices}.")

    def _signal(self, x: Any, groups: Any, with_mean: bool, subtract: bool = False) -> Any:
        given, columns = self.layout.match(self.fitted_data() if x is None else x, allow_absent=True)
        if self.sfreq and given.sfreq and abs(given.sfreq / self.sfreq - 1) > SAME_RATE:
            raise InputError(
                f"The model was fitted at {self.sfreq:g} Hz, but the data is at {given.sfreq:g} Hz. "
                "Resample the data, or fit again."
            )
        # Each channel is filtered by itself, so one that is absent takes nothing from the others.
        present = columns != ABSENT
        spread = np.where(self.spread > 0, self.spread, 1)[present]
        model = WindowFilter(self.vectors * np.sqrt(self.gains))
        kernel = Signal(
            Gaps(self.mean[present], spread, self.window, self.tile, model),
            WindowFilter(self.vectors[:, np.isin(self.groups, groups)]),
            with_mean,
            subtract,
            np.array(self.channels)[present].tolist(),
        )
        recording, back = on_grid(given)
        # What stayed out of the fit belongs to every signal but a cycle.
        fill = None if with_mean or subtract else 0
        return restore(back(recording.transform(kernel, columns[present], margin=kernel.margin, fill=fill)))

    def period_text(self, index: int) -> str:
        """Return a cycle's period for people, such as "24 h", with its frequency if that is over 1 Hz."""
        period = float(self.periods[index])
        hertz = f" ({1 / period:.3g} Hz)" if period < 1 else ""
        return self._length_text(1 / self.frequencies[index]) + hertz

    def _length_text(self, rows: float) -> str:
        if self.sfreq:
            return duration(rows / self.sfreq)
        return f"{rows:,.0f} rows" if rows >= 100 else f"{rows:.3g} rows"

    def largest_in(self, group: int) -> int:
        """Return the channel in which a cycle, or for -1 the trend, is largest once channels are scaled."""
        return int((self.sizes[group - TREND] / self.divisor).argmax())

    def _verdict(self) -> str:
        def told(name: str, share: float, group: int) -> str:
            where = f", largest in {self.channels[self.largest_in(group)]}" * (len(self.layout) > 1)
            return f"{name}, {percent(share)} of the variance{where}"

        parts = [told("a trend", self.trend_ratio, TREND)] if TREND in self.groups else []
        for index, share in enumerate(self.cycle_ratios[:NAMED_CYCLES]):
            parts.append(told(f"a cycle of {self.period_text(index)}", share, index))
        if weaker := len(self.frequencies[NAMED_CYCLES:]):
            parts.append(counted(weaker, "weaker cycle"))
        if not parts:
            return "Found no trend, and no cycle that stands above red noise."
        verdict = f"Found {'; '.join(parts).removesuffix('.')}."
        if len(self.frequencies):
            return verdict
        slow = self._length_text(self.n_samples / SURE_PERIODS)
        return f"{verdict} No cycle stands above red noise, but one of over {slow} could pass for drift."

    def _patterns(self) -> list[str]:
        """Name the strongest cycle's family of harmonics, if it has one."""
        family = harmonics(self.frequencies, self.window)
        if not family:
            return []
        first, *rest = family
        names = listing([self.labels[index] for index in sorted(rest)], 4)
        return [
            f"{self.labels[first]} and its harmonics ({names}) make one pattern, which repeats every "
            f"{self.period_text(first)} and holds {percent(self.cycle_ratios[family].sum())} of the variance."
        ]

    def _findings(self) -> list[str]:
        span = f" ({duration(self.window / self.sfreq)})" if self.sfreq else ""
        lines = [
            self._verdict(),
            *self._patterns(),
            f"The residual holds {percent(max(1 - self.shares.sum(), 0))} of the variance.",
            f"Window: {self.window:,} rows{span}. What is slower than that counts as trend.",
            f"Scaling: {self.scaling}.",
        ]
        if others := int((self.groups == OTHER).sum()):
            share = percent(self.shares[self.groups == OTHER].sum())
            lines.insert(
                -3, f"Kept, but neither trend nor cycle: {counted(others, 'component')}, with {share}."
            )
        if self.n_missing:
            lines.append(f"Gaps: {counted(self.n_missing, 'cell')}, estimated from the trend and the cycles.")
        if not self.spread.all():
            lines.append(f"Flat, and carried through: {listing(np.array(self.channels)[self.spread == 0])}.")
        return lines + unused_findings(self.unused)

    def _row(self, group: int) -> list[str]:
        channel = self.largest_in(group)
        unit, factor = display_unit(self.layout.units[channel], self.layout.kinds[channel])
        cycle = group != TREND
        return [
            self.labels[group] if cycle else "trend",
            self.period_text(group) if cycle else "",
            f"{self.shares[self.groups == group].sum():.2%}",
            f"{float(f'{self.over_noise[group]:.3g}'):,g}×" if cycle else "",
            str((self.groups == group).sum()),
            self.channels[channel],
            f"{self.sizes[group - TREND, channel] * factor:.3g} {unit}".strip(),
        ]

    def summary(self) -> Summary:
        header = ["Part", "Period", "Variance", "Over noise", "Components", "Largest in", "Std there"]
        rows = [self._row(group) for group in range(TREND, len(self.frequencies)) if group in self.groups]
        names = (
            "channels n_samples n_missing sfreq window n_components singular_values periods cycle_ratios "
            "trend_ratio over_noise scaling unused"
        )
        largest = [self.channels[self.largest_in(index)] for index in range(len(self.frequencies))]
        return Summary(
            f"SSA of {counted(self.n_samples, 'sample')} × {counted(len(self.layout), 'channel')}",
            self._findings(),
            [Table("Trend and cycles", header, rows)],
            {name: getattr(self, name) for name in names.split()} | {"largest_in": largest},
        )


def percent(share: float) -> str:
    """Return a share in whole percent, or in tenths where it is near none or all."""
    return f"{share:.0%}" if 0.095 < share < 0.99 else f"{share:.1%}"
