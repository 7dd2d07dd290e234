"""Find the signal among a file's named arrays, and its rate, names and units among its neighbours."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from ...base.errors import InputError, listing
from ...recording import ArraySource, Recording, Source
from ..arrays import check_array
from ..tables.dates import SECONDS
from . import metadata, times
from .channels import labelled, symbol
from .options import Request
from .packing import unpacked
from .variables import Variable, is_negligible, leaf, numbers_of, owner, plain, text_of, texts

_RATE = re.compile(r"fs|sfreq|srate|sr|rate|(sampl(e|ing)|outputdata)(rate|freq|frequency)(hz)?")
_STEP = re.compile(r"dt|isi|t?interval|sampl(e|ing)(interval|period)")
_UNITS, _STEP_UNIT = re.compile("units"), re.compile("isiunits")
_LABEL = re.compile(r"labels?|class|anomaly|changepoint")
_NAMES = re.compile(r"channels|labels|names|(ch|chan|channel|station|sensor)(names?|labels?)")
_DIMENSIONS = re.compile(r"dims|dimensions|dimensionlabels")
_COUNTER = re.compile(r"i|k|n|idx|index|counter|samples?(index|number|no)?")

Variables = Mapping[str, Variable]
#: ``opener(names, time_axis)`` gives one matrix, or vectors side by side, as time × channel.
Opener = Callable[[Sequence[str], int], Source]


def in_memory(variables: Variables, names: Sequence[str], time_axis: int) -> ArraySource:
    """An opener that loads the variables whole."""
    arrays = [variables[name].load() for name in names]
    if len(arrays) > 1:
        return ArraySource(np.stack([array.ravel() for array in arrays]).T)
    array = np.moveaxis(arrays[0], time_axis, 0)
    return ArraySource(array.reshape(len(array), -1))


def assemble(path: Path, variables: Variables, request: Request, opener: Opener) -> Recording:
    """Choose the signal, and add what its neighbours tell."""
    if metadata.KEY in variables and "data" in variables and request.variable in (None, "data", "/data"):
        return _our_own(path, variables, request, opener)
    names, left_out = _choose(path, variables, request)
    near = _Neighbours(variables, names, request)
    shape = variables[names[0]].shape
    axis = near.time_axis(path) if len(names) == 1 else 0
    rows = shape[axis or 0] if len(names) == 1 else math.prod(shape)
    for name in names:
        check_array((rows, math.prod(shape) // rows), variables[name].dtype, axis and 0)
    source = unpacked(opener(names, axis or 0), variables, names)
    units = [text_of(variables, name, "units", "unit") for name in names]
    if len(names) > 1:
        recording, note = labelled(source, _short(names), units), "Each variable is a channel."
    else:
        recording, note = Recording(source), f"The signal is the variable {names[0]}."
        units = near.words(_UNITS, source.shape[1]) or units * source.shape[1]
        if channels := near.names(source.shape[1], axis or 0):
            recording = labelled(source, channels, units)
        elif any(units):
            recording = recording.replace(given_units=tuple(map(symbol, units)))
    recording = recording.replace(
        sfreq=near.rate(), time_axis=request.time_axis or 0, notes=(note,), left_out=left_out
    )
    return times.apply(recording, variables, near.clocks, request)


def _our_own(path: Path, variables: Variables, request: Request, opener: Opener) -> Recording:
    text, data = texts(variables[metadata.KEY].load())[0], variables["data"]
    request.refuse_turning(path, metadata.time_axis(text))
    request.refuse_others((), f"{path.name}, which sigpca wrote,")
    recording = metadata.restore(Recording(opener(["data"], check_array(data.shape, data.dtype, 0))), text)
    return recording.replace(clock=variables["times"].load().ravel().copy if "times" in variables else None)


def _size(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def _short(names: list[str]) -> list[str]:
    leaves = list(map(leaf, names))
    return leaves if len(set(leaves)) == len(names) else names


def _choose(path: Path, variables: Variables, request: Request) -> tuple[list[str], dict[str, str]]:
    """Return the one matrix or the vectors that are the signal, and why other vectors are not."""
    arrays = {name: v for name, v in variables.items() if v.numeric and v.size > 1 and "@" not in name}
    if not arrays:
        listed = listing(name for name in variables if "@" not in name)
        raise InputError(f"{path.name} holds no array of numbers. It has: {listed or 'nothing'}.")
    if request.variable is None:
        found, left_out = _candidates(variables, list(arrays), request)
    else:
        found, left_out = _named(variables, list(arrays), request)
    vectors = all(arrays[name].is_vector for name in found)
    alike = len({(arrays[name].size, "" if request.variable else owner(name)) for name in found}) == 1
    if len(found) == 1 or (vectors and alike):
        return found, left_out
    choices = listing((f"{name} ({_size(arrays[name].shape)})" for name in found or arrays), 20)
    problem = "holds several arrays that could be the signal"
    if request.variable:
        problem = f"has no one array named {request.variable}"
    several = " Vectors of one length, with commas between their names, are read as channels."
    raise InputError(
        f"{path.name} {problem}. Choose with variable= (--variable) among: {choices}.{several * vectors}"
    )


def _named(variables: Variables, arrays: list[str], request: Request) -> tuple[list[str], dict[str, str]]:
    """Return what ``variable`` names: an array, a group, or several arrays."""

    def matching(wanted: str, names: Sequence[str]) -> list[str]:
        wanted = wanted.strip().strip("/")
        ending = [name for name in names if name.replace("/", ".") == wanted or name.endswith(f"/{wanted}")]
        return [wanted] if wanted in names else ending

    wanted = request.variable or ""
    if isinstance(wanted, str):
        if found := matching(wanted, arrays):
            return found[:1] if len(found) == 1 else [], {}
        if groups := matching(wanted, sorted(set(map(owner, arrays)))):
            return _candidates(variables, [name for name in arrays if owner(name) == groups[0]], request)
    each = [matching(name, arrays) for name in (wanted.split(",") if isinstance(wanted, str) else wanted)]
    return [found[0] for found in each] if all(len(found) == 1 for found in each) else [], {}


def _candidates(
    variables: Variables, arrays: list[str], request: Request
) -> tuple[list[str], dict[str, str]]:
    """Return the matrices, or if there are none to speak of, the vectors that are no time or counter."""
    auxiliary = {dim for variable in variables.values() for dim in variable.dims}
    for name in arrays:
        for key in ("bounds", "coordinates"):
            auxiliary |= {
                f"{owner(name)}/{word}".lstrip("/") for word in text_of(variables, name, key).split()
            }
    auxiliary |= set(times.find(variables, arrays, request))
    sizes = {name: variables[name].size for name in arrays if name not in auxiliary}
    vectors = [name for name in sizes if variables[name].is_vector]
    longest = max((sizes[name] for name in vectors), default=0)
    left_out = {name: f"only {size:,} values" for name, size in sizes.items() if is_negligible(size, longest)}
    flags = (name for name in sizes if numbers_of(variables, name, "flag_values", "flag_masks"))
    left_out |= dict.fromkeys(flags, "quality flags")
    if matrices := [name for name in sizes if name not in vectors and name not in left_out]:
        return matrices, {}
    for name in vectors:
        if _COUNTER.fullmatch(plain(name)) and (np.diff(np.ravel(variables[name].load())) == 1).all():
            left_out[name] = "counter"
        elif _LABEL.fullmatch(plain(name)) and leaf(name) not in request.named:
            left_out |= {} if (variables[name].load() % 1).any() else {name: "label"}
    return [name for name in vectors if name not in left_out], left_out


class _Neighbours:
    """The signal's attributes, then what lies in its group and in the groups above."""

    def __init__(self, variables: Variables, signal: list[str], request: Request) -> None:
        self.all, self.name, self.request = variables, signal[0], request
        above = (
            name for name in variables if not owner(name) or f"{self.name}/".startswith(f"{owner(name)}/")
        )
        others = set(above).difference(signal)
        self.near = sorted(filter(others.__contains__, variables), key=lambda name: -len(owner(name)))
        self.clocks = times.find(variables, self.near if request.time is None else variables, request)

    def find(self, pattern: re.Pattern[str]) -> list[Variable]:
        return [self.all[name] for name in self.near if pattern.fullmatch(plain(name))]

    def words(self, pattern: re.Pattern[str], count: int) -> list[str]:
        """Return the first variable of such a name that is a list of this many strings."""
        found = (texts(v.load()) for v in self.find(pattern) if v.dtype.kind in "SU" and v.size == count)
        return next(found, [])

    def scalars(self, pattern: re.Pattern[str]) -> list[float]:
        return [np.ravel(v.load())[0].real for v in self.find(pattern) if v.numeric and v.size == 1]

    def rate(self) -> float | None:
        # NWB keeps the rate with the starting time.
        rates = numbers_of(self.all, f"{owner(self.name)}/starting_time".lstrip("/"), "rate")
        rates += self.scalars(_RATE)
        # Biopac gives the unit of its step. Any other is in seconds if it is small, as times are.
        unit = SECONDS.get("".join(self.words(_STEP_UNIT, 1)))
        steps = (step for step in self.scalars(_STEP) if step > 0 and (unit or step < times.SECONDS_STEP))
        rates += [float(f"{1 / (step * (unit or 1)):.12g}") for step in steps]
        return next((float(rate) for rate in rates if 0 < rate < math.inf), None)

    def names(self, count: int, time_axis: int) -> list[str] | None:
        """Return a list of names that fits, or else the coordinates of each channel."""
        signal = self.all[self.name]
        dims = [dim for axis, dim in enumerate(signal.dims) if axis != time_axis]
        along = [v for name, v in self.all.items() if dims and dims in ([name], list(v.dims))]
        lists = [v for v in (*self.find(_NAMES), *along) if v.dtype.kind in "SU" and v.size == count]
        found = [texts(variable.load()) for variable in lists]
        if dims and all(dim in self.all for dim in dims):
            ticks = [np.ravel(self.all[dim].load()).astype(str).tolist() for dim in dims]
            named = ([f"{leaf(dim)}={tick}" for tick in own] for dim, own in zip(dims, ticks, strict=True))
            found.append(ticks[0] if len(dims) == 1 else list(map(" ".join, product(*named))))
        return next((names for names in found if len(set(names)) == len(names) == count and all(names)), None)

    def time_axis(self, path: Path) -> int | None:
        """Return the axis of the one variable along which time runs, or None if nothing says."""
        shape, dims = self.all[self.name].shape, self.all[self.name].dims
        stated = [i for i, dim in enumerate(dims) if dim in self.clocks or times.is_named_time(self.all, dim)]
        if len(shape) > 2 and not stated:
            raise InputError(
                f"{self.name} in {path.name} is {_size(shape)}, but a signal is time × channel. Stack its "
                "trials along time, or save them as MNE Epochs."
            )
        if len(shape) == 1:
            return 0
        if len(shape) == 2 and self.request.time_axis is not None:
            return self.request.time_axis
        if stated:
            return stated[0]
        for variable in self.find(_DIMENSIONS):
            if variable.dtype.kind in "SU" and variable.size <= 2:
                dimensions = re.findall(r"\w+", " ".join(texts(variable.load())).lower())
                if len(dimensions) == 2 and "time" in dimensions:
                    return dimensions.index("time")
        if shape[0] == shape[1]:
            return None
        axes = {shape.index(size) for name in self.clocks if (size := self.all[name].size) in shape}
        labels = (v.size for v in self.find(_NAMES) if v.dtype.kind in "SU" and v.size in shape)
        axes |= {1 - shape.index(size) for size in labels}
        return axes.pop() if len(axes) == 1 else int(shape[0] == 1) if 1 in shape else None
