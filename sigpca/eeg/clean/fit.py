"""Learn a recording's bad channels and artifacts from its subsample."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ...core import mains, stft
from ...io.positions import electrode_info, leading_positions
from ...recording import Recording
from ...recording.subsample import MEDIUM
from .artifacts import Artifacts
from .background import FRAME_SECONDS, fit_background, frame_length, quiet_frames, spectra_of
from .cap import Cap
from .channels import MISSING, find_bad_channels
from .drift import Drift
from .evidence import HIGHEST_HZ, MUSCLE_HZ
from .eyes import fit_eyes
from .heart import Heart, fit_heart
from .muscle import fit_muscle
from .repairs import MARKED, Repairs
from .sample import Sample, read_pieces, take_sample, unbroken


class Fit(NamedTuple):
    scale: np.ndarray
    repairs: Repairs
    artifacts: Artifacts
    #: Whether there were positions that the data contradicts.
    misplaced: bool
    seconds: float


def _positions(recording: Recording, columns: np.ndarray) -> np.ndarray:
    info = electrode_info(recording, columns)
    return np.array([ch["loc"][:3] for ch in info["chs"]]) if info else np.full((len(columns), 3), np.nan)


def _spectra(pieces: list[np.ndarray], sfreq: float) -> np.ndarray:
    """Return the spectra, up to HIGHEST_HZ, of the frames in these pieces."""
    length, bins = frame_length(FRAME_SECONDS, sfreq), round(HIGHEST_HZ * FRAME_SECONDS) + 1
    whole = (stft.mirrored(piece, 0, max(len(piece), length)) for piece in pieces)
    return np.concatenate([spectra_of(piece, length, sfreq)[:bins].copy() for piece in whole], axis=1)


def _lines(
    recording: Recording,
    columns: np.ndarray,
    pieces: list[np.ndarray],
    sfreq: float,
    scale: np.ndarray,
    fundamentals: list[float],
) -> tuple[mains.Line, ...]:
    """Return the mains lines of these columns, whose harmonics may need a higher rate than the pieces'."""
    if sfreq != recording.sfreq:
        blocks, rate = read_pieces(recording, columns, 2.5 * mains.MOST_HARMONICS * max(fundamentals), MEDIUM)
        for block in blocks:
            block *= scale
        if faster := [piece for piece in unbroken(blocks, len(columns), rate) if np.isfinite(piece.sum())]:
            pieces, sfreq = faster, rate
    return mains.find_lines(pieces, sfreq, fundamentals)


def _heart(
    recording: Recording, sample: Sample, pieces: list[np.ndarray], leads: dict[int, int]
) -> Heart | None:
    """Return the heartbeat, by an ECG lead if one shows it. ``leads`` has their places by column."""
    for column, place in leads.items():
        if heart := fit_heart(pieces, [piece[:, place] for piece in sample.pieces], sample.sfreq):
            return replace(
                heart, channel=recording.channels[column], column=column, scale=sample.scale[place]
            )
    return fit_heart(pieces, None, sample.sfreq)


def _without_drift(sample: Sample, channels: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Return these channels of the pieces without their drift, and the mean of that."""
    pieces, levels, drift = [], [], Drift()
    for piece in sample.pieces:
        own = piece.take(channels, axis=1)
        slowest = drift.of(own, sample.sfreq)
        pieces.append(np.subtract(own, slowest, out=own))
        levels.append(slowest[:: drift.step(sample.sfreq)].copy())
    return pieces, np.vstack(levels).mean(axis=0)


def _survey(
    spectra: np.ndarray, absent: np.ndarray, marked: np.ndarray, positions: np.ndarray
) -> tuple[Repairs, np.ndarray, bool]:
    """Return the repairs, the good channels, and whether the data contradicts their positions."""
    unusable = dict.fromkeys(np.flatnonzero(absent).tolist(), MISSING)
    unusable |= dict.fromkeys(np.flatnonzero(marked).tolist(), MARKED)
    reasons, covariance, samples = find_bad_channels(
        spectra, np.arange(len(spectra)) / FRAME_SECONDS, unusable
    )
    good = np.delete(np.arange(len(positions)), list(reasons))
    if not len(good):
        raise InputError(
            "Every EEG channel is flat or missing most of the time, so there is nothing to clean."
        )
    misplaced = not Cap(positions[good]).fits(covariance[np.ix_(good, good)])
    known = np.full_like(positions, np.nan) if misplaced else positions
    repairs = Repairs(np.array(list(reasons), int), tuple(reasons.values()), known, covariance, samples)
    return repairs.with_reference(), good, misplaced


def learn(recording: Recording, columns: np.ndarray, fundamentals: list[float]) -> Fit:
    """Fit these columns. Any of them that are marked bad are to be rebuilt."""
    kinds, count = np.array(recording.kinds), len(columns)
    marked = np.isin(recording.channels, recording.bads)
    witnesses = np.flatnonzero(np.isin(kinds, ("eog", "ecg")) & ~marked)
    sample, positions = take_sample(recording, columns, witnesses), _positions(recording, columns)
    sfreq = sample.sfreq
    pieces, offsets = _without_drift(sample, np.arange(count))
    spectra = _spectra(pieces, sfreq)
    repairs, good, misplaced = _survey(spectra, sample.absent[:count], marked[columns], positions)
    if len(good) < count:
        del pieces
        pieces, offsets = _without_drift(sample, good)

    lines = _lines(recording, columns[good], pieces, sfreq, sample.scale[good], fundamentals)
    held = [line for line in lines if line.nominal <= sfreq / 2]
    for piece in pieces if held else ():
        piece -= mains.hum(held, piece, sfreq)
    if held or len(good) < count:
        del spectra
        spectra = _spectra(pieces, sfreq)
    leads = {int(column): count + i for i, column in enumerate(witnesses) if kinds[column] == "ecg"}
    heart = _heart(recording, sample, pieces, leads)
    beside = count + np.flatnonzero(kinds[witnesses] == "eog")
    eog = _spectra(_without_drift(sample, beside)[0], sfreq) if len(beside) else spectra[..., :0]
    scale, seconds = sample.scale[:count], sum(map(len, pieces)) / sfreq
    # The rest needs only the spectra, and makes several copies of them.
    del sample, pieces

    quiet = quiet_frames(spectra, round(MUSCLE_HZ * FRAME_SECONDS))
    background = fit_background(spectra, quiet)
    if rough := np.isnan(positions).all():
        # A bipolar pair sees the eyes mostly through its first electrode, which lies nearer to them.
        positions = leading_positions([recording.channels[column] for column in columns])
    eyes = fit_eyes(spectra, quiet, eog, background, Cap(positions[good]), not (misplaced or rough))
    muscle = fit_muscle(spectra[:, quiet], background)
    # High-passed data has no offsets, and what it seems to have is part of its drift.
    offsets *= np.median(np.abs(offsets)) > np.median(background.sizes)
    artifacts = Artifacts(Cap(repairs.positions[good]), lines, heart, eyes, muscle, background, offsets)
    return Fit(scale, repairs, artifacts, misplaced, seconds)
