"""BrainVision and EEGLAB output, as MNE and sigpca read it."""

import sys

import mne
import numpy as np
import pytest

import sigpca
from sigpca import InputError
from sigpca.recording import Annotation

FIELDS = ["channels", "kinds", "units", "sfreq", "start", "bads", "bad_spans", "breaks", "annotations"]


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


@pytest.mark.parametrize("suffix", ["vhdr", "set"])
@pytest.mark.parametrize("large", [False, True])
def test_a_round_trip_keeps_everything(session, suffix, large, tmp_path, request, capfd):
    if large:
        request.getfixturevalue("on_disk")
    marks = (Annotation(6, 0, "Stimulus/S  7"), Annotation(7, 0.25, "one, two [Comment] 100%"))
    session = session.replace(annotations=(*session.annotations, *marks))
    sigpca.write(session, path := tmp_path / f"x.{suffix}")
    back = sigpca.read(path)
    assert [getattr(back, name) for name in FIELDS] == [getattr(session, name) for name in FIELDS]
    np.testing.assert_allclose(back.data, session.data, rtol=1e-7)
    np.testing.assert_array_equal(back.data[:, 4], session.data[:, 4])
    assert set(back.files) == set(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    raw = mne.io.read_raw(path)
    np.testing.assert_allclose(raw.get_data().T, session.data, rtol=1e-7)
    assert raw.get_data(reject_by_annotation="omit").shape[1] == session.n_good


@pytest.mark.parametrize("suffix", ["vhdr", "set"])
def test_sensors_with_gaps_and_any_unit_keep_their_meaning(signal, rng, suffix, tmp_path):
    data = rng.normal(size=(50, 4))
    data[7, 0] = np.nan
    original = signal(data, ["a,b", "温度", "skin", "50%"], "sensor").replace(
        given_units=("", "°C", "µS", "%")
    )
    sigpca.write(original, path := tmp_path / f"x.{suffix}")
    back = sigpca.read(path)
    assert (back.channels, back.kinds, back.units) == (original.channels, original.kinds, original.units)
    np.testing.assert_allclose(back.data, data, rtol=1e-7)


def test_what_single_precision_would_flatten_is_refused(signal, tmp_path):
    with pytest.raises(InputError, match=r"single precision.*E0.*\.fif"):
        sigpca.write(signal(np.c_[[101325.001, 101324.999]], kind="sensor", unit="Pa"), tmp_path / "x.vhdr")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("companion", ["x.eeg", "x.vmrk"])
def test_a_companion_is_replaced_only_with_overwrite(session, tmp_path, companion):
    (old := tmp_path / companion).write_text("old")
    with pytest.raises(InputError, match=f"{companion} already exists"):
        sigpca.write(session, tmp_path / "x.vhdr")
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"
    sigpca.write(session, tmp_path / "x.vhdr", overwrite=True)
    assert sigpca.read(tmp_path / "x.vhdr").shape == session.shape


@pytest.mark.parametrize(("suffix", "library"), [("vhdr", "pybv"), ("set", "eeglabio")])
def test_a_missing_library_is_named_with_its_extra(session, suffix, library, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=rf"{library}.*pip install.*\[export\]"):
        sigpca.write(session, tmp_path / f"x.{suffix}")


def test_eeglab_keeps_epochs_and_positions(rng, tmp_path):
    info = mne.create_info(["Fp1", "Cz", "O2", "spare"], 100, "eeg").set_montage(
        "biosemi64", on_missing="ignore"
    )
    events = np.c_[[10, 90, 170], [0] * 3, [1, 2, 1]]
    epochs = mne.EpochsArray(1e-5 * rng.normal(size=(3, 4, 20)), info, events, -0.05, {"left": 1, "right": 2})
    sigpca.write(epochs, tmp_path / "x.set")
    back = sigpca.read(tmp_path / "x.set").to_mne()
    np.testing.assert_allclose(back.get_data(), epochs.get_data(), rtol=1e-12)
    assert (back.tmin, len(back["left"])) == (-0.05, 2)
    np.testing.assert_allclose(*([ch["loc"][:3] for ch in x.info["chs"]] for x in (back, epochs)), atol=1e-9)
    sigpca.write(epochs.average(), tmp_path / "y.set")
    assert sigpca.read(tmp_path / "y.set").shape == (20, 4)


@pytest.mark.parametrize("suffix", ["fif", "vhdr", "set"])
def test_eeg_without_a_unit_is_asked_for_one_unless_it_can_only_be_volts(signal, rng, suffix, tmp_path):
    microvolts = 4000 + 20 * rng.normal(size=(500, 2))
    with pytest.raises(InputError, match="units="):
        sigpca.write(signal(microvolts, unit=""), path := tmp_path / f"x.{suffix}")
    for known in (sigpca.read(signal(microvolts, unit=""), units="uV"), signal(1e-6 * microvolts, unit="")):
        sigpca.write(known, path, overwrite=True)
        np.testing.assert_allclose(mne.io.read_raw(path).get_data().T, 1e-6 * microvolts, rtol=1e-7)
