"""Intervals for variances and loads: the fit is repeated without each of twelve stretches of time.

The stretches' Moments take one pass over the data. docs/methods/decomposition.md has the reasoning.
"""

from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError, counted, listing
from ..base.threads import parallel, with_single_blas
from ..core import jackknife, solver
from ..core.basis import Basis
from ..core.jackknife import BLOCKS
from ..core.rotation import WEAKEST
from .bounds import Intervals
from .components import ComponentModel
from .measured import Measured
from .repeat import repeat_turns
from .scaling import channel_scales

# Twelve covariances of this many channels take 400 MB, and their working copies twice that.
MOST_CHANNELS = 2048
# Where the blocks' means hold more than this share of a score's variance, its memory outlasts a block.
DRIFT_SHARE = 0.5
# From this many channels an eigendecomposition takes long enough to be worth a thread.
THREADED_CHANNELS = 48


class _Axes(NamedTuple):
    """The principal components without each block, along the first axis."""

    loads: np.ndarray
    #: In units of the largest channel's variance.
    variances: np.ndarray
    totals: np.ndarray


def find_intervals(model: ComponentModel, confidence: float) -> Intervals:
    """Return the model's intervals. See :meth:`Decomposition.intervals`."""
    data = _checked(model, confidence)
    # The threads go to the blocks. Those of BLAS would only spin against them.
    return with_single_blas(_intervals, model, data, confidence)


def _intervals(model: ComponentModel, data: Measured, confidence: float) -> Intervals:
    principal = model._turns[0].before if model._turns else model
    live, count = np.flatnonzero(model.channel_norms), model.n_components
    covariances, between = _covariances(data, live, model.centred)
    # One more than was kept, to tell whether the last is distinct from it.
    axes = _refit(principal, data, covariances, live, min(count + 1, len(live)))
    loads, variances = axes.loads, axes.variances[:, :count]
    shares = variances / axes.totals[:, None]
    if model._turns:
        replicas = repeat_turns(model, _replicas(principal, axes))
        loads[..., :count] = [replica.loads for replica in replicas]
        variances = np.array([replica.singular_values for replica in replicas]) ** 2
        shares = np.array([replica.explained_ratio for replica in replicas])

    weak = model.singular_values <= WEAKEST * model.singular_values.max()
    tied = _tied(model, loads, confidence)
    tied[weak] = tied[:, np.flatnonzero(weak)] = False
    reach = jackknife.reach(confidence)
    variance_bounds = _bounds_of_variance(model.explained_variance, variances, reach)
    share_bounds = _bounds_of_share(model.explained_ratio, shares, reach)
    if not model._turns and tied.any():
        variance_bounds, share_bounds = _pooled(variance_bounds, tied), _pooled(share_bounds, tied)
    load_bounds = _bounds_of_loads(model, loads[..., :count], reach, tied, weak)
    notes = []
    if weak.any():
        variance_bounds[weak] = 0, WEAKEST**2 * model.explained_variance.max()
        share_bounds[weak] = 0, WEAKEST**2
        notes.append(f"Too weak beside the first to be measured: {listing(np.array(model.labels)[weak], 4)}.")
    return Intervals(
        confidence=float(confidence),
        labels=tuple(model.labels),
        channels=tuple(model.channels),
        explained_variance=variance_bounds,
        explained_ratio=share_bounds,
        loads=load_bounds,
        tied=tuple((first, second) for first, second in np.argwhere(np.triu(tied, 1)).tolist()),
        drifting=tuple(np.flatnonzero(_drifting(model, between, live) & ~weak).tolist()),
        notes=tuple(notes),
    )


def check_confidence(confidence: float) -> None:
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise InputError(
            f"confidence (--confidence) must be between 0 and 1, such as 0.95, not {confidence!r}."
        )


