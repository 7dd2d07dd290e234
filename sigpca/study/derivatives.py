"""Write results as BIDS derivatives: the data set's description, and each recording's sidecar files."""

from __future__ import annotations

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .. import __version__
from ..base.errors import InputError
from ..io.formats.anonymous import anonymized
from ..io.formats.edf import PADDING
from ..io.tables.cells import is_number
from ..recording import Annotation, Recording
from ..report.pages import versions
from . import bids
from .entry import REPORTS, Entry
from .ledger import relative

# The release of the specification that these files were checked against.
BIDS_VERSION = "1.11.0"
# What BIDS calls the kinds of channel, and the fields that count them.
_TYPES = {"eeg": "EEG", "eog": "EOG", "ecg": "ECG", "emg": "EMG", "stim": "TRIG", "resp": "RESP"}
_COUNTS = {"EEG": "EEG", "EOG": "EOG", "ECG": "ECG", "EMG": "EMG", "MISC": "MISC", "Trigger": "TRIG"}
# The columns that may name the events, in the order in which mne-bids tries them.
_LABELS = ("trial_type", "stim_type", "value")
_TIMES = ("onset", "duration", "sample")
# The fields of _eeg.json that --anonymize leaves out: the device's number, and free text on the subject.
_PERSONAL = ("DeviceSerialNumber", "SubjectArtefactDescription")


def _json(fields: Mapping[str, Any]) -> bytes:
    return f"{json.dumps(fields, indent=2)}\n".encode()


def _tsv(rows: bids.Rows) -> bytes:
    columns, text = list(dict.fromkeys(key for row in rows for key in row)), io.StringIO()
    writer = csv.DictWriter(text, columns, restval="n/a", delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: " ".join(cell.splitlines()) or "n/a" for key, cell in row.items()} for row in rows)
    return text.getvalue().encode()


