import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca.synth import simulate_sensors


def test_the_noise_has_the_stated_levels_and_the_truth_the_stated_rank():
    array = simulate_sensors(sources=4, snr=7, uneven=10)
    np.testing.assert_allclose((array.data - array.truth).std(axis=0), array.noise_levels)
    assert array.noise_levels.max() / array.noise_levels.min() == pytest.approx(10)
    assert array.snr(array.data) == pytest.approx(7, abs=0.01)
    assert np.linalg.matrix_rank(np.c_[array.truth, array.sources]) == 4


def test_pink_noise_falls_as_one_over_frequency():
    array = simulate_sensors(colour=1)
    frequencies, power = signal.welch(array.data - array.truth, axis=0)
    slope = np.polyfit(np.log(frequencies[3:-1]), np.log(power[3:-1].mean(axis=1)), 1)[0]
    assert slope == pytest.approx(-1, abs=0.05)


def test_a_travelling_source_has_one_complex_load_per_frequency_but_no_real_one():
    truth = simulate_sensors(channels=3, sources=1, delay=2).truth
    assert np.linalg.matrix_rank(truth) == 3
    spectra = np.fft.rfft(truth, axis=0)[1:-1]
    assert np.linalg.matrix_rank(np.abs(spectra), rtol=1e-9) == 1


def test_faults_come_at_the_stated_rates_and_seeds_repeat():
    array = simulate_sensors(spikes=0.01, dropouts=0.1, seed=4)
    assert (array.spikes.mean(), np.isnan(array.data).mean()) == pytest.approx((0.01, 0.1), rel=0.2)
    np.testing.assert_array_equal(array.data, simulate_sensors(spikes=0.01, dropouts=0.1, seed=4).data)


@pytest.mark.parametrize("settings", [{"samples": 1}, {"sources": 0}, {"spikes": 5}, {"uneven": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(sigpca.InputError, match=next(iter(settings))):
        simulate_sensors(**settings)
