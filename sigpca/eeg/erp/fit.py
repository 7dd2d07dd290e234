"""``decompose_erp``: PCA with the latencies as variables and every waveform as an observation."""

from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np

from ...base.errors import InputError, counted
from ...core.basis import Basis
from ...core.moments import Moments
from ...core.rotation import WEAKEST, promax, shared_out, varimax
from .count import count_components
from .result import ERPDecomposition
from .study import Study

# The power that Dien's ERP PCA Toolkit uses.
PROMAX_POWER = 3
ROTATIONS = ("auto", "promax", "varimax", None)
# Promax counts no latency as quieter than this share of the largest, which would magnify rounding and tails.
QUIETEST = 1 / 3
# Promax is the field's standard, so the balanced solution must halve the waveforms' overlap to replace it.
CLEARLY_SIMPLER = 0.5
# Four seconds at 1 kHz. Time grows with the cube of this number, and is then about a minute.
MOST_LATENCIES = 4200


def decompose_erp(
    evokeds: Any, n_components: int | str | None = None, *, rotation: str | None = "auto"
) -> ERPDecomposition:
    """Split event-related potentials into overlapping waveforms, by temporal PCA.

    It follows the ERP PCA Toolkit: the covariance matrix, Kaiser normalisation, and promax with power 3.

    Parameters
    ----------
    evokeds : Evoked, Epochs, a file of either, or lists or dicts of them
        Nested as ``{subject: {condition: evoked}}``, as a list for each subject, or as MNE's
        ``{condition: [evoked, ...]}``. All must have the same latencies. Each good EEG channel of each
        Evoked, or of each single epoch, is one waveform.
    n_components : int, optional
        By default, the number that parallel analysis finds.
    rotation : "auto", "promax", "varimax" or None
        "auto" is promax, unless that leaves waveforms on top of each other which a start from more even
        variances parts. The result's ``rotation`` is then "balanced promax".

    Returns
    -------
    ERPDecomposition

    References
    ----------
    Dien (2010). The ERP PCA Toolkit: an open source program for advanced statistical analysis of
    event-related potential data. Journal of Neuroscience Methods 187(1).

    Hendrickson and White (1964). Promax: a quick method for rotation to oblique simple structure. British
    Journal of Statistical Psychology 17(1).

    Horn (1965). A rationale and test for the number of factors in factor analysis. Psychometrika 30(2).

    Examples
    --------
    >>> import mne, numpy as np, sigpca
    >>> p300 = np.exp(-(((np.arange(60) - 30) / 6) ** 2))
    >>> data = np.outer(np.linspace(0, 5e-6, 16), p300)
    >>> erp = sigpca.decompose_erp(mne.EvokedArray(data, mne.create_info(16, 100.0, "eeg")))
    >>> erp.peak_times.round(2).tolist()
    [0.3]
    """
    auto = n_components is None or (isinstance(n_components, str) and n_components == "auto")
    whole = isinstance(n_components, Integral) and not isinstance(n_components, bool)
    if not auto and not (whole and int(n_components or 0) > 0):
        raise InputError(f"n_components (-k) must be a whole number from 1, or None, not {n_components!r}.")
    if not isinstance(rotation, str | None) or rotation not in ROTATIONS:
        raise InputError(f"rotation must be 'auto', 'promax', 'varimax' or None, not {rotation!r}.")
    study = Study.of(evokeds)
    if not 2 <= len(study.times) <= MOST_LATENCIES:
        raise InputError(
            f"ERP PCA takes waveforms of 2 to {MOST_LATENCIES:,} samples, and these have "
            f"{len(study.times):,}. Shorten long ones with crop or decimate."
        )
    moments = _measure(study)
    size = moments.covariance.diagonal().max()
    covariance = moments.covariance / size
    variances, axes = np.linalg.eigh(covariance)
    most = min(int((variances > WEAKEST**2 * variances[-1]).sum()), moments.count - 1)
    variances, axes = variances[::-1][:most], axes[:, ::-1][:, :most] * (covariance.diagonal() > 0)[:, None]
    suggested = count_components(covariance, moments.mean / size**0.5, moments.count, axes)
    count = max(suggested, 1) if auto else int(n_components or 0)
    if count > most:
        raise InputError(
            f"{counted(count, 'component')} were asked for, but {counted(moments.count, 'waveform')} of "
            f"{counted(len(study.times), 'sample')} hold only {most:,}. Lower n_components (-k)."
        )

    spread = np.sqrt(variances[:count])
    factors = axes[:, :count] * spread
    turn, rotation = _rotation(factors, np.sqrt(covariance.diagonal()), rotation)
    filters = axes[:, :count] / spread @ np.linalg.inv(turn).T
    basis = Basis(moments.mean, np.ones(len(axes)), filters, factors @ turn).normalised()
    products = basis.filters.T @ covariance @ basis.filters
    shares = shared_out(variances[:count].sum() / covariance.trace(), products.diagonal())
    order = np.argsort(-shares, kind="stable")
    deviations = np.sqrt(products.diagonal())
    model = ERPDecomposition(
        basis=basis.select(order),
        times=study.times,
        explained_variance=products.diagonal()[order] * size,
        explained_ratio=shares[order],
        correlation=(products / np.outer(deviations, deviations))[np.ix_(order, order)],
        rotation=rotation,
        suggested_rank=suggested,
        n_waveforms=moments.count,
        channels=(*study.channels,),
        channel_kind=study.channel_kind,
        unit=study.unit,
        subjects=(),
        conditions=(),
        unused=study.unused,
    )
    labels, scores = study.labels(), model.scores_of(study)
    scores.flags.writeable = False
    subjects, conditions = (tuple(map(str, labels[name].unique())) for name in ("subject", "condition"))
    fitted = (labels, scores)
    return replace(model, subjects=subjects, conditions=conditions, _fitted=fitted, _info=study.electrodes())


