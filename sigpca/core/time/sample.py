"""The stretches that a model of time is fitted to, in standard units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .model import TimeModel
from .outliers import Screen


@dataclass(frozen=True, eq=False)
class Sample:
    """Each channel's mean and standard deviation, and stretches of the channels that are not flat."""

    mean: np.ndarray
    scale: np.ndarray
    stretches: list[np.ndarray]
    #: The share of their cells that is observed.
    seen: float
    #: What was taken out of them as no reading.
    screen: Screen

    @staticmethod
    def of(stretches: Sequence[np.ndarray]) -> Sample:
        lengths = [len(stretch) for stretch in stretches]
        channels = np.empty((stretches[0].shape[1], sum(lengths)))
        np.concatenate([stretch.T for stretch in stretches], axis=1, out=channels)
        screen = Screen.of(channels)
        screen.apply(channels)
        low, high = (np.nan_to_num(extreme.reduce(channels, axis=1)) for extreme in (np.fmin, np.fmax))
        # In shares of its range, no channel's squares overflow.
        live, span = high > low, high - low
        shares = (channels[live] - low[live, None]) / span[live, None]
        counts = np.count_nonzero(~np.isnan(shares), axis=1)
        middle = np.fmax(shares, 0).sum(axis=1) / counts
        shares -= middle[:, None]
        spread = np.sqrt(np.fmax(shares**2, 0).sum(axis=1) / counts)
        z = np.divide(shares.T, spread, order="C")
        low[live] += middle * span[live]
        span[live] *= spread
        return Sample(low, span, np.split(z, np.cumsum(lengths)[:-1]), counts.sum() / max(z.size, 1), screen)

    @property
    def width(self) -> int:
        return self.stretches[0].shape[1]

    def flat_model(self) -> TimeModel:
        return TimeModel.without_lags(self.mean, np.zeros((len(self.mean), 0)), self.scale)

    def restored(self, model: TimeModel) -> TimeModel:
        """Return a model of the stretches as one of all channels, in the data's units."""
        width, live = len(self.mean), np.flatnonzero(self.scale)
        mean = self.mean.copy()
        mean[live] += model.mean * self.scale[live]
        coefficients, innovation = np.zeros((model.lags, width, width)), np.eye(width)
        coefficients[:, live[:, None], live] = model.coefficients
        innovation[np.ix_(live, live)] = model.innovation
        start, past = np.eye(model.lags * width), (np.arange(model.lags)[:, None] * width + live).ravel()
        start[np.ix_(past, past)] = model.start
        return TimeModel(mean, self.scale, coefficients, innovation, start)
