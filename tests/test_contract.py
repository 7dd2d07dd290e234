"""What every method promises, over every container."""

import dask.array as da
import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca.recording import Recording, source

RATE = 128
SIMULATED = sigpca.synth.simulate_eeg(seconds=16, sfreq=RATE, channels=12, bad_channel=False, seed=1).raw
NAMES = SIMULATED.ch_names
DATA = SIMULATED.get_data().T.copy()
GAPPY = DATA.copy()
GAPPY[300:340, 3] = GAPPY[900:905, 7] = np.nan

# Each method's data and fit. Its model's signal is ``apply``, and a monitor's its contributions.
METHODS = {
    "decompose": (DATA, lambda x: sigpca.decompose(x, 3)),
    "gaps": (GAPPY, lambda x: sigpca.decompose(x, 3, scale="std")),
    "robust": (DATA, lambda x: sigpca.decompose(x, 3, robust=True)),
    "sparse": (DATA, lambda x: sigpca.decompose(x, 3, sparsity=0.5)),
    "promax": (DATA, lambda x: sigpca.decompose(x, 3).rotate("promax")),
    "ica": (DATA, lambda x: sigpca.decompose(x, 3).rotate("ica")),
    "contrast": (DATA, lambda x: sigpca.contrast(x, np.diff(DATA, axis=0), 3)),
    "ssa": (DATA, lambda x: sigpca.decompose_ssa(x, window=128)),
    "ssa with gaps": (GAPPY, lambda x: sigpca.decompose_ssa(x, 6, window=64)),
    "denoise": (GAPPY, sigpca.fit_denoiser),
    "broadband": (DATA, lambda x: sigpca.fit_denoiser(x, method="broadband")),
    "fill": (GAPPY, sigpca.fit_gap_filler),
    "clean": (DATA, lambda x: sigpca.fit_eeg_cleaner(x, sfreq=RATE)),
    "monitor": (GAPPY, sigpca.fit_monitor),
}


def info(names):
    return mne.create_info(list(names), RATE, "eeg")


def raw(data, names):
    return mne.io.RawArray(data.T.copy(), info(names), verbose=False)


def saved(data, names, folder):
    path = folder / f"{len(list(folder.iterdir()))}_raw.fif"
    raw(data, names).save(path, fmt="double", verbose=False)
    return path


BARE = {
    "array": lambda data, names, folder: data.copy(),
    "masked": lambda data, names, folder: np.ma.masked_invalid(data),
    "dask": lambda data, names, folder: da.from_array(data, (500, 5)),
}
NAMED = {
    "frame": lambda data, names, folder: pd.DataFrame(data, np.arange(len(data)) + 5, names, copy=True),
    "raw": lambda data, names, folder: raw(data, names),
    "epochs": lambda data, names, folder: mne.EpochsArray(data.T[None].copy(), info(names), verbose=False),
    "evoked": lambda data, names, folder: mne.EvokedArray(data.T.copy(), info(names), verbose=False),
    "recording": lambda data, names, folder: sigpca.read(raw(data, names)),
    "path": saved,
    "streamed": saved,
    "unloaded raw": lambda *arguments: mne.io.read_raw(saved(*arguments), verbose=False),
}
CONTAINERS = BARE | NAMED


def values(x):
    if isinstance(x, mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked):
        return x.get_data().squeeze().T.copy()
    if hasattr(x, "suffix"):
        return values(mne.io.read_raw(x, verbose=False))
    return np.ma.filled(x, np.nan).copy() if np.ma.isMaskedArray(x) else np.array(x)


def signal(model, x):
    return model.check(x).contributions if model.kind == "monitor" else model.apply(x)


def assert_close(ours, wanted):
    assert_allclose(ours, wanted, rtol=0, atol=1e-5 * np.nanstd(wanted))


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    data, fit = METHODS[request.param]
    model = fit(raw(data, NAMES))
    return data, fit, model, values(signal(model, raw(data, NAMES)))


@pytest.fixture
def wrap(container, tmp_path, monkeypatch):
    if container in ("streamed", "unloaded raw"):
        monkeypatch.setattr(source, "IN_MEMORY_VALUES", 0)
        monkeypatch.setattr(source, "BLOCK_VALUES", 3000)
    return lambda data, names=NAMES: CONTAINERS[container](data, names, tmp_path)


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_container_is_kept_and_untouched_and_changes_no_result(method, wrap):
    data, fit, _, wanted = method
    x = wrap(data)
    before = values(x)
    model = fit(x)
    result = signal(model, x)
    assert_close(values(result), wanted)
    assert_array_equal(values(x), before)
    if model.kind != "monitor":
        kind = next(
            (kind for kind in (mne.io.BaseRaw, mne.BaseEpochs, mne.Evoked) if isinstance(x, kind)), type(x)
        )
        assert isinstance(result, Recording if hasattr(x, "suffix") else kind)
        for labels in ("ch_names", "columns", "index"):
            assert list(getattr(result, labels, [])) == list(getattr(x, labels, []))


@pytest.mark.parametrize("factor", [1e-150, 1e6, 1e150])
def test_a_common_scale_factor_is_irrelevant(method, factor):
    data, fit, model, wanted = method
    result = values(signal(fit(data * factor), data * factor))
    assert_close(result if model.kind == "monitor" else result / factor, wanted)


@pytest.mark.parametrize("container", NAMED)
def test_channels_are_matched_by_name(method, wrap):
    data, _, model, wanted = method
    result = values(signal(model, wrap(data[:, ::-1], NAMES[::-1])))
    assert_close(result if model.kind == "monitor" else result[:, ::-1], wanted)


def test_a_saved_model_gives_the_same(method, tmp_path):
    data, _, model, wanted = method
    model.save(tmp_path / "model")
    loaded = sigpca.load(tmp_path / "model")
    assert_allclose(
        values(signal(loaded, raw(data, NAMES))), wanted, rtol=1e-12, atol=1e-12 * np.nanstd(wanted)
    )
    assert repr(loaded) == repr(model)


def test_other_channels_come_back_bit_for_bit_and_nothing_is_printed(method, capfd):
    data, fit, model, wanted = method
    trigger = (np.arange(len(data)) % 100 == 0) * 4096.0
    x = mne.io.RawArray(
        np.vstack([trigger, data.T]),
        mne.create_info(["STI", *NAMES], RATE, ["stim"] + ["eeg"] * 12),
        verbose=False,
    )
    result = values(signal(fit(x), x))
    assert capfd.readouterr() == ("", "")
    assert_close(result[:, -12:], wanted)
    assert model.kind == "monitor" or np.array_equal(result[:, 0], trigger)
