import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigpca
from sigpca import plot


@pytest.fixture(scope="module")
def raw():
    return sigpca.synth.simulate_eeg(20, channels=19).raw


@pytest.fixture(scope="module")
def cleaning(raw):
    return sigpca.fit_eeg_cleaner(raw, mains=False).run(raw)


def test_the_blinks_map_is_at_the_front_and_in_microvolts(cleaning):
    (ax,) = (ax for ax in plot.removed_maps(cleaning).axes if ax.get_title() == "Blink")
    image = ax.images[0].get_array()
    assert ax.images[0].get_clim()[1] == pytest.approx(1e6 * np.abs(cleaning.maps["blink"]).max())
    back, front = np.array_split(np.abs(image), 2)
    assert front.mean() > 3 * back.mean()


def test_the_largest_event_comes_first_with_its_true_traces(raw, cleaning):
    largest = max(cleaning.events, key=lambda event: event.size)
    axes = plot.largest_events(cleaning, 3).axes
    assert len(axes) == 6
    assert axes[0].get_title("left").lower().startswith(largest.label.lower())
    row = [label.get_text() for label in axes[0].get_yticklabels()].index(largest.channel)
    (times, before), (_, after) = (line.get_data() for line in axes[0].lines[2 * row : 2 * row + 2])
    assert times[0] <= largest.onset < times[-1]
    removed = raw.get_data(largest.channel) - cleaning.signal.get_data(largest.channel)
    assert_allclose(before - after, 1e6 * removed[0, raw.time_as_index(times, use_rounding=True)], atol=1e-6)


def test_removed_hum_does_not_hide_an_event(raw):
    loud = raw.copy().apply_function(lambda x: x + 1e-3 * np.sin(2 * np.pi * 50 * raw.times))
    ax = plot.largest_events(sigpca.fit_eeg_cleaner(loud).run(loud), 1).axes[0]
    assert np.median(np.abs(ax.lines[0].get_ydata() - ax.lines[1].get_ydata())) < 50


def test_without_positions_maps_are_bars(raw):
    bare = sigpca.read(raw.get_data().T, sfreq=raw.info["sfreq"])
    cleaning = sigpca.fit_eeg_cleaner(bare).run(bare)
    ax = plot.removed_maps(cleaning).axes[0]
    assert max(bar.get_width() for bar in ax.patches) == pytest.approx(max(cleaning.removed.values()))
    assert not any(ax.images for ax in plot.largest_events(cleaning).axes)
    with pytest.raises(sigpca.InputError, match="run"):
        plot.removed_maps(bare)
