import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sigpca.core.time import Bounds, Grid


@pytest.mark.parametrize("jitter", [0, 0.08])
@pytest.mark.parametrize("direction", [1, -1])
def test_skipped_rows_are_found_wherever_a_block_starts(rng, jitter, direction):
    steps = np.flatnonzero(rng.random(2000) > 0.1)
    grid = Grid.of(lambda: direction * (steps + jitter * rng.uniform(-1, 1, len(steps))) / 4, 4)
    for start in (0, 7, 500):
        assert_array_equal(grid.steps(start, len(steps)), steps[start:] - steps[start])
    block = rng.normal(size=(100, 2))
    regular, rows = grid.spread(block, 7)
    assert_array_equal(regular[rows], block)
    assert np.isnan(regular).sum() == 2 * (steps[106] - steps[7] - 99)


def test_late_stamps_packets_and_breaks_are_no_skips():
    late = np.arange(100.0)
    late[50:53] = 53
    assert not len(Grid.of(lambda: late, 1).rows)
    assert not len(Grid.of(lambda: np.arange(1200) // 24 * 24.0, 1).rows)
    assert not len(Grid.of(lambda: np.r_[0:50, 70:120].astype(float), 1, breaks=(50,)).rows)


def test_only_an_extreme_that_readings_rest_on_is_a_bound(rng):
    x = rng.normal(size=(3000, 3))
    bounds = Bounds.of(np.c_[np.maximum(x[:, 0], 0), np.minimum(x[:, 1], 1), x[:, 2].round(1)])
    assert_array_equal(bounds.low, [0, -np.inf, -np.inf])
    assert_array_equal(bounds.high, [np.inf, 1, np.inf])
    estimates = np.array([[-1.0, 2, 9]])
    assert_array_equal(bounds.clip(estimates), [[0, 1, 9]])
    assert_array_equal(bounds.clip(estimates, readings=np.array([[-2, 0.5, 0]])), [[-1, 1, 9]])
