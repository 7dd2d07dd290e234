"""What an EEG cleaner took out of a recording: its scalp maps, and its largest events."""

from __future__ import annotations

from itertools import chain, zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.errors import InputError
from ..base.spans import chop
from ..base.units import display_unit
from ..core.stft import mirrored
from ..eeg.clean.cleaning import Cleaning
from ..io.formats.timeline import is_bad
from ..io.positions import electrode_info
from .envelope import MOST_SAMPLES, middles_and_heights
from .maps import add_scale, draw_map
from .pairs import Pair
from .style import BLUE, GREY, RED, literal, name_ticks, say, short_name, subplots, tidy
from .timeline import Timeline

# Maps in a row of the figure, and in all.
MAPS_ACROSS, MOST_MAPS = 5, 15
# An event is drawn on this many channels, with this many seconds on each side.
EVENT_CHANNELS, CONTEXT_SECONDS = 3, 1.5
# Hum that swells and fades lies within this many Hz of its line.
HUM_HZ = 3


def _sensors(cleaning: Cleaning) -> tuple[np.ndarray, Any, str, float]:
    """Return the columns of the good channels, their places, and the unit to show with its factor."""
    if not isinstance(cleaning, Cleaning):
        raise InputError(f"This plot needs a cleaning, not a {type(cleaning).__name__}. Pass cleaner.run(x).")
    recording = cleaning.recording
    columns = np.array([recording.channels.index(name) for name in cleaning.removed])
    unit, factor = display_unit(recording.units[columns[0]], recording.kinds[columns[0]])
    return columns, electrode_info(recording, columns), literal(unit), factor


