from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigpca import InputError

START = datetime(2024, 3, 4, 23, 50)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%d.%m.%y %H.%M.%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        '"%B %d, %Y %H:%M:%S"',
        "%d/%m/%Y,%H.%M.%S",
        "%H:%M:%S,%Y-%m-%d",
        "%Y,%m,%d,%H,%M,%S",
    ],
)
def test_timestamps_give_the_rate_and_the_start(timed, small_pieces, form):
    label = {0: "when", 1: "Date,Time", 5: "year,month,day,hour,minute,second"}[form.count(",%")]
    recording = timed(label, pd.date_range(START, periods=100, freq="20s").strftime(form))
    assert (recording.channels, recording.sfreq, recording.start, recording.breaks) == (
        ["a", "b"],
        0.05,
        START,
        (),
    )
    assert_array_equal(recording.times, np.arange(100) * 20)


def test_fractions_of_a_second_may_come_and_go(timed):
    cells = [f"2024-03-04 10:00:{i / 4:09.6f}".rstrip("0").rstrip(".") for i in range(50)]
    assert_array_equal(timed("t", cells).times, np.arange(50) / 4)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y%m%d"])
def test_dates_alone(timed, small_pieces, form):
    recording = timed("date", pd.date_range("2024-03-04", periods=60).strftime(form))
    assert (recording.start, recording.sfreq, recording.breaks) == (datetime(2024, 3, 4), 1 / 86400, ())


def test_a_dotted_date_has_its_day_first(timed):
    assert timed("date", ["04.03.2024", "05.03.2024"]).start == datetime(2024, 3, 4)


@pytest.mark.parametrize("cells", [["04/03/2024", "05/03/2024"], ["04/03/2024 10:00", "04/03/2024 10:01"]])
def test_a_date_that_nothing_settles_gets_a_message(timed, cells):
    with pytest.raises(InputError, match=r"04/03/2024.* day or the month first.*sfreq="):
        timed("date", cells)
    recording = timed("date", cells, sfreq=2)
    assert (recording.sfreq, recording.start, recording.left_out) == (2, None, {"date": "time"})


def test_one_date_format_holds_for_a_whole_column(timed):
    with pytest.raises(InputError, match='line 4, "03/15/2024" does not fit'):
        timed("date", ["04/03/2024", "14/03/2024", "03/15/2024"])


def test_a_change_to_summer_time_is_no_break_where_offsets_are_given(timed):
    stamps = pd.date_range("2024-03-31 00:00", periods=30, freq="10min", tz="Europe/Berlin")
    recording = timed("time", [stamp.isoformat() for stamp in stamps])
    assert (recording.breaks, recording.start) == ((), stamps[0])


def test_a_time_of_day_runs_on_through_midnight(timed):
    recording = timed("clock", pd.date_range(START, periods=30, freq="min").strftime("%H:%M"))
    assert (recording.breaks, recording.start, recording.times[-1]) == ((), None, 29 * 60)


@pytest.mark.parametrize(
    ("label", "first", "step", "start"),
    [
        ("Time (ms)", 0, 250, None),
        ("time_us", 0, 250_000, None),
        ("millis", 17, 250, None),
        ("t", 5, 0.25, None),
        ("timer", 0, 0.25, None),
        ("timestamp", 1_700_000_000, 0.25, datetime.fromtimestamp(1.7e9, UTC)),
        ("timestamp", 1_700_000_000_000, 250, datetime.fromtimestamp(1.7e9, UTC)),
    ],
)
def test_numbers_that_are_time(timed, label, first, step, start):
    recording = timed(label, [first + step * i for i in range(40)])
    assert (recording.channels, recording.sfreq, recording.start) == (["a", "b"], 4, start)


def test_a_spreadsheets_date_numbers(timed):
    recording = timed("Timestamp", [f"{45355.5 + i / 144:.10f}" for i in range(40)])
    assert (recording.sfreq, recording.start) == (1 / 600, datetime(2024, 3, 4, 12))


