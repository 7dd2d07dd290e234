"""pandas DataFrames and Series to and from a Recording."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..recording import ArraySource, Recording


@dataclass(frozen=True)
class FrameOrigin:
    frame: Any
    columns: list[int]

    def restore(self, recording: Recording) -> Any:
        out, data = self.frame.copy(), recording.source.load()
        for i, column in enumerate(self.columns):
            out.isetitem(column, data[:, i])
        return out


def from_frame(x: Any) -> Recording:
    frame = pd.DataFrame(x)
    columns = [i for i, t in enumerate(frame.dtypes) if t.kind in "fiu" and frame.columns[i] != "time"]
    data = frame.iloc[:, columns].to_numpy(float, na_value=np.nan)
    names = tuple(str(frame.columns[i]) for i in columns)
    return Recording(ArraySource(data), names, origin=FrameOrigin(frame, columns))


def to_pandas(recording: Recording) -> pd.DataFrame:
    return pd.DataFrame(recording.data, columns=recording.channels)
