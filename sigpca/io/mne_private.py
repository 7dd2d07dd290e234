"""Every use of MNE's private names. Each is here because no public name does the job, or only by copying.

Check this file first when a new MNE breaks something.
"""

from __future__ import annotations

from collections import UserList
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np

from ..base.errors import InputError
from ..recording import Source


def samples(x: Any) -> np.ndarray:
    """Return the array of a preloaded Raw or Epochs itself. A Raw's ``get_data`` copies it."""
    return x._data


def hold(x: Any, data: np.ndarray) -> Any:
    """Give a Raw, Epochs or Evoked this array as its samples, with nothing applied to them."""
    x._data, x.preload = data, True
    if isinstance(x, mne.io.BaseRaw):
        # The compensation that was still to be applied on reading.
        x._comp = None
    return x


def without_samples(x: Any, private: bool = False) -> Any:
    """Copy all of an object that MNE changes in place but its samples, at a fraction of ``copy``'s cost.

    The parts of a ``private`` object, which no one else has, need no copy.
    """
    # The arguments of its constructor may hold the samples too.
    attributes = vars(x) | {"_data": None, "_init_kwargs": None}
    twin = _copied(x, {} if private else attributes)
    vars(twin).update(attributes if private else {})
    return twin


def _copied(x: Any, attributes: Mapping[str, Any]) -> Any:
    twin = object.__new__(type(x))
    for name, value in attributes.items():
        if type(value) is mne.Info:
            value = _copied_info(value)
        elif type(value) is mne.Annotations:
            value = _copied(value, vars(value))
        elif isinstance(value, UserList):
            value = _copied(value, {"data": [_copied(item, vars(item)) for item in value.data]})
        elif isinstance(value, np.ndarray):
            value = value.copy() if value.flags.writeable else value
        elif hasattr(value, "copy") and not isinstance(value, type | mne.io.BaseRaw):
            value = value.copy()
        vars(twin)[name] = value
    return twin


def _copied_info(info: Any) -> Any:
    """``Info.copy`` checks each field anew. Most are numbers or empty, so it is given only the others."""
    empty: dict[str, Any] = {key: [] for key, value in info.items() if type(value) is list and not value}
    plain = {key: value for key, value in info.items() if value is None or type(value) in (int, float, str)}
    rest = dict.__new__(mne.Info)
    dict.update(rest, {key: value for key, value in info.items() if key not in empty and key not in plain})
    twin = rest.copy()
    dict.update(twin, plain | empty)
    return twin


def event_rate(epochs: Any) -> float:
    """Return the rate at which the samples of ``epochs.events`` are counted, which decimating leaves."""
    return float(epochs._raw_sfreq)


def set_band(info: Any, highpass: float, lowpass: float) -> None:
    """State the band that the samples were filtered to before MNE saw them."""
    with info._unlock():
        info["highpass"], info["lowpass"] = highpass, lowpass


class MixedRates(NamedTuple):
    """How a Raw that is not preloaded takes its channels from a file in which their rates differ."""

    #: For each channel: its signal in the file, what that is multiplied by, and whether it is a trigger.
    signals: np.ndarray
    gains: np.ndarray
    triggers: np.ndarray
    per_record: int
    projected: bool


def mixed_rates(raw: Any) -> MixedRates | None:
    """Describe the first of a Raw's EDF, BDF or GDF files whose channels differ in rate, if there is one."""
    for extras, picks in zip(raw._raw_extras, raw._read_picks, strict=True):
        if "max_samp" not in extras:
            continue
        signals = extras["sel"][picks]
        if (extras["n_samps"][signals] != extras["max_samp"]).any():
            triggers = np.isin(picks, extras["stim_channel_idxs"])
            projected = raw._projector is not None
            return MixedRates(signals, extras["units"][picks], triggers, int(extras["max_samp"]), projected)
    return None


class _Feed:
    """Serves MNE's short reads from the last block read, as a computed source is slow on short ones."""

    def __init__(self, source: Source, files: tuple[Path, ...], like: Any) -> None:
        self.source, self.files, self.first_samp = source, files, like.first_samp
        self.calibrations = np.array([ch["range"] * ch["cal"] for ch in like.info["chs"]])
        self.held = (0, np.empty((0, source.shape[1])))

    def __deepcopy__(self, memo: dict[int, Any]) -> _Feed:
        return self

    def read(self, start: int, stop: int) -> np.ndarray:
        first, block = self.held
        if start < first or stop > first + len(block):
            last = min(max(stop, start + self.source.block_rows), self.source.shape[0])
            first, block = self.held = start, self.source.read(start, last)
        return block[start - first : stop - first]


class SourceRaw(mne.io.BaseRaw):
    """A Raw whose samples are read or computed on demand. ``load_data`` brings them into memory."""

    def __init__(self, source: Source, files: tuple[Path, ...], like: Any) -> None:
        """Take over all but the samples from the Raw ``like``. The source reads from ``files``."""
        super().__init__(
            like.info,
            first_samps=[like.first_samp],
            last_samps=[like.first_samp + source.shape[0] - 1],
            raw_extras=[{"feed": _Feed(source, files, like)}],
        )
        # ``set_annotations`` would drop those outside the data.
        self._annotations, self._orig_units = like.annotations, like._orig_units
        # MNE keeps the arguments, and would copy the source with every copy of the Raw.
        self._init_kwargs = None

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that the samples come from. ``filenames`` has room for only one of them."""
        return tuple(dict.fromkeys(file for extras in self._raw_extras for file in extras["feed"].files))

    def save(self, fname: Any, *args: Any, **kwargs: Any) -> Any:
        """Save as ``mne.io.Raw.save`` does, but never over a file that the samples are still read from."""
        if not self.preload:
            _check_apart(Path(fname).expanduser(), self.files)
        return super().save(fname, *args, **kwargs)

    def _read_segment_file(
        self, data: np.ndarray, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any
    ) -> None:
        feed = self._raw_extras[fi]["feed"]
        start, stop, step = start - feed.first_samp, stop - feed.first_samp, feed.source.block_rows
        # The samples are calibrated already, but MNE has folded the calibration into its projector.
        projector = None if mult is None else mult / feed.calibrations[idx]
        for low in range(start, stop, step):
            block = feed.read(low, min(low + step, stop)).T[idx]
            data[:, low - start :][:, :step] = block if projector is None else projector @ block


def _check_apart(target: Path, files: tuple[Path, ...]) -> None:
    """Refuse a FIF's name if it, or one that its later parts would get, is among the files."""
    stem, tail = target.stem, target.stem.rpartition("_")
    for file in files:
        neuromag_part = file.stem.rpartition("-")[0] == stem and file.stem.rpartition("-")[2].isdigit()
        bids_part = file.stem.startswith(f"{tail[0]}_split-") and file.stem.endswith(f"_{tail[2]}")
        written = target.with_name(file.name) if neuromag_part or bids_part else target
        if written.suffix == target.suffix and written.exists() and file.exists() and written.samefile(file):
            raise InputError(
                f"Saving as {target.name} could replace {file}, which the samples are still read from. "
                "Choose another name, or call load_data() first."
            )
