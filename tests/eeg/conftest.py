import mne
import numpy as np
import pytest

import sigpca
from sigpca.synth import simulate_eeg


@pytest.fixture(scope="session")
def simulated():
    """40 s of the 10-20 system at 128 Hz, with all four artifacts. Copy before changing."""
    return simulate_eeg(40, 128, 19, seed=1)


@pytest.fixture(scope="session")
def cleaner(simulated):
    return sigpca.fit_eeg_cleaner(simulated.raw)


@pytest.fixture(scope="session")
def as_raw(simulated):
    """Wrap channel × time values in the simulated recording's channels."""
    return lambda values: mne.io.RawArray(np.array(values), simulated.raw.info.copy(), verbose="error")


@pytest.fixture(scope="session")
def gain_db():
    """The drop in error from ``before`` to ``after``, against the truth."""
    return lambda before, after, truth: (
        20 * np.log10(np.linalg.norm(before - truth) / np.linalg.norm(after - truth))
    )
