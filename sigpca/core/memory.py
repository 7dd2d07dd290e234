"""The noise's memory: its spectrum, how far that widens the bulk of eigenvalues, and how to take it away."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

#: The spectrum is read from frames of at most this many rows, and from at least this many frames.
FRAME_ROWS = 128
LEAST_FRAMES = 8
#: The channels share one spectrum, so this many of them tell it.
SPECTRUM_CHANNELS = 48
# Coloured noise reaches further than white noise with as many independent samples. In simulations, AR(1)
# and 1/f noise stay under the edge of a bulk that is this many times as spread.
LONG_TAIL = 2
# What is slower than a frame counts as this many independent samples, which is what a random walk has.
SLOW_SAMPLES = 3
# Noise whose power is nowhere this many times its mean gains nothing from whitening.
WHITE_WITHIN = 2


@dataclass(frozen=True, eq=False)
class Memory:
    """The spectrum that the channels' noise shares."""

    #: Frequency × frame: the noise's power in each row of ``cosine_frames``.
    power: np.ndarray
    #: The share of the noise's variance at each frequency.
    shares: np.ndarray

    @classmethod
    def of(cls, frames: np.ndarray) -> Memory:
        """Estimate it from ``cosine_frames`` of some channels of like size, whatever their components."""
        if min(frames.shape) < 2:
            return cls._smoothed(np.ones(frames.shape[:2]))
        first = cls._smoothed(_held_out_power(frames))
        if first.white:
            return first
        # Slow noise hid the weaker components, whose power then passed for noise. Look again without it.
        divisor = _no_steeper_than_a_walk(first.shares)[:, None]
        return cls._smoothed(_held_out_power(frames / np.sqrt(divisor)[:, :, None]) * divisor)

    @classmethod
    def _smoothed(cls, power: np.ndarray) -> Memory:
        power = power if power.any() else np.ones(power.shape)
        means = power.mean(axis=1)
        # A running median of three calms the estimate, and leaves a falling spectrum as it is.
        means[1:-1] = np.sort([means[:-2], means[1:-1], means[2:]], axis=0)[1]
        total = max(means.sum(), np.finfo(float).tiny)
        return cls(power / total, np.maximum(means / total, np.finfo(float).eps))

    @property
    def white(self) -> bool:
        return bool(self.shares.max() < WHITE_WITHIN * self.shares.mean())

    def without_drift(self) -> Memory | None:
        """Return this spectrum with its two lowest frequencies levelled, or None if it rises toward them."""
        low, higher = self.shares[2:4], self.shares[5:12]
        if not len(higher) or low.mean() > WHITE_WITHIN * higher.mean():
            return None
        shares = np.append([low.mean()] * 2, self.shares[2:])
        return Memory(self.power, shares / shares.sum())

    def independent(self, samples: int) -> float:
        """Return how many samples of white noise would give as wide a bulk as ``samples`` of this noise."""
        length = len(self.shares)
        slow = max(self.shares[0] - self.shares[:2].min(), 0)
        # Bartlett's rows per independent sample, in its spectral form.
        rows = length * (self.shares @ self.shares - self.shares[0] ** 2 + (self.shares[0] - slow) ** 2)
        spread = (1 + LONG_TAIL * max(rows - 1, 0)) / samples
        # Noise that is all slow has no bulk: its slowest movements look just like components.
        return 1 / (spread + LONG_TAIL * slow**2 / SLOW_SAMPLES / max(1 - slow, 1e-3))

    def whiten(self, frames: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the frames' rows divided by this spectrum, and how many independent samples they are."""
        divisor = _no_steeper_than_a_walk(self.shares)
        # A row that is far louder, as at a step or in the slowest drift, is divided by its own power.
        each = np.where(self.power > WHITE_WITHIN * divisor[:, None], self.power, divisor[:, None])
        rows = (frames / np.sqrt(each)[:, :, None]).reshape(-1, frames.shape[2])
        left = self.shares / divisor
        return rows, len(rows) / (1 + LONG_TAIL * (len(left) * (left @ left) / left.sum() ** 2 - 1))


def cosine_frames(runs: list[np.ndarray]) -> np.ndarray:
    """Cut runs of rows into frames, and return their cosine transforms: frequency × frame × channel.

    The transform is orthogonal, so its rows have the products that the centred frames have. It nearly
    decorrelates red noise of any memory, a random walk included, with no taper (Ahmed, Natarajan and Rao).
    """
    lengths = [len(run) for run in runs]
    length = max(min(FRAME_ROWS, usual_length(lengths), sum(lengths) // LEAST_FRAMES), 1)
    rows = np.concatenate([run[: len(run) // length * length] for run in runs], dtype=np.float64)
    rows -= rows[0]
    frames = np.empty((length, len(rows) // length, rows.shape[1]))
    np.matmul(_cosines(length), rows.reshape(-1, length, rows.shape[1]), out=frames.swapaxes(0, 1))
    # The frames' means are a slower signal, transformed in turn. Its first row is the mean of all.
    frames[0] = _cosines(frames.shape[1]) @ frames[0]
    frames[0, 0] = 0
    return frames


def drifts_beyond(frames: np.ndarray, count: int) -> bool:
    """Tell whether the slowest rows hold more than faster ones, outside ``count`` leading directions.

    A few slow components do not. Drift that is each channel's own spreads over all directions.
    """
    rows = frames[[0, 2], 1:]
    norms = np.linalg.norm(rows[1], axis=0)
    slow, faster = (np.linalg.svdvals(rows / np.where(norms > 0, norms, 1))[:, count:] ** 2).sum(axis=1)
    return bool(slow > WHITE_WITHIN * faster)


def usual_length(lengths: list[int]) -> int:
    """Return the greatest length such that the runs at least that long hold half of all rows."""
    falling = np.sort(lengths)[::-1]
    return int(falling[np.searchsorted(np.cumsum(falling), falling.sum() / 2)])


@lru_cache(maxsize=8)
def _cosines(length: int) -> np.ndarray:
    waves = np.cos(np.pi / length * np.outer(np.arange(length), np.arange(length) + 0.5))
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def _no_steeper_than_a_walk(power: np.ndarray) -> np.ndarray:
    """Raise a spectrum where it falls faster than 1/f². Below that lies what leaks from the frames' ends."""
    slope = np.sin(np.pi / 2 * np.arange(len(power)) / len(power)) ** 2
    raised = np.maximum.accumulate(power * slope)
    return np.append(power[0], raised[1:] / slope[1:])


def _held_out_power(frames: np.ndarray) -> np.ndarray:
    """Return each row's power outside the leading half of the directions that the other frames show.

    A component recurs, so the other frames predict it. A slow movement of the noise does not.
    """
    length, count, width = frames.shape
    power = np.empty((length, count))
    for half in (0, 1):
        others = frames[:, 1 - half :: 2].reshape(-1, width)
        vectors = np.linalg.eigh(others.T @ others)[1]
        trailing = vectors[:, : width - min(width // 2, len(others) // 2)]
        scores = frames[:, half::2].reshape(-1, width) @ trailing
        power[:, half::2] = np.einsum("ij,ij->i", scores, scores).reshape(length, -1)
    return power
