"""Suggest what a component is. Each rule returns its evidence in words, or None.

The thresholds were set on simulated EEG and on public recordings of EEG and MEG.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .sample import Sample, Sensors

# Power under this frequency in Hz is drift, and would hide all else in unfiltered data.
DRIFT_HZ = 1
# A label needs the artifact to be most of the component: this share of its power above the drift.
MOST = 0.5
# Hum lies within this many Hz of a multiple of the mains frequency, and this far over its neighbours.
LINE_HZ, LINE_HEIGHT = 1.5, 4
# Eyes move in this band. An EOG channel vouches for a score that follows it this closely there.
EYE_BAND, EYE_CORRELATION = (1, 10), 0.7
# In an eye's map, the channels within 60° of the nose have this many times the power of the others.
FRONT, FRONT_RATIO = 0.5, 5
# A blink peaks this far forward, as a share of the foremost electrode: at Fp or AF, but not at F3.
FOREHEAD = 0.87
# A glance peaks this far to one side, and has at least this share of that, reversed, on the other.
SIDE, OPPOSITE = 0.3, 0.3
# Blinks and glances lie mostly under this many Hz, and stand out from the rest of the score by this many
# robust standard deviations. Gaussian noise reaches 3.3.
SLOW_HZ, EYE_PEAKS = 5, 5
# The QRS complex lies in this band. Beats come at 40 to 180 a minute, ...
HEART_BAND, BEAT_SECONDS = (8, 35), (1 / 3, 1.5)
# ... this many standard deviations high, with this share of their intervals within a fifth of the usual one.
BEAT_HEIGHT, STEADY_SHARE, FEWEST_BEATS = 4, 0.7, 8
# Without an ECG channel to vouch for them, beats must be this far apart: 120 a minute at most.
RESTING_SECONDS = 0.5
# The average beat explains this share of the power; less than most, since beats vary and are brief.
BEAT_SHARE = 0.3
# An ECG channel that the score follows this closely vouches for beats that are not steady.
HEART_CORRELATION = 0.7
# The brain's power falls with frequency, and muscle's lies above this many Hz.
MUSCLE_HZ = 20
# Sensor noise is as broad, but steady: its loudest half-seconds have under this multiple of the usual power.
MUSCLE_BURSTS = 3
# One channel holds this share of the load. With few channels, brain sources look like that too.
LONE_SHARE, FEWEST_CHANNELS = 0.7, 8


def _spread(x: np.ndarray) -> float:
    """Return the standard deviation of the Gaussian part of a series whose centre is zero."""
    return float(np.median(np.abs(x))) / 0.6745 or np.inf


@dataclass(frozen=True, eq=False)
class Labeller:
    sample: Sample
    #: Component × channel, at unit length.
    patterns: np.ndarray
    names: Sequence[str]
    sensors: Sequence[Sensors]

    def label(self, index: int) -> tuple[str, str]:
        """Return the first label whose rule holds, and its evidence."""
        rules = {
            "mains": self._mains,
            "eye": self._eye,
            "heart": self._heart,
            "one channel": self._one_channel,
            "muscle": self._muscle,
        }
        if not self._powers[index].any():
            return "", "no activity above 1 Hz"
        for name, rule in rules.items():
            if evidence := rule(index):
                return name, evidence
        return "", "no clear sign of an artifact"

    @cached_property
    def _powers(self) -> np.ndarray:
        """Series × frequency: shares of the power above the drift."""
        hz, power = self.sample.spectrum
        power = power * (hz >= DRIFT_HZ)
        return power / np.maximum(power.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def _off_line(self, mains: float) -> np.ndarray:
        """Return how far each frequency is from a multiple of the mains frequency."""
        hz = self.sample.spectrum[0]
        return np.abs(hz - mains * np.maximum(np.round(hz / mains), 1))

    def _share(self, index: int, band: np.ndarray) -> float:
        """Return a band's share of the power, hum aside."""
        power = self._powers[index] * (np.minimum(self._off_line(50), self._off_line(60)) > LINE_HZ)
        return float(power[band].sum() / (power.sum() or 1))

    @cached_property
    def _slow(self) -> np.ndarray:
        return np.hstack(self.sample.band(*EYE_BAND))

    @cached_property
    def _sharp(self) -> list[np.ndarray]:
        return self.sample.band(*HEART_BAND)

    @cached_property
    def _broad(self) -> list[np.ndarray]:
        return self.sample.band(DRIFT_HZ, 45)

    def _witness(self, kind: str, series: np.ndarray, index: int) -> tuple[float, str]:
        """Return the best correlation with a channel of this kind, and that in words."""
        best = (0.0, "")
        for name, place in self.sample.witnesses[kind].items():
            size = np.linalg.norm(series[index]) * np.linalg.norm(series[place])
            correlation = abs(series[index] @ series[place]) / (size or 1)
            best = max(best, (correlation, f"follows {name} (r = {correlation:.2f})"))
        return best

    def _mains(self, index: int) -> str | None:
        power = self._powers[index]
        reach = max(LINE_HZ, 2 * self.sample.spectrum[0][1])
        share, mains = max((power[self._off_line(hz) <= reach].sum(), hz) for hz in (50, 60))
        distance = self._off_line(mains)
        beside = power[(distance > reach) & (distance <= 4 * reach)]
        if share < MOST or not len(beside) or power[distance <= reach].max() < LINE_HEIGHT * beside.max():
            return None
        return f"{share:.0%} of its power is at {mains} Hz and its harmonics"

    def _heart(self, index: int) -> str | None:
        from scipy.signal import find_peaks

        sfreq, series = self.sample.sfreq, np.hstack([piece[index] for piece in self._sharp])
        longest = max(round(BEAT_SECONDS[1] * sfreq), 1)
        if len(series) < 2 * longest:
            return None
        # Every stretch of that length holds a beat, so the usual stretch's peak is a beat's height.
        height = np.median(
            np.abs(series[: len(series) // longest * longest]).reshape(-1, longest).max(axis=1)
        )
        if height < BEAT_HEIGHT * _spread(series):
            return None
        apart = max(BEAT_SECONDS[0] * sfreq, 1)
        # All beats point one way, or the R wave of one would be lined up with the S wave of another.
        sign = np.sign(np.sum(np.clip(series / height, -1, 1) ** 3))
        beats = [find_peaks(sign * piece[index], 0.6 * height, distance=apart)[0] for piece in self._sharp]
        intervals = np.concatenate([np.diff(rows) for rows in beats]) / sfreq
        if len(intervals) < FEWEST_BEATS or (usual := np.median(intervals)) > BEAT_SECONDS[1]:
            return None
        share = self._locked(index, beats, max(round(usual * sfreq / 2), 1))
        evidence = f"sharp beats, {60 / usual:.0f} a minute, make {share:.0%} of its power"
        correlation, words = self._witness("ecg", np.hstack(self._sharp), index)
        if correlation >= HEART_CORRELATION and share >= BEAT_SHARE:
            return f"{evidence}; {words}"
        steady = np.mean(np.abs(intervals / usual - 1) < 0.2) >= STEADY_SHARE and usual >= RESTING_SECONDS
        return f"regular {evidence}" if steady and share >= BEAT_SHARE else None

    def _locked(self, index: int, beats: list[np.ndarray], reach: int) -> float:
        """Return the share of the power within ``reach`` rows of the beats that their average explains."""
        padded = (np.pad(piece[index], reach) for piece in self._broad)
        around = np.vstack(
            [x[rows[:, None] + np.arange(2 * reach)] for x, rows in zip(padded, beats, strict=True)]
        )
        return float(np.mean(around.mean(axis=0) ** 2) / np.mean(around**2))

    def _map(self, index: int) -> str | None:
        """Say how the map looks like the eyes', if it does."""
        if not self.sensors:
            return None
        group = max(self.sensors, key=lambda group: np.linalg.norm(self.patterns[index, group.rows]))
        load, (right, ahead) = self.patterns[index, group.rows], group.directions.T
        front = ahead > FRONT
        if front.all() or not front.any():
            return None
        if group.kind == "eeg":
            # The median stands in for the reference, which would otherwise spread an eye over the head.
            load = load - np.median(load[~front])
        if np.mean(load[front] ** 2) <= FRONT_RATIO * np.mean(load[~front] ** 2):
            return None
        top = np.abs(load).argmax()
        across = (ahead > 0) & (right * np.sign(right[top]) < -SIDE)
        if abs(right[top]) > SIDE and (load[across] / load[top]).min(initial=0) < -OPPOSITE:
            return "left against right at the front"
        return (
            "strongest at the front" if group.kind != "eeg" or ahead[top] > FOREHEAD * ahead.max() else None
        )

    def _eye(self, index: int) -> str | None:
        slow = self._share(index, self.sample.spectrum[0] < SLOW_HZ)
        if slow < MOST:
            return None
        correlation, words = self._witness("eog", self._slow, index)
        swings = np.quantile(np.abs(self._slow[index]), 0.999) >= EYE_PEAKS * _spread(self._slow[index])
        signs = [
            words if correlation >= EYE_CORRELATION else None,
            self._map(index),
            f"large swings, with {slow:.0%} of its power under {SLOW_HZ} Hz" if swings else None,
        ]
        # One sign is too few: an EOG channel shares the EEG's reference, and the brain has a front too.
        found = [sign for sign in signs if sign]
        lone = not signs[0] and self._one_channel(index)
        return "; ".join(found[:2]) if len(found) >= 2 and not lone else None

    def _one_channel(self, index: int) -> str | None:
        shares = self.patterns[index] ** 2
        if len(shares) < FEWEST_CHANNELS or shares.max() < LONE_SHARE:
            return None
        return f"{self.names[shares.argmax()]} holds {shares.max():.0%} of its load"

    @cached_property
    def _fast(self) -> np.ndarray:
        """Series × half-second: the power in the muscle's band."""
        power, step = np.hstack(self.sample.band(MUSCLE_HZ, 100)) ** 2, max(round(self.sample.sfreq / 2), 1)
        return np.add.reduceat(power, np.arange(0, power.shape[1], step), axis=1)

    def _muscle(self, index: int) -> str | None:
        hz, power = self.sample.spectrum
        share = self._share(index, hz >= MUSCLE_HZ)
        if share < MOST:
            return None
        evidence = f"{share:.0%} of its power is above {MUSCLE_HZ} Hz"
        if np.quantile(self._fast[index], 0.98) > MUSCLE_BURSTS * np.median(self._fast[index]):
            return f"{evidence}, in bursts"
        # A tense muscle is steady too, but unlike noise it has more power up there than lower down.
        lower, upper = power[index, (hz >= 4) & (hz < 15)], power[index, (hz >= 25) & (hz < 70)]
        return evidence if len(lower) and len(upper) and np.median(upper) > 1.5 * np.median(lower) else None
