import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sigpca
from sigpca.core import rotation

# From R 4.2:
#   x <- outer(1:40, 1:6, function(t, j) j * sin(t * ceiling(j / 2) * 0.7) + cos(t * j * j) + sin(0.2 * t))
#   p <- prcomp(x); a <- p$rotation[, 1:3] %*% diag(p$sdev[1:3])
#   v <- varimax(a, eps = 1e-15)$loadings; v; promax(v)$loadings; promax(v, 3)$loadings
# Here a row is a component, with its sign turned to follow the rule.
R_VARIMAX = [
    [0.119553, 0.036367, 0.078787, 0.053310, 3.799171, 4.504027],
    [0.186947, 0.008229, 2.240887, 2.965138, 0.183615, 0.024834],
    [1.067675, 1.725670, 0.238003, 0.179717, 0.481334, 0.012621],
]
R_PROMAX = [
    [-0.054111, -0.239216, -0.010638, -0.043976, 3.760299, 4.551623],
    [0.096970, -0.137856, 2.248547, 2.987705, 0.068171, -0.067518],
    [1.079371, 1.779849, 0.037698, -0.087014, 0.273820, -0.234250],
]
R_PROMAX_3 = [
    [-0.015096, -0.175880, -0.000893, -0.035910, 3.767533, 4.539583],
    [0.104649, -0.124988, 2.246833, 2.984427, 0.071529, -0.067402],
    [1.070791, 1.763941, 0.045974, -0.075032, 0.287332, -0.213895],
]
SYMMETRIC = np.array([[0.7, 0.5]] * 3 + [[0.7, -0.5]] * 3)
SHEAR = [[1, 0.5, 0], [0, 2, 0.3], [-1, 0, 1]]
WAYS = [{"method": "varimax"}, {"method": "promax"}, {"method": "ica"}, {"angle": 30}, {"matrix": SHEAR}]
each_way = pytest.mark.parametrize("way", WAYS, ids=["varimax", "promax", "ica", "angle", "matrix"])


def r_data():
    t, j = np.ogrid[1:41, 1:7]
    return j * np.sin(t * np.ceil(j / 2) * 0.7) + np.cos(t * j * j) + np.sin(0.2 * t)


def weighted(model):
    return model.loads * np.sqrt(model.explained_variance)


def matches(sources, scores):
    count = sources.shape[1]
    return np.abs(np.corrcoef(sources.T, scores.T)[:count, count:]).max(axis=1)


@pytest.fixture
def sources(rng):
    t = np.arange(2000)
    return np.column_stack([np.sin(t / 7), np.sign(np.sin(t / 23)), rng.laplace(size=len(t))])


@pytest.fixture
def mixed(sources, rng):
    return sources @ rng.standard_normal((3, 9)) + 0.02 * rng.standard_normal((len(sources), 9)) + 40


@pytest.mark.parametrize(("method", "expected"), [("varimax", R_VARIMAX), ("promax", R_PROMAX)])
def test_agrees_with_r(method, expected):
    assert_allclose(weighted(sigpca.decompose(r_data(), 3).rotate(method)).T, expected, atol=1e-6)


def test_promax_with_another_power_agrees_with_r():
    factors = np.transpose(R_VARIMAX)
    assert_allclose((factors @ rotation.promax(factors, 3)).T, R_PROMAX_3, atol=3e-6)


@pytest.mark.parametrize("size", [1, 1e-6, 1e-200, 1e200])
@pytest.mark.parametrize("zero_rows", [0, 1])
def test_varimax_leaves_a_symmetric_start(size, zero_rows):
    factors = np.vstack([SYMMETRIC, np.zeros((zero_rows, 2))])
    turned = np.abs(factors @ rotation.varimax(factors * size))
    assert_allclose(np.sort(turned[:6]), [[0.141, 0.849]] * 6, atol=1e-3)


