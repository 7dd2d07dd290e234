"""Blinks and eye movements: learn their scalp maps, and subtract them only while they last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...base.spans import runs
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
# Peaks whose maps have the first cosine or more are of one kind, and kinds have less than the second.
ALIKE, DISTINCT = 0.9, 0.8
# Successive blinks differ by about this share on each channel.
JITTER = 0.05
# An event starts at this many standard deviations of its score, and of the channel where it is largest ...
SCORE_SIZE, CHANNEL_SIZE = 4.5, 3
# ... if the maps explain this share of the channels' power. It lasts while the score stays over TAIL_SIZE.
EXPLAINED, TAIL_SIZE, TAIL_REACH = 0.6, 2, 16
# The eyes' signal is taken up to this frequency in Hz, by a filter that reaches this many slow samples.
HIGHEST_HZ, FILTER_REACH = 18, 4
FADE = 2
# Maps are fitted to what changes within this many slow samples each way: above 1 Hz or so.
QUICK = 16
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
        left, total = (np.einsum("ct,ct->t", v, v) for v in (smooth - self.loads @ scores, smooth))
        starts &= left < (1 - EXPLAINED) * total + self.rest.trace()
        tails = smoothed(scores**2, SMOOTHING) > (TAIL_SIZE * noise) ** 2
        return binary_dilation(starts, np.ones((1, 3), bool), TAIL_REACH, tails)

    def refined(self, slow: np.ndarray) -> Eyes:
        """Fit the maps again to whole events. The first ones favour peaks that the brain raised."""
        active = self.events(slow).max(axis=0)
        if not active.any():
            return self
        # The brain is strongest at the lowest frequencies, and a few large events must not decide alone.
        quick = (slow - smoothed(slow, QUICK))[:, active]
        scores = self.filters @ quick
        weights = 1 / np.sqrt(np.maximum(smoothed((scores**2).sum(axis=0), REBOUND_REACH), 0.01))
        # Nor must an event with a burst in it, which the maps leave unexplained.
        left = smoothed(((quick - self.loads @ scores) ** 2).sum(axis=0), REBOUND_REACH)
        weights /= np.maximum(left / (2 * np.median(left)), 1) ** 2
        prior = 0.1 * np.eye(len(scores))
        loads = np.linalg.solve(
            (scores * weights) @ scores.T + prior, (scores * weights) @ quick.T + prior @ self.loads.T
        )
        return replace(self, loads=loads.T)

    def find(self, x: np.ndarray, first: int, sfreq: float) -> Iterator[tuple[Patch, Events]]:
        """Yield the events of ``x``, channel × time without drift. Each may be subtracted at once."""
        from scipy.ndimage import correlate1d

        step, rows = slow_step(sfreq), x.shape[1]
        active = self.events(step_means(x, first, step))
        if not active.any():
            return
        # A blink's map is never quite the same twice, so all maps are taken out during any event.
        gate = smoothed(widened(active.max(axis=0), FADE).astype(float), FADE)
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
    for peak in np.flatnonzero((field > PEAK_SIZE) & (field == maximum_filter1d(field, 13))).tolist():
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


def _label_unplaced(load: np.ndarray, peaks: np.ndarray, signs: np.ndarray, eog: np.ndarray) -> str | None:
    """Name a map without positions, from its peaks and from any EOG channels in standard deviations."""
    one_way = abs(signs.mean()) > 0.6
    if len(eog):
        seen = (np.abs(np.median(eog[:, peaks] * signs, axis=1)) > CHANNEL_SIZE).any()
        return ("blink" if one_way else "eye movement") if seen else None
    # All that is left to go by: blinks repeat, with one sign, and are far from even over the head.
    repeats = np.count_nonzero(np.diff(peaks) > 2 * REBOUND_REACH) > 1
    return "blink" if repeats and one_way and np.median(np.abs(load)) < 0.6 * np.abs(load).max() else None


def _recurring(smooth: np.ndarray, spread: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each focal map that recurs, the weightiest first, with its peaks and their signs."""
    peaks = _peaks(smooth, spread)
    sizes = np.linalg.norm(smooth[:, peaks], axis=0)
    cosines = smooth[:, peaks].T @ smooth[:, peaks] / np.outer(sizes, sizes)
    alike = np.abs(cosines) > ALIKE
    while alike.sum() > np.trace(alike):
        seed = np.argmax(alike @ np.sqrt(sizes) * (alike.sum(axis=1) > 1))
        chosen = alike[seed].copy()
        alike[chosen] = alike[:, chosen] = False
        members, signs = peaks[chosen], np.sign(cosines[seed, chosen])
        load = (smooth[:, members] * signs).mean(axis=1)
        if (
            np.ptp(members) > 2 * REBOUND_REACH
            and (np.abs(load - np.median(load)) / spread).max() > FOCAL_SIZE
        ):
            yield load, members, signs


def fit_eyes(
    pieces: Sequence[np.ndarray], sfreq: float, positions: np.ndarray, eog: Sequence[np.ndarray]
) -> Eyes | None:
    """Learn the eyes' maps from pieces of EEG without drift, and the same pieces of any EOG channels."""
    step = slow_step(sfreq)
    slow = np.hstack([step_means(piece, 0, step) for piece in pieces])
    smooth = smoothed(slow, SMOOTHING)
    spread = spread_of(smooth)
    spread = np.maximum(spread, np.median(spread))
    if len(slow) < 2 or not spread.all():
        return None
    placed = 2 * np.isfinite(positions).all(axis=1).sum() > len(positions)
    beside = np.zeros((0, slow.shape[1])) if placed else _eog_sizes(eog, sfreq)
    found: dict[str, np.ndarray] = {}
    for load, members, signs in _recurring(smooth, spread):
        label = _label(load, positions) if placed else _label_unplaced(load, members, signs, beside)
        # A second map like the first would make both scores noisy.
        cosines = [load @ other / np.linalg.norm(load) / np.linalg.norm(other) for other in found.values()]
        if label and np.all(np.abs(cosines) < DISTINCT):
            found.setdefault(label, load)
    if not found:
        return None
    loud = widened((np.abs(smooth) > PEAK_SIZE * spread[:, None]).max(axis=0), REBOUND_REACH // 2)
    quiet = slow[:, ~loud] if (~loud).sum() > len(loud) / 10 else slow
    rest = steadied(quiet @ quiet.T / quiet.shape[1], quiet.shape[1] / 2)
    return Eyes(np.array(list(found.values())).T, tuple(found), rest, spread).refined(slow)


def _eog_sizes(eog: Sequence[np.ndarray], sfreq: float) -> np.ndarray:
    """Return the EOG channels that are not flat, at the slow rate and in standard deviations."""
    for piece in eog:
        remove_drift(piece, 0, sfreq)
    smooth = smoothed(np.hstack([step_means(piece, 0, slow_step(sfreq)) for piece in eog]), SMOOTHING)
    spread = spread_of(smooth)
    live = spread > 1e-12  # The channels were scaled to peak near 1.
    return smooth[live] / spread[live, None]
