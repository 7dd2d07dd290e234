"""A check in plain words and tables, from one pass over its rows in flat memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from ...base.errors import counted, listing
from ...base.summary import Summary, Table
from ...recording import Recording
from .normal import Normal

# The summary lists this many episodes, those with the most alarms.
MOST_EPISODES = 10
# Alarms up to this many rows apart are one episode: half the window of the running mean.
MOST_PAUSE = 10
# A channel that leads fewer of an episode's alarms than this share of what the first leads is not named.
LEAST_LEADS = 0.05


class Episode(NamedTuple):
    """Alarms that follow closely on one another."""

    first: int
    last: int
    peak: float
    #: Per channel: in how many of the alarms it contributed most.
    leads: np.ndarray

    @property
    def alarms(self) -> int:
        return int(self.leads.sum())

    def join(self, later: Episode) -> Episode:
        return Episode(self.first, later.last, max(self.peak, later.peak), self.leads + later.leads)


@dataclass
class _Tally:
    leads: np.ndarray
    checked: int = 0
    over_t2: int = 0
    over_q: int = 0
    first: int | None = None
    n_episodes: int = 0
    #: The largest so far, in order of time. The last may still grow.
    episodes: list[Episode] = field(default_factory=list)

    def add(self, start: int, block: np.ndarray, monitor: Normal) -> None:
        t2, q, score, _, sensor = block.T
        self.checked += int(np.count_nonzero(~np.isnan(score)))
        self.over_t2 += int(np.count_nonzero(t2 > monitor.t2_limit))
        self.over_q += int(np.count_nonzero(q > monitor.q_limit))
        alarms = np.flatnonzero(score > 1)
        for rows in np.split(alarms, np.flatnonzero(np.diff(alarms) > MOST_PAUSE) + 1) if len(alarms) else ():
            leads = np.bincount(sensor[rows].astype(int) - 1, minlength=len(self.leads))
            self._add(Episode(start + int(rows[0]), start + int(rows[-1]), float(score[rows].max()), leads))
        self.episodes[:-1] = _largest(self.episodes[:-1])

    def _add(self, episode: Episode) -> None:
        self.leads += episode.leads
        self.first = episode.first if self.first is None else self.first
        if self.episodes and episode.first - self.episodes[-1].last <= MOST_PAUSE:
            self.episodes[-1] = self.episodes[-1].join(episode)
        else:
            self.episodes.append(episode)
            self.n_episodes += 1


def _largest(episodes: list[Episode]) -> list[Episode]:
    ranked = sorted(episodes, key=lambda episode: (-episode.alarms, -episode.peak))
    return sorted(ranked[:MOST_EPISODES], key=lambda episode: episode.first)


def _when(recording: Recording, row: int) -> str:
    if recording.clock is None and recording.sfreq is None:
        return f"row {row:,}"
    seconds = float(recording.times[row]) if recording.clock else row / (recording.sfreq or 1)
    if recording.start is None:
        return f"row {row:,} ({seconds:.10g} s)"
    elapsed = seconds - float(recording.times[0]) if recording.clock else seconds
    return f"row {row:,} ({recording.start + timedelta(seconds=elapsed):%Y-%m-%d %H:%M:%S})"


def _leading(leads: np.ndarray, names: list[str]) -> str:
    order = [
        index for index in np.argsort(-leads, kind="stable")[:3] if leads[index] > LEAST_LEADS * leads.max()
    ]
    return ", ".join(f"{names[index]} ({leads[index] / leads.sum():.0%})" for index in order)


def _findings(
    table: Recording, monitor: Normal, absent: list[str], tally: _Tally, episodes: list[Episode]
) -> list[str]:
    risk = 1 - monitor.confidence
    count, checked = int(tally.leads.sum()), max(tally.checked, 1)
    lines = ["No alarms." if tally.checked else "No row could be checked."]
    if count:
        main = max(episodes, key=lambda episode: (episode.alarms, episode.peak))
        lines = [
            f"Alarms in {counted(count, 'row')} ({count / checked:.1%}), "
            f"in {counted(tally.n_episodes, 'episode')}. "
            f"Normal operation gives up to about {100 * risk:.3g}%.",
            f"The longest starts at {_when(table, main.first)} and spans "
            f"{counted(main.last - main.first + 1, 'row')}.",
            f"Its alarms are led by channel {_leading(main.leads, monitor.channels)}.",
        ]
    lines.append(
        f"T² is over its limit ({monitor.t2_limit:.4g}) in {tally.over_t2 / checked:.1%} of the rows, "
        f"and Q ({monitor.q_limit:.4g}) in {tally.over_q / checked:.1%}."
    )
    if skipped := table.shape[0] - tally.checked:
        lines.append(f"Not checked, being empty or in a bad span: {counted(skipped, 'row')}.")
    if absent:
        lines.append(f"Not checked, being absent or marked bad: {listing(absent)}.")
    if table.read_as:
        lines.append(f"Read as: {table.read_as}.")
    return lines


def describe(table: Recording, monitor: Normal, absent: list[str]) -> Summary:
    names = monitor.channels
    tally = _Tally(np.zeros(len(names), int))
    for start, block in table.blocks("Checking"):
        tally.add(start, block, monitor)
    episodes = _largest(tally.episodes)
    rows = [
        (
            _when(table, one.first),
            _when(table, one.last),
            f"{one.alarms:,}",
            f"{one.peak:.3g}",
            _leading(one.leads, names),
        )
        for one in episodes
    ]
    title = "Episodes" if tally.n_episodes == len(episodes) else f"The {len(episodes)} longest episodes"
    checked = tally.checked or np.nan
    values = {
        "channels": names,
        "absent_channels": absent,
        "n_samples": table.shape[0],
        "n_checked": tally.checked,
        "n_alarms": tally.leads.sum(),
        "alarm_rate": tally.leads.sum() / checked,
        "first_alarm": tally.first,
        "alarms_led": tally.leads,
        "t2_limit": monitor.t2_limit,
        "q_limit": monitor.q_limit,
        "t2_rate": tally.over_t2 / checked,
        "q_rate": tally.over_q / checked,
        "n_episodes": tally.n_episodes,
        "episodes": [
            {"first": one.first, "last": one.last, "n_alarms": one.alarms, "peak_score": one.peak}
            | {"channel": names[one.leads.argmax()]}
            for one in episodes
        ],
    }
    return Summary(
        f"Check of {counted(table.shape[0], 'row')} × {counted(len(names), 'channel')}",
        _findings(table, monitor, absent, tally, episodes),
        [Table(title, ("From", "To", "Alarms", "Peak score", "Leading channels"), rows)],
        values,
    )
