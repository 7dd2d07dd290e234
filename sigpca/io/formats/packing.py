"""Samples that are stored as counts, with a scale, an offset and codes for a gap."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...recording import Source
from ...recording.source import floating
from .variables import Variable, numbers_of, owner, text_of


class Unpacked(Source):
    """Another source times a scale plus an offset. Each is one number, or one for each channel."""

    def __init__(
        self, parent: Source, scale: np.ndarray, offset: np.ndarray, codes: np.ndarray, wrap: np.ndarray
    ) -> None:
        self.parent, self.scale, self.offset, self.codes, self.wrap = parent, scale, offset, codes, wrap
        self.shape, self.dtype = parent.shape, floating(parent.dtype)
        self.order, self.in_memory = parent.order, parent.in_memory

    @property
    def block_rows(self) -> int:
        return self.parent.block_rows

    def read(self, start: int, stop: int) -> np.ndarray:
        counts = self.parent.read(start, stop)
        values = counts.astype(self.dtype)
        for code in self.codes:
            values[counts == code] = np.nan
        if self.wrap.any():
            values += (counts < 0) * self.wrap
        values *= self.scale
        values += self.offset
        return values


def unpacked(source: Source, variables: Mapping[str, Variable], names: Sequence[str]) -> Source:
    """Apply what the attributes of the source's variables say, by the CF conventions or NWB's."""
    scales, offsets, wraps, codes = [], [], [], []
    for name in names:
        dtype, conversion = variables[name].dtype, numbers_of(variables, name, "conversion")
        scales.append([*numbers_of(variables, name, "scale_factor"), *conversion, 1.0][0])
        # An "offset" alone could as well be one in time.
        offsets.append([*numbers_of(variables, name, "add_offset", "offset" if conversion else ""), 0.0][0])
        unsigned = dtype.kind == "i" and text_of(variables, name, "_Unsigned").lower() == "true"
        wraps.append(2.0 ** (8 * dtype.itemsize) if unsigned else 0.0)
        gaps = np.array(numbers_of(variables, name, "_FillValue", "missing_value"), float)
        # A code such as -999.9 is only equal to itself at the precision that the file has.
        codes.append(gaps[~np.isnan(gaps)].astype(dtype if dtype.kind == "f" else float))
    table = np.full((max(map(len, codes)), len(names)), np.nan)
    for column, own in enumerate(codes):
        table[: len(own), column] = own
    scale, offset, wrap = (np.array(values, float) for values in (scales, offsets, wraps))
    if each := variables.get(f"{owner(names[0])}/channel_conversion".lstrip("/")):
        scale = scale * np.ravel(each.load()).reshape(source.shape[1])
    if (scale == 1).all() and not (offset.any() or wrap.any() or len(table)):
        return source
    return Unpacked(source, scale, offset, table, wrap)
