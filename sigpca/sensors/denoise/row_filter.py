"""A filter that weights the components of each row, with no regard to the rows around it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.moments import piece_rows, scratch_like
from .factor_model import FactorModel
from .shrinkage import optimal_gains


@dataclass(frozen=True, eq=False)
class RowFilter:
    """``mean + (x - mean) @ filters @ loads.T``, in the channels' own units. Gains are in ``filters``."""

    mean: np.ndarray
    filters: np.ndarray
    loads: np.ndarray

    @classmethod
    def shrinking(cls, shared: FactorModel, samples: int, most: int | None) -> RowFilter:
        """Return the filter with the optimal gains for this factor model."""
        gains = optimal_gains(shared.powers[:most], len(shared.noise) / samples)
        loads, noise = shared.loads[:, :most], shared.noise[:, None]
        return cls(shared.mean, loads * gains / noise, loads * noise)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        return (block - self.mean) @ self.filters @ self.loads.T + self.mean

    @np.errstate(invalid="ignore", over="ignore")
    def screened(
        self, block: np.ndarray, out: np.ndarray, limits: np.ndarray, mend: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Filter a block into ``out``. Rows with NaN, inf or a change beyond ``limits`` go to ``mend``."""
        width = len(self.mean)
        rows = min(piece_rows(block, width, 8), len(block))
        centred, kept, mean, most = (scratch_like(block, (rows, width), np.dtype(float)) for _ in range(4))
        # Arrays of one shape are combined as one long row, twice as fast as by broadcasting.
        mean[...], most[...] = self.mean, limits
        back = np.ascontiguousarray(self.loads.T)
        odd = []
        for start in range(0, len(block), rows):
            piece = block[start : start + rows]
            own = slice(len(piece))
            change = np.subtract(piece, mean[own], out=centred[own])
            np.matmul(change @ self.filters, back, out=kept[own])
            np.add(kept[own], mean[own], out=out[start : start + rows], casting="same_kind")
            change -= kept[own]
            plain = np.abs(change, out=change) <= most[own]
            if not plain.all():
                odd.append(start + np.flatnonzero(~plain.all(axis=1)))
        if odd:
            picked = np.concatenate(odd)
            out[picked] = mend(block[picked])
