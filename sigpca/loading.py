"""Open a saved model of any kind."""

import os
from typing import Any

from .io.model import read_model
from .upgrade import upgrade

# Each kind of model, and its class. The module is imported only when such a model is opened.
KINDS = {
    "decomposition": "sigpca.decomposition:Decomposition",
    "denoiser": "sigpca.sensors.denoise:Denoiser",
    "eeg_cleaner": "sigpca.eeg.clean:EEGCleaner",
    "erp": "sigpca.eeg.erp:ERPDecomposition",
    "gap_filler": "sigpca.sensors.gaps:GapFiller",
    "monitor": "sigpca.sensors.monitor:Monitor",
    "ssa": "sigpca.decomposition.ssa:SSA",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that ``save`` or ``--save-model`` wrote. Nothing in the file is run or unpickled.

    The model holds no data, so pass ``x`` to its methods.
    """
    return read_model(path, KINDS, upgrade)
