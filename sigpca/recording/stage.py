"""One step of computing a signal from another, block by block."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.spans import Span, complement

Columns = slice | np.ndarray


class Window(NamedTuple):
    """Where a kernel's block lies in the recording."""

    #: The recording's row at which the block starts, margin included.
    start: int
    #: The block's rows that belong in ``out``; the others are margin.
    core: slice
    #: The unbroken stretch of good rows that holds the block. The margin stops at its ends.
    segment: Span


#: ``kernel(block, window, out)`` fills ``out`` with the result for ``block[window.core]``. It must leave
#: ``block`` alone, be safe to call from several threads, and not depend on where blocks are cut.
Kernel = Callable[[np.ndarray, Window, np.ndarray], None]


@dataclass(frozen=True)
class Stage:
    """A kernel and the rows and columns it works on. It holds no samples, so it can go to a cluster."""

    kernel: Kernel
    #: The columns that the kernel is given.
    inputs: Columns
    #: The columns that it replaces, the rest being copied. None: it makes all columns of the result.
    outputs: Columns | None
    segments: list[Span]
    margin: int
    #: What the replaced columns hold outside the segments. None: the input.
    fill: float | None

    def run(self, block: np.ndarray, first: int, start: int, out: np.ndarray) -> None:
        """Compute the rows from ``start`` into ``out``, given the input's rows from ``first``."""
        stop = start + len(out)
        own = block[start - first : stop - first]
        outputs = slice(None) if self.outputs is None else self.outputs
        if self.outputs is not None and not (
            isinstance(outputs, slice) and outputs == slice(0, out.shape[1])
        ):
            carried = np.ones(out.shape[1], bool)
            carried[outputs] = False
            if carried.any():
                out[:, carried] = own[:, carried]
        done = []
        for index in range(max(bisect_right(self.segments, (start, start)) - 1, 0), len(self.segments)):
            segment = self.segments[index]
            if segment[0] >= stop:
                break
            low, high = max(segment[0], start), min(segment[1], stop)
            if high > low:
                before, after = max(segment[0], low - self.margin), min(segment[1], high + self.margin)
                window = Window(before, slice(low - before, high - before), segment)
                target = out[low - start : high - start, outputs]
                self.kernel(block[before - first : after - first, self.inputs], window, target)
                if not isinstance(outputs, slice):
                    out[low - start : high - start, outputs] = target
                done.append((low - start, high - start))
        for low, high in complement(done, len(out)):
            out[low:high, outputs] = own[low:high, outputs] if self.fill is None else self.fill
