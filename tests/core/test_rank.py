from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import sigpca
from sigpca.core.memory import Memory, cosine_frames
from sigpca.core.whiten import rank_by_pivots, rank_of_sample

SEEDS = range(4)


def planted(seed, rank=3, shape=(3000, 32), noise=0.3, uneven=False, cutoff=None):
    rng = np.random.default_rng(seed)
    samples, channels = shape
    errors = rng.normal(size=(samples + 200, channels))
    if cutoff:
        errors = signal.sosfilt(signal.butter(4, cutoff, output="sos"), errors, axis=0)
    errors = errors[200:] / errors.std()
    if uneven:
        errors *= rng.permutation(np.geomspace(0.3, 3, channels))
    return rng.normal(size=(samples, rank)) @ rng.normal(size=(rank, channels)) + noise * errors


def referenced(x):
    return x - x.mean(axis=1, keepdims=True)


def with_flat(x):
    return np.column_stack([np.full(len(x), 0.1), x[:, 1:]])


def suggested(x, **options):
    return sigpca.decompose(x, time_axis=0, **options).suggested_rank


CHANGES = {
    "as recorded": lambda x: x,
    "average reference": referenced,
    "flat channel": with_flat,
    "flat, then referenced": lambda x: referenced(with_flat(x)),
    "referenced, then one channel lost": lambda x: with_flat(referenced(x)),
    "duplicate channel": lambda x: np.column_stack([x, x[:, 3]]),
    "duplicate and referenced": lambda x: referenced(np.column_stack([x, x[:, 3]])),
    "interpolated channel": lambda x: np.column_stack([x, x[:, :4].mean(axis=1)]),
    "referenced in float32": lambda x: referenced(x).astype(np.float32),
    "referenced in 16 bits": lambda x: np.round(referenced(x) / np.abs(x).max() * 2**14),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("noise", [{}, {"uneven": True}, {"cutoff": 0.1}, {"uneven": True, "cutoff": 0.2}])
@pytest.mark.parametrize("rank", [0, 3])
def test_finds_the_planted_rank_whatever_the_noise_and_reference(rank, noise, change):
    assert [suggested(CHANGES[change](planted(seed, rank, **noise))) for seed in range(2)] == [rank] * 2


@pytest.mark.parametrize(
    ("rank", "shape", "noise"),
    [
        (5, (2000, 8), 0.1),
        (2, (1000, 3), 0.01),
        (0, (1000, 2), 1),
        (0, (1000, 8), 1),
        (20, (2000, 32), 0.1),
        (3, (5000, 32), 2),
        (3, (2000, 32), 1e-6),
        (3, (80, 40), 0.3),
        (3, (60, 400), 0.5),
        (0, (60, 400), 1),
        (3, (500, 12), 0),
        (7, (500, 10), 0),
        (3, (20, 300), 0),
    ],
)
def test_finds_the_planted_rank_at_any_shape(rank, shape, noise):
    assert {suggested(planted(seed, rank, shape, noise)) for seed in SEEDS} == {rank}


@pytest.mark.parametrize("shape", [(2000, 8), (80, 40), (60, 400)])
def test_uneven_noise_adds_no_component_in_few_channels_or_few_samples(shape):
    assert {suggested(planted(seed, 3, shape, uneven=True)) for seed in SEEDS} == {3}


def test_wide_data_whose_channels_are_mostly_flat():
    assert suggested(np.hstack([planted(0, shape=(40, 20), noise=0.05), np.ones((40, 50))])) == 3


def test_the_primers_data_sets():
    assert suggested(sigpca.synth.one_component().data, center=False) == 1
    assert suggested(sigpca.synth.two_components().data, center=False) == 2
    assert suggested(np.asarray(sigpca.synth.two_variables())) == 1


@given(st.integers(0, 99), st.sampled_from([1e-200, 1e-13, 1, 1e200]), st.sampled_from(["auto", "std"]))
def test_magnitude_and_scaling_change_nothing(seed, factor, scale):
    x = referenced(planted(seed, shape=(1000, 20), uneven=True))
    assert suggested(x * factor, scale=scale) == suggested(x) == 3


@pytest.mark.parametrize("shape", [(3000, 32), (2000, 8), (60, 400)])
@pytest.mark.parametrize("rank", [0, 3])
def test_the_floor_parts_the_spectrum_at_the_rank(rank, shape):
    found = sigpca.decompose(planted(0, rank, shape), time_axis=0).ranks.suggestion
    assert (found.spectrum > found.floor).sum() == found.count == rank
    assert (found.spectrum > 0).all() and (np.diff(found.spectrum) <= 0).all()


def test_auto_keeps_the_suggested_rank():
    assert sigpca.decompose(planted(0, uneven=True), "auto").n_components == 3


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("rows", [7, 1000])
def test_the_accumulator_allows_for_coloured_noise(rank, rows):
    x = planted(1, rank, (2000, 8), cutoff=0.05)
    live = sigpca.Accumulator()
    for start in range(0, len(x), rows):
        live.add(x[start : start + rows])
    assert live.decompose().suggested_rank == rank


def red(rng, shape, pole):
    steps = rng.normal(size=(shape[0] + 1000, shape[1]))
    return signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], steps, axis=0)[1000:]


def pink(rng, shape):
    spectrum = np.fft.rfft(rng.normal(size=shape), axis=0)
    noise = np.fft.irfft(spectrum / np.sqrt(np.arange(1, len(spectrum) + 1))[:, None], axis=0)
    return noise / noise.std()


