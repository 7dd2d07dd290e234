"""Fit an engine to the surveyed sample: its repair first, and then the filter for the repaired rows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ...base.threads import parallel
from ...core.time import Bounds
from .band_fit import fit_bands
from .engine import Engine
from .envelope import Envelope
from .kalman import KalmanFilter, fit_kalman
from .patch_fit import ALIKE, SHAPES, best_shape, densest, fit_patches, pooled
from .repair import Repair, union
from .repair_fit import MOST_TOGETHER, THRESHOLD, fit_repair
from .row_filter import RowFilter, row_noise, shrinking
from .rows import nearby
from .survey import Survey
from .trials import fit_wavelets, trial_pieces

# Noise levels take a few eigendecompositions of channel × channel matrices per band: minutes at this size.
MOST_UNORDERED = 4096
# Live filters are fitted on stretches of this many rows, long beside the memory of their running means.
KALMAN_ROWS = 8192


class Sample(NamedTuple):
    """The survey's rows, repaired, less ``mean`` and over ``size``, and the repair that works on those."""

    rows: np.ndarray
    #: The same rows, in their unbroken pieces.
    pieces: list[np.ndarray]
    mean: np.ndarray
    size: np.ndarray
    repair: Repair
    #: Per channel: the share of cells that hold a reading, and the share that were spikes.
    observed: np.ndarray
    spike_share: np.ndarray

    def about(self, mean: np.ndarray) -> Sample:
        """Return the sample less another mean. The rows are changed in place."""
        shift = (mean - self.mean) / self.size
        np.subtract(self.rows, shift, out=self.rows)
        return self._replace(mean=mean, repair=_rescaled(self.repair, shift, np.ones(len(shift))))


def _rescaled(repair: Repair, offset: np.ndarray, unit: np.ndarray) -> Repair:
    """Return the repair for ``(x - offset) / unit``, given that for x."""
    groups = []
    for columns, test in repair:
        mean, scale = (test.model.mean - offset[columns]) / unit[columns], test.model.scale / unit[columns]
        groups.append(replace(test, model=replace(test.model, mean=mean, scale=scale)))
    return replace(repair, groups=tuple(groups))


def repaired_sample(seen: Survey, ordered: bool, spikes: bool) -> Sample:
    """Fit the model of time, and mend the sample with it."""
    repair = fit_repair(seen.sample, seen.cuts, seen.lively, ordered, spikes)
    mean, size = (
        np.concatenate([getattr(test.model, name) for test in repair.groups]) for name in ("mean", "scale")
    )
    size = np.where(size > 0, size, 1)
    repair, rows = _rescaled(repair, mean, size), seen.sample - mean
    rows /= size
    holes, found = np.zeros((2, len(mean)))
    pieces = np.split(rows, seen.cuts if ordered else [])
    for cells in parallel(lambda piece: repair(piece, slice(0, len(piece))), pieces):
        holes += 0 if (blank := union(*cells)) is None else blank.sum(axis=0)
        found += 0 if cells.spikes is None else cells.spikes.sum(axis=0)
    observed = np.maximum(1 - holes / len(rows), 1 / len(rows))
    pieces, mean, size = np.split(rows, seen.cuts), mean * seen.unit, size * seen.unit
    sample = Sample(rows, pieces, mean, size, repair, observed, found / len(rows))
    return sample.about(mean + np.ones(len(rows)) @ rows / len(rows) * size)


def _engine(sample: Sample, names: tuple[str, ...], bounds: Bounds, unit: np.ndarray) -> Engine:
    """Return an engine with no filter yet, whose unit is this multiple of the sample's."""
    repair = _rescaled(sample.repair, np.zeros(len(unit)), unit)
    return Engine(names, sample.mean, sample.size * unit, repair, bounds)


def _enveloped(engine: Engine, sample: Sample, colour: np.ndarray) -> Engine:
    envelope = Envelope.of(sample.rows, engine.unit / sample.size, engine.noise / sample.size, colour)
    return replace(engine, envelope=envelope)


def _by_patches(
    sample: Sample,
    names: tuple[str, ...],
    bounds: Bounds,
    places: np.ndarray,
    shape: tuple[int, int],
    colour: np.ndarray,
) -> Engine:
    sizes = sample.size / np.median(sample.size)
    patches = fit_patches([piece * sizes for piece in sample.pieces], places, colour, shape)
    usual = np.median(patches.noise)
    patches = replace(patches, noise=patches.noise / usual)
    # The noise in each channel's mean would stay in the result as a stripe.
    errors = patches.noise * usual * np.median(sample.size) / len(sample.rows) ** 0.5
    sample = sample.about(pooled(sample.mean, errors, patches.span))
    # What is no spike in one channel of a dense array is none in its neighbours.
    tests = tuple(replace(test, limits=nearby(test.limits, patches.span)) for test in sample.repair.groups)
    sample = sample._replace(repair=replace(sample.repair, groups=tests))
    engine = replace(_engine(sample, names, bounds, usual / sizes), patches=patches)
    return _enveloped(engine, sample, colour)


