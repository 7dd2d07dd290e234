"""Suggest what a component is, on the evidence that the cleaner removes by.

Each rule returns its evidence in words, or None.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..clean import evidence
from ..clean.cap import LONE_SHARE, lone_share
from .sample import Sample, Sensors

# Power under this frequency in Hz is drift, and would hide all else in unfiltered data.
DRIFT_HZ = 1
# A label needs the artifact to be most of the component: this share of its power above the drift.
MOST = 0.5
# Hum lies within this many Hz of a multiple of the mains frequency, and this far over its neighbours.
LINE_HZ, LINE_HEIGHT = 1.5, 4
# Eyes move in this band, and the QRS complex lies in the next.
EYE_BAND, HEART_BAND = (0.5, 12), (8, 35)
# The average beat explains this share of the power; less than most, since beats vary and are brief.
BEAT_SHARE = 0.3
# Muscle comes in bursts if its loudest half-seconds have this multiple of the usual power.
MUSCLE_BURSTS = 3
# With fewer channels, brain sources lie on one channel too.
FEWEST_CHANNELS = 8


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
            if words := rule(index):
                return name, words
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

    @cached_property
    def _beside_hum(self) -> np.ndarray:
        return np.minimum(self._off_line(50), self._off_line(60)) > LINE_HZ

    def _share(self, index: int, band: np.ndarray) -> float:
        """Return a band's share of the power, hum aside."""
        power = self._powers[index] * self._beside_hum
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
        sfreq, pieces = self.sample.sfreq, [piece[index] for piece in self._sharp]
        correlation, words = self._witness("ecg", np.hstack(self._sharp), index)
        vouched = correlation >= evidence.CORRELATION
        if (beats := evidence.beats_in(pieces, sfreq, steady=not vouched)) is None:
            return None
        usual = np.median(np.concatenate([np.diff(rows) for rows in beats])) / sfreq
        share = self._locked(index, beats, max(round(usual * sfreq / 2), 1))
        found = f"sharp beats, {60 / usual:.0f} a minute, make {share:.0%} of its power"
        return None if share < BEAT_SHARE else f"{found}; {words}" if vouched else f"regular {found}"

    def _locked(self, index: int, beats: list[np.ndarray], reach: int) -> float:
        """Return the share of the power within ``reach`` rows of the beats that their average explains."""
        padded = (np.pad(piece[index], reach) for piece in self._broad)
        around = np.vstack(
            [x[rows[:, None] + np.arange(2 * reach)] for x, rows in zip(padded, beats, strict=True)]
        )
        return float(np.mean(around.mean(axis=0) ** 2) / np.mean(around**2))

    def _map(self, index: int) -> str | None:
        """Say how the map looks like the eyes', if it does."""
        for group in self.sensors:
            if label := group.kind == "eeg" and group.cap.eye_label(self.patterns[index, group.rows]):
                return "strongest at the front" if label == "blink" else "left against right at the front"
            if group.kind != "eeg" and group.in_front(self.patterns[index, group.rows]):
                return "strongest at the front"
        return None

    def _eye(self, index: int) -> str | None:
        hz, sfreq = self.sample.spectrum[0], self.sample.sfreq
        if hz[-1] < evidence.MUSCLE_HZ or hz[1] > DRIFT_HZ:
            return None
        pulses, one_sided = evidence.pulses_in(self._slow[index], sfreq, 0)
        if one_sided:
            behaviour = f"{len(pulses)} pulses like blinks"
        elif evidence.eye_spectrum(hz, self._powers[index]):
            behaviour = f"{self._share(index, hz < 5):.0%} of its power is under 5 Hz"
        else:
            return None
        # Behaviour is too little: the brain has slow waves too.
        correlation, words = self._witness("eog", self._slow, index)
        if correlation >= evidence.CORRELATION:
            return f"{words}; {self._map(index) or behaviour}"
        place = None if self._one_channel(index) else self._map(index)
        return place and f"{place}; {behaviour}"

    def _one_channel(self, index: int) -> str | None:
        load = self.patterns[index]
        if len(load) < FEWEST_CHANNELS or (share := lone_share(load)) < LONE_SHARE:
            return None
        return f"{self.names[np.abs(load - np.median(load)).argmax()]} holds {share:.0%} of its load"

    @cached_property
    def _fast(self) -> np.ndarray:
        """Series × half-second: the power in the muscle's band."""
        power = np.hstack(self.sample.band(evidence.MUSCLE_HZ, evidence.HIGHEST_HZ)) ** 2
        step = max(round(self.sample.sfreq / 2), 1)
        return np.add.reduceat(power, np.arange(0, power.shape[1], step), axis=1)

    def _muscle(self, index: int) -> str | None:
        hz, powers = self.sample.spectrum[0], self._powers
        if hz[-1] < evidence.MUSCLE_HZ + 4 or hz[1] > DRIFT_HZ:
            return None
        passed = self._beside_hum & (hz <= evidence.passband_end(hz, np.median(powers, axis=0)))
        level = evidence.muscle_level(hz[passed], powers[index, passed])
        share = self._share(index, hz >= evidence.MUSCLE_HZ)
        found = f"{share:.0%} of its power is above {evidence.MUSCLE_HZ} Hz"
        bursting = np.quantile(self._fast[index], 0.98) > MUSCLE_BURSTS * np.median(self._fast[index])
        if share < MOST or level < (evidence.LEVEL if bursting else evidence.STEADY_LEVEL):
            return None
        return f"{found}, in bursts" if bursting else found
