"""EDF+ against its specification, with pyedflib and edfio as independent readers."""

import subprocess
import sys
from datetime import UTC, date, datetime, time

import edfio
import mne
import numpy as np
import pyedflib
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigpca
from sigpca import InputError
from sigpca.recording import Annotation

RECORDS = 10
UNKNOWN = {"his_id": "X", "sex": 0, "last_name": "X"}


def make(path, signals, patient="X X X X", recording="Startdate X X X X", variant="", lists=None, **fields):
    """Write a file by hand. A signal is (label, unit, physical range, digital range, record × sample)."""
    bdf = path.suffix == ".bdf"
    width = 3 if bdf else 2
    heads = [
        (label, "", unit, *low_high, *limits, "", d.shape[1]) for label, unit, low_high, limits, d in signals
    ]
    body = [d.astype("<i4")[..., None].view(np.uint8)[..., :width].reshape(RECORDS, -1) for *_, d in signals]
    if lists:
        heads.append(
            (f"{path.suffix[1:].upper()} Annotations", "", "", -1, 1, -32768, 32767, "", 120 // width)
        )
        body.append(np.array([list(text.ljust(120, b"\0")) for text in lists], np.uint8))
    main = ["\xffBIOSEMI" if bdf else "0", patient, recording, fields.get("date", "01.01.85")]
    main += [fields.get("time", "00.00.00"), 256 * (len(heads) + 1), variant, RECORDS, 1, len(heads)]
    text = "".join(map(str.ljust, map(str, main), (8, 80, 80, 8, 8, 8, 44, 8, 8, 4)))
    for place, size in enumerate((16, 80, 8, 8, 8, 8, 8, 80, 8)):
        text += "".join(str(head[place]).ljust(size) for head in heads)
    path.write_bytes((text + " " * 32 * len(heads)).encode("latin-1") + np.hstack(body).tobytes())
    return path


@pytest.fixture
def eeg(rng):
    return [
        (name, "uV", (-3276.8, 3276.7), (-32768, 32767), rng.integers(-300, 300, (RECORDS, 100)))
        for name in ("Fz", "Cz", "Pz")
    ]


def stamps(seconds=range(RECORDS), **more):
    return [b"+%g\x14\x14\0" % second + more.get(f"r{record}", b"") for record, second in enumerate(seconds)]


def through(path, suffix=None, **options):
    """Change the EEG of a file, write it, and return the output as pyedflib opens it."""
    out = path.with_name("out" + (suffix or path.suffix))
    sigpca.write(sigpca.decompose(path, 1).reconstruct(), out, **options)
    return pyedflib.EdfReader(str(out))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("suffixes", [(".edf", ".edf"), (".edf", ".bdf"), (".bdf", ".bdf"), (".bdf", ".edf")])
def test_carried_channels_keep_their_own_rate_and_samples(eeg, rng, tmp_path, suffixes, large, request):
    carried = [
        ("SpO2", "%", (0, 100), (0, 100), rng.choice([98, 0], (RECORDS, 1))),
        ("Position", "", (0, 9), (0, 9), rng.integers(0, 5, (RECORDS, 3))),
        ("EOG", "mV", ("-.123456", 1.5), (-2048, 2047), rng.choice([-2048, 2047], (RECORDS, 75))),
        ("ECG", "uV", (500, -500), (-32767, 32767), rng.integers(-32767, 32767, (RECORDS, 100))),
        ("Trigger", "", (-5, 5), (-100, 100), rng.integers(-100, 100, (RECORDS, 250))),
    ]
    path = make(tmp_path / f"in{suffixes[0]}", eeg + carried)
    if large:
        request.getfixturevalue("on_disk")
    with pyedflib.EdfReader(str(path)) as before, through(path, suffixes[1]) as after:
        assert not np.array_equal(after.readSignal(0), before.readSignal(0))
        for index, (*_, digital) in enumerate(carried, 3):
            assert after.getSignalHeader(index) == before.getSignalHeader(index)
            np.testing.assert_array_equal(after.readSignal(index, digital=True), digital.ravel())


def test_slow_readings_take_no_value_that_was_not_recorded(eeg, tmp_path):
    oxygen = np.c_[[98, 0] * 5]
    recording = sigpca.read(make(tmp_path / "in.edf", [*eeg, ("SpO2", "%", (0, 100), (0, 100), oxygen)]))
    np.testing.assert_array_equal(recording.data[:, 3], oxygen.repeat(100))


def test_a_slow_channel_is_carried_after_its_file_has_gone_but_not_once_it_has_changed(eeg, tmp_path):
    path = make(tmp_path / "in.edf", [*eeg, ("SpO2", "%", (0, 100), (0, 100), np.c_[[98, 0] * 5])])
    recording = sigpca.read(path, channels=["SpO2", "Cz"])
    path.unlink()
    sigpca.write(recording, tmp_path / "same.edf")
    assert edfio.read_edf(tmp_path / "same.edf").signals[0].data.tolist() == [98, 0] * 5
    halved = recording.transform(lambda block, window, out: np.divide(block, 2, out=out), np.array([0]))
    sigpca.write(halved, tmp_path / "changed.edf")
    np.testing.assert_array_equal(sigpca.read(tmp_path / "changed.edf").data[:, 0], halved.data[:, 0])


def test_a_slow_channel_of_24_bits_keeps_its_rate_in_edf(eeg, rng, tmp_path):
    digital = rng.integers(-(2**20), 2**20, (RECORDS, 10))
    path = make(
        tmp_path / "in.bdf", [*eeg, ("Resp", "uV", (-8388608, 8388607), (-8388608, 8388607), digital)]
    )
    with through(path, ".edf") as after:
        np.testing.assert_allclose(after.readSignal(3), digital.ravel(), atol=17)


@pytest.mark.parametrize("stated", [(-8388608, 8388607), (-262144, 262143)])
def test_biosemi_status_keeps_all_its_bits_and_gives_mne_its_events(eeg, tmp_path, stated):
    status = np.full((RECORDS, 100), -(2**23) + 2**20 + 2**17)
    status[3, :5] += 7
    path = make(tmp_path / "in.bdf", [*eeg, ("Status", "Boolean", stated, (-8388608, 8388607), status)])
    recording = sigpca.read(path)
    np.testing.assert_array_equal(recording.data[:, 3], status.ravel())
    assert mne.find_events(recording.to_mne(), verbose="error").tolist() == [[300, 0, 7]]
    with pyedflib.EdfReader(str(path)) as before, through(path) as after:
        assert after.getSignalHeader(3) == before.getSignalHeader(3)
        np.testing.assert_array_equal(after.readSignal(3, digital=True), status.ravel())
    for name in ("x.edf", "x.fif"):
        sigpca.write(recording, tmp_path / name)
        np.testing.assert_array_equal(sigpca.read(tmp_path / name).data[:, 3], status.ravel())


@pytest.mark.parametrize("suffix", ["edf", "bdf"])
@pytest.mark.parametrize("name", ["Trigger", "Status"])
def test_an_analogue_or_negative_trigger_is_not_rounded(signal, tmp_path, suffix, name):
    values = np.c_[[-1.5, 0.25, 3.3, 0] * 25]
    sigpca.write(signal(values, [name], "stim", ""), path := tmp_path / f"x.{suffix}")
    np.testing.assert_allclose(sigpca.read(path).data, values, atol=1e-4)
    with pyedflib.EdfReader(str(path)) as file:
        np.testing.assert_allclose(file.readSignal(0), values[:, 0], atol=1e-4)


def test_a_raw_knows_its_files_units_and_carries_those_channels_exactly(eeg, rng, tmp_path):
    belt = ("belt", "%", (0, 33.3), (-2048, 2047), rng.integers(-2048, 2047, (RECORDS, 100)))
    path = make(tmp_path / "in.edf", [*eeg, belt, *((name, *eeg[0][1:]) for name in ("IBI", "CQ_AF3"))])
    raw = mne.io.read_raw_edf(path, preload=True, verbose="error")
    assert sigpca.read(raw).unused == sigpca.read(path).unused
    assert list(sigpca.read(raw).unused) == ["belt", "IBI", "CQ_AF3"]
    sigpca.write(sigpca.decompose(raw, 1).reconstruct(), tmp_path / "out.edf")
    after = edfio.read_edf(tmp_path / "out.edf").signals[3]
    assert after.physical_dimension == "%" and after.digital.tolist() == belt[4].ravel().tolist()


@pytest.mark.parametrize(
    ("patient", "expected"),
    [
        ("MCH-0234567 F 02-MAY-1951 Haagse_Harry", "MCH-0234567 F 02-MAY-1951 Haagse_Harry"),
        ("7 m 02-May-1951  Harry more", "7 M 02-MAY-1951 Harry more"),
        ("Jürgen Groß, ward 4", "X X X X Jurgen Gross, ward 4"),
        ("7 M 1951-05-02 Harry", "X X X X 7 M 1951-05-02 Harry"),
        ("", "X X X X"),
    ],
)
def test_the_patient_field_gets_the_subfields_of_edf_plus(eeg, tmp_path, patient, expected):
    through(make(tmp_path / "in.edf", eeg, patient)).close()
    assert edfio.read_edf(tmp_path / "out.edf").local_patient_identification == expected


WORDS = st.sampled_from(
    ["X", "M", "Startdate", "02-MAY-1951", "31-FEB-2000", "a=b=c", "é", "w" * 30, "w" * 66, ""]
)
FIELD = st.lists(WORDS, max_size=7).map(lambda words: " ".join(words)[:80])


@given(patient=FIELD, recording=FIELD, day=st.sampled_from(["01.01.85", "02.05.51", "00.00.00", "1.2.03"]))
def test_any_header_text_gives_a_file_that_other_programs_open(tmp_path_factory, patient, recording, day):
    folder = tmp_path_factory.mktemp("edf")
    ramp = [("Cz", "µV", (-1, 1), (-999, 999), np.arange(10 * RECORDS).reshape(RECORDS, -1))]
    first = sigpca.read(make(folder / "in.edf", ramp, patient, recording, date=day, time="25.61.00"))
    # With a prime number of rows, the true length must find room in the recording field.
    first = first.replace(source=sigpca.read(first.data[:97]).source, sfreq=256.0, start=None)
    sigpca.write(first, folder / "out.edf")
    pyedflib.EdfReader(str(folder / "out.edf")).close()
    assert mne.io.read_raw_edf(folder / "out.edf", verbose="error").n_times >= 97
    assert sigpca.read(folder / "out.edf").shape == (97, 1)


@pytest.mark.parametrize(
    ("recording", "day", "expected"),
    [
        ("Startdate 02-MAR-2002 EMG561 BK/JOP Sony. MNC R", "02.03.02", None),
        ("Startdate X PSG-1234/2002 NN Telemetry03", "01.01.85", None),
        ("night 2, lab B", "02.03.02", "Startdate 02-MAR-2002 X X X night 2, lab B"),
    ],
)
def test_the_recording_field_and_the_clock_time_are_kept(eeg, tmp_path, recording, day, expected):
    through(make(tmp_path / "in.edf", eeg, recording=recording, date=day, time="22.30.05")).close()
    after = edfio.read_edf(tmp_path / "out.edf")
    assert (after.local_recording_identification, after.starttime) == (expected or recording, time(22, 30, 5))


def test_a_discontinuous_files_annotations_follow_its_rows(eeg, tmp_path):
    lists = stamps(
        [0.5, 1.5, 2.5, 3.5, 4.5, 100.5, 101.5, 102.5, 103.5, 104.5],
        r3=b"+4\x1598\x14BAD across\x14\0+50\x14ge\xf6ffnet\x14\0",
        r6=b"+102\x151\x14pop@@Cz\x14pop@@Pz\x14\0",
    )
    path = make(tmp_path / "in.edf", eeg, recording="", variant="EDF+D", lists=lists, date="02.03.02")
    recording = sigpca.read(path)
    expected = [(3.5, 3, "BAD across"), (5, 0, "geöffnet"), (5, 0, "EDGE boundary"), (6.5, 1, "pop")]
    assert list(recording.annotations) == expected and recording.bad_spans == ((350, 650),)
    assert recording.start == datetime(2002, 3, 2, 0, 0, 0, 500000, UTC)
    assert recording.to_mne().annotations.ch_names[3] == ("Cz", "Pz")
    through(path).close()
    assert mne.io.read_raw(tmp_path / "out.edf", verbose="error").annotations.ch_names[3] == ("Cz", "Pz")
    assert sorted(sigpca.read(tmp_path / "out.edf").annotations) == sorted(expected)


def test_annotations_outside_the_data_are_kept(eeg, tmp_path):
    lists = stamps(r0=b"-0.065\x14beep\x14\0", r9=b"+9\x155\x14long\x14\0+60\x14lights on\x14\0")
    with through(make(tmp_path / "in.edf", eeg, variant="EDF+C", lists=lists)) as after:
        found = list(zip(*after.readAnnotations(), strict=True))
    assert found == [(-0.065, 0, "beep"), (9, 5, "long"), (60, 0, "lights on")]
    sigpca.write(tmp_path / "in.edf", tmp_path / "x.fif")
    assert [mark.label for mark in sigpca.read(tmp_path / "x.fif").annotations] == [
        "beep",
        "long",
        "lights on",
    ]


def test_lists_without_their_last_byte_are_told_from_labels_that_are_numbers(eeg, tmp_path):
    lists = stamps(r2=b"+2.5\x14+3\x14up\x14\0")
    lists[1], lists[4] = b"+1.000000\x14\x14+1.140000\x14A1+A2 OFF\x14", b"+4\x14\x14+5\x14\0"
    recording = sigpca.read(make(tmp_path / "in.edf", eeg, variant="EDF+D", lists=lists))
    assert recording.annotations == ((1.14, 0, "A1+A2 OFF"), (2.5, 0, "+3"), (2.5, 0, "up"), (4, 0, "+5"))


def test_many_annotations_at_one_moment_do_not_widen_every_record(signal, tmp_path):
    marks = tuple(Annotation(1, 0, f"event {number}") for number in range(1000))
    sigpca.write(signal(np.zeros((10_000, 1)), sfreq=10.0, annotations=marks), path := tmp_path / "x.edf")
    assert path.stat().st_size < 60_000 and sigpca.read(path).annotations == marks


def test_a_filtered_raws_band_is_written_and_read(signal, rng, tmp_path):
    raw = signal(1e-5 * rng.normal(size=(1000, 2))).to_mne().filter(1, 30, verbose="error")
    sigpca.write(raw, path := tmp_path / "x.edf")
    assert edfio.read_edf(path).signals[0].prefiltering == "HP:1Hz LP:30Hz"
    info = sigpca.read(path).to_mne().info
    assert (info["highpass"], info["lowpass"]) == (1, 30)


def test_labels_that_repeat_are_numbered_as_in_mne_and_repeat_again(eeg, tmp_path):
    path = make(tmp_path / "in.edf", [*eeg, eeg[0]])
    assert sigpca.read(path).channels == mne.io.read_raw(path, verbose="error").ch_names
    with through(path) as after:
        assert after.getSignalLabels() == ["Fz", "Cz", "Pz", "Fz"]


@pytest.mark.parametrize("resting", [0, 700])
def test_a_spike_that_would_flatten_its_channel_is_refused(signal, rng, tmp_path, resting):
    data = 1e-5 * rng.normal(size=(1000, 1))
    data[:resting], data[900] = 0, 5
    with pytest.raises(InputError, match=r"E0.*flatten.*\.bdf"):
        sigpca.write(signal(data), tmp_path / "x.edf")
    sigpca.write(signal(data), tmp_path / "x.bdf")
    np.testing.assert_allclose(sigpca.read(tmp_path / "x.bdf").data, data, rtol=0, atol=2e-7)


@pytest.mark.parametrize("level", [0, 1e-5, 0.1, -1 / 3])
def test_a_channel_that_is_constant_to_rounding_is_written_as_constant(signal, rng, tmp_path, level):
    data = 1e-5 * rng.normal(size=(1000, 2))
    data[:, 1] = level + max(abs(level), 1e-5) * 2e-16 * rng.integers(-2, 3, 1000)
    sigpca.write(signal(data), path := tmp_path / "x.edf")
    with pyedflib.EdfReader(str(path)) as file:
        np.testing.assert_allclose(file.readSignal(1), 1e6 * level, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("end", ["nan", "2e900"])
def test_a_range_that_is_no_number_is_refused(eeg, tmp_path, end):
    with pytest.raises(InputError, match="Oz has no usable range"):
        sigpca.read(make(tmp_path / "in.edf", [*eeg, ("Oz", "uV", (0, end), *eeg[0][3:])]))


def test_more_channels_than_other_programs_open_are_refused(signal, rng, tmp_path):
    sigpca.write(signal(rng.normal(size=(10, 639))), tmp_path / "x.edf")
    pyedflib.EdfReader(str(tmp_path / "x.edf")).close()
    with pytest.raises(InputError, match=r"639 channels.*\.fif"):
        sigpca.write(signal(rng.normal(size=(10, 640))), tmp_path / "y.edf")


@pytest.mark.parametrize("container", ["path", "raw"])
@pytest.mark.parametrize("suffix", ["edf", "bdf", "fif", "vhdr", "set", "h5", "npy"])
def test_anonymize_leaves_no_trace_of_the_patient(eeg, tmp_path, suffix, container):
    lists = stamps(r1=b"+1\x151\x14BAD harry moved@@Cz\x14\0")
    about = ("MCH0234 F 02-MAY-1951 Haagse_Harry", "Startdate 02-MAR-2002 PSG1234 Nurse Amp", "EDF+C")
    x = path = make(tmp_path / "in.edf", eeg, *about, lists, date="02.03.02")
    assert sigpca.read(path).to_mne().info["subject_info"]["birthday"] == date(1951, 5, 2)
    if container == "raw":
        x = mne.io.read_raw(path, verbose="error").crop(0.5)
    sigpca.write(x, out := tmp_path / f"out.{suffix}", anonymize=True)
    contents = b"".join(file.read_bytes() for file in tmp_path.glob("out.*")).lower()
    assert not [word for word in (b"mch0234", b"haagse", b"harry", b"psg1234", b"nurse") if word in contents]
    back = sigpca.read(out)
    assert back.start is None and back.to_mne().info["subject_info"] in (None, {}, UNKNOWN)
    assert back.annotations == ((0.5 if container == "raw" else 1, 1, "BAD X moved"),)
    assert sigpca.read(x).annotations[0].label == "BAD harry moved" and sigpca.read(x).start.year == 2002


def test_edf_is_read_and_written_without_importing_mne(eeg, tmp_path):
    code = "import sigpca, sys; sigpca.write(sys.argv[1], sys.argv[2]); print('mne' in sys.modules)"
    paths = [make(tmp_path / "in.edf", eeg), tmp_path / "out.edf"]
    assert subprocess.check_output([sys.executable, "-c", code, *paths], text=True).strip() == "False"


REAL = ["S001R01.edf", "Subject00_1.edf", "nap.edf", "two_bad_channels.edf", "MB0400FU.EDF"]
REAL += ["test_edf_overlapping_annotations.edf", "multiple_annotation_chans.bdf"]


@pytest.mark.parametrize("name", REAL)
def test_real_files_are_read_as_mne_reads_them_and_copied_bit_for_bit(real_data, tmp_path, name):
    path = real_data / "eeg" / name
    recording, raw = sigpca.read(path), mne.io.read_raw(path, verbose="error")
    # MNE does not scale a BDF's analogue trigger.
    same = [column for column, channel in enumerate(raw.ch_names) if channel != "Trigger"]
    np.testing.assert_array_equal(recording.data[:, same].T, raw.get_data(same))
    ours = recording.to_mne()
    for key in ("ch_names", "sfreq", "meas_date", "highpass", "lowpass", "subject_info"):
        assert ours.info[key] == raw.info[key]
    if name == "MB0400FU.EDF":
        assert recording.annotations == ((0, 0, "Segment: REC START ALLE EEG"), (1.14, 0, "A1+A2 OFF"))
    else:
        inside = [mark for mark in recording.annotations if mark.onset <= raw.duration]
        assert [mark.label for mark in inside] == list(raw.annotations.description)
        np.testing.assert_allclose([mark.onset for mark in inside], raw.annotations.onset, atol=1e-6)
    sigpca.write(recording, out := tmp_path / name)
    before = (edfio.read_bdf if name.endswith("bdf") else edfio.read_edf)(path)
    with pyedflib.EdfReader(str(out)) as after:
        for index, signal in enumerate(before.signals):
            np.testing.assert_array_equal(after.readSignal(index, digital=True), signal.digital)
            assert after.getPhysicalMaximum(index) == pytest.approx(signal.physical_max, rel=1e-12)
        assert after.annotations_in_file == len(recording.annotations)
