"""Sparse PCA: trade a little of the fit for loads that are exactly zero on most channels."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np

from ..base.errors import InputError, counted
from ..core.basis import signs
from ..core.rotation import WEAKEST
from ..core.sparse import SparseProblem
from .result import Decomposition
from .rotation import correlation
from .sample import Fitted

# Loads that miss less than this share of the variance span all of the data.
SPANNED = 1e-10


def check_sparsity(sparsity: float) -> None:
    if isinstance(sparsity, bool) or not isinstance(sparsity, Real) or not 0 <= float(sparsity) < 1:
        raise InputError(
            "sparsity (--sparsity) is the share of the loads' entries to make zero: from 0 to just under 1, "
            f"such as 0.7, not {sparsity!r}."
        )


def sparsify(model: Decomposition, sparsity: float) -> Decomposition:
    """Return the sparse counterpart of a fresh PCA, with this share of zeros in the loads.

    The rows of flat channels are zero anyway, and do not count.
    """
    live = np.flatnonzero(model.channel_norms)
    count = int((model.singular_values > WEAKEST * model.singular_values.max(initial=0)).sum())
    cells = len(live) * count
    wanted = round(float(sparsity) * cells)
    zeros = min(wanted, cells - count)
    if not zeros:
        return model

    size = model.channel_norms.max()
    times = _gram_product(model, live)
    squares = (model.channel_norms[live] / size) ** 2
    values = model.singular_values[:count] / size
    found = SparseProblem(times, squares, model.loads[live, :count], values, cells - zeros).solve()
    found *= signs(found)
    # Sparse loads overlap. The nearest orthonormal ones split the same variance without counting any twice.
    left, _, right = np.linalg.svd(found, full_matrices=False)
    apart = left @ right
    shares = np.maximum((apart * times(apart)).sum(axis=0), 0) / squares.sum()
    order = np.argsort(-shares, kind="stable")
    found, shares = found[:, order], shares[order]

    # Least-squares filters make the reconstruction the nearest signal that these loads can give.
    inverse = np.linalg.pinv(found)
    loads, filters = np.zeros((2, len(model.layout), count))
    # Adding zero turns -0.0 into 0.0.
    loads[live], filters[live] = found + 0.0, inverse.T
    covariances = times(inverse.T)
    products = inverse @ covariances
    explained = ((2 * covariances - found @ products) * found).sum(axis=1)
    ratio = np.zeros(len(loads))
    ratio[live] = np.clip(explained / np.where(squares > 0, squares, 1), 0, 1)

    note = (
        f"Sparsity: {zeros / cells:.0%} of the loads' entries are zero"
        f"{', the most that leaves each component a channel' if zeros < wanted else ''}. "
        f"Plain PCA explains {model.explained_total:.1%}. "
        "The shares are adjusted for overlap between loads."
    )
    if count < model.n_components:
        note += f" The data has room for only {counted(count, 'component')}."
    return replace(
        model,
        basis=replace(model.basis, loads=loads, filters=filters),
        singular_values=np.sqrt(np.maximum(products.diagonal(), 0)) * size,
        explained_ratio=shares,
        complete=model.complete and bool(shares.sum() > 1 - SPANNED),
        method=f"Sparse {model.method}",
        correlation=correlation(products),
        channel_ratio=ratio,
        criterion="sparse",
        load_notes=(note,),
    )


def _gram_product(model: Decomposition, live: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return the product with the channels' Gram matrix, in units where the largest channel has norm 1."""
    evidence = model._evidence
    assert evidence is not None
    if evidence.gram is not None and (
        model.n_samples >= len(model.layout) or not isinstance(model._fitted, Fitted)
    ):
        return evidence.gram.__matmul__
    # Wide data's Gram matrix is time × time, and a few components of large data were found without one.
    assert evidence.sample is not None
    recording = evidence.sample.recording
    blocks = recording.source.read_spans(recording.good_spans)
    data = np.concatenate([block[:, evidence.columns] for block in blocks], dtype=np.float64)
    data -= model.mean[live]
    data /= evidence.divisor
    return lambda loads: data.T @ (data @ loads)
