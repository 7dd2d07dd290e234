"""The fitted EEG cleaner."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from ...base.errors import InputError
from ...base.summary import Summary
from ...base.threads import single_blas
from ...io.matching import ABSENT, Channels
from ...io.model import Model
from ...recording import Recording
from .artifacts import Artifacts
from .channels import FLAT
from .cleaning import Cleaning
from .describe import Fitted, describe_cleaner
from .live import LiveCleaner
from .pipeline import Pipeline
from .repairs import MARKED, Repairs
from .sample import AVERAGE_SIZE, Glance, check_size, glance
from .spans import Spans, rows_of

# Rates this close, as a ratio, put the tenth harmonic of the mains in the same bin.
SAME_RATE = 2e-4


@dataclass(frozen=True, eq=False, repr=False)
class EEGCleaner(Model):
    """What :func:`fit_eeg_cleaner` learned about a recording's artifacts and its quiet EEG.

    Attributes
    ----------
    channels : list of str
        The EEG channels that it cleans.
    mains : list of float
        The frequencies of hum that it removes, in Hz.
    bad_channels : dict
        Each channel that it repairs, and why: "flat", "noisy", "uncorrelated", "often missing" or
        "marked bad".
    maps : dict
        The scalp map of each lasting source that it removes, with a value for each of ``channels`` in its
        unit: a typical peak for "blink", "eye movement" and "heartbeat", and the root mean square for
        "muscle" and for "mains 50 Hz" and the like. Further maps of one kind are numbered from 2.
    eye_loads : dict
        Those of the maps that are the eyes'.
    """

    kind: ClassVar[str] = "eeg_cleaner"

    layout: Channels
    sfreq: float
    stages: tuple[str, ...]
    #: The factor that takes each channel into the fit's unit, and a usual step between rows in that unit.
    scale: np.ndarray
    step: float
    repairs: Repairs
    #: These describe the good channels only, so a repaired one never lowers their rank.
    artifacts: Artifacts
    unused: dict[str, str]
    #: Whether the fitted data had an average reference, and positions that it contradicts.
    averaged: bool = False
    misplaced: bool = False
    #: The seconds of EEG that the fit read, or 0 if that is not known.
    seconds: float = 0.0
    #: Data has an average reference if the channels' mean is under this share of a channel.
    average_size: float = AVERAGE_SIZE

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @property
    def mains(self) -> list[float]:
        return [line.nominal for line in self.artifacts.lines if "mains" in self.stages]

    @property
    def bad_channels(self) -> dict[str, str]:
        pairs = zip(self.repairs.channels, self.repairs.reasons, strict=True)
        return {self.channels[index]: reason for index, reason in compress(pairs, self._mended(self.repairs))}

    @property
    def maps(self) -> dict[str, np.ndarray]:
        return self._maps(self.stages)

    @property
    def eye_loads(self) -> dict[str, np.ndarray]:
        return self._maps(tuple({"eyes"} & set(self.stages)))

    def _maps(self, stages: tuple[str, ...]) -> dict[str, np.ndarray]:
        maps = {}
        for name, load in self.artifacts.maps(stages).items():
            maps[name] = np.zeros(len(self.layout))
            maps[name][self._good] = load / self.scale[self._good]
        return maps

    @property
    def _good(self) -> np.ndarray:
        return np.delete(np.arange(len(self.layout)), self.repairs.channels)

    def _mended(self, repairs: Repairs) -> np.ndarray:
        """Tell which of these channels are to be rebuilt."""
        return repairs.faulty & ("bad_channels" in self.stages) | (np.array(repairs.reasons, str) == MARKED)

    def apply(self, x: Any, *, protect: Spans = None, mark_only: bool = False) -> Any:
        """Return the cleaned and annotated recording, in the container that went in: ``run(x).signal``."""
        return self.run(x, protect=protect, mark_only=mark_only).signal

    def run(self, x: Any, *, protect: Spans = None, mark_only: bool = False) -> Cleaning:
        """Clean a recording, and return the ``signal`` together with an account of what was done.

        Parameters
        ----------
        x : Raw, Epochs, path, Recording, DataFrame or array
            Channels are matched by name. One that is missing or marked bad is not used, and the others are
            cleaned without it. Data that states no rate is taken to have the fitted one.
        protect : (start, stop), str or a list of them, optional
            Spans to leave exactly as they are: in seconds from the first row, or by their annotations' label.
        mark_only : bool
            Change no sample. Only annotate the events and mark the bad channels.

        Examples
        --------
        >>> import sigpca
        >>> raw = sigpca.synth.simulate_eeg(20, channels=19).raw
        >>> cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
        >>> sum(event.label == "blink" for event in cleaning.events), list(cleaning.repaired.values())
        (4, ['splines'])
        """
        recording = self.layout.open(x)
        if not math.isclose(recording.sfreq or self.sfreq, self.sfreq, rel_tol=SAME_RATE):
            raise InputError(
                f"The cleaner was fitted at {self.sfreq:g} Hz, but the data is at {recording.sfreq:g} Hz. "
                "Resample the data, or fit a cleaner on it."
            )
        recording = recording if recording.sfreq else recording.replace(sfreq=self.sfreq)
        asked = [name for name, reason in self.bad_channels.items() if reason == MARKED]
        unmarked = recording.replace(bads=tuple(name for name in recording.bads if name not in asked))
        columns = self.layout.match(unmarked, allow_absent=True)[1]
        present = np.flatnonzero(columns != ABSENT)
        seen = glance(recording, columns[present], self.scale[present], self.average_size)
        check_size(seen.step, self.step)
        ecg = self._ecg_column(recording)
        names = [recording.channels[column] for column in columns[present]]
        pipeline, bad = self._plan(present, names, seen, bool(ecg))
        protected = rows_of(recording, protect, "protect= (--protect)")
        inputs = np.array([*columns[present], *ecg])
        return Cleaning(self, self._fitted(), recording, inputs, pipeline, bad, protected, bool(mark_only))

    def live(self) -> LiveCleaner:
        """Return a stream that cleans blocks as they arrive, less than 0.25 s behind them.

        Examples
        --------
        >>> import sigpca
        >>> raw = sigpca.synth.simulate_eeg(20, channels=19).raw
        >>> stream, x = sigpca.fit_eeg_cleaner(raw).live(), raw.get_data().T
        >>> parts = [stream.push(x[start : start + 10]) for start in range(0, len(x), 10)]
        >>> np.vstack([*parts, stream.flush()]).shape
        (5000, 19)
        """
        seen = Glance(self.step, np.zeros(len(self.layout), bool), self.averaged)

        def plan(with_ecg: bool) -> Pipeline:
            return self._plan(np.arange(len(self.layout)), self.channels, seen, with_ecg)[0]

        return LiveCleaner(self.layout, self.step, plan(True), plan(False))

    def _ecg_column(self, recording: Recording) -> list[int]:
        """Return the column of the ECG channel that the fit used, if there was one and the data has it."""
        heart = self.artifacts.heart
        if heart is None or heart.channel is None or heart.channel in recording.bads:
            return []
        if recording.given_names is None:
            return [heart.column] if recording.shape[1] == self.layout.width else []
        return [column for column, name in enumerate(recording.channels) if name == heart.channel]

    def _plan(
        self, present: np.ndarray, names: list[str], seen: Glance, with_ecg: bool
    ) -> tuple[Pipeline, dict[str, tuple[str, str]]]:
        """Return the pipeline for these of the channels, and each bad one's reason and method of repair."""
        repairs = self.repairs.with_flat(np.intersect1d(present[seen.flat], self._good))
        sources = np.setdiff1d(present, repairs.channels)
        if not len(sources):
            raise InputError("The data has none of the cleaner's good channels. Fit a cleaner on it.")
        wanted = np.isin(repairs.channels, present) & self._mended(repairs)
        with single_blas():
            weights, methods = repairs.weights(sources, wanted)
        places = np.searchsorted(present, repairs.channels[wanted])
        reasons, rebuilt = np.array(repairs.reasons, str)[wanted], np.array(methods, str) != ""
        artifacts = self.artifacts.keep(np.isin(self._good, sources))
        if artifacts.heart and artifacts.heart.channel and not with_ecg:
            artifacts = replace(artifacts, heart=None)
        pipeline = Pipeline(
            sfreq=self.sfreq,
            stages=self.stages,
            names=names,
            scale=self.scale[present],
            sources=np.searchsorted(present, sources),
            artifacts=artifacts,
            targets=places[rebuilt],
            weights=weights[rebuilt],
            # A flat or marked channel added nothing to the average, so its repair must not move it.
            averaged=~np.isin(reasons[rebuilt], (FLAT, MARKED)) if seen.average else None,
            balance=5 * self.average_size * seen.step,
        )
        bad = {names[i]: (str(why), how) for i, why, how in zip(places, reasons, methods, strict=True)}
        return pipeline, bad

    def _fitted(self) -> Fitted:
        references = [self.channels[index] for index in self.repairs.channels[~self.repairs.faulty]]
        return Fitted(
            self.layout,
            self.sfreq,
            self.stages,
            self.artifacts,
            self.maps,
            references,
            self.misplaced,
            self.seconds,
        )

    def summary(self) -> Summary:
        """Say what the fit found. For what is done to a recording, see ``run(x).summary()``."""
        return describe_cleaner(self._fitted(), self.bad_channels, self.eye_loads, self.unused)
