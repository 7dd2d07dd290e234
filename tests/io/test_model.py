"""The model file."""

import io
import json
import zipfile

import numpy as np
import pytest

import sigpca
from sigpca import InputError


@pytest.fixture
def saved(rng, tmp_path):
    sigpca.decompose(rng.standard_normal((50_000, 4)), 2).save(tmp_path / "model")
    return tmp_path / "model"


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)
    return path


def test_the_file_holds_no_samples_and_opens_without_pickle(saved):
    assert saved.stat().st_size < 10_000
    with np.load(saved, allow_pickle=False) as archive:
        assert max(archive[name].size for name in archive.files if name != "model.json") == 8
    with pytest.raises(InputError, match="Pass the data as x"):
        sigpca.load(saved).reconstruct()


def test_an_existing_file_is_replaced_only_when_asked(saved):
    model = sigpca.load(saved)
    with pytest.raises(InputError, match="overwrite"):
        model.save(saved)
    model.save(saved, overwrite=True)
    assert repr(sigpca.load(saved)) == repr(model)
    assert [path.name for path in saved.parent.iterdir()] == ["model"]


def test_a_later_format_asks_for_an_upgrade(saved):
    rewritten(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"format": 99}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        sigpca.load(saved)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda content: npy(np.array([{}], dtype=object)),
        lambda content: content[:-8],
        lambda content: content.replace(b"(4,), }" + b" " * 12, b"(4000000000000,), }"),
    ],
)
def test_a_damaged_or_pickled_array_is_refused(saved, change):
    with pytest.raises(InputError, match="damaged"):
        sigpca.load(rewritten(saved, "0.npy", change))


def test_other_files_are_refused(saved):
    with pytest.raises(InputError, match="No such file"):
        sigpca.load(saved.with_name("absent"))
    saved.write_bytes(saved.read_bytes()[:200])
    with pytest.raises(InputError, match="not a sigpca model"):
        sigpca.load(saved)


def test_a_damaged_zip_header_is_refused(rng, tmp_path):
    path = tmp_path / "model.npz"
    sigpca.decompose(rng.standard_normal((50, 3))).save(path)
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + 10] = 77
    path.write_bytes(content)
    with pytest.raises(sigpca.InputError, match="damaged"):
        sigpca.load(path)


def test_a_model_is_never_saved_over_a_recording(tmp_path):
    (tmp_path / "x.eeg").write_bytes(b"samples")
    with pytest.raises(sigpca.InputError, match=r"x\.eeg"):
        sigpca.decompose(np.eye(9, 3)).save(tmp_path / "x.eeg", overwrite=True)
    assert (tmp_path / "x.eeg").read_bytes() == b"samples"
