import shutil
import subprocess
import sys
from datetime import UTC, datetime

import mne
import numpy as np
import pandas as pd
import pytest

import sigpca
from sigpca import InputError
from sigpca.io.files import check_writable
from sigpca.recording import Annotation

#: Each format, and its error as a share of a channel's range.
PRECISION = {"npy": 0, "h5": 0, "mat": 0, "wav": 0, "fif": 0, "fif.gz": 0, "edf": 2**-16, "bdf": 2**-23}
STREAMED = ["npy", "h5", "fif", "edf", "bdf"]
FIELDS = [
    "shape",
    "channels",
    "kinds",
    "units",
    "sfreq",
    "start",
    "bads",
    "bad_spans",
    "breaks",
    "annotations",
]


def assert_same(back, original, precision):
    assert {name: getattr(back, name) for name in FIELDS} == {
        name: getattr(original, name) for name in FIELDS
    }
    assert (np.abs(back.data - original.data) <= precision * np.ptp(original.data, axis=0)).all()


@pytest.mark.parametrize("suffix", PRECISION)
def test_a_round_trip_keeps_everything(session, suffix, tmp_path, capfd):
    path = tmp_path / f"x.{suffix}"
    sigpca.write(session, path)
    back = sigpca.read(path)
    assert_same(back, session, PRECISION[suffix])
    np.testing.assert_array_equal(back.data[:, 4], session.data[:, 4])
    assert back.path == path and list(tmp_path.iterdir()) == [path] and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", PRECISION)
def test_plain_sensors_keep_their_kind_units_and_values(signal, suffix, rng, tmp_path):
    units = ("mV", "°C", "m/s²", "", "counts per minute")
    original = signal(rng.normal(size=(64, 5)), ["a", "Temp", "acc x", "EOG", "=SUM(A1)"], "sensor")
    sigpca.write(original := original.replace(given_units=units), tmp_path / f"x.{suffix}")
    assert_same(sigpca.read(tmp_path / f"x.{suffix}"), original, PRECISION[suffix])


@pytest.mark.parametrize("suffix", STREAMED)
def test_streaming_equals_memory(session, suffix, tmp_path, request):
    sigpca.write(session, source := tmp_path / f"x.{suffix}")
    sigpca.write(sigpca.decompose(source, 1).reconstruct(), tmp_path / f"memory.{suffix}")
    expected = sigpca.read(tmp_path / f"memory.{suffix}")
    request.getfixturevalue("on_disk")
    result = sigpca.decompose(source, 1).reconstruct()
    assert not result.source.in_memory
    sigpca.write(result, tmp_path / f"streamed.{suffix}")
    assert "data" not in vars(result)
    assert_same(sigpca.read(tmp_path / f"streamed.{suffix}"), expected, 2 * PRECISION[suffix] + 1e-12)


@pytest.mark.parametrize("suffix", PRECISION)
def test_a_lazy_result_is_computed_once(session, suffix, tmp_path, on_disk):
    rows = []

    def count(block, window, out):
        rows.append(len(block))
        out[...] = block

    sigpca.write(session.transform(count, session.picks), tmp_path / f"x.{suffix}")
    assert sum(rows) == session.n_good


@pytest.mark.parametrize("suffix", STREAMED)
def test_a_file_that_changes_under_a_recording_is_noticed(session, suffix, tmp_path, on_disk):
    sigpca.write(session, path := tmp_path / f"x.{suffix}")
    recording = sigpca.read(path)
    sigpca.write(sigpca.read(session, channels=["Cz"]), path, overwrite=True)
    with pytest.raises(InputError, match="has changed"):
        sigpca.decompose(recording)


