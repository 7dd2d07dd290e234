"""No output replaces any part of an input, and reading leaves the process as it was."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pytest
from click.testing import CliRunner

import sigpca
from sigpca import InputError
from sigpca.cli import main
from sigpca.io.atomic import atomic


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def wfdb_record(rng, tmp_path):
    pytest.importorskip("wfdb")
    rng.integers(-900, 900, (300, 3)).astype("<i2").tofile(tmp_path / "r.dat")
    (tmp_path / "r.hea").write_text("r 3 250 300\n" + "r.dat 16 200/mV\n" * 3)
    return tmp_path / "r.hea"


@pytest.mark.parametrize("option", ["-o", "--save-model"])
def test_a_command_never_replaces_a_part_of_its_input(option, wfdb_record, tmp_path):
    before = contents(tmp_path)
    arguments = ["decompose", str(wfdb_record), option, str(tmp_path / "r.dat"), "--overwrite"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2 and "is an input" in result.output and contents(tmp_path) == before


@pytest.fixture
def brainvision(session, tmp_path):
    """A header whose samples and markers go by another name."""
    pytest.importorskip("pybv")
    sigpca.write(sigpca.read(session, channels=["Fp1", "Cz"]), tmp_path / "x.vhdr")
    return (tmp_path / "x.vhdr").rename(tmp_path / "renamed.vhdr")


@pytest.mark.parametrize(("option", "name"), [("--save-model", "x.vmrk"), ("-o", "x.vhdr")])
def test_neither_an_output_nor_its_companions_replace_a_part(option, name, brainvision, tmp_path):
    before = contents(tmp_path)
    arguments = ["decompose", str(brainvision), option, str(tmp_path / name), "--overwrite"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2 and "is an input" in result.output
    with pytest.raises(InputError, match="is an input"):
        sigpca.write(sigpca.read(brainvision), tmp_path / "x.vhdr", overwrite=True)
    assert contents(tmp_path) == before


def test_a_split_fif_counts_once_and_its_parts_are_kept(rng, tmp_path):
    raw = mne.io.RawArray(rng.normal(size=(8, 20_000)), mne.create_info(8, 1000.0, "eeg"), verbose="error")
    raw.save(tmp_path / "x_raw.fif", split_size=1_300_000, verbose="error")
    before, files = contents(tmp_path), sorted(map(str, tmp_path.iterdir()))
    assert len(files) > 2 and "20,000 samples" in CliRunner().invoke(main, ["decompose", *files]).output
    result = CliRunner().invoke(main, ["decompose", files[-1], "-o", files[0], "--overwrite"])
    assert "is an input" in result.output and contents(tmp_path) == before


def test_a_recording_in_memory_may_replace_its_file_but_not_a_part(wfdb_record, session, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        sigpca.write(sigpca.read(wfdb_record), tmp_path / "r.dat", overwrite=True)
    sigpca.write(session, path := tmp_path / "x.h5")
    sigpca.write(sigpca.read(path, channels=["Cz"]), path, overwrite=True)
    assert sigpca.read(path).channels == ["Cz"]


@pytest.mark.parametrize("suffix", ["npy", "h5", "edf", "fif"])
def test_a_lazy_result_never_replaces_its_file_by_any_name(suffix, session, tmp_path, on_disk):
    sigpca.write(session, path := tmp_path / f"x.{suffix}")
    (link := tmp_path / f"link.{suffix}").symlink_to(path)
    before, result = contents(tmp_path), sigpca.decompose(path, 1).reconstruct()
    for target in (path, link):
        with pytest.raises(InputError, match="is an input"):
            sigpca.write(result, target, overwrite=True)
    assert contents(tmp_path) == before


def test_a_file_written_beside_the_output_never_replaces_an_input(tmp_path):
    (part := tmp_path / "x-1.fif").write_text("input")
    with pytest.raises(InputError, match="is an input"), atomic(tmp_path / "x.fif", True, [part]) as scratch:
        for file in (scratch, scratch.with_name(part.name)):
            file.write_text("output")
    assert contents(tmp_path) == {part.name: b"input"}


def test_a_batch_takes_the_parts_of_a_record_once(wfdb_record, tmp_path):
    arguments = ["fill", *map(str, sorted(tmp_path.iterdir())), "--out-dir", str(tmp_path / "out")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert list(contents(tmp_path / "out")) == ["r.h5"]


def test_reading_from_threads_changes_no_global_state(session, tmp_path):
    paths = [tmp_path / f"x.{suffix}" for suffix in ("edf", "fif", "h5", "mat", "wav")]
    for path in paths:
        sigpca.write(session, path)
        sigpca.read(path)

    def state():
        return list(warnings.filters), warnings._showwarnmsg_impl, mne.utils.logger.level

    before = state()
    with ThreadPoolExecutor(6) as pool:
        for recording in pool.map(sigpca.read, paths * 6):
            np.testing.assert_array_equal(recording.data[:, 4], session.data[:, 4])
    assert state() == before
