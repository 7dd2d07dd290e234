import os
import sys
from pathlib import Path

import mne
import numpy as np
import pytest

import sigpca
from sigpca.study.folders import Search


def found(*folders, out="out"):
    search = Search(Path(out), "clean")
    entries = search.run(list(map(Path, folders)))
    return {entry.path.as_posix(): entry.result.as_posix() for entry in entries}, search


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("x")


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_subfolders_are_mirrored_and_only_recordings_are_taken():
    touch("in/s10.edf", "in/s2.EDF", "in/lab/a.vhdr", "in/lab/a.eeg", "in/lab/a.vmrk", "in/b.set", "in/b.fdt")
    touch(
        "in/._s2.edf", "in/.git/x.edf", "in/README.txt", "in/x.png", "in/s2-ica.fif", "in/c.mff/signal1.bin"
    )
    assert list(found("in")[0].items()) == [
        ("in/b.set", "b.fif"),
        ("in/c.mff", "c.fif"),
        ("in/s2.EDF", "s2.EDF"),
        ("in/s10.edf", "s10.edf"),
        ("in/lab/a.vhdr", "lab/a.fif"),
    ]


def test_no_results_are_taken_for_input():
    touch("in/a.edf", "in/out/a.edf", "in/earlier/a.edf", "in/earlier/.sigpca/study.json")
    assert list(found("in", out="in/../in/out")[0]) == ["in/a.edf"]
    assert list(found("in/earlier")[0]) == ["in/earlier/a.edf"]
    with pytest.raises(sigpca.InputError, match="another folder"):
        found("in", out="in")


def test_a_split_fif_and_samples_under_another_name_count_once():
    Path("in").mkdir()
    raw = mne.io.RawArray(np.full((8, 80_000), 1e-5), mne.create_info(8, 100.0, "eeg"), verbose="error")
    raw.save("in/a_raw.fif", split_size="2MB", verbose="error")
    raw.crop(0, 1).save("in/sub-1_raw.fif", verbose="error")
    sigpca.write(raw, "in/old.vhdr")
    Path("in/old.vhdr").rename("in/new.vhdr")
    assert Path("in/a_raw-1.fif").exists()
    assert list(found("in")[0]) == ["in/a_raw.fif", "in/new.vhdr", "in/sub-1_raw.fif"]


def test_results_that_would_share_a_name_get_their_own():
    touch("in/a.fif", "in/a.set", "in/a.vhdr", "other/a.fif")
    assert list(found("in")[0].values()) == ["a.fif", "a_set.fif", "a_vhdr.fif"]
    assert found("in", "other")[0]["other/a.fif"] == "other/a.fif"


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_links_loops_and_pipes():
    touch("in/b.edf", "elsewhere/c.edf")
    for name, target in [
        ("a.edf", "b.edf"),
        ("loop", "."),
        ("more", "../elsewhere"),
        ("lost.edf", "nowhere"),
    ]:
        Path("in", name).symlink_to(target)
    os.mkfifo("in/pipe.csv")
    names, search = found("in")
    assert list(names) == ["in/b.edf", "in/lost.edf", "in/more/c.edf"]
    assert search.left_out == {"in/a.edf": "the same file as in/b.edf"}


def test_tables_beside_eeg_may_be_notes_and_sounds_are_stimuli():
    touch("eeg/a.edf", "eeg/ages.csv", "eeg/beep.wav", "logs/a.csv", "logs/b.csv", "logs/notes.txt")
    for folder, doubts in [("eeg", [False, True]), ("logs", [False, False, True])]:
        assert [entry.doubtful for entry in Search(Path("out"), "clean").run([Path(folder)])] == doubts


def test_an_empty_folder_gets_a_message():
    touch("in/photo.png")
    with pytest.raises(sigpca.InputError, match="no recordings in in"):
        found("in")
