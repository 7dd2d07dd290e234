"""Choose the channels and the bounded subsample that a cleaner is fitted on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError, listing
from ...base.spans import chop, complement
from ...io.formats.si import in_volts
from ...recording import Recording
from ...recording.census import fit_columns, refuse_infinite, take_census
from ...recording.recording import SENSOR
from ...recording.subsample import LARGE
from .channels import MOST_MISSING
from .gaps import bridge, dropouts

# Ten minutes hold enough blinks and quiet frames. Dense, fast recordings get a minute, if that fits 128 MB.
MOST_SECONDS, WANTED_SECONDS = 600, 60
# The subsample of a long recording comes in this many pieces, each at least this long in seconds.
PIECES, PIECE_SECONDS = 24, 4
# Shorter stretches cannot part hum from its neighbours, and less in all cannot show what is usual.
SHORTEST_STRETCH, LEAST_SECONDS = 1.0, 4
# Under this rate in Hz there is no band for muscle, and the data is hardly EEG.
LOWEST_RATE = 50

# Under an average reference the channels' mean is rounding error; otherwise it is over 5% of a channel.
AVERAGE_SIZE = 0.01
_PIECE_VALUES = 2**21


def eeg_columns(recording: Recording) -> np.ndarray:
    """Return the good EEG channels or, where kinds are unknown, the plain sensors."""
    picks = fit_columns(recording)
    kinds = np.array(recording.kinds)[picks]
    if (kinds == "eeg").any():
        return picks[kinds == "eeg"]
    sensors = picks[kinds == SENSOR]
    if not len(sensors):
        raise InputError(
            f"There are no good EEG channels to clean, only {listing(dict.fromkeys(kinds))}. If some are "
            'EEG, say so with sigpca.read(..., kinds={"NAME": "eeg"}). For other sensors, use denoise.'
        )
    voltages = [column for column in sensors if in_volts(recording.units[column])]
    return np.array(voltages) if voltages else sensors


def check_rate(recording: Recording) -> float:
    if not recording.sfreq:
        raise InputError("Cleaning needs the sampling rate, and the data has none. Give sfreq= (--sfreq).")
    if recording.sfreq < LOWEST_RATE:
        raise InputError(
            f"The rate is {recording.sfreq:g} Hz, and cleaning EEG needs {LOWEST_RATE} Hz or more. "
            "Check sfreq= (--sfreq), or use denoise for slow sensors."
        )
    return recording.sfreq


def gains_of(recording: Recording, columns: np.ndarray) -> np.ndarray:
    """Return the factors that put channels in different units of voltage into the smallest of them."""
    factors = np.array([in_volts(recording.units[column]) or np.nan for column in columns])
    return np.ones(len(columns)) if np.isnan(factors).any() else factors / factors.min()


class Glance(NamedTuple):
    """What a few seconds show: the usual step between rows, the flat channels, and an average reference."""

    step: float
    flat: np.ndarray
    average: bool


def glance(recording: Recording, columns: np.ndarray, gains: np.ndarray) -> Glance:
    second = round(recording.sfreq or 1)
    blocks = [block for _, block in recording.excerpts(columns, second // 2, 4 * second * len(columns))]
    with np.errstate(invalid="ignore"):
        steps = np.vstack(
            [np.zeros((0, len(columns))), *(np.diff(block * gains, axis=0) for block in blocks)]
        )
    steps = steps[np.isfinite(steps).all(axis=1) & steps.any(axis=1)]
    if not len(steps):
        return Glance(0.0, np.zeros(len(columns), bool), False)
    # The largest tenth of the rows may hold a spike.
    flat, steps = (
        ~steps.any(axis=0),
        steps[np.argsort(np.abs(steps).max(axis=1))[: len(steps) - len(steps) // 10]],
    )
    sizes = np.abs(steps).mean(axis=0)
    size = float(np.median(sizes[sizes > 0]))
    average = len(columns) > 2 and bool(np.abs(steps.mean(axis=1)).mean() < AVERAGE_SIZE * size)
    return Glance(size, np.logical_and(flat, len(steps) >= second // 2), average)


@dataclass
class Sample:
    """Unbroken pieces, channel × time, of the EEG and EOG channels. The stages clean them in place."""

    eeg: list[np.ndarray]
    eog: list[np.ndarray]
    #: What the EEG was multiplied by, to be under 1.
    scale: np.ndarray
    #: The EEG channels that are too often missing. They hold zeros.
    absent: np.ndarray


def take_sample(recording: Recording, columns: np.ndarray, sfreq: float) -> Sample:
    names, count = recording.channels, len(columns)
    eog = [i for i, kind in enumerate(recording.kinds) if kind == "eog" and names[i] not in recording.bads]
    wanted = np.concatenate([columns, np.array(eog, int)])
    values = np.clip(WANTED_SECONDS * sfreq * len(wanted), LARGE, 2 * LARGE)
    rows = int(min(values // len(wanted), MOST_SECONDS * sfreq))
    excerpts = recording.excerpts(
        wanted, max(rows // PIECES, round(PIECE_SECONDS * sfreq)), rows * len(wanted)
    )
    longest = max(_PIECE_VALUES // len(wanted), round(2 * PIECE_SECONDS * sfreq))
    blocks = []
    while excerpts:
        block = excerpts.pop(0)[1]
        blocks += [np.array(block[a:b].T, np.float64, order="C") for a, b in chop([(0, len(block))], longest)]

    peaks = np.max([np.maximum(block.max(axis=1), -block.min(axis=1)) for block in blocks], axis=0)
    missing = np.zeros(len(wanted))
    if not np.isfinite(peaks).all():
        peaks = np.fmax.reduce([np.fmax.reduce(np.abs(block), axis=1, initial=0) for block in blocks])
        refuse_infinite(peaks[None, :count], [names[column] for column in columns])
        missing = np.hstack([np.isnan(block) for block in blocks]).mean(axis=1)
        if (missing[:count] == 1).any():
            take_census(recording, columns)
        missing -= np.median(missing[:count])
    absent = (missing > MOST_MISSING) | np.isinf(peaks)
    absent[count:] |= missing[count:] > 0
    gains = gains_of(recording, columns)
    peaks[:count] = (peaks[:count] * gains).max()
    scale = np.ldexp(np.concatenate([gains, np.ones(len(eog))]), -np.frexp(peaks)[1])

    pieces = []
    for block in blocks:
        block[absent] = 0
        block *= scale[:, None]
        usable = complement([*bridge(block, sfreq), *dropouts(block[:count], sfreq)], block.shape[1])
        pieces += [
            block[:, start:stop] for start, stop in usable if stop - start >= SHORTEST_STRETCH * sfreq - 1
        ]
    seconds = sum(piece.shape[1] for piece in pieces) / sfreq
    if seconds < LEAST_SECONDS:
        raise InputError(
            f"The data is too short to clean: it needs {LEAST_SECONDS} s of EEG in unbroken stretches of "
            f"{SHORTEST_STRETCH:g} s or more, and has {seconds:.3g} s outside bad spans, gaps and flat "
            "stretches. Clean the continuous recording, before cutting it into epochs or averaging."
        )
    return Sample([p[:count] for p in pieces], [p[count:] for p in pieces], scale[:count], absent[:count])
