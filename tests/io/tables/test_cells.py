import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sigpca import InputError


def column(read, cells, other="0.5", separator=";", **options):
    return read([f"a{separator}b", *(f"{cell}{separator}{other}" for cell in cells)], **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0.00000000000012345678", "0.1"], [1.2345678e-13, 0.1]),
        (["0,00000000000012345678", "0,1"], [1.2345678e-13, 0.1]),
        (["−1.5", "(2.5)", "3.5-", "+4", "１２"], [-1.5, -2.5, -3.5, 4, 12]),
        (["1,234.5", "12,345,678", "7.5"], [1234.5, 12345678, 7.5]),
        (["1.234,5", "1.234", "7,5"], [1234.5, 1234, 7.5]),
        (["1\u00a0234,5", "1 234", "1'234,5"], [1234.5, 1234, 1234.5]),
        (["1.5D+03", "2.5d-01"], [1500, 0.25]),
        (["1,234", "5,678"], [1.234, 5.678]),
        (["1,234", "987"], [1234, 987]),
        (["1.234", "987"], [1234, 987]),
        (["21,234", "5", "17", "40"], [21234, 5, 17, 40]),
        (["21,234", "20,987", "0"] * 5, [21.234, 20.987, 0] * 5),
        (["1,234", "1,987", "-200"] * 5, [1.234, 1.987, -200] * 5),
    ],
)
def test_spellings_of_numbers(read, cells, values):
    assert column(read, cells, other="1").data[:, 0].tolist() == values


@pytest.mark.parametrize("last", ["2.5", "2,5"])
def test_a_column_of_integers_may_turn_fractional_on_its_last_row(read, small_pieces, last):
    assert column(read, ["7", "3"] * 300 + [last], other="1").data[-2:, 0].tolist() == [3, 2.5]


def test_a_unit_beside_each_number_becomes_the_channels(read):
    recording = column(read, ["1.5 V", "2.5 V", "3 mV"])
    assert recording.units == ["V", ""]
    assert_array_equal(recording.data[:, 0], [1.5, 2.5, np.nan])


def test_commas_that_could_be_either_kind_are_refused(read):
    with pytest.raises(InputError, match='"1,234" could have a decimal comma or a thousands comma'):
        column(read, ['"1,234"', '"5,678"'], other="1", separator=",")


def test_thousands_commas_beside_decimal_commas_are_refused(read):
    with pytest.raises(InputError, match='"1,360" could have a decimal comma or a thousands comma'):
        column(read, ["1,360", "955", "1,402"], other="2,6")


def test_figures_that_make_no_number_are_refused_by_their_line(read):
    with pytest.raises(InputError, match=r'line 4, "1\.2\.3" is not a number'):
        column(read, ["1.5", "2.5", "1.2.3", "3.5"])


def test_words_among_numbers_are_gaps_and_counted(read, small_pieces):
    recording = column(read, ["Bad", "1.5", "", "2.5", "#DIV/0!", "3.5", "<0.1", "4.5"] * 50)
    assert_array_equal(recording.data[:, 0], [np.nan, 1.5, np.nan, 2.5, np.nan, 3.5, np.nan, 4.5] * 50)
    assert recording.notes == (
        '200 gaps in 1 channel: cells that are empty or hold "#DIV/0!", "<0.1", "Bad".',
    )


@pytest.mark.parametrize("word", ["Offline", "", "NaN"])
def test_a_sensor_that_starts_late_is_a_channel(read, small_pieces, word):
    recording = column(read, [word] * 400 + ["1.5", "2.5"] * 100)
    assert recording.channels == ["a", "b"]
    assert np.nansum(recording.data[:, 0]) == 400


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["True"] * 300 + ["False"] * 300, "text"),
        ([""] * 500 + ["door open", "", "3"], "text"),
        ([f"A{i}" for i in range(50)] + ["17"], "text"),
        (["", "NaN"] * 5, "empty"),
    ],
)
def test_columns_without_measurements_are_left_out(read, small_pieces, cells, reason):
    assert column(read, cells).left_out == {"a": reason}


def coded(rng, code, columns, rows=slice(10, 15)):
    data = (20 + rng.normal(size=(100, 3))).round(2)
    data[rows, columns] = code
    return data, ["a,b,c", *(",".join(map(repr, row)) for row in data.tolist())]


@pytest.mark.parametrize(
    ("code", "columns"),
    [(-200, [0, 1]), (-1, [0, 2]), (-9999, [1]), (9999, [2]), (-999.9, [0]), (-9900, [1])],
)
def test_a_missing_code_stops_the_reading_until_it_is_named(read, rng, code, columns):
    data, lines = coded(rng, code, columns)
    with pytest.raises(InputError, match=rf"missing={code} \(--missing {code}\)"):
        read(lines)
    assert_array_equal(read(lines, missing=code).data, np.where(data == code, np.nan, data))
    assert_array_equal(read(lines, missing=[]).data, data)


def test_a_second_code_is_named_with_the_first(read, rng):
    _, lines = coded(rng, -200, [0, 1])
    with pytest.raises(InputError, match=r"missing=\[-200, -9999\]"):
        read([*lines, "20,20,-9999"], missing="-200")


@pytest.mark.parametrize(
    ("value", "columns", "rows"), [(0, [0, 1], slice(9)), (-200, [0, 1], 7), (30, [0, 1], slice(9))]
)
def test_zeros_single_spikes_and_set_points_are_data(read, rng, value, columns, rows):
    data, lines = coded(rng, value, columns, rows)
    assert_array_equal(read(lines).data, data)


def test_clipped_signals_and_switches_are_data(read, rng):
    data = np.c_[rng.normal(0, 20000, (500, 2)).clip(-32768, 32767).round(), rng.choice([-1, 1], (500, 2))]
    assert_array_equal(read(["a,b,c,d", *(",".join(map(repr, row)) for row in data.tolist())]).data, data)


def test_a_code_is_not_applied_to_the_time_column(timed):
    assert timed("time (ms)", [-300, -200, -100, 0], missing=-200).times.tolist() == [-0.3, -0.2, -0.1, 0]
