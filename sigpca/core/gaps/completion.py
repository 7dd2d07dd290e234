"""Fit a Gaussian to rows with gaps, by expectation and maximisation (Dempster, Laird and Rubin)."""

import numpy as np

from ..bulk import falling
from .factors import MOST_FACTORS, fit_factors, is_noise_free, polish
from .gaussian import Gaussian, group_gaps

# A whole covariance predicts within 5% of the best with this many rows per channel. With fewer, a few factors
# do better if they fit ...
ROWS_PER_CHANNEL = 20
# ... and if there are more channels than this, to give a bulk to find them against.
FEW_CHANNELS = 12
# With fewer rows than this, a whole covariance is mostly chance.
LEAST_ROWS_PER_CHANNEL = 2
# A step inverts a matrix per pattern of gaps. Past this many entries in all, it takes over a second.
MOST_ENTRIES = 2**24
# Steps are cheap on small data, which may then take more of them.
STEPS = (40, 200)
# Steps end when no channel's variance, total or unexplained, moves by more than this share.
SETTLED = 0.01
# Past a gap of this factor in the spectrum the data may be noise-free, which a factor model finds sooner.
CLEAR_GAP = 30


def fit_gaussian(sample: np.ndarray, least_rows: float = 0) -> Gaussian:
    """Return the mean and covariance of a time × channel sample with NaN for gaps, at any magnitude.

    A channel that is flat gets no variance, and one that is never observed a mean of NaN too. Where the
    sample is too short for a whole covariance, no factor is taken that rests on under ``least_rows`` rows.
    """
    data = np.array(sample, dtype=np.float64, order="C")
    gaps = np.isnan(data)
    low, high = np.fmin.reduce(data, axis=0), np.fmax.reduce(data, axis=0)
    live = np.flatnonzero(high > low)
    mean, noise = low.copy(), np.zeros(len(low))
    if not len(live):
        return Gaussian(mean, np.zeros((len(low), 0)), noise)
    rows = ~gaps[:, live].all(axis=1)
    if len(live) < len(low) or not rows.all():
        data, gaps = data[np.ix_(rows, live)], gaps[np.ix_(rows, live)]
    counts = len(data) - np.count_nonzero(gaps, axis=0)
    span = high[live] - low[live]
    data -= low[live]
    data /= span
    np.copyto(data, 0, where=gaps)
    centre = data.sum(axis=0) / counts
    data -= centre
    np.copyto(data, 0, where=gaps)
    size = np.sqrt(np.einsum("ij,ij->j", data, data) / counts)
    data /= size
    model = _fit_standardised(data, gaps, least_rows)
    factors = np.zeros((len(low), model.factors.shape[1]))
    factors[live] = model.factors * (size * span)[:, None]
    noise[live] = model.noise * size * span
    mean[live] += (centre + model.mean * size) * span
    return Gaussian(mean, factors, noise)


def _of_covariance(mean: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> Gaussian:
    return Gaussian(mean, vectors * np.sqrt(np.maximum(values, 0)), np.zeros(len(mean)))


def _fit_standardised(data: np.ndarray, gaps: np.ndarray, least_rows: float) -> Gaussian:
    rows, width = data.shape
    seen = (~gaps).astype(np.float64)
    broken = gaps.any(axis=1)
    groups = group_gaps(gaps[broken])
    entries = sum(columns.size * columns.shape[1] for _, columns in groups)
    short = rows < ROWS_PER_CHANNEL * width and width > FEW_CHANNELS
    # In a short sample, a whole covariance bends to each gross error and so hides it.
    possible = (
        rows >= LEAST_ROWS_PER_CHANNEL * width and entries <= MOST_ENTRIES and not (short and least_rows)
    )
    if short or not possible:
        model, few = fit_factors(data, seen, least_rows, only_few=possible)
        if few or not possible:
            return model
    whole, part, part_seen = data[~broken], data[broken], seen[broken]
    sums, products = whole.sum(axis=0), whole.T @ whole
    pairs = len(whole) + part_seen.T @ part_seen
    # Covariances taken pair by pair are a good start, once their negative eigenvalues are lifted.
    values, vectors = np.linalg.eigh((products + part.T @ part) / np.maximum(pairs, 1))
    model = _of_covariance(np.zeros(width), np.maximum(values, -values[0]) + 1e-3 * bool(groups), vectors)
    # A ridge for the weights that each channel's regression spends, on its observed rows alone. The filled
    # rows already hand their doubt on, so a ridge on those too would compound at every step.
    ridge = np.minimum(width, pairs.diagonal() / 2) / rows
    tried = np.full(width, CLEAR_GAP, float)
    for _ in range(np.clip(MOST_ENTRIES // (entries + part.size), *STEPS) if groups else 0):
        filled = (part - model.mean) * (part_seen / model.unit)
        model.white.complete(filled, groups)
        filled = filled * model.unit + model.mean
        mean = (sums + filled.sum(axis=0)) / rows
        doubt = model.white.doubt(groups) * model.unit * model.unit[:, None]
        covariance = (products + filled.T @ filled + doubt) / rows - np.outer(mean, mean)
        covariance += np.diag(model.unexplained**2 * ridge)
        values, vectors = np.linalg.eigh(covariance)
        before, model = model, _of_covariance(mean, values, vectors)
        moves = np.log([model.unexplained / before.unexplained, model.size / before.size])
        spectrum = falling(values)
        drops = spectrum[:-1] / spectrum[1:]
        count = int(drops.argmax()) + 1
        if drops.max() > tried[count] and count <= min(max(width / 2, FEW_CHANNELS), MOST_FACTORS):
            tried[count] = drops.max() * CLEAR_GAP**2
            noise = np.full(width, np.sqrt(spectrum[count:].mean()))
            exact = _exact(data, seen, Gaussian(mean, model.factors[:, -count:], noise))
            if exact is not None:
                return exact
        if 2 * np.abs(moves).max() < SETTLED:
            break
    return model


def _exact(data: np.ndarray, seen: np.ndarray, start: Gaussian) -> Gaussian | None:
    """Return a model that explains the data to rounding, if one lies near the start."""
    step = max(len(data) // (ROWS_PER_CHANNEL * data.shape[1]), 1)
    for rows in dict.fromkeys([step, 1]):
        if not seen[::rows].any(axis=0).all():
            continue
        start = polish(data[::rows], seen[::rows], start)
        if not is_noise_free(start):
            return None
    return start
