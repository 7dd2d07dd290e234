import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca.synth import simulate_eeg


def test_the_recording_is_the_brain_plus_the_artifacts():
    simulated = simulate_eeg(12, 128, 19)
    added = sum(simulated.artifacts.values()).T
    np.testing.assert_allclose(simulated.raw.get_data(), simulated.clean.get_data() + added, atol=1e-18)
    (noisy,) = np.flatnonzero(simulated.artifacts["bad_channel"].any(axis=0))
    assert simulated.raw.ch_names[noisy] == simulated.bad_channel
    assert simulated.raw.ch_names[simulated.artifacts["blinks"].max(axis=0).argmax()].startswith("Fp")


def test_the_brain_depends_on_the_seed_alone():
    plain = simulate_eeg(4, 128, 8, blinks=False, mains=None, bad_channel=False, bursts=False)
    assert not plain.artifacts
    np.testing.assert_array_equal(plain.raw.get_data(), simulate_eeg(4, 128, 8).clean.get_data())
    assert not np.array_equal(plain.raw.get_data(), simulate_eeg(4, 128, 8, seed=1).clean.get_data())


def test_alpha_lies_at_the_back_and_mains_where_asked():
    simulated = simulate_eeg(30, 200, ["Fp1", "Cz", "O1"], mains=60, bursts=False)
    hz, power = signal.welch(simulated.clean.get_data(), 200, nperseg=200)
    assert power[2, hz == 10] > 5 * max(power[2, hz == 6], power[0, hz == 10])
    assert hz[signal.welch(simulated.artifacts["mains"][:, 0], 200, nperseg=200)[1].argmax()] == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channels": 65}, "4 to 64"),
        ({"channels": ["Cz", "Pz", "Knee"]}, "Knee"),
        ({"seconds": 0}, "at least 1 s"),
    ],
)
def test_impossible_requests_are_named(options, message):
    with pytest.raises(sigpca.InputError, match=message):
        simulate_eeg(**options)