def walk(rng, shape):
    return rng.normal(size=shape).cumsum(axis=0) / np.sqrt(shape[0] / 6)


DRIFTS = {
    "AR(1)": lambda rng, shape: red(rng, shape, 0.99),
    "1/f": pink,
    "random walk": walk,
    "random walk and white": lambda rng, shape: walk(rng, shape) + 0.5 * rng.normal(size=shape),
}


def drifting(seed, drift, rank, shape):
    rng = np.random.default_rng(seed)
    return red(rng, (shape[0], rank), 0.9) @ rng.normal(size=(rank, shape[1])) + DRIFTS[drift](rng, shape)


@pytest.mark.parametrize("drift", DRIFTS)
@pytest.mark.parametrize("shape", [(2000, 32), (3000, 10), (1000, 100)])
@pytest.mark.parametrize("rank", [0, 3])
def test_noise_that_drifts_adds_no_component(drift, shape, rank):
    assert {suggested(drifting(seed, drift, rank, shape)) for seed in range(2)} == {rank}


@pytest.mark.parametrize("change", CHANGES)
def test_references_and_duplicates_add_no_component_to_drifting_noise(change):
    assert suggested(CHANGES[change](drifting(0, "1/f", 3, (3000, 32)))) == 3


@pytest.mark.parametrize("shape", [(1000, 16), (50_000, 12), (100, 300)])
@pytest.mark.parametrize("pole", [0, 0.5])
def test_slow_components_are_not_whitened_away(rng, shape, pole):
    waves = np.sin(2 * np.pi * np.linspace(0, 1, shape[0])[:, None] * [2, 3, 5])
    assert suggested(waves @ rng.normal(size=(3, shape[1])) + 0.1 * red(rng, shape, pole)) == 3


def test_the_spectrum_is_the_noises_own_whatever_the_components(rng):
    x = red(rng, (1024, 40), 0.8) + 5 * rng.normal(size=(1024, 4)) @ rng.normal(size=(4, 40))
    shares = Memory.of(cosine_frames([x])).shares
    wanted = 1 / np.abs(1 - 0.8 * np.exp(1j * np.pi * np.arange(128) / 128)) ** 2
    assert shares[1:] == pytest.approx(wanted[1:] / wanted.sum(), rel=0.35)


@pytest.mark.parametrize("samples", [2, 3, 5, 9, 20])
@pytest.mark.parametrize("channels", [1, 2, 3, 30])
def test_tiny_data_gets_a_rank_that_it_can_hold(rng, samples, channels):
    assert 0 <= suggested(rng.normal(size=(samples, channels))) <= min(samples, channels)


@pytest.mark.parametrize("keep_gram", [True, False])
def test_a_few_components_of_large_data_are_judged_from_a_sample(keep_gram, monkeypatch):
    monkeypatch.setattr("sigpca.decomposition.evidence.SMALL_GRAM", 400)
    x = drifting(0, "1/f", 4, (1200, 500))
    evidence = sigpca.decompose(referenced(np.column_stack([x, x[:, 0]])), 2).ranks
    evidence = replace(evidence, partial=True, gram=evidence.gram if keep_gram else None)
    assert (evidence.sampled, evidence.suggestion.count, evidence.independent) == (True, 4, 499)


def test_a_few_components_of_large_data_hide_no_weak_one_and_no_derived_channel(rng):
    loads = np.linalg.qr(rng.normal(size=(600, 3)))[0]
    x = rng.normal(size=(6000, 600)) + rng.normal(size=(6000, 3)) * [40, 30, 1.3] @ loads.T
    x[:, 0] = x[:, 1] + x[:, 2]
    pca = sigpca.decompose(x, 2)
    assert "estimated from a few rows" in str(pca)
    assert (pca.suggested_rank, pca.rank) == (3, 599)


def test_large_data_that_was_changed_after_the_fit_still_has_a_rank(rng):
    x = rng.normal(size=(3000, 600)) + 5 * rng.normal(size=(3000, 2)) @ rng.normal(size=(2, 600))
    pca = sigpca.decompose(x, 2)
    x[:] = 0
    assert (pca.suggested_rank, pca.rank) == (2, 600)


def test_components_in_most_directions_are_not_taken_for_noise(rng):
    for _ in range(5):
        x = rng.normal(size=(3000, 22)) @ rng.normal(size=(22, 32)) + rng.normal(size=(3000, 32)) / 2
        assert 14 <= suggested(x) <= 22


@pytest.mark.parametrize("shape", [(2000, 20), (3000, 8)])
def test_white_noise_that_wanders_has_no_component(rng, shape):
    noises = (rng.normal(size=shape) + rng.normal(size=shape).cumsum(axis=0) / 20 for _ in range(10))
    assert [suggested(noise) for noise in noises] == [0] * 10


def test_the_quick_ranks_see_noise_free_data():
    x = planted(0, 7, (100, 300), noise=0)
    assert rank_by_pivots(np.cov(x.T)) == rank_of_sample(x) == 7


@pytest.mark.parametrize("scale", ["auto", "std"])
def test_the_foetal_recording_keeps_enough_for_the_foetus(real_data, scale):
    assert 5 <= suggested(np.loadtxt(real_data / "sensors/foetal_ecg.dat")[:, 1:], scale=scale) <= 7


def test_real_eeg_keeps_a_fraction_of_its_channels(real_data):
    assert 8 <= sigpca.decompose(real_data / "eeg/S001R01.edf").suggested_rank <= 32
