"""Repeat a model's rotations on its jackknife replicates, so that their components line up with its own."""

from collections.abc import Callable

import numpy as np

from ..core import ica
from ..core.rotation import promax, varimax
from .components import ComponentModel, Turn
from .rotation import mixed, principal_axes, sample_scores


def repeat_turns(model: ComponentModel, replicas: list[ComponentModel]) -> list[ComponentModel]:
    """Rotate replicates of the unrotated model, each without one block of time, as the model was."""
    results = [turn.before for turn in model._turns[1:]] + [model]
    for turn, result in zip(model._turns, results, strict=True):
        if result.criterion == "hand":
            matrices = [turn.matrix] * len(replicas)
        elif result.criterion == "ica":
            matrices = _by_ica(turn, result, replicas)
        else:
            matrices = [_by_loads(turn, result, replica) for replica in replicas]
        replicas = [
            mixed(replica, turn.block, matrix) for replica, matrix in zip(replicas, matrices, strict=True)
        ]
    return replicas


def _by_loads(turn: Turn, result: ComponentModel, replica: ComponentModel) -> np.ndarray:
    """Run varimax or promax from the model's own answer, which keeps it to the same maximum."""
    count, used = len(turn.block), turn.used
    axes, sizes = principal_axes(replica, count)
    weighted = axes[:, :used] * sizes[:used]
    factors = replica.loads[:, :count] @ weighted
    wanted = result.loads[:, :used] * (result.singular_values[:used] / result.singular_values.max())
    left, _, right = np.linalg.svd(factors.T @ wanted)
    start = left @ right
    method: Callable[..., np.ndarray] = varimax if result.criterion == "varimax" else promax
    axes[:, :used] = weighted @ start @ method(factors @ start, near=True)
    return _lined_up(axes, replica, result, used)


def _by_ica(turn: Turn, result: ComponentModel, replicas: list[ComponentModel]) -> list[np.ndarray]:
    """Part the model's sources again without each block, as no covariance determines them."""
    count, used = len(turn.block), turn.used
    sources = sample_scores(result, used)
    sizes = sources.std(axis=0)
    blocks = np.array_split(sources / sizes, len(replicas))
    matrices = []
    for index, replica in enumerate(replicas):
        mixing = ica.mixing(np.concatenate(blocks[:index] + blocks[index + 1 :]), None)[0]
        axes = principal_axes(replica, count)[0]
        axes[:, :used] = replica.filters[:, :count].T @ (result.loads[:, :used] * sizes) @ mixing
        matrices.append(_lined_up(axes, replica, result, used))
    return matrices


def _lined_up(axes: np.ndarray, replica: ComponentModel, result: ComponentModel, used: int) -> np.ndarray:
    """Order and sign the first columns so that the replicate's loads are most like the result's."""
    from scipy.optimize import linear_sum_assignment

    loads = replica.loads[:, : len(axes)] @ axes[:, :used]
    likeness = result.loads[:, :used].T @ (loads / np.linalg.norm(loads, axis=0))
    rows, order = linear_sum_assignment(np.abs(likeness), maximize=True)
    axes[:, :used] = axes[:, order] * np.copysign(1, likeness[rows, order])
    return axes
