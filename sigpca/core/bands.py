"""A filter that keeps a few components in each band of frequencies, each at its own gain."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .frames import analyse, mirrored, synthesise
from .guard import LEAST_BRIEF, haar_spreads, spare

# Smooths the means of half-frames into a baseline. It passes nothing at the frequencies where they alias.
BASELINE_WEIGHTS = np.array([1, 4, 6, 4, 1]) / 16
# The half-frames needed on each side: two for those weights, one to interpolate and one for the overlap.
SIDE_HOPS = 4


@dataclass(frozen=True, eq=False)
class BandFilter:
    """Divide by the noise, project on ``subspace``, and shrink the components of each band there."""

    #: The noise's amplitude is ``noise[channel] * colour[frequency]``.
    noise: np.ndarray
    colour: np.ndarray
    #: Channel × k, orthonormal: every direction that holds signal in some band.
    subspace: np.ndarray
    #: Per direction, from 0 to 1: the share of it that is signal and not an accident of the fitted noise.
    trust: np.ndarray
    #: The bins at which the bands start and stop.
    edges: np.ndarray
    #: Band × k × component, complex where the signal reaches the sensors at different times.
    loads: np.ndarray
    #: Band × component, strongest first: the power over the noise's, and the gain at that power.
    powers: np.ndarray
    gains: np.ndarray
    #: Per component, from 0 to 1: how far its gain follows its power from frame to frame.
    burstiness: np.ndarray

    @property
    def length(self) -> int:
        """The rows in a frame."""
        return 2 * (len(self.colour) - 1)

    @property
    def margin(self) -> int:
        """The rows that ``removed`` needs on each side."""
        return 2 * self.length + SIDE_HOPS * self.length // 2

    @cached_property
    def _spreads(self) -> np.ndarray:
        return haar_spreads(self.colour, 2 * self.length)

    def bands(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the bins, loads, powers and gains of each band that keeps anything."""
        for band, count in enumerate(np.count_nonzero(self.gains, axis=1)):
            if count:
                bins = slice(self.edges[band], self.edges[band + 1])
                yield bins, self.loads[band, :, :count], self.powers[band, :count], self.gains[band, :count]

    def scores(self, spectra: np.ndarray) -> list[np.ndarray]:
        """Return each band's scores, bin × frame × component, from spectra divided by the colour."""
        return [_product(spectra[bins], loads) for bins, loads, _, _ in self.bands()]

    @cached_property
    def evidence(self) -> np.ndarray:
        """Per component, the number of bins' worth of signal that one frame holds."""
        return np.diff(self.edges) @ self.gains**2

    def activity(self, scores: list[np.ndarray]) -> np.ndarray:
        """Estimate each component's signal power in each frame, as a multiple of its mean."""
        total = np.zeros((scores[0].shape[1], len(self.evidence)))
        for score, (_, _, powers, gains) in zip(scores, self.bands(), strict=True):
            power = (score.real**2 + score.imag**2).sum(axis=0)
            total[:, : len(gains)] += gains * (power / powers - len(score) * (1 - gains))
        return total / self.evidence

    def _shrunk(self, spectra: np.ndarray) -> np.ndarray:
        colour = self.colour[:, None, None]
        scores = self.scores(spectra / colour)
        bursty = self.burstiness.any()
        if bursty:
            activity = 1 + self.burstiness * (np.maximum(self.activity(scores), 0) - 1)
        out = np.zeros_like(spectra)
        for score, (bins, loads, _, gains) in zip(scores, self.bands(), strict=True):
            if bursty:
                signal = gains * activity[:, : len(gains)]
                gains = signal / (signal + (1 - gains))
            out[bins] = _product(score * gains, loads.conj().T) * colour[bins]
        return out

    def _filtered(self, signal: np.ndarray) -> np.ndarray:
        """Filter the subspace's coordinates, less ``SIDE_HOPS`` half-frames at each end."""
        hop, width = self.length // 2, signal.shape[1]
        means = signal.reshape(-1, hop, width).mean(axis=1)
        knots = np.lib.stride_tricks.sliding_window_view(means, 5, axis=0) @ BASELINE_WEIGHTS
        # The window would smear a large offset over the bins, so the baseline goes round the transform.
        rest = signal[3 * hop : -3 * hop] - _interpolated(knots, hop)
        slowest = ((self.loads[0] * self.gains[0]) @ self.loads[0].conj().T).real
        out = synthesise(self._shrunk(analyse(rest, self.length)))
        out += _interpolated(knots[1:-1] @ slowest, hop)
        return out

    def removed(self, block: np.ndarray, core: slice, place: int, rows: int) -> np.ndarray:
        """Return the noise in ``block[core]``. The block starts at row ``place`` of ``rows`` unbroken rows.

        Frames and tiles are counted from the first of those rows, so where blocks are cut does not matter.
        """
        hop = self.length // 2
        tile = min(2 * self.length, 1 << rows.bit_length() - 1)
        grid = max(tile, hop)
        start = (core.start + place) // grid * grid - place
        end = -(-(core.stop + place) // grid) * grid - place
        stop = min(end, len(block))
        removed = block[start:stop] / self.noise
        if self.gains.size:
            side = SIDE_HOPS * hop
            inner = block @ (self.subspace / self.noise[:, None])
            lost = (
                inner[start:stop] - self._filtered(mirrored(inner, start - side, end + side))[: stop - start]
            )
            # A transient that the sensors share stands out more here than in any one of them.
            spare(lost, tile, self._spreads)
            removed -= (inner[start:stop] - lost) @ (self.subspace * self.trust).T
        spare(removed, tile, self._spreads, LEAST_BRIEF)
        removed = removed[core.start - start : core.stop - start]
        removed *= self.noise
        return removed


def _product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], -1)


def _interpolated(knots: np.ndarray, hop: int) -> np.ndarray:
    """Join values at the middles of half-frames by lines, over all half-frames but the first and last."""
    offsets = (np.arange(hop) + 0.5) / hop - 0.5
    weights = np.maximum(1 - np.abs(offsets[:, None] - np.arange(-1, 2)), 0)
    return (weights @ np.stack([knots[:-2], knots[1:-1], knots[2:]], axis=1)).reshape(-1, knots.shape[1])
