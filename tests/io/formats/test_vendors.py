"""Each file here is put together byte by byte, from the layout that MNE's reader for it documents."""

import struct
from contextlib import contextmanager
from functools import partial

import mne
import numpy as np
import pytest
import scipy.io

import sigpca
from sigpca import InputError

OLD_MNE = not mne.utils.check_version("mne", "1.13")
NAMES = ["Fz", "Cz", "VEOG"]
#: Microvolts, time × channel, at 100 Hz. Each file has one event, at two seconds.
SAMPLES = np.random.default_rng(0).integers(-3000, 3000, (500, 3))


@contextmanager
def or_refused_by_old_mne(message="pip install -U mne"):
    try:
        yield
    except InputError as error:
        assert OLD_MNE and message in str(error)


def cnt(folder, width="<i2", stated=500):
    header = bytearray(900 + 75 * 3)
    samples = SAMPLES.astype(width)
    struct.pack_into("<H4xH", header, 370, 3, 100)
    struct.pack_into("<i", header, 864, stated)
    struct.pack_into("<i", header, 886, len(header) + samples.nbytes)
    for index, name in enumerate(NAMES):
        struct.pack_into(
            "<10s9x2f32xf8xf", header, 900 + 75 * index, name.encode(), index, index**2, 204.8, 1
        )
    event = struct.pack("<BllHBBl", 1, 8, 0, 7, 0, 0, len(header) + samples[:201].nbytes)
    (path := folder / "x.cnt").write_bytes(header + samples.tobytes() + event)
    return path, path


def egi(folder):
    header = struct.pack(">i6hi5hih4s", 4, 2020, 1, 2, 3, 4, 5, 0, 100, 3, 1, 0, 0, 500, 1, b"tone")
    (path := folder / "x.raw").write_bytes(
        header + np.c_[SAMPLES, np.arange(500) == 200].astype(">f4").tobytes()
    )
    return path, path


def gdf(folder, last_rate=100):
    header = struct.pack("<8s160s16sq44xq3I", b"GDF 1.25", b"X X", b"2020010203040500", 1024, 5, 1, 1, 3)
    header += b"".join(name.encode().ljust(16) for name in NAMES) + bytes(240) + b"uV      " * 3
    header += struct.pack(
        "<6d6q240x6i96x", *np.repeat([-32768, 32767] * 2, 3).tolist(), 100, 100, last_rate, 3, 3, 3
    )
    records = SAMPLES.reshape(5, 100, 3).swapaxes(1, 2).reshape(5, 300)[:, : 200 + last_rate]
    records = records.astype("<i2").tobytes()
    (path := folder / "x.gdf").write_bytes(header + records + struct.pack("<4BIIH", 1, 100, 0, 0, 1, 201, 7))
    return path, path


def brainvision(folder):
    (folder / "x.vhdr").write_text(
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nDataFile=x.eeg\n"
        "MarkerFile=x.vmrk\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=3\n"
        "SamplingInterval=10000\n[Binary Infos]\nBinaryFormat=INT_16\n[Channel Infos]\n"
        + "".join(f"Ch{number}={name},,1,uV\n" for number, name in enumerate(NAMES, 1))
    )
    (folder / "x.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Common Infos]\nDataFile=x.eeg\n"
        "[Marker Infos]\nMk1=Stimulus,S  7,201,1,0\n"
    )
    SAMPLES.astype("<i2").tofile(folder / "x.eeg")
    return folder / "x.vhdr", folder / "x.eeg"


def eeglab(folder, trials=1):
    fields = {
        "data": "x.fdt",
        "nbchan": 3,
        "trials": trials,
        "pnts": 500 // trials,
        "srate": 100.0,
        "xmin": 0.0,
    }
    fields["chanlocs"] = np.rec.fromarrays([NAMES], names=["labels"])
    latencies = [201.0] if trials == 1 else 1.0 + 100 * np.arange(trials)
    fields["event"] = np.rec.fromarrays([["tone"] * trials, latencies], names=["type", "latency"])
    if trials > 1:
        columns = [1 + np.arange(trials), ["tone"] * trials, np.zeros(trials)]
        fields |= {
            "epoch": np.rec.fromarrays(columns, names=["event", "eventtype", "eventlatency"]),
            "xmax": 0.99,
        }
    scipy.io.savemat(folder / "x.set", {"EEG": fields})
    SAMPLES.astype("<f4").tofile(folder / "x.fdt")
    return folder / "x.set", folder / "x.fdt"