@given(st.integers(0, 1000), st.integers(2, 6))
def test_no_small_turn_improves_varimax(seed, count):
    rng = np.random.default_rng(seed)
    rows = rotation.kaiser_normalised(rng.standard_normal((12, count)))
    best = rows @ rotation.varimax(rows)
    nudged = best @ np.linalg.qr(np.eye(count) + 0.01 * rng.standard_normal((count, count)))[0]
    assert (nudged**2).var(axis=0).sum() <= (best**2).var(axis=0).sum() + 1e-12
    assert_allclose(best @ best.T, rows @ rows.T, atol=1e-10)


@each_way
@pytest.mark.parametrize("count", [3, None])
@pytest.mark.parametrize("earlier", [None, {"angle": 50, "pair": (0, -1)}, {"method": "promax"}])
def test_a_rotation_keeps_the_signal_and_describes_its_scores(mixed, way, count, earlier):
    pca = sigpca.decompose(mixed, count, scale="std")
    turned = (pca.rotate(**earlier) if earlier else pca).rotate(**way)
    assert type(turned) is type(pca)
    assert_allclose(turned.reconstruct(), pca.reconstruct(), atol=1e-10)
    assert_allclose(
        turned.mean + turned.scores @ turned.loads.T * turned.scale, pca.reconstruct(), atol=1e-10
    )
    assert_allclose(np.linalg.norm(turned.loads, axis=0), 1)
    assert_allclose(turned.explained_variance, turned.scores.var(axis=0, ddof=1), rtol=1e-7)
    correlation = np.eye(pca.n_components) if turned.correlation is None else turned.correlation
    assert_allclose(correlation, np.corrcoef(turned.scores.T), atol=1e-7)
    assert_allclose(turned.explained_ratio.sum(), pca.explained_ratio.sum())
    assert (turned.explained_ratio > 0).all()
    assert_allclose(turned.explained_per_channel, pca.explained_per_channel)


@pytest.mark.parametrize("way", [WAYS[0], WAYS[2], WAYS[3]])
def test_shares_are_plain_variance_shares_unless_oblique(mixed, way):
    turned = sigpca.decompose(mixed, 3).rotate(**way)
    assert_allclose(turned.explained_ratio, turned.scores.var(axis=0) / mixed.var(axis=0).sum())


@pytest.mark.parametrize("method", ["varimax", "promax", "ica"])
def test_methods_sort_and_sign_and_leave_the_noise_alone(mixed, method):
    pca = sigpca.decompose(mixed)
    turned = pca.rotate(method)
    assert (np.diff(turned.explained_ratio) <= 0).all()
    assert_array_equal(turned.loads.max(axis=0), np.abs(turned.loads).max(axis=0))
    assert_array_equal(turned.loads[:, 3:], pca.loads[:, 3:])
    assert_allclose(turned.loads[:, :3], sigpca.decompose(mixed, 3).rotate(method).loads, atol=1e-6)
    assert ("IC1 to IC3 found" if method == "ica" else "PC1 to PC3 rotated") in repr(turned)


@pytest.mark.parametrize("method", ["varimax", "promax", "ica"])
def test_methods_ignore_units_flat_channels_and_earlier_rotations(mixed, method):
    pca = sigpca.decompose(mixed, 3)
    expected = pca.rotate(method).loads
    for size in (1e-200, 1e200):
        assert_allclose(sigpca.decompose(mixed * size, 3).rotate(method).loads, expected, atol=1e-6)
    again = pca.rotate(matrix=SHEAR).rotate(method)
    assert_allclose(again.loads, expected, atol=1e-6)
    assert repr(again).count("Rotation:") == 1
    flat = sigpca.decompose(np.column_stack([mixed, np.full(len(mixed), 0.1)]), 3).rotate(method)
    assert_allclose(flat.loads[:-1], expected, atol=1e-6)
    assert not flat.loads[-1].any()


