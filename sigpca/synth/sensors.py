"""A row of sensors that hear a few sources, with the faults that real arrays have."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError, counted

# Each source fills this share of its centre frequency, and centres lie between these, in cycles per sample.
BANDWIDTH = 0.6
CENTRES = (0.005, 0.2)
# The weakest source's amplitude, as a share of the strongest's.
WEAKEST = 0.3
# A spike's typical size, in standard deviations of the signal.
SPIKE_SIZE = 20
# A dropout lasts this many samples, or a twentieth of a short recording.
DROPOUT_SAMPLES = 200
# Under this many cycles per recording, coloured noise rises no further.
SLOWEST_CYCLES = 5


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedSensors:
    """A simulated sensor array with its truth.

    Attributes
    ----------
    data : ndarray, time × channel
        What the sensors record: ``truth`` plus noise and spikes, with NaN in the dropouts.
    truth : ndarray, time × channel
    sources : ndarray, time × k
    noise_levels : ndarray, channel
        The standard deviation of each sensor's noise.
    spikes : ndarray of bool, time × channel
    """

    data: np.ndarray
    truth: np.ndarray
    sources: np.ndarray
    noise_levels: np.ndarray
    spikes: np.ndarray

    def snr(self, estimate: np.ndarray) -> float:
        """Return the truth's variance over an estimate's squared error, in dB. NaN cells are left out."""
        return float(10 * np.log10(self.truth.var(axis=0).mean() / np.nanmean((estimate - self.truth) ** 2)))

    def __repr__(self) -> str:
        samples, channels = self.data.shape
        sources = counted(self.sources.shape[1], "source")
        return f"<SimulatedSensors: {counted(samples, 'sample')} × {counted(channels, 'channel')}, {sources}>"


def _shaped(rng: np.random.Generator, samples: int, amplitudes: np.ndarray) -> np.ndarray:
    """Return the spectra of Gaussian signals of variance 1, given their amplitude by frequency."""
    spectra = np.fft.rfft(rng.standard_normal((samples, amplitudes.shape[1])), axis=0) * amplitudes
    return spectra / np.fft.irfft(spectra, samples, axis=0).std(axis=0)


def simulate_sensors(
    samples: int = 10_000,
    channels: int = 16,
    sources: int = 3,
    *,
    snr: float = 0,
    uneven: float = 1,
    colour: float = 0,
    delay: float = 0,
    spikes: float = 0,
    dropouts: float = 0,
    seed: int = 0,
) -> SimulatedSensors:
    """Simulate sensors that each hear a mixture of rhythmic sources, and add noise of their own.

    Parameters
    ----------
    samples, channels, sources : int
    snr : float
        The signal's power over the noise's, across all sensors, in dB.
    uneven : float
        The noisiest sensor's noise over the quietest's.
    colour : float
        The noise's power falls as ``1 / f**colour``: 0 is white and 1 is pink.
    delay : float
        Sources travel along the array, each taking up to this many samples from one sensor to the next.
    spikes, dropouts : float
        About this share of the cells holds a gross error, or lies in a stretch that one sensor misses.
    seed : int

    Examples
    --------
    >>> array = simulate_sensors(snr=10, uneven=5)
    >>> array.data.shape, round(array.snr(array.data))
    ((10000, 16), 10)
    """
    if samples < 2 or min(channels, sources) < 1:
        raise InputError("samples must be at least 2, and channels and sources at least 1.")
    if not (0 <= spikes <= 1 and 0 <= dropouts <= 1 and uneven >= 1):
        raise InputError("spikes and dropouts must be shares from 0 to 1, and uneven must be at least 1.")
    rng = np.random.default_rng(seed)
    frequencies = np.fft.rfftfreq(samples)[:, None]
    centres = np.exp(rng.uniform(np.log(CENTRES[0]), np.log(CENTRES[1]), sources))
    # The response of a second-order Butterworth band-pass filter.
    response = frequencies**2 / np.hypot(
        frequencies**2, ((frequencies**2 - centres**2) / (BANDWIDTH * centres)) ** 2
    )
    spectra = _shaped(rng, samples, response) * np.geomspace(1, WEAKEST, sources)
    loads, lags = rng.standard_normal((sources, channels)), delay * rng.uniform(-1, 1, sources)
    signals = np.fft.irfft(spectra, samples, axis=0)
    truth = signals @ loads
    if delay:
        phases = -2j * np.pi * frequencies * np.arange(channels)
        waves = sum(spectra[:, [k]] * loads[k] * np.exp(phases * lags[k]) for k in range(sources))
        truth = np.fft.irfft(waves, samples, axis=0)
    levels = rng.permutation(np.geomspace(1, uneven, channels))
    levels *= np.sqrt(truth.var(axis=0).sum() / (levels**2).sum()) / 10 ** (snr / 20)
    slope = np.maximum(frequencies, SLOWEST_CYCLES / samples) ** (-colour / 2) * np.ones(channels)
    data = truth + levels * np.fft.irfft(_shaped(rng, samples, slope), samples, axis=0)
    struck = rng.random(data.shape) < spikes
    data[struck] += SPIKE_SIZE * truth.std() * rng.standard_normal(np.count_nonzero(struck))
    length = min(DROPOUT_SAMPLES, samples // 20 + 1)
    for _ in range(round(dropouts * data.size / length)):
        start = rng.integers(samples - length + 1)
        data[start : start + length, rng.integers(channels)] = np.nan
    return SimulatedSensors(data, truth, signals, levels, struck & ~np.isnan(data))
