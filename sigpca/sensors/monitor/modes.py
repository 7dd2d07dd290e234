"""Operating modes: stretches of a baseline between which a wide band of values is left empty."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# A mode lasts at least this many rows at a time, on average. Quicker switching is the sensor's signal.
LEAST_STAY = 100
# The band between two modes holds under this share of the rows, which are the passages from one to the other,
# and spans this share of the sensor's range. A Gaussian's widest such band, tails aside, spans a twentieth.
PASSING = 0.01
LEAST_BAND = 0.25
MOST_MODES = 16
# Within a mode, a sensor's spread is taken as at least this share of its spread in the typical mode.
LEAST_SPREAD = 0.5


@dataclass(frozen=True, eq=False)
class Modes:
    """Mode × sensor: the mean and the standard deviation of standardised rows in each."""

    centres: np.ndarray
    spreads: np.ndarray

    @staticmethod
    def single(width: int) -> Modes:
        return Modes(np.zeros((1, width)), np.ones((1, width)))

    @staticmethod
    def of(z: np.ndarray) -> Modes:
        """Split complete rows, in order of time, for as long as a sensor parts them."""
        groups: list[np.ndarray] = []
        waiting = [z]
        while waiting:
            rows = waiting.pop(0)
            room = len(groups) + len(waiting) + 2 <= MOST_MODES and len(rows) >= 2 * LEAST_STAY
            above = _parted(np.hstack([rows, _slowest(rows)])) if room else None
            if above is None:
                groups.append(rows)
            else:
                waiting += [rows[~above], rows[above]]
        if len(groups) == 1:
            return Modes.single(z.shape[1])
        spreads = np.array([rows.std(axis=0) for rows in groups])
        typical = np.median(spreads, axis=0)
        # A sensor that only tells the modes apart, such as a switch, keeps its overall spread.
        least = np.where(typical > 1e-6, LEAST_SPREAD * typical, 1)
        return Modes(np.array([rows.mean(axis=0) for rows in groups]), np.maximum(spreads, least))

    def __len__(self) -> int:
        return len(self.centres)

    def relative(self, z: np.ndarray) -> np.ndarray:
        """Return each row in the terms of its likeliest mode.

        The likelihood is Student's, so that one sensor that is far out does not choose the mode.
        """
        if len(self) == 1:
            return z
        misfits = [
            np.nansum(2 * np.log1p(np.square((z - centre) / spread) / 3) + np.log(spread), axis=1)
            for centre, spread in zip(self.centres, self.spreads, strict=True)
        ]
        nearest = np.argmin(misfits, axis=0)
        return (z - self.centres[nearest]) / self.spreads[nearest]


def _slowest(rows: np.ndarray) -> np.ndarray:
    """Return the two mixtures of sensors that change most slowly (Wiskott and Sejnowski, 2002).

    Modes that overlap in every sensor may lie far apart there, as what the sensors share cancels.
    """
    from scipy.linalg import eigh

    centred, steps, width = rows - rows.mean(axis=0), np.diff(rows, axis=0), rows.shape[1]
    quick = steps.T @ steps + 1e-6 * len(rows) * np.eye(width)
    slow = centred @ eigh(centred.T @ centred, quick, subset_by_index=(max(width - 2, 0), width - 1))[1]
    return slow * len(rows) ** 0.5


def _parted(rows: np.ndarray) -> np.ndarray | None:
    """Return the rows above the widest empty band of any sensor, if there is one that parts two modes."""
    ordered = np.sort(np.ascontiguousarray(rows.T), axis=1)
    passing = int(PASSING * len(rows)) + 1
    inner = ordered[:, max(LEAST_STAY, passing) - 1 :][:, : len(rows) - 2 * max(LEAST_STAY, passing) + 2]
    if inner.shape[1] <= passing:
        return None
    bands = inner[:, passing:] - inner[:, :-passing]
    places, widest = bands.argmax(axis=1), bands.max(axis=1)
    shares = widest / np.maximum(ordered[:, -passing] - ordered[:, passing], 1e-6)
    for sensor in sorted(np.flatnonzero(shares > LEAST_BAND), key=lambda sensor: -shares[sensor]):
        above = rows[:, sensor] > inner[sensor, places[sensor]] + widest[sensor] / 2
        steps = np.diff(ordered[sensor])
        # Between neighbouring levels of a coarse sensor, nothing could have been read.
        coarse = widest[sensor] < 3 * steps[steps > 0].min()
        if not coarse and (np.count_nonzero(np.diff(above)) + 1) * LEAST_STAY <= len(rows):
            return above
    return None
