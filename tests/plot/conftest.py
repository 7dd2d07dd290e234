import mne
import numpy as np
import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def drawn():
    """Return point × line: the heights of the lines in some axes, less those of their rows."""

    def heights(ax, lines=slice(None), eeg=False):
        values = np.transpose([line.get_ydata() for line in ax.lines[lines]])
        return values - 10 * np.arange(1, values.shape[1] + 1)[:: -1 if eeg else 1]

    return heights


@pytest.fixture
def make_raw():
    def make(x, kinds="eeg", sfreq=100.0):
        info = mne.create_info([f"ch{i}" for i in range(x.shape[1])], sfreq, kinds)
        return mne.io.RawArray(x.T.copy(), info, verbose="error")

    return make


@pytest.fixture
def counted_rows():
    """Return a very long recording of three sines, never held in memory, and the sizes of the reads made."""
    from sigpca.recording import Recording, Source

    reads = []

    class Endless(Source):
        shape, dtype = (10**10, 4), np.dtype(float)

        def read(self, start, stop):
            reads.append(stop - start)
            waves = np.sin(np.outer(np.arange(start, stop), [0.01, 0.13, 0.7]))
            return waves @ [[3, 2, 1, 0], [0, 1, -1, 1], [0.1, 0, 0, -0.1]]

    return Recording(Endless(), sfreq=100.0), reads