def _rotation(factors: np.ndarray, sizes: np.ndarray, name: str | None) -> tuple[np.ndarray, str | None]:
    """Return the matrix that rotates the factors, and its name. ``sizes`` are the latencies' deviations."""
    if name in (None, "varimax"):
        return varimax(factors) if name else np.eye(factors.shape[1]), name
    # The Toolkit rotates the correlations between latencies and scores.
    standard = factors / np.maximum(sizes, QUIETEST * sizes.max())[:, None]
    turn = promax(standard, PROMAX_POWER)
    if name == "auto":
        # Varimax, the first step, assumes uncorrelated scores. Halfway to orthogonal loads, as in Harris and
        # Kaiser's oblique rotations, it allows for the correlation that overlapping scalp maps bring.
        weights = np.linalg.norm(factors, axis=0) ** -0.5
        balanced = weights[:, None] * promax(standard * weights, PROMAX_POWER)
        if _overlap(factors @ balanced) < CLEARLY_SIMPLER * _overlap(factors @ turn):
            return balanced, "balanced promax"
    return turn, "promax"


def _overlap(waveforms: np.ndarray) -> float:
    """Return the largest cosine between the squares of two waveforms."""
    squares = waveforms**2 / np.linalg.norm(waveforms**2, axis=0)
    return float(np.triu(squares.T @ squares, 1).max())


def _measure(study: Study) -> Moments:
    """Return the moments of the waveforms that have no gaps."""
    complete = (block[~np.isnan(block).any(axis=1)] for block in study.blocks())
    parts = (Moments.of(block) for block in complete if len(block))
    first = next(parts, None)
    moments = first and reduce(Moments.merge, parts, first)
    if moments is None or moments.count < 2 or not moments.cross.any():
        raise InputError(
            "ERP PCA needs at least two waveforms that differ and have no gaps (NaN). "
            "Pass more channels, conditions, subjects or epochs."
        )
    if not np.isfinite(moments.cross).all():
        raise InputError("The waveforms are too large to square. MNE objects hold volts: check the units.")
    return moments
