"""Figures of signals and decompositions. Each is returned and never shown."""

from .compare import before_after, model
from .components import scree
from .erp import erp
from .style import offscreen, save_figure
from .traces import multiplot

__all__ = ["before_after", "erp", "model", "multiplot", "offscreen", "save_figure", "scree"]
