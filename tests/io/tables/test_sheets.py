import gc
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import sigpca
from sigpca import InputError


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def with_sheet(path, body):
    """A workbook whose sheet has this XML for its rows."""
    with zipfile.ZipFile(workbook(path.with_name("plain.xlsx"), data=[[1]])) as plain:
        parts = {name: plain.read(name) for name in plain.namelist()}
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    parts["xl/worksheets/sheet1.xml"] = (
        f'<worksheet xmlns="{space}"><sheetData>{body}</sheetData></worksheet>'
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_a_table_is_found_behind_notes_a_title_and_a_margin(tmp_path):
    start = datetime(2024, 3, 4)
    rows = [
        [None, start + timedelta(hours=i), i * 7 % 5 + 0.5, "#DIV/0!" if i == 2 else 1.234] for i in range(8)
    ]
    data = [[None, "Report"], [], [None, "when", "a (V)", "b"], *rows]
    recording = sigpca.read(workbook(tmp_path / "x.xlsx", notes=[["Version", 2]], data=data))
    assert (recording.channels, recording.start, recording.sfreq) == (["a", "b"], start, 1 / 3600)
    assert_array_equal(recording.data[:3], [[0.5, 1.234], [2.5, 1.234], [4.5, np.nan]])
    assert "sheet data" in recording.notes[0]


def test_separate_date_and_time_cells(tmp_path):
    rows = [[datetime(2024, 3, 4), time(10, i), i * 7 % 5] for i in range(8)]
    recording = sigpca.read(workbook(tmp_path / "x.xlsx", data=[["Date", "Time", "a"], *rows]))
    assert (recording.start, recording.sfreq) == (datetime(2024, 3, 4, 10), 1 / 60)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            '<row r="1"><c r="XFD1"><v>1</v></c></row><row r="1000000"><c r="A1000000"><v>1</v></c></row>',
            "over",
        ),
        ("<row><c>", "damaged"),
        ("", "no rows of numbers"),
    ],
    ids=["sparse", "broken", "empty"],
)
def test_a_workbook_that_is_damaged_or_made_to_exhaust_memory(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        sigpca.read(with_sheet(tmp_path / "x.xlsx", body))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_file_cut_short(tmp_path, rng, suffix):
    path = tmp_path / f"x{suffix}"
    sigpca.write(rng.normal(size=(30, 2)), path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=f"x{suffix}: It is damaged"):
        sigpca.read(path)


def test_a_missing_code_in_parquet(tmp_path, rng):
    frame = pd.DataFrame({"time": np.arange(50) / 5, "a": np.r_[rng.normal(size=48), -9999, -9999]})
    frame.to_parquet(tmp_path / "x.parquet")
    with pytest.raises(InputError, match="--missing -9999"):
        sigpca.read(tmp_path / "x.parquet")
    recording = sigpca.read(tmp_path / "x.parquet", missing=-9999)
    assert (recording.sfreq, np.isnan(recording.data).sum()) == (5, 2)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
@pytest.mark.parametrize(
    ("header", "row"), [("", "{t},{a},{b}"), ("", "north,{a},{b}"), ('"#","a: 1",b,spare', "{i},{a},{b},")]
)
def test_columns_that_are_no_channels_stay_so_in_another_format(read, tmp_path, suffix, header, row):
    rows = (row.format(i=i, t=i / 4, a=i * 7 % 11 + 0.5, b=i * 5 % 13 + 0.5) for i in range(20))
    recording = read([header, *rows])
    sigpca.write(recording, path := tmp_path / f"out{suffix}")
    for again in (sigpca.read(path), sigpca.read(recording.to_pandas())):
        assert (again.channels, again.sfreq) == (recording.channels, recording.sfreq)
        assert again.data.tolist() == recording.data.tolist()


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
@pytest.mark.parametrize("dtype", [">f8", bool])
def test_swapped_bytes_and_flags_are_written_as_numbers(tmp_path, rng, suffix, dtype):
    values = rng.integers(2, size=(20, 3))
    sigpca.write(values.astype(dtype), path := tmp_path / f"out{suffix}")
    assert sigpca.read(path).data.tolist() == values.tolist()


def test_parquet_columns_keep_their_types(tmp_path, rng):
    others = {"day": date(2024, 3, 4), "ok": True, "tags": [1, 2], "raw": b"\xff\0"}
    columns = {name: [value] * 19 + [None] for name, value in others.items()}
    table = pa.table({"a": rng.normal(size=20), **columns})
    pq.write_table(table, tmp_path / "in.parquet")
    recording = sigpca.read(tmp_path / "in.parquet")
    for suffix in (".parquet", ".csv", ".xlsx"):
        sigpca.write(recording, tmp_path / f"out{suffix}")
        assert sigpca.read(tmp_path / f"out{suffix}").channels == ["a"]
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


@pytest.mark.parametrize("rows", [10, 5000])
def test_a_full_disk_while_writing_a_workbook(tmp_path, rng, rows):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, before[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            sigpca.write(rng.normal(size=(rows, 2)), tmp_path / "out.xlsx")
        gc.collect()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir())
