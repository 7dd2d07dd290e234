import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import sigpca
from sigpca import InputError
from sigpca.io.frames import from_frame
from sigpca.recording import ArraySource


def doubled(x):
    recording = from_frame(x)
    return recording.origin.restore(recording.replace(source=ArraySource(recording.data * 2)))


@pytest.fixture
def floats(rng):
    return pd.DataFrame(rng.normal(size=(40, 3)), columns=list("abc"))


def test_floats_are_not_copied(floats, rng):
    assert np.shares_memory(from_frame(floats).data, floats["a"].to_numpy())
    apart = pd.DataFrame({name: rng.normal(size=100_000) for name in "abc"}, copy=False)
    recording = from_frame(apart)
    assert np.shares_memory(recording.source.columns[1], apart["b"].to_numpy())
    assert_array_equal(recording.source.read(5, 9), apart.iloc[5:9])


@pytest.mark.parametrize("columns", [["c", "a"], ["c", "b", "a"], ["b", "b"]])
def test_columns_picked_from_a_frame_keep_their_order(floats, columns):
    assert_array_equal(from_frame(floats[columns]).data, floats[columns].to_numpy())


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (pd.RangeIndex(3), ["0", "1", "2"]),
        (pd.Index([1.5, "x", 7], name="place"), ["1.5", "x", "7"]),
        (pd.Index(["a", "a", "a.1"]), ["a", "a.2", "a.1"]),
        (pd.MultiIndex.from_tuples([("l", "x"), ("l", "y"), ("r", "x")]), ["l x", "l y", "r x"]),
        (pd.Index(["p (hPa)", "q [V]", "CO(GT)"]), ["p", "q", "CO(GT)"]),
    ],
)
def test_labels_index_and_attrs_come_back(floats, labels, names):
    frame = floats.set_axis(labels, axis=1).set_axis(["r"] * 40)
    frame.attrs = {"site": ["north"]}
    assert from_frame(frame).channels == names
    result = doubled(frame)
    assert_frame_equal(result, frame * 2)
    assert result.attrs == frame.attrs
    assert result.attrs["site"] is not frame.attrs["site"]


def test_other_columns_are_carried_through_in_their_types(floats):
    frame = floats.astype({"b": "float32"}).assign(
        when=pd.date_range("2024-03-04", periods=40, freq="500ms", tz="Europe/Berlin"),
        record=np.arange(40, dtype="uint8"),
        site=pd.Categorical([1, 2] * 20),
        note=pd.Series(["ok", None] * 20, dtype=object),
        valid=True,
        flat=np.int16(0),
    )
    recording = from_frame(frame)
    assert (recording.channels, recording.sfreq, recording.start) == (
        ["a", "b", "c", "flat"],
        2,
        frame["when"][0],
    )
    assert list(recording.left_out.values()) == ["time", "row counter", "text", "text", "true or false"]
    assert_frame_equal(doubled(frame), frame.assign(**(frame[["a", "b", "c"]] * 2)))


@pytest.mark.parametrize("extra", [{}, {"site": "north", "record": range(40)}])
def test_a_result_shares_nothing_with_its_input(floats, extra):
    frame = floats.assign(**extra)
    before = frame.copy()
    for result in (sigpca.decompose(frame).reconstruct(), from_frame(frame).to_pandas()):
        for column in range(frame.shape[1]):
            result.iloc[0, column] = result.iloc[1, column]
    assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("dtype", "back"), [("Float64",) * 2, ("Float32",) * 2, ("Int32", "Float64"), ("double[pyarrow]",) * 2]
)
def test_nullable_columns_give_gaps(dtype, back):
    frame = pd.DataFrame({"a": [5, None, 3], "b": [1, 4, 2]}, dtype=dtype)
    assert_array_equal(from_frame(frame).data, [[5, 1], [np.nan, 4], [3, 2]])
    assert_frame_equal(doubled(frame), (frame * 2).astype(back))


