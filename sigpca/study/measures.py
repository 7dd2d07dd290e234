"""The figures that compare the recordings of a study, and which of them stand out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.spread import robust_spread
from ..report.wording import Facts

#: The modified z-score from which Iglewicz and Hoaglin (1993) call a value an outlier.
OUTLYING = 3.5
# Recordings that nearly agree are taken to vary by this much in the logarithm, so that an outlier is always
# over twice as large as is usual.
LEAST_SPREAD = 0.2


class Measure(NamedTuple):
    """A column of the table."""

    #: Its name in the CSV file, and on the page.
    key: str
    title: str
    of: Callable[[Facts], float | None]
    #: The amount that is too small to matter. None where no value makes an outlier.
    slight: float | None = None
    #: Whether a low value stands out too.
    both_ways: bool = False


def _per_minute(label: str) -> Callable[[Facts], float]:
    return lambda facts: 60 * facts["counts"].get(label, 0) / facts["seconds"]


def _percent_of_time(*labels: str) -> Callable[[Facts], float]:
    return lambda facts: (
        100 * sum(facts["event_seconds"].get(label, 0) for label in labels) / facts["seconds"]
    )


def _percent(key: str, pooled: Callable[[np.ndarray], Any]) -> Callable[[Facts], float | None]:
    def percent(facts: Facts) -> float | None:
        shares = [share for share in facts[key] if share is not None]
        return 100 * float(pooled(np.array(shares))) if shares else None

    return percent


_SIZE = (
    Measure("seconds", "Length (s)", lambda facts: facts["seconds"], 1, both_ways=True),
    Measure("sfreq", "Rate (Hz)", lambda facts: facts["sfreq"]),
    Measure("channels", "Channels", lambda facts: facts["n_channels"]),
)
# A fitted model's figures are of the data that it was fitted on, so one that was loaded has only the above.
_BY_KIND = {
    "cleaning": (
        Measure("bad_channels", "Bad channels", lambda facts: facts["n_bad"], 1),
        Measure("blinks_per_minute", "Blinks per minute", _per_minute("blink"), 10),
        Measure("muscle_percent", "Muscle (% of time)", _percent_of_time("muscle"), 5),
        Measure(
            "electrode_percent",
            "Pops and movement (% of time)",
            _percent_of_time("electrode", "movement", "dropout"),
            2,
        ),
        Measure("kept_percent", "Large events kept (% of time)", _percent_of_time("large event"), 5),
        Measure("marked_bad_percent", "Marked bad (% of time)", lambda facts: 100 * facts["bad_share"], 1),
        Measure("removed_uv", "Removed (µV RMS, median channel)", lambda facts: facts["removed_uv"], 2),
    ),
    "denoiser": (
        Measure(
            "removed_percent",
            "Removed (% of variance, median channel)",
            _percent("removed_share", np.median),
            1,
        ),
        Measure("spikes_percent", "Spikes (% of cells)", _percent("spike_share", np.mean), 0.1),
        Measure("gaps_percent", "Gaps (% of cells)", _percent("gap_share", np.mean), 1),
        Measure("stuck_percent", "Stuck (% of cells)", _percent("stuck_share", np.mean), 1),
    ),
    "gap_filler": (
        Measure(
            "gaps_percent",
            "Gaps (% of cells)",
            lambda facts: 100 * np.mean(facts["n_missing"]) / facts["n_samples"],
            1,
        ),
        Measure("filled", "Cells filled", lambda facts: sum(facts["n_filled"])),
    ),
    "check": (
        Measure("alarms_percent", "Alarms (% of rows)", lambda facts: 100 * (facts["alarm_rate"] or 0), 2),
    ),
}


def measures(facts: Facts) -> Sequence[Measure]:
    """Return the columns for results like this one."""
    return (*_SIZE, *_BY_KIND.get(facts["kind"], ())) if facts["is_own"] else _SIZE


def outlier_scores(values: np.ndarray, measure: Measure) -> np.ndarray:
    """Return how far each recording lies from the median one, in robust standard deviations.

    Artifacts vary by factors and are often absent, so the scale is the logarithm of the value plus a slight
    amount. A value that is missing, or unusual in the harmless direction, scores 0.
    """
    if measure.slight is None or np.isnan(values).all():
        return np.zeros(len(values))
    levels = np.log(values + measure.slight)
    scores = (levels - np.nanmedian(levels)) / max(float(robust_spread(levels, center=True)), LEAST_SPREAD)
    return np.nan_to_num(np.abs(scores) if measure.both_ways else np.maximum(scores, 0))
