"""Choose the channels and the bounded subsample that a cleaner is fitted on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError, listing
from ...base.spans import Span, chop, complement, spread
from ...base.threads import parallel
from ...io.formats.si import in_volts
from ...recording import Recording
from ...recording.census import fit_columns, refuse_infinite, take_census
from ...recording.recording import SENSOR
from ...recording.source import as_slice
from ...recording.subsample import LARGE, subsample_rows
from .channels import MOST_MISSING
from .gaps import LONGEST_BRIDGE, SHORTEST_DROPOUT, bridge, standstills

# Ten minutes hold enough blinks and quiet frames.
MOST_SECONDS = 600
# Faster recordings are fitted on means of a few rows, at this rate in Hz or up to twice it.
FIT_RATE = 250
# The subsample of a long recording comes in this many pieces, each at least this long in seconds.
PIECES, PIECE_SECONDS = 24, 6
# Shorter stretches cannot part hum from its neighbours, and less in all cannot show what is usual.
SHORTEST_STRETCH, LEAST_SECONDS = 1.0, 4
# Under this rate in Hz there is no band for muscle, and the data is hardly EEG.
LOWEST_RATE = 50

# Under an average reference the channels' mean is rounding error; otherwise it is over 5% of a channel.
AVERAGE_SIZE = 0.01
# Sessions differ in size by a factor of ten or so, with mains; units differ by a thousand.
OTHER_UNIT = 200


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


def usual_step(block: np.ndarray) -> float:
    """Return the median channel's mean step between rows, or 0 if none moves."""
    sizes = np.abs(np.diff(block, axis=0)).mean(axis=0)
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0


def check_size(step: float, fitted: float) -> None:
    if step and fitted and not 1 / OTHER_UNIT < step / fitted < OTHER_UNIT:
        raise InputError(
            f"The data is {step / fitted:.1g} times the size of what the cleaner was fitted on, "
            "so its unit must differ. Convert it, or fit a cleaner on it."
        )


def glance(
    recording: Recording, columns: np.ndarray, gains: np.ndarray, average_size: float = AVERAGE_SIZE
) -> Glance:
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
    average = len(columns) > 2 and bool(np.abs(steps.mean(axis=1)).mean() < average_size * size)
    return Glance(size, np.logical_and(flat, len(steps) >= second // 2), average)


@dataclass
class Sample:
    """Unbroken pieces, time × channel, of the EEG and then of the EOG and ECG channels. All are under 1."""

    sfreq: float
    pieces: list[np.ndarray]
    #: What each channel was multiplied by.
    scale: np.ndarray
    #: The channels that are too often missing. They hold zeros.
    absent: np.ndarray


def _means(recording: Recording, columns: np.ndarray, span: Span, step: int) -> np.ndarray:
    """Return the means of every ``step`` rows of a span, reading a block at a time."""
    count = (span[1] - span[0]) // step
    out = np.empty((count, len(columns)))
    for low, high in chop([(0, count)], max(recording.source.block_rows // step, 1)):
        block = recording.source.read(span[0] + low * step, span[0] + high * step)[:, as_slice(columns)]
        with np.errstate(invalid="ignore"):
            out[low:high] = block[::step]
            for offset in range(1, step):
                out[low:high] += block[offset::step]
    return out / step if step > 1 else out


def read_pieces(
    recording: Recording, columns: np.ndarray, rate: float, size: int
) -> tuple[list[np.ndarray], float]:
    """Return an even subsample of ``size`` values, and its rate, which is lowered towards ``rate``."""
    sfreq = check_rate(recording)
    step = max(int(sfreq // rate), 1)
    rows = int(min(step * subsample_rows(len(columns), size), MOST_SECONDS * sfreq))
    spans = spread(recording.segments, rows, max(rows // PIECES, round(PIECE_SECONDS * sfreq)))
    blocks = parallel(lambda span: _means(recording, columns, span, step), spans)
    return [block for block in blocks if len(block)], sfreq / step


def unbroken(blocks: list[np.ndarray], count: int, sfreq: float) -> list[np.ndarray]:
    """Cut out the gaps of these blocks, and the spans in which their first ``count`` channels stand still."""
    pieces = []
    for block in blocks:
        holes = bridge(block, LONGEST_BRIDGE * sfreq) + standstills(
            block[:, :count], SHORTEST_DROPOUT * sfreq
        )
        spans = complement(holes, len(block))
        pieces += [block[a:b] for a, b in spans if b - a >= SHORTEST_STRETCH * sfreq - 1]
    return pieces


def take_sample(recording: Recording, columns: np.ndarray, witnesses: np.ndarray) -> Sample:
    """Return the subsample of these EEG channels and these EOG and ECG channels."""
    count, wanted = len(columns), np.concatenate([columns, witnesses])
    blocks, sfreq = read_pieces(recording, wanted, FIT_RATE, LARGE)
    peaks = np.max(
        [np.zeros(len(wanted)), *(np.maximum(b.max(axis=0), -b.min(axis=0)) for b in blocks)], axis=0
    )
    missing = np.zeros(len(wanted))
    if not np.isfinite(peaks).all():
        peaks = np.fmax.reduce([np.fmax.reduce(np.abs(block), axis=0, initial=0) for block in blocks])
        missing = np.vstack([np.isnan(block) for block in blocks]).mean(axis=0)
        unmarked = np.flatnonzero([recording.channels[column] not in recording.bads for column in columns])
        refuse_infinite(peaks[None, unmarked], [recording.channels[column] for column in columns[unmarked]])
        if (missing[unmarked] == 1).any():
            take_census(recording, columns[unmarked])
        missing -= np.median(missing[:count])
    absent = (missing > MOST_MISSING) | np.isinf(peaks)
    absent[count:] |= missing[count:] > MOST_MISSING / 10
    gains = gains_of(recording, wanted)
    if len(set(gains)) == 1:
        gains[:count] = gains_of(recording, columns)
    scale = np.ldexp(gains, -np.frexp((peaks * gains)[:count].max(where=~absent[:count], initial=0))[1])
    for block in blocks:
        block[:, absent] = 0
        block *= scale
    pieces = unbroken(blocks, count, sfreq)
    seconds = sum(map(len, pieces)) / sfreq
    if seconds < LEAST_SECONDS:
        raise InputError(
            f"The data is too short to clean: it needs {LEAST_SECONDS} s of EEG in unbroken stretches of "
            f"{SHORTEST_STRETCH:g} s or more, and has {seconds:.3g} s outside bad spans, gaps and flat "
            "stretches. Clean the continuous recording, before cutting it into epochs or averaging."
        )
    return Sample(sfreq, pieces, scale, absent)
