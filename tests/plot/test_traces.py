import tracemalloc

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca import InputError, multiplot, plot, synth
from sigpca.plot.envelope import read_points
from sigpca.recording import ArraySource


def names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def bars(ax):
    """Each scale bar's label and height."""
    return {text.get_text(): bar.get_height() for text, bar in zip(ax.texts, ax.patches, strict=True)}


def test_a_given_gain_draws_the_primers_values():
    x = synth.one_component().data + 0.7
    ax = multiplot(x, 5.0, "r*", True)
    for i, line in enumerate(ax.lines, 1):
        assert_array_equal(line.get_ydata(), 5 * x[:, i - 1] + 10 * i)
        assert (line.get_color(), line.get_marker()) == ("r", "*")
    assert names(ax) == [str(i) for i in range(1, 12)]
    assert list(ax.get_yticks()) == list(range(10, 120, 10))


def test_labels_can_be_left_off_and_an_overlay_keeps_them(rng):
    x = rng.standard_normal((50, 2))
    assert names(multiplot(x, labels=False)) == []
    ax = multiplot(pd.DataFrame(x, columns=["a", "b"]))
    assert names(multiplot(x, ax=multiplot(x, labels=False, ax=ax))) == ["a", "b"]


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1e-5, 0.061), (1, 1e9)])
def test_the_picture_is_the_same_at_any_size_and_offset(rng, drawn, factor, offset):
    x = rng.standard_normal((400, 3)) + 100
    ax = multiplot(x * factor + offset)
    assert_allclose(drawn(ax), drawn(multiplot(x)), atol=1e-5)
    assert 6 < np.ptp(drawn(ax), axis=0).max() < 16
    ax.figure.canvas.draw()


def test_an_overlay_shares_gain_and_levels(rng, drawn):
    x = rng.standard_normal((300, 4)) + 50
    ax = multiplot(x)
    multiplot(x + 0.5, style="r", ax=ax)
    multiplot(0.01 * (x - 50), style="b", ax=ax)
    data, shifted, residual = (drawn(ax, slice(i, i + 4)) for i in (0, 4, 8))
    gain = data.std() / (x - x.mean(axis=0)).std()
    assert_allclose(shifted - data, 0.5 * gain, rtol=0.01)
    assert_allclose(residual, 0.01 * gain * (x - 50), rtol=0.01)


@pytest.mark.parametrize("order", [(1, 0.01), (0.01, 1), (0, 1)])
def test_panels_share_one_gain_whichever_comes_first(rng, drawn, order):
    x = rng.standard_normal((300, 4))
    axes = pyplot.subplots(1, 2)[1]
    for ax, factor in zip(axes, order, strict=True):
        multiplot(factor * x, ax=ax)
    for ax, factor in zip(axes, order, strict=True):
        assert_allclose(drawn(ax).std(axis=0), factor * drawn(multiplot(x)).std(axis=0))
    assert axes[0].get_ylim() == axes[1].get_ylim()


def test_a_later_panel_takes_a_given_gain_and_cleared_axes_forget_theirs(rng, drawn):
    x = rng.standard_normal((300, 2))
    left, right = pyplot.subplots(1, 2, sharey=True)[1]
    multiplot(x, 0.25, ax=left)
    assert_allclose(drawn(multiplot(x, labels=False, ax=right)), 0.25 * x)
    assert names(left) == ["1", "2"]
    left.clear()
    right.clear()
    assert np.ptp(drawn(multiplot(1e-6 * x, ax=left))) > 6


@pytest.mark.parametrize("width", [2, 20])
def test_a_long_recording_keeps_its_spikes_and_gaps(rng, drawn, width):
    x = rng.standard_normal((200_000, width))
    x[123_457, 0], x[-1, 1], x[50_000:60_000, 1], x[150_001, 1] = 40, -30, np.nan, np.nan
    ax = multiplot(x, 1.0)
    heights, times = drawn(ax), ax.lines[0].get_xdata()
    assert len(heights) < 7000
    assert (heights[:, 0].max(), np.nanmin(heights[:, 1])) == (40, -30)
    assert abs(times[heights[:, 0].argmax()] - 123_457) < 100
    assert np.isnan(heights[(times > 50_100) & (times < 59_900), 1]).all()
    assert np.isnan(heights[abs(times - 150_001) < 100, 1]).any()
    assert not np.isnan(heights[:, 0]).any()


def test_solid_bands_leave_room_for_a_spike_to_be_seen(rng, drawn):
    x = rng.standard_normal((200_000, 4))
    x[123_457, 1] = 12
    heights = drawn(multiplot(x))
    assert np.quantile(np.abs(heights), 0.99) < 2.5
    assert heights[:, 1].max() > 6


