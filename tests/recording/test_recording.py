import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sigpca.base.spans import chop, complement, runs, split_at, spread, union
from sigpca.recording import ArraySource, Recording

spans = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=5)


def mask_of(spans, length=50):
    mask = np.zeros(length, bool)
    for start, stop in spans:
        mask[start:stop] = True
    return mask


@given(spans, st.integers(1, 20))
def test_span_arithmetic_agrees_with_masks(bad, most):
    good = complement(bad, 50)
    assert good == runs(~mask_of(bad))
    assert union(bad, 50) == runs(mask_of(bad))
    for pieces in (chop(good, most), split_at(good, [3, 20, 21])):
        assert_array_equal(mask_of(pieces), ~mask_of(bad))
    assert all(stop - start <= most for start, stop in chop(good, most))
    chosen = spread(good, 12, most)
    assert sum(stop - start for start, stop in chosen) == mask_of(chosen).sum() <= 12
    assert not (mask_of(chosen) & mask_of(bad)).any()


def smooth(block):
    padded = np.pad(block, ((2, 2), (0, 0)), mode="edge")
    return sum(padded[i : i + len(block)] for i in range(5)) / 5


@given(spans, st.lists(st.integers(1, 49), unique=True, max_size=4), st.integers(1, 20))
def test_a_kernel_sees_no_block_cuts_and_never_crosses_a_break(bad, breaks, rows):
    x = np.random.default_rng(0).standard_normal((50, 4))
    recording = Recording(ArraySource(x), bad_spans=tuple(bad), breaks=tuple(sorted(breaks)))

    def kernel(block, window, out):
        out[...] = smooth(block)[window.core]

    wanted = x.copy()
    for start, stop in recording.segments:
        wanted[start:stop, [3, 0]] = smooth(x[start:stop, [3, 0]])
    source = recording.transform(kernel, np.array([3, 0]), margin=2).source
    assert_allclose(np.vstack([source.read(*span) for span in chop([(0, 50)], rows)]), wanted)


def test_excerpts_are_bounded_and_spread():
    x = np.arange(200_000.0).reshape(-1, 2)
    excerpts = Recording(ArraySource(x)).excerpts(np.array([1]), 100, size=1000)
    assert sum(block.size for _, block in excerpts) == 1000
    assert [start for start, _ in excerpts] == pytest.approx(np.arange(5000, 100_000, 10_000), abs=100)
    assert all(block[0, 0] == x[start, 1] for start, block in excerpts)
