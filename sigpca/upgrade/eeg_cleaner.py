"""Upgrade a saved EEG cleaner.

A cleaner of format 1 keeps its mains lines, bad channels, eye maps and quiet EEG. It knows of no heartbeat or
steady muscle, and what stands out from the quiet EEG is judged on today's evidence.
"""

import numpy as np

from . import Arrays, State

# What format 1 left to its code. Bursts were searched in frames of this many seconds, with eyes found at
# this rate in Hz and taken up to this frequency, and hum was cut to this share of its neighbours.
FRAME_SECONDS, SLOW_RATE, EYES_HZ, LEFT_OVER = 1.5, 32, 18, 0.35


def _line(line: State, array: Arrays, sfreq: float) -> State:
    # White noise of variance 1 had the power round(sfreq), and its density is 1 / sfreq.
    densities = {name: array(line[name]) / (round(sfreq) * sfreq) for name in ("flanks", "peak")}
    kept = {name: line[name] for name in ("nominal", "frequency", "height", "reach")}
    return kept | densities | {"target": LEFT_OVER * line["floor"], "seconds": 3, "band": 9, "flank": 16}


def _falling(top: float) -> np.ndarray:
    """Return a usual spectrum of EEG of variance 1, per hertz, up to this frequency."""
    density = 1 / (1 + np.arange(round(top * FRAME_SECONDS)) / FRAME_SECONDS)
    return density / (2 / FRAME_SECONDS * density.sum())


def _eyes(eyes: State) -> State:
    brain = np.outer(_falling(SLOW_RATE / 2), np.ones(len(eyes["labels"])))
    # The maps were learned from large events, and only those were subtracted.
    floor = np.full(len(eyes["labels"]), 0.12)
    return {name: eyes[name] for name in ("labels", "loads", "rest")} | {"brain": brain, "floor": floor}


def _bands(bursts: State, array: Arrays, sfreq: float) -> list[State]:
    bands, start = [], 0
    for band in bursts["bands"]:
        shape = array(band["shape"])
        # The covariance was of real and imaginary parts, where white noise had half a frame's rows as power.
        covariance = 2 * array(band["covariance"]) / (round(FRAME_SECONDS * sfreq / 2) * sfreq)
        bands.append({"start": start, "shape": shape, "covariance": covariance, "largest": band["largest"]})
        start += len(shape)
    # The last band ran to half the rate. It ends where a filter had emptied it, or at 100 Hz.
    fast = bands[-1]
    passed = np.flatnonzero(fast["shape"][: round((100 - EYES_HZ) * FRAME_SECONDS)] ** 2 > 0.03)
    fast["shape"] = fast["shape"][: max(passed.max(initial=0) + 1, 9)]
    return bands


def _plain_bands(covariance: np.ndarray, sfreq: float) -> list[State]:
    """Describe quiet EEG by its covariance alone, for a cleaner that did not search for bursts."""
    shape, split = np.sqrt(_falling(min(sfreq / 2, 44))), round(EYES_HZ * FRAME_SECONDS)
    covariance = covariance + 1e-3 * np.median(covariance.diagonal()) * np.eye(len(covariance))
    parts = ((0, shape[:split]), (split, shape[split:]))
    # No component reaches this variance, so none stands out.
    return [
        {"start": start, "shape": part, "covariance": covariance, "largest": 1e100} for start, part in parts
    ]


def from_format_1(state: State, array: Arrays) -> State:
    sfreq, repairs = state["sfreq"], state["repairs"]
    positions = array(repairs["positions"])
    good = np.delete(np.arange(len(positions)), array(repairs["channels"]))
    if state["bursts"]:
        bands = _bands(state["bursts"], array, sfreq)
    else:
        # This covariance was of one part of a bin, and the band that it covered is 42 Hz wide.
        covariance = array(repairs["covariance"])[np.ix_(good, good)] * 4 * 42 / (round(sfreq) * sfreq)
        bands = _plain_bands(covariance, sfreq)
    artifacts = {
        "cap": {"positions": positions[good]},
        "lines": [_line(line, array, sfreq) for line in state["lines"]],
        "heart": None,
        "eyes": state["eyes"] and _eyes(state["eyes"]),
        "muscle": None,
        "background": {"seconds": FRAME_SECONDS, "bands": bands},
        "offsets": np.zeros(len(good)),
    }
    stages = [*state["stages"], "heart", *(["muscle", "electrodes"] if "bursts" in state["stages"] else [])]
    kept = {name: state[name] for name in ("layout", "sfreq", "scale", "step", "repairs", "unused")}
    return kept | {"stages": stages, "artifacts": artifacts}
