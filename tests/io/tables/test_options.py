from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import sigpca
from sigpca import InputError
from sigpca.io.frames import from_frame


@pytest.mark.parametrize("time", ["Laufzeit", 1, "1", ["Laufzeit"]])
def test_any_column_can_be_the_time(timed, time):
    recording = timed("Laufzeit", np.arange(30) * 2.5, time=time)
    assert (recording.channels, recording.sfreq) == (["a", "b"], 0.4)
    assert recording.read_as == "2 channels; time column: Laufzeit, in s; a row every 2.5 s"


def test_no_column_need_be_the_time(timed, read):
    assert timed("t", np.arange(30) / 2, time="none").channels == ["t", "a", "b"]
    assert read([f"{i},{i * 7 % 11}" for i in range(30)], time="none").shape == (30, 2)


def test_the_time_column_takes_a_unit(timed):
    assert timed("t", np.arange(30) * 4, units={"t": "ms"}).sfreq == 250


@pytest.mark.parametrize(
    ("order", "start"), [("dmy", (2005, 3, 4)), ("mdy", (2005, 4, 3)), ("ymd", (2004, 3, 5))]
)
def test_the_order_of_the_dates(timed, order, start):
    cells = [f"04/03/05 10:{i:02}" for i in range(20)]
    assert timed("when", cells, time=order).start == datetime(*start, 10)


def test_a_format_reads_what_nothing_else_does(timed):
    cells = [f"10h{i:02} on 4.3.2024" for i in range(20)]
    with pytest.raises(InputError, match="when cannot be read as time"):
        timed("when", cells, time="when")
    assert timed("when", cells, time=["when", "%Hh%M on %d.%m.%Y"]).start == datetime(2024, 3, 4, 10)


def test_a_date_over_columns_with_unknown_names(timed):
    recording = timed(
        "an,mois,jour,heure", [f"2024,3,{4 + i // 24},{i % 24}" for i in range(60)], time=[1, 2, 3, 4]
    )
    assert (recording.channels, recording.start, recording.sfreq) == (
        ["a", "b"],
        datetime(2024, 3, 4),
        1 / 3600,
    )


def test_an_unknown_column_or_encoding_is_refused(timed):
    with pytest.raises(InputError, match="the columns are t, a, b"):
        timed("t", range(5), time="clock")
    with pytest.raises(InputError, match="not 'klingon'"):
        timed("t", range(5), encoding="klingon")


def test_a_column_asked_for_is_a_channel(saved):
    path = saved(["index,a,anomaly", *(f"{i},{i * 7 % 11},{i // 15}" for i in range(30))])
    assert sigpca.read(path).left_out == {"index": "row counter", "anomaly": "label"}
    assert sigpca.read(path, channels=["a", "anomaly"]).channels == ["a", "anomaly"]


def test_a_dataframe_takes_the_same_options(rng):
    frame = pd.DataFrame({"tick": np.arange(30) * 4.0, "a": rng.normal(size=30)})
    assert from_frame(frame, time="tick", units={"tick": "ms"}).sfreq == 250


@pytest.mark.parametrize(
    ("encoding", "names", "given"),
    [
        ("big5", "溫度,濕度", "big5"),
        ("cp1250", "Teplota,Vlhkost půdy", "cp1250"),
        ("cp1252", "Höhe,température", None),
        ("cp1252", "W/m²,µg/m³", None),
        ("cp1251", "Температура,Влажность", None),
        ("gbk", "温度,湿度", None),
        ("cp932", "温度,湿度", None),
        ("utf-16-le", "Höhe,b", None),
    ],
)
@pytest.mark.parametrize("site", ["", ",1.5E-03,north"])
def test_encodings(saved, encoding, names, given, site):
    rows = (f"{i},{i * 7 % 11}.5,{i % 3}{site}" for i in range(300))
    path = saved(["Logger 7", f"time,{names}{site and ',c,site'}", *rows], encoding=encoding)
    assert sigpca.read(path, encoding=given).channels[:2] == names.split(",")
