"""Cut a signal into half-overlapping frames and back: the short-time Fourier transform, with a sine window.

Spectra are frequency × frame × channel, scaled so that white noise of variance 1 has power 1 everywhere.
"""

from itertools import pairwise

import numpy as np
from scipy import fft


def sine_window(length: int) -> np.ndarray:
    """Return the window. Its squares sum to 1 where frames overlap by half."""
    return np.sin(np.pi * (np.arange(length) + 0.5) / length)


def analyse(signal: np.ndarray, length: int, window: np.ndarray | None = None) -> np.ndarray:
    """Return the spectra of every whole frame of ``length`` rows, starting at row 0.

    ``window`` has a weight for each row of a frame. ``synthesise`` undoes only the default, the sine.
    """
    hop = length // 2
    halves = signal[: len(signal) // hop * hop].reshape(-1, hop, signal.shape[1]).transpose(1, 0, 2)
    window = sine_window(length) if window is None else window
    window = (window / hop**0.5).astype(signal.dtype)[:, None, None]
    frames = np.empty((length, halves.shape[1] - 1, signal.shape[1]), signal.dtype)
    np.multiply(halves[:, :-1], window[:hop], out=frames[:hop])
    np.multiply(halves[:, 1:], window[hop:], out=frames[hop:])
    return fft.rfft(frames, axis=0)


def synthesise(spectra: np.ndarray) -> np.ndarray:
    """Undo ``analyse``, for the rows that two frames cover: all but half a frame at each end."""
    hop = len(spectra) - 1
    frames = fft.irfft(spectra, axis=0)
    frames *= (sine_window(2 * hop) * hop**0.5).astype(frames.dtype)[:, None, None]
    signal = np.empty((frames.shape[1] - 1, hop, frames.shape[2]), frames.dtype)
    np.add(frames[hop:, :-1], frames[:hop, 1:], out=signal.transpose(1, 0, 2))
    return signal.reshape(-1, frames.shape[2])


def band_covariances(spectra: np.ndarray, edges: np.ndarray, real: bool = False) -> np.ndarray:
    """Return the complex covariance of the channels between each two edges, or its real part."""
    frames, width = spectra.shape[1:]
    # Real and imaginary parts side by side: numpy halves the work of ``a.T @ a`` only if it is real.
    parts = spectra.view(spectra.real.dtype)
    out = np.empty((len(edges) - 1, width, width), float if real else complex)
    for covariance, (low, high) in zip(out, pairwise(edges), strict=True):
        band = parts[low:high].reshape(-1, 2 * width)
        products = band.T @ band
        covariance[...] = products[::2, ::2] + products[1::2, 1::2]
        if not real:
            covariance.imag = products[::2, 1::2] - products[1::2, ::2]
        covariance /= (high - low) * frames
    return out


def band_samples(widths: np.ndarray, frames: int) -> np.ndarray:
    """Return how many independent complex samples bands this wide hold. Real ones are twice as many."""
    # The squared correlations of a coefficient with its neighbours sum to 2, less at a band's two sides.
    return frames * widths / (2 - 0.8 / widths)


def mirrored(block: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return rows ``start`` to ``stop``, with the block mirrored where they lie beyond its ends."""
    inside = block[max(start, 0) : stop]
    if len(inside) == stop - start:
        return inside
    padded = np.pad(block, ((max(-start, 0), max(stop - len(block), 0)), (0, 0)), "symmetric")
    return padded[max(start, 0) :][: stop - start]
