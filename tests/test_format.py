"""Models saved by a release keep opening, whole, and give what they gave then.

``python tests/test_format.py`` saves the fixtures of a new format version. It never replaces a file.
"""

import json
import zipfile
from pathlib import Path

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigpca
from sigpca.io.model import FORMAT_VERSION
from sigpca.loading import KINDS

FIXTURES = Path(__file__).parent / "fixtures"
RATE, STRIDE = 128, 16


def as_raw(stored):
    info = mne.create_info(stored["names"].tolist(), RATE, "eeg")
    return mne.io.RawArray(stored["input"].astype(float), info, verbose=False)


def with_gap(raw):
    raw = raw.copy()
    raw[2, 500:540] = np.nan
    return raw


def as_evokeds(raw):
    parts = np.split(raw.get_data(), raw.n_times // 32, axis=1)
    return [mne.EvokedArray(part, raw.info, verbose=False) for part in parts]


FITS = {
    "decomposition": lambda raw: sigpca.decompose(raw, 3, robust=True).rotate("promax"),
    "contrast": lambda raw: sigpca.contrast(raw, n_components=2, band=(8, 12)),
    "denoiser": sigpca.fit_denoiser,
    "broadband": lambda raw: sigpca.fit_denoiser(raw, "broadband"),
    "gap_filler": lambda raw: sigpca.fit_gap_filler(with_gap(raw)),
    "monitor": sigpca.fit_monitor,
    "eeg_cleaner": sigpca.fit_eeg_cleaner,
    "erp": lambda raw: sigpca.decompose_erp(as_evokeds(raw), 3),
}


def output(model, raw):
    if model.kind == "erp":
        return model.project(as_evokeds(raw))
    if model.kind == "monitor":
        return model.check(with_gap(raw)).score[::STRIDE]
    return model.apply(with_gap(raw)).get_data()[:, ::STRIDE]


def members(path):
    with zipfile.ZipFile(path) as archive:
        arrays = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(arrays.pop("model.json"))["model"], arrays


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format*/*.model")), ids=lambda path: path.stem)
def test_a_released_model_opens_whole_and_gives_the_same(path, tmp_path):
    model = sigpca.load(path)
    with np.load(path.with_name("signals.npz")) as stored:
        wanted = stored[path.stem]
        assert_allclose(output(model, as_raw(stored)), wanted, rtol=0, atol=1e-4 * np.nanstd(wanted))
    assert repr(model)
    model.save(tmp_path / "again")
    (fields, arrays), (fields_now, arrays_now) = members(path), members(tmp_path / "again")
    assert set(arrays.values()) <= set(arrays_now.values())
    assert fields.keys() <= fields_now.keys()


def test_every_kind_of_model_has_a_fixture():
    paths = FIXTURES.glob("format*/*.model")
    assert {sigpca.load(path).kind for path in paths} == KINDS.keys()


if __name__ == "__main__":
    folder = FIXTURES / f"format{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    simulated = sigpca.synth.simulate_eeg(seconds=16, sfreq=RATE, channels=10).raw
    signals = {"input": simulated.get_data().astype(np.float32), "names": np.array(simulated.ch_names)}
    for name, fit in FITS.items():
        fitted = fit(as_raw(signals))
        fitted.save(folder / f"{name}.model")
        signals[name] = output(fitted, as_raw(signals))
    np.savez(folder / "signals.npz", **signals)
