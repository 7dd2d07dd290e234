"""Read the rows that a denoiser is fitted on, and see which sensors it can work on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.time import Bounds, Grid
from ...recording import Recording
from ...recording.census import Census, refuse_infinite, take_census
from ...recording.source import as_slice
from .noise_levels import REPEATS
from .repair import STUCK_ROWS, stuck_cells

# With more than this share of a sensor missing or stuck, what is left shows too little of its noise.
MOST_MISSING = 0.5
# A channel that rests at one value in this share of the rows records events, such as rain or an alarm.
RESTING = 0.8
# An angle that wraps round covers this much of a turn.
WRAP = 0.95
# Values beyond this many times a channel's usual size are clipped for the fit, to keep squares in range.
LARGEST = 1e50
# The rows on which a channel's habits are judged.
HABIT_ROWS = 512


@dataclass(frozen=True, eq=False)
class Survey:
    #: The sampled rows of the active channels, over ``unit``, and where they split into unbroken pieces.
    #: Rows that the clock skips are put in, as NaN.
    sample: np.ndarray
    cuts: np.ndarray
    unit: np.ndarray
    lively: np.ndarray
    active: np.ndarray
    #: For every channel.
    gap_share: np.ndarray
    stuck_share: np.ndarray
    reasons: np.ndarray
    #: The floors and ceilings that the active channels rest on, in their own units.
    bounds: Bounds


def _bounds(sample: np.ndarray, low: np.ndarray, high: np.ndarray) -> Bounds:
    # Most channels reach each extreme once, and need no closer look.
    counts = np.bincount(np.flatnonzero((sample == low) | (sample == high)) % len(low), minlength=len(low))
    bounds, found = Bounds.free(len(low)), Bounds.of(sample[:, counts > 2])
    bounds.low[counts > 2], bounds.high[counts > 2] = found.low, found.high
    return bounds


def _habits(sample: np.ndarray, stuck: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return which channels change in most of the rows where they are not stuck, and which are switches."""
    rows = np.arange(1, len(sample), -(-len(sample) // HABIT_ROWS))
    free = ~np.isnan(sample[rows]) if stuck is None else ~np.isnan(sample[rows]) & ~stuck[rows]
    lively = ((sample[rows] != sample[rows - 1]) & free).sum(axis=0) > np.maximum(
        (1 - REPEATS) * free.sum(axis=0), 8
    )
    ranked = np.sort(sample[rows].T)
    counts = (~np.isnan(ranked)).sum(axis=1)
    median = ranked[np.arange(len(ranked)), counts // 2]
    resting = (ranked == median[:, None]).sum(axis=1) > RESTING * counts
    return lively, resting | ((np.diff(ranked) > 0).sum(axis=1) < 2)


def _angles(sample: np.ndarray, census: Census) -> np.ndarray:
    """Mark the channels that span a full turn and jump across it, as a wind vane does at north."""
    angles = np.zeros(sample.shape[1], bool)
    for turn in (360, 2 * np.pi):
        for low in (0, -turn / 2):
            near = (
                (census.low >= low) & (census.high <= low + turn) & (census.high - census.low > WRAP * turn)
            )
            for column in np.flatnonzero(near):
                steps = np.abs(np.diff(sample[:, column])) / turn
                # Noise that happens to span a turn takes steps of half a turn more often than whole ones.
                angles[column] = (steps > 0.75).sum() > ((steps > 0.375) & (steps < 0.625)).sum()
    return angles


def _unit(sample: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """Return a power of two near each channel's usual size, which a few huge values do not move."""
    sizes = np.sort(np.nan_to_num(np.abs(sample[:: len(sample) // HABIT_ROWS + 1].T)))
    usual = sizes[:, int(RESTING * sizes.shape[1])] if sizes.size else peak
    return np.where(usual > 0, np.ldexp(0.5, np.frexp(usual)[1]), peak)


def _regular(
    sample: np.ndarray, excerpts: list[tuple[int, np.ndarray]], some: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sample with its skipped rows put in and its long silences cut out, and where it is cut."""
    silences = stuck_cells(np.where(some, np.nan, 0)[:, None], STUCK_ROWS)
    pieces, place = [], 0
    for start, block in excerpts:
        heard = np.ones(len(block), bool) if silences is None else ~silences[place : place + len(block), 0]
        for low, high in np.flatnonzero(np.diff(heard, prepend=False, append=False)).reshape(-1, 2):
            pieces.append(grid.spread(sample[place + low : place + high], start + low)[0])
        place += len(block)
    cuts = np.cumsum([len(piece) for piece in pieces[:-1]], dtype=int)
    return (np.concatenate(pieces) if pieces and (silences is not None or len(grid.rows)) else sample), cuts


def survey(recording: Recording, grid: Grid, length: int, size: int, least_rows: int, method: str) -> Survey:
    """Read a subsample of this size, in pieces of ``length`` rows, without its long silences."""
    columns = recording.picks
    excerpts = recording.excerpts(columns, length, size, least_rows)
    pieces = [piece for _, piece in excerpts]
    sample = np.concatenate(pieces, out=np.empty((sum(map(len, pieces)), len(columns))))
    census = Census.of(sample)
    refuse_infinite(census.peak[None], [recording.channels[column] for column in columns])
    flat, unseen = census.low == census.high, np.isnan(census.low)
    dead = flat.copy()
    if unseen.any() or (flat.any() and len(sample) < recording.n_good):
        whole = take_census(recording, columns[flat | unseen])
        dead[flat | unseen] = whole.low == whole.high
    stuck = stuck_cells(sample) if method == "bands" else None
    lively, switch = _habits(sample, stuck)
    # Plain PCA takes every channel that varies.
    careful = method != "truncate"
    switch &= careful
    gap_share, stuck_share, absent = np.zeros((3, len(columns)))
    some = np.ones(len(sample), bool)
    if stuck is not None or census.gaps.any():
        holes = np.isnan(sample)
        gap_share = holes.mean(axis=0)
        stuck = np.zeros_like(holes) if stuck is None else stuck & lively
        holes |= stuck
        # Where every sensor is silent the logger was, which is no fault of any one of them.
        some = ~(holes | flat | switch).all(axis=1)
        stuck_share = (stuck[some] if lively.sum() > 1 else stuck).sum(axis=0) / len(sample)
        absent = holes[some].sum(axis=0) / max(some.sum(), 1)
    if method == "bands":
        sample, cuts = _regular(sample, excerpts, some, grid)
    else:
        cuts = np.r_[0, np.cumsum(some)][np.cumsum([len(piece) for piece in pieces[:-1]], dtype=int)]
        sample, cuts = (
            sample if some.all() else sample[some],
            np.unique(cuts[(cuts > 0) & (cuts < some.sum())]),
        )
    reasons = np.select(
        [
            dead,
            (absent > MOST_MISSING) & (stuck_share > gap_share) | switch & lively & (stuck_share > 0),
            (absent > MOST_MISSING) | unseen,
            flat | switch | (some.sum() < 3),
            _angles(sample, census) & careful,
        ],
        ["dead", "mostly stuck", "mostly missing", "takes too few values", "an angle that wraps round"],
        "",
    )
    active = np.flatnonzero(reasons == "")
    sample = np.ascontiguousarray(sample[:, as_slice(active)])
    bounds = _bounds(sample, census.low[active], census.high[active]) if len(active) else Bounds.free(0)
    unit = _unit(sample, census.unit[active])
    with np.errstate(over="ignore"):
        sample /= unit
    if (census.peak[active] / LARGEST > unit).any():
        np.clip(sample, -LARGEST, LARGEST, out=sample)
    return Survey(
        sample, cuts, unit, lively[active], active, gap_share, np.where(dead, 1, stuck_share), reasons, bounds
    )
