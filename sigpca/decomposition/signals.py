"""Apply a decomposition to data: scores, and signals made of some of its components."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import InputError, listing
from ..core.basis import Basis
from ..core.gaps import Gaussian
from ..core.projection import SMALL_MEAN, Projection
from ..io.containers import as_array, restore
from ..io.matching import ABSENT
from ..recording import Recording, Source, Window
from ..recording.census import channel_means, refuse_infinite
from ..recording.source import floating
from .components import ComponentModel
from .sample import Fitted


class Recipe(NamedTuple):
    """The weights of the data, the chosen components and the mean in a signal."""

    data: int
    components: int
    mean: int

    @property
    def carries(self) -> bool:
        """Whether what stayed out of the fit belongs to this signal. Otherwise it is zero there."""
        return self.data + self.mean == 1


MODEL = Recipe(0, 1, 1)
COMPONENT = Recipe(0, 1, 0)
RESIDUAL = Recipe(1, -1, -1)
REMOVAL = Recipe(1, -1, 0)


def _open(model: ComponentModel, x: Any) -> tuple[Recording, np.ndarray, Basis]:
    if isinstance(model._fitted, Fitted) and x is model._fitted.recording:
        return x, model.layout.columns, model.basis
    recording, columns = model.layout.match(x, allow_absent=True)
    absent = columns == ABSENT
    if 2 * np.count_nonzero(absent) >= len(columns):
        raise InputError(
            f"Too many of the model's channels are missing or marked bad to solve from the rest: "
            f"{listing(np.array(model.channels)[absent])}. Rename or restore them, or fit again."
        )
    if not model.recentre:
        return recording, columns, model.basis
    mean = model.mean.copy()
    mean[~absent] = channel_means(recording, columns[~absent])
    return recording, columns, replace(model.basis, mean=mean)


class _Mender:
    """Estimates what gaps and gross errors hide. It does no work until it meets one."""

    def __init__(self, model: ComponentModel, basis: Basis) -> None:
        self.model, self.basis = model, basis

    @cached_property
    def gaussian(self) -> Gaussian:
        model, basis = self.model, self.basis
        root = (model.n_samples - 1) ** 0.5
        factors = basis.loads * model.singular_values * basis.scale[:, None] / root
        if model.correlation is not None:
            values, vectors = np.linalg.eigh(model.correlation)
            factors = factors @ (vectors * np.sqrt(np.maximum(values, 0)))
        left = np.sqrt(np.maximum(1 - model.explained_per_channel, 0))
        return Gaussian(basis.mean, factors, model.channel_norms * basis.scale / root * left)

    def __call__(self, piece: np.ndarray) -> np.ndarray:
        refuse_infinite(piece, self.model.channels)
        return self.gaussian.fill(piece) if self.model.spikes is None else self.model.spikes.mend(piece)


def _projection(
    model: ComponentModel, basis: Basis, components: np.ndarray | slice, dtype: np.dtype, **weights: Any
) -> Callable[[np.ndarray, np.ndarray], None]:
    spread = model.channel_norms * basis.scale * (SMALL_MEAN / model.n_samples**0.5)
    small = not np.count_nonzero(np.abs(basis.mean) > spread)
    mend = _Mender(model, basis)
    projection = Projection.of(basis.select(components), dtype, small_mean=small, mend=mend, **weights)
    if model.spikes is None:
        return projection

    def robustly(block: np.ndarray, out: np.ndarray) -> None:
        mended = mend(block)
        projection(mended, out)
        if projection.data_weight:
            out += block - mended

    return robustly


def widened(block: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Put the absent channels back as gaps, so that they are solved from the others."""
    if len(present) == block.shape[1]:
        return block
    whole = np.full((len(block), len(present)), np.nan, floating(block.dtype))
    whole[:, present] = block
    return whole


def scores(model: ComponentModel, x: Any) -> Source:
    """Return the scores of every row of ``x``, computed on demand."""
    recording, columns, basis = _open(model, x)
    present = columns != ABSENT
    projection = _projection(model, basis, slice(None), floating(recording.source.dtype))

    def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
        projection(widened(block, present), out)

    return recording.derive(kernel, columns[present], model.n_components)


def score_recording(model: ComponentModel, x: Any) -> Recording:
    """Return the scores of ``x`` as channels named by their labels, with its times and annotations."""
    recording = _open(model, x)[0]
    units = set(model.layout.units)
    unit = units.pop() if len(units) == 1 and not model.scaled else ""
    return recording.with_channels(scores(model, recording), model.labels, unit)


def project(model: ComponentModel, x: Any) -> Any:
    return as_array(scores(model, x))


def signal(model: ComponentModel, x: Any, components: np.ndarray | slice, recipe: Recipe) -> Any:
    recording, columns, basis = _open(model, x)
    present = columns != ABSENT
    weights = {"gains": recipe.components, "data_weight": recipe.data, "mean_weight": recipe.mean}
    projection = _projection(model, basis, components, floating(recording.source.dtype), **weights)
    # A robust model's flat channels go through the projection, which takes their gross errors out.
    flat = (model.channel_norms[present] == 0).nonzero()[0] if model.spikes is None else []

    def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
        whole = widened(block, present)
        target = out if whole is block else np.empty_like(whole)
        projection(whole, target)
        if target is not out:
            out[...] = target[:, present]
        if len(flat):
            given = block[:, flat]
            out[:, flat] = np.where(np.isnan(given), out[:, flat], given if recipe.carries else 0)

    result = recording.transform(kernel, columns[present], fill=None if recipe.carries else 0)
    return recording.source.quickly(restore, result)