@given(st.integers(5001, 30_000), st.integers(16, 9000), st.sampled_from(["f4", "i2", "?"]))
def test_the_envelope_does_not_depend_on_where_blocks_are_cut(rows, block, dtype):
    x = np.random.default_rng(rows).integers(0, 30_000, (rows, 2)).astype(dtype)
    source = type("Cut", (ArraySource,), {"block_rows": block})(x)
    _, values = read_points(source, np.arange(2), (0, rows), ())
    edges = rows * np.arange(2000) // 2000
    pairs = values.reshape(2000, 2, 2)
    assert_array_equal(pairs.min(axis=1), np.minimum.reduceat(x, edges))
    assert_array_equal(pairs.max(axis=1), np.maximum.reduceat(x, edges))


def test_memory_does_not_grow_with_length(counted_rows):
    recording, reads = counted_rows
    tracemalloc.start()
    multiplot(recording, stop=80_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(reads) == 8_000_000
    assert max(reads) <= 2**18
    assert peak < 200e6


def test_a_lone_sample_between_gaps_gets_a_dot():
    (line,) = multiplot(np.ma.masked_equal([1, 2, 9, 3, 9, 4, 5], 9)).lines
    assert line.get_marker() == "."
    assert np.flatnonzero(line.get_markevery()).tolist() == [3]


def test_each_kind_has_its_own_gain_and_a_true_scale_bar(rng, drawn, make_raw):
    x = rng.standard_normal((500, 5)) * [2e-5, 2e-5, 1e-13, 1e-13, 0]
    x[100, 4] = 4096
    ax = multiplot(make_raw(x, ["eeg", "eeg", "mag", "mag", "stim"]))
    heights = drawn(ax, eeg=True)
    assert ((np.ptp(heights, axis=0) > 6) & (np.ptp(heights, axis=0) < 16)).all()
    gains = heights.std(axis=0) / x.std(axis=0)
    assert bars(ax) == pytest.approx({"100 µV (eeg)": 1e-4 * gains[0], "500 fT (mag)": 5e-13 * gains[2]})
    assert (ax.get_xlabel(), ax.get_xlim()) == ("Time (s)", (0, 4.99))


def test_a_huge_channel_is_shrunk_and_named(rng, drawn):
    x = rng.standard_normal((500, 10))
    x[:, 3] *= 1e4
    ax = multiplot(x)
    assert np.ptp(drawn(ax), axis=0).min() > 6
    assert np.abs(drawn(ax)).max() < 10
    assert any(label.endswith("units (4)") for label in bars(ax))


def test_unlike_columns_are_scaled_apart_but_rounding_is_not_blown_up(rng, drawn):
    table = pd.DataFrame(rng.standard_normal((200, 3)) * [1e-3, 1, 1e3], columns=list("abc"))
    assert_allclose(np.ptp(drawn(multiplot(table)), axis=0), 9)
    primer = pd.DataFrame(synth.one_component().data, columns=list("abcdefghijk"))
    assert np.ptp(drawn(multiplot(primer))[:, [0, 5, 10]]) < 1e-9


def test_the_drift_of_unfiltered_electrodes_is_left_out_and_slow_waves_are_not(drawn, make_raw):
    t = np.arange(3000)[:, None] / 100
    alpha = 2e-5 * np.sin(2 * np.pi * 10 * t) * [1, 1, 0]
    ax = multiplot(make_raw(alpha + 0.061 + 1e-4 * t * [1, -1, 0]))
    assert "drift not drawn" in ax.get_xlabel()
    assert np.corrcoef(drawn(ax)[:, 1], alpha[:, 1])[0, 1] > 0.95
    assert not drawn(ax, eeg=True)[:, 2].any()
    slow = alpha + 1e-3 * np.sin(0.3 * t)
    assert np.corrcoef(drawn(multiplot(make_raw(slow)))[:, 0], slow[:, 0])[0, 1] == pytest.approx(1)


def test_a_bad_span_is_shaded_and_does_not_set_the_gain(rng, drawn, make_raw):
    x = 1e-5 * rng.standard_normal((1000, 2))
    x[200:400] *= 100
    raw = make_raw(x).set_annotations(mne.Annotations([2], [2], ["BAD_move"]))
    ax = multiplot(raw)
    assert np.ptp(drawn(ax, eeg=True)[400:]) > 6
    assert_allclose(ax.collections[0].get_paths()[0].get_extents().intervalx, [2, 4], atol=0.011)


def test_epochs_lie_end_to_end_unjoined_and_evoked_keeps_its_times(rng, drawn):
    info = mne.create_info(2, 100.0, "eeg")
    epochs = mne.EpochsArray(rng.standard_normal((3, 2, 50)), info, tmin=-0.2, verbose="error")
    ax = multiplot(epochs, 1.0)
    heights = drawn(ax, eeg=True)[:, 0]
    assert np.flatnonzero(np.isnan(heights)).tolist() == [50, 101]
    assert_allclose(heights[~np.isnan(heights)], epochs.get_data()[:, 0].ravel())
    assert (np.diff(ax.lines[0].get_xdata()) >= 0).all()
    assert multiplot(epochs.average()).get_xlim() == pytest.approx((-0.2, 0.29))


def test_eeg_has_its_first_channel_on_top_and_an_array_at_the_bottom(rng, make_raw):
    x = 1e-5 * rng.standard_normal((200, 3))

    def rows(ax):
        return [round(np.mean(line.get_ydata()), -1) for line in ax.lines]

    assert rows(multiplot(x)) == [10, 20, 30]
    ax = multiplot(make_raw(x), labels=["a", "b", "c"])
    assert [ax.yaxis.get_major_formatter()(height) for height in (30, 20, 10)] == ["a", "b", "c"]
    assert ax.get_ylim()[0] < 10 < 30 < ax.get_ylim()[1]
    # An array over or beside the EEG keeps each channel in its row.
    assert rows(multiplot(x, style="r", ax=ax)) == [30, 20, 10] * 2
    assert rows(multiplot(x, ax=ax.figure.add_subplot())) == [30, 20, 10]


def test_a_range_and_a_choice_of_channels(rng, drawn, make_raw):
    x = rng.standard_normal((500, 4))
    ax = multiplot(make_raw(x), 1.0, channels=["ch3", 0], start=0.07, stop=2)
    assert_allclose(drawn(ax, eeg=True), x[7:200, [3, 0]])
    assert names(ax) == ["ch3", "ch0"]


def test_files_dask_and_transposed_arrays_draw_alike(rng, drawn, tmp_path):
    import dask.array

    x = rng.standard_normal((12_000, 3))
    np.save(tmp_path / "x.npy", x)
    expected = drawn(multiplot(x))
    for ax in (
        multiplot(tmp_path / "x.npy"),
        multiplot(dask.array.from_array(x, (1700, 3))),
        multiplot(x.T, time_axis=1),
    ):
        assert_array_equal(drawn(ax), expected)


def test_a_long_clock_is_counted_in_days(rng):
    table = pd.DataFrame({"a": rng.random(240)}, pd.date_range("2024-03-04", periods=240, freq="h"))
    ax = multiplot(table)
    assert ax.get_xlabel() == "Time (days from 2024-03-04 00:00)"
    assert ax.xaxis.get_major_formatter()(2 * 86400) == "2"


@pytest.mark.parametrize("width", [64, 376])
def test_names_do_not_overlap(rng, width):
    ax = multiplot(rng.standard_normal((400, width)))
    ax.figure.draw_without_rendering()
    inches = np.diff(ax.transData.transform([(0, y) for y in ax.get_yticks()])[:, 1]) / ax.figure.dpi
    assert 72 * inches.min() >= ax.get_yticklabels()[0].get_fontsize()
    assert len(names(ax)) >= max(width // 2, 64)


@pytest.mark.parametrize("x", [np.ones((1, 1)), np.zeros((9, 2)), np.full((9, 2), np.nan), np.arange(5)])
def test_degenerate_data_draws(x, tmp_path):
    assert plot.save_figure(multiplot(x), tmp_path / "x.png").stat().st_size > 1000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain": np.nan}, "gain"),
        ({"gain": "k"}, "gain"),
        ({"style": "wiggly"}, "style must be"),
        ({"channels": ["Cz"]}, "no channel Cz"),
        ({"channels": [2]}, "no channel 2"),
        ({"channels": []}, "No channel"),
        ({"start": 50}, "runs from 0 to 19"),
        ({"stop": "end"}, "must be numbers"),
        ({"x": np.ones((2, 20))}, "time_axis"),
        ({"x": np.array([[1, np.inf]] * 6000)}, "infinite.*channel 2"),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_made(options, message):
    with pytest.raises(InputError, match=message):
        multiplot(**{"x": np.ones((20, 2)), **options})
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    "name", ["MB0400FU.EDF", "OpenBCI_GUI-v6-blinks-jawClench-alpha.txt", "test_raw.fif"]
)
def test_real_recordings_fill_their_rows(real_data, drawn, name):
    recording = sigpca.read(real_data / "eeg" / name)
    heights = drawn(multiplot(recording), eeg="eeg" in recording.kinds)
    low, high = np.quantile(heights[:, recording.picks], [0.02, 0.98], axis=0)
    assert 3 < np.median(high - low) < 10
    assert np.abs([low, high]).max() < 80


@pytest.mark.parametrize("container", [list, np.array])
def test_labels_may_be_the_names(container):
    ax = sigpca.multiplot(np.eye(3), labels=container(["low", "mid", "top"]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["low", "mid", "top"]
    assert list(ax.get_yticks()) == [10, 20, 30]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["a"]}, "3 names"),
        ({"style": None}, "style"),
        ({"ax": np.empty(2, object)}, "one matplotlib"),
    ],
)
def test_wrong_labels_style_or_axes_are_named(options, message):
    with pytest.raises(sigpca.InputError, match=message):
        sigpca.multiplot(np.eye(3), **options)
