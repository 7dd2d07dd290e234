"""A denoiser in plain words and a table."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...decomposition.describe import unused_findings
from ...io.matching import Channels
from .engine import Engine

#: A denoiser's public attributes, by name.
Values = dict[str, Any]

# A sensor is called noisy at this many times the median noise of at least this many that have its unit.
NOISY = 3
LEAST_ALIKE = 5
# A sensor that loses this share of its variance had next to no signal.
ALL_NOISE = 0.95


def _method(method: str, count: int, engine: Engine) -> list[str]:
    if engine.patches is not None:
        patches = engine.patches
        lines = [
            f"The channels are a dense array, filtered in patches of {patches.length} samples × "
            f"{patches.span} channels."
        ]
    elif engine.bands is not None:
        lines = [
            f"Kept {counted(count, 'component')} in {counted(len(engine.bands.gains), 'frequency band')}, "
            f"with frames of {engine.bands.length:,} samples."
        ]
    else:
        weights = "in full" if method == "truncate" else "each at its optimal gain"
        lines = [f"Kept {counted(count, 'component')} of each row, {weights}."]
    if engine.wavelets is not None:
        sharpened = counted(int(np.count_nonzero(engine.wavelets.weights)), "sensor")
        lines.append(f"Wavelets follow the steps and transients of {sharpened}.")
    if (steady := engine.bands or engine.patches) is not None and np.ptp(steady.colour):
        lines.append("The noise is coloured.")
    return lines


def _noisy(layout: Channels, noise: np.ndarray) -> list[str]:
    """Name the sensors far noisier than their like. Nameless columns are taken to be alike."""
    names, groups = layout.names, defaultdict(list)
    for index, (unit, kind) in enumerate(zip(layout.units, layout.kinds, strict=True)):
        if noise[index] > 0 and (unit or layout.given_names is None):
            groups[unit, kind].append(index)
    found = []
    for group in groups.values():
        ratios = noise[group] / np.median(noise[group])
        if len(group) >= LEAST_ALIKE:
            found += [(ratio, index) for ratio, index in zip(ratios, group, strict=True) if ratio > NOISY]
    return [f"{names[index]} ({ratio:.3g}×)" for ratio, index in sorted(found, reverse=True)]


def _removal(values: Values, active: np.ndarray, engine: Engine | None) -> list[str]:
    """Say what is done to the channels that the engine works on."""
    if engine is None:
        return ["No channel can be denoised, so nothing is removed."]
    lines, shares = [], values["removed_share"][active]
    if engine.mains is not None:
        lines.append(
            f"Mains hum is removed at {listing(f'{line.nominal:g}' for line in engine.mains.lines)} Hz."
        )
    if engine.in_time or engine.rows is not None:
        lines += [
            f"Removed as noise: {_share(np.median(shares))} of the median sensor's variance, "
            f"and up to {_share(shares.max())} in channel {engine.names[shares.argmax()]}.",
            *_method(values["method"], values["n_components"], engine),
        ]
    else:
        nothing = "Nothing else" if lines else "Nothing"
        lines.append(
            f"{nothing} is removed: the sensors share too little to tell their signal from their noise."
        )
    if values["spike_share"].any():
        lines.append(f"Spikes are repaired in {_share(values['spike_share'].mean())} of the cells.")
    if gappy := int(np.count_nonzero(values["gap_share"][active][engine.repair.fillable])):
        blank = "" if engine.repair.fills_blank_rows else ", except where every sensor is missing"
        lines.append(f"Gaps are filled in {counted(gappy, 'sensor')}{blank}.")
    return lines


def _sensors(values: Values, layout: Channels, active: np.ndarray, engine: Engine | None) -> list[str]:
    """Name the sensors that need a word of their own."""
    names, unfilled = np.array(layout.names), np.zeros(len(layout), bool)
    idle: tuple[str, ...] = ()
    unfiltered = [] if engine is None else list(names[active[engine.unfiltered]])
    if engine is not None:
        unfilled[active] = ~engine.repair.fillable
        idle = engine.names if not engine.in_time and engine.rows is None else ()
    stuck = zip(names, values["stuck_share"], strict=True)
    empty = (values["removed_share"] > ALL_NOISE) & (values["spike_share"] == 0)
    groups = {
        "Dead, with one value throughout": values["dead"],
        "Stuck or saturated at times, and left as they are there": [
            f"{name} ({_share(share)})" for name, share in stuck if 0 < share < 1
        ],
        "Noisier than most sensors of their unit": _noisy(layout, values["noise"]),
        "Not filtered, as neither other sensors nor time tell their signal from noise": unfiltered,
        "Almost nothing but noise": list(names[empty]),
        "Gaps stay in sensors that the others cannot predict": list(
            names[unfilled & (values["gap_share"] > 0)]
        ),
        "Returned unchanged": [
            f"{name} ({why})"
            for name, why in values["untouched"].items()
            if why != "dead" and name not in idle
        ],
    }
    return [f"{title}: {listing(items)}." for title, items in groups.items() if items]


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _table(values: Values, layout: Channels) -> Table:
    shown = map(display_unit, layout.units, layout.kinds)
    columns = {
        "Channel": values["channels"],
        "Noise": [
            "" if np.isnan(noise) else f"{noise * factor:.3g} {unit}".strip()
            for noise, (unit, factor) in zip(values["noise"], shown, strict=True)
        ],
        "Removed": [_share(share) for share in values["removed_share"]],
    }
    for title, shares in {
        "Spikes": values["spike_share"],
        "Gaps": values["gap_share"],
        "Stuck": values["stuck_share"],
    }.items():
        if shares.any():
            columns[title] = [_share(share) if share else "" for share in shares]
    return Table("Sensors", list(columns), list(zip(*columns.values(), strict=True)))


def describe(values: Values, layout: Channels, active: np.ndarray, engine: Engine | None) -> Summary:
    """Return the summary of a denoiser with these public values."""
    title = (
        f"Denoiser ({values['method']}) of {counted(values['n_samples'], 'sample')} × "
        f"{counted(len(layout), 'channel')}"
    )
    findings = [
        *_removal(values, active, engine),
        *_sensors(values, layout, active, engine),
        *unused_findings(values["unused"]),
    ]
    return Summary(title, findings, [_table(values, layout)], values)
