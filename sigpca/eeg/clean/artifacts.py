"""What a fit has learned about the good channels, and the search of a frame's spectra with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...core.mains import Line
from .background import Background
from .bursts import Search
from .cap import Cap
from .drift import Drift
from .heart import Heart
from .settings import Limits, Marking, Timing
from .sources import Sources
from .waves import Gains, Part

#: The labels of the parts that hold all frames of the sources with a fixed map.
EYES, STEADY_MUSCLE = "eyes", "steady muscle"


@dataclass(frozen=True, eq=False)
class Artifacts:
    """The artifacts of some channels, and the quiet EEG that they are told from."""

    cap: Cap
    lines: tuple[Line, ...]
    heart: Heart | None
    eyes: Sources | None
    muscle: Sources | None
    background: Background
    #: Each channel's usual offset.
    offsets: np.ndarray
    limits: Limits = field(default_factory=Limits)
    gains: Gains = field(default_factory=Gains)
    drift: Drift = field(default_factory=Drift)
    marking: Marking = field(default_factory=Marking)
    timing: Timing = field(default_factory=Timing)

    def keep(self, channels: np.ndarray) -> Artifacts:
        """Return the same for the channels of this mask."""
        if channels.all():
            return self
        return replace(
            self,
            cap=replace(self.cap, positions=self.cap.positions[channels]),
            lines=tuple(line.keep(channels) for line in self.lines),
            heart=self.heart and self.heart.keep(channels),
            eyes=self.eyes and self.eyes.keep(channels),
            muscle=self.muscle and self.muscle.keep(channels),
            background=self.background.keep(channels),
            offsets=self.offsets[channels],
        )

    def maps(self, stages: tuple[str, ...]) -> dict[str, np.ndarray]:
        """Return the scalp map of each lasting source of these stages, by a name for people."""
        found: list[tuple[str, np.ndarray]] = []
        for sources, stage in ((self.eyes, "eyes"), (self.muscle, "muscle")):
            if sources and stage in stages:
                found += zip(sources.labels, sources.loads.T, strict=True)
        if self.heart and "heart" in stages:
            found.append(("heartbeat", self.heart.beat[np.argmax(np.ptp(self.heart.beat, axis=1))]))
        for line in self.lines if "mains" in stages else ():
            # The peak is a density over three bins, and has a twin at the negative frequency.
            excess = np.maximum(line.peak.diagonal().real - line.flanks.diagonal(), 0)
            found.append((f"mains {line.nominal:g} Hz", np.sqrt(6 / line.seconds * excess)))
        maps, counts = {}, Counter[str]()
        for label, load in found:
            counts[label] += 1
            maps[label if counts[label] == 1 else f"{label} {counts[label]}"] = load
        return maps

    @cached_property
    def usual(self) -> float:
        """The root mean square of quiet EEG on the median channel."""
        return float(np.median(self.background.sizes))

    @property
    def notable(self) -> float:
        """The size from which an event is worth a mark."""
        return self.marking.notable * self.usual

    @cached_property
    def _search(self) -> Search:
        eyes = self.eyes.loads if self.eyes else np.zeros((len(self.cap.positions), 0))
        return Search(self.background, self.cap, eyes, self.limits, self.gains)

    def parts(self, spectra: np.ndarray, window: np.ndarray, sfreq: float) -> Iterator[Part]:
        """Yield what is found in spectra of EEG without drift, hum or heartbeat. They are used up."""
        yield from self._search.find(spectra, window, sfreq)
        hz = np.arange(len(spectra)) / self.background.seconds
        if self.muscle:
            waves = self.muscle.waves(spectra, hz, window, sfreq, np.ones((1, 1)), self.gains)
            yield Part(STEADY_MUSCLE, 0, waves, self.muscle.loads)
        if self.eyes:
            waves = self.eyes.waves(spectra, hz, window, sfreq, self._search.loudness(spectra), self.gains)
            yield Part(EYES, 0, waves, self.eyes.loads)
