"""The samples of MNE objects as sources, and a source as an MNE Raw that is not preloaded."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...base.spans import Span, chop
from ...base.threads import parallel
from ...recording import ArraySource, Source
from .disk import Stamp, check_whole
from .edf_header import read_header
from .edf_source import Channel, EdfSource

# A block of 2 MB is still in the processor's cache when it is moved into place.
_CACHED_VALUES = 2**18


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
    """A Raw that is not preloaded. MNE opens the file anew for each read, so threads may share it."""

    order = "F"

    def __init__(self, raw: Any) -> None:
        self.raw, self.shape, self.dtype = raw, (int(raw.n_times), len(raw.ch_names)), np.dtype(raw._dtype)
        self.stamp = Stamp(Path(name) for name in raw.filenames if name is not None)

    def read(self, start: int, stop: int) -> np.ndarray:
        self.stamp.check()
        if stop <= start:
            return np.empty((0, self.shape[1]), self.dtype)
        return self.raw._read_segment(start, stop).T


def on_disk(raw: Any) -> Source:
    """Return the source of a Raw that is not preloaded."""
    # Read in blocks, MNE misplaces the samples of the EDF, BDF and GDF channels that have a lower rate.
    if not any(map(_has_mixed_rates, raw._raw_extras, raw._read_picks)):
        return RawSource(raw)
    extras, picks, path = raw._raw_extras[0], raw._read_picks[0], Path(raw.filenames[0] or "")
    if len(raw.filenames) > 1 or path.suffix.lower() not in (".edf", ".bdf") or raw._projector is not None:
        check_whole(path, 8 * int(raw.n_times) * len(picks), "With channels at different rates, it")
        return ArraySource(RawSource(raw).read(0, raw.n_times))
    codes = np.isin(picks, extras["stim_channel_idxs"])
    channels = list(map(Channel, extras["sel"][picks], extras["units"][picks], codes, codes))
    rows = range(raw.first_samp, raw.last_samp + 1)
    return EdfSource(path, read_header(path), channels, rows, int(extras["max_samp"]))


def _has_mixed_rates(extras: dict[str, Any], picks: np.ndarray) -> bool:
    return "max_samp" in extras and (extras["n_samps"][extras["sel"][picks]] != extras["max_samp"]).any()


class _Feed:
    """Serves MNE's short reads from the last block read, as a computed source is slow on short ones."""

    def __init__(self, source: Source, first_samp: int) -> None:
        self.source, self.first_samp = source, first_samp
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

    def __init__(self, source: Source, info: Any, first_samp: int) -> None:
        cals = np.array([ch["range"] * ch["cal"] for ch in info["chs"]])
        super().__init__(
            info,
            first_samps=[first_samp],
            last_samps=[first_samp + source.shape[0] - 1],
            raw_extras=[{"feed": _Feed(source, first_samp), "cals": cals}],
            verbose="error",
        )
        # MNE keeps the arguments, and would copy the source with every copy of the Raw.
        self._init_kwargs = None

    def _read_segment_file(
        self, data: np.ndarray, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any
    ) -> None:
        feed, stored_cals = self._raw_extras[fi]["feed"], self._raw_extras[fi]["cals"]
        start, stop, step = start - feed.first_samp, stop - feed.first_samp, feed.source.block_rows
        for low in range(start, stop, step):
            block = feed.read(low, min(low + step, stop)).T[idx]
            # The samples are calibrated already, but MNE has folded the calibration into its projector.
            data[:, low - start :][:, :step] = block if mult is None else (mult / stored_cals[idx]) @ block
