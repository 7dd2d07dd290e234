import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigpca
from sigpca import plot
from sigpca.plot.overview import measure
from sigpca.plot.pairs import Pair
from sigpca.recording import Annotation


@pytest.fixture
def night(rng):
    """Noise on large offsets, and slow waves of 50 µV RMS from 20 to 40 s."""
    times = np.arange(6000)[:, None] / 100
    waves = 50e-6 * 2**0.5 * np.sin(2 * np.pi * 2.5 * times) * ((times >= 20) & (times < 40))
    return 1e-6 * rng.standard_normal((6000, 5)) + 0.05, waves


def test_erased_slow_waves_show_at_their_time_and_size(night, make_raw):
    awake, waves = night
    events = [Annotation(20, 20, "$deep$")]
    *_, slow, channels, marks = plot.overview(make_raw(awake + waves), make_raw(awake), events).axes
    (times, before), (_, after) = (line.get_data() for line in slow.lines)
    asleep, away = (times > 22) & (times < 38), (times < 18) | (times > 42)
    assert_allclose(before[asleep], 50, rtol=0.05)
    assert np.nanmax(after) < 1
    assert_allclose(before[away], after[away])
    removed = channels.collections[0].get_array()
    assert_allclose(removed[:, asleep], 50, rtol=0.05)
    assert not removed[:, away].any()
    assert channels.yaxis_inverted()
    assert_allclose(marks.collections[0].get_paths()[0].get_extents().intervalx, [20, 40])


def test_white_noise_has_its_true_density_however_the_file_is_cut(rng, make_raw, monkeypatch):
    recording = sigpca.read(make_raw(1e-5 * rng.standard_normal((20_000, 1))))
    pair = Pair.matched(recording, np.arange(1), recording)
    whole = measure(pair, 1e6)
    assert np.nanmean(whole.power[0, 4:-1]) == pytest.approx(10**2 / 50, rel=0.05)
    monkeypatch.setattr(Pair, "block_rows", 1300)
    assert_allclose(measure(pair, 1e6).power[:, 4:], whole.power[:, 4:], atol=0.2)
    assert not np.isnan(whole.power).any()


def test_epochs_gaps_and_flat_data_are_drawn(rng, make_raw):
    epochs = mne.EpochsArray(
        rng.standard_normal((9, 3, 50)), mne.create_info(3, 100.0, "eeg"), verbose="error"
    )
    gappy = rng.standard_normal((900, 3))
    gappy[100:500] = np.nan
    for x in (epochs, make_raw(gappy), make_raw(np.zeros((30, 3)))):
        figure = plot.overview(x, x)
        figure.canvas.draw()
        assert not figure.axes[3].collections[0].get_array().filled(0).any()
    with pytest.raises(sigpca.InputError, match="sampling rate"):
        plot.overview(gappy, gappy)


@pytest.mark.parametrize(
    ("draw", "end"), [(plot.overview, 9.99), (plot.before_after, 9.99), (plot.spectra, 50)]
)
def test_a_bare_array_takes_its_rate_and_its_time_axis(rng, draw, end):
    x = rng.standard_normal((3, 1000))
    assert draw(x, x / 2, sfreq=100, time_axis=1).axes[0].get_xlim()[1] == pytest.approx(end)
    assert plot.multiplot(x, sfreq=100, time_axis=1, stop=5).get_xlim()[1] == pytest.approx(4.99)
