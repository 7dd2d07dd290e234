"""A signal, what was made of it, and the difference, side by side with one gain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import counted
from ..base.spans import Span
from ..core.labels import Components
from ..io.files import at_rate
from ..io.matching import ABSENT
from ..recording import Recording
from ..recording.census import refuse_infinite
from .envelope import MOST_SAMPLES, ChannelChoice, Traces, choose_columns, evenly, read_points
from .pairs import Pair, Survey, check_model, data_of, on_demand, signal_columns
from .style import BLACK, BLUE, ORANGE, RED, legend, new_figure, tidy
from .timeline import Timeline
from .traces import draw_traces, stack_height

if TYPE_CHECKING:
    from ..decomposition import Decomposition

# The rows that fit on a page with their names. Of these, an eighth go to the channels that differ most.
MOST_CHANNELS = 64
# A page of EEG is ten seconds. At other rates, keep near a few samples for each pixel of a panel.
PAGE_SECONDS, PAGE_ROWS = 10, (600, MOST_SAMPLES)


def page_rows(recording: Recording) -> int:
    """Return the rows that one page shows."""
    return min(int(np.clip(PAGE_SECONDS * (recording.sfreq or 0), *PAGE_ROWS)), recording.shape[0])


def model(
    pca: Decomposition,
    x: Any = None,
    keep: Components | None = None,
    *,
    channels: ChannelChoice = None,
    start: float | None = None,
    stop: float | None = None,
) -> Figure:
    """Draw the data, the model and the residual with one gain, so that a small residual looks small.

    Of a long recording the panels show a page with a typical residual, and a strip above shows where
    it lies. Of more than 64 channels they show an even choice, and those with the largest residuals.

    Parameters
    ----------
    pca : Decomposition
    x : signal, optional
        By default, the fitted data.
    keep : int or list, optional
        As in ``reconstruct``. By default all components; but ``suggested_rank`` of them if the
        decomposition kept every one, which would leave no residual.
    channels, start, stop : optional
        What to show instead, as in :func:`multiplot`.

    Examples
    --------
    >>> import sigpca
    >>> figure = sigpca.plot.model(sigpca.decompose(sigpca.synth.two_components().data, 1))
    >>> figure.axes[1].get_title()
    'Model: 1 component, 76.9% of the variance'
    """
    check_model(pca)
    recording, columns, note = data_of(pca, x)
    if keep is None and pca.complete and pca.criterion not in ("contrast", "sparse"):
        keep = min(max(pca.suggested_rank, 1), pca.n_components)
    rebuilt = pca.reconstruct(on_demand(recording), keep)
    shares = pca.explained_ratio[pca._kept(keep)]
    title = f"Model: {counted(len(shares), 'component')}"
    if len(shares) == pca.n_components or pca.correlation is None:
        share = pca.explained_total if len(shares) == pca.n_components else shares.sum()
        what = "variance" if pca.centred else "sum of squares"
        title += f", {share:.1%} of the {what}" if x is None else f" ({share:.1%} in the fit)"
    columns = columns[columns != ABSENT] if channels is None else choose_columns(recording, channels)
    pair = Pair(recording, columns, rebuilt, columns)
    return _compare(pair, (f"Data{note}", title, "Residual"), (start, stop), channels is None, typical=True)


def before_after(
    x: Any,
    cleaned: Any,
    *,
    channels: ChannelChoice = None,
    start: float | None = None,
    stop: float | None = None,
    sfreq: float | None = None,
    time_axis: int | None = None,
) -> Figure:
    """Draw a recording before and after cleaning, and what was removed, with one gain.

    Of a long recording the panels show the page where most was removed, and a strip above shows where
    it lies. Of more than 64 channels they show an even choice, and those that changed most.

    Parameters
    ----------
    x, cleaned : signals
        Of the same length. Channels are matched by name, or by position if either has no names.
    channels, start, stop, sfreq, time_axis : optional
        As in :func:`multiplot`.

    Examples
    --------
    >>> import sigpca
    >>> made = sigpca.synth.two_components(noise=0.2)
    >>> [ax.get_title() for ax in sigpca.plot.before_after(made.data, made.truth).axes]
    ['Before', 'After', 'Removed']
    """
    recording = at_rate(x, sfreq, time_axis)
    columns = signal_columns(recording) if channels is None else choose_columns(recording, channels)
    pair = Pair.matched(recording, columns, cleaned)
    return _compare(pair, ("Before", "After", "Removed"), (start, stop), channels is None, typical=False)


def _compare(
    pair: Pair, titles: Sequence[str], limits: tuple[float | None, float | None], thin: bool, typical: bool
) -> Figure:
    recording, total = pair.first, len(pair.columns)
    timeline = Timeline.of(recording)
    span, survey = timeline.span(*limits), None
    page = page_rows(recording)
    if limits == (None, None) and timeline.rows > 2 * page:
        survey = pair.overview(page)
        span = survey.choose(typical)
    if thin and total > MOST_CHANNELS:
        changes = (survey or pair.overview(page, span)).changes
        most = np.argsort(-changes, kind="stable")[: MOST_CHANNELS // 8]
        others = evenly(np.setdiff1d(np.arange(total), most), MOST_CHANNELS - len(most))
        pair = pair.select(np.union1d(most, others))
    rows, values = read_points(pair, np.arange(pair.shape[1]), span, recording.breaks)
    first = Traces(recording, pair.columns, timeline, span, rows, values[:, : len(pair.columns)])
    refuse_infinite(values, first.names * 3)

    height = stack_height(len(pair.columns))
    figure = new_figure(14, height + (1.5 if survey else 0))
    grid = figure.add_gridspec(2, 3, height_ratios=[0.8, height - 1]) if survey else figure.add_gridspec(1, 3)
    panels = zip(np.hsplit(values, 3), titles, (BLACK, BLUE, RED), strict=True)
    for index, (part, title, colour) in enumerate(panels):
        ax = tidy(figure.add_subplot(grid[-1, index], sharex=figure.axes[0] if index else None))
        draw_traces(ax, replace(first, values=part), colour, labels=index == 0, scale_bar=index == 2)
        ax.set_title(title, fontsize=11)
    if len(pair.columns) < total:
        figure.axes[0].set_ylabel(f"{len(pair.columns)} of {total:,} channels")
    if survey:
        shown = "A typical page" if typical else "The page that changed most"
        _overview(tidy(figure.add_subplot(grid[0, :])), survey, timeline, span, [*titles[::2], shown])
    return figure


def _overview(ax: Axes, survey: Survey, timeline: Timeline, span: Span, names: list[str]) -> None:
    """Draw the size of the signal and of the difference over the whole recording, and mark the page."""
    places = timeline.at(survey.rows)
    lines = [ax.plot(places, size, c, lw=0.8)[0] for size, c in zip(survey.sizes, (BLACK, RED), strict=True)]
    low, high = timeline.at(span)
    # The edge keeps a page visible in a recording of many hours.
    mark = ax.axvspan(low, high, color=ORANGE, alpha=0.3, lw=1.5, zorder=0)
    legend(ax, [*lines, mark], names, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    sampled = "" if survey.complete else ", sampled"
    ax.set_title(f"The whole recording{sampled}", loc="left", fontsize=11)
    ax.set(xlim=timeline.at([0, timeline.rows]), ylim=(0, None))
    ax.set_ylabel("Relative\nRMS", fontsize=9)
    timeline.label(ax, (0, timeline.rows))
