import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigpca

RUN = "clean bids --out-dir bids/derivatives/sigpca"
OUT = Path("bids/derivatives/sigpca")
SOURCE, RESULT = "bids/sub-01/eeg/sub-01_task-a", f"{OUT}/sub-01/eeg/sub-01_task-a_desc-clean"


@pytest.fixture(scope="module")
def made():
    return sigpca.synth.simulate_eeg(20, channels=19)


@pytest.fixture
def add(command, made):
    def add(subject="01", format="EDF", raw=None, **entities):
        raw = raw or made.raw.copy().set_annotations(mne.Annotations([1, 5], [0, 0.5], ["go", "stop"]))
        where = mne_bids.BIDSPath(subject, task="a", root="bids", datatype="eeg", **entities)
        return mne_bids.write_raw_bids(raw, where, format=format, allow_preload=True, verbose="error")

    return add


def read_back(where, **options):
    derived = where.copy().update(root=OUT, description="clean")
    return mne_bids.read_raw_bids(derived, verbose="error", **options)


def fields(path):
    return json.loads(Path(path).read_bytes())


@pytest.mark.parametrize("format", ["EDF", "BrainVision", "EEGLAB"])
def test_channels_tsv_is_obeyed_and_mne_bids_reads_the_result(command, add, made, rows_of, snapshot, format):
    where = add(format=format, session="x", run="02")
    marked, other = [name for name in made.raw.ch_names[5:] if name != made.bad_channel][:2]
    mne_bids.mark_channels(where, ch_names=marked, status="bad", descriptions="loose", verbose="error")
    table = where.copy().update(suffix="channels", extension=".tsv").fpath
    table.write_bytes(table.read_bytes().replace(f"\n{other}\tEEG".encode(), f"\n{other}\tMISC".encode()))
    before = snapshot("bids")
    (file,) = command(RUN)["files"]
    assert snapshot("bids").items() >= before.items()

    source, result = mne_bids.read_raw_bids(where, verbose="error"), read_back(where)
    assert result.info["bads"] == [marked]
    assert result.get_channel_types() == source.get_channel_types()
    assert_allclose(result.get_data([marked, other]), source.get_data([marked, other]), atol=1e-10)
    assert_allclose(
        result.get_data(), sigpca.clean_eeg(source.load_data(verbose="error")).get_data(), atol=2e-7
    )
    labels = Counter(result.annotations.description)
    assert (labels["go"], labels["stop"], labels["blink"]) == (1, 1, file["counts"]["blink"])
    assert labels["blink"]
    channels = {row["name"]: row for row in rows_of(next(OUT.rglob("*_channels.tsv")), "\t")}
    assert channels[marked]["status_description"].startswith("loose")
    assert channels[made.bad_channel]["status"] == "good"
    assert "rebuilt" in channels[made.bad_channel]["status_description"]


def test_the_derivative_states_its_source_settings_and_versions(command, add):
    add()
    command(f"{RUN} --no-eyes")
    description, sidecar = fields(OUT / "dataset_description.json"), fields(f"{RESULT}_eeg.json")
    assert description["DatasetType"] == "derivative"
    assert {"Name", "BIDSVersion"} <= description.keys()
    for (step,) in (description["GeneratedBy"], sidecar["GeneratedBy"]):
        assert (step["Name"], step["Version"], step["Settings"]["no-eyes"]) == (
            "sigpca",
            sigpca.__version__,
            True,
        )
        assert step["Versions"]["mne"] == mne.__version__
    scheme, link, path = sidecar["Sources"][0].split(":")
    assert scheme == "bids"
    assert (OUT / description["DatasetLinks"][link] / path).samefile(f"{SOURCE}_eeg.edf")
    assert {"TaskName", "EEGReference", "SamplingFrequency", "PowerLineFrequency", "SoftwareFilters"} <= set(
        sidecar
    )
    assert "ocular artifacts were switched off" in sidecar["Description"]


def test_sidecars_are_inherited_and_a_change_to_one_is_a_changed_input(command, add, made):
    add()
    Path(f"{SOURCE}_channels.tsv").rename("bids/task-a_channels.tsv")
    Path("bids/task-a_eeg.json").write_text('{"InstitutionName": "Top", "TaskName": "overridden"}')
    Path("bids/task-b_eeg.json").write_text('{"InstitutionName": "Other"}')
    command(RUN)
    assert [fields(f"{RESULT}_eeg.json")[key] for key in ("InstitutionName", "TaskName")] == ["Top", "a"]
    # Another subject, and the user's name in the description, change nothing of the first.
    add("02")
    edited = fields(OUT / "dataset_description.json") | {"Authors": ["A"]}
    (OUT / "dataset_description.json").write_text(json.dumps(edited))
    assert [file["kept"] for file in command(RUN)["files"]] == [True, False]
    assert fields(OUT / "dataset_description.json") == edited
    table = Path("bids/task-a_channels.tsv")
    table.write_bytes(table.read_bytes().replace(b"good", b"bad", 1))
    assert "has changed" in command(RUN, status=2)["files"][0]["error"]
    first, _ = command(f"{RUN} --overwrite")["files"]
    assert first["unused"][made.raw.ch_names[0]] == "marked bad"


