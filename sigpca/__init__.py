"""Decompose, clean and denoise multichannel signals.

A recording is a time × channel array, and ``x ≈ mean + (scores @ loads.T) * scale``.
Each name is imported on first use, so that ``import sigpca`` costs nothing.
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import estimators as estimators
    from . import plot as plot
    from . import primers as primers
    from . import synth as synth
    from .base.errors import InputError as InputError
    from .decomposition import Accumulator as Accumulator
    from .decomposition import Decomposition as Decomposition
    from .decomposition import Intervals as Intervals
    from .decomposition import contrast as contrast
    from .decomposition import decompose as decompose
    from .decomposition.ssa import SSA as SSA
    from .decomposition.ssa import decompose_ssa as decompose_ssa
    from .eeg.clean import EEGCleaner as EEGCleaner
    from .eeg.clean import clean_eeg as clean_eeg
    from .eeg.clean import fit_eeg_cleaner as fit_eeg_cleaner
    from .eeg.erp import ERPDecomposition as ERPDecomposition
    from .eeg.erp import decompose_erp as decompose_erp
    from .explorer import explore as explore
    from .io.files import read as read
    from .io.files import write as write
    from .loading import load as load
    from .plot.traces import multiplot as multiplot
    from .recording import Recording as Recording
    from .report import write_report as write_report
    from .sensors.denoise import Denoiser as Denoiser
    from .sensors.denoise import denoise as denoise
    from .sensors.denoise import fit_denoiser as fit_denoiser
    from .sensors.gaps import GapFiller as GapFiller
    from .sensors.gaps import fill_gaps as fill_gaps
    from .sensors.gaps import fit_gap_filler as fit_gap_filler
    from .sensors.monitor import Monitor as Monitor
    from .sensors.monitor import fit_monitor as fit_monitor

__version__ = "0.2.0"

_HOMES = {
    "Accumulator": "decomposition",
    "Decomposition": "decomposition",
    "Denoiser": "sensors.denoise",
    "EEGCleaner": "eeg.clean",
    "ERPDecomposition": "eeg.erp",
    "GapFiller": "sensors.gaps",
    "Monitor": "sensors.monitor",
    "Intervals": "decomposition",
    "InputError": "base.errors",
    "Recording": "recording",
    "SSA": "decomposition.ssa",
    "clean_eeg": "eeg.clean",
    "contrast": "decomposition",
    "decompose": "decomposition",
    "decompose_erp": "eeg.erp",
    "decompose_ssa": "decomposition.ssa",
    "denoise": "sensors.denoise",
    "explore": "explorer",
    "fill_gaps": "sensors.gaps",
    "fit_denoiser": "sensors.denoise",
    "fit_eeg_cleaner": "eeg.clean",
    "fit_gap_filler": "sensors.gaps",
    "fit_monitor": "sensors.monitor",
    "load": "loading",
    "multiplot": "plot.traces",
    "read": "io.files",
    "write": "io.files",
    "write_report": "report",
}
_MODULES = ("eeg", "estimators", "plot", "primers", "sensors", "synth")
__all__ = list(_HOMES)

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'sigpca' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