@pytest.mark.parametrize("suffix", PRECISION)
def test_ctrl_c_leaves_the_old_file_whole(session, suffix, tmp_path, on_disk):
    def interrupt(block, window, out):
        if window.start > 500:
            raise KeyboardInterrupt
        out[...] = block

    (path := tmp_path / f"x.{suffix}").write_text("old")
    with pytest.raises(InputError, match="overwrite=True"):
        sigpca.write(session, path)
    with pytest.raises(KeyboardInterrupt):
        sigpca.write(session.transform(interrupt, session.picks), path, overwrite=True)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("suffix", "changes", "message"),
    [
        ("edf", {"given_kinds": ("mag",) * 6}, r"MEG channels.*\.fif"),
        ("edf", {"given_names": ("a name of over sixteen letters", *"bcdef")}, r"sixteen.*\.fif"),
        ("bdf", {"given_names": tuple("äbcdef")}, r"ASCII.*\.fif"),
        ("edf", {"start": datetime(1925, 1, 1, tzinfo=UTC)}, r"1925.*\.fif"),
        ("edf", {"annotations": (Annotation(1, 0, "two\nlines"),)}, r"line breaks.*\.fif"),
        ("edf", {"sfreq": None}, r"sfreq=.*\.npy"),
        ("fif", {"sfreq": None}, r"sfreq=.*\.npy"),
        ("wav", {"sfreq": None}, r"sfreq=.*\.npy"),
        ("wav", {"sfreq": 600.615}, r"whole-number.*\.h5"),
        ("docx", {}, r"\.csv.*\.edf"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_beforehand(session, suffix, changes, message, tmp_path):
    for call in (check_writable, sigpca.write):
        with pytest.raises(InputError, match=message):
            call(session.replace(**changes), tmp_path / f"x.{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["npy", "h5", "mat", "fif"])
def test_the_formats_that_refusals_name_hold_what_edf_cannot(signal, suffix, tmp_path):
    original = signal(
        [[101325.001, np.nan], [101324.999, 1e-13]],
        ["a name of over sixteen letters: ä", "b" if suffix == "fif" else "σ 温度"],
        sfreq=0.125,
        start=datetime(1925, 1, 1, tzinfo=UTC),
        annotations=(Annotation(1, 0, "two\nlines, σ: a"),),
    )
    sigpca.write(original, tmp_path / f"x.{suffix}")
    back = sigpca.read(tmp_path / f"x.{suffix}")
    np.testing.assert_array_equal(back.data, original.data)
    assert [getattr(back, name) for name in FIELDS] == [getattr(original, name) for name in FIELDS]


def test_channels_named_are_kept_in_order_and_analysed(session):
    chosen = sigpca.read(session, channels=["left", "Fp1"])
    np.testing.assert_array_equal(chosen.data, session.data[:, [3, 0]])
    assert sigpca.decompose(chosen).channels == ["left", "Fp1"]
    assert chosen.left_out["Cz"] == "not selected"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channels": ["fp1"]}, "Did you mean 'Fp1'"),
        ({"channels": ["Cz", "Cz"]}, "only once"),
        ({"channels": []}, "at least one"),
        ({"kinds": {"C": "eog"}}, "no channel named C"),
        ({"kinds": {"Cz": "eye"}}, "eye is not a kind"),
        ({"sfreq": 250}, "128 Hz, not 250"),
        ({"sfreq": -1}, "positive"),
        ({"missing": "x"}, "must be a number"),
        ({"time_axis": 1}, "which way time runs"),
        ({"variable": "x"}, "one signal"),
    ],
)
def test_wrong_options_are_named(session, options, message, tmp_path):
    sigpca.write(session, tmp_path / "x.edf")
    with pytest.raises(InputError, match=message):
        sigpca.read(tmp_path / "x.edf", **options)


@pytest.mark.parametrize(("dtype", "code"), [("i2", -9999), ("f4", -999.9)])
def test_a_missing_code_becomes_a_gap(dtype, code, tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1, code], [2, 3], [4, 5]], dtype))
    np.testing.assert_array_equal(
        sigpca.read(tmp_path / "x.npy", missing=code).data, [[1, np.nan], [2, 3], [4, 5]]
    )


@pytest.mark.parametrize("suffix", [*PRECISION, "npz", "vhdr", "set", "cnt", "raw", "gdf"])
def test_absent_empty_and_meaningless_files_are_named(suffix, tmp_path, rng):
    path = tmp_path / f"x.{suffix}"
    with pytest.raises(InputError, match="does not exist"):
        sigpca.read(path)
    for contents in (b"", b"a,b\n1,2\n", rng.bytes(5000)):
        path.write_bytes(contents)
        with pytest.raises(InputError, match=path.name):
            sigpca.read(path)


@pytest.mark.parametrize("suffix", PRECISION)
@pytest.mark.parametrize("share", [0.002, 0.5, 0.95])
def test_a_file_cut_short_is_refused(signal, suffix, share, rng, tmp_path):
    sigpca.write(signal(rng.normal(size=(3000, 4))), path := tmp_path / f"x.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


@pytest.mark.parametrize(("real", "named"), [("edf", "bdf"), ("bdf", "edf"), ("npy", "csv"), ("h5", "mat")])
def test_a_wrong_extension_is_told_the_right_one(session, real, named, tmp_path):
    sigpca.write(session, tmp_path / f"x.{real}")
    with pytest.raises(InputError, match=f"Rename it to x.{real}"):
        sigpca.read(shutil.copy(tmp_path / f"x.{real}", tmp_path / f"x.{named}"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_headers_that_claim_terabytes_are_refused_under_a_memory_cap(session, tmp_path):
    import zipfile

    import h5py

    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**11, 9)}
        )
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.write(tmp_path / "x.npy", "x.npy")
    for name, chunks in (("plain.h5", None), ("chunked.h5", (1000, 9))):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("x", (10**11, 9), float, chunks=chunks)
    for name, place, claim in (
        ("x.edf", 236, b"99999999"),
        ("x.bdf", 252, b"9999"),
        ("x.wav", 54, b"\0\0\0\x70"),
        ("x.mat", 160, b"\0\0\0\x70\0\0\x01\0"),
        ("x.fif", 8, b"\x7f\0\0\0"),
    ):
        sigpca.write(session, tmp_path / name)
        with (tmp_path / name).open("r+b") as file:
            file.seek(place)
            file.write(claim)
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
import sigpca
for path in sys.argv[1:]:
    try:
        sigpca.read(path)
    except sigpca.InputError as error:
        print(error)
