"""The figures that fit each kind of result, and how to read them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .. import plot
from ..base.errors import InputError
from ..decomposition import Decomposition
from ..decomposition.ssa import SSA
from ..eeg.clean.cleaning import Cleaning
from ..eeg.review.sample import FEWEST_ROWS
from ..io.containers import as_recording, is_many
from ..recording import Recording
from ..sensors.monitor import Check

# The kinds of channel whose components are shown as scalp maps.
HEAD_KINDS = {"eeg", "mag", "grad"}
# As many components as fit on a screen with their scalp maps.
REVIEWED = 8
# With more channels than this, bars are too thin to read, and loads become a heat map.
MOST_BARS = 30
# A spectrum of fewer samples says nothing.
LEAST_FOR_SPECTRA = 256


class Drawing(NamedTuple):
    title: str
    caption: str
    draw: Callable[[], Any]


def subject(result: Any, x: Any) -> Recording | None:
    """Return the recording that a report is about: ``x``, or the one that the result still refers to."""
    if x is None and isinstance(result, Decomposition | SSA):
        try:
            x = result.fitted_data()
        except InputError:
            return None
    if x is None:
        return result.recording if isinstance(result, Cleaning) else None
    x = x[0] if is_many(x) else x
    return result.layout.open(x) if hasattr(result, "layout") else as_recording(x)


def is_from_head(pca: Decomposition, recording: Recording) -> bool:
    long_enough = any(stop - start >= FEWEST_ROWS for start, stop in recording.segments)
    return long_enough and bool(recording.sfreq) and HEAD_KINDS.issuperset(pca.layout.kinds)


def drawings(result: Any, recording: Recording | None, cleaned: Any) -> Iterator[Drawing]:
    if isinstance(result, Check):
        caption = "A row raises an alarm where its score is above 1. The contributions point to the sensors."
        yield Drawing("Control charts", caption, lambda: plot.control_chart(result))
    elif getattr(result, "kind", "") == "erp":
        caption = "Each component's waveform, then its part of each condition's average, in time and space."
        yield Drawing("Waveforms", caption, lambda: plot.erp(result))
    elif isinstance(result, SSA) and recording is not None:
        caption = "The rows add up to the data. Each column has one gain, in its channel's own unit."
        yield Drawing("Trend and cycles", caption, lambda: plot.ssa(result, recording))
    elif isinstance(result, Decomposition):
        if recording is not None and cleaned is not None:
            yield from _change(recording, cleaned)
        yield from _decomposition(result, recording)
        if recording is not None and cleaned is None and result.n_components:
            caption = "The panels share one gain, so a small residual looks small."
            yield Drawing("Data, model and residual", caption, lambda: plot.model(result, recording))
    elif recording is not None:
        if cleaned is None and isinstance(result, Cleaning):
            cleaned = result.signal
        elif cleaned is None and hasattr(result, "apply"):
            cleaned = result.apply(recording)
        if isinstance(result, Cleaning):
            yield from _cleaning(result, cleaned)
        if cleaned is not None:
            yield from _change(recording, cleaned)


def _cleaning(cleaning: Cleaning, cleaned: Any) -> Iterator[Drawing]:
    caption = (
        "Sleep, seizures and rhythms should look the same before and after. Where the slow waves part for "
        "long, or much is removed from every channel without an event to explain it, look at the traces."
    )
    yield Drawing(
        "The whole recording", caption, lambda: plot.overview(cleaning.recording, cleaned, cleaning.events)
    )
    if any(cleaning.removed.values()) or cleaning.maps:
        caption = (
            "Eyes lie at the front, and muscles at the rim. A broad, smooth map elsewhere may be the brain's."
        )
        yield Drawing("Maps of what was removed", caption, lambda: plot.removed_maps(cleaning))
    if any(event.size for event in cleaning.events):
        caption = "The largest of each kind, on the channels where it is largest. The event is shaded."
        yield Drawing("The largest events", caption, lambda: plot.largest_events(cleaning))


def _decomposition(pca: Decomposition, recording: Recording | None) -> Iterator[Drawing]:
    caption = "Components above the noise floor carry signal. Their number is the suggested rank."
    yield Drawing("Variance", caption, lambda: plot.scree(pca))
    if not pca.n_components:
        return
    if recording is not None and is_from_head(pca, recording):
        caption = "Each component's load, score and spectrum. A label is a suggestion: check its evidence."
        shown = range(min(pca.n_components, REVIEWED))
        yield Drawing("Review", caption, lambda: plot.review(pca, recording, shown))
    else:
        kind = "bars" if len(pca.channels) <= MOST_BARS else "heatmap"
        caption = "How much each channel takes part in each component."
        yield Drawing("Loads", caption, lambda: plot.loads(pca, kind=kind))
        if recording is not None:
            yield Drawing("Scores", "Each component's course in time.", lambda: plot.scores(pca, recording))


def _change(recording: Recording, cleaned: Any) -> Iterator[Drawing]:
    caption = "The panels share one gain. Check that what was removed holds nothing that you want."
    yield Drawing("Before and after", caption, lambda: plot.before_after(recording, cleaned))
    if recording.n_good >= LEAST_FOR_SPECTRA:
        caption = "Power at each frequency, before and after."
        yield Drawing("Spectra", caption, lambda: plot.spectra(recording, cleaned))
