"""What every method promises, over every container."""

from functools import partial

import dask.array as da
import dask.dataframe as dd
import mne
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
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
    "decompose": (DATA, partial(sigpca.decompose, n_components=3)),
    "gaps": (GAPPY, partial(sigpca.decompose, n_components=3, scale="std")),
    "robust": (DATA, partial(sigpca.decompose, n_components=3, robust=True)),
    "sparse": (DATA, partial(sigpca.decompose, n_components=3, sparsity=0.5)),
    "promax": (DATA, lambda x, **options: sigpca.decompose(x, 3, **options).rotate("promax")),
    "ica": (DATA, lambda x, **options: sigpca.decompose(x, 3, **options).rotate("ica")),
    "contrast": (DATA, partial(sigpca.contrast, n_components=3, band=(8, 12), sfreq=RATE)),
    "ssa": (DATA, partial(sigpca.decompose_ssa, window=128)),
    "ssa with gaps": (GAPPY, partial(sigpca.decompose_ssa, n_components=6, window=64)),
    "denoise": (GAPPY, sigpca.fit_denoiser),
    "broadband": (DATA, partial(sigpca.fit_denoiser, method="broadband")),
    "fill": (GAPPY, sigpca.fit_gap_filler),
    "clean": (DATA, partial(sigpca.fit_eeg_cleaner, sfreq=RATE)),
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
    "long double": lambda data, names, folder: data.astype(np.longdouble),
    "masked": lambda data, names, folder: np.ma.masked_invalid(data),
    "dask": lambda data, names, folder: da.from_array(data, (500, 5)),
}
NAMED = {
    "frame": lambda data, names, folder: pd.DataFrame(data, np.arange(len(data)) + 5, names, copy=True),
    "polars": lambda data, names, folder: pl.DataFrame(data.copy(), list(names), orient="row"),
    "dask frame": lambda data, names, folder: dd.from_pandas(pd.DataFrame(data, columns=names), 2),
    "xarray": lambda data, names, folder: xr.DataArray(data.copy(), {"channel": names}, ("time", "channel")),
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


def test_a_bare_array_is_given_its_rate_and_time_axis(method):
    data, fit, _, wanted = method
    model = fit(data.T, sfreq=RATE, time_axis=1)
    result = signal(model, data.T)
    assert_close(result if model.kind == "monitor" else result.T, wanted)


@pytest.mark.parametrize("call", [sigpca.denoise, sigpca.fill_gaps, sigpca.clean_eeg])
def test_a_single_call_is_given_the_rate_and_time_axis(call):
    assert_close(call(GAPPY.T, sfreq=RATE, time_axis=1).T, call(GAPPY, sfreq=RATE))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"sfreq": 0}, "positive number"),
        ({"sfreq": 100}, "rate is 128 Hz"),
        ({"time_axis": 2}, "time_axis must be 0"),
        ({"time_axis": 1}, "for bare arrays"),
    ],
)
def test_a_wrong_rate_or_time_axis_is_refused_alike(method, option, message):
    data, fit, _, _ = method
    with pytest.raises(sigpca.InputError, match=message):
        fit(raw(data, NAMES), **option)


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
