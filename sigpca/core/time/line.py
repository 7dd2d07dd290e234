"""The straight line across each gap: where a fit starts, and what a fill has to beat."""

import numpy as np


class Gaps:
    """The missing cells of a stretch, channel by channel, each with the observed cells at its gap's ends.

    Cells are given by their place in the flattened stretch. If a gap lacks one end, the other serves twice.
    """

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        length, width = mask.shape
        self.channels, self.rows = np.divmod(np.flatnonzero(mask.T), length)
        self.places = self.rows * width + self.channels
        firsts = np.flatnonzero(
            (np.diff(self.rows, prepend=-2) != 1) | (np.diff(self.channels, prepend=0) != 0)
        )
        lengths = np.diff(firsts, append=len(self.rows))
        #: The rows in each cell's gap.
        self.lengths = np.repeat(lengths, lengths)
        before = np.repeat(self.rows[firsts] - 1, lengths)
        after = before + self.lengths + 1
        self._share = (self.rows - before) / (after - before)
        #: Whether the gap has a reading at either end.
        self.anchored = self.lengths < length
        before, after = np.where(before < 0, after, before), np.where(after < length, after, before)
        self.before, self.after = (row % length * width + self.channels for row in (before, after))

    def line(self, z: np.ndarray) -> np.ndarray:
        """Return the line's value in each missing cell: zero in a channel with nothing observed."""
        first = z.take(self.before)
        return np.where(self.anchored, first + (z.take(self.after) - first) * self._share, 0)

    def bridged(self, z: np.ndarray) -> np.ndarray:
        """Return a copy of the stretch with the line in its gaps."""
        out = z.copy()
        out.ravel()[self.places] = self.line(z)
        return out


def straight_line(x: np.ndarray) -> np.ndarray:
    """Return a copy with gaps bridged by lines, and held level past the ends. An empty channel stays NaN."""
    gaps = Gaps(np.isnan(x))
    out = np.array(x, np.float64, order="C")
    out.ravel()[gaps.places] = np.where(gaps.anchored, gaps.line(out), np.nan)
    return out
