"""Turn a decomposition's components within the space they span.

Every rotation multiplies some loads by a matrix and their filters by its inverse, so their sum is
the same signal as before.
"""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from ..base.errors import InputError, counted
from ..base.spans import spread
from ..core import ica
from ..core.basis import signs
from ..core.labels import label
from ..core.rotation import WEAKEST, promax, shared_out, varimax
from ..recording.subsample import MEDIUM, subsample_rows
from . import signals
from .components import ComponentModel, Criterion, Turn

M = TypeVar("M", bound=ComponentModel)

METHODS: dict[str, Criterion] = {"varimax": "varimax", "promax": "promax", "ica": "ica"}
NAMES = {"varimax": "varimax", "promax": "promax", "ica": "ICA", "hand": "turned by hand"}
# Correlations under this are rounding error.
UNCORRELATED = 1e-9
# ICA is fitted on evenly spread pieces of the good rows: 20 k² rows, the usual advice, up to k = 59.
# Few components count as this many, as more rows would only slow their fit.
ICA_LEAST_WIDTH = 32
ICA_PIECE = 256
# A weak source, such as a foetus's beat, can hide under the suggested rank, so ICA looks this far for one.
ICA_REACH = 16
# Fewer components than this are no evidence of a noise floor, and ICA takes them too.
LEAST_FLOOR = 3


def rotate(
    model: M,
    method: str | None = None,
    *,
    angle: float | None = None,
    pair: tuple[int | str, int | str] = (0, 1),
    matrix: Any = None,
    seed: int = 0,
) -> M:
    """Return the model rotated. See :meth:`Decomposition.rotate`."""
    if sum(choice is not None for choice in (method, angle, matrix)) != 1:
        raise InputError(
            "Give one way to rotate: a method ('varimax', 'promax' or 'ica'; --rotate), angle= or matrix=."
        )
    if angle is not None:
        plane, turn = _plane(model, pair), _turn(angle)
        note = f"{label(plane[0])} turned {float(angle):g}° towards {label(plane[1])}."
        return _rotated(model, plane, turn, "hand", note)
    if matrix is not None:
        turn = _checked(matrix, model.n_components)
        note = f"{_span(len(turn))} multiplied by a given matrix."
        return _rotated(model, np.arange(len(turn)), turn, "hand", note)
    if not isinstance(method, str) or method.lower() not in METHODS:
        raise InputError(
            f"The rotation (--rotate) must be 'varimax', 'promax' or 'ica', not {method!r}. "
            "To turn by hand, pass angle= or matrix=."
        )
    return _by_method(model, METHODS[method.lower()], seed)


def _span(count: int, prefix: str = "PC") -> str:
    return label(0, prefix) if count == 1 else f"{label(0, prefix)} to {label(count - 1, prefix)}"


def _plane(model: ComponentModel, pair: Any) -> np.ndarray:
    plane = model.indices(pair)
    if len(plane) != 2:
        raise InputError(f"pair must name two different components, such as (0, 1), not {pair!r}.")
    return plane


def _turn(angle: Any) -> np.ndarray:
    if not isinstance(angle, Real) or not np.isfinite(float(angle)):
        raise InputError(f"angle must be a number of degrees, not {angle!r}.")
    radians = np.radians(float(angle))
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])


def _checked(matrix: Any, most: int) -> np.ndarray:
    try:
        turn = np.asarray(matrix)
    except ValueError:
        raise InputError("The rows of matrix differ in length. Pass a square array.") from None
    if turn.dtype.kind not in "fiub" or not np.isfinite(turn).all():
        raise InputError("matrix must hold real, finite numbers.")
    if turn.ndim != 2 or not 0 < turn.shape[0] == turn.shape[1] <= most:
        raise InputError(
            f"matrix must be square, with a row for each leading component to turn, but its shape is "
            f"{turn.shape} and the model has {counted(most, 'component')}."
        )
    turn = turn.astype(np.float64)
    sizes = np.abs(turn).max(axis=0)
    if not sizes.all() or np.linalg.cond(turn / sizes) > 1 / WEAKEST:
        raise InputError(
            "matrix is singular, or nearly so, and would lose a component. Make its columns independent."
        )
    return turn / sizes