def in_time(
    sample: Sample, names: tuple[str, ...], bounds: Bounds, places: np.ndarray, most: int | None
) -> Engine | None:
    """Return the engine for rows in order, or None if they are too few or too broken up to find a signal in.

    ``places`` are the channels' columns in the data, and ``most`` bounds the components.
    """
    width, fitted = len(names), None
    # The band filter's cost grows with the cube of the channels, so a wide array is judged on a part.
    count = width if width <= MOST_TOGETHER else MOST_TOGETHER // 2
    group = densest(sample.pieces, sample.size, count) if most is None else None
    if group is not None:
        pieces, sizes = (
            [piece[:, group] for piece in sample.pieces],
            sample.size[group] / np.median(sample.size),
        )
        shape, colour = SHAPES[0], np.ones(2)
        if (fitted := fit_bands(pieces, sample.observed[group], None)) is not None:
            colour = fitted[1].colour
            best = best_shape(
                [piece * sizes for piece in pieces], places[group], fitted[0] * sizes, fitted[1]
            )
            shape = best or shape
        if fitted is None or best or width > MOST_UNORDERED:
            return _by_patches(sample, names, bounds, places, shape, colour)
    refuse_unordered(width)
    if fitted is None or count < width:
        fitted = fit_bands(sample.pieces, sample.observed, most)
    if fitted is None:
        return None
    noise, bands = fitted
    white = [(piece / noise) for piece in trial_pieces(sample.pieces, 8 * bands.length)]
    wavelets = fit_wavelets(white, bands) if most is None else None
    engine = replace(_engine(sample, names, bounds, noise), bands=bands, wavelets=wavelets)
    return _enveloped(engine, sample, bands.colour)


def refuse_sparse(seen: Survey) -> None:
    """Raise if the channels are too many to be anything but a dense array, and are not one."""
    if (width := len(seen.active)) > MOST_UNORDERED:
        tame = np.nan_to_num(seen.sample - np.nanmean(seen.sample.clip(-ALIKE, ALIKE), axis=0)).clip(
            -ALIKE, ALIKE
        )
        if densest(np.split(tame, seen.cuts), np.ones(width), MOST_TOGETHER // 2) is None:
            refuse_unordered(width)


def refuse_unordered(width: int) -> None:
    """Raise if there are too many channels for any filter but that by patches."""
    if width > MOST_UNORDERED:
        raise InputError(
            f"The data has {width:,} channels. A denoiser takes at most {MOST_UNORDERED:,}, unless they "
            "are a dense array, in which each is like the next, and no method or n_components is given. "
            "Check time_axis (--time-axis), or denoise groups of channels with channels= (--channels)."
        )


def by_rows(sample: Sample, names: tuple[str, ...], bounds: Bounds, most: int | None) -> Engine:
    """Return the engine that weighs the components of each row. It has no filter if no signal shows."""
    rows = len(sample.rows)
    covariance = np.dot(sample.rows.T, sample.rows) / (rows - 1)
    variances = row_noise(sample.pieces, covariance) / sample.observed
    # Filled cells hold no noise; expectation-maximisation puts it back.
    covariance += np.diag(variances * (1 - sample.observed))
    engine = _engine(sample, names, bounds, np.sqrt(variances))
    if (kept := shrinking(covariance, np.sqrt(variances), rows, most)) is None:
        return engine
    (filters, loads), size = kept, sample.size[:, None]
    lost = np.eye(len(names)) - filters @ loads.T
    usual = np.sqrt(np.maximum(((covariance @ lost) * lost).sum(axis=0), 0))
    limits = np.concatenate([test.limits for test in sample.repair.groups])
    limits = np.where(np.isfinite(limits), limits, THRESHOLD) * usual * sample.size
    return replace(engine, rows=RowFilter(sample.mean, filters / size, loads * size, limits))


def kalman_filter(sample: Sample, engine: Engine) -> KalmanFilter:
    """Return the live counterpart of an engine that works in time."""
    steady = engine.bands or engine.patches
    assert steady is not None
    pieces = [piece * (sample.size / engine.unit) for piece in trial_pieces(sample.pieces, KALMAN_ROWS)]
    removed = None
    if np.ptp(steady.colour):
        removed = np.concatenate(
            [engine.removed(piece, slice(0, len(piece)), 0, len(piece)) for piece in pieces]
        )
    kalman = fit_kalman(pieces, engine.repair, engine.noise / engine.unit, steady.colour, removed)
    kalman.most[engine.unfiltered] = 0
    return kalman
