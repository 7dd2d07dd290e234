"""A table's date and time columns, read block by block into one track."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...base.errors import InputError
from .cells import BadCell, is_gap
from .clock import Track, measure
from .dates import DAY, Stamps, find_stamps
from .store import RowStore


class Timestamps:
    """Keeps every reading of the dates that all rows so far allow."""

    def __init__(self, samples: Mapping[int, Sequence[str]]) -> None:
        self.time_columns, ways = find_stamps(samples)
        self.columns = ways[0].columns if ways else ()
        self.dated = bool(ways and ways[0].epoch)
        self.example = next(filter(None, samples[self.columns[0]])) if ways else ""
        self.ways: dict[Stamps, RowStore] = {way: RowStore(1) for way in ways}

    def add(self, cells: Mapping[int, np.ndarray]) -> None:
        """Take the next rows. Raises :class:`BadCell` at a row that leaves no reading."""
        misfits = []
        for way, store in list(self.ways.items()):
            seconds = way.seconds(cells)
            for row in np.flatnonzero(np.isnan(seconds)).tolist():
                parts = [cells[column][row].decode("utf-8", "replace").strip() for column in self.columns]
                if not any(map(is_gap, parts)):
                    misfits.append((int(row), " ".join(parts)[:60]))
                    del self.ways[way]
                    break
            else:
                store.append([seconds])
        if misfits and not self.ways:
            row, cell = max(misfits)
            raise BadCell(row, f'"{cell}" does not fit the date or time format of the rows before it')

    def track(self, names: Sequence[str]) -> Track | None:
        """Return the reading that holds. Raises InputError if nothing settles day against month."""
        name = " and ".join(names[column] for column in self.columns[-1:])
        tracks = [
            Track(name, store.source(), epoch=way.epoch, daily=way.epoch is None)
            for way, store in self.ways.items()
        ]
        if len(tracks) < 2:
            return tracks[0] if tracks else None
        last = tracks[0].source.shape[0]
        if len({(track.start(), float(track.read(last - 1, last)[0])) for track in tracks}) == 1:
            return tracks[0]
        # Read the wrong way round, a log that runs through midnight leaps by a month.
        paces = [measure(track) for track in tracks]
        if all(pace.sfreq and pace.sfreq > 1.5 / DAY for pace in paces):
            leaps = [len(pace.breaks) for pace in paces]
            if leaps[0] != leaps[1]:
                return tracks[int(np.argmin(leaps))]
        raise InputError(
            f'Dates such as "{self.example}" in column {names[self.columns[0]]} could have the day '
            "or the month first, and no row settles which."
        )
