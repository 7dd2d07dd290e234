"""A decomposition in plain words and a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..base.errors import counted, listing
from ..base.summary import Summary, Table
from ..base.units import display_unit

if TYPE_CHECKING:
    from .result import Decomposition

# One of two channels always holds half the variance, so "most" starts a little higher.
DOMINANT_SHARE = {2: 0.9, 3: 0.7}
# A channel under this share of the largest one's size has a ten-thousandth of its weight in the fit.
TINY_SIZE = 0.01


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


def _verdict(model: Decomposition) -> str:
    count, rank = model.n_components, model.suggested_rank
    what = "variance" if model.centred else "sum of squares (not centred)"
    if not count:
        return "No component stands above the noise (the suggested rank is 0), so none is kept."
    above = f"{rank:,} {'stands' if rank == 1 else 'stand'} above the noise (the suggested rank)"
    if model.complete and model.method.endswith("PCA") and model.correlation is None and 0 < rank < count:
        # That all of them explain everything tells nothing.
        share = model.explained_ratio[:rank].sum()
        return f"Of {count:,} components, {above}, with {share:.1%} of the {what}."
    explain = "explains" if count == 1 else "explain"
    return f"{counted(count, 'component')} {explain} {model.explained_total:.1%} of the {what}. {above}."


def _imbalance(model: Decomposition) -> list[str]:
    """Say when some channels outweigh the others."""
    sizes = model.channel_norms / model.channel_norms.max()
    varying, share = int(np.count_nonzero(sizes)), 1 / (sizes**2).sum()
    advice = 'use scale="std" (--scale std).'
    if varying > 1 and share > DOMINANT_SHARE.get(varying, 0.5):
        return [
            f"Channel {model.channels[sizes.argmax()]} alone holds {share:.0%} of the variance. "
            f"If it is faulty, leave it out; if its unit differs, {advice}"
        ]
    small = [name for name, size in zip(model.channels, sizes, strict=True) if 0 < size < TINY_SIZE]
    if small and not all(model.layout.units):
        return [f"Too small beside the others to count: {listing(small, 4)}. If units differ, {advice}"]
    return []


def _findings(model: Decomposition) -> list[str]:
    count, flat = model.n_components, model.flat_channels
    varying = int(np.count_nonzero(model.channel_norms))
    plain = ", so larger channels count for more" if model.scaling == "none" else ""
    lines = [_verdict(model), f"Scaling: {model.scaling}{plain}.", *_imbalance(model)]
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
