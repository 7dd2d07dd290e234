"""A filter that keeps a few components in each band of frequencies, each at its own gain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.stft import analyse, mirrored, synthesise
from .transients import Guard, haar_spreads

# Smooths the means of half-frames into a baseline. It passes nothing at the frequencies where they alias.
BASELINE_WEIGHTS = np.array([1, 4, 6, 4, 1]) / 16
# The half-frames needed on each side: two for those weights, one to interpolate and one for the overlap.
SIDE_HOPS = 4
# A block is filtered in pieces of about this many values (4 MB), which bounds the scratch memory.
PIECE_VALUES = 2**19


@dataclass(frozen=True, eq=False)
class BandFilter:
    """Project data in units of the noise on ``subspace``, and shrink the components of each band there."""

    #: The noise's amplitude in each frequency bin of a frame.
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
    guard: Guard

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

    @cached_property
    def _outward(self) -> np.ndarray:
        return np.ascontiguousarray((self.subspace * self.trust).T)

    @cached_property
    def bands(self) -> list[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
        """The bins, loads, powers and gains of each band that keeps anything."""
        counts = np.count_nonzero(self.gains, axis=1)
        return [
            (
                slice(*self.edges[i : i + 2]),
                self.loads[i, :, :k].copy(),
                self.powers[i, :k],
                self.gains[i, :k],
            )
            for i, k in enumerate(counts)
            if k
        ]

    @cached_property
    def _single(self) -> BandFilter:
        """This filter in single precision."""
        names = ("colour", "subspace", "trust", "powers", "gains", "burstiness")
        parts = {name: getattr(self, name).astype(np.float32) for name in names}
        return replace(self, loads=self.loads.astype(np.complex64), **parts)

    def scores(self, spectra: np.ndarray) -> list[np.ndarray]:
        """Return each band's scores, bin × frame × component, from spectra divided by the colour."""
        return [
            (spectra[bins].reshape(-1, len(loads)) @ loads).reshape(-1, spectra.shape[1], len(gains))
            for bins, loads, _, gains in self.bands
        ]

    @cached_property
    def evidence(self) -> np.ndarray:
        """Per component, the number of bins' worth of signal that one frame holds."""
        return np.diff(self.edges) @ self.gains**2

    def activity(self, scores: list[np.ndarray]) -> np.ndarray:
        """Estimate each component's signal power in each frame, as a multiple of its mean."""
        total = np.zeros((scores[0].shape[1], len(self.evidence)), self.gains.dtype)
        for score, (_, _, powers, gains) in zip(scores, self.bands, strict=True):
            parts = score.view(score.real.dtype)
            squares = np.einsum("bfk,bfk->fk", parts, parts)
            power = squares[:, ::2] + squares[:, 1::2]
            total[:, : len(gains)] += gains * (power / powers - len(score) * (1 - gains))
        return total / self.evidence.astype(total.dtype)

    def _shrunk(self, spectra: np.ndarray) -> np.ndarray:
        """Return the filtered spectra, in the same array."""
        coloured, bursty = np.ptp(self.colour), self.burstiness.any()
        if coloured:
            spectra /= self.colour[:, None, None]
        scores = self.scores(spectra)
        if bursty:
            activity = 1 + self.burstiness * (np.maximum(self.activity(scores), 0) - 1)
        spectra[np.repeat(self.gains[:, 0] == 0, np.diff(self.edges))] = 0
        for score, (bins, loads, _, gains) in zip(scores, self.bands, strict=True):
            if bursty:
                signal = gains * activity[:, : len(gains)]
                gains = signal / (signal + (1 - gains))
            score *= gains
            np.matmul(
                score.reshape(-1, len(loads.T)), loads.conj().T, out=spectra[bins].reshape(-1, len(loads))
            )
        if coloured:
            spectra *= self.colour[:, None, None]
        return spectra

    def _filtered(self, signal: np.ndarray) -> np.ndarray:
        """Filter the subspace's coordinates, less ``SIDE_HOPS`` half-frames at each end."""
        hop, width = self.length // 2, signal.shape[1]
        means = signal.reshape(-1, hop, width).mean(axis=1)
        knots = np.lib.stride_tricks.sliding_window_view(means, 5, axis=0) @ BASELINE_WEIGHTS.astype(
            means.dtype
        )
        # The window would smear a large offset over the bins, so the baseline goes round the transform.
        rest = signal[3 * hop : -3 * hop] - _interpolated(knots, hop)
        slowest = ((self.loads[0] * self.gains[0]) @ self.loads[0].conj().T).real
        out = synthesise(self._shrunk(analyse(rest, self.length)))
        out += _interpolated(knots[1:-1] @ slowest, hop)
        return out

    def _signal(self, block: np.ndarray, start: int, stop: int, tile: int) -> np.ndarray:
        """Return the signal in these rows, as coordinates in the subspace. ``start`` is on the grid."""
        hop = self.length // 2
        side, end = SIDE_HOPS * hop, start - (start - stop) // hop * hop
        inner = mirrored(block, start - side, end + side) @ self.subspace
        kept = inner[side:][: stop - start]
        lost = kept - self._filtered(inner)[: stop - start]
        # A transient that the sensors share stands out more here than in any one of them.
        self.guard.spare(lost, tile, self._spreads)
        return np.subtract(kept, lost, out=lost)

    def removed(self, block: np.ndarray, core: slice, place: int, rows: int) -> np.ndarray:
        """Return an array like the block that holds its noise, at least in the rows ``core``.

        The block starts at row ``place`` of ``rows`` unbroken rows. Frames and tiles are counted from the
        first of those, so where blocks are cut does not matter.
        """
        if block.dtype != self.gains.dtype == np.float64:
            return self._single.removed(block, core, place, rows)
        tile = min(2 * self.length, 1 << rows.bit_length() - 1)
        grid = max(tile, self.length // 2)
        first = (core.start + place) // grid * grid - place
        last = min(-(-(core.stop + place) // grid) * grid - place, len(block))
        # The subspace is narrower than the data, so it is taken in longer pieces, at fewer calls.
        inner, outer = (
            max(PIECE_VALUES // max(width, 1) // grid, 2) * grid for width in self.subspace.shape[::-1]
        )
        out = np.empty_like(block)
        for start in range(first, last, inner):
            stop = min(start + inner, last)
            signal = self._signal(block, start, stop, tile) if self.gains.size else None
            for low in range(start, stop, outer):
                high = min(low + outer, stop)
                removed = out[low:high]
                if signal is None:
                    removed[...] = block[low:high]
                else:
                    np.matmul(signal[low - start : high - start], self._outward, out=removed)
                    np.subtract(block[low:high], removed, out=removed)
                self.guard.spare(removed, tile, self._spreads, self.guard.brief)
        return out


def _interpolated(knots: np.ndarray, hop: int) -> np.ndarray:
    """Join values at the middles of half-frames by lines, over all half-frames but the first and last."""
    offsets = (np.arange(hop) + 0.5) / hop - 0.5
    weights = np.maximum(1 - np.abs(offsets[:, None] - np.arange(-1, 2)), 0).astype(knots.dtype)
    return (weights @ np.stack([knots[:-2], knots[1:-1], knots[2:]], axis=1)).reshape(-1, knots.shape[1])
