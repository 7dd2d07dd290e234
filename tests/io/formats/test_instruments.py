"""WFDB, TDMS, XDF and AcqKnowledge, against what was planted or what their own libraries read."""

import multiprocessing
import pickle
import struct
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

import sigpca
from sigpca import InputError


@pytest.mark.parametrize(
    ("suffix", "module", "extra"),
    [
        ("hea", "wfdb", "wfdb"),
        ("tdms", "nptdms", "tdms"),
        ("xdf", "pyxdf", "xdf"),
        ("acq", "bioread", "biopac"),
    ],
)
def test_a_missing_library_gives_the_command_that_installs_it(suffix, module, extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (path := tmp_path / f"x.{suffix}").write_text("anything")
    with pytest.raises(InputError, match=rf"pip install.*\[{extra}\]"):
        sigpca.read(path)


@pytest.fixture
def record(tmp_path):
    pytest.importorskip("wfdb")

    def save(counts, *signals, name="rec"):
        counts.astype("<i2").tofile(tmp_path / f"{name}.dat")
        lines = [f"{name} {len(signals)} 250 {len(counts)} 05:06:07 04/03/2024"]
        lines += [f"{name}.dat {signal}" for signal in signals]
        (tmp_path / f"{name}.hea").write_text("\n".join(lines) + "\n")
        return tmp_path / f"{name}.hea"

    return save


LEADS = ("16 200(10)/mV 16 0 0 0 0 I", "16 50/mmHg 16 0 0 0 0 ABP")


def test_wfdb_is_in_the_headers_units_with_gaps(record, rng, on_disk):
    counts = rng.integers(-900, 900, (700, 2))
    counts[5, 1] = -(2**15)
    path = record(counts, *LEADS)
    for given in (path, path.with_suffix(".dat")):
        recording = sigpca.read(given)
        expected = np.where(counts == -(2**15), np.nan, (counts - [10, 0]) / [200, 50])
        np.testing.assert_allclose(recording.data, expected)
        assert (recording.channels, recording.units, recording.sfreq) == (["I", "ABP"], ["mV", "mmHg"], 250)
        assert recording.start == datetime(2024, 3, 4, 5, 6, 7) and not recording.source.in_memory


def test_wfdb_keeps_every_sample_of_its_fastest_channel(record, on_disk):
    counts = np.arange(30).reshape(10, 3)
    recording = sigpca.read(record(counts, "16x2 1/mV 16 0 0 0 0 fast", "16 1/mV 16 0 0 0 0 slow"))
    assert recording.sfreq == 500
    assert recording.source.read(1, 5).tolist() == [[1, 2], [3, 5], [4, 5], [6, 8]]


def test_wfdb_joins_segments_and_knows_their_files(record, tmp_path):
    for number in (1, 2):
        record(np.full((20, 2), 50 * number), *LEADS, name=f"part{number}")
    (path := tmp_path / "all.hea").write_text("all/2 2 250 40\npart1 20\npart2 20\n")
    recording = sigpca.read(path)
    assert recording.data[:, 1].tolist() == [1] * 20 + [2] * 20 and len(recording.files) == 5


def test_wfdb_gets_only_whole_local_files(record, tmp_path):
    path = record(np.ones((100, 2)), *LEADS)
    path.with_suffix(".dat").write_bytes(bytes(300))
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)
    path.with_suffix(".dat").unlink()
    with pytest.raises(InputError, match=r"companion file rec\.dat"):
        sigpca.read(path)
    (folder := tmp_path / "a::memory").mkdir()
    with pytest.raises(InputError, match="for an address"):
        sigpca.read(path.rename(folder / "rec.hea"))


@pytest.fixture
def tdms(tmp_path):
    nptdms = pytest.importorskip("nptdms")

    def save(*channels, segments=1):
        with nptdms.TdmsWriter(path := tmp_path / "x.tdms") as writer:
            for number in range(segments):
                writer.write_segment(
                    [
                        nptdms.ChannelObject(
                            group, name, np.array_split(values, segments)[number], properties
                        )
                        for group, name, values, properties in channels
                    ]
                )
        return path

    return save


