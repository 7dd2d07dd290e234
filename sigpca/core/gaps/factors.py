"""A factor model fitted to the observed cells alone, for data too short for a whole covariance.

The steps are Rubin and Thayer's EM for factor analysis, with each sum taken over the observed cells.
"""

import numpy as np

from ..bulk import above_bulk, edge, falling
from .gaussian import BATCH_VALUES, LEAST_NOISE, Gaussian

# A step costs the square of the number of factors per cell; real recordings gain little past this.
MOST_FACTORS = 40
# With more factors per channel than this, a factor model saves under half of the parameters.
FEW_FACTORS = 0.25
MOST_STEPS = 60
MOST_ROUNDS = 8
# Steps end when the noise variances move by less than this share, on average.
SETTLED = 0.01
# A channel's noise is pulled towards the median channel's with the weight of this many samples.
PRIOR_SAMPLES = 2
# Long gaps make echoes of a component; those added in one round are within this factor of the strongest.
ROUND_RANGE = 8


def is_noise_free(model: Gaussian) -> bool:
    """Tell whether a model of standardised data explains it to rounding."""
    return bool(model.noise.max() ** 2 <= LEAST_NOISE * 1e-4)


def _weighted_grams(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return ``vectors.T @ diag(w) @ vectors`` for each row ``w`` of the weights."""
    size = vectors.shape[1]
    step = max(BATCH_VALUES // max(size**2, 1), 1)
    grams = np.zeros((len(weights), size**2))
    for start in range(0, len(vectors), step):
        part = vectors[start : start + step]
        grams += weights[:, start : start + step] @ (part[:, :, None] * part[:, None]).reshape(len(part), -1)
    return grams.reshape(len(weights), size, size)


def _scores(data: np.ndarray, seen: np.ndarray, model: Gaussian) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's expected scores, and their covariance."""
    white = model.factors / model.unit[:, None]
    systems = _weighted_grams(seen, white) + np.eye(white.shape[1])
    sides = ((data - model.mean) * seen) @ (white / model.unit[:, None])
    doubts = np.linalg.inv(systems)
    return (doubts @ sides[:, :, None])[:, :, 0], doubts


def _step(data: np.ndarray, seen: np.ndarray, model: Gaussian) -> Gaussian:
    scores, doubts = _scores(data, seen, model)
    rows, count = scores.shape
    design = np.column_stack([scores, np.ones(rows)])
    doubt = (seen.T @ doubts.reshape(rows, -1)).reshape(seen.shape[1], count, count)
    systems = _weighted_grams(seen.T, design)
    # The prior on the loads counts only while there is noise, and keeps a barely seen channel solvable.
    systems[:, :count, :count] += doubt + model.unit[:, None, None] ** 2 * np.eye(count)
    solved = np.linalg.solve(systems, (data.T @ design)[:, :, None])[:, :, 0]
    factors, mean = solved[:, :count], solved[:, count]
    squares = (((data - design @ solved.T) * seen) ** 2).sum(axis=0)
    if not model.noise.max() ** 2 < LEAST_NOISE:
        squares += np.einsum("ci,cij,cj->c", factors, doubt, factors)
    free = np.maximum(seen.sum(axis=0) - count - 1, 0)
    pooled = np.median(squares / np.maximum(free, 1))
    noise = np.sqrt((squares + PRIOR_SAMPLES * pooled) / (free + PRIOR_SAMPLES))
    # Standardising the scores again (Liu, Rubin and Wu's parameter expansion) saves most of the steps.
    centre = scores.mean(axis=0)
    spread = (scores - centre).T @ (scores - centre) / rows + doubts.mean(axis=0)
    return Gaussian(mean + factors @ centre, factors @ np.linalg.cholesky(spread), noise)


def polish(data: np.ndarray, seen: np.ndarray, model: Gaussian) -> Gaussian:
    """Improve a model until it settles. ``data`` is standardised, with zeros where ``seen`` is 0."""
    for _ in range(MOST_STEPS):
        before, model = model, _step(data, seen, model)
        change = np.abs(np.log((model.noise + LEAST_NOISE) / (before.noise + LEAST_NOISE))).mean()
        if 2 * change < SETTLED or model.noise.max() < LEAST_NOISE:
            break
    return model


def _further(
    data: np.ndarray, seen: np.ndarray, model: Gaussian, least_rows: float
) -> tuple[np.ndarray, bool]:
    """Return the strongest components of the model's residual as factors, and whether they stand clear."""
    rows, count = len(data), model.factors.shape[1]
    residual = (data - model.mean - _scores(data, seen, model)[0] @ model.factors.T) * seen / model.unit
    wide = rows < data.shape[1]
    values, vectors = np.linalg.eigh(residual @ residual.T if wide else residual.T @ residual)
    values = falling(values)[: len(values) - count]
    clear = above_bulk(values, max(data.shape)).count
    # Many weak factors look like a wide bulk, but independent noise cannot make one that wide.
    weak = int((values > values.mean() * edge(min(data.shape) / max(data.shape))).sum())
    # In wide data gross errors can, as they make some rows louder than others.
    found = clear or (0 if wide and least_rows else weak)
    values, axes = values[:found], vectors[:, ::-1][:, :found]
    scores = axes if wide else residual @ axes / np.sqrt(values)
    shared = np.flatnonzero((scores**4).sum(axis=0) * min(least_rows, rows / 8) <= 1)
    strong = shared[values[shared] > values[shared].max(initial=0) / ROUND_RANGE]
    chosen = strong[: min(MOST_FACTORS, min(data.shape) // 2) - count]
    return residual.T @ scores[:, chosen] * model.unit[:, None] / np.sqrt(rows), bool(clear)


def fit_factors(
    data: np.ndarray, seen: np.ndarray, least_rows: float = 0, only_few: bool = False
) -> tuple[Gaussian, bool]:
    """Add factors while the residual holds more than noise. Also tell whether a few clear ones were enough.

    With ``only_few``, stop as soon as they are not.
    """
    width, few = data.shape[1], True
    model = Gaussian(np.zeros(width), np.zeros((width, 0)), np.ones(width))
    for _ in range(MOST_ROUNDS):
        further, clear = _further(data, seen, model, least_rows)
        if not further.shape[1]:
            break
        factors = np.hstack([model.factors, further])
        few = few and clear and factors.shape[1] <= FEW_FACTORS * width
        if only_few and not few:
            break
        model = polish(data, seen, Gaussian(model.mean, factors, model.noise))
        if is_noise_free(model):
            break
    return model, few
