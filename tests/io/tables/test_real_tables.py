from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sigpca


def test_air_quality(real_data, tmp_path):
    path = real_data / "sensors/AirQualityUCI.csv"
    with pytest.raises(sigpca.InputError, match="--missing -200"):
        sigpca.read(path)
    recording = sigpca.read(path, missing=-200)
    frame = pd.read_csv(path, sep=";", decimal=",").dropna(how="all").iloc[:, :15]
    assert_array_equal(recording.data, frame.iloc[:, 2:].replace(-200, np.nan))
    assert recording.channels == frame.columns[2:].tolist()
    assert (recording.start, recording.sfreq, recording.breaks) == (datetime(2004, 3, 10, 18), 1 / 3600, ())
    sigpca.write(recording, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", sep=";", decimal=",").iloc[:, :15].eq(frame).all(axis=None)


def test_tennessee_eastman_matches_by_position(real_data):
    baseline = sigpca.read(real_data / "sensors/d00.dat", time_axis=1)
    assert_array_equal(baseline.data, np.loadtxt(real_data / "sensors/d00.dat").T)
    assert sigpca.decompose(baseline, 3).project(real_data / "sensors/d00_te.dat").shape == (960, 3)


def test_foetal_ecg(real_data):
    recording = sigpca.read(real_data / "sensors/foetal_ecg.dat")
    assert (recording.shape, recording.sfreq, recording.breaks) == ((2497, 8), 250, ())


def test_campbell_logger(real_data):
    recording = sigpca.read(real_data / "sensors/test_raw1.txt")
    assert (recording.shape, recording.sfreq, recording.units[:2]) == ((4464, 35), 1 / 600, ["hPa", "C"])
    assert list(recording.left_out.values()) == ["time", "row counter", "time", *["text"] * 4, "label"]


def test_inertial_sensor(real_data):
    recording = sigpca.read(real_data / "sensors/sensor_data.csv")
    assert (len(recording.picks), recording.units[::3]) == (9, ["deg/s", "g", "µT"])
    assert recording.sfreq == pytest.approx(100, rel=1e-3)


def test_openbci(real_data):
    recording = sigpca.read(real_data / "eeg/OpenBCI_GUI-v6-blinks-jawClench-alpha.txt")
    assert (recording.picks.tolist(), recording.sfreq, recording.breaks) == (list(range(8)), 250, ())
    assert (recording.kinds[0], recording.units[0], recording.left_out["Sample Index"]) == (
        "eeg",
        "µV",
        "row counter",
    )


@pytest.mark.parametrize("name", ["S001R01.edf", "test_raw.fif"])
def test_eeg_and_meg_go_through_csv(real_data, tmp_path, name):
    raw = sigpca.read(real_data / "eeg" / name).to_mne().crop(0, 1)
    recording = sigpca.read(raw)
    sigpca.write(raw, tmp_path / "out.csv")
    back = sigpca.read(tmp_path / "out.csv")
    assert_array_equal(back.data, recording.data)
    assert back.sfreq == pytest.approx(recording.sfreq, rel=1e-13)
    for field in ("channels", "kinds", "units", "start", "annotations"):
        assert getattr(back, field) == getattr(recording, field)
