"""LabChart's MATLAB export: one vector that holds each block of each channel, one after another."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...recording import ArraySource, Recording
from .channels import held, held_notes, labelled
from .disk import check_whole
from .variables import texts

#: The variables by which such a file is known.
SIGNATURE = {"data", "datastart", "dataend", "samplerate", "titles", "unittext", "unittextmap"}


def unpack(path: Path, contents: Mapping[str, Any]) -> Recording:
    """Return the channels that were recorded, with a break between blocks. Settings are channel × block."""
    starts, ends, rates = (
        contents["datastart"].astype(int),
        contents["dataend"].astype(int),
        contents["samplerate"],
    )
    recorded, sfreq = starts > 0, float(rates.max())
    if (rates.max(axis=0) != sfreq).any():
        raise InputError(f"The blocks of {path.name} have different rates. Export them one by one.")
    slowness = sfreq / np.where(recorded, rates, sfreq)
    lengths = np.where(recorded & (slowness == 1), ends - starts + 1, 0).max(axis=0)
    edges, live = np.append(0, lengths.cumsum()), np.flatnonzero(recorded.any(axis=1))
    check_whole(path, 8 * int(edges[-1]) * len(live))
    data, samples = contents["data"].ravel(), np.full((edges[-1], len(live)), np.nan, order="F")
    for column, block in np.argwhere(recorded[live]):
        place = live[column], block
        values = data[starts[place] - 1 : ends[place]].astype(float)
        if "scaleunits" in contents:  # Exported as 16-bit counts.
            values = (values + contents["scaleoffset"][place]) * contents["scaleunits"][place]
        samples[edges[block] : edges[block + 1], column] = held(values, lengths[block], slowness[place])
    titles, units = texts(contents["titles"]), ["", *texts(contents["unittext"])]
    numbers = contents["unittextmap"].max(axis=1).clip(0).astype(int)
    names = [titles[channel] for channel in live]
    return labelled(ArraySource(samples), names, [units[number] for number in numbers[live]]).replace(
        sfreq=sfreq, breaks=tuple(edges[1:-1].tolist()), notes=held_notes(names, slowness[live].max(axis=1))
    )
