"""Neurodata Without Borders, version 2, which is HDF5. One time series is read, and stays on disk."""

from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from ...base.errors import InputError, listing
from ...recording import Annotation, Recording
from . import hdf5, timeline
from .assembly import assemble
from .channels import labelled
from .disk import parsing
from .options import Request
from .variables import leaf, texts

# The tables of intervals that become annotations, and their labels.
_INTERVALS = {"invalid_times": "BAD_invalid", "trials": "trial", "epochs": "epoch"}


def read(path: Path, request: Request) -> Recording:
    request.refuse_turning(path, 0)
    with parsing(path, "NWB"), h5py.File(path, "r") as file:
        name = _choose(path, file, request.variable)
        series = file[name]
        # By name, since a series may link to the times of another.
        members = {f"{name}/{key}": series[key] for key in series}
        variables = hdf5.variables_of(path, members)
        inner = request._replace(variable=f"{name}/data", time_axis=0)
        recording = assemble(path, variables, inner, partial(hdf5.open_source, path, file))
        if "electrodes" in series and len(series["electrodes"]) == recording.shape[1]:
            named = labelled(recording.source, _electrodes(file, series["electrodes"]), recording.units)
            recording = recording.replace(given_names=named.given_names, given_kinds=named.given_kinds)
        first = float(series["timestamps"][0] if "timestamps" in series else series["starting_time"][()])
        marks = sorted(_annotations(file, series, recording, first))
        return recording.replace(
            start=_start(file, first),
            annotations=tuple(marks),
            bad_spans=timeline.bad_spans(marks, recording.sfreq or 1.0, recording.shape[0]),
        )


def _choose(path: Path, file: h5py.File, wanted: str | None) -> str:
    shapes = {}

    def visit(name: str, item: object) -> None:
        timed = isinstance(item, h5py.Group) and ("starting_time" in item or "timestamps" in item)
        data = file.get(f"{name}/data") if timed else None
        if (
            isinstance(data, h5py.Dataset)
            and data.dtype.kind in "fiu"
            and data.ndim in (1, 2)
            and len(data) > 1
        ):
            shapes[name] = data.shape

    file.visititems(visit)
    if wanted is not None:
        found = [name for name in shapes if wanted.strip("/") in (name, leaf(name), f"{name}/data")]
    else:
        found = [name for name in shapes if "electrodes" in file[name]] or list(shapes)
    if len(found) == 1:
        return found[0]
    if not shapes:
        raise InputError(f"{path.name} holds no time series of numbers.")
    choices = listing((f"{name} ({' × '.join(map(str, shape))})" for name, shape in shapes.items()), 20)
    raise InputError(f"Choose a series of {path.name} with variable= (--variable) among: {choices}.")


def _electrodes(file: h5py.File, region: h5py.Dataset) -> list[str]:
    table = file[region.attrs["table"]]
    column = next(key for key in ("label", "channel_name", "id") if key in table)
    names = texts(table[column][()])
    return [names[row] for row in region[()]]


def _start(file: h5py.File, seconds: float) -> datetime | None:
    zero = file.get("timestamps_reference_time", file.get("session_start_time"))
    return None if zero is None else datetime.fromisoformat(texts(zero[()])[0]) + timedelta(seconds=seconds)


def _annotations(file: h5py.File, series: h5py.Group, recording: Recording, first: float) -> list[Annotation]:
    tables = {
        label: file[f"intervals/{key}"] for key, label in _INTERVALS.items() if f"intervals/{key}" in file
    }
    marks = []
    for label, table in tables.items():
        ends = np.array([table["start_time"][()], table["stop_time"][()]], float)
        ends = ends[:, ends[1] >= np.maximum(ends[0], first)]
        if "timestamps" in series:
            # By rows, which differ from seconds after a pause.
            ends = np.searchsorted(series["timestamps"][()], ends) / (recording.sfreq or 1.0) + first
        pairs = (ends - first).T.tolist()
        marks += [Annotation(onset, end - onset, label) for onset, end in pairs]
    return marks
