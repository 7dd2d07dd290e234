"""Read the EEG of a BIDS data set as its sidecar files describe it.

References
----------
Pernet et al. (2019). EEG-BIDS, an extension to the brain imaging data structure for electroencephalography.
Scientific Data 6, 103.

Appelhoff et al. (2019). MNE-BIDS: organizing electrophysiological data into the BIDS format and facilitating
their analysis. Journal of Open Source Software 4(44), 1896.
"""

from __future__ import annotations

import csv
import json
import re
from pathlib import Path
from typing import Any

from ..base.errors import InputError, listing, require
from ..io.containers import FileToRead, as_recording
from ..io.files import read
from ..io.formats import catalogue, timeline
from ..io.formats.si import in_volts
from ..io.mne_log import quiet
from ..io.mne_objects import MneOrigin
from ..recording import Annotation, Recording
from ..recording.recording import Origin

DESCRIPTION = "dataset_description.json"
#: The formats that BIDS allows for EEG. A result in any other becomes the last.
EXTENSIONS = (".edf", ".bdf", ".set", ".vhdr")
#: The ends of the names of the sidecars that a recording's result depends on.
SIDECARS = ("eeg.json", "channels.tsv", "channels.json", "events.tsv", "events.json")
POSITIONS = ("electrodes.tsv", "electrodes.json", "coordsystem.json")

Rows = list[dict[str, str]]


def is_root(folder: Path) -> bool:
    """Say whether a folder is a BIDS data set, or some subjects copied out of one."""
    if (folder / DESCRIPTION).is_file():
        return any(folder.glob("sub-*/"))
    return any(any(folder.glob(f"sub-*/{session}eeg/*_channels.tsv")) for session in ("", "ses-*/"))


def root_of(folder: Path) -> Path | None:
    """Return the data set that a folder is, or is a subject of, or lies in a subject of."""
    if is_root(folder):
        return folder
    for inner in (folder, *folder.parents, folder.absolute(), *folder.absolute().parents):
        if inner.name.startswith("sub-") and is_root(inner.parent):
            return inner.parent
    return None


def is_eeg(path: Path) -> bool:
    """Say whether a file is named as BIDS names EEG. A stray sub-01_task-rest_copy_eeg.edf is not."""
    return path.parent.name == "eeg" and bool(re.fullmatch(r"sub-[^_]+(_[^_-]+-[^_]+)*_eeg", path.stem))


def entities(path: Path) -> dict[str, str]:
    """Return the pairs in a name: ``{"sub": "01", "task": "rest"}`` of sub-01_task-rest_eeg.edf."""
    return dict(part.split("-", 1) for part in path.name.split("_")[:-1] if "-" in part)


def derived_name(path: Path, label: str) -> str:
    """Return the name of a recording's derivative. It is whole, even if the recording is a split FIF."""
    pairs = entities(path)
    if catalogue.suffix(path) == ".fif":
        pairs.pop("split", None)
    earlier = pairs.pop("desc", "")
    pairs["desc"] = earlier + label.capitalize() if earlier else label
    extension = catalogue.suffix(path) if catalogue.suffix(path) in EXTENSIONS else EXTENSIONS[-1]
    return "_".join(f"{key}-{value}" for key, value in pairs.items()) + f"_eeg{extension}"


def sidecars(path: Path, root: Path, ending: str) -> list[Path]:
    """Return the sidecars of one sort that apply to a recording, by BIDS's inheritance: the nearest last."""
    own, found = entities(path).items(), []
    for folder in reversed(path.relative_to(root).parents):
        named = (file for file in (root / folder).glob(f"*{ending}") if file.name.split("_")[-1] == ending)
        # Positions may come in several spaces, which a recording's name does not state.
        fitting = [
            file
            for file in named
            if file.name[0] != "."
            and all(pair in own or pair[0] == "space" for pair in entities(file).items())
        ]
        found += sorted(fitting, key=lambda file: (len(entities(file)), file.name))
    return found


def all_sidecars(path: Path, root: Path) -> list[Path]:
    return [file for ending in (*SIDECARS, *POSITIONS) for file in sidecars(path, root, ending)]


def read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is not a JSON object ({error}). Mend it.") from error


def metadata(path: Path, root: Path, ending: str) -> dict[str, Any]:
    """Return the fields of a recording's JSON sidecars. Nearer files override those further up."""
    return {key: value for file in sidecars(path, root, ending) for key, value in read_json(file).items()}


