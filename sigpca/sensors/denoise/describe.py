"""A denoiser in plain words and a table."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...decomposition.describe import unused_findings

if TYPE_CHECKING:
    from .model import Denoiser

# A sensor is called noisy at this many times the median noise of at least this many that have its unit.
NOISY = 3
LEAST_ALIKE = 5
# A sensor that loses this share of its variance had next to no signal.
ALL_NOISE = 0.95


def _method(model: Denoiser) -> list[str]:
    bands = model.engine.bands if model.engine else None
    if bands is None:
        weights = "in full" if model.method == "truncate" else "each at its optimal gain"
        return [f"Kept {counted(model.n_components, 'component')} of each row, {weights}."]
    lines = [
        f"Kept {counted(model.n_components, 'component')} in {counted(len(bands.gains), 'frequency band')}, "
        f"with frames of {bands.length:,} samples."
    ]
    if np.ptp(bands.colour):
        lines.append("The noise is coloured.")
    return lines


def _noisy(model: Denoiser) -> list[str]:
    """Name the sensors far noisier than their like. Nameless columns are taken to be alike."""
    groups = defaultdict(list)
    for index, (unit, kind) in enumerate(zip(model.layout.units, model.layout.kinds, strict=True)):
        if model.noise[index] > 0 and (unit or model.layout.given_names is None):
            groups[unit, kind].append(index)
    found = []
    for group in groups.values():
        ratios = model.noise[group] / np.median(model.noise[group])
        if len(group) >= LEAST_ALIKE:
            found += [(ratio, index) for ratio, index in zip(ratios, group, strict=True) if ratio > NOISY]
    return [f"{model.channels[index]} ({ratio:.3g}×)" for ratio, index in sorted(found, reverse=True)]


def _findings(model: Denoiser) -> list[str]:
    names = np.array(model.channels)
    stuck = [(name, share) for name, share in zip(names, model.stuck_share, strict=True) if 0 < share < 1]
    fillable, unfilled = np.zeros((2, len(names)), bool)
    if model.engine is not None:
        fillable[model.active], unfilled[model.active] = model.engine.fillable, ~model.engine.fillable
    idle = model.engine is not None and model.engine.alone.all()
    groups = {
        "Dead, with one value throughout": model.dead,
        "Stuck or saturated at times, and left as they are there": [f"{n} ({_share(s)})" for n, s in stuck],
        "Noisier than most sensors of their unit": _noisy(model),
        "Almost nothing but noise": list(names[(model.removed_share > ALL_NOISE) & (model.spike_share == 0)]),
        "Gaps stay in sensors that the others cannot predict": list(names[unfilled & (model.gap_share > 0)]),
        "Returned unchanged": [
            f"{n} ({why})"
            for n, why in model.untouched.items()
            if why != "dead" and not (idle and n in names[model.active])
        ],
    }
    shares = model.removed_share[model.active]
    if model.engine is None:
        lines = ["No channel can be denoised, so nothing is removed."]
    elif idle:
        lines = ["Nothing is removed: the sensors share too little to tell their signal from their noise."]
    else:
        lines = [
            f"Removed as noise: {_share(np.median(shares))} of the median sensor's variance, "
            f"and up to {_share(shares.max())} in channel {names[model.active[shares.argmax()]]}.",
            *_method(model),
        ]
    if model.spike_share.any() and not idle:
        lines.append(f"Spikes are repaired in {_share(model.spike_share.mean())} of the cells.")
    if gappy := int(np.count_nonzero(model.gap_share[fillable])):
        lines.append(f"Gaps are filled in {counted(gappy, 'sensor')}, except where every sensor is missing.")
    lines += [f"{title}: {listing(items)}." for title, items in groups.items() if items]
    return [*lines, *unused_findings(model.unused)]


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _table(model: Denoiser) -> Table:
    shown = map(display_unit, model.layout.units, model.layout.kinds)
    columns = {
        "Channel": model.channels,
        "Noise": [
            "" if np.isnan(noise) else f"{noise * factor:.3g} {unit}".strip()
            for noise, (unit, factor) in zip(model.noise, shown, strict=True)
        ],
        "Removed": [_share(share) for share in model.removed_share],
    }
    for title, shares in {
        "Spikes": model.spike_share,
        "Gaps": model.gap_share,
        "Stuck": model.stuck_share,
    }.items():
        if shares.any():
            columns[title] = [_share(share) if share else "" for share in shares]
    return Table("Sensors", list(columns), list(zip(*columns.values(), strict=True)))


def describe(model: Denoiser) -> Summary:
    title = (
        f"Denoiser ({model.method}) of {counted(model.n_samples, 'sample')} × "
        f"{counted(len(model.layout), 'channel')}"
    )
    names = (
        "method channels n_samples n_components noise removed_share spike_share gap_share stuck_share "
        "dead stuck untouched unused"
    )
    return Summary(
        title, _findings(model), [_table(model)], {name: getattr(model, name) for name in names.split()}
    )
