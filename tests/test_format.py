"""Models saved by a release keep opening, whole, and give what they gave then.

``python tests/test_format.py`` saves the fixtures of a new format version. It never replaces a file.
"""

import zipfile
from pathlib import Path

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca.io import model as model_file
from sigpca.io.model import FORMAT_VERSION
from sigpca.loading import KINDS

FIXTURES = Path(__file__).parent / "fixtures"
RATE, STRIDE = 128, 16
# The arrays of rules that mended faults have replaced: spike test, gap bridges, limits of size.
REPLACED = {
    "format1/denoiser": ("12.npy", "14.npy"),
    "format1/gap_filler": (),
    "format1/eeg_cleaner": ("10.npy", "11.npy", "14.npy", "17.npy"),
}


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
    "intervals": lambda raw: sigpca.decompose(raw, 3).rotate("varimax").with_intervals(),
    "ssa": lambda raw: sigpca.decompose_ssa(raw, window=128),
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


def used_members(path, monkeypatch):
    """Load a model, and return it with the names of the arrays that went into it."""
    used, read = set(), model_file._read_array
    monkeypatch.setattr(
        model_file, "_read_array", lambda archive, name: used.add(name) or read(archive, name)
    )
    return sigpca.load(path), used


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_released_model_opens_whole_and_gives_the_same(path, tmp_path, monkeypatch):
    model, used = used_members(path, monkeypatch)
    with np.load(path.with_name("signals.npz")) as stored:
        raw, wanted = as_raw(stored), stored[path.stem]
    result, size = output(model, raw), np.nanstd(wanted)
    if (case := f"{path.parent.name}/{path.stem}") == "format1/eeg_cleaner":
        # Its mains, bad channel and eye map are kept, and evidence decides where they apply.
        assert (model.mains, list(model.eye_loads)) == ([50], ["blink"])
        assert list(model.bad_channels.values()) == ["noisy"]
        assert np.nanstd(result - wanted) < 0.1 * np.nanstd(raw.get_data()[:, ::STRIDE] - wanted)
    elif case in REPLACED:
        # The gap is filled by a model with one lag at most, and denoised values are held near their readings.
        assert np.mean(abs(result - wanted) < 1e-4 * size) > 0.9 and np.std(result - wanted) < 0.03 * size
    else:
        assert_allclose(result, wanted, rtol=0, atol=1e-4 * size)
    with zipfile.ZipFile(path) as archive:
        assert set(archive.namelist()) - used == {"model.json", *REPLACED.get(case, ())}
    model.save(tmp_path / "again")
    again = sigpca.load(tmp_path / "again")
    assert_array_equal(output(again, raw), result)
    assert repr(again) == repr(model)


def test_every_kind_of_model_has_a_fixture():
    paths = FIXTURES.glob(f"format{FORMAT_VERSION}/*.model")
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
