"""Voltages: their spellings in files and tables, and their conversion to volts."""

from functools import partial
from typing import Any

import numpy as np

from ...base.errors import InputError, listing
from ...core.spread import robust_spread
from ...recording import Recording
from ...recording.recording import SENSOR
from ...recording.subsample import SMALL

_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "μ": 1e-6, "micro": 1e-6, "n": 1e-9, "nano": 1e-9}
_VOLTS = {prefix + name: factor for prefix, factor in _PREFIXES.items() for name in ("v", "volt", "volts")}
_ELECTRODE_KINDS = frozenset({"eeg", "eog", "ecg", "emg", "seeg", "ecog", "dbs"})
# Volts. EEG moves by 1 to 50 µV from one sample to the next, so in millivolts it would exceed this.
_LARGEST_STEP = 5e-4


def in_volts(unit: str) -> float | None:
    """Return the factor that takes values in this unit to volts, or None if it is no voltage."""
    # Case folding also makes the micro sign a Greek mu. MV is left alone: it may be megavolts.
    return None if unit == "MV" else _VOLTS.get(unit.strip().casefold())


def in_si(recording: Recording) -> Recording:
    """Return the recording with its voltages in volts. Plain sensors and triggers keep their own units."""
    if set(recording.units) <= {"V", ""}:
        return recording
    pairs = list(zip(recording.kinds, recording.units, strict=True))
    volts = [None if kind in (SENSOR, "stim") else in_volts(unit) for kind, unit in pairs]
    units = tuple("V" if factor else unit for factor, (_, unit) in zip(volts, pairs, strict=True))
    factors = np.array([factor or 1.0 for factor in volts])
    if (factors == 1).all():
        return recording.replace(given_units=units)
    source = recording.derive(partial(_scale, factors), slice(None), len(factors), np.float64)
    return recording.replace(source=source, given_units=units)


def _scale(factors: np.ndarray, block: np.ndarray, window: Any, out: np.ndarray) -> None:
    np.multiply(block, factors, out=out)


def check_volts(recording: Recording, format_name: str) -> None:
    """Refuse EEG without a unit, for a format that would call it volts, if its size rules that out."""
    pairs = enumerate(zip(recording.kinds, recording.units, strict=True))
    unknown = [column for column, (kind, unit) in pairs if kind in _ELECTRODE_KINDS and not unit]
    if not unknown:
        return
    excerpts = recording.excerpts(np.array(unknown), recording.source.block_rows, SMALL)
    values = np.concatenate([block for _, block in excerpts] or [np.zeros((1, len(unknown)))])
    if (robust_spread(np.diff(values.astype(float), axis=0, prepend=np.nan)) > _LARGEST_STEP).any():
        names = listing((recording.channels[column] for column in unknown), 3)
        raise InputError(
            f"{format_name} holds EEG in known units, and the data does not say what unit {names} are in. "
            'Read it with units="µV" (--units uV), or whichever unit is right.'
        )
