import bz2
import gc
import gzip
import lzma
import tempfile
import zipfile

import numpy as np
import pytest

import sigpca
from sigpca import InputError
from sigpca.io.formats import archives


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


@pytest.mark.parametrize(("name", "library"), [("x.edf.gz", gzip), ("x.npy.bz2", bz2), ("x.h5.xz", lzma)])
def test_a_packed_file_stays_unpacked_while_it_is_in_use(name, library, session, tmp_path, scratch, on_disk):
    sigpca.write(session, plain := (tmp_path / name).with_suffix(""))
    (tmp_path / name).write_bytes(library.compress(plain.read_bytes()))
    chosen = sigpca.read(tmp_path / name, channels=["Cz"])
    gc.collect()
    np.testing.assert_array_equal(chosen.data[:, 0], sigpca.read(plain).data[:, 1])
    assert chosen.files == (tmp_path / name,)
    del chosen
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_zip_brings_the_companions_and_writes_nothing_outside_its_folder(tmp_path, scratch):
    pytest.importorskip("wfdb")
    members = {"../r.hea": "r 1 250 4\nr.dat 16 1/mV\n", "../r.dat": bytes(8), "__MACOSX/._r.hea": "twin"}
    assert sigpca.read(zipped(tmp_path / "x.zip", members)).shape == (4, 1)
    assert not list(scratch.glob("r.*"))


def test_several_recordings_in_a_zip_are_listed(tmp_path):
    with pytest.raises(InputError, match=r"a\.edf, b\.edf"):
        sigpca.read(zipped(tmp_path / "x.zip", {"a.edf": "1", "b.edf": "2"}))


def test_an_archive_past_the_limit_or_cut_short_is_refused(tmp_path, scratch, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", 1000)
    (packed := tmp_path / "x.npy.gz").write_bytes(gzip.compress(bytes(2**21)))
    for path in (packed, zipped(tmp_path / "x.zip", {"x.npy": bytes(2**21)})):
        with pytest.raises(InputError, match="the limit"):
            sigpca.read(path)
    packed.write_bytes(gzip.compress(bytes(range(256)))[:-20])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(packed)
    assert not list(scratch.iterdir())
