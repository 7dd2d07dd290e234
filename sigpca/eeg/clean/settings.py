"""The numbers that applying a cleaner depends on. It saves them, so its results outlast a change here."""

from __future__ import annotations

from dataclasses import dataclass

from . import evidence
from .cap import LONE_SHARE, Cap
from .gaps import LONGEST_BRIDGE, SHORTEST_DROPOUT


@dataclass(frozen=True)
class Limits:
    """The thresholds of the search for bursts."""

    #: A component stands out at this many times the variance of a usual frame's largest.
    stands_out: float = 4.0
    #: See the constants of ``evidence`` and ``cap``.
    level: float = evidence.LEVEL
    alpha_hz: float = evidence.ALPHA_HZ
    lone: float = LONE_SHARE
    #: A pop covers this share of its height in this many seconds. The sharpest spike covers half.
    step_share: float = 0.65
    step_seconds: float = 0.008
    #: A rhythm has this share of its power within this many Hz of its peak. A tug seldom has.
    rhythm_share: float = 0.85
    rhythm_hz: float = 1.01
    #: For 99% of dipoles in the outer brain, the splines' error is under this many times the square of the
    #: electrodes' spacing, and under the next figure from 32 channels up. One electrode alone has over 1.
    rough_per_square: float = 3.0
    least_rough: float = 0.7
    #: Regression on the neighbours in the data, where there are no positions, needs more room.
    least_rough_unplaced: float = 0.9
    #: This share of a channel's variance is added to each, which keeps that regression to near neighbours.
    loading: float = 0.03
    #: A rhythm is evidence for the brain, so its map must be this many times as rough.
    rhythm_room: float = 1.7
    #: A map is the eyes' if their maps leave under this share of it. Blinks differ by about 0.1.
    unlike_eyes: float = 0.3
    #: The independent values that an eye's slow waves have in one frame.
    eye_values: int = 4
    #: An electrode takes part in a fault if its load is this many standard errors.
    clear: float = 3.0
    #: Under an average reference the channels' sum has under this share of their variances.
    averaged: float = 0.02

    def rough(self, cap: Cap) -> float:
        """Return the roughness that a source inside the skull does not reach on this cap."""
        least = self.least_rough if cap.placed.any() else self.least_rough_unplaced
        return max(self.rough_per_square * cap.spacing**2, least)


@dataclass(frozen=True)
class Marking:
    """How what is found becomes events. Sizes are in units of the median channel's quiet EEG."""

    #: An event of the eyes, or of no source, is marked from this size.
    notable: float = 4.0
    #: A burst that is subtracted is marked from this size. A smaller one changes next to nothing.
    slight: float = 0.5
    #: This is 1 to 2 mV, which no brain makes.
    impossible: float = 150.0
    #: An event lasts while it has this share of its peak.
    tail: float = 0.15
    #: The lids close for under this many seconds in a blink.
    longest_blink: float = 1.0
    #: Marks of one kind this many seconds apart are one event. Blinks are counted one by one.
    pause: float = 0.25


@dataclass(frozen=True)
class Timing:
    """How gaps and streams are dealt with. Times are in seconds."""

    #: See ``gaps``.
    longest_bridge: float = LONGEST_BRIDGE
    shortest_dropout: float = SHORTEST_DROPOUT
    #: One channel's dropout up to this long is filled from the others.
    longest_fill: float = 2.0
    #: A shorter stretch cannot be filtered and is carried through.
    shortest_cleaned: float = 0.25
    #: A stream is searched this often, and its output is less than two such hops behind.
    live_hop: float = 0.125
    #: The width in Hz of a stream's notch at each mains line: 30 dB deep if that has wandered by 0.03 Hz.
    live_notch_hz: float = 2.0