def generated_by(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entry of ``GeneratedBy`` for this run."""
    description = f"sigpca {settings['command']}"
    return {"Name": "sigpca", "Version": __version__, "Description": description, "Settings": settings}


def description(root: Path, folder: Path, settings: Mapping[str, Any]) -> bytes:
    """Return the dataset_description.json of the derivative in ``folder``."""
    source = bids.read_json(root / bids.DESCRIPTION) if (root / bids.DESCRIPTION).is_file() else {}
    link = quote(relative(root.resolve(), folder.resolve()), safe="/:", errors="replace")
    origin = {"URL": "bids:source:"} | ({"DOI": source["DatasetDOI"]} if source.get("DatasetDOI") else {})
    earlier = source.get("GeneratedBy", []) if source.get("DatasetType") == "derivative" else []
    fields = {
        "Name": f"{source.get('Name', root.resolve().name)}: sigpca {settings['command']}",
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "derivative",
        "GeneratedBy": [generated_by(settings) | {"Versions": versions("mne-bids")}, *earlier],
        "SourceDatasets": [origin],
        "DatasetLinks": {"source": link},
    }
    return _json(fields | {key: source[key] for key in ("License", "HEDVersion") if key in source})


def describes(file: Path, settings: Mapping[str, Any]) -> bool:
    """Say whether a dataset_description.json is that of a run like this one. Users add their names to it."""
    try:
        return generated_by(settings).items() <= bids.read_json(file)["GeneratedBy"][0].items()
    except (OSError, InputError, LookupError, TypeError, AttributeError):
        return False


def top_files(root: Path, ignored: list[str], anonymize: bool) -> dict[str, bytes]:
    """Return the other files at the top of a derivative. ``ignored`` are those there that are not BIDS."""
    readme = (
        "EEG processed by sigpca. dataset_description.json gives the settings, the versions and the source "
        "data set. Each recording's _eeg.json says in words what was done to it.\n"
    )
    files = {"README": readme.encode(), ".bidsignore": "\n".join([REPORTS, *ignored, ""]).encode()}
    if anonymize or not (root / "participants.tsv").is_file():
        return files | {
            "participants.tsv": _tsv([{"participant_id": f.name} for f in sorted(root.glob("sub-*/"))])
        }
    return files | {
        file.name: file.read_bytes()
        for file in root.glob("participants.*")
        if file.suffix in (".tsv", ".json")
    }


def sidecar_files(
    entry: Entry,
    before: Recording,
    after: Recording,
    reasons: Mapping[str, str],
    notes: Mapping[str, Any],
    anonymize: bool,
) -> dict[Path, bytes]:
    """Return a result's sidecars, by their places in the output folder.

    ``reasons`` say what became of the bad channels. ``notes`` are further fields for the _eeg.json.
    """
    path, root = entry.path, entry.root
    assert root is not None
    channels = _channels(bids.table(path, root, "channels.tsv") or [], after, reasons)
    fields = {"EEGReference": "n/a", "PowerLineFrequency": "n/a", "SoftwareFilters": "n/a"}
    fields |= {"TaskName": bids.entities(path).get("task", "n/a"), **bids.metadata(path, root, "eeg.json")}
    fields = {key: value for key, value in fields.items() if not (anonymize and key in _PERSONAL)}
    types = Counter(
        row.get("type", "").upper().replace("VEOG", "EOG").replace("HEOG", "EOG") for row in channels
    )
    counts = {f"{name}ChannelCount": types[kind] for name, kind in _COUNTS.items()}
    counts["MiscChannelCount"] = counts["MISCChannelCount"]
    own = {key: count for key, count in counts.items() if key in fields} | {
        "SamplingFrequency": after.sfreq,
        "Sources": [f"bids:source:{path.relative_to(root).as_posix()}"],
    }
    contents = {"eeg.json": _json(fields | own | dict(notes)), "channels.tsv": _tsv(channels)}
    if columns := bids.metadata(path, root, "channels.json"):
        contents["channels.json"] = _json(columns)
    events, added = _events(bids.table(path, root, "events.tsv"), before, after)
    if events:
        columns = _event_columns(bids.metadata(path, root, "events.json"), events, added)
        if anonymize:
            events, columns = _without_names(events, columns, after)
        contents |= {"events.tsv": _tsv(events), "events.json": _json(columns)}
    stem = entry.result.name.rpartition("_")[0]
    files = {entry.result.with_name(f"{stem}_{ending}"): content for ending, content in contents.items()}
    # The electrodes have not moved, so their files keep their names and places.
    for ending in bids.POSITIONS:
        files |= {
            entry.derivative / file.relative_to(root): file.read_bytes()
            for file in bids.sidecars(path, root, ending)
        }
    return files


def _channels(rows: bids.Rows, after: Recording, reasons: Mapping[str, str]) -> bids.Rows:
    """Return channels.tsv in the result's order, with the kinds that were used and the new status."""
    listed, channels = {row["name"]: row for row in rows}, []
    for name, kind, unit in zip(after.channels, after.kinds, after.units, strict=True):
        units = "µV" if unit == "V" else unit
        row = {"name": name, "type": _TYPES.get(kind, "MISC"), "units": units} | listed.get(name, {})
        # A finer type, such as VEOG or GSR, stays unless --kind has made the channel something else.
        if kind in _TYPES and not row["type"].upper().endswith(_TYPES[kind]):
            row["type"] = _TYPES[kind]
        elif kind != "eeg" and row["type"].upper() == "EEG":
            row["type"] = "MISC"
        row["status"] = "bad" if name in after.bads else "good"
        if name in reasons:
            earlier = [row["status_description"]] if row.get("status_description", "n/a") != "n/a" else []
            row["status_description"] = "; ".join([*earlier, reasons[name]])
        channels.append(row)
    return channels


def _events(rows: bids.Rows | None, before: Recording, after: Recording) -> tuple[bids.Rows, set[str]]:
    """Return the source's events with all their columns, and those that were found; and the new labels."""
    added: list[Annotation] = list((Counter(after.annotations) - Counter(before.annotations)).elements())
    new_labels = {mark.label for mark in added}
    if rows is None:
        rows, added = [], list(after.annotations)
    else:
        sfreq = before.sfreq or 1.0
        named = next((key for key in _LABELS if any(row.get(key, "n/a") != "n/a" for row in rows)), "")
        # Readers take the labels from trial_type once it has any, so it must have the source's too.
        rows = [row | {"trial_type": row.get(named, "event")} for row in rows]
        places = {(round(_onset(row) * sfreq), row["trial_type"]) for row in rows if row["onset"] != "n/a"}
        unlisted = (a for a in before.annotations if (round(a.onset * sfreq), a.label) not in places)
        added += [mark for mark in unlisted if bids.is_structural(mark.label)]
    rows += [
        {"onset": f"{onset:.6f}", "duration": f"{duration:.6f}", "trial_type": label}
        for onset, duration, label in added
        # mne-bids takes this one from the file itself.
        if label != PADDING
    ]
    first = {"onset": "", "duration": ""}
    return [first | row for row in sorted(rows, key=_onset)], new_labels


def _onset(row: Mapping[str, str]) -> float:
    return float("inf" if row["onset"] == "n/a" else row["onset"])


def _event_columns(columns: dict[str, Any], events: bids.Rows, added: set[str]) -> dict[str, Any]:
    """Return events.json, with the new labels among the levels if the source lists its own."""
    own = dict(columns.get("trial_type", {"Description": "The kind of event."}))
    if added:
        own["Description"] = (
            f"{own.get('Description', '')} Added by sigpca: {', '.join(sorted(added))}.".strip()
        )
    if "Levels" in own:
        labels = sorted({row["trial_type"] for row in events} - {"n/a"})
        meanings = {label: "Marked by sigpca." if label in added else label for label in labels}
        own["Levels"] = meanings | own["Levels"]
    return columns | {"trial_type": own}


def _without_names(
    events: bids.Rows, columns: dict[str, Any], signal: Recording
) -> tuple[bids.Rows, dict[str, Any]]:
    """Take the subject's name and code out of the events and their levels, as out of the annotations."""
    # A time or a measurement may hold the digits of the code by chance.
    labels = {row["trial_type"] for row in events}
    texts = labels | {cell for row in events for cell in row.values() if not is_number(cell)}
    levels = {name: own["Levels"] for name, own in columns.items() if "Levels" in own}
    texts |= {
        text for own in levels.values() for pair in own.items() for text in pair if isinstance(text, str)
    }
    blanked = _blanked(texts, signal)

    def blank(text: Any) -> Any:
        return blanked.get(text, text) if isinstance(text, str) else text

    rows = [{key: cell if key in _TIMES else blank(cell) for key, cell in row.items()} for row in events]
    for name, own in levels.items():
        columns[name] = columns[name] | {"Levels": {blank(key): blank(text) for key, text in own.items()}}
    return rows, columns


def _blanked(texts: Iterable[str], signal: Recording) -> dict[str, str]:
    """Return what each text would become as an annotation of the anonymized signal."""
    marks = tuple(Annotation(0, 0, text) for text in texts)
    after = anonymized(signal.replace(annotations=marks)).annotations
    return {old.label: new.label for old, new in zip(marks, after, strict=True)}