def test_events_keep_their_columns_and_bad_spans_are_left_alone(command, add, rows_of):
    where = add()
    Path(f"{SOURCE}_events.tsv").write_text(
        "onset\tduration\tvalue\trt\n2\t3\tBAD_talk\tn/a\n9\tn/a\t7\t0.25\n"
    )
    command(RUN)
    before, after = sigpca.read(f"{SOURCE}_eeg.edf"), sigpca.read(f"{RESULT}_eeg.edf")
    span = slice(round(2 * before.sfreq), round(5 * before.sfreq))
    assert_allclose(after.data[span], before.data[span], atol=1e-7)
    rows = rows_of(f"{RESULT}_events.tsv", "\t")
    assert {"onset": "9", "duration": "n/a", "value": "7", "rt": "0.25", "trial_type": "7"} in rows
    assert {"7", "BAD_talk", "blink"} <= set(read_back(where).annotations.description)


def test_positions_come_from_electrodes_tsv_and_triggers_keep_their_bits(command, add, made):
    raw = made.raw.copy().rename_channels({name: f"X{i}" for i, name in enumerate(made.raw.ch_names)})
    where = add(raw=raw)
    codes = np.zeros((raw.n_times, 1)) + 2**20
    codes[100:110] += 5
    data = np.hstack([raw.get_data().T, codes])
    info = mne.create_info([*raw.ch_names, "Status"], raw.info["sfreq"], ["eeg"] * 19 + ["stim"])
    sigpca.write(mne.io.RawArray(data.T, info, verbose="error"), f"{SOURCE}_eeg.bdf")
    where.fpath.unlink()
    assert list(command(RUN)["files"][0]["repaired"].values()) == ["splines"]
    assert_array_equal(sigpca.read(f"{RESULT}_eeg.bdf").data[:, -1:], codes)
    assert read_back(where.update(extension=".bdf")).get_montage() is not None


def test_one_subject_may_be_named_and_a_bad_sidecar_fails_only_its_own(command, add):
    for subject in ("01", "02", "03"):
        add(subject)
    shutil.copytree("bids/sub-03", "bids/sourcedata/sub-03")
    table = Path(f"{SOURCE}_channels.tsv")
    table.write_bytes(table.read_bytes().replace(b"\nFp1\t", b"\nFP1\t"))
    Path("bids/sub-02/eeg/sub-02_task-a_eeg.json").write_text("{")
    (file,) = command(f"clean bids/sub-03 --out-dir {OUT}")["files"]
    assert Path(file["output"]) == OUT / "sub-03/eeg/sub-03_task-a_desc-clean_eeg.edf"
    first, second, third = command(RUN, status=2)["files"]
    assert "'FP1'" in first["error"]
    assert "sub-02_task-a_eeg.json" in second["error"]
    assert third["kept"]


def test_subjects_copied_out_of_a_data_set_are_still_bids(command, add):
    add()
    shutil.copytree("bids/sub-01", "part/sub-01")
    command("clean part --out-dir out")
    assert Path("out/sub-01/eeg/sub-01_task-a_desc-clean_channels.tsv").exists()


def test_another_data_set_is_not_written_into(command, add, snapshot):
    add()
    shutil.copytree("bids", "copy")
    before = snapshot("copy")
    assert "dataset_description.json already exists" in command("clean bids --out-dir copy", status=2)
    assert snapshot("copy") == before
    assert "is an input" in command("clean bids/sub-01 --out-dir bids --overwrite", status=2)


def test_without_mne_bids_the_message_says_how_to_get_it(command, add, monkeypatch):
    add()
    monkeypatch.setitem(sys.modules, "mne_bids", None)
    assert 'pip install ".[bids]"' in command(RUN, status=2)
    assert not Path("bids/derivatives").exists()


@pytest.mark.parametrize("has_table", [True, False])
def test_anonymize_holds_in_the_sidecars_too(command, add, made, rows_of, has_table):
    raw = made.raw.copy().set_annotations(mne.Annotations([1, 3], [0, 1], ["Quux coughs", "BAD Quux moves"]))
    where = add(raw=raw)
    with where.fpath.open("r+b") as edf:
        edf.seek(8)
        edf.write(b"4242 F 06-MAY-1971 Quux".ljust(80))
    Path(f"{SOURCE}_eeg.json").write_text('{"DeviceSerialNumber": "SN77"}')
    table = Path(f"{SOURCE}_events.tsv")
    table.unlink()
    if has_table:
        table.write_text("onset\tduration\ttrial_type\trt\tnote\n1\t0\tQuux coughs\t0.4242\tcase 4242\n")
        table.with_suffix(".json").write_text('{"trial_type": {"Levels": {"Quux coughs": "Quux, loudly"}}}')
    command(f"{RUN} --anonymize")
    written = b"".join(file.read_bytes() for file in OUT.rglob("*") if file.is_file())
    assert not [word for word in (b"Quux", b"SN77", b"case 4242") if word in written]
    assert {"X coughs", "BAD X moves"} <= set(read_back(where).annotations.description)
    assert ("0.4242" in [row.get("rt") for row in rows_of(f"{RESULT}_events.tsv", "\t")]) == has_table


def test_a_stray_copy_does_not_take_a_recordings_place(command, add):
    add()
    shutil.copy(f"{SOURCE}_eeg.edf", f"{SOURCE}_copy_eeg.edf")
    result = command(RUN)
    assert [Path(file["file"]) for file in result["files"]] == [Path(f"{SOURCE}_eeg.edf")]
    assert list(map(Path, result["left_out"])) == [Path(f"{SOURCE}_copy_eeg.edf")]
