import mne
import pytest


@pytest.fixture
def planted(rng):
    """Three sources in eight channels, with a little noise and offsets."""
    sources = rng.standard_normal((600, 3)) * [5, 3, 2]
    return (
        sources @ rng.standard_normal((3, 8)) + 0.1 * rng.standard_normal((600, 8)) + rng.uniform(-50, 50, 8)
    )


@pytest.fixture
def make_raw():
    def make(data, kinds="eeg", names=None):
        names = names or [f"E{number}" for number in range(data.shape[1])]
        return mne.io.RawArray(data.T.copy(), mne.create_info(names, 100, kinds), verbose=False)

    return make
