"""sigpca as scikit-learn transformers. This module needs the "sklearn" extra."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np

from .base.errors import InputError, require
from .core.basis import Basis, signs
from .core.minka import minka_rank
from .core.projection import SMALL_MEAN, Projection
from .decomposition import Decomposition
from .decomposition.fit import fit_complete
from .decomposition.measure import GapsFound
from .decomposition.solve import Request
from .recording import ArraySource, Recording
from .sensors.denoise import fit_denoiser

require("sklearn", "sklearn")

from scipy.sparse import issparse  # noqa: E402
from sklearn import decomposition  # noqa: E402
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.utils import assert_all_finite  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["PCA", "Denoiser"]

FLOATS = [np.float64, np.float32]
# A singular value under this share of the first is rounding error, which whitening must not blow up.
NULL_VALUE = 1e-12
# A centred copy of this many values stays in the cache, so working in pieces would gain nothing.
ONE_PRODUCT_VALUES = 2**16
# The denoiser's score hides one cell in this many, which leaves the rest of each row to predict it from.
HIDE_EVERY = 10


class PCA(decomposition.PCA):
    """scikit-learn's PCA with sigpca's solver: exact at any offset, and faster on long or wide data.

    It has the same parameters, attributes and methods, and subclasses the original. On dense data
    ``svd_solver`` and the settings of the approximate solvers have no effect, and the input is never
    changed. Sparse data goes to scikit-learn's own solvers.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        That many components, enough to explain that share of the variance, Minka's choice, or all.
    whiten : bool
        Whether to give the scores unit variance. Components that have no variance give zeros.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> PCA(2).fit(load_iris().data).explained_variance_ratio_.round(3).tolist()
    [0.925, 0.053]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to ``X``, sample × feature. ``y`` is ignored."""
        if issparse(X):
            return super().fit(X)
        self._fit_dense(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit to ``X`` and return its scores, sample × component."""
        return super().fit_transform(X) if issparse(X) else self._project(self._fit_dense(X))

    def transform(self, X: Any) -> Any:
        """Return the scores of ``X``, sample × component."""
        if issparse(X):
            return super().transform(X)
        check_is_fitted(self)
        return self._project(self._checked(X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        least = 2 if reset else 1
        # On small input, checking an array that is already right would take a third of the time.
        if type(X) is np.ndarray and X.dtype in FLOATS and X.ndim == 2 and X.size and len(X) >= least:
            if reset:
                self.__dict__.pop("feature_names_in_", None)
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_"):
                return X
        # NaN and inf show in the solver's sums, and need no pass of their own.
        return validate_data(
            self, X, dtype=FLOATS, ensure_all_finite=False, ensure_min_samples=least, reset=reset
        )

    def _fit_dense(self, X: Any) -> np.ndarray:
        self._validate_params()
        x = self._checked(X, reset=True)
        (samples, width), most, wanted = x.shape, min(x.shape), self.n_components
        if wanted == "mle" and samples < width:
            raise InputError("n_components='mle' needs at least as many samples as features. Give a number.")
        if isinstance(wanted, Integral) and int(wanted) > most:
            raise InputError(
                f"n_components={wanted} must be between 0 and min(n_samples, n_features)={most}."
            )
        values, loads, mean, norms = np.zeros(most), np.empty((width, 0)), x[0], np.zeros(width)
        if model := self._decompose(x):
            values[: model.n_components] = model.singular_values
            loads, mean, norms = model.loads, model.mean, model.channel_norms
        total = np.hypot.reduce(norms)
        shares = (values / (total or 1)) ** 2
        if wanted == "mle":
            count = minka_rank(values / (samples - 1) ** 0.5, samples)
        elif wanted is None or isinstance(wanted, Integral):
            count = most if wanted is None else int(wanted)
        else:
            count = max(loads.shape[1], 1)
        with np.errstate(over="ignore"):
            self.explained_variance_ = (values[:count] ** 2 / (samples - 1)).astype(x.dtype)
            left = (total * max(1 - shares[:count].sum(), 0) ** 0.5 / (samples - 1) ** 0.5) ** 2
            if model and model.complete:
                # Summed and not subtracted, which keeps its digits when it is tiny.
                left = (values[count:] ** 2).sum() / (samples - 1)
            self.noise_variance_ = x.dtype.type(left / (most - count)) if count < most else 0.0
        self.components_ = _extended(loads[:, :count], count).astype(x.dtype, copy=False)
        self.singular_values_ = values[:count].astype(x.dtype)
        self.explained_variance_ratio_ = shares[:count].astype(x.dtype)
        self.mean_, self.n_samples_, self.n_components_ = mean.astype(x.dtype), samples, count
        self._small_mean = bool((np.abs(mean) <= norms * (SMALL_MEAN / samples**0.5)).all())
        return x

    def _decompose(self, x: np.ndarray) -> Decomposition | None:
        """Return the components that were asked for, or as many as there are; None if nothing varies."""
        recording, wanted = Recording(ArraySource(x)), self.n_components
        request = Request(scale=None)
        if isinstance(wanted, Integral) and int(wanted) < len(x):
            request = Request(max(int(wanted), 1), scale=None)
        elif not isinstance(wanted, Integral | str | None):
            request = Request(variance=float(wanted), scale=None)
        try:
            return recording.source.quickly(fit_complete, recording, request)
        except (GapsFound, InputError):
            self._refuse_gaps(x)
        # Constant features leave fewer components than were asked for.
        return fit_complete(recording, Request(scale=None)) if (x != x[0]).any() else None

    def _refuse_gaps(self, x: np.ndarray) -> np.ndarray:
        assert_all_finite(x, estimator_name=type(self).__name__, input_name="X")
        return x

    def _project(self, x: np.ndarray) -> np.ndarray:
        filters, dtype = self.components_.T, np.result_type(x, self.components_)
        if self.whiten:
            values = self.singular_values_
            real = values > NULL_VALUE * values.max(initial=0)
            filters = filters * (real * (self.n_samples_ - 1) ** 0.5 / np.where(real, values, 1))
        small = getattr(self, "_small_mean", False)
        if x.size <= ONE_PRODUCT_VALUES or (small and x.dtype == dtype):
            with np.errstate(invalid="ignore"):
                scores = (x if small else x - self.mean_) @ np.ascontiguousarray(filters, dtype)
                if small:
                    scores -= self.mean_ @ filters
            # A gap or an inf anywhere in a row reaches all of the row's scores.
            if not (scores.size and np.isfinite(scores[:, 0]).all()):
                self._refuse_gaps(x)
            return scores
        basis = Basis(self.mean_, np.ones(len(filters), dtype), filters, filters)
        projection = Projection.of(basis, dtype, small_mean=small, mend=self._refuse_gaps)
        recording = Recording(ArraySource(x))
        return recording.derive(
            lambda block, _, out: projection(block, out), slice(None), filters.shape[1], dtype
        ).load()


def _extended(loads: np.ndarray, count: int) -> np.ndarray:
    """Return ``count`` orthonormal rows: the loads, and then directions in which the data does not vary."""
    rows = np.zeros((count, len(loads)))
    rows[: loads.shape[1]] = loads.T
    covered = np.einsum("ij,ij->i", loads, loads)
    for index in range(loads.shape[1], count):
        feature = covered.argmin()
        row = -rows[:index, feature] @ rows[:index] if covered[feature] else rows[index]
        row[feature] += 1
        rows[index] = row * (signs(row[:, None]) / np.linalg.norm(row))
        covered += rows[index] ** 2
    return rows


class Denoiser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Remove each feature's own noise, and fill NaN: ``fit_denoiser(x, method="broadband")``.

    Each row is denoised by itself, so rows may be shuffled or split. The output has the input's features.

    Parameters
    ----------
    n_components : int, optional
        The most components to keep. By default the data decides.

    Attributes
    ----------
    n_components_ : int
    noise_ : ndarray, feature
        Each feature's noise, as a standard deviation.
    model_ : sigpca.sensors.denoiser.Denoiser
        The fitted model, with its summary.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = np.outer(rng.normal(size=1000), np.ones(16))
    >>> error = Denoiser().fit_transform(truth + rng.normal(size=truth.shape)) - truth
    >>> bool(error.std() < 0.3)
    True
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to ``X``, sample × feature. ``y`` is ignored."""
        x = validate_data(self, X, dtype=FLOATS, ensure_all_finite="allow-nan", ensure_min_samples=2)
        self.model_ = fit_denoiser(x, "broadband", self.n_components, time_axis=0)
        self.n_components_, self.noise_ = self.model_.n_components, self.model_.noise
        return self

    def transform(self, X: Any) -> Any:
        """Return ``X`` denoised. A NaN stays where the other features cannot predict it."""
        return self._denoised(self._checked(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well hidden cells of ``X`` are predicted: R², averaged over the features that vary.

        It needs no clean data, and too many components cannot raise it, so a grid search can use it.
        """
        x = self._checked(X).astype(np.float64)
        every = min(HIDE_EVERY, x.shape[1])
        hidden = np.arange(len(x))[:, None] % every == np.arange(x.shape[1]) % every
        seen = ~np.isnan(x)
        mean = np.nansum(x, axis=0) / np.maximum(seen.sum(axis=0), 1)
        guess = self._denoised(np.where(hidden, np.nan, x))
        guess = np.where(np.isnan(guess), mean, guess)
        errors, sizes = (
            np.hypot.reduce(np.where(hidden & seen, abs(x - z), 0), axis=0) for z in (guess, mean)
        )
        varies = (sizes > 0) & (np.fmax.reduce(x) > np.fmin.reduce(x))
        return float(1 - np.mean((errors[varies] / sizes[varies]) ** 2)) if varies.any() else 0.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, ensure_all_finite="allow-nan", reset=False)

    def _denoised(self, x: np.ndarray) -> np.ndarray:
        return self.model_.apply(Recording(ArraySource(x))).data
