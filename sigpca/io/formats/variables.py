"""Find the signal, and its rate and names, among the named arrays of an NPZ, MAT or HDF5 file."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import InputError, listing
from ...recording import ArraySource, Recording, Source
from ..arrays import check_array
from ..tables.headings import Heading
from ..tables.kinds import find_kinds
from . import metadata
from .options import Request

# Names are compared in lower case, without punctuation.
_RATE = re.compile(r"fs|sfreq|srate|sr|rate|(sampl(e|ing)|outputdata)(rate|freq|frequency)(hz)?")
_NAMES = re.compile(r"channels|labels|names|(ch|chan|channel)(names|labels)")
_TIMES = re.compile(r"(coord)?(t|times?|timestamps?|(time)?sec(onds)?)")
_IN_SECONDS = re.compile(r"(_s|\(s\)|sec|seconds)$")
_DIMENSIONS = re.compile(r"dims|dimensions|dimensionlabels")
# Times without a unit are seconds if their step is under this. As milliseconds they would be over 10 kHz.
_SECONDS_STEP = 0.1


class Variable(NamedTuple):
    """An array or attribute in a file, not yet read."""

    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], Any]

    @classmethod
    def of(cls, value: Any) -> "Variable":
        array = np.asarray(value)
        return cls(array.shape, array.dtype, lambda: array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def numeric(self) -> bool:
        return self.dtype.kind in "fiuc"


#: ``open_source(name, time_axis)`` gives that variable's samples as time × channel.
Opener = Callable[[str, int], Source]


def assemble(path: Path, variables: Mapping[str, Variable], request: Request, opener: Opener) -> Recording:
    """Choose the signal among variables named like paths, "group/name", and add what its neighbours tell."""
    name = _choose(path, variables, request.variable)
    shape, dtype, _ = variables[name]
    near = _Neighbours(variables, name)
    if name == "data" and metadata.KEY in variables:
        text = _texts(variables[metadata.KEY].load())[0]
        request.refuse_turning(path, metadata.time_axis(text))
        recording = metadata.restore(Recording(opener(name, check_array(shape, dtype, 0))), text)
        return recording.replace(
            clock=variables["times"].load().ravel().copy if "times" in variables else None
        )
    if len(shape) > 2:
        raise InputError(
            f"{name} in {path.name} is {_size(shape)}, but a signal is time × channel. Stack its trials "
            "along time, or save them as MNE Epochs."
        )
    stated = near.time_axis(shape) if request.time_axis is None else request.time_axis
    source = opener(name, check_array((*shape, 1, 1)[:2], dtype, stated if len(shape) == 2 else 0))
    names = near.names(source.shape[1])
    kinds = names and find_kinds(list(map(Heading, names)))
    notes = (f"The signal is the variable {name}.",)
    recording = Recording(
        source, names, kinds, sfreq=near.rate(), time_axis=request.time_axis or 0, notes=notes
    )
    return near.timed(recording, guess=not (recording.sfreq or request.sfreq))


def _size(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def _choose(path: Path, variables: Mapping[str, Variable], wanted: str | None) -> str:
    arrays = {name: v for name, v in variables.items() if v.numeric and v.size > 1 and "@" not in name}
    if wanted is not None:
        wanted = wanted.strip("/")
        ending = [name for name in arrays if name.replace("/", ".") == wanted or name.endswith(f"/{wanted}")]
        found = [wanted] if wanted in arrays else ending
    elif metadata.KEY in variables and "data" in variables:
        found = ["data"]
    else:
        found = [name for name, v in arrays.items() if sum(length > 1 for length in v.shape) > 1]
        found = found or [name for name in arrays if not _TIMES.fullmatch(_plain(name))]
    if len(found) == 1:
        return found[0]
    if not arrays:
        raise InputError(f"{path.name} holds no array of numbers. It has: {listing(variables) or 'nothing'}.")
    choices = listing((f"{name} ({_size(arrays[name].shape)})" for name in found or arrays), 20)
    problem = (
        f"has no one array named {wanted}" if wanted else "holds several arrays that could be the signal"
    )
    raise InputError(f"{path.name} {problem}. Choose with variable= (--variable) among: {choices}.")


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.split("[/@]", name)[-1].lower())


def _texts(value: Any) -> list[str]:
    items = np.ravel(value).tolist()
    return [
        (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip() for item in items
    ]


class _Neighbours:
    """The signal's attributes ("name@key"), then what lies in its group and in the groups above."""

    def __init__(self, variables: Mapping[str, Variable], signal: str) -> None:
        owners = {name: name[: max(name.rfind("/"), name.rfind("@"), 0)] for name in variables}
        names = [n for n, owner in owners.items() if not owner or f"{signal}/".startswith(f"{owner}/")]
        self.all = variables
        self.near = [name for name in sorted(names, key=lambda name: -len(owners[name])) if name != signal]

    def find(self, pattern: re.Pattern[str]) -> list[tuple[str, Variable]]:
        return [(name, self.all[name]) for name in self.near if pattern.fullmatch(_plain(name))]

    def rate(self) -> float | None:
        rates = (float(np.ravel(v.load())[0].real) for _, v in self.find(_RATE) if v.numeric and v.size == 1)
        return next((rate for rate in rates if 0 < rate < math.inf), None)

    def names(self, count: int) -> tuple[str, ...] | None:
        lists = (_texts(v.load()) for _, v in self.find(_NAMES) if v.dtype.kind in "SU" and v.size == count)
        return next((tuple(names) for names in lists if len(set(names)) == count and all(names)), None)

    def time_axis(self, shape: tuple[int, ...]) -> int | None:
        for _, variable in self.find(_DIMENSIONS):
            if variable.dtype.kind in "SU" and variable.size <= 2:
                dimensions = re.findall(r"\w+", " ".join(_texts(variable.load())).lower())
                if len(dimensions) == 2 and "time" in dimensions:
                    return dimensions.index("time")
        if len(shape) != 2 or shape[0] == shape[1]:
            return None
        axes = {shape.index(v.size) for _, v in self.find(_TIMES) if v.size in shape}
        labels = (v.size for _, v in self.find(_NAMES) if v.dtype.kind in "SU" and v.size in shape)
        axes |= {1 - shape.index(size) for size in labels}
        return axes.pop() if len(axes) == 1 else int(shape[0] == 1) if 1 in shape else None

    def timed(self, recording: Recording, guess: bool) -> Recording:
        """Add a vector of times, if its unit is stated or, with ``guess``, plain from its step."""
        for name, variable in self.find(_TIMES):
            if variable.size != recording.shape[0] or variable.size < 2 or variable.dtype.kind not in "fiuM":
                continue
            times, flag = np.ravel(variable.load()), self.all.get(f"{name}@is_datetime64")
            if variable.dtype.kind == "M" or (flag and flag.load()):
                stamps = times.astype("M8[ns]").astype(np.int64)
                start = datetime.fromtimestamp(stamps[0] / 1e9, UTC)
                return _with_times(recording.replace(start=start), name, (stamps - stamps[0]) / 1e9)
            unit = f"_{_texts(self.all[key].load())[0]}" if (key := f"{name}@units") in self.all else ""
            plain = guess and not unit and 0 < times[1] - times[0] < _SECONDS_STEP
            if plain or _IN_SECONDS.search((unit or name).lower()):
                notes = (*recording.notes, f"The variable {name} is the time in seconds.")
                return _with_times(recording.replace(notes=notes), name, times.astype(float))
        return recording


def _with_times(recording: Recording, name: str, times: np.ndarray) -> Recording:
    # The rules for a table's time column. They bring pandas, which other array files can do without.
    from ..tables.clock import Track, timing

    time = timing([Track(name, ArraySource(times[:, None]))], recording.sfreq)
    return recording.replace(**time | {"start": recording.start, "notes": recording.notes + time["notes"]})