@pytest.mark.parametrize(("sfreq", "digits"), [(256, 3), (160, 2), (10, 0), (600.614990234375, 15)])
def test_rounded_times_give_the_true_rate(timed, sfreq, digits):
    recording = timed("time", [f"{i / sfreq:.{digits}f}" for i in range(3000)])
    assert (recording.sfreq, recording.breaks) == (pytest.approx(sfreq, rel=1e-13), ())


def test_a_restart_is_a_break_and_an_absent_row_is_not(timed):
    times = np.r_[0:30, 31:60, 0:30] / 10
    recording = timed("time", times)
    assert (recording.sfreq, recording.breaks) == (10, (59,))
    assert_array_equal(recording.times, times)


def test_late_stamps_are_jitter_and_a_stated_rate_holds(read, rng):
    times = np.arange(400) * 4.01 + rng.uniform(0, 3, 400)
    times[200:208] = times[208]
    rows = (f"{time:.0f},{i % 7},{i % 5}" for i, time in enumerate(times))
    recording = read(["%Sample Rate = 250 Hz", "time (ms),a,b", *rows])
    assert (recording.sfreq, recording.breaks) == (250, ())
    assert "uneven" in recording.notes[1]


def test_a_row_without_a_time_is_interpolated(timed):
    assert_allclose(timed("time", [0, 1, "", 3, 4, 5]).times, np.arange(6))


def test_a_given_rate_overrules_the_times_and_says_so(timed):
    recording = timed("time", range(10), sfreq=100)
    assert (recording.sfreq, recording.times[1]) == (100, 0.01)
    assert "gives 1 Hz, not 100 Hz" in recording.notes[0]


def test_a_time_column_out_of_order_is_still_no_channel(timed, rng):
    recording = timed("time", rng.permutation(50))
    assert (recording.channels, recording.sfreq, recording.breaks) == (["a", "b"], None, ())


@pytest.mark.parametrize(
    ("label", "cells"),
    [
        ("Sample Index", np.arange(600) % 256),
        ("RECORD", range(832, 900)),
        ("", range(30)),
        ("Messung", range(1, 30)),
    ],
)
def test_counters_are_left_out(timed, label, cells):
    assert list(timed(label, cells).left_out.values()) == ["row counter"]


@pytest.mark.parametrize(
    ("label", "cells"),
    [
        ("ramp", np.arange(50) / 2),
        ("position (mm)", range(50)),
        ("T", 20 + np.arange(50) ** 1.5 / 100),
        ("t (°C)", np.arange(50) / 2),
        ("count", np.arange(50) * 7 % 23),
        ("reaction time", np.arange(50) * 7 % 23 / 10),
    ],
)
def test_a_signal_is_not_taken_for_time_or_a_counter(timed, label, cells):
    assert timed(label, cells).shape == (50, 3)


@pytest.mark.parametrize("first", ["slow wave", "running total", "one of several ramps"])
def test_a_rising_first_column_without_a_header_stays_a_channel(read, rng, first):
    rows = np.arange(500.0)
    data = {
        "slow wave": np.c_[np.sin(rows / 900), rng.normal(size=500)],
        "running total": np.c_[rng.random(500).cumsum(), rng.normal(size=500)],
        "one of several ramps": np.outer(rows, [1, -2]),
    }[first]
    assert_array_equal(read([f"{a!r},{b!r}" for a, b in data.tolist()]).data, data)


@pytest.mark.parametrize(
    ("names", "kinds"),
    [
        ("Fp1,Cz,HEOG,STI 014", ["eeg", "eeg", "eog", "stim"]),
        ("EXG 0,EXG 1,Accel 0,Digital 0", ["eeg", "eeg", "misc", "misc"]),
        ("Fx,Fy,Fz,Temp", ["sensor"] * 4),
        ("T3,T4,P3,O2", ["sensor"] * 4),
        ("Accel X,Accel Y,Gyro X,Marker", ["sensor", "sensor", "sensor", "stim"]),
    ],
)
def test_only_an_eeg_log_gets_eeg_kinds(read, names, kinds):
    assert read([names, "1,5,2,0", "4,3,8,0"]).kinds == kinds


