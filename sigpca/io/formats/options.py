"""The options of ``read``, which mean the same for every format."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import InputError, listing
from ...recording import Recording, Source
from ...recording.recording import BRAIN_KINDS, SENSOR
from ...recording.source import floating
from .channels import symbol

_KINDS = BRAIN_KINDS | {SENSOR, "eog", "ecg", "emg", "stim", "misc", "resp", "bio"}
# Rates stored in float32, or as a step of a few digits, differ from the round number by less than this.
_SAME_RATE = 1e-4
_USES = {"encoding": "text tables", "time": "tables and files of named arrays"}
_USES |= dict.fromkeys(("dtype", "n_channels"), "binary files without a header")


class Request(NamedTuple):
    """The options that a format's reader itself needs."""

    time_axis: int | None = None
    variable: str | None = None
    sfreq: float | None = None
    missing: Any = None
    encoding: str | None = None
    time: Any = None
    units: str | Mapping[str, str] | None = None
    dtype: Any = None
    n_channels: int | None = None
    #: The channels that the user names, which a table takes for channels whatever they look like.
    named: tuple[str, ...] = ()

    def refuse_others(self, taken: Sequence[str], subject: str) -> None:
        """Refuse the options that only other formats take."""
        for name, use in _USES.items():
            if getattr(self, name) is not None and name not in taken:
                raise InputError(
                    f"{subject} does not take {name}= (--{name.replace('_', '-')}), which is for {use}."
                )

    def refuse_choices(self, path: Path) -> None:
        """Refuse the options that mean nothing for a file with one signal and a fixed layout."""
        if self.variable is not None:
            raise InputError(f"{path.name} holds one signal. Leave variable= (--variable) out.")
        self.refuse_turning(path, 0)

    def refuse_turning(self, path: Path, saved_axis: int) -> None:
        """Refuse ``time_axis=1`` for a file that records its layout, unless it was needed for its source."""
        if self.time_axis == 1 and saved_axis != 1:
            raise InputError(f"{path.name} says which way time runs. Leave time_axis= (--time-axis) out.")


class Selection(Source):
    """Some columns of another source, with NaN in place of the codes for a gap."""

    def __init__(self, parent: Source, columns: np.ndarray, codes: np.ndarray) -> None:
        self.parent, self.columns = parent, columns
        # A code such as -999.9 is only equal to itself at the precision that the file has.
        self.codes = codes.astype(parent.dtype) if parent.dtype.kind == "f" else codes
        self.shape = (parent.shape[0], len(columns))
        self.dtype = floating(parent.dtype) if len(codes) else parent.dtype
        self.order, self.in_memory = parent.order, parent.in_memory

    def read(self, start: int, stop: int) -> np.ndarray:
        block = self.parent.read(start, stop)[:, self.columns]
        return np.where(np.isin(block, self.codes), np.nan, block) if len(self.codes) else block

    @property
    def block_rows(self) -> int:
        return self.parent.block_rows


def apply(
    recording: Recording,
    channels: Sequence[str] | None,
    sfreq: float | None,
    missing: Any,
    kinds: Mapping[str, str] | None,
) -> Recording:
    """Return the recording as the user says that it is."""
    if sfreq is not None:
        recording = _with_rate(recording, float(sfreq))
    if missing is not None:
        try:
            codes = np.asarray(missing, float).ravel()
        except ValueError as error:
            raise InputError(f"missing (--missing) must be a number here, not {missing!r}.") from error
        recording = recording.replace(
            source=Selection(recording.source, np.arange(recording.shape[1]), codes)
        )
    columns = _columns(recording, list(kinds or {}))
    given = {recording.channels[i]: kind for i, kind in zip(columns, (kinds or {}).values(), strict=True)}
    if channels is not None:
        recording = _selected(recording, list(channels))
    if unknown := set(given.values()) - _KINDS:
        raise InputError(f"{listing(unknown)} is not a kind of channel. Use {', '.join(sorted(_KINDS))}.")
    if given:
        pairs = zip(recording.channels, recording.kinds, strict=True)
        recording = recording.replace(given_kinds=tuple(given.get(name, kind) for name, kind in pairs))
    return recording


