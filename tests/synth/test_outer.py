import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigpca import InputError, decompose, synth


def test_lists_of_vectors_and_matrices_of_columns_agree():
    loads, scores = [[1, 2, 3], [0, 1, 0]], [[1, 0, -1, 2], [5, 5, 0, 0]]
    expected = np.outer(scores[0], loads[0]) + np.outer(scores[1], loads[1])
    for made in (
        synth.outer_product(loads, scores),
        synth.outer_product(np.transpose(loads), np.transpose(scores)),
    ):
        assert_array_equal(made.data, expected)
        assert_array_equal(made.component("PC2"), np.outer(scores[1], loads[1]))
        assert not made.noise.any()


def test_noise_is_seeded_sized_per_channel_and_kept_apart():
    def make(seed):
        return synth.outer_product([1, 2], np.ones(20_000), noise=[0.1, 3], seed=seed)

    assert_allclose(make(0).noise.std(axis=0), [0.1, 3], rtol=0.03)
    assert_array_equal(make(0).truth, np.tile([1, 2], (20_000, 1)))
    assert_array_equal(make(0).data, make(0).data)
    assert (make(0).data != make(1).data).all()


def test_the_primers_data_has_its_singular_values():
    assert_allclose(np.linalg.svd(synth.one_component().data)[1][:2], [250**0.5, 0], atol=1e-12)
    assert_allclose(np.linalg.svd(synth.two_components().data)[1][:3], [1000**0.5, 300**0.5, 0], atol=1e-12)


def test_a_simulation_can_be_passed_as_data():
    assert decompose(synth.one_component(), 1, center=False).singular_values[0] == pytest.approx(250**0.5)


def test_ten_variables_have_the_tutorials_shares():
    variances = np.linalg.eigvalsh(synth.ten_variables().cov())[::-1]
    assert_allclose(variances[:3] / variances.sum(), [0.7, 0.1, 0.05], atol=0.02)


@pytest.mark.parametrize(
    ("loads", "scores", "noise", "message"),
    [
        ([[1, 2], [3, 4]], [1, 2, 3], 0, "2 loads and 1 score"),
        ([[1, 2], [3]], [1, 2], 0, "differ in length"),
        ([1, np.nan], [1, 2], 0, "finite"),
        ([], [1, 2], 0, "vector or a matrix"),
        ([1, 2], [1, 2], -1, "standard deviation"),
        ([1, 2], [1, 2], [1, 2, 3], "give one, or 2"),
    ],
)
def test_bad_input_is_named(loads, scores, noise, message):
    with pytest.raises(InputError, match=message):
        synth.outer_product(loads, scores, noise)
