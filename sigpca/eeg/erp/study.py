"""Read Evoked and Epochs, nested by subject and condition, as rows of one waveform each."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.errors import InputError, counted, listing
from ...io.containers import as_recording, is_path
from ...io.mne_log import quiet
from ...io.positions import electrode_info
from ...recording import Recording
from ...recording.census import refuse_infinite
from ...recording.recording import BRAIN_KINDS

if TYPE_CHECKING:
    import pandas as pd

# Latencies within this share of a sample are the same: FIF stores the rate in single precision.
SAME_TIME = 1e-2
# Epochs are read in blocks of about this many values.
BLOCK_VALUES = 2**20


class Entry(NamedTuple):
    """An Evoked or Epochs. The condition is None where the object is to name it."""

    subject: Any
    condition: Any
    data: Any

    @property
    def name(self) -> str:
        return f"subject {self.subject}" + ("" if self.condition is None else f", condition {self.condition}")


@dataclass(frozen=True, eq=False)
class Part:
    """An entry with its usable channels, which are in the order that the study first met them."""

    entry: Entry
    recording: Recording
    columns: np.ndarray

    @property
    def channels(self) -> list[str]:
        return [self.recording.channels[column] for column in self.columns]

    def blocks(self, length: int) -> Iterator[np.ndarray]:
        """Yield waveform × time, epoch by epoch and channel by channel."""
        rows, width = self.recording.shape
        step = max(BLOCK_VALUES // (length * width), 1) * length
        for start in range(0, rows, step):
            block = self.recording.source.read(start, min(start + step, rows))[:, self.columns]
            refuse_infinite(block, [f"{name} of {self.entry.name}" for name in self.channels])
            yield block.reshape(-1, length, len(self.columns)).swapaxes(1, 2).reshape(-1, length)

    def labels(self) -> pd.DataFrame:
        """Return the subject, condition, epoch (for Epochs) and channel of each waveform."""
        import pandas as pd

        subject, condition, data = self.entry
        if _is_evoked(data):
            waves = {"subject": [subject], "condition": [condition]}
        else:
            events = [mark.label for mark in self.recording.annotations]
            conditions = events if condition is None else [condition] * len(events)
            waves = {
                "subject": [subject] * len(events),
                "condition": conditions,
                "epoch": list(data.selection),
            }
        table = pd.DataFrame(waves)
        table = table.loc[table.index.repeat(len(self.columns))]
        return table.assign(channel=self.channels * len(waves["subject"]))


@dataclass(frozen=True, eq=False)
class Study:
    parts: list[Part]
    times: np.ndarray
    channel_kind: str
    unit: str
    channels: list[str]
    #: The channels left out of some part or all, each with the reason.
    unused: dict[str, str]

    @classmethod
    def of(cls, x: Any, times: np.ndarray | None = None, kind: str | None = None) -> Study:
        """Open ``x``. A model gives the latencies and the kind of channel that it needs."""
        entries = _entries(x)
        times = entries[0].data.times.copy() if times is None else times
        parts, unit = [], ""
        places: dict[str, int] = {}
        unused: dict[str, str] = {}
        for entry in entries:
            _check_times(entry, times)
            recording = as_recording(entry.data)
            if not _is_evoked(entry.data) and not entry.data.preload:
                # Loading drops the epochs that fail rejection, which renumbers the rest.
                entry = entry._replace(data=recording.origin.template)  # type: ignore[union-attr]
            kind = kind or _kind(recording)
            usable = {}
            for column, (name, own) in enumerate(zip(recording.channels, recording.kinds, strict=True)):
                if own != kind or name in recording.bads:
                    unused[name] = "where marked bad" if own == kind else f"{own} channel"
                else:
                    usable[places.setdefault(name, len(places))] = column
                    unit = recording.units[column]
            if not usable:
                raise InputError(f"There are no good {kind} channels in {entry.name}. Leave it out.")
            parts.append(Part(entry, recording, np.array([usable[place] for place in sorted(usable)])))
        assert kind is not None
        return cls(parts, times, kind, unit, list(places), unused)

    def blocks(self) -> Iterator[np.ndarray]:
        return (block for part in self.parts for block in part.blocks(len(self.times)))

    def electrodes(self) -> Any:
        """Return an ``mne.Info`` with the places of the fullest set of EEG channels, or None."""
        part = max(self.parts, key=lambda part: len(part.columns))
        return electrode_info(part.recording, part.columns) if self.channel_kind == "eeg" else None

    def labels(self) -> pd.DataFrame:
        import pandas as pd

        table = pd.concat([part.labels() for part in self.parts], ignore_index=True)
        return table[[name for name in ("subject", "condition", "epoch", "channel") if name in table]]


def _kind(recording: Recording) -> str:
    kinds = sorted(set(recording.kinds) & BRAIN_KINDS)
    if "eeg" in kinds:
        return "eeg"
    if len(kinds) != 1:
        raise InputError(
            f"ERP PCA takes EEG, or one other kind of brain channel, but the data has "
            f"{listing(sorted(set(recording.kinds)))}. Choose one, as in evoked.copy().pick('mag'), "
            "or correct the kinds with set_channel_types."
        )
    return kinds[0]


def _check_times(entry: Entry, times: np.ndarray) -> None:
    own = entry.data.times
    if len(own) != len(times) or np.abs(own - times).max() > SAME_TIME * np.ptp(times) / len(times):
        found, wanted = (f"{counted(len(t), 'sample')} from {t[0]:g} to {t[-1]:g} s" for t in (own, times))
        raise InputError(
            f"All waveforms must have the same latencies, but {entry.name} has {found}, not {wanted}. "
            "Use crop and resample to make them equal."
        )


def _is_evoked(x: Any) -> bool:
    import mne

    return isinstance(x, mne.Evoked)


def _opened(x: Any) -> Any:
    """Return an Evoked, an Epochs, or a list or dict that is not empty."""
    import mne

    if is_path(x) and os.fspath(x).lower().endswith(("ave.fif", "ave.fif.gz")) and os.access(x, os.R_OK):
        # Such a file holds several conditions, which a Recording cannot.
        try:
            with quiet():
                every = mne.read_evokeds(x)
        except (OSError, ValueError, AttributeError) as error:
            raise InputError(f"Cannot read {os.fspath(x)} as evoked responses: {error}") from error
        x = [evoked for evoked in every if evoked.kind == "average"]
    elif is_path(x) or isinstance(x, Recording):
        x = as_recording(x).to_mne()
    if isinstance(x, mne.Evoked | mne.BaseEpochs) or (isinstance(x, list | tuple | Mapping) and x):
        return x
    found = "an empty " if isinstance(x, list | tuple | Mapping) else "a "
    raise InputError(
        f"ERP PCA takes MNE Evoked or Epochs, their files, or lists or dicts of them, not {found}"
        f"{type(x).__name__}. Cut continuous data with mne.Epochs, or wrap an array in mne.EvokedArray."
    )


def _members(x: Any) -> list[tuple[Any, Any]] | None:
    """Return the keys (None in a list) and the opened members of a list or dict, or None for one object."""
    if isinstance(x, Mapping):
        return [(key, _opened(item)) for key, item in x.items()]
    return [(None, _opened(item)) for item in x] if isinstance(x, list | tuple) else None


def _comment(x: Any) -> str:
    return (x.comment or "") if _is_evoked(x) else ""


def _entries(x: Any) -> list[Entry]:
    """Work out which level of the nesting is the subject, and which the condition."""
    x = _opened(x)
    outer = _members(x) or [(None, x)]
    nested = [_members(item) for _, item in outer]
    if not isinstance(x, Mapping) and all(_is_evoked(item) for _, item in outer):
        # Each time a condition comes round again, it is the next subject's.
        seen: Counter[str] = Counter()
        entries = []
        for _, item in outer:
            seen[_comment(item)] += 1
            entries.append(Entry(seen[_comment(item)], _comment(item) or 1, item))
        return entries
    groups = [members or [(None, item)] for members, (_, item) in zip(nested, outer, strict=True)]
    if any(isinstance(item, list | tuple | Mapping) for group in groups for _, item in group):
        raise InputError("ERP PCA takes two levels of nesting, subjects and conditions, and this has more.")
    by_condition = _outer_is_condition([key for key, _ in outer], groups)
    entries = []
    for number, ((name, _), group) in enumerate(zip(outer, groups, strict=True), 1):
        comments = [_comment(item) for _, item in group]
        distinct = all(comments) and len(set(comments)) == len(comments)
        for place, (key, item) in enumerate(group, 1):
            if by_condition:
                entries.append(Entry(place, comments[0] if name is None else name, item))
                continue
            if key is None and _is_evoked(item):
                key = comments[place - 1] if distinct else place
            entries.append(Entry(number if name is None else name, key, item))
    return entries


def _outer_is_condition(names: list[Any], groups: list[list[tuple[Any, Any]]]) -> bool:
    """Tell MNE's layout, the subjects of each condition, from the conditions of each subject."""
    if any(key is not None for group in groups for key, _ in group):
        return False
    if not all(_is_evoked(item) for group in groups for _, item in group):
        events = [getattr(item, "event_id", {}) for group in groups for _, item in group[:1]]
        return all(isinstance(name, str) for name in names) and all(
            own and all(name in (event, *event.split("/")) for event in own)
            for name, own in zip(names, events, strict=True)
        )
    comments = [{_comment(item) for _, item in group} for group in groups]
    shared = set.intersection(*comments) - {""}
    if names[0] is not None:
        if len(groups) == 1:
            return len(comments[0]) == 1
        # Subjects have the same conditions. Several objects that all bear one comment say nothing.
        return not shared or (len(shared) == 1 and any(len(group) > 1 for group in groups))
    alike = all(len(own) == 1 and "" not in own for own in comments)
    return alike and len(set.union(*comments)) == len(groups) and any(len(group) > 1 for group in groups)
