import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sigpca

TAGS = ["flow", "level", "TI.101"]


@pytest.fixture
def wide(rng):
    times = pd.date_range("2024-03-14", periods=30, freq="min", name="time")
    return pd.DataFrame(rng.normal(size=(30, 3)).round(3), times, TAGS)


@pytest.fixture
def long(wide):
    return wide.reset_index().melt("time", var_name="tag")


def test_a_database_export_of_one_series_is_named_after_it(read, long):
    one = long[long["tag"] == "flow"].set_axis(["_time", "_field", "_value"], axis=1).assign(table=0)
    assert read(one.to_csv(index=False)).channels == ["flow"]


def test_a_home_assistant_state_holds_until_the_next(read):
    states = {"a": dict(enumerate("123456")), "b": {0: "7", 2: "unavailable", 4: "8"}}
    lines = [f"{tag},{state},2024-03-14T10:0{i}:00Z" for tag in states for i, state in states[tag].items()]
    recording = read(["entity_id,state,last_changed", *lines])
    assert_array_equal(recording.data[:, 1], [7, 7, np.nan, np.nan, 8, 8])


@pytest.mark.parametrize("by_time", [True, False])
@pytest.mark.parametrize("names", ["time tag value", "last_changed entity_id state", "when what x", ""])
def test_a_row_for_each_reading_becomes_a_column_for_each_tag(read, wide, long, by_time, names):
    long = long.sort_values("time", kind="stable") if by_time else long
    recording = read(long.to_csv(index=False, header=names.split() or False))
    assert (recording.channels, recording.sfreq, recording.start) == (TAGS, 1 / 60, wide.index[0])
    assert_array_equal(recording.data, wide)
    assert "a row for each reading" in recording.read_as


def test_tags_with_stamps_of_their_own_share_a_row(read, wide, long, rng):
    long["time"] += pd.to_timedelta(rng.uniform(0, 2, 90).round(3), "s")
    recording = read(long.drop(index=35).to_csv(index=False))
    wide.iloc[5, 1] = np.nan
    assert_array_equal(recording.data, wide)
    assert recording.sfreq == pytest.approx(1 / 60, rel=0.01)


def test_units_bad_readings_and_tags_without_numbers(read, wide, long):
    long = long.assign(unit=np.repeat(["l/s", "m", "°C"], 30), quality=["Good"] * 89 + ["Bad"])
    door = long[:30].assign(tag="door", value=["on", "off"] * 15)
    recording = read(pd.concat([door] * 8 + [long]).to_csv(index=False))
    wide.iloc[-1, -1] = np.nan
    assert_array_equal(recording.data, wide)
    assert (recording.units, list(recording.left_out.values())) == (["l/s", "m", "°C"], ["text"])


def test_one_field_from_two_hosts(read, long):
    both = pd.concat([long.assign(host="a"), long.assign(host="b")])
    assert read(both.to_csv(index=False)).channels == [f"{host} {tag}" for host in "ab" for tag in TAGS]


def test_devices_that_take_turns_with_several_values_each(read, wide):
    turns = pd.concat([wide.assign(device="a"), (2 * wide).assign(device="b")]).sort_index(kind="stable")
    recording = read(turns.to_csv())
    assert recording.channels[2:4] == ["a TI.101", "b flow"]
    assert_array_equal(recording.data, np.c_[wide, 2 * wide])


def test_a_long_dataframe_gives_wide_results(wide, long):
    assert np.allclose(sigpca.decompose(long).reconstruct(), wide)


def test_trials_one_after_another_are_not_turned(read, rng):
    trials = pd.DataFrame({"time": np.tile(np.arange(20) / 10, 2), "task": np.repeat(["rest", "move"], 20)})
    recording = read(trials.assign(emg=rng.normal(size=40)).to_csv(index=False))
    assert (recording.shape, recording.breaks) == ((40, 1), (20,))
