import dask.array as da
import numpy as np
import pytest
from scipy.linalg import subspace_angles

import sigpca


def planted(rng, shape=(1500, 16), noise=0.0):
    loads = rng.normal(size=(shape[1], 3))
    return loads, rng.normal(size=(shape[0], 3)) @ loads.T + 5 + noise * rng.normal(size=shape)


def scattered(rng, x, share=0.15):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def dropouts(rng, x):
    x = x.copy()
    for channel in range(0, x.shape[1], 2):
        start = rng.integers(len(x))
        x[start : start + len(x) // 5, channel] = np.nan
    return x


def spiked(rng, x, share=0.02, size=30):
    cells = rng.random(x.shape) < share
    return cells, x + cells * size * rng.choice([-1, 1], x.shape) * rng.uniform(0.5, 1.5, x.shape)


@pytest.mark.parametrize("shape", [(1500, 16), (120, 40), (30, 200)])
@pytest.mark.parametrize("hide", [scattered, dropouts])
@pytest.mark.parametrize("center", [True, False])
def test_noise_free_data_is_recovered_through_gaps(rng, shape, hide, center):
    _, x = planted(rng, shape)
    count = 4 - center
    whole = sigpca.decompose(x, count, center=center, time_axis=0)
    pca = sigpca.decompose(hide(rng, x), "auto", center=center, time_axis=0)
    np.testing.assert_allclose(pca.singular_values, whole.singular_values, rtol=1e-7)
    np.testing.assert_allclose(pca.loads, whole.loads, atol=1e-7)
    np.testing.assert_allclose(pca.reconstruct(), x, atol=1e-6)
    np.testing.assert_allclose(whole.project(hide(rng, x)), whole.scores, atol=1e-6)


def test_gaps_do_not_shrink_the_variances_or_add_components(rng):
    _, x = planted(rng, (6000, 12), noise=1)
    whole, pca = sigpca.decompose(x), sigpca.decompose(scattered(rng, x, 0.3))
    np.testing.assert_allclose(pca.explained_variance[:3], whole.explained_variance[:3], rtol=0.03)
    assert pca.explained_variance[3:].mean() == pytest.approx(1, rel=0.03)
    assert pca.suggested_rank == 3


@pytest.mark.parametrize("factor", [1e-200, 1e-13, 1e200])
@pytest.mark.parametrize("robust", [False, True])
def test_results_scale_with_the_input(rng, factor, robust):
    x = scattered(rng, spiked(rng, planted(rng, noise=0.1)[1])[1], 0.05)
    plain, scaled = (sigpca.decompose(one, 3, robust=robust) for one in (x, x * factor))
    np.testing.assert_allclose(scaled.singular_values / factor, plain.singular_values, rtol=1e-6)
    np.testing.assert_allclose(scaled.reconstruct() / factor, plain.reconstruct(), atol=1e-4)


def test_masked_cells_are_gaps(rng):
    x = scattered(rng, planted(rng, noise=0.1)[1])
    masked = np.ma.MaskedArray(np.nan_to_num(x, nan=1e9), np.isnan(x))
    np.testing.assert_array_equal(sigpca.decompose(masked, 3).scores, sigpca.decompose(x, 3).scores)


def test_empty_rows_are_left_out_and_stay_missing(rng):
    _, x = planted(rng, noise=0.1)
    given = x.copy()
    given[100:150] = np.nan
    bad = sigpca.read(given).replace(bad_spans=((20, 40),))
    pca, rest = sigpca.decompose(bad), sigpca.decompose(np.delete(x, np.r_[20:40, 100:150], axis=0))
    np.testing.assert_allclose(pca.singular_values, rest.singular_values, rtol=1e-12)
    assert np.isnan(pca.scores[100:150]).all() and np.isfinite(pca.scores[150:]).all()
    assert "50 rows with nothing observed" in repr(pca).replace("\n", " ")


def test_a_flat_channel_with_gaps_stays_flat_and_residuals_keep_the_gaps(rng):
    _, x = planted(rng, noise=0.1)
    x[:, 2] = 0.1
    x = scattered(rng, x)
    pca = sigpca.decompose(x, 3)
    assert pca.flat_channels == ["3"] and (pca.reconstruct()[:, 2] == 0.1).all()
    np.testing.assert_array_equal(np.isnan(pca.residual()), np.isnan(x))


@pytest.mark.parametrize("robust", [False, True])
def test_dask_gives_the_result_in_memory(rng, robust):
    x = scattered(rng, spiked(rng, planted(rng, noise=0.1)[1])[1], 0.05)
    x[395:410] = np.nan
    here, lazy = (sigpca.decompose(one, 3, robust=robust) for one in (x, da.from_array(x, (400, -1))))
    np.testing.assert_allclose(lazy.singular_values, here.singular_values, rtol=1e-10)
    np.testing.assert_allclose(lazy.reconstruct().compute(), here.reconstruct(), atol=1e-8)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(("value", "words"), [(np.nan, "Every value is missing"), (np.inf, "infinite")])
def test_an_unusable_channel_is_named(rng, robust, value, words):
    x = scattered(rng, planted(rng)[1])
    x[:, 4] = value
    with pytest.raises(sigpca.InputError, match=f"{words}.*channel 5"):
        sigpca.decompose(x, robust=robust)


@pytest.mark.parametrize("shape", [(2000, 16), (1000, 10), (100, 100), (60, 300)])
@pytest.mark.parametrize("share", [0.01, 0.08])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_gross_errors_are_flagged_and_do_not_bend_the_loads(rng, shape, share, noise):
    loads, x = planted(rng, shape, noise)
    cells, given = spiked(rng, x, share)
    pca, clean = sigpca.decompose(given, 3, robust=True, time_axis=0), sigpca.decompose(x, 3, time_axis=0)
    assert subspace_angles(pca.loads, loads).max() < 1.3 * subspace_angles(clean.loads, loads).max() + 1e-8
    assert pca.flagged[cells].all() and pca.flagged[~cells].mean() < 0.005


def test_clean_data_is_left_as_it_is(rng):
    _, x = planted(rng, (5000, 16), noise=0.3)
    pca, plain = sigpca.decompose(x, 3, robust=True), sigpca.decompose(x, 3)
    assert pca.flagged.sum() <= 1 and plain.flagged is None
    np.testing.assert_allclose(pca.loads, plain.loads, atol=1e-3)
    with pytest.raises(sigpca.InputError, match="robust=True"):
        plain.flagged_cells()


def test_errors_go_to_the_residual_and_gaps_are_not_flagged(rng):
    _, x = planted(rng)
    x[:, 0] = 0.1
    cells, given = spiked(rng, x)
    given = scattered(rng, given, 0.05)
    pca = sigpca.decompose(given, 3, robust=True)
    np.testing.assert_array_equal(pca.flagged, cells & ~np.isnan(given))
    np.testing.assert_array_equal(pca.flagged_cells(), pca.flagged)
    np.testing.assert_allclose(pca.reconstruct(), x, atol=1e-6)
    np.testing.assert_allclose(pca.residual(), given - x, atol=1e-6)


def test_errors_smaller_than_the_signal_are_found(rng):
    cells, given = spiked(rng, planted(rng, noise=0.01)[1], size=0.5)
    assert (sigpca.decompose(given, 3, robust=True).flagged != cells).sum() <= 1


@pytest.mark.parametrize("shape", [(2000, 16), (200, 30)])
def test_glitches_across_whole_rows_are_flagged(rng, shape):
    loads, x = planted(rng, shape, noise=0.1)
    x[::67] += 50 * rng.normal(size=x[::67].shape)
    pca = sigpca.decompose(x, 3, robust=True)
    assert pca.flagged[::67].all() and subspace_angles(pca.loads, loads).max() < 0.03
    assert np.isfinite(pca.scores).all()


def test_a_saved_or_rotated_model_still_withstands_errors(rng, tmp_path):
    _, x = planted(rng)
    cells, given = spiked(rng, x)
    sigpca.decompose(given[:1000], 3, robust=True).rotate("varimax").save(tmp_path / "model")
    loaded = sigpca.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.reconstruct(given[1000:]), x[1000:], atol=1e-6)
    np.testing.assert_array_equal(loaded.flagged_cells(given[1000:]), cells[1000:])


@pytest.mark.parametrize("name", ["foetal_ecg.dat", "sensor_data.csv"])
def test_heartbeats_and_movements_are_not_gross_errors(real_data, name):
    assert sigpca.decompose(real_data / "sensors" / name, robust=True).flagged.mean() < 0.002


@pytest.mark.parametrize("robust", [False, True])
def test_a_channel_logged_every_tenth_row_does_not_diverge(rng, robust):
    truth = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 5)) + 0.3 * rng.normal(size=(100, 5))
    x = truth.copy()
    x[np.arange(100) % 10 > 0, 2] = np.nan
    total = sigpca.decompose(x, robust=robust).explained_variance.sum()
    assert total == pytest.approx(truth.var(axis=0).sum(), rel=0.2)
