"""Choose how tall to draw each channel, and about which level."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..recording.recording import BRAIN_KINDS, SENSOR
from .drift import without_drift
from .envelope import Traces, middles_and_heights

#: The distance between channels, as in LabKitty's multiplot.
SPACING = 10.0
# The channel at this quantile of height just fills its row.
TYPICAL = 0.8
# Over this many samples a line is a solid band. Bands fill under half a row, or spikes would hide in them.
SOLID_ROWS = 40_000
# A channel with a gain of its own makes room for peaks, such as heartbeats, of up to this many heights.
PEAKS = 2.5
# A channel under this share of the tallest holds only rounding, as sin(π) times a score does.
ROUNDING = 1e-15
# A channel this many rows tall would bury its neighbours, so it gets a gain of its own.
MOST_ROWS = 8
# A table's columns that differ this much in height, and state no unit, are taken for different quantities.
UNLIKE = 10
# Earlier panels shrink if a later one would be this many rows tall at their gain.
REFIT_ROWS = 3
# An offset under this share of a row cannot be seen, so it stays, and the line is gain × data.
SMALL_OFFSET = 0.05
# A panel beside another takes its levels only if they are within this share of a row of its own.
NEAR_LEVEL = 0.2


class Group(NamedTuple):
    """Channels with one gain and one scale bar."""

    unit: str
    kind: str
    #: The name of a channel that has the gain to itself.
    alone: str = ""
    #: Whether it is alone because it is far larger than the others of its kind.
    outsized: bool = False


@dataclass(eq=False)
class Scale:
    """Channel ``i`` (from 1) is drawn at ``gain * (x - baseline) + SPACING * i``, or from the top down."""

    traces: Traces
    groups: list[Group]
    gains: np.ndarray
    baselines: np.ndarray
    #: The height of each channel in the data's units. Zero for a flat one.
    sizes: np.ndarray
    #: Whether the gain is the caller's, and so never changes.
    fixed: bool = False
    #: Whether the rows are scores, each with its own gain, and so no match for channels.
    apart: bool = False
    #: Whether the first channel is on top.
    downward: bool = False

    @property
    def places(self) -> np.ndarray:
        places = SPACING * np.arange(1, len(self.groups) + 1)
        return places[::-1] if self.downward else places

    @property
    def heights(self) -> np.ndarray:
        """Point × channel, as drawn."""
        return self.gains * (self.traces.values - self.baselines) + self.places

    @property
    def members(self) -> dict[Group, list[int]]:
        return _members(self.groups)


def given_scale(traces: Traces, gain: float) -> Scale:
    width = len(traces.columns)
    groups = [Group(*quantity) for quantity in traces.quantities]
    return Scale(
        traces,
        groups,
        np.full(width, float(gain)),
        np.zeros(width),
        middles_and_heights(traces.values)[1],
        fixed=True,
    )


def automatic_scale(traces: Traces, earlier: Sequence[Scale], under: Sequence[Scale], apart: bool) -> Scale:
    """Fit the channels to their rows, with the gains of the earlier panels that show the same things.

    An earlier panel's gains are lowered in place if this one is much larger. ``under`` are those that
    this one overlays. With ``apart``, each channel has a gain of its own.
    """
    twins = _twins(traces, [other for other in earlier if other.apart == apart])
    if not apart and all(other.traces.levelled for other, _ in twins.values()):
        traces = without_drift(traces, always=bool(twins))
    centres, sizes = middles_and_heights(traces.good_values)
    for members in _members([Group(*quantity) for quantity in traces.quantities]).values():
        sizes[members] *= sizes[members] > ROUNDING * sizes[members].max()
    groups = _groups(traces, sizes, apart)
    for index, (other, twin) in twins.items():
        groups[index] = other.groups[twin]
    gains = np.ones(len(groups))
    headroom = 2.2 if traces.span[1] - traces.span[0] > SOLID_ROWS else 1
    whole = middles_and_heights(traces.good_values, tail=0)[1]
    for group, members in _members(groups).items():
        size = _typical(sizes[members])
        size = min(whole[members].max(), PEAKS * size) if group.alone else headroom * size
        gains[members] = _shared_gain(group, size, earlier)
    baselines = np.where(np.abs(centres * gains) < SMALL_OFFSET * SPACING, 0, centres)
    for index, (other, twin) in twins.items():
        # The same level, so that a model lies on its data; but not for a residual, which is nearer zero.
        distance = abs(centres[index] - other.baselines[twin])
        rows = REFIT_ROWS if other in under else NEAR_LEVEL
        if distance <= abs(centres[index]) and distance * abs(gains[index]) < rows * SPACING:
            baselines[index] = other.baselines[twin]
    return Scale(traces, groups, gains, baselines, sizes, apart=apart)


def runs_downward(scale: Scale, earlier: Sequence[Scale], under: Sequence[Scale]) -> bool:
    """Say whether the first channel goes on top, as in EEG. An overlay lies on what is there."""
    if under:
        return under[0].downward
    if scale.traces.recording.given_kinds is not None:
        return not BRAIN_KINDS.isdisjoint(scale.traces.recording.kinds)
    # An array beside the EEG that it was made from keeps each channel in its row.
    twins = _twins(scale.traces, [other for other in earlier if other.apart == scale.apart])
    return any(other.downward for other, _ in twins.values())


def _typical(sizes: np.ndarray) -> float:
    return float(np.quantile(sizes[sizes > 0], TYPICAL, method="higher")) if sizes.any() else 0.0


def _members(groups: Sequence[Group]) -> dict[Group, list[int]]:
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    return members


def _groups(traces: Traces, sizes: np.ndarray, apart: bool) -> list[Group]:
    groups, names = [Group(*quantity) for quantity in traces.quantities], traces.names
    tabular = traces.recording.given_names is not None or traces.recording.path is not None
    for group, members in _members(groups).items():
        typical, varying = _typical(sizes[members]), [sizes[index] for index in members if sizes[index]]
        unlike = bool(varying) and typical > UNLIKE * np.quantile(varying, 1 - TYPICAL, method="lower")
        unknown = group.kind == "misc" or (tabular and group.kind == SENSOR and not group.unit)
        for index in members:
            if apart or group.kind == "stim" or (unknown and unlike):
                groups[index] = group._replace(alone=names[index])
            elif sizes[index] > MOST_ROWS * typical:
                groups[index] = group._replace(alone=names[index], outsized=True)
    return groups


def _twins(traces: Traces, earlier: Sequence[Scale]) -> dict[int, tuple[Scale, int]]:
    """Find where each channel was first drawn: by name, or by position if either side has no names."""
    twins: dict[int, tuple[Scale, int]] = {}
    for other in reversed(earlier):
        if traces.recording.given_names is not None and other.traces.recording.given_names is not None:
            where = {key: twin for twin, key in enumerate(_identities(other.traces))}
            twins |= {i: (other, where[key]) for i, key in enumerate(_identities(traces)) if key in where}
        elif len(other.groups) == len(traces.columns):
            twins |= {index: (other, index) for index in range(len(other.groups))}
    return twins


def _identities(traces: Traces) -> list[tuple[str, str]]:
    return [(name, unit) for name, (unit, _) in zip(traces.names, traces.quantities, strict=True)]


def _shared_gain(group: Group, size: float, earlier: Sequence[Scale]) -> float:
    """Return the group's gain in the earlier panels, or a new one, which they then take too."""
    sharing = [(other, [own == group for own in other.groups]) for other in earlier if group in other.groups]
    for other, members in sharing:
        if other.fixed:
            return float(other.gains[members][0])
    for other, members in sharing:
        gain = float(other.gains[members][0])
        if other.sizes[members].any() and size * gain <= REFIT_ROWS * SPACING:
            return gain
    # The floor keeps the gain of subnormal data finite.
    gain = 0.9 * SPACING / max(size, 1e-300) if size else 1.0
    for other, members in sharing:
        other.gains[members] = gain
    return gain
