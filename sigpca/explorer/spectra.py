"""Spectra in bands that widen with frequency, from an even sample of the good rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.errors import InputError
from ..core import stft
from ..plot.frequency import bridge_gaps, readable_rate, window_length
from ..recording import Recording, Source
from ..recording.subsample import SMALL
from .subject import packed

# About a band for each pixel of a card. Those that would be narrower than the resolution merge.
BANDS = 120


def cross_spectra(recording: Recording, source: Source, columns: np.ndarray) -> dict[str, Any] | None:
    """Return the real cross-spectra of these columns, from which that of any mix of them follows.

    They are band × the lower triangle, row by row.
    """
    if (found := _frames(recording, source, columns)) is None:
        return None
    frames, edges, axis = found
    lower = np.tril_indices(len(columns))
    return axis | {"products": packed(stft.band_covariances(frames, edges, real=True)[:, *lower], "<f4")}


def before_and_after(recording: Recording, source: Source, columns: np.ndarray) -> dict[str, Any] | None:
    """Return the median channel's spectrum in each half of the columns, relative to its power before."""
    if (found := _frames(recording, source, columns, apart=True)) is None:
        return None
    frames, edges, axis = found
    power = np.add.reduceat((np.abs(frames) ** 2).mean(axis=1), edges[:-1]) / np.diff(edges)[:, None]
    before, after = np.hsplit(power, 2)
    if not (varying := before.any(axis=0)).any():
        return None
    sides = {"before": before[:, varying], "after": after[:, varying]}
    total = sides["before"].sum(axis=0)
    return axis | {name: np.median(side / total, axis=1).tolist() for name, side in sides.items()}


def _frames(
    recording: Recording, source: Source, columns: np.ndarray, apart: bool = False
) -> tuple[np.ndarray, np.ndarray, dict[str, Any]] | None:
    """Return frequency × frame × column, the bands' edges and their axis; or None if the data is too short.

    With ``apart``, each column of the first half and its twin in the second are brought to unit size.
    """
    try:
        length = window_length(recording)
    except InputError:
        return None
    timing = Recording(source, bad_spans=recording.bad_spans, breaks=recording.breaks)
    excerpts = timing.excerpts(columns, 8 * length, SMALL, least_rows=8 * length)
    pieces = [np.array(block) for _, block in excerpts if len(block) >= length]
    if not pieces:
        return None
    for piece in pieces:
        bridge_gaps(piece)
        piece -= piece[0].copy()
        piece -= piece.mean(axis=0)
    sizes = np.ones(len(columns))
    if apart:
        peaks = np.max([np.abs(piece).max(axis=0) for piece in pieces], axis=0)[: len(columns) // 2]
        sizes = np.tile(np.where(peaks > 0, peaks, 1), 2)
    frames = np.concatenate([stft.analyse(piece / sizes, length) for piece in pieces], axis=1)
    edges = np.unique(np.geomspace(1, len(frames), BANDS).round().astype(int))
    rate, unit = readable_rate(recording.sfreq)
    frequencies = (edges[:-1] + edges[1:] - 1) / 2 * rate / length
    return np.ascontiguousarray(frames), edges, {"frequencies": frequencies.tolist(), "unit": unit}
