import mne
import numpy as np
import pytest

import sigpca
from sigpca.io.mne_objects import from_mne
from sigpca.io.positions import electrode_info, head_centre


@pytest.fixture
def places(signal):
    def find(names, columns=None):
        recording = signal(np.zeros((2, len(names))), names)
        info = electrode_info(recording, range(len(names)) if columns is None else columns)
        return info and {ch["ch_name"]: ch["loc"][:3] for ch in info["chs"]}

    return find


def standard(montage):
    names = mne.channels.make_standard_montage(montage).ch_names
    info = mne.create_info(names, 100, "eeg").set_montage(montage)
    return {ch["ch_name"]: ch["loc"][:3] for ch in info["chs"]}


def test_real_world_labels_get_the_positions_of_the_plain_ones_and_keep_their_names(places):
    labels = ["Fc5.", "EEG Fp1-Ref", "EEG O2-LE", "CZ", "C4-M1", "C3:A2"]
    found, plain = places(labels), places(["FC5", "Fp1", "O2", "Cz", "C4", "C3"])
    assert list(found) == labels
    np.testing.assert_array_equal(list(found.values()), list(plain.values()))
    assert plain["C3"][0] < 0 < plain["C4"][0] and plain["O2"][1] < 0 < plain["Fp1"][1]


def test_a_few_unknown_labels_get_nan(places):
    found = places(["Fp1", "Fp2", "Cz", "spare"])
    assert np.isnan(found["spare"]).all() and np.isfinite(found["Cz"]).all()


def test_biosemi_labels_are_not_taken_for_ten_five_ones(places):
    names = [f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)]
    found, truth = places(names, range(64, 70)), standard("biosemi128")
    assert list(found) == ["C1", "C2", "C3", "C4", "C5", "C6"]
    np.testing.assert_allclose(list(found.values()), [truth[name] for name in found], atol=1e-9)


@pytest.mark.parametrize(
    "names",
    [
        [f"{bank}{number}" for bank in "AB" for number in range(1, 33)],
        [f"C{number}" for number in range(1, 9)],
        [f"E{number}" for number in range(1, 33)],
        ["Fp1-F7", "F7-T3", "T3-T5"],
        ["1", "2", "3"],
    ],
)
def test_labels_that_do_not_settle_a_position_give_none(places, names):
    assert places(names) is None


def test_the_recordings_own_positions_come_first():
    own = {"Cz": [0.01, 0.02, 0.09], "Fz": [0, 0.06, 0.07], "odd": [0.05, 0, 0.07]}
    raw = mne.io.RawArray(np.ones((3, 9)), mne.create_info(list(own), 100, "eeg"), verbose="error")
    raw.set_montage(mne.channels.make_dig_montage(own, coord_frame="head"))
    info = electrode_info(from_mne(raw), [2, 0])
    np.testing.assert_allclose([ch["loc"][:3] for ch in info["chs"]], [own["odd"], own["Cz"]])


@pytest.mark.parametrize("name", ["S001R01.edf", "MB0400FU.EDF", "asalab_export_bv.vhdr", "test_raw.fif"])
def test_every_eeg_channel_of_real_files_is_placed(real_data, name):
    recording = sigpca.read(real_data / "eeg" / name)
    info = electrode_info(recording, np.flatnonzero(np.array(recording.kinds) == "eeg"))
    assert np.isfinite([ch["loc"][:3] for ch in info["chs"]]).all()


@pytest.mark.parametrize(
    "names",
    [
        ["Fpz", "Fz", "Cz", "Pz", "Oz"],
        ["T7", "C3", "Cz", "C4", "T8"],
        ["Fp1", "Fp2", "F7", "F8", "T7", "T8", "P7", "P8", "O1", "O2"],
        ["TP9", "AF7", "AF8", "TP10"],
        ["C3", "Cz", "C4"],
    ],
)
def test_a_montage_in_one_plane_has_its_centre_inside_the_head(places, names):
    electrodes = np.array(list(places(names).values()))
    radii = np.linalg.norm(electrodes - head_centre(electrodes), axis=1)
    assert 0.06 < radii.min() <= radii.max() < 0.13


def test_a_whole_cap_has_the_centre_of_its_sphere(rng):
    directions = rng.normal(size=(30, 3))
    directions[:, 2] = np.abs(directions[:, 2])
    electrodes = 0.09 * directions / np.linalg.norm(directions, axis=1, keepdims=True) + [0.005, 0.01, 0.02]
    np.testing.assert_allclose(head_centre(electrodes), [0.005, 0.01, 0.02], atol=1e-12)