def removed_maps(cleaning: Cleaning) -> Figure:
    """Draw the scalp map of all that a cleaning removed, and of each lasting source, such as the blinks.

    The first map is a root mean square over the recording. The others are the cleaning's ``maps``. Bad
    channels are left out. With under eight known positions, the largest values are drawn as bars.

    Examples
    --------
    >>> import sigpca
    >>> raw = sigpca.synth.simulate_eeg(20, channels=19).raw
    >>> figure = sigpca.plot.removed_maps(sigpca.fit_eeg_cleaner(raw).run(raw))
    >>> {"All that was removed", "Blink"} <= {ax.get_title() for ax in figure.axes}
    True
    """
    _, info, unit, factor = _sensors(cleaning)
    is_changed = any(cleaning.removed.values())
    maps = {"all that was removed": cleaning.removed} if is_changed or not cleaning.maps else {}
    for name, load in cleaning.maps.items():
        pairs = zip(cleaning.channels, load, strict=True)
        maps[name] = {channel: value for channel, value in pairs if channel not in cleaning.bad_channels}
    # The first map of every kind comes before the further, numbered ones.
    kept = set(sorted(maps, key=lambda name: name[-1].isdigit())[:MOST_MAPS])
    rows = -(-len(kept) // MAPS_ACROSS)
    across = min(len(kept), MAPS_ACROSS)
    figure, axes = subplots(rows, across, size=(2.5 * across, 2.1 * rows), squeeze=False)
    for ax, name in zip_longest(axes.flat, (name for name in maps if name in kept)):
        if name is None:
            ax.remove()
            continue
        values = {channel: value * factor for channel, value in maps[name].items()}
        reach, signed = max(map(abs, values.values())), min(values.values()) < 0
        add_scale(ax, draw_map(ax, info, values, reach, signed), unit)
        ax.set_title(name[0].upper() + name[1:], fontsize=10)
    if len(kept) < len(maps):
        figure.suptitle(f"{len(kept)} of {len(maps)} maps", fontsize=10, color=GREY)
    return figure


def largest_events(cleaning: Cleaning, count: int = 8) -> Figure:
    """Draw a cleaning's largest events before and after, each beside its scalp map.

    Each kind of event takes its turn, so that blinks do not crowd out the rest, and those that were only
    marked are among them. The map shows how far each channel follows the one where the event is largest, at
    its peak: in what was removed or, if the event was kept, in the recording. Mains hum that was
    removed is not drawn.

    Parameters
    ----------
    cleaning : Cleaning
        From a cleaner's ``run``.
    count : int
        The most events to draw.

    Examples
    --------
    >>> import sigpca
    >>> raw = sigpca.synth.simulate_eeg(20, channels=19).raw
    >>> len(sigpca.plot.largest_events(sigpca.fit_eeg_cleaner(raw).run(raw), 2).axes)
    4
    """
    columns, info, unit, factor = _sensors(cleaning)
    if not isinstance(count, int | np.integer) or not 1 <= count <= 100:
        raise InputError(f"count must be a whole number from 1 to 100, not {count!r}.")
    events = _largest(cleaning.events, count)
    if not events:
        figure, ax = subplots(size=(6, 1))
        say(ax, "No events were found.")
        return figure
    pair = Pair.matched(cleaning.recording, columns, cleaning.signal)
    hum = cleaning.cleaner.mains  # type: ignore[attr-defined]
    rows, across = -(-len(events) // 2), min(len(events), 2)
    size, widths = (6.5 * across, 0.2 + 2.1 * rows), [3, 1] * across
    figure, axes = subplots(rows, 2 * across, size=size, width_ratios=widths, squeeze=False)
    for (traces, head), event in zip_longest(axes.reshape(-1, 2), events):
        if event is None:
            traces.remove()
            head.remove()
            continue
        sizes = _draw_event(traces, pair, event, hum, unit, factor)
        values = dict(zip(cleaning.removed, sizes, strict=True))
        add_scale(head, draw_map(head, info, values, np.abs(sizes).max()), unit)
    figure.legend(
        axes[0, 0].lines[:2],
        ["Before, less the hum" if hum else "Before", "After"],
        loc="outside upper right",
        ncols=2,
        frameon=False,
    )
    return figure


def _largest(events: list[Any], count: int) -> list[Any]:
    """Choose the largest event of each kind, then the second largest of each, and so on."""
    kinds: dict[str, list[Any]] = {}
    for event in sorted(events, key=lambda event: -event.size):
        if event.size:
            kinds.setdefault(event.label, []).append(event)
    turns = [event for event in chain.from_iterable(zip_longest(*kinds.values())) if event is not None]
    return sorted(turns[:count], key=lambda event: -event.size)


def _draw_event(ax: Axes, pair: Pair, event: Any, hum: list[float], unit: str, factor: float) -> np.ndarray:
    """Draw the channels on which an event is largest, and return its size on every channel."""
    recording, sfreq = pair.first, pair.first.sfreq or 1.0
    names = [recording.channels[column] for column in pair.columns]
    own = names.index(event.channel)
    low, high = _around_peak(pair, event, own)
    context = round(CONTEXT_SECONDS * sfreq)
    segment = next((span for span in recording.segments if span[0] <= low < span[1]), (0, pair.shape[0]))
    start, stop = max(low - context, segment[0]), min(high + context, max(segment[1], high))
    _, after, difference = np.hsplit(pair.read(start, stop) * factor, 3)
    after, difference = (
        after - middles_and_heights(after)[0],
        _without_hum(np.nan_to_num(difference), hum, sfreq),
    )
    before = after + difference

    during = np.nan_to_num(difference if event.removed else after)[low - start : high - start]
    wave = during[:, own]
    sizes = wave @ during / (wave @ wave or 1.0) * wave[np.abs(wave).argmax()]

    others = [channel for channel in np.argsort(-np.abs(sizes), kind="stable") if channel != own]
    shown = sorted([own, *others[: EVENT_CHANNELS - 1]])
    spacing = float(f"{0.8 * middles_and_heights(before[:, shown], tail=0)[1].max():.1g}") or 1.0
    timeline = Timeline.of(recording)
    times, places = timeline.at(np.arange(start, stop)), -spacing * np.arange(len(shown))
    for channel, place in zip(shown, places, strict=True):
        ax.plot(times, before[:, channel] + place, color=RED, lw=0.6)
        ax.plot(times, after[:, channel] + place, color=BLUE, lw=0.7)
    timeline.shade(ax, [(low, high)], GREY, 0.12)
    name_ticks(tidy(ax).yaxis, places.tolist(), [names[channel] for channel in shown])
    ax.spines["left"].set_visible(False)
    ax.margins(x=0)
    timeline.label(ax, (start, stop))
    ax.set_xlabel(f"{ax.get_xlabel()}; rows are {spacing:,g} {unit or 'units'} apart", fontsize=8)
    size = f"{float(f'{event.size * factor:.3g}'):,g} {unit}".strip()
    fate = "removed" if event.removed else "marked" if is_bad(event.label) else "kept"
    title = f"{event.label[0].upper()}{event.label[1:]}, {fate}: {size} at {short_name(event.channel)}"
    ax.set_title(title, loc="left", fontsize=10)
    return sizes


def _without_hum(removed: np.ndarray, lines: list[float], sfreq: float) -> np.ndarray:
    """Take the mains out of what was removed, where it would hide an event and make its map."""
    margin = len(removed) // 2
    spectrum = np.fft.rfft(mirrored(removed, -margin, len(removed) + margin), axis=0)
    hz = np.fft.rfftfreq(len(removed) + 2 * margin, 1 / sfreq)
    for line in lines:
        spectrum *= 1 - np.exp(-(((hz - line) / HUM_HZ) ** 4))[:, None]
    return np.fft.irfft(spectrum, len(removed) + 2 * margin, axis=0)[margin : margin + len(removed)]


def _around_peak(pair: Pair, event: Any, channel: int) -> tuple[int, int]:
    """Return an event's rows or, of one that is too long to draw, the page on which it is largest."""
    sfreq = pair.first.sfreq or 1.0
    low = round(event.onset * sfreq)
    high = min(max(round((event.onset + event.duration) * sfreq), low + 1), pair.shape[0])
    if high - low <= MOST_SAMPLES:
        return low, high
    recorded, column = pair.first.source, pair.columns[channel]
    pages = chop([(low, high)], MOST_SAMPLES)
    return max(pages, key=lambda page: middles_and_heights(recorded.read(*page)[:, [column]], tail=0)[1][0])
