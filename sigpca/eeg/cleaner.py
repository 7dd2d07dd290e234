"""Clean EEG of mains, bad channels, blinks and bursts in one call."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..core.errors import InputError
from ..core.summary import Summary
from ..io.files import at_rate
from ..io.matching import ABSENT, Channels
from ..io.model import Model
from ..io.positions import electrode_info
from ..recording import Recording
from .bursts import Bursts, fit_bursts
from .channels import Repairs, find_bad_channels, judged_bins
from .cleaning import Cleaning
from .eyes import Eyes, fit_eyes
from .frames import channel_groups, inner_spectra, remove_drift
from .mains import Line, bins_around, candidates, find_hum, fit_line, frames_for
from .pipeline import Pipeline
from .sample import AVERAGE_SIZE, Sample, check_rate, eeg_columns, glance, take_sample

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
        names, pairs = self.channels, zip(self.repairs.channels, self.repairs.reasons, strict=True)
        return {names[index]: reason for index, reason in pairs if "bad_channels" in self.stages}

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
        present = columns != ABSENT
        kept = present[self._good]
        if not kept.any():
            raise InputError("The data has none of the cleaner's good channels. Fit a cleaner on it.")
        step, average = glance(recording, columns[present], self.scale[present])
        if step and self.step and not 1 / OTHER_UNIT < step / self.step < OTHER_UNIT:
            raise InputError(
                f"The data is {step / self.step:.1g} times the size of what the cleaner was fitted on, so its "
                "unit must differ. Convert it, or fit a cleaner on it."
            )

        sources, bad = self._good[kept], self.repairs.channels
        wanted = present[bad] & ("bad_channels" in self.stages)
        weights, methods = self.repairs.weights(sources, wanted)
        rebuilt = np.array([bool(method) for method in methods], bool)
        place = np.cumsum(present) - 1
        names = [recording.channels[column] for column in columns[present]]
        # A flat channel may have been left out of the average; it adds nothing to it either way.
        noisy = np.array([reason != "flat" for reason in self.repairs.reasons], bool)[wanted][rebuilt]
        pipeline = Pipeline(
            self.sfreq,
            self.stages,
            names,
            self.scale[present],
            place[sources],
            tuple(line.keep(kept) for line in self.lines),
            self.eyes and self.eyes.keep(kept),
            self.bursts and self.bursts.keep(kept),
            place[bad[wanted][rebuilt]],
            weights[rebuilt],
            noisy if average else None,
            5 * AVERAGE_SIZE * step,
        )
        by_name = {names[place[index]]: method for index, method in zip(bad[wanted], methods, strict=True)}
        return Cleaning(self, recording, columns[present], pipeline, by_name)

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
    return repairs, tuple(filter(None, lines))


def _open(x: Any, sfreq: float | None, time_axis: int | None) -> Recording:
    return at_rate(x, sfreq, time_axis)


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
    recording = _open(x, sfreq, time_axis)
    rate, columns = check_rate(recording), eeg_columns(recording)
    nominals = candidates(rate, _fundamentals(mains, rate))
    sample, positions = take_sample(recording, columns, rate), _positions(recording, columns)
    repairs, lines = _survey(sample, rate, nominals, positions)
    good = np.delete(np.arange(len(columns)), repairs.channels)

    fitted_eyes = fitted_bursts = None
    if eyes or bursts:
        pieces = sample.eeg
        for index, piece in enumerate(pieces):
            # In place, so that the subsample is held only once.
            piece[: len(good)] = piece[good]
            pieces[index] = piece = piece[: len(good)]
            if lines:
                find_hum(lines, piece, 0, rate).subtract(piece)
            remove_drift(piece, 0, rate)
            remove_drift(sample.eog[index], 0, rate)
        fitted_eyes = fit_eyes(pieces, rate, positions[good], sample.eog)
        if bursts:
            for piece in pieces if fitted_eyes else ():
                for patch in fitted_eyes.find(piece, 0, rate)[0]:
                    patch.subtract(piece)
            fitted_bursts = fit_bursts(pieces, rate)

    stages = tuple(name for name, on in zip(STAGES, (mains, bad_channels, eyes, bursts), strict=True) if on)
    others = np.delete(np.arange(recording.shape[1]), columns)
    unused = {recording.channels[i]: f"{recording.kinds[i]} channel" for i in others} | recording.unused
    step = glance(recording, columns, sample.scale)[0]
    layout = Channels.of(recording, columns)
    return EEGCleaner(
        layout, rate, stages, sample.scale, step, repairs, lines, fitted_eyes, fitted_bursts, unused
    )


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
    recording = _open(x, sfreq, time_axis)
    return fit_eeg_cleaner(recording, mains=mains, bad_channels=bad_channels, eyes=eyes, bursts=bursts).apply(
        recording
    )
