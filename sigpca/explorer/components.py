"""A decomposition as the subject of a page."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.errors import InputError
from ..decomposition import Decomposition, signals
from ..eeg.review import review_components
from ..io.matching import ABSENT
from ..plot.pairs import data_of, on_demand
from ..recording import Recording
from ..report.figures import is_from_head
from .events import EventList
from .maps import scalp_maps
from .spectra import cross_spectra
from .subject import Joined, Subject, packed, shown_columns, shown_units

# Each card's scores take as much room as a channel, and its cross-spectra grow with their number.
MOST_CARDS = 64


def components_subject(pca: Decomposition, x: Any) -> Subject:
    if not pca.n_components:
        raise InputError("The model has no components. Decompose again with n_components (-k) of 1 or more.")
    recording, used, several = data_of(pca, x)
    present, count = used != ABSENT, min(pca.n_components, MOST_CARDS)
    columns = shown_columns(recording, used[present])
    factors = shown_units(recording, columns)[1]
    # In units of the largest score's spread, so that their squares stay in range whatever the data's size.
    largest = pca.singular_values.max() or 1.0
    size = largest / (pca.n_samples - 1) ** 0.5
    scores = signals.scores(pca, recording)
    source = Joined((recording.source, columns, factors), (scores, np.arange(count), 1 / size))

    where = {column: row for row, column in enumerate(used.tolist())}
    rows = np.array([where.get(column, ABSENT) for column in columns.tolist()])
    varying = present & (pca.channel_norms > 0)
    patterns = pca.loads[:, :count].T * _relative_scale(pca)
    spreads = pca.singular_values[:count] / largest
    correlation = np.eye(count) if pca.correlation is None else pca.correlation[:count, :count]
    details = {
        "kind": "components",
        "names": pca.labels[:count],
        "verdicts": _verdicts(pca, recording, count),
        "shares": pca.explained_ratio[:count].tolist(),
        "restShare": max(1 - float(pca.explained_ratio[:count].sum()), 0),
        "hasRest": count < pca.n_components or not pca.complete,
        # For each channel that is drawn.
        "modelled": (rows != ABSENT).tolist(),
        "flat": (~varying[rows] & (pca.spikes is None)).tolist(),
        "means": (_means(pca, recording, columns) * factors).tolist(),
        "loads": packed(pca.loads[rows, :count].T * (pca.scale[rows] * size * factors) * (rows != ABSENT)),
        "patterns": packed(patterns[:, rows] * (rows != ABSENT), "<f4"),
        # The products of the loads, and of the scores, from which a turn's lengths and shares follow.
        "loadProducts": packed(pca.loads[:, :count].T @ pca.loads[:, :count]),
        "scoreProducts": packed(correlation * np.outer(spreads, spreads)),
        "heads": scalp_maps(recording, used[varying], patterns[:, varying]),
        "spectra": cross_spectra(recording, source, len(columns) + np.arange(count)),
    }
    left_out = ["Of several recordings, the page shows the first."] if several else []
    if count < pca.n_components:
        left_out.append(
            f"The first {count} of {pca.n_components:,} components have cards. The rest are the residual."
        )
    return Subject(recording, columns, source, pca.summary(), details, EventList(recording), left_out)


def _relative_scale(pca: Decomposition) -> np.ndarray:
    """Return what undoes the scaling among electrodes of one kind, so that a map is that of the scalp."""
    kinds, relative = np.array(pca.layout.kinds), np.ones(len(pca.scale))
    for kind in set(pca.layout.kinds) - {"sensor", "misc"}:
        relative[kinds == kind] = pca.scale[kinds == kind] / np.median(pca.scale[kinds == kind])
    return relative


def _means(pca: Decomposition, recording: Recording, columns: np.ndarray) -> np.ndarray:
    """Return what is left of each column without any component. A joint model takes the recording's own."""
    row = recording.good_spans[0][0] if recording.good_spans else 0
    nothing = pca.reconstruct(on_demand(recording), keep=0)
    return np.nan_to_num(nothing.source.read(row, row + 1)[0, columns].astype(np.float64), posinf=0, neginf=0)


def _verdicts(pca: Decomposition, recording: Recording, count: int) -> list[tuple[str, str]]:
    """Return each component's suggested label, which may be empty, and the reason."""
    if is_from_head(pca, recording):
        review = review_components(pca, recording, range(count))
        return list(zip(review.labels, review.evidence, strict=True))
    if pca.criterion != "variance":
        return [("", "")] * count
    rank = pca.suggested_rank
    noise = ("noise", f"no larger than noise would be: the suggested rank is {rank:,}")
    return [("", "stands above the noise") if index < rank else noise for index in range(count)]
