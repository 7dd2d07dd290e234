"""Sentences on channels that the summaries of several models share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..base.errors import listing
from ..io.matching import Channels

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


def imbalance_findings(norms: np.ndarray, layout: Channels) -> list[str]:
    """Say when some channels outweigh the others."""
    sizes = norms / norms.max()
    varying, share = int(np.count_nonzero(sizes)), 1 / (sizes**2).sum()
    advice = 'use scale="std" (--scale std).'
    if varying > 1 and share > DOMINANT_SHARE.get(varying, 0.5):
        return [
            f"Channel {layout.names[sizes.argmax()]} alone holds {share:.0%} of the variance. "
            f"If it is faulty, leave it out; if its unit differs, {advice}"
        ]
    small = [name for name, size in zip(layout.names, sizes, strict=True) if 0 < size < TINY_SIZE]
    if small and not all(layout.units):
        return [f"Too small beside the others to count: {listing(small, 4)}. If units differ, {advice}"]
    return []
