"""Denoise rows as they arrive."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.mains import notches
from ...core.time import Bounds
from ...decomposition.signals import widened
from ...io.containers import one_row, restore
from ...io.matching import ABSENT, Channels
from ...recording.census import refuse_infinite
from ...recording.source import ArraySource, floating
from .engine import Engine
from .envelope import rest
from .kalman import KalmanFilter, leanings, noise_gain, running_means, summary
from .mains import Mains
from .outliers import OutlierTest, predicted
from .repair import ABSURD

# The most rows that are predicted at once. A gap or a spike among them wastes the work on those after it.
BATCH_ROWS = 1024


class _Group:
    """The Kalman filter of one group of channels, and what it remembers."""

    def __init__(
        self, test: OutlierTest, kalman: KalmanFilter, columns: slice, index: int, extremes: Bounds
    ) -> None:
        self.model, self.memories, self.weights = test.model, kalman.memories, kalman.weights[:, columns]
        self.low, self.high = extremes.low[columns], extremes.high[columns]
        self.limits, self.several = test.limits, test.several
        self.noise = noise = kalman.noise[columns]
        covariance, self.drifts = kalman.covariances[index], kalman.drifts[index] if kalman.drifts else None
        self.gain, self.most = noise_gain(covariance, noise, kalman.samples), kalman.most[columns]
        self.precision = np.linalg.inv(covariance + np.diag(1e-6 * noise**2 + 1e-12 * covariance.diagonal()))
        self.sizes = np.sqrt(self.precision.diagonal())
        self.past = self.means = np.empty(0)
        #: The channels whose last reading was taken for a spike, or was as far out.
        self.odd = np.zeros(len(noise), bool)

    def _errors(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row less its prediction, and the running means before and after each."""
        guess = predicted(self.model, np.concatenate([self.past, rows]))
        means = running_means(rows, self.memories, self.means)
        return rows - guess - np.einsum(
            "mc,mtc->tc", self.weights, leanings(means[:, :-1], guess, self.memories, self.noise)
        ), means

    def _remember(self, rows: np.ndarray, means: np.ndarray) -> None:
        self.past, self.means = np.concatenate([self.past, rows])[len(rows) :], means

    def _completed(self, error: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """Return a row's errors with the unknown ones replaced by their mean given the others."""
        error = np.where(unknown, 0, error)
        error[unknown] = -np.linalg.solve(
            self.precision[np.ix_(unknown, unknown)], self.precision[unknown] @ error
        )
        return error

    def _odd_row(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take a row with gaps or outliers. Return it mended, and its error."""
        guess = -self._errors(np.zeros((1, len(row))))[0][0]
        gaps = np.isnan(row)
        outliers = np.zeros_like(gaps)
        for _ in range(self.several):
            error = self._completed(row - guess, gaps | outliers)
            sizes = np.abs(error @ self.precision) / self.sizes
            if not (sizes > self.limits).any():
                break
            outliers[(sizes * (sizes > self.limits)).argmax()] = True
        # What lasts for a second row is a step, and what several sensors see is an event.
        spikes = outliers & ~self.odd & (outliers.sum() < self.several)
        error, self.odd = self._completed(row - guess, gaps | spikes), outliers
        # In a long gap the filter feeds on its own predictions, which must not run away.
        lately = np.vstack([self.low, self.high, self.means])
        filled = np.clip(guess + error, lately.min(axis=0), lately.max(axis=0))
        mended = np.where(gaps | spikes, filled, row)[None]
        self._remember(mended, running_means(mended, self.memories, self.means)[:, 1])
        return mended[0], error

    def push(self, rows: np.ndarray) -> np.ndarray:
        """Return these rows denoised."""
        if self.means.ndim != 2:
            first = np.where(np.isnan(rows[0]), self.model.mean, rows[0])
            self.past, self.means = (
                np.tile(first, (count, 1)) for count in (self.model.lags, len(self.memories))
            )
        mended, errors, before = rows.copy(), np.empty(rows.shape), self.means
        done, batch = 0, BATCH_ROWS
        while done < len(rows):
            part = rows[done : done + batch]
            error, means = self._errors(part)
            plain = (np.abs(error @ self.precision) <= self.limits * self.sizes).all(axis=1)
            count = len(part) if plain.all() else int(plain.argmin())
            errors[done : done + count] = error[:count]
            self._remember(part[:count], means[:, count])
            done, self.odd, batch = done + count, self.odd & (not count), min(2 * count + 8, BATCH_ROWS)
            if count < len(part):
                mended[done], errors[done] = self._odd_row(rows[done])
                done += 1
        removed = errors @ self.gain
        if self.drifts is not None:
            removed += summary(mended, running_means(mended, self.memories, before)[:, :-1]) @ self.drifts
        return mended - np.clip(removed, -self.most, self.most)


class _Notches:
    """Causal notches at the lines of hum. A gap is fed to them as the reading before it."""

    def __init__(self, mains: Mains) -> None:
        self.mains, self.sections = mains, notches(mains.lines, mains.sfreq, mains.notch_hz)
        self.state = np.zeros((len(self.sections), 2, len(mains.size)))
        self.last = np.zeros((1, len(mains.size)))

    def push(self, block: np.ndarray) -> np.ndarray:
        from scipy.signal import sosfilt

        z = np.concatenate([self.last, (block - self.mains.centre) / self.mains.size])
        heard = np.abs(z) < self.mains.wild
        z = np.take_along_axis(z, np.maximum.accumulate(heard * np.arange(len(z))[:, None]), axis=0)[1:]
        notched, self.state = sosfilt(self.sections, z, axis=0, zi=self.state)
        self.last = z[-1:]
        return block - (z - notched) * self.mains.size


class LiveEngine:
    """An engine's causal counterpart: rows of its channels in, the same rows out."""

    def __init__(self, engine: Engine, kalman: KalmanFilter | None) -> None:
        self.engine = engine
        self.notches = None if engine.mains is None else _Notches(engine.mains)
        reach = 0 if engine.envelope is None else engine.envelope.reach
        self.recent = np.full((reach, len(engine.names)), np.nan)
        self.groups: list[tuple[slice, _Group]] = []
        if kalman is not None and engine.envelope is not None:
            for index, (columns, test) in enumerate(engine.repair):
                self.groups.append((columns, _Group(test, kalman, columns, index, engine.envelope.extremes)))

    def push(self, block: np.ndarray) -> np.ndarray:
        engine = self.engine
        refuse_infinite(block, list(engine.names))
        block = block if self.notches is None else self.notches.push(block)
        if not self.groups:
            engine.by_rows(block, out := np.empty(block.shape))
            return out
        white = engine.whitened(block)
        absurd = np.abs(white) > ABSURD
        white[absurd] = np.nan
        clean = np.hstack([group.push(white[:, columns]) for columns, group in self.groups])
        out = self._in_range(clean, white, np.where(absurd, np.nan, block))
        missing = np.isnan(block)
        out[missing & ~engine.repair.filled(missing)] = np.nan
        return out if engine.repair.repairs_spikes else np.where(absurd, block, out)

    def _in_range(self, clean: np.ndarray, white: np.ndarray, block: np.ndarray) -> np.ndarray:
        """Return the result in the channels' units, held within the latest readings."""
        engine, count = self.engine, len(self.recent)
        assert engine.envelope is not None
        readings = np.concatenate([self.recent, block])
        self.recent, removed = readings[-count:], white - clean
        engine.envelope.hold(removed, white, engine.whitened(readings), ahead=False)
        out = np.where(np.isnan(block), clean * engine.unit + engine.mean, block - removed * engine.unit)
        rest(engine.bounds, out, readings, slice(count, None), ahead=False)
        return out


class DenoiserStream:
    """Denoises blocks of rows as they arrive. Get one from :meth:`sigpca.Denoiser.live`."""

    def __init__(self, layout: Channels, active: np.ndarray, running: LiveEngine | None) -> None:
        self._layout, self._active, self._running = layout, active, running
        self._empty: Any = np.empty((0, layout.width))

    def push(self, block: Any) -> Any:
        """Return this block denoised, row for row and in the container that it came in.

        It is time × channel, or a single row, with NaN for gaps, and follows on from the block before.
        """
        shape = getattr(block, "shape", ())
        # The length of a Dask frame is lazy, and cannot be compared.
        if any(isinstance(size, int) and not size for size in shape):
            return block
        if self._layout.width > 1 and len(shape) == 1 and tuple(shape) == (self._layout.width,):
            rows = self.push(one_row(block))
            return getattr(rows, "iloc", rows)[0]
        recording, columns = self._layout.match(block, allow_absent=True)
        present, data = columns != ABSENT, recording.data.astype(floating(recording.source.dtype))
        if self._running is not None:
            whole = widened(data[:, columns[present]], present).astype(np.float64)
            clean, given = self._running.push(whole[:, self._active]), present[self._active]
            data[:, columns[self._active[given]]] = clean[:, given]
        out = restore(recording.replace(source=ArraySource(data)))
        if hasattr(out, "shape") and hasattr(out, "__getitem__") and not hasattr(out, "dask"):
            self._empty = out[:, :0] if recording.time_axis else out[:0]
        return out

    def flush(self) -> Any:
        """Return the rows that were held back: none, in the form of the last block."""
        return self._empty