"""
    paths = sorted(tmp_path.iterdir())
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)
    for path, message in zip(paths, done.stdout.splitlines(), strict=True):
        assert message.startswith(path.name) and ("claims" in message or "cut short" in message)


UNUSED = {
    "S001R01.edf": [],
    "MB0400FU.EDF": ["POL E", "POL X1", "POL $A2", "POL $A1"],
    "multiple_annotation_chans.bdf": ["EMG", "EOG", "Trigger", "ECG", "acc1", "acc2", "acc3"],
    "asalab_export_bv.vhdr": ["HEOG", "VEOG"],
    "eeglab_data.set": ["EOG1", "EOG2"],
}


@pytest.mark.parametrize("name", UNUSED)
def test_real_eeg_equals_mnes_reading_and_is_understood(real_data, name):
    recording, raw = (
        sigpca.read(real_data / "eeg" / name),
        mne.io.read_raw(real_data / "eeg" / name, verbose="error"),
    )
    np.testing.assert_array_equal(recording.data.T[recording.picks], raw.get_data(recording.picks))
    assert recording.channels == raw.ch_names and list(recording.unused) == UNUSED[name]
    assert recording.bad_spans == (((9632, 9760),) if name == "S001R01.edf" else ())
    if name != "MB0400FU.EDF":
        # MNE takes that file's time stamps for labels.
        assert [mark.label for mark in recording.annotations] == list(raw.annotations.description)


def test_the_other_real_files_are_understood(real_data):
    epochs = sigpca.read(real_data / "eeg" / "eeglab_data_epochs_ica.set")
    assert epochs.to_mne().get_data().shape == (80, 32, 384)
    fibre = sigpca.read(real_data / "sensors" / "dispersion_event.h5")
    assert (fibre.shape, fibre.sfreq, fibre.start.year) == ((2500, 101), 2000, 2000)
    assert sigpca.read(real_data / "eeg" / "eeg_raw.npy", time_axis=1).shape == (15001, 8)


def test_units_are_stated_for_all_channels_or_by_name(session, tmp_path):
    assert sigpca.read(session, units="uV").units == ["µV"] * 4 + ["", "°C"]
    stated = sigpca.read(session, units={"room": "K"})
    assert stated.units[-2:] == ["", "K"] and (stated.data == session.data).all()
    sigpca.write(session, tmp_path / "x.edf")
    with pytest.raises(InputError, match="read in SI"):
        sigpca.read(tmp_path / "x.edf", units="uV")


@pytest.mark.parametrize("option", [{"encoding": "big5"}, {"time": "t"}, {"dtype": "i2", "n_channels": 2}])
def test_an_option_of_other_formats_is_refused(option, session, tmp_path):
    sigpca.write(session, tmp_path / "x.edf")
    with pytest.raises(InputError, match=f"does not take {next(iter(option))}="):
        sigpca.read(tmp_path / "x.edf", **option)


def test_an_unknown_format_is_named_and_text_under_any_extension_is_read(tmp_path):
    (path := tmp_path / "x.pkl").write_bytes(b"\x80\x04\x95" + b"1,2\n" * 9)
    with pytest.raises(InputError, match="pickle"):
        sigpca.read(path)
    (path := tmp_path / "x.bin").write_text("a,b\n1,2\n4,3\n2,7\n")
    assert sigpca.read(path).channels == ["a", "b"]


def test_a_table_in_a_file_or_in_memory_takes_its_time_and_named_channels(rng, tmp_path):
    frame = pd.DataFrame({"tick": 4 * np.arange(50), "index": np.arange(50), "a": rng.normal(size=50)})
    frame.to_csv(path := tmp_path / "x.csv", index=False)
    for x in (frame, path):
        recording = sigpca.read(x, ["index", "a"], time="tick", units={"tick": "ms", "a": "uV"})
        assert (recording.sfreq, recording.channels, recording.units) == (250, ["index", "a"], ["", "µV"])


@pytest.mark.parametrize(
    ("name", "text", "what"),
    [
        ("x.json", '{\n"a": [\n' + "1.5,\n2.5,\n" * 9 + "3\n]}", "JSON"),
        ("x.xml", '<?xml version="1.0"?>\n' + "<r> 1.5 </r>\n<r> 2.5 </r>\n" * 9, "XML or HTML"),
    ],
)
def test_markup_is_named_and_not_read_as_a_table(tmp_path, name, text, what):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"is {what}"):
        sigpca.read(tmp_path / name)


@pytest.mark.parametrize("form", ["column", "index", "polars", "xarray"])
def test_the_times_unit_is_taken_for_a_table_in_memory(rng, form):
    table = pd.DataFrame({"time": np.arange(30.0), "a": rng.normal(size=30), "b": rng.normal(size=30)})
    if form == "polars":
        table = pytest.importorskip("polars").DataFrame(table.to_dict("list"))
    elif form != "column":
        table = table.set_index("time")
        table = pytest.importorskip("xarray").Dataset.from_dataframe(table) if form == "xarray" else table
    recording = sigpca.read(table, units={"time": "ms", "a": "V"})
    assert (recording.sfreq, recording.units) == (1000, ["V", ""])
