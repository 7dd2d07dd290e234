"""National Instruments' TDMS, through npTDMS. One group is read, scaled, and stays on disk."""

import math
import struct
import weakref
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError, listing, require
from ...recording import Recording, Source
from . import times
from .channels import held_notes, labelled, sample_at
from .disk import UNCLOSED, Local, Stamp, blaming, check_length, parsing
from .options import Request
from .variables import Variable, is_negligible

_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6


class GroupSource(Source):
    """Channels of a group, at the highest of their rates. A short one ends in gaps."""

    order = "F"

    def __init__(self, path: Path, channels: Sequence[Any], slowness: Sequence[float]) -> None:
        self.path, self.stamp, self.local = path.resolve(), Stamp([path]), Local()
        self.group, self.names = channels[0].group_name, [channel.name for channel in channels]
        self.slowness = slowness
        rows = max(len(channel) for channel, ratio in zip(channels, slowness, strict=True) if ratio == 1)
        single = all(channel.dtype == np.float32 for channel in channels)
        self.shape, self.dtype = (rows, len(channels)), np.dtype(np.float32 if single else float)

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        out = np.full((stop - start, self.shape[1]), np.nan, self.dtype, order="F")
        # Opening reads every segment's header, so the file stays open.
        with self.local.state() as state, blaming(self.path, "TDMS"):
            if "file" not in state:
                weakref.finalize(self, (stream := self.path.open("rb")).close)
                state["file"] = require("nptdms", "tdms").TdmsFile.open(stream)
            for column, name in enumerate(self.names if stop > start else ()):
                _fill(out[:, column], state["file"][self.group][name], start, self.slowness[column])
        return out


def _fill(out: np.ndarray, channel: Any, start: int, slowness: float) -> None:
    if slowness == 1:
        values = channel[start : start + len(out)] if start < len(channel) else ()
    else:
        wanted = sample_at(np.arange(start, start + len(out)), slowness)
        wanted = wanted[wanted < len(channel)]
        values = channel[wanted[0] : wanted[-1] + 1][wanted - wanted[0]] if len(wanted) else ()
    out[: len(values)] = values


def read(path: Path, request: Request) -> Recording:
    request.refuse_turning(path, 0)
    nptdms = require("nptdms", "tdms")
    # Given a stream, npTDMS does not trust an index file that may be out of date.
    with parsing(path, "TDMS"), path.open("rb") as stream:
        closed = _check_segments(path)
        file = nptdms.TdmsFile.open(stream)
        group = _choose(path, file.groups(), request.variable)
        recording = _read_group(path, group, request)
    notes = (f"The signal is the group {group.name}.", *recording.notes)
    return recording.replace(notes=notes if closed else (*notes, UNCLOSED))


def _check_segments(path: Path) -> bool:
    """Refuse a file cut short, which npTDMS would accept, and say whether its writer closed it."""
    position, size = 0, path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while position < size:
            check_length(path, position + _LEAD_IN_BYTES)
            file.seek(position)
            if not (lead := file.read(_LEAD_IN_BYTES)).startswith(b"TDSm"):
                raise ValueError("it does not consist of TDMS segments")
            (length,) = struct.unpack_from(">q" if lead[4] & _BIG_ENDIAN else "<q", lead, 12)
            if length < 0:
                return False
            check_length(path, position := position + _LEAD_IN_BYTES + length)
    return True


def _is_signal(channel: Any) -> bool:
    return len(channel) > 1 and channel.dtype.kind in "fiub"


def _choose(path: Path, groups: Sequence[Any], wanted: str | None) -> Any:
    lengths = {group: max(map(len, filter(_is_signal, group.channels())), default=0) for group in groups}
    if not any(lengths.values()):
        raise InputError(f"{path.name} holds no channel of numbers, or is cut short.")
    if wanted is None:
        found = [group for group in groups if not is_negligible(lengths[group], max(lengths.values()))]
    else:
        found = [group for group in groups if lengths[group] and group.name == wanted]
    if len(found) == 1:
        return found[0]
    choices = listing((f"{group.name} ({rows:,} samples)" for group, rows in lengths.items() if rows), 20)
    raise InputError(f"Choose a group of {path.name} with variable= (--variable) among: {choices}.")


def _unit(channel: Any) -> str:
    return str(channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription") or "")


def _step(channel: Any) -> float | None:
    step = channel.properties.get("wf_increment")
    return float(step) if isinstance(step, float | int) and 0 < step < math.inf else None


def _read_group(path: Path, group: Any, request: Request) -> Recording:
    every = {channel.name: channel for channel in group.channels() if len(channel)}
    variables = {name: Variable((len(c),), c.dtype, c.read_data) for name, c in every.items()}
    variables |= {f"{name}@units": Variable.of(_unit(c)) for name, c in every.items() if _unit(c)}
    clocks = times.find(variables, every, request)
    channels = [channel for name, channel in every.items() if _is_signal(channel) and name not in clocks]
    if not channels:
        raise InputError(f"The group {group.name} of {path.name} holds nothing but times.")
    step = min(filter(None, map(_step, channels)), default=None)
    slowness = {c.name: round((_step(c) or step) / step, 9) if step else 1.0 for c in channels}
    longest = max(len(channel) * slowness[channel.name] for channel in channels)
    channels = [c for c in channels if not is_negligible(len(c) * slowness[c.name], longest)]
    fastest = min(slowness[channel.name] for channel in channels)
    names, ratios = [c.name for c in channels], [slowness[c.name] / fastest for c in channels]
    recording = labelled(GroupSource(path, channels, ratios), names, list(map(_unit, channels)))
    left_out = {
        name: "not numbers" if channel.dtype.kind not in "fiub" else f"only {len(channel):,} values"
        for name, channel in every.items()
        if name not in names
    }
    recording = recording.replace(left_out=left_out, notes=held_notes(names, ratios))
    timed = times.apply(recording, variables, clocks, request)
    # LabVIEW writes a step of 1 where it was told none.
    if timed.sfreq or not step or (step == 1 and request.sfreq):
        return timed
    return timed.replace(sfreq=float(f"{1 / (step * fastest):.12g}"), start=_start(channels[0]))


def _start(channel: Any) -> datetime | None:
    stamp = channel.properties.get("wf_start_time")
    start = stamp.astype("M8[us]").item() if isinstance(stamp, np.datetime64) else None
    # LabVIEW counts from 1904, so a time in that year is a relative one.
    return start.replace(tzinfo=UTC) if isinstance(start, datetime) and start.year > 1904 else None