def _by_method(model: M, method: Criterion, seed: int) -> M:
    count = min(model.suggested_rank, model.n_components) if model.complete else model.n_components
    sample, rank = None, model.ranks.independent
    if method == "ica":
        if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
            raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
        sample = sample_scores(model, min(max(count, ICA_REACH), model.n_components))
        rank = _with_weak_directions(model, sample)
        count = _with_weak_sources(model, count, rank, sample)
    name = NAMES[method]
    axes, sizes = principal_axes(model, count)
    used = _usable(sizes, rank)
    if used < 2:
        note = f"Not rotated by {name}, which takes two components"
        note += (
            " above the noise. To choose them, keep fewer than all (n_components, -k)."
            if model.complete
            else "."
        )
        return replace(model, load_notes=tuple(dict.fromkeys((*model.load_notes, note))))

    weighted = axes[:, :used] * sizes[:used]
    note = f"{_span(used, 'IC')} found by ICA" if method == "ica" else f"{_span(used)} rotated by {name}"
    note += "." if used == model.n_components else "; the other components are as they were."
    if sample is None:
        turn = (varimax if method == "varimax" else promax)(model.loads[:, :count] @ weighted)
    else:
        white = sample[:, :count] @ np.linalg.inv(axes)[:used].T / sizes[:used]
        turn, converged = ica.mixing(white, int(seed))
        if model.complete and used > model.suggested_rank:
            note += " ICA went past the suggested rank, where weak sources can hide."
        if not converged:
            note += " ICA did not converge: some sources may be Gaussian. Try fewer components."
    # A component's size is its load's length times its score's, and the scores were white before the turn.
    turned = weighted @ turn
    lengths = np.linalg.norm(model.loads[:, :count] @ turned, axis=0)
    lengths *= np.linalg.norm(np.linalg.inv(turn), axis=1)
    axes[:, :used] = turned[:, np.argsort(-lengths, kind="stable")]
    axes *= signs(model.loads[:, :count] @ axes)
    return _rotated(model, np.arange(count), axes, method, note, used)


def _with_weak_directions(model: ComponentModel, sample: np.ndarray) -> int:
    """Extend the rank to the last sampled direction that holds sources.

    Sources with nearly the same load leave a direction so weak that its variance is that of rounding error.
    """
    rank, present = model.ranks.independent, _usable(model.singular_values, sample.shape[1])
    if present <= rank:
        return rank
    real = ica.dependent(sample[:, rank:present], sample[:, :rank])
    return rank + 1 + int(np.flatnonzero(real).max(initial=-1))


def _with_weak_sources(model: ComponentModel, count: int, rank: int, sample: np.ndarray) -> int:
    """Extend a count to the last sampled component that is not Gaussian noise."""
    usable = _usable(model.singular_values[: sample.shape[1]], rank)
    if count >= usable:
        return count
    last = np.flatnonzero(ica.not_gaussian(sample[:, :usable])).max(initial=-1)
    count = max(count, int(last) + 1)
    if count < usable and ica.jointly_flat(sample[:, count:usable]):
        return usable
    # The leading components may be too well mixed to tell, so two of them are taken on trust.
    return usable if rank == usable < max(count, 2) + LEAST_FLOOR else count


def _usable(sizes: np.ndarray, rank: int) -> int:
    """Count the components that are not null directions of the data."""
    return min(int((sizes > WEAKEST * sizes.max(initial=0)).sum()), rank)


