"""One decomposition of many recordings, each centred on its own mean. One is open at a time."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError, listing
from ..core.moments import Moments
from ..io.cluster import each
from ..io.containers import FileToRead, as_recording, is_path
from ..io.files import at_rate, without_parts
from ..io.formats.disk import Stamp
from ..io.matching import ABSENT, Channels
from ..recording import ArraySource, Recording
from ..recording.census import fit_columns
from ..recording.source import Columns, as_slice
from .measure import FromProducts, GapsFound, Tall, check_width, gram_along
from .result import Decomposition
from .sample import Fitted
from .solve import Request, solve
from .stretches import equal_parts, measure_stretches, moments_in

# For one recording: the column and the mean of each channel, and whether there are gaps.
_Place = tuple[np.ndarray, np.ndarray, bool]


@dataclass(frozen=True)
class _Part:
    """What one recording adds: small, so that a worker can send it back."""

    #: The recording's description, with just the sampled rows.
    sample: Fitted
    count: int
    mean: np.ndarray
    products: np.ndarray
    unit: np.ndarray
    has_gaps: bool


def _name(x: Any, number: int) -> str:
    path: Any = x if is_path(x) else getattr(x, "path", None)
    return os.fspath(path) if is_path(path) else f"recording {number + 1}"


def _fingerprint(x: Any, time_axis: int | None) -> object:
    """Return what changes when a container is cropped, picked, marked or filtered in place."""
    recording = as_recording(x, time_axis)
    rows = Fitted.of(recording).rows.tobytes() if recording.source.in_memory else b""
    return recording.shape, recording.channels, recording.bads, recording.bad_spans, zlib.crc32(rows)


class Inputs:
    """The recordings of a joint fit. They are opened afresh for each use, so changes must be noticed."""

    def __init__(self, inputs: Sequence[Any], time_axis: int | None) -> None:
        self.time_axis = time_axis
        self.inputs = [FileToRead.of(x, time_axis=time_axis).absolute() if is_path(x) else x for x in inputs]
        self.files = Stamp(x.path for x in self.inputs if is_path(x))
        self.fingerprints = self._fingerprints()

    def _fingerprints(self) -> list[object]:
        return [None if is_path(x) else _fingerprint(x, self.time_axis) for x in self.inputs]

    def unchanged(self) -> list[Any]:
        self.files.check()
        for number, (then, now) in enumerate(zip(self.fingerprints, self._fingerprints(), strict=True), 1):
            if then != now:
                raise InputError(
                    f"Recording {number} was changed in place after the fit. The model is still valid: "
                    "pass the data as x, as in reconstruct(x) or project(x), or fit again."
                )
        return list(self.inputs)


def _open(x: Any, time_axis: int | None, has_gaps: bool) -> Recording:
    recording = as_recording(x, time_axis)
    if not has_gaps:
        return recording
    from .gaps import completed

    return completed(recording, recording.picks)


def _measure(x: Any, name: str, time_axis: int | None, center: bool) -> _Part:
    try:
        recording, has_gaps = _open(x, time_axis, False), False
        columns = fit_columns(recording)
        check_width(recording.n_good, len(columns), "A joint decomposition")
        try:
            data = Tall(recording, columns, center)
        except GapsFound:
            data, has_gaps = Tall(_open(recording, None, True), columns, center), True
    except InputError as error:
        raise InputError(str(error) if Path(name).name in str(error) else f"{name}: {error}") from None
    rows = data.fitted.rows
    labels = (recording.given_names, recording.given_kinds, recording.given_units)
    described = Recording(ArraySource(rows), *labels, bads=recording.bads, time_axis=recording.time_axis)
    unit = np.broadcast_to(data.unit, len(columns))
    return _Part(
        Fitted(described, data.fitted.spans, rows), data.count, data.mean, data.products, unit, has_gaps
    )


def _along(x: Any, place: _Place, time_axis: int | None, **options: Any) -> np.ndarray:
    columns, mean, has_gaps = place
    return gram_along(_open(x, time_axis, has_gaps), columns, mean, **options)


def _blocks(
    x: Any, where: tuple[_Place, int], time_axis: int | None, unit: np.ndarray, count: int, total: int
) -> dict[int, Moments]:
    """Measure what a recording adds to each stretch of all the rows, about its own mean."""
    (columns, mean, has_gaps), before = where
    recording = _open(x, time_axis, has_gaps)
    parts = {
        i: part for i, part in enumerate(equal_parts(recording.good_spans, count, before, total)) if part
    }
    work = partial(moments_in, as_slice(columns), unit if (unit != 1).any() else 1.0, False)
    found = measure_stretches(recording, work, list(parts.values()))
    return {i: replace(part, shift=part.shift - mean / unit) for i, part in zip(parts, found, strict=True)}


class _Joint(FromProducts):
    def __init__(self, inputs: Sequence[Any], center: bool, time_axis: int | None) -> None:
        self.inputs, self.time_axis, self.center = inputs, time_axis, center
        names = [_name(x, number) for number, x in enumerate(inputs)]
        parts = each(partial(_measure, time_axis=time_axis, center=center), inputs, names)
        first = next(parts)
        described = first.sample.recording
        self.layout, self.unused = Channels.of(described, described.picks), dict(described.unused)
        self.order = described.given_names
        self.products, self.unit, self.count = first.products.copy(), first.unit, first.count
        self.counts = [first.count]
        self.places = [(described.picks, first.mean, first.has_gaps)]
        total = first.mean * first.count
        for part, name in zip(parts, names[1:], strict=True):
            total += self._add(part, name, described, names[0]) * part.count
        good = np.flatnonzero(np.all([columns != ABSENT for columns, *_ in self.places], axis=0))
        if not len(good):
            raise InputError(
                "Every channel is marked bad in one recording or another, so none is left to fit."
            )
        self.unused |= dict.fromkeys(np.delete(self.layout.names, good).tolist(), "marked bad")
        self.layout = Channels.of(described, described.picks[good])
        self.places = [(columns[good], mean[good], has_gaps) for columns, mean, has_gaps in self.places]
        self.products, self.unit = self.products[np.ix_(good, good)], self.unit[good]
        self.mean, self.norms = total[good] / self.count, np.sqrt(self.products.diagonal()) * self.unit
        self.means, self.fitted = len(inputs) * center, first.sample

    def _add(self, part: _Part, name: str, first: Recording, first_name: str) -> np.ndarray:
        """Pool one more recording, and return its mean in the first one's order."""
        other = part.sample.recording
        self.order = self.order or other.given_names
        if not first.given_names and other.given_names not in (None, self.order):
            raise InputError(
                f"{first_name} has no channel names, so channels are matched by position, but {name} has "
                "them in another order than a recording before it. Put a recording with names first."
            )
        if first.given_names and other.given_names:
            differing = {first.channels[i] for i in first.picks} - {*other.channels}
            differing |= {other.channels[i] for i in other.picks} - {*first.channels}
            if differing:
                raise InputError(
                    f"{name} and {first_name} do not have the same channels: only one has "
                    f"{listing(sorted(differing))}. Choose common ones with channels= (--channels)."
                )
        try:
            columns = self.layout.match(other, allow_absent=True)[1]
        except InputError as error:
            raise InputError(f"{name} does not match {first_name}. {error}") from None
        columns = np.where(np.isin(columns, other.picks), columns, ABSENT)
        own = np.searchsorted(other.picks, columns)
        unit = np.maximum(self.unit, part.unit[own])
        self.products *= np.outer(self.unit / unit, self.unit / unit)
        self.products += part.products[np.ix_(own, own)] * np.outer(
            part.unit[own] / unit, part.unit[own] / unit
        )
        self.unit, self.count = unit, self.count + part.count
        self.counts.append(part.count)
        self.places.append((columns, part.mean[own], part.has_gaps))
        return part.mean[own]

    def blocks(self, count: int) -> list[Moments]:
        """Take the recordings as laid end to end."""
        starts = accumulate(self.counts[:-1], initial=0)
        work = partial(_blocks, time_axis=self.time_axis, unit=self.unit, count=count, total=self.count)
        found: dict[int, Moments] = {}
        for parts in each(work, self.inputs, list(zip(self.places, starts, strict=True))):
            for index, part in parts.items():
                found[index] = found[index].merge(part) if index in found else part
        return list(found.values())

    def along(self, live: Columns, divisor: np.ndarray, axes: np.ndarray) -> np.ndarray:
        work = partial(_along, time_axis=self.time_axis, divisor=divisor[live], axes=axes, center=self.center)
        places = [(columns[live], mean[live], has_gaps) for columns, mean, has_gaps in self.places]
        return reduce(add, each(work, self.inputs, places))


def decompose_jointly(
    inputs: Sequence[Any], request: Request, sfreq: float | None, time_axis: int | None
) -> Decomposition:
    if all(map(is_path, inputs)):
        # The later parts of a split file are read with its first.
        whole = set(without_parts([Path(x) for x in inputs]))
        inputs = [x for x in inputs if Path(x) in whole]
    if sfreq is not None:
        inputs = [
            FileToRead.of(x, sfreq=sfreq) if is_path(x) else at_rate(x, sfreq, time_axis) for x in inputs
        ]
    data = _Joint(inputs, request.center, time_axis)
    note = f"Fitted on {len(inputs)} recordings" + (
        ", each centred on its own mean." if request.center else "."
    )
    model = solve(data, data.layout, request, data.unused)
    return replace(model, recentre=request.center, notes=(note,), _fitted=Inputs(inputs, time_axis))
