"""The samples of MNE objects as sources, and the files that they come from."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...base.spans import Span, chop
from ...base.threads import parallel
from ...recording import ArraySource, Source
from ..mne_log import quiet
from ..mne_private import MixedRates, SourceRaw, mixed_rates, samples
from .disk import Stamp, check_whole, is_small
from .edf_header import SUFFIXES, read_header
from .edf_source import Channel, EdfSource, Records

# A block of 2 MB is still in the processor's cache when it is moved into place.
_CACHED_VALUES = 2**18
# The header and markers that go with a file of samples.
_BESIDE = {".eeg": (".vhdr", ".vmrk"), ".dat": (".vhdr", ".vmrk"), ".fdt": (".set",)}


class EpochsSource(Source):
    """Trials × channel × time in memory, read as one trial after another."""

    in_memory = True
    order = "F"

    def __init__(self, trials: np.ndarray) -> None:
        self.trials, self.dtype = trials, trials.dtype
        self.shape = (trials.shape[0] * trials.shape[2], trials.shape[1])

    def read(self, start: int, stop: int) -> np.ndarray:
        length = self.trials.shape[2]
        first, skip = divmod(start, length)
        trials = self.trials[first : -(-stop // length)]
        return trials.transpose(1, 0, 2).reshape(self.shape[1], -1)[:, skip : skip + stop - start].T

    def strided(self) -> bytes:
        return self.trials[:: len(self.trials) // 64 + 1, :, self.trials.shape[2] // 2].tobytes()


def as_trials(source: Source, count: int) -> np.ndarray:
    """Return trials × channel × time, without holding the stacked form too."""
    rows, width = source.shape
    length = rows // count
    out = np.empty((count, width, length))

    def fill(piece: Span) -> None:
        block = source.read(piece[0] * length, piece[1] * length)
        out[piece[0] : piece[1]] = block.T.reshape(width, -1, length).swapaxes(0, 1)

    for _ in parallel(fill, chop([(0, count)], max(_CACHED_VALUES // (width * length), 1))):
        pass
    return out


class RawSource(Source):
    """A Raw that is not preloaded. MNE opens the file for each read, so threads and forks may share it."""

    order = "F"

    def __init__(self, raw: Any) -> None:
        self.raw, self.shape = raw, (int(raw.n_times), len(raw.ch_names))
        self.stamp = Stamp(Path(name) for name in raw.filenames if name is not None)

    @cached_property
    def dtype(self) -> np.dtype:  # type: ignore[override]
        return self.read(0, 1).dtype

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        if stop <= start:
            return np.empty((0, self.shape[1]), self.dtype)
        return self.raw[:, start:stop][0].T


def source_of(x: Any, template: Any) -> Source:
    """Return the samples of a Raw, loaded Epochs or an Evoked. A large Raw is read through ``template``."""
    if isinstance(x, mne.Evoked):
        return ArraySource(x.data.T)
    if isinstance(x, mne.BaseEpochs):
        return EpochsSource(samples(x))
    if x.preload:
        return ArraySource(samples(x).T)
    source = RawSource(template)
    with quiet():
        if is_small(source):
            return ArraySource(x[:][0].T)
        mixed = mixed_rates(x)
        return _with_mixed_rates(template, mixed) if mixed else source


def _with_mixed_rates(raw: Any, mixed: MixedRates) -> Source:
    """Read in blocks, MNE misplaces the samples of the EDF, BDF and GDF channels that have a lower rate."""
    path = Path(raw.filenames[0] or "")
    if len(raw.filenames) > 1 or path.suffix.lower() not in SUFFIXES or mixed.projected:
        check_whole(path, 8 * int(raw.n_times) * len(raw.ch_names), "With channels at different rates, it")
        return ArraySource(raw.get_data().T)
    header = read_header(path)
    channels = [
        Channel(int(index), gain, held=trigger or header.signals[index].is_held, masked=trigger)
        for index, gain, trigger in zip(mixed.signals, mixed.gains, mixed.triggers, strict=True)
    ]
    rows = range(raw.first_samp, raw.last_samp + 1)
    return EdfSource(Records(path, header), channels, rows, mixed.per_record)


def files_of(x: Any) -> tuple[Path, ...]:
    """Return the files that an MNE object was read from, each header before its samples."""
    if isinstance(x, SourceRaw):
        return x.files
    names = x.filenames if isinstance(x, mne.io.BaseRaw) else [getattr(x, "filename", None)]
    files: list[Path] = []
    for path in map(Path, filter(None, names)):
        # MNE remembers only the file that holds the samples.
        beside = [path.with_suffix(suffix) for suffix in _BESIDE.get(path.suffix.lower(), ())]
        files += [*filter(Path.exists, beside), path]
    return tuple(dict.fromkeys(files))
