"""Clean EEG of mains, bad channels, blinks and bursts in one call."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from ...base.errors import InputError
from ...base.summary import Summary
from ...base.threads import parallel, single_blas
from ...io.files import at_rate
from ...io.matching import ABSENT, Channels
from ...io.model import Model
from ...io.positions import electrode_info
from ...recording import Recording
from .bursts import Bursts, fit_bursts
from .channels import Repairs, find_bad_channels, judged_bins
from .cleaning import Cleaning
from .eyes import Eyes, fit_eyes
from .frames import channel_groups, inner_spectra, remove_drift
from .mains import Line, bins_around, candidates, find_hum, fit_line, frames_for
from .pipeline import Pipeline
from .sample import AVERAGE_SIZE, Glance, Sample, check_rate, eeg_columns, glance, take_sample

STAGES = ("mains", "bad_channels", "eyes", "bursts")
# Below this frequency in Hz, a line cannot be told from the brain's rhythms. Railways use 16.7 Hz.
LOWEST_MAINS = 15
# Sessions differ in size by a factor of ten or so, with mains; units differ by a thousand.
OTHER_UNIT = 200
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
        Each channel that it repairs, and why: "flat", "noisy", "uncorrelated" or "often missing".
    eye_loads : dict
        For "blink" and "eye movement", if found, a typical one's peak on each channel, in the data's unit.
    """

    kind: ClassVar[str] = "eeg_cleaner"

    layout: Channels
    sfreq: float
    stages: tuple[str, ...]
    #: The factor that takes each channel into the stages' unit, and a usual step between rows in that unit.
    scale: np.ndarray
    step: float
    repairs: Repairs
    #: These three describe the good channels only, so a repaired one never lowers their rank.
    lines: tuple[Line, ...]
    eyes: Eyes | None
    bursts: Bursts | None
    unused: dict[str, str]

    @property
    def channels(self) -> list[str]:
        return self.layout.names

    @property
    def mains(self) -> list[float]:
        return [line.nominal for line in self.lines if "mains" in self.stages]

    @property
    def bad_channels(self) -> dict[str, str]:
        pairs = compress(zip(self.repairs.channels, self.repairs.reasons, strict=True), self.repairs.faulty)
        return {self.channels[index]: reason for index, reason in pairs if "bad_channels" in self.stages}

    @property
    def eye_loads(self) -> dict[str, np.ndarray]:
        if self.eyes is None or "eyes" not in self.stages:
            return {}
        loads = np.zeros((len(self.layout), len(self.eyes.labels)))
        loads[self._good] = self.eyes.loads
        return dict(zip(self.eyes.labels, loads.T / self.scale, strict=True))

    @property
    def _good(self) -> np.ndarray:
        return np.delete(np.arange(len(self.layout)), self.repairs.channels)

    def apply(self, x: Any) -> Any:
        """Return the cleaned recording, in the container that went in.

        Channels are matched by name. One that is missing or marked bad is not used, and the others
        are cleaned without it. Data that states no rate is taken to have the fitted one.
        """
        return self.run(x).signal

    def run(self, x: Any) -> Cleaning:
        """Clean a recording, and return the ``signal`` together with an account of what was removed.

        Examples
        --------
        >>> from sigpca.synth.eeg import simulate_eeg
        >>> raw = simulate_eeg(20, channels=19).raw
        >>> cleaning = fit_eeg_cleaner(raw).run(raw)
        >>> sum(event.label == "blink" for event in cleaning.events), list(cleaning.repaired.values())
        (4, ['splines'])
        """
        recording, columns = self.layout.match(x, allow_absent=True)
        if not math.isclose(recording.sfreq or self.sfreq, self.sfreq, rel_tol=SAME_RATE):
            raise InputError(
                f"The cleaner was fitted at {self.sfreq:g} Hz, but the data is at {recording.sfreq:g} Hz. "
                "Resample the data, or fit a cleaner on it."
            )
        recording = recording if recording.sfreq else recording.replace(sfreq=self.sfreq)
        present = np.flatnonzero(columns != ABSENT)
        seen = glance(recording, columns[present], self.scale[present])
        if seen.step and self.step and not 1 / OTHER_UNIT < seen.step / self.step < OTHER_UNIT:
            raise InputError(
                f"The data is {seen.step / self.step:.1g} times the size of what the cleaner was fitted on, "
                "so its unit must differ. Convert it, or fit a cleaner on it."
            )
        names = [recording.channels[column] for column in columns[present]]
        return Cleaning(self, recording, columns[present], *self._plan(present, names, seen))

    def _plan(
        self, present: np.ndarray, names: list[str], seen: Glance
    ) -> tuple[Pipeline, dict[str, tuple[str, str]]]:
        """Return the pipeline for these of the channels, and each bad one's reason and method of repair."""
        repairs = self.repairs.with_flat(np.intersect1d(present[seen.flat], self._good))
        sources = np.setdiff1d(present, repairs.channels)
        if not len(sources):
            raise InputError("The data has none of the cleaner's good channels. Fit a cleaner on it.")
        kept = np.isin(self._good, sources)
        wanted = np.isin(repairs.channels, present) & repairs.faulty & ("bad_channels" in self.stages)
        with single_blas():
            weights, methods = repairs.weights(sources, wanted)
        places, reasons = (
            np.searchsorted(present, repairs.channels[wanted]),
            np.array(repairs.reasons, str)[wanted],
        )
        rebuilt = np.array(methods, str) != ""
        pipeline = Pipeline(
            sfreq=self.sfreq,
            stages=self.stages,
            names=names,
            scale=self.scale[present],
            sources=np.searchsorted(present, sources),
            lines=tuple(line.keep(kept) for line in self.lines),
            eyes=self.eyes and self.eyes.keep(kept),
            bursts=self.bursts and self.bursts.keep(kept),
            targets=places[rebuilt],
            weights=weights[rebuilt],
            # A flat channel added nothing to the average, so its repair must not move it.
            averaged=reasons[rebuilt] != "flat" if seen.average else None,
            balance=5 * AVERAGE_SIZE * seen.step,
        )
        return pipeline, {
            names[i]: (str(why), how) for i, why, how in zip(places, reasons, methods, strict=True)
        }

    def summary(self) -> Summary:
        """Say what the fit found. For what is removed from a recording, see ``run(x).summary()``."""
        from .describe import describe_cleaner

        return describe_cleaner(self)


