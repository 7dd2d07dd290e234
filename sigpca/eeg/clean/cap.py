"""Evidence from a source's scalp map: that the eyes could make it, or that nothing inside a skull could.

Maps are channel × source.

References
----------
Perrin, Pernier, Bertrand and Echallier (1989). Spherical splines for scalp potential and current density
mapping. Electroencephalography and Clinical Neurophysiology 72(2).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legval

from ...io.positions import head_centre

# The eyes, seen from the centre of a head of radius 1: x to the right, y to the nose, z up.
EYES = np.array([[-0.36, 0.87, -0.33], [0.36, 0.87, -0.33]])
# Fp, AF7 and F7 lie within the first distance of an eye. Beyond the second its potential falls as a dipole's,
# with the square of the distance.
BESIDE_EYE, EYE_REACH = 0.7, 0.62
# An eye's map exceeds that fall by under this share of its norm. Real ones reach 0.1; frontal brain 0.3.
MOST_EXCESS = 0.15
# The eyes move together, so each side has at least this share of the other's peak.
BOTH_SIDES = 0.35
# Fewer channels cannot tell the eyes from the front of the brain at all times.
ENOUGH_CHANNELS = 16
# A map is one electrode's if that has this share of its power.
LONE_SHARE = 0.9
# The smoothing that MNE gives its splines.
SMOOTHING = 1e-5
# Positions are wrong if, for this share of the channels, the most alike one is not among the nearest few.
# Right positions give under 0.03.
MOST_MISPLACED, NEIGHBOURS = 0.2, 8


@dataclass(frozen=True, eq=False)
class Cap:
    """The electrodes: channel × 3 positions in metres in MNE's head frame, NaN where unknown."""

    positions: np.ndarray
    smoothing: float = SMOOTHING

    @cached_property
    def placed(self) -> np.ndarray:
        """Which channels have a position. None counts unless most have."""
        known = np.isfinite(self.positions).all(axis=1)
        return known & (2 * known.sum() > len(known))

    @cached_property
    def directions(self) -> np.ndarray:
        """The placed electrodes on a sphere of radius 1."""
        places = self.positions[self.placed]
        places = places - head_centre(places) if len(places) else places
        return places / np.linalg.norm(places, axis=1, keepdims=True)

    @cached_property
    def distances(self) -> np.ndarray:
        return np.linalg.norm(self.directions[:, None] - self.directions, axis=2)

    @cached_property
    def eye_distances(self) -> np.ndarray:
        return np.linalg.norm(self.directions[:, None] - EYES, axis=2).min(axis=1)

    @property
    def sees_eyes(self) -> bool:
        """Whether there are electrodes both beside the eyes and far from them."""
        return bool((self.eye_distances < BESIDE_EYE).any() and (self.eye_distances > 1.5 * BESIDE_EYE).any())

    def _beyond_far(self, load: np.ndarray) -> np.ndarray:
        """Return a map less its far electrodes' level, as the reference would spread an eye over the head."""
        placed = load[self.placed]
        return placed - np.median(placed[self.eye_distances >= np.median(self.eye_distances)])

    def peaks_in_front(self, load: np.ndarray) -> bool:
        """Tell whether a map is largest among the electrodes that are nearest to the eyes."""
        peak = np.abs(self._beyond_far(load)).argmax()
        return bool(self.eye_distances[peak] < self.eye_distances.min() + BESIDE_EYE / 2)

    def eye_label(self, load: np.ndarray) -> str | None:
        """Return "blink" or "eye movement" for a map that falls steeply from both eyes, and else None."""
        if not self.sees_eyes:
            return None
        distances, load = self.eye_distances, self._beyond_far(load)
        label = self._falling(load, distances)
        # On a full cap without F7 and F8, a glance still sets its nearest electrodes against each other.
        nearest = distances[np.abs(self.directions[:, 0]) > 0.3].min(initial=np.inf)
        if label is None and BESIDE_EYE < nearest < 1 and len(load) >= ENOUGH_CHANNELS:
            glance = self._falling(load, distances * 0.8 * BESIDE_EYE / nearest)
            return glance if glance == "eye movement" else None
        return label

    def _falling(self, load: np.ndarray, distances: np.ndarray) -> str | None:
        near = distances < BESIDE_EYE
        peak = load[near][np.abs(load[near]).argmax()]
        excess = np.maximum(np.abs(load) - abs(peak) * (EYE_REACH / distances) ** 2, 0)
        if not np.linalg.norm(excess) < MOST_EXCESS * np.linalg.norm(load):
            return None
        # Electrodes on the midline count for both sides.
        sides = [load[near & (sign * self.directions[:, 0] > -0.1)] / peak for sign in (-1, 1)]
        if min(np.abs(side).max(initial=0) for side in sides) < BOTH_SIDES:
            return None
        return "blink" if (load[near] / peak).min() > -BOTH_SIDES else "eye movement"

    @cached_property
    def _spline_errors(self) -> np.ndarray:
        """The matrix that takes a map to its errors when each electrode is interpolated from the others."""
        return leave_one_out(
            _kernel(self.directions, self.directions) + self.smoothing * np.eye(len(self.directions))
        )

    def roughness(self, loads: np.ndarray) -> np.ndarray:
        """Return for each map the share of its size that splines miss, one electrode at a time."""
        errors = self._spline_errors @ loads[self.placed]
        return np.linalg.norm(errors, axis=0) / np.linalg.norm(loads, axis=0)

    @property
    def spacing(self) -> float:
        """The distance between neighbours in radians, were the electrodes spread evenly over the scalp."""
        return 2.6 / len(self.positions) ** 0.5

    def fits(self, covariance: np.ndarray) -> bool:
        """Tell whether the channels that are most alike in the data lie near each other, as they should."""
        count = len(self.directions)
        if count < 6 * NEIGHBOURS:
            return True
        centred = covariance[np.ix_(self.placed, self.placed)]
        centred = centred - centred.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        sizes = np.sqrt(np.maximum(centred.diagonal(), np.finfo(float).tiny))
        partners = np.argmax(centred / sizes - np.diag(np.full(count, np.inf)), axis=1)
        nearer = (self.distances < self.distances[np.arange(count), partners][:, None]).sum(axis=1)
        return bool(np.mean(nearer > max(NEIGHBOURS, count / NEIGHBOURS)) < MOST_MISPLACED)


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    degrees = np.arange(1, 51)
    weights = (2 * degrees + 1) / (degrees * (degrees + 1.0)) ** 4 / (4 * np.pi)
    return legval(np.clip(first @ second.T, -1, 1), [0, *weights])


def spline_weights(known: np.ndarray, wanted: np.ndarray, smoothing: float = SMOOTHING) -> np.ndarray:
    """Return wanted × known: the weights of spherical splines between these positions, as MNE has them."""
    count = len(known)
    directions = Cap(np.vstack([known, wanted])).directions
    kernel = np.c_[_kernel(directions, directions[:count]), np.ones(len(directions))]
    system = np.vstack([kernel[:count] + smoothing * np.eye(count, count + 1), [*np.ones(count), 0]])
    return np.linalg.solve(system, kernel[count:].T)[:count].T


def leave_one_out(covariance: np.ndarray) -> np.ndarray:
    """Return the matrix that gives each channel's error when regressed on the others, for any reference."""
    precision = np.linalg.inv(covariance)
    sums = precision.sum(axis=0)
    precision -= np.outer(sums, sums) / sums.sum()
    return precision / precision.diagonal()[:, None]


def lone_share(loads: np.ndarray) -> np.ndarray:
    """Return for each map the share of its power on one electrode, for any reference."""
    squares = (loads - np.median(loads, axis=0)) ** 2
    return squares.max(axis=0) / np.maximum(squares.sum(axis=0), np.finfo(float).tiny)
