import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

import sigpca
from sigpca import InputError
from sigpca.cli import main

AXES = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 6)))[0]
MIXING = AXES * [3, 2, 1, 1, 1, 1]


def red(rng, mixing=MIXING, memory=0.9, rows=2400):
    steps = rng.normal(size=(rows + 200, mixing.shape[1])) * np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], steps, axis=0)[200:] @ mixing.T


def coverage(fit, draw, truth, draws):
    """Return how often the intervals hold the variances, and the loads, of a fit to endless data."""
    variances, loads = [], []
    for _ in range(draws):
        model = fit(draw())
        found, likeness = model.intervals(), truth.loads.T @ model.loads
        order = np.abs(likeness).argmax(axis=0)
        wanted = truth.loads[:, order] * np.sign(likeness[order, range(len(order))])
        for hits, bounds, value in (
            (variances, found.explained_variance, truth.explained_variance[order]),
            (loads, found.loads, wanted),
        ):
            hits.append((bounds[..., 0] < value) & (value < bounds[..., 1]))
    return np.mean(variances), np.mean(loads)


@pytest.mark.parametrize("case", ["plain", "std", "gaps", "slow channel", "varimax", "promax", "hand"])
def test_intervals_cover_the_truth_when_rows_are_not_independent(rng, case):
    def fit(x):
        pca = sigpca.decompose(x, 2, scale="std" if case == "std" else None)
        if case == "hand":
            # Always the same way round, whichever signs the loads were given.
            return pca.rotate(angle=20 * np.sign((pca.loads * AXES[:, :2]).sum(axis=0)).prod())
        return pca.rotate(case) if case.endswith("max") else pca

    mixing = MIXING
    if case.endswith("max"):
        mixing = np.hstack([np.kron(np.diag([1.6, 1.2]), np.ones((3, 1))) + 0.2, 0.7 * np.eye(6)])

    def draw():
        x = red(rng, mixing)
        if case == "slow channel":
            x[np.arange(len(x)) % 10 > 0, 0] = np.nan
        return np.where(rng.random(x.shape) < 0.2, np.nan, x) if case == "gaps" else x

    # Rows whose covariance is exactly the true one.
    exact = np.vstack([mixing.T, -mixing.T] * 500) * np.sqrt(mixing.shape[1])
    for share in coverage(fit, draw, fit(exact), 60):
        assert 0.87 < share < 0.995


