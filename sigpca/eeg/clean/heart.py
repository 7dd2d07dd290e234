"""The heartbeat: find each beat, in an ECG channel or in the EEG, and subtract the average one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.mains import steadied
from ...core.whiten import whitener
from . import evidence
from .waves import running_mean

# A beat lasts from its P wave to its T wave: this many seconds before and after the R wave.
BEFORE, AFTER = 0.3, 0.47
# The QRS complex lies within this many seconds of the R wave.
QRS_SECONDS = 0.06
# Without an ECG channel, the R wave must be this narrow at half its height, in seconds. Epileptic sharp waves
# and evoked responses are wider.
WIDEST_R = 0.04
# Nor may the beat have over this share of the EEG's power, as periodic discharges do. Real ones reach 0.4.
MOST_POWER = 0.5
# The heart is a dipole that turns in three dimensions. Each must be this many times the average's error.
MOST_MAPS, CLEAR = 3, 2.0
# The search for beats in the EEG reads this many seconds, and takes this many steps.
SEARCH_SECONDS, STEPS = 60, 8


@dataclass(frozen=True, eq=False)
class Heart:
    """The average beat, and how beats are found."""

    #: If an ECG channel is used: its name, its column in the fitted data and the factor that scales it.
    channel: str | None
    column: int
    scale: float
    #: Otherwise, the weights on the EEG channels that show the beats.
    weights: np.ndarray
    #: The rate of the two arrays below.
    sfreq: float
    #: A matched filter that gives 1 at a usual beat, and the least and most that count as one.
    kernel: np.ndarray
    #: Time × channel, from ``before`` seconds before a beat.
    beat: np.ndarray
    before: float = BEFORE
    sizes: tuple[float, float] = (0.55, 2.5)

    def keep(self, channels: np.ndarray) -> Heart | None:
        if self.channel is None and not channels.all():
            return None
        return replace(self, weights=self.weights[channels], beat=self.beat[:, channels])

    def at(self, sfreq: float) -> Heart:
        """Return the same at another rate."""
        from scipy.interpolate import CubicSpline

        def resampled(values: np.ndarray, centre: int) -> np.ndarray:
            ratio = sfreq / self.sfreq
            rows = np.arange(-round(centre * ratio), round((len(values) - 1 - centre) * ratio) + 1)
            return CubicSpline(np.arange(len(values)) - centre, values)(rows / ratio)

        if sfreq == self.sfreq:
            return self
        kernel, lead = resampled(self.kernel, len(self.kernel) // 2), round(self.before * self.sfreq)
        kernel = (kernel - kernel.mean()) * self.sfreq / sfreq
        return replace(
            self, sfreq=sfreq, kernel=kernel, beat=resampled(self.beat, lead), before=lead / self.sfreq
        )

    @property
    def margin(self) -> int:
        return len(self.beat) + len(self.kernel)

    def beats(self, x: np.ndarray, ecg: np.ndarray | None) -> np.ndarray:
        """Return the rows of the beats."""
        from scipy.ndimage import correlate1d, maximum_filter1d

        match = correlate1d(x @ self.weights if ecg is None else ecg, self.kernel, mode="nearest")
        highest = match == maximum_filter1d(match, 2 * round(self.before * self.sfreq) + 1)
        return np.flatnonzero(highest & (match > self.sizes[0]) & (match < self.sizes[1]))

    def subtract(self, x: np.ndarray, beats: np.ndarray) -> None:
        for start in (beats - round(self.before * self.sfreq)).tolist():
            rows = x[max(start, 0) : max(start + len(self.beat), 0)]
            rows -= self.beat[max(-start, 0) :][: len(rows)]


def sharp(x: np.ndarray, sfreq: float) -> np.ndarray:
    """Return what lies between about 8 and 35 Hz, where the QRS complex does."""
    from scipy.ndimage import gaussian_filter1d, uniform_filter1d

    smooth = gaussian_filter1d(x, 0.004 * sfreq, axis=0, truncate=2.5)
    return smooth - uniform_filter1d(smooth, round(0.07 * sfreq) | 1, axis=0)


def _most_skewed(pieces: list[np.ndarray], sfreq: float) -> np.ndarray:
    """Return the weights whose sum of channels is most lopsided. R waves all point one way; EEG does not."""
    rows = round(SEARCH_SECONDS * sfreq / len(pieces))
    x = np.vstack([sharp(piece[: max(rows, round(sfreq))], sfreq) for piece in pieces])
    loudness = running_mean(np.einsum("tc,tc->t", x, x), round(sfreq))
    x /= np.sqrt(np.maximum(loudness, np.median(loudness)))[:, None]
    filters = whitener(steadied(x.T @ x / len(x), len(x) / 4))[0]
    white = x @ filters
    sizes = np.einsum("tc,tc->t", white, white)
    # Nor may a few pops or spikes decide.
    white *= np.sqrt(np.minimum(np.quantile(sizes, 0.99) / np.maximum(sizes, 1e-300), 1))[:, None]
    direction = np.einsum("tc,tc->t", white, white) @ white
    for _ in range(STEPS):
        direction = (white @ direction) ** 2 @ white
        direction /= np.linalg.norm(direction)
    return filters @ direction


def _averages(pieces: list[np.ndarray], beats: list[np.ndarray], before: int, after: int) -> np.ndarray:
    """Return the average around the beats and, as a sample of its error, the same with alternating signs."""
    around = [
        piece[row - before : row + after + 1]
        for piece, rows in zip(pieces, beats, strict=True)
        for row in rows[(rows >= before) & (rows < len(piece) - after)].tolist()
    ]
    sizes = np.array([np.vdot(each, each) for each in around])
    weights = 1 / np.maximum(sizes, np.median(sizes))
    sums = np.zeros((2, *around[0].shape))
    for index, (weight, each) in enumerate(zip(weights / weights.sum(), around, strict=True)):
        sums[index % 2] += weight * each
    return np.array([sums[0] + sums[1], sums[0] - sums[1]])


def _usual_energy(pieces: list[np.ndarray], rows: int) -> float:
    """Return the sum of squares in a usual stretch of this many rows."""
    squares = np.concatenate([np.einsum("tc,tc->t", piece, piece) for piece in pieces])
    return rows * float(np.median(running_mean(squares, rows)))


def fit_heart(pieces: list[np.ndarray], ecg: list[np.ndarray] | None, sfreq: float) -> Heart | None:
    """Return the heartbeat in these pieces of EEG without drift, if they show one. ``ecg`` has its pieces."""
    from scipy.signal.windows import tukey

    if ecg is None and pieces[0].shape[1] < 2:
        return None
    weights = _most_skewed(pieces, sfreq) if ecg is None else np.zeros(pieces[0].shape[1])
    traces = ecg or [piece @ weights for piece in pieces]
    beats = evidence.beats_in([sharp(trace, sfreq) for trace in traces], sfreq, steady=ecg is None)
    before, after, reach = (round(seconds * sfreq) for seconds in (BEFORE, AFTER, QRS_SECONDS))
    if beats is None:
        return None
    # In a fast heart, one beat must not hold the next.
    interval = np.median(np.concatenate([np.diff(rows) for rows in beats]))
    before, after = (round(rows * min(interval / (before + after), 1)) for rows in (before, after))
    inside = [rows[(rows >= before) & (rows < len(t) - after)] for rows, t in zip(beats, traces, strict=True)]
    if sum(map(len, inside)) < evidence.FEWEST_BEATS:
        return None
    qrs = _averages(traces, inside, reach, reach)[0]
    qrs -= np.linspace(qrs[0], qrs[-1], len(qrs))
    if ecg is None and np.count_nonzero(qrs / qrs[reach] > 0.5) > WIDEST_R * sfreq + 0.5:
        return None
    kernel = sharp(sharp(qrs, sfreq), sfreq) * tukey(len(qrs))
    kernel -= kernel.mean()

    average, error = _averages(pieces, inside, before, after)
    middle = slice(before - reach, before + reach + 1)
    clear, noise = sharp(average, sfreq)[middle], sharp(error, sfreq)
    maps, sizes, _ = np.linalg.svd(clear.T, full_matrices=False)
    errors = np.linalg.norm(noise @ maps, axis=0) * (len(clear) / len(noise)) ** 0.5
    if not (sizes > CLEAR * np.maximum(errors, errors.mean()))[:MOST_MAPS].any():
        return None
    beat = (average - average.mean(axis=0)) * tukey(len(average), 0.1)[:, None]
    if ecg is None and (beat**2).sum() > MOST_POWER * _usual_energy(pieces, len(beat)):
        return None
    return Heart(None, 0, 1.0, weights, sfreq, kernel / (kernel @ qrs), beat, before / sfreq)
