"""``contrast``: generalised PCA of one condition against another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.errors import InputError, listing
from ..base.spans import runs
from ..core.basis import Basis
from ..core.whiten import contrast_axes
from ..io.containers import as_recording
from ..io.files import at_rate
from ..io.matching import Channels
from ..recording import Recording, Window
from ..recording.census import fit_columns
from .evidence import Evidence
from .measure import GapsFound, Tall, check_width
from .result import Decomposition
from .sample import Fitted
from .scaling import channel_scales
from .solve import Request

Interval = tuple[float | None, float | None]
Spans = Interval | Sequence[Interval] | str

# A Hamming-windowed filter needs this many taps, over its transition width as a share of the rate.
HAMMING_TAPS = 3.3


def contrast(
    x: Any,
    reference: Any = None,
    n_components: int | None = None,
    *,
    span: Spans | None = None,
    reference_span: Spans | None = None,
    band: Interval | None = None,
    reference_band: Interval | None = None,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Decomposition:
    """Find the components that are strong in ``x`` and weak in a reference.

    They come in falling order of ``power_ratio``, and there are as many as the data has independent
    channels. An evoked response against its single trials gives denoising source separation (DSS).

    Parameters
    ----------
    x, reference : any container that :func:`decompose` takes
        Channels are matched by name. Without a reference, ``x`` is contrasted with itself: a ``span``
        with the rest of the time, and a ``band`` with all frequencies.
    n_components : int, optional
        How many to keep; all by default.
    span, reference_span : (start, stop), a list of them, or an annotation's label
        The times to use, in seconds as in ``Recording.times``. None is an open end.
    band, reference_band : (low, high)
        The frequencies to use, in Hz. None is an open end.
    sfreq : float, optional
        Samples per second, for data that does not say. Bands need it, and spans are then in seconds.
    time_axis : 0 or 1, optional
        Which axis of bare arrays is time.

    Returns
    -------
    Decomposition
        Its variances describe the chosen span and band. Its scores and signals are of all of ``x``.

    References
    ----------
    de Cheveigné and Parra (2014). Joint decorrelation, a versatile tool for multichannel data analysis.
    NeuroImage 98.

    Examples
    --------
    >>> import numpy as np, sigpca
    >>> rest, task = np.random.default_rng(0).normal(size=(2, 5000, 3)) * [9, 1, 1]
    >>> int(sigpca.contrast(task * [1, 1, 3], rest).loads[:, 0].argmax())
    2
    """
    request = Request(n_components)
    recording = at_rate(x, sfreq, time_axis)
    columns = fit_columns(recording)
    check_width(recording.n_good, len(columns), "A contrast")
    if reference is None and all(part is None for part in (span, reference_span, band, reference_band)):
        raise InputError("A contrast needs a reference: a second recording, a span or a band.")
    other = recording
    if reference is not None:
        other = at_rate(as_recording(reference, time_axis, recording.time_axis), sfreq, None)
    if recording.given_names and other.bads:
        recording = recording.replace(bads=(*recording.bads, *other.bads))
        columns = fit_columns(recording)
    layout = Channels.of(recording, columns)
    other, other_columns = layout.match(other)
    # Filter first and cut afterwards: a short span cannot be filtered on its own.
    first = _measure(_during(_band_passed(recording, columns, band), span), columns, "x")
    other = _band_passed(other, other_columns, reference_band)
    rest = reference is None and reference_span is None
    other = _during(other, span, inside=False) if rest else _during(other, reference_span)
    second = _measure(other, other_columns, "the reference")

    root = (first.count - 1) ** 0.5
    scale, scaling = channel_scales("auto", first.norms / root, layout.given_units)
    live = np.flatnonzero(first.norms > 0)
    size = (first.norms / scale).max()
    gram = first.gram(live, scale * size)
    against = second.gram(live, scale * size) * ((first.count - 1) / (second.count - 1))
    ratios, live_filters, live_loads = contrast_axes(gram, against)
    evidence = Evidence(
        gram, (first.count, len(live)), first.precision, first.fitted, columns[live], scale[live] * size
    )
    count = request.count(len(ratios), evidence)
    filters, loads = np.zeros((2, len(columns), count))
    filters[live], loads[live] = live_filters[:, :count], live_loads[:, :count]
    mean = first.mean if band is None else _measure(_during(recording, span), columns, "x").mean
    basis = Basis(mean, scale, filters, loads).normalised()
    squares = np.maximum(((gram @ basis.filters[live]) * basis.filters[live]).sum(axis=0), 0)
    return Decomposition(
        basis=basis,
        layout=layout,
        singular_values=np.sqrt(squares) * size,
        explained_ratio=squares / gram.trace(),
        channel_norms=first.norms / scale,
        n_samples=first.count,
        complete=count == len(ratios),
        centred=True,
        scaling=scaling,
        unused=recording.unused,
        method="Contrast",
        criterion="contrast",
        power_ratio=ratios[:count],
        _evidence=evidence,
        _fitted=Fitted.of(recording),
    )


def _intervals(given: Any) -> np.ndarray:
    """Return ``(start, stop)`` pairs as the rows of an array. None is an open end."""
    try:
        pairs = np.atleast_2d(np.asarray(given, dtype=float))
        starts, stops = np.where(np.isnan(pairs), [-np.inf, np.inf], pairs).T
        if pairs.shape == (len(starts), 2) and (starts < stops).all():
            return np.column_stack([starts, stops])
    except (TypeError, ValueError):
        pass
    raise InputError(f"A span or a band is a pair (start, stop) with the start first, not {given!r}.")


def _labelled(recording: Recording, label: str) -> np.ndarray:
    """Return the times that the annotations with this label cover."""
    marked = [note for note in recording.annotations if note.label == label]
    if not marked:
        labels = listing(sorted({note.label for note in recording.annotations}))
        raise InputError(f"No annotation is labelled {label!r}. The data has: {labels or 'none'}.")
    if not any(note.duration for note in marked):
        raise InputError(
            f"The annotations labelled {label!r} are instants, so they cover no time. Give the span as "
            "(start, stop) pairs, or contrast epochs cut around them."
        )
    return np.array([(note.onset, note.onset + note.duration) for note in marked]) + recording.times[0]


def _during(recording: Recording, span: Spans | None, inside: bool = True) -> Recording:
    """Mark as bad the rows outside these times, or those inside."""
    if span is None:
        return recording
    times = recording.times
    starts, stops = np.sort((_labelled(recording, span) if isinstance(span, str) else _intervals(span)).T)
    chosen = np.searchsorted(starts, times, "right") > np.searchsorted(stops, times, "right")
    narrowed = recording.replace(bad_spans=(*recording.bad_spans, *runs(chosen != inside)))
    if narrowed.n_good < 2:
        raise InputError(
            f"The span {span!r} leaves fewer than two good samples {'inside' if inside else 'outside'} it. "
            f"The data runs from {times.min():g} to {times.max():g}."
        )
    return narrowed


def _band_passed(recording: Recording, columns: np.ndarray, band: Interval | None) -> Recording:
    if band is None:
        return recording
    from scipy import signal

    rate, edges = recording.sfreq, _intervals(band)
    if not rate:
        raise InputError("A band needs the sampling rate. Pass sfreq=, in samples per second.")
    low, high = np.clip(edges[0], 0, rate / 2)
    cuts = [edge for edge in (low, high) if 0 < edge < rate / 2]
    if len(edges) > 1 or not cuts:
        raise InputError(f"A band is one pair with an edge between 0 and {rate / 2:g} Hz, not {band!r}.")
    half = min(int(HAMMING_TAPS * rate / min(cuts[0], (high - low) / 2)) // 2, recording.shape[0])
    taps = signal.firwin(2 * half + 1, cuts, pass_zero=not low, fs=rate)[:, None]
    if low:
        # No leak at all at 0 Hz, where recordings have offsets far larger than any rhythm.
        taps -= taps.mean()

    def kernel(block: np.ndarray, window: Window, out: np.ndarray) -> None:
        margins = (half - window.core.start, half - (len(block) - window.core.stop))
        padded = np.pad(np.subtract(block, block[0], dtype=float), (margins, (0, 0)), mode="reflect")
        out[...] = signal.oaconvolve(padded, taps, "valid", axes=0) + (0 if low else block[0])

    return recording.transform(kernel, columns, margin=half)


def _measure(recording: Recording, columns: np.ndarray, name: str) -> Tall:
    fit_columns(recording)
    try:
        data = Tall(recording, columns, True)
    except GapsFound:
        raise InputError(
            f"A contrast cannot use data with gaps (NaN), which {name} has. Fill them with fill_gaps first."
        ) from None
    if not data.norms.any():
        raise InputError(f"Every channel of {name} is flat (constant), so there is nothing to contrast.")
    return data
