import csv
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca import InputError
from sigpca.io.tables import write_columns
from sigpca.recording import Annotation, ArraySource, Recording

WAYS = Path(__file__).parent / "saved_ways"
LOG = [
    "Station 4",
    "Date;Time;id;a;a;note",
    ";;;V;mV;",
    "14.03.2024;18.00.00;007;2,5;-200;ok",
    '14.03.2024;19.00.00;008;Bad;3,25;"door; open"',
    "# restart",
    "14.03.2024;20.00.00;009;4;;",
]


def rows_of(path, separator=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize("path", sorted(WAYS.glob("*.csv")), ids=lambda path: path.stem)
def test_a_table_is_written_back_as_it_was_saved(path, tmp_path):
    sigpca.write(sigpca.read(path), tmp_path / "out.csv")
    expected = {
        "blank_rows": (WAYS / "plain.csv").read_bytes(),
        "separator_only_rows": (WAYS / "plain.csv").read_bytes(),
        "whitespace": b"time   a   b   c\n" + path.read_bytes().partition(b"\n")[2].replace(b"   ", b" "),
    }
    assert (tmp_path / "out.csv").read_bytes() == expected.get(path.stem, path.read_bytes())


def test_new_numbers_go_into_the_old_table(read, tmp_path):
    recording = read(LOG, missing=-200)
    sigpca.write(recording.replace(source=ArraySource(recording.data * 2)), tmp_path / "out.csv")
    doubled = "\n".join(LOG).replace("2,5", "5").replace("3,25", "6,5").replace(";4;", ";8;")
    assert (tmp_path / "out.csv").read_text() == doubled + "\n"


def test_filled_gaps_are_numbers_and_new_gaps_are_empty(read, tmp_path):
    recording = read(LOG, missing=-200)
    swapped = np.where(np.isnan(recording.data), 9.5, np.nan)
    sigpca.write(recording.replace(source=ArraySource(swapped)), tmp_path / "out.csv")
    assert_array_equal(sigpca.read(tmp_path / "out.csv").data, swapped)


def test_chosen_channels_are_written_in_their_order(read, tmp_path):
    recording = read(["time,a,b,c,site", "s,V,A,W,", "0,1,2,3,x", "1,4,5,6,y"], channels=["c", "a"])
    sigpca.write(recording, tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "time\tc\ta\tsite\ns\tW\tV\t\n0\t3\t1\tx\n1\t6\t4\ty\n"
    assert recording.to_pandas().to_dict("list") == {
        "time (s)": [0, 1],
        "c (W)": [3, 6],
        "a (V)": [1, 4],
        "site": ["x", "y"],
    }


def test_quoted_decimal_commas_and_units_in_cells_survive(read, tmp_path):
    recording = read(["time,a,b", '0,"1,5 V","2,25"', '1,,"3,5"', '2,"4,5 V",Bad'])
    sigpca.write(recording, tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [
        ["time", "a (V)", "b"],
        ["0", "1,5", "2,25"],
        ["1", "", "3,5"],
        ["2", "4,5", "Bad"],
    ]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet"])
def test_any_recording_reads_back_with_what_was_known_about_it(rng, tmp_path, suffix):
    data = rng.normal(size=(50, 5)) * [1e-13, 1, 1e200, 1, 1]
    data[7], data[9, 1] = np.nan, np.inf
    recording = Recording(
        ArraySource(data),
        ("=SUM(A1)", 'a, "b"', "Höhe (m)", "7", "-5V"),
        given_units=("V", "furlong", "", "T/m", ""),
        sfreq=600.614990234375,
        start=datetime(2009, 8, 12, 16, 15, 0, 250, UTC),
        annotations=(Annotation(0.01, 0.02, "BAD, moved"), Annotation(0.01, 0.0, "=1+1")),
    )
    sigpca.write(recording, tmp_path / f"out{suffix}")
    back = sigpca.read(tmp_path / f"out{suffix}")
    assert_allclose(back.data, data, rtol=1e-15 * (suffix == ".xlsx"))
    for name in ("channels", "units", "start", "annotations"):
        assert getattr(back, name) == getattr(recording, name)
    assert back.sfreq == pytest.approx(recording.sfreq, rel=1e-13)
    assert back.bad_spans == ((6, 18),)


@pytest.mark.parametrize("dtype", ["float64", "float32", ">f4", "int16", "bool"])
@pytest.mark.parametrize("shape", [(30, 3), (30, 1)])
def test_a_bare_array_reads_back_bare(rng, tmp_path, dtype, shape):
    data = (rng.normal(size=shape) * 50).astype(dtype)
    if data.dtype.kind == "f":
        data[4] = np.nan
    sigpca.write(data, tmp_path / "out.csv")
    back = sigpca.read(tmp_path / "out.csv")
    assert (back.given_names, back.sfreq) == (None, None)
    assert_array_equal(back.data.astype(dtype), data)


def test_a_bare_array_of_counts_keeps_its_first_column(rng, tmp_path):
    data = np.c_[np.arange(40), rng.integers(0, 99, 40)]
    sigpca.write(data, tmp_path / "out.csv")
    assert_array_equal(sigpca.read(tmp_path / "out.csv").data, data)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_dataframe_keeps_its_index_and_text(rng, tmp_path, suffix):
    index = pd.date_range("2024-03-04", periods=20, freq="6h", tz="Asia/Kolkata")
    frame = pd.DataFrame({"a": rng.normal(size=20).round(6), "site": ["x,y", None] * 10}, index)
    sigpca.write(frame, tmp_path / f"out{suffix}")
    back = sigpca.read(tmp_path / f"out{suffix}")
    assert (back.start, back.sfreq, back.data[:, 0].tolist()) == (index[0], 1 / 21600, frame["a"].tolist())
    assert back.to_pandas()["site"].tolist()[::2] == ["x,y"] * 10


def test_text_stays_text_in_a_spreadsheet(read, tmp_path):
    recording = read(["=title()", "time,=SUM(A1),note", "0,-1.5,@cmd", "1,=A1,-2+3", "2,2.5,+x", "3,1,-"])
    sigpca.write(recording, tmp_path / "out.csv")
    cells = {cell for row in rows_of(tmp_path / "out.csv") for cell in row}
    assert {"'=title()", "'=SUM(A1)", "'@cmd", "'=A1", "'-2+3", "'+x", "-1.5"} <= cells
    assert sigpca.read(tmp_path / "out.csv").channels == ["=SUM(A1)"]
    sigpca.write(recording, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["B1"].value, sheet["B1"].data_type, sheet["C2"].data_type) == ("=SUM(A1)", "s", "s")


def test_result_columns(tmp_path):
    write_columns(
        tmp_path / "loads.csv", {"channel": ["=A1", "a,b"], "PC1": np.array([0.1, np.nan]), "n": [1, 2]}
    )
    assert rows_of(tmp_path / "loads.csv") == [
        ["channel", "PC1", "n"],
        ["'=A1", "0.1", "1"],
        ["a,b", "", "2"],
    ]


def test_a_workbook_too_long_is_refused_before_writing(tmp_path):
    with pytest.raises(InputError, match=r"1,048,575 rows.*\.csv"):
        sigpca.write(np.broadcast_to(1.0, (2**20, 2)), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_bytes_that_do_not_decode_are_written_back(saved, tmp_path):
    path = saved(b"a,note\n" + b"1.5,ok\n" * 10_000 + b"2.5,caf\xe9\n")
    recording = sigpca.read(path)
    sigpca.write(recording, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == path.read_bytes()
    assert recording.to_pandas()["note"].iloc[-1] == "caf\ufffd"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_channel_of_codes_gets_a_column_of_their_texts(tmp_path, suffix):
    codes = np.array([[1.0], [np.nan], [0]])
    recording = Recording(ArraySource(codes), ("worst",), sfreq=1, legends={"worst": ["flow", "level"]})
    sigpca.write(recording, tmp_path / f"out{suffix}")
    for frame in (recording.to_pandas(), sigpca.read(tmp_path / f"out{suffix}").to_pandas()):
        assert frame["worst_name"].tolist() == ["level", "", "flow"]