def test_tdms_brings_a_group_to_its_highest_rate(tdms, on_disk):
    fast = {
        "wf_increment": 0.001,
        "unit_string": "Volts",
        "wf_start_time": np.datetime64("2024-03-04T05:06:07"),
    }
    path = tdms(
        ("run", "a", np.arange(900.0), fast),
        ("run", "slow", np.arange(80), {"wf_increment": 0.01}),
        ("setup", "gains", np.ones(8), {}),
        segments=4,
    )
    recording = sigpca.read(path)
    np.testing.assert_array_equal(
        recording.data.T, [np.arange(900), [*np.arange(800) // 10, *[np.nan] * 100]]
    )
    assert (recording.sfreq, recording.units) == (1000, ["V", ""])
    assert recording.start == datetime(2024, 3, 4, 5, 6, 7, tzinfo=UTC)


def test_tdms_takes_its_rate_from_a_channel_of_times(tdms):
    stamps = np.datetime64("2024-03-04T00:00:00") + np.arange(50) * np.timedelta64(2, "s")
    path = tdms(("one", "When", stamps, {}), ("one", "a", np.ones(50), {}), ("two", "a", np.ones(60), {}))
    with pytest.raises(InputError, match=r"variable=.*two \(60"):
        sigpca.read(path)
    recording = sigpca.read(path, variable="one")
    assert (recording.channels, recording.sfreq, recording.start.day) == (["a"], 0.5, 4)


def test_tdms_cut_short_is_refused_but_one_left_open_is_read(tdms):
    whole = (path := tdms(("run", "a", np.arange(100.0), {}))).read_bytes()
    path.write_bytes(whole[:-80])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)
    path.write_bytes(whole[:12] + b"\xff" * 8 + whole[20:-80])
    recording = sigpca.read(path)
    assert recording.shape == (90, 1) and "never closed" in recording.notes[-1]


def _read_often(source, expected):
    starts = np.random.default_rng().integers(0, len(expected) - 50, 100)
    sys.exit(not all((source.read(i, i + 50)[:, 0] == expected[i : i + 50]).all() for i in starts))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_open_file_is_not_shared_with_forked_or_pickled_copies(tdms, on_disk):
    values = np.arange(50_000.0)
    source = sigpca.read(tdms(("run", "a", values, {}), segments=20)).source
    source.read(0, 10)
    children = [
        multiprocessing.get_context("fork").Process(target=_read_often, args=(source, values)) for _ in "abc"
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert pickle.loads(pickle.dumps(source)).read(7, 8) == source.read(7, 8) == 7


def xdf_chunk(tag, body):
    return struct.pack("<BIH", 4, len(body) + 2, tag) + body


def xdf_stream(number, name, kind, rate, stamps, rows, labels=()):
    text = isinstance(rows[0][0], str)
    channels = "".join(
        f"<channel><label>{label}</label><unit>microvolts</unit></channel>" for label in labels
    )
    header = (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(rows[0])}</channel_count>"
        f"<nominal_srate>{rate}</nominal_srate><channel_format>{'string' if text else 'float32'}"
        f"</channel_format><desc><channels>{channels}</channels></desc></info>"
    )
    samples = b"".join(
        struct.pack("<Bd", 8, stamp) + (bytes([1, len(row[0])]) + row[0].encode() if text else row.tobytes())
        for stamp, row in zip(stamps, rows, strict=True)
    )
    bodies = {2: header.encode(), 3: struct.pack("<BI", 4, len(rows)) + samples, 6: b"<info/>"}
    return b"".join(xdf_chunk(tag, struct.pack("<I", number) + body) for tag, body in bodies.items())


def test_xdf_gives_its_eeg_with_markers_on_the_right_rows(rng, tmp_path, capfd):
    pytest.importorskip("pyxdf")
    data = rng.normal(size=(2000, 3)).astype("<f4")
    stamps = 500 + np.arange(2000) / 100.2 + 60 * (np.arange(2000) >= 1200)
    (path := tmp_path / "x.xdf").write_bytes(
        b"XDF:"
        + xdf_chunk(1, b"<info><version>1.0</version></info>")
        + xdf_stream(1, "hand", "Mocap", 10, stamps[:100:10], data[:10])
        + xdf_stream(2, "amp", "EEG", 100, stamps + rng.normal(0, 0.003, 2000), data, ["Cz", "X7", "VEOG"])
        + xdf_stream(3, "cues", "Markers", 0, stamps[[1000, 1900]], [["left"], ["right"]])
    )
    recording = sigpca.read(path)
    np.testing.assert_array_equal(recording.data, data)
    assert (recording.sfreq, recording.breaks, recording.kinds) == (100, (1200,), ["eeg", "eeg", "eog"])
    assert [(round(100 * a.onset), a.label) for a in recording.annotations] == [
        (1000, "left"),
        (1900, "right"),
    ]
    assert recording.units == ["µV"] * 3 and list(recording.left_out) == ["hand"]
    assert sigpca.read(path, variable="hand").shape == (10, 3) and capfd.readouterr() == ("", "")
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


def test_acqknowledge_equals_bioreads_reading_and_breaks_at_a_new_segment(real_data, tmp_path):
    bioread, path = pytest.importorskip("bioread"), real_data / "instruments/real/r42_test.acq"
    recording = sigpca.read(path)
    np.testing.assert_array_equal(recording.data.T, [c.data for c in bioread.read_file(str(path)).channels])
    assert (recording.sfreq, recording.breaks, recording.units[0]) == (1000, (3881,), "mV")
    for size in (100, 40_000):
        (tmp_path / "x.acq").write_bytes(path.read_bytes()[:size])
        with pytest.raises(InputError, match="cut short"):
            sigpca.read(tmp_path / "x.acq")
