import logging
import multiprocessing
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import mne
import numpy as np
import pandas as pd
import pytest

import sigpca
from sigpca.io.containers import as_recording, restore
from sigpca.io.mne_objects import from_mne
from sigpca.recording import Annotation

DATE = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


@pytest.fixture(params=[DATE, None], ids=["dated", "undated"])
def raw(request, rng):
    """Cropped, with a montage, a projector that is not applied, a bad channel and annotations."""
    info = mne.create_info(["Fp1", "EOG1", "Cz", "Pz", "O1", "STI"], 100, ["eeg"] * 5 + ["stim"])
    data = 1e-5 * rng.normal(size=(6, 1200)) + 1e-4
    data[5] = 0
    raw = mne.io.RawArray(data, info).set_meas_date(request.param)
    raw.set_montage("biosemi64", on_missing="ignore").set_eeg_reference(projection=True)
    raw.info["bads"] = ["O1"]
    labels = ["Bad move", "tone", "BAD_pop", "BAD_loose", "EDGE boundary"]
    raw.set_annotations(
        mne.Annotations([3, 5, 6, 8, 10], [1, 0, 0.5, 1, 0], labels, ch_names=[(), (), ["Cz"], ["EOG1"], ()])
    )
    return raw.crop(2)


@pytest.fixture
def epochs(raw):
    events = np.array([[300, 0, 1], [500, 0, 2], [900, 0, 1]])
    metadata = pd.DataFrame({"rt": [0.3, 0.4, 0.5]})
    options = {"proj": False, "reject_by_annotation": False, "metadata": metadata}
    return mne.Epochs(raw, events, {"a": 1, "b": 2}, -0.2, 0.5, **options)


def plus_one(recording):
    return recording.transform(lambda block, window, out: np.add(block, 1, out=out), recording.picks)


def test_a_raw_is_described_and_not_copied(raw):
    recording = from_mne(raw)
    assert np.shares_memory(recording.data, raw._data)
    assert recording.units == ["V"] * 5 + [""]
    assert recording.unused == {"EOG1": "eog channel", "O1": "marked bad", "STI": "stim channel"}
    assert recording.start == (raw.info["meas_date"] and DATE + timedelta(seconds=2))
    assert recording.annotations[1] == (3, 0, "tone")
    # The span that is bad only for the EOG channel spoils no fit.
    assert recording.bad_spans == ((100, 200), (400, 450))
    assert recording.breaks == (800,)


def test_a_raw_comes_back_with_all_but_its_samples_as_they_were(raw):
    before = raw.get_data()
    result = restore(plus_one(as_recording(raw)))
    expected = before.copy()
    expected[np.ix_([0, 2, 3], np.r_[:100, 200:400, 450:1000])] += 1
    np.testing.assert_array_equal(result.get_data(), expected)
    assert result.first_samp == 200 and result.get_channel_types() == raw.get_channel_types()
    assert mne.utils.object_diff(result.info, raw.info) == ""
    assert result.annotations == raw.annotations
    result.apply_proj().rename_channels({"Cz": "x"}).annotations.delete(0)
    np.testing.assert_array_equal(raw.get_data(), before)
    assert "Cz" in raw.ch_names and len(raw.annotations) == 5 and not raw.info["projs"][0]["active"]


def test_new_annotations_and_bads_reach_the_result(raw):
    recording = as_recording(raw)
    marks = (*recording.annotations, Annotation(0.25, 0.1, "blink"))
    result = restore(recording.replace(annotations=marks, bads=()))
    assert result.info["bads"] == [] and raw.info["bads"] == ["O1"]
    assert from_mne(result).annotations[0] == pytest.approx((0.25, 0.1, "blink"))
    assert not np.shares_memory(result._data, raw._data)


def test_changing_the_raw_afterwards_does_not_spoil_the_result(raw):
    recording, before = as_recording(raw), raw.copy()
    raw.crop(1, 5).pick(["Cz", "Pz"]).rename_channels({"Cz": "x"}).resample(50)
    result = restore(recording)
    np.testing.assert_array_equal(result.get_data(), before.get_data())
    assert (result.ch_names, result.first_samp) == (before.ch_names, 200)
    assert result.annotations == before.annotations