def test_words_among_numbers_are_gaps():
    frame = pd.DataFrame({"a": [1.5, "Bad", None, "2.5"], "b": ["1,5", "2,25", "3", "4"]})
    assert_array_equal(from_frame(frame).data, [[1.5, 1.5], [np.nan, 2.25], [np.nan, 3], [2.5, 4]])


SECONDS = np.r_[0:20, 45:65] / 4


@pytest.mark.parametrize(
    "index",
    [
        pd.Timestamp("2024-03-04") + pd.to_timedelta(SECONDS, "s"),
        pd.to_timedelta(SECONDS, "s"),
        pd.Index(SECONDS * 1000, name="time (ms)"),
        pd.MultiIndex.from_arrays([["x"] * 40, SECONDS], names=["site", "time"]),
        (pd.Timestamp("2024-03-04") + pd.to_timedelta(SECONDS, "s")).astype("timestamp[ms][pyarrow]"),
    ],
)
def test_an_index_of_times_gives_the_rate_and_the_breaks(floats, index):
    recording = from_frame(floats.set_axis(index))
    assert (recording.sfreq, recording.breaks) == (4, (20,))
    assert_allclose(recording.times, SECONDS)


def test_dates_as_text_give_a_rate_unless_they_are_ambiguous(floats):
    stamps = pd.date_range("2024-03-04", periods=40, freq="s")
    assert from_frame(floats.assign(when=stamps.astype(str))).sfreq == 1
    recording = from_frame(floats.assign(when=stamps.strftime("%d/%m/%Y %H:%M:%S")))
    assert (recording.sfreq, recording.left_out) == (None, {"when": "time"})
    assert "day or the month" in recording.notes[0]


def test_the_frames_that_mne_makes(rng):
    info = mne.create_info(["Fz", "Cz", "EOG 1"], 100, ["eeg", "eeg", "eog"])
    raw = mne.io.RawArray(rng.normal(size=(3, 300)), info, verbose="error")
    frame = raw.to_data_frame()
    pca = sigpca.decompose(frame, 1)
    assert (pca.channels, from_frame(frame).sfreq) == (["Fz", "Cz"], 100)
    assert_frame_equal(pca.reconstruct()[["time", "EOG 1"]], frame[["time", "EOG 1"]])
    epochs = mne.make_fixed_length_epochs(raw, 1, verbose="error").to_data_frame(verbose="error")
    recording = from_frame(epochs)
    assert (list(recording.left_out), recording.breaks) == (["time", "condition", "epoch"], (100, 200))


@pytest.mark.parametrize("name", ["ramp", "T", 0])
def test_a_rising_signal_stays_a_channel(floats, name):
    floats.insert(0, name, np.arange(40.0) ** (1.1 if name == "T" else 1))
    assert from_frame(floats).shape == (40, 4)


@pytest.mark.parametrize("name", [None, "level", ("a", 1)])
def test_a_series_comes_back_as_a_series(floats, name):
    series = floats["a"].rename(name)
    assert_series_equal(doubled(series), series * 2)


def test_a_file_and_its_dataframe_match_by_name(floats, tmp_path):
    floats.rename(columns={"a": "a (V)"}).assign(time=SECONDS).to_csv(tmp_path / "x.csv")
    pca = sigpca.decompose(tmp_path / "x.csv")
    assert_allclose(pca.project(pd.read_csv(tmp_path / "x.csv").iloc[:, ::-1]), pca.scores)


def test_any_recording_becomes_a_frame_with_seconds_for_its_index(floats):
    frame = sigpca.read(floats.to_numpy(), sfreq=4).to_pandas()
    assert (frame.index.name, frame.index[1], from_frame(frame).sfreq) == ("time", 0.25, 4)
    assert_array_equal(frame, floats)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [1.0, 2], "z": [1j, 2]}), "Column z is complex"),
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame(index=[1, 2]), "no columns"),
        (pd.DataFrame({"time": [0, 1], "site": ["x", "y"]}), r"only time \(time\), site \(text\)"),
    ],
)
def test_frames_without_a_signal_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        from_frame(frame)
