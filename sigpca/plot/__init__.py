"""Figures of signals and decompositions. Each is returned and never shown."""

from .cleaning import largest_events, removed_maps
from .compare import before_after, model
from .components import scores, scree
from .erp import erp
from .frequency import spectra
from .monitor import control_chart
from .overview import overview
from .scalp import review
from .ssa import ssa
from .style import offscreen, save_figure
from .traces import multiplot
from .weights import biplot, loads, loads_table

__all__ = [
    "before_after",
    "biplot",
    "control_chart",
    "erp",
    "largest_events",
    "loads",
    "loads_table",
    "model",
    "multiplot",
    "offscreen",
    "overview",
    "removed_maps",
    "review",
    "save_figure",
    "scores",
    "scree",
    "spectra",
    "ssa",
]
