"""The samples that a page holds, within a given number of bytes.

A recording that fits is held whole. A longer one is held twice: all of it at a lower rate, and some
stretches of it sample for sample.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ..base.spans import Span, runs
from ..plot.envelope import evenly
from .smoothing import Decimator
from .subject import Subject

# Each column of this many points has a range of its own, so that drift and spikes cost little precision.
TILE = 512
RANGE_BYTES = 16
# Of a long recording's bytes, the lower rate takes at most this share.
SMOOTH_SHARE = 0.75


@dataclass(eq=False)
class Layer:
    """Tiles of point × column codes: ``value = low + code * step``, and the largest code is a gap."""

    #: Rows for each point, and bytes for each code.
    step: int
    size: int
    #: Which tiles of the whole recording these are, in order.
    tiles: list[int] = field(default_factory=list)
    codes: list[bytes] = field(default_factory=list)
    #: For each tile, column × (low, step).
    ranges: list[np.ndarray] = field(default_factory=list)
    _waiting: np.ndarray | None = None

    def add(self, first: int, points: np.ndarray, last: bool) -> None:
        """Take the points from this one on. Unless they are the ``last``, a part of a tile waits for more."""
        if self._waiting is not None and len(self._waiting):
            first, points = first - len(self._waiting), np.concatenate([self._waiting, points])
        end = len(points) if last else len(points) // TILE * TILE
        for start in range(0, end, TILE):
            self._pack((first + start) // TILE, points[start : start + TILE])
        self._waiting = points[end:].copy()

    def _pack(self, tile: int, points: np.ndarray) -> None:
        gap = 256**self.size - 1
        low, high = np.nan_to_num([np.fmin.reduce(points), np.fmax.reduce(points)])
        step = (high - low) / (gap - 1)
        codes = np.rint((points - low) / np.where(step > 0, step, 1))
        self.tiles.append(tile)
        self.codes.append(np.fmin(codes, gap).astype(f"<u{self.size}").tobytes())
        self.ranges.append(np.column_stack([low, step]))


def read_layers(subject: Subject, budget: int, page: int, start: int | None) -> list[Layer]:
    """Return the exact layer, and for a long recording the smooth one after it.

    ``page`` is the rows of one screen. With ``start``, the exact rows are those from there on.
    """
    (rows, width), exact = subject.source.shape, Layer(1, 2)
    tiles = -(-rows // TILE)
    exact_bytes, smooth_bytes = (width * (size * TILE + RANGE_BYTES) for size in (2, 1))
    if tiles * exact_bytes <= budget:
        for first, block in _blocks(subject):
            exact.add(first, block, first + len(block) == rows)
        return [exact]

    smooth = Layer(max(-(-tiles // int(SMOOTH_SHARE * budget / smooth_bytes)), 2), 1)
    decimator, done = Decimator(smooth.step, rows, width), 0
    for first, block in _blocks(subject):
        points = decimator.push(first, block)
        smooth.add(done, points, first + len(block) == rows)
        done += len(points)

    room = (budget - len(smooth.tiles) * smooth_bytes) // exact_bytes
    if start is None:
        middles = [(event.start + event.stop) // 2 for event in subject.events.ranked() if event.found]
        spans = _stretches(tiles, room, -(-page // TILE) + 1, [row // TILE for row in middles])
    else:
        first = min(start // TILE, tiles - room)
        spans = [(first, first + room)]
    for low, high in spans:
        span = (low * TILE, min(high * TILE, rows))
        for first, block in subject.source.blocks([span], "Copying"):
            exact.add(first, block, first + len(block) == span[1])
    return [exact, smooth]


def _blocks(subject: Subject) -> Iterator[tuple[int, np.ndarray]]:
    for first, block in subject.source.blocks([(0, subject.source.shape[0])], "Drawing"):
        if subject.watch is not None:
            subject.watch(first, block)
        yield first, block
    subject.watch = None


def _stretches(tiles: int, room: int, length: int, events: Sequence[int]) -> list[Span]:
    """Choose ``room`` tiles, ``length`` at a time: the first, those at events, then evenly spread ones."""
    chosen, length = np.zeros(tiles, bool), min(length, room)
    spread = evenly(np.arange(tiles), room // length).tolist()
    for middle in chain([0], events, spread):
        first = min(max(middle - length // 2, 0), tiles - length)
        new = length - int(chosen[first : first + length].sum())
        if new <= room:
            chosen[first : first + length] = True
            room -= new
    return runs(chosen)