def with_units(
    recording: Recording, units: str | Mapping[str, str] | None, converted: bool = False
) -> Recording:
    """Return the recording with the units that the user states. ``converted``: its reader rescaled it."""
    if units is None:
        return recording
    stated: dict[int, str]
    if isinstance(units, Mapping):
        # The reader has used those of a table's time.
        named = {name: unit for name, unit in units.items() if str(name) not in recording.left_out}
        stated = dict(zip(_columns(recording, list(named)), named.values(), strict=True))
    else:
        # EOG, ECG and EMG come from the same amplifier as the EEG.
        carried = (i for i, kind in enumerate(recording.kinds) if kind in ("eeg", "eog", "ecg", "emg"))
        stated = dict.fromkeys([*recording.picks.tolist(), *carried], units)
    if not all(isinstance(unit, str) for unit in stated.values()):
        raise InputError("units= must be a unit such as 'µV', or a dict from channel names to units.")
    known = [
        recording.channels[i] for i, unit in stated.items() if recording.units[i] not in ("", symbol(unit))
    ]
    if converted and known:
        raise InputError(
            f"The file states the unit of {listing(known, 3)}, and is read in SI units. "
            "Give units= (--units) only for channels that have none, by name."
        )
    every = (stated.get(column, unit) for column, unit in enumerate(recording.units))
    return recording.replace(given_units=tuple(map(symbol, every)))


def _with_rate(recording: Recording, sfreq: float) -> Recording:
    if recording.sfreq is None:
        return recording.replace(sfreq=sfreq)
    if abs(sfreq / recording.sfreq - 1) > _SAME_RATE:
        raise InputError(
            f"The data says that its rate is {recording.sfreq:g} Hz, not {sfreq:g}. sfreq= (--sfreq) is for "
            "data without one: leave it out."
        )
    return recording


def _columns(recording: Recording, names: Sequence[Any]) -> list[int]:
    where = {name: column for column, name in enumerate(recording.channels)}
    if unknown := [str(name) for name in names if str(name) not in where]:
        folded = {name.lower(): name for name in where}
        close = [folded[match] for name in unknown[:8] for match in _close(name.lower(), list(folded))]
        raise InputError(
            f"There is no channel named {listing(unknown)}. "
            + "".join(
                f"{name} is left out: {recording.left_out[name]}. "
                for name in unknown
                if name in recording.left_out
            )
            + (f"Did you mean {listing(map(repr, close))}? " if close else "")
            + f"The channels are {listing(recording.channels, 30)}."
        )
    return [where[str(name)] for name in names]


def _close(name: str, names: list[str]) -> list[str]:
    return [other for other in names if name in other][:1] or get_close_matches(name, names, 1)


def _selected(recording: Recording, names: list[str]) -> Recording:
    columns = _columns(recording, names)
    if not columns or len(set(columns)) < len(columns):
        raise InputError("channels= (--channels) must name at least one channel, and each only once.")

    def pick(values: Sequence[str]) -> tuple[str, ...]:
        return tuple(values[column] for column in columns)

    kept = pick(recording.channels)
    dropped = dict.fromkeys((name for name in recording.channels if name not in kept), "not selected")
    selected = recording.replace(
        source=Selection(recording.source, np.array(columns), np.empty(0)),
        given_names=kept,
        given_kinds=recording.given_kinds and pick(recording.kinds),
        given_units=recording.given_units and pick(recording.units),
        bads=tuple(name for name in recording.bads if name in kept),
        left_out={**recording.left_out, **dropped},
    )
    # A channel asked for by name is analysed, so it becomes one of the signal. Trigger codes never are.
    signal = "eeg" if "eeg" in selected.kinds else SENSOR
    labels = zip(kept, selected.kinds, selected.units, strict=True)
    kinds = tuple(
        (signal if unit == "V" else SENSOR)
        if name in selected.unused and kind not in BRAIN_KINDS | {"stim"}
        else kind
        for name, kind, unit in labels
    )
    return selected.replace(given_kinds=selected.given_kinds and kinds)
