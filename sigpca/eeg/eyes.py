"""Blinks and eye movements: learn their scalp maps, and subtract them only while they last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.spans import runs
from .frames import (
    Events,
    Patch,
    remove_drift,
    slow_step,
    smoothed,
    spread_of,
    steadied,
    step_means,
    stretched,
    widened,
)

# Lengths below are in slow samples, of about 1/32 s. Smoothing this far each way takes out alpha.
SMOOTHING = 2
# A map is learned from peaks of this many standard deviations of a channel; clean EEG seldom passes 5.
PEAK_SIZE = 5
# The map must stand this far over the median channel too. The brain's largest waves are broad, and reach 4.
FOCAL_SIZE = 4.5
# The half-height width of a blink or a glance.
WIDTHS = (2, 40)
# An eye's deflection goes one way. Movement swings back by more than this share within half a second.
REBOUND, REBOUND_REACH = 0.6, 16
# Peaks whose maps have this cosine or more are of one kind.
ALIKE = 0.9
# Successive blinks differ by about this share on each channel.
JITTER = 0.05
# An event starts at this many standard deviations of its score, and of the channel where it is largest ...
SCORE_SIZE, CHANNEL_SIZE = 4.5, 3
# ... if the maps explain this share of the channels' power. It lasts while the score stays over TAIL_SIZE.
EXPLAINED, TAIL_SIZE, TAIL_REACH = 0.6, 2, 16
# The eyes' signal is taken up to this frequency in Hz, by a filter that reaches this many slow samples.
HIGHEST_HZ, FILTER_REACH = 18, 4
FADE = 2
REACH = 2 * SMOOTHING + TAIL_REACH + 2 * FADE + 3


@dataclass(frozen=True, eq=False)
class Eyes:
    """Scalp maps of the eyes, and the slow EEG that they stand out from."""

    #: Channel × map, each at the size of a typical event.
    loads: np.ndarray
    #: "blink" or "eye movement" for each map.
    labels: tuple[str, ...]
    #: Channel × channel covariance away from the events, and each channel's spread without alpha.
    rest: np.ndarray
    spread: np.ndarray

    def keep(self, channels: np.ndarray) -> Eyes:
        rest = self.rest[np.ix_(channels, channels)]
        return replace(self, loads=self.loads[channels], rest=rest, spread=self.spread[channels])

    @cached_property
    def filters(self) -> np.ndarray:
        """Map × channel: the scores that let the least of the rest through (generalised least squares)."""
        weighted = np.linalg.solve(
            self.rest + np.diag((JITTER**2 * self.loads**2).sum(axis=1) / 4), self.loads
        )
        return np.linalg.pinv(self.loads.T @ weighted) @ weighted.T

    def events(self, slow: np.ndarray) -> np.ndarray:
        """Return map × slow sample: whether each map is active."""
        from scipy.ndimage import binary_dilation

        smooth = smoothed(slow, SMOOTHING)
        scores = self.filters @ smooth
        noise = np.sqrt(((self.filters @ self.rest) * self.filters).sum(axis=1))[:, None]
        largest = (np.abs(self.loads) / self.spread[:, None]).max(axis=0)[:, None]
        starts = np.abs(scores) > np.maximum(SCORE_SIZE * noise, CHANNEL_SIZE / largest)
        at = np.flatnonzero(starts.any(axis=0))
        left = smooth[:, at] - self.loads @ scores[:, at]
        starts[:, at] &= (left**2).sum(axis=0) < (1 - EXPLAINED) * (smooth[:, at] ** 2).sum(
            axis=0
        ) + self.rest.trace()
        tails = smoothed(scores**2, SMOOTHING) > (TAIL_SIZE * noise) ** 2
        return binary_dilation(starts, np.ones((1, 3), bool), TAIL_REACH, tails)

    def find(self, x: np.ndarray, first: int, sfreq: float) -> Iterator[tuple[Patch, Events]]:
        """Yield the events of ``x``, channel × time without drift. Each may be subtracted at once."""
        from scipy.ndimage import correlate1d

        step, rows = slow_step(sfreq), x.shape[1]
        active = self.events(step_means(x, first, step))
        if not active.any():
            return
        # A blink's map is never quite the same twice, so all maps are taken out during any event.
        gate = smoothed(widened(active.any(axis=0), FADE).astype(float), FADE)
        gate = stretched(gate[None], first, step, rows)[0]
        lags = np.arange(-FILTER_REACH * step, FILTER_REACH * step + 1)
        taps = np.sinc(min(2 * HIGHEST_HZ / sfreq, 1) * lags) * np.hanning(len(lags) + 2)[1:-1]
        scores = correlate1d(self.filters @ x, taps / taps.sum()) * gate
        active = np.repeat(active, step, axis=1)[:, first % step :]
        for start, stop in runs(gate > 0):
            spans = ([(start + a, start + b) for a, b in runs(mask[start:stop])] for mask in active)
            yield Patch(start, self.loads @ scores[:, start:stop]), dict(zip(self.labels, spans, strict=True))


def _peaks(smooth: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return the slow samples at which some channel makes a large deflection in one direction."""
    from scipy.ndimage import maximum_filter1d

    sizes = np.abs(smooth) / spread[:, None]
    field = sizes.max(axis=0)
    found = []
    for peak in np.flatnonzero((field > PEAK_SIZE) & (field == maximum_filter1d(field, 13))):
        start = max(peak - WIDTHS[1], 0)
        channel, centre = np.abs(smooth[:, peak]).argmax(), peak - start
        wave = smooth[channel, start : peak + WIDTHS[1]] / smooth[channel, peak]
        width = next(stop - low for low, stop in runs(wave > 0.5) if low <= centre < stop)
        rebound = -wave[max(centre - REBOUND_REACH, 0) : centre + REBOUND_REACH].min()
        if WIDTHS[0] <= width <= WIDTHS[1] and rebound < REBOUND:
            found.append(peak)
    return np.array(found, int)