def _fundamentals(mains: bool | float, sfreq: float) -> list[float]:
    if isinstance(mains, bool | np.bool_) or mains is None:
        return [50.0, 60.0]
    if not (isinstance(mains, int | float | np.number) and LOWEST_MAINS <= mains <= sfreq / 2):
        raise InputError(
            f"mains= (--mains) must be True, False or a frequency from {LOWEST_MAINS} Hz to half the rate, "
            f"{sfreq / 2:g} Hz, not {mains!r}."
        )
    return [float(mains)]


def _positions(recording: Recording, columns: np.ndarray) -> np.ndarray:
    info = electrode_info(recording, columns)
    return (
        np.full((len(columns), 3), np.nan)
        if info is None
        else np.array([ch["loc"][:3] for ch in info["chs"]])
    )


def _survey(
    sample: Sample, sfreq: float, nominals: list[float], positions: np.ndarray
) -> tuple[Repairs, tuple[Line, ...]]:
    """Find the bad channels, and the mains lines of the others, from one set of spectra."""
    frames = frames_for(sfreq)
    hz = np.fft.rfftfreq(frames.length, 1 / sfreq)
    judged = judged_bins(hz)
    groups = [judged, *(bins_around(nominal, sfreq)[0] for nominal in nominals)]
    wanted = np.unique(np.concatenate(groups))
    # In a short recording every frame counts, so they overlap.
    hop = frames.length // (1 if sum(piece.shape[1] for piece in sample.eeg) > 120 * sfreq else 2)
    spectra = np.hstack(
        [
            np.vstack(
                [inner_spectra(piece[group], frames, hop)[..., wanted] for group in channel_groups(piece)]
            )
            for piece in sample.eeg
        ]
    )
    places = [np.searchsorted(wanted, bins) for bins in groups]
    reasons, covariance, samples = find_bad_channels(spectra[..., places[0]], hz[judged], sample.absent)
    good = np.delete(np.arange(len(positions)), list(reasons))
    if not len(good):
        raise InputError(
            "Every EEG channel is flat or missing most of the time, so there is nothing to clean."
        )
    lines = (
        fit_line(spectra[..., bins][good], nominal, sfreq)
        for nominal, bins in zip(nominals, places[1:], strict=True)
    )
    repairs = Repairs(np.array(list(reasons), int), tuple(reasons.values()), positions, covariance, samples)
    return repairs.with_reference(), tuple(filter(None, lines))