def test_a_large_raw_on_disk_stays_there_and_acts_like_any_other(raw, tmp_path, on_disk):
    raw.info["chs"][2]["cal"] = 0.25
    raw.save(tmp_path / "a_raw.fif", fmt="double")
    stored = mne.io.read_raw_fif(tmp_path / "a_raw.fif")
    result = restore(plus_one(as_recording(stored)))
    expected = restore(plus_one(as_recording(stored.copy().load_data())))
    assert not result.preload and not stored.preload and expected.preload
    assert result.annotations == stored.annotations
    np.testing.assert_array_equal(result.get_data(), expected.get_data())
    lazy, loaded = (x.copy().crop(1, 7).apply_proj().get_data([2, 0]) for x in (result, expected))
    np.testing.assert_allclose(lazy, loaded, atol=1e-12)


def test_a_small_raw_on_disk_comes_back_preloaded(raw, tmp_path):
    raw.save(tmp_path / "a_raw.fif")
    stored = mne.io.read_raw_fif(tmp_path / "a_raw.fif")
    assert restore(plus_one(as_recording(stored))).preload and not stored.preload


@pytest.mark.parametrize("state", ["lazy", "loaded", "on disk"])
def test_epochs_are_stacked_and_come_back_as_epochs(epochs, state, tmp_path, on_disk):
    if state == "on disk":
        epochs.metadata = None
        epochs.save(tmp_path / "a-epo.fif")
        epochs = mne.read_epochs(tmp_path / "a-epo.fif", proj=False, preload=False)
    recording = as_recording(epochs.load_data() if state == "loaded" else epochs)
    assert epochs.preload == (state == "loaded")
    trials = epochs.get_data()
    np.testing.assert_array_equal(recording.source.read(50, 150), np.hstack(trials).T[50:150])
    assert recording.breaks == (71, 142) and recording.times[71] == -0.2
    result = restore(plus_one(recording))
    # The offset survives, so the baseline was not applied again.
    trials[:, [0, 2, 3]] += 1
    np.testing.assert_array_equal(result.get_data(), trials)
    assert result.baseline == epochs.baseline and not result.proj
    assert state == "on disk" or result["b"].metadata["rt"].tolist() == [0.4]


def test_an_evoked_comes_back_as_an_evoked(epochs):
    evoked = epochs.average()
    result = restore(plus_one(as_recording(evoked)))
    np.testing.assert_array_equal(result.data, evoked.data + np.c_[[1, 0, 1, 1, 0]])
    assert (result.nave, result.comment, result.times[0]) == (3, evoked.comment, -0.2)


def test_a_label_can_be_overruled(raw):
    recording = sigpca.read(raw, kinds={"EOG1": "eeg", "Pz": "misc"})
    assert set(recording.unused) == {"Pz", "O1", "STI"}
    assert restore(plus_one(recording)).to_mne().get_channel_types(["EOG1"]) == ["eeg"]


def test_chosen_channels_come_back_in_their_order(raw, epochs):
    for x in (raw, epochs, epochs.average()):
        result = sigpca.read(x, channels=["Pz", "Fp1"]).to_mne()
        assert result.ch_names == ["Pz", "Fp1"]
        np.testing.assert_array_equal(result.get_data(), x.get_data(["Pz", "Fp1"]))


def test_any_recording_with_a_rate_becomes_a_raw_in_volts(signal, session):
    raw = signal([[1.0, 2.0], [3.0, 4.0]], unit="µV").to_mne()
    np.testing.assert_allclose(raw.get_data(), [[1e-6, 3e-6], [2e-6, 4e-6]])
    assert session.to_mne().get_channel_types() == session.kinds
    with pytest.raises(sigpca.InputError, match="sfreq="):
        signal(np.ones((3, 2)), sfreq=None).to_mne()


def test_complex_data_is_refused(raw):
    with pytest.raises(sigpca.InputError, match="complex"):
        from_mne(raw.apply_hilbert())


def test_meg_comes_back_with_its_unused_channels_bit_for_bit(real_data):
    raw = mne.io.read_raw_fif(real_data / "eeg" / "test_raw.fif").crop(1, 3)
    result = sigpca.decompose(raw, 5).reconstruct()
    assert set(from_mne(raw).units) == {"T", "T/m", "V", ""}
    np.testing.assert_array_equal(result.get_data(["stim", "eog"]), raw.get_data(["stim", "eog"]))
    assert result.first_samp == raw.first_samp and mne.utils.object_diff(result.info, raw.info) == ""


