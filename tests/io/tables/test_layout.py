import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import sigpca
from sigpca import InputError

WAYS = Path(__file__).parent / "saved_ways"
ROWS = ["0,1.5,7.25", "1,2.5,3.25", "2,0.5,4.75"]
VALUES = [[1.5, 7.25], [2.5, 3.25], [0.5, 4.75]]


@pytest.mark.parametrize("path", sorted(WAYS.glob("*.csv")), ids=lambda path: path.stem)
def test_a_table_saved_in_any_way_reads_as_the_plain_one(path):
    expected = np.loadtxt(WAYS / "plain.csv", delimiter=",", skiprows=1)[:, 1:]
    if path.stem in ("empty_cells", "text_missing"):
        expected[5, 0] = expected[20, 1] = np.nan
    recording = sigpca.read(path)
    assert_array_equal(recording.data, expected)
    assert recording.sfreq == 1
    assert_array_equal(recording.times, np.arange(60))


@st.composite
def tables(draw):
    """A table's bytes in a random dialect, and what it holds."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    rows, width = draw(st.integers(10, 30)), draw(st.integers(2, 5))
    data = (rng.normal(size=(rows, width)) * draw(st.sampled_from([1e-3, 1, 1e4]))).round(5)
    separator = draw(st.sampled_from(",;\t| "))
    decimal = draw(st.sampled_from("." if separator == "," else ".,"))
    gap = draw(st.sampled_from(["NaN", "Bad", "---", "#N/A", "Offline"] + [""] * (separator != " ")))
    if draw(st.booleans()):
        data[draw(st.integers(1, rows - 1)), draw(st.integers(0, width - 1))] = np.nan
    pool = ["a", "b", "T", "Höhe", "flow rate", "Sensor #1", "x,y", "V", "PT08.S1(CO)", "p;q"]
    names = draw(st.none() | st.permutations(pool).map(lambda names: names[:width]))
    time, text = draw(st.booleans()), draw(st.booleans())
    units = names and draw(st.booleans()) and ["hPa", "m/s", "°C", "mV", "%"][:width]

    def full(first, cells, last):
        return [first] * time + list(cells) + [last] * text

    head = [full("time", names, "site")] if names else []
    head += [full("s", units, "-")] if units else []
    cells = [
        [gap if value != value else repr(value).replace(".", decimal) for value in row]
        for row in data.tolist()
    ]
    body = [full(str(i / 4).replace(".", decimal), row, f"hall {i % 3}") for i, row in enumerate(cells)]
    buffer = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows(head + body)
    ending = separator * draw(st.booleans())
    lines = [line + ending for line in buffer.getvalue().splitlines()]
    for extra in draw(st.lists(st.sampled_from(["", "# restart", "  ", separator * width]), max_size=2)):
        lines.insert(draw(st.integers(len(head) + 1, len(lines))), extra)
    titles = ["Logger 7", "Site: north, hall 2", "# Exported: 2024-03-04", "% gain = 24", ""]
    titles = titles if names else titles[2:]  # Without a header, "Logger 7" could be one.
    lines = draw(st.lists(st.sampled_from(titles), max_size=3)) + lines
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = (newline.join(lines) + newline * draw(st.booleans())).encode(encoding)
    return content, data, names, units, 4.0 if time else None


@settings(max_examples=100)
@given(tables())
def test_a_table_in_any_dialect_reads_and_writes_back_equal(tmp_path, table):
    content, data, names, units, sfreq = table
    note(repr(content))
    (tmp_path / "in.txt").write_bytes(content)
    recording = sigpca.read(tmp_path / "in.txt")
    for suffix in (".txt", ".csv"):
        sigpca.write(recording, tmp_path / f"out{suffix}", overwrite=True)
    for found in (recording, sigpca.read(tmp_path / "out.txt"), sigpca.read(tmp_path / "out.csv")):
        assert_array_equal(found.data, data)
        assert found.given_names == (names and tuple(names))
        assert found.given_units == (tuple(units) if units else None)
        assert found.sfreq == sfreq


@pytest.mark.parametrize(
    ("head", "names", "units"),
    [
        (["# time,a,b"], ["a", "b"], ["", ""]),
        (["sep=,", "time,a,b"], ["a", "b"], ["", ""]),
        (["Report,,", "2024-03-04,,", ",,", "time,a,b"], ["a", "b"], ["", ""]),
        (["Device,X1,", "Gain,24,", "time,a,b"], ["a", "b"], ["", ""]),
        (["Details,Values,", "time,a,b"], ["a", "b"], ["", ""]),
        (["time,a,b", "[s],[furlong],[V]"], ["a", "b"], ["furlong", "V"]),
        (["time,a,b", "---,---,---"], ["a", "b"], ["", ""]),
        (["time,A,V", "s,mA,mV"], ["A", "V"], ["mA", "mV"]),
        (["time,a,a"], ["a", "a.1"], ["", ""]),
        (["time,,b"], ["column 2", "b"], ["", ""]),
        (["time,400,410"], ["400", "410"], ["", ""]),
        (["time,CO(GT),x[0]"], ["CO(GT)", "x[0]"], ["", ""]),
        (["time,Sensor (A),Sensor (B)"], ["Sensor (A)", "Sensor (B)"], ["", ""]),
        (["time,Level (m),Level (V)"], ["Level (m)", "Level (V)"], ["m", "V"]),
        (["time,wind [m s-1],air_degC"], ["wind", "air_degC"], ["m s-1", "°C"]),
        (['time,"two', 'lines",b'], ["two\nlines", "b"], ["", ""]),
    ],
)
def test_headers(read, head, names, units):
    recording = read(head + ROWS)
    assert (recording.channels, recording.units) == (names, units)
    assert_array_equal(recording.data, VALUES)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("whole", [True, False])
def test_the_numbers_that_pandas_puts_above_columns_are_no_data(read, rng, index, whole):
    data = rng.integers(0, 99, (20, 4)) if whole else rng.normal(size=(20, 4))
    assert_array_equal(read(pd.DataFrame(data).to_csv(index=index)).data, data)


def test_names_with_spaces_above_aligned_columns(read):
    recording = read(["Time (s)   Flow rate   b", *(row.replace(",", "\t  ") for row in ROWS)])
    assert (recording.channels, recording.sfreq) == (["Flow rate", "b"], 1)


def test_row_labels_without_a_name_as_r_writes_them(read):
    recording = read(['"a" "b"', '"1" 1.5 7.25', '"2" 2.5 3.25', '"3" 0.5 4.75'])
    assert_array_equal(recording.data, VALUES)


@pytest.mark.parametrize("cells", [["1.5", "2.25", "3"], ["1,5", "2,25", "3"], ["1,5", "2,25", "3,0"]])
def test_a_single_column(read, cells):
    recording = read(["level", *cells])
    assert (recording.channels, recording.data.tolist()) == (["level"], [[1.5], [2.25], [3]])


@pytest.mark.parametrize(
    "extra", ["time,a,b", "Total,4.5,15.25", "End of log", "#3,9.5,9.5", "\0" * 64, "\x1a"]
)
def test_lines_that_are_no_rows_are_set_aside_and_reported(read, extra):
    recording = read(["time,a,b", *ROWS, extra])
    assert_array_equal(recording.data, VALUES)
    assert "Not read as data: 1" in recording.notes[0]


def test_a_totals_row_under_dates_is_set_aside(read):
    recording = read(["date,a,b", *(f"2024-03-1{row}" for row in ROWS), "Total,4.5,15.25"])
    assert_array_equal(recording.data, VALUES)


def test_row_labels_may_start_with_a_hash(read):
    assert_array_equal(read(["pump,a,b", *(f"#P{row}" for row in ROWS)]).data, VALUES)


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("text", [[], ["north"]])
@pytest.mark.parametrize("line", [3, 40, 202])
@pytest.mark.parametrize("cells", [2, 6])
def test_a_row_of_the_wrong_width_is_refused_by_its_line(read, small_pieces, separator, text, line, cells):
    rows = [["# note"], ["time", "a", "b", *text], *([str(i), "1.5", "2.5", *text] for i in range(200))]
    rows[line - 1] = ["7"] * cells
    with pytest.raises(
        InputError, match=f"Line {line} has {cells} cells where the table has {3 + len(text)}"
    ):
        read(list(map(separator.join, rows)))


@pytest.mark.parametrize("head", ["time,a", "time,a,b,c"])
def test_a_header_of_the_wrong_width_is_refused(read, head):
    with pytest.raises(InputError, match="Line 2 has 3 cells"):
        read([head, *ROWS])


def test_a_wide_table_without_a_header_asks_for_its_time_axis(saved, rng, tmp_path):
    data = rng.normal(size=(4, 30))
    path = saved([" ".join(map(repr, row)) for row in data.tolist()], ".dat")
    with pytest.raises(InputError, match=r"4 × 30.*time_axis=1"):
        sigpca.read(path)
    assert_array_equal(sigpca.read(path, time_axis=0).data, data)
    turned = sigpca.read(path, time_axis=1)
    assert_array_equal(turned.data, data.T)
    sigpca.write(turned, tmp_path / "out.dat")
    assert_array_equal(np.loadtxt(tmp_path / "out.dat"), data)


def test_rows_that_are_channels_take_their_names_from_the_first_cell(read):
    recording = read(["left,1.5,2.5,0.5", "right,7.25,3.25,4.75"], time_axis=1)
    assert (recording.channels, recording.data.tolist()) == (["left", "right"], VALUES)


def test_a_table_with_a_header_is_not_turned(read):
    with pytest.raises(InputError, match="Leave time_axis"):
        read(["time,a,b", *ROWS], time_axis=1)


@pytest.mark.parametrize("word", ["NaN", "Bad", "Offline"])
def test_a_first_row_of_nothing_but_gaps_is_a_row(read, word):
    assert_array_equal(
        read(["a,b", f"{word},{word}", "1.5,7.25", "2.5,3.25"]).data, [[np.nan] * 2, *VALUES[:2]]
    )


def test_labview_gives_its_comment_column_a_cell_only_where_there_is_one(read):
    rows = [row.replace(",", "\t") for row in ROWS]
    recording = read(["Samples\t3\t3\t", "X_Value\ta\tb\tComment", rows[0] + "\tstart", *rows[1:]])
    assert (recording.data.tolist(), recording.left_out) == (VALUES, {"X_Value": "time", "Comment": "text"})


def test_one_name_for_a_date_and_its_time_between_spaces(read):
    recording = read(["when a b", *("2024-03-04 10:00:0" + row.replace(",", " ") for row in ROWS)])
    assert (recording.channels, recording.sfreq) == (["a", "b"], 1)


def test_a_note_padded_with_separators_is_no_row(read):
    recording = read(["time,a,b", "0,1.5,2", "1,2.5,4", "2,0.5,3", "Exported by Logger,,"])
    assert recording.shape == (3, 2) and recording.notes == ("Not read as data: 1 comment.",)


def test_settings_for_each_channel_are_no_header(read):
    rows = (f"{i / 1000}\t{i * 7 % 11}.5\t{i * 5 % 13}.5" for i in range(20))
    recording = read(["Interval=\t0.001 s", "ChannelTitle=\tECG\tBP", "Range=\t10 V\t10 V", *rows])
    assert (recording.shape, recording.sfreq) == ((20, 2), 1000)


def test_a_column_of_remarks_needs_a_cell_only_where_there_is_one(read):
    recording = read(["time,RAW_TP9,RAW_AF7,Elements", "0,1.5,2", "1,2.5,4", "2,,,/muse/blink", "3,0.5,3"])
    assert recording.shape == (4, 2) and recording.left_out["Elements"] == "text"


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "Давление"), ("cp932", "センサー"), ("gbk", "温度")]
)
def test_another_code_page_is_read_and_written_back(saved, tmp_path, encoding, name):
    path = saved(
        [f"time,{name},b", *(f"{i},{i * 7 % 11}.5,{i * 5 % 13}.5" for i in range(60))], encoding=encoding
    )
    recording = sigpca.read(path)
    assert recording.data[1].tolist() == [7.5, 5.5] and recording.channels == [name, "b"]
    sigpca.write(recording, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == path.read_bytes()


def test_minus_signs_in_utf_8_are_not_taken_for_another_code_page(read):
    assert (read(["time,a", *(f"{i},−0.7{i}" for i in range(40))]).data < 0).all()


@pytest.mark.parametrize("first", ["{}", "2024-03-14 10:00:0{}"])
def test_a_footer_is_set_aside(read, first):
    footer = [
        "",
        *(f"T{i}m: Air temperature at {i} m, in the shade" for i in range(20)),
        "(c) Someone, 2001-2024",
    ]
    recording = read(["time,a,b", *(first.format(row) for row in ROWS * 5), *footer])
    assert (recording.data.tolist(), recording.annotations) == (VALUES * 5, ())


def test_comments_and_remarks_become_annotations(read):
    recording = read(["time,a,event", "0,1.5,", "# valve opened", "0.5,2.5,", "1,0.5,door", "1.5,3,door"])
    assert recording.annotations == ((0.5, 0, "valve opened"), (1, 0, "door"))


def test_a_wider_title_above_an_empty_line_is_no_header(read):
    recording = read(
        ["site,North,report,Daily", ",,,", "time,a (kWh),b (kWh),", *(f"{row}," for row in ROWS)]
    )
    assert (recording.channels, recording.units) == (["a", "b"], ["kWh", "kWh"])


def test_a_file_cut_inside_its_last_number_says_so(read):
    text = "\n".join(["time,a,b", *ROWS])
    assert "cut short" in read(text[:-1]).read_as and "cut short" not in read(text).read_as


def test_statistics_under_an_empty_line_are_no_rows(read):
    assert read(["time,a,b", *ROWS, "", "Lowest,0.5,3.25", "Std Dev,1,2"]).data.tolist() == VALUES


@pytest.mark.parametrize("first", ["", "nan"])
def test_a_first_row_that_starts_with_a_gap_is_no_header(read, first):
    recording = read([f"{first},1.5,2.5", *(f"{i * 7 % 11}.5,{i * 5 % 13}.5,{i % 3}.5" for i in range(40))])
    assert (recording.shape, recording.given_names) == ((41, 3), None)
