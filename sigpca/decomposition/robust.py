"""Decompose a recording whose sparse gross errors must not bend the loads."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..base.errors import counted, listing
from ..core.robust import SpikeFinder, fit_spikes
from ..recording import Recording, Window
from ..recording.census import fit_columns, take_census
from ..recording.source import as_slice
from .gaps import gap_notes, gap_sample, solve_filled, with_all_means
from .measure import check_size
from .result import Decomposition
from .sample import Fitted
from .solve import Request


def _hide(finder: SpikeFinder, block: np.ndarray, window: Window, out: np.ndarray) -> None:
    out[...] = np.where(finder.find(block), np.nan, block)


def decompose_robustly(recording: Recording, request: Request) -> Decomposition:
    """Find the gross errors, and decompose as if they were gaps."""
    columns = fit_columns(recording)
    check_size(recording.n_good, len(columns))
    gaps = take_census(recording, columns).gaps
    finder = fit_spikes(np.concatenate(gap_sample(recording, columns)))
    # Nothing is known of a channel that the sample never saw, so nothing in it is flagged.
    level = np.where(np.isnan(finder.model.mean), np.inf, finder.level)
    finder = replace(finder, model=with_all_means(finder.model, recording, columns), level=level)
    hidden, picked = recording.transform(partial(_hide, finder), columns), as_slice(columns)
    counts = hidden.reduce(lambda block: np.isnan(block[:, picked]).sum(axis=0), np.add) - gaps
    result = solve_filled(hidden, request, finder.model)[0]
    total = recording.n_good * len(columns)
    note = "No cell was flagged as a gross error."
    if counts.any():
        worst = [
            f"{result.channels[i]} ({counts[i]:,})" for i in np.argsort(-counts, kind="stable") if counts[i]
        ]
        note = (
            f"Flagged as gross errors and kept out of the fit: {counted(int(counts.sum()), 'cell')} "
            f"({counts.sum() / total:.2%}), in {listing(worst, 4)}."
        )
    notes = (*result.notes, note, *gap_notes(int(gaps.sum()), 0, total))
    return replace(result, method="Robust PCA", spikes=finder, notes=notes, _fitted=Fitted.of(recording))
