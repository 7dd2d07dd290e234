"""The block jackknife: how much an estimate moves when each stretch of time in turn is left out.

Long blocks keep whatever dependence there is between nearby rows (Künsch, Annals of Statistics 17, 1989).
"""

from collections.abc import Sequence

import numpy as np

from .moments import Moments
from .whiten import ROUNDING

# Fewer, longer blocks allow a longer memory, but widen the intervals: by 12% with this many.
BLOCKS = 12


def leave_each_out(blocks: Sequence[Moments], center: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariance without each block, block × channel × channel, and the blocks' mean offsets.

    The offsets are weighted so that their cross-products are the part of the covariance between blocks.
    """
    counts = np.array([block.count for block in blocks], dtype=float)
    first, total = blocks[0], counts.sum()
    means = np.array([(block.shift - first.shift) + block.offset for block in blocks])
    offsets = means - counts @ means / total
    about = offsets if center else means + first.shift
    products = about[:, :, None] * (about * counts[:, None])[:, None]
    for own, block in zip(products, blocks, strict=True):
        own += block.cross
    # The others are added up. Taking one block from the sum would lose them beside a huge one.
    weights = (1 - np.eye(len(blocks))) / (total - counts)[:, None]
    covariances = (weights @ products.reshape(len(blocks), -1)).reshape(products.shape)
    if center:
        moved = weights * counts @ offsets
        covariances -= np.multiply(moved[:, :, None], moved[:, None], out=products)
    return covariances, offsets * np.sqrt(counts / total)[:, None]


def with_refilling(covariances: np.ndarray, lost: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Return the covariances as they would be if each had filled its own gaps, to first order.

    ``lost`` is the part of the covariance that was not observed, and ``missing`` each channel's share of
    gaps. Filled cells follow the whole fit, so a change shows only by the observed share of the information
    (Dempster, Laird and Rubin, 1977). That share is worked out as if channels went missing independently.
    """
    whole = covariances.mean(axis=0)
    precision, inverse = np.linalg.pinv([whole, whole - lost], ROUNDING, hermitian=True)
    changes, gain = covariances - whole, np.eye(len(whole)) + lost @ inverse
    # The gain acts on both sides, as if a cell's two factors were missing independently. For a channel's
    # own variance they are the same cell, which Woodbury's identity corrects.
    weights = np.sqrt(missing * (1 - missing)) / precision.diagonal()
    coupling = np.eye(len(whole)) + inverse**2 * np.outer(weights, weights)
    own = ((inverse @ changes) * inverse).sum(axis=2) * weights
    channels = np.arange(len(whole))
    changes[:, channels, channels] -= np.linalg.solve(coupling, own.T).T * weights
    return whole + gain @ changes @ gain.T


def standard_error(replicates: np.ndarray) -> np.ndarray:
    """Return the jackknife's standard error from estimates along the first axis."""
    return replicates.std(axis=0) * (len(replicates) - 1) ** 0.5


def reach(confidence: float) -> float:
    """Return the standard errors that an interval spans on each side, from Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(BLOCKS - 1, (1 + confidence) / 2))


def tied_angle(confidence: float, freedom: float = BLOCKS - 1) -> float:
    """Return the standard error of the angle between two loads above which their variances may be equal.

    That error is the error of their covariance over the gap between their variances (North and others,
    Monthly Weather Review 110, 1982). Where the variances are equal, an eighth of its inverse square has
    the F distribution with 2 and ``freedom`` degrees of freedom.
    """
    critical = freedom / 2 * np.expm1(-2 / freedom * np.log1p(-confidence))
    return float((8 * critical) ** -0.5)
