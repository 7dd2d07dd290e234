import mne
import numpy as np
import pytest

import sigpca
from sigpca import InputError


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


@pytest.fixture
def epochs(rng):
    info = mne.create_info(["a", "b", "c"], 100, "eeg")
    events = np.c_[[10, 90, 170, 250], [0] * 4, [1, 2, 1, 2]]
    epochs = mne.EpochsArray(rng.normal(size=(4, 3, 20)), info, events, -0.05, {"left": 1, "right": 2})
    return epochs.set_eeg_reference(projection=True)


def test_epochs_stay_epochs_under_any_name_with_projectors_unapplied(epochs, tmp_path):
    sigpca.write(epochs, tmp_path / "x.fif")
    back = sigpca.read(tmp_path / "x.fif").to_mne()
    np.testing.assert_array_equal(back.get_data(), epochs.get_data())
    np.testing.assert_array_equal(back.events, epochs.events)


def test_an_evoked_file_with_several_conditions_asks_for_one(epochs, tmp_path):
    mne.write_evokeds(path := tmp_path / "x-ave.fif", evokeds := epochs.average(by_event_type=True))
    with pytest.raises(InputError, match=r"variable=.*left, right"):
        sigpca.read(path)
    sigpca.write(sigpca.read(path, variable="right"), tmp_path / "y.fif")
    np.testing.assert_allclose(sigpca.read(tmp_path / "y.fif").data.T, evokeds[1].data, rtol=1e-6)


def test_a_fif_without_a_signal_is_named(epochs, tmp_path):
    mne.io.write_info(tmp_path / "x.fif", epochs.info)
    with pytest.raises(InputError, match="without a signal"):
        sigpca.read(tmp_path / "x.fif")


def test_a_calibration_that_float32_cannot_hold_costs_no_precision(session, tmp_path):
    raw = session.to_mne()
    raw.info["chs"][0]["cal"] = 1e-7
    sigpca.write(raw, tmp_path / "x.fif")
    np.testing.assert_array_equal(mne.io.read_raw_fif(tmp_path / "x.fif").get_data(), raw.get_data())
    assert raw.info["chs"][0]["cal"] == 1e-7


def test_a_split_file_is_read_whole_and_a_cut_part_refused(signal, rng, tmp_path):
    raw = signal(rng.normal(size=(40_000, 8))).to_mne()
    first, *_, last = raw.save(tmp_path / "x_raw.fif", split_size="2MB", fmt="double", buffer_size_sec=50)
    np.testing.assert_array_equal(sigpca.read(first).data.T, raw.get_data())
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(first)


def test_real_meg_keeps_its_sensors_projectors_and_first_sample(real_data, tmp_path):
    raw = mne.io.read_raw_fif(real_data / "eeg" / "test_raw.fif").crop(1, 2)
    sigpca.write(raw, tmp_path / "x.fif")
    back = mne.io.read_raw_fif(tmp_path / "x.fif")
    np.testing.assert_allclose(back.get_data(), raw.get_data(), rtol=1e-15)
    np.testing.assert_array_equal(*([ch["loc"] for ch in x.info["chs"]] for x in (back, raw)))
    assert (back.first_samp, len(back.info["projs"])) == (raw.first_samp, len(raw.info["projs"]))


def test_every_part_of_split_epochs_is_known(rng, tmp_path):
    epochs = mne.EpochsArray(rng.normal(size=(40, 8, 1000)), mne.create_info(8, 100, "eeg"))
    parts = epochs.save(tmp_path / "x-epo.fif", split_size="2MB", fmt="double")
    assert len(parts) > 1 and sigpca.read(parts[0]).files == tuple(parts)


def test_a_lazy_result_is_not_saved_over_any_file_that_it_reads(signal, rng, tmp_path, on_disk):
    raw = signal(rng.normal(size=(30_000, 8))).to_mne()
    parts = raw.save(tmp_path / "x_raw.fif", split_size="2MB", fmt="double", buffer_size_sec=50)
    (link := tmp_path / "link_raw.fif").symlink_to(parts[0])
    before = [part.read_bytes() for part in parts]
    stored = mne.io.read_raw_fif(parts[0])
    assert len(parts) > 1 and sigpca.read(stored).files == tuple(parts)
    result = sigpca.decompose(stored, 3).remove([0])
    again = sigpca.decompose(result.copy().crop(1, 5), 2).reconstruct()
    for lazy in (result, again, sigpca.read(parts[0]).to_mne()):
        for path in (*parts, link):
            with pytest.raises(InputError, match="still read from"):
                lazy.save(path, overwrite=True)
    with pytest.raises(InputError):
        sigpca.write(result, parts[1], overwrite=True)
    # Its second part would get the name of the file that is read.
    with pytest.raises(InputError, match="still read from"):
        sigpca.read(parts[1]).to_mne().save(parts[0], overwrite=True)
    assert [part.read_bytes() for part in parts] == before
    again.save(tmp_path / "other_raw.fif")
    again.load_data().save(parts[0], overwrite=True)
    assert sigpca.read(parts[0]).shape == (401, 8)
