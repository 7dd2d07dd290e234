from datetime import UTC, datetime

import numpy as np
import pytest

from sigpca.recording import Annotation, ArraySource, Recording, source


@pytest.fixture
def on_disk(monkeypatch):
    """Treat every file as too large for memory, and cut it into many blocks."""
    monkeypatch.setattr(source, "IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(source, "BLOCK_VALUES", 900)


@pytest.fixture
def session(rng):
    """A short EEG session with one of everything, and a prime number of rows."""
    data = rng.normal(size=(1051, 6)) * [2e-5, 2e-5, 1e-5, 1e-4, 0, 3]
    data[[100, 500, 900], 4] = 128, 4096, 1
    return Recording(
        ArraySource(data),
        ("Fp1", "Cz", "O1", "left", "STI 014", "room"),
        ("eeg", "eeg", "eeg", "eog", "stim", "misc"),
        ("V", "V", "V", "V", "", "°C"),
        sfreq=128.0,
        start=datetime(2024, 3, 4, 5, 6, 7, 250000, UTC),
        bads=("O1",),
        bad_spans=((256, 320),),
        breaks=(640,),
        annotations=(
            Annotation(0.5, 0.0, "Augen geöffnet"),
            Annotation(2.0, 0.5, "bad cough"),
            Annotation(5.0, 0.0, "EDGE boundary"),
        ),
    )


@pytest.fixture
def signal():
    """Make a Recording of EEG in volts, or of whatever the keywords say."""

    def make(data, names=None, kind="eeg", unit="V", sfreq=100.0, **fields):
        data = np.asarray(data)
        count = data.shape[1]
        names = tuple(names or (f"E{number}" for number in range(count)))
        return Recording(ArraySource(data), names, (kind,) * count, (unit,) * count, sfreq, **fields)

    return make
