"""How many components stand above the noise."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Rank:
    """A suggested rank, with the spectrum and the noise floor that decided it."""

    count: int
    #: Every eigenvalue, in the units in which the decision was made, and the floor beside each.
    spectrum: np.ndarray
    floor: np.ndarray


def estimate_rank(gram: np.ndarray, shape: tuple[int, int], runs: list[np.ndarray], precision: float) -> Rank:
    """Suggest a rank for data of this shape (samples, channels that vary).

    ``gram`` is channel × channel, or time × time for wide data, and good to ``precision`` of its largest
    eigenvalue. ``runs`` are a few short stretches of consecutive rows, in the same units.
    """
    spectrum = np.maximum(np.linalg.eigvalsh(gram)[::-1], 0)
    ratio = min(shape) / max(shape)
    # Gavish and Donoho's hard threshold for an unknown noise level.
    factor = 0.56 * ratio**3 - 0.95 * ratio**2 + 1.82 * ratio + 1.43
    floor = max(factor**2 * np.median(spectrum), precision * len(gram) * spectrum[0])
    return Rank(int((spectrum > floor).sum()), spectrum, np.full(len(spectrum), floor))