def principal_axes(model: ComponentModel, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that takes the leading loads to their principal axes, and the scores' relative norms.

    Starting there makes a method's result independent of any earlier rotation.
    """
    if count < 2:
        return np.eye(count), np.ones(count)
    root = np.diag(model.singular_values[:count] / model.singular_values.max())
    if model.correlation is not None:
        values, vectors = np.linalg.eigh(model.correlation[:count, :count])
        root = root @ (vectors * np.sqrt(np.maximum(values, 0)))
    frame, triangle = np.linalg.qr(model.loads[:, :count])
    axes, sizes, _ = np.linalg.svd(triangle @ root)
    return np.linalg.solve(triangle, axes * signs(frame @ axes)), sizes


def sample_scores(model: ComponentModel, count: int) -> np.ndarray:
    """Return the leading scores of a bounded, fixed subsample of the good rows, at about unit size."""
    if model._fitted is None:
        raise InputError(
            "ICA needs the samples, which a model that was loaded or built from blocks does not hold. "
            "Decompose the data again and rotate that, or use 'varimax' or 'promax'."
        )
    data = model.fitted_data()
    parts = data if isinstance(data, list) else [data]
    rows = max(subsample_rows(max(count, ICA_LEAST_WIDTH), MEDIUM) // len(parts), 2)
    size = model.singular_values.max(initial=0) / model.n_samples**0.5
    pieces = []
    for part in parts:
        recording, _ = model.layout.match(part, allow_absent=True)
        scores = signals.scores(model, recording)
        for _, block in scores.blocks(spread(recording.good_spans, rows, ICA_PIECE), "Sampling"):
            pieces.append(block[:, :count].astype(np.float64) / size)
    sample = np.concatenate(pieces)
    return sample[np.isfinite(sample).all(axis=1)]


def mixed(model: M, block: np.ndarray, turn: np.ndarray) -> M:
    """Multiply these loads by a matrix, bring them to unit length, and work out all that follows."""
    loads, filters = model.loads.copy(), model.filters.copy()
    turn = turn / np.linalg.norm(loads[:, block] @ turn, axis=0)
    back = np.linalg.inv(turn).T
    loads[:, block], filters[:, block] = loads[:, block] @ turn, filters[:, block] @ back

    size = model.singular_values.max()
    norms = model.singular_values / size
    products = np.diag(norms**2) if model.correlation is None else model.correlation * np.outer(norms, norms)
    products[:, block] = products[:, block] @ back
    products[block] = back.T @ products[block]
    norms[block] = np.sqrt(np.maximum(products.diagonal()[block], 0))
    values = model.singular_values.copy()
    values[block] = norms[block] * size

    linked = np.zeros(len(norms), bool)
    if model.correlation is not None:
        linked = (np.abs(model.correlation) > UNCORRELATED).sum(axis=0) > 1
    linked[block] = True
    shares = model.explained_ratio.copy()
    shares[linked] = shared_out(shares[linked].sum(), norms[linked] ** 2)
    return replace(
        model,
        basis=replace(model.basis, loads=loads, filters=filters),
        singular_values=values,
        explained_ratio=shares,
        correlation=correlation(products),
        power_ratio=None,
    )


def correlation(products: np.ndarray) -> np.ndarray | None:
    """Return the correlations behind the scores' cross-products, or None if they are uncorrelated."""
    norms = np.sqrt(np.maximum(products.diagonal(), 0))
    norms[norms == 0] = np.inf
    result = np.clip((products + products.T) / 2 / norms / norms[:, None], -1, 1)
    np.fill_diagonal(result, 0)
    if np.abs(result).max() < UNCORRELATED:
        return None
    np.fill_diagonal(result, 1)
    return result


def _rotated(before: M, block: np.ndarray, matrix: np.ndarray, how: Criterion, note: str, used: int = 0) -> M:
    model = mixed(before, block, matrix)
    # A model without its data can have no intervals, and need not remember how it came about.
    turns = () if before._fitted is None else (*before._turns, Turn(before, block, matrix, used))
    if model.correlation is not None:
        largest = np.abs(np.triu(model.correlation, 1)).max()
        note += f" The scores correlate by up to {largest:.2f}." if largest >= 0.005 else ""
    method = f"{model.method.partition(' (')[0]} ({NAMES[how]})"
    return replace(
        model, method=method, criterion=how, load_notes=(f"Rotation: {note}",), bounds=None, _turns=turns
    )
