"""A decomposition in plain words and a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import counted, listing
from ..core.summary import Summary, Table
from ..core.units import display_unit

if TYPE_CHECKING:
    from .result import Decomposition

# One of two channels always holds half the variance, so "most" starts a little higher.
DOMINANT_SHARE = {2: 0.9, 3: 0.7}


def unused_findings(unused: Mapping[str, str]) -> list[str]:
    """Say which channels stayed out of a fit, grouped by reason."""
    groups = defaultdict(list)
    for name, reason in unused.items():
        groups[reason].append(name)
    parts = "; ".join(f"{listing(names, 4)} ({reason})" for reason, names in groups.items())
    return [f"Left out of the fit and carried through: {parts}."] if groups else []


def score_unit(model: Decomposition) -> tuple[str, float]:
    """Return the unit to show scores in, and the factor that takes them there."""
    shown = set(map(display_unit, model.layout.units, model.layout.kinds))
    return shown.pop() if len(shown) == 1 and model.scaling == "none" else ("", 1.0)


def _findings(model: Decomposition) -> list[str]:
    count, flat = model.n_components, model.flat_channels
    explain = "explains" if count == 1 else "explain"
    lines = [
        f"{counted(count, 'component')} {explain} {model.explained_total:.1%} of the "
        f"{'variance' if model.centred else 'sum of squares (not centred)'}. "
        f"Suggested rank: {model.suggested_rank}.",
        f"Scaling: {model.scaling}.",
    ]
    shares = (model.channel_norms / model.channel_norms.max()) ** 2
    varying = int(np.count_nonzero(model.channel_norms))
    if varying > 1 and 1 / shares.sum() > DOMINANT_SHARE.get(varying, 0.5):
        lines.append(
            f"Channel {model.channels[shares.argmax()]} alone holds {1 / shares.sum():.0%} of the variance. "
            'If it is faulty, leave it out; if its unit differs, use scale="std" (--scale std).'
        )
    if model.rank < min(varying, model.n_samples - 1):
        lines.append(f"The {varying:,} channels that vary span only {counted(model.rank, 'dimension')}.")
    if flat:
        lines.append(f"Flat, and carried through: {listing(flat)}.")
    if count and not model.complete and model.storage_ratio() > 1:
        lines.append(f"Loads and scores take {model.storage_ratio():.1f} times less storage than the data.")
    return [*lines, *unused_findings(model.unused), *model.notes]


def _table(model: Decomposition) -> Table:
    unit, factor = score_unit(model)
    spread = model.singular_values / (model.n_samples - 1) ** 0.5 * factor
    names = model.channels
    columns = {
        "Component": model.labels,
        f"Std ({unit})" if unit else "Std": [f"{value:.4g}" for value in spread],
        "Variance": [f"{share:.2%}" for share in model.explained_ratio],
        "Cumulative": [f"{share:.2%}" for share in np.cumsum(model.explained_ratio)],
    }
    if model.power_ratio is not None:
        columns["Over reference"] = [f"{ratio:.3g}×" for ratio in model.power_ratio]
    columns["Largest loads"] = [
        ", ".join(names[i] for i in np.argsort(-np.abs(load), kind="stable")[:3] if load[i])
        for load in model.loads.T
    ]
    return Table("Components", list(columns), list(zip(*columns.values(), strict=True)))


def describe(model: Decomposition) -> Summary:
    title = (
        f"{model.method} of {counted(model.n_samples, 'sample')} × {counted(len(model.layout), 'channel')}"
    )
    names = (
        "method channels n_samples n_components singular_values explained_variance explained_ratio "
        "explained_per_channel suggested_rank rank centred scaling flat_channels unused"
    )
    values = {name: getattr(model, name) for name in names.split()} | {"storage_ratio": model.storage_ratio()}
    if model.power_ratio is not None:
        values["power_ratio"] = model.power_ratio
    return Summary(title, _findings(model), [_table(model)], values)