@given(st.floats(-360, 360))
def test_an_angle_turns_the_unit_loads_without_flipping_or_sorting(angle):
    pca = sigpca.decompose(r_data(), 3)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    matrix = [[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]
    turned = pca.rotate(angle=angle, pair=("PC1", "PC3"))
    assert_allclose(turned.loads, pca.loads @ matrix, atol=1e-14)
    assert_allclose(pca.rotate(matrix=matrix).loads, turned.loads, atol=1e-14)
    back = turned.rotate(angle=-angle, pair=(0, 2))
    assert_allclose(back.singular_values, pca.singular_values)
    assert back.correlation is None


@each_way
def test_null_directions_are_never_whitened(mixed, way):
    x = np.column_stack([mixed[:, :4], mixed[:, 0], np.zeros(len(mixed))])
    x[:, :5] -= x[:, :5].mean(axis=1, keepdims=True)
    for count in (4, None):
        turned = sigpca.decompose(x, count).rotate(**way)
        assert np.abs(turned.filters).max() < 100
        assert_allclose(turned.reconstruct(), x, atol=1e-10)


def test_promax_refuses_to_merge_components():
    with pytest.raises(sigpca.InputError, match="merge two components"):
        rotation.promax(np.array([[1, 0.5], [1e-6, 0], [0, 1e-6]]))


def test_ica_of_a_robust_model_ignores_the_spikes(sources, mixed, rng):
    spiky = mixed + 100 * (rng.random(mixed.shape) < 0.003)
    loads = sigpca.decompose(spiky, 3, robust=True).rotate("ica").loads
    assert np.abs(loads.T @ sigpca.decompose(mixed, 3).rotate("ica").loads).max(axis=0).min() > 0.99


def test_a_loaded_model_rotates_and_a_rotated_one_loads(mixed, tmp_path):
    pca = sigpca.decompose(mixed)
    pca.save(tmp_path / "pca")
    loaded = sigpca.load(tmp_path / "pca")
    loaded.rotate("promax").save(tmp_path / "promax")
    assert_allclose(sigpca.load(tmp_path / "promax").project(mixed), pca.rotate("promax").scores, atol=1e-10)
    with pytest.raises(sigpca.InputError, match="ICA needs the samples"):
        loaded.rotate("ica")


@pytest.mark.parametrize("method", ["varimax", "ica"])
@pytest.mark.parametrize("count", [1, None, "auto"])
def test_nothing_to_rotate_is_said(rng, method, count):
    pca = sigpca.decompose(rng.standard_normal((500, 6)), count)
    assert_array_equal(pca.rotate(method).loads, pca.loads)
    assert "Not rotated" in repr(pca.rotate(method))


def test_a_rotated_contrast_drops_its_ratios(mixed, rng):
    contrast = sigpca.contrast(mixed, rng.standard_normal(mixed.shape), 3)
    turned = contrast.rotate("varimax")
    assert turned.power_ratio is None
    assert_allclose(turned.reconstruct(), contrast.reconstruct())


def test_ica_returns_planted_sources_and_is_seeded(sources, mixed):
    pca = sigpca.decompose(mixed, 3)
    assert matches(sources, pca.scores).min() < 0.95
    assert matches(sources, pca.rotate("ica", seed=7).scores).min() > 0.99
    assert_array_equal(pca.rotate("ica").loads, pca.rotate("ica").loads)


def test_ica_parts_as_many_sources_as_channels(sources, rng):
    assert (
        matches(sources, sigpca.decompose(sources @ rng.normal(size=(3, 3))).rotate("ica").scores).min()
        > 0.99
    )


@pytest.mark.parametrize("count", [2, 3, 6])
def test_ica_keeps_a_real_direction_that_is_as_weak_as_rounding(rng, count):
    sources = rng.laplace(size=(5000, count))
    left, sizes, right = np.linalg.svd(rng.normal(size=(count, count)))
    sizes[-1] = 1e-3 * sizes[-2]
    for kept in (count, None):
        found = sigpca.decompose(sources @ (left * sizes) @ right, kept).rotate("ica").scores
        assert matches(sources, found).min() > 0.99


def test_ica_leaves_out_the_rounding_error_of_an_average_reference(rng):
    x = rng.laplace(size=(20_000, 4)) ** 3 @ rng.normal(size=(4, 5))
    pca = sigpca.decompose(np.round(x - x.mean(axis=1, keepdims=True), 2))
    turned = pca.rotate("ica")
    assert "IC1 to IC4 found" in repr(turned)
    assert_allclose(turned.loads[:, 4], pca.loads[:, 4], atol=1e-12)


def test_ica_finds_flat_sources_that_mixing_makes_look_gaussian(rng):
    sources = rng.uniform(size=(1000, 6))
    x = sources @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    assert matches(sources, sigpca.decompose(x).rotate("ica").scores).min() > 0.97


def test_ica_reaches_the_optimum_of_picards_own_density(mixed):
    from picard import picard

    pca = sigpca.decompose(mixed, 3)
    assert matches(picard(pca.scores.T, random_state=3)[2].T, pca.rotate("ica").scores).min() > 1 - 1e-5


def test_ica_with_gaps_several_recordings_or_no_centring(sources, mixed, rng):
    gappy = np.where(rng.random(mixed.shape) < 0.03, np.nan, mixed)
    models = [sigpca.decompose(gappy, 3), sigpca.decompose([mixed[:1000], mixed[1000:] + 9], 3)]
    for model in [*models, sigpca.decompose(mixed - 39.5, 4, center=False)]:
        assert matches(sources, model.rotate("ica").scores).min() > 0.98


def test_ica_skips_bad_spans(sources, mixed, make_raw, rng):
    mixed[:200] = 1e3 * rng.laplace(size=(200, 9))
    raw = make_raw(mixed)
    raw.annotations.append(0, 2, "BAD_move")
    assert matches(sources[200:], sigpca.decompose(raw, 3).rotate("ica").scores[200:]).min() > 0.99


def test_ica_of_a_long_file_uses_the_same_bounded_sample(rng, tmp_path, monkeypatch):
    from sigpca.core import ica

    sources, seen, mixing = rng.laplace(size=(300_000, 2)), [], ica.mixing
    monkeypatch.setattr(ica, "mixing", lambda scores, seed: seen.append(len(scores)) or mixing(scores, seed))
    x = sources @ [[1, 0.5, 2], [0.7, 1, 1]]
    np.save(tmp_path / "x.npy", x)
    from_file = sigpca.decompose(tmp_path / "x.npy", 2).rotate("ica")
    assert_allclose(from_file.loads, sigpca.decompose(x, 2).rotate("ica").loads, atol=1e-6)
    assert matches(sources, from_file.scores).min() > 0.999
    assert max(seen) < len(x) / 2


@pytest.mark.parametrize("count", [None, 6])
@pytest.mark.parametrize("seed", [0, 1])
def test_ica_parts_the_foetal_beat_from_the_mothers(real_data, count, seed):
    scores = sigpca.decompose(real_data / "sensors/foetal_ecg.dat", count).rotate("ica", seed=seed).scores
    power = scores**2 - (scores**2).mean(axis=0)
    lagged = np.array([(power[lag:] * power[:-lag]).sum(axis=0) for lag in range(1, 200)])
    lagged /= (power**2).sum(axis=0)
    # At 250 Hz the foetus beats every 112 samples, and the mother every 186.
    foetus, mother = lagged[105:118].max(axis=0), lagged[178:195].max(axis=0)
    assert ((foetus > 0.4) & (mother < 0.05)).any()
    assert ((mother > 0.2) & (foetus < 0.05)).any()


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ({}, "one way"),
        ({"method": "varimax", "angle": 3}, "one way"),
        ({"method": "oblimin"}, "'varimax', 'promax' or 'ica'"),
        ({"method": 30}, "angle="),
        ({"method": "ica", "seed": -1}, "seed"),
        ({"angle": np.nan}, "degrees"),
        ({"angle": "30"}, "degrees"),
        ({"angle": 3, "pair": (1, 1)}, "two different"),
        ({"angle": 3, "pair": (0, 3)}, "no component 3"),
        ({"matrix": np.eye(4)}, "3 components"),
        ({"matrix": [1, 0]}, "square"),
        ({"matrix": [[1, 0], [1]]}, "square"),
        ({"matrix": np.ones((2, 2))}, "singular"),
        ({"matrix": np.eye(2) * 1j}, "real"),
    ],
)
def test_bad_requests_are_named(way, message):
    with pytest.raises(sigpca.InputError, match=message):
        sigpca.decompose(r_data(), 3).rotate(**way)
