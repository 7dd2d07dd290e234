"""``decompose``: the main job."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..core.solver import RESOLVED_SINGLE
from ..io.containers import is_many
from ..io.files import at_rate
from ..io.matching import Channels
from ..recording import Recording
from ..recording.census import fit_columns
from .iterate import Large, NeedsGram, worth_iterating
from .measure import GapsFound, check_size, measure
from .result import Decomposition
from .solve import Request, solve
from .sparse import check_sparsity, sparsify


def decompose(
    x: Any,
    n_components: int | str | None = None,
    *,
    variance: float | None = None,
    center: bool = True,
    scale: str | None = "auto",
    sfreq: float | None = None,
    time_axis: int | None = None,
    sparsity: float | None = None,
    robust: bool = False,
) -> Decomposition:
    """Split a recording into principal components, exactly.

    Parameters
    ----------
    x : array, DataFrame, MNE object, Recording, path or Dask array, or a list of them
        Time × channel. Non-signal channels, bad channels and bad spans stay out of the fit. A list
        gives one joint decomposition, with each recording centred on its own mean.
    n_components : int, "auto" or None
        How many components to keep: that many, ``suggested_rank``, or all.
    variance : float, optional
        Keep the fewest components that explain this share of the variance.
    center : bool
        Whether to take off each channel's mean.
    scale : "auto", "std" or None
        "auto" balances kinds of channel with different known units, and otherwise does nothing.
        "std" divides each channel by its standard deviation.
    sfreq : float, optional
        Samples per second, for data that does not say. It gives plots and written files their time.
    time_axis : 0 or 1, optional
        Which axis of a bare array is time. Needed if it has more columns than rows.
    sparsity : float, optional
        Make the loads sparse: the share of their entries, between 0 and 1, that are exactly zero.
    robust : bool
        Keep sparse gross errors from bending the loads. The cells are in ``flagged``.

    Returns
    -------
    Decomposition

    References
    ----------
    Jolliffe (2002). Principal Component Analysis, 2nd edition. Springer.

    Shen and Huang (2008). Sparse principal component analysis via regularized low rank matrix
    approximation. Journal of Multivariate Analysis 99.

    Dempster, Laird and Rubin (1977). Maximum likelihood from incomplete data via the EM algorithm. Journal
    of the Royal Statistical Society B 39.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> x = np.outer(np.sin(np.arange(100)), [3, 4])
    >>> sigpca.decompose(x, 1).loads.round(3).tolist()
    [[0.6], [0.8]]
    """
    request = Request(n_components, variance, center, scale)
    if sparsity is not None:
        check_sparsity(sparsity)
    if is_many(x):
        from .joint import decompose_jointly

        if robust:
            raise InputError("robust=True (--robust) takes one recording at a time.")
        model = decompose_jointly(x, request, sfreq, time_axis)
    else:
        model = _decompose_one(at_rate(x, sfreq, time_axis), request, robust)
    return model if sparsity is None else sparsify(model, sparsity)


def _decompose_one(recording: Recording, request: Request, robust: bool) -> Decomposition:
    if robust:
        from .robust import decompose_robustly

        return decompose_robustly(recording, request)
    try:
        return recording.source.quickly(fit_complete, recording, request)
    except GapsFound:
        from .gaps import decompose_with_gaps

        return decompose_with_gaps(recording, request)


def fit_complete(recording: Recording, request: Request) -> Decomposition:
    """Decompose a recording that has no gaps in its good rows."""
    columns = fit_columns(recording)
    channels = Channels.of(recording, columns)
    # float32 products are enough for a few strong components; the result says whether they were.
    model, precision = _fit(recording, columns, channels, request, single=request.fixed)
    if precision > 1e-12 and model.singular_values[-1] < RESOLVED_SINGLE * model.singular_values[0]:
        model, _ = _fit(recording, columns, channels, request, single=False)
    return model


def _fit(
    recording: Recording, columns: np.ndarray, channels: Channels, request: Request, single: bool
) -> tuple[Decomposition, float]:
    """Return the model, and the precision of the products behind it."""
    if request.fixed and worth_iterating(recording, len(columns), int(request.n_components or 0)):
        check_size(recording.n_good, len(columns))
        with suppress(NeedsGram):
            large = Large(recording, columns, request.center, single)
            return solve(large, channels, request, recording.unused), large.precision
    data = measure(recording, columns, request.center, single)
    return solve(data, channels, request, recording.unused), data.precision
