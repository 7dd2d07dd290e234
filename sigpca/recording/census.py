"""Find the gaps, infinities and size of each channel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError, listing
from .recording import Recording
from .source import as_slice


@dataclass(frozen=True)
class Census:
    """Per channel, over the good rows: the number of NaN, and the lowest and highest values."""

    gaps: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @staticmethod
    def of(block: np.ndarray) -> Census:
        low, high = (extreme.reduce(block, axis=0).astype(np.float64) for extreme in (np.fmin, np.fmax))
        return Census(np.isnan(block).sum(axis=0), low, high)

    def merge(self, other: Census) -> Census:
        return Census(self.gaps + other.gaps, np.fmin(self.low, other.low), np.fmax(self.high, other.high))

    @property
    def peak(self) -> np.ndarray:
        return np.fmax(np.fmax(-self.low, self.high), 0)

    @property
    def unit(self) -> np.ndarray:
        """A power of two near each channel's peak. Dividing by it is exact, and keeps squares in range."""
        return np.ldexp(0.5, np.frexp(self.peak)[1])


def refuse_infinite(block: np.ndarray, names: list[str]) -> None:
    """Raise if a column of the block holds inf."""
    infinite = np.isinf(block).any(axis=0)
    if infinite.any():
        raise InputError(
            f"The data has infinite values (inf) in channel {listing(np.array(names)[infinite])}. "
            "Replace them with NaN to treat them as gaps."
        )


def take_census(recording: Recording, columns: np.ndarray) -> Census:
    """Survey these columns, and refuse by name those that hold inf or nothing but NaN."""
    picked = as_slice(columns)
    census = recording.reduce(lambda block: Census.of(block[:, picked]), Census.merge)
    names = [recording.channels[column] for column in columns]
    refuse_infinite(census.peak[None], names)
    empty = census.gaps == recording.n_good
    if empty.any():
        raise InputError(
            f"Every value is missing (NaN) in channel {listing(np.array(names)[empty])}. "
            "Leave it out, for example with channels= (--channels)."
        )
    return census


def fit_columns(recording: Recording) -> np.ndarray:
    """Return the columns that a fit uses, or say why there is nothing to fit."""
    if not len(recording.picks):
        reasons = listing(f"{name} ({reason})" for name, reason in recording.unused.items())
        raise InputError(f"There are no channels to fit: {reasons}.")
    if recording.n_good < 2:
        found = "only one sample" if recording.n_good else "no samples"
        where = " outside its bad spans" if recording.bad_spans else ""
        raise InputError(f"The data has {found}{where}. A fit needs at least two.")
    return recording.picks


def channel_means(recording: Recording, columns: np.ndarray) -> np.ndarray:
    """Return the mean of each column over the good rows, gaps aside."""
    picked = as_slice(columns)
    start = recording.good_spans[0][0] if recording.good_spans else 0
    first = np.nan_to_num(
        recording.source.read(start, start + 1)[0, picked].astype(np.float64), posinf=0, neginf=0
    )
    if not recording.good_spans:
        return first

    def totals(block: np.ndarray) -> np.ndarray:
        around = block[:, picked] - first
        return np.stack([np.nansum(around, axis=0), (~np.isnan(around)).sum(axis=0)])

    sums, counts = recording.reduce(totals, lambda a, b: a + b)
    return first + sums / np.maximum(counts, 1)
