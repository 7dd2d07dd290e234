from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sigpca
from sigpca import InputError
from sigpca.recording import Annotation, ArraySource

VALUES = np.array([[i * 7 % 11 + 0.125, i * 5 % 13 + 0.375] for i in range(20)])


def rows(form, step=0.001, first=0):
    return [form.format(i=i, t=round((first + i) * step, 9), a=a, b=b) for i, (a, b) in enumerate(VALUES)]


def segment(names, x0=0.0, step="0.001000"):
    pairs = {"Samples": 20, "Date": "2024/03/14", "Time": "10:00:00.25", "Y_Unit_Label": "Volts"}
    pairs |= {"X0": x0, "Delta_X": step}
    cells = "\t\t" if names.count("X_Value") > 1 else "\t"
    settings = [f"{key}\t{value}{cells}{value}\t" for key, value in pairs.items()]
    return ["\t", "Channels\t2\t\t", *settings, "***End_of_Header***\t\t\t", f"{names}\tComment"]


LVM = ["LabVIEW Measurement\t", "Separator\tTab", "***End_of_Header***\t"]
LABCHART = ["Interval=\t1 ms", "ExcelDateTime=\t4.5365416666666664e+04\t03/14/24 10:00:00"]
LABCHART += ["ChannelTitle=\ta\tb", "Range=\t10.000 V\t10.000 V", "UnitName=\t*\tmmHg"]
BIOPAC = ["x.acq", "Recording on: 2024-03-14 10:00:00.000", "1 msec/sample", "2 channels", "a", "mV", "b", ""]
TEK = ["Record Length,20", "Sample Interval,1e-3", "Source,{}", "Vertical Units,V", *[","] * 16]
FILES = {
    "LabVIEW": [*LVM, *segment("X_Value\ta\tb"), *rows("\t{a}\t{b}")],
    "LabVIEW with times": [*LVM, *segment("X_Value\ta\tb", step="1.0"), *rows("{t}\t{a}\t{b}")],
    "LabVIEW with two times": [*LVM, *segment("X_Value\ta\tX_Value\tb"), *rows("{t}\t{a}\t{t}\t{b}")],
    "LabChart": [*LABCHART, *rows("{t}\t{a}\t{b}")],
    "LabChart without times": [*LABCHART, *rows("{a}\t{b}")],
    "LabChart with dates": [*LABCHART, *rows("{t}\t03/14/2024\t{a}\t{b}")],
    "Biopac": [*BIOPAC, "min\tCH1\tCH2\t", "\t20\t20\t", *rows("{t:.5f}\t{a}\t{b}\t", 1 / 60000)],
    "Biopac without times": [*BIOPAC, "CH1,CH2,", "20 samples,20 samples,", *rows("{a},{b},")],
    "Biopac with spaces": [*BIOPAC, "CH1 CH2 ", "20 20 ", *rows("{a} {b} ")],
    "LabChart saved as CSV": [line.replace("\t", ",") for line in [*LABCHART, *rows("{t}\t{a}\t{b}")]],
    "Tektronix with coarse times": [
        *[
            "Model,MSO44",
            "Waveform Type,ANALOG",
            "Sample Interval,1e-3,1e-3",
            "Vertical Units,V,A",
            ",",
            "TIME,a,b",
        ],
        *rows("{t:.1E},{a},{b}", first=-4000),
    ],
    "Rigol": ["X,a,b,Start,Increment,", "Sequence,Volt,Volt,-3e-04,1e-03", *rows("{i},{a},{b},")],
    "Rigol without a count": ["a,b,Start,Increment,", "Volt,Volt,-3e-04,1e-03", *rows("{a},{b},")],
    "Rigol saved again": [
        "Run 4",
        "X;a;b;Start;Increment",
        "Sequence;Volt;Volt;0;1e-3",
        *rows("{i};{a};{b};;"),
    ],
    "Rigol of late": ["a,b,t0 = -0.006s, tInc = 1e-03,", *rows("{a},{b},,")],
    "Tektronix": [
        row.replace("A", left.format("a")).replace("B", left.format("b"))
        for row, left in zip(rows("A,,{t},{a},,B,,{t},{b},"), TEK, strict=True)
    ],
    "Emotiv": ["title:x, sampling:1000, labels:COUNTER a b TIMESTAMP, chan:4", *rows("{i},{a},{b},{i}")],
}


@pytest.mark.parametrize("name", FILES)
def test_an_instruments_file_is_read_and_written_back(saved, tmp_path, name):
    recording = sigpca.read(saved(FILES[name], ".txt"))
    assert recording.read_as.startswith(f"{name.split()[0]} file")
    assert_array_equal(recording.data, VALUES)
    doubled = recording.replace(source=ArraySource(2 * VALUES))
    for suffix in (".txt", ".csv", ".xlsx", ".parquet"):
        sigpca.write(doubled, tmp_path / f"out{suffix}")
        back = sigpca.read(tmp_path / f"out{suffix}")
        assert_array_equal(back.data, 2 * VALUES)
        assert (back.channels, back.units, back.sfreq) == (["a", "b"], recording.units, 1000)
    assert sigpca.read(recording.to_pandas()).sfreq == 1000


@pytest.mark.parametrize("name", ["LabVIEW", "LabChart", "Biopac"])
def test_decimal_commas(read, name):
    recording = read([line.replace(".", ",") for line in FILES[name]])
    assert (recording.data.tolist(), recording.sfreq) == (VALUES.tolist(), 1000)


