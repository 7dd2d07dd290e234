"""Rebuild bad channels from the good ones."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .cap import SMOOTHING, spline_weights
from .channels import FEWEST_TO_COMPARE, FLAT, MISSING

#: The reasons, beside those that the search finds, for which a channel is not used.
REFERENCE, MARKED = "reference", "marked bad"
# A flat channel is the reference if splines give it under this share of the median channel's variance.
# They give a dead one about the median's, and in real recordings under this once in a hundred.
REFERENCE_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Repairs:
    """The bad channels, as indices into the cleaner's channels, and what they are rebuilt from.

    One may have the reason REFERENCE. It is flat by right, so it is neither used nor rebuilt.
    """

    channels: np.ndarray
    reasons: tuple[str, ...]
    #: Channel × 3 positions in metres, NaN where unknown.
    positions: np.ndarray
    #: Channel × channel covariance of the quieter frames, and the number of values behind it.
    covariance: np.ndarray
    samples: int
    #: The splines' smoothing, and the fewest channels that they are drawn through.
    smoothing: float = SMOOTHING
    fewest: int = FEWEST_TO_COMPARE

    def with_flat(self, channels: np.ndarray) -> Repairs:
        reasons = (*self.reasons, *[FLAT] * len(channels))
        return replace(self, channels=np.concatenate([self.channels, channels]), reasons=reasons)

    def with_reference(self) -> Repairs:
        """Name the flat channel towards which its neighbours fade, if there is one."""
        variances = self.covariance.diagonal()
        good = np.delete(np.arange(len(variances)), self.channels)
        flat = (np.array(self.reasons, str) == FLAT) & (variances[self.channels] == 0)
        weights, methods = self.weights(good, flat)
        predicted = (weights @ self.covariance[np.ix_(good, good)] * weights).sum(axis=1)
        predicted[np.array(methods, str) != "splines"] = np.inf
        limit = REFERENCE_SHARE * np.median(variances[good])
        reasons = list(self.reasons)
        if (predicted < limit).any():
            reasons[np.flatnonzero(flat)[predicted.argmin()]] = REFERENCE
        return replace(self, reasons=tuple(reasons))

    @property
    def faulty(self) -> np.ndarray:
        return np.array(self.reasons, str) != REFERENCE

    def weights(self, sources: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the wanted channels' weights on the sources, and each one's method, or "" for none."""
        channels, placed = self.channels[wanted], np.isfinite(self.positions).all(axis=1)
        weights, methods = np.zeros((len(channels), len(sources))), [""] * len(channels)
        by_splines = placed[channels] & (placed[sources].sum() >= self.fewest)
        if by_splines.any():
            known, unknown = self.positions[sources[placed[sources]]], self.positions[channels[by_splines]]
            weights[np.ix_(by_splines, placed[sources])] = spline_weights(known, unknown, self.smoothing)
        for index, (channel, reason) in enumerate(zip(channels, np.array(self.reasons)[wanted], strict=True)):
            if by_splines[index]:
                methods[index] = "splines"
            elif reason == FLAT and not self.covariance[channel, channel]:
                weights[index], methods[index] = 1 / len(sources), "mean"
            elif reason not in (MISSING, MARKED) or self.covariance[channel, channel]:
                weights[index], methods[index] = self._regression(channel, sources), "regression"
        return weights, methods

    def _regression(self, channel: int, sources: np.ndarray) -> np.ndarray:
        """Predict a noisy channel from the others: its noise is unrelated to them, but its EEG is not.

        All are taken about the sources' mean, since under an average reference that holds the noise too.
        """
        mix = np.eye(len(self.covariance))
        mix[:, sources] -= 1 / len(sources)
        centred = mix @ self.covariance @ mix.T
        # Ridge regression, with the prior that about three neighbours share the weight.
        ridge = 3 * len(sources) * centred[channel, channel] / self.samples
        among = centred[np.ix_(sources, sources)] + ridge * np.eye(len(sources))
        row = np.linalg.lstsq(among, centred[sources, channel], rcond=None)[0]
        return row - row.mean() + 1 / len(sources)