MAKERS = [cnt, egi, gdf, brainvision, eeglab]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("large", [False, True])
def test_samples_rate_and_events_are_read(make, large, tmp_path, request, capfd):
    if large:
        request.getfixturevalue("on_disk")
    recording = sigpca.read(make(tmp_path)[0])
    np.testing.assert_allclose(recording.data[:, :3], 1e-6 * SAMPLES, rtol=1e-6)
    assert recording.sfreq == 100 and [mark.onset for mark in recording.annotations] == [2]
    assert list(recording.unused) == (["tone"] if make is egi else ["VEOG"])
    assert recording.source.in_memory != large and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("make", [cnt, egi, gdf, eeglab])
def test_an_upper_case_extension_is_read(make, tmp_path):
    path = make(tmp_path)[0]
    with or_refused_by_old_mne():
        assert sigpca.read(path.rename(path.with_suffix(path.suffix.upper()))).shape[0] == 500


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("large", [False, True])
def test_samples_cut_short_are_refused(make, large, tmp_path, request):
    if large:
        request.getfixturevalue("on_disk")
    path, samples = make(tmp_path)
    samples.write_bytes(samples.read_bytes()[:-1001])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


def test_brainvision_cut_between_samples_is_given_away_by_its_markers(tmp_path):
    path, samples = brainvision(tmp_path)
    samples.write_bytes(samples.read_bytes()[:300])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


@pytest.mark.parametrize("make", [brainvision, eeglab])
def test_either_of_two_files_opens_the_pair_and_a_missing_one_is_named(make, tmp_path):
    assert sigpca.read(make(tmp_path)[1]).channels == NAMES
    for order in (1, -1):
        kept, lost = make(tmp_path)[::order]
        lost.unlink()
        with pytest.raises(InputError, match=lost.name):
            sigpca.read(kept)


def test_brainvision_without_its_markers_says_so(tmp_path):
    path, _ = brainvision(tmp_path)
    path.with_suffix(".vmrk").unlink()
    with or_refused_by_old_mne("companion file x.vmrk"):
        assert "x.vmrk is missing" in sigpca.read(path).notes[0]


@pytest.mark.parametrize("width", ["<i2", "<i4"])
@pytest.mark.parametrize("stated", [500, 0, 123])
def test_cnt_is_read_at_either_width_whatever_length_its_header_states(width, stated, tmp_path):
    with or_refused_by_old_mne():
        recording = sigpca.read(cnt(tmp_path, width, stated)[0])
        np.testing.assert_allclose(recording.data, 1e-6 * SAMPLES, rtol=1e-6)


def test_epoched_eeglab_is_read_as_epochs(tmp_path):
    path, samples = eeglab(tmp_path, trials=5)
    recording = sigpca.read(path)
    np.testing.assert_allclose(recording.data, 1e-6 * SAMPLES, rtol=1e-6)
    assert len(recording.to_mne()) == 5
    samples.write_bytes(samples.read_bytes()[:-1200])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


def test_a_large_gdf_with_mixed_rates_has_the_samples_of_a_small_one(tmp_path, on_disk, monkeypatch):
    path = gdf(tmp_path, last_rate=25)[0]
    whole = mne.io.read_raw_gdf(path, preload=True, verbose="error").get_data()
    np.testing.assert_array_equal(sigpca.read(path).data.T, whole)
    monkeypatch.setattr("sigpca.io.formats.disk.WHOLE_BYTES", 100)
    with pytest.raises(InputError, match="different rates"):
        sigpca.read(path)


@pytest.mark.parametrize(("make", "count"), [(brainvision, 3), (eeglab, 2), (partial(eeglab, trials=5), 2)])
def test_every_part_is_known_also_under_a_renamed_header(make, count, tmp_path):
    header, _ = make(tmp_path)
    renamed = header.rename(header.with_stem("renamed"))
    files = sigpca.read(renamed).files
    assert files[0] == renamed and len(files) == count and set(files) == set(tmp_path.iterdir())


@pytest.mark.parametrize("make", [brainvision, eeglab])
def test_a_raw_that_is_not_loaded_knows_every_part(make, tmp_path):
    raw = mne.io.read_raw(make(tmp_path)[0], verbose="error")
    assert set(sigpca.read(raw).files) == set(tmp_path.iterdir())