def test_a_date_beside_the_hour_of_the_day(timed):
    recording = timed("Date,Hour", [f"2024-03-{14 + i // 24},{i % 24}" for i in range(5, 72)])
    assert (recording.start, recording.sfreq, recording.breaks) == (datetime(2024, 3, 14, 5), 1 / 3600, ())


def test_a_counter_and_then_time_without_a_header(read):
    recording = read([f"{i + 1},{i / 10},{i * 7 % 11},{i * 5 % 13}" for i in range(20)])
    assert (list(recording.left_out.values()), recording.sfreq) == (["row counter", "time"], 10)


@pytest.mark.parametrize(
    ("label", "form", "step"),
    [
        ("TIMESTAMP", "%Y%m%d", "1D"),
        ("MESS_DATUM", "%Y%m%d%H", "1h"),
        ("TIMESTAMP_START", "%Y%m%d%H%M", "30min"),
        ("time", "%Y%m%d%H%M%S", "10s"),
        ("date,time", "%Y%m%d,%H%M%S", "10s"),
        ("date,time", "%Y%m%d,%H%M", "10min"),
        ("YY,MM,DD,hh,mm", "%Y,%m,%d,%H,%M", "10min"),
    ],
)
def test_dates_written_as_plain_numbers(timed, label, form, step):
    times = pd.date_range(pd.Timestamp("2024-02-29 23:58").floor(step), periods=40, freq=step)
    recording = timed(label, times.strftime(form))
    assert (recording.channels, recording.start, recording.breaks) == (["a", "b"], times[0], ())
    assert recording.sfreq == pytest.approx(1 / pd.Timedelta(step).total_seconds())


@pytest.mark.parametrize(
    "form",
    [
        "%y.%m.%d %H:%M:%S",
        "%y-%m-%d %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%Y%m%d:%H%M",
        "%Y%m%dT%H%M%S",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H:%M",
        "%Y%m%d,%H:%M",
        "%Y%m%d%H%M",
        "%Y-%m-%d,%H%M",
        "%Y,%j,%H%M",
        "%Y,%j,%H,%M",
        "%Y,%m,%d,%H,%M",
        "%Y,%m,%d,%H,%M,%S",
        "%d,%m,%Y,%H,%M",
        "%Y,%j,%m,%d,%H,%M",
    ],
)
def test_dates_without_a_header(read, form):
    cells = pd.date_range(START, periods=100, freq="min").strftime(form)
    recording = read([f"{cell},{i * 7 % 11}.5,{i * 5 % 13}" for i, cell in enumerate(cells)])
    assert (recording.shape, recording.start, recording.sfreq) == ((100, 2), START, 1 / 60)


@pytest.mark.parametrize(
    ("label", "form"),
    [
        ("Year,DOY,MST", "%Y,%j,%H%M"),
        ("#YY,MM,DD,hh,mm", "%y,%m,%d,%H,%M"),
        ("year,month,day,at", "%Y,%m,%d,%H:%M"),
    ],
)
def test_dates_over_named_columns(timed, label, form):
    recording = timed(label, pd.date_range(START, periods=100, freq="min").strftime(form))
    assert (recording.channels, recording.start, recording.sfreq) == (["a", "b"], START, 1 / 60)


def test_a_two_digit_year_that_no_midnight_settles_is_refused(timed):
    with pytest.raises(InputError, match=r"day or the year first.*--time dmy"):
        timed("when", [f"24.03.08 10:{i:02}" for i in range(20)])


def test_a_time_of_day_packed_into_a_number(timed):
    assert timed("time", pd.date_range("10:00", periods=200, freq="s").strftime("%H%M%S")).breaks == ()