def _label(load: np.ndarray, positions: np.ndarray) -> str | None:
    """Name a scalp map that belongs to the eyes, from where its extremes lie. MNE's y points to the nose."""
    placed = np.isfinite(positions).all(axis=1)
    load, places = load[placed] - np.median(load[placed]), positions[placed] - [0, 0.015, 0.04]
    right, front, _ = (places / np.linalg.norm(places, axis=1, keepdims=True)).T
    top = np.abs(load).argmax()
    other = np.argmin(load * np.sign(load[top]))
    opposed = -load[other] / load[top] > 0.35 and right[top] * right[other] < -0.25
    if opposed and min(front[top], front[other]) > 0.1:
        return "eye movement"
    # Both eyes blink together, whereas a loose electrode has no partner on the other side.
    across = right * np.sign(right[top]) < 0.1
    across[top] = abs(right[top]) < 0.1
    shared = (load[across] / load[top]).max(initial=0) > 0.25 or not (front[across] > 0.3).any()
    return "blink" if front[top] > max(0.8 * front.max(), 0.4) and shared else None


def fit_eyes(
    pieces: Sequence[np.ndarray], sfreq: float, positions: np.ndarray, eog: Sequence[np.ndarray]
) -> Eyes | None:
    """Learn the eyes' maps from pieces of EEG without drift, and the same pieces of any EOG channels."""
    for piece in eog:
        remove_drift(piece, 0, sfreq)
    step = slow_step(sfreq)
    slow = np.hstack([step_means(piece, 0, step) for piece in pieces])
    smooth = smoothed(slow, SMOOTHING)
    spread = spread_of(smooth)
    spread = np.maximum(spread, np.median(spread))
    if len(slow) < 2 or not spread.all():
        return None
    peaks = _peaks(smooth, spread)
    maps = smooth[:, peaks]
    cosines = maps.T @ maps / np.outer(*[np.linalg.norm(maps, axis=0)] * 2)
    beside = smoothed(np.hstack([step_means(piece, 0, step) for piece in eog]), SMOOTHING)
    placed = 2 * np.isfinite(positions).all(axis=1).sum() > len(positions)

    loads, labels, free = [], [], np.ones(len(peaks), bool)
    while len(loads) < 2 and free.any():
        alike = (np.abs(cosines) > ALIKE) & free & free[:, None]
        seed = np.argmax((np.abs(cosines) * alike) @ np.linalg.norm(maps, axis=0) ** 0.5)
        members, signs = peaks[alike[seed]], np.sign(cosines[seed, alike[seed]])
        free &= ~alike[seed]
        load = (smooth[:, members] * signs).mean(axis=1)
        apart = 1 + np.count_nonzero(np.diff(members) > 2 * REBOUND_REACH)
        if apart < 2 or (np.abs(load - np.median(load)) / spread).max() < FOCAL_SIZE:
            continue
        if placed:
            label = _label(load, positions)

        elif len(beside):
            seen = np.abs(np.median(beside[:, members] * signs, axis=1)) > CHANNEL_SIZE * spread_of(beside)
            label = ("blink" if abs(signs.mean()) > 0.6 else "eye movement") if seen.any() else None
        else:
            # All that is left to go by: blinks repeat, with one sign, and are far from even over the head.
            uneven = np.median(np.abs(load)) < 0.6 * np.abs(load).max()
            label = "blink" if apart > 2 and abs(signs.mean()) > 0.6 and uneven else None
        if label and label not in labels:
            loads.append(load)
            labels.append(label)
    if not loads:
        return None

    loud = widened((np.abs(smooth) > PEAK_SIZE * spread[:, None]).any(axis=0), REBOUND_REACH // 2)
    quiet = slow[:, ~loud] if (~loud).sum() > len(loud) / 10 else slow
    rest = steadied(quiet @ quiet.T / quiet.shape[1], quiet.shape[1] / 2)
    return Eyes(np.array(loads).T, tuple(labels), rest, spread)
