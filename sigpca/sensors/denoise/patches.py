"""Denoise a dense array, such as a fibre or a seismic line, in patches of neighbouring rows and channels.

A wave that crosses a patch fills few coefficients of its Fourier transform over time and channels (the f-k
domain), while noise fills all alike. Thresholding them gives a pilot estimate, and the pilot gives each
coefficient a Wiener gain. Overlapping patches are averaged with more weight on those that kept less noise.
These are the two stages of BM3D (Dabov, Foi, Katkovnik and Egiazarian, 2007), without its block matching.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from ...core.stft import analyse, mirrored, sine_window, synthesise
from .shrinkage import firm_gains


@dataclass(frozen=True, eq=False)
class PatchFilter:
    """Works on data over one common unit: a scale for each channel would break up the waves."""

    #: Each channel's place along the array, counted from 0. Those of dead channels are left empty.
    places: np.ndarray
    #: The noise's amplitude is ``noise[channel] * colour[frequency]``.
    noise: np.ndarray
    colour: np.ndarray
    #: The channels in a patch.
    span: int
    threshold: float

    @property
    def length(self) -> int:
        """The rows in a patch."""
        return 2 * (len(self.colour) - 1)

    @property
    def margin(self) -> int:
        """The rows that ``removed`` needs on each side."""
        return 3 * self.length // 2

    @cached_property
    def _grid(self) -> np.ndarray:
        """The noise at each place, with empty places added so that two patches cover every channel."""
        half = self.span // 2
        grid = np.zeros((self.places[-1] // half + 3) * half)
        grid[self.places + half] = self.noise
        return grid

    def _split(self, values: np.ndarray) -> np.ndarray:
        """Turn the last axis, of places, into windowed patches × places."""
        patches = np.lib.stride_tricks.sliding_window_view(values, self.span, axis=-1)
        return patches[..., :: self.span // 2, :] * sine_window(self.span).astype(values.real.dtype)

    def _joined(self, patches: np.ndarray) -> np.ndarray:
        """Add up overlapping patches along the last axes."""
        half, count = self.span // 2, patches.shape[-2]
        out = np.zeros((*patches.shape[:-2], count + 1, half), patches.dtype)
        out[..., :-1, :] = patches[..., :half]
        out[..., 1:, :] += patches[..., half:]
        return out.reshape(*patches.shape[:-2], -1)

    def _analyse(self, signal: np.ndarray) -> np.ndarray:
        """Return frequency × frame × patch × wavenumber."""
        return fft.fft(self._split(analyse(signal, self.length)), overwrite_x=True)

    def _variances(self, noise: np.ndarray) -> np.ndarray:
        """Return the variance of the coefficients, for this noise at each place."""
        variances = np.maximum((self._split(noise) ** 2).sum(axis=1), self.noise.min() ** 2)
        return self.colour[:, None, None, None].astype(noise.dtype) ** 2 * variances[:, None].astype(
            noise.dtype
        )

    def _synthesise(self, coefficients: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Undo ``_analyse`` but for half a patch's rows at each end, with weights by frame × patch."""
        window = sine_window(self.span).astype(weights.dtype)
        patches = fft.ifft(coefficients, overwrite_x=True)
        patches *= weights[..., None] * window
        signal = synthesise(self._joined(patches))
        total, rising = self._joined(weights[..., None] * window**2), sine_window(self.length) ** 2
        rising = rising[: self.length // 2, None].astype(weights.dtype)
        signal /= (total[:-1, None] * (1 - rising) + total[1:, None] * rising).reshape(signal.shape)
        return signal

    def _signal(self, noisy: np.ndarray, noise: np.ndarray, usual: float) -> np.ndarray:
        """Filter places with this noise, less a patch's rows at each end and its channels at each side."""
        hop, half = self.length // 2, self.span // 2
        coefficients = self._analyse(noisy)
        powers = coefficients.real**2 + coefficients.imag**2
        powers /= self._variances(noise)
        coefficients *= firm_gains(powers, self.threshold**2)
        pilot = self._synthesise(coefficients, np.ones(coefficients.shape[1:3], noisy.dtype))
        # Only one patch covers the outer places, and dividing by its window would blow them up.
        fade = sine_window(self.span) ** 2
        pilot[:, :half] *= fade[:half]
        pilot[:, -half:] *= fade[half:]
        # The pilot stands in for empty places, and in part for the noisiest channels.
        trust = (noise > 0) * (usual / np.maximum(noise, usual)) ** 2
        coefficients = self._analyse(pilot + trust * (noisy[hop:-hop] - pilot))
        guide = self._analyse(pilot)
        gains = guide.real**2 + guide.imag**2
        gains /= gains + self._variances(trust * noise)
        coefficients *= gains
        return self._synthesise(coefficients, 1 / (1 + np.einsum("bfpk,bfpk->fp", gains, gains)))

    def removed(self, block: np.ndarray, core: slice, place: int) -> np.ndarray:
        """Return the noise in ``block[core]``. The block starts at row ``place`` of an unbroken stretch."""
        hop, half, grid = self.length // 2, self.span // 2, self._grid.astype(block.dtype)
        first, last = (core.start + place) // hop * hop - place, -(-(core.stop + place) // hop) * hop - place
        noisy = np.zeros((last - first + 2 * self.length, len(grid)), block.dtype)
        noisy[:, self.places + half] = mirrored(block, first - self.length, last + self.length)
        signal, usual = np.empty((last - first, len(grid)), block.dtype), float(np.median(self.noise))
        # Each tile repeats a patch's worth of its neighbours on every side.
        rows, columns = 16 * self.length, 16 * self.span
        for top in range(0, len(signal), rows):
            for left in range(0, len(grid), columns):
                low = max(left - self.span, 0)
                near = slice(low, left + columns + self.span)
                tile = self._signal(noisy[top : top + rows + 2 * self.length, near], grid[near], usual)
                signal[top : top + rows, left : left + columns] = tile[:, left - low :][:, :columns]
        return block[core] - signal[core.start - first : core.stop - first, self.places + half]