@pytest.mark.parametrize("header", [[], ["k,a,b,received"]])
def test_a_counter_that_wraps_and_unix_time_under_any_name(read, header):
    rows = [f"{(i + 230) % 256},{i * 7 % 11},{i * 5 % 13},{1710417605000 + 4 * i}" for i in range(300)]
    recording = read([*header, *rows])
    assert (list(recording.left_out.values()), recording.sfreq) == (["row counter", "time"], 250)


@pytest.mark.parametrize("header", [[], ["time,a,b"]])
def test_a_stated_rate_wins_over_a_counter(read, header):
    recording = read(["# Sampling rate: 500 Hz", *header, *(f"{i},{i * 7 % 11},{i % 3}" for i in range(30))])
    assert (recording.shape, recording.sfreq, recording.times[1]) == ((30, 2), 500, 0.002)


def test_a_meters_total_is_no_unix_time(timed, rng):
    total = 1.2e9 + (rng.exponential(50, 300) * np.linspace(1, 3, 300)).cumsum().round()
    assert timed("energy", total).shape == (300, 3)


def test_a_verdict_is_a_label_but_a_measured_anomaly_is_not(timed, rng):
    assert timed("is_anomaly", rng.integers(0, 2, 50)).left_out == {"is_anomaly": "label"}
    assert timed("anomaly", rng.normal(size=50)).left_out == {}


@pytest.mark.parametrize("label", ["a source", "a uncert (code)"])
def test_a_readings_source_or_uncertainty_is_a_label(timed, rng, label):
    assert list(timed(label, rng.integers(7, 10, 50)).left_out.values()) == ["label"]
    assert timed(label, rng.normal(size=50)).left_out == {}
    assert timed("T_source", rng.integers(7, 10, 50)).left_out == {}


def test_a_channel_with_a_gap_is_not_taken_for_the_seconds(read):
    rows = [f"2024,74,{i},{i * 7 % 11 if i != 9 else ''},5" for i in range(50)]
    assert read(["Year,DOY,at,a,b", *rows]).channels == ["a", "b"]


@pytest.mark.parametrize("form", ["%m.%d.%y %H:%M", "%m.%d.%Y %H:%M", "%d.%m.%Y %H:%M", "%y.%m.%d %H:%M"])
def test_midnight_settles_dates_with_dots(timed, form):
    times = pd.date_range("2021-04-08 21:00", periods=30, freq="15min")
    recording = timed("time", times.strftime(form))
    assert (recording.start, recording.breaks) == (times[0], ())


@pytest.mark.parametrize(
    ("label", "form", "start"),
    [("Month,Day,Hour", "%m,%d,%H", None), ("年,月,日,时", "%Y,%m,%d,%H", pd.Timestamp("2021-01-30"))],
)
def test_a_split_date_without_a_year_or_in_chinese(timed, label, form, start):
    recording = timed(label, pd.date_range("2021-01-30", periods=90, freq="h").strftime(form))
    assert (recording.channels, recording.sfreq, recording.breaks) == (["a", "b"], 1 / 3600, ())
    assert recording.start == start


def test_unnamed_dates_after_a_stations_number(read):
    times = pd.date_range("2019-01-01 16:10", periods=60, freq="5min")
    local = times - pd.Timedelta(hours=7)
    recording = read(
        [f"53131 {t:%Y%m%d %H%M} {local[i]:%Y%m%d %H%M} {i * 7 % 11}.5" for i, t in enumerate(times)]
    )
    assert (recording.shape[1], recording.sfreq, recording.start) == (2, 1 / 300, times[0])


def test_a_time_in_a_russian_unit(timed):
    assert timed('"Время, мс"', range(0, 400, 10)).sfreq == 100


def test_times_of_three_digits_give_the_rate(timed):
    assert timed("time", [f"{i * 5e-8:.2e}" for i in range(-20_000, 60_000)]).sfreq == 2e7
