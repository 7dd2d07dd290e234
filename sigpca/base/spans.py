"""Spans of rows, each ``(start, stop)`` with the stop excluded."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

Span = tuple[int, int]


def runs(mask: np.ndarray) -> list[Span]:
    """Return the runs of true values in a 1-D mask."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def complement(spans: Iterable[Span], length: int) -> list[Span]:
    """Return the rows below ``length`` that no span covers. The spans may overlap, in any order."""
    free, position = [], 0
    for start, stop in sorted(spans):
        if stop > start:
            free.append((position, min(start, length)))
            position = max(position, stop)
    free.append((position, length))
    return [(start, stop) for start, stop in free if stop > start]


def union(spans: Iterable[Span], length: int) -> list[Span]:
    """Return the rows below ``length`` that any span covers, as sorted spans that do not touch."""
    return complement(complement(spans, length), length)


def split_at(spans: Iterable[Span], rows: Sequence[int]) -> list[Span]:
    """Cut the spans so that each of the sorted ``rows`` starts a new one."""
    cuts = np.asarray(rows, dtype=int)
    pieces: list[Span] = []
    for start, stop in spans:
        inside = cuts[np.searchsorted(cuts, start, "right") : np.searchsorted(cuts, stop)]
        pieces.extend(pairwise([start, *inside.tolist(), stop]))
    return pieces


def chop(spans: Iterable[Span], most: int) -> list[Span]:
    """Cut each span into near-equal pieces of at most ``most`` rows."""
    pieces: list[Span] = []
    for start, stop in spans:
        count = -((start - stop) // most)
        if count == 1:
            pieces.append((start, stop))
        elif count:
            pieces.extend(pairwise(start + (stop - start) * i // count for i in range(count + 1)))
    return pieces


def spread(spans: Sequence[Span], most: int, length: int) -> list[Span]:
    """Choose evenly spread pieces, each of at most ``length`` rows and ``most`` rows in all.

    Spans that hold no more than ``most`` rows come back whole.
    """
    total = sum(stop - start for start, stop in spans)
    if total <= most:
        return list(spans)
    length = min(length, most)
    counts = np.cumsum([-((start - stop) // length) for start, stop in spans])
    wanted = max(1, int(counts[-1]) * most // total)
    wanted = min(wanted, max(1, most // min(length, max(stop - start for start, stop in spans))))
    pieces = []
    for index in (2 * np.arange(wanted) + 1) * counts[-1] // (2 * wanted):
        which = int(np.searchsorted(counts, index, "right"))
        start, stop = spans[which]
        before = int(counts[which - 1]) if which else 0
        count, place = int(counts[which]) - before, int(index) - before
        pieces.append(
            (start + (stop - start) * place // count, start + (stop - start) * (place + 1) // count)
        )
    return pieces
