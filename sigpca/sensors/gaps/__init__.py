"""Fill gaps from the other channels and from time."""

from .filler import GapFiller
from .fit import fill_gaps, fit_gap_filler
from .stamps import insert_absent_rows

__all__ = ["GapFiller", "fill_gaps", "fit_gap_filler", "insert_absent_rows"]
