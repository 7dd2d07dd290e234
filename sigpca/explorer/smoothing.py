"""Lower the rate of a signal that arrives block by block."""

from __future__ import annotations

import numpy as np

# The lobes on each side of the Lanczos kernel. Three keep most of the new band, and little folds into it.
LOBES = 3


class Decimator:
    """Low-passes rows, and returns a point for the middle of every ``step`` of them.

    Gaps get no weight. A point is a gap where the rows near it are too few to tell its value.
    """

    def __init__(self, step: int, rows: int, width: int) -> None:
        self.step, self.rows = step, rows
        #: The first point not yet returned, and for it and those after it the sums so far: of the weighted
        #: values, of their weights, of the weights' sizes, and of the values that are near.
        self.first = -LOBES
        self.sums = np.zeros((4, 0, width))

    def push(self, start: int, block: np.ndarray) -> np.ndarray:
        """Take the next rows, and return the points that no later row will change."""
        from scipy.sparse import csc_array

        stop, taps = start + len(block), np.arange(-LOBES, LOBES + 1)
        own, phases = np.divmod(np.arange(start, stop), self.step)
        distances = (phases[:, None] + 0.5) / self.step - 0.5 - taps
        kernel = np.sinc(distances) * np.sinc(distances / LOBES) * (np.abs(distances) < LOBES)
        points = own[:, None] + taps - self.first
        weights = csc_array((kernel.ravel(), points.ravel(), np.arange(len(block) + 1) * len(taps)))

        sums = np.zeros((4, weights.shape[0], block.shape[1]))
        sums[:, : self.sums.shape[1]] = self.sums
        gaps = np.isnan(block)
        gappy = gaps.any()
        present = ~gaps if gappy else np.ones((len(block), 1))
        sums[0] += weights @ (np.where(gaps, 0, block) if gappy else block)
        sums[1] += weights @ present
        sums[2] += abs(weights) @ present
        sums[3] += (weights > 0.5).astype(float) @ present

        end = -(-self.rows // self.step) if stop == self.rows else stop // self.step - LOBES
        (total, weight, reach, near), self.sums = np.split(sums, [end - self.first], axis=1)
        before_the_start, self.first = max(-self.first, 0), end
        # Where the negative lobes cancel much of the positive, dividing would blow the noise up.
        known = (near > 0) & (weight > reach / 2)
        return (total / np.where(known, weight, np.nan))[before_the_start:]
