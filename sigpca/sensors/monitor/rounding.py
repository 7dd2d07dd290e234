"""Allow for readings that were rounded to a few decimals, where the baseline has near-exact ties."""

import numpy as np

# Departures that a step of a tenth of the spread would raise by this factor are near-exact ties.
TIGHT = 2.0


def tight_sensors(filters: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Return the sensors whose departures rounding could turn into an alarm."""
    return np.flatnonzero(np.square(filters).sum(axis=0) * 0.1**2 / 12 > TIGHT * typical)


def decimal_steps(rows: np.ndarray, spread: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Return the coarsest power of ten that each value is a multiple of, over its sensor's spread; else 0."""
    steps = np.zeros(rows.shape)
    for share in shares:
        step = 10.0 ** np.ceil(np.log10(share * spread))
        multiples = rows / step
        # The tolerance is that of float32.
        whole = np.abs(multiples - np.rint(multiples)) <= np.minimum(1e-7 * np.abs(multiples), 0.05)
        np.copyto(steps, step / spread, where=whole)
    return steps