@pytest.mark.parametrize("suffix", ["", "fif", "edf", "bdf", "vhdr", "set", "h5"])
@pytest.mark.parametrize("large", [False, True])
def test_added_annotations_stand_beside_a_cropped_raws_own(raw, suffix, large, tmp_path, request):
    if large:
        request.getfixturevalue("on_disk")
        raw = mne.io.read_raw_fif(raw.save(tmp_path / "a_raw.fif")[0])
    recording = as_recording(raw)
    # The second is the twin of one that is about a single channel.
    added = (Annotation(0.25, 0.5, "BAD_muscle"), Annotation(4.0, 0.5, "BAD_pop"))
    marked = recording.replace(annotations=(*recording.annotations, *added))
    for number, result in enumerate((restore(marked), marked.replace(wrapped=False))):
        path = tmp_path / f"{number}.{suffix}"
        if suffix:
            sigpca.write(result, path)
        back = sigpca.read(path if suffix else result)
        assert sorted(back.annotations) == sorted(marked.annotations)
        if suffix in ("", "fif", "edf", "bdf"):
            assert sorted(back.to_mne().annotations.ch_names) == [()] * 5 + [("Cz",), ("EOG1",)]
    assert len(raw.annotations) == 5


def test_an_annotation_that_is_taken_away_leaves_the_raw(raw):
    recording = as_recording(raw)
    result = restore(recording.replace(annotations=recording.annotations[1:]))
    assert list(result.annotations.description) == list(raw.annotations.description[1:])


def test_added_annotations_reach_their_epochs(epochs):
    recording = as_recording(epochs.load_data())
    # From 0.1 s before the end of the first epoch to 0.2 s into the second.
    mark = Annotation(0.61, 0.3, "BAD_muscle")
    result = restore(recording.replace(annotations=(*recording.annotations, mark)))
    found = [[m[:2] for m in marks if m[2] == mark.label] for marks in result.get_annotations_per_epoch()]
    np.testing.assert_allclose(found[0] + found[1], [(0.41, 0.1), (-0.2, 0.2)])
    assert not found[2] and mark.label not in epochs.annotations.description


def test_units_are_those_of_fifs_codes():
    info = mne.create_info(["x", "csd", "Cz"], 100, ["eyegaze", "csd", "eeg"])
    assert from_mne(mne.io.RawArray(np.ones((3, 9)), info)).units == ["px", "V/m²", "V"]


def test_reading_and_writing_from_threads_leaves_no_trace(session, tmp_path):
    def work(number):
        path = tmp_path / f"{number}.{['fif', 'edf', 'vhdr', 'set'][number % 4]}"
        sigpca.write(session, path)
        return sigpca.read(path).to_mne().n_times

    # Libraries add filters of their own as they are imported.
    assert [work(number) for number in range(4)] == [1051] * 4
    with mne.use_log_level("info"), ThreadPoolExecutor(6) as pool:
        filters = list(warnings.filters)
        assert list(pool.map(work, range(4, 28))) == [1051] * 24
        assert warnings.filters == filters and logging.getLogger("mne").level == logging.INFO


@pytest.mark.skipif(sys.platform != "linux", reason="fork is Linux's")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("suffix", ["fif", "edf", "vhdr"])
def test_forked_workers_read_the_same_samples(session, suffix, tmp_path, on_disk):
    sigpca.write(session, path := tmp_path / f"x.{suffix}")
    recording = sigpca.read(path)
    expected = recording.source.read(0, 1051)

    def work():
        for start in range(0, 950, 50):
            np.testing.assert_array_equal(recording.source.read(start, start + 99), expected[start:][:99])

    workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 3


def test_anonymize_strips_epochs_and_evoked_and_leaves_the_input_alone(epochs, tmp_path):
    epochs.load_data().info["subject_info"] = {"last_name": "Haagse"}
    epochs.info["experimenter"] = epochs.info["description"] = "Haagse"
    for x in (epochs, epochs.average()):
        sigpca.write(x, path := tmp_path / "x.fif", overwrite=True, anonymize=True)
        assert b"Haagse" not in path.read_bytes() and mne.io.read_info(path)["meas_date"] is None
        assert x.info["subject_info"]["last_name"] == "Haagse"
