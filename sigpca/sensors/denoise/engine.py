"""What a denoiser does to one block of the channels that it works on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...recording import Window
from ...recording.census import refuse_infinite
from .band_filter import BandFilter
from .mending import Mended, Mender
from .row_filter import RowFilter

# Shrinkage changes a spike a little less than the spike test does, so rows are screened a little lower.
SCREEN = 0.9


@dataclass(frozen=True, eq=False)
class Engine:
    """Mend, then filter by bands or by rows."""

    names: tuple[str, ...]
    mender: Mender
    bands: BandFilter | None
    rows: RowFilter | None
    #: Per channel: whether the row filter must leave it as it is, and whether its gaps are filled.
    alone: np.ndarray
    fillable: np.ndarray

    @property
    def margin(self) -> int | None:
        return None if self.bands is None else self.bands.margin + self.mender.margin

    @property
    def noise(self) -> np.ndarray:
        return self.mender.shared.noise * (1 if self.bands is None else self.bands.noise)

    @property
    def n_components(self) -> int:
        kept = self.bands.subspace if self.bands else self.rows.loads if self.rows else np.empty((0, 0))
        return kept.shape[1]

    def filled(self, missing: np.ndarray) -> np.ndarray:
        """Return which of these missing cells get a value."""
        return missing & self.fillable & ~missing.all(axis=1, keepdims=True)

    def denoise(self, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        if self.bands is not None:
            self._by_bands(self.bands, block, window, out)
        elif self.rows is not None:
            self.rows.screened(block, out, self._screen, self._by_rows)
            if self.alone.any():
                own = block[:, self.alone]
                out[:, self.alone] = np.where(np.isnan(own), out[:, self.alone], own)

    @cached_property
    def _screen(self) -> np.ndarray:
        spikes, noise = self.mender.spikes, self.mender.shared.noise
        return np.full(len(noise), np.finfo(float).max) if spikes is None else SCREEN * spikes.limits * noise

    def _mend(self, block: np.ndarray) -> Mended:
        return self.mender.mend(block, partial(refuse_infinite, names=list(self.names)))

    def _restored(self, white: np.ndarray) -> np.ndarray:
        return white * self.mender.shared.noise + self.mender.shared.mean

    def _keep_gaps(self, missing: np.ndarray | None, out: np.ndarray) -> None:
        if missing is not None:
            out[missing & ~self.filled(missing)] = np.nan

    def _by_rows(self, block: np.ndarray) -> np.ndarray:
        assert self.rows is not None
        white, _, missing, _ = self._mend(block)
        spikes = self.mender.spikes
        events = spikes.events(self.mender.shared, white) if spikes else np.empty(0, int)
        mended = self._restored(white)
        out = self.rows(mended)
        out[events] = mended[events]
        self._keep_gaps(missing, out)
        return out

    def _by_bands(self, bands: BandFilter, block: np.ndarray, window: Window, out: np.ndarray) -> None:
        white, spikes, missing, stuck = self._mend(block)
        core, (start, stop) = window.core, window.segment
        intact = missing is None and stuck is None and not len(spikes[0])
        for rows, removed in bands.removed(white, core, window.start - start, stop - start):
            removed *= self.noise
            target = out[rows.start - core.start : rows.stop - core.start]
            np.subtract(
                block[rows] if intact else self._restored(white[rows]),
                removed,
                out=target,
                casting="same_kind",
            )
        if stuck is not None:
            np.copyto(out, block[core], where=stuck[core], casting="same_kind")
        self._keep_gaps(None if missing is None else missing[core], out)
