"""Match new data to the channels that a model was fitted on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.errors import InputError, counted, listing
from ..recording import Recording
from .arrays import UnclearAxisError
from .containers import as_recording

#: The column of a channel that the new data lacks, or has marked bad.
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Channels:
    """A model's channels, and where they stood in the fitted data."""

    columns: np.ndarray
    width: int
    time_axis: int
    given_names: tuple[str, ...] | None
    given_kinds: tuple[str, ...] | None
    given_units: tuple[str, ...] | None
    #: How the fitted data was read, if it was a table.
    read_as: str = ""

    @classmethod
    def of(cls, recording: Recording, columns: np.ndarray) -> Channels:
        places = columns.tolist()
        names, kinds, units = [
            None if values is None else tuple(map(values.__getitem__, places))
            for values in (recording.given_names, recording.given_kinds, recording.given_units)
        ]
        return cls(columns, recording.shape[1], recording.time_axis, names, kinds, units, recording.read_as)

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def names(self) -> list[str]:
        return list(self.given_names or map(str, (self.columns + 1).tolist()))

    @property
    def kinds(self) -> list[str]:
        return list(self.given_kinds or ["sensor"] * len(self))

    @property
    def units(self) -> list[str]:
        return list(self.given_units or [""] * len(self))

    def open(self, x: Any) -> Recording:
        """Open new data. A bare array is taken as channel × time if the fitted one was, and that fits."""
        try:
            return as_recording(x, fallback_axis=self._axis(getattr(x, "shape", ())))
        except UnclearAxisError as error:
            return as_recording(x, self._axis(error.shape))

    def _axis(self, shape: tuple[int, ...]) -> int:
        return int(bool(self.time_axis) and shape[:1] in ((self.width,), (len(self),)))

    def match(self, x: Any, allow_absent: bool = False) -> tuple[Recording, np.ndarray]:
        """Open ``x`` and return it with the column of each of the model's channels.

        Channels are matched by name, or by position if either side has no names. One that is missing
        or marked bad is refused by name; with ``allow_absent`` its column is ``ABSENT`` instead.
        """
        recording = self.open(x)
        if self.given_names is None or recording.given_names is None:
            columns = self._by_position(recording)
        else:
            where = {name: column for column, name in enumerate(recording.given_names)}
            columns = np.array([where.get(name, ABSENT) for name in self.given_names])
        if recording.bads:
            bad = [i for i, name in enumerate(recording.channels) if name in recording.bads]
            columns = np.where(np.isin(columns, bad), ABSENT, columns)
        absent = columns == ABSENT
        if absent.all() or (absent.any() and not allow_absent):
            raise InputError(
                f"The model needs channels that the data lacks or has marked bad: "
                f"{listing(np.array(self.names)[absent])}. The data has {listing(recording.channels)}. "
                "Rename or restore them, or fit the model without them."
            )
        self._check_units(recording, columns)
        return recording, columns

    def _by_position(self, recording: Recording) -> np.ndarray:
        width = recording.shape[1]
        if len(recording.picks) == len(self):
            return recording.picks
        if width == self.width:
            return self.columns
        fix = "Pass the same channels."
        if recording.shape[0] in (self.width, len(self)):
            turn = "Transpose the array, so that its rows are time (--time-axis 1)."
            fix = turn if width > 1 else "Pass a single sample as one row: x[None]."
        raise InputError(
            f"The model has {counted(len(self), 'channel')} but the data has {width:,}, and without names "
            f"on both sides they cannot be matched. {fix}"
        )

    def _check_units(self, recording: Recording, columns: np.ndarray) -> None:
        if self.given_units is None or recording.given_units is None:
            return
        for name, fitted, column in zip(self.names, self.given_units, columns, strict=True):
            unit = "" if column == ABSENT else recording.given_units[column]
            if fitted and unit and unit != fitted:
                raise InputError(
                    f"Channel {name} is in {unit}, but the model was fitted in {fitted}. "
                    "Convert the data, or fit the model again."
                )