def _fit_events(
    sample: Sample,
    good: np.ndarray,
    lines: tuple[Line, ...],
    positions: np.ndarray,
    sfreq: float,
    bursts: bool,
) -> tuple[Eyes | None, Bursts | None]:
    """Fit the eyes and then the bursts, cleaning the subsample in place as ``Pipeline`` would."""

    def prepared(piece: np.ndarray) -> np.ndarray:
        if len(good) < len(piece):
            piece[: len(good)] = piece[good]
        piece = piece[: len(good)]
        for patch in find_hum(lines, piece, 0, sfreq) if lines else ():
            patch.subtract(piece)
        remove_drift(piece, 0, sfreq)
        return piece

    pieces = list(parallel(prepared, sample.eeg))
    eyes = fit_eyes(pieces, sfreq, positions[good], sample.eog)
    if not bursts:
        return eyes, None
    for piece in pieces:
        for patch, _ in eyes.find(piece, 0, sfreq) if eyes else ():
            patch.subtract(piece)
    return eyes, fit_bursts(pieces, sfreq)


def fit_eeg_cleaner(
    x: Any,
    *,
    mains: bool | float = True,
    bad_channels: bool = True,
    eyes: bool = True,
    bursts: bool = True,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> EEGCleaner:
    """Learn a recording's mains, bad channels, eye maps and quiet EEG, from at most ten minutes of it.

    Parameters
    ----------
    x : Raw, Epochs, path, Recording, DataFrame or array
        EEG as recorded: any unit, offsets, drift and reference. Channels marked bad, other kinds of
        channel and spans marked BAD stay out of the fit and are carried through unchanged.
    mains : bool or float
        Remove hum at 50 or 60 Hz and their multiples, or at this frequency and its multiples.
    bad_channels : bool
        Rebuild flat, noisy and uncorrelated channels from the others.
    eyes : bool
        Subtract blinks and brief eye movements while they last.
    bursts : bool
        Subtract bursts of muscle and movement. Switch it off where the brain's own large, rare events
        matter, as in epilepsy and sleep.
    sfreq : float, optional
        Samples per second, for data that does not say.
    time_axis : {0, 1}, optional
        For a bare array: 0 if its rows are time, 1 if its columns are.

    Examples
    --------
    >>> from sigpca.synth.eeg import simulate_eeg
    >>> simulated = simulate_eeg(20, channels=19, mains=60)
    >>> cleaner = fit_eeg_cleaner(simulated.raw)
    >>> cleaner.mains, cleaner.bad_channels == {simulated.bad_channel: "noisy"}
    ([60.0, 120.0], True)
    """
    recording = at_rate(x, sfreq, time_axis)
    rate, columns = check_rate(recording), eeg_columns(recording)
    nominals = candidates(rate, _fundamentals(mains, rate))
    sample, positions = take_sample(recording, columns, rate), _positions(recording, columns)
    # The products are small, and waking BLAS's threads for each costs more than it saves.
    with single_blas():
        repairs, lines = _survey(sample, rate, nominals, positions)
        good = np.delete(np.arange(len(columns)), repairs.channels)
        fitted = _fit_events(sample, good, lines, positions, rate, bursts) if eyes or bursts else (None, None)
    stages = tuple(name for name, on in zip(STAGES, (mains, bad_channels, eyes, bursts), strict=True) if on)
    others = np.delete(np.arange(recording.shape[1]), columns)
    unused = {recording.channels[i]: f"{recording.kinds[i]} channel" for i in others} | recording.unused
    step = glance(recording, columns, sample.scale).step
    layout = Channels.of(recording, columns)
    return EEGCleaner(layout, rate, stages, sample.scale, step, repairs, lines, *fitted, unused)


def clean_eeg(
    x: Any,
    *,
    mains: bool | float = True,
    bad_channels: bool = True,
    eyes: bool = True,
    bursts: bool = True,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Any:
    """Return EEG without its mains, bad channels, blinks and bursts, in the container that went in.

    This is ``fit_eeg_cleaner(x, ...).apply(x)``; see there for the parameters. The result is neither
    filtered nor re-referenced, and what cannot be repaired gets annotations that start with BAD_.

    Examples
    --------
    >>> from sigpca.synth.eeg import simulate_eeg
    >>> simulated = simulate_eeg(20, channels=19)
    >>> error = lambda raw: np.std(raw.get_data() - simulated.clean.get_data())
    >>> bool(error(clean_eeg(simulated.raw)) < error(simulated.raw) / 5)
    True
    """
    recording = at_rate(x, sfreq, time_axis)
    return fit_eeg_cleaner(recording, mains=mains, bad_channels=bad_channels, eyes=eyes, bursts=bursts).apply(
        recording
    )
