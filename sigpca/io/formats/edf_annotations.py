"""The annotation signals of EDF+ and BDF+: time-stamped annotation lists, to and from bytes."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from ...recording import Annotation
from .edf_header import Header
from .timeline import Scope

_TIMING = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d*\.?\d*))?")
_STAMP = re.compile(rb"([+-]\d+\.?\d*)(?:\x15[\d.]*)?\x14\x14")
# Between a label and the one channel that it is about. The convention is MNE's and EDFbrowser's.
_ABOUT = "@@"


def read_annotations(path: Path, header: Header) -> tuple[np.ndarray, list[Annotation]]:
    """Return the seconds at which each record starts, and the annotations, both from the header's time."""
    starts = np.arange(header.records) * header.record_seconds
    pairs = zip(header.places, header.signals, strict=True)
    places = [place for place, signal in pairs if signal.is_annotations]
    found: list[Annotation] = []
    with path.open("rb") as file:
        for place in places:
            offset = header.size + place.start * header.sample_bytes
            size = (place.stop - place.start) * header.sample_bytes
            for record in range(header.records):
                file.seek(offset + record * header.record_bytes)
                lists = file.read(size).rstrip(b"\0")
                stamp = _STAMP.match(lists) if place is places[0] else None
                if stamp:
                    starts[record] = float(stamp[1])
                if len(lists) > (stamp.end() if stamp else 0):
                    for one in lists.split(b"\0"):
                        found.extend(_parsed(one))
    return starts, found


def _parsed(annotation_list: bytes) -> Iterator[Annotation]:
    first, *fields = annotation_list.removesuffix(b"\x14").split(b"\x14")
    timing = _TIMING.fullmatch(first)
    if not timing:
        return
    # Nihon Kohden leaves out the byte that ends a list, so that the next ones run on from the time stamp.
    may_run_on = fields[:1] == [b""]
    for number, field in enumerate(fields, 1):
        if may_run_on and number < len(fields) and (following := _TIMING.fullmatch(field)):
            timing = following
        elif field:
            yield Annotation(float(timing[1]), float(b"0" + (timing[2] or b"")), _decoded(field))


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        # EDF+ asks for UTF-8, but older clinical systems write Latin-1.
        return text.decode("latin-1")


def with_scopes(marks: Iterable[Annotation], channels: Sequence[str]) -> list[tuple[Annotation, Scope]]:
    """Take the channels out of the labels, and join the annotations that differ only in those."""
    known = set(channels)
    pairs: list[tuple[Annotation, list[str]]] = []
    joined: dict[Annotation, list[str]] = {}
    for mark in sorted(marks, key=lambda mark: mark[:2]):
        label, about, name = mark.label.rpartition(_ABOUT)
        if not about or name not in known:
            pairs.append((mark, []))
            continue
        mark = mark._replace(label=label)
        if mark not in joined:
            pairs.append((mark, joined.setdefault(mark, [])))
        joined[mark].append(name)
    return [(mark, tuple(dict.fromkeys(names))) for mark, names in pairs]


def annotation_signal(
    pairs: Iterable[tuple[Annotation, Scope]], count: int, seconds: float, microsecond: int
) -> np.ndarray:
    """Return the annotation signal, record × byte, for records that start this long after a second."""
    # In decimals, since readers refuse time stamps that a rounding error has made uneven.
    step, shift = _decimal(seconds), Decimal(microsecond) / 10**6
    records = [bytearray(f"+{shift + record * step:f}\x14\x14\0".encode()) for record in range(count)]
    lists = [
        f"{_decimal(onset) + shift:+f}\x15{_decimal(max(duration, 0)):f}\x14{label}{suffix}\x14\0"
        for (onset, duration, label), names in sorted(pairs, key=lambda pair: pair[0][:2])
        for suffix in [_ABOUT + name for name in names] or [""]
    ]
    # A list may stand in any record. All are as wide as the fullest, so the lists are spread evenly.
    for number, text in enumerate(lists):
        records[number * count // len(lists)] += text.encode()
    # Six bytes are whole samples in both EDF and BDF.
    width = 6 * math.ceil(max(map(len, records)) / 6)
    return np.frombuffer(b"".join(text.ljust(width, b"\0") for text in records), np.uint8).reshape(count, -1)


def _decimal(seconds: float) -> Decimal:
    return Decimal(np.format_float_positional(seconds + 0.0, precision=15, trim="-"))
