"""Insert a blank row for each time stamp that a log lacks."""

from __future__ import annotations

from operator import methodcaller
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...core.time import Grid
from ...io.containers import as_recording, restore
from ...io.files import read
from ...recording import Recording

# A log that would grow more than this many times over, and past this many cells, has a wrong stamp.
MOST_GROWTH = 10
MOST_CELLS = 10**7


def absent_steps(recording: Recording) -> Grid:
    """Return every place where time runs on without rows: the short skips, and the breaks that are pauses."""
    skips = Grid.of(recording.clock, recording.sfreq, recording.breaks)
    if not (recording.clock and recording.sfreq and recording.breaks):
        return skips
    breaks, steps = np.array(recording.breaks), np.diff(recording.times)
    pauses = np.rint(steps[breaks - 1] * np.sign(np.median(steps)) * recording.sfreq).astype(int) - 1
    rows, absent = np.append(skips.rows, breaks[pauses > 0]), np.append(skips.absent, pauses[pauses > 0])
    return Grid(np.sort(rows), absent[np.argsort(rows)])


def _stamps(values: Any, steps: np.ndarray) -> Any:
    """Return an index of times with evenly spaced ones at the steps between these."""
    every = np.arange(steps[-1] + 1)
    before = np.searchsorted(steps, every, "right") - 1
    after = np.minimum(before + 1, len(steps) - 1)
    step = (values[after] - values[before]) / np.maximum(steps[after] - steps[before], 1)
    times = values[before] + step.where(every > steps[before], step[-1]) * (every - steps[before])
    return times.astype(values.dtype) if values.dtype.kind in "iu" and not (times % 1).any() else times


def _spread_table(recording: Recording, steps: np.ndarray) -> Any:
    """Return the recording as a DataFrame whose rows stand at these steps."""
    import pandas as pd

    table = recording.to_pandas()
    spread = table.set_axis(steps).reindex(np.arange(steps[-1] + 1)).reset_index(drop=True)
    if table.index.dtype.kind in "mMf" or (table.index.name is not None and table.index.dtype.kind in "iu"):
        spread.index = _stamps(table.index, steps)
    timing = [label for label in table if _is_time(str(label), recording)]
    written = [label for label in timing if table[label].dtype.kind not in "mMfiu"]
    if written:
        # Dates as text cannot be continued, so one column of dates replaces all that tell the time.
        seconds = pd.to_timedelta(recording.times - recording.times[0], "s").round("us")
        table = table.assign(**{written[0]: seconds + recording.start if recording.start else seconds})
        spread, timing = spread.drop(columns=[label for label in timing if label != written[0]]), written[:1]
    for label in timing:
        spread[label] = _stamps(pd.Index(table[label]), steps).array
    return spread


def _is_time(label: str, recording: Recording) -> bool:
    from ...io.tables.headings import split_label

    return "time" in (recording.left_out.get(label), recording.left_out.get(split_label(label).name))


def with_absent_rows(recording: Recording) -> Recording:
    """Return the recording, in memory, with a blank row at each absent time stamp."""
    if not recording.sfreq:
        raise InputError(
            "Rows cannot be inserted, as the data has no evenly spaced time stamps. Name its time column "
            "with time= (--time), or give a DataFrame a DatetimeIndex."
        )
    grid, (rows, width) = absent_steps(recording), recording.shape
    if not len(grid.rows):
        return recording
    absent = int(grid.absent.sum(dtype=float))
    if absent > MOST_GROWTH * rows and absent * width > MOST_CELLS:
        raise InputError(
            f"{absent:,} rows would be inserted among {rows:,}, most of them before row "
            f"{grid.rows[grid.absent.argmax()] + 1:,}. Check the time stamp there, or split the log."
        )
    spread = read(_spread_table(recording, grid.steps(0, rows)), channels=recording.channels)
    kept = (
        "given_kinds",
        "given_units",
        "bads",
        "annotations",
        "read_as",
        "path",
        "files",
        "wrapped",
        "convert",
    )
    spread = spread.replace(**{name: getattr(recording, name) for name in kept})
    is_series = getattr(recording.origin, "series", ()) and recording.convert is None
    return spread.replace(convert=methodcaller("squeeze", axis=1)) if is_series else spread


def insert_absent_rows(x: Any) -> Any:
    """Return a log with a blank row for each time stamp that it lacks, ready to be filled.

    Parameters
    ----------
    x : DataFrame, Recording or path
        A log with evenly spaced time stamps, some of which are absent.

    Examples
    --------
    >>> import pandas as pd
    >>> log = pd.DataFrame({"time": [0, 1, 2, 3, 4, 7, 8], "level": [0.5, 2, 1, 3, 2, 5, 4]})
    >>> insert_absent_rows(log).level.tolist()
    [0.5, 2.0, 1.0, 3.0, 2.0, nan, nan, 5.0, 4.0]
    """
    return restore(with_absent_rows(as_recording(x)))