def _checked(model: ComponentModel, confidence: float) -> Measured:
    """Return what the model was solved from, or say why it can have no intervals."""
    check_confidence(confidence)
    if (model._turns[0].before if model._turns else model).criterion in ("contrast", "sparse"):
        raise InputError(
            "Intervals (--intervals) are for PCA and its rotations, not for a contrast or sparse loads. "
            "Fit each half of the recording, and compare the two."
        )
    if model._fitted is None:
        raise InputError(
            "Intervals need the samples, which a model that was loaded or built from blocks does not hold. "
            "Decompose the data again, and use with_intervals() (--intervals) to save them with the model."
        )
    if not model.n_components:
        raise InputError("The model has no components to give intervals for. Set n_components (-k).")
    width = len(model.layout)
    least = max(2 * BLOCKS, (width + 1) * BLOCKS // (BLOCKS - 1) + 1)
    if model.n_samples < least or model._measured is None:
        raise InputError(
            f"Intervals for {counted(width, 'channel')} need at least {least:,} samples, and the data has "
            f"{model.n_samples:,}. Use a longer recording, or fewer channels."
        )
    if width > MOST_CHANNELS:
        raise InputError(
            f"Intervals take at most {MOST_CHANNELS:,} channels, and the data has {width:,}. "
            "Choose some with channels= (--channels)."
        )
    model.fitted_data()
    return model._measured


def _covariances(data: Measured, live: np.ndarray, center: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``leave_each_out`` does, for the live channels divided by their standard deviations."""
    covariances, between = jackknife.leave_each_out(data.blocks(BLOCKS), center)
    spread = (data.norms / data.unit)[live] / data.count**0.5
    if len(live) < len(data.norms):
        covariances = covariances[:, live[:, None], live]
    covariances /= np.outer(spread, spread)
    if data.lost is not None:
        lost = data.lost[np.ix_(live, live)] / np.outer(spread, spread) / data.count
        covariances = jackknife.with_refilling(covariances, lost, data.gaps[live] / data.count)
    return covariances, between[:, live] / spread


def _refit(
    model: ComponentModel, data: Measured, covariances: np.ndarray, live: np.ndarray, count: int
) -> _Axes:
    """Scale each covariance as the fit did, and find its leading axes, signed as the model's."""
    weights = np.tile(model.channel_norms[live] / model.channel_norms.max(), (BLOCKS, 1))
    if model.scaled:
        variances = covariances.diagonal(axis1=1, axis2=2)
        spreads = np.zeros((BLOCKS, len(data.norms)))
        spreads[:, live] = np.sqrt(variances * (variances > WEAKEST**2))
        spreads *= data.norms / (data.count - 1) ** 0.5
        for row, spread in zip(weights, spreads, strict=True):
            scale = channel_scales(model._scale, spread, model.layout.given_units)[0]
            row *= np.where(spread > 0, model.scale / scale, 0)[live]
    covariances *= weights[:, :, None]
    covariances *= weights[:, None]

    def solved(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return solver.axes(gram, count, None)

    each = parallel if len(live) >= THREADED_CHANNELS else map
    found = list(each(solved, list(covariances)))
    loads = np.zeros((BLOCKS, len(model.layout), count))
    loads[:, live] = [axes for _, axes in found]
    reference = np.hstack([model.loads, loads[0, :, model.n_components :]])
    loads *= np.copysign(1, (loads * reference).sum(axis=1, keepdims=True))
    return _Axes(loads, np.array([values for values, _ in found]) ** 2, covariances.trace(axis1=1, axis2=2))


def _replicas(model: ComponentModel, axes: _Axes) -> list[ComponentModel]:
    kept = slice(model.n_components)
    return [
        replace(
            model,
            basis=Basis(model.mean, model.scale, loads[:, kept].copy(), loads[:, kept].copy()),
            singular_values=np.sqrt(variances[kept]),
            explained_ratio=variances[kept] / total,
        )
        for loads, variances, total in zip(*axes, strict=True)
    ]


def _tied(model: ComponentModel, loads: np.ndarray, confidence: float) -> np.ndarray:
    """Return k × (k or k + 1): which pairs of components mix too much from one replicate to the next."""
    filters = np.hstack([model.filters, loads[..., model.n_components :].mean(axis=0)])
    mixing = jackknife.standard_error(filters.T @ loads)
    # Both ways, as after an oblique rotation one way alone grows with the ratio of their sizes.
    tied = mixing * mixing.T > jackknife.tied_angle(confidence) ** 2
    np.fill_diagonal(tied, False)
    return tied[: model.n_components]


@np.errstate(all="ignore")
def _bounds_of_variance(estimate: np.ndarray, replicates: np.ndarray, reach: float) -> np.ndarray:
    """Set the bounds on the scale of logarithms, where a variance's error is nearly symmetric."""
    half = reach * jackknife.standard_error(replicates) / replicates.mean(axis=0)
    return estimate[:, None] * np.exp(np.outer(half, [-1, 1]))


@np.errstate(all="ignore")
def _bounds_of_share(estimate: np.ndarray, replicates: np.ndarray, reach: float) -> np.ndarray:
    """Set the bounds on the scale of log odds, which keeps them between 0 and 1."""
    rest = np.maximum(1 - estimate, WEAKEST**2)
    half = reach * jackknife.standard_error(replicates) / (estimate * rest)
    return 1 / (1 + (rest / estimate)[:, None] * np.exp(np.outer(half, [1, -1])))


def _pooled(bounds: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Stretch each interval over those of its partners: sorting pushes equal variances apart."""
    partners = tied[:, : len(bounds)] | np.eye(len(bounds), dtype=bool)
    low, high = np.where(partners, bounds[:, 0], np.inf), np.where(partners, bounds[:, 1], 0)
    return np.column_stack([low.min(axis=1), high.max(axis=1)])


def _bounds_of_loads(
    model: ComponentModel, replicates: np.ndarray, reach: float, tied: np.ndarray, weak: np.ndarray
) -> np.ndarray:
    count = model.n_components
    half = reach * jackknife.standard_error(replicates)
    low, high = model.loads - half, model.loads + half
    # A tied load could be any mixture of its partners, or anything at all if one of those was not kept.
    free = np.sqrt(model.loads**2 @ (tied[:, :count] | np.eye(count, dtype=bool)).T)
    free[:, weak | tied[:, count:].any(axis=1)] = (model.channel_norms > 0)[:, None]
    loose = weak | tied.any(axis=1)
    low[:, loose], high[:, loose] = np.minimum(low, -free)[:, loose], np.maximum(high, free)[:, loose]
    return np.clip(np.stack([low, high], axis=-1), -1, 1)


def _drifting(model: ComponentModel, between: np.ndarray, live: np.ndarray) -> np.ndarray:
    size = model.channel_norms.max()
    means = (between * (model.channel_norms[live] / size)) @ model.filters[live]
    return (means**2).sum(axis=0) > DRIFT_SHARE * (model.singular_values / size) ** 2