def table(path: Path, root: Path, ending: str) -> Rows | None:
    """Return the rows of the nearest table of one sort, or None if there is none."""
    files = sidecars(path, root, ending)
    if not files:
        return None
    try:
        with files[-1].open(encoding="utf-8-sig", newline="") as stream:
            rows = list(csv.DictReader(stream, delimiter="\t", restval="n/a"))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{files[-1]} is not a table in UTF-8, as BIDS requires ({error}).") from error
    return [{key: cell.strip() for key, cell in row.items() if key} for row in rows]


def is_structural(label: str) -> bool:
    """Say whether an annotation marks a bad span or a break, which hold even if events.tsv omits them."""
    return timeline.is_bad(label) or timeline.is_break(label)


def open_recording(file: FileToRead, root: Path) -> tuple[Recording, Origin | None]:
    """Open a recording with the kinds, bad marks, events and positions that its sidecars give.

    The samples come from sigpca's own reader, which carries triggers and slower channels through unchanged.
    That takes the file's own origin, which is returned too, for writing the result.
    """
    options = dict(file.options)
    later = {name: options.pop(name, None) for name in ("channels", "kinds")}
    recording = as_recording(FileToRead(file.path, options))
    channels = table(file.path, root, "channels.tsv") or []
    if unknown := [name for row in channels if (name := row.get("name", "")) not in recording.channels]:
        raise InputError(
            f"channels.tsv names channels that {file.path.name} lacks: {listing(map(repr, unknown))}. "
            f"Its channels are {listing(recording.channels)}."
        )
    for sidecar in all_sidecars(file.path, root):
        # mne-bids would not say which file is damaged.
        if sidecar.suffix == ".json":
            read_json(sidecar)
    is_epochs = isinstance(recording.origin, MneOrigin) and not recording.origin.is_raw
    described = _described(file.path, root, is_epochs)
    if channels:
        recording = _with_channels(recording, channels, described)
    if not is_epochs:
        recording = _with_events(recording, described, table(file.path, root, "events.tsv") is not None)
    origin = recording.origin
    if sidecars(file.path, root, "electrodes.tsv") and described.get_montage() is not None:
        # Positions are kept by an MNE object.
        recording = recording.replace(origin=as_recording(described).origin)
    return read(recording, **later), origin


def _described(path: Path, root: Path, is_epochs: bool) -> Any:
    """Return the MNE object that mne-bids makes of a recording and its sidecars."""
    mne_bids = require("mne_bids", "bids")
    reader = mne_bids.read_epochs_bids if is_epochs else mne_bids.read_raw_bids
    try:
        with quiet():
            where = mne_bids.get_bids_path_from_fname(path, check=False).update(root=root)
            return reader(where, on_ch_mismatch="reorder")
    except (ValueError, RuntimeError, KeyError, IndexError) as error:
        raise InputError(f"mne-bids cannot read {path.name} with its sidecar files: {error}") from error


def _with_channels(recording: Recording, rows: Rows, described: Any) -> Recording:
    """Give the channels that channels.tsv lists its type and status, whatever the file or a label says."""
    types = dict(zip(described.ch_names, described.get_channel_types(), strict=True))
    listed = {row["name"]: row.get("status", "n/a").lower() for row in rows}
    kinds = []
    for name, kind, unit in zip(recording.channels, recording.kinds, recording.units, strict=True):
        stated = types.get(name, kind) if name in listed else kind
        # Converters call every channel of an EDF "EEG", but one that the file has in g or % cannot be.
        kinds.append(kind if stated == "eeg" and unit and not in_volts(unit) else stated)
    bads = tuple(
        name
        for name in recording.channels
        if listed.get(name) == "bad" or (name in recording.bads and listed.get(name) != "good")
    )
    return recording.replace(given_kinds=tuple(kinds), bads=bads)


def _with_events(recording: Recording, raw: Any, has_events: bool) -> Recording:
    """Put the events of events.tsv in the place of the file's own, and find the bad spans again."""
    marks = recording.annotations
    if has_events:
        found, sfreq = raw.annotations, recording.sfreq or 1.0
        columns = (found.onset - raw.first_time).tolist(), found.duration.tolist(), found.description.tolist()
        events = list(map(Annotation, *columns))
        places = {(round(onset * sfreq), label) for onset, _, label in events}
        own = [a for a in marks if is_structural(a.label) and (round(a.onset * sfreq), a.label) not in places]
        marks = tuple(sorted([*events, *own]))
    scopes = dict(timeline.scoped(recording))
    return timeline.annotated(recording, marks, [scopes.get(mark, ()) for mark in marks])