def test_labchart_blocks_are_breaks_and_comments_are_annotations(read):
    block = FILES["LabChart without times"]
    recording = read([*block, *block[:7], block[7] + "\t#* drug in ", *block[8:]])
    assert (recording.shape, recording.breaks, recording.units) == ((40, 2), (20,), ["V", "mmHg"])
    assert recording.annotations == (Annotation(0.022, 0, "drug in"),)
    assert recording.start == datetime(2024, 3, 14, 10)


def test_a_block_at_another_rate_is_refused(read):
    with pytest.raises(InputError, match=r"line 26, a block begins with another rate"):
        read([*FILES["LabChart"], "Interval=\t2 ms", *FILES["LabChart"][1:]])


@pytest.mark.parametrize(("x0", "breaks"), [(0.02, ()), (5.0, (20,))])
def test_labview_segments_follow_on_or_not_as_their_headers_say(read, x0, breaks):
    recording = read([*FILES["LabVIEW"], *segment("X_Value\ta\tb", x0), *rows("\t{a}\t{b}")])
    assert (recording.shape, recording.breaks, recording.annotations) == ((40, 2), breaks, ())


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("ending", ["", ", 12:00:05.{i:03}", ", 12:00:05.{i:03}, 1710417605{i:03}"])
def test_openbci_without_a_header(read, decimal, ending):
    values = ", {a}, {b}, {b}, {a}, 0.5, 0.25, 1.0"
    lines = [a.replace(".", decimal) + b for a, b in zip(rows("{i}" + values), rows(ending), strict=True)]
    recording = read(["%OpenBCI Raw EEG Data", "%", "%Sample Rate = 1000.0 Hz", *lines])
    assert_array_equal(recording.data[:, :2], VALUES)
    assert (recording.kinds, recording.sfreq) == (["eeg"] * 4 + ["misc"] * 3, 1000)
    assert recording.units == ["µV"] * 4 + [""] * 3


@pytest.mark.parametrize(
    ("head", "form"),
    [
        (["X,CH1 (V),CH2 (V)"], "{t},{a},{b}"),
        (["X(CH1),CH1,X(CH2),CH2", "Second,Volt,Second,Volt"], "{t},{a},{t},{b}"),
    ],
)
def test_an_older_rigols_x_is_the_time(read, head, form):
    recording = read([*head, *rows(form, first=-5)])
    assert (recording.channels, recording.units, recording.sfreq) == (["CH1", "CH2"], ["V", "V"], 1000)


def test_a_hobos_rows_may_end_before_their_events(read):
    names = [
        "Date Time",
        "a, °C (LGR S/N: 1)",
        "b, % (LGR S/N: 1)",
        "Attached (LGR S/N: 1)",
        "End (LGR S/N: 1)",
    ]
    lines = rows("2024-03-14 10:{i:02}:00\t{a}\t{b}")
    recording = read(["\t".join(names), lines[0] + "\tLogged", *lines[1:-1], lines[-1] + "\t\tLogged"])
    assert (recording.data.tolist(), recording.sfreq) == (VALUES.tolist(), 1 / 60)


def test_mind_monitors_events_are_no_samples(read):
    lines = rows("2024-03-14 10:00:{t:06.3f},{a},{b}", step=0.004)
    event = "2024-03-14 10:00:00.000,,,/muse/elements/blink"
    recording = read(["TimeStamp,RAW_TP9,RAW_AF7,Elements", event, *lines[:5], event, *lines[5:]])
    assert (recording.data.tolist(), recording.sfreq) == (VALUES.tolist(), 250)
    assert recording.annotations == ((0, 0, "/muse/elements/blink"), (0.02, 0, "/muse/elements/blink"))


def test_openbcis_accelerometer_may_have_cells_in_some_rows_only(read):
    lines = rows("{i}, {a}, {b}, {b}, {a}")
    lines[3] += ", 0.1, 0.2, 0.9"
    recording = read(["%OpenBCI Raw EEG Data", "%Sample Rate = 250.0 Hz", *lines])
    assert (recording.kinds, recording.data[3, 6]) == (["eeg"] * 4 + ["misc"] * 3, 0.9)


def test_a_dialect_without_its_data_is_refused_by_name(read):
    with pytest.raises(InputError, match="starts as a LabVIEW file"):
        read(LVM)


@pytest.mark.parametrize(
    "head",
    [
        ["Model,MSO2024", "", "Vertical Units,V,V", "Sample Interval,1e-3,1e-3", "Label,,", "TIME,a,b"],
        ["X,a,b,", "Second,Volt,Volt,"],
        ["x-axis,a,b", "second,Volt,Volt"],
        ["Record Length,Analog:20", "Sample Interval,Analog:1e-3", "Source,a,b", "Second,Volt,Volt"],
    ],
)
def test_oscilloscopes_with_a_plain_header(read, head):
    recording = read([*head, *rows("{t},{a},{b}", first=-5)])
    assert (recording.channels, recording.sfreq) == (["a", "b"], 1000)


def test_a_headset_is_in_microvolts_and_its_contact_quality_is_carried(read):
    electrodes = [f"EEG.{name}" for name in ("AF3", "T7", "Pz", "T8", "AF4")]
    names = ["EEG.Counter", *electrodes, "EEG.BatteryPercent", "CQ.AF3", "CQ_T7", "Pz_CQ"]
    recording = read([",".join(names), *rows("{i},{a},{b},{a},{b},{a},90,4,4,2")])
    assert [recording.channels[i] for i in recording.picks] == electrodes
    assert recording.units[:6] == ["µV"] * 5 + [""]
