"""Cut a stretch at fixed rows, so that a result does not depend on where blocks were cut."""

from collections.abc import Iterator

from ...base.spans import Span


def tiles(wanted: Span, segment: Span, length: int, reach: int) -> Iterator[tuple[Span, Span]]:
    """Yield the parts of the ``wanted`` rows, each with the rows to compute it from.

    Those are a tile of ``length`` rows, counted from the segment's start, and ``reach`` more on each side.
    A kernel that works so needs a margin of ``length + reach``.
    """
    first, last = segment
    for start in range(wanted[0] - (wanted[0] - first) % length, wanted[1], length):
        own = max(start, wanted[0]), min(start + length, wanted[1])
        yield own, (max(start - reach, first), min(start + length + reach, last))
