"""Simulated EEG with known artifacts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.errors import InputError, listing
from ..io.mne_log import quiet
from ..io.positions import electrode_info
from ..recording import ArraySource, Recording

# In an order that keeps the first 8, 19 (the 10-20 system), 32 and 64 spread over the whole head.
_ELECTRODES = (
    "Fp1 Fp2 C3 C4 P7 P8 O1 O2 F7 F3 Fz F4 F8 T7 Cz T8 P3 Pz P4 "
    "AF3 AF4 FC5 FC1 FC2 FC6 CP5 CP1 CP2 CP6 PO3 PO4 Oz "
    "Fpz AF7 AFz AF8 F5 F1 F2 F6 FT7 FC3 FCz FC4 FT8 C5 C1 C2 C6 TP7 CP3 CPz CP4 TP8 "
    "P5 P1 P2 P6 PO7 POz PO8 P9 P10 Iz"
)
# Directions from the centre of the head: x to the right, y to the nose, z up.
_EYES, _VISUAL, _PARIETAL = (0, 0.97, -0.25), (0.35, -0.9, 0.2), (0, -0.4, 0.9)
_CENTRE = (0, 0.015, 0.045)
_SOURCES = 150
_MICROVOLT = 1e-6


@dataclass(frozen=True, eq=False)
class SimulatedEEG:
    """A simulated recording and the truth behind it.

    Attributes
    ----------
    raw : mne.io.Raw
        The brain signal plus the artifacts, with positions and a "stimulus" annotation every 2 s.
    clean : mne.io.Raw
        The brain signal alone.
    artifacts : dict of str to ndarray, time × channel
        What was added, in volts, under "blinks", "mains", "bad_channel" and "bursts".
    bad_channel : str or None
        The name of the noisy channel. It is not marked in ``raw``.
    """

    raw: Any
    clean: Any
    artifacts: dict[str, np.ndarray]
    bad_channel: str | None


@dataclass(frozen=True)
class _Head:
    directions: np.ndarray
    times: np.ndarray
    sfreq: float

    def patch(self, centre: Any, width: float) -> np.ndarray:
        """Return a scalp map that is 1 at the electrode nearest to the centre and falls off around it."""
        distance = np.linalg.norm(self.directions - centre, axis=1)
        load = (1 + (distance / width) ** 2) ** -1.5
        return load / load.max()

    def noise(
        self, rng: np.random.Generator, count: int, low: float, high: float, slope: float = 0
    ) -> np.ndarray:
        """Return unit-variance noise, time × count, with power falling as ``f**-slope`` inside a band."""
        hz = np.fft.rfftfreq(len(self.times), 1 / self.sfreq)[1:, None]
        shape = hz ** (-slope / 2) / np.sqrt((1 + (low / hz) ** 16) * (1 + (hz / high) ** 16))
        spectrum = np.fft.rfft(rng.standard_normal((len(self.times), count)), axis=0)
        spectrum[0], spectrum[1:] = 0, spectrum[1:] * shape
        series = np.fft.irfft(spectrum, len(self.times), axis=0)
        return series / series.std(axis=0)

    def pulse(self, centre: float, seconds: float) -> np.ndarray:
        return np.cos(np.pi * np.clip((self.times - centre) / seconds, -0.5, 0.5)) ** 2

    def moments(self, rng: np.random.Generator, every: float) -> np.ndarray:
        """Return one random time in each interval of this length."""
        count = max(int(self.times[-1] / every), 1)
        return (np.arange(count) + rng.uniform(0.2, 0.8, count)) * self.times[-1] / count


def _brain(head: _Head, rng: np.random.Generator, stimuli: np.ndarray) -> np.ndarray:
    places = rng.standard_normal((_SOURCES, 3))
    places /= np.linalg.norm(places, axis=1, keepdims=True)
    loads = np.array([head.patch(place, 0.6) for place in places])
    background = head.noise(rng, _SOURCES, 0.5, 200, slope=1.4) @ loads
    total = 12 * background / background.std() + 1.5 * rng.standard_normal(background.shape)
    waxing = np.exp(0.4 * head.noise(rng, 1, 0.05, 0.4))
    for side in (-1, 1):
        alpha = 10 * waxing * head.noise(rng, 1, 9.5, 10.5)
        total += alpha * head.patch(np.multiply(_VISUAL, (side, 1, 1)), 0.8)
    response = np.zeros_like(head.times)
    for onset in stimuli:
        response += 10 * head.pulse(onset + 0.35, 0.35) - 5 * head.pulse(onset + 0.12, 0.1)
    return total + np.outer(response, head.patch(_PARIETAL, 0.9))


def _blinks(head: _Head, rng: np.random.Generator) -> np.ndarray:
    moments = head.moments(rng, every=4)
    waves = sum(rng.uniform(150, 300) * head.pulse(t, rng.uniform(0.3, 0.5)) ** 2 for t in moments)
    return np.outer(waves, head.patch(_EYES, 0.6))


def _mains(head: _Head, rng: np.random.Generator, frequency: float) -> np.ndarray:
    wander, swell = head.noise(rng, 2, 0.01, 0.1).T[:, :, None]
    phase = 2 * np.pi * np.cumsum(frequency + 0.02 * wander, axis=0) / head.sfreq
    count = len(head.directions)
    total = np.zeros((len(phase), count))
    for harmonic, size in ((1, 1.0), (2, 0.1), (3, 0.2)):
        if harmonic * frequency < head.sfreq / 2:
            total += size * rng.uniform(5, 25, count) * np.sin(harmonic * phase + rng.normal(0, 0.5, count))
    return total * (1 + 0.15 * swell)


def _bursts(head: _Head, rng: np.random.Generator) -> np.ndarray:
    total = np.zeros((len(head.times), len(head.directions)))
    muscle, movement = head.noise(rng, 1, 20, 100), head.noise(rng, 1, 1, 6)
    for index, moment in enumerate(head.moments(rng, every=12)):
        wave = (movement if index % 2 else muscle)[:, 0] * np.minimum(3 * head.pulse(moment, 1.2), 1)
        load = head.patch(rng.choice(head.directions[2:]), 0.5)
        # A tug moves each electrode its own way. A slow wave with a smooth map could be the brain's.
        ways = np.where(load == 1, 1, rng.spawn(1)[0].uniform(-1, 0.5, len(load)))
        total += 150 * np.outer(wave, load * ways if index % 2 else load)
    return total


def _info(channels: int | Sequence[str], sfreq: float) -> Any:
    known = _ELECTRODES.split()
    if isinstance(channels, int):
        if not 4 <= channels <= len(known):
            raise InputError(f"channels must be 4 to {len(known)}, or a list of names, not {channels}.")
        channels = known[:channels]
    blank = Recording(ArraySource(np.zeros((1, len(channels)))), tuple(channels), sfreq=sfreq)
    info = electrode_info(blank, range(len(channels)))
    unknown = channels if info is None else [ch["ch_name"] for ch in info["chs"] if np.isnan(ch["loc"][0])]
    if unknown:
        raise InputError(f"No standard position is known for {listing(unknown)}. Use 10-05 names, like Cz.")
    return info


def simulate_eeg(
    seconds: float = 60,
    sfreq: float = 250,
    channels: int | Sequence[str] = 32,
    *,
    blinks: bool = True,
    mains: float | None = 50,
    bad_channel: bool = True,
    bursts: bool = True,
    seed: int = 0,
) -> SimulatedEEG:
    """Simulate EEG with an alpha rhythm, evoked responses and four kinds of artifact.

    The brain signal is 1/f activity of many smooth scalp maps, alpha that waxes and wanes at the back
    of the head, and a parietal response to each stimulus. It is the same whichever artifacts are on.

    Parameters
    ----------
    seconds, sfreq : float
        The length, and the samples per second.
    channels : int or list of str
        A number of standard electrodes up to 64 (19 gives the 10-20 system), or 10-05 names.
    blinks : bool
        A blink of 150 to 300 µV about every 4 s.
    mains : float or None
        The frequency of a wandering hum of 5 to 25 µV, with two harmonics.
    bad_channel : bool
        Noise of 80 µV on one channel away from the eyes.
    bursts : bool
        A second of muscle or of a tug at the cables, 150 µV, about every 12 s.
    seed : int
        The same seed gives the same recording.

    Examples
    --------
    >>> simulated = simulate_eeg(10, channels=19)
    >>> simulated.raw.get_data().shape, sorted(simulated.artifacts)
    ((19, 2500), ['bad_channel', 'blinks', 'bursts', 'mains'])
    """
    import mne

    if not (seconds >= 1 and sfreq >= 32):
        raise InputError(f"Simulated EEG needs at least 1 s at 32 Hz, not {seconds} s at {sfreq} Hz.")
    info = _info(channels, sfreq)
    places = np.array([ch["loc"][:3] for ch in info["chs"]]) - _CENTRE
    times = np.arange(round(seconds * sfreq)) / sfreq
    head = _Head(places / np.linalg.norm(places, axis=1, keepdims=True), times, sfreq)
    rngs = np.random.default_rng(seed).spawn(5)
    stimuli = np.arange(1, seconds - 1, 2)
    brain = _brain(head, rngs[0], stimuli) * _MICROVOLT

    added, noisy = {}, None
    if blinks:
        added["blinks"] = _blinks(head, rngs[1])
    if mains:
        added["mains"] = _mains(head, rngs[2], mains)
    if bad_channel:
        column = rngs[3].choice(np.argsort(head.patch(_EYES, 0.6))[: len(places) * 2 // 3])
        noise = 80 * head.noise(rngs[3], 1, 1, 100, slope=0.7)
        added["bad_channel"], noisy = noise * (np.arange(len(places)) == column), info["ch_names"][column]
    if bursts:
        added["bursts"] = _bursts(head, rngs[4])
    artifacts = {name: values * _MICROVOLT for name, values in added.items()}

    def as_raw(values: np.ndarray) -> Any:
        with quiet():
            raw = mne.io.RawArray(np.array(values.T, order="C"), info.copy())
            return raw.set_annotations(mne.Annotations(stimuli, 0, "stimulus"))

    return SimulatedEEG(as_raw(sum(artifacts.values(), brain)), as_raw(brain), artifacts, noisy)
