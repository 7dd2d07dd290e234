"""Write BrainVision: a header, a file of markers and one of 32-bit samples.

pybv holds all samples in memory and knows only three types of marker. So it writes the three files for the
first row, and the other rows and the markers are added here.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...base.errors import InputError, listing, require
from ...recording import Recording
from . import disk, timeline, vendor_note
from .edf_ranges import FEWEST_LEVELS
from .si import check_volts, in_si, in_volts

# The types of marker that BrainVision's programs write. MNE puts them before the text, with a slash.
_TYPES = ("Stimulus", "Response", "Comment", "New Segment", "Bad Interval", "SyncStatus", "Time 0")
# MNE would rescale these on reading, so they go into the note alone.
_RESCALED = ("µS", "μS", "uS")


def check(recording: Recording, path: Path) -> None:
    require("pybv", "export")
    if not recording.sfreq:
        raise InputError(
            "BrainVision needs a sampling rate. Read the data with sfreq= (--sfreq), or write .npy."
        )
    if path.suffix != ".vhdr":
        raise InputError(f"MNE reads BrainVision only under a lower-case extension. Rename {path.name}.")
    texts = [*recording.channels, *(mark.label for mark in recording.annotations)]
    problem = ""
    if {"mag", "grad", "ref_meg"} & set(recording.kinds):
        problem = "MEG channels"
    elif unfit := [repr(text) for text in texts if not text.isprintable()]:
        problem = f"names or annotations with line breaks or control characters ({listing(unfit, 3)})"
    if problem:
        raise InputError(f"BrainVision cannot hold {problem}. Write .fif or .h5 instead.")
    check_volts(recording, "BrainVision")


def write(recording: Recording, path: Path) -> None:
    recording = in_si(recording)
    pairs = zip(recording.kinds, recording.units, strict=True)
    volts = [None if kind == "stim" else in_volts(unit) for kind, unit in pairs]
    units = ["µV" if factor else _plain(unit) for factor, unit in zip(volts, recording.units, strict=True)]
    with disk.quiet():
        require("pybv", "export").write_brainvision(
            data=np.zeros((recording.shape[1], 1)),
            sfreq=recording.sfreq,
            ch_names=recording.channels,
            fname_base=path.stem,
            folder_out=path.parent,
            resolution=1,
            unit=units,
        )
    _write_samples(recording, np.array([1e6 * factor if factor else 1 for factor in volts]), path)
    with path.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        file.writelines(f"Mk{number}={marker}\n" for number, marker in enumerate(_markers(recording), 1))
    read_in = tuple("V" if factor else unit for factor, unit in zip(volts, recording.units, strict=True))
    labels = {"/".join(_typed(mark.label)): mark.label for mark in timeline.all_annotations(recording)}
    with path.open("a", encoding="utf-8") as file:
        file.write(vendor_note.note(recording.replace(given_units=read_in), labels) + "\n")


def _plain(unit: str) -> str:
    fits = unit and unit.isprintable() and "," not in unit and unit not in _RESCALED and not in_volts(unit)
    return unit if fits else "n/a"


def _write_samples(recording: Recording, gains: np.ndarray, path: Path) -> None:
    low, high = np.full(len(gains), np.inf), np.full(len(gains), -np.inf)
    with path.with_suffix(".eeg").open("wb") as file, np.errstate(over="ignore", invalid="ignore"):
        for _, block in recording.blocks("Writing"):
            values = block * gains
            low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
            file.write(values.astype("<f4", order="C").data)
        size = np.maximum(-low, high)
        step = np.spacing(size.astype(np.float32))
        varies = high - low > FEWEST_LEVELS * np.spacing(size)
        lost = varies & ~(high - low >= FEWEST_LEVELS * step) & (recording.source.dtype != np.float32)
    # Single precision holds whole numbers exactly, however few of them a channel takes.
    lost &= ~((low % 1 == 0) & (high % 1 == 0) & (step <= 1))
    if lost.any():
        raise InputError(
            f"BrainVision's single precision cannot hold {listing(np.array(recording.channels)[lost], 3)}. "
            "Write .fif, .h5 or .npy instead."
        )


def _typed(label: str) -> tuple[str, str]:
    """Return a marker's type and text, such that other programs see bad spans and breaks as those."""
    kind, slash, text = label.partition("/")
    if slash and kind in _TYPES:
        return kind, text
    if timeline.is_bad(label):
        return "Bad Interval", label
    return "New Segment" if timeline.is_break(label) else "Comment", label


def _markers(recording: Recording) -> Iterator[str]:
    start, sfreq = timeline.utc_start(recording), recording.sfreq or 1.0
    yield "New Segment,,1,1,0" + (f",{start.year:04}{start:%m%d%H%M%S%f}" if start else "")
    for (onset, duration, label), names in sorted(timeline.scoped(recording)):
        first, last = max(round(onset * sfreq), 0), round((onset + duration) * sfreq)
        # A marker's place is a sample, so there is none for one outside the data.
        if first < recording.shape[0] and last >= 0:
            kind, text = _typed(label)
            channel = recording.channels.index(names[0]) + 1 if len(names) == 1 else 0
            size = min(last, recording.shape[0]) - first
            yield ",".join(map(str, (kind, text.replace(",", r"\1"), first + 1, size, channel)))