def test_intervals_of_ica_cover_the_mixing(rng):
    mixing = np.array([[2, 1, 0.2, -1], [1, 1.5, -1, 0.3]]).T

    def draw(rows=3000):
        return np.repeat(rng.laplace(size=(rows // 3, 2)), 3, axis=0) @ mixing.T + rng.normal(
            0, 0.1, (rows, 4)
        )

    def fit(x):
        return sigpca.decompose(x, 2).rotate("ica")

    for share in coverage(fit, draw, fit(draw(120_000)), 50):
        assert 0.85 < share < 0.995


@pytest.mark.parametrize("options", [{}, {"scale": "std"}, {"center": False}])
def test_they_are_the_jackknife_of_direct_fits(rng, options):
    x = red(rng, memory=0) + 0.5
    pca = sigpca.decompose(x, 1, **options)
    fits = [sigpca.decompose(np.delete(x, rows, 0), 1, **options) for rows in np.split(np.arange(len(x)), 12)]
    loads = [fit.loads * np.sign(fit.loads.T @ pca.loads) for fit in fits]
    logs = np.log([fit.explained_variance for fit in fits])
    reach, found = stats.t.ppf(0.95, 11) * np.sqrt(11), pca.intervals(0.9)
    assert_allclose(found.loads[..., 1] - pca.loads, reach * np.std(loads, axis=0), rtol=1e-8)
    assert_allclose(
        np.log(found.explained_variance[:, 1] / pca.explained_variance), reach * logs.std(), rtol=0.02
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from([1e-200, 1e-13, 1, 1e200]), st.sampled_from([0, 1e7]), st.permutations(range(6)))
def test_units_offsets_and_the_order_of_channels_do_not_matter(unit, offset, order):
    x = red(np.random.default_rng(0))
    expected, found = (sigpca.decompose(one, 2).intervals() for one in (x, (x[:, order] + offset) * unit))
    assert_allclose(found.loads, expected.loads[order], atol=1e-7)
    assert_allclose(found.explained_ratio, expected.explained_ratio, atol=1e-7)


def test_every_container_gives_the_same(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 100)
    x = red(rng)
    np.save(tmp_path / "x.npy", x)
    expected = sigpca.decompose(x, 2).intervals().loads
    padded = sigpca.read(np.insert(x, [700] * 50, 1e6, axis=0)).replace(bad_spans=((700, 750),))
    for one in (pd.DataFrame(x), da.from_array(x), tmp_path / "x.npy", padded, [x]):
        assert_allclose(sigpca.decompose(one, 2).intervals().loads, expected, atol=1e-10)


def test_a_joint_fit_ignores_each_recordings_mean(rng):
    parts = [part - part.mean(axis=0) for part in np.split(red(rng), [900, 1000])]
    found = sigpca.decompose([part + 50 * i for i, part in enumerate(parts)], 2).intervals()
    assert_allclose(found.loads, sigpca.decompose(np.vstack(parts), 2).intervals().loads, atol=1e-10)


def test_spikes_do_not_widen_a_robust_fits_intervals(rng):
    x = red(rng, AXES * [3, 2, 0.1, 0.1, 0.1, 0.1])
    clean = sigpca.decompose(x, 2).intervals()
    x[rng.integers(2400, size=10), rng.integers(6, size=10)] += 300
    assert_allclose(sigpca.decompose(x, 2, robust=True).intervals().loads, clean.loads, atol=0.02)


def test_equal_variances_cannot_be_told_apart(rng):
    x = red(rng, AXES * [3, 3, 1, 0.3, 0.1, 0.03])
    pca = sigpca.decompose(x, 3)
    found = pca.intervals()
    assert found.tied == ((0, 1),)
    assert "PC1 and PC2 cannot be told apart" in repr(found)
    assert (found.loads[:, :2, 0] < 0).all()
    assert "not kept" in repr(sigpca.decompose(x, 1).intervals())
    assert "told apart" not in repr(sigpca.decompose(red(rng), 2).with_intervals())


def test_a_plain_summary_names_a_tie_and_a_rotation_can_end_it(rng):
    sources = np.linalg.qr(rng.normal(size=(1200, 2)))[0] * 35
    pca = sigpca.decompose(np.repeat(sources, 4, axis=1) + rng.normal(0, 0.1, (1200, 8)), 2)
    assert "PC1 and PC2 cannot be told apart" in repr(pca)
    assert not pca.rotate("varimax").intervals().tied


def test_drift_is_named(rng):
    x = red(rng, memory=0) + np.outer(np.linspace(-20, 20, 2400), AXES[:, 5])
    found = sigpca.decompose(x, 2).intervals()
    assert found.drifting == (0,)
    assert "PC1 are too narrow" in repr(found)


@pytest.mark.parametrize("scale", [None, "std"])
def test_flat_duplicate_and_briefly_active_channels(rng, scale):
    x = red(rng)
    found = sigpca.decompose(
        np.c_[x, x[:, 0], np.full(2400, 0.1), np.arange(2400) < 9], scale=scale
    ).intervals()
    assert np.isfinite(found.loads).all()
    assert np.isfinite(found.explained_variance).all()
    assert not found.loads[7].any()
    assert "Too weak beside the first to be measured: PC8" in repr(found)
    assert_allclose(sigpca.decompose(x[:, 0], scale=scale).intervals().loads, 1)


def test_a_model_can_hold_its_intervals(rng, tmp_path):
    pca = sigpca.decompose(red(rng), 2).with_intervals(0.9)
    pca.save(tmp_path / "pca.npz")
    loaded = sigpca.load(tmp_path / "pca.npz")
    assert_array_equal(loaded.intervals(0.9).loads, pca.bounds.loads)
    assert "90% interval" in repr(loaded)
    assert pca.rotate("varimax").bounds is None
    with pytest.raises(InputError, match="need the samples"):
        loaded.intervals(0.8)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda x: sigpca.decompose(x[:20]), "at least 24 samples"),
        (lambda x: sigpca.decompose(x[:40].T, time_axis=0), "40 channels need"),
        (lambda x: sigpca.decompose(x, 2, sparsity=0.5).rotate("varimax"), "sparse"),
        (lambda x: sigpca.contrast(x, span=(0, 900)), "contrast"),
    ],
)
def test_a_refusal_names_the_cause(rng, fit, message):
    with pytest.raises(InputError, match=message):
        fit(red(rng)).intervals()


def test_a_bad_level_and_changed_data_are_refused(rng):
    pca = sigpca.decompose(x := red(rng), 2)
    with pytest.raises(InputError, match="between 0 and 1"):
        pca.intervals(95)
    x *= 2
    with pytest.raises(InputError, match="changed in place"):
        pca.intervals()


def test_plots_draw_them(rng):
    pca = sigpca.decompose(red(rng), 2)
    found = pca.intervals()
    (lines,) = sigpca.plot.scree(pca, intervals=True).axes[0].collections
    assert_allclose(np.array(lines.get_segments())[..., 1], found.explained_ratio)
    (lines,) = sigpca.plot.loads(pca.with_intervals()).axes[1].collections
    assert_allclose(np.array(lines.get_segments())[..., 0], found.loads[:, 1])
    texts = sigpca.plot.loads(pca, kind="heatmap", intervals=found).axes[0].texts
    assert [text.get_text()[0] == "(" for text in texts] == (found.loads.prod(axis=2) < 0).ravel().tolist()
    assert not sigpca.plot.scree(pca).axes[0].collections


def test_the_command_line_gives_them(rng, tmp_path):
    np.save(tmp_path / "x.npy", x := red(rng))
    options = ["-k", "2", "--intervals", "--confidence", "0.9", "--json", "--out-dir", str(tmp_path)]
    result = CliRunner().invoke(main, ["decompose", str(tmp_path / "x.npy"), *options])
    expected = sigpca.decompose(x, 2).intervals(0.9)
    assert_allclose(json.loads(result.stdout)["intervals"]["explained_variance"], expected.explained_variance)
    table = pd.read_csv(tmp_path / "load_intervals.csv")
    assert_allclose(table[["PC2 low", "PC2 high"]], expected.loads[:, 1])
