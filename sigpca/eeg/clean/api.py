"""Clean EEG in one call, or fit a cleaner to use again."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.errors import InputError
from ...base.spans import complement, union
from ...base.threads import single_blas
from ...io.files import at_rate
from ...io.matching import Channels
from .cleaner import EEGCleaner
from .fit import learn
from .sample import check_rate, eeg_columns, glance
from .spans import Spans, rows_of

# Below this frequency in Hz, a line cannot be told from the brain's rhythms. Railways use 16.7 Hz.
LOWEST_MAINS = 15


def _fundamentals(mains: bool | float, sfreq: float) -> list[float]:
    if isinstance(mains, bool | np.bool_) or mains is None:
        return [50.0, 60.0]
    if not (isinstance(mains, int | float | np.number) and LOWEST_MAINS <= mains <= sfreq / 2):
        raise InputError(
            f"mains= (--mains) must be True, False or a frequency from {LOWEST_MAINS} Hz to half the rate, "
            f"{sfreq / 2:g} Hz, not {mains!r}."
        )
    return [float(mains)]


def fit_eeg_cleaner(
    x: Any,
    *,
    mains: bool | float = True,
    bad_channels: bool = True,
    eyes: bool = True,
    muscle: bool = True,
    heart: bool = True,
    electrodes: bool = True,
    bursts: bool = True,
    repair_marked: bool = False,
    learn_from: Spans = None,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> EEGCleaner:
    """Learn a recording's artifacts and its quiet EEG, from at most ten minutes of it.

    The cleaner subtracts only what there is evidence against, and marks other large events.

    Parameters
    ----------
    x : Raw, Epochs, path, Recording, DataFrame or array
        EEG as recorded: any unit, offsets, drift and reference. Channels marked bad, other kinds of
        channel and spans marked BAD are carried through unchanged. EOG and ECG channels serve as evidence.
    mains : bool or float
        Remove hum at 50 or 60 Hz and their multiples, or at this frequency and its multiples.
    bad_channels : bool
        Rebuild flat, noisy and uncorrelated channels from the others.
    eyes : bool
        Subtract blinks and eye movements.
    muscle : bool
        Subtract muscle, steady or in bursts.
    heart : bool
        Subtract the heartbeat. Heartbeat-evoked potentials go with it.
    electrodes : bool
        Subtract pops and tugs of the cables, and fill short dropouts.
    bursts : bool
        False switches off both ``muscle`` and ``electrodes``.
    repair_marked : bool
        Also rebuild the EEG channels that are marked bad, and lift their mark.
    learn_from : (start, stop), str or a list of them, optional
        Fit on these spans only: in seconds from the first row, or by their annotations' label. They should
        hold quiet EEG and some blinks.
    sfreq : float, optional
        Samples per second, for data that does not say.
    time_axis : {0, 1}, optional
        For a bare array: 0 if its rows are time, 1 if its columns are.

    References
    ----------
    Pham and Cardoso (2001). Blind separation of instantaneous mixtures of nonstationary sources. IEEE
    Transactions on Signal Processing 49(9).

    Bigdely-Shamlo, Mullen, Kothe, Su and Robbins (2015). The PREP pipeline: standardized preprocessing for
    large-scale EEG analysis. Frontiers in Neuroinformatics 9.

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
    if repair_marked:
        columns = eeg_columns(recording.replace(bads=()))
    if learn_from is not None:
        rows = recording.shape[0]
        outside = complement(rows_of(recording, learn_from, "learn_from= (--learn-from)"), rows)
        recording = recording.replace(bad_spans=tuple(union([*recording.bad_spans, *outside], rows)))
    # The products are small, and waking BLAS's threads for each costs more than it saves.
    with single_blas():
        scale, repairs, artifacts, misplaced, seconds = learn(recording, columns, _fundamentals(mains, rate))
    switches = {"mains": mains, "bad_channels": bad_channels, "eyes": eyes, "heart": heart}
    switches |= {"muscle": bursts and muscle, "electrodes": bursts and electrodes}
    switches["bursts"] = switches["muscle"] or switches["electrodes"]
    stages = tuple(name for name, on in switches.items() if on)
    others = np.delete(np.arange(recording.shape[1]), columns)
    names = [recording.channels[i] for i in others]
    unused = {
        name: recording.unused.get(name, f"{recording.kinds[i]} channel")
        for name, i in zip(names, others, strict=True)
    }
    seen, layout = glance(recording, columns, scale), Channels.of(recording, columns)
    return EEGCleaner(
        layout, rate, stages, scale, seen.step, repairs, artifacts, unused, seen.average, misplaced, seconds
    )


def clean_eeg(
    x: Any,
    *,
    mains: bool | float = True,
    bad_channels: bool = True,
    eyes: bool = True,
    muscle: bool = True,
    heart: bool = True,
    electrodes: bool = True,
    bursts: bool = True,
    repair_marked: bool = False,
    learn_from: Spans = None,
    protect: Spans = None,
    mark_only: bool = False,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Any:
    """Return EEG without its artifacts and with their annotations, in the container that went in.

    This is :func:`fit_eeg_cleaner` and then :meth:`EEGCleaner.run`; see those for the parameters. Mains, bad
    channels, eyes, muscle, the heartbeat and faults of electrodes go. Slow waves, spikes and seizures stay.
    The result is neither filtered nor re-referenced.

    References
    ----------
    Pham and Cardoso (2001). Blind separation of instantaneous mixtures of nonstationary sources. IEEE
    Transactions on Signal Processing 49. :func:`fit_eeg_cleaner` lists the rest.

    Examples
    --------
    >>> from sigpca.synth.eeg import simulate_eeg
    >>> simulated = simulate_eeg(20, channels=19)
    >>> error = lambda raw: np.std(raw.get_data() - simulated.clean.get_data())
    >>> bool(error(clean_eeg(simulated.raw)) < error(simulated.raw) / 5)
    True
    """
    recording = at_rate(x, sfreq, time_axis)
    cleaner = fit_eeg_cleaner(
        recording,
        mains=mains,
        bad_channels=bad_channels,
        eyes=eyes,
        muscle=muscle,
        heart=heart,
        electrodes=electrodes,
        bursts=bursts,
        repair_marked=repair_marked,
        learn_from=learn_from,
    )
    return cleaner.apply(recording, protect=protect, mark_only=mark_only)
