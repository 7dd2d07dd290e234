"""What the labels and the figure are drawn from: a bounded sample of the scores, and the loads as maps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import InputError
from ...base.spans import Span, chop, runs, spread
from ...decomposition import signals
from ...io.matching import ABSENT
from ...io.mne_log import quiet
from ...io.mne_objects import MneOrigin
from ...io.positions import electrode_info
from ...recording import Recording
from ...recording.subsample import MEDIUM, subsample_rows
from ..clean.cap import Cap

if TYPE_CHECKING:
    from ...decomposition import Decomposition

# Five minutes hold enough blinks and beats, in pieces that each hold several.
MOST_SECONDS, PIECE_SECONDS = 300, 20
# Windows of 2 s resolve half a hertz, which parts mains from its neighbours.
WINDOW_SECONDS = 2
FEWEST_ROWS = 16


@dataclass(frozen=True, eq=False)
class Sample:
    """Unbroken pieces, series × time, of some scores and then of the EOG and ECG channels."""

    sfreq: float
    spans: list[Span]
    #: Each series is divided by its entry of ``sizes``, so that squares stay in range.
    pieces: list[np.ndarray]
    sizes: np.ndarray
    #: For "eog" and "ecg": the name of each such channel, and its place among the series.
    witnesses: dict[str, dict[str, int]]

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Welch's estimate: the frequencies, and the power density of each series."""
        from scipy.signal import welch

        length = max(
            min(round(WINDOW_SECONDS * self.sfreq), max(p.shape[1] for p in self.pieces)), FEWEST_ROWS
        )
        long = [piece for piece in self.pieces if piece.shape[1] >= length]
        parts = [welch(piece, self.sfreq, nperseg=length, detrend="linear") for piece in long]
        return parts[0][0], np.average([power for _, power in parts], 0, [piece.shape[1] for piece in long])

    def band(self, low: float, high: float) -> list[np.ndarray]:
        """Return the pieces filtered to this band, in Hz. They are zero if the rate is too low for it."""
        from scipy.signal import butter, sosfiltfilt

        high = min(high, 0.45 * self.sfreq)
        if high <= low:
            return [np.zeros_like(piece) for piece in self.pieces]
        sections = butter(4, (low, high), "bandpass", fs=self.sfreq, output="sos")
        reach = round(self.sfreq / low)
        return [
            sosfiltfilt(sections, p, padtype="even", padlen=min(reach, p.shape[1] - 1)) for p in self.pieces
        ]


def take_sample(pca: Decomposition, recording: Recording, chosen: np.ndarray) -> Sample:
    if not (sfreq := recording.sfreq):
        raise InputError(
            "A review needs the sampling rate, and the data has none. "
            "Read it with sigpca.read(x, sfreq=...) (--sfreq)."
        )
    kinds, names = recording.kinds, recording.channels
    others = [i for i, kind in enumerate(kinds) if kind in ("eog", "ecg") and names[i] not in recording.bads]
    most = max(
        min(round(MOST_SECONDS * sfreq), subsample_rows(len(chosen) + len(others), MEDIUM)), FEWEST_ROWS
    )
    wanted = spread(recording.segments, most, max(round(PIECE_SECONDS * sfreq), FEWEST_ROWS))
    scores, spans, pieces = signals.scores(pca, recording), [], []
    for start, stop in wanted:
        reads = chop([(start, stop)], recording.source.block_rows)
        block = np.concatenate([scores.read(*read)[:, chosen] for read in reads], dtype=np.float64)
        if others:
            beside = np.concatenate([recording.source.read(*read)[:, others] for read in reads])
            # A witness with gaps is no witness here, but must not cost the scores their rows.
            block = np.hstack([block, np.where(np.isfinite(beside).all(axis=0), beside, 0)])
        for low, high in runs(np.isfinite(block.sum(axis=1))):
            if high - low >= FEWEST_ROWS:
                spans.append((start + low, start + high))
                pieces.append(np.ascontiguousarray(block[low:high].T))
    if not pieces:
        raise InputError(f"A review needs an unbroken stretch of at least {FEWEST_ROWS} good samples.")
    sizes = np.max([np.abs(piece).max(axis=1) for piece in pieces], axis=0)
    sizes[sizes == 0] = 1
    witnesses = {
        kind: {names[i]: len(chosen) + place for place, i in enumerate(others) if kinds[i] == kind}
        for kind in ("eog", "ecg")
    }
    return Sample(sfreq, spans, [piece / sizes[:, None] for piece in pieces], sizes, witnesses)


@dataclass(frozen=True, eq=False)
class Sensors:
    """The model's channels of one kind that have a place."""

    kind: str
    #: Their rows in the loads, and an ``mne.Info`` of them alone.
    rows: np.ndarray
    info: Any

    @cached_property
    def cap(self) -> Cap:
        return Cap(np.array([channel["loc"][:3] for channel in self.info["chs"]]))

    def in_front(self, load: np.ndarray) -> bool:
        """Tell whether a map of MEG sensors lies at the front. Their places are about the helmet's centre."""
        places = self.cap.positions
        front = places[:, 1] > FRONT * np.linalg.norm(places, axis=1)
        return 0 < front.sum() < len(front) and np.mean(load[front] ** 2) > FRONT_RATIO * np.mean(
            load[~front] ** 2
        )


# In an eye's map, the MEG sensors within 60° of the nose have this many times the power of the others.
FRONT, FRONT_RATIO = 0.5, 5
# Fewer places than this make no map.
FEWEST_PLACES = 4


def placed_sensors(pca: Decomposition, recording: Recording) -> list[Sensors]:
    """Return the EEG, magnetometers and gradiometers that can be drawn on a head."""
    import mne

    columns, kinds = pca.layout.match(recording, allow_absent=True)[1], np.array(pca.layout.kinds)
    groups = []
    for kind in dict.fromkeys(pca.layout.kinds):
        rows = np.flatnonzero((kinds == kind) & (columns != ABSENT) & (pca.channel_norms > 0))
        info = None
        if kind in ("eeg", "sensor", "csd") and len(rows):
            info = electrode_info(recording, columns[rows])
        elif kind in ("mag", "grad") and len(rows) and isinstance(recording.origin, MneOrigin):
            whole = recording.origin.template.info
            picks = [whole["ch_names"].index(recording.channels[column]) for column in columns[rows]]
            with quiet():
                info = mne.pick_info(whole, picks)
        if info is not None:
            places = np.array([channel["loc"][:3] for channel in info["chs"]])
            placed = np.isfinite(places).all(axis=1) & places.any(axis=1)
            if kind != "grad":
                # Two names for one electrode, such as T3 and T7, cannot both be drawn.
                placed &= np.isin(np.arange(len(rows)), np.unique(places, axis=0, return_index=True)[1])
            if placed.sum() >= FEWEST_PLACES:
                with quiet():
                    info = mne.pick_info(info, np.flatnonzero(placed))
                groups.append(Sensors(kind if kind in ("mag", "grad") else "eeg", rows[placed], info))
    return groups


def patterns(pca: Decomposition, chosen: np.ndarray) -> np.ndarray:
    """Return component × channel: the loads with the scaling undone within each unit, at unit length."""
    units, scale = np.array(pca.layout.units), pca.scale * (pca.channel_norms > 0)
    for unit in set(pca.layout.units):
        if (typical := scale[(units == unit) & (scale > 0)]).size:
            scale[units == unit] /= np.median(typical)
    maps = pca.loads[:, chosen].T * scale
    return maps / np.linalg.norm(maps, axis=1, keepdims=True)
