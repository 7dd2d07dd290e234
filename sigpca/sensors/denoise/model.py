"""The fitted denoiser."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...base.errors import InputError
from ...base.summary import Summary
from ...core.time import Grid
from ...decomposition.flags import mark_cells
from ...decomposition.signals import widened
from ...io.containers import restore
from ...io.matching import ABSENT, Channels
from ...io.model import Model
from ...recording import Recording, Window
from ...recording.source import as_slice
from .describe import describe
from .engine import Engine
from .kalman import KalmanFilter
from .live import DenoiserStream, LiveEngine

# A rate read from a log's time stamps wanders by about this share.
SAME_RATE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Denoiser(Model):
    """A filter that removes the noise of a set of sensors. Get one from :func:`sigpca.fit_denoiser`.

    Attributes
    ----------
    channels : list of str
        The sensors, in the order of the arrays below.
    method : str
        "bands", "broadband" or "truncate".
    n_components : int
        The number of directions, across sensors, in which signal is kept.
    noise : ndarray
        Each sensor's noise: a standard deviation in its own unit, spikes aside. NaN if not measured.
    removed_share : ndarray
        The variance of what is removed from each sensor of the fitted data, over that sensor's variance.
    spike_share, gap_share, stuck_share : ndarray
        The share of each sensor's fitted rows that were spikes, missing, or in a long run of one value.
    dead, stuck : list of str
        The sensors that never change, and those that stop changing for a time.
    untouched : dict
        The sensors that are returned as they came, each with the reason.

    Shares are measured on the rows that the fit read: all of them, or an even sample of a long recording.
    """

    kind: ClassVar[str] = "denoiser"

    layout: Channels
    method: str
    n_samples: int
    n_components: int
    noise: np.ndarray
    removed_share: np.ndarray
    spike_share: np.ndarray
    gap_share: np.ndarray
    stuck_share: np.ndarray
    untouched: dict[str, str]
    unused: dict[str, str]
    sfreq: float | None
    #: The positions, among ``channels``, of those that the engine works on.
    active: np.ndarray
    engine: Engine | None
    #: What ``live`` needs, where the engine works along time.
    kalman: KalmanFilter | None

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @property
    def dead(self) -> list[str]:
        return [name for name, share in zip(self.channels, self.stuck_share, strict=True) if share == 1]

    @property
    def stuck(self) -> list[str]:
        return [name for name, share in zip(self.channels, self.stuck_share, strict=True) if 0 < share < 1]

    def apply(self, x: Any) -> Any:
        """Return ``x`` without its noise and spikes and with its gaps filled, in the container it came in.

        Channels are matched by name; one that ``x`` lacks or has marked bad is left out. Files and Dask
        arrays are processed block by block.
        """
        return self._transformed(x, residual=False)

    def residual(self, x: Any) -> Any:
        """Return what ``apply`` removes: ``x - apply(x)``. It is NaN in the gaps of ``x``."""
        return self._transformed(x, residual=True)

    def filled(self, x: Any) -> Any:
        """Return a signal that is 1 in the cells of ``x`` that ``apply`` fills, and 0 in the others."""
        return mark_cells(*self.layout.match(x, allow_absent=True), self._filled)

    def repaired(self, x: Any) -> Any:
        """Return a signal that is 1 in the cells of ``x`` that ``apply`` replaces as spikes, else 0.

        Examples
        --------
        >>> import numpy as np, sigpca
        >>> x = sigpca.synth.simulate_sensors(2000, 8).data
        >>> x[700, 3] += 100
        >>> np.argwhere(sigpca.fit_denoiser(x).repaired(x)).tolist()
        [[700, 3]]
        """
        recording, columns = self._match(x)
        present, engine = columns != ABSENT, self.engine
        grid = Grid.of(recording.clock, recording.sfreq, recording.breaks)

        def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
            marks = np.zeros((len(out), len(present)), bool)
            if engine is not None:
                whole = widened(block[:, columns[present]], present)
                marks[:, self.active] = engine.spikes(whole[:, self.active], window, grid)
            out[...] = 0
            out[:, columns[present]] = marks[:, present]

        every = np.arange(recording.shape[1])
        return restore(recording.transform(kernel, every, margin=engine.margin if engine else None, fill=0))

    def live(self) -> DenoiserStream:
        """Return a stream that denoises rows as they arrive, and holds none back.

        Each row is estimated from itself and the rows before it, by the Kalman filter of the model of time.
        So more noise is left than by ``apply``, which also sees the rows after it. The result does not
        depend on the sizes of the blocks.

        Examples
        --------
        >>> import numpy as np, sigpca
        >>> array = sigpca.synth.simulate_sensors(4000, 8)
        >>> stream = sigpca.fit_denoiser(array.data[:2000]).live()
        >>> clean = np.vstack([stream.push(block) for block in np.split(array.data, 100)])
        >>> bool(array.snr(clean) > array.snr(array.data) + 5)
        True
        """
        running = None if self.engine is None else LiveEngine(self.engine, self.kalman)
        return DenoiserStream(self.layout, self.active, running)

    def summary(self) -> Summary:
        names = (
            "method channels n_samples n_components noise removed_share spike_share gap_share stuck_share "
            "dead stuck untouched unused"
        )
        values = {name: getattr(self, name) for name in names.split()}
        return describe(values, self.layout, self.active, self.engine)

    def _match(self, x: Any) -> tuple[Recording, np.ndarray]:
        recording, columns = self.layout.match(x, allow_absent=True)
        rate, timed = recording.sfreq, self.method == "bands" or (self.engine and self.engine.mains)
        if timed and rate and self.sfreq and abs(rate / self.sfreq - 1) > SAME_RATE:
            raise InputError(
                f"The model's bands were fitted at {self.sfreq:g} Hz, but the data is at {rate:g} Hz. "
                "Resample the data, or fit the model again."
            )
        return recording, columns

    def _transformed(self, x: Any, residual: bool) -> Any:
        recording, columns = self._match(x)
        grid = Grid.of(recording.clock, recording.sfreq, recording.breaks)
        present, engine = columns != ABSENT, self.engine
        active = as_slice(self.active)

        def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
            whole = widened(block, present)
            if engine is not None and len(self.active) == block.shape[1] == len(present):
                engine.denoise(block, window, grid, out)
            else:
                clean = whole[window.core].astype(out.dtype)
                if engine is not None:
                    part = clean[:, active]
                    engine.denoise(whole[:, active], window, grid, part)
                    clean[:, active] = part
                out[...] = clean[:, as_slice(np.flatnonzero(present))]
            if residual:
                np.subtract(block[window.core], out, out=out, casting="same_kind")

        margin, fill = engine.margin if engine else None, 0 if residual else None
        return restore(recording.transform(kernel, columns[present], margin=margin, fill=fill))

    def _filled(self, block: np.ndarray) -> np.ndarray:
        cells = np.zeros(block.shape, bool)
        if self.engine is not None:
            cells[:, self.active] = self.engine.repair.filled(np.isnan(block[:, self.active]))
        return cells
