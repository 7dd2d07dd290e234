"""Upgrade a saved denoiser.

Format 1 held a factor model of the rows, which becomes a model of time with no lags. Its filters keep their
arrays, and the limits that its code supplied are written out.
"""

import numpy as np

from . import Arrays, State

GUARD = {"threshold": 5.0, "brief": 11.0, "shared": 0.25, "least_shared": 5, "sustained": 2.5}
# The spike test's threshold in standard deviations, and the most rows in a spike.
THRESHOLD, LONGEST_SPIKE = 6.0, 3


def _repair(engine: State, array: Arrays, unit: np.ndarray) -> tuple[State, State]:
    """Return the repair, for rows over ``unit`` times the factor model's noise, and its Kalman filter."""
    mender, ordered = engine["mender"], engine["bands"] is not None
    loads, powers = (array(mender["shared"][name]) for name in ("loads", "powers"))
    width, spikes = len(loads), mender["spikes"]
    covariance = np.eye(width) + (loads * (powers - 1)) @ loads.T
    size = np.sqrt(covariance.diagonal())
    model = {
        "mean": np.zeros(width),
        "scale": size / unit,
        "coefficients": np.zeros((0, width, width)),
        "innovation": covariance / np.outer(size, size),
        "start": np.zeros((0, 0)),
    }
    limits = np.full(width, np.inf)
    if spikes is not None:
        # The old limits were on the residual times the precision's diagonal.
        limits = array(spikes["limits"]) / np.sqrt(1 - loads**2 @ (1 - 1 / powers))
        limits = np.maximum(limits, THRESHOLD * array(spikes["caution"])) if ordered else limits
    test = {
        "model": model,
        "limits": limits,
        "several": (spikes["most"] if spikes else width) + 1,
        "longest": LONGEST_SPIKE * ordered,
    }
    repair = {
        "groups": [test],
        "lively": mender["lively"],
        "fillable": engine["fillable"],
        "stuck_rows": 32,
        "tile": 256 * ordered,
    }
    kalman = {
        "memories": np.zeros(0),
        "weights": np.zeros((0, width)),
        "covariances": [covariance / np.outer(unit, unit)],
    }
    return repair, kalman


def _rows(engine: State, array: Arrays) -> State | None:
    """Return the filter by rows, with a component of its own for each channel that it left alone."""
    rows, alone, mender = engine["rows"], array(engine["alone"]), engine["mender"]
    if rows is None or alone.all():
        return None
    own = np.eye(len(alone))[:, alone]
    limits = np.full(len(alone), np.finfo(float).max)
    if mender["spikes"] is not None:
        limits = array(mender["spikes"]["limits"]) * array(mender["shared"]["noise"])
    return {
        "mean": rows["mean"],
        "filters": np.hstack([array(rows["filters"]), own]),
        "loads": np.hstack([array(rows["loads"]) * ~alone[:, None], own]),
        "limits": limits,
    }


def from_format_1(state: State, array: Arrays) -> State:
    """Return today's fields, given those of format 1."""
    if (old := state["engine"]) is None:
        return {**state, "kalman": None}
    shared, bands = old["mender"]["shared"], old["bands"]
    noise = array(shared["noise"])
    unit = np.ones(len(noise)) if bands is None else array(bands["noise"])
    repair, kalman = _repair(old, array, unit)
    free = {"low": np.full(len(noise), -np.inf), "high": np.full(len(noise), np.inf)}
    envelope = None
    if bands is not None:
        bands = {**{name: value for name, value in bands.items() if name != "noise"}, "guard": GUARD}
        colour, size = array(bands["colour"]), repair["groups"][0]["model"]["scale"]
        slack = np.minimum(2, 0.15 * size) + 4 * np.sqrt(np.mean(colour**2 - colour.min() ** 2))
        envelope = {"slack": slack, "extremes": free, "smooth": np.ones(len(noise), bool), "reach": 5}
        kalman |= {
            "noise": np.full(len(noise), np.exp(np.log(colour).mean())),
            "samples": state["n_samples"],
            "most": np.full(len(noise), 3.0),
        }
    engine = {
        "names": old["names"],
        "mean": shared["mean"],
        "unit": noise * unit,
        "repair": repair,
        "bounds": free,
        "envelope": envelope,
        "bands": bands,
        "rows": _rows(old, array),
    }
    return {**state, "engine": engine, "kalman": None if bands is None else kalman}
